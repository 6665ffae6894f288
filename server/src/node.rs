use std::{net::IpAddr, sync::Arc};

use heirloom_protocol::{AccountId, Hash, Micros};
use tokio_util::task::TaskTracker;

use crate::{
    Config, Error,
    limiter::Limiter,
    live::Sessions,
    monitoring::Metrics,
    objects::Objects,
    server_key::ServerKey,
    store::{self, Store},
};

/// What every handler shares.
pub(crate) struct Node {
    pub(crate) id: Hash,
    pub(crate) config: Config,
    pub(crate) key: ServerKey,
    pub(crate) store: Box<dyn Store>,
    pub(crate) objects: Objects,
    pub(crate) metrics: Metrics,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) per_account: Limiter<AccountId>,
    pub(crate) per_address: Limiter<IpAddr>,
    /// Requests and sockets at work, which a shutdown waits for.
    pub(crate) tasks: TaskTracker,
}

impl Node {
    pub(crate) async fn open(config: Config) -> Result<Self, Error> {
        let sessions = Arc::new(Sessions::default());
        let store = store::open(&config.storage, config.clock.clone(), sessions.clone()).await?;
        let (id, check) = store.identity().await?;
        let (path, may_adopt) = (&config.storage.server_key, check.is_none() || config.forget_passphrases);
        let key = match ServerKey::read(path)? {
            Some(key) if may_adopt || check == Some(key.check) => key,
            None if may_adopt => ServerKey::create(path)?,
            _ => return Err(Error::WrongServerKey(path.clone())),
        };
        if check != Some(key.check) {
            store.adopt_key(key.check, key.release.verifying_key()).await?;
        }
        let (per_account, per_address) = (Limiter::new(6000, 3000), Limiter::new(600, 300));
        let (objects, metrics) = (Objects::open(&config.storage.blobs)?, Metrics::new());
        objects.check().await.map_err(|failure| Error::Blobs(failure.cause()))?;
        Ok(Self {
            id,
            config,
            key,
            store,
            objects,
            metrics,
            sessions,
            per_account,
            per_address,
            tasks: TaskTracker::new(),
        })
    }

    /// Runs `work` until the server stops.
    pub(crate) fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.sessions.closing.clone().run_until_cancelled_owned(work));
    }

    pub(crate) fn now(&self) -> Micros {
        self.config.clock.now()
    }
}
