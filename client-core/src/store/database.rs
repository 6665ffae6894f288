//! The async handle on the database. It runs each transaction off the async threads, tells watchers
//! of writes, and ends when the client closes.

use std::{
    path::Path,
    sync::{Arc, Mutex, OnceLock},
};

use heirloom_protocol::Clock;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::store::connection::database_path;
use crate::{
    error::{Error, OrStorage, Result},
    platform::{
        disk,
        tasks::{blocking, lock},
    },
    store::{
        connection::{Access, Store, Work},
        key,
        tx::{Identity, Tx},
    },
};

/// Clones share it.
#[derive(Clone)]
pub(crate) struct Database(Arc<Shared>);

struct Shared {
    /// `None` once it is closed.
    store: Mutex<Option<Store>>,
    me: Arc<Identity>,
    clock: Clock,
    changes: watch::Sender<()>,
    closed: CancellationToken,
    /// What later calls fail with, if the client closed by itself.
    closed_because: OnceLock<Error>,
}

impl Database {
    pub(crate) fn new(store: Store, me: Arc<Identity>, clock: Clock) -> Self {
        Self(Arc::new(Shared {
            store: Mutex::new(Some(store)),
            me,
            clock,
            changes: watch::Sender::default(),
            closed: CancellationToken::new(),
            closed_because: OnceLock::new(),
        }))
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact(Access::Read, work).await
    }

    /// What it writes is on the disk before it returns.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact(Access::Write, work).await
    }

    /// A faster write, for what can be fetched or computed again after a power cut.
    pub(crate) async fn write_cache<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact(Access::WriteCache, work).await
    }

    /// Once begun, a transaction runs to its end even if the caller gives up.
    async fn transact<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = self.clone();
        blocking(move || {
            let mut output = None;
            database.run(
                access,
                Box::new(|tx| {
                    output = Some(work(tx)?);
                    Ok(())
                }),
            )?;
            Ok(output.expect("a transaction that commits has run its work"))
        })
        .await
    }

    fn run(&self, access: Access, work: Work<'_>) -> Result<()> {
        let mut store = lock(&self.0.store);
        let store = store.as_mut().ok_or_else(|| self.closed_error())?;
        if store.transact(access, &self.0.me, self.0.clock.now(), work)? {
            self.announce_change();
        }
        Ok(())
    }

    /// Is woken by each of this process's writes.
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    pub(crate) fn announce_change(&self) {
        self.0.changes.send_replace(());
    }

    /// Returns once the database is released.
    pub(crate) async fn close(&self) {
        self.0.closed.cancel();
        let shared = self.0.clone();
        // It fails only if the runtime is shutting down, which releases the database too.
        let _ = blocking(move || {
            *lock(&shared.store) = None;
            Ok(())
        })
        .await;
    }

    /// Closes the database and deletes its files. `erase_others` deletes the device's other files.
    pub(crate) async fn erase(
        &self,
        folder: &Path,
        erase_others: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        let shared = self.0.clone();
        let path = database_path(folder);
        // All of this happens in one piece and under the lock. Closing ends a listener, which may
        // be the caller, and whoever then finds the device closed must find its files gone.
        blocking(move || {
            let mut store = lock(&shared.store);
            *store = None;
            let _closes_at_the_end = shared.closed.drop_guard_ref();
            erase_others();
            key::forget_check(&path);
            for journal in ["db-wal", "db-shm"] {
                // They exist only while another process has the database open.
                let _ = disk::remove_file(&path.with_extension(journal));
            }
            disk::remove_file(&path).or_storage()
        })
        .await
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.0.closed.is_cancelled()
    }

    /// Waits until it is closed.
    pub(crate) async fn closed(&self) {
        self.0.closed.cancelled().await;
    }

    /// Sets what calls fail with once it is closed. Returns false if that was set before.
    pub(crate) fn set_closing_reason(&self, reason: Error) -> bool {
        self.0.closed_because.set(reason).is_ok()
    }

    pub(crate) fn has_closing_reason(&self) -> bool {
        self.0.closed_because.get().is_some()
    }

    pub(crate) fn closed_error(&self) -> Error {
        self.0
            .closed_because
            .get()
            .cloned()
            .unwrap_or_else(Error::closed)
    }
}
