//! The table of online devices. Nothing here waits for a socket, and no queue grows.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use heirloom_protocol::{
    AccountId, ConversationId, HolderId,
    wire::{Entry, Typing},
};
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use crate::store::{Caller, Observer};

const QUEUE: usize = 128;
/// Several processes may share a device, and a dead socket lingers until its deadline.
const SOCKETS_PER_DEVICE: usize = 8;

#[derive(Default)]
pub(crate) struct Sessions {
    online: Mutex<HashMap<AccountId, Vec<Arc<Session>>>>,
    /// Accounts whose offline devices are due a wake-up.
    rung: Mutex<HashSet<AccountId>>,
    bell: Notify,
    pub(crate) closing: CancellationToken,
}

pub(super) struct Session {
    device: HolderId,
    queue: mpsc::Sender<Push>,
    open_chats: Mutex<Vec<ConversationId>>,
    /// The log has entries that are not in the queue.
    pub(super) behind: Notify,
    pub(super) ended: CancellationToken,
}

pub(super) enum Push {
    Entry(Box<Entry>),
    Typing(Box<Typing>),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    pub(super) fn set_open_chats(&self, chats: Vec<ConversationId>) {
        *lock(&self.open_chats) = chats;
    }
}

impl Sessions {
    pub(super) fn join(&self, caller: Caller) -> (Arc<Session>, mpsc::Receiver<Push>) {
        let (queue, pushes) = mpsc::channel(QUEUE);
        let (device, ended) = (caller.holder, self.closing.child_token());
        let session = Arc::new(Session { device, queue, open_chats: Mutex::default(), behind: Notify::new(), ended });
        let mut online = lock(&self.online);
        let sessions = online.entry(caller.account).or_default();
        sessions.push(session.clone());
        let older = sessions.iter().rev().filter(|other| other.device == device).skip(SOCKETS_PER_DEVICE);
        older.for_each(|other| other.ended.cancel());
        (session, pushes)
    }

    pub(super) fn leave(&self, account: AccountId, session: &Arc<Session>) {
        let mut online = lock(&self.online);
        let sessions = online.entry(account).or_default();
        sessions.retain(|other| !Arc::ptr_eq(other, session));
        if sessions.is_empty() {
            online.remove(&account);
        }
    }

    pub(crate) fn cut_off(&self, account: AccountId, is_removed: impl Fn(HolderId) -> bool) {
        let online = lock(&self.online);
        online.get(&account).into_iter().flatten().filter(|it| is_removed(it.device)).for_each(|it| it.ended.cancel());
    }

    pub(crate) fn count(&self) -> usize {
        lock(&self.online).values().map(Vec::len).sum()
    }

    pub(crate) fn is_online(&self, device: Caller) -> bool {
        lock(&self.online).get(&device.account).is_some_and(|all| all.iter().any(|it| it.device == device.holder))
    }

    /// Waits for accounts to wake. However often one was rung meanwhile, it comes once.
    pub(crate) async fn next_rung(&self) -> Vec<AccountId> {
        self.bell.notified().await;
        lock(&self.rung).drain().collect()
    }

    pub(crate) fn close_all(&self) {
        self.closing.cancel();
    }

    pub(crate) fn pass_typing(&self, members: impl Iterator<Item = AccountId>, typing: &Typing) {
        let online = lock(&self.online);
        for session in members.filter_map(|member| online.get(&member)).flatten() {
            if lock(&session.open_chats).contains(&typing.conversation) {
                let _ = session.queue.try_send(Push::Typing(Box::new(typing.clone())));
            }
        }
    }
}

impl Observer for Sessions {
    fn rang(&self, account: AccountId) {
        lock(&self.rung).insert(account);
        self.bell.notify_one();
    }

    fn appended(&self, account: AccountId, entry: Option<Entry>) {
        for session in lock(&self.online).get(&account).into_iter().flatten() {
            let is_queued = entry.clone().is_some_and(|it| session.queue.try_send(Push::Entry(Box::new(it))).is_ok());
            if !is_queued {
                session.behind.notify_one();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_slow_reader_is_dropped_back_to_the_log_and_its_queue_stays_bounded() {
        let (sessions, account) = (Sessions::default(), AccountId::random());
        let (session, pushes) = sessions.join(Caller { account, holder: HolderId::random(), key: 1 });
        (0..QUEUE).for_each(|_| sessions.appended(account, Some(Entry::default())));
        assert!(session.behind.notified().now_or_never().is_none());
        (0..10 * QUEUE).for_each(|_| sessions.appended(account, Some(Entry::default())));
        assert!(session.behind.notified().now_or_never().is_some());
        assert_eq!(pushes.len(), QUEUE);
    }

    #[test]
    fn a_device_cannot_hold_sockets_without_end() {
        let (sessions, caller) =
            (Sessions::default(), Caller { account: AccountId::random(), holder: HolderId::random(), key: 1 });
        let joined: Vec<_> = (0..=SOCKETS_PER_DEVICE).map(|_| sessions.join(caller).0).collect();
        assert_eq!(joined.iter().map(|it| it.ended.is_cancelled()).position(|ended| !ended), Some(1));
    }
}
