//! At a node's start: giving the database what only the custody journal has, and the journal what
//! only the database has.

use std::sync::Arc;

use heirloom_protocol::{
    AccountId, Verified,
    account::{AccountChain, link_hash},
    wire::{CustodyState, ExtendAccount, RefusalCode, ResumeAccount},
};

use super::journal;
use crate::{
    api,
    failure::{Failure, Outcome, logged},
    node::Node,
    store::AccountExtension,
};

/// It fails if either store does: serving without the journal could give an account to a revoked
/// secret.
pub(crate) async fn run(node: &Arc<Node>) -> Outcome<()> {
    // The journal is listed first. It is written after each commit, so then it is ahead only after
    // a rollback.
    let mut journaled = journal::versions(node).await?;
    let mut behind = Vec::new();
    for stored in node.store.custody_versions().await? {
        match journaled.remove(&stored.account) {
            Some(version) if version > stored.version => {
                replay(node, stored.account, version).await?
            }
            Some(version) if version == stored.version => {}
            _ if stored.journaled_length > 0 => behind.push(stored.account),
            _ => {}
        }
    }
    for (account, version) in journaled {
        replay(node, account, version).await?;
    }
    for account in behind {
        // The blob store is new, or has gone back itself. A server whose disk is full can still be
        // read.
        logged(node.store.journal_again(account, 0).await);
    }
    Ok(())
}

async fn replay(node: &Arc<Node>, account: AccountId, version: i64) -> Outcome<()> {
    let mut outcome = replay_once(node, account, version).await;
    if outcome == Err(RefusalCode::Conflict.into()) {
        // Another node that was starting got there first.
        outcome = replay_once(node, account, version).await;
    }
    if let Err(Failure::Refused(refusal)) = outcome {
        let cause = refusal.code().as_str_name();
        tracing::error!(
            %account,
            cause,
            "the custody journal of an account is damaged, or does not fit the database"
        );
    } else {
        outcome?;
    }
    node.store.journal_again(account, version).await
}

async fn replay_once(node: &Arc<Node>, account: AccountId, version: i64) -> Outcome<()> {
    let state = journal::read_state(node, account, version)
        .await?
        .ok_or(RefusalCode::InvalidRecord)?;
    let stored = api::account_chain(node, account).await?;
    let lacking = read_lacking_links(node, &state, stored.as_ref()).await?;
    let first_lacking = state.length - lacking.len() as u32;

    if first_lacking == stored.as_ref().map_or(0, AccountChain::length) {
        append(node, stored, lacking, &state).await?;
    } else {
        // The database went on without the journal, so the journal's links come back as any lost
        // links do.
        let links = lacking.into_iter().map(|it| it.link).collect();
        let offer = ResumeAccount {
            account,
            links,
            boxes: state.boxes.clone(),
            escrows: state.escrows.clone(),
        };
        api::take_back(node, offer).await?;
    }

    if state.is_name_released() {
        node.store.release_name(account).await?;
    }
    let chain = api::account_chain(node, account)
        .await?
        .ok_or(RefusalCode::NotFound)?;
    node.store
        .replace_requests(&chain, &state, node.recovery_delay())
        .await
}

/// The journal's links after the last one that the database has in the same place, oldest first.
async fn read_lacking_links(
    node: &Node,
    state: &Verified<CustodyState>,
    stored: Option<&AccountChain>,
) -> Outcome<Vec<ExtendAccount>> {
    let mut lacking = Vec::new();
    for position in (0..state.length).rev() {
        let journaled = journal::read_link(node, state.account, position)
            .await?
            .ok_or(RefusalCode::NotFound)?;
        let in_database = stored.and_then(|chain| chain.links().get(position as usize));
        if in_database.is_some_and(|link| link.hash == link_hash(&journaled.link)) {
            break;
        }
        lacking.push(journaled);
    }
    lacking.reverse();
    Ok(lacking)
}

/// Stores the links as they were, so that devices find the chain that they know.
async fn append(
    node: &Node,
    mut chain: Option<AccountChain>,
    lacking: Vec<ExtendAccount>,
    state: &Verified<CustodyState>,
) -> Outcome<()> {
    let mut links = Vec::new();
    let mut boxes = state.boxes.clone();
    for journaled in lacking {
        node.accepting_keys()
            .check_accepted(&journaled.link, link_hash(&journaled.link))?;
        match &mut chain {
            Some(chain) => chain.extend(&journaled.link)?,
            None => {
                chain = Some(AccountChain::verify(
                    state.account,
                    std::slice::from_ref(&journaled.link),
                )?)
            }
        }
        links.push(journaled.link);
        boxes.extend(journaled.boxes);
    }

    let mut extension = AccountExtension::new(chain.ok_or(RefusalCode::NotFound)?, links);
    extension.is_name_released = state.is_name_released();
    for signed in boxes {
        if let Ok(sealed) = extension.chain.check_person_box(&signed) {
            extension.boxes.push(sealed);
        }
    }
    for signed in &state.escrows {
        let escrow = extension.chain.check_escrow(signed)?;
        if extension
            .chain
            .holder(escrow.holder)
            .is_some_and(|holder| holder.is_active())
        {
            extension.escrows.push(escrow);
        }
    }
    node.store.extend_account(&extension).await
}
