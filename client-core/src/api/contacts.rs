//! Other people: who a name is pinned to, checking that with them, and blocking.

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{chats::people, core::Core},
    model::Contact,
    views::contacts,
};

impl Client {
    /// Everyone whose name is pinned, by name. It reads the device only.
    pub async fn contacts(&self) -> Result<Vec<Contact>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Contact>> {
            Box::pin(core.db.read(contacts::all))
        }
        boxed(&self.core).await
    }

    /// One person. A name that the device does not know yet is looked up, and pinned.
    pub async fn contact(&self, name: &str) -> Result<Contact> {
        fn boxed<'a>(core: &'a Core, name: &'a str) -> Boxed<'a, Contact> {
            Box::pin(people::contact(core, name))
        }
        boxed(&self.core, name).await
    }

    /// The same, from the device alone.
    pub async fn stored_contact(&self, name: &str) -> Result<Contact> {
        fn boxed<'a>(core: &'a Core, name: &'a str) -> Boxed<'a, Contact> {
            Box::pin(people::stored_contact(core, name))
        }
        boxed(&self.core, name).await
    }

    /// Marks a contact as verified if `number`, read out by them, is the safety number. Only its
    /// digits matter.
    pub async fn verify_contact(&self, name: &str, number: &str) -> Result<Contact> {
        fn boxed<'a>(core: &'a Core, name: &'a str, number: &'a str) -> Boxed<'a, Contact> {
            Box::pin(people::verify(core, name, number))
        }
        boxed(&self.core, name, number).await
    }

    /// Accepts whoever the server now shows under this name, and accepts them in groups where they
    /// are unconfirmed.
    ///
    /// Given a second account under a known name, as it is shown with its `~`, it lets groups that
    /// have that account be written to. The name goes on meaning the same account as before.
    pub async fn trust_contact(&self, name: &str) -> Result<Contact> {
        fn boxed<'a>(core: &'a Core, name: &'a str) -> Boxed<'a, Contact> {
            Box::pin(people::trust(core, name))
        }
        boxed(&self.core, name).await
    }

    /// Blocks someone, or unblocks them. The server refuses their direct messages and invitations
    /// from then on. What they write in a shared group stays in its history, but is not unread, and
    /// raises no event. A second account under a known name is named as it is shown, with its `~`.
    ///
    /// It holds on this device at once. A server that does not answer within seconds is told at the
    /// next catch-up.
    pub async fn block_contact(&self, name: &str, is_blocked: bool) -> Result<Contact> {
        fn boxed<'a>(core: &'a Core, name: &'a str, is_blocked: bool) -> Boxed<'a, Contact> {
            Box::pin(people::block(core, name, is_blocked))
        }
        boxed(&self.core, name, is_blocked).await
    }
}
