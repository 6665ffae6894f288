//! Editing a message, reacting to one, and passing one on. Each takes a message as it was shown, so
//! it stays right if the server has been restored from a backup since.

use std::time::SystemTime;

use crate::{
    chats::named, client::Client, each, error::Result, message::Message, sdk, sending::Draft,
};

/// What a message said at one time.
#[derive(uniffi::Record)]
pub struct Version {
    /// The text, or a file's caption.
    pub text: String,
    /// When the server took it.
    pub at: SystemTime,
}

impl From<sdk::Version> for Version {
    fn from(it: sdk::Version) -> Self {
        Self {
            text: it.text,
            at: it.at,
        }
    }
}

#[uniffi::export]
impl Client {
    /// Replaces the text or caption of one of this account's messages, and returns the message once
    /// the server has the edit. After an error that is retryable, it stays queued.
    #[uniffi::method(default(force = false))]
    pub async fn edit(&self, message: Message, text: String, force: bool) -> Result<Message> {
        let named = named(&message)?;
        let mut text = sdk::Draft::text(text);
        if force {
            text = text.force();
        }
        self.call(async move |client| client.edit(message.conversation, named, text).await)
            .await
            .map(Into::into)
    }

    /// What a message said when it was sent, and after each of its last 100 edits. Oldest first.
    pub async fn versions(&self, message: Message) -> Result<Vec<Version>> {
        let named = named(&message)?;
        self.call(async move |client| client.versions(message.conversation, named).await)
            .await
            .map(each)
    }

    /// Reacts with one emoji, in place of this account's earlier reaction. No emoji takes that back.
    pub async fn react(&self, message: Message, emoji: Option<String>) -> Result<Message> {
        let named = named(&message)?;
        self.call(async move |client| {
            client
                .react(message.conversation, named, emoji.as_deref())
                .await
        })
        .await
        .map(Into::into)
    }

    /// A draft that passes a text or a file on, for `send` or `queue`. A file is fetched first, and
    /// its draft can be queued once.
    pub async fn draft_to_forward(&self, message: Message) -> Result<Draft> {
        let named = named(&message)?;
        self.call(async move |client| client.draft_to_forward(message.conversation, named).await)
            .await
            .map(Draft)
    }
}
