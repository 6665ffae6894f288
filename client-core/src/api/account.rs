//! Keeping the device up to date, and what it has to tell its owner.

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{
        account::usage,
        core::Core,
        sync::{catch_up, verify},
    },
    model::{ChatRef, Notice, Synced, Usage, Verification},
    store,
    views::history,
};

impl Client {
    /// Fetches what happened since the last time, uploads markers, marks and settings, and
    /// completes this device's change of recovery if that is due. It sends no message.
    pub async fn catch_up(&self) -> Result<Synced> {
        fn boxed(core: &Core) -> Boxed<'_, Synced> {
            Box::pin(catch_up::catch_up(core))
        }
        boxed(&self.core).await
    }

    /// Catches up, sends what is queued, and finishes backfill and indexing.
    pub async fn sync(&self) -> Result<Synced> {
        fn boxed(core: &Core) -> Boxed<'_, Synced> {
            Box::pin(catch_up::sync(core))
        }
        boxed(&self.core).await
    }

    /// False while a restore is still fetching. Until then unread counts and starred messages may
    /// fall short.
    pub async fn has_all_history(&self) -> Result<bool> {
        fn boxed(core: &Core) -> Boxed<'_, bool> {
            Box::pin(core.db.read(|tx| history::is_complete(tx, None)))
        }
        boxed(&self.core).await
    }

    /// Fetches one chat, or all, afresh and with its files, and checks it against signatures,
    /// chains, checkpoints and this device.
    pub async fn verify(&self, chat: Option<ChatRef>) -> Result<Vec<Verification>> {
        fn boxed(core: &Core, chat: Option<ChatRef>) -> Boxed<'_, Vec<Verification>> {
            Box::pin(verify::verify(core, chat))
        }
        boxed(&self.core, chat).await
    }

    /// Asks the server how much room the account's files take, and how much it has.
    pub async fn usage(&self) -> Result<Usage> {
        fn boxed(core: &Core) -> Boxed<'_, Usage> {
            Box::pin(usage::fetch(core))
        }
        boxed(&self.core).await
    }

    /// Every security notice, oldest first.
    pub async fn notices(&self) -> Result<Vec<Notice>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Notice>> {
            Box::pin(core.db.read(store::notices::all))
        }
        boxed(&self.core).await
    }

    /// The security notices that are still true and that the user has not dismissed, oldest first.
    pub async fn open_notices(&self) -> Result<Vec<Notice>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Notice>> {
            Box::pin(core.db.read(store::notices::undismissed))
        }
        boxed(&self.core).await
    }

    /// Takes a notice out of [`Client::open_notices`], by its [`Notice::id`].
    pub async fn dismiss_notice(&self, id: u64) -> Result<()> {
        fn boxed(core: &Core, id: u64) -> Boxed<'_, ()> {
            Box::pin(core.db.write(move |tx| store::notices::dismiss(tx, id)))
        }
        boxed(&self.core, id).await
    }

    /// The security notices that have not been shown. They count as shown from now on.
    pub async fn take_notices(&self) -> Result<Vec<Notice>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Notice>> {
            Box::pin(catch_up::take_notices(core, 0, u64::MAX))
        }
        boxed(&self.core).await
    }
}
