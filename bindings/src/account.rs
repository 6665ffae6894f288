//! The account's devices, and its security notices.

use std::{collections::HashSet, time::SystemTime};

use crate::{
    client::Client,
    contacts::Person,
    each,
    error::{Result, parse_id},
    message::Message,
    recovery::PendingChange,
    sdk,
};

/// A device of this account.
#[derive(uniffi::Record)]
pub struct Device {
    /// Its id.
    pub id: String,
    /// What it called itself.
    pub name: String,
    /// Whether it is the one asking.
    pub is_this: bool,
    /// Whether a recovery secret let it in. Any other made the account, or was linked.
    pub is_restored: bool,
    /// When it was added, by the clock of whoever added it.
    pub added_at: SystemTime,
    /// When the server last heard from it, on the server's word.
    pub last_seen: Option<SystemTime>,
    /// Whether it is an heir's reader, which only reads.
    #[uniffi(default)]
    pub is_reader: bool,
}

impl From<sdk::Device> for Device {
    fn from(it: sdk::Device) -> Self {
        let sdk::Device {
            id,
            name,
            is_this,
            is_restored,
            added_at,
            last_seen,
            is_reader,
            ..
        } = it;
        Self {
            id: id.to_string(),
            name,
            is_this,
            is_restored,
            added_at,
            last_seen,
            is_reader,
        }
    }
}

/// What a removed device leaves behind, for the user to look at.
#[derive(uniffi::Record)]
pub struct Removal {
    /// Devices that it added, and that are still active.
    pub added_devices: Vec<Device>,
    /// People whom it added to groups, and who are still there.
    pub added_members: Vec<AddedMember>,
    /// How many of its messages are now `unconfirmed`.
    pub unconfirmed: u64,
    /// How many messages it deleted for this account. `undelete` brings them back.
    pub deleted: u64,
}

/// What is at stake if this device logs out or is erased now. Tell the user first.
#[derive(uniffi::Record)]
pub struct Leaving {
    /// How many messages are queued or have failed. They exist nowhere else.
    pub unsent: u64,
    /// How many other devices the account lists. A device that was wiped or lost is still listed.
    pub other_devices: u64,
    /// Whether a recovery code or passphrase works now.
    pub has_way_back: bool,
    /// Whether a logout deletes the account, because nothing else holds it.
    pub deletes_account: bool,
    /// This device's own request. It keeps the device from logging out.
    pub pending: Option<PendingChange>,
}

/// How much room the account's files take on the server, on the server's word.
#[derive(uniffi::Record)]
pub struct Usage {
    /// The sealed size of what it has sent, and not deleted for everyone.
    pub used_bytes: u64,
    /// A file that would take it past this is refused.
    pub quota_bytes: u64,
}

/// Someone whom a removed device added to a group.
#[derive(uniffi::Record)]
pub struct AddedMember {
    /// The group.
    pub conversation: String,
    /// Who.
    pub person: Person,
}

/// Something that the account's owner should know.
#[derive(uniffi::Record)]
pub struct Notice {
    /// Such as `restored` or `key_changed`. Later versions add more, so show every notice.
    pub code: String,
    /// What happened and what to do, in English. It may quote a device's name.
    pub message: String,
    /// When this device learned of it.
    pub at: SystemTime,
    /// Names it on this device, for `dismiss_notice`.
    pub id: u64,
}

impl From<sdk::Notice> for Notice {
    fn from(it: sdk::Notice) -> Self {
        Self {
            code: it.kind.code().into(),
            message: it.message,
            at: it.at,
            id: it.id,
        }
    }
}

#[uniffi::export]
impl Client {
    /// Fetches the account's devices, recovery methods and pending changes.
    pub async fn refresh(&self) -> Result<()> {
        self.call(async |client| client.refresh().await).await
    }

    /// The account's active devices, oldest first, as this device last learned them.
    pub async fn devices(&self) -> Result<Vec<Device>> {
        self.call(async |client| client.devices().await)
            .await
            .map(each)
    }

    /// The devices that were removed or logged out.
    pub async fn removed_devices(&self) -> Result<Vec<Device>> {
        self.call(async |client| client.removed_devices().await)
            .await
            .map(each)
    }

    /// Cuts another device off, and changes the keys that it knew.
    pub async fn remove_device(&self, device: String) -> Result<Removal> {
        let id = parse_id(&device, "device")?;
        let removal = self
            .call(async move |client| client.remove_device(id).await)
            .await?;
        let members = removal.added_members.into_iter();
        let members = members.map(|it| AddedMember {
            conversation: it.conversation.to_string(),
            person: it.person.into(),
        });
        Ok(Removal {
            added_devices: each(removal.added_devices),
            added_members: members.collect(),
            unconfirmed: removal.unconfirmed as u64,
            deleted: removal.deleted as u64,
        })
    }

    /// Brings back what a removed device deleted for this account, and returns how many messages
    /// that is.
    #[uniffi::method(default(since = None))]
    pub async fn undelete(&self, device: String, since: Option<SystemTime>) -> Result<u64> {
        let id = parse_id(&device, "device")?;
        self.call(async move |client| client.undelete(id, since).await)
            .await
            .map(|messages| messages as u64)
    }

    /// Asks the server how much room the account's files take, and how much it has.
    pub async fn usage(&self) -> Result<Usage> {
        let usage = self.call(async |client| client.usage().await).await?;
        Ok(Usage {
            used_bytes: usage.used_bytes,
            quota_bytes: usage.quota_bytes,
        })
    }

    /// What a logout or an erasure would cost now. It reads the device only.
    pub async fn leaving(&self) -> Result<Leaving> {
        let leaving = self.call(async |client| client.leaving().await).await?;
        Ok(Leaving {
            unsent: leaving.unsent as u64,
            other_devices: leaving.other_devices as u64,
            has_way_back: leaving.has_way_back,
            deletes_account: leaving.deletes_account,
            pending: leaving.pending.map(Into::into),
        })
    }

    /// The messages of a removed device of this account that nobody vouches for, oldest first.
    pub async fn unconfirmed(&self, device: String) -> Result<Vec<Message>> {
        let id = parse_id(&device, "device")?;
        self.call(async move |client| client.unconfirmed(id).await)
            .await
            .map(each)
    }

    /// Tells each chat that these of `unconfirmed`, and the device's earlier ones there, are the
    /// user's own.
    pub async fn vouch(&self, device: String, shown: Vec<Message>) -> Result<()> {
        let id = parse_id(&device, "device")?;
        let shown: HashSet<_> = shown
            .into_iter()
            .map(|it| (it.conversation, it.seq))
            .collect();
        self.call(async move |client| {
            let mut messages = client.unconfirmed(id).await?;
            messages.retain(|it| shown.contains(&(it.conversation.to_string(), it.seq)));
            client.vouch(id, &messages).await
        })
        .await
    }

    /// Sends what is queued, removes this device from its account, and deletes its database.
    pub async fn logout(&self) -> Result<()> {
        self.call(async |client| client.logout().await).await
    }

    /// Closes the device and deletes its database, as if it were lost. It needs no server, and
    /// sends nothing.
    pub async fn erase(&self) -> Result<()> {
        self.call(async |client| client.erase().await).await
    }

    /// Every security notice, oldest first.
    pub async fn notices(&self) -> Result<Vec<Notice>> {
        self.call(async |client| client.notices().await)
            .await
            .map(each)
    }

    /// The security notices that are still true and that the user has not dismissed, oldest first.
    pub async fn open_notices(&self) -> Result<Vec<Notice>> {
        self.call(async |client| client.open_notices().await)
            .await
            .map(each)
    }

    /// Takes a notice out of `open_notices`.
    pub async fn dismiss_notice(&self, id: u64) -> Result<()> {
        self.call(async move |client| client.dismiss_notice(id).await)
            .await
    }

    /// The security notices that have not been shown. They count as shown from now on.
    pub async fn take_notices(&self) -> Result<Vec<Notice>> {
        self.call(async |client| client.take_notices().await)
            .await
            .map(each)
    }
}
