//! Gives the typed API what it needs of a worker: a place for a device, tasks and time.

use std::{rc::Rc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use gloo_timers::future::TimeoutFuture;
use heirloom_client_core::{ErrorKind, Options};
use heirloom_rpc::{Failure, Host, Result, objects::LocalServer};
use send_wrapper::SendWrapper;
use tokio::sync::Mutex;
use wasm_bindgen_futures::spawn_local;

use crate::key::{self, KeyRecords};

/// The device's key, as it is stored and as it is in use.
pub(crate) struct Keys {
    pub(crate) records: KeyRecords,
    /// It is held while the records change, so that two calls never make two keys.
    pub(crate) state: Mutex<KeyState>,
}

pub(crate) enum KeyState {
    /// The stored key has not been opened, and must not be replaced.
    Unopened,
    Absent,
    Open(Options),
}

/// A worker has one thread, so nothing is ever sent to another.
pub(crate) struct WorkerHost(pub(crate) SendWrapper<Rc<Keys>>);

impl Host for WorkerHost {
    fn stored_device(&self) -> BoxFuture<'_, Result<Option<Options>>> {
        // No other process can have set a device up here.
        async { Ok(None) }.boxed()
    }

    fn new_device(&self) -> BoxFuture<'_, Result<Options>> {
        SendWrapper::new(async {
            let mut state = self.0.state.lock().await;
            let options = match &*state {
                KeyState::Open(options) => options.clone(),
                KeyState::Absent => key::create(&self.0.records).await?,
                KeyState::Unopened => {
                    return Err(Failure::new("locked", "this device is locked; unlock it"));
                }
            };
            *state = KeyState::Open(options.clone());
            Ok(options)
        })
        .boxed()
    }

    fn forget_device(&self) {
        let keys = Rc::clone(&self.0);
        spawn_local(async move {
            let mut state = keys.state.lock().await;
            // If this fails, the key opens nothing, and the next device's replaces it.
            let _ = key::forget(&keys.records).await;
            *state = KeyState::Absent;
        });
    }

    fn location(&self) -> String {
        "this browser".into()
    }

    fn local_server(&self) -> Option<LocalServer> {
        None
    }

    fn end_tour(&self) -> Result {
        let advice = "only `heirloom up` has a tour";
        Err(Failure::new(ErrorKind::NotFound.code(), advice))
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        spawn_local(task);
    }

    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()> {
        SendWrapper::new(TimeoutFuture::new(time.as_millis() as u32)).boxed()
    }
}
