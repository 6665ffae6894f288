//! Which rows of a removed device count as its owner's own, and which members owe their place to
//! rows that do not.
//!
//! A thief may have used the device before it was removed. Its rows are confirmed as far as another
//! device has vouched for them, or has seen them before it wrote a row of its own.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_protocol::{
    AccountId, Hash, HolderId,
    conversation::{Change, ConversationChain, Epoch},
};

use crate::{
    error::Result,
    ledger::trust::{
        chains, removals,
        vault::{self, VaultKey},
    },
    store::{self, Tx},
};

/// A checkpoint can lag, so the newest few rows of other devices are consulted and not only one.
const WITNESSES: usize = 32;

/// A member, and the link that added them.
#[derive(Clone, Copy)]
pub(crate) struct Addition {
    pub(crate) member: AccountId,
    pub(crate) link: Hash,
}

impl Addition {
    pub(crate) fn vault_key(self) -> VaultKey<'static> {
        VaultKey::Accept {
            link: self.link,
            member: self.member,
        }
    }
}

/// A device that may have been removed, as one conversation knows it.
struct DoubtedDevice {
    account: AccountId,
    id: HolderId,
    /// The sequence number of the first link whose pinned head has the removal, or `u64::MAX`.
    known_from: u64,
    /// The position of that head, or `u32::MAX`.
    pinned: u32,
}

impl DoubtedDevice {
    /// `removed` is the position of the account link that removed it, if the server's chain has
    /// one.
    fn new(
        chain: &ConversationChain,
        account: AccountId,
        id: HolderId,
        removed: Option<u32>,
    ) -> Self {
        if let Some(removed) = removed {
            for epoch in chain.epochs() {
                if let Some(seat) = chain.seat_at(account, epoch.position)
                    && seat.head.position >= removed
                {
                    return Self {
                        account,
                        id,
                        known_from: epoch.seq,
                        pinned: seat.head.position,
                    };
                }
            }
        }
        Self {
            account,
            id,
            known_from: u64::MAX,
            pinned: u32::MAX,
        }
    }
}

/// The sequence number up to which the rows of one device count as confirmed.
pub(crate) fn confirmed_through(
    tx: &Tx,
    chain: &ConversationChain,
    account: AccountId,
    id: HolderId,
) -> Result<u64> {
    let Some(author) = chains::account(tx, account)? else {
        return Ok(u64::MAX);
    };
    let removed = author.holder(id).and_then(|device| device.removed);
    if removed.is_none() {
        let is_removal_lost = removals::lost_removals(tx, &author)?.contains(&id);
        return Ok(if is_removal_lost { 0 } else { u64::MAX });
    }
    let device = DoubtedDevice::new(chain, account, id, removed);
    // Devices that were removed together, as a thief's are, do not vouch for each other.
    let outlived_it = |other| author.device_as_of(other, device.pinned).is_ok();
    let mut through = 0;
    for vouch in store::checkpoints::vouches(tx, chain.id(), account, id)? {
        if outlived_it(vouch.voucher) {
            through = through.max(vouch.through);
        }
    }
    // Nobody whom the thief added is a witness either, until a witness who counts has confirmed
    // their adding.
    loop {
        let suspects = suspects(tx, chain, &device, through)?;
        let through_before = through;
        let mut witnesses = 0;
        store::checkpoints::each_witness(tx, chain.id(), device.known_from, id, |witness| {
            let is_independent = witness.author != account || outlived_it(witness.device);
            if is_independent && !suspects.contains_key(&witness.author) {
                through = through.max(witness.checkpoint);
                witnesses += 1;
            }
            Ok(witnesses < WITNESSES)
        })?;
        if through == through_before || suspects.is_empty() {
            return Ok(through);
        }
    }
}

/// The members who owe their place to an unconfirmed link.
pub(crate) fn members(tx: &Tx, chain: &ConversationChain) -> Result<Vec<Addition>> {
    let mut adders = BTreeSet::new();
    for epoch in links_since_joining(tx, chain) {
        if added_by(epoch).next().is_some() {
            adders.insert((epoch.account, epoch.device));
        }
    }
    let mut unconfirmed = Vec::new();
    for (account, id) in adders {
        let through = confirmed_through(tx, chain, account, id)?;
        let removed = chains::account(tx, account)?.and_then(|author| author.holder(id)?.removed);
        let device = DoubtedDevice::new(chain, account, id, removed);
        for (member, link) in suspects(tx, chain, &device, through)? {
            if chain.seat(member).is_some() {
                unconfirmed.push(Addition { member, link });
            }
        }
    }
    Ok(unconfirmed)
}

/// Whom `device` added after row `through`, and whom those added in turn, each with the link. Those
/// whom the user has accepted are left out.
fn suspects(
    tx: &Tx,
    chain: &ConversationChain,
    device: &DoubtedDevice,
    through: u64,
) -> Result<BTreeMap<AccountId, Hash>> {
    let mut suspects = BTreeMap::new();
    for epoch in links_since_joining(tx, chain)
        .iter()
        .filter(|epoch| epoch.seq > through)
    {
        let is_by_device = epoch.account == device.account && epoch.device == device.id;
        let is_doubtful = is_by_device || suspects.contains_key(&epoch.account);
        // An account that comes back cannot read what confirmed the suspects meanwhile. Whoever
        // adds it can, and knows of the removal.
        let adds_me = added_by(epoch).any(|member| member == tx.me.account);
        if adds_me && !is_doubtful && epoch.seq >= device.known_from {
            suspects.clear();
        }
        for member in added_by(epoch).filter(|member| *member != tx.me.account) {
            let acceptance = VaultKey::Accept {
                link: epoch.id,
                member,
            };
            if is_doubtful && !vault::is_set(tx, acceptance)? {
                suspects.insert(member, epoch.id);
            } else {
                suspects.remove(&member);
            }
        }
    }
    Ok(suspects)
}

/// The links after the one that first added this account. The user has seen whoever was there by
/// then.
fn links_since_joining<'a>(tx: &Tx, chain: &'a ConversationChain) -> &'a [Epoch] {
    let joined = chain
        .spans(tx.me.account)
        .first()
        .map_or(u64::MAX, |span| *span.start());
    let epochs = chain.epochs();
    &epochs[epochs.partition_point(|epoch| epoch.seq <= joined)..]
}

fn added_by(epoch: &Epoch) -> impl Iterator<Item = AccountId> {
    epoch.changes.iter().filter_map(|change| match change {
        Change::Added(account) => Some(*account),
        _ => None,
    })
}
