//! Brings account and conversation chains up to date. Checking their links is left to `ledger`.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_protocol::{
    AccountId, ConversationId,
    conversation::{ConversationChain, Epoch},
    limits,
    wire::{Chains, GetChains, KnownAccount, KnownConversation},
};

use crate::{
    error::Result,
    flows::{context::Context, fetch::own_state},
    ledger::{
        intake::learning,
        trust::{account_chains, chains, conversation_chains, keyring},
    },
    store::Tx,
};

/// Checks and stores chains that the server sent, first fetching any account chain that their links
/// need.
pub(crate) async fn learn(cx: Context<'_>, got: Chains) -> Result<()> {
    let got = Arc::new(got);
    let first_try = got.clone();
    let lacking = cx
        .db
        .write(move |tx| {
            account_chains::add_others(tx, &first_try.accounts, &first_try.recovery_boxes)?;
            let mut lacking = BTreeSet::new();
            for links in &first_try.conversations {
                lacking.extend(conversation_chains::accounts_lacking(tx, links)?);
            }
            if lacking.is_empty() {
                add_conversations(tx, &first_try)?;
            }
            Ok(lacking)
        })
        .await?;
    if lacking.is_empty() {
        return Ok(());
    }
    accounts(cx, lacking).await?;
    // A link whose accounts are still lacking fails its check now.
    cx.db
        .write(move |tx| {
            account_chains::add_others(tx, &got.accounts, &got.recovery_boxes)?;
            add_conversations(tx, &got)
        })
        .await
}

fn add_conversations(tx: &Tx, got: &Chains) -> Result<()> {
    for links in &got.conversations {
        learning::add_conversation_links(tx, links)?;
    }
    Ok(())
}

pub(crate) async fn accounts(cx: Context<'_>, mut wanted: BTreeSet<AccountId>) -> Result<()> {
    if wanted.remove(&cx.me.account) {
        own_state::refresh(cx).await?;
    }
    while !wanted.is_empty() {
        let asked: Vec<_> = wanted
            .iter()
            .copied()
            .take(limits::ITEMS_PER_REQUEST)
            .collect();
        let request = GetChains {
            accounts: known_accounts(cx, asked.clone()).await?,
            conversations: Vec::new(),
        };
        let mut got = cx.call(&request).await?;
        got.accounts.retain(|links| wanted.contains(&links.account));
        let cut_at = got
            .accounts
            .last()
            .map(|links| links.account)
            .filter(|_| got.more);
        cx.db
            .write(move |tx| account_chains::add_others(tx, &got.accounts, &got.recovery_boxes))
            .await?;
        let has_grown =
            cut_at.is_some() && known_accounts(cx, asked.clone()).await? != request.accounts;
        strike_off(&mut wanted, &asked, cut_at, has_grown);
    }
    Ok(())
}

pub(crate) async fn conversations(
    cx: Context<'_>,
    mut wanted: BTreeSet<ConversationId>,
) -> Result<()> {
    while !wanted.is_empty() {
        let asked: Vec<_> = wanted
            .iter()
            .copied()
            .take(limits::ITEMS_PER_REQUEST)
            .collect();
        let request = GetChains {
            accounts: Vec::new(),
            conversations: known_conversations(cx, asked.clone()).await?,
        };
        let got = cx.call(&request).await?;
        let cut_at = got
            .conversations
            .last()
            .map(|links| links.conversation)
            .filter(|id| got.more && wanted.contains(id));
        learn(cx, got).await?;
        let has_grown = cut_at.is_some()
            && known_conversations(cx, asked.clone()).await? != request.conversations;
        strike_off(&mut wanted, &asked, cut_at, has_grown);
    }
    Ok(())
}

/// Brings one conversation's chain up to date, and returns it.
pub(crate) async fn conversation(
    cx: Context<'_>,
    id: ConversationId,
) -> Result<Option<Arc<ConversationChain>>> {
    conversations(cx, [id].into()).await?;
    cx.db.read(move |tx| chains::conversation(tx, id)).await
}

/// Brings a conversation's chain up to date, and then its members' chains.
pub(crate) async fn members(cx: Context<'_>, id: ConversationId) -> Result<()> {
    accounts(cx, current_members(cx, id).await?).await
}

/// The same, without this account's own chain and vault.
pub(crate) async fn other_members(cx: Context<'_>, id: ConversationId) -> Result<()> {
    let mut others = current_members(cx, id).await?;
    others.remove(&cx.me.account);
    accounts(cx, others).await
}

async fn current_members(cx: Context<'_>, id: ConversationId) -> Result<BTreeSet<AccountId>> {
    let chain = conversation(cx, id).await?;
    let seats = chain.iter().flat_map(|chain| chain.members());
    Ok(seats.map(|(account, _)| account).collect())
}

/// Asks for the boxes of each epoch whose key this account may have, and the device lacks. A reply
/// has those of a limited number of links, and shared history can bring more.
pub(crate) async fn lacking_boxes(cx: Context<'_>, id: ConversationId) -> Result<()> {
    let mut from = 0;
    while let Some(first) = cx
        .db
        .read(move |tx| first_without_key(tx, id, from))
        .await?
    {
        let got = links_after(cx, id, first + 1).await?;
        let answered = got.conversations.first().map_or(0, |it| it.links.len());
        learn(cx, got).await?;
        if answered == 0 {
            break;
        }
        from = first as usize + answered;
    }
    Ok(())
}

fn first_without_key(tx: &Tx, id: ConversationId, from: usize) -> Result<Option<u32>> {
    let Some(chain) = chains::conversation(tx, id)? else {
        return Ok(None);
    };
    for epoch in chain.epochs().iter().skip(from).map(Epoch::keyed) {
        if epoch.commitment.is_some()
            && chain.may_open(tx.me.account, epoch.id)
            && keyring::epoch_key(tx, epoch.id)?.is_none()
        {
            return Ok(Some(epoch.position));
        }
    }
    Ok(None)
}

/// A conversation's links after the first `known`, with this account's boxes for them. Nothing is
/// checked or stored.
pub(crate) async fn links_after(
    cx: Context<'_>,
    conversation: ConversationId,
    known: u32,
) -> Result<Chains> {
    cx.call(&GetChains {
        accounts: Vec::new(),
        conversations: vec![KnownConversation {
            conversation,
            known,
        }],
    })
    .await
}

/// An account's links after the first `known`, beginning with the last of those. Nothing is checked
/// or stored.
pub(crate) async fn account_links_after(
    cx: Context<'_>,
    account: AccountId,
    known: u32,
) -> Result<Chains> {
    cx.call(&GetChains {
        accounts: vec![KnownAccount { account, known }],
        conversations: Vec::new(),
    })
    .await
}

async fn known_accounts(cx: Context<'_>, ids: Vec<AccountId>) -> Result<Vec<KnownAccount>> {
    cx.db
        .read(|tx| {
            let mut all = Vec::new();
            for account in ids {
                all.push(KnownAccount {
                    account,
                    known: chains::account_length(tx, account)?,
                });
            }
            Ok(all)
        })
        .await
}

async fn known_conversations(
    cx: Context<'_>,
    ids: Vec<ConversationId>,
) -> Result<Vec<KnownConversation>> {
    cx.db
        .read(|tx| {
            let mut all = Vec::new();
            for conversation in ids {
                all.push(KnownConversation {
                    conversation,
                    known: chains::conversation_length(tx, conversation)?,
                });
            }
            Ok(all)
        })
        .await
}

/// Removes from `wanted` what a reply has covered. The chain at which it was cut is asked for again
/// only if some chain has grown, so that a lying server cannot keep this going.
fn strike_off<T: Ord + Copy>(
    wanted: &mut BTreeSet<T>,
    asked: &[T],
    cut_at: Option<T>,
    has_grown: bool,
) {
    for id in asked {
        let is_covered = match cut_at {
            None => true,
            Some(cut) => *id < cut || (*id == cut && !has_grown),
        };
        if is_covered {
            wanted.remove(id);
        }
    }
}
