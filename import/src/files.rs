//! Where an export's bytes come from. Looking inside zips is left to `tree`.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Cursor, Read, Seek},
    path::{Component, Path, PathBuf},
    sync::Arc,
};

/// A folder or a zip with more entries than this is refused.
pub(crate) const MOST_FILES: usize = 1_000_000;

/// An open file.
pub trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

/// The files that the user chose. Paths are relative, with `/` between their parts. Any call may
/// block.
pub trait Files: Send + Sync {
    /// The paths among which to look for chats.
    fn list(&self) -> io::Result<Vec<String>>;

    /// The size of a file, or `None` if the export has no such file.
    fn size(&self, path: &str) -> Option<u64>;

    /// Opens a file for which [`Files::size`] has an answer.
    fn open(&self, path: &str) -> io::Result<Box<dyn Seekable>>;

    /// The name of the folder that holds them. An iPhone's export has its title nowhere else.
    fn folder_name(&self) -> String {
        String::new()
    }
}

/// An export on the disk. No symbolic link inside it is followed.
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
    /// The one file that the user named. The files beside it can only be its attachments.
    only: Option<String>,
}

impl Folder {
    /// A folder, a zip, or one document with its attachments beside it.
    pub fn at(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = fs::canonicalize(path)?;
        if path.is_dir() {
            return Ok(Self {
                root: path,
                only: None,
            });
        }
        match (path.parent(), path.file_name().and_then(|it| it.to_str())) {
            (Some(root), Some(name)) if path.is_file() => Ok(Self {
                root: root.into(),
                only: Some(name.into()),
            }),
            _ => Err(io::Error::other("it is neither a file nor a folder")),
        }
    }

    /// Returns `None` unless every step leads down into a real folder, and the last to a real file.
    fn locate(&self, path: &str) -> Option<PathBuf> {
        let mut place = self.root.clone();
        for part in Path::new(path).components() {
            let Component::Normal(part) = part else {
                return None;
            };
            place.push(part);
            if fs::symlink_metadata(&place).ok()?.is_symlink() {
                return None;
            }
        }
        place.is_file().then_some(place)
    }
}

impl Files for Folder {
    fn list(&self) -> io::Result<Vec<String>> {
        if let Some(only) = &self.only {
            return Ok(vec![only.clone()]);
        }
        let mut paths = Vec::new();
        let mut folders = vec![(self.root.clone(), String::new())];
        while let Some((folder, prefix)) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
                let kind = entry.file_type()?;
                if kind.is_dir() {
                    folders.push((entry.path(), path + "/"));
                } else if kind.is_file() {
                    paths.push(path);
                }
                // The caller refuses so many, and needs to see no more.
                if paths.len() > MOST_FILES {
                    return Ok(paths);
                }
            }
        }
        Ok(paths)
    }

    fn size(&self, path: &str) -> Option<u64> {
        Some(fs::metadata(self.locate(path)?).ok()?.len())
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Seekable>> {
        let place = self.locate(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(File::open(place)?))
    }

    fn folder_name(&self) -> String {
        let name = self.root.file_name().unwrap_or_default();
        name.to_string_lossy().into()
    }
}

/// An export in memory.
#[derive(Clone, Default)]
pub struct InMemory(BTreeMap<String, Arc<[u8]>>);

impl InMemory {
    /// With one more file.
    #[must_use]
    pub fn with(mut self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.0.insert(path.into(), bytes.as_ref().into());
        self
    }
}

impl Files for InMemory {
    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.keys().cloned().collect())
    }

    fn size(&self, path: &str) -> Option<u64> {
        Some(self.0.get(path)?.len() as u64)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Seekable>> {
        let bytes = self.0.get(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(Cursor::new(bytes.clone())))
    }
}
