//! The state that a client's clones and tasks share, and opening, creating and erasing it. Requests
//! are left to `context`.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, atomic::AtomicU64},
};

use heirloom_protocol::{
    AccountId, ConversationId, account::AccountChain, crypto::Secret, wire::HolderKind,
};
use tokio::sync::{Notify, watch};

use crate::{
    error::{Error, ErrorKind, HOME, Result, SET_UP_ELSEWHERE, ensure},
    files::{cache::Cache, spool::Spool},
    keys::HolderKey,
    ledger::timeline::upgrade,
    model::{DatabaseKey, Options},
    platform::{disk, tasks::blocking, time::Instant},
    remote::{
        gate::Gate,
        server::Server,
        session::{Credentials, Session},
        socket::SocketSlot,
    },
    store::{self, Database, Identity, Sql, Store, connection::Access, state},
};

pub(crate) struct Core {
    pub(crate) me: Arc<Identity>,
    pub(crate) options: Options,
    pub(crate) db: Database,
    pub(crate) spool: Spool,
    pub(crate) cache: Cache,
    pub(crate) session: Session,
    pub(crate) socket: SocketSlot,
    /// It is held for a round of sending, so that a message is not uploaded twice.
    pub(crate) sending: tokio::sync::Mutex<()>,
    /// It is held for an import, so that two do not each found a group for one chat.
    pub(crate) importing: tokio::sync::Mutex<()>,
    /// It is held while the device compares its state with a restarted server's.
    pub(crate) healing: tokio::sync::Mutex<()>,
    /// How many rollbacks the device had finished healing when this process last looked.
    pub(crate) healed_rollbacks: AtomicU64,
    pub(crate) presence: Presence,
}

/// What listeners share with the rest of the client.
#[derive(Default)]
pub(crate) struct Presence {
    /// There is something to send, or a chore to do.
    pub(crate) work_is_due: Notify,
    pub(crate) uploads_are_due: Notify,
    /// The chats whose timeline is being watched, once for each watch.
    pub(crate) watched: watch::Sender<Vec<ConversationId>>,
    /// When each person's typing runs out.
    pub(crate) typing: Mutex<HashMap<(ConversationId, AccountId), Instant>>,
}

impl Core {
    pub(crate) async fn open(options: Options) -> Result<Self> {
        let message = format!("{HOME} holds no account; sign up, restore or link a device first");
        Self::open_if_set_up(options)
            .await?
            .ok_or_else(|| Error::new(ErrorKind::NoAccount, message))
    }

    pub(crate) async fn open_if_set_up(options: Options) -> Result<Option<Self>> {
        if !has_database(&options) {
            return Ok(None);
        }
        blocking(move || Self::load(open_store(&options)?, options)).await
    }

    /// Gives an empty folder its identity as a device of `account`. `also` runs in the same
    /// transaction.
    pub(crate) async fn create(
        options: Options,
        server: &Server,
        account: &AccountChain,
        seed: Secret,
        also: impl FnOnce(&Sql) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let url = server.url();
        let account = account.clone();
        blocking(move || {
            let store = open_store(&options)?;
            store.set_up(|sql| {
                let advice =
                    format!("{HOME} has just been given another device; {SET_UP_ELSEWHERE}");
                ensure(!sql.is_set(state::SEED)?, ErrorKind::FolderInUse, advice)?;
                sql.set(state::SEED, &seed)?;
                store::claims::remove_own_unless_for(&sql, &seed)?;
                sql.set(state::ACCOUNT, &account.id())?;
                sql.set(state::NAME, &account.name().to_string())?;
                sql.set(state::SERVER_ID, &account.server())?;
                sql.set(state::SERVER_URL, &url)?;
                also(&sql)
            })?;
            Self::load(store, options)?.ok_or_else(|| Error::storage("what was written is gone"))
        })
        .await
    }

    /// Returns `None` if the store has no identity.
    fn load(mut store: Store, options: Options) -> Result<Option<Self>> {
        let sql = store.sql();
        let Some(seed) = sql.get(state::SEED)? else {
            return Ok(None);
        };
        let kind = if sql.is_set(state::IS_READER)? {
            HolderKind::Reader
        } else {
            HolderKind::Device
        };
        let me = Arc::new(Identity {
            account: sql.get(state::ACCOUNT)?.unwrap_or_default(),
            name: sql.get(state::NAME)?.unwrap_or_default(),
            server: sql.get(state::SERVER_ID)?.unwrap_or_default(),
            device: Arc::new(HolderKey::new(&seed, kind)),
        });
        let gate = Gate::new(sql.get(state::SERVER_START)?);
        let mut healed_rollbacks = sql.get(state::LOSSES)?.unwrap_or(0);
        if sql.is_set(state::HEALING)? {
            // An earlier process stopped midway, and this one goes on before it asks anything else.
            gate.close();
            healed_rollbacks = healed_rollbacks.saturating_sub(1);
        }
        let server = Server::at(&sql.get(state::SERVER_URL)?.unwrap_or_default())?;
        let credentials = Credentials {
            server_id: me.server,
            account: me.account,
            holder: me.device.clone(),
        };
        let session = Session::new(server, credentials, gate, sql.get(state::TOKEN)?);
        while store.sql().is_set(state::REOPEN_AFTER)? {
            store.transact(
                Access::Write,
                &me,
                options.clock.now(),
                Box::new(upgrade::go_on),
            )?;
        }
        Ok(Some(Self {
            db: Database::new(store, me.clone(), options.clock.clone()),
            spool: Spool::of_device(&options.folder),
            cache: Cache::of_device(&options.folder),
            me,
            options,
            session,
            socket: SocketSlot::default(),
            sending: tokio::sync::Mutex::default(),
            importing: tokio::sync::Mutex::default(),
            healing: tokio::sync::Mutex::default(),
            healed_rollbacks: AtomicU64::new(healed_rollbacks),
            presence: Presence::default(),
        }))
    }

    /// Closes the device, and deletes its database, its spool and its cache.
    pub(crate) async fn erase(&self) -> Result<()> {
        let spool = self.spool.clone();
        let cache = self.cache.clone();
        self.db
            .erase(&self.options.folder, move || {
                spool.erase();
                cache.erase();
            })
            .await
    }

    /// Has a listener, if one runs, send what is queued and do the device's chores.
    pub(crate) fn wake_listener(&self) {
        self.presence.work_is_due.notify_one();
        self.presence.uploads_are_due.notify_one();
    }

    pub(crate) fn folder_in_use(&self) -> Error {
        Error::new(
            ErrorKind::FolderInUse,
            format!(
                "{HOME} already holds a device of {}; {SET_UP_ELSEWHERE}",
                self.me.name
            ),
        )
    }
}

pub(crate) fn has_database(options: &Options) -> bool {
    disk::exists(&store::database_path(&options.folder))
}

/// It blocks.
pub(crate) fn open_store(options: &Options) -> Result<Store> {
    Store::open(&options.folder, &options.key.0)
}

/// It blocks.
pub(crate) fn change_database_key(options: &Options, new: &DatabaseKey) -> Result<()> {
    ensure(
        has_database(options),
        ErrorKind::NoAccount,
        format!("{HOME} holds no device; sign up or restore first"),
    )?;
    store::key::change(
        &store::database_path(&options.folder),
        &options.key.0,
        &new.0,
    )
}
