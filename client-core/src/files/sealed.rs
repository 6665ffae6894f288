//! Writes and reads a sealed blob in a file, one part at a time. The file holds the same bytes as
//! the server would.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use heirloom_protocol::{
    BlobId,
    blob::{self, PART_BYTES, PART_PLAIN_BYTES},
    crypto::{Hasher, Secret},
    labels,
    wire::BlobKey,
};

use crate::platform::disk::{LockedFile, NewFile};

/// Takes plaintext. If it is dropped unfinished, its file is deleted.
pub(super) struct BlobWriter {
    file: NewFile,
    id: BlobId,
    key: Secret,
    hasher: Hasher,
    size: u64,
    sealed_parts: u32,
    unsealed: Vec<u8>,
}

impl BlobWriter {
    pub(super) fn create_in(folder: &Path, id: BlobId, key: Secret) -> io::Result<Self> {
        Ok(Self {
            file: NewFile::create_in(folder)?,
            id,
            key,
            hasher: Hasher::new(labels::HASH_BLOB),
            size: 0,
            sealed_parts: 0,
            unsealed: Vec::new(),
        })
    }

    pub(super) fn id(&self) -> BlobId {
        self.id
    }

    /// Pads the blob, and gives its file the name `path`.
    pub(super) fn finish(mut self, path: &Path) -> io::Result<(BlobKey, LockedFile)> {
        let key = BlobKey {
            id: self.id,
            key: self.key.expose_secret().to_vec().into(),
            size: self.size,
            digest: self.hasher.clone().finish(),
        };
        let padding = blob::padded_size(key.size).saturating_sub(key.size);
        io::copy(&mut io::repeat(0).take(padding), &mut self)?;
        self.seal_part()?;
        Ok((key, self.file.finish(path)?))
    }

    fn seal_part(&mut self) -> io::Result<()> {
        self.file.append(&blob::seal_part(
            &self.key,
            self.id,
            self.sealed_parts,
            &self.unsealed,
        ))?;
        self.sealed_parts += 1;
        self.unsealed.clear();
        Ok(())
    }
}

impl Write for BlobWriter {
    fn write(&mut self, plaintext: &[u8]) -> io::Result<usize> {
        if self.unsealed.len() == PART_PLAIN_BYTES {
            self.seal_part()?;
        }
        let taken = &plaintext[..plaintext.len().min(PART_PLAIN_BYTES - self.unsealed.len())];
        self.unsealed.extend_from_slice(taken);
        self.hasher.update(taken);
        self.size += taken.len() as u64;
        Ok(taken.len())
    }

    /// Only whole parts can be sealed, so this does nothing.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives plaintext. Each part is authenticated under the blob's key, and checking the digest of the
/// whole is left to the caller.
pub(super) struct BlobReader<F> {
    file: F,
    id: BlobId,
    key: Secret,
    size: u64,
    position: u64,
    /// The number and the plaintext of the part that was opened last.
    open_part: Option<(u32, Vec<u8>)>,
}

impl<F: Read + Seek> BlobReader<F> {
    pub(super) fn new(file: F, blob: &BlobKey) -> io::Result<Self> {
        Ok(Self {
            file,
            id: blob.id,
            key: Secret::from_slice(&blob.key).ok_or(io::ErrorKind::InvalidData)?,
            size: blob.size,
            position: 0,
            open_part: None,
        })
    }

    fn part(&mut self, number: u32) -> io::Result<&[u8]> {
        let plaintext = match self.open_part.take() {
            Some((open, plaintext)) if open == number => plaintext,
            _ => {
                let length = blob::part_size(blob::sealed_size(self.size), number);
                let sealed = read_part(&mut self.file, number, length)?;
                blob::open_part(&self.key, self.id, number, &sealed)
                    .ok_or(io::ErrorKind::InvalidData)?
            }
        };
        Ok(&self.open_part.insert((number, plaintext)).1)
    }
}

impl<F: Read + Seek> Read for BlobReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let remaining = self.size.saturating_sub(self.position);
        if remaining == 0 {
            return Ok(0);
        }
        let offset = (self.position % PART_PLAIN_BYTES as u64) as usize;
        let part = self.part((self.position / PART_PLAIN_BYTES as u64) as u32)?;
        let length = part
            .get(offset..)
            .unwrap_or_default()
            .take(remaining)
            .read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl<F> Seek for BlobReader<F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.size.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// One part, still sealed.
pub(super) fn read_part(
    file: &mut (impl Read + Seek),
    number: u32,
    length: usize,
) -> io::Result<Vec<u8>> {
    let mut part = vec![0; length];
    file.seek(SeekFrom::Start(u64::from(number) * PART_BYTES as u64))?;
    file.read_exact(&mut part)?;
    Ok(part)
}
