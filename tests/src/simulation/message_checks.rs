//! What must hold of the messages that devices show: their order, their content and their files.

use std::collections::{HashMap, HashSet};

use heirloom_client_core::{Content, ConversationId, MessageId, ProblemKind};

use super::{Run, amending, view::View};

impl Run {
    /// Returns where each message is.
    pub(super) fn check_one_order(
        &self,
        views: &[View<'_>],
    ) -> HashMap<MessageId, (ConversationId, u64)> {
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

    pub(super) fn check_messages(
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

    /// A file opens, unless the server lost it and the device that sent it is gone or has deleted it.
    pub(super) async fn check_files(&self, view: &View<'_>) {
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
}
