//! Files inside one SQLite database.
//!
//! A browser's private file system opens a file only asynchronously, while the SDK opens files in
//! the middle of work that blocks. So in a browser one file is opened at the start, and this crate
//! keeps the others in it. It encrypts nothing: what the SDK stores here is sealed already.
//!
//! A file is written once, from start to end, and has no name until it is whole. There are no
//! folders, only names with slashes in them.

#![warn(missing_docs)]

use std::{io, path::Path};

use rusqlite::{Connection, ErrorCode, OptionalExtension, named_params};

/// Bytes are stored in pieces of at most this size, so that a short read loads little.
const PIECE_BYTES: usize = 256 << 10;

/// A deletion frees this many pieces in each transaction, and then this many pages.
const PIECES_AT_ONCE: usize = 16;
const PAGES_AT_ONCE: usize = 32;

/// Large pages suit large pieces. The journal keeps its space, so that deleting works when the
/// storage is full.
const SCHEMA: &str = "
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = PERSIST;
    PRAGMA secure_delete = OFF;
    PRAGMA cache_size = -2048;
    CREATE TABLE IF NOT EXISTS files (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT UNIQUE,
        size INTEGER NOT NULL
    );
    CREATE TABLE IF NOT EXISTS pieces (
        file INTEGER NOT NULL ,
        start INTEGER NOT NULL,
        bytes BLOB NOT NULL,
        UNIQUE (file, start)
    );";

/// An open volume. Only one may be open on a database at a time.
#[derive(Debug)]
pub struct Volume(Connection);

/// Names one file for as long as it exists, and no other file afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(i64);

/// A file that has a name.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// What to read it by.
    pub id: FileId,
    /// In bytes.
    pub size: u64,
}

impl Volume {
    /// Opens or creates the volume, and discards the files that a crash left without a name.
    pub fn open(path: &Path) -> io::Result<Self> {
        let connection = Connection::open(path).map_err(failed)?;
        connection.execute_batch(SCHEMA).map_err(failed)?;
        let volume = Self(connection);
        // The files that have names can be read whether or not this works.
        let _ = volume.remove_nameless();
        Ok(volume)
    }

    /// Makes an empty file with no name.
    pub fn create(&self) -> io::Result<FileId> {
        self.0
            .execute("INSERT INTO files (size) VALUES (0)", [])
            .map_err(failed)?;
        Ok(FileId(self.0.last_insert_rowid()))
    }

    /// Adds bytes at the file's end: all of them, or after a failure none.
    pub fn append(&self, file: FileId, bytes: &[u8]) -> io::Result<()> {
        self.in_transaction(|| {
            for piece in bytes.chunks(PIECE_BYTES) {
                let start: u64 = self.0.query_row(
                    "UPDATE files SET size = size + :length WHERE id = :file
                     RETURNING size - :length",
                    named_params! {":length": piece.len(), ":file": file.0},
                    |row| row.get(0),
                )?;
                self.0.execute(
                    "INSERT INTO pieces (file, start, bytes) VALUES (:file, :start, :bytes)",
                    named_params! {":file": file.0, ":start": start, ":bytes": piece},
                )?;
            }
            Ok(())
        })
    }

    /// Gives the file a name, in place of any other file of that name.
    pub fn name(&self, file: FileId, name: &str) -> io::Result<()> {
        let earlier = self.find(name)?;
        self.in_transaction(|| {
            self.0
                .execute("UPDATE files SET name = NULL WHERE name = ?", [name])?;
            self.0.query_row(
                "UPDATE files SET name = :name WHERE id = :file RETURNING id",
                named_params! {":name": name, ":file": file.0},
                |_| Ok(()),
            )
        })?;
        if let Some(earlier) = earlier.filter(|earlier| earlier.id != file) {
            // It has no name now, so the next opening deletes whatever this leaves.
            let _ = self.remove(earlier.id);
        }
        Ok(())
    }

    /// The file of that name, if there is one.
    pub fn find(&self, name: &str) -> io::Result<Option<Entry>> {
        self.0
            .query_row("SELECT id, size FROM files WHERE name = ?", [name], |row| {
                Ok(Entry {
                    id: FileId(row.get("id")?),
                    size: row.get("size")?,
                })
            })
            .optional()
            .map_err(failed)
    }

    /// The names that begin with `prefix`, in order.
    pub fn names(&self, prefix: &str) -> io::Result<Vec<String>> {
        let list = || {
            self.0
                .prepare("SELECT name FROM files WHERE instr(name, ?) = 1 ORDER BY name")?
                .query_map([prefix], |row| row.get("name"))?
                .collect::<rusqlite::Result<_>>()
        };
        list().map_err(failed)
    }

    /// Reads from `offset` on, and returns how many bytes it read. That may be fewer than would
    /// fit, and is 0 only at the file's end.
    pub fn read(&self, file: FileId, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.query_row(
            "SELECT start, bytes FROM pieces WHERE file = :file AND start <= :offset
             ORDER BY start DESC LIMIT 1",
            named_params! {":file": file.0, ":offset": offset},
            |row| {
                let skipped = offset - row.get::<_, u64>("start")?;
                let piece = row.get_ref("bytes")?.as_blob()?;
                let rest = &piece[skipped.min(piece.len() as u64) as usize..];
                let length = rest.len().min(buffer.len());
                buffer[..length].copy_from_slice(&rest[..length]);
                Ok(length)
            },
        );
        Ok(read.optional().map_err(failed)?.unwrap_or(0))
    }

    /// Deletes the file, unless it is gone already, and gives its space back.
    pub fn remove(&self, file: FileId) -> io::Result<()> {
        self.remove_in_steps(file).map_err(failed)
    }

    /// A transaction needs free space for its journal, and a full storage is when deleting matters
    /// most. So no step changes more than a few pages.
    fn remove_in_steps(&self, file: FileId) -> rusqlite::Result<()> {
        self.0
            .execute("UPDATE files SET name = NULL WHERE id = ?", [file.0])?;
        let mut delete_some = self.0.prepare(
            "DELETE FROM pieces WHERE rowid IN
             (SELECT rowid FROM pieces WHERE file = :file ORDER BY start DESC LIMIT :most)",
        )?;
        while delete_some.execute(named_params! {":file": file.0, ":most": PIECES_AT_ONCE})? > 0 {}
        self.0.execute("DELETE FROM files WHERE id = ?", [file.0])?;

        let free_pages: usize = self
            .0
            .pragma_query_value(None, "freelist_count", |row| row.get(0))?;
        for _ in 0..free_pages.div_ceil(PAGES_AT_ONCE) {
            self.0
                .pragma(None, "incremental_vacuum", PAGES_AT_ONCE, |_| Ok(()))?;
        }
        Ok(())
    }

    fn remove_nameless(&self) -> rusqlite::Result<()> {
        let nameless: Vec<i64> = self
            .0
            .prepare("SELECT id FROM files WHERE name IS NULL ORDER BY id DESC")?
            .query_map([], |row| row.get("id"))?
            .collect::<rusqlite::Result<_>>()?;
        for id in nameless {
            self.remove_in_steps(FileId(id))?;
        }
        Ok(())
    }

    fn in_transaction(&self, work: impl FnOnce() -> rusqlite::Result<()>) -> io::Result<()> {
        let transaction = self.0.unchecked_transaction().map_err(failed)?;
        work().and_then(|()| transaction.commit()).map_err(failed)
    }
}

fn failed(error: rusqlite::Error) -> io::Error {
    if error == rusqlite::Error::QueryReturnedNoRows {
        return io::ErrorKind::NotFound.into();
    }
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => io::ErrorKind::StorageFull.into(),
        _ => io::Error::other(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_from(volume: &Volume, file: FileId, offset: u64) -> Vec<u8> {
        let mut all = Vec::new();
        let mut buffer = vec![0; 100_000];
        loop {
            let position = offset + all.len() as u64;
            match volume.read(file, position, &mut buffer).unwrap() {
                0 => return all,
                length => all.extend_from_slice(&buffer[..length]),
            }
        }
    }

    fn write(volume: &Volume, name: &str, bytes: &[u8]) -> FileId {
        let file = volume.create().unwrap();
        volume.append(file, bytes).unwrap();
        volume.name(file, name).unwrap();
        file
    }

    #[test]
    fn a_file_reads_back_from_any_offset_however_it_was_appended() {
        let volume = Volume::open(Path::new(":memory:")).unwrap();
        let bytes = Vec::from_iter((0..3 * PIECE_BYTES).map(|at| (at % 251) as u8));
        let file = volume.create().unwrap();
        for part in [&bytes[..7], &[], &bytes[7..]] {
            volume.append(file, part).unwrap();
        }
        for offset in [0, 6, 7, PIECE_BYTES + 7, bytes.len() - 1, bytes.len()] {
            assert!(read_from(&volume, file, offset as u64) == bytes[offset..]);
        }
        assert_eq!(read_from(&volume, file, 1 << 40), []);
    }

    #[test]
    fn a_name_replaces_its_earlier_file_and_is_listed_under_its_prefix() {
        let volume = Volume::open(Path::new(":memory:")).unwrap();
        let old = write(&volume, "spool/a", b"old");
        write(&volume, "spool/a", b"newer");
        write(&volume, "other/spool/b", b"");
        assert_eq!(volume.find("spool/a").unwrap().unwrap().size, 5);
        assert_eq!(volume.names("spool/").unwrap(), ["spool/a"]);
        let error = volume.append(old, b"more").unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
    }

    #[test]
    fn deleting_a_large_file_needs_only_a_small_journal_wherever_the_file_lies() {
        let folder = tempfile::tempdir().unwrap();
        let size_of = |name| folder.path().join(name).metadata().unwrap().len();
        let volume = Volume::open(&folder.path().join("volume")).unwrap();
        let first = write(&volume, "first", &vec![1; 20 << 20]);
        let second = write(&volume, "second", &vec![2; 20 << 20]);
        volume.remove(first).unwrap();
        assert!(size_of("volume-journal") < 2 << 20);
        assert!(size_of("volume") < 22 << 20);
        assert!(read_from(&volume, second, 0) == vec![2; 20 << 20]);
    }

    #[test]
    fn a_restart_keeps_named_files_and_frees_the_space_of_the_others() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("volume");
        let volume = Volume::open(&path).unwrap();
        let kept = write(&volume, "kept", b"whole");
        let unfinished = volume.create().unwrap();
        volume.append(unfinished, &vec![1; 4 << 20]).unwrap();
        drop(volume);

        let volume = Volume::open(&path).unwrap();
        assert_eq!(read_from(&volume, kept, 0), b"whole");
        assert!(path.metadata().unwrap().len() < 1 << 20);
    }
}
