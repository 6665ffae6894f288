//! Whether the server takes an account link that its chain allows. `docs/protocol.md` numbers these
//! rules S1 to S3, and S5.
//!
//! Each rests on a time or a stored envelope, which other readers of a chain cannot check.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_protocol::{
    HolderId, Micros, Verified,
    account::{AccountChain, Holder},
    wire::{AccountLink, Countersignature, HolderKind, RefusalCode},
};

/// What the server knows of an account besides its chain.
#[derive(Clone, Debug)]
pub struct Circumstances {
    /// The server's time.
    pub now: Micros,
    /// The waiting period.
    pub wait: Micros,
    /// When the server took each link.
    pub accepted_at: Vec<Micros>,
    /// When each hold on the account began. One lasts for a waiting period.
    pub holds: Vec<Micros>,
    /// The recovery holders whose envelope the server has, and can hand out.
    pub working: BTreeSet<HolderId>,
    /// The devices and readers whose claim has waited and was not cancelled, each with its set.
    pub claimants: BTreeMap<HolderId, HolderId>,
}

impl Circumstances {
    /// The start of the oldest hold that has not ended.
    fn held_since(&self) -> Option<Micros> {
        self.holds
            .iter()
            .copied()
            .filter(|since| self.now < since.saturating_add(self.wait))
            .min()
    }

    /// Whether the link at `position` was taken during a hold that has not ended. One that is not
    /// stored yet counts.
    pub(super) fn was_taken_during_hold(&self, position: u32) -> bool {
        match self.accepted_at.get(position as usize) {
            Some(accepted_at) => self.held_since().is_some_and(|since| *accepted_at >= since),
            None => true,
        }
    }

    /// Whether `device` is active, and no passphrase has enrolled it, directly or not, within the
    /// waiting period.
    pub(crate) fn is_established(&self, chain: &AccountChain, device: HolderId) -> bool {
        let Some(mut holder) = chain
            .device(device)
            .ok()
            .filter(|device| device.is_active())
        else {
            return false;
        };
        loop {
            // Only the first link's holders have no sponsor who is older than they are.
            let sponsor = chain
                .holder(chain.sponsor_of(holder))
                .filter(|sponsor| sponsor.id != holder.id);
            match sponsor {
                Some(device) if device.is_device() => holder = device,
                Some(secret) if secret.kind == HolderKind::Passphrase => {
                    let enrolled_at = self
                        .accepted_at
                        .get(holder.added as usize)
                        .copied()
                        .unwrap_or(self.now);
                    return enrolled_at.saturating_add(self.wait) <= self.now;
                }
                _ => return true,
            }
        }
    }
}

/// The device or reader that `link` lets in, if guardians or an heir signed it. `after` ends with
/// it.
pub(crate) fn claimant(after: &AccountChain, link: &AccountLink) -> Option<HolderId> {
    let kind = after.holder(link.signer)?.kind.claimant()?;
    let is_let_in = |holder: &&Holder| holder.added == link.position && holder.kind == kind;
    after.holders().find(is_let_in).map(|holder| holder.id)
}

/// Judges `link`, which took the chain from `before` to `after`. A link with a release has served
/// its wait.
///
/// `countersignature` is that of one of the account's devices, for this link.
pub fn check_link(
    circumstances: &Circumstances,
    before: &AccountChain,
    after: &AccountChain,
    link: &AccountLink,
    countersignature: Option<&Verified<Countersignature>>,
) -> Result<(), RefusalCode> {
    let methods = || after.holders().filter(|holder| holder.is_method());
    let added: Vec<&Holder> = methods()
        .filter(|holder| holder.added == link.position)
        .collect();
    let removed: Vec<&Holder> = methods()
        .filter(|holder| holder.removed == Some(link.position))
        .collect();
    let signer = before.holder(link.signer).map(|signer| signer.kind);

    if let Some(claimant) = claimant(after, link) {
        // S5. A hold puts every claim off until it ends, so this link has waited as a release has.
        if circumstances.claimants.get(&claimant) != Some(&link.signer) {
            return Err(RefusalCode::NotAllowed);
        }
    } else if link.release.is_none() {
        // S1. A method that the code adds goes again with that code, if the rollback had brought it
        // back. One that anyone else adds could take the place of a lost one for good.
        let takes_away = !removed.is_empty() || link.deletes_account();
        let adds_without_code = !added.is_empty() && signer != Some(HolderKind::Code);
        if circumstances.held_since().is_some() && (takes_away || adds_without_code) {
            return Err(RefusalCode::MustWait);
        }

        // S2. Deleting the account removes the code too.
        let mut changed = added.iter().chain(&removed);
        let overrules_code = signer == Some(HolderKind::Passphrase)
            && before.recovery_method(HolderKind::Code).is_some()
            && changed.any(|holder| holder.kind != HolderKind::Passphrase);
        if overrules_code
            && !countersignature.is_some_and(|it| circumstances.is_established(before, it.device))
        {
            return Err(RefusalCode::MustWait);
        }
    }

    // S3. The link brings the envelopes of the methods that it adds.
    let works = |holder: &Holder| {
        let has_envelope =
            holder.added == link.position || circumstances.working.contains(&holder.id);
        holder.is_device() || (holder.kind.restores() && has_envelope)
    };
    if after.is_deleted() || after.active_holders().any(works) {
        Ok(())
    } else {
        Err(RefusalCode::NotAllowed)
    }
}
