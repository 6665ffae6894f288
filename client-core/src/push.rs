//! Being woken while offline, and turning that into notifications.

use std::time::Duration;

use heirloom_protocol::wire::{self, RefusalCode, SetPush};

use crate::{
    Client, ErrorKind, Message, Result,
    store::{Tx, state},
    trust::vault::Key,
};

/// More than any screen shows. The newest are kept.
const MOST_NOTIFICATIONS: usize = 100;

/// A Web Push subscription, from a browser, a UnifiedPush distributor or a gateway.
#[derive(Clone)]
pub struct PushEndpoint(wire::PushEndpoint);

impl PushEndpoint {
    /// The endpoint's URL, and the subscription's P-256 public key and 16-byte secret, as raw
    /// bytes.
    pub fn new(url: &str, p256dh: &[u8], auth: &[u8]) -> Self {
        Self(wire::PushEndpoint {
            url: url.trim().into(),
            p256dh: p256dh.to_vec().into(),
            auth: auth.to_vec().into(),
        })
    }
}

impl std::fmt::Debug for PushEndpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("PushEndpoint(..)")
    }
}

/// Something to show on a locked screen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notification {
    /// Its chat's title.
    pub title: String,
    /// The message.
    pub message: Message,
}

impl Client {
    /// The server's VAPID public key, which a push service may want in order to subscribe.
    pub async fn push_key(&self) -> Result<Vec<u8>> {
        Ok(self.0.session.server().info().await?.push_key.into())
    }

    /// Has the server wake this device at `endpoint` when it is offline and a message comes, or
    /// stop that.
    pub async fn set_push(&self, endpoint: Option<PushEndpoint>) -> Result<()> {
        let advice = "the server does not take that endpoint; give a public https:// URL, a P-256 key and a 16-byte secret";
        let set = self
            .call(&SetPush {
                endpoint: endpoint.map(|endpoint| endpoint.0),
            })
            .await;
        set.map_err(|error| error.explain(RefusalCode::NotAllowed, ErrorKind::BadInput, advice))?;
        self.write(|tx| {
            tx.get(state::NOTIFIED_THROUGH)?
                .map_or_else(|| tx.note_notified(), |_| Ok(()))
        })
        .await
    }

    /// Call this when woken. It catches up for at most `deadline`, and returns the unread messages
    /// of chats that are not muted, oldest first, each once. If it returns none, they were read
    /// elsewhere, or time ran out.
    pub async fn notifications(&self, deadline: Duration) -> Result<Vec<Notification>> {
        tokio::time::timeout(deadline, self.read_log())
            .await
            .unwrap_or(Ok(0))?;
        self.write(|tx| {
            let (after, mut notifications) = (tx.get(state::NOTIFIED_THROUGH)?.unwrap_or(0), Vec::new());
            let sql =
                "SELECT conversation, seq FROM messages INDEXED BY messages_by_time WHERE at > ? AND can_be_unread ORDER BY at DESC";
            tx.each(sql, &[&after], |(conversation, seq)| {
                if !tx.has_read(conversation, seq)? && !tx.vault_has(Key::Mute(conversation))? {
                    let title = tx.title(conversation)?;
                    notifications.extend(tx.message(conversation, seq)?.map(|message| Notification { title, message }));
                }
                Ok(notifications.len() < MOST_NOTIFICATIONS)
            })?;
            notifications.reverse();
            tx.note_notified().map(|()| notifications)
        })
        .await
    }
}

impl Tx<'_> {
    /// By others' messages only: one of the device's own can be here before earlier ones of theirs.
    fn note_notified(&self) -> Result<()> {
        let newest = self.one(
            "SELECT at FROM messages INDEXED BY messages_by_time WHERE can_be_unread ORDER BY at DESC LIMIT 1",
            &[],
        )?;
        self.raise(state::NOTIFIED_THROUGH, &newest.unwrap_or(0))
    }
}
