//! Files that come from the app and go to it in pieces, so that they never lie on the disk in the
//! clear.

use std::{io, sync::Arc};

use zeroize::Zeroizing;

/// Gives a file's bytes.
#[uniffi::export(foreign)]
pub trait FileReader: Send + Sync {
    /// The next bytes, up to `most`: none at the end, and null after a failure.
    ///
    /// Called on one of the library's threads. It may block, and must not throw.
    fn read(&self, most: u32) -> Option<Vec<u8>>;
}

/// Gives a file's bytes in any order.
#[uniffi::export(foreign)]
pub trait SeekableFileReader: Send + Sync {
    /// The bytes from `offset` on, up to `most`: none at the end, and null after a failure.
    ///
    /// Called on one of the library's threads. It may block, and must not throw.
    fn read_at(&self, offset: u64, most: u32) -> Option<Vec<u8>>;
}

/// Takes a file's bytes.
#[uniffi::export(foreign)]
pub trait FileWriter: Send + Sync {
    /// Returns whether it took them. Called on one of the library's threads. It may block, and must
    /// not throw.
    fn write(&self, piece: Vec<u8>) -> bool;
}

pub(crate) struct Reading(pub(crate) Arc<dyn FileReader>);

impl io::Read for Reading {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_piece(buffer, |most| self.0.read(most))
    }
}

pub(crate) struct Seeking {
    pub(crate) reader: Arc<dyn SeekableFileReader>,
    pub(crate) size: u64,
    pub(crate) position: u64,
}

impl io::Read for Seeking {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = read_piece(buffer, |most| self.reader.read_at(self.position, most))?;
        self.position += length as u64;
        Ok(length)
    }
}

impl io::Seek for Seeking {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        let (base, distance) = match to {
            io::SeekFrom::Start(position) => (position, 0),
            io::SeekFrom::End(distance) => (self.size, distance),
            io::SeekFrom::Current(distance) => (self.position, distance),
        };
        self.position = base
            .checked_add_signed(distance)
            .ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// `ask` calls the app, with the most that it may give.
fn read_piece(buffer: &mut [u8], ask: impl FnOnce(u32) -> Option<Vec<u8>>) -> io::Result<usize> {
    const LARGEST_PIECE: usize = 1 << 20;
    let most = buffer.len().min(LARGEST_PIECE);
    let piece = ask(most as u32).ok_or_else(|| io::Error::other("the app's reader failed"))?;
    let piece = Zeroizing::new(piece);
    if piece.len() > most {
        return Err(io::Error::other(
            "the app's reader gave more than it was asked for",
        ));
    }
    buffer[..piece.len()].copy_from_slice(&piece);
    Ok(piece.len())
}

pub(crate) struct Writing(pub(crate) Arc<dyn FileWriter>);

impl io::Write for Writing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.write(bytes.to_vec()) {
            Ok(bytes.len())
        } else {
            Err(io::Error::other("the app's writer failed"))
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
