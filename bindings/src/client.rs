//! A device's life: getting one, keeping it up to date, and putting it away.

use std::sync::Arc;

use zeroize::Zeroizing;

use crate::{
    chats::Chat,
    each,
    error::Result,
    runtime::{Cancellation, ProgressListener, run, telling, unless_cancelled},
    sdk,
    secrets::{Options, RecoverySecret},
};

/// Is given the dozen most recent chats, before a restore fetches the rest of the inbox.
#[uniffi::export(foreign)]
pub trait FirstScreenListener: Send + Sync {
    /// Called on one of the library's threads. It must return soon, and must not throw.
    fn on_first_screen(&self, chats: Vec<Chat>);
}

/// One device of one account.
///
/// A `chat` argument is a conversation's id, `@name` (your own is notes to self), or a group's
/// title.
#[derive(uniffi::Object)]
pub struct Client(pub(crate) sdk::Client);

impl Client {
    pub(crate) async fn call<T, F>(
        &self,
        work: impl FnOnce(sdk::Client) -> F + Send + 'static,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = sdk::Result<T>> + Send,
    {
        let client = self.0.clone();
        run(move || work(client)).await
    }
}

#[uniffi::export]
impl Client {
    /// Makes an account and its first device. Show the user `unsaved_code` next.
    ///
    /// With neither a code nor a passphrase, losing every device loses all history.
    #[uniffi::constructor(default(device_name = None, invite = None, passphrase = None, with_code = true))]
    pub async fn sign_up(
        options: Arc<Options>,
        server: String,
        name: String,
        device_name: Option<String>,
        invite: Option<String>,
        passphrase: Option<String>,
        with_code: bool,
    ) -> Result<Self> {
        let mut request = sdk::SignUp::new(&server, &name);
        if let Some(name) = &device_name {
            request = request.device_name(name);
        }
        if let Some(invite) = &invite {
            request = request.invite(invite);
        }
        if let Some(passphrase) = passphrase.map(Zeroizing::new) {
            request = request.passphrase(&passphrase);
        }
        if !with_code {
            request = request.without_code();
        }
        run(move || sdk::Client::sign_up(options.0.clone(), request))
            .await
            .map(Self)
    }

    /// Enrols this device, and returns once the inbox and each chat's newest messages are here.
    /// Then `finish_restore`.
    ///
    /// `remove_others` takes the account back from a thief. By passphrase, that also makes a new
    /// `unsaved_code`.
    #[uniffi::constructor(default(device_name = None, remove_others = false, first_screen = None))]
    pub async fn restore(
        options: Arc<Options>,
        server: String,
        secret: Arc<RecoverySecret>,
        device_name: Option<String>,
        remove_others: bool,
        first_screen: Option<Arc<dyn FirstScreenListener>>,
    ) -> Result<Self> {
        let mut request = sdk::Restore::new(&server, secret.0.clone());
        if let Some(name) = &device_name {
            request = request.device_name(name);
        }
        if remove_others {
            request = request.remove_others();
        }
        if let Some(listener) = first_screen {
            request = request.on_first_screen(move |chats| listener.on_first_screen(each(chats)));
        }
        run(move || sdk::Client::restore(options.0.clone(), request))
            .await
            .map(Self)
    }

    /// Opens a device that was set up before, with no network. With none in the folder it fails
    /// with `no_account`.
    #[uniffi::constructor]
    pub async fn open(options: Arc<Options>) -> Result<Self> {
        run(move || sdk::Client::open(options.0.clone()))
            .await
            .map(Self)
    }

    /// Ends listeners and watches, and returns once the database is released. Later calls fail with
    /// `closed`.
    // Not `close`: Kotlin gives that name to the method that frees a handle.
    pub async fn shutdown(&self) -> Result<()> {
        self.call(async |client| {
            client.close().await;
            Ok(())
        })
        .await
    }

    /// The account's name.
    pub fn name(&self) -> String {
        self.0.name().into()
    }

    /// The account's id.
    pub fn account(&self) -> String {
        self.0.account().to_string()
    }

    /// This device's id.
    pub fn device(&self) -> String {
        self.0.device().to_string()
    }

    /// The server's address.
    pub fn server_url(&self) -> String {
        self.0.server_url()
    }

    /// Whether the server is reached through TLS, or on this machine.
    pub fn is_connection_private(&self) -> bool {
        self.0.is_connection_private()
    }

    /// Sets how long later requests wait for a server that says nothing, and returns how long that
    /// was.
    pub fn set_patience(&self, patience: std::time::Duration) -> std::time::Duration {
        self.0.set_patience(patience)
    }

    /// Moves to a new address of the same server.
    pub async fn set_server(&self, url: String) -> Result<()> {
        self.call(async move |client| client.set_server(&url).await)
            .await
    }

    /// The same, accepting an `http://` address beyond this machine.
    pub async fn set_server_allowing_plain_http(&self, url: String) -> Result<()> {
        self.call(async move |client| client.set_server_allowing_plain_http(&url).await)
            .await
    }

    /// Fetches and indexes all history that the device lacks, going on where an earlier call
    /// stopped.
    #[uniffi::method(default(progress = None, cancellation = None))]
    pub async fn finish_restore(
        &self,
        progress: Option<Arc<dyn ProgressListener>>,
        cancellation: Option<Arc<Cancellation>>,
    ) -> Result<RestoreReport> {
        let work = self.call(async move |client| client.finish_restore(telling(progress)).await);
        unless_cancelled(cancellation, work).await.map(Into::into)
    }

    /// False while a restore is still fetching.
    pub async fn has_all_history(&self) -> Result<bool> {
        self.call(async |client| client.has_all_history().await)
            .await
    }

    /// Fetches what happened since the last time. It sends no message.
    pub async fn catch_up(&self) -> Result<Synced> {
        self.call(async |client| client.catch_up().await)
            .await
            .map(Into::into)
    }

    /// Catches up, sends what is queued, finishes a restore, and completes a change of recovery
    /// that is due.
    #[uniffi::method(default(cancellation = None))]
    pub async fn sync(&self, cancellation: Option<Arc<Cancellation>>) -> Result<Synced> {
        unless_cancelled(cancellation, self.call(async |client| client.sync().await))
            .await
            .map(Into::into)
    }

    /// Fetches one chat, or all, afresh, and returns what is missing, altered or withheld.
    #[uniffi::method(default(chat = None, cancellation = None))]
    pub async fn verify(
        &self,
        chat: Option<String>,
        cancellation: Option<Arc<Cancellation>>,
    ) -> Result<Vec<Problem>> {
        let work = self.call(async move |client| client.verify(chat.map(Into::into)).await);
        Ok(unless_cancelled(cancellation, work)
            .await?
            .into_iter()
            .flat_map(|it| each(it.problems))
            .collect())
    }
}

/// What a sync did.
#[derive(uniffi::Record)]
pub struct Synced {
    /// How many log entries it fetched.
    pub entries: u64,
    /// Whether it completed this device's pending change of recovery.
    pub completed_change: bool,
    /// Whether that change deleted the account. The device is then closed, and its database is
    /// gone.
    pub is_account_deleted: bool,
    /// The report of the restore that it finished, if one was under way.
    pub restored: Option<RestoreReport>,
}

impl From<sdk::Synced> for Synced {
    fn from(it: sdk::Synced) -> Self {
        let sdk::Synced {
            entries,
            completed_change,
            is_account_deleted,
            restored,
            ..
        } = it;
        Self {
            entries,
            completed_change,
            is_account_deleted,
            restored: restored.map(Into::into),
        }
    }
}

/// What a restore verified, and what it could not.
#[derive(uniffi::Record)]
pub struct RestoreReport {
    /// How many messages the device now has, events and deleted ones aside.
    pub messages: u64,
    /// What was damaged or withheld. The rest is restored.
    pub damaged: Vec<Problem>,
}

impl From<sdk::RestoreReport> for RestoreReport {
    fn from(it: sdk::RestoreReport) -> Self {
        Self {
            messages: it.messages,
            damaged: each(it.damaged),
        }
    }
}

/// Something damaged or withheld.
#[derive(uniffi::Record)]
pub struct Problem {
    /// Such as `missing` or `altered`. Later versions add more.
    pub code: String,
    /// What is wrong and in which rows, in English.
    pub message: String,
    /// Its chat, unless it concerns the account.
    pub conversation: Option<String>,
}

impl From<sdk::Problem> for Problem {
    fn from(it: sdk::Problem) -> Self {
        let conversation = it.conversation.map(|id| id.to_string());
        Self {
            code: it.kind.code().into(),
            message: it.to_string(),
            conversation,
        }
    }
}
