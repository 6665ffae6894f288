use std::{
    fmt,
    sync::{Arc, Mutex, OnceLock},
};

use heirloom_protocol::{
    AccountId, Hash,
    routes::Request,
    wire::{HolderKind, RefusalCode},
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    DeviceId, Error, ErrorKind, Options, Result,
    heal::Healing,
    keys::HolderKey,
    live::Live,
    net::{Server, Session},
    store::{Access, Store, Tx, state},
    threads::{blocking, lock},
};

/// One device of one account. Clones share it.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) me: Identity,
    pub(crate) options: Options,
    pub(crate) session: Session,
    pub(crate) live: Live,
    pub(crate) healing: Healing,
    pub(crate) store: Mutex<Option<Store>>,
    /// Bumped by each write, for those who watch.
    pub(crate) changes: watch::Sender<()>,
    /// One round of sending at a time, so that a message is not uploaded twice.
    pub(crate) sending: tokio::sync::Mutex<()>,
    pub(crate) closed: CancellationToken,
    /// What later calls fail with, if the client closed by itself.
    pub(crate) closed_because: OnceLock<Error>,
}

impl Shared {
    pub(crate) fn closed_error(&self) -> Error {
        self.closed_because.get().cloned().unwrap_or_else(closed)
    }
}

pub(crate) struct Identity {
    pub(crate) account: AccountId,
    pub(crate) name: String,
    pub(crate) server: Hash,
    pub(crate) device: Arc<HolderKey>,
}

impl Client {
    /// Opens a device that was set up before. It needs no network.
    pub async fn open(options: Options) -> Result<Self> {
        let message = "this folder holds no account; sign up, restore or link a device first";
        Self::open_if_set_up(options)
            .await?
            .ok_or_else(|| Error::new(ErrorKind::NoAccount, message))
    }

    pub(crate) async fn open_if_set_up(options: Options) -> Result<Option<Self>> {
        if !options.has_database() {
            return Ok(None);
        }
        blocking(move || Self::on(options.open_store()?, options)).await
    }

    /// `None` if the store has no identity.
    pub(crate) fn on(store: Store, options: Options) -> Result<Option<Self>> {
        let sql = store.sql();
        let Some(seed) = sql.get(state::SEED)? else {
            return Ok(None);
        };
        let me = Identity {
            account: sql.get(state::ACCOUNT)?.unwrap_or_default(),
            name: sql.get(state::NAME)?.unwrap_or_default(),
            server: sql.get(state::SERVER_ID)?.unwrap_or_default(),
            device: Arc::new(HolderKey::new(&seed, HolderKind::Device)),
        };
        let server = Server::at(&sql.get(state::SERVER_URL)?.unwrap_or_default())?;
        let session = Session::new(server, &me, me.device.clone(), sql.get(state::TOKEN)?);
        let healing = Healing::of(sql, &session)?;
        let (live, changes, sending, closed) = Default::default();
        Ok(Some(Self(Arc::new(Shared {
            me,
            options,
            session,
            live,
            healing,
            store: Mutex::new(Some(store)),
            changes,
            sending,
            closed,
            closed_because: OnceLock::new(),
        }))))
    }

    /// The account's name.
    pub fn name(&self) -> &str {
        &self.0.me.name
    }

    /// The account's id.
    pub fn account(&self) -> AccountId {
        self.0.me.account
    }

    /// This device's id.
    pub fn device(&self) -> DeviceId {
        self.0.me.device.id
    }

    /// The server's address.
    pub fn server_url(&self) -> String {
        self.0.session.server().url()
    }

    /// Whether the server is reached through TLS, or on this machine. If not, the network sees what
    /// the server sees.
    pub fn is_connection_private(&self) -> bool {
        self.0.session.server().is_private()
    }

    /// Ends listeners and watches, and returns once the database is released. Later calls on any
    /// clone fail.
    pub async fn close(&self) {
        self.0.closed.cancel();
        let shared = self.0.clone();
        let _ = blocking(move || Ok(lock(&shared.store).take().is_some())).await;
    }

    /// Whether it was closed or erased, by a call or because its account was deleted.
    pub fn is_closed(&self) -> bool {
        self.0.closed.is_cancelled()
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact(Access::Read, work).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact(Access::Write, work).await
    }

    /// For what can be fetched or computed again.
    pub(crate) async fn write_cache<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact(Access::WriteCache, work).await
    }

    /// Once begun, a transaction runs to its end even if the caller gives up.
    async fn transact<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnOnce(&Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        blocking(move || {
            let mut store = lock(&shared.store);
            let store = store.as_mut().ok_or_else(|| shared.closed_error())?;
            let (result, has_written) =
                store.transact(access, (&shared.me, shared.options.clock.now()), work)?;
            if has_written {
                shared.changes.send_replace(());
            }
            Ok(result)
        })
        .await
    }

    /// Asks the server as this device, keeping a fresh token for the next process.
    pub(crate) async fn call<R: Request>(&self, request: &R) -> Result<R::Reply> {
        let reply = self.call_when_compared(request).await;
        if reply
            .as_ref()
            .is_err_and(|error| error.is(RefusalCode::AccountDeleted))
        {
            return Err(self.learn_of_deletion().await);
        }
        if let Some((token, start)) = self.0.session.take_fresh_token() {
            self.write(move |tx| {
                tx.set(state::TOKEN, &token)
                    .and(tx.raise(state::SERVER_START, &start))
            })
            .await?;
        }
        reply
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("device", &self.device())
            .finish_non_exhaustive()
    }
}

pub(crate) fn closed() -> Error {
    Error::new(ErrorKind::Closed, "the client was closed; open it again")
}
