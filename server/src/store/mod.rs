//! What the server asks of a database. Each method is one transaction, and returns only once it is
//! durable.
//!
//! A store checks what must hold at the moment of the commit. Signatures and chains are checked
//! before, in `api`.

pub(crate) mod accept;
#[cfg(test)]
mod conformance;
mod engine;
mod keys;
mod records;
mod sql;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use engine::{Sharing, exists};
use heirloom_protocol::{
    AccountId, BlobId, Clock, ConversationId, Hash, HolderId, MessageId, Micros, Name, Verified,
    account::AccountChain, crypto::VerifyingKey, wire::*,
};
pub(crate) use keys::{AccountKey, ConversationKey};
pub(crate) use records::*;

use crate::{DatabaseLocation, Error, failure::Outcome};

pub(crate) async fn open(
    location: &DatabaseLocation,
    sharing: Sharing,
    clock: Clock,
    observer: Arc<dyn Observer>,
) -> Result<Box<dyn Store>, Error> {
    Ok(Box::new(
        sql::Sql::open(location, sharing, clock, observer).await?,
    ))
}

/// Hears of each log entry that this process writes, once it is durable.
pub(crate) trait Observer: Send + Sync {
    /// A message's entry may come with its row. For any other, the log must be read.
    fn appended(&self, account: AccountKey, cursor: Cursor, row: Option<&ConversationRow>);
    /// Someone else sent the account a message that is not silent.
    fn rang(&self, account: AccountKey);
}

pub(crate) trait Store:
    Access
    + Accounts
    + Requests
    + Claims
    + Guardianships
    + Custody
    + Journal
    + Conversations
    + Messages
    + Deletions
    + Logs
    + Blobs
    + Endpoints
    + Nodes
    + Invites
    + Operating
    + Records
    + Send
    + Sync
{
}
impl Store for sql::Sql {}

/// What guards the door.
#[async_trait]
pub(crate) trait Access {
    async fn identity(&self) -> Outcome<Identity>;
    async fn note_start(&self, started_at: Micros) -> Outcome<()>;
    /// Whether the disk refused a write just now.
    fn is_unwell(&self) -> bool;
    /// Does nothing unless the database's key is still the one to replace.
    async fn adopt_key(
        &self,
        replacing: Option<Hash>,
        check: Hash,
        release: VerifyingKey,
    ) -> Outcome<()>;
    /// False if it was used before.
    async fn use_ticket(&self, nonce: &[u8], expires_at: Micros) -> Outcome<bool>;
    /// Also notes that the holder was seen.
    async fn standing(&self, account: AccountId, holder: HolderId) -> Outcome<Option<Standing>>;
    /// Counts a try from one source, or refuses it as too soon. `None` if there is no such account
    /// or passphrase.
    async fn begin_try(&self, name: &Name, source: Hash) -> Outcome<Option<Signed>>;
    async fn finish_try(&self, account: AccountId, source: Hash) -> Outcome<()>;
    async fn put_link_step(&self, step: &PutLinkStep) -> Outcome<()>;
    async fn link_step(&self, step: &GetLinkStep) -> Outcome<LinkStep>;
    async fn close(&self);
}

/// Account chains, and what belongs to one account.
#[async_trait]
pub(crate) trait Accounts {
    /// Compare-and-swap on the chain's length.
    async fn extend_account(&self, extension: &AccountExtension) -> Outcome<()>;
    async fn find_names(&self, names: &[Name]) -> Outcome<Vec<AccountId>>;
    /// Each chain from a position on, as far as the budget goes. Unknown accounts are left out.
    async fn account_links(
        &self,
        wanted: &[(AccountId, u32)],
        budget: &mut Budget,
    ) -> Outcome<Vec<AccountLinks>>;
    async fn account_state(
        &self,
        account: AccountId,
        holder: HolderId,
        first: u32,
    ) -> Outcome<AccountState>;
    /// The boxes of each account's current generation for its recovery holders, unless that is its
    /// first.
    async fn recovery_boxes(&self, accounts: &[AccountId]) -> Outcome<Vec<Signed>>;
    async fn escrow(&self, by: EscrowKey) -> Outcome<Option<Signed>>;

    /// Compare-and-swap on the version, under the current generation only.
    async fn put_vault(&self, caller: Caller, vault: &SealedVault) -> Outcome<()>;
    async fn set_block(&self, caller: Caller, block: &SetBlock) -> Outcome<()>;
}

/// Changes of recovery that wait.
#[async_trait]
pub(crate) trait Requests {
    /// Takes the place of the device's earlier request.
    async fn open_request(
        &self,
        caller: Caller,
        request: &Verified<RecoveryRequest>,
        ready_at: Micros,
        method: Option<&PendingMethod>,
    ) -> Outcome<()>;
    /// Stores a box of the current generation for `request`, which must still stand.
    async fn supply_request(
        &self,
        caller: Caller,
        request: &Signed,
        method: &PendingMethod,
    ) -> Outcome<()>;
    /// Ends the request or claim of one device, or all.
    async fn cancel_requests(&self, caller: Caller, device: Option<HolderId>) -> Outcome<()>;
    /// The request that adds the holder with this escrow.
    async fn pending_method(&self, by: EscrowKey) -> Outcome<Option<HeldRequest>>;
    /// Takes the journal's requests and claims in place of the account's, if `state` is newer than
    /// the database.
    async fn replace_requests(
        &self,
        chain: &AccountChain,
        state: &Verified<CustodyState>,
        wait: Micros,
    ) -> Outcome<()>;
}

/// New devices that ask for shares, and the wait that enough shares start.
#[async_trait]
pub(crate) trait Claims {
    /// Stores the offer unless it is there, and returns its approvals.
    async fn put_claim_offer(&self, offer: &Verified<ClaimOffer>) -> Outcome<Vec<ClaimApproval>>;
    /// `None` once it has expired.
    async fn claim_offer(&self, device: HolderId) -> Outcome<Option<Signed>>;
    /// Takes the place of the caller's earlier approval of that offer.
    async fn approve_claim(&self, caller: Caller, approval: &ApproveClaim) -> Outcome<()>;
    /// Stores a claim unless its device has one, and tells and wakes the account's devices. Returns
    /// the one that is stored.
    async fn put_claim(&self, claim: &Verified<Claim>, ready_at: Micros) -> Outcome<HeldClaim>;
}

/// Who holds a share for whom.
#[async_trait]
pub(crate) trait Guardianships {
    /// A refusal is final: no later receipt takes its place.
    async fn put_receipt(&self, receipt: &Verified<ShareReceipt>) -> Outcome<()>;
    /// Whether the caller holds a share of this set, and has not declined it.
    async fn holds_share(&self, caller: Caller, account: AccountId, set: HolderId)
    -> Outcome<bool>;
    /// The names of a set's guardians who have declined, or have deleted their account.
    async fn absent_guardians(&self, account: AccountId, set: HolderId) -> Outcome<Vec<String>>;
}

/// Holds and turns, and the times that the server's own rules for account links rest on.
#[async_trait]
pub(crate) trait Custody {
    async fn custody(&self, account: AccountId) -> Outcome<CustodyRecords>;
    /// Lets no holder of a lower rank than `kind` write a link until then, or until such a holder
    /// has written one.
    async fn give_turn(&self, account: AccountId, kind: HolderKind, until: Micros) -> Outcome<()>;
    /// Has the next node that looks begin a hold on all accounts.
    async fn ask_for_hold(&self) -> Outcome<()>;
    /// No request or claim is ready before that hold ends.
    async fn begin_hold_if_due(&self, wait: Micros) -> Outcome<()>;
    /// The start of the newest hold, unless the blobs that its rollback left without a row have
    /// been collected.
    async fn strays_since(&self) -> Outcome<Option<Micros>>;
    async fn note_strays_collected(&self, since: Micros) -> Outcome<()>;
}

/// How far the custody journal has come.
#[async_trait]
pub(crate) trait Journal {
    async fn custody_versions(&self) -> Outcome<Vec<CustodyVersion>>;
    /// Some of the accounts of which the journal lacks something.
    async fn unjournaled_accounts(&self) -> Outcome<Vec<AccountId>>;
    async fn journal_backlog(&self, account: AccountId) -> Outcome<Option<JournalBacklog>>;
    async fn note_journaled(&self, state: &CustodyState) -> Outcome<()>;
    /// Has all of the account journaled afresh, under a version above `version`.
    async fn journal_again(&self, account: AccountId, version: i64) -> Outcome<()>;
}

/// Deletions that are not sent as messages, and clearing away what was deleted.
#[async_trait]
pub(crate) trait Deletions {
    /// Puts `deletion` in place of the body of one of the caller's messages, and tells those who
    /// may read it.
    async fn delete_message(
        &self,
        caller: Caller,
        id: MessageId,
        deletion: &Verified<Header>,
    ) -> Outcome<()>;
    /// Makes room for one more, if the account has deleted as many old messages as it may today.
    async fn allow_one_deletion(&self, caller: Caller) -> Outcome<()>;
    /// Drops the marks that it voids, and refuses them from now on.
    async fn undelete(&self, caller: Caller, undeletion: &Verified<Undeletion>) -> Outcome<()>;
    /// Drops some of what only deleted accounts could read. False if there was nothing.
    async fn purge_some(&self) -> Outcome<bool>;
    /// Takes what was erased out of the database's write-ahead log, unless a backup is reading it.
    async fn empty_log(&self) -> Outcome<()>;
}

/// Conversation chains and their boxes.
#[async_trait]
pub(crate) trait Conversations {
    /// Every link, and the sequence of the newest row.
    async fn whole_chain(&self, conversation: ConversationId) -> Outcome<(Vec<Row>, u64)>;
    /// The links that `reader` may see from a position on, with the reader's own boxes.
    async fn conversation_links(
        &self,
        reader: Caller,
        wanted: &[(ConversationId, u32)],
        budget: &mut Budget,
    ) -> Outcome<Vec<ConversationLinks>>;
    /// Keeps boxes for the caller's next link, in place of any for another link. They are verified
    /// when that link comes.
    async fn stage_boxes(
        &self,
        caller: Caller,
        epoch: Hash,
        boxes: &[(AccountId, Signed)],
    ) -> Outcome<()>;
    async fn staged_boxes(&self, caller: Caller, epoch: Hash) -> Outcome<Vec<Signed>>;
    /// Compare-and-swap on the chain's length. A link with a key must pin every member's current
    /// generation.
    async fn extend_conversation(
        &self,
        caller: Caller,
        extension: &ConversationExtension,
    ) -> Outcome<Row>;
    /// A box is never replaced. Each recipient gets one log entry, however many boxes are theirs.
    async fn supply_boxes(&self, caller: Caller, boxes: &[SuppliedBox]) -> Outcome<()>;
    /// Gives each message that is not stored a new row, if the epoch is still the newest.
    async fn put_back(&self, caller: Caller, lost: &LostMessages) -> Outcome<()>;
    async fn members(&self, conversation: ConversationId) -> Outcome<Vec<AccountKey>>;
}

/// Rows, and what people attach to them.
#[async_trait]
pub(crate) trait Messages {
    /// Stores and fans out each batch whole or not at all, if the caller still stands. Concurrent
    /// calls share a commit.
    async fn accept(
        &self,
        caller: Caller,
        batches: Vec<accept::Batch>,
    ) -> Outcome<Vec<BatchResult>>;
    /// Pages for the first ranges, as far as the budget goes.
    async fn pages(
        &self,
        reader: Caller,
        ranges: &[Range],
        budget: &mut Budget,
    ) -> Outcome<Vec<Page>>;
    async fn put_marker(&self, caller: Caller, marker: &Verified<ReadMarker>) -> Outcome<()>;
    async fn markers(&self, reader: Caller, conversation: ConversationId) -> Outcome<Vec<Signed>>;
    async fn put_mark(&self, caller: Caller, mark: &Verified<Mark>) -> Outcome<()>;
    /// Some of the reader's marks, in the store's order. One of an unknown conversation comes
    /// before all.
    async fn marks_after(&self, reader: Caller, after: &Mark) -> Outcome<Vec<Signed>>;
    async fn add_report(&self, caller: Caller, report: &Report, row: &Row) -> Outcome<()>;
}

/// What is fanned out to one account.
#[async_trait]
pub(crate) trait Logs {
    /// Refuses a cursor that is not in the log.
    async fn log(&self, reader: Caller, after: Cursor, budget: &mut Budget) -> Outcome<LogPage>;
    /// What was trimmed from the log after this number, and is still kept.
    async fn lasting_entries(
        &self,
        reader: Caller,
        after: u64,
        budget: &mut Budget,
    ) -> Outcome<LogPage>;
    /// Trims some of the logs that are due. False if none was.
    async fn trim_some_logs(&self) -> Outcome<bool>;
    /// The reply's chains are left empty.
    async fn inbox(
        &self,
        reader: Caller,
        request: &GetInbox,
        budget: &mut Budget,
    ) -> Outcome<Inbox>;
    /// The newest number in each account's log.
    async fn log_heads(&self, accounts: &[AccountKey]) -> Outcome<Vec<(AccountKey, u64)>>;
}

/// Which blobs exist, and who may fetch them. Their bytes are in the object store.
#[async_trait]
pub(crate) trait Blobs {
    /// `quota` is that of an account which has none of its own.
    async fn usage(&self, caller: Caller, quota: u64) -> Outcome<Usage>;
    /// Reserves room within that quota, unless the caller has already. Returns the parts that have
    /// arrived.
    async fn begin_blob(
        &self,
        caller: Caller,
        blob: BlobId,
        size: u64,
        quota: u64,
    ) -> Outcome<Vec<u32>>;
    /// The size of a blob that the caller is still uploading.
    async fn uploading(&self, caller: Caller, blob: BlobId) -> Outcome<u64>;
    /// Refuses if the blob has been collected meanwhile.
    async fn add_part(&self, blob: BlobId, part: u32, digest: Hash) -> Outcome<()>;
    /// Gives a digest to a part that has none.
    async fn add_digest(&self, part: StoredPart, digest: Hash) -> Outcome<()>;
    /// Refuses unless a message that `reader` may read names the blob.
    async fn check_reader(&self, reader: Caller, blob: BlobId) -> Outcome<()>;
    /// Some deleted and abandoned blobs, each with its number of parts. Nothing can use them from
    /// now on.
    async fn doomed_blobs(&self) -> Outcome<Vec<(BlobId, u32)>>;
    async fn forget_blob(&self, blob: BlobId) -> Outcome<()>;
    /// Gives a message of the caller's those blobs that it names, and that the caller has uploaded
    /// whole.
    async fn attach_blobs(
        &self,
        caller: Caller,
        conversation: ConversationId,
        id: MessageId,
    ) -> Outcome<()>;
    async fn knows_blob(&self, blob: BlobId) -> Outcome<bool>;
    /// Holds off collection for this long, for the backup with this id.
    async fn keep_blobs(&self, backup: i64, span: Micros) -> Outcome<()>;
    /// Ends the lease of one backup, or of all.
    async fn release_blobs(&self, backup: Option<i64>) -> Outcome<()>;
    /// Some parts of blobs that are not deleted, in order.
    async fn parts_after(&self, after: Option<StoredPart>) -> Outcome<Vec<StoredPart>>;
}

/// Where devices are woken.
#[async_trait]
pub(crate) trait Endpoints {
    async fn set_endpoint(&self, caller: Caller, endpoint: Option<&PushEndpoint>) -> Outcome<()>;
    async fn endpoints(&self, accounts: &[AccountKey]) -> Outcome<Vec<(Caller, PushEndpoint)>>;
    /// Unless the device has set another since.
    async fn drop_endpoint(&self, device: Caller, endpoint: &PushEndpoint) -> Outcome<()>;
}

/// What several nodes share besides the record.
#[async_trait]
pub(crate) trait Nodes {
    /// Makes the node's sessions count for this long. False if it has none on record.
    async fn renew_node(&self, node: i64, lease: Micros) -> Outcome<bool>;
    /// Notes which of these devices are online at the node, and which no longer are.
    async fn set_sessions(&self, node: i64, changes: &[(Device, bool)]) -> Outcome<()>;
    async fn is_online_elsewhere(&self, device: Caller, node: i64) -> Outcome<bool>;
    /// Fans out what a node accepted and then left.
    async fn finish_fan_outs(&self) -> Outcome<()>;
    /// Drops what has expired.
    async fn sweep(&self) -> Outcome<()>;
}

/// What lets someone make an account.
#[async_trait]
pub(crate) trait Invites {
    async fn add_invite(&self, invite: &StoredInvite) -> Outcome<()>;
    /// Those that still work.
    async fn invites(&self) -> Outcome<Vec<StoredInvite>>;
    async fn remove_invite(&self, hash: Hash) -> Outcome<()>;
}

/// What the operator decides about accounts and reports, and which backups they have made.
#[async_trait]
pub(crate) trait Operating {
    /// Notes that a backup with this id is about to be made.
    async fn add_snapshot(&self, id: i64) -> Outcome<()>;
    /// Whether the database has gone on from that backup's state, or was restored from it.
    async fn has_snapshot(&self, id: i64) -> Outcome<bool>;
    /// All accounts in the order of their names, or the one that is filed under `name`.
    async fn accounts(&self, name: Option<&str>) -> Outcome<Vec<StoredAccount>>;
    async fn suspend(&self, account: AccountId, is_suspended: bool) -> Outcome<()>;
    async fn set_quota(&self, account: AccountId, quota: Option<u64>) -> Outcome<()>;
    /// Ends every wait for a passphrase try.
    async fn unlock(&self, account: AccountId) -> Outcome<()>;
    /// Files the account under its [`released_name`], and tells it and everyone in its chats. It
    /// does nothing the second time.
    async fn release_name(&self, account: AccountId) -> Outcome<()>;
    async fn reports(&self) -> Outcome<Vec<StoredReport>>;
    async fn remove_report(&self, report: &StoredReport) -> Outcome<()>;
}

/// Everything, for an audit or a copy.
#[async_trait]
pub(crate) trait Records {
    /// Writes the whole database, as of one moment, to a new SQLite file.
    async fn snapshot_to(&self, path: &std::path::Path) -> Result<(), Error>;
    /// The same, over whatever another database holds. One of the two must be SQLite.
    async fn copy_to(&self, to: &DatabaseLocation, after: AfterCopy) -> Result<(), Error>;

    async fn has_accounts(&self) -> Outcome<bool>;
    async fn release_keys(&self) -> Outcome<Vec<VerifyingKey>>;
    /// The accounts, conversations, attachments and parts that should be there and are not.
    async fn lost_records(&self) -> Outcome<Vec<LostRecord>>;
    async fn all_accounts(&self) -> Outcome<Vec<AccountId>>;
    async fn account_records(&self, account: AccountId) -> Outcome<AccountRecords>;
    async fn all_conversations(&self) -> Outcome<Vec<ConversationId>>;
    async fn conversation_records(
        &self,
        conversation: ConversationId,
    ) -> Outcome<ConversationRecords>;
    /// Up to a page of rows after a sequence, oldest first.
    async fn rows_after(&self, conversation: ConversationId, seq: u64) -> Outcome<Vec<Row>>;
}
