//! Loads the chains that the device has verified, through the cache. Adding links is left to
//! `account_chains` and `conversation_chains`.

use std::sync::Arc;

use heirloom_protocol::{
    AccountId, ConversationId, HolderId,
    account::AccountChain,
    conversation::{Accounts, ConversationChain},
    wire::{AccountLink, ConversationLink, Signed},
};

use crate::{
    error::{Error, ErrorKind, OrStorage, Result, ensure},
    store::{self, Tx},
};

pub(crate) fn account(tx: &Tx, id: AccountId) -> Result<Option<Arc<AccountChain>>> {
    if let Some(chain) = tx.cache.borrow().accounts.get(&id) {
        return Ok(Some(chain.clone()));
    }
    let links = store::accounts::links(tx, id)?;
    if links.is_empty() {
        return Ok(None);
    }
    let chain = Arc::new(AccountChain::reload(&links).or_storage()?);
    tx.cache.borrow_mut().accounts.insert(id, chain.clone());
    Ok(Some(chain))
}

/// Leaves out the accounts of which the device has no chain.
pub(crate) fn accounts(tx: &Tx, ids: impl IntoIterator<Item = AccountId>) -> Result<Accounts> {
    let mut chains = Accounts::new();
    for id in ids {
        if let Some(chain) = account(tx, id)? {
            chains.insert(id, chain);
        }
    }
    Ok(chains)
}

pub(crate) fn own(tx: &Tx) -> Result<Arc<AccountChain>> {
    let advice = "setting up this device did not finish; run its sign-up, restore or link again";
    account(tx, tx.me.account)?.ok_or_else(|| Error::new(ErrorKind::NoAccount, advice))
}

pub(crate) fn account_length(tx: &Tx, id: AccountId) -> Result<u32> {
    Ok(account(tx, id)?.map_or(0, |chain| chain.length()))
}

pub(crate) fn knows_holder(tx: &Tx, id: AccountId, holder: HolderId) -> Result<bool> {
    Ok(account(tx, id)?.is_some_and(|chain| chain.holder(holder).is_some()))
}

pub(crate) fn conversation(tx: &Tx, id: ConversationId) -> Result<Option<Arc<ConversationChain>>> {
    if let Some(chain) = tx.cache.borrow().conversations.get(&id) {
        return Ok(Some(chain.clone()));
    }
    let mut chain = ConversationChain::new(id);
    let mut link_bytes = 0;
    store::conversations::each_link(tx, id, |stored| {
        link_bytes += stored.link.payload.len();
        chain.reload(&stored.link, stored.seq).or_storage()
    })?;
    if chain.length() == 0 {
        return Ok(None);
    }
    let chain = Arc::new(chain);
    tx.cache
        .borrow_mut()
        .add_conversation(chain.clone(), link_bytes);
    Ok(Some(chain))
}

pub(crate) fn conversation_length(tx: &Tx, id: ConversationId) -> Result<u32> {
    Ok(conversation(tx, id)?.map_or(0, |chain| chain.length()))
}

/// The conversation's chain. If the server has lost all of it, this is the chain as it was.
pub(crate) fn known_conversation(tx: &Tx, id: ConversationId) -> Result<Arc<ConversationChain>> {
    if let Some(chain) = conversation(tx, id)? {
        return Ok(chain);
    }
    let mut chain = ConversationChain::new(id);
    for lost in store::set_aside::links(tx, id)? {
        // Links of another lost branch do not fit, and are passed over.
        let _ = chain.reload(&lost.link, lost.seq);
    }
    ensure(
        chain.length() > 0,
        ErrorKind::NotFound,
        "there is no such chat; look in the inbox",
    )?;
    Ok(Arc::new(chain))
}

/// The links, each after those that it carries. A resume link that was lost in turn has to go back
/// after the link inside it.
pub(crate) fn with_inner_links(
    links: impl IntoIterator<Item = Signed>,
    inner: fn(&Signed) -> Option<Signed>,
) -> Vec<Signed> {
    let mut all = Vec::new();
    for link in links {
        let outermost_first: Vec<_> = std::iter::successors(Some(link), inner).collect();
        all.extend(outermost_first.into_iter().rev());
    }
    all
}

pub(crate) fn inner_account_link(link: &Signed) -> Option<Signed> {
    link.unverified::<AccountLink>().ok()?.resumes
}

pub(crate) fn inner_conversation_link(link: &Signed) -> Option<Signed> {
    link.unverified::<ConversationLink>().ok()?.resumes
}
