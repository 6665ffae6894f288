//! The account, its devices and its security notices.

use heirloom_client_core::{self as sdk, AccountId, Client, ConversationId, DeviceId};
use schemars::JsonSchema;
use serde::Serialize;

use super::list;
use crate::{Id, Time};

/// Whose device this is.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Identity {
    /// The account's name.
    pub name: String,
    /// The account's id.
    pub account: Id<AccountId>,
    /// This device's id.
    pub device: Id<DeviceId>,
    /// The server's address.
    pub server: String,
}

impl From<&Client> for Identity {
    fn from(client: &Client) -> Self {
        Self {
            name: client.name().into(),
            account: Id(client.account()),
            device: Id(client.device()),
            server: client.server_url(),
        }
    }
}

/// A device of this account.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Device {
    /// Its id.
    pub device: Id<DeviceId>,
    /// What it called itself.
    pub name: String,
    /// Whether it is the one asking.
    pub this: bool,
    /// When it was added.
    pub added_at: Time,
    /// When the server last heard from it, to within five minutes.
    pub last_seen: Option<Time>,
    /// Whether it is an heir's reader, which only reads.
    pub reader: bool,
}

impl From<&sdk::Device> for Device {
    fn from(device: &sdk::Device) -> Self {
        Self {
            device: Id(device.id),
            name: device.name.clone(),
            this: device.is_this,
            added_at: Time(device.added_at),
            last_seen: device.last_seen.map(Time),
            reader: device.is_reader,
        }
    }
}

/// The account's devices.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Devices {
    /// Those that can read, oldest first.
    pub active: Vec<Device>,
    /// Removed ones that have left something for the user to decide.
    pub doubted: Vec<DoubtedDevice>,
}

/// A removed device, and what it has left for the user to decide.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DoubtedDevice {
    /// The device.
    #[serde(flatten)]
    pub device: Device,
    /// How many of its messages are unconfirmed.
    pub unconfirmed: usize,
    /// How many messages it deleted for this account.
    pub deleted: usize,
}

/// A device that was let in.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Approved {
    /// Its id.
    pub device: Id<DeviceId>,
    /// What it calls itself.
    pub name: String,
}

/// What a removed device leaves behind.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Removal {
    /// Its id.
    pub device: Id<DeviceId>,
    /// Its name.
    pub name: String,
    /// The devices that it added, and that are still active.
    pub added_devices: Vec<Device>,
    /// The people whom it added to groups, and who are still there.
    pub added_members: Vec<AddedMember>,
    /// How many of its messages are now unconfirmed.
    pub unconfirmed: usize,
    /// The ids of the devices that are gone.
    pub removed: Vec<Id<DeviceId>>,
    /// How many messages it deleted for this account.
    pub deleted: usize,
}

impl From<&sdk::Removal> for Removal {
    fn from(removal: &sdk::Removal) -> Self {
        Self {
            device: Id(removal.device.id),
            name: removal.device.name.clone(),
            added_devices: list(&removal.added_devices),
            added_members: list(&removal.added_members),
            unconfirmed: removal.unconfirmed,
            removed: vec![Id(removal.device.id)],
            deleted: removal.deleted,
        }
    }
}

/// A removal, with the settings that the user should look over.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RemovalReview {
    /// The removal.
    #[serde(flatten)]
    pub removal: Removal,
    /// What was verified, trusted, blocked or muted on other devices, as sentences.
    pub choices: Vec<String>,
}

/// Someone whom a removed device added to a group.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AddedMember {
    /// The group.
    pub conversation: Id<ConversationId>,
    /// Their name.
    pub name: String,
}

impl From<&sdk::AddedMember> for AddedMember {
    fn from(added: &sdk::AddedMember) -> Self {
        Self {
            conversation: Id(added.conversation),
            name: added.person.name.clone(),
        }
    }
}

/// What an undeletion brought back.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Undeleted {
    /// How many messages.
    pub messages: usize,
}

/// Something that the account's owner should know.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Notice {
    /// A code, such as `device_added`.
    pub kind: &'static str,
    /// What happened, and what to do.
    pub message: String,
    /// When this device learned of it.
    pub at: Time,
}

impl From<&sdk::Notice> for Notice {
    fn from(notice: &sdk::Notice) -> Self {
        Self {
            kind: notice.kind.code(),
            message: notice.message.clone(),
            at: Time(notice.at),
        }
    }
}

/// A notice that is still true, and that the user has not dismissed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OpenNotice {
    /// The notice.
    #[serde(flatten)]
    pub notice: Notice,
    /// Names it in `dismiss_notices`.
    pub id: u64,
}

impl From<&sdk::Notice> for OpenNotice {
    fn from(notice: &sdk::Notice) -> Self {
        Self {
            notice: notice.into(),
            id: notice.id,
        }
    }
}

/// How much room the account's files take on the server.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Usage {
    /// The sealed size of what it has sent, and not deleted for everyone.
    pub used_bytes: u64,
    /// A file that would take it past this is refused.
    pub quota_bytes: u64,
}

impl From<sdk::Usage> for Usage {
    fn from(usage: sdk::Usage) -> Self {
        Self {
            used_bytes: usage.used_bytes,
            quota_bytes: usage.quota_bytes,
        }
    }
}
