//! Handing work to a background task without waiting for it, and locking a mutex even after a
//! panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A set or map of work for one task. Adding never waits, and what is added twice meanwhile is done
/// once.
#[derive(Default)]
pub(crate) struct Pending<C> {
    items: Mutex<C>,
    bell: Notify,
}

impl<C: Default> Pending<C> {
    pub(crate) fn add<T>(&self, items: impl IntoIterator<Item = T>)
    where
        C: Extend<T>,
    {
        self.change(|pending| pending.extend(items));
    }

    pub(crate) fn change(&self, change: impl FnOnce(&mut C)) {
        change(&mut lock(&self.items));
        self.bell.notify_one();
    }

    pub(crate) async fn next(&self) -> C {
        self.bell.notified().await;
        std::mem::take(&mut lock(&self.items))
    }
}
