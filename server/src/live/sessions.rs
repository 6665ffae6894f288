//! The table of devices that are online at this node. Nothing here waits for a socket, and no queue
//! grows.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use heirloom_protocol::{
    ConversationId, HolderId,
    wire::{ConversationRow, Cursor, Entry, Typing, entry::What},
};
use prost::Message;
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use crate::{
    pending::{Pending, lock},
    store::{AccountKey, Caller, Device, Observer},
};

const QUEUE: usize = 128;
/// Several processes may share a device, and a dead socket lingers until its deadline.
const SOCKETS_PER_DEVICE: usize = 8;
/// The most that one wake-up carries to other nodes.
const CARRIED_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Sessions {
    online: Mutex<HashMap<AccountKey, Vec<Arc<Session>>>>,
    /// Accounts whose offline devices are due a wake-up.
    pub(crate) rung: Pending<HashSet<AccountKey>>,
    has_peers: bool,
    /// For other nodes: how far logs have grown, and the devices that came or went.
    pub(crate) grown: Pending<HashMap<AccountKey, Growth>>,
    pub(crate) moved: Pending<HashSet<Device>>,
    pub(crate) closing: CancellationToken,
}

/// What this node has added to one log since it last told the others.
#[derive(Default)]
pub(crate) struct Growth {
    pub(crate) reaches: u64,
    /// Some of the new entries. Other nodes read the rest from the log.
    pub(crate) entries: Vec<Entry>,
    bytes: usize,
}

pub(super) struct Session {
    device: HolderId,
    queue: mpsc::Sender<Push>,
    open_chats: Mutex<Vec<ConversationId>>,
    /// The log goes at least this far, with entries that are not in the queue.
    reaches: AtomicU64,
    woken: Notify,
    pub(super) ended: CancellationToken,
}

pub(super) enum Push {
    Entry(Box<Entry>),
    Typing(Box<Typing>),
}

impl Session {
    pub(super) fn set_open_chats(&self, chats: Vec<ConversationId>) {
        *lock(&self.open_chats) = chats;
    }

    pub(super) fn log_reaches(&self, number: u64) {
        self.reaches.fetch_max(number, Ordering::Relaxed);
        self.woken.notify_one();
    }

    /// Waits for word that the log goes beyond `number`.
    pub(super) async fn falls_behind(&self, number: u64) {
        loop {
            self.woken.notified().await;
            if self.reaches.swap(0, Ordering::Relaxed) > number {
                return;
            }
        }
    }
}

impl Sessions {
    pub(crate) fn new(has_peers: bool) -> Self {
        Self {
            has_peers,
            ..Self::default()
        }
    }

    pub(super) fn join(&self, caller: Caller) -> (Arc<Session>, mpsc::Receiver<Push>) {
        let (queue, pushes) = mpsc::channel(QUEUE);
        let (device, ended) = (caller.holder, self.closing.child_token());
        let (open_chats, reaches, woken) = Default::default();
        let session = Arc::new(Session {
            device,
            queue,
            open_chats,
            reaches,
            woken,
            ended,
        });
        let mut online = lock(&self.online);
        let sessions = online.entry(caller.key).or_default();
        sessions.push(session.clone());
        let older = sessions
            .iter()
            .rev()
            .filter(|other| other.device == device)
            .skip(SOCKETS_PER_DEVICE);
        older.for_each(|other| other.ended.cancel());
        self.moved
            .add(self.has_peers.then_some((caller.key, device)));
        (session, pushes)
    }

    pub(super) fn leave(&self, account: AccountKey, session: &Arc<Session>) {
        let mut online = lock(&self.online);
        let sessions = online.entry(account).or_default();
        sessions.retain(|other| !Arc::ptr_eq(other, session));
        if sessions.is_empty() {
            online.remove(&account);
        }
        self.moved
            .add(self.has_peers.then_some((account, session.device)));
    }

    pub(crate) fn count(&self) -> usize {
        lock(&self.online).values().map(Vec::len).sum()
    }

    pub(crate) fn devices(&self) -> Vec<Device> {
        lock(&self.online)
            .iter()
            .flat_map(|(account, all)| all.iter().map(|it| (*account, it.device)))
            .collect()
    }

    pub(crate) fn is_online(&self, (account, device): Device) -> bool {
        lock(&self.online)
            .get(&account)
            .is_some_and(|all| all.iter().any(|it| it.device == device))
    }

    /// Another node wrote to the account's log, up to this number.
    pub(crate) fn log_reaches(&self, account: AccountKey, number: u64) {
        lock(&self.online)
            .get(&account)
            .into_iter()
            .flatten()
            .for_each(|session| session.log_reaches(number));
    }

    /// Another node wrote this entry to the account's log.
    pub(crate) fn pass_entry(&self, account: AccountKey, entry: &Entry) {
        for session in lock(&self.online).get(&account).into_iter().flatten() {
            match session.queue.try_reserve() {
                Ok(place) => place.send(Push::Entry(Box::new(entry.clone()))),
                Err(_) => session.log_reaches(entry.cursor.number),
            }
        }
    }

    pub(crate) fn close_all(&self) {
        self.closing.cancel();
    }

    pub(crate) fn pass_typing(&self, accounts: &[AccountKey], typing: &Typing) {
        let online = lock(&self.online);
        for session in accounts
            .iter()
            .filter_map(|account| online.get(account))
            .flatten()
        {
            if lock(&session.open_chats).contains(&typing.conversation) {
                let _ = session
                    .queue
                    .try_send(Push::Typing(Box::new(typing.clone())));
            }
        }
    }
}

impl Observer for Sessions {
    fn rang(&self, account: AccountKey) {
        self.rung.add([account]);
    }

    fn appended(&self, account: AccountKey, cursor: Cursor, row: Option<&ConversationRow>) {
        let entry = row.map(|row| Entry {
            cursor,
            what: Some(What::Row(row.clone())),
        });
        match &entry {
            Some(entry) => self.pass_entry(account, entry),
            None => self.log_reaches(account, cursor.number),
        }
        if !self.has_peers {
            return;
        }
        self.grown.change(|grown| {
            let growth = grown.entry(account).or_default();
            growth.reaches = growth.reaches.max(cursor.number);
            if let Some(entry) = entry {
                growth.bytes += entry.encoded_len();
                if growth.bytes <= CARRIED_BYTES {
                    growth.entries.push(entry);
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use heirloom_protocol::AccountId;

    use super::*;

    const ACCOUNT: AccountKey = AccountKey::from_stored(1);

    fn caller() -> Caller {
        Caller {
            account: AccountId::random(),
            holder: HolderId::random(),
            key: ACCOUNT,
            only_fetches: false,
        }
    }

    #[test]
    fn a_slow_reader_is_dropped_back_to_the_log_and_its_queue_stays_bounded() {
        let sessions = Sessions::default();
        let (session, pushes) = sessions.join(caller());
        let append = |number| {
            sessions.appended(
                ACCOUNT,
                Cursor { number, tag: 1 },
                Some(&ConversationRow::default()),
            )
        };
        (1..=QUEUE as u64).for_each(append);
        assert!(session.falls_behind(0).now_or_never().is_none());
        (1..=10 * QUEUE as u64).for_each(append);
        assert!(session.falls_behind(0).now_or_never().is_some());
        assert_eq!(pushes.len(), QUEUE);
    }

    #[test]
    fn a_device_cannot_hold_sockets_without_end() {
        let (sessions, caller) = (Sessions::default(), caller());
        let joined: Vec<_> = (0..=SOCKETS_PER_DEVICE)
            .map(|_| sessions.join(caller).0)
            .collect();
        assert_eq!(
            joined
                .iter()
                .map(|it| it.ended.is_cancelled())
                .position(|ended| !ended),
            Some(1)
        );
    }
}
