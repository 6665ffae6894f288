//! The operator's commands. They need no secret, and all but a restore and a migration are safe
//! beside a running server.

mod accounts;
mod attachments;
mod audit;
mod audit_rows;
mod backup;
mod backup_folder;
mod invites;
mod migrate;
mod reports;
mod restore;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

pub use accounts::Account;
pub use attachments::{Backup, Damage, FileCheck};
pub use audit::{Audit, Finding, Grant};
pub(crate) use backup_folder::BackupFolder;
use backup_folder::DatabaseCopy;
use heirloom_protocol::{Clock, Micros};
pub(crate) use invites::invite_hash;
pub use invites::{Invite, InviteTerms, NewInvite};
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
    /// The file that `store` is in, if this is a backup.
    copy: Option<DatabaseCopy>,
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
        if !store::exists(&storage.database).await? {
            return Err(Error::NoDatabase(storage.database.clone()));
        }
        Self::open_or_create(storage).await
    }

    /// Opens the storage, or makes it ahead of the server's first start.
    pub async fn open_or_create(storage: &Storage) -> Result<Self, Error> {
        let admin = Self::open_in_any_state(storage, Sharing::Shared).await?;
        admin.store.identity().await?.state.check().map(|()| admin)
    }

    async fn open_in_any_state(storage: &Storage, sharing: Sharing) -> Result<Self, Error> {
        BackupFolder::check_is_not_one(&storage.database)?;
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
            copy: None,
        })
    }

    /// Checks every signature, chain, roster, sequence and checkpoint, and calls `granted` for each
    /// box.
    pub async fn audit(&self, mut granted: impl FnMut(Grant) + Send) -> Result<Audit, Error> {
        Ok(audit::run(&*self.store, &mut granted).await?)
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

fn system_time(time: Micros) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_micros(time.unsigned_abs())
}
