//! The account's recovery methods and recovery requests: `escrows`, `broken_methods`,
//! `unsaved_codes`, `requests` and `cancelled_requests`.

use heirloom_escrow::RecoveryCode;
use heirloom_protocol::{
    Hash, HolderId, Micros,
    wire::{PendingRequest, Signed},
};
use zeroize::Zeroizing;

use crate::{
    error::Result,
    store::{
        sql::{Sql, row_struct},
        tx::Tx,
    },
};

pub(crate) fn escrow(tx: &Tx, holder: HolderId) -> Result<Option<Signed>> {
    tx.one("SELECT escrow FROM escrows WHERE holder = ?1", &[&holder])
}

/// The holder for which exactly this escrow is stored.
pub(crate) fn holder_of_escrow(tx: &Tx, escrow: &Signed) -> Result<Option<HolderId>> {
    tx.one("SELECT holder FROM escrows WHERE escrow = ?1", &[escrow])
}

pub(crate) fn set_escrow(tx: &Tx, holder: HolderId, escrow: &Signed) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO escrows (holder, escrow) VALUES (?1, ?2)";
    tx.execute(sql, &[&holder, escrow])
}

row_struct! {
    /// A recovery method that the server cannot open the account with. It `is_forgotten` if the
    /// server has lost its own key for it, and otherwise the server has lost its envelope.
    pub(crate) struct Breakage {
        holder: HolderId,
        is_forgotten: bool,
    }
}

pub(crate) fn breakages(tx: &Tx) -> Result<Vec<Breakage>> {
    tx.all("SELECT holder, is_forgotten FROM broken_methods", &[])
}

pub(crate) fn add_breakage(tx: &Tx, holder: HolderId, is_forgotten: bool) -> Result<()> {
    let sql = "INSERT INTO broken_methods (holder, is_forgotten) VALUES (?1, ?2)";
    tx.execute(sql, &[&holder, &is_forgotten])
}

/// Returns the methods that were broken.
pub(crate) fn clear_breakages(tx: &Tx) -> Result<Vec<HolderId>> {
    tx.all("DELETE FROM broken_methods RETURNING holder", &[])
}

/// Whether this device has a copy of an envelope that the server has lost.
pub(crate) fn has_lost_escrow(tx: &Tx) -> Result<bool> {
    let sql = "SELECT 1 FROM broken_methods JOIN escrows USING (holder) WHERE NOT is_forgotten";
    tx.any(sql, &[])
}

pub(crate) fn unsaved_code(tx: &Tx, holder: HolderId) -> Result<Option<Zeroizing<String>>> {
    tx.one(
        "SELECT code FROM unsaved_codes WHERE holder = ?1",
        &[&holder],
    )
}

#[cfg(feature = "hazmat")]
pub(crate) fn unsaved_codes(tx: &Tx) -> Result<Vec<Zeroizing<String>>> {
    tx.all("SELECT code FROM unsaved_codes", &[])
}

pub(crate) fn add_unsaved_code(
    database: &Sql,
    holder: HolderId,
    code: &RecoveryCode,
) -> Result<()> {
    let sql = "INSERT INTO unsaved_codes (holder, code) VALUES (?1, ?2)";
    database.execute(sql, &[&holder, &code.expose_secret()])
}

pub(crate) fn erase_unsaved_codes(tx: &Tx) -> Result<()> {
    tx.note_erasure();
    tx.execute("DELETE FROM unsaved_codes", &[])
}

row_struct! {
    /// `boxed` is the generation that the server holds for the request's new holder. `seen_at` is
    /// when this device first saw the request, by its own clock.
    pub(crate) struct StoredRequest {
        device: HolderId,
        request: Signed,
        ready_at: Micros,
        boxed: Option<Hash>,
        seen_at: Option<Micros>,
    }
}

/// The one that is ready soonest comes first.
pub(crate) fn requests(tx: &Tx) -> Result<Vec<StoredRequest>> {
    let sql = "SELECT device, request, ready_at, boxed, seen_at FROM requests ORDER BY ready_at";
    tx.all(sql, &[])
}

/// A request that the device has seen before keeps its `seen_at`.
pub(crate) fn set_request(tx: &Tx, device: HolderId, pending: &PendingRequest) -> Result<()> {
    let sql = "INSERT INTO requests (device, request, ready_at, boxed, seen_at)
               VALUES (?1, ?2, ?3, ?4, ?5)
               ON CONFLICT DO UPDATE
               SET seen_at = IIF(request = ?2, COALESCE(seen_at, ?5), ?5), request = ?2,
                   ready_at = ?3, boxed = ?4";
    tx.execute(
        sql,
        &[
            &device,
            &pending.request,
            &pending.ready_at,
            &pending.boxed,
            &tx.now,
        ],
    )
}

pub(crate) fn set_boxed(tx: &Tx, device: HolderId, generation: Hash) -> Result<()> {
    let sql = "UPDATE requests SET boxed = ?2 WHERE device = ?1";
    tx.execute(sql, &[&device, &generation])
}

pub(crate) fn remove_request(tx: &Tx, device: HolderId) -> Result<()> {
    tx.execute("DELETE FROM requests WHERE device = ?1", &[&device])
}

pub(crate) fn is_cancelled(tx: &Tx, request: Hash) -> Result<bool> {
    tx.any(
        "SELECT 1 FROM cancelled_requests WHERE hash = ?1",
        &[&request],
    )
}

pub(crate) fn add_cancelled(tx: &Tx, request: Hash) -> Result<()> {
    tx.execute(
        "INSERT OR IGNORE INTO cancelled_requests (hash) VALUES (?1)",
        &[&request],
    )
}
