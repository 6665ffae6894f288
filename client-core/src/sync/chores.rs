//! What a device owes after it has learned something. Each debt is stored, so a crash only delays
//! it.

use heirloom_protocol::{
    ConversationId,
    wire::{GetChains, Header, KnownConversation, Signed, SupplyBoxes},
};

use crate::{
    Client, Error, ErrorKind, Result,
    heal::afresh,
    send::Edit,
    store::{Tx, state},
};

#[derive(Clone, Copy)]
pub(crate) enum Chore {
    /// The link at the position asks for boxes.
    Supply = 0,
    /// This account's box of the epoch at the position did not open.
    Ask = 1,
    /// This device started a generation.
    Rekey = 2,
    /// The device keeps links or rows that the server has lost.
    PutBack = 3,
    /// Someone had to wait for the key of the lost link that is back at the position.
    SupplyLost = 4,
}

/// A lasting refusal of one piece of background work must not fail every later catch-up.
pub(crate) fn tolerate<T>(outcome: Result<T>) -> Result<()> {
    match outcome {
        Err(error) if !error.concerns_one_chat() => Err(error),
        _ => Ok(()),
    }
}

impl Tx<'_> {
    pub(crate) fn add_chore(
        &self,
        conversation: ConversationId,
        chore: Chore,
        position: u32,
    ) -> Result<()> {
        self.run(
            "INSERT OR IGNORE INTO chores VALUES (?, ?, ?)",
            &[&conversation, &(chore as i64), &position],
        )
        .map(drop)
    }

    fn owes_rekeys(&self) -> Result<bool> {
        let current = self.own()?.current_generation().position;
        Ok(self
            .get(state::REKEY_AFTER)?
            .is_some_and(|position| position <= current)
            && self.get(state::CURSOR)?.is_some())
    }

    /// Good boxes for the member who asked for them in the link at `position`.
    fn boxes_to_supply(&self, conversation: ConversationId, position: u32) -> Result<Vec<Signed>> {
        let chain = self.known_conversation(conversation)?;
        let Some(asking) = chain.epochs().get(position as usize) else {
            return Ok(Vec::new());
        };
        // Another device of this account may ask too, and this one may be the last that has the
        // key.
        let is_answered =
            asking.device != self.me.device.id && chain.seat(asking.account).is_some();
        let asker = self.accounts(is_answered.then_some(asking.account))?;
        self.check_recipients(&chain, &asker)?;
        let mut boxes = Vec::new();
        for epoch in asking.wanted.iter().filter_map(|id| chain.known_epoch(*id)) {
            let asker = asker
                .get(&asking.account)
                .filter(|_| chain.is_member_of(asking.account, epoch.id));
            if let (Some(asker), Some(key)) = (asker, self.epoch_key(epoch.id)?) {
                boxes.push(key.box_to(
                    (conversation, epoch.id),
                    asker,
                    (self.me.account, &self.me.device),
                ));
            }
        }
        Ok(boxes)
    }
}

impl Client {
    pub(crate) async fn settle(&self) -> Result<()> {
        afresh(|| self.do_chores()).await
    }

    async fn do_chores(&self) -> Result<()> {
        self.heal_generation().await?;
        self.put_back_all().await?;
        tolerate(self.save_vault().await)?;
        self.mend_methods().await?;
        self.tend_requests().await?;
        self.upload_undeletions().await?;
        self.upload_marks().await?;
        self.upload_tombstones().await?;
        self.sweep_spool().await?;
        if self.read(|tx| tx.owes_rekeys()).await? {
            self.write(|tx| {
                tx.run(
                    "INSERT OR IGNORE INTO chores SELECT id, ?, 0 FROM conversations",
                    &[&(Chore::Rekey as i64)],
                )?;
                tx.clear(state::REKEY_AFTER)
            })
            .await?;
        }
        let sql = "SELECT * FROM chores WHERE kind != ?";
        let chores = self
            .read(move |tx| tx.all::<(ConversationId, i64, u32)>(sql, &[&(Chore::PutBack as i64)]))
            .await?;
        for (conversation, kind, position) in chores {
            let outcome = if kind == Chore::Supply as i64 {
                self.supply(conversation, position).await
            } else if kind == Chore::SupplyLost as i64 {
                match self.supply_those_who_waited(conversation, position).await {
                    Ok(false) => continue,
                    paid => paid.map(drop),
                }
            } else {
                self.extend_conversation(conversation, Edit::Rekey { refused: None })
                    .await
                    .map(drop)
            };
            // It waits for the user to decide. A re-key need not: the next message brings one.
            let is_undecided = |error: &Error| {
                matches!(
                    error.kind(),
                    ErrorKind::KeyChanged | ErrorKind::UnconfirmedMember
                )
            };
            if kind != Chore::Rekey as i64 && outcome.as_ref().is_err_and(is_undecided) {
                continue;
            }
            tolerate(outcome)?;
            let sql = "DELETE FROM chores WHERE conversation = ? AND kind = ? AND position = ?";
            self.write(move |tx| tx.run(sql, &[&conversation, &kind, &position]))
                .await?;
        }
        Ok(())
    }

    /// Asks the server again for the keys that rows lack, and then the other members.
    pub(super) async fn refetch_boxes(&self) -> Result<()> {
        let lacking = |tx: &Tx<'_>| {
            let sql = "SELECT conversation, record FROM problems p CROSS JOIN messages USING (conversation, seq)
                       WHERE p.kind = 'no_key'";
            let mut epochs = std::collections::BTreeSet::new();
            tx.each(sql, &[], |(id, record): (ConversationId, Signed)| {
                let (chain, header) = (
                    tx.known_conversation(id)?,
                    record.unverified::<Header>().unwrap_or_default(),
                );
                epochs.extend(
                    chain
                        .known_epoch(header.epoch)
                        .map(|epoch| (id, epoch.position)),
                );
                Ok(true)
            })?;
            Ok(Vec::from_iter(epochs))
        };
        let epochs = self.read(lacking).await?;
        for of_one_chat in epochs.chunk_by(|one, next| one.0 == next.0) {
            let (conversation, known) = of_one_chat[0];
            let request = GetChains {
                accounts: Vec::new(),
                conversations: vec![KnownConversation {
                    conversation,
                    known,
                }],
            };
            self.learn(self.call(&request).await?).await?;
        }
        if !epochs.is_empty() {
            self.write(move |tx| {
                lacking(tx)?
                    .into_iter()
                    .try_for_each(|(id, epoch)| tx.add_chore(id, Chore::Ask, epoch))
            })
            .await?;
            self.settle().await?;
        }
        Ok(())
    }

    async fn supply(&self, conversation: ConversationId, position: u32) -> Result<()> {
        self.refresh_members(conversation).await?;
        let boxes = self
            .read(move |tx| tx.boxes_to_supply(conversation, position))
            .await?;
        if !boxes.is_empty() {
            self.call(&SupplyBoxes { boxes }).await?;
        }
        Ok(())
    }
}
