//! How the account can be recovered, and the codes that a user is shown.

use heirloom_client_core::{self as sdk, DeviceId};
use schemars::JsonSchema;
use serde::Serialize;

use super::{PendingClaim, ShareSet, list};
use crate::{Id, Secret, Time};

/// How the account can be recovered.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RecoveryStatus {
    /// Whether a recovery code works.
    pub code: bool,
    /// When it was made.
    pub code_since: Option<Time>,
    /// Whether a passphrase works.
    pub passphrase: bool,
    /// When it was set.
    pub passphrase_since: Option<Time>,
    /// The changes that are waiting.
    pub pending: Vec<PendingChange>,
    /// The methods that were set, and would not restore the account now.
    pub broken: Vec<BrokenMethod>,
    /// How many wrong passphrases were tried, over the account's life.
    pub failed_tries: u32,
    /// When the code was last checked, on any device.
    pub code_tried_at: Option<Time>,
    /// When the passphrase was last checked, on any device.
    pub passphrase_tried_at: Option<Time>,
    /// The guardians, unless there are none or their set is broken.
    pub guardians: Option<ShareSet>,
    /// The heir, unless there is none or that set is broken.
    pub heir: Option<ShareSet>,
    /// Those who wait to be let in with shares.
    pub claims: Vec<PendingClaim>,
    /// What to do next, the urgent first.
    pub advice: Vec<Advice>,
}

impl From<&sdk::RecoveryStatus> for RecoveryStatus {
    fn from(status: &sdk::RecoveryStatus) -> Self {
        Self {
            code: status.code_since.is_some(),
            code_since: status.code_since.map(Time),
            passphrase: status.passphrase_since.is_some(),
            passphrase_since: status.passphrase_since.map(Time),
            pending: list(&status.pending),
            broken: list(&status.broken),
            failed_tries: status.failed_tries,
            code_tried_at: status.code_tried_at.map(Time),
            passphrase_tried_at: status.passphrase_tried_at.map(Time),
            guardians: status.guardians.as_ref().map(Into::into),
            heir: status.heir.as_ref().map(Into::into),
            claims: list(&status.claims),
            advice: list(&status.advice),
        }
    }
}

/// One finding of the recovery check-up.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Advice {
    /// A code, such as `one_way_back`.
    pub kind: &'static str,
    /// What was found, and what to do.
    pub message: String,
    /// Whether something that the user relies on would fail today. The rest are reminders.
    pub urgent: bool,
}

impl From<&sdk::Advice> for Advice {
    fn from(advice: &sdk::Advice) -> Self {
        Self {
            kind: advice.code,
            message: advice.message.clone(),
            urgent: advice.is_urgent,
        }
    }
}

/// A change of recovery that waits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PendingChange {
    /// The device that asked.
    pub device: Id<DeviceId>,
    /// What it asked for, such as "replace the recovery code".
    pub change: String,
    /// When the wait ends.
    pub ready_at: Time,
    /// Whether it happens only if that device is online after the wait.
    pub needs_device: bool,
}

impl From<&sdk::PendingChange> for PendingChange {
    fn from(change: &sdk::PendingChange) -> Self {
        Self {
            device: Id(change.device),
            change: change.what.clone(),
            ready_at: Time(change.ready_at),
            needs_device: change.needs_device,
        }
    }
}

/// A recovery method that does not work.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BrokenMethod {
    /// `code`, `passphrase`, `guardians` or `heir`.
    pub method: &'static str,
    /// Why, and what to do.
    pub message: String,
}

impl From<&sdk::BrokenMethod> for BrokenMethod {
    fn from(broken: &sdk::BrokenMethod) -> Self {
        Self {
            method: broken.method,
            message: broken.message.clone(),
        }
    }
}

/// Whether a change of recovery holds yet.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RecoveryOutcome {
    /// `done` or `pending`.
    pub status: &'static str,
    /// When the wait ends, if it is pending.
    pub ready_at: Option<Time>,
}

impl From<&sdk::RecoveryOutcome> for RecoveryOutcome {
    fn from(outcome: &sdk::RecoveryOutcome) -> Self {
        match outcome {
            sdk::RecoveryOutcome::Pending { ready_at, .. } => Self {
                status: "pending",
                ready_at: Some(Time(*ready_at)),
            },
            _ => Self {
                status: "done",
                ready_at: None,
            },
        }
    }
}

/// A secret was accepted.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Accepted {
    /// The typo that was repaired in it, for the user to correct in their copy.
    pub repair: Option<String>,
}

/// A new recovery code, for the user to keep.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Sheet {
    /// The code.
    pub code: Secret,
    /// Its QR code: rows of `1` for dark and `0` for light.
    pub qr: Vec<Secret>,
    /// The whole sheet, to save or print.
    pub text: Secret,
    /// When the code starts to work, or null if it works already.
    pub ready_at: Option<Time>,
}

/// The one-time code that a new device shows.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LinkCode {
    /// The code.
    pub code: Secret,
    /// Its QR code: rows of `1` for dark and `0` for light.
    pub qr: Vec<Secret>,
}

/// What a logout or a wipe would cost.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Leaving {
    /// Sentences to show the user first.
    pub losses: Vec<String>,
    /// Whether a recovery code or passphrase works now.
    pub has_way_back: bool,
}
