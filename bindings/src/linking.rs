//! Adding a device with another's approval.

use std::sync::{Arc, Mutex, PoisonError};

use zeroize::Zeroizing;

use crate::{
    client::Client,
    error::{HeirloomError, Result},
    runtime::{Cancellation, run, unless_cancelled},
    sdk,
    secrets::{Options, SecretCode},
};

/// What Rust's types let a caller use only once, and a handle does not.
pub(crate) struct Once<T>(Mutex<Option<T>>);

impl<T> Once<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(Some(value)))
    }

    pub(crate) fn take(&self) -> Result<T> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .ok_or_else(|| {
                HeirloomError::new(
                    sdk::ErrorKind::BadLinkCode.code(),
                    "that link was used; start again on the new device",
                )
            })
    }
}

/// A new device that waits for an enrolled one to approve it.
#[derive(uniffi::Object)]
pub struct DeviceLink {
    code: Arc<SecretCode>,
    link: Once<sdk::DeviceLink>,
}

#[uniffi::export]
impl DeviceLink {
    /// Leaves this device's keys with the server for ten minutes.
    #[uniffi::constructor]
    pub async fn start(options: Arc<Options>, server: String, device_name: String) -> Result<Self> {
        let link = run(async move || {
            sdk::DeviceLink::start(options.0.clone(), &server, &device_name).await
        })
        .await?;
        Ok(Self {
            code: Arc::new(SecretCode(link.code())),
            link: Once::new(link),
        })
    }

    /// The one-time code to show, as text or as a QR code.
    pub fn code(&self) -> Arc<SecretCode> {
        self.code.clone()
    }

    /// Waits for the approval, and returns once the device is usable. Then `finish_restore`. It can
    /// be called once.
    #[uniffi::method(default(cancellation = None))]
    pub async fn finish(&self, cancellation: Option<Arc<Cancellation>>) -> Result<Client> {
        let link = self.link.take()?;
        unless_cancelled(cancellation, run(move || link.finish()))
            .await
            .map(Client)
    }
}

/// A new device that asks to join. Name it to the user, say that it will read all history, and ask.
#[derive(uniffi::Object)]
pub struct Approval {
    device_name: String,
    approval: Once<sdk::Approval>,
}

#[uniffi::export]
impl Approval {
    /// What the new device calls itself.
    pub fn device_name(&self) -> String {
        self.device_name.clone()
    }

    /// Adds the device to the account, and returns its id. It can be called once.
    pub async fn approve(&self) -> Result<String> {
        let approval = self.approval.take()?;
        Ok(run(move || approval.approve()).await?.to_string())
    }
}

#[uniffi::export]
impl Client {
    /// Looks up the device that shows this link code. Nothing is granted before `approve`.
    pub async fn approval(&self, link_code: String) -> Result<Approval> {
        let code = Zeroizing::new(link_code);
        let approval = self
            .call(async move |client| client.approval(&code).await)
            .await?;
        Ok(Approval {
            device_name: approval.device_name().into(),
            approval: Once::new(approval),
        })
    }
}
