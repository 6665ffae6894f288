//! The recovery code and the passphrase.

use std::{sync::Arc, time::SystemTime};

use zeroize::Zeroizing;

use crate::{
    client::Client,
    each,
    error::Result,
    sdk,
    secrets::{RecoverySecret, SecretCode},
    shares::{PendingClaim, ShareSet},
};

/// How the account can be recovered.
#[derive(uniffi::Record)]
pub struct RecoveryStatus {
    /// When the recovery code was made, if there is one that works.
    pub code_since: Option<SystemTime>,
    /// When the passphrase was set, if there is one that works.
    pub passphrase_since: Option<SystemTime>,
    /// Changes that devices have asked for on their word alone.
    pub pending: Vec<PendingChange>,
    /// Wrong passphrases tried, over the account's life.
    pub failed_tries: u32,
    /// For each method that was set and does not work: why, and what to do, in English.
    pub broken: Vec<String>,
    /// When the code last passed `check_recovery`, on any device.
    #[uniffi(default)]
    pub code_tried_at: Option<SystemTime>,
    /// The same for the passphrase.
    #[uniffi(default)]
    pub passphrase_tried_at: Option<SystemTime>,
    /// The guardians, unless there are none or their set is broken.
    #[uniffi(default)]
    pub guardians: Option<ShareSet>,
    /// The same for the heir.
    #[uniffi(default)]
    pub heir: Option<ShareSet>,
    /// Those who wait to be let in with shares. `cancel_recovery_changes` stops them.
    #[uniffi(default)]
    pub claims: Vec<PendingClaim>,
    /// What to do next, the urgent first.
    #[uniffi(default)]
    pub advice: Vec<Advice>,
}

/// One finding of the recovery check-up.
#[derive(uniffi::Record)]
pub struct Advice {
    /// Such as `one_way_back`. Later versions add more.
    pub code: String,
    /// What was found and what to do, in English.
    pub message: String,
    /// Whether something that the user relies on would fail today. The rest are reminders.
    pub is_urgent: bool,
}

impl From<sdk::Advice> for Advice {
    fn from(it: sdk::Advice) -> Self {
        Self {
            code: it.code.into(),
            message: it.message,
            is_urgent: it.is_urgent,
        }
    }
}

/// A change that a device has asked for.
#[derive(uniffi::Record)]
pub struct PendingChange {
    /// The device that asked.
    pub device: String,
    /// What it asked for, in English.
    pub what: String,
    /// When the wait ends, unless it is cancelled.
    pub ready_at: SystemTime,
    /// Whether it happens only if that device is online after the wait. A new code or passphrase
    /// needs no device.
    pub needs_device: bool,
}

impl From<sdk::PendingChange> for PendingChange {
    fn from(it: sdk::PendingChange) -> Self {
        Self {
            device: it.device.to_string(),
            what: it.what,
            ready_at: it.ready_at,
            needs_device: it.needs_device,
        }
    }
}

/// Whether a change holds yet. With a current secret as `proof` it usually holds at once, and
/// otherwise after a wait.
#[derive(uniffi::Record)]
pub struct RecoveryOutcome {
    /// Whether it holds. Until it does, only the earlier secrets work.
    pub is_done: bool,
    /// A new secret works from this time. A removal or a deletion takes a `sync` on this device
    /// after it.
    pub ready_at: Option<SystemTime>,
}

#[uniffi::export]
impl Client {
    /// A new recovery code that the user has yet to save. The device keeps it until
    /// `code_was_saved`.
    pub async fn unsaved_code(&self) -> Result<Option<Arc<SecretCode>>> {
        let code = self
            .call(async |client| client.unsaved_code().await)
            .await?;
        Ok(code.map(|code| Arc::new(SecretCode(code.expose_secret()))))
    }

    /// Erases the code from the device, so that whoever steals the device does not get it.
    pub async fn code_was_saved(&self) -> Result<()> {
        self.call(async |client| client.code_was_saved().await)
            .await
    }

    /// The account's recovery methods and pending changes, as the device last learned them.
    pub async fn recovery_status(&self) -> Result<RecoveryStatus> {
        let sdk::RecoveryStatus {
            code_since,
            passphrase_since,
            pending,
            failed_tries,
            broken,
            code_tried_at,
            passphrase_tried_at,
            guardians,
            heir,
            claims,
            advice,
            ..
        } = self
            .call(async |client| client.recovery_status().await)
            .await?;
        Ok(RecoveryStatus {
            code_since,
            passphrase_since,
            pending: each(pending),
            failed_tries,
            broken: broken.into_iter().map(|it| it.message).collect(),
            code_tried_at,
            passphrase_tried_at,
            guardians: guardians.map(Into::into),
            heir: heir.map(Into::into),
            claims: each(claims),
            advice: each(advice),
        })
    }

    /// A drill: succeeds if `secret` would restore this account now. It enrols nothing.
    pub async fn check_recovery(&self, secret: Arc<RecoverySecret>) -> Result<()> {
        self.call(async move |client| client.check_recovery(&secret.0).await)
            .await
    }

    /// Makes a code, in place of any earlier one. It is then the `unsaved_code`.
    pub async fn replace_code(
        &self,
        proof: Option<Arc<RecoverySecret>>,
    ) -> Result<RecoveryOutcome> {
        self.change_recovery(sdk::RecoveryChange::NewCode, proof)
            .await
    }

    /// Sets a passphrase, in place of any earlier one.
    pub async fn set_passphrase(
        &self,
        passphrase: String,
        proof: Option<Arc<RecoverySecret>>,
    ) -> Result<RecoveryOutcome> {
        let change = sdk::RecoveryChange::set_passphrase(&Zeroizing::new(passphrase));
        self.change_recovery(change, proof).await
    }

    /// Removes the passphrase.
    pub async fn remove_passphrase(
        &self,
        proof: Option<Arc<RecoverySecret>>,
    ) -> Result<RecoveryOutcome> {
        self.change_recovery(sdk::RecoveryChange::RemovePassphrase, proof)
            .await
    }

    /// Ends the account for good. Once that is done, this device's database is deleted too.
    pub async fn delete_account(
        &self,
        proof: Option<Arc<RecoverySecret>>,
    ) -> Result<RecoveryOutcome> {
        self.change_recovery(sdk::RecoveryChange::DeleteAccount, proof)
            .await
    }

    /// Cancels every claim, and every pending change of recovery, whichever device asked.
    pub async fn cancel_recovery_changes(&self) -> Result<()> {
        self.call(async |client| client.cancel_recovery_changes().await)
            .await
    }
}

impl Client {
    pub(crate) async fn change_recovery(
        &self,
        change: sdk::RecoveryChange,
        proof: Option<Arc<RecoverySecret>>,
    ) -> Result<RecoveryOutcome> {
        let proof = proof.map(|proof| proof.0.clone());
        let outcome = self
            .call(async move |client| client.change_recovery(change, proof.as_ref()).await)
            .await?;
        let ready_at = if let sdk::RecoveryOutcome::Pending { ready_at, .. } = outcome {
            Some(ready_at)
        } else {
            None
        };
        Ok(RecoveryOutcome {
            is_done: outcome == sdk::RecoveryOutcome::Done,
            ready_at,
        })
    }
}
