//! The recovery code and the passphrase: their status, their sheet, and changing them.

use std::{sync::Arc, time::Duration};

use heirloom_client_core::{self as sdk, Client, ErrorKind, RecoverySecret};
use schemars::JsonSchema;
use serde::Deserialize;
use zeroize::Zeroizing;

use super::{NoParams, qr_code, refresh, while_refreshing};
use crate::{
    Failure, Result, Secret, Time,
    objects::{Accepted, RecoveryOutcome, RecoveryStatus, ShareRole, Sheet},
    session::Session,
    subscription::Updates,
    words,
};

pub(crate) async fn recovery_status(session: Arc<Session>, _: NoParams) -> Result<RecoveryStatus> {
    refresh(&session.client()?).await;
    stored_status(&session).await
}

pub(crate) async fn watch_recovery_status(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<RecoveryStatus>,
) -> Result {
    while_refreshing(&session, updates.poll(|| stored_status(&session))).await
}

async fn stored_status(session: &Session) -> Result<RecoveryStatus> {
    Ok((&session.client()?.recovery_status().await?).into())
}

pub(crate) async fn sheet(session: Arc<Session>, _: NoParams) -> Result<Sheet> {
    let client = session.client()?;
    let code = unsaved_code(&client).await?;
    let ready_at = words::pending_until(&client).await?;
    Ok(Sheet {
        qr: qr_code(&code),
        text: words::sheet(&client, &code, ready_at).into(),
        code: code.into(),
        ready_at: ready_at.map(Time),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConfirmSheet {
    /// The user's copy of the code.
    code: Secret,
}

pub(crate) async fn confirm_sheet(session: Arc<Session>, params: ConfirmSheet) -> Result {
    let client = session.client()?;
    let code = unsaved_code(&client).await?;
    words::check_copy(params.code.expose_secret(), &code)?;
    Ok(client.code_was_saved().await?)
}

async fn unsaved_code(client: &Client) -> Result<Zeroizing<String>> {
    let Some(code) = client.unsaved_code().await? else {
        let advice = "this device no longer has the code; make a new one if it is lost";
        return Err(Failure::of_kind(ErrorKind::NotFound, advice));
    };
    Ok(code.expose_secret())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CheckRecovery {
    /// The recovery code or the passphrase.
    secret: Secret,
}

pub(crate) async fn check_recovery(
    session: Arc<Session>,
    params: CheckRecovery,
) -> Result<Accepted> {
    let client = session.client()?;
    let secret = code_or_passphrase(&client, &params.secret)?;
    client.check_recovery(&secret).await?;
    Ok(Accepted {
        repair: secret.repair().map(String::from),
    })
}

pub(super) fn code_or_passphrase(client: &Client, typed: &Secret) -> sdk::Result<RecoverySecret> {
    RecoverySecret::code_or_passphrase(client.name(), typed.expose_secret())
}

/// A change that a stolen device must not be able to make at once.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum RecoveryChange {
    NewCode,
    SetPassphrase(Secret),
    RemovePassphrase,
    DeleteAccount,
    SetShares(NewShareSet),
    RemoveShares(ShareRole),
}

/// A set with a share for each guardian and for each sheet. Show the user `share_costs` first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewShareSet {
    role: ShareRole,
    /// How many shares start the wait.
    needed: usize,
    /// The names of the accounts that get a share.
    #[serde(default)]
    guardians: Vec<String>,
    /// How many shares to print. `share_sheets` then has them.
    #[serde(default)]
    sheets: usize,
    /// By default the server's recovery delay, and four times that for an heir.
    wait_seconds: Option<u64>,
}

impl From<&NewShareSet> for sdk::NewShareSet {
    fn from(params: &NewShareSet) -> Self {
        let mut set = Self::new(params.role.into(), params.needed).sheets(params.sheets);
        for name in &params.guardians {
            set = set.guardian(name);
        }
        match params.wait_seconds {
            Some(seconds) => set.wait(Duration::from_secs(seconds)),
            None => set,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChangeRecovery {
    change: RecoveryChange,
    /// The current code or passphrase. Without it, the change waits.
    proof: Option<Secret>,
}

pub(crate) async fn change_recovery(
    session: Arc<Session>,
    params: ChangeRecovery,
) -> Result<RecoveryOutcome> {
    let client = session.client()?;
    let proof = match &params.proof {
        Some(typed) => Some(code_or_passphrase(&client, typed)?),
        None => None,
    };
    let change = match &params.change {
        RecoveryChange::NewCode => sdk::RecoveryChange::NewCode,
        RecoveryChange::SetPassphrase(new) => {
            sdk::RecoveryChange::set_passphrase(new.expose_secret())
        }
        RecoveryChange::RemovePassphrase => sdk::RecoveryChange::RemovePassphrase,
        RecoveryChange::DeleteAccount => sdk::RecoveryChange::DeleteAccount,
        RecoveryChange::SetShares(set) => sdk::RecoveryChange::SetShares(set.into()),
        RecoveryChange::RemoveShares(role) => sdk::RecoveryChange::RemoveShares((*role).into()),
    };
    let outcome = RecoveryOutcome::from(&client.change_recovery(change, proof.as_ref()).await?);
    if matches!(params.change, RecoveryChange::DeleteAccount) && outcome.ready_at.is_none() {
        session.service.forget();
    }
    Ok(outcome)
}

pub(crate) async fn cancel_recovery_changes(session: Arc<Session>, _: NoParams) -> Result {
    Ok(session.client()?.cancel_recovery_changes().await?)
}
