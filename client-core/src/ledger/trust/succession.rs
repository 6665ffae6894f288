//! Keeps deleted accounts from being a group's only admins.
//!
//! Any member's next link takes a deleted account out, and the chain's rules then make the member
//! of longest standing an admin. So all that such a group needs is a re-key.

use heirloom_protocol::{AccountId, ConversationId, conversation::ConversationChain, wire::Role};

use crate::{error::Result, ledger::trust::chains, store::Tx};

/// Whether this account is in the group, and every admin of it is known to be deleted.
pub(crate) fn is_due(tx: &Tx, id: ConversationId) -> Result<bool> {
    let Some(chain) = chains::conversation(tx, id)? else {
        return Ok(false);
    };
    if chain.is_direct() || chain.seat(tx.me.account).is_none() {
        return Ok(false);
    }
    for (account, seat) in chain.members() {
        if seat.role == Role::Admin && !is_deleted(tx, account)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether a member is known to be deleted. A link by which someone leaves cannot take them out,
/// and could make them admin.
pub(crate) fn has_deleted_member(tx: &Tx, id: ConversationId) -> Result<bool> {
    let chain = chains::known_conversation(tx, id)?;
    for (account, _) in chain.members() {
        if is_deleted(tx, account)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whom the protocol's rule C9 makes admin if this account leaves the group, once the deleted
/// members are out.
pub(crate) fn next_admin(tx: &Tx, chain: &ConversationChain) -> Result<Option<AccountId>> {
    if chain.is_direct() {
        return Ok(None);
    }
    let mut members = Vec::from_iter(chain.members());
    members.sort_by_key(|(_, seat)| (seat.role != Role::Admin, seat.since));
    for (account, seat) in members {
        if account != tx.me.account && !is_deleted(tx, account)? {
            return Ok((seat.role != Role::Admin).then_some(account));
        }
    }
    Ok(None)
}

fn is_deleted(tx: &Tx, account: AccountId) -> Result<bool> {
    Ok(chains::account(tx, account)?.is_some_and(|chain| chain.is_deleted()))
}
