//! Boxes an earlier epoch's key to members who lack it: one who has asked, all those of a lost
//! epoch, or those with whom history is shared.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_protocol::{
    AccountId, ConversationId, Hash, account::AccountChain, conversation::ConversationChain,
    wire::Signed,
};

use crate::{
    error::Result,
    keys::EpochKey,
    ledger::trust::{chains, holders, keyring, sealing},
    store::{Identity, Tx},
};

/// A key that is due to someone. Boxing it is slow, and needs no database.
pub(crate) struct OwedKey {
    conversation: ConversationId,
    epoch: Hash,
    key: Arc<EpochKey>,
    recipient: Arc<AccountChain>,
    is_shared: bool,
}

impl OwedKey {
    /// Returns `None` if the device lacks the key, or either account has no right to it.
    fn new(
        tx: &Tx,
        chain: &ConversationChain,
        epoch: Hash,
        recipient: &Arc<AccountChain>,
    ) -> Result<Option<Self>> {
        let accounts = [tx.me.account, recipient.id()];
        if !accounts
            .iter()
            .all(|account| chain.may_open(*account, epoch))
        {
            return Ok(None);
        }
        Ok(keyring::epoch_key(tx, epoch)?.map(|key| Self {
            conversation: chain.id(),
            epoch,
            key,
            recipient: recipient.clone(),
            is_shared: !accounts
                .iter()
                .all(|account| chain.is_member_of(*account, epoch)),
        }))
    }

    pub(crate) fn into_box(self, me: &Identity) -> Signed {
        let epoch = (self.conversation, self.epoch);
        let signer = (me.account, &*me.device);
        if self.is_shared {
            self.key.share_with(epoch, &self.recipient, signer)
        } else {
            self.key.box_to(epoch, &self.recipient, signer)
        }
    }
}

/// Those with whom the link at `position` shared history, if they are still in the group. The
/// admin who shared it serves them all, and each of them only their own account.
pub(crate) fn recipients_of_history(
    tx: &Tx,
    conversation: ConversationId,
    position: u32,
) -> Result<Vec<Arc<AccountChain>>> {
    let chain = chains::known_conversation(tx, conversation)?;
    let link = chain.epochs().get(position as usize);
    let is_sharer = link.is_some_and(|link| link.account == tx.me.account);
    let named = link
        .into_iter()
        .flat_map(|link| link.shared_with())
        .filter(|it| is_sharer || *it == tx.me.account);
    let mut recipients = chains::accounts(tx, named.filter(|it| chain.seat(*it).is_some()))?;
    recipients.retain(|_, recipient| !recipient.is_deleted());
    holders::check_is_not_reader(tx)?;
    sealing::check_recipients(tx, &chain, &recipients)?;
    Ok(recipients.into_values().collect())
}

/// The keys from before the link at `position` that `recipient` did not get as a member. Newest
/// first, which is the order in which their rows are fetched.
pub(crate) fn history_for(
    tx: &Tx,
    conversation: ConversationId,
    position: u32,
    recipient: &Arc<AccountChain>,
) -> Result<Vec<OwedKey>> {
    let chain = chains::known_conversation(tx, conversation)?;
    // The server takes the key of a lost epoch from whoever may have it. It takes any other only
    // from the admin who shared it, and only while they are in the group.
    let may_give_any =
        chain.seat(tx.me.account).is_some() && chain.has_shared(tx.me.account, recipient.id());
    let mut owed = Vec::new();
    for link in chain.epochs().iter().take(position as usize).rev() {
        let epoch = link.keyed().id;
        let may_give = may_give_any || link.lost.is_some();
        if may_give && !chain.is_member_of(recipient.id(), epoch) {
            owed.extend(OwedKey::new(tx, &chain, epoch, recipient)?);
        }
    }
    Ok(owed)
}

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
        if let Some(owed) = OwedKey::new(tx, &chain, epoch.id, asker)? {
            boxes.push(owed.into_box(tx.me));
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
