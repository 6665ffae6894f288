//! Handing work to a background task without waiting for it, and locking a mutex even after a
//! panic.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::sync::Notify;

use crate::store::AccountKey;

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
        lock(&self.items).extend(items);
        self.bell.notify_one();
    }

    pub(crate) async fn next(&self) -> C {
        self.bell.notified().await;
        std::mem::take(&mut lock(&self.items))
    }
}

impl Pending<HashMap<AccountKey, u64>> {
    /// Keeps the highest number for each key.
    pub(crate) fn raise(&self, key: AccountKey, number: u64) {
        lock(&self.items)
            .entry(key)
            .and_modify(|it| *it = number.max(*it))
            .or_insert(number);
        self.bell.notify_one();
    }
}
