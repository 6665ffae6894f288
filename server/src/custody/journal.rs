//! The custody journal: a copy, in the blob store, of who holds each account. It outlives a
//! database that is restored.
//!
//! ```text
//! custody/SERVER/links/ACCOUNT/POSITION
//!     an `ExtendAccount`: one link, with the boxes that came with it
//! custody/SERVER/states/ACCOUNT/VERSION
//!     a signed `CustodyState`: the envelopes and requests that go with those links
//! ```
//!
//! It is written from the database after each commit, so it holds nothing that the database did
//! not. A state is never overwritten, so nodes need no lock: each writes its version and deletes
//! all but the highest.

use std::{collections::HashMap, sync::Arc, time::Duration};

use heirloom_protocol::{
    AccountId, Hash, Record, Verified,
    crypto::VerifyingKey,
    wire::{CustodyState, ExtendAccount, Signed},
};
use prost::Message;

use crate::{
    failure::{Failure, Outcome, logged},
    node::Node,
    objects::Objects,
};

/// How long an acknowledgement waits for a blob store that does not answer.
const PATIENCE: Duration = Duration::from_secs(3);

fn states_folder(node: &Node) -> String {
    format!("custody/{}/states", node.id)
}

fn state_name(node: &Node, account: AccountId, version: i64) -> String {
    format!("{}/{account}/{version}", states_folder(node))
}

fn link_name(node: &Node, account: AccountId, position: u32) -> String {
    format!("custody/{}/links/{account}/{position}", node.id)
}

/// Journals what was just committed. If the blob store is down the change stands, and
/// [`catch_up_for_ever`] follows.
pub(crate) async fn record(node: &Node, account: AccountId) {
    let late = |_| {
        Err(Failure::broken(
            "the blob store did not take the custody journal in time",
        ))
    };
    logged(
        tokio::time::timeout(PATIENCE, write(node, account))
            .await
            .unwrap_or_else(late),
    );
}

pub(crate) async fn catch_up_for_ever(node: Arc<Node>) {
    loop {
        if logged(catch_up_some(&node).await).unwrap_or(0) == 0 {
            tokio::time::sleep(node.config.patience.chores()).await;
        }
    }
}

/// Returns how many accounts it journaled.
async fn catch_up_some(node: &Node) -> Outcome<usize> {
    let accounts = node.store.unjournaled_accounts().await?;
    for account in &accounts {
        write(node, *account).await?;
    }
    Ok(accounts.len())
}

async fn write(node: &Node, account: AccountId) -> Outcome<()> {
    let Some(backlog) = node.store.journal_backlog(account).await? else {
        return Ok(());
    };
    for (position, link) in &backlog.links {
        node.objects
            .write(
                &link_name(node, account, *position),
                link.encode_to_vec().into(),
            )
            .await?;
    }
    let state = &backlog.state;
    let signed = state.sign(&node.key.release);
    node.objects
        .write(
            &state_name(node, account, state.version),
            signed.encode_to_vec().into(),
        )
        .await?;

    // Older states have the envelopes that have ended since.
    let mut versions = list(node, &format!("{}/{account}", states_folder(node))).await?;
    versions.sort();
    versions.pop();
    for (account, version) in versions {
        node.objects
            .remove(&state_name(node, account, version))
            .await?;
    }
    node.store.note_journaled(state).await
}

/// The account and version of each state in a folder. Other names there are not the journal's.
async fn list(node: &Node, folder: &str) -> Outcome<Vec<(AccountId, i64)>> {
    let parse = |name: &String| {
        let mut parts = name.rsplit('/');
        let version = parts.next()?.parse().ok()?;
        Some((parts.next()?.parse().ok()?, version))
    };
    Ok(node
        .objects
        .names(folder)
        .await?
        .iter()
        .filter_map(parse)
        .collect())
}

/// The newest version that the journal has of each account.
pub(super) async fn versions(node: &Node) -> Outcome<HashMap<AccountId, i64>> {
    let mut all = list(node, &states_folder(node)).await?;
    all.sort();
    Ok(all.into_iter().collect())
}

/// Whether `key` has signed the journal of a database other than `own`. Servers with different keys
/// may share a blob store.
pub(crate) async fn has_other_database(
    objects: &Objects,
    own: Hash,
    key: &VerifyingKey,
) -> Outcome<bool> {
    let names = objects.names("custody").await?;
    let mut one_state_each: HashMap<_, _> = names
        .iter()
        .filter_map(|name| Some((name.split_once("/states/")?.0, name)))
        .collect();
    one_state_each.remove(format!("custody/{own}").as_str());
    for name in one_state_each.into_values() {
        let bytes = objects.read(name).await?.unwrap_or_default();
        if Signed::decode(bytes).is_ok_and(|state| state.verify::<CustodyState>(key).is_ok()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A state, if it is there and this server signed it.
pub(super) async fn read_state(
    node: &Node,
    account: AccountId,
    version: i64,
) -> Outcome<Option<Verified<CustodyState>>> {
    let bytes = node
        .objects
        .read(&state_name(node, account, version))
        .await?;
    let Some(signed) = bytes.and_then(|bytes| Signed::decode(bytes).ok()) else {
        return Ok(None);
    };
    let state = node
        .release_keys
        .iter()
        .find_map(|key| signed.verify::<CustodyState>(key).ok());
    Ok(state.filter(|state| (state.account, state.version) == (account, version)))
}

/// A link with its boxes, not yet checked.
pub(super) async fn read_link(
    node: &Node,
    account: AccountId,
    position: u32,
) -> Outcome<Option<ExtendAccount>> {
    let bytes = node
        .objects
        .read(&link_name(node, account, position))
        .await?;
    Ok(bytes.and_then(|bytes| ExtendAccount::decode(bytes).ok()))
}
