//! The account's devices: listing them, removing one, and leaving with this one.

use std::time::SystemTime;

use heirloom_protocol::HolderId as DeviceId;

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{
        account::{logout, removing},
        core::Core,
    },
    ledger::timeline::undeletions,
    model::{Device, Leaving, Message, Removal, TakeBack},
    views::{devices, status},
};

impl Client {
    /// The account's active devices, oldest first, as this device last learned them.
    pub async fn devices(&self) -> Result<Vec<Device>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Device>> {
            Box::pin(
                core.db
                    .read(|tx| devices::matching(tx, |device| device.is_active())),
            )
        }
        boxed(&self.core).await
    }

    /// The devices that were removed or logged out.
    pub async fn removed_devices(&self) -> Result<Vec<Device>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Device>> {
            Box::pin(
                core.db
                    .read(|tx| devices::matching(tx, |device| !device.is_active())),
            )
        }
        boxed(&self.core).await
    }

    /// Cuts another device off, starts a new person key, and re-keys every chat. It needs no
    /// secret.
    pub async fn remove_device(&self, id: DeviceId) -> Result<Removal> {
        fn boxed(core: &Core, id: DeviceId) -> Boxed<'_, Removal> {
            Box::pin(removing::remove_device(core, id))
        }
        boxed(&self.core, id).await
    }

    /// The messages of a removed device of this account that nobody vouches for, oldest first.
    pub async fn unconfirmed(&self, device: DeviceId) -> Result<Vec<Message>> {
        fn boxed(core: &Core, device: DeviceId) -> Boxed<'_, Vec<Message>> {
            Box::pin(
                core.db
                    .read(move |tx| devices::unconfirmed_messages(tx, device)),
            )
        }
        boxed(&self.core, device).await
    }

    /// Tells each chat that these of [`Client::unconfirmed`], and the device's earlier ones there,
    /// are the user's own.
    pub async fn vouch(&self, device: DeviceId, shown: &[Message]) -> Result<()> {
        fn boxed<'a>(core: &'a Core, device: DeviceId, shown: &'a [Message]) -> Boxed<'a, ()> {
            Box::pin(removing::vouch(core, device, shown))
        }
        boxed(&self.core, device, shown).await
    }

    /// Brings back, on all of the account's devices, what a removed device deleted for this
    /// account, and what the devices did that it added and that are gone. Returns how many messages
    /// that is.
    ///
    /// `since` leaves earlier deletions alone. It goes by that device's clock, which a thief may
    /// have set back.
    pub async fn undelete(&self, device: DeviceId, since: Option<SystemTime>) -> Result<usize> {
        fn boxed(core: &Core, device: DeviceId, since: Option<SystemTime>) -> Boxed<'_, usize> {
            Box::pin(removing::undelete(core, device, since))
        }
        boxed(&self.core, device, since).await
    }

    /// How many messages [`Client::undelete`] would bring back, as far as the device knows.
    pub async fn deleted_by(&self, device: DeviceId) -> Result<usize> {
        fn boxed(core: &Core, device: DeviceId) -> Boxed<'_, usize> {
            Box::pin(
                core.db
                    .read(move |tx| undeletions::count_deleted_by(tx, &[device])),
            )
        }
        boxed(&self.core, device).await
    }

    /// What [`crate::Restore::remove_others`] did on this device, if it was used. Its notice says
    /// more.
    pub async fn take_back(&self) -> Result<Option<TakeBack>> {
        fn boxed(core: &Core) -> Boxed<'_, Option<TakeBack>> {
            Box::pin(core.db.read(devices::take_back))
        }
        boxed(&self.core).await
    }

    /// What a logout or a wipe would cost now. It reads the device only.
    pub async fn leaving(&self) -> Result<Leaving> {
        fn boxed(core: &Core) -> Boxed<'_, Leaving> {
            Box::pin(core.db.read(status::leaving))
        }
        boxed(&self.core).await
    }

    /// Sends what is queued, removes this device from its account, and deletes its database. Show
    /// [`Client::leaving`] first.
    ///
    /// It refuses while there is a [`Client::unsaved_code`], which exists nowhere else, and while
    /// this device has a change of recovery pending, which would end with it. If nothing else holds
    /// the account, that is deleted too.
    pub async fn logout(&self) -> Result<()> {
        fn boxed(core: &Core) -> Boxed<'_, ()> {
            Box::pin(logout::run(core))
        }
        boxed(&self.core).await
    }
}
