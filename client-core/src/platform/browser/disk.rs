//! Files, folders and locks on files, in the browser's storage. A folder is only the beginning of
//! its files' names. Everything here blocks, and the caller words the errors.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use heirloom_protocol::BlobId;
use heirloom_volume::{Entry, FileId};

use crate::platform::browser::storage::{SCRATCH, storage};

fn name_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn entry(path: &Path) -> io::Result<Entry> {
    let found = storage()?.volume.find(&name_of(path))?;
    found.ok_or_else(|| io::ErrorKind::NotFound.into())
}

pub(crate) fn exists(path: &Path) -> bool {
    storage().is_ok_and(|storage| storage.has(&name_of(path)))
}

pub(crate) fn file_size(path: &Path) -> io::Result<Option<u64>> {
    Ok(Some(entry(path)?.size))
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_to_read(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn open_to_read(path: &Path) -> io::Result<impl Read + Seek + Send + use<>> {
    Ok(OpenFile::new(entry(path)?))
}

pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = NewFile::create_in(path)?;
    file.append(bytes)?;
    file.finish(path).map(drop)
}

pub(crate) fn remove_file(path: &Path) -> io::Result<()> {
    storage()?.remove(&name_of(path))
}

pub(crate) fn create_private_folder(_: &Path) -> io::Result<()> {
    storage().map(drop)
}

/// A folder that cannot be read counts as empty.
pub(crate) fn list_folder(folder: &Path) -> Vec<PathBuf> {
    let prefix = format!("{}/", name_of(folder));
    let names = storage().and_then(|storage| storage.names(&prefix));
    names.into_iter().flatten().map(PathBuf::from).collect()
}

pub(crate) fn remove_folder(folder: &Path) -> io::Result<()> {
    for path in list_folder(folder) {
        remove_file(&path)?;
    }
    Ok(())
}

/// Saving into a folder is refused, because a browser gives a worker none of the user's.
fn no_folders() -> io::Error {
    io::Error::other("a browser has no folder to save into, so use `write_file`")
}

pub(crate) fn move_to_first_free(
    _: &Path,
    _: impl Iterator<Item = PathBuf>,
) -> io::Result<PathBuf> {
    Err(no_folders())
}

/// A folder that is deleted when this is dropped, or else when the storage is next opened.
pub(crate) struct ScratchFolder(PathBuf);

impl ScratchFolder {
    pub(crate) fn inside(_: &Path, prefix: &str) -> io::Result<Self> {
        Ok(Self(
            format!("{SCRATCH}{prefix}{}", BlobId::random()).into(),
        ))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let _ = remove_folder(&self.0);
    }
}

struct OpenFile {
    entry: Entry,
    position: u64,
}

impl OpenFile {
    fn new(entry: Entry) -> Self {
        Self { entry, position: 0 }
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = storage()?
            .volume
            .read(self.entry.id, self.position, buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.entry.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// An open file that no other task can lock until this is dropped.
pub(crate) struct LockedFile(OpenFile);

impl LockedFile {
    /// Returns `None` if someone else holds the lock.
    pub(crate) fn try_open(path: &Path) -> io::Result<Option<Self>> {
        let entry = entry(path)?;
        let was_free = storage()?.locked.borrow_mut().insert(entry.id);
        Ok(was_free.then(|| Self(OpenFile::new(entry))))
    }

    /// Only saving into a folder opens a file for writing.
    pub(crate) fn try_open_or_create(_: &Path) -> io::Result<Option<Self>> {
        Err(no_folders())
    }

    pub(crate) fn size(&self) -> io::Result<u64> {
        Ok(self.0.entry.size)
    }

    pub(crate) fn truncate(&self, _: u64) -> io::Result<()> {
        Err(no_folders())
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        Err(no_folders())
    }
}

impl Read for LockedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for LockedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl Write for LockedFile {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(no_folders())
    }

    fn flush(&mut self) -> io::Result<()> {
        Err(no_folders())
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        if let Ok(storage) = storage() {
            storage.locked.borrow_mut().remove(&self.0.entry.id);
        }
    }
}

/// A file that gets its name only once it is whole, and is deleted if it is dropped before that.
pub(crate) struct NewFile {
    id: FileId,
    is_named: bool,
}

impl NewFile {
    pub(crate) fn create_in(_: &Path) -> io::Result<Self> {
        Ok(Self {
            id: storage()?.volume.create()?,
            is_named: false,
        })
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        storage()?.volume.append(self.id, bytes)
    }

    /// Gives the file its name, durably, and locks it.
    pub(crate) fn finish(mut self, path: &Path) -> io::Result<LockedFile> {
        storage()?.volume.name(self.id, &name_of(path))?;
        self.is_named = true;
        LockedFile::try_open(path)?.ok_or_else(|| io::ErrorKind::ResourceBusy.into())
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        if !self.is_named {
            // If this fails, the volume discards the file when it is next opened.
            let _ = storage().and_then(|storage| storage.volume.remove(self.id));
        }
    }
}
