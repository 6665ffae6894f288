//! One device's folder, and how things stand with it.

use std::{
    fs,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use heirloom_client_core::{Client, DeviceLink, ErrorKind, Progress, RestoreReport};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{online, refusal::Refusal};
use crate::{failure::Outcome, home::Home};

pub(super) struct Device {
    home: Home,
    standing: Mutex<Standing>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
pub(super) struct Standing {
    pub(super) client: Option<Client>,
    pub(super) connection: Connection,
    pub(super) backfill: Option<Backfill>,

    /// Grows when older messages, which no timeline watches, may have changed.
    pub(super) revision: u64,
    /// Started, and not yet waited for.
    pub(super) link: Option<DeviceLink>,
    /// Whether this process has deleted an earlier device from the folder.
    pub(super) was_wiped: bool,
    _online: Option<AbortOnDropHandle<()>>,
}

#[derive(Default)]
pub(super) enum Connection {
    #[default]
    Connecting,
    Online,
    Offline,
    /// Trying again would not help.
    Stopped(Refusal),
}

pub(super) enum Backfill {
    Running(Option<Progress>),
    Done(RestoreReport),
    Failed(Refusal),
}

impl Device {
    pub(super) fn new(home: &Home, changes: watch::Sender<()>) -> Arc<Self> {
        // A request must never wait for a prompt in the terminal.
        let mut home = home.clone();
        home.out.json = true;
        Arc::new(Self {
            home,
            standing: Mutex::default(),
            changes,
        })
    }

    /// Goes online if the folder holds an account. `home` may ask for the device password.
    pub(super) async fn open(self: &Arc<Self>, home: &Home) -> Outcome {
        // Format 1's app passed files through this folder in the clear, and a crash may have left
        // some.
        let _ = fs::remove_dir_all(home.folder.join("app-transit"));
        if home.key_path().exists() {
            match Client::open(home.options()?).await {
                Err(error) if error.kind() == ErrorKind::NoAccount => {}
                client => self.adopt(client?, None),
            }
        }
        Ok(())
    }

    pub(super) fn adopt(self: &Arc<Self>, client: Client, backfill: Option<Backfill>) {
        self.update(|standing| {
            let _online = Some(AbortOnDropHandle::new(tokio::spawn(online::keep(
                self.clone(),
                client.clone(),
            ))));
            let was_wiped = standing.was_wiped;
            *standing = Standing {
                client: Some(client),
                backfill,
                _online,
                was_wiped,
                ..Standing::default()
            };
        });
    }

    /// After the database is gone.
    pub(super) fn forget(&self) {
        self.home.tidy();
        self.update(|standing| {
            *standing = Standing {
                was_wiped: true,
                ..Standing::default()
            }
        });
    }

    pub(super) async fn close(&self) {
        let client = std::mem::take(&mut *self.standing()).client;
        if let Some(client) = client {
            client.close().await;
        }
    }

    pub(super) fn client(&self) -> Result<Client, Refusal> {
        let none = || {
            Refusal::new(
                "no_account",
                "this device has no account; sign up or restore first",
            )
        };
        self.standing().client.clone().ok_or_else(none)
    }

    pub(super) fn home(&self) -> &Home {
        &self.home
    }

    pub(super) fn standing(&self) -> MutexGuard<'_, Standing> {
        self.standing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn revise(&self) {
        self.update(|standing| standing.revision += 1);
    }

    /// Changes the standing, and has every page told.
    pub(super) fn update(&self, change: impl FnOnce(&mut Standing)) {
        change(&mut self.standing());
        self.changes.send_replace(());
    }
}
