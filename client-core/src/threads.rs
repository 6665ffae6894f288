//! Work that must not run on the async threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Result, client::closed};

/// No lock here guards anything that a panic leaves half done.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs slow work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(tokio::task::JoinError::try_into_panic)
    {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => Err(closed()),
    }
}

/// Maps on every core, keeping the order.
pub(crate) fn in_parallel<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    in_shares(items, |share| share.into_iter().map(&work).collect())
}

/// The same, for work that takes a core's whole share at once.
pub(crate) fn in_shares<T: Send, U: Send>(
    mut items: Vec<T>,
    work: impl Fn(Vec<T>) -> Vec<U> + Sync,
) -> Vec<U> {
    const WORTH_A_THREAD: usize = 32;
    if items.len() < 2 * WORTH_A_THREAD {
        return work(items);
    }
    // One job has all the cores, so that its results can be stored while the next is worked on.
    static CORES: Mutex<()> = Mutex::new(());
    let _turn = lock(&CORES);
    let share = items
        .len()
        .div_ceil(std::thread::available_parallelism().map_or(1, usize::from))
        .max(WORTH_A_THREAD);
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        while !items.is_empty() {
            let part = items.split_off(items.len().saturating_sub(share));
            threads.push(scope.spawn(|| work(part)));
        }
        threads
            .into_iter()
            .rev()
            .flat_map(|it| {
                it.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}
