//! Guardians and heirs, for the account's owner and for a guardian. A `role` is `guardians` or
//! `heir`.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use zeroize::Zeroizing;

use crate::{
    client::Client,
    contacts::Person,
    each,
    error::{HeirloomError, Result},
    linking::Once,
    recovery::RecoveryOutcome,
    runtime::run,
    sdk,
    secrets::{RecoverySecret, SecretCode},
};

pub(crate) fn parse_role(role: &str) -> Result<sdk::ShareRole> {
    let known = [sdk::ShareRole::Guardians, sdk::ShareRole::Heir];
    known
        .into_iter()
        .find(|it| it.code() == role)
        .ok_or_else(|| {
            let advice = "a role is `guardians` or `heir`";
            HeirloomError::new(sdk::ErrorKind::BadInput.code(), advice)
        })
}

/// One of this account's sets.
#[derive(uniffi::Record)]
pub struct ShareSet {
    /// When it was made.
    pub since: SystemTime,
    /// How many shares start the wait.
    pub needed: u32,
    /// The accounts that were given a share.
    pub guardians: Vec<Guardian>,
    /// How many shares were printed.
    pub sheets: u32,
    /// How long a claim waits.
    pub wait: Duration,
    /// When one of its sheets last passed `check_share`.
    pub tried_at: Option<SystemTime>,
    /// Whether enough shares are on sheets, or with guardians who have confirmed them.
    pub has_enough: bool,
}

impl From<sdk::ShareSet> for ShareSet {
    fn from(it: sdk::ShareSet) -> Self {
        Self {
            has_enough: it.has_enough(),
            since: it.since,
            needed: it.needed as u32,
            guardians: each(it.guardians),
            sheets: it.sheets as u32,
            wait: it.wait,
            tried_at: it.tried_at,
        }
    }
}

/// An account that was given one of this account's shares.
#[derive(uniffi::Record)]
pub struct Guardian {
    /// Who.
    pub person: Person,
    /// `holds`, `unconfirmed`, `declined`, `cannot_open` or `gone`.
    pub state: String,
    /// When one of their devices last said so.
    pub answered_at: Option<SystemTime>,
}

impl From<sdk::Guardian> for Guardian {
    fn from(it: sdk::Guardian) -> Self {
        Self {
            person: it.person.into(),
            state: it.state.code().into(),
            answered_at: it.answered_at,
        }
    }
}

/// Someone has shown enough of this account's shares, and waits to be let in.
#[derive(uniffi::Record)]
pub struct PendingClaim {
    /// Which set the shares are of.
    pub role: String,
    /// The link code that the new device shows.
    pub link_code: String,
    /// When the wait ends, unless it is cancelled.
    pub ready_at: SystemTime,
}

impl From<sdk::PendingClaim> for PendingClaim {
    fn from(it: sdk::PendingClaim) -> Self {
        Self {
            role: it.role.code().into(),
            link_code: it.link_code,
            ready_at: it.ready_at,
        }
    }
}

/// A share to print.
#[derive(uniffi::Record)]
pub struct ShareSheet {
    /// What its set is for.
    pub role: String,
    /// The share.
    pub share: Arc<SecretCode>,
    /// Its number, from 1.
    pub number: u32,
    /// How many shares the set has.
    pub count: u32,
    /// How many of them start the wait.
    pub needed: u32,
    /// How long a claim waits.
    pub wait: Duration,
    /// When the set can be completed, if it is pending.
    pub pending_until: Option<SystemTime>,
}

impl From<sdk::ShareSheet> for ShareSheet {
    fn from(it: sdk::ShareSheet) -> Self {
        Self {
            role: it.role.code().into(),
            share: Arc::new(SecretCode(it.share)),
            number: it.number as u32,
            count: it.count as u32,
            needed: it.needed as u32,
            wait: it.wait,
            pending_until: it.pending_until,
        }
    }
}

/// A share that was found to be its set's own.
#[derive(uniffi::Record)]
pub struct AddedShare {
    /// What its set is for.
    pub role: String,
    /// Its number, from 1.
    pub number: u32,
    /// Whether the device had it already.
    pub is_repeat: bool,
    /// The typo that was repaired. Tell the user, so that they correct their copy.
    pub repair: Option<String>,
}

impl From<sdk::AddedShare> for AddedShare {
    fn from(it: sdk::AddedShare) -> Self {
        Self {
            role: it.role.code().into(),
            number: it.number as u32,
            is_repeat: it.is_repeat,
            repair: it.repair,
        }
    }
}

/// A share that this account holds for someone else.
#[derive(uniffi::Record)]
pub struct HeldShare {
    /// Whose it is.
    pub owner: Person,
    /// What its set is for.
    pub role: String,
    /// When the set was made.
    pub since: SystemTime,
    /// How many shares start the wait.
    pub needed: u32,
    /// How many shares the set has.
    pub count: u32,
    /// Whether it opens on this device.
    pub opens: bool,
}

impl From<sdk::HeldShare> for HeldShare {
    fn from(it: sdk::HeldShare) -> Self {
        Self {
            owner: it.owner.into(),
            role: it.role.code().into(),
            since: it.since,
            needed: it.needed as u32,
            count: it.count as u32,
            opens: it.opens,
        }
    }
}

/// A new device that asks a guardian for a share. Say what approving does, and ask whether the user
/// got the code by voice or face to face.
#[derive(uniffi::Object)]
pub struct ClaimApproval {
    share: sdk::HeldShare,
    approval: Once<sdk::ClaimApproval>,
}

#[uniffi::export]
impl ClaimApproval {
    /// The share that it asks for.
    pub fn share(&self) -> HeldShare {
        self.share.clone().into()
    }

    /// Gives the share to that device. It can be called once.
    pub async fn approve(&self) -> Result<()> {
        let approval = self.approval.take()?;
        run(move || approval.approve()).await
    }
}

#[uniffi::export]
impl Client {
    /// Whether this is an heir's reader, on which every call that would write fails.
    pub fn is_reader(&self) -> bool {
        self.0.is_reader()
    }

    /// Makes a set with a share for each of `guardians` and for each sheet, in place of any earlier
    /// one of its role. The sheets are then the `unsaved_sheets`.
    ///
    /// Tell the user first that enough shares and the server's operator together can read
    /// everything at once.
    #[uniffi::method(default(sheets = 0, wait = None, proof = None))]
    pub async fn set_shares(
        &self,
        role: String,
        needed: u32,
        guardians: Vec<String>,
        sheets: u32,
        wait: Option<Duration>,
        proof: Option<Arc<RecoverySecret>>,
    ) -> Result<RecoveryOutcome> {
        let mut set =
            sdk::NewShareSet::new(parse_role(&role)?, needed as usize).sheets(sheets as usize);
        for name in &guardians {
            set = set.guardian(name);
        }
        if let Some(wait) = wait {
            set = set.wait(wait);
        }
        self.change_recovery(sdk::RecoveryChange::SetShares(set), proof)
            .await
    }

    /// Removes the set of this role.
    pub async fn remove_shares(
        &self,
        role: String,
        proof: Option<Arc<RecoverySecret>>,
    ) -> Result<RecoveryOutcome> {
        let change = sdk::RecoveryChange::RemoveShares(parse_role(&role)?);
        self.change_recovery(change, proof).await
    }

    /// The shares that the user has yet to print. The device keeps them until `sheets_were_saved`.
    pub async fn unsaved_sheets(&self) -> Result<Vec<ShareSheet>> {
        self.call(async |client| client.unsaved_sheets().await)
            .await
            .map(each)
    }

    /// Erases those shares from the device.
    pub async fn sheets_were_saved(&self) -> Result<()> {
        self.call(async |client| client.sheets_were_saved().await)
            .await
    }

    /// A drill: succeeds if `typed` has a share of a set that works now. It starts no wait.
    pub async fn check_share(&self, typed: String) -> Result<AddedShare> {
        let typed = Zeroizing::new(typed);
        self.call(async move |client| client.check_share(&typed).await)
            .await
            .map(Into::into)
    }

    /// The shares that this account holds for others, as of the last catch-up.
    pub async fn held_shares(&self) -> Result<Vec<HeldShare>> {
        self.call(async |client| client.held_shares().await)
            .await
            .map(each)
    }

    /// Gives up, for good, each share that this account holds for `name`, who is told.
    pub async fn decline_shares(&self, name: String) -> Result<()> {
        self.call(async move |client| client.decline_shares(&name).await)
            .await
    }

    /// Looks up the device that shows this link code. Nothing is given before `approve`.
    pub async fn claim_approval(&self, name: String, link_code: String) -> Result<ClaimApproval> {
        let approval = self
            .call(async move |client| client.claim_approval(&name, &link_code).await)
            .await?;
        Ok(ClaimApproval {
            share: approval.share().clone(),
            approval: Once::new(approval),
        })
    }
}
