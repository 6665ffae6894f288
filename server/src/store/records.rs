//! What crosses the store interface, besides wire types.

use std::{
    collections::{BTreeSet, HashMap},
    ops::RangeInclusive,
};

use heirloom_protocol::{
    AccountId, BlobId, ConversationId, Hash, HolderId, Micros, SECOND, Verified,
    account::AccountChain,
    limits, message, routes,
    wire::{
        CustodyState, Entry, EpochBox, Escrow, ExtendAccount, HeldClaim, HeldRequest, LostMessage,
        PersonBox, RefusalCode, Signed,
    },
};

use super::AccountKey;
use crate::{
    Error,
    failure::{Failure, Outcome, require},
};

pub(crate) struct Identity {
    pub(crate) id: Hash,
    /// The check value of the server key, unless the database is new.
    pub(crate) key_check: Option<Hash>,
    pub(crate) state: State,
    /// Known only to the database, so that the server key alone makes no token.
    pub(crate) ticket_salt: Hash,
    /// The newest start of any node.
    pub(crate) started_at: Micros,
}

/// Whether a database may be served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Serving = 0,
    /// A copy into it has not finished.
    Filling = 1,
    /// Another database has taken its place.
    Moved = 2,
}

impl State {
    pub(crate) fn check(self) -> Result<(), Error> {
        match self {
            Self::Serving => Ok(()),
            Self::Filling => Err(Error::Unfinished),
            Self::Moved => Err(Error::Moved),
        }
    }

    pub(super) fn stored_as(number: usize) -> Outcome<Self> {
        let known = [Self::Serving, Self::Filling, Self::Moved]
            .get(number)
            .copied();
        known.ok_or_else(|| Failure::broken("the server's state is damaged"))
    }
}

/// What becomes of a database once it has been copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AfterCopy {
    GoOn,
    Retire,
}

/// The store's key of an account, and one of its devices.
pub(crate) type Device = (AccountKey, HolderId);

/// A holder that was active when its request began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Caller {
    pub(crate) account: AccountId,
    pub(crate) holder: HolderId,
    /// The store's own short name for the account.
    pub(crate) key: AccountKey,
    /// It is a reader, an heir or guardians.
    pub(crate) only_fetches: bool,
}

impl Caller {
    /// Every request with a token passes here, whether it comes by HTTP or on a socket.
    pub(crate) fn check_may_ask(&self, path: &str) -> Outcome<()> {
        require(
            !self.only_fetches || routes::is_open_to_readers(path),
            RefusalCode::NotAllowed,
        )
    }
}

pub(crate) struct Standing {
    pub(crate) caller: Caller,
    /// It is a device or a reader, and no recovery method.
    pub(crate) is_device: bool,
    pub(crate) is_active: bool,
    pub(crate) is_suspended: bool,
    pub(crate) is_deleted: bool,
}

pub(crate) fn check_standing(is_deleted: bool, is_active: bool, is_suspended: bool) -> Outcome<()> {
    require(!is_deleted, RefusalCode::AccountDeleted)?;
    require(is_active, RefusalCode::DeviceRemoved)?;
    require(!is_suspended, RefusalCode::Suspended)
}

/// What is left of a reply. Whatever exhausts it still goes in, so that every reply makes progress.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub(crate) rows: usize,
    bytes: usize,
}

impl Budget {
    pub(crate) fn page() -> Self {
        Self {
            rows: limits::PAGE_ROWS,
            bytes: limits::PAGE_BYTES,
        }
    }

    pub(crate) fn bytes(bytes: usize) -> Self {
        Self {
            rows: usize::MAX,
            bytes,
        }
    }

    pub(crate) fn spend(&mut self, row: &impl prost::Message) {
        self.rows = self.rows.saturating_sub(1);
        self.bytes = self.bytes.saturating_sub(row.encoded_len());
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.rows == 0 || self.bytes == 0
    }
}

/// Checked account links, with what commits beside them.
pub(crate) struct AccountExtension {
    /// The chain with the links.
    pub(crate) chain: AccountChain,
    /// One, unless lost links are being put back. Then there may be none, and only boxes and
    /// escrows.
    pub(crate) links: Vec<Signed>,
    pub(crate) boxes: Vec<Verified<PersonBox>>,
    pub(crate) escrows: Vec<Verified<Escrow>>,
    /// The hash of an invite that it uses up.
    pub(crate) invite: Option<Hash>,
    /// The request that it completes, which must still stand.
    pub(crate) request: Option<Signed>,
    /// The device whose claim it completes. That claim must still stand.
    pub(crate) claimant: Option<HolderId>,
    /// The current generation, for the new holders of pending requests.
    pub(crate) pending_boxes: Vec<Verified<PersonBox>>,
    /// The hold that it starts, because lost links are being put back.
    pub(crate) hold: Option<Hold>,
    /// It brings back an account whose name may have another owner by now.
    pub(crate) is_name_released: bool,
}

impl AccountExtension {
    /// With nothing beside the links.
    pub(crate) fn new(chain: AccountChain, links: Vec<Signed>) -> Self {
        let (boxes, escrows, pending_boxes) = Default::default();
        Self {
            chain,
            links,
            boxes,
            escrows,
            invite: None,
            request: None,
            claimant: None,
            pending_boxes,
            hold: None,
            is_name_released: false,
        }
    }
}

/// A hold on one account.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    /// None starts if one has since this time, so that lost links which come back one by one do not
    /// prolong it.
    pub(crate) unless_since: Micros,
    pub(crate) wait: Micros,
}

/// What the database has about who holds one account, besides its chain. It is empty for an unknown
/// account.
#[derive(Default)]
pub(crate) struct CustodyRecords {
    /// When the server took each link.
    pub(crate) accepted_at: Vec<Micros>,
    /// The recovery holders that have an envelope.
    pub(crate) escrowed: BTreeSet<HolderId>,
    pub(crate) requests: Vec<HeldRequest>,
    /// The cancelled ones too.
    pub(crate) claims: Vec<HeldClaim>,
    /// The operator has asked for a hold that no node has begun yet.
    pub(crate) is_hold_due: bool,
    /// The start of the newest hold on all accounts, and of the newest on this one. Each is 0 if
    /// there was none.
    pub(crate) all_held_since: Micros,
    pub(crate) held_since: Micros,
    pub(crate) code_turn_until: Micros,
    pub(crate) passphrase_turn_until: Micros,
}

/// The recovery holder that a request adds, with its checked escrow and box.
pub(crate) struct PendingMethod {
    pub(crate) holder: HolderId,
    pub(crate) lookup: Option<Hash>,
    pub(crate) escrow: Signed,
    pub(crate) generation: Hash,
    pub(crate) person_box: Signed,
}

impl PendingMethod {
    pub(crate) fn new(escrow: &Verified<Escrow>, person_box: &Verified<PersonBox>) -> Self {
        Self {
            holder: escrow.holder,
            lookup: escrow.lookup,
            escrow: escrow.signed().clone(),
            generation: person_box.generation,
            person_box: person_box.signed().clone(),
        }
    }

    /// From the custody journal, which holds only what was verified before it was stored.
    pub(super) fn reload(escrow: Signed, person_box: Signed) -> Outcome<Self> {
        let Escrow { holder, lookup, .. } = escrow.reload()?;
        let generation = person_box.reload::<PersonBox>()?.generation;
        Ok(Self {
            holder,
            lookup,
            escrow,
            generation,
            person_box,
        })
    }
}

/// What the custody journal lacks of one account.
pub(crate) struct JournalBacklog {
    /// Each link with its position and its boxes.
    pub(crate) links: Vec<(u32, ExtendAccount)>,
    pub(crate) state: CustodyState,
}

pub(crate) struct CustodyVersion {
    pub(crate) account: AccountId,
    pub(crate) version: i64,
    pub(crate) journaled_length: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum EscrowKey {
    Lookup(Hash),
    Holder(AccountId, HolderId),
}

/// A checked conversation link, with what commits beside it.
pub(crate) struct ConversationExtension {
    pub(crate) conversation: ConversationId,
    pub(crate) is_direct: bool,
    pub(crate) epoch: Hash,
    pub(crate) position: u32,
    pub(crate) has_key: bool,
    /// It puts back a lost link, which was not the caller's doing.
    pub(crate) is_resumed: bool,
    pub(crate) link: Signed,
    /// Members who join or are pinned anew, each with the position of the pinned generation.
    pub(crate) pins: Vec<(AccountId, u32)>,
    pub(crate) leaving: Vec<AccountId>,
    pub(crate) boxes: Vec<Verified<EpochBox>>,
    /// Those with whom it shares history, each with all the rows that they may read now.
    pub(crate) widened: Vec<(AccountId, Vec<RangeInclusive<u64>>)>,
}

/// A box that comes later than its link.
pub(crate) struct SuppliedBox {
    pub(crate) sealed: Verified<EpochBox>,
    pub(crate) epoch_position: u32,
    pub(crate) generation_position: u32,
}

/// Checked messages that the server had lost, to go in the epoch that their carrier named.
pub(crate) struct LostMessages {
    pub(crate) conversation: ConversationId,
    pub(crate) epoch: Hash,
    pub(crate) messages: Vec<(message::Verified, LostMessage)>,
    /// The blobs that they name and the object store still has, each with its size.
    pub(crate) blobs: HashMap<BlobId, u64>,
}

#[derive(Default)]
pub(crate) struct LogPage {
    pub(crate) entries: Vec<Entry>,
    /// The conversation links that a reader of these entries needs, each from a position on.
    pub(crate) chains: Vec<(ConversationId, u32)>,
    /// If the account changed, the position from which a reader needs its chain.
    pub(crate) account_from: Option<u32>,
}

pub(crate) struct AccountRecords {
    pub(crate) name: String,
    pub(crate) links: Vec<Signed>,
    pub(crate) boxes: Vec<Signed>,
    pub(crate) escrows: Vec<Signed>,
    /// What the escrows of codes are filed under, in order.
    pub(crate) lookups: Vec<Hash>,
    pub(crate) marks: Vec<Signed>,
    pub(crate) active_holders: Vec<HolderId>,
    pub(crate) limited_holders: Vec<HolderId>,
    pub(crate) log_entries: u64,
    /// The lowest and the highest number in the log, or zeros.
    pub(crate) log_numbers: RangeInclusive<u64>,
}

pub(crate) struct ConversationRecords {
    pub(crate) last_seq: u64,
    pub(crate) boxes: Vec<Signed>,
    pub(crate) markers: Vec<Signed>,
    pub(crate) members: Vec<AccountId>,
    /// The rows that the server lets each account read.
    pub(crate) spans: Vec<(AccountId, RangeInclusive<u64>)>,
}

/// A record that is gone, although another still points to it.
pub(crate) struct LostRecord {
    pub(crate) subject: String,
    pub(crate) problem: &'static str,
}

/// What an account is filed under once its name is free for another. No name has a `~`.
pub(crate) fn released_name(name: &str, account: AccountId) -> String {
    format!("{name}~{account:.16}")
}

pub(crate) struct StoredAccount {
    pub(crate) id: AccountId,
    pub(crate) name: String,
    pub(crate) first_link: Signed,
    /// It is 0 once the account is deleted.
    pub(crate) last_seen: Micros,
    pub(crate) devices: u64,
    pub(crate) blob_bytes: u64,
    pub(crate) quota: Option<u64>,
    pub(crate) is_suspended: bool,
    pub(crate) is_deleted: bool,
    pub(crate) is_name_released: bool,
}

pub(crate) struct StoredInvite {
    pub(crate) hash: Hash,
    pub(crate) uses_left: u32,
    pub(crate) expires_at: Option<Micros>,
    pub(crate) label: Option<String>,
}

/// One object of the blob store, as the database describes it.
#[derive(Clone, Copy)]
pub(crate) struct StoredPart {
    pub(crate) blob: BlobId,
    pub(crate) number: u32,
    pub(crate) size: usize,
    pub(crate) digest: Option<Hash>,
}

pub(crate) struct StoredReport {
    pub(crate) reporter: String,
    pub(crate) conversation: ConversationId,
    pub(crate) reported_at: Micros,
    pub(crate) reason: String,
    pub(crate) message_key: bytes::Bytes,
    pub(crate) row: heirloom_protocol::wire::Row,
}

/// How long a blob that no message names is kept after its uploader last showed interest.
pub(crate) const ABANDONED_AFTER: Micros = 7 * 24 * 3600 * SECOND;
