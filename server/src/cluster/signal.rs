//! What one node tells the others about an account.
//!
//! A wake-up has the log's newest number, and may carry the new entries, so that delivering them
//! reads no database. Those are sealed as a ticket for that one account. Whoever can read NATS
//! therefore learns only their size, and whoever can write to it can cause reads and no more.

use bytes::Bytes;
use heirloom_protocol::{
    Micros, SECOND, labels,
    wire::{Entry, Log, Typing},
};
use prost::Message;

use crate::{
    live::{Growth, Sessions},
    server_key::ServerKey,
    store::AccountKey,
};

/// It is short so that a recorded wake-up cannot bring back an entry that a rollback has lost.
const LIFETIME: Micros = 10 * SECOND;

/// Nodes of different versions may share a subject, so its tags are fixed.
#[derive(Message)]
pub(super) struct Signal {
    #[prost(uint64, optional, tag = "1")]
    log_reaches: Option<u64>,
    #[prost(message, optional, tag = "2")]
    typing: Option<Typing>,
    /// A ticket with the account's key and a `Log`.
    #[prost(bytes = "bytes", optional, tag = "3")]
    sealed_entries: Option<Bytes>,
}

impl Signal {
    pub(super) fn typing(typing: Typing) -> Self {
        Self {
            typing: Some(typing),
            ..Self::default()
        }
    }

    pub(super) fn wake(key: &ServerKey, now: Micros, account: AccountKey, growth: Growth) -> Self {
        let mut signal = Self {
            log_reaches: Some(growth.reaches),
            ..Self::default()
        };
        if !growth.entries.is_empty() {
            let log = Log {
                entries: growth.entries,
                ..Log::default()
            };
            let parts: [&[u8]; 2] = [&account.to_bytes(), &log.encode_to_vec()];
            let ticket = key.seal_ticket(labels::SEAL_WAKE_UP, now + LIFETIME, &parts);
            signal.sealed_entries = Some(ticket.into());
        }
        signal
    }

    /// Passes it on to the account's sockets at this node.
    pub(super) fn pass(
        &self,
        key: &ServerKey,
        now: Micros,
        account: AccountKey,
        sessions: &Sessions,
    ) {
        let entries = self.entries(key, now, account).unwrap_or_default();
        for entry in &entries {
            sessions.pass_entry(account, entry);
        }
        // A socket that is given the newest entry notices by itself if it lacks an earlier one.
        if let Some(newest) = self.log_reaches
            && entries.iter().all(|entry| entry.cursor.number != newest)
        {
            sessions.log_reaches(account, newest);
        }
        if let Some(typing) = &self.typing {
            sessions.pass_typing(&[account], typing);
        }
    }

    fn entries(&self, key: &ServerKey, now: Micros, account: AccountKey) -> Option<Vec<Entry>> {
        let ticket = key.open_ticket(labels::SEAL_WAKE_UP, self.sealed_entries.as_ref()?, now)?;
        let log = ticket.contents.strip_prefix(&account.to_bytes())?;
        Some(Log::decode(log).ok()?.entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn carried_entries_open_only_for_their_account_under_the_server_key_and_for_a_moment() {
        let folder = tempfile::tempdir().unwrap();
        let [key, other_key] =
            ["one", "other"].map(|name| ServerKey::create(&folder.path().join(name)).unwrap());
        let [ana, ben] = [1, 2].map(AccountKey::from_stored);
        let mut growth = Growth::default();
        growth.entries.push(Entry::default());
        let signal = Signal::wake(&key, 0, ana, growth);

        assert_eq!(signal.entries(&key, 0, ana), Some(vec![Entry::default()]));
        assert_eq!(signal.entries(&key, 0, ben), None);
        assert_eq!(signal.entries(&other_key, 0, ana), None);
        assert_eq!(signal.entries(&key, LIFETIME, ana), None);
    }
}
