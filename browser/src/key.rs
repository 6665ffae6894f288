//! Keeps the key of the device's database: wrapped by the browser, or locked under a password.
//!
//! The worker's script stores the records in IndexedDB, and understands none of them. A browser may
//! leave a deleted record on the disk, so a new password always comes with a new key.

use heirloom_client_core::{DatabaseKey, ErrorKind, Options};
use heirloom_rpc::{Failure, Result};
use wasm_bindgen::prelude::*;
use web_sys::CryptoKey;

use crate::web_crypto::{self, Wrapped};

const FOLDER: &str = "device";
/// The record of the database's key.
const CURRENT: &str = "current";
/// The record of the key that the database is being rewritten under.
const NEXT: &str = "next";

#[wasm_bindgen]
extern "C" {
    /// Stores records by name. A change is on the disk when its promise resolves.
    #[derive(Clone)]
    pub type KeyRecords;

    #[wasm_bindgen(method, catch)]
    async fn get(this: &KeyRecords, name: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn put(
        this: &KeyRecords,
        name: &str,
        bytes: Vec<u8>,
        wrapping_key: Option<CryptoKey>,
    ) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn remove(this: &KeyRecords, name: &str) -> Result<(), JsValue>;

    type StoredRecord;

    #[wasm_bindgen(method, getter)]
    fn bytes(this: &StoredRecord) -> Vec<u8>;
    #[wasm_bindgen(method, getter, js_name = wrappingKey)]
    fn wrapping_key(this: &StoredRecord) -> Option<CryptoKey>;
}

enum Record {
    Wrapped(Wrapped),
    Locked(Vec<u8>),
}

impl Record {
    async fn of(key: &DatabaseKey, password: Option<&str>) -> Result<Self> {
        match password {
            Some(password) => Ok(Self::Locked(key.lock(password)?)),
            None => Ok(Self::Wrapped(web_crypto::wrap(key).await.map_err(failed)?)),
        }
    }

    async fn open(&self, password: Option<&str>) -> Result<Options> {
        let key = match (self, password) {
            (Self::Wrapped(wrapped), _) => {
                let key = web_crypto::unwrap(wrapped).await.map_err(|_| evicted())?;
                DatabaseKey::from_bytes(&key)?
            }
            (Self::Locked(locked), Some(password)) => DatabaseKey::unlock(locked, password)?,
            (Self::Locked(_), None) => {
                let advice = "this device is locked; give its password";
                return Err(Failure::new("locked", advice));
            }
        };
        let options = Options::new(FOLDER, key);
        options.check_key()?;
        Ok(options)
    }
}

/// The options of the stored device, or `None` if no key is stored.
pub(crate) async fn open(records: &KeyRecords, password: Option<&str>) -> Result<Option<Options>> {
    let Some(current) = load(records, CURRENT).await? else {
        return Ok(None);
    };
    let Some(next) = load(records, NEXT).await? else {
        return current.open(password).await.map(Some);
    };
    // A change of key was cut short, and the database is under one of the two.
    let (options, record) = match current.open(password).await {
        Ok(options) => (options, current),
        Err(first) => match next.open(password).await {
            Ok(options) => (options, next),
            Err(second) if first.error == ErrorKind::WrongKey.code() => return Err(second),
            Err(_) => return Err(first),
        },
    };
    settle(records, record).await?;
    Ok(Some(options))
}

/// Makes and stores the key of a new device.
pub(crate) async fn create(records: &KeyRecords) -> Result<Options> {
    let key = DatabaseKey::generate();
    settle(records, Record::of(&key, None).await?).await?;
    Ok(Options::new(FOLDER, key))
}

/// Rewrites the database under a new key, which is locked under `password` if there is one. No
/// client may have the device open.
pub(crate) async fn change(
    records: &KeyRecords,
    options: &Options,
    password: Option<&str>,
) -> Result<Options> {
    let key = DatabaseKey::generate();
    let record = Record::of(&key, password).await?;
    store(records, NEXT, &record).await?;
    options.change_key(&key)?;
    settle(records, record).await?;
    Ok(Options::new(FOLDER, key))
}

/// A key that was made just now is wrong for any database, and only for one that is there.
pub(crate) fn has_database() -> bool {
    let options = Options::new(FOLDER, DatabaseKey::generate());
    options.check_key().is_err()
}

pub(crate) async fn is_locked(records: &KeyRecords) -> Result<bool> {
    let current = load(records, CURRENT).await?;
    Ok(matches!(current, Some(Record::Locked(_))))
}

pub(crate) async fn forget(records: &KeyRecords) -> Result {
    records.remove(NEXT).await.map_err(failed)?;
    records.remove(CURRENT).await.map_err(failed)
}

/// Makes this the only record.
async fn settle(records: &KeyRecords, record: Record) -> Result {
    store(records, CURRENT, &record).await?;
    records.remove(NEXT).await.map_err(failed)
}

async fn store(records: &KeyRecords, name: &str, record: &Record) -> Result {
    let (bytes, wrapping_key) = match record {
        Record::Wrapped(wrapped) => (&wrapped.bytes, Some(wrapped.wrapping_key.clone())),
        Record::Locked(locked) => (locked, None),
    };
    let stored = records.put(name, bytes.clone(), wrapping_key).await;
    stored.map_err(failed)
}

async fn load(records: &KeyRecords, name: &str) -> Result<Option<Record>> {
    let stored = records.get(name).await.map_err(failed)?;
    if stored.is_undefined() {
        return Ok(None);
    }
    let stored: StoredRecord = stored.unchecked_into();
    let bytes = stored.bytes();
    Ok(Some(match stored.wrapping_key() {
        Some(wrapping_key) => Record::Wrapped(Wrapped {
            wrapping_key,
            bytes,
        }),
        None => Record::Locked(bytes),
    }))
}

pub(crate) fn evicted() -> Failure {
    let advice = "the browser has lost this device's key; erase the device, and restore";
    Failure::new("evicted", advice)
}

fn failed(exception: JsValue) -> Failure {
    let cause = exception.unchecked_into::<js_sys::Error>().name();
    Failure::new(
        ErrorKind::Storage.code(),
        format!(
            "the browser could not keep or read this device's key ({cause}); free some space on \
             this device, and try again"
        ),
    )
}
