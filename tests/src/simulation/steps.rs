//! What happens in one step.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use heirloom_client_core::{
    Attachment, ChatRef, Content, Draft, ErrorKind, GroupChange, HistoryQuery, Result,
};

use super::{
    Device, MOST_DEVICES, NAMES, Run,
    ledger::{Act, Newest, Said},
};
use crate::fuse::Crash;

impl Run {
    pub(super) async fn next_step(&mut self) {
        let (step, owner, has_room) = (
            self.step,
            self.random.usize(..NAMES.len()),
            self.devices.len() < MOST_DEVICES,
        );
        let index = self.random.choice(0..self.devices.len());
        let story = self.story.clone();
        let tell = |what: String| story.tell(format!("{step}: {what}"));
        let since_backup = self.backup.as_ref().map(|(_, made)| step - made);
        match (self.random.u8(..64), index) {
            (0..=7, _) if since_backup.is_none_or(|steps| steps > 24) => {
                tell("a backup is made".into());
                self.backup = Some((self.world.back_up().await, step));
            }
            (0..=4, _) if since_backup.is_some_and(|steps| steps > 4) => self.roll_back().await,
            (8 | 9, Some(index)) => {
                tell(format!("device {} is wiped", self.devices[index].serial));
                self.devices.remove(index).phone.close().await;
            }
            (10..=12, _) | (_, None) if has_room => {
                if self.random.u8(..4) == 0 {
                    self.network.storm(self.random.fork());
                }
                let removes_others = self.random.u8(..4) == 0;
                let outcome = self.restore_by_any_secret(owner, removes_others).await;
                self.network.calm();
                tell(format!(
                    "{} restores, removing others: {removes_others}: {outcome:?}",
                    NAMES[owner]
                ));
                self.check_outcome(owner, outcome);
            }
            (13, Some(index)) if has_room => {
                tell(format!("device {} is copied", self.devices[index].serial));
                let copy = self.devices[index].phone.copy().await;
                self.reopen(index).await;
                self.adopt(copy, self.devices[index].owner).await;
            }
            (14, Some(index)) if has_room => {
                let outcome = self.link(index).await;
                tell(format!(
                    "device {} links another: {outcome:?}",
                    self.devices[index].serial
                ));
                self.check_outcome(self.devices[index].owner, outcome);
            }
            (15..=17, _) => {
                tell("delayed requests arrive".into());
                self.network.deliver_delayed().await;
            }
            (18 | 19, _) => self.outlast_the_wait().await,
            (20, Some(index)) => {
                tell(format!("device {} is stolen", self.devices[index].serial));
                self.steal(&self.devices[index]);
            }
            (21..=23, _) if has_room && !self.owners_with_sheets().is_empty() => {
                let owner = self.random.choice(self.owners_with_sheets()).unwrap();
                let outcome = self.begin_claim(owner).await;
                tell(format!(
                    "{}'s shares are gathered: {outcome:?}",
                    NAMES[owner]
                ));
                self.check_outcome(owner, outcome);
                if self.random.bool() {
                    self.outlast_the_wait().await;
                }
            }
            _ => self.devices_act().await,
        }
    }

    /// No fault here is a lie, so nothing may be reported as one.
    pub(super) fn check_outcome(&self, owner: usize, outcome: Result<()>) {
        let Err(error) = outcome else { return };
        let is_expected = match error.kind() {
            ErrorKind::Storage | ErrorKind::NewerFormat | ErrorKind::WrongServer => false,
            ErrorKind::Tampered => self.is_contested(owner),
            ErrorKind::KeyChanged => self.names_a_contested_account(&error.to_string()),
            ErrorKind::AccountDeleted => false,
            _ => true,
        };
        assert!(is_expected, "{error:?}");
    }

    pub(super) async fn act(&self, device: &Device, mut random: fastrand::Rng) {
        let mut what = String::new();
        let outcome = match AssertUnwindSafe(self.try_to_act(device, &mut random, &mut what))
            .catch_unwind()
            .await
        {
            Ok(outcome) => outcome,
            Err(panic) if panic.is::<Crash>() => {
                what.push_str(", cut short");
                Ok(())
            }
            Err(panic) => std::panic::resume_unwind(panic),
        };
        let refusal = outcome
            .as_ref()
            .err()
            .map_or(String::new(), |error| format!(": {error}"));
        self.story.tell(format!(
            "{}: device {} {what}{refusal}",
            self.step, device.serial
        ));
        if let Err(error) = &outcome {
            self.note_refusal(device, error);
        }
        self.check_outcome(device.owner, outcome);
    }

    async fn try_to_act(
        &self,
        device: &Device,
        random: &mut fastrand::Rng,
        what: &mut String,
    ) -> Result<()> {
        let (phone, act) = (
            &device.phone,
            Act {
                step: self.step,
                serial: device.serial,
            },
        );
        let (action, other) = (random.u8(..41), random.usize(..NAMES.len()));
        // Half the time it acts on what it knew.
        if random.bool() {
            what.push_str("catches up, and ");
            phone.catch_up().await?;
        }
        if (24..34).contains(&action) && self.is_stolen(device) {
            return self.do_harm(device, random, what).await;
        }
        let mut chats = phone.inbox().await?;
        chats.retain(|chat| chat.is_member && (chat.is_group || !(15..=19).contains(&action)));
        let chat = random.choice(chats);
        match (action, chat) {
            (0, Some(chat)) => self.send_file(device, chat.conversation.into(), what).await,
            (1..=10, Some(chat)) => {
                self.say(device, chat.conversation.into(), random.usize(1..4), what)
                    .await
            }
            (0..=11, _) => {
                self.say(device, format!("@{}", NAMES[other]).into(), 1, what)
                    .await
            }
            (12..=14, Some(chat)) => {
                self.point_at_a_message(device, chat.conversation, random, what)
                    .await
            }
            (15..=19, Some(chat)) => {
                let (name, is_in) = (
                    vec![NAMES[other].into()],
                    chat.members.iter().any(|it| it.person.name == NAMES[other]),
                );
                let change = match (is_in, action) {
                    (false, 15 | 16) => GroupChange::Add(name),
                    (false, _) => {
                        self.ledger().shared_with.insert((chat.conversation, other));
                        GroupChange::AddWithHistory(name)
                    }
                    (true, 15) => GroupChange::Promote(name),
                    (true, _) if other == device.owner => GroupChange::Leave,
                    (true, _) => GroupChange::Remove(name),
                };
                what.push_str(&format!("changes {:.6}: {change:?}", chat.conversation));
                let (key, takes_out) = ((chat.conversation, other), is_in && action != 15);
                if takes_out || !is_in {
                    let newest = Newest::after(self.ledger().rosters.get(&key), act);
                    self.ledger().rosters.insert(key, newest);
                }
                phone.change_group(chat.conversation, change).await?;
                self.ledger()
                    .rosters
                    .entry(key)
                    .and_modify(|it| it.outcome = it.outcome.or(takes_out.then_some(())));
                Ok(())
            }
            (15..=20, _) => {
                what.push_str(&format!("founds a group with {}", NAMES[other]));
                phone
                    .create_group(&format!("Group {}", self.step), &[NAMES[other]])
                    .await
                    .map(drop)
            }
            (21..=23, _) => {
                let others = phone
                    .devices()
                    .await?
                    .into_iter()
                    .filter(|it| !it.is_this)
                    .map(|it| it.id);
                let Some(id) = random.choice(Vec::from_iter(others)) else {
                    return Ok(());
                };
                what.push_str(&format!("removes {id:.6}"));
                self.ledger().unwanted.insert(id);
                phone
                    .remove_device(id)
                    .await
                    .map(|_| self.ledger().removed.push((id, act)))
            }
            (24 | 25, _) => self.change_code(device, random.bool(), what).await,
            (26, _) if random.u8(..3) == 0 => {
                self.toggle_passphrase(device, random.bool(), what).await
            }
            (28, _) => self.share_out(device, random, what).await,
            (27, _) if random.bool() => {
                what.push_str("cancels what is pending");
                phone.cancel_recovery_changes().await
            }
            (34..=38, Some(chat)) => self.amend(device, &chat, random, what).await,
            (39 | 40, Some(chat)) => self.tidy(device, &chat, act, what).await,
            _ => {
                what.push_str("syncs");
                phone.sync().await.map(drop)
            }
        }
    }

    pub(super) async fn say(
        &self,
        device: &Device,
        chat: ChatRef,
        count: usize,
        what: &mut String,
    ) -> Result<()> {
        what.push_str(&format!("sends {count} to {chat:.16?}"));
        self.send(device, chat, count, false).await
    }

    /// Its bytes are its caption.
    async fn send_file(&self, device: &Device, chat: ChatRef, what: &mut String) -> Result<()> {
        what.push_str(&format!("sends a file to {chat:.16?}"));
        self.send(device, chat, 1, true).await
    }

    async fn send(
        &self,
        device: &Device,
        chat: ChatRef,
        count: usize,
        has_file: bool,
    ) -> Result<()> {
        let (act, mut ids) = (
            Act {
                step: self.step,
                serial: device.serial,
            },
            Vec::new(),
        );
        for number in 0..count {
            let text = format!("message {}.{}.{number}", act.step, act.serial);
            let draft = match has_file {
                true => {
                    Draft::file(Attachment::new(self.world.file("file.txt", &text)).caption(&text))
                }
                false => Draft::text(&text),
            };
            ids.push(device.phone.queue(chat.clone(), draft).await?);
            let said = Said {
                text,
                queued_at: act.step,
                has_file,
                is_thiefs: self.is_stolen(device),
                ..Said::default()
            };
            self.ledger().said.insert(ids[number], said);
        }
        let acknowledged = |receipt: heirloom_client_core::Receipt| {
            self.ledger().said.get_mut(&receipt.id).unwrap().receipt = Some((receipt, act));
        };
        device.phone.deliver(&ids, acknowledged).await
    }

    async fn point_at_a_message(
        &self,
        device: &Device,
        chat: heirloom_client_core::ConversationId,
        random: &mut fastrand::Rng,
        what: &mut String,
    ) -> Result<()> {
        let (phone, act) = (
            &device.phone,
            Act {
                step: self.step,
                serial: device.serial,
            },
        );
        let mut messages = phone
            .history(chat, HistoryQuery::newest(6).offline())
            .await?
            .messages;
        messages.retain(|message| matches!(message.content, Content::Text(_) | Content::File(_)));
        let Some(message) = random.choice(messages) else {
            return Ok(());
        };
        let (seq, is_own) = (
            message.seq.unwrap(),
            message.from.as_ref().unwrap().account == phone.account(),
        );
        let action = [
            "stars",
            "reads",
            "hides",
            if is_own { "deletes" } else { "reads" },
        ][random.usize(..4)];
        what.push_str(&format!("{action} {:?} at {seq}", message.text().unwrap()));
        let note =
            |change: &dyn Fn(&mut Said)| change(self.ledger().said.get_mut(&message.id).unwrap());
        match action {
            "stars" => phone.star(chat, &message, !message.is_starred).await,
            "reads" => phone.mark_read_through(chat, &message).await,
            "hides" => {
                note(&|said| _ = said.hidden_by.insert(device.owner));
                phone.delete_for_me(chat, &message).await
            }
            _ => {
                note(&|said| said.may_be_deleted = true);
                phone
                    .delete_for_everyone(chat, &message)
                    .await
                    .map(|()| note(&|said| said.deleted = Some(act)))
            }
        }
    }
}
