//! Boxes an earlier epoch's key to members who lack it: one who has asked, or all those of a lost
//! epoch.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_protocol::{AccountId, ConversationId, Hash, account::AccountChain, wire::Signed};

use crate::{
    error::Result,
    ledger::trust::{chains, keyring, sealing},
    store::Tx,
};

/// Good boxes for the member who asked for them in the link at `position`.
pub(crate) fn for_asker(
    tx: &Tx,
    conversation: ConversationId,
    position: u32,
) -> Result<Vec<Signed>> {
    let chain = chains::known_conversation(tx, conversation)?;
    let Some(asking) = chain.epochs().get(position as usize) else {
        return Ok(Vec::new());
    };
    // Another device of this account is answered too, since this one may be the last that has the
    // key.
    let is_answered = asking.device != tx.me.device.id && chain.seat(asking.account).is_some();
    let recipients = chains::accounts(tx, is_answered.then_some(asking.account))?;
    sealing::check_recipients(tx, &chain, &recipients)?;
    let Some(asker) = recipients.get(&asking.account) else {
        return Ok(Vec::new());
    };
    let mut boxes = Vec::new();
    for epoch in asking.wanted.iter().filter_map(|id| chain.known_epoch(*id)) {
        if chain.is_member_of(asking.account, epoch.id) {
            boxes.extend(to_members(
                tx,
                conversation,
                epoch.id,
                std::slice::from_ref(asker),
            )?);
        }
    }
    Ok(boxes)
}

/// The members of a lost epoch.
#[derive(Default)]
pub(crate) struct LostMembers {
    /// The key may be boxed to these now.
    pub(crate) ready: Vec<Arc<AccountChain>>,
    /// These have to wait until their own account has healed.
    pub(crate) waiting: BTreeSet<AccountId>,
}

pub(crate) fn sort_lost_members(tx: &Tx, members: BTreeSet<AccountId>) -> Result<LostMembers> {
    let mut sorted = LostMembers::default();
    for member in chains::accounts(tx, members)?
        .into_values()
        .filter(|member| !member.is_deleted())
    {
        let has_key = !member.current_generation().kem_key.is_empty();
        if has_key && sealing::check_identity(tx, &member).is_ok() {
            sorted.ready.push(member);
        } else {
            sorted.waiting.insert(member.id());
        }
    }
    // This account's own box goes last, so that its presence on the server shows that the others
    // have gone.
    sorted
        .ready
        .sort_by_key(|member| member.id() == tx.me.account);
    Ok(sorted)
}

/// Returns no boxes if the device lacks the key.
pub(crate) fn to_members(
    tx: &Tx,
    conversation: ConversationId,
    epoch: Hash,
    members: &[Arc<AccountChain>],
) -> Result<Vec<Signed>> {
    let Some(key) = keyring::epoch_key(tx, epoch)? else {
        return Ok(Vec::new());
    };
    Ok(members
        .iter()
        .map(|member| {
            key.box_to(
                (conversation, epoch),
                member,
                (tx.me.account, &tx.me.device),
            )
        })
        .collect())
}
