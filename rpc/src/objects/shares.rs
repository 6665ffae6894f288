//! Guardians and heirs: the account's sets, the shares that it holds for others, and claims.

use heirloom_client_core::{self as sdk, DeviceId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list;
use crate::{Id, Secret, Time};

/// What a set of shares is for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ShareRole {
    /// Enough of them give the account back to its owner.
    Guardians,
    /// Enough of them let someone read and export, and never write.
    Heir,
}

impl From<sdk::ShareRole> for ShareRole {
    fn from(role: sdk::ShareRole) -> Self {
        match role {
            sdk::ShareRole::Heir => Self::Heir,
            _ => Self::Guardians,
        }
    }
}

impl From<ShareRole> for sdk::ShareRole {
    fn from(role: ShareRole) -> Self {
        match role {
            ShareRole::Guardians => Self::Guardians,
            ShareRole::Heir => Self::Heir,
        }
    }
}

/// One of this account's sets.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ShareSet {
    /// When it was made.
    pub since: Time,
    /// How many shares start the wait.
    pub needed: usize,
    /// The accounts that were given a share.
    pub guardians: Vec<Guardian>,
    /// How many shares were printed.
    pub sheets: usize,
    /// How long a claim waits.
    pub wait_seconds: u64,
    /// When one of its sheets was last checked.
    pub tried_at: Option<Time>,
    /// Whether enough shares are on sheets, or with guardians who have confirmed them.
    pub enough: bool,
}

impl From<&sdk::ShareSet> for ShareSet {
    fn from(set: &sdk::ShareSet) -> Self {
        Self {
            since: Time(set.since),
            needed: set.needed,
            guardians: list(&set.guardians),
            sheets: set.sheets,
            wait_seconds: set.wait.as_secs(),
            tried_at: set.tried_at.map(Time),
            enough: set.has_enough(),
        }
    }
}

/// An account that was given one of this account's shares.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Guardian {
    /// Their name.
    pub name: String,
    /// `holds`, `unconfirmed`, `declined`, `cannot_open` or `gone`.
    pub state: &'static str,
    /// The same in words, which follow the name.
    pub message: &'static str,
    /// When one of their devices last said so.
    pub answered_at: Option<Time>,
}

impl From<&sdk::Guardian> for Guardian {
    fn from(guardian: &sdk::Guardian) -> Self {
        Self {
            name: guardian.person.name.clone(),
            state: guardian.state.code(),
            message: guardian.state.meaning(),
            answered_at: guardian.answered_at.map(Time),
        }
    }
}

/// A share to print.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ShareSheet {
    /// What its set is for.
    pub role: ShareRole,
    /// Its number, from 1.
    pub number: usize,
    /// How many shares the set has.
    pub count: usize,
    /// When the set was made.
    pub since: Time,
    /// The share.
    pub share: Secret,
    /// Its QR code: rows of `1` for dark and `0` for light.
    pub qr: Vec<Secret>,
    /// The sheet's heading.
    pub title: &'static str,
    /// What it can and cannot do.
    pub paragraphs: Vec<String>,
    /// The whole sheet, to save or print.
    pub text: Secret,
}

/// A share that was found to be its set's own.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AddedShare {
    /// What its set is for.
    pub role: ShareRole,
    /// Its number, from 1.
    pub number: usize,
    /// Whether the device had it already.
    pub repeat: bool,
    /// The typo that was repaired in it, for the user to correct in their copy.
    pub repair: Option<String>,
}

impl From<&sdk::AddedShare> for AddedShare {
    fn from(added: &sdk::AddedShare) -> Self {
        Self {
            role: added.role.into(),
            number: added.number,
            repeat: added.is_repeat,
            repair: added.repair.clone(),
        }
    }
}

/// A share that this account holds for someone else.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct HeldShare {
    /// Whose it is.
    pub name: String,
    /// What its set is for.
    pub role: ShareRole,
    /// When the set was made.
    pub since: Time,
    /// How many shares start the wait.
    pub needed: usize,
    /// How many shares the set has.
    pub count: usize,
    /// Whether it opens on this device.
    pub opens: bool,
}

impl From<&sdk::HeldShare> for HeldShare {
    fn from(held: &sdk::HeldShare) -> Self {
        Self {
            name: held.owner.name.clone(),
            role: held.role.into(),
            since: Time(held.since),
            needed: held.needed,
            count: held.count,
            opens: held.opens,
        }
    }
}

/// Someone has shown enough of this account's shares, and waits to be let in.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PendingClaim {
    /// Which set the shares are of.
    pub role: ShareRole,
    /// The device or reader that would be let in.
    pub device: Id<DeviceId>,
    /// The link code that it shows.
    pub link_code: String,
    /// When the wait ends.
    pub ready_at: Time,
}

impl From<&sdk::PendingClaim> for PendingClaim {
    fn from(claim: &sdk::PendingClaim) -> Self {
        Self {
            role: claim.role.into(),
            device: Id(claim.device),
            link_code: claim.link_code.clone(),
            ready_at: Time(claim.ready_at),
        }
    }
}

/// The claim that this device makes. Give these to `claim` to go on with it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OwnClaim {
    /// The server's address.
    pub server: String,
    /// The account's name.
    pub name: String,
    /// Which set the shares are of.
    pub role: ShareRole,
    /// What the account's other devices will call this one.
    pub device_name: String,
}

impl From<&sdk::ClaimRequest> for OwnClaim {
    fn from(request: &sdk::ClaimRequest) -> Self {
        Self {
            server: request.server.clone(),
            name: request.name.clone(),
            role: request.role.into(),
            device_name: request.device_name.clone(),
        }
    }
}

/// How far this device's claim has come.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ClaimProgress {
    /// The share that the call gave, if it gave one.
    pub added: Option<AddedShare>,
    /// What comes next.
    pub step: ClaimStep,
}

/// What comes next in a claim.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum ClaimStep {
    /// Shares are lacking. Call again every few seconds.
    Gathering {
        /// What to read out to each guardian.
        link_code: String,
        /// Its QR code: rows of `1` for dark and `0` for light.
        qr: Vec<Secret>,
        /// How many good shares the device has.
        have: usize,
        /// How many it needs, from the first good share on.
        needed: Option<usize>,
        /// Sentences that name each guardian whose share is wrong, or who cannot help.
        problems: Vec<String>,
    },
    /// There are enough, and the account's devices have been told.
    Waiting {
        /// When to call again.
        ready_at: Time,
    },
    /// The device has its account.
    Restored,
}
