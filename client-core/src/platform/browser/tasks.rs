//! Background tasks and slow work, on a worker's one thread.

use std::{
    cell::Cell,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::future::{AbortHandle, BoxFuture, abortable};

use crate::{
    error::Result,
    platform::browser::time::{self, Instant},
};

/// After this much slow work, the worker's messages and timers get a turn.
const LONGEST_TURN: Duration = Duration::from_millis(50);

thread_local! {
    static WORKED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// A background task, which stops when this is dropped.
#[derive(Debug)]
pub(crate) struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub(crate) fn spawn(work: BoxFuture<'static, ()>) -> Task {
    let (work, handle) = abortable(work);
    wasm_bindgen_futures::spawn_local(async move {
        let _ = work.await;
    });
    Task(handle)
}

/// A panic ends the worker, so no lock is ever poisoned.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs slow work at once, and so to its end even if the caller gives up.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let began = Instant::now();
    let outcome = work();
    WORKED.set(WORKED.get() + began.elapsed());
    // Tasks that wake each other never return to the browser by themselves. Without this, the page
    // would get no answer during a restore.
    if WORKED.get() > LONGEST_TURN {
        time::sleep(Duration::ZERO).await;
        WORKED.set(Duration::ZERO);
    }
    outcome
}

pub(crate) fn in_parallel<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    items.into_iter().map(work).collect()
}

pub(crate) fn in_shares<T: Send, U: Send>(
    items: Vec<T>,
    work: impl Fn(Vec<T>) -> Vec<U> + Sync,
) -> Vec<U> {
    work(items)
}
