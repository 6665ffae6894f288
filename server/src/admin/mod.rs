//! The operator's commands. They need no secret, and are safe beside a running server.

mod audit;
mod audit_rows;

use std::sync::Arc;

pub use audit::{Audit, Finding, Grant};
use heirloom_protocol::{Clock, Hash, crypto, labels};

use crate::{
    Error, Storage,
    live::Sessions,
    store::{self, Store},
};

/// A server's storage, opened by its operator.
pub struct Admin {
    store: Box<dyn Store>,
}

impl Admin {
    /// Opens the storage of a server that has run before.
    pub async fn open(storage: &Storage) -> Result<Self, Error> {
        if !storage.database.exists() {
            return Err(Error::NoDatabase(storage.database.clone()));
        }
        Self::open_or_create(storage).await
    }

    /// Opens the storage, or makes it ahead of the server's first start.
    pub async fn open_or_create(storage: &Storage) -> Result<Self, Error> {
        Ok(Self { store: store::open(storage, Clock::default(), Arc::new(Sessions::default())).await? })
    }

    /// A new invite, good for one account. Only its hash is stored.
    pub async fn invite(&self) -> Result<String, Error> {
        let invite = crypto::random::<16>().chunks(4).map(hex::encode).collect::<Vec<_>>().join("-");
        self.store.add_invite(invite_hash(&invite)).await?;
        Ok(invite)
    }

    /// Checks every signature, chain, roster, sequence and checkpoint, and calls `granted` for each box.
    pub async fn audit(&self, mut granted: impl FnMut(Grant) + Send) -> Result<Audit, Error> {
        Ok(audit::run(&*self.store, &mut granted).await?)
    }

    /// Releases the database.
    pub async fn close(self) {
        self.store.close().await;
    }
}

/// Case, spaces and dashes do not matter.
pub(crate) fn invite_hash(typed: &str) -> Hash {
    let symbols: Vec<_> = typed.bytes().filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect();
    crypto::hash(labels::HASH_INVITE, &[&symbols])
}
