//! The origin's private file system, which one worker at a time has open.
//!
//! SQLite's files are in a pool of handles that are opened beforehand. Every other file is in a
//! volume, which is one more database in that pool.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashSet,
    io,
    path::Path,
    rc::Rc,
};

use heirloom_volume::{FileId, Volume};
use sqlite_wasm_rs::{WasmOsCallback, vfs::VfsFilesManager};
use sqlite_wasm_vfs::sahpool::{self, OpfsSAHError, OpfsSAHPoolCfgBuilder, OpfsSAHPoolUtil};

use crate::error::{Error, OrStorage, Result};

const VOLUME: &str = "files.db";
/// How the names of scratch files begin.
pub(crate) const SCRATCH: &str = "scratch/";
/// The device, the volume and a scratch device each have a database and up to two journals.
const POOL_SIZE: usize = 9;

pub(crate) struct Storage {
    pool: OpfsSAHPoolUtil,
    pub(crate) volume: Volume,
    /// No other process has these files open, so a lock is only a note in memory.
    pub(crate) locked: RefCell<HashSet<FileId>>,
}

impl Storage {
    fn is_in_pool(&self, name: &str) -> bool {
        self.pool.contains(name).unwrap_or(false)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.is_in_pool(name) || matches!(self.volume.find(name), Ok(Some(_)))
    }

    pub(crate) fn names(&self, prefix: &str) -> io::Result<Vec<String>> {
        let mut names = self.pool.names().map_err(pool_failed)?;
        names.retain(|name| name.starts_with(prefix));
        names.extend(self.volume.names(prefix)?);
        Ok(names)
    }

    pub(crate) fn remove(&self, name: &str) -> io::Result<()> {
        if self.is_in_pool(name) {
            return self.pool.remove(name).map(drop).map_err(pool_failed);
        }
        let entry = self.volume.find(name)?.ok_or(io::ErrorKind::NotFound)?;
        self.volume.remove(entry.id)
    }
}

/// The pool's error holds a JavaScript value, which cannot go into an `io::Error`.
fn pool_failed(error: OpfsSAHError) -> io::Error {
    io::Error::other(error.to_string())
}

thread_local! {
    static STORAGE: OnceCell<Rc<Storage>> = const { OnceCell::new() };
}

/// Opens the folder `name` of the origin's private file system, in which this worker then keeps
/// every device. Call it once, in a dedicated worker, before anything else.
///
/// It fails while another worker has that folder open.
pub async fn open_browser_storage(name: &str) -> Result<()> {
    let settings = OpfsSAHPoolCfgBuilder::new()
        .directory(name)
        .initial_capacity(POOL_SIZE)
        .build();
    let pool = sahpool::install::<WasmOsCallback>(&settings, true)
        .await
        .map_err(Error::storage)?;
    let storage = Storage {
        pool,
        volume: Volume::open(Path::new(VOLUME)).or_storage()?,
        locked: RefCell::default(),
    };
    for name in storage.names(SCRATCH).or_storage()? {
        // The device must open even if the storage is too full for this.
        let _ = storage.remove(&name);
    }
    STORAGE
        .with(|slot| slot.set(Rc::new(storage)))
        .map_err(|_| Error::storage("it was opened twice"))
}

pub(crate) fn storage() -> io::Result<Rc<Storage>> {
    STORAGE
        .with(|slot| slot.get().cloned())
        .ok_or_else(|| io::Error::other("`open_browser_storage` has not been called"))
}
