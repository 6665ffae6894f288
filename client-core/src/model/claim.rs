//! Getting into an account with shares, as the new device and the account's own devices see it.

use std::time::SystemTime;

use heirloom_protocol::HolderId as DeviceId;

use crate::model::shares::ShareRole;

/// Which account to get back through guardians, or to read as its heir.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct ClaimRequest {
    /// The server's address.
    pub server: String,
    /// The account's name.
    pub name: String,
    /// Which of its sets the shares are of.
    pub role: ShareRole,
    /// What the account's other devices call this one.
    pub device_name: String,
    pub(crate) removes_others: bool,
}

impl ClaimRequest {
    /// For the account called `name` on the server at this address.
    pub fn new(server: &str, name: &str, role: ShareRole) -> Self {
        Self {
            server: server.into(),
            name: name.into(),
            role,
            device_name: "device".into(),
            removes_others: false,
        }
    }

    /// What the account's other devices call this one. The server cannot read it.
    pub fn device_name(self, name: &str) -> Self {
        Self {
            device_name: name.into(),
            ..self
        }
    }

    /// Through guardians only: every other device and recovery method goes too.
    pub fn remove_others(self) -> Self {
        Self {
            removes_others: true,
            ..self
        }
    }
}

/// A share that was found to be the set's own.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddedShare {
    /// What its set is for.
    pub role: ShareRole,
    /// Its number in the set, from 1.
    pub number: usize,
    /// Whether the device had it already, so that it counts only once.
    pub is_repeat: bool,
    /// The typo that was repaired. Tell the user, so that they correct their copy.
    pub repair: Option<String>,
}

/// A claim that lacks shares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gathering {
    /// What to read out to each guardian. It is no secret, and changes after a week.
    pub link_code: String,
    /// How many good shares the device has.
    pub have: usize,
    /// How many it needs. That is known from the first good share on.
    pub needed: Option<usize>,
    /// Sentences that name each guardian whose share is wrong, or who cannot help.
    pub problems: Vec<String>,
}

/// Someone has shown enough of this account's shares, and waits to be let in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingClaim {
    /// Which set the shares are of.
    pub role: ShareRole,
    /// The device or reader that would be let in.
    pub device: DeviceId,
    /// The link code that it shows.
    pub link_code: String,
    /// When the wait ends, unless it is cancelled.
    pub ready_at: SystemTime,
}
