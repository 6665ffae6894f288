//! Claims: those on this account in `claims`, and the one that this folder makes in `own_claim`.

use heirloom_protocol::{
    HolderId, Micros,
    crypto::Secret,
    wire::{HeldClaim, Signed},
};
use zeroize::Zeroizing;

use crate::{
    error::Result,
    store::{
        sql::{Sql, row_struct},
        tx::Tx,
    },
};

row_struct! {
    /// `device` is the device or reader that it would let in.
    pub(crate) struct StoredClaim {
        device: HolderId,
        claim: Signed,
        ready_at: Micros,
    }
}

/// The one that is ready soonest comes first.
pub(crate) fn all(tx: &Tx) -> Result<Vec<StoredClaim>> {
    tx.all(
        "SELECT device, claim, ready_at FROM claims ORDER BY ready_at",
        &[],
    )
}

pub(crate) fn set(tx: &Tx, device: HolderId, held: &HeldClaim) -> Result<()> {
    let sql = "INSERT INTO claims (device, claim, ready_at) VALUES (?1, ?2, ?3)
        ON CONFLICT DO UPDATE SET claim = ?2, ready_at = ?3 WHERE claim != ?2 OR ready_at != ?3";
    tx.execute(sql, &[&device, &held.claim, &held.ready_at])
}

pub(crate) fn remove(tx: &Tx, device: HolderId) -> Result<()> {
    tx.execute("DELETE FROM claims WHERE device = ?1", &[&device])
}

row_struct! {
    /// `seed` is the new device's, and was made at `since`. There is a `ready_at` once the wait has
    /// begun.
    pub(crate) struct OwnClaim {
        seed: Secret,
        server: String,
        name: String,
        is_heir: bool,
        device_name: String,
        since: Micros,
        shares: Zeroizing<String>,
        ready_at: Option<Micros>,
        is_cancelled: bool,
    }
}

pub(crate) fn own(database: &Sql) -> Result<Option<OwnClaim>> {
    database.one(&format!("SELECT {} FROM own_claim", OwnClaim::COLUMNS), &[])
}

pub(crate) fn set_own(database: &Sql, claim: &OwnClaim) -> Result<()> {
    database.execute("DELETE FROM own_claim", &[])?;
    database.insert(
        "own_claim",
        &[
            ("seed", &claim.seed),
            ("server", &claim.server),
            ("name", &claim.name),
            ("is_heir", &claim.is_heir),
            ("device_name", &claim.device_name),
            ("since", &claim.since),
            ("shares", &claim.shares),
            ("ready_at", &claim.ready_at),
            ("is_cancelled", &claim.is_cancelled),
        ],
        "",
    )?;
    Ok(())
}

/// Drops a claim that was made for another device than the one with this seed.
pub(crate) fn remove_own_unless_for(database: &Sql, seed: &Secret) -> Result<()> {
    database.execute("DELETE FROM own_claim WHERE seed != ?1", &[seed])
}

pub(crate) fn erase_own(tx: &Tx) -> Result<()> {
    tx.note_erasure();
    tx.execute("DELETE FROM own_claim", &[])
}
