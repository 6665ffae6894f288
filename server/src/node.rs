//! Opening the database, the blob store and the server key, and holding them for the handlers.
//! Listening for connections is left to `server.rs`.

use std::{
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use heirloom_protocol::{AccountId, Hash, HolderId, Micros, crypto::VerifyingKey};
use tokio_util::task::TaskTracker;

use crate::{
    Config, Error,
    admin::BackupFolder,
    cluster::{Cluster, Relay},
    connections::Connections,
    custody::{journal, putting_back::AcceptingKeys},
    failure::logged,
    limiter::Limiter,
    live::Sessions,
    monitoring::Metrics,
    objects::Objects,
    readiness::BlobStoreHealth,
    server_key::ServerKey,
    store::{self, Identity, Sharing, Store},
    turns::Turns,
};

/// What every handler shares.
pub(crate) struct Node {
    pub(crate) id: Hash,
    pub(crate) started_at: Micros,
    pub(crate) config: Config,
    pub(crate) key: ServerKey,
    /// The public half of each server key that the database has been served under.
    pub(crate) release_keys: Vec<VerifyingKey>,
    pub(crate) store: Box<dyn Store>,
    pub(crate) objects: Objects,
    pub(crate) blob_store_health: BlobStoreHealth,
    pub(crate) metrics: Metrics,
    pub(crate) connections: Arc<Connections>,
    pub(crate) sessions: Arc<Sessions>,
    /// Unless this is the only node that there can be.
    pub(crate) cluster: Option<Cluster>,
    pub(crate) per_account: Limiter<(AccountId, bool)>,
    pub(crate) per_address: Limiter<IpAddr>,
    pub(crate) holders_turns: Turns<(AccountId, HolderId)>,
    pub(crate) strangers_turns: Turns<IpAddr>,
    /// Requests and sockets at work, which a shutdown waits for.
    pub(crate) tasks: TaskTracker,
}

impl Node {
    pub(crate) async fn open(config: Config) -> Result<Self, Error> {
        let has_peers = config.storage.database.path().is_none() || config.nats.is_some();
        let sessions = Arc::new(Sessions::new(has_peers));
        let database = &config.storage.database;
        BackupFolder::check_is_not_one(database)?;
        let store = once_reachable(config.startup_wait, || {
            let clock = config.clock.clone();
            store::open(database, Sharing::Shared, clock, sessions.clone())
        })
        .await?;
        let Identity {
            id,
            key_check,
            state,
            ticket_salt,
            started_at,
        } = store.identity().await?;
        state.check()?;
        let blobs = &config.storage.blobs;
        let objects = once_reachable(config.startup_wait, || Objects::open(blobs)).await?;
        if key_check.is_none() {
            check_no_database_is_lost(&config, &objects, id).await?;
        }
        let key = server_key(&*store, &config, key_check)
            .await?
            .salted(ticket_salt);
        let release_keys = store.release_keys().await?;
        // Devices tell a new start by its being later, whatever the clock has done.
        let started_at = config.clock.now().max(started_at.saturating_add(1));
        // A server whose disk is full can still be read.
        logged(store.note_start(started_at).await);
        let cluster = if has_peers {
            Some(Cluster::join(id, config.nats.as_ref()).await?)
        } else {
            None
        };
        Ok(Self {
            id,
            started_at,
            connections: Arc::new(Connections::new(&config)),
            config,
            key,
            release_keys,
            store,
            objects,
            blob_store_health: BlobStoreHealth::default(),
            metrics: Metrics::new(),
            sessions,
            cluster,
            per_account: Limiter::new(6000, 3000),
            per_address: Limiter::new(600, 300),
            holders_turns: Turns::new(8),
            strangers_turns: Turns::new(32),
            tasks: TaskTracker::new(),
        })
    }

    pub(crate) fn relay(&self) -> Option<&Relay> {
        self.cluster.as_ref()?.relay.as_ref()
    }

    /// Runs `work` until the server stops.
    pub(crate) fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(
            self.sessions
                .closing
                .clone()
                .run_until_cancelled_owned(work),
        );
    }

    pub(crate) fn accepting_keys(&self) -> AcceptingKeys<'_> {
        AcceptingKeys {
            current: &self.key.release,
            all: &self.release_keys,
        }
    }

    pub(crate) fn has_had_other_keys(&self) -> bool {
        self.release_keys.len() > 1
    }

    pub(crate) fn recovery_delay(&self) -> Micros {
        Micros::try_from(self.config.recovery_delay.as_micros()).unwrap_or(Micros::MAX)
    }

    pub(crate) fn now(&self) -> Micros {
        self.config.clock.now()
    }
}

/// After a reboot, a database or a bucket may come up a little later than this server.
async fn once_reachable<T, F: Future<Output = Result<T, Error>>>(
    longest_wait: Duration,
    open: impl Fn() -> F,
) -> Result<T, Error> {
    let began = Instant::now();
    let mut has_warned = false;
    loop {
        match open().await {
            Err(error @ Error::Unreachable(..)) if began.elapsed() < longest_wait => {
                if !has_warned {
                    tracing::warn!(%error, "waiting to start");
                    has_warned = true;
                }
            }
            outcome => return outcome,
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

/// A new database beside an earlier one's key and journal means that the earlier one is lost, or
/// that the settings name the wrong place. Serving would look like another server to every device.
async fn check_no_database_is_lost(
    config: &Config,
    objects: &Objects,
    id: Hash,
) -> Result<(), Error> {
    let Some(key) = ServerKey::read(&config.storage.server_key)? else {
        return Ok(());
    };
    let is_lost = journal::has_other_database(objects, id, &key.release.verifying_key())
        .await
        .map_err(|failure| Error::Journal(failure.cause()))?;
    if is_lost {
        return Err(Error::LostDatabase(config.storage.database.clone()));
    }
    Ok(())
}

/// The key whose check value the database has, or a new database's first.
async fn server_key(
    store: &dyn Store,
    config: &Config,
    check: Option<Hash>,
) -> Result<ServerKey, Error> {
    let (path, may_adopt) = (
        &config.storage.server_key,
        check.is_none() || config.forget_passphrases,
    );
    let wrong = || Error::WrongServerKey(path.clone());
    let key = match ServerKey::read(path)? {
        Some(key) => key,
        None if may_adopt => ServerKey::create(path)?,
        None => return Err(wrong()),
    };
    if may_adopt && check != Some(key.check) {
        store
            .adopt_key(check, key.check, key.release.verifying_key())
            .await?;
    }
    // Read again: of nodes that start together with different keys, one has won.
    if store.identity().await?.key_check == Some(key.check) {
        Ok(key)
    } else {
        Err(wrong())
    }
}
