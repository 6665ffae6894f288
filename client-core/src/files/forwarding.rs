//! Holds a file that is being forwarded. A blob belongs to one message, so the file is fetched and
//! attached again. Meanwhile it lies sealed in the spool, and never on the disk in the clear.

use std::{
    io::{self, Write},
    time::Duration,
};

use heirloom_protocol::wire;

use crate::{
    error::Result,
    files::{sealed::BlobWriter, spool::Spool},
    model::Attachment,
};

/// Takes the plaintext of the fetched file. Everything here blocks.
pub(crate) struct Relay(BlobWriter);

impl Relay {
    pub(crate) fn new(spool: &Spool) -> Result<Self> {
        spool.writer().map(Self)
    }

    /// The file under its old name. A sweep removes the copy once this is dropped.
    pub(crate) fn into_attachment(self, spool: &Spool, file: wire::File) -> Result<Attachment> {
        let reader = spool.finish(self.0)?.into_reader()?;
        let attachment = Attachment::from_seekable(file.name, reader);
        Ok(match file.voice_ms {
            Some(ms) => attachment.voice_note(Duration::from_millis(ms.into())),
            None => attachment,
        })
    }
}

impl Write for Relay {
    fn write(&mut self, plaintext: &[u8]) -> io::Result<usize> {
        self.0.write(plaintext)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
