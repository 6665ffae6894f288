//! Has `trust` check new links and keys, and applies what it learned to the stored rows.

use heirloom_protocol::wire::{
    AccountLinks, AccountState, ConversationLinks, ExtendAccount, PersonBox, RefusalCode, Signed,
};

use crate::{
    error::Result,
    keys::HolderKey,
    ledger::{
        outbox::outcomes,
        timeline::{effects, gaps, rows, undeletions},
        trust::{
            chains, conversation_chains, ending, escrows,
            learned::{Learned, NewLink},
            own_account::{self, OwnVerdict},
            requests,
        },
    },
    store::{self, Tx, chores::ChoreKind, state},
};

/// Stores links of conversations, with their boxes.
pub(crate) fn add_conversation_links(tx: &Tx, got: &ConversationLinks) -> Result<()> {
    apply(tx, conversation_chains::add_links(tx, got)?)
}

/// Stores links of this account, and opens the boxes that are for `holder`.
pub(crate) fn add_own_links(
    tx: &Tx,
    links: &AccountLinks,
    boxes: &[Signed],
    holder: &HolderKey,
) -> Result<OwnVerdict> {
    let (verdict, learned) = own_account::add_links(tx, links, boxes, holder)?;
    apply(tx, learned)?;
    Ok(verdict)
}

/// Stores the links and boxes of several pages of this account's state, and nothing else of them.
/// It fails if any link does.
pub(crate) fn add_own_chain(tx: &Tx, pages: &[AccountState], holder: &HolderKey) -> Result<()> {
    for page in pages {
        add_own_links(tx, &page.links, &page.boxes, holder)??;
    }
    Ok(())
}

/// Stores all that the server says of this account. `own_request` is this device's recovery request
/// as of before the server was asked.
pub(crate) fn add_account_state(
    tx: &Tx,
    got: &AccountState,
    holder: &HolderKey,
    own_request: Option<&Signed>,
) -> Result<OwnVerdict> {
    let verdict = add_own_links(tx, &got.links, &got.boxes, holder)?;
    let shown_length = got.links.first as usize + got.links.links.len();
    // The rest can be checked only against the whole chain.
    let has_whole_chain =
        !got.more && shown_length <= chains::account_length(tx, tx.me.account)? as usize;
    if verdict.is_err() || !has_whole_chain {
        return Ok(verdict);
    }
    let own = chains::own(tx)?;
    own_account::set_state(tx, &own, got, own_request)?;
    undeletions::add(tx, &own, &got.undeletions)?;
    if own
        .holder(tx.me.device.id)
        .is_some_and(|me| !me.is_active())
    {
        return Ok(Err(RefusalCode::DeviceRemoved.into()));
    }
    Ok(Ok(()))
}

/// Stores a link that this device has written and the server has accepted. It is taken from the
/// device's own record, so a removal holds here even if the server then hides it.
pub(crate) fn add_written_link(tx: &Tx, position: u32, written: ExtendAccount) -> Result<()> {
    escrows::add(tx, &written.escrows)?;
    for sealed in written
        .pending_boxes
        .iter()
        .flat_map(Signed::reload::<PersonBox>)
    {
        requests::note_boxed(tx, sealed.recipient, sealed.generation)?;
    }
    let links = AccountLinks {
        account: tx.me.account,
        first: position,
        links: vec![written.link],
    };
    add_own_links(tx, &links, &written.boxes, &tx.me.device)??;
    ending::note_written_link(tx, position)?;
    own_account::dismiss_own_change(tx, position)
}

fn apply(tx: &Tx, learned: Learned) -> Result<()> {
    for link in &learned.links {
        effects::void_rows_after(tx, link)?;
        take_shared_history(tx, link)?;
    }
    for conversation in learned.keyed {
        for message in rows::reopen(tx, conversation)? {
            outcomes::note_arrival(tx, &message)?;
        }
    }
    Ok(())
}

fn take_shared_history(tx: &Tx, link: &NewLink) -> Result<()> {
    let chain = chains::known_conversation(tx, link.conversation)?;
    let mut recipients = chain.epochs()[link.position as usize].shared_with();
    if !recipients.any(|account| account == tx.me.account) {
        return Ok(());
    }
    gaps::widen(tx, &chain)?;
    // A restore fetches every gap by itself, and the chats that matter most first.
    if tx.is_set(state::RESTORING)? {
        return Ok(());
    }
    store::chores::add(tx, link.conversation, ChoreKind::FetchShared, 0)
}
