//! Extending an account's chain, with a new link or with lost ones.

use std::sync::Arc;

use heirloom_protocol::{
    Hash, Micros, SECOND, Verified,
    account::{self, AccountChain},
    limits,
    wire::*,
};

use super::{chains::account_chain, growth, healing::acceptance};
use crate::{
    Registration, admin,
    custody::{self, journal, putting_back, rules},
    failure::{Failure, Outcome, require},
    node::Node,
    store::{AccountExtension, CustodyRecords, Hold},
};

/// How long a recovery secret that lost a race for the chain has it to itself.
const TURN: Micros = 10 * SECOND;

/// A link's signatures are all the sign-in that it needs: a restoring device has no token yet.
pub(super) async fn extend(node: Arc<Node>, request: ExtendAccount) -> Outcome<Signed> {
    let link = request.link.unverified::<AccountLink>()?;
    require(link.resumes.is_none(), RefusalCode::NotAllowed)?;
    let hash = account::link_hash(&request.link);
    let account = link.account.unwrap_or(hash.into());
    let stored = account_chain(&node, account).await?;

    let is_a_repeat = stored.as_ref().is_some_and(|chain| {
        chain.contains(&Head {
            position: link.position,
            hash,
        })
    });
    if !is_a_repeat {
        let outcome = take(&node, stored.as_ref(), &link, &request).await;
        if let Some(chain) = stored.filter(|_| outcome == Err(RefusalCode::Conflict.into())) {
            give_turn(&node, &chain, &link, &request.link).await?;
        }
        outcome?;
    }
    journal::record(&node, account).await;
    Ok(acceptance(&node, hash))
}

async fn take(
    node: &Node,
    stored: Option<&AccountChain>,
    link: &AccountLink,
    request: &ExtendAccount,
) -> Outcome<()> {
    let hash = account::link_hash(&request.link);
    let chain = match stored.cloned() {
        Some(mut chain) => chain.extend(&request.link).map(|()| chain)?,
        None => AccountChain::start(&request.link)?,
    };
    require(chain.server() == node.id, RefusalCode::InvalidRecord)?;
    growth::check_account(node, &chain, &request.link).await?;
    let companions = chain.check_companions(&request.boxes, &request.escrows)?;

    let mut extension =
        AccountExtension::new(chain, vec![request.link.endorsed(acceptance(node, hash))]);
    extension.boxes = companions.boxes;
    extension.escrows = companions.escrows;
    require(
        request.pending_boxes.len() <= limits::DEVICES,
        RefusalCode::TooLarge,
    )?;
    for signed in &request.pending_boxes {
        let sealed = extension.chain.check_pending_box(signed)?;
        extension.pending_boxes.push(sealed);
    }

    if let Some(before) = stored {
        let records = custody::records(node, before.id()).await?;
        let circumstances = custody::circumstances(node, stored, &records).await?;
        let countersignature = request
            .countersignature
            .as_ref()
            .map(|signed| check_countersignature(before, hash, signed))
            .transpose()?;
        rules::check_link(
            &circumstances,
            before,
            &extension.chain,
            link,
            countersignature.as_ref(),
        )?;
        let signer = extension
            .chain
            .holder(link.signer)
            .map(|signer| signer.kind)
            .unwrap_or_default();
        // A bad box would cost an owner who waits on that code all of their history.
        require(
            signer != HolderKind::Heir || request.pending_boxes.is_empty(),
            RefusalCode::NotAllowed,
        )?;
        check_turn(&records, signer, circumstances.now)?;
        extension.request = released_request(node, &records, link)?;
        extension.claimant = rules::claimant(&extension.chain, link);
    } else if node.config.registration == Registration::Invite {
        extension.invite = Some(admin::invite_hash(request.invite()));
    }
    node.store.extend_account(&extension).await
}

fn check_countersignature(
    chain: &AccountChain,
    link: Hash,
    signed: &Signed,
) -> Outcome<Verified<Countersignature>> {
    let device = signed.unverified::<Countersignature>()?.device;
    let countersignature = chain.check_device::<Countersignature>(signed, chain.id(), device)?;
    require(countersignature.link == link, RefusalCode::InvalidRecord)?;
    Ok(countersignature)
}

/// The request that a link completes, if it carries a release. The chain has checked that the two
/// agree (A7, A12).
fn released_request(
    node: &Node,
    records: &CustodyRecords,
    link: &AccountLink,
) -> Outcome<Option<Signed>> {
    let Some(release) = &link.release else {
        return Ok(None);
    };
    let release = release.verify::<Release>(&node.key.release.verifying_key())?;
    let asks_for_it = |held: &&HeldRequest| {
        held.request
            .reload::<RecoveryRequest>()
            .is_ok_and(|request| request.change == release.change)
    };
    let held = records
        .requests
        .iter()
        .find(asks_for_it)
        .ok_or(RefusalCode::NotAllowed)?;
    require(held.ready_at <= node.now(), RefusalCode::NotReady)?;
    Ok(Some(held.request.clone()))
}

/// A thief who writes links without pause must not keep the owner's secret from ever winning the
/// compare-and-swap.
async fn give_turn(
    node: &Node,
    chain: &AccountChain,
    link: &AccountLink,
    signed: &Signed,
) -> Outcome<()> {
    let signer = chain
        .holder(link.signer)
        .filter(|signer| signer.is_active() && signer.is_method() && !signer.kind.has_shares());
    match signer.filter(|signer| signed.verify::<AccountLink>(&signer.signing_key).is_ok()) {
        Some(signer) => {
            node.store
                .give_turn(chain.id(), signer.kind, node.now() + TURN)
                .await
        }
        None => Ok(()),
    }
}

fn check_turn(records: &CustodyRecords, signer: HolderKind, now: Micros) -> Outcome<()> {
    let waits_until = match signer {
        HolderKind::Code => return Ok(()),
        HolderKind::Passphrase => records.code_turn_until,
        _ => records.code_turn_until.max(records.passphrase_turn_until),
    };
    // The turn usually ends with its holder's next try, so the wait that is asked for is short.
    if now < waits_until {
        Err(Failure::too_many_tries(SECOND))
    } else {
        Ok(())
    }
}

/// Needs no sign-in: the device may be one that the server has lost, and a contact may be the only
/// one who remembers.
pub(super) async fn resume(node: Arc<Node>, offer: ResumeAccount) -> Outcome<Done> {
    let account = offer.account;
    take_back(&node, offer).await?;
    journal::record(&node, account).await;
    Ok(Done {})
}

pub(crate) async fn take_back(node: &Arc<Node>, offer: ResumeAccount) -> Outcome<()> {
    let stored = account_chain(node, offer.account).await?;
    let records = custody::records(node, offer.account).await?;
    let circumstances = custody::circumstances(node, stored.as_ref(), &records).await?;
    let shared = node.clone();
    let check = move || {
        putting_back::put_back(
            &circumstances,
            shared.accepting_keys(),
            stored.as_ref(),
            &offer,
        )
    };
    let resumption = tokio::task::spawn_blocking(check).await??;
    require(resumption.chain.server() == node.id, RefusalCode::NotFound)?;

    let mut extension = AccountExtension::new(resumption.chain, resumption.links);
    extension.boxes = resumption.boxes;
    extension.escrows = resumption.escrows;
    if !extension.links.is_empty() {
        extension.hold = Some(Hold {
            unless_since: node.started_at,
            wait: node.recovery_delay(),
        });
    }
    node.store.extend_account(&extension).await
}
