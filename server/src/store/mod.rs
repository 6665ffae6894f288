//! What the server asks of a database. Each method is one transaction, and returns only once it is durable.
//!
//! A store checks what must hold at the moment of the commit. Signatures and chains are checked before, in `api`.

pub(crate) mod accept;
#[cfg(test)]
mod conformance;
mod records;
mod sqlite;

use std::sync::Arc;

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, Clock, ConversationId, Hash, HolderId, Micros, Name, crypto::VerifyingKey, wire::*,
};
pub(crate) use records::*;

use crate::{Error, Storage, failure::Outcome};

pub(crate) async fn open(
    storage: &Storage,
    clock: Clock,
    observer: Arc<dyn Observer>,
) -> Result<Box<dyn Store>, Error> {
    Ok(Box::new(sqlite::Sqlite::open(&storage.database, clock, observer).await?))
}

/// Hears of each log entry once it is durable, in each log's order.
pub(crate) trait Observer: Send + Sync {
    /// A message's entry comes whole. For any other, the log must be read.
    fn appended(&self, account: AccountId, entry: Option<Entry>);
}

pub(crate) trait Store: Access + Accounts + Conversations + Messages + Logs + Records + Send + Sync {}
impl<T: Access + Accounts + Conversations + Messages + Logs + Records + Send + Sync> Store for T {}

/// What guards the door.
#[async_trait]
pub(crate) trait Access {
    /// The server's id, and the check value of its key unless the database is new.
    async fn identity(&self) -> Outcome<(Hash, Option<Hash>)>;
    async fn adopt_key(&self, check: Hash, release: VerifyingKey) -> Outcome<()>;
    async fn add_invite(&self, hash: Hash) -> Outcome<()>;
    /// False if it was used before.
    async fn use_ticket(&self, nonce: &[u8], expires_at: Micros) -> Outcome<bool>;
    /// Also notes that the holder was seen.
    async fn standing(&self, account: AccountId, holder: HolderId) -> Outcome<Option<Standing>>;
    /// Counts a try, or refuses it as too soon. `None` if there is no such account or passphrase.
    async fn begin_try(&self, name: &Name) -> Outcome<Option<Signed>>;
    async fn finish_try(&self, account: AccountId) -> Outcome<()>;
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
    async fn account_links(&self, wanted: &[(AccountId, u32)], budget: &mut Budget) -> Outcome<Vec<AccountLinks>>;
    async fn account_state(&self, account: AccountId, holder: HolderId, first: u32) -> Outcome<AccountState>;
    async fn escrow(&self, by: EscrowKey) -> Outcome<Option<Signed>>;
    async fn open_request(&self, caller: Caller, pending: &PendingRequest) -> Outcome<()>;
    async fn request(&self, account: AccountId, device: HolderId) -> Outcome<Option<PendingRequest>>;
    async fn cancel_requests(&self, caller: Caller) -> Outcome<()>;
    /// Compare-and-swap on the version, under the current generation only.
    async fn put_vault(&self, caller: Caller, vault: &SealedVault) -> Outcome<()>;
    async fn set_block(&self, caller: Caller, block: &SetBlock) -> Outcome<()>;
}

/// Conversation chains and their boxes.
#[async_trait]
pub(crate) trait Conversations {
    /// Every link, and the sequence of the newest row.
    async fn whole_chain(&self, conversation: ConversationId) -> Outcome<(Vec<Row>, u64)>;
    /// The links that `reader` may see from a position on, with the reader's own boxes.
    async fn conversation_links(
        &self,
        reader: AccountId,
        wanted: &[(ConversationId, u32)],
        budget: &mut Budget,
    ) -> Outcome<Vec<ConversationLinks>>;
    /// Keeps boxes for the caller's next link, in place of any for another link.
    async fn stage_boxes(&self, caller: Caller, epoch: Hash, boxes: &[(AccountId, Signed)]) -> Outcome<()>;
    async fn staged_boxes(&self, caller: Caller, epoch: Hash) -> Outcome<Vec<Signed>>;
    /// Compare-and-swap on the chain's length. A link with a key must pin every member's current generation.
    async fn extend_conversation(&self, caller: Caller, extension: &ConversationExtension) -> Outcome<Row>;
    async fn supply_box(&self, caller: Caller, sealed: &EpochBox, position: u32, signed: &Signed) -> Outcome<()>;
    async fn members(&self, conversation: ConversationId) -> Outcome<Vec<AccountId>>;
}

/// Rows, and what people attach to them.
#[async_trait]
pub(crate) trait Messages {
    /// Stores and fans out each batch whole or not at all. Concurrent calls share a commit.
    async fn accept(&self, caller: Caller, batches: Vec<accept::Batch>) -> Outcome<Vec<BatchResult>>;
    /// Pages for the first ranges, as far as the budget goes.
    async fn pages(&self, reader: AccountId, ranges: &[Range], budget: &mut Budget) -> Outcome<Vec<Page>>;
    async fn put_marker(&self, caller: Caller, marker: &ReadMarker, signed: &Signed) -> Outcome<()>;
    async fn markers(&self, reader: AccountId, conversation: ConversationId) -> Outcome<Vec<Signed>>;
    async fn put_mark(&self, caller: Caller, mark: &Mark, signed: &Signed) -> Outcome<()>;
    async fn add_report(&self, caller: Caller, report: &Report, row: &Row) -> Outcome<()>;
}

/// What is fanned out to one account.
#[async_trait]
pub(crate) trait Logs {
    /// Refuses a cursor that is not in the log.
    async fn log(&self, account: AccountId, after: Cursor, budget: &mut Budget) -> Outcome<LogPage>;
    /// The reply's chains are left empty.
    async fn inbox(&self, account: AccountId, request: &GetInbox, budget: &mut Budget) -> Outcome<Inbox>;
}

/// Everything, for the operator.
#[async_trait]
pub(crate) trait Records {
    async fn release_keys(&self) -> Outcome<Vec<VerifyingKey>>;
    async fn all_accounts(&self) -> Outcome<Vec<AccountId>>;
    async fn account_records(&self, account: AccountId) -> Outcome<AccountRecords>;
    async fn all_conversations(&self) -> Outcome<Vec<ConversationId>>;
    async fn conversation_records(&self, conversation: ConversationId) -> Outcome<ConversationRecords>;
    /// Up to a page of rows after a sequence, oldest first.
    async fn rows_after(&self, conversation: ConversationId, seq: u64) -> Outcome<Vec<Row>>;
}
