//! The account's devices, and what removing one or leaving with one involves.

use std::time::SystemTime;

use heirloom_protocol::{ConversationId, HolderId as DeviceId};

use crate::model::{contact::Person, recovery::PendingChange};

/// A device of this account.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// Its id.
    pub id: DeviceId,
    /// What it called itself.
    pub name: String,
    /// Whether it is the one asking.
    pub is_this: bool,
    /// Whether a recovery secret let it in. Any other made the account, or was linked.
    pub is_restored: bool,
    /// Whether it is an heir's reader, which only reads.
    pub is_reader: bool,
    /// When it was added, by the clock of whoever added it.
    pub added_at: SystemTime,
    /// When the server last heard from it, to within five minutes, on the server's word.
    pub last_seen: Option<SystemTime>,
}

/// What a removed device leaves behind, for the user to look at.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removal {
    /// The device that is gone.
    pub device: Device,
    /// Devices that it added, directly or through others, and that are still active.
    pub added_devices: Vec<Device>,
    /// People whom it or those devices added to groups, and who are still there.
    pub added_members: Vec<AddedMember>,
    /// How many of its messages are now unconfirmed. See [`Client::unconfirmed`].
    pub unconfirmed: usize,
    /// How many messages it deleted for this account, with the devices that it added and that are
    /// gone. [`Client::undelete`] brings them back.
    pub deleted: usize,
    /// What was verified, trusted, blocked or muted on it or on any other device but this one, as
    /// sentences.
    pub choices: Vec<String>,
}

/// Someone whom a removed device added to a group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddedMember {
    /// The group.
    pub conversation: ConversationId,
    /// Who.
    pub person: Person,
}

/// What a restore that removed all other devices did and found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TakeBack {
    /// The devices that are gone.
    pub removed: Vec<Device>,
    /// How many messages they had deleted for this account. [`Client::undelete`] brings them back.
    pub deleted: usize,
}

/// What is at stake if this device logs out or is wiped now. Tell the user first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaving {
    /// How many messages are queued or have failed. They exist nowhere else.
    pub unsent: usize,
    /// How many other devices the account lists. A device that was wiped or lost is still listed.
    pub other_devices: usize,
    /// Whether a recovery code or passphrase works now.
    pub has_way_back: bool,
    /// Whether a logout deletes the account, because nothing else holds it.
    pub deletes_account: bool,
    /// This device's own request. It keeps the device from logging out.
    pub pending: Option<PendingChange>,
    /// Whether the newest recovery code has yet to be saved. It keeps the device from logging out.
    pub has_unsaved_code: bool,
    /// Whether the account is deleted, so that this device has the last copy of its history.
    pub is_last_copy: bool,
}

/// How much room the account's files take on the server, on the server's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The sealed size of what it has sent, and not deleted for everyone.
    pub used_bytes: u64,
    /// A file that would take it past this is refused.
    pub quota_bytes: u64,
}
