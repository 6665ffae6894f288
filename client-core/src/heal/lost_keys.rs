//! A device has only its own account's box of a lost epoch, so it boxes that key afresh to each
//! member.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use heirloom_protocol::{
    AccountId, ConversationId, Hash,
    account::AccountChain,
    conversation::ConversationChain,
    limits,
    wire::{EpochBox, GetChains, KnownConversation, Signed, SupplyBoxes},
};

use crate::{
    Client, Result,
    store::Tx,
    sync::{Chore, tolerate},
};

type Members = Vec<Arc<AccountChain>>;

impl Tx<'_> {
    /// Those to whom a key may be boxed now, and those who have to wait for their own account to
    /// heal.
    fn ready_members(&self, members: BTreeSet<AccountId>) -> Result<(Members, Members)> {
        let living = self
            .accounts(members)?
            .into_values()
            .filter(|member| !member.is_deleted());
        let (mut ready, waiting): (Members, Members) = living.partition(|it| {
            !it.current_generation().kem_key.is_empty() && self.check_identity(it).is_ok()
        });
        // This account's own box goes last: it shows that the others have gone.
        ready.sort_by_key(|member| member.id() == self.me.account);
        Ok((ready, waiting))
    }
}

impl Client {
    /// The lost epochs of which the server has a box for this account. Whoever boxed that has
    /// served the others too.
    pub(super) async fn boxed_epochs(&self, conversation: ConversationId) -> Result<HashSet<Hash>> {
        let chain = self.read(move |tx| tx.conversation(conversation)).await?;
        let Some(first) = chain
            .iter()
            .flat_map(|chain| chain.epochs())
            .find(|epoch| epoch.lost.is_some())
        else {
            return Ok(HashSet::new());
        };
        let conversations = vec![KnownConversation {
            conversation,
            known: first.position + 1,
        }];
        let chains = self
            .call(&GetChains {
                accounts: Vec::new(),
                conversations,
            })
            .await?
            .conversations;
        let boxes = chains
            .iter()
            .flat_map(|chain| &chain.boxes)
            .flat_map(Signed::unverified::<EpochBox>);
        Ok(boxes.map(|sealed| sealed.epoch).collect())
    }

    /// A later loss can leave a resume link on the server, and take the boxes that were supplied
    /// for it.
    pub(super) async fn supply_lost_epochs_again(&self) -> Result<()> {
        for id in self
            .read(|tx| tx.all::<ConversationId>("SELECT id FROM conversations", &[]))
            .await?
        {
            let Some(chain) = self.read(move |tx| tx.conversation(id)).await? else {
                continue;
            };
            let boxed = self.boxed_epochs(id).await?;
            let lost = chain
                .epochs()
                .iter()
                .filter_map(|epoch| epoch.lost.as_ref())
                .map(|lost| lost.id);
            for epoch in Vec::from_iter(lost.filter(|epoch| !boxed.contains(epoch))) {
                if self.read(move |tx| tx.epoch_key(epoch)).await?.is_some() {
                    tolerate(self.supply_lost_epoch(&chain, epoch, false).await)?;
                }
            }
        }
        Ok(())
    }

    /// Whoever must wait may have left the chat by then, and could not ask, so the device owes them
    /// their box.
    pub(super) async fn supply_lost_epoch(
        &self,
        chain: &ConversationChain,
        epoch: Hash,
        is_boxed: bool,
    ) -> Result<()> {
        let members = BTreeSet::from_iter(chain.lost_members(epoch).into_iter().flatten());
        let Some(lost) = chain
            .known_epoch(epoch)
            .filter(|_| members.contains(&self.account()))
        else {
            return Ok(());
        };
        if !is_boxed {
            self.fetch_accounts(members.clone()).await?;
        }
        let (id, position) = (chain.id(), lost.position);
        let ready = self.write(move |tx| {
            let (ready, waiting) = tx.ready_members(members)?;
            for member in &waiting {
                tx.run(
                    "INSERT OR IGNORE INTO owed_boxes VALUES (?, ?)",
                    &[&epoch, &member.id()],
                )?;
            }
            if !waiting.is_empty() {
                tx.add_chore(id, Chore::SupplyLost, position)?;
            }
            Ok(ready)
        });
        let ready = ready.await?;
        if is_boxed {
            Ok(())
        } else {
            self.box_lost_key((id, epoch), ready).await
        }
    }

    /// Returns whether the debt for the resume link at `position` is paid.
    pub(crate) async fn supply_those_who_waited(
        &self,
        id: ConversationId,
        position: u32,
    ) -> Result<bool> {
        let chain = self.read(move |tx| tx.known_conversation(id)).await?;
        let Some(epoch) = chain
            .epochs()
            .get(position as usize)
            .map(|it| it.keyed().id)
        else {
            return Ok(true);
        };
        let sql = "SELECT account FROM owed_boxes WHERE epoch = ?";
        let owed = BTreeSet::from_iter(
            self.read(move |tx| tx.all::<AccountId>(sql, &[&epoch]))
                .await?,
        );
        self.fetch_accounts(owed.clone()).await?;
        let members = owed.clone();
        let (ready, waiting) = self.read(|tx| tx.ready_members(members)).await?;
        self.box_lost_key((id, epoch), ready).await?;
        let waiting = BTreeSet::from_iter(waiting.iter().map(|member| member.id()));
        self.write(move |tx| {
            for account in owed.difference(&waiting) {
                tx.run(
                    "DELETE FROM owed_boxes WHERE epoch = ? AND account = ?",
                    &[&epoch, account],
                )?;
            }
            Ok(waiting.is_empty())
        })
        .await
    }

    async fn box_lost_key(
        &self,
        (id, epoch): (ConversationId, Hash),
        members: Members,
    ) -> Result<()> {
        let boxes = self.read(move |tx| {
            let Some(key) = tx.epoch_key(epoch)? else {
                return Ok(Vec::new());
            };
            Ok(Vec::from_iter(members.iter().map(|to| {
                key.box_to((id, epoch), to, (tx.me.account, &tx.me.device))
            })))
        });
        for boxes in boxes.await?.chunks(limits::BOXES_PER_PART) {
            self.offer(&SupplyBoxes {
                boxes: boxes.to_vec(),
            })
            .await?;
        }
        Ok(())
    }
}
