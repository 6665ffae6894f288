//! What must hold once all has settled.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use heirloom_client_core::{
    Content, ConversationId, HistoryQuery, Message, MessageId, NoticeKind, ProblemKind,
    hazmat::StolenKeys,
};
use heirloom_protocol::{
    account::AccountChain,
    wire::{AccountLink, ConversationLink, HolderKind},
};

use super::{Device, NAMES, Run, Tally, amending, ledger::Act};
use crate::Thief;

/// A device shows a row that only it has at a sequence from here on.
const KEPT: u64 = 1 << 52;

type Shown = BTreeMap<ConversationId, Vec<Message>>;

/// Every message that a device has, events aside.
pub(super) async fn shown(device: &Device) -> Shown {
    let mut shown = Shown::new();
    for chat in device.phone.inbox().await.unwrap() {
        let mut messages = device
            .phone
            .history(chat.conversation, HistoryQuery::all().offline())
            .await
            .unwrap()
            .messages;
        messages.retain(|message| !matches!(message.content, Content::Event(_)));
        shown.insert(chat.conversation, messages);
    }
    shown
}

/// A device, with what it shows and the chains that it believes.
struct View<'a> {
    device: &'a Device,
    shown: Shown,
    keys: StolenKeys,
}

impl View<'_> {
    fn name(&self) -> String {
        format!(
            "{}'s device {}",
            NAMES[self.device.owner], self.device.serial
        )
    }

    fn is_member(&self, chat: ConversationId) -> bool {
        self.keys
            .conversations
            .get(&chat)
            .is_some_and(|chain| chain.seat(self.device.phone.account()).is_some())
    }

    /// Whether the account may read the chat without a break since this row.
    fn has_followed(&self, chat: ConversationId, seq: u64) -> bool {
        self.is_member(chat)
            && self.keys.conversations[&chat]
                .readable(self.device.phone.account())
                .last()
                .unwrap()
                .contains(&seq)
    }

    /// A person key of one branch can go with the holders that the other branch removed. Only
    /// members can make up for it.
    fn may_lack_a_key(&self) -> bool {
        let own = &self.keys.accounts[&self.device.phone.account()];
        own.was_resumed()
            && own
                .every_generation()
                .any(|it| !self.keys.person_keys.contains_key(&it.id))
    }

    fn numbered(&self) -> impl Iterator<Item = &Message> {
        self.shown
            .values()
            .flatten()
            .filter(|message| message.seq.unwrap() < KEPT)
    }
}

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

    /// Whether a message has lost its key with the server's data and every device that had it. That
    /// can happen in a contested account, and to what a thief wrote.
    fn is_key_gone(&self, view: &View<'_>, all: &[View<'_>], id: MessageId) -> bool {
        let is_held = |epoch| {
            all.iter()
                .any(|view| view.keys.epoch_keys.contains_key(&epoch))
        };
        let is_exposed =
            self.is_contested(view.device.owner) || self.ledger().is_thiefs_and_was_lost(id);
        is_exposed && !self.network.epochs(id).into_iter().any(is_held)
    }

    /// Whether history was shared with this account in a chat that it has left, and a rollback may
    /// have lost those keys. Nobody hands them to a former member again.
    fn may_lack_shared_keys(&self, view: &View<'_>, chat: ConversationId) -> bool {
        let ledger = self.ledger();
        !ledger.lost_steps.is_empty()
            && ledger.shared_with.contains(&(chat, view.device.owner))
            && !view.is_member(chat)
    }

    /// Undeleting fetches a message again, so it cannot bring back one that the server lost as
    /// well.
    fn exempt_what_only_a_thief_had(&self) {
        let mut ledger = self.ledger();
        let last_loss = ledger.lost_steps.iter().map(|lost| *lost.end()).max();
        for said in ledger
            .said
            .values_mut()
            .filter(|said| Some(said.queued_at) <= last_loss)
        {
            said.hidden_by.extend(said.hidden_from.clone());
        }
    }

    /// Whether a contested account has ever been in this chat. What it signed on a lost branch may
    /// not come back.
    pub(super) fn may_be_stuck(&self, keys: &StolenKeys, chat: ConversationId) -> bool {
        let was_in_chat = |owner: &usize| {
            let account = keys
                .accounts
                .values()
                .find(|account| account.name().as_str() == NAMES[*owner]);
            let chain = keys.conversations.get(&chat);
            let has_had_seat =
                |it: &AccountChain| chain.is_none_or(|chain| !chain.spans(it.id()).is_empty());
            account.is_some_and(|account| {
                has_had_seat(account) || self.network.was_boxed_in(chat, account.id())
            })
        };
        (0..NAMES.len())
            .filter(was_in_chat)
            .any(|owner| self.ledger().is_contested(owner))
    }

    /// A file opens, unless the server lost it and the device that sent it is gone or has deleted it.
    async fn check_files(&self, view: &View<'_>) {
        for message in view
            .numbered()
            .filter(|message| matches!(message.content, Content::File(_)))
        {
            let bytes = view
                .device
                .phone
                .write_file(message.conversation, message, Vec::new(), |_| {})
                .await;
            let mut ledger = self.ledger();
            let Some(said) = ledger.said.get(&message.id).filter(|said| said.has_file) else {
                continue;
            };
            let sender = said.receipt.map(|(_, act)| act.serial);
            let is_kept = self
                .devices
                .iter()
                .any(|it| Some(it.serial) == sender && !said.hidden_by.contains(&it.owner));
            let may_be_lost = ledger.is_at_risk(said.queued_at..=usize::MAX) && !is_kept;
            match bytes {
                Ok(bytes) => assert_eq!(bytes, said.text.as_bytes()),
                Err(error) => assert!(
                    may_be_lost,
                    "{} cannot open {}: {error}",
                    view.name(),
                    said.text
                ),
            }
            ledger.tally.files_opened += usize::from(!may_be_lost);
        }
    }

    /// Returns where each message is.
    fn check_one_order(&self, views: &[View<'_>]) -> HashMap<MessageId, (ConversationId, u64)> {
        let mut places = HashMap::new();
        for view in views {
            let mut ids = HashSet::new();
            assert!(
                view.shown.values().flatten().all(|it| ids.insert(it.id)),
                "{} shows a message twice",
                view.name()
            );
            for message in view.numbered() {
                let place = (message.conversation, message.seq.unwrap());
                assert_eq!(
                    *places.entry(message.id).or_insert(place),
                    place,
                    "{} has another order",
                    view.name()
                );
            }
        }
        let ledger = self.ledger();
        for (id, said) in ledger
            .said
            .iter()
            .filter(|(_, said)| !ledger.is_at_risk(said.queued_at..=said.queued_at))
        {
            let Some((receipt, _)) = said.receipt else {
                continue;
            };
            let place = (receipt.conversation, receipt.seq);
            assert_eq!(
                *places.entry(*id).or_insert(place),
                place,
                "{} has moved",
                said.text
            );
        }
        places
    }

    fn check_messages(
        &self,
        view: &View<'_>,
        all: &[View<'_>],
        on_server: &HashMap<MessageId, (ConversationId, u64)>,
    ) {
        let stuck: HashSet<_> = view
            .shown
            .keys()
            .filter(|chat| self.may_be_stuck(&view.keys, **chat))
            .collect();
        let keyless = view
            .shown
            .values()
            .flatten()
            .filter(|it| it.content == Content::Unreadable(ProblemKind::NoKey));
        let account = view.device.phone.account();
        let was_only_shared = |id| {
            let audiences = self.network.audiences(id);
            !audiences.iter().all(|it| it.contains(&account))
        };
        let gone: HashSet<_> = keyless
            .filter(|it| {
                self.is_key_gone(view, all, it.id)
                    || (was_only_shared(it.id) && self.may_lack_shared_keys(view, it.conversation))
            })
            .map(|it| it.id)
            .collect();
        let (mut ledger, name) = (self.ledger(), view.name());
        let mut shared = 0;
        let shown: HashMap<_, _> = view
            .shown
            .values()
            .flatten()
            .map(|message| (message.id, message))
            .collect();
        for (id, message) in &shown {
            // Its device may have crashed the moment that it was queued.
            let Some(said) = ledger.said.get(id) else {
                continue;
            };
            let text = &said.text;
            let audiences = self.network.audiences(*id);
            if !audiences.iter().any(|it| it.contains(&account)) {
                let place = (message.conversation, view.device.owner);
                assert!(
                    ledger.shared_with.contains(&place),
                    "{name} is not meant to read {text}"
                );
                shared += 1;
            }
            if message.content == Content::Unreadable(ProblemKind::NoKey) {
                let can_supply = |other: &View<'_>| {
                    other.is_member(message.conversation)
                        && other
                            .numbered()
                            .any(|it| it.id == *id && it.text().is_some())
                };
                let can_ask = view.is_member(message.conversation) && all.iter().any(can_supply);
                // An epoch that comes back after a member has left is beyond their reach.
                let is_in_reach = |epoch| {
                    view.keys.conversations[&message.conversation]
                        .known_epoch(epoch)
                        .is_some()
                };
                let is_beyond = !view.is_member(message.conversation)
                    && !self.network.epochs(*id).into_iter().any(is_in_reach);
                assert!(
                    is_beyond || gone.contains(id) || (view.may_lack_a_key() && !can_ask),
                    "{name} has no key for {text}"
                );
                continue;
            }
            let is_deleted = message.content == Content::Deleted;
            let has_followed = view.has_followed(message.conversation, message.seq.unwrap());
            if is_deleted {
                assert!(said.may_be_deleted, "{name} has deleted {text}");
            } else {
                amending::check(&ledger, message, has_followed, &name);
            }
            let is_due = said
                .deleted
                .is_some_and(|act| !ledger.is_at_risk(act.step..=act.step));
            assert!(
                is_deleted || !is_due || !has_followed,
                "{name} keeps {text}"
            );
            let is_stuck = stuck.contains(&message.conversation) || said.may_be_deleted;
            let must_put_back = view.is_member(message.conversation) && !is_stuck;
            assert!(
                !must_put_back || on_server.contains_key(id) || !said.hidden_by.is_empty(),
                "{name} has not put back {text}"
            );
        }
        for (id, said) in ledger
            .said
            .iter()
            .filter(|(_, said)| !said.hidden_by.contains(&view.device.owner))
        {
            let was_held = ledger
                .held
                .get(&view.device.serial)
                .is_some_and(|held| held.contains(id));
            let is_entitled = self
                .network
                .audiences(*id)
                .iter()
                .all(|audience| audience.contains(&account));
            // One that was put back after a member had left is beyond their reach, unless their
            // device has it.
            let is_in_reach = |&(chat, seq): &(ConversationId, u64)| {
                let spans = view
                    .keys
                    .conversations
                    .get(&chat)
                    .map(|chain| chain.spans(account))
                    .unwrap_or_default();
                !ledger.is_at_risk(said.queued_at..=usize::MAX)
                    || spans.iter().any(|span| span.contains(&seq))
            };
            let was_shared = |&(chat, seq): &(ConversationId, u64)| {
                view.keys.conversations.get(&chat).is_some_and(|chain| {
                    let epochs = self.network.epochs(*id);
                    chain.readable(account).iter().any(|it| it.contains(&seq))
                        && epochs.iter().all(|it| chain.may_open(account, *it))
                })
            };
            let place = on_server.get(id);
            let is_due = was_held
                || (is_entitled && place.is_some_and(is_in_reach))
                || place.is_some_and(was_shared);
            assert!(
                !is_due || shown.contains_key(id),
                "{name} lacks {}",
                said.text
            );
        }
        ledger.tally.shared += shared;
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

    fn tally(&self) -> Tally {
        let (rows, links) = (
            self.world.records("SELECT record FROM messages"),
            self.world.records("SELECT link FROM account_links"),
        );
        let resumes_chat = |it: &&heirloom_protocol::wire::Signed| {
            it.unverified::<ConversationLink>()
                .is_ok_and(|it| it.resumes.is_some())
        };
        let resumes_account = links
            .iter()
            .filter(|it| it.unverified::<AccountLink>().unwrap().resumes.is_some());
        let messages = self
            .world
            .records("SELECT record FROM messages WHERE id IS NOT NULL");
        let ledger = self.ledger();
        Tally {
            acknowledged: ledger
                .said
                .values()
                .filter(|said| said.receipt.is_some())
                .count(),
            put_back: messages
                .iter()
                .filter(|header| header.endorsement.is_some())
                .count(),
            resume_links: rows.iter().filter(resumes_chat).count() + resumes_account.count(),
            network_faults: self.network.faults(),
            contested_accounts: (0..NAMES.len())
                .filter(|owner| ledger.is_contested(*owner))
                .count(),
            ..ledger.tally
        }
    }
}
