//! Deletions for everyone: the verified ones in `deletions`, and in `tombstones` this device's own
//! that go to the server without a row.

use heirloom_protocol::{
    AccountId, ConversationId, MessageId, Micros,
    wire::{Header, Signed},
};

use crate::{
    error::{OrStorage, Result},
    store::tx::Tx,
};

pub(crate) fn add(
    tx: &Tx,
    conversation: ConversationId,
    author: AccountId,
    id: MessageId,
    header: &Signed,
) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO deletions (conversation, author, id, header)
               VALUES (?1, ?2, ?3, ?4)";
    tx.execute(sql, &[&conversation, &author, &id, header])
}

/// The signed header that deleted a message.
pub(crate) fn get(
    tx: &Tx,
    conversation: ConversationId,
    author: AccountId,
    id: MessageId,
) -> Result<Option<Signed>> {
    let sql = "SELECT header FROM deletions WHERE conversation = ?1 AND author = ?2 AND id = ?3";
    tx.one(sql, &[&conversation, &author, &id])
}

pub(crate) fn has_any(tx: &Tx, conversation: ConversationId) -> Result<bool> {
    tx.any(
        "SELECT 1 FROM deletions WHERE conversation = ?1",
        &[&conversation],
    )
}

pub(crate) fn set_tombstone(
    tx: &Tx,
    conversation: ConversationId,
    id: MessageId,
    header: &Signed,
    offered_until: Micros,
) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO tombstones (conversation, id, header, offered_until)
               VALUES (?1, ?2, ?3, ?4)";
    tx.execute(sql, &[&conversation, &id, header, &offered_until])
}

pub(crate) fn tombstone(
    tx: &Tx,
    conversation: ConversationId,
    id: MessageId,
) -> Result<Option<Signed>> {
    let sql = "SELECT header FROM tombstones WHERE conversation = ?1 AND id = ?2";
    tx.one(sql, &[&conversation, &id])
}

pub(crate) fn tombstones_on_offer(tx: &Tx) -> Result<Vec<Signed>> {
    tx.all(
        "SELECT header FROM tombstones WHERE offered_until > ?1",
        &[&tx.now],
    )
}

pub(crate) fn offer_all_tombstones(tx: &Tx, until: Micros) -> Result<()> {
    tx.execute("UPDATE tombstones SET offered_until = ?1", &[&until])
}

pub(crate) fn stop_offering_tombstone(tx: &Tx, deletion: &Signed) -> Result<()> {
    let header = deletion.reload::<Header>().or_storage()?;
    let target = header.deletes.unwrap_or_default();
    let sql = "UPDATE tombstones SET offered_until = NULL
               WHERE conversation = ?1 AND id = ?2 AND header = ?3";
    tx.execute(sql, &[&header.conversation, &target.id, deletion])
}

pub(crate) fn remove_tombstone(tx: &Tx, conversation: ConversationId, id: MessageId) -> Result<()> {
    let sql = "DELETE FROM tombstones WHERE conversation = ?1 AND id = ?2";
    tx.execute(sql, &[&conversation, &id])
}
