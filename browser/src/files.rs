//! Files, on their way between the browser and the SDK. Neither way holds a whole file in memory,
//! or writes one to the disk in the clear.

use std::{
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    ops::Range,
};

use heirloom_client_core::{Attachment, Client, ErrorKind};
use heirloom_rpc::{
    ChosenExport, Download, Failure, Result, Service, Upload,
    objects::{ImportedChat, Queued},
};
use js_sys::{Array, Uint8Array};
use send_wrapper::SendWrapper;
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, FileReaderSync};

use crate::pieces::Pieces;

/// Each read of a file is a round trip to the browser's main process, so short ones are gathered.
const READ_BYTES: usize = 256 << 10;

fn parse<T: DeserializeOwned>(details: &str) -> Result<T> {
    serde_json::from_str(details).map_err(|_| {
        let advice = "the file's details are malformed; name a chat, and a message or a file name";
        Failure::new("bad_params", advice)
    })
}

pub(crate) async fn queue(
    client: &Client,
    details: &str,
    bytes: Blob,
    preview: Option<Vec<u8>>,
) -> Result<Queued> {
    let upload: Upload = parse(details)?;

    let reader = BufReader::with_capacity(READ_BYTES, BlobReader::new(bytes));
    let mut file = Attachment::from_seekable(upload.name, reader);
    if upload.original {
        file = file.original();
    }
    if let Some(preview) = preview {
        file = file.thumbnail(preview);
    }
    upload.message.queue(client, Some(file)).await
}

pub(crate) async fn fetch(client: &Client, details: &str, mut output: Pieces) -> Result {
    let Download {
        chat,
        message,
        thumbnail,
    } = parse(details)?;
    if !thumbnail {
        client.write_file(&chat, message, output, |_| {}).await?;
        return Ok(());
    }
    let Some(bytes) = client.thumbnail(&chat, message).await? else {
        let advice = "that file has no preview; save it instead";
        return Err(Failure::new(ErrorKind::NotFound.code(), advice));
    };
    output
        .write_all(&bytes)
        .map_err(|error| Failure::new(ErrorKind::File.code(), error))
}

/// `blobs` are the files that `details` lists, in that order.
pub(crate) async fn import(
    service: &Service,
    details: &str,
    blobs: Array,
) -> Result<Vec<ImportedChat>> {
    let export: ChosenExport = serde_json::from_str(details).map_err(|_| {
        let advice = "the import's options are malformed; give those of `import`, but for its path";
        Failure::new("bad_params", advice)
    })?;
    let blobs = SendWrapper::new(blobs);
    let fetch = move |place: usize, range: Range<u64>| -> io::Result<Vec<u8>> {
        let mut reader = BlobReader::new(blobs.get(place as u32).unchecked_into());
        reader.position = range.start;
        let mut slice = vec![0; (range.end - range.start) as usize];
        reader.read_exact(&mut slice)?;
        Ok(slice)
    };
    export.import(service, fetch).await
}

struct BlobReader {
    blob: SendWrapper<Blob>,
    position: u64,
}

impl BlobReader {
    fn new(blob: Blob) -> Self {
        Self {
            blob: SendWrapper::new(blob),
            position: 0,
        }
    }

    fn slice(&self, length: usize) -> Result<Uint8Array, JsValue> {
        let start = self.position as f64;
        let slice = self
            .blob
            .slice_with_f64_and_f64(start, start + length as f64)?;
        let bytes = FileReaderSync::new()?.read_as_array_buffer(&slice)?;
        Ok(Uint8Array::new(&bytes))
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.slice(buffer.len()).map_err(|_| {
            io::Error::other("it is a folder, or it has changed or moved since it was attached")
        })?;
        let length = bytes.length() as usize;
        bytes.copy_to(&mut buffer[..length]);
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => (self.blob.size() as u64).checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
