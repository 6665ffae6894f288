//! Epoch keys, each checked against its link's commitment.

use std::sync::Arc;

use heirloom_protocol::{
    Hash,
    conversation::{ConversationChain, Epoch},
    wire::{EpochBox, Signed},
};

use crate::{
    NoticeKind, ProblemKind, Result, chats::fold_title, keys::EpochKey, store::Tx, sync::Chore,
};

impl Tx<'_> {
    pub(crate) fn epoch_key(&self, epoch: Hash) -> Result<Option<Arc<EpochKey>>> {
        if let Some(key) = self.cache.borrow().epoch_keys.get(&epoch) {
            return Ok(Some(key.clone()));
        }
        let key = self
            .one("SELECT key FROM epoch_keys WHERE epoch = ?", &[&epoch])?
            .map(|key| Arc::new(EpochKey::new(key)));
        self.cache
            .borrow_mut()
            .epoch_keys
            .extend(key.clone().map(|key| (epoch, key)));
        Ok(key)
    }

    pub(crate) fn title_of(&self, epoch: &Epoch) -> Result<Option<String>> {
        Ok(self
            .epoch_key(epoch.keyed().id)?
            .and_then(|key| key.open_title(epoch.keyed())))
    }

    pub(super) fn add_epoch_box(&self, chain: &ConversationChain, signed: &Signed) -> Result<()> {
        let claimed = signed.unverified::<EpochBox>().unwrap_or_default();
        // A box of a link that was refused is no news.
        if chain.known_epoch(claimed.epoch).is_none() || self.epoch_key(claimed.epoch)?.is_some() {
            return Ok(());
        }
        let accounts = self.accounts([self.me.account, claimed.signer_account])?;
        let sealed = chain
            .check_box(signed, &accounts)
            .ok()
            .filter(|sealed| sealed.recipient == self.me.account);
        let Some((epoch, sealed)) =
            sealed.and_then(|sealed| Some((chain.known_epoch(sealed.epoch)?, sealed)))
        else {
            let seq = chain
                .known_epoch(claimed.epoch)
                .map_or(0, |epoch| epoch.seq);
            return self.add_problem(chain.id(), seq..=seq, ProblemKind::Altered);
        };
        let person = self.person_key(sealed.generation)?;
        let sql = "INSERT OR REPLACE INTO epoch_boxes VALUES (?, ?, ?, ?)";
        self.run(
            sql,
            &[&epoch.id, &sealed.signer_account, signed, &person.is_none()],
        )?;
        let Some(person) = person else {
            // After a resume link, the key that it was sealed to may be one that only a lost device
            // had.
            let own = self.own()?;
            let is_past =
                own.current_generation().id != sealed.generation && !self.needs_generation()?;
            return if is_past && own.was_resumed() {
                self.add_chore(chain.id(), Chore::Ask, epoch.position)
            } else {
                Ok(())
            };
        };
        let Some(key) = EpochKey::unbox(&sealed, &person, epoch) else {
            let signer = self.person(sealed.signer_account)?.name;
            let message = format!(
                "{signer} boxed a key that does not open, in the chat {:?}. The other members are asked for a good one.",
                self.title(chain.id())?
            );
            self.notify(
                format!("{} {signer}", epoch.id),
                NoticeKind::BadKey,
                message,
            )?;
            return self.add_chore(chain.id(), Chore::Ask, epoch.position);
        };
        self.run(
            "INSERT INTO epoch_keys VALUES (?, ?)",
            &[&epoch.id, key.secret()],
        )?;
        if epoch.sealed_title.is_some() {
            self.update_title(chain)?;
        }
        self.open_kept_rows(chain.id())?;
        self.reopen_rows(chain.id())
    }

    /// Tries the boxes again that waited for a person key.
    pub(super) fn open_waiting_boxes(&self) -> Result<()> {
        for signed in self.all::<Signed>("SELECT box FROM epoch_boxes WHERE is_waiting", &[])? {
            let conversation = signed
                .unverified::<EpochBox>()
                .unwrap_or_default()
                .conversation;
            self.conversation(conversation)?
                .map_or(Ok(()), |chain| self.add_epoch_box(&chain, &signed))?;
        }
        Ok(())
    }

    pub(super) fn update_title(&self, chain: &ConversationChain) -> Result<()> {
        for epoch in chain
            .epochs()
            .iter()
            .rev()
            .filter(|epoch| epoch.sealed_title.is_some())
        {
            if let Some(title) = self.title_of(epoch)? {
                let sql = "UPDATE conversations SET title = ?, folded_title = ? WHERE id = ?";
                return self
                    .run(sql, &[&title, &fold_title(&title), &chain.id()])
                    .map(drop);
            }
        }
        Ok(())
    }
}
