//! Files, on their way between the browser and the SDK. Neither way holds a whole file in memory,
//! or writes one to the disk in the clear.

use std::{
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    pin::pin,
};

use heirloom_client_core::{Attachment, Client, ErrorKind};
use heirloom_rpc::{Failure, MessageRef, Outgoing, Result, objects::Queued};
use js_sys::{Function, Promise, Uint8Array};
use send_wrapper::SendWrapper;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::sync::mpsc;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, FileReaderSync};

/// Each read of a file is a round trip to the browser's main process, so short ones are gathered.
const READ_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
struct Upload {
    message: Outgoing,
    name: String,
    original: bool,
}

#[derive(Deserialize)]
struct Download {
    chat: String,
    message: MessageRef,
    thumbnail: bool,
}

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
    let size = bytes.size() as u64;
    let reader = BufReader::with_capacity(READ_BYTES, BlobReader::new(bytes));
    let mut file = Attachment::from_reader(upload.name, size, reader);
    if upload.original {
        file = file.original();
    }
    let _ = preview;
    upload.message.queue(client, Some(file)).await
}

/// Gives the file to `on_piece`, and waits for the promise that it returns before fetching on.
pub(crate) async fn fetch(client: &Client, details: &str, on_piece: &Function) -> Result {
    let download: Download = parse(details)?;
    if download.thumbnail {
        let advice = "that file has no preview; save it instead";
        let thumbnail = client.thumbnail(&download.chat, download.message).await?;
        let thumbnail =
            thumbnail.ok_or_else(|| Failure::new(ErrorKind::NotFound.code(), advice))?;
        return pass_on(&thumbnail, on_piece).await;
    }
    let (sender, mut pieces) = mpsc::unbounded_channel();
    let writing = client.write_file(&download.chat, download.message, Pieces(sender), |_| {});
    let mut writing = pin!(writing);
    // The download moves only while this loop polls it, so a slow reader holds it back.
    loop {
        tokio::select! {
            biased;
            Some(piece) = pieces.recv() => pass_on(&piece, on_piece).await?,
            outcome = &mut writing => {
                outcome?;
                break;
            }
        }
    }
    while let Ok(piece) = pieces.try_recv() {
        pass_on(&piece, on_piece).await?;
    }
    Ok(())
}

async fn pass_on(piece: &[u8], on_piece: &Function) -> Result {
    let cancelled = |_| Failure::new("cancelled", "nobody is waiting for the file any more");
    let taken = on_piece.call1(&JsValue::NULL, &Uint8Array::from(piece));
    let taken: Promise = taken.map_err(cancelled)?.unchecked_into();
    taken.await.map(drop).map_err(cancelled)
}

struct Pieces(mpsc::UnboundedSender<Vec<u8>>);

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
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
