//! Display names, nicknames and pictures, and what others learn of one's reading and typing.

use crate::{
    client::Client,
    contacts::{Contact, Person},
    each,
    error::Result,
    sdk,
};

/// Someone who has a display name, a nickname or a picture.
#[derive(uniffi::Record)]
pub struct Profile {
    /// Who, and how they are shown.
    pub person: Person,
    /// The display name that they chose themselves.
    pub own_name: Option<String>,
    /// What the user calls them.
    pub nickname: Option<String>,
}

impl From<sdk::Profile> for Profile {
    fn from(it: sdk::Profile) -> Self {
        Self {
            person: it.person.into(),
            own_name: it.own_name,
            nickname: it.nickname,
        }
    }
}

#[uniffi::export]
impl Client {
    /// Sets the name that accepted chats see beside this account's, or removes it.
    pub async fn set_display_name(&self, name: Option<String>) -> Result<()> {
        self.call(async move |client| client.set_display_name(name.as_deref()).await)
            .await
    }

    /// Sets the picture that accepted chats see, from a JPEG, PNG, WebP or GIF, or removes it.
    pub async fn set_picture(&self, picture: Option<Vec<u8>>) -> Result<()> {
        self.call(async move |client| client.set_picture(picture).await)
            .await
    }

    /// Gives someone a name that only this account's devices show, or removes it.
    pub async fn set_nickname(&self, name: String, nickname: Option<String>) -> Result<Contact> {
        self.call(async move |client| client.set_nickname(&name, nickname.as_deref()).await)
            .await
            .map(Into::into)
    }

    /// Everyone who has a display name, a nickname or a picture, this account included.
    pub async fn profiles(&self) -> Result<Vec<Profile>> {
        self.call(async |client| client.profiles().await)
            .await
            .map(each)
    }

    /// Someone's picture, as a small JPEG. They chose the bytes, so decode them with care.
    pub async fn picture(&self, name: String) -> Result<Option<Vec<u8>>> {
        self.call(async move |client| client.picture(&name).await)
            .await
    }

    /// The same for a group.
    pub async fn group_picture(&self, chat: String) -> Result<Option<Vec<u8>>> {
        self.call(async move |client| client.group_picture(chat).await)
            .await
    }

    /// Sets a group's picture, or removes it. It needs an admin.
    pub async fn set_group_picture(&self, chat: String, picture: Option<Vec<u8>>) -> Result<()> {
        self.call(async move |client| client.set_group_picture(chat, picture).await)
            .await
    }

    /// Whether this account keeps its reading and typing from others.
    pub async fn hides_activity(&self) -> Result<bool> {
        self.call(async |client| client.hides_activity().await)
            .await
    }

    /// Keeps this account's reading and typing from others from now on, or shows them again.
    pub async fn set_hides_activity(&self, hides: bool) -> Result<()> {
        self.call(async move |client| client.set_hides_activity(hides).await)
            .await
    }
}
