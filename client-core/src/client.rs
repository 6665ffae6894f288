use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use heirloom_escrow::Passphrase;
use heirloom_protocol::{AccountId, Clock, Hash, crypto::Secret, routes::Request, wire::HolderKind};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    DeviceId, Error, ErrorKind, Result,
    error::ensure,
    heal::Healing,
    keys::HolderKey,
    live::Live,
    net::{Server, Session},
    store::{self, Access, Store, Tx, state},
};

/// The key of a device's database. The app makes it once and keeps it, best in the platform's key store.
#[derive(Debug)]
pub struct DatabaseKey(Secret);

impl DatabaseKey {
    /// A new random key.
    pub fn generate() -> Self {
        Self(Secret::random())
    }

    /// The key with these 32 bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Secret::from_slice(bytes)
            .map(Self)
            .ok_or_else(|| Error::new(ErrorKind::BadInput, "a database key has 32 bytes"))
    }

    /// The bytes to keep.
    pub fn expose_secret(&self) -> &[u8; 32] {
        self.0.expose_secret()
    }

    /// Seals the key under a password, for an app with no key store. It blocks for up to a second.
    pub fn lock(&self, password: &str) -> Result<Vec<u8>> {
        ensure(!password.trim().is_empty(), ErrorKind::BadInput, "the device password is empty; type one")?;
        Ok(heirloom_escrow::lock_key(&self.0, &Passphrase::new(password)?)?)
    }

    /// Opens what [`DatabaseKey::lock`] made. It blocks for up to a second.
    pub fn unlock(locked: &[u8], password: &str) -> Result<Self> {
        heirloom_escrow::unlock_key(locked, &Passphrase::new(password)?).map(Self).map_err(|error| match error {
            heirloom_escrow::Error::WrongSecret => {
                Error::new(ErrorKind::WrongSecret, "wrong device password; try again, or restore into a new folder")
            }
            heirloom_escrow::Error::UnknownFormat => Error::damaged("its locked key is malformed"),
            other => other.into(),
        })
    }
}

/// Where a device lives.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) folder: PathBuf,
    key: Arc<DatabaseKey>,
    pub(crate) clock: Clock,
    pub(crate) ping_interval: Duration,
}

impl Options {
    /// A device in `folder`, whose database is encrypted under `key`.
    pub fn new(folder: impl Into<PathBuf>, key: DatabaseKey) -> Self {
        // Well under the minute after which proxies usually cut an idle socket.
        Self {
            folder: folder.into(),
            key: Arc::new(key),
            clock: Clock::default(),
            ping_interval: Duration::from_secs(25),
        }
    }

    /// Replaces the time of day and the time between pings.
    #[cfg(feature = "hazmat")]
    pub fn with_time(self, clock: Clock, ping_interval: Duration) -> Self {
        Self { clock, ping_interval, ..self }
    }

    pub(crate) fn has_database(&self) -> bool {
        store::database_path(&self.folder).exists()
    }

    pub(crate) fn open_store(&self) -> Result<Store> {
        Store::open(&self.folder, &self.key.0)
    }
}

/// One device of one account. Clones share it.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) me: Identity,
    pub(crate) options: Options,
    pub(crate) session: Session,
    pub(crate) live: Live,
    pub(crate) healing: Healing,
    store: Mutex<Option<Store>>,
    /// Bumped by each write, for those who watch.
    pub(crate) changes: watch::Sender<()>,
    /// One round of sending at a time, so that a message is not uploaded twice.
    pub(crate) sending: tokio::sync::Mutex<()>,
    pub(crate) closed: CancellationToken,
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
        Self::open_if_set_up(options).await?.ok_or_else(|| Error::new(ErrorKind::NoAccount, message))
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
        let Some(seed) = sql.get(state::SEED)? else { return Ok(None) };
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

    /// Whether the server is reached through TLS, or on this machine. If not, the network sees what the server sees.
    pub fn is_connection_private(&self) -> bool {
        self.0.session.server().is_private()
    }

    /// Ends listeners and watches, and returns once the database is released. Later calls on any clone fail.
    pub async fn close(&self) {
        self.0.closed.cancel();
        let shared = self.0.clone();
        let _ =
            blocking(move || Ok(shared.store.lock().unwrap_or_else(PoisonError::into_inner).take().is_some())).await;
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
            let mut store = shared.store.lock().unwrap_or_else(PoisonError::into_inner);
            let store = store.as_mut().ok_or_else(closed)?;
            let (result, has_written) = store.transact(access, (&shared.me, shared.options.clock.now()), work)?;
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
        if let Some((token, start)) = self.0.session.take_fresh_token() {
            self.write(move |tx| tx.set(state::TOKEN, &token).and(tx.raise(state::SERVER_START, &start))).await?;
        }
        reply
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("device", &self.device()).finish_non_exhaustive()
    }
}

pub(crate) fn closed() -> Error {
    Error::new(ErrorKind::Closed, "the client was closed; open it again")
}

/// Runs slow work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => Err(closed()),
    }
}

/// Maps on every core, keeping the order.
pub(crate) fn in_parallel<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    in_shares(items, |share| share.into_iter().map(&work).collect())
}

/// The same, for work that takes a core's whole share at once.
pub(crate) fn in_shares<T: Send, U: Send>(mut items: Vec<T>, work: impl Fn(Vec<T>) -> Vec<U> + Sync) -> Vec<U> {
    const WORTH_A_THREAD: usize = 32;
    if items.len() < 2 * WORTH_A_THREAD {
        return work(items);
    }
    // One job has all the cores, so that its results can be stored while the next is worked on.
    static CORES: Mutex<()> = Mutex::new(());
    let _turn = CORES.lock().unwrap_or_else(PoisonError::into_inner);
    let share = items.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(WORTH_A_THREAD);
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        while !items.is_empty() {
            let part = items.split_off(items.len().saturating_sub(share));
            threads.push(scope.spawn(|| work(part)));
        }
        threads
            .into_iter()
            .rev()
            .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
