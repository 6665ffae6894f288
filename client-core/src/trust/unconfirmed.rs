//! Rows from a device that is now known to be removed, and whether anyone vouches that they came
//! before.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_protocol::{
    AccountId, Hash, HolderId,
    conversation::{Change, ConversationChain, Epoch},
};

use super::vault::Key;
use crate::{Result, store::Tx};

/// A checkpoint can lag, so the newest few rows of other devices are consulted and not only one.
const WITNESSES: usize = 32;

fn added_by(epoch: &Epoch) -> impl Iterator<Item = AccountId> {
    epoch.changes.iter().filter_map(|change| {
        if let Change::Added(account) = change {
            Some(*account)
        } else {
            None
        }
    })
}

/// The sequence of the first link that pins the account at or after position `removed`, and the
/// position that it pins.
fn pin_of_removal(
    chain: &ConversationChain,
    account: AccountId,
    removed: u32,
) -> Option<(u64, u32)> {
    let pin = |epoch: &Epoch| {
        Some((
            epoch.seq,
            chain.seat_at(account, epoch.position)?.head.position,
        ))
    };
    chain
        .epochs()
        .iter()
        .filter_map(pin)
        .find(|pin| pin.1 >= removed)
}

impl Tx<'_> {
    /// The sequence up to which the rows of one device count as confirmed.
    pub(crate) fn confirmed_through(
        &self,
        chain: &ConversationChain,
        account: AccountId,
        device: HolderId,
    ) -> Result<u64> {
        let Some(author) = self.account(account)? else {
            return Ok(u64::MAX);
        };
        let Some(removed) = author.holder(device).and_then(|device| device.removed) else {
            return Ok(if self.lost_removals(&author)?.contains(&device) {
                0
            } else {
                u64::MAX
            });
        };
        let (before, pinned) =
            pin_of_removal(chain, account, removed).unwrap_or((u64::MAX, u32::MAX));
        // Devices that were removed together, as a thief's are, do not vouch for each other.
        let outlived_it = |id| author.device_as_of(id, pinned).is_ok();
        let sql = "SELECT voucher, through FROM vouches WHERE conversation = ? AND account = ? AND device = ?";
        let vouches = self.all::<(_, u64)>(sql, &[&chain.id(), &account, &device])?;
        let mut through = vouches
            .into_iter()
            .filter(|(voucher, _)| outlived_it(*voucher))
            .fold(0, |most, (_, seq)| seq.max(most));

        let sql = "SELECT author, device, checkpoint FROM messages m
                   WHERE conversation = ?1 AND seq < ?2 AND checkpoint IS NOT NULL AND device != ?3
                   AND NOT EXISTS (SELECT 1 FROM problems p WHERE p.conversation = ?1 AND p.seq = m.seq) ORDER BY seq DESC";
        // Nor does anyone whom the thief added, until a witness who counts has confirmed their
        // adding.
        loop {
            let (suspects, known, mut witnesses) = (
                self.suspects(chain, (account, device), through)?,
                through,
                0,
            );
            self.each(
                sql,
                &[&chain.id(), &before, &device],
                |(by, witness, seq): (AccountId, _, u64)| {
                    if !suspects.contains_key(&by) && (by != account || outlived_it(witness)) {
                        (through, witnesses) = (through.max(seq), witnesses + 1);
                    }
                    Ok(witnesses < WITNESSES)
                },
            )?;
            if through == known || suspects.is_empty() {
                return Ok(through);
            }
        }
    }

    /// The links after the one that first added this account. Whoever was there by then, the user
    /// has seen.
    fn links_since_joining<'a>(
        &self,
        chain: &'a ConversationChain,
    ) -> impl Iterator<Item = &'a Epoch> + use<'a> {
        let joined = chain
            .spans(self.me.account)
            .first()
            .map_or(u64::MAX, |span| *span.start());
        chain
            .epochs()
            .iter()
            .skip_while(move |epoch| epoch.seq <= joined)
    }

    /// Whom `signer` added after row `through`, and whom those added in turn, each with the link,
    /// unless accepted.
    fn suspects(
        &self,
        chain: &ConversationChain,
        signer: (AccountId, HolderId),
        through: u64,
    ) -> Result<BTreeMap<AccountId, Hash>> {
        let removed = self
            .account(signer.0)?
            .and_then(|author| author.holder(signer.1)?.removed);
        let known_from = removed
            .and_then(|removed| pin_of_removal(chain, signer.0, removed))
            .map_or(u64::MAX, |pin| pin.0);
        let mut suspects = BTreeMap::new();
        for epoch in self
            .links_since_joining(chain)
            .filter(|epoch| epoch.seq > through)
        {
            let is_doubtful =
                (epoch.account, epoch.device) == signer || suspects.contains_key(&epoch.account);
            // Someone who comes back cannot read what confirmed them meanwhile. Whoever adds them
            // can, and knows of the removal.
            if !is_doubtful
                && epoch.seq >= known_from
                && added_by(epoch).any(|account| account == self.me.account)
            {
                suspects.clear();
            }
            for account in added_by(epoch).filter(|account| *account != self.me.account) {
                if is_doubtful && !self.vault_has(Key::Accept(epoch.id, account))? {
                    suspects.insert(account, epoch.id);
                } else {
                    suspects.remove(&account);
                }
            }
        }
        Ok(suspects)
    }

    /// Members who owe their place to an unconfirmed link, each with the link that added them.
    pub(crate) fn unconfirmed_members(
        &self,
        chain: &ConversationChain,
    ) -> Result<Vec<(AccountId, Hash)>> {
        let adding = self
            .links_since_joining(chain)
            .filter(|epoch| added_by(epoch).next().is_some());
        let mut unconfirmed = Vec::new();
        for (account, device) in
            BTreeSet::from_iter(adding.map(|epoch| (epoch.account, epoch.device)))
        {
            let suspects = self.suspects(
                chain,
                (account, device),
                self.confirmed_through(chain, account, device)?,
            )?;
            unconfirmed.extend(
                suspects
                    .into_iter()
                    .filter(|(member, _)| chain.seat(*member).is_some()),
            );
        }
        Ok(unconfirmed)
    }
}
