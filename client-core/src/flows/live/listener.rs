//! The task behind a listener. It runs the feed, and beside it sends what is queued and does the
//! device's chores.

use std::{convert::Infallible, sync::Arc};

use tokio::sync::{Notify, mpsc};

use crate::{
    error::{Error, Result},
    flows::{
        core::Core,
        driver,
        ingest::{indexing, log},
        live::feed::{EventSender, Feed},
        send::{flush, uploads},
        sync::catch_up,
        upkeep::chores,
    },
    model::{Cursor, Event, Listen},
    platform::{
        tasks::{self, Task},
        time,
    },
};

/// Past this many events, the feed waits for its reader.
const WAITING_EVENTS: usize = 256;

#[derive(Debug)]
pub(crate) struct Listening {
    pub(crate) events: mpsc::Receiver<Result<(Cursor, Event)>>,
    _task: Task,
}

pub(crate) fn start(core: Arc<Core>, listen: Listen) -> Listening {
    let (sender, events) = mpsc::channel(WAITING_EVENTS);
    let task = tasks::spawn(Box::pin(async move {
        let error = run(&core, &sender, listen).await;
        // If the listener has been dropped, there is nobody to tell.
        let _ = sender.send(Err(error)).await;
    }));
    Listening {
        events,
        _task: task,
    }
}

/// Returns the error that ends the listener.
async fn run(core: &Core, events: &EventSender, listen: Listen) -> Error {
    let feed = Feed::new(core, events, listen).run();
    let sending = repeat(core, &core.presence.work_is_due, || {
        send_and_do_chores(core)
    });
    // Uploads run apart, so that a large file holds up no other chat.
    let uploading = repeat(core, &core.presence.uploads_are_due, || {
        driver::run(core, uploads::upload_all)
    });
    tokio::select! {
        () = core.db.closed() => core.db.closed_error(),
        Err(error) = feed => error,
        never = sending => match never {},
        never = uploading => match never {},
    }
}

/// Does `work` whenever it is due. Its errors are only logged, because the feed meets any that
/// lasts and reports it.
async fn repeat<F: Future<Output = Result<()>>>(
    core: &Core,
    is_due: &Notify,
    work: impl Fn() -> F,
) -> Infallible {
    loop {
        // Another process may have queued something, and cannot wake this one.
        time::timeout(core.options.ping_interval, is_due.notified()).await;
        if let Err(error) = work().await {
            tracing::debug!(kind = error.kind().code(), "background work failed");
        }
    }
}

async fn send_and_do_chores(core: &Core) -> Result<()> {
    driver::run(core, flush::send_ready).await?;
    driver::run(core, chores::do_all).await?;
    driver::run(core, log::settle).await?;
    catch_up::complete_request(core).await?;
    indexing::drain(core).await
}
