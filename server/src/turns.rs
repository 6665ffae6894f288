//! How many requests of one caller may hold memory at once. The others wait, with their bodies
//! unread.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, Weak},
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::pending::lock;

pub(crate) type Turn = OwnedSemaphorePermit;

pub(crate) struct Turns<K> {
    at_once: usize,
    queues: Mutex<HashMap<K, Weak<Semaphore>>>,
}

impl<K: Hash + Eq> Turns<K> {
    pub(crate) fn new(at_once: usize) -> Self {
        Self {
            at_once,
            queues: Mutex::default(),
        }
    }

    pub(crate) async fn wait(&self, caller: K) -> Turn {
        self.queue(caller)
            .acquire_owned()
            .await
            .expect("nothing closes a queue")
    }

    fn queue(&self, caller: K) -> Arc<Semaphore> {
        let mut queues = lock(&self.queues);
        // Swept instead of growing, and then left half empty, so that sweeps are rare.
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
            let in_use = queues.len();
            queues.reserve(in_use);
        }
        let known = queues.entry(caller).or_default();
        known.upgrade().unwrap_or_else(|| {
            let queue = Arc::new(Semaphore::new(self.at_once));
            *known = Arc::downgrade(&queue);
            queue
        })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_caller_waits_for_its_own_requests_only_and_is_then_forgotten() {
        let turns = Turns::new(2);
        let held = [0, 0].map(|caller| turns.wait(caller).now_or_never().unwrap());
        assert!((1..10_000).all(|caller| turns.wait(caller).now_or_never().is_some()));
        assert!(turns.wait(0).now_or_never().is_none());
        drop(held);
        assert!(turns.wait(0).now_or_never().is_some());
        assert!(lock(&turns.queues).len() < 100);
    }
}
