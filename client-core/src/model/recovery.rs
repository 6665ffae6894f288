//! The account's recovery methods, and changes to them. The secrets themselves are in `secret`.

use std::{fmt, time::SystemTime};

use heirloom_protocol::HolderId as DeviceId;
use zeroize::Zeroizing;

use crate::model::{
    claim::PendingClaim,
    shares::{NewShareSet, ShareRole, ShareSet},
};

/// A change that a stolen device must not be able to make at once.
#[derive(Clone)]
#[non_exhaustive]
pub enum RecoveryChange {
    /// Makes a code, in place of any earlier one. It is then [`Client::unsaved_code`].
    NewCode,
    /// Sets a passphrase, in place of any earlier one. [`RecoveryChange::set_passphrase`] makes
    /// this.
    #[non_exhaustive]
    SetPassphrase(Zeroizing<String>),
    /// Removes the passphrase.
    RemovePassphrase,
    /// Ends the account for good. Once that is done, this device's database is deleted too.
    DeleteAccount,
    /// Makes a set of shares, in place of any earlier one of its role.
    ///
    /// Tell the user first that enough shares and the server's operator together can read
    /// everything at once, and that everyone in their chats needs a current version from now on.
    SetShares(NewShareSet),
    /// Removes the set of this role.
    RemoveShares(ShareRole),
}

impl RecoveryChange {
    /// Sets this passphrase.
    pub fn set_passphrase(passphrase: &str) -> Self {
        Self::SetPassphrase(Zeroizing::new(passphrase.into()))
    }
}

impl fmt::Debug for RecoveryChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RecoveryChange(..)")
    }
}

/// Whether a change holds yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecoveryOutcome {
    /// It holds.
    Done,
    /// Until then only the earlier secrets work. From then on a new code or passphrase works, even
    /// with no device left. A set of shares, a removal or a deletion happens only when this device
    /// next catches up after that time.
    #[non_exhaustive]
    Pending {
        /// When the wait ends.
        ready_at: SystemTime,
    },
}

/// A change that a device has asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingChange {
    /// The device that asked.
    pub device: DeviceId,
    /// What it asked for, such as "replace the recovery code".
    pub what: String,
    /// When the wait ends, unless it is cancelled.
    pub ready_at: SystemTime,
    /// Whether it brings a new recovery code, which works from then on.
    pub adds_code: bool,
    /// Whether it happens only if that device is online after the wait. A new code or passphrase
    /// needs no device.
    pub needs_device: bool,
}

/// How the account can be recovered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecoveryStatus {
    /// When the recovery code was made, if there is one that works.
    pub code_since: Option<SystemTime>,
    /// When the passphrase was set, if there is one that works.
    pub passphrase_since: Option<SystemTime>,
    /// Methods that were set, and would not restore the account now.
    pub broken: Vec<BrokenMethod>,
    /// Changes that devices have asked for on their word alone.
    pub pending: Vec<PendingChange>,
    /// Wrong passphrases tried, over the account's life.
    pub failed_tries: u32,
    /// When the code last passed [`Client::check_recovery`], on any device.
    pub code_tried_at: Option<SystemTime>,
    /// The same for the passphrase.
    pub passphrase_tried_at: Option<SystemTime>,
    /// The guardians, unless there are none or their set is among the `broken`.
    pub guardians: Option<ShareSet>,
    /// The same for the heir.
    pub heir: Option<ShareSet>,
    /// Those who wait to be let in with shares. [`Client::cancel_recovery_changes`] stops them.
    pub claims: Vec<PendingClaim>,
    /// What to do next, the urgent first.
    pub advice: Vec<Advice>,
}

impl RecoveryStatus {
    /// Whether any secret restores the account now.
    pub fn has_way_back(&self) -> bool {
        self.code_since.is_some() || self.passphrase_since.is_some()
    }
}

/// A recovery method that does not work.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BrokenMethod {
    /// `code`, `passphrase`, `guardians` or `heir`.
    pub method: &'static str,
    /// Why, and what to do.
    pub message: String,
}

/// One finding of the recovery check-up.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Advice {
    /// A name that never changes, such as `one_way_back`.
    pub code: &'static str,
    /// What was found, and what to do.
    pub message: String,
    /// Whether something that the user relies on would fail today. The rest are reminders.
    pub is_urgent: bool,
}
