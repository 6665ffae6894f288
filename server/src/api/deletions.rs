//! Deleting for everyone, and undoing what a removed device deleted for its account.

use std::sync::Arc;

use heirloom_protocol::{message, wire::*};

use super::chains::callers_chain;
use super::{chains::account_chain, conversations::stored_chain};
use crate::{
    custody,
    failure::{Outcome, require},
    node::Node,
    store::{
        Caller,
        accept::{Batch, UnverifiedBatch},
    },
};

/// Other signatures are left to recipients. A deletion's is checked here, or a token alone could
/// destroy data.
pub(super) async fn check_signatures(
    node: &Node,
    caller: Caller,
    batches: Vec<UnverifiedBatch>,
) -> Outcome<Vec<Batch>> {
    let sender = if batches.iter().any(UnverifiedBatch::has_deletions) {
        account_chain(node, caller.account).await?
    } else {
        None
    };
    batches
        .into_iter()
        .map(|batch| batch.verify_deletions(sender.as_ref()))
        .collect()
}

/// Leaves a tombstone and no new row, so it works for an author who has left, or is blocked.
pub(super) async fn delete(
    node: Arc<Node>,
    caller: Caller,
    request: DeleteMessage,
) -> Outcome<Done> {
    let header = message::unverified_header(&request.deletion)?;
    let target = header
        .deletes
        .filter(|_| request.deletion.endorsement.is_none())
        .ok_or(RefusalCode::Malformed)?;
    require(
        (header.account, header.device) == (caller.account, caller.holder),
        RefusalCode::NotAllowed,
    )?;
    let author = callers_chain(&node, caller).await?;
    let deletion =
        author.check_device::<Header>(&request.deletion, caller.account, caller.holder)?;
    // Readers would call the body withheld if its deletion named an epoch that its author was not
    // in (M6).
    let (conversation, _) = stored_chain(&node, header.conversation).await?;
    require(
        conversation.is_member_of(caller.account, header.epoch),
        RefusalCode::NotAMember,
    )?;
    node.store
        .delete_message(caller, target.id, &deletion)
        .await
        .map(|()| Done {})
}

/// The code speaks for any device. A passphrase does only for one that could countersign for it
/// (S2).
pub(super) async fn allow(
    node: Arc<Node>,
    caller: Caller,
    request: AllowDeletion,
) -> Outcome<Done> {
    let chain = callers_chain(&node, caller).await?;
    if chain
        .recovery_method(HolderKind::Code)
        .is_some_and(|code| code.id != caller.holder)
    {
        let records = custody::records(&node, caller.account).await?;
        let circumstances = custody::circumstances(&node, Some(&chain), &records).await?;
        require(
            circumstances.is_established(&chain, request.device),
            RefusalCode::MustWait,
        )?;
    }
    node.store
        .allow_one_deletion(caller)
        .await
        .map(|()| Done {})
}

pub(super) async fn undelete(node: Arc<Node>, caller: Caller, request: Undelete) -> Outcome<Done> {
    let chain = callers_chain(&node, caller).await?;
    let undeletion = chain.check_undeletion(&request.undeletion)?;
    node.store
        .undelete(caller, &undeletion)
        .await
        .map(|()| Done {})
}
