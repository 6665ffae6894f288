//! The operator's commands. They need no secret, and all but a restore and a migration are safe
//! beside a running server.

mod audit;
mod audit_rows;
mod backup;
mod migrate;
mod reports;

use std::sync::Arc;

pub use audit::{Audit, Finding, Grant};
pub use backup::Backup;
use heirloom_protocol::{Clock, Hash, Name, crypto, labels};
pub use migrate::Migration;
pub use reports::Report;

use crate::{
    Error, Storage,
    live::Sessions,
    store::{self, Sharing, Store},
};

/// A server's storage, opened by its operator.
pub struct Admin {
    store: Box<dyn Store>,
    storage: Storage,
}

impl std::fmt::Debug for Admin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Admin")
            .field("storage", &self.storage)
            .finish_non_exhaustive()
    }
}

impl Admin {
    /// Opens the storage of a server that has run before.
    pub async fn open(storage: &Storage) -> Result<Self, Error> {
        if let Some(path) = storage.database.path().filter(|path| !path.exists()) {
            return Err(Error::NoDatabase(path.to_owned()));
        }
        Self::open_or_create(storage).await
    }

    /// Opens the storage, or makes it ahead of the server's first start.
    pub async fn open_or_create(storage: &Storage) -> Result<Self, Error> {
        let admin = Self::open_in_any_state(storage, Sharing::Shared).await?;
        admin.store.identity().await?.state.check().map(|()| admin)
    }

    async fn open_in_any_state(storage: &Storage, sharing: Sharing) -> Result<Self, Error> {
        let store = store::open(
            &storage.database,
            sharing,
            Clock::default(),
            Arc::new(Sessions::default()),
        )
        .await?;
        Ok(Self {
            store,
            storage: storage.clone(),
        })
    }

    /// A new invite, good for one account. Only its hash is stored.
    pub async fn invite(&self) -> Result<String, Error> {
        let invite = crypto::random::<16>()
            .chunks(4)
            .map(hex::encode)
            .collect::<Vec<_>>()
            .join("-");
        self.store.add_invite(invite_hash(&invite)).await?;
        Ok(invite)
    }

    /// Checks every signature, chain, roster, sequence and checkpoint, and calls `granted` for each
    /// box.
    pub async fn audit(&self, mut granted: impl FnMut(Grant) + Send) -> Result<Audit, Error> {
        Ok(audit::run(&*self.store, &mut granted).await?)
    }

    /// Refuses every request of an account's, or takes them again. Its data stays, and others can
    /// still write to it.
    pub async fn suspend(&self, name: &str, is_suspended: bool) -> Result<(), Error> {
        let unknown = || Error::NoSuchAccount(name.to_owned());
        if self
            .store
            .suspend(&Name::typed(name).ok_or_else(unknown)?, is_suspended)
            .await?
        {
            Ok(())
        } else {
            Err(unknown())
        }
    }

    /// Starts a hold, after the database was restored with another tool. For one waiting period
    /// from when a server next runs, no secret that the restore has brought back can replace a
    /// recovery method or delete an account.
    pub async fn hold(&self) -> Result<(), Error> {
        Ok(self.store.ask_for_hold().await?)
    }

    /// Releases the database.
    pub async fn close(self) {
        self.store.close().await;
    }
}

/// Case, spaces and dashes do not matter.
pub(crate) fn invite_hash(typed: &str) -> Hash {
    let symbols: Vec<_> = typed
        .bytes()
        .filter(u8::is_ascii_alphanumeric)
        .map(|it| it.to_ascii_lowercase())
        .collect();
    crypto::hash(labels::HASH_INVITE, &[&symbols])
}
