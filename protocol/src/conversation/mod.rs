//! The conversation chain: who is a member in each epoch. Clients take the roster from here alone.
//!
//! `link.rs` decides whether a link may follow a chain, and `resume.rs` has the links that put back
//! what a server lost. `sharing.rs` has shared history. Keys and titles need a secret, and are left to the client.

mod link;
mod resume;
mod sharing;

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
    sync::Arc,
};

use bytes::Bytes;
pub use link::{accounts_needed, conversation_of, link_hash};

use crate::{
    AccountId, ConversationId, Hash, HolderId, Invalid, Micros, Verified,
    account::AccountChain,
    crypto,
    invalid::require,
    labels, limits,
    wire::{Checkpoint, ConversationLink, EpochBox, Head, Role, Signed},
};

/// The verified chains of the accounts that a check involves.
pub type Accounts = HashMap<AccountId, Arc<AccountChain>>;

/// The id of the direct conversation of two accounts, or of one account's notes to self.
pub fn direct_id(one: AccountId, other: AccountId) -> ConversationId {
    crypto::hash(
        labels::HASH_DIRECT,
        &[one.min(other).as_ref(), one.max(other).as_ref()],
    )
    .into()
}

/// A verified chain. Only [`ConversationChain::extend`] admits a new link.
#[derive(Clone, Debug)]
pub struct ConversationChain {
    id: ConversationId,
    direct: bool,
    epochs: Vec<Epoch>,
    positions: HashMap<Hash, u32>,
    /// Each account's seat from a position on. A roster for each epoch would grow with links times
    /// members.
    seats: BTreeMap<AccountId, Vec<(u32, Option<Seat>)>>,
    lost: HashMap<Hash, resume::Lost>,
    /// For each account, the links that shared history with it.
    shares: HashMap<AccountId, Vec<sharing::Share>>,
}

/// A member's standing in one epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Seat {
    pub role: Role,
    /// The pinned head of the member's account chain.
    pub head: Head,
    /// The position of the link that added the member, and the member's place in that link.
    pub since: (u32, u32),
}

/// One link, and the epoch that it starts. That of a leave or a resume link has no key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Epoch {
    pub id: Hash,
    /// The hash of the link that its signer made: its own, unless it is a resume link.
    pub origin: Hash,
    /// Of a resume link: the lost link's epoch, which shares its position and sequence.
    pub lost: Option<Arc<Epoch>>,
    pub position: u32,
    /// The sequence of the link's row.
    pub seq: u64,
    pub account: AccountId,
    pub device: HolderId,
    pub created_at: Micros,
    /// What the link's commitment and title are bound to: the link before it, or zeros.
    pub previous: Hash,
    pub commitment: Option<Hash>,
    pub sealed_title: Option<Bytes>,
    pub checkpoint: Option<Checkpoint>,
    pub wanted: Vec<Hash>,
    pub changes: Vec<Change>,
    pub member_count: usize,
    /// Only a first link's counts. See [`ConversationChain::importer`].
    is_imported: bool,
}

impl Epoch {
    /// With nothing yet that depends on the roster.
    fn of(id: Hash, position: u32, seq: u64, link: &ConversationLink) -> Self {
        Self {
            id,
            origin: id,
            lost: None,
            position,
            seq,
            account: link.account,
            device: link.device,
            created_at: link.created_at,
            previous: link.previous.unwrap_or_default(),
            commitment: link.commitment,
            sealed_title: link.sealed_title.clone(),
            checkpoint: link.checkpoint,
            wanted: link.wanted.clone(),
            changes: Vec::new(),
            member_count: 0,
            is_imported: link.is_imported(),
        }
    }

    /// Whether this link begins the conversation, or adds someone to it.
    pub fn brings_someone_in(&self) -> bool {
        self.position == 0 || self.changes.iter().any(|it| matches!(it, Change::Added(_)))
    }

    /// Those with whom this link shared history.
    pub fn shared_with(&self) -> impl Iterator<Item = AccountId> {
        self.changes.iter().filter_map(|change| match change {
            Change::SharedHistory(account) => Some(*account),
            _ => None,
        })
    }

    /// The epoch whose key came with this link.
    pub fn keyed(&self) -> &Self {
        self.lost.as_deref().unwrap_or(self)
    }
}

/// What a link did that people see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Created,
    Added(AccountId),
    Removed(AccountId),
    Left(AccountId),
    Promoted(AccountId),
    Demoted(AccountId),
    Renamed,
    SharedHistory(AccountId),
}

impl ConversationChain {
    /// Who founded the group, if it was founded to hold an import. Nobody else's claims about
    /// authors and times count in it, and in any other conversation nobody's do.
    pub fn importer(&self) -> Option<AccountId> {
        let mut first = self.epochs.first()?;
        while let Some(lost) = &first.lost {
            first = lost;
        }
        (first.is_imported && !self.direct).then_some(first.account)
    }

    /// A chain that waits for its first link.
    pub fn new(id: ConversationId) -> Self {
        Self {
            id,
            direct: false,
            epochs: Vec::new(),
            positions: HashMap::new(),
            seats: BTreeMap::new(),
            lost: HashMap::new(),
            shares: HashMap::new(),
        }
    }

    pub fn id(&self) -> ConversationId {
        self.id
    }

    pub fn is_direct(&self) -> bool {
        self.direct
    }

    pub fn length(&self) -> u32 {
        self.epochs.len() as u32
    }

    pub fn epochs(&self) -> &[Epoch] {
        &self.epochs
    }

    pub fn epoch(&self, id: Hash) -> Option<&Epoch> {
        self.positions
            .get(&id)
            .map(|position| &self.epochs[*position as usize])
    }

    /// An epoch of the chain, or of a lost link that was put back.
    pub fn known_epoch(&self, id: Hash) -> Option<&Epoch> {
        self.epoch(id)
            .or_else(|| self.lost.get(&id).map(|lost| &*lost.epoch))
    }

    /// The members of a lost link's epoch. `None` for any other.
    pub fn lost_members(&self, epoch: Hash) -> Option<impl Iterator<Item = AccountId>> {
        self.lost
            .get(&epoch)
            .map(|lost| lost.roster.keys().copied())
    }

    /// Whether `account` was a member in this epoch, lost or not.
    pub fn is_member_of(&self, account: AccountId, epoch: Hash) -> bool {
        self.role_in(account, epoch).is_some()
    }

    /// The role that `account` had in this epoch, lost or not.
    pub fn role_in(&self, account: AccountId, epoch: Hash) -> Option<Role> {
        let seat = match self.epoch(epoch) {
            Some(epoch) => self.seat_at(account, epoch.position)?,
            None => *self.lost.get(&epoch)?.roster.get(&account)?,
        };
        Some(seat.role)
    }

    pub fn current(&self) -> Option<&Epoch> {
        self.epochs.last()
    }

    pub fn seat(&self, account: AccountId) -> Option<Seat> {
        self.seat_at(account, u32::MAX)
    }

    pub fn seat_at(&self, account: AccountId, position: u32) -> Option<Seat> {
        let seats = self.seats.get(&account)?;
        seats[..seats.partition_point(|(from, _)| *from <= position)]
            .last()?
            .1
    }

    pub fn members(&self) -> impl Iterator<Item = (AccountId, Seat)> {
        self.members_at(u32::MAX)
    }

    pub fn members_at(&self, position: u32) -> impl Iterator<Item = (AccountId, Seat)> {
        self.seats
            .keys()
            .filter_map(move |account| Some((*account, self.seat_at(*account, position)?)))
    }

    /// The rows of the times in which `account` was a member: from each link that added it through
    /// the link that took it out.
    pub fn spans(&self, account: AccountId) -> Vec<RangeInclusive<u64>> {
        let (mut spans, mut start) = (Vec::new(), None);
        for (position, seat) in self.seats.get(&account).into_iter().flatten() {
            let seq = self.epochs[*position as usize].seq;
            match seat {
                Some(_) => start = start.or(Some(seq)),
                None => spans.extend(start.take().map(|start| start..=seq)),
            }
        }
        spans.extend(start.map(|start| start..=limits::HIGHEST_NUMBER));
        spans
    }

    /// Checks that a box is for a member of its epoch, under the generation pinned there, from
    /// another member. For a box that says `is_shared`, shared history stands in for membership.
    pub fn check_box(
        &self,
        signed: &Signed,
        accounts: &Accounts,
    ) -> Result<Verified<EpochBox>, Invalid> {
        let claimed = signed.unverified::<EpochBox>()?;
        require(claimed.conversation == self.id, Invalid::WrongPlace)?;
        self.known_epoch(claimed.epoch)
            .and_then(|epoch| epoch.commitment)
            .ok_or(Invalid::WrongEpoch)?;
        let signer = accounts
            .get(&claimed.signer_account)
            .ok_or(Invalid::UnknownSigner)?;
        let sealed =
            signer.check_device::<EpochBox>(signed, claimed.signer_account, claimed.signer)?;
        for account in [sealed.signer_account, sealed.recipient] {
            let has_right = if sealed.is_shared() {
                self.may_open(account, sealed.epoch)
            } else {
                self.is_member_of(account, sealed.epoch)
            };
            require(has_right, Invalid::NotAMember)?;
        }
        let seat = self
            .epoch(sealed.epoch)
            .and_then(|epoch| self.seat_at(sealed.recipient, epoch.position));
        let pinned = seat.map_or(0, |seat| seat.head.position);
        let recipient = accounts
            .get(&sealed.recipient)
            .ok_or(Invalid::UnknownHead)?;
        // A box supplied later goes to the generation that is current by then.
        let generation = recipient
            .generation(sealed.generation)
            .ok_or(Invalid::UnknownHead)?;
        require(
            generation.position >= recipient.generation_at(pinned).position,
            Invalid::UnknownHead,
        )?;
        Ok(sealed)
    }
}
