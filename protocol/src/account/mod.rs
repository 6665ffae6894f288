//! The account chain: who holds an account, and which person key is current.
//!
//! `link.rs` decides whether a link may follow a chain, and `records.rs` checks what travels beside
//! links. `resume.rs` has the links that put back what a server lost, and `revival.rs` their
//! version 2. `shares.rs` has the rules for guardians, heirs and readers. Opening a box needs a
//! secret, and is left to the client.

mod link;
mod records;
mod resume;
mod revival;
mod shares;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bytes::Bytes;
pub use link::{guarded_change, link_hash};
pub use records::{Companions, holder_id};
pub use resume::unverified_accepted_at;
pub use revival::Revival;
pub use shares::{check_claim_offer, share_locator};

use crate::{
    AccountId, Hash, HolderId, Invalid, Micros, Name,
    crypto::VerifyingKey,
    signed::Signatures,
    wire::{self, Head, HolderKind, ShareSet, Signed},
};

/// The length of an X-Wing public key.
pub const KEM_KEY_BYTES: usize = 1216;

/// A verified chain. Only [`AccountChain::start`] and [`AccountChain::extend`] admit a new link.
#[derive(Clone, Debug)]
pub struct AccountChain {
    name: Name,
    server: Hash,
    links: Vec<LinkFacts>,
    holders: BTreeMap<HolderId, Holder>,
    generations: Vec<Generation>,
    lost: HashMap<Hash, resume::Lost>,
    /// Those of lost links that never became current.
    lost_generations: Vec<Generation>,
    deleted: bool,
    rotation_due: bool,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LinkFacts {
    pub hash: Hash,
    /// The hash of the link that its signer made: its own, unless it is a resume link.
    pub origin: Hash,
    pub signer: HolderId,
    /// On whose word it was made: its signer, or the device whose request its signer completes.
    pub sponsor: HolderId,
    pub created_at: Micros,
    /// Whether it carries a release, and so has served the server's wait.
    pub has_waited: bool,
    /// The holders that its signer named for removal, unless it is a logout.
    pub strikes: Vec<HolderId>,
    pub is_logout: bool,
    /// Of a version 2 resume link: the positions of the removals that did not count against the
    /// lost branch.
    pub overrules: Vec<u32>,
    /// The holders whom it revives.
    pub revives: Vec<HolderId>,
    /// Of a resume link: when the server says that it first took the lost link. Only the server can
    /// check that.
    pub lost_since: Option<Micros>,
}

impl HolderKind {
    /// Whether it is a recovery method: a holder whose seed is in an envelope.
    pub fn is_method(self) -> bool {
        matches!(self, Self::Code | Self::Passphrase) || self.has_shares()
    }

    pub fn has_shares(self) -> bool {
        matches!(self, Self::Guardians | Self::Heir)
    }

    /// Whether it is a recovery method that gives the account back. An heir only gets to read it.
    pub fn restores(self) -> bool {
        self.is_method() && self != Self::Heir
    }

    /// Whether the chain lets it sign only one kind of link, and nothing else (A14 to A16).
    pub fn is_limited(self) -> bool {
        self.has_shares() || self == Self::Reader
    }

    /// How many holders of this kind may be active (A5).
    pub fn room(self) -> usize {
        match self {
            Self::Device => crate::limits::DEVICES,
            Self::Reader => crate::limits::READERS,
            _ => 1,
        }
    }
}

/// A device, a reader or a recovery method, past or present.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Holder {
    pub id: HolderId,
    pub kind: HolderKind,
    pub signing_key: VerifyingKey,
    pub kem_key: Bytes,
    pub sealed_name: Option<Bytes>,
    /// Guardians and an heir have one.
    pub shares: Option<ShareSet>,
    /// The positions of the links that added and removed it.
    pub added: u32,
    pub removed: Option<u32>,
}

impl Holder {
    /// A reader is no device. Every check of a message, a mark or a conversation's link asks this
    /// about its signer, so a reader's signature counts on none of them.
    pub fn is_device(&self) -> bool {
        self.kind == HolderKind::Device
    }

    pub fn is_method(&self) -> bool {
        self.kind.is_method()
    }

    pub fn is_reader(&self) -> bool {
        self.kind == HolderKind::Reader
    }

    pub fn is_active(&self) -> bool {
        self.removed.is_none()
    }

    /// Whether a lost link added it, and it was not let in when that link was put back (A10).
    pub fn was_refused(&self) -> bool {
        self.removed == Some(self.added)
    }
}

/// The public side of one person key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Generation {
    /// The hash of the link that started it, and that link's position.
    pub id: Hash,
    pub position: u32,
    /// What `sealed_older` is bound to: the link before that one, or zeros.
    pub previous: Hash,
    /// Empty if a resume link has ended the key before, and no holder has made another yet.
    pub kem_key: Bytes,
    pub sealed_older: Bytes,
}

impl Generation {
    fn new((id, position, previous): (Hash, u32, Hash), stated: wire::Generation) -> Self {
        Self {
            id,
            position,
            previous,
            kem_key: stated.kem_key,
            sealed_older: stated.sealed_older,
        }
    }
}

impl AccountChain {
    /// Checks a first link.
    pub fn start(link: &Signed) -> Result<Self, Invalid> {
        Self::found(link, Signatures::Check)
    }

    /// Checks one more link. On failure the chain is unchanged.
    pub fn extend(&mut self, link: &Signed) -> Result<(), Invalid> {
        self.follow(link, Signatures::Check)
    }

    /// Checks a whole chain, and that it is `account`'s.
    pub fn verify(account: AccountId, links: &[Signed]) -> Result<Self, Invalid> {
        let chain = Self::build(links, Signatures::Check)?;
        if chain.id() == account {
            Ok(chain)
        } else {
            Err(Invalid::WrongPlace)
        }
    }

    /// Rebuilds a chain from the caller's own storage, whose signatures were checked on the way in.
    pub fn reload(links: &[Signed]) -> Result<Self, Invalid> {
        Self::build(links, Signatures::CheckedBefore)
    }

    fn build(links: &[Signed], signatures: Signatures) -> Result<Self, Invalid> {
        let (first, rest) = links.split_first().ok_or(Invalid::Malformed)?;
        let mut chain = Self::found(first, signatures)?;
        rest.iter()
            .try_for_each(|link| chain.follow(link, signatures))?;
        Ok(chain)
    }

    pub fn id(&self) -> AccountId {
        self.links[0].hash.into()
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn server(&self) -> Hash {
        self.server
    }

    pub fn links(&self) -> &[LinkFacts] {
        &self.links
    }

    pub fn length(&self) -> u32 {
        self.links.len() as u32
    }

    pub fn head(&self) -> Head {
        Head {
            position: self.length() - 1,
            hash: self.links[self.links.len() - 1].hash,
        }
    }

    pub fn contains(&self, head: &Head) -> bool {
        self.links
            .get(head.position as usize)
            .is_some_and(|link| link.hash == head.hash)
    }

    pub fn holder(&self, id: HolderId) -> Option<&Holder> {
        self.holders.get(&id)
    }

    pub fn holders(&self) -> impl Iterator<Item = &Holder> {
        self.holders.values()
    }

    pub fn active_holders(&self) -> impl Iterator<Item = &Holder> {
        self.holders().filter(|holder| holder.is_active())
    }

    pub fn recovery_method(&self, kind: HolderKind) -> Option<&Holder> {
        self.active_holders().find(|holder| holder.kind == kind)
    }

    pub fn has_recovery(&self) -> bool {
        self.active_holders().any(Holder::is_method)
    }

    pub fn has_reader(&self) -> bool {
        self.active_holders().any(Holder::is_reader)
    }

    /// Whether `id` is a recovery method of this account, past or present.
    pub fn is_method(&self, id: HolderId) -> bool {
        self.holder(id).is_some_and(Holder::is_method)
    }

    /// The holder on whose word this one was added. The first device is its own.
    pub fn sponsor_of(&self, holder: &Holder) -> HolderId {
        self.links[holder.added as usize].sponsor
    }

    /// `roots`, and each holder that owes its place to one of them through holders that
    /// `is_followed` accepts.
    pub fn descendants(
        &self,
        roots: impl IntoIterator<Item = HolderId>,
        is_followed: impl Fn(&Holder) -> bool,
    ) -> BTreeSet<HolderId> {
        let mut family = BTreeSet::from_iter(roots);
        let mut candidates: Vec<_> = self
            .holders()
            .filter(|holder| is_followed(holder))
            .collect();
        candidates.sort_by_key(|holder| holder.added);
        for holder in candidates {
            if family.contains(&self.sponsor_of(holder)) {
                family.insert(holder.id);
            }
        }
        family
    }

    /// A device of this account, whether or not it was removed since.
    pub fn device(&self, id: HolderId) -> Result<&Holder, Invalid> {
        self.holder(id)
            .filter(|holder| holder.is_device())
            .ok_or(Invalid::UnknownSigner)
    }

    /// A device that was not removed as of the link at `pinned`. It may have been added after that
    /// link.
    pub fn device_as_of(&self, id: HolderId, pinned: u32) -> Result<&Holder, Invalid> {
        let device = self.device(id)?;
        if device.removed.is_some_and(|removed| removed <= pinned) {
            Err(Invalid::RemovedSigner)
        } else {
            Ok(device)
        }
    }

    pub fn generations(&self) -> &[Generation] {
        &self.generations
    }

    pub fn generation(&self, id: Hash) -> Option<&Generation> {
        self.every_generation()
            .rfind(|generation| generation.id == id)
    }

    /// Those of lost links too.
    pub fn every_generation(&self) -> impl DoubleEndedIterator<Item = &Generation> {
        self.lost_generations.iter().chain(&self.generations)
    }

    pub fn current_generation(&self) -> &Generation {
        self.generation_at(u32::MAX)
    }

    /// The generation that was current after the link at `position`.
    pub fn generation_at(&self, position: u32) -> &Generation {
        // The first link always starts one, so the count is at least 1.
        &self.generations[self
            .generations
            .partition_point(|generation| generation.position <= position)
            - 1]
    }

    pub fn is_deleted(&self) -> bool {
        self.deleted
    }

    pub(crate) fn is_deleted_at(&self, position: u32) -> bool {
        self.deleted && position >= self.head().position
    }

    /// A device logged out or a link was put back, and no generation has started since.
    pub fn rotation_due(&self) -> bool {
        self.rotation_due
    }
}
