//! Work runs on the library's own threads. Otherwise whoever awaits it would do it, and that is
//! often the UI thread.

use std::sync::{Arc, LazyLock};

use tokio::runtime::{Builder, Runtime};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    error::{HeirloomError, Result, foreign},
    sdk,
};

static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("heirloom")
        .enable_all()
        .build()
});

pub(crate) fn runtime() -> Result<&'static Runtime> {
    RUNTIME
        .as_ref()
        .map_err(|error| internal(format!("cannot start a thread: {error}; restart the app")))
}

fn internal(message: impl Into<String>) -> Arc<HeirloomError> {
    HeirloomError::new("internal", message)
}

/// Giving up on the result ends the work. Its future is made over there, because it can outgrow a
/// caller's stack.
pub(crate) async fn run<T, F>(work: impl FnOnce() -> F + Send + 'static) -> Result<T>
where
    T: Send + 'static,
    F: Future<Output = sdk::Result<T>> + Send,
{
    let task = AbortOnDropHandle::new(runtime()?.spawn(async move { Box::pin(work()).await }));
    task.await
        .map_err(|_| internal("the call ended abnormally; check that no progress listener throws"))?
        .map_err(foreign)
}

/// For work that takes a thread for up to a second.
pub(crate) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> sdk::Result<T> + Send + 'static,
) -> Result<T> {
    run(async move || tokio::task::block_in_place(work)).await
}

/// Ends a long call. Swift needs it, since cancelling a `Task` does not reach the library.
#[derive(Default, uniffi::Object)]
pub struct Cancellation(CancellationToken);

#[uniffi::export]
impl Cancellation {
    /// One that is not cancelled yet.
    #[uniffi::constructor]
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes each call that has it fail with `cancelled`.
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

pub(crate) async fn unless_cancelled<T>(
    cancellation: Option<Arc<Cancellation>>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let token = cancellation.map(|it| it.0.clone()).unwrap_or_default();
    let outcome = token.run_until_cancelled(work).await;
    outcome.unwrap_or_else(|| {
        Err(HeirloomError::new(
            "cancelled",
            "the app cancelled the call",
        ))
    })
}

/// Is told how far a long call has come.
#[uniffi::export(foreign)]
pub trait ProgressListener: Send + Sync {
    /// Called on one of the library's threads. It must return soon, and must not throw.
    fn on_progress(&self, done: u64, total: u64);
}

pub(crate) fn telling(
    listener: Option<Arc<dyn ProgressListener>>,
) -> impl FnMut(sdk::Progress) + Send {
    move |progress| {
        listener
            .iter()
            .for_each(|listener| listener.on_progress(progress.done, progress.total))
    }
}
