//! Background tasks, and work that must not run on the async threads.

use std::{
    num::NonZero,
    panic::resume_unwind,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
};

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use crate::error::{Error, Result};

/// A thread is started only for at least this many items.
const WORTH_A_THREAD: usize = 32;

/// A background task, which stops when this is dropped.
#[derive(Debug)]
pub(crate) struct Task {
    _handle: AbortOnDropHandle<()>,
}

pub(crate) fn spawn(work: BoxFuture<'static, ()>) -> Task {
    Task {
        _handle: AbortOnDropHandle::new(tokio::spawn(work)),
    }
}

/// Ignores poisoning, because no lock in this crate guards anything that a panic leaves half done.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs slow work off the async threads. Once begun, it runs to its end even if the caller gives
/// up.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    run_blocking(Box::new(move || drop(sender.send(work())))).await;
    // The work is dropped unrun only when the runtime shuts down.
    receiver.await.unwrap_or_else(|_| Err(Error::closed()))
}

/// Takes a box, so that the runtime's task machinery is compiled once and not for each closure.
async fn run_blocking(work: Box<dyn FnOnce() + Send>) {
    if let Err(failure) = tokio::task::spawn_blocking(work).await
        && let Ok(panic) = failure.try_into_panic()
    {
        resume_unwind(panic);
    }
}

/// Maps on every core, keeping the order.
pub(crate) fn in_parallel<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    in_shares(items, |share| share.into_iter().map(&work).collect())
}

/// Like [`in_parallel`], for work that takes a core's whole share of the items at once.
pub(crate) fn in_shares<T: Send, U: Send>(
    mut items: Vec<T>,
    work: impl Fn(Vec<T>) -> Vec<U> + Sync,
) -> Vec<U> {
    if items.len() < 2 * WORTH_A_THREAD {
        return work(items);
    }
    // One job has all the cores, so that its results can be stored while the next is worked on.
    static CORES: Mutex<()> = Mutex::new(());
    let _turn = lock(&CORES);
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let share = items.len().div_ceil(cores).max(WORTH_A_THREAD);
    thread::scope(|scope| {
        let mut threads = Vec::new();
        while !items.is_empty() {
            let part = items.split_off(items.len().saturating_sub(share));
            threads.push(scope.spawn(|| work(part)));
        }
        // The shares were cut from the end, so the last thread has the first items.
        let mut results = Vec::new();
        for thread in threads.into_iter().rev() {
            results.extend(thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        results
    })
}
