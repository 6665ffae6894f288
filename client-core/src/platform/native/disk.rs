//! Files, folders and locks on files. Everything here blocks, and the caller words the errors.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use fs4::{FileExt, TryLockError};
use tempfile::{NamedTempFile, TempDir, TempPath};

pub(crate) fn exists(path: &Path) -> bool {
    path.exists()
}

/// The file's size, or `None` if the path is a folder, a pipe or the like.
pub(crate) fn file_size(path: &Path) -> io::Result<Option<u64>> {
    let facts = fs::metadata(path)?;
    Ok(facts.is_file().then_some(facts.len()))
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(path)
}

pub(crate) fn open_to_read(path: &Path) -> io::Result<impl Read + Seek + Send + use<>> {
    File::open(path)
}

pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

pub(crate) fn remove_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

/// Creates the folder and its parents, for their owner alone.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// A folder that cannot be read counts as empty.
pub(crate) fn list_folder(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    entries.flatten().map(|entry| entry.path()).collect()
}

pub(crate) fn remove_folder(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder)
}

/// Moves a file to the first of `paths` that is free, and overwrites nothing.
pub(crate) fn move_to_first_free(
    from: &Path,
    paths: impl Iterator<Item = PathBuf>,
) -> io::Result<PathBuf> {
    let mut from = TempPath::try_from_path(from)?;
    for path in paths {
        match from.persist_noclobber(&path) {
            Ok(()) => return Ok(path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => from = taken.path,
            Err(failed) => return Err(failed.error),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// A folder that is deleted when this is dropped.
pub(crate) struct ScratchFolder(TempDir);

impl ScratchFolder {
    pub(crate) fn inside(parent: &Path, prefix: &str) -> io::Result<Self> {
        Ok(Self(
            tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?,
        ))
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }
}

/// An open file that no other task or process can lock until this is dropped. On Windows, no other
/// handle can read it either.
pub(crate) struct LockedFile(File);

impl LockedFile {
    /// Returns `None` if someone else holds the lock.
    pub(crate) fn try_open(path: &Path) -> io::Result<Option<Self>> {
        Self::try_lock(File::open(path)?)
    }

    /// Like [`LockedFile::try_open`], for writing too. It creates the file, for its owner alone, if
    /// there is none.
    pub(crate) fn try_open_or_create(path: &Path) -> io::Result<Option<Self>> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Self::try_lock(
            options
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(path)?,
        )
    }

    fn try_lock(file: File) -> io::Result<Option<Self>> {
        match FileExt::try_lock(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(crate) fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    pub(crate) fn truncate(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        self.0.sync_all()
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
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A file that is locked from its first byte, and gets its name only once it is whole.
pub(crate) struct NewFile(NamedTempFile);

impl NewFile {
    pub(crate) fn create_in(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let file = NamedTempFile::new_in(folder)?;
        FileExt::lock(file.as_file())?;
        Ok(Self(file))
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    /// Gives the file its name, durably, and creates that folder if need be. It stays locked.
    pub(crate) fn finish(self, path: &Path) -> io::Result<LockedFile> {
        self.0.as_file().sync_all()?;
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        let file = self.0.persist(path)?;
        #[cfg(unix)]
        if let Some(folder) = path.parent() {
            File::open(folder)?.sync_all()?;
        }
        Ok(LockedFile(file))
    }
}
