//! Rows from a device that is now known to be removed, and whether anyone vouches that they came before.

use heirloom_protocol::{
    AccountId, Hash, HolderId,
    conversation::{Change, ConversationChain},
};

use super::vault::Key;
use crate::{Result, store::Tx};

/// A checkpoint can lag, so the newest few rows of other devices are consulted and not only one.
const WITNESSES: usize = 32;

impl Tx<'_> {
    /// The sequence up to which the rows of one device count as confirmed.
    pub(crate) fn confirmed_through(
        &self,
        chain: &ConversationChain,
        account: AccountId,
        device: HolderId,
    ) -> Result<u64> {
        let Some(author) = self.account(account)? else { return Ok(u64::MAX) };
        let Some(removed) = author.holder(device).and_then(|device| device.removed) else { return Ok(u64::MAX) };
        // A thief's own devices do not vouch for each other.
        let is_active = |id| author.holder(id).is_some_and(|holder| holder.is_active());
        let pins_removal =
            |position| chain.seat_at(account, position).is_some_and(|seat| seat.head.position >= removed);
        let before =
            chain.epochs().iter().find(|epoch| pins_removal(epoch.position)).map_or(u64::MAX, |epoch| epoch.seq);
        let sql = "SELECT author, device, checkpoint FROM messages m
                   WHERE conversation = ?1 AND seq < ?2 AND checkpoint IS NOT NULL AND device != ?3
                   AND NOT EXISTS (SELECT 1 FROM problems p WHERE p.conversation = ?1 AND p.seq = m.seq) ORDER BY seq DESC";
        let (mut through, mut witnesses) = (0, 0);
        self.each(sql, &[&chain.id(), &before, &device], |(by, witness, seq): (AccountId, _, u64)| {
            if by != account || is_active(witness) {
                (through, witnesses) = (through.max(seq), witnesses + 1);
            }
            Ok(witnesses < WITNESSES)
        })?;
        let sql = "SELECT voucher, through FROM vouches WHERE conversation = ? AND account = ? AND device = ?";
        let vouches = self.all::<(_, u64)>(sql, &[&chain.id(), &account, &device])?;
        Ok(vouches.into_iter().filter(|(voucher, _)| is_active(*voucher)).map(|(_, seq)| seq).fold(through, u64::max))
    }

    /// Members whom an unconfirmed link added after this account joined, each with that link, unless accepted.
    pub(crate) fn unconfirmed_members(&self, chain: &ConversationChain) -> Result<Vec<(AccountId, Hash)>> {
        let Some(mine) = chain.seat(self.me.account) else { return Ok(Vec::new()) };
        let mut unconfirmed = Vec::new();
        for epoch in &chain.epochs()[mine.since.0 as usize + 1..] {
            let added = epoch.changes.iter().filter_map(|change| match change {
                Change::Added(account) => Some(*account),
                _ => None,
            });
            let staying: Vec<_> =
                added.filter(|it| chain.seat(*it).is_some_and(|seat| seat.since.0 == epoch.position)).collect();
            if !staying.is_empty() && self.confirmed_through(chain, epoch.account, epoch.device)? < epoch.seq {
                for account in staying {
                    unconfirmed
                        .extend((!self.vault_has(Key::Accept(epoch.id, account))?).then_some((account, epoch.id)));
                }
            }
        }
        Ok(unconfirmed)
    }
}
