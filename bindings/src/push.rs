//! Being woken while offline.

use std::time::Duration;

use zeroize::Zeroizing;

use crate::{client::Client, error::Result, message::Message, sdk};

/// Something to show on a locked screen.
#[derive(uniffi::Record)]
pub struct PushNotification {
    /// Its chat's title.
    pub title: String,
    /// The message.
    pub message: Message,
}

#[uniffi::export]
impl Client {
    /// The server's VAPID public key, which a push service may want in order to subscribe.
    pub async fn push_key(&self) -> Result<Vec<u8>> {
        self.call(async |client| client.push_key().await).await
    }

    /// Has the server wake this device through a Web Push subscription: its URL, P-256 public key
    /// and 16-byte secret.
    pub async fn set_push(&self, url: String, p256dh: Vec<u8>, auth: Vec<u8>) -> Result<()> {
        let endpoint = sdk::PushEndpoint::new(&url, &p256dh, &Zeroizing::new(auth));
        self.call(async move |client| client.set_push(Some(endpoint)).await)
            .await
    }

    /// Stops the wake-ups.
    pub async fn clear_push(&self) -> Result<()> {
        self.call(async |client| client.set_push(None).await).await
    }

    /// Call this when woken. It catches up for at most `deadline`, and returns each unread message
    /// to show once.
    pub async fn notifications(&self, deadline: Duration) -> Result<Vec<PushNotification>> {
        let all = self
            .call(async move |client| client.notifications(deadline).await)
            .await?;
        Ok(all
            .into_iter()
            .map(|it| PushNotification {
                title: it.title,
                message: it.message.into(),
            })
            .collect())
    }
}
