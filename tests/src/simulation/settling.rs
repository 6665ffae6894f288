//! The calm after a run: every device comes back, and people do what their devices ask of them.

use heirloom_client_core::{ErrorKind, GroupChange, SendState};

use super::{NAMES, Run, STEP_TIME};

const MOST_ROUNDS: usize = 12;

impl Run {
    pub(super) async fn settle(&mut self) {
        self.network.deliver_delayed().await;
        self.step += 1;
        self.take_all_back().await;
        self.sync_until_quiet().await;
        // One who is left with no device must be there to be asked for things.
        for owner in 0..NAMES.len() {
            if self.devices.iter().all(|device| device.owner != owner) {
                self.restore(owner, false).await.unwrap();
            }
        }
        self.sync_until_quiet().await;
        self.make_lost_changes_again().await;
        // A rollback may have lost an undeletion, with every device that knew of it.
        for owner in 0..NAMES.len() {
            self.undo_thiefs_deletions(
                self.devices
                    .iter()
                    .rfind(|device| device.owner == owner)
                    .unwrap(),
            )
            .await;
        }
        self.step += 1;
        self.say_last_words().await;
        self.sync_until_quiet().await;
    }

    /// Drops the devices that are cut off.
    pub(super) async fn sync_until_quiet(&mut self) {
        for _ in 0..MOST_ROUNDS {
            self.time.pass(STEP_TIME);
            let (entries, mut gone) = (self.world.count("log"), Vec::new());
            for device in &self.devices {
                let Err(error) = device.phone.sync().await else {
                    continue;
                };
                self.story
                    .tell(format!("device {} is out: {error}", device.serial));
                self.note_refusal(device, &error);
                let is_stranded =
                    error.kind() == ErrorKind::Tampered && self.is_contested(device.owner);
                let is_removed = error.kind() == ErrorKind::DeviceRemoved;
                let may_be_removed = self.ledger().unwanted.contains(&device.phone.device())
                    || !self.ledger().lost_steps.is_empty();
                assert!(is_stranded || (is_removed && may_be_removed), "{error:?}");
                gone.push((device.serial, is_removed));
            }
            let cut_off: Vec<_> = self
                .devices
                .extract_if(.., |device| gone.iter().any(|it| it.0 == device.serial))
                .collect();
            for device in cut_off {
                if gone.contains(&(device.serial, true)) {
                    self.cut_off.push(device.phone.steal_keys().await.unwrap());
                }
                device.phone.close().await;
            }
            if self.world.count("log") == entries {
                return;
            }
        }
        panic!("the devices never stop writing");
    }

    /// A change of recovery is lost for good with the last device that had its envelope, and what
    /// followed it too.
    async fn make_lost_changes_again(&mut self) {
        for (owner, name) in NAMES.into_iter().enumerate() {
            let mut doubters = Vec::new();
            for device in self.devices.iter().filter(|device| device.owner != owner) {
                doubters.extend(
                    device
                        .phone
                        .contact(name)
                        .await
                        .unwrap()
                        .is_changed
                        .then_some(device),
                );
            }
            if doubters.is_empty() {
                continue;
            }
            assert!(self.is_contested(owner), "{name} seems to have changed");
            self.story.tell(format!("{name} makes lost changes again"));
            let doubters: Vec<_> = doubters.iter().map(|device| device.serial).collect();
            self.step += 1;
            self.outlast_the_wait().await;
            self.restore(owner, true).await.unwrap();
            let newest = self.devices.last().unwrap();
            self.change_code(newest, true, &mut String::new())
                .await
                .unwrap();
            self.note_new_code(newest).await;
            for device in self
                .devices
                .iter()
                .filter(|device| doubters.contains(&device.serial))
            {
                device.phone.trust_contact(name).await.unwrap();
            }
            self.sync_until_quiet().await;
        }
    }

    /// Each device writes to each of its chats.
    async fn say_last_words(&self) {
        for device in &self.devices {
            for failed in device.phone.outbox().await.unwrap() {
                assert!(
                    matches!(failed.state, SendState::Failed(_)),
                    "{failed:?} is still queued"
                );
                device.phone.cancel(failed.id).await.unwrap();
            }
            device.phone.catch_up().await.unwrap();
            for chat in device
                .phone
                .inbox()
                .await
                .unwrap()
                .into_iter()
                .filter(|chat| chat.is_member)
            {
                let id = chat.conversation;
                let Err(error) = self.say(device, id.into(), 1, &mut String::new()).await else {
                    continue;
                };
                self.story.tell(format!(
                    "device {} cannot write to {id:.6}: {error}",
                    device.serial
                ));
                assert_eq!(error.kind(), ErrorKind::UnconfirmedMember, "{error}");
                let name = NAMES
                    .into_iter()
                    .find(|name| error.to_string().contains(&format!("{name}'s removal")));
                if let Some(name) = name {
                    assert!(
                        self.may_be_stuck(&device.phone.steal_keys().await.unwrap(), id),
                        "{error}"
                    );
                    let _only_an_admin_can = device
                        .phone
                        .change_group(id, GroupChange::Remove(vec![name.into()]))
                        .await;
                    continue;
                }
                for member in chat
                    .members
                    .iter()
                    .filter(|member| member.person.account != device.phone.account())
                {
                    device
                        .phone
                        .trust_contact(&member.person.name)
                        .await
                        .unwrap();
                }
                self.say(device, id.into(), 1, &mut String::new())
                    .await
                    .unwrap();
            }
        }
    }
}
