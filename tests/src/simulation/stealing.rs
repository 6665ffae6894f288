//! A thief who has an unlocked device and uses it, and the owner who takes the account back.

use heirloom_client_core::{Content, HistoryQuery, RecoveryChange, Result};

use super::{Device, NAMES, Run};

impl Run {
    pub(super) fn is_stolen(&self, device: &Device) -> bool {
        self.ledger().people[device.owner]
            .stolen
            .contains(&device.phone.device())
    }

    pub(super) fn steal(&self, device: &Device) {
        let mut ledger = self.ledger();
        ledger.tally.thefts += 1;
        ledger.unwanted.insert(device.phone.device());
        let person = &mut ledger.people[device.owner];
        person.stolen.insert(device.phone.device());
        person.must_take_back = true;
    }

    /// What only a thief does. It also writes, changes groups and removes devices, as anyone does.
    pub(super) async fn do_harm(
        &self,
        device: &Device,
        random: &mut fastrand::Rng,
        what: &mut String,
    ) -> Result<()> {
        let phone = &device.phone;
        match random.u8(..4) {
            0 => {
                what.push_str("asks, for its thief, for a new code");
                phone
                    .change_recovery(RecoveryChange::NewCode, None)
                    .await
                    .map(drop)
            }
            1 => {
                what.push_str("asks, for its thief, to delete the account");
                phone
                    .change_recovery(RecoveryChange::DeleteAccount, None)
                    .await
                    .map(drop)
            }
            _ => {
                let Some(chat) = random.choice(phone.inbox().await?) else {
                    return Ok(());
                };
                what.push_str(&format!(
                    "deletes, for its thief, the newest of {:.6}",
                    chat.conversation
                ));
                for message in phone
                    .history(chat.conversation, HistoryQuery::newest(4).offline())
                    .await?
                    .messages
                {
                    if !matches!(message.content, Content::Event(_)) {
                        self.ledger()
                            .said
                            .entry(message.id)
                            .and_modify(|said| _ = said.hidden_from.insert(device.owner));
                        phone.delete_for_me(chat.conversation, &message).await?;
                    }
                }
                Ok(())
            }
        }
    }

    /// Over a calm network, each owner who may have a thief on their account removes it and undoes
    /// its deletions.
    pub(super) async fn take_all_back(&mut self) {
        for (owner, name) in NAMES.into_iter().enumerate() {
            if !std::mem::take(&mut self.ledger().people[owner].must_take_back) {
                continue;
            }
            self.story
                .tell(format!("{}: {name} takes the account back", self.step));
            // Whatever the server has lost of the account comes back first, so that the code below
            // is the last word.
            for device in &self.devices {
                let _may_be_removed = device.phone.catch_up().await;
            }
            self.restore(owner, true).await.unwrap();
            self.undo_thiefs_deletions(self.devices.last().unwrap())
                .await;
        }
    }

    pub(super) async fn undo_thiefs_deletions(&self, device: &Device) {
        for removed in device.phone.removed_devices().await.unwrap() {
            if self.ledger().people[device.owner]
                .stolen
                .contains(&removed.id)
            {
                let undeleted = device.phone.undelete(removed.id, None).await.unwrap();
                self.ledger().tally.undeleted += undeleted;
            }
        }
    }
}
