//! Getting a device: by opening one, signing up, restoring or linking.

use std::{fmt, sync::Arc};

use heirloom_protocol::HolderId as DeviceId;
use zeroize::Zeroizing;

use crate::{
    api::{
        boxing::{Boxed, shareable},
        client::Client,
    },
    error::Result,
    flows::{
        account::{
            linking::{Approving, Joining},
            restore, sign_up,
        },
        context::Callback,
        core::Core,
        sync::catch_up,
    },
    model::{Options, Progress, Restore, RestoreReport, SignUp},
};

impl Client {
    /// Opens a device that was set up before. It needs no network.
    pub async fn open(options: Options) -> Result<Self> {
        fn boxed(options: Options) -> Boxed<'static, Core> {
            Box::pin(Core::open(options))
        }
        boxed(options).await.map(Self::new)
    }

    /// Makes an account and its first device. Show the user [`Client::unsaved_code`] next.
    ///
    /// If it was cut short, the same call finishes it.
    pub async fn sign_up(options: Options, request: SignUp) -> Result<Self> {
        fn boxed(options: Options, request: SignUp) -> Boxed<'static, Core> {
            Box::pin(sign_up::run(options, request))
        }
        boxed(options, request).await.map(Self::new)
    }

    /// Enrols this device with a recovery secret, and returns once the inbox and each chat's newest
    /// messages are here.
    ///
    /// [`Client::finish_restore`] fetches the rest. If either was cut short, the same call goes on.
    pub async fn restore(options: Options, request: Restore) -> Result<Self> {
        fn boxed(options: Options, request: Restore) -> Boxed<'static, Core> {
            Box::pin(restore::run(options, request))
        }
        boxed(options, request).await.map(Self::new)
    }

    /// Fetches and indexes all history that the device lacks. It goes on where an earlier call
    /// stopped.
    pub async fn finish_restore(
        &self,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<RestoreReport> {
        fn boxed<'a>(core: &'a Core, progress: Callback<'a, Progress>) -> Boxed<'a, RestoreReport> {
            Box::pin(catch_up::finish_restore(core, progress))
        }
        boxed(&self.core, &shareable(progress)).await
    }

    /// Looks up the device that shows this link code. Nothing is granted before
    /// [`Approval::approve`].
    pub async fn approval(&self, link_code: &str) -> Result<Approval> {
        fn boxed<'a>(core: &'a Core, link_code: &'a str) -> Boxed<'a, Approving> {
            Box::pin(Approving::look_up(core, link_code))
        }
        let approving = boxed(&self.core, link_code).await?;
        Ok(Approval {
            core: self.core.clone(),
            approving,
        })
    }
}

/// A new device that waits for an enrolled one to approve it.
pub struct DeviceLink(Joining);

impl DeviceLink {
    /// Leaves this device's keys with the server for ten minutes.
    pub async fn start(options: Options, server: &str, name: &str) -> Result<Self> {
        fn boxed<'a>(options: Options, server: &'a str, name: &'a str) -> Boxed<'a, Joining> {
            Box::pin(Joining::start(options, server, name))
        }
        boxed(options, server, name).await.map(Self)
    }

    /// The one-time code to show, as text or as a QR code.
    pub fn code(&self) -> Zeroizing<String> {
        self.0.code().expose_secret()
    }

    /// Waits for the approval, and returns once the device is usable, as [`Client::restore`] does.
    pub async fn finish(self) -> Result<Client> {
        fn boxed(joining: Joining) -> Boxed<'static, Core> {
            Box::pin(joining.finish())
        }
        boxed(self.0).await.map(Client::new)
    }
}

/// A new device that asks to join. Name it to the user, say that it will read all history, and ask.
pub struct Approval {
    core: Arc<Core>,
    approving: Approving,
}

impl Approval {
    /// What the new device calls itself.
    pub fn device_name(&self) -> &str {
        &self.approving.offer.name
    }

    /// Adds the device to the account, and returns its id.
    pub async fn approve(self) -> Result<DeviceId> {
        fn boxed(core: &Core, approving: Approving) -> Boxed<'_, DeviceId> {
            Box::pin(approving.approve(core))
        }
        boxed(&self.core, self.approving).await
    }
}

impl fmt::Debug for DeviceLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DeviceLink(..)")
    }
}

impl fmt::Debug for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Approval(..)")
    }
}
