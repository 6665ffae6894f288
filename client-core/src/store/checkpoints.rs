//! What senders have stated about earlier rows: `checkpoints` whose row has not arrived yet,
//! `vouches`, and the checkpoints of stored rows.

use heirloom_protocol::{
    AccountId, ConversationId, HolderId,
    wire::{Checkpoint, Header},
};

use crate::{
    error::Result,
    store::{sql::row_struct, tx::Tx},
};

/// Remembers the checkpoint that row `stated_in` carries, until the row that it names arrives.
pub(crate) fn add_waiting(
    tx: &Tx,
    conversation: ConversationId,
    checkpoint: &Checkpoint,
    stated_in: u64,
) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO checkpoints (conversation, seq, hash, stated_in)
               VALUES (?1, ?2, ?3, ?4)";
    tx.execute(
        sql,
        &[&conversation, &checkpoint.seq, &checkpoint.hash, &stated_in],
    )
}

row_struct! {
    /// A waiting checkpoint whose row has arrived. It `matches` if that row has the hash that was
    /// stated.
    pub(crate) struct DueCheckpoint {
        seq: u64,
        stated_in: u64,
        matches: bool,
    }
}

pub(crate) fn due(tx: &Tx, conversation: ConversationId) -> Result<Vec<DueCheckpoint>> {
    let sql = "SELECT c.seq AS seq, stated_in, c.hash = m.hash_after AS matches
               FROM checkpoints c CROSS JOIN messages m
               WHERE c.conversation = ?1 AND m.conversation = ?1 AND m.seq = c.seq
                   AND m.author IS NOT NULL";
    tx.all(sql, &[&conversation])
}

pub(crate) fn remove_waiting(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<()> {
    let sql = "DELETE FROM checkpoints WHERE conversation = ?1 AND seq = ?2";
    tx.execute(sql, &[&conversation, &seq])
}

row_struct! {
    /// A row whose author had seen the conversation through row `checkpoint`.
    pub(crate) struct Witness {
        author: AccountId,
        device: HolderId,
        checkpoint: u64,
    }
}

/// Gives `visit` the sound rows before `before` that other devices than `device` wrote, newest
/// first, for as long as it returns true.
pub(crate) fn each_witness(
    tx: &Tx,
    conversation: ConversationId,
    before: u64,
    device: HolderId,
    visit: impl FnMut(Witness) -> Result<bool>,
) -> Result<()> {
    let sql = "SELECT author, device, checkpoint FROM messages m
               WHERE conversation = ?1 AND seq < ?2 AND checkpoint > 0 AND device != ?3
                   AND NOT EXISTS (SELECT 1 FROM problems p WHERE p.conversation = ?1
                   AND p.seq = m.seq)
               ORDER BY seq DESC";
    tx.each(sql, &[&conversation, &before, &device], visit)
}

row_struct! {
    /// The device `voucher` says that another device's rows up to `through` are its account's own.
    pub(crate) struct StoredVouch {
        voucher: HolderId,
        through: u64,
    }
}

pub(crate) fn vouches(
    tx: &Tx,
    conversation: ConversationId,
    account: AccountId,
    device: HolderId,
) -> Result<Vec<StoredVouch>> {
    let sql = "SELECT voucher, through FROM vouches
               WHERE conversation = ?1 AND account = ?2 AND device = ?3";
    tx.all(sql, &[&conversation, &account, &device])
}

/// `header` is that of the message which vouches for `device`.
pub(crate) fn add_vouch(tx: &Tx, header: &Header, device: HolderId, through: u64) -> Result<()> {
    let sql = "INSERT INTO vouches (conversation, account, device, voucher, through)
               VALUES (?1, ?2, ?3, ?4, ?5)
               ON CONFLICT DO UPDATE
               SET through = MAX(through, ?5)";
    tx.execute(
        sql,
        &[
            &header.conversation,
            &header.account,
            &device,
            &header.device,
            &through,
        ],
    )
}
