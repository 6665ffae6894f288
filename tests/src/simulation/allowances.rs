//! The losses that the checks allow after a rollback. `docs/faults.md` lists them.

use heirloom_client_core::{ConversationId, MessageId, hazmat::StolenKeys};
use heirloom_protocol::account::AccountChain;

use super::{NAMES, Run, view::View};

impl Run {
    /// Whether a message has lost its key with the server's data and every device that had it. That
    /// can happen in a contested account, and to what a thief wrote.
    pub(super) fn is_key_gone(&self, view: &View<'_>, all: &[View<'_>], id: MessageId) -> bool {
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
    pub(super) fn may_lack_shared_keys(&self, view: &View<'_>, chat: ConversationId) -> bool {
        let ledger = self.ledger();
        !ledger.lost_steps.is_empty()
            && ledger.shared_with.contains(&(chat, view.device.owner))
            && !view.is_member(chat)
    }

    /// Undeleting fetches a message again, so it cannot bring back one that the server lost as
    /// well.
    pub(super) fn exempt_what_only_a_thief_had(&self) {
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
}
