//! An export's files, with each opened zip as one more folder. This is the one place where a path
//! that a document states becomes a file.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, SeekFrom},
    sync::Arc,
};

use crate::{archive::Archive, error::Result, files::Files};

pub(crate) type Reader = Box<dyn BufRead + Send>;

const BUFFER_BYTES: usize = 64 << 10;

pub(crate) struct Tree {
    pub(crate) files: Arc<dyn Files>,
    zips: BTreeMap<String, Archive>,
}

impl Tree {
    pub(crate) fn new(files: Arc<dyn Files>) -> Self {
        Self {
            files,
            zips: BTreeMap::new(),
        }
    }

    /// Makes a folder of a zip, and returns the paths in it.
    pub(crate) fn open_zip(&mut self, zip: &str) -> Result<Vec<String>> {
        let size = self.files.size(zip).unwrap_or(0);
        let archive = Archive::open(self.files.open(zip)?, size)?;
        let paths = archive.paths().map(|path| join(zip, path)).collect();
        self.zips.insert(zip.into(), archive);
        Ok(paths)
    }

    /// The zip that a path leads into, and the rest of the path.
    fn split<'a>(&self, path: &'a str) -> Option<(&'a str, &Archive, &'a str)> {
        path.match_indices('/').find_map(|(at, _)| {
            let zip = &path[..at];
            Some((zip, self.zips.get(zip)?, &path[at + 1..]))
        })
    }

    pub(crate) fn size(&self, path: &str) -> Option<u64> {
        match self.split(path) {
            Some((_, archive, inner)) => archive.size(inner),
            None => self.files.size(path),
        }
    }

    /// Reads a file from its byte `start` on.
    pub(crate) fn read(&self, path: &str, start: u64) -> io::Result<Reader> {
        let bytes: Box<dyn Read + Send> = match self.split(path) {
            Some((zip, archive, inner)) => {
                let mut entry = archive.read(inner, self.files.open(zip)?)?;
                io::copy(&mut entry.by_ref().take(start), &mut io::sink())?;
                entry
            }
            None => {
                let mut file = self.files.open(path)?;
                file.seek(SeekFrom::Start(start))?;
                Box::new(file)
            }
        };
        Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, bytes)))
    }

    /// The file that a document means by `stated`, if it is inside `folder`.
    ///
    /// Hidden files are left out too. No export has one, and a lone document may have been saved in
    /// a home folder.
    pub(crate) fn find(&self, folder: &str, stated: &str) -> Option<String> {
        let stated = stated.trim_start_matches("./");
        let leads_down = |part: &str| !part.is_empty() && !part.starts_with('.');
        if stated.contains(['\\', '\0']) || !stated.split('/').all(leads_down) {
            return None;
        }
        let path = join(folder, stated);
        self.size(&path).map(|_| path)
    }

    /// Like [`Tree::find`], from the top of each zip. A large download comes as several.
    pub(crate) fn find_in_zips(&self, stated: &str) -> Option<String> {
        self.zips.keys().find_map(|zip| self.find(zip, stated))
    }
}

pub(crate) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() {
        path.into()
    } else {
        format!("{folder}/{path}")
    }
}

/// The folder of a path, which is empty at the top.
pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// A file's name without its extension.
pub(crate) fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
