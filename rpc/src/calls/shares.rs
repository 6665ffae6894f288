//! Share sheets, being someone's guardian, and getting an account with shares. Making and removing
//! a set are changes of recovery, in `recovery`.

use std::sync::Arc;

use heirloom_client_core::{self as sdk, Claim, ClaimRequest, ErrorKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{NoParams, qr_code, setup};
use crate::{
    Result, Secret, Time,
    objects::{
        AddedShare, Backfill, ClaimProgress, ClaimStep, HeldShare, ShareRole, ShareSheet, list,
    },
    session::Session,
    subscription::Updates,
    words,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ShareCosts {
    role: ShareRole,
    needed: usize,
}

pub(crate) async fn share_costs(_: Arc<Session>, params: ShareCosts) -> Result<Vec<String>> {
    Ok(words::shares::costs(params.role.into(), params.needed))
}

pub(crate) async fn share_sheets(session: Arc<Session>, _: NoParams) -> Result<Vec<ShareSheet>> {
    let client = session.client()?;
    let mut sheets = Vec::new();
    for sheet in client.unsaved_sheets().await? {
        sheets.push(ShareSheet {
            role: sheet.role.into(),
            number: sheet.number,
            count: sheet.count,
            since: Time(sheet.since),
            qr: qr_code(&sheet.share),
            title: words::shares::sheet_title(sheet.role),
            paragraphs: words::shares::sheet_paragraphs(client.name(), &sheet),
            text: words::shares::sheet(&client, &sheet).into(),
            share: sheet.share.into(),
        });
    }
    Ok(sheets)
}

pub(crate) async fn confirm_share_sheets(session: Arc<Session>, _: NoParams) -> Result {
    Ok(session.client()?.sheets_were_saved().await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CheckShare {
    /// The share, or its whole sheet.
    share: Secret,
}

pub(crate) async fn check_share(session: Arc<Session>, params: CheckShare) -> Result<AddedShare> {
    let client = session.client()?;
    Ok((&client.check_share(params.share.expose_secret()).await?).into())
}

pub(crate) async fn held_shares(session: Arc<Session>, _: NoParams) -> Result<Vec<HeldShare>> {
    Ok(list(&session.client()?.held_shares().await?))
}

pub(crate) async fn watch_held_shares(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Vec<HeldShare>>,
) -> Result {
    updates
        .poll(|| held_shares(session.clone(), NoParams {}))
        .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DeclineShares {
    /// Whose shares.
    name: String,
}

pub(crate) async fn decline_shares(session: Arc<Session>, params: DeclineShares) -> Result {
    Ok(session.client()?.decline_shares(&params.name).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AskedShare {
    /// Whose share the new device asks for.
    name: String,
    /// The link code that it shows.
    code: Secret,
}

async fn approval(session: &Session, asked: &AskedShare) -> Result<sdk::ClaimApproval> {
    let client = session.client()?;
    Ok(client
        .claim_approval(&asked.name, asked.code.expose_secret())
        .await?)
}

pub(crate) async fn inspect_claim(
    session: Arc<Session>,
    params: AskedShare,
) -> Result<Vec<String>> {
    let approval = approval(&session, &params).await?;
    Ok(words::shares::approval_warnings(approval.share()))
}

pub(crate) async fn approve_claim(session: Arc<Session>, params: AskedShare) -> Result {
    Ok(approval(&session, &params).await?.approve().await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClaimParams {
    server: String,
    /// The account's name.
    name: String,
    role: ShareRole,
    device_name: String,
    /// A share to add, or its whole sheet. The device keeps those that it was given before.
    share: Option<Secret>,
    /// Through guardians, in the call that restores: every other device and recovery method goes.
    #[serde(default)]
    remove_others: bool,
    #[serde(default)]
    allow_plain_http: bool,
    /// As for `sign_up`.
    #[serde(default)]
    discard_unfinished: bool,
}

pub(crate) async fn claim(session: Arc<Session>, params: ClaimParams) -> Result<ClaimProgress> {
    let service = &session.service;
    let _one_at_a_time = service.claiming.lock().await;
    let mut request = ClaimRequest::new(&params.server, &params.name, params.role.into())
        .device_name(&params.device_name);
    if params.remove_others {
        request = request.remove_others();
    }
    let consent = setup::Consent {
        allow_plain_http: params.allow_plain_http,
        discard_unfinished: params.discard_unfinished,
    };
    let options = setup::options(&session, &params.server, consent).await?;
    let own_claim = (&request).into();
    let mut claim = setup::unless_taken(&session, Claim::open(options, request).await).await?;
    let added = match &params.share {
        Some(share) => Some((&claim.add_share(share.expose_secret()).await?).into()),
        None => None,
    };

    let outcome = claim.advance().await;
    match &outcome {
        Ok(_) => service.state().claim = Some(own_claim),
        Err(error) if error.kind() == ErrorKind::ClaimCancelled => service.state().claim = None,
        Err(_) => {}
    }
    let step = match outcome? {
        sdk::ClaimStep::Gathering(gathering) => ClaimStep::Gathering {
            qr: qr_code(&gathering.link_code),
            link_code: gathering.link_code,
            have: gathering.have,
            needed: gathering.needed,
            problems: gathering.problems,
        },
        sdk::ClaimStep::Waiting { ready_at } => ClaimStep::Waiting {
            ready_at: Time(ready_at),
        },
        sdk::ClaimStep::Restored(client) => {
            service.adopt(client, Some(Backfill::STARTING));
            ClaimStep::Restored
        }
    };
    Ok(ClaimProgress { added, step })
}
