//! What one device shows and believes, as the checks see it.

use std::collections::BTreeMap;

use heirloom_client_core::{Content, ConversationId, HistoryQuery, Message, hazmat::StolenKeys};

use super::{Device, NAMES};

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
pub(super) struct View<'a> {
    pub(super) device: &'a Device,
    pub(super) shown: Shown,
    pub(super) keys: StolenKeys,
}

impl View<'_> {
    pub(super) fn name(&self) -> String {
        format!(
            "{}'s device {}",
            NAMES[self.device.owner], self.device.serial
        )
    }

    pub(super) fn is_member(&self, chat: ConversationId) -> bool {
        self.keys
            .conversations
            .get(&chat)
            .is_some_and(|chain| chain.seat(self.device.phone.account()).is_some())
    }

    /// Whether the account may read the chat without a break since this row.
    pub(super) fn has_followed(&self, chat: ConversationId, seq: u64) -> bool {
        self.is_member(chat)
            && self.keys.conversations[&chat]
                .readable(self.device.phone.account())
                .last()
                .unwrap()
                .contains(&seq)
    }

    /// A person key of one branch can go with the holders that the other branch removed. Only
    /// members can make up for it.
    pub(super) fn may_lack_a_key(&self) -> bool {
        let own = &self.keys.accounts[&self.device.phone.account()];
        own.was_resumed()
            && own
                .every_generation()
                .any(|it| !self.keys.person_keys.contains_key(&it.id))
    }

    pub(super) fn numbered(&self) -> impl Iterator<Item = &Message> {
        self.shown
            .values()
            .flatten()
            .filter(|message| message.seq.unwrap() < KEPT)
    }
}
