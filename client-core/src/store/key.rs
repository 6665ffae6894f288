//! The key of the device's database: opening with it, telling a wrong key from damage, and changing
//! it.
//!
//! SQLCipher gives one error for a wrong key and for a damaged first page. The user must tell them
//! apart, since one calls for finding the key and the other for a restore. So a hash of the key is
//! kept beside the database.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use heirloom_protocol::crypto::Secret;
use rusqlite::{Connection, ErrorCode};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::{
    error::{Error, ErrorKind, OrStorage, RESTORE_AFRESH, Result},
    platform::disk,
    store::sql::{Sql, database_error},
};

const PAGE_BYTES: u64 = 4096;
const CHECK_LABEL: &[u8] = b"heirloom/device/key-check\0";
/// How long to wait for another process's write.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// Long enough for a short command in another process to end.
const PATIENCE_FOR_SOLE_USE: Duration = Duration::from_secs(1);

/// Opens the database, or creates it, and makes sure that `key` is its key.
pub(super) fn open(database: &Path, key: &Secret) -> Result<Connection> {
    let connection = connect(database, key, PATIENCE)?;
    read_first_page(&connection).map_err(|error| explain(error, database, key))?;
    write_check(database, key);
    Ok(connection)
}

/// Rewrites every page under `new`, in one transaction.
pub(crate) fn change(database: &Path, old: &Secret, new: &Secret) -> Result<()> {
    let connection = connect(database, old, PATIENCE_FOR_SOLE_USE)?;
    // Another process that had the database open would go on writing pages under the old key. In
    // this mode the first read fails if there is one, and nobody else gets in until the connection
    // closes.
    connection
        .execute_batch("PRAGMA locking_mode = EXCLUSIVE")
        .or_storage()?;
    read_first_page(&connection).map_err(|error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => Error::new(
            ErrorKind::FolderInUse,
            "another process has this device open; stop it, such as the app or a listener, and \
             try again",
        ),
        _ => explain(error, database, old),
    })?;
    connection
        .execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        .or_storage()?;
    // First, so that after a crash the old key either opens the database or is called wrong.
    write_check(database, new);
    connection
        .execute_batch(&key_pragma("rekey", new))
        .or_storage()?;
    // Closing moves the new pages from the write-ahead log over the old ones.
    drop(connection);

    // SQLCipher does not report every failure to change a key, such as a full disk.
    match read_first_page(&connect(database, new, PATIENCE)?) {
        Ok(()) => Ok(()),
        Err(_) => Err(Error::storage(
            "the database could not be rewritten under a new key",
        )),
    }
}

/// Deletes the hash of the key, when the database goes.
pub(super) fn forget_check(database: &Path) {
    let _ = disk::remove_file(&check_path(database));
}

fn connect(database: &Path, key: &Secret, patience: Duration) -> Result<Connection> {
    let connection = Connection::open(database).or_storage()?;
    connection.busy_timeout(patience).or_storage()?;
    connection
        .execute_batch(&key_pragma("key", key))
        .or_storage()?;
    // Pages are authenticated with SHA-256, which phones and most computers do in hardware.
    let settings = "PRAGMA cipher_log_level = NONE; PRAGMA cipher_hmac_algorithm = HMAC_SHA256;";
    connection.execute_batch(settings).or_storage()?;
    // A browser has no memory to share between connections, and without that a write-ahead log
    // works only for a connection that has the database to itself.
    if cfg!(target_family = "wasm") {
        connection
            .execute_batch("PRAGMA locking_mode = EXCLUSIVE")
            .or_storage()?;
    }
    Ok(connection)
}

/// The key is given raw: it is already random, so SQLCipher's own stretching would only cost time.
fn key_pragma(pragma: &str, key: &Secret) -> Zeroizing<String> {
    let hex = Zeroizing::new(hex::encode(key.expose_secret()));
    Zeroizing::new(["PRAGMA ", pragma, " = \"x'", &hex, "'\";"].concat())
}

fn read_first_page(connection: &Connection) -> rusqlite::Result<()> {
    connection.query_row("SELECT COUNT(*) FROM sqlite_schema", [], |_| Ok(()))
}

fn explain(error: rusqlite::Error, database: &Path, key: &Secret) -> Error {
    if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) && is_another_key(database, key) {
        let advice = format!("give the key that it was made with, or {RESTORE_AFRESH}");
        return Error::new(
            ErrorKind::WrongKey,
            format!("this is not the key of this device's database; {advice}"),
        );
    }
    database_error(error)
}

fn is_another_key(database: &Path, key: &Secret) -> bool {
    if let Some(check) = read_check(database) {
        return check != check_of(key);
    }
    // A format 1 folder has no hash until it is first opened. The right key still passes the pages
    // that are whole.
    let length = disk::file_size(database).ok().flatten().unwrap_or(0);
    if !length.is_multiple_of(PAGE_BYTES) {
        return false;
    }
    let Ok(connection) = connect(database, key, PATIENCE_FOR_SOLE_USE) else {
        return false;
    };
    let failed_pages = Sql(&connection).all::<String>("PRAGMA cipher_integrity_check", &[]);
    failed_pages.is_ok_and(|pages| pages.len() as u64 >= length / PAGE_BYTES)
}

fn check_path(database: &Path) -> PathBuf {
    database.with_extension("check")
}

/// The key has 256 random bits, so its hash helps nobody to find it.
fn check_of(key: &Secret) -> [u8; 32] {
    Sha256::new()
        .chain_update(CHECK_LABEL)
        .chain_update(key.expose_secret())
        .finalize()
        .into()
}

fn read_check(database: &Path) -> Option<[u8; 32]> {
    disk::read(&check_path(database)).ok()?.try_into().ok()
}

/// The hash only serves to word an error, so a disk too full for it stops nothing.
fn write_check(database: &Path, key: &Secret) {
    let check = check_of(key);
    if read_check(database) != Some(check) {
        let _ = disk::write_durably(&check_path(database), &check);
    }
}
