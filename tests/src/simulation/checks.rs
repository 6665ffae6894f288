//! What must hold once all has settled. The checks of single messages are in `message_checks`.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_client_core::{
    Content, ConversationId, Message, NoticeKind, ProblemKind, hazmat::StolenKeys,
};
use heirloom_protocol::wire::HolderKind;

use super::{
    NAMES, Run, Tally,
    ledger::Act,
    view::{View, shown},
};
use crate::Thief;

impl Run {
    pub(super) async fn check(mut self) -> Tally {
        // A restore may remove a revived device, but only after that has rightly read the last
        // words.
        let removed_in_time = self.cut_off.pop();
        // The current code restores everything: these devices are held to all that the others are.
        for owner in 0..NAMES.len() {
            self.restore(owner, false).await.unwrap();
        }
        self.sync_until_quiet().await;
        self.note_overrulings();
        self.exempt_what_only_a_thief_had();
        let mut views = Vec::new();
        for device in &self.devices {
            views.push(View {
                device,
                shown: shown(device).await,
                keys: device.phone.steal_keys().await.unwrap(),
            });
        }
        let on_server = self.check_one_order(&views);
        for view in &views {
            self.check_messages(view, &views, &on_server);
            self.check_health(view).await;
            let first = views
                .iter()
                .find(|first| first.device.owner == view.device.owner)
                .unwrap();
            self.check_agreement(first, view).await;
        }
        self.check_removals(&views);
        for view in views.iter().rev().take(NAMES.len()) {
            self.check_files(view).await;
            let lacks_key =
                |message: &&Message| message.content == Content::Unreadable(ProblemKind::NoKey);
            self.ledger().tally.without_key += view.numbered().filter(lacks_key).count();
        }
        self.check_readers().await;
        self.check_audit(&views).await;
        // One is enough for a run: it tries every key on every box.
        removed_in_time
            .into_iter()
            .for_each(|keys| self.check_secrecy(keys));
        self.tally()
    }

    /// A contact can put back the link of a passphrase or a set whose envelope went with the
    /// journal and its only device. The audit then finds that, and the owner must have been told.
    async fn check_audit(&self, views: &[View<'_>]) {
        let mut told = Vec::new();
        for view in views
            .iter()
            .rev()
            .take(NAMES.len())
            .filter(|view| self.is_contested(view.device.owner))
        {
            let broken = view.device.phone.recovery_status().await.unwrap().broken;
            let own = &view.keys.accounts[&view.device.phone.account()];
            for (kind, name) in [
                (HolderKind::Passphrase, "passphrase"),
                (HolderKind::Guardians, "guardians"),
                (HolderKind::Heir, "heir"),
            ] {
                let method = own
                    .recovery_method(kind)
                    .filter(|_| broken.iter().any(|it| it.method == name));
                told.extend(method.map(|it| format!("{name}:{} has no envelope", it.id)));
            }
        }
        assert_eq!(
            BTreeSet::from_iter(self.world.audit().await),
            BTreeSet::from_iter(told)
        );
    }

    async fn check_health(&self, view: &View<'_>) {
        let (phone, name) = (&view.device.phone, view.name());
        let mut damaged = phone.finish_restore(|_| {}).await.unwrap().damaged;
        // The vault can outlive every copy of a chat that the server has lost.
        let is_gone = |id: ConversationId| {
            let sql = format!(
                "SELECT 1 FROM conversations JOIN spans ON conversation = key \
                 WHERE id = ? AND account = @{}",
                phone.name()
            );
            !self.ledger().lost_steps.is_empty()
                && self.world.query::<i64>(&sql, &[id.as_bytes()]).is_empty()
        };
        damaged.retain(|problem| {
            problem.kind != ProblemKind::OmittedChat || !problem.conversation.is_some_and(is_gone)
        });
        // In a contested account, `check_messages` has judged each message that lacks a key.
        let may_lack_a_key = view.may_lack_a_key() || self.is_contested(view.device.owner);
        damaged.retain(|problem| problem.kind != ProblemKind::NoKey || !may_lack_a_key);
        damaged.retain(|problem| {
            let is_judged = |chat| self.may_lack_shared_keys(view, chat);
            problem.kind != ProblemKind::NoKey || !problem.conversation.is_some_and(is_judged)
        });
        // It has judged a thief's messages too.
        let is_judged = |chat, seq| {
            view.numbered().any(|it| {
                (Some(it.conversation), it.seq) == (chat, Some(seq))
                    && self.ledger().is_thiefs_and_was_lost(it.id)
            })
        };
        damaged.retain(|problem| match problem.rows.clone() {
            Some(mut rows) if problem.kind == ProblemKind::NoKey => {
                !rows.all(|seq| is_judged(problem.conversation, seq))
            }
            _ => true,
        });
        assert_eq!(damaged, [], "{name}");
        let texts = view
            .shown
            .values()
            .flatten()
            .filter(|message| message.text().is_some())
            .count();
        assert_eq!(phone.finds("message").await.len(), texts, "{name}");
        for notice in phone.notices().await.unwrap() {
            let is_untrue = match notice.kind {
                NoticeKind::ServerWentBack => self.ledger().lost_steps.is_empty(),
                NoticeKind::Tampering
                    if notice.message.contains(ProblemKind::OmittedChat.meaning()) =>
                {
                    self.ledger().lost_steps.is_empty()
                }
                NoticeKind::KeyChanged => !self.names_a_contested_account(&notice.message),
                kind => [NoticeKind::Tampering, NoticeKind::BadKey].contains(&kind),
            };
            assert!(!is_untrue, "{name} was told: {}", notice.message);
        }
    }

    async fn check_agreement(&self, one: &View<'_>, other: &View<'_>) {
        let names = format!("{} and {}", one.name(), other.name());
        // Whether someone who has left sees a later deletion depends on when they fetched the row.
        let lines = |view: &View<'_>| {
            let line = |it: &Message| {
                let reactions = it
                    .reactions
                    .iter()
                    .map(|it| (it.emoji.clone(), it.by.len()));
                (
                    it.id,
                    it.seq,
                    view.has_followed(it.conversation, it.seq.unwrap())
                        .then(|| (it.content.clone(), it.is_starred, Vec::from_iter(reactions))),
                )
            };
            Vec::from_iter(view.numbered().map(line))
        };
        assert_eq!(lines(one), lines(other), "{names}");
        let chats = async |view: &View<'_>| {
            let chats = view
                .device
                .phone
                .inbox()
                .await
                .unwrap()
                .into_iter()
                .filter(|chat| chat.is_member);
            let unread = |chat: &heirloom_client_core::Chat| {
                view.has_followed(chat.conversation, 1)
                    .then_some(chat.unread)
            };
            BTreeMap::from_iter(chats.map(|chat| {
                let flags = (chat.is_request, chat.is_archived);
                (
                    chat.conversation,
                    (unread(&chat), chat.members, chat.last_seq, flags),
                )
            }))
        };
        assert_eq!(chats(one).await, chats(other).await, "{names}");
        let head = |view: &View<'_>| view.keys.accounts[&view.device.phone.account()].head();
        assert_eq!(head(one), head(other), "{names}");
    }

    /// An acknowledged change holds, unless the server lost it and the device that made it is gone.
    fn check_removals(&self, views: &[View<'_>]) {
        let codes: Vec<_> = (0..NAMES.len())
            .map(|owner| self.working_code(owner))
            .collect();
        let chats = BTreeSet::from_iter(self.ledger().rosters.keys().map(|(chat, _)| *chat));
        let is_stuck = |chat: &ConversationId| {
            let mut knowing = views
                .iter()
                .filter(|view| view.keys.conversations.contains_key(chat));
            knowing.any(|view| self.may_be_stuck(&view.keys, *chat))
        };
        let stuck = BTreeSet::from_iter(chats.into_iter().filter(is_stuck));
        let ledger = self.ledger();
        let holds = |act: Act| {
            !ledger.is_at_risk(act.step..=act.step)
                || views.iter().any(|it| it.device.serial == act.serial)
        };
        let active = views
            .iter()
            .flat_map(|view| view.keys.accounts[&view.device.phone.account()].active_holders());
        let active: BTreeSet<_> = active.map(|holder| holder.id).collect();
        for (id, _) in ledger.removed.iter().filter(|(_, act)| holds(*act)) {
            // Its remover had been removed first, on a branch that the server had lost.
            let is_revived = ledger
                .people
                .iter()
                .any(|person| person.revived.contains(id));
            assert!(
                is_revived || !active.contains(id),
                "the device {id:.6} is back"
            );
        }
        for (&(chat, who), newest) in ledger
            .rosters
            .iter()
            .filter(|((chat, _), _)| !stuck.contains(chat))
        {
            let is_out = newest.outcome.is_some() && !newest.has_rival && holds(newest.act);
            let mut own = views.iter().filter(|view| view.device.owner == who);
            assert!(
                !is_out || !own.any(|view| view.is_member(chat)),
                "{} is back in {chat:.6}",
                NAMES[who]
            );
        }
        for (person, code) in ledger
            .people
            .iter()
            .zip(codes)
            .filter(|(person, _)| !person.has_asked)
        {
            let newest = person
                .newest_code
                .as_ref()
                .filter(|newest| !newest.has_rival && holds(newest.act));
            assert!(
                newest
                    .and_then(|it| it.outcome.as_ref())
                    .is_none_or(|it| *it == code),
                "the newest code is not the one"
            );
        }
    }

    /// A device that was removed opens none of the last words, even with the whole database.
    fn check_secrecy(&self, keys: StolenKeys) {
        let last_words = format!("message {}.", self.step);
        let opened = Thief::with(&self.world, keys).plunder(&self.world, None);
        assert_eq!(
            opened.iter().find(|text| text.starts_with(&last_words)),
            None
        );
    }
}
