//! Notices that a group has lost its last admin to the deletion of their account.
//!
//! Any member's next link takes a deleted account out, and the chain's rules then make the member
//! of longest standing an admin. So all that such a group needs is a re-key.

use heirloom_protocol::{ConversationId, wire::Role};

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
        if seat.role == Role::Admin
            && chains::account(tx, account)?.is_none_or(|admin| !admin.is_deleted())
        {
            return Ok(false);
        }
    }
    Ok(true)
}
