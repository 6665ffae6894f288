//! Display names, nicknames and pictures, and what others learn of one's reading and typing.

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{chats::profiles, core::Core},
    model::{ChatRef, Contact, Profile},
    views,
};

impl Client {
    /// Sets the name that people see beside this account's, or removes it. It has up to 64
    /// characters, and no `@`. It is sealed, and goes only to the chats that the user has accepted.
    pub async fn set_display_name(&self, name: Option<&str>) -> Result<()> {
        fn boxed<'a>(core: &'a Core, name: Option<&'a str>) -> Boxed<'a, ()> {
            Box::pin(profiles::set_display_name(core, name))
        }
        boxed(&self.core, name).await
    }

    /// Sets this account's picture from a JPEG, PNG, WebP or GIF, or removes it. It is cropped to a
    /// small square, loses its metadata, and goes where the display name does.
    pub async fn set_picture(&self, picture: Option<Vec<u8>>) -> Result<()> {
        fn boxed(core: &Core, picture: Option<Vec<u8>>) -> Boxed<'_, ()> {
            Box::pin(profiles::set_picture(core, picture))
        }
        boxed(&self.core, picture).await
    }

    /// Gives someone a name that only this account's devices show, or removes it.
    pub async fn set_nickname(&self, name: &str, nickname: Option<&str>) -> Result<Contact> {
        fn boxed<'a>(
            core: &'a Core,
            name: &'a str,
            nickname: Option<&'a str>,
        ) -> Boxed<'a, Contact> {
            Box::pin(profiles::set_nickname(core, name, nickname))
        }
        boxed(&self.core, name, nickname).await
    }

    /// Everyone who has a display name, a nickname or a picture, this account included. It reads the
    /// device only.
    pub async fn profiles(&self) -> Result<Vec<Profile>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Profile>> {
            Box::pin(core.db.read(views::profiles::all))
        }
        boxed(&self.core).await
    }

    /// Someone's picture, as a small JPEG. They chose the bytes, so decode them with care. It reads
    /// the device only.
    pub async fn picture(&self, name: &str) -> Result<Option<Vec<u8>>> {
        fn boxed(core: &Core, name: String) -> Boxed<'_, Option<Vec<u8>>> {
            Box::pin(core.db.read(move |tx| views::profiles::picture(tx, &name)))
        }
        boxed(&self.core, name.to_owned()).await
    }

    /// The same for a group.
    pub async fn group_picture(&self, chat: impl Into<ChatRef>) -> Result<Option<Vec<u8>>> {
        fn boxed(core: &Core, chat: ChatRef) -> Boxed<'_, Option<Vec<u8>>> {
            Box::pin(
                core.db
                    .read(move |tx| views::profiles::group_picture(tx, &chat)),
            )
        }
        boxed(&self.core, chat.into()).await
    }

    /// Sets a group's picture as [`Client::set_picture`] does a person's. It needs an admin.
    pub async fn set_group_picture(
        &self,
        chat: impl Into<ChatRef>,
        picture: Option<Vec<u8>>,
    ) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef, picture: Option<Vec<u8>>) -> Boxed<'_, ()> {
            Box::pin(profiles::set_group_picture(core, chat, picture))
        }
        boxed(&self.core, chat.into(), picture).await
    }

    /// Whether this account keeps its reading and typing from others.
    pub async fn hides_activity(&self) -> Result<bool> {
        fn boxed(core: &Core) -> Boxed<'_, bool> {
            Box::pin(core.db.read(views::profiles::hides_activity))
        }
        boxed(&self.core).await
    }

    /// Keeps this account's reading and typing from others from now on, or shows them again. Its own
    /// devices still agree on what is read, so the server still learns that.
    pub async fn set_hides_activity(&self, hides: bool) -> Result<()> {
        fn boxed(core: &Core, hides: bool) -> Boxed<'_, ()> {
            Box::pin(profiles::set_hides_activity(core, hides))
        }
        boxed(&self.core, hides).await
    }
}
