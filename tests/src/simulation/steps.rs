//! What happens in one step.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use heirloom_client_core::{
    ChatRef, Content, ErrorKind, GroupChange, HistoryQuery, RecoveryChange, RecoverySecret, Result,
};

use super::{
    Device, MOST_DEVICES, NAMES, Run,
    clocks::Crash,
    ledger::{Act, Newest, Said},
};

impl Run {
    pub(super) async fn next_step(&mut self) {
        let (step, owner, has_room) = (self.step, self.random.usize(..NAMES.len()), self.devices.len() < MOST_DEVICES);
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
                if removes_others {
                    let own = self.devices.iter().filter(|device| device.owner == owner);
                    self.ledger().unwanted.extend(own.map(|device| device.phone.device()));
                }
                let outcome = self.restore(owner, removes_others).await;
                self.network.calm();
                tell(format!("{} restores, removing others: {removes_others}: {outcome:?}", NAMES[owner]));
                self.check_outcome(outcome);
            }
            (13, Some(index)) if has_room => {
                tell(format!("device {} is copied", self.devices[index].serial));
                let copy = self.devices[index].phone.copy().await;
                self.reopen(index).await;
                self.adopt(copy, self.devices[index].owner).await;
            }
            (14, Some(index)) if has_room => {
                let outcome = self.link(index).await;
                tell(format!("device {} links another: {outcome:?}", self.devices[index].serial));
                self.check_outcome(outcome);
            }
            (15..=17, _) => {
                tell("delayed requests arrive".into());
                self.network.deliver_delayed().await;
            }
            (18, _) => {
                tell("eight days pass".into());
                self.time.pass(Duration::from_secs(8 * 86_400));
            }
            _ => self.devices_act().await,
        }
    }

    /// No fault here is a lie, so nothing may be reported as one.
    fn check_outcome(&self, outcome: Result<()>) {
        let Err(error) = outcome else { return };
        let is_expected = match error.kind() {
            ErrorKind::Storage | ErrorKind::NewerFormat | ErrorKind::WrongServer => false,
            ErrorKind::Tampered | ErrorKind::KeyChanged => self.ledger().may_have_lost_a_code(),
            _ => true,
        };
        assert!(is_expected, "{error:?}");
    }

    pub(super) async fn act(&self, device: &Device, mut random: fastrand::Rng) {
        let mut what = String::new();
        let outcome = match AssertUnwindSafe(self.try_to_act(device, &mut random, &mut what)).catch_unwind().await {
            Ok(outcome) => outcome,
            Err(panic) if panic.is::<Crash>() => {
                what.push_str(", cut short");
                Ok(())
            }
            Err(panic) => std::panic::resume_unwind(panic),
        };
        let refusal = outcome.as_ref().err().map_or(String::new(), |error| format!(": {error}"));
        self.story.tell(format!("{}: device {} {what}{refusal}", self.step, device.serial));
        self.check_outcome(outcome);
    }

    async fn try_to_act(&self, device: &Device, random: &mut fastrand::Rng, what: &mut String) -> Result<()> {
        let (phone, act) = (&device.phone, Act { step: self.step, serial: device.serial });
        let (action, other) = (random.u8(..32), random.usize(..NAMES.len()));
        // Half the time it acts on what it knew.
        if random.bool() {
            what.push_str("catches up, and ");
            phone.catch_up().await?;
        }
        let mut chats = phone.inbox().await?;
        chats.retain(|chat| chat.is_member && (chat.is_group || !(15..=19).contains(&action)));
        let chat = random.choice(chats);
        match (action, chat) {
            (0..=10, Some(chat)) => self.say(device, chat.conversation.into(), random.usize(1..4), what).await,
            (0..=11, _) => self.say(device, format!("@{}", NAMES[other]).into(), 1, what).await,
            (12..=14, Some(chat)) => self.point_at_a_message(device, chat.conversation, random, what).await,
            (15..=19, Some(chat)) => {
                let (name, is_in) =
                    (vec![NAMES[other].into()], chat.members.iter().any(|it| it.person.name == NAMES[other]));
                let change = match (is_in, action) {
                    (false, _) => GroupChange::Add(name),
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
                self.ledger().rosters.entry(key).and_modify(|it| it.outcome = it.outcome.or(takes_out.then_some(())));
                Ok(())
            }
            (15..=20, _) => {
                what.push_str(&format!("founds a group with {}", NAMES[other]));
                phone.create_group(&format!("Group {}", self.step), &[NAMES[other]]).await.map(drop)
            }
            (21..=23, _) => {
                let others = phone.devices().await?.into_iter().filter(|it| !it.is_this).map(|it| it.id);
                let Some(id) = random.choice(Vec::from_iter(others)) else { return Ok(()) };
                what.push_str(&format!("removes {id:.6}"));
                self.ledger().unwanted.insert(id);
                phone.remove_device(id).await.map(|_| self.ledger().removed.push((id, act)))
            }
            (24, _) => self.change_code(device, random.u8(..4) > 0, what).await,
            _ => {
                what.push_str("syncs");
                phone.sync().await.map(drop)
            }
        }
    }

    pub(super) async fn say(&self, device: &Device, chat: ChatRef, count: usize, what: &mut String) -> Result<()> {
        let (act, mut ids) = (Act { step: self.step, serial: device.serial }, Vec::new());
        what.push_str(&format!("sends {count} to {chat:.16?}"));
        for number in 0..count {
            let text = format!("message {}.{}.{number}", act.step, act.serial);
            ids.push(device.phone.queue(chat.clone(), text.as_str()).await?);
            let (receipt, may_be_deleted, deleted, hidden_by) = Default::default();
            let said = Said { text, queued_at: act.step, receipt, may_be_deleted, deleted, hidden_by };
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
        let (phone, act) = (&device.phone, Act { step: self.step, serial: device.serial });
        let mut messages = phone.history(chat, HistoryQuery::newest(6).offline()).await?.messages;
        messages.retain(|message| matches!(message.content, Content::Text(_)));
        let Some(message) = random.choice(messages) else { return Ok(()) };
        let (seq, is_own) = (message.seq.unwrap(), message.from.as_ref().unwrap().account == phone.account());
        let action = ["stars", "reads", "hides", if is_own { "deletes" } else { "reads" }][random.usize(..4)];
        what.push_str(&format!("{action} {:?} at {seq}", message.text().unwrap()));
        let note = |change: &dyn Fn(&mut Said)| change(self.ledger().said.get_mut(&message.id).unwrap());
        match action {
            "stars" => phone.star(chat, seq, !message.is_starred).await,
            "reads" => phone.mark_read(chat, Some(seq)).await,
            "hides" => {
                note(&|said| _ = said.hidden_by.insert(device.owner));
                phone.delete_for_me(chat, seq).await
            }
            _ => {
                note(&|said| said.may_be_deleted = true);
                phone.delete_for_everyone(chat, seq).await.map(|()| note(&|said| said.deleted = Some(act)))
            }
        }
    }

    pub(super) async fn change_code(&self, device: &Device, has_proof: bool, what: &mut String) -> Result<()> {
        what.push_str(if has_proof { "replaces the code" } else { "asks for a new code" });
        let proof = RecoverySecret::code(&self.working_code(device.owner))?;
        {
            let (person, act) =
                (&mut self.ledger().people[device.owner], Act { step: self.step, serial: device.serial });
            person.newest_code = Some(Newest::after(person.newest_code.as_ref(), act));
            (person.expects_code, person.has_asked) = (true, person.has_asked || !has_proof);
        }
        match device.phone.change_recovery(RecoveryChange::NewCode, has_proof.then_some(&proof)).await {
            // A rival replaced it before it could be tried out.
            Err(error) if error.to_string().contains("does not open as the server stored it") => return Ok(()),
            outcome => outcome?,
        };
        let code = device.phone.unsaved_code().await?.map(|code| code.expose_secret().to_string());
        self.ledger().people[device.owner].newest_code.iter_mut().for_each(|newest| newest.outcome = code.clone());
        Ok(())
    }
}
