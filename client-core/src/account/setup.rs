//! What signing up, restoring and linking share: an account checked in memory, and only then a
//! folder for it.

use std::sync::Arc;

use heirloom_protocol::{
    AccountId, Micros, SECOND,
    account::AccountChain,
    crypto::Secret,
    limits,
    wire::{AccountState, GetAccountState, Head, Info},
};

use crate::{
    Client, Error, ErrorKind, Options, Result,
    client::Identity,
    code_guard,
    error::{OrStorage, ensure},
    keys::{HolderKey, PersonKey},
    net::{Server, Session},
    store::{self, Sql, state},
    threads::{blocking, lock},
};

/// An account's verified chain, with what the server keeps for one of its holders.
pub(crate) struct Fetched {
    pub(crate) chain: AccountChain,
    pub(super) holder: Arc<HolderKey>,
    pub(crate) session: Session,
    /// The server's waiting period.
    wait: Micros,
    states: Vec<AccountState>,
}

impl Fetched {
    /// `account` and `head` come from somewhere that the server cannot forge: an envelope, or
    /// another device.
    pub(crate) async fn verify(
        server: &Server,
        account: AccountId,
        head: Head,
        holder: Arc<HolderKey>,
        first: Option<AccountState>,
    ) -> Result<Self> {
        let info = server.info().await?;
        let me = Identity {
            account,
            name: String::new(),
            server: info.server,
            device: holder.clone(),
        };
        let session = Session::new(server.clone(), &me, holder.clone(), None);
        let invalid = |invalid| Error::invalid("the account's chain", invalid);
        let mut states = vec![match first {
            Some(state) => state,
            None => session.call(&GetAccountState { known: 0 }).await?,
        }];
        let mut chain = AccountChain::verify(account, &states[0].links.links).map_err(invalid)?;
        while states
            .last()
            .is_some_and(|state| state.more && state.links.links.len() > 1)
        {
            let state = session
                .call(&GetAccountState {
                    known: chain.length(),
                })
                .await?;
            state
                .links
                .links
                .iter()
                .skip(1)
                .try_for_each(|link| chain.extend(link))
                .map_err(invalid)?;
            states.push(state);
        }
        if !chain.knows(&head) || chain.holder(holder.id).is_none() {
            return Err(Error::tampered(
                "the server shows an older chain of this account than it must have",
            ));
        }
        ensure(
            chain.server() == me.server,
            ErrorKind::WrongServer,
            "the account was made on another server; check the address",
        )?;
        Ok(Self {
            chain,
            holder,
            session,
            wait: waiting_period(&info),
            states,
        })
    }

    pub(super) fn opens_current_key(&self) -> bool {
        let current = self.chain.current_generation();
        let boxes = self
            .states
            .iter()
            .flat_map(|state| &state.boxes)
            .flat_map(|signed| self.chain.check_person_box(signed));
        boxes
            .filter(|sealed| sealed.generation == current.id)
            .any(|sealed| PersonKey::unbox(&sealed, &self.holder, current).is_some())
    }

    /// [`Fetched::keep`], as part of a larger transaction.
    pub(crate) fn keep_in(&self, tx: &store::Tx<'_>) -> Result<()> {
        keep_chain(tx, &self.states, &self.holder)
    }

    /// Stores the chain, and the keys that the holder opens, on a device that is being set up.
    pub(super) async fn keep(&self, client: &Client) -> Result<()> {
        let (states, holder, wait) = (self.states.clone(), self.holder.clone(), self.wait);
        client
            .write(move |tx| {
                tx.raise(state::RECOVERY_WAIT, &wait)
                    .and_then(|()| keep_chain(tx, &states, &holder))
            })
            .await
    }
}

/// The state that comes with an envelope has nothing else, so the rest is left for the device to
/// fetch.
fn keep_chain(tx: &store::Tx<'_>, states: &[AccountState], holder: &HolderKey) -> Result<()> {
    states
        .iter()
        .try_for_each(|state| tx.add_own_links(&state.links, &state.boxes, holder)?)
}

pub(super) fn waiting_period(info: &Info) -> Micros {
    Micros::try_from(info.recovery_delay_seconds)
        .unwrap_or(Micros::MAX)
        .saturating_mul(SECOND)
}

pub(super) fn folder_in_use(client: &Client) -> Error {
    Error::new(
        ErrorKind::FolderInUse,
        format!(
            "this folder already holds a device of {}; choose another folder",
            client.name()
        ),
    )
}

pub(super) fn device_name(typed: &str) -> Result<String> {
    code_guard::check_text("the device's name", typed, code_guard::LEAVE_OUT)?;
    let advice = format!(
        "a device's name is 1 to {} bytes; choose another",
        limits::LABEL_BYTES
    );
    ensure(
        (1..=limits::LABEL_BYTES).contains(&typed.trim().len()),
        ErrorKind::BadInput,
        advice,
    )
    .map(|()| typed.trim().to_owned())
}

impl Client {
    /// Gives an empty folder its identity. `also` runs in the same transaction.
    pub(crate) async fn create(
        options: Options,
        (server, chain): (&Server, &AccountChain),
        seed: Secret,
        also: impl FnOnce(Sql<'_>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (url, chain) = (server.url(), chain.clone());
        blocking(move || {
            let store = options.open_store()?;
            store.set_up(|sql| {
                let advice = "another command has just set up this folder; choose another";
                ensure(
                    sql.get(state::SEED)?.is_none(),
                    ErrorKind::FolderInUse,
                    advice,
                )?;
                sql.set(state::SEED, &seed)?;
                sql.set(state::ACCOUNT, &chain.id())?;
                sql.set(state::NAME, &chain.name().to_string())?;
                sql.set(state::SERVER_ID, &chain.server())?;
                sql.set(state::SERVER_URL, &url)?;
                also(sql)
            })?;
            Self::on(store, options)?.ok_or_else(|| Error::storage("what was written is gone"))
        })
        .await
    }

    /// Closes the device and deletes its database, as if it were lost. Unlike [`Client::logout`] it
    /// needs no server, sends nothing that is queued, and leaves the device on its account until
    /// another removes it.
    pub async fn erase(&self) -> Result<()> {
        let (shared, spool) = (self.0.clone(), self.spool());
        // In one piece and under the lock. Closing ends a listener, which may be the caller, and
        // whoever then finds the device closed must find its files gone.
        blocking(move || {
            let mut database = lock(&shared.store);
            *database = None;
            let _closes = shared.closed.drop_guard_ref();
            let path = store::database_path(&shared.options.folder);
            // It exists only if a file was ever sent.
            let _ = std::fs::remove_dir_all(spool.0);
            store::key::forget_check(&path);
            for journal in ["db-wal", "db-shm"] {
                // They exist only while another process has the database open.
                let _ = std::fs::remove_file(path.with_extension(journal));
            }
            std::fs::remove_file(path).or_storage()
        })
        .await
    }

    /// Moves to a new address of the same server. It is kept only if that server answers there.
    pub async fn set_server(&self, url: &str) -> Result<()> {
        Server::at(url)?.check_private(self.0.options.allows_plain_http, Some(self))?;
        self.set_server_allowing_plain_http(url).await
    }

    /// [`Client::set_server`], as if the device had been opened with [`Options::allow_plain_http`].
    pub async fn set_server_allowing_plain_http(&self, url: &str) -> Result<()> {
        self.0.session.move_to(Server::at(url)?).await?;
        let url = self.server_url();
        self.write(move |tx| tx.set(state::SERVER_URL, &url)).await
    }
}
