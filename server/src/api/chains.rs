//! Reading chains: on their own, or beside the inbox and the log so that a device needs no second
//! request.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use heirloom_protocol::{
    AccountId, ConversationId,
    account::AccountChain,
    conversation::{self, Accounts},
    limits,
    wire::*,
};

use crate::{
    failure::{Failure, Outcome, require},
    node::Node,
    store::{Budget, Caller, LogPage},
};

const MOST_NEWEST: u32 = 100;

pub(super) async fn account_chains(
    node: &Node,
    ids: impl IntoIterator<Item = AccountId>,
) -> Outcome<Accounts> {
    let wanted: Vec<_> = BTreeSet::from_iter(ids)
        .into_iter()
        .map(|id| (id, 0))
        .collect();
    let stored = node
        .store
        .account_links(&wanted, &mut Budget::bytes(usize::MAX))
        .await?;
    let reload =
        |stored: &AccountLinks| AccountChain::reload(&stored.links).map_err(Failure::broken);
    stored
        .iter()
        .map(|stored| Ok((stored.account, Arc::new(reload(stored)?))))
        .collect()
}

pub(super) async fn callers_chain(node: &Node, caller: Caller) -> Outcome<AccountChain> {
    let chain = account_chain(node, caller.account).await?;
    Ok(chain.ok_or(RefusalCode::NotFound)?)
}

pub(crate) async fn account_chain(node: &Node, id: AccountId) -> Outcome<Option<AccountChain>> {
    Ok(account_chains(node, [id])
        .await?
        .remove(&id)
        .map(Arc::unwrap_or_clone))
}

pub(super) async fn chains(node: Arc<Node>, caller: Caller, request: GetChains) -> Outcome<Chains> {
    require(
        request.accounts.len().max(request.conversations.len()) <= limits::ITEMS_PER_REQUEST,
        RefusalCode::TooLarge,
    )?;
    let accounts = request
        .accounts
        .iter()
        .map(|it| (it.account, it.known.saturating_sub(1)));
    let conversations = request
        .conversations
        .iter()
        .map(|it| (it.conversation, it.known.saturating_sub(1)));
    let mut budget = Budget::bytes(limits::PAGE_BYTES);
    let conversations = node
        .store
        .conversation_links(caller, &Vec::from_iter(conversations), &mut budget)
        .await?;
    let accounts = node
        .store
        .account_links(&Vec::from_iter(accounts), &mut budget)
        .await?;
    Ok(Chains {
        recovery_boxes: recovery_boxes(&node, &accounts).await?,
        accounts,
        conversations,
        more: budget.is_spent(),
    })
}

/// A reader has the first link of each already, or else it is the one that made the account.
async fn recovery_boxes(node: &Node, chains: &[AccountLinks]) -> Outcome<Vec<Signed>> {
    let grown = Vec::from_iter(
        chains
            .iter()
            .filter(|chain| chain.links.len() > 1)
            .map(|chain| chain.account),
    );
    if grown.is_empty() {
        Ok(Vec::new())
    } else {
        node.store.recovery_boxes(&grown).await
    }
}

/// Conversation links, and the chains of the accounts that they name, as far as half a page goes.
async fn bundle(
    node: &Node,
    caller: Caller,
    wanted: Vec<(ConversationId, u32)>,
) -> Outcome<Chains> {
    let mut earliest = BTreeMap::new();
    for (conversation, first) in wanted {
        earliest
            .entry(conversation)
            .and_modify(|it: &mut u32| *it = first.min(*it))
            .or_insert(first);
    }
    let mut budget = Budget::bytes(limits::PAGE_BYTES / 2);
    let conversations = node
        .store
        .conversation_links(caller, &Vec::from_iter(earliest), &mut budget)
        .await?;
    let links = conversations.iter().flat_map(|chain| &chain.links);
    let mut named = BTreeSet::new();
    for link in links.filter_map(|row| row.record.reload::<ConversationLink>().ok()) {
        named.extend(conversation::accounts_needed(&link).map(|(account, _)| (account, 0)));
    }
    named.remove(&(caller.account, 0));
    let accounts = node
        .store
        .account_links(&Vec::from_iter(named), &mut budget)
        .await?;
    Ok(Chains {
        recovery_boxes: recovery_boxes(node, &accounts).await?,
        accounts,
        conversations,
        more: budget.is_spent(),
    })
}

pub(super) async fn inbox(node: Arc<Node>, caller: Caller, request: GetInbox) -> Outcome<Inbox> {
    require(request.newest <= MOST_NEWEST, RefusalCode::TooLarge)?;
    let mut inbox = node
        .store
        .inbox(caller, &request, &mut Budget::bytes(limits::PAGE_BYTES))
        .await?;
    if request.newest > 0 {
        inbox.chains = bundle(
            &node,
            caller,
            inbox
                .entries
                .iter()
                .map(|entry| (entry.conversation, 0))
                .collect(),
        )
        .await?;
    }
    if request.packed() {
        for entry in &mut inbox.entries {
            if let Some(page) = &mut entry.newest {
                page.pack();
                entry.preview = None;
            }
        }
    }
    Ok(inbox)
}

pub(crate) async fn log(node: Arc<Node>, caller: Caller, request: GetLog) -> Outcome<Log> {
    let mut budget = Budget::page();
    budget.rows = request
        .limit
        .map_or(budget.rows, |limit| (limit as usize).clamp(1, budget.rows));
    let page = node.store.log(caller, request.after, &mut budget).await?;
    with_chains(&node, caller, page, budget).await
}

pub(super) async fn lasting_entries(
    node: Arc<Node>,
    caller: Caller,
    request: GetLastingEntries,
) -> Outcome<Log> {
    let mut budget = Budget::page();
    let page = node
        .store
        .lasting_entries(caller, request.after, &mut budget)
        .await?;
    with_chains(&node, caller, page, budget).await
}

/// Adds to the entries what a device needs to check them.
async fn with_chains(node: &Node, caller: Caller, page: LogPage, budget: Budget) -> Outcome<Log> {
    let mut log = Log {
        entries: page.entries,
        more: budget.is_spent(),
        ..Log::default()
    };
    if !page.chains.is_empty() {
        log.chains = Some(bundle(node, caller, page.chains).await?);
    }
    if let Some(first) = page.account_from {
        log.account = Some(super::accounts::state_from(node, caller, first).await?);
    }
    Ok(log)
}
