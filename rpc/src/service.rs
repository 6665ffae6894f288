//! One device as all connections share it: its client, if it has an account, and how things stand.
//!
//! `online` does its background work, and the [`Host`] stores it.

use std::sync::{Arc, Mutex, MutexGuard};

use futures_util::FutureExt;
use heirloom_client_core::{Claim, Client, ErrorKind, Options};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Failure, Host, Result,
    objects::{Backfill, Chat, Connection, ImportProgress, OwnClaim},
    online,
    session::lock,
};

/// A place for one device. It stays online for as long as it has an account.
pub struct Service {
    pub(crate) host: Box<dyn Host>,
    state: Mutex<State>,
    changes: watch::Sender<()>,
    /// Held during a step of a claim, since several tabs may each be taking one.
    pub(crate) claiming: tokio::sync::Mutex<()>,
    pub(crate) import: Mutex<Option<RunningImport>>,
}

#[derive(Default)]
pub(crate) struct RunningImport {
    pub(crate) progress: ImportProgress,
    pub(crate) stop: CancellationToken,
}

#[derive(Default)]
pub(crate) struct State {
    client: Option<Client>,
    pub(crate) connection: Connection,
    /// Why the connection has stopped, if it has.
    pub(crate) stopped: Option<Failure>,
    pub(crate) backfill: Option<Backfill>,
    /// Whether this service has deleted an earlier device.
    pub(crate) was_wiped: bool,
    /// The typo in the code that restored this device, until the user has seen it.
    pub(crate) repair: Option<String>,
    pub(crate) claim: Option<OwnClaim>,
    pub(crate) first_screen: Vec<Chat>,
    /// Ends the background work when it is dropped.
    _online: Option<DropGuard>,
}

impl Service {
    /// A service with no account yet.
    pub fn new(host: impl Host + 'static) -> Arc<Self> {
        Arc::new(Self {
            host: Box::new(host),
            state: Mutex::default(),
            changes: watch::Sender::new(()),
            import: Mutex::default(),
            claiming: tokio::sync::Mutex::default(),
        })
    }

    /// Opens a stored device and goes online. One that has no account is left for a set-up call.
    pub async fn open(self: &Arc<Self>, options: Options) -> heirloom_client_core::Result<()> {
        // A claim that was cut short in its last step has a device, which only that claim finishes.
        if let Some(request) = Claim::stored(options.clone()).await? {
            self.update(|state| state.claim = Some((&request).into()));
            return Ok(());
        }
        match Client::open(options).await {
            Ok(client) => self.adopt(client, None),
            Err(error) if error.kind() == ErrorKind::NoAccount => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Goes offline, and returns once the device's database is released.
    pub async fn close(&self) {
        let client = std::mem::take(&mut *self.state()).client;
        if let Some(client) = client {
            client.close().await;
        }
    }

    /// The device's client. It fails if there is no account.
    pub fn client(&self) -> Result<Client> {
        self.state().client.clone().ok_or_else(|| {
            let advice = "this device has no account; sign up or restore first";
            Failure::of_kind(ErrorKind::NoAccount, advice)
        })
    }

    /// Makes `client` this service's, in place of any earlier one, and keeps it online.
    pub(crate) fn adopt(self: &Arc<Self>, client: Client, backfill: Option<Backfill>) {
        let stop = CancellationToken::new();
        self.update(|state| {
            *state = State {
                client: Some(client.clone()),
                backfill,
                was_wiped: state.was_wiped,
                _online: Some(stop.clone().drop_guard()),
                ..State::default()
            };
        });
        let work = stop.run_until_cancelled_owned(online::keep(self.clone(), client));
        self.host.spawn(work.map(drop).boxed());
    }

    /// Lets go of a device whose database is gone.
    pub(crate) fn forget(&self) {
        self.host.forget_device();
        self.update(|state| {
            *state = State {
                was_wiped: true,
                ..State::default()
            };
        });
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.announce_change();
    }

    /// Has every subscription read its view again.
    pub(crate) fn announce_change(&self) {
        self.changes.send_replace(());
    }

    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }
}
