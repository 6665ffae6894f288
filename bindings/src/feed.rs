//! Carries a listener's or a watch's values from the library's threads to whoever awaits them.

use tokio::sync::{Mutex, mpsc};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    error::{Result, foreign},
    runtime::runtime,
    sdk,
};

pub(crate) trait Source<T>: Send + 'static {
    fn next(&mut self) -> impl Future<Output = sdk::Result<T>> + Send;
}

impl Source<(sdk::Cursor, sdk::Event)> for sdk::Listener {
    async fn next(&mut self) -> sdk::Result<(sdk::Cursor, sdk::Event)> {
        Self::next(self).await
    }
}

impl<T: Clone + PartialEq + Send + 'static> Source<T> for sdk::Watch<T> {
    async fn next(&mut self) -> sdk::Result<T> {
        Self::next(self).await
    }
}

/// A value waits in the channel and not in a call, so a `next` that is cancelled loses none.
pub(crate) struct Feed<T> {
    values: Mutex<mpsc::Receiver<sdk::Result<T>>>,
    stopped: CancellationToken,
    task: AbortOnDropHandle<()>,
}

impl<T: Send + 'static> Feed<T> {
    pub(crate) fn start(mut source: impl Source<T>) -> Result<Self> {
        let (sender, values) = mpsc::channel(1);
        let task = runtime()?.spawn(async move {
            // Room first, so that a watch runs at most one value ahead of the app.
            while let Ok(room) = sender.reserve().await {
                match source.next().await {
                    Ok(value) => room.send(Ok(value)),
                    Err(error) if error.kind() == sdk::ErrorKind::Closed => return,
                    Err(error) => return room.send(Err(error)),
                }
            }
        });
        Ok(Self {
            values: values.into(),
            stopped: CancellationToken::new(),
            task: AbortOnDropHandle::new(task),
        })
    }

    pub(crate) async fn next(&self) -> Result<Option<T>> {
        let next = self
            .stopped
            .run_until_cancelled(async { self.values.lock().await.recv().await });
        next.await.flatten().transpose().map_err(foreign)
    }

    pub(crate) fn stop(&self) {
        self.stopped.cancel();
        self.task.abort();
    }
}
