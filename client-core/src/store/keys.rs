//! Keys and their boxes: `person_keys`, `person_boxes`, `epoch_keys`, `epoch_boxes` and
//! `owed_boxes`.

use heirloom_protocol::{
    AccountId, Hash, HolderId, Verified,
    crypto::Secret,
    wire::{EpochBox, PersonBox, Signed},
};

use crate::{error::Result, store::tx::Tx};

pub(crate) fn person_key(tx: &Tx, generation: Hash) -> Result<Option<Secret>> {
    tx.one(
        "SELECT key FROM person_keys WHERE generation = ?1",
        &[&generation],
    )
}

/// The generations whose key no later key on this device wraps.
pub(crate) fn unwrapped_generations(tx: &Tx) -> Result<Vec<Hash>> {
    tx.all(
        "SELECT generation FROM person_keys WHERE NOT is_wrapped",
        &[],
    )
}

pub(crate) fn add_person_key(
    tx: &Tx,
    generation: Hash,
    key: &Secret,
    is_wrapped: bool,
) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO person_keys (generation, key, is_wrapped) VALUES (?1, ?2, ?3)";
    tx.execute(sql, &[&generation, key, &is_wrapped])
}

/// Returns false if the device lacks that key.
pub(crate) fn set_wrapped(tx: &Tx, generation: Hash) -> Result<bool> {
    let sql = "UPDATE person_keys SET is_wrapped = 1 WHERE generation = ?1";
    tx.changes(sql, &[&generation])
}

pub(crate) fn has_person_box(tx: &Tx, generation: Hash, recipient: HolderId) -> Result<bool> {
    let sql = "SELECT 1 FROM person_boxes WHERE generation = ?1 AND recipient = ?2";
    tx.any(sql, &[&generation, &recipient])
}

pub(crate) fn person_boxes_of(tx: &Tx, generation: Hash) -> Result<Vec<Signed>> {
    tx.all(
        "SELECT box FROM person_boxes WHERE generation = ?1",
        &[&generation],
    )
}

pub(crate) fn person_boxes_for(tx: &Tx, recipient: HolderId) -> Result<Vec<Signed>> {
    tx.all(
        "SELECT box FROM person_boxes WHERE recipient = ?1",
        &[&recipient],
    )
}

pub(crate) fn add_person_box(tx: &Tx, sealed: &Verified<PersonBox>) -> Result<()> {
    let sql = "INSERT INTO person_boxes (generation, recipient, box) VALUES (?1, ?2, ?3)";
    tx.execute(
        sql,
        &[&sealed.generation, &sealed.recipient, sealed.signed()],
    )
}

pub(crate) fn epoch_key(tx: &Tx, epoch: Hash) -> Result<Option<Secret>> {
    tx.one("SELECT key FROM epoch_keys WHERE epoch = ?1", &[&epoch])
}

pub(crate) fn add_epoch_key(tx: &Tx, epoch: Hash, key: &Secret) -> Result<()> {
    tx.execute(
        "INSERT INTO epoch_keys (epoch, key) VALUES (?1, ?2)",
        &[&epoch, key],
    )
}

/// A box `is_waiting` while the device lacks the person key that opens it.
pub(crate) fn set_epoch_box(
    tx: &Tx,
    epoch: Hash,
    sealed: &Verified<EpochBox>,
    is_waiting: bool,
) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO epoch_boxes (epoch, signer, box, is_waiting)
               VALUES (?1, ?2, ?3, ?4)";
    tx.execute(
        sql,
        &[&epoch, &sealed.signer_account, sealed.signed(), &is_waiting],
    )
}

pub(crate) fn waiting_epoch_boxes(tx: &Tx) -> Result<Vec<Signed>> {
    tx.all("SELECT box FROM epoch_boxes WHERE is_waiting", &[])
}

/// The members to whom this device has yet to box the key of a lost epoch.
pub(crate) fn owed_boxes(tx: &Tx, epoch: Hash) -> Result<Vec<AccountId>> {
    tx.all("SELECT account FROM owed_boxes WHERE epoch = ?1", &[&epoch])
}

pub(crate) fn add_owed_box(tx: &Tx, epoch: Hash, member: AccountId) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO owed_boxes (epoch, account) VALUES (?1, ?2)";
    tx.execute(sql, &[&epoch, &member])
}

pub(crate) fn remove_owed_box(tx: &Tx, epoch: Hash, member: AccountId) -> Result<()> {
    let sql = "DELETE FROM owed_boxes WHERE epoch = ?1 AND account = ?2";
    tx.execute(sql, &[&epoch, &member])
}

#[cfg(feature = "hazmat")]
pub(crate) fn all_generations(tx: &Tx) -> Result<Vec<Hash>> {
    tx.all("SELECT generation FROM person_keys", &[])
}

#[cfg(feature = "hazmat")]
pub(crate) fn all_epochs(tx: &Tx) -> Result<Vec<Hash>> {
    tx.all("SELECT epoch FROM epoch_keys", &[])
}
