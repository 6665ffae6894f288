//! The client itself: who it is, where its server is, and closing it.

use std::{fmt, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use heirloom_protocol::{AccountId, HolderId as DeviceId};

use crate::{
    api::boxing::Boxed,
    error::Result,
    flows::{account::moving, core::Core},
};

/// One device of one account. Clones share it.
#[derive(Clone)]
pub struct Client {
    pub(super) core: Arc<Core>,
}

impl Client {
    pub(super) fn new(core: Core) -> Self {
        Self {
            core: Arc::new(core),
        }
    }

    /// The account's name.
    pub fn name(&self) -> &str {
        &self.core.me.name
    }

    /// The account's id.
    pub fn account(&self) -> AccountId {
        self.core.me.account
    }

    /// This device's id.
    pub fn device(&self) -> DeviceId {
        self.core.me.device.id
    }

    /// The server's address.
    pub fn server_url(&self) -> String {
        self.core.session.server().url()
    }

    /// Whether the server is reached through TLS, or on this machine. If not, the network sees what
    /// the server sees.
    pub fn is_connection_private(&self) -> bool {
        self.core.session.server().is_private()
    }

    /// Sets how long later requests, of any clone, wait for a server that says nothing. Returns how
    /// long that was: at first, a minute. A slow transfer may take longer, as long as it goes on.
    pub fn set_patience(&self, patience: Duration) -> Duration {
        self.core.session.set_patience(patience)
    }

    /// Moves to a new address of the same server. It is kept only if that server answers there.
    pub async fn set_server(&self, url: &str) -> Result<()> {
        fn boxed<'a>(core: &'a Core, url: &'a str) -> Boxed<'a, ()> {
            Box::pin(moving::set_server(
                core,
                url,
                core.options.allows_plain_http,
            ))
        }
        boxed(&self.core, url).await
    }

    /// [`Client::set_server`], as if the device had been opened with [`Options::allow_plain_http`].
    pub async fn set_server_allowing_plain_http(&self, url: &str) -> Result<()> {
        fn boxed<'a>(core: &'a Core, url: &'a str) -> Boxed<'a, ()> {
            Box::pin(moving::set_server(core, url, true))
        }
        boxed(&self.core, url).await
    }

    /// Ends listeners and watches, and returns once the database is released. Later calls on any
    /// clone fail.
    pub async fn close(&self) {
        fn boxed(core: &Core) -> BoxFuture<'_, ()> {
            Box::pin(core.db.close())
        }
        boxed(&self.core).await;
    }

    /// Whether it was closed or erased, by a call or because its account was deleted.
    pub fn is_closed(&self) -> bool {
        self.core.db.is_closed()
    }

    /// Closes the device and deletes its database, as if it were lost. Unlike [`Client::logout`] it
    /// needs no server, sends nothing that is queued, and leaves the device on its account until
    /// another removes it.
    pub async fn erase(&self) -> Result<()> {
        fn boxed(core: &Core) -> Boxed<'_, ()> {
            Box::pin(core.erase())
        }
        boxed(&self.core).await
    }

    /// Copies out every key that this device has.
    #[cfg(feature = "hazmat")]
    pub async fn steal_keys(&self) -> Result<crate::views::stolen::StolenKeys> {
        use crate::views::stolen::{self, StolenKeys};

        fn boxed(core: &Core) -> Boxed<'_, StolenKeys> {
            Box::pin(core.db.read(stolen::keys))
        }
        boxed(&self.core).await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("device", &self.device())
            .finish_non_exhaustive()
    }
}
