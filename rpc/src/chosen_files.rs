//! The files that the user chose in a page, read a slice at a time where they lie. So an export of
//! any size is neither copied nor held in memory. Fetching a slice is left to the transport.

use std::{
    collections::BTreeMap,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    sync::Arc,
};

use heirloom_client_core::{ExportFile, ExportFiles, Import};
use serde::Deserialize;

use crate::{Result, Service, calls::importing::ImportOptions, objects::ImportedChat};

/// Each slice is a round trip, so short reads are gathered.
const SLICE_BYTES: u64 = 256 << 10;

/// Gives a range of the file with this place in the list. It may block.
type Fetch = dyn Fn(usize, Range<u64>) -> io::Result<Vec<u8>> + Send + Sync;

/// What a page says to begin an import.
#[derive(Deserialize)]
pub struct ChosenExport {
    files: Vec<Listed>,
    options: ImportOptions,
}

#[derive(Deserialize)]
struct Listed {
    path: String,
    size: u64,
}

impl ChosenExport {
    /// Imports it. `fetch` gives a range of the file with that place in the list, and may block.
    pub async fn import(
        self,
        service: &Service,
        fetch: impl Fn(usize, Range<u64>) -> io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Result<Vec<ImportedChat>> {
        let mut files = BTreeMap::new();
        for (place, Listed { path, size }) in self.files.into_iter().enumerate() {
            files.insert(path, Entry { place, size });
        }
        let fetch = Arc::new(fetch);
        let import = Import::from_files(ChosenFiles { files, fetch });
        self.options.run(service, import).await
    }
}

struct ChosenFiles {
    files: BTreeMap<String, Entry>,
    fetch: Arc<Fetch>,
}

#[derive(Clone, Copy)]
struct Entry {
    place: usize,
    size: u64,
}

impl ExportFiles for ChosenFiles {
    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.files.keys().cloned().collect())
    }

    fn size(&self, path: &str) -> Option<u64> {
        Some(self.files.get(path)?.size)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn ExportFile>> {
        Ok(Box::new(SliceReader {
            file: *self.files.get(path).ok_or(io::ErrorKind::NotFound)?,
            fetch: self.fetch.clone(),
            position: 0,
            held: 0..0,
            slice: Vec::new(),
        }))
    }
}

struct SliceReader {
    file: Entry,
    fetch: Arc<Fetch>,
    position: u64,
    /// Which part of the file `slice` is.
    held: Range<u64>,
    slice: Vec<u8>,
}

impl Read for SliceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.file.size {
            return Ok(0);
        }
        if !self.held.contains(&self.position) {
            let length = SLICE_BYTES.min(self.file.size - self.position);
            let wanted = self.position..self.position + length;
            let slice = (self.fetch)(self.file.place, wanted.clone())?;
            if slice.len() as u64 != length {
                return Err(io::Error::other(
                    "it has changed or moved since it was chosen",
                ));
            }
            self.held = wanted;
            self.slice = slice;
        }
        let mut rest = &self.slice[(self.position - self.held.start) as usize..];
        let length = rest.read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for SliceReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.file.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
