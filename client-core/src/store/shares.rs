//! Shares: this account's own in `unsaved_shares` and `share_receipts`, and those that it holds for
//! others in `held_shares`.

use heirloom_escrow::Share;
use heirloom_protocol::{
    AccountId, HolderId,
    wire::{HeldShare, ShareBox, Signed},
};
use zeroize::Zeroizing;

use crate::{
    error::Result,
    store::{sql::row_struct, tx::Tx},
};

row_struct! {
    pub(crate) struct UnsavedShare {
        number: usize,
        share: Zeroizing<String>,
    }
}

pub(crate) fn unsaved(tx: &Tx, set: HolderId) -> Result<Vec<UnsavedShare>> {
    let sql = "SELECT number, share FROM unsaved_shares WHERE holder = ?1 ORDER BY number";
    tx.all(sql, &[&set])
}

pub(crate) fn add_unsaved(tx: &Tx, set: HolderId, number: usize, share: &Share) -> Result<()> {
    let sql = "INSERT INTO unsaved_shares (holder, number, share) VALUES (?1, ?2, ?3)";
    tx.execute(sql, &[&set, &number, &share.expose_secret()])
}

pub(crate) fn erase_unsaved(tx: &Tx) -> Result<()> {
    tx.note_erasure();
    tx.execute("DELETE FROM unsaved_shares", &[])
}

pub(crate) fn receipts(tx: &Tx) -> Result<Vec<Signed>> {
    tx.all("SELECT receipt FROM share_receipts ORDER BY rowid", &[])
}

pub(crate) fn set_receipts(tx: &Tx, shown: &[Signed]) -> Result<()> {
    if receipts(tx)? == shown {
        return Ok(());
    }
    tx.execute("DELETE FROM share_receipts", &[])?;
    for receipt in shown {
        let sql = "INSERT OR IGNORE INTO share_receipts (receipt) VALUES (?1)";
        tx.execute(sql, &[receipt])?;
    }
    Ok(())
}

row_struct! {
    /// A share of the set `holder` of `account`. It `is_told` once this device's user has been.
    pub(crate) struct StoredShare {
        account: AccountId,
        holder: HolderId,
        share_box: ShareBox,
        receipt: Option<Signed>,
        is_told: bool,
    }
}

pub(crate) fn held(tx: &Tx) -> Result<Vec<StoredShare>> {
    let columns = StoredShare::COLUMNS;
    tx.all(
        &format!("SELECT {columns} FROM held_shares ORDER BY rowid"),
        &[],
    )
}

pub(crate) fn set_held(tx: &Tx, held: &HeldShare) -> Result<()> {
    let sql =
        "INSERT INTO held_shares (account, holder, share_box, receipt) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT DO UPDATE SET share_box = ?3, receipt = ?4
        WHERE share_box != ?3 OR receipt IS NOT ?4";
    tx.execute(
        sql,
        &[&held.account, &held.holder, &held.share_box, &held.receipt],
    )
}

pub(crate) fn set_told(tx: &Tx, set: HolderId) -> Result<()> {
    let sql = "UPDATE held_shares SET is_told = 1 WHERE holder = ?1 AND NOT is_told";
    tx.execute(sql, &[&set])
}

pub(crate) fn remove_held(tx: &Tx, set: HolderId) -> Result<()> {
    tx.execute("DELETE FROM held_shares WHERE holder = ?1", &[&set])
}
