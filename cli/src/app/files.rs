//! Files, on their way between the browser and the SDK.

use std::io;

use axum::{
    body::Body,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use futures_util::TryStreamExt;
use heirloom_client_core::{Attachment, Draft};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    fs::File,
    io::{AsyncBufReadExt, AsyncReadExt},
};
use tokio_util::io::{ReaderStream, StreamReader};

use super::{
    LONGEST_CALL, Named,
    calls::{Answer, Call, Outgoing},
    device::Device,
    refusal::Refusal,
};
use crate::home::private_folder;

/// The SDK refuses a file past 2 GiB exactly. This spares the disk the copy of one that is far past it.
const LARGEST_UPLOAD: u64 = (2 << 30) + LONGEST_CALL as u64;
const CHUNK_BYTES: usize = 256 << 10;

/// The first line of an upload. The file's bytes follow it.
#[derive(Deserialize)]
struct Upload {
    message: Outgoing,
    name: String,
    original: bool,
}

#[derive(Deserialize)]
pub(super) struct Download {
    chat: String,
    seq: u64,
    thumbnail: bool,
}

pub(super) async fn upload(Named(device): Named, headers: HeaderMap, body: Body) -> Result<Answer, Refusal> {
    let client = device.client()?;
    let length = headers.get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse::<u64>().ok());
    if length.ok_or_else(Refusal::malformed)? > LARGEST_UPLOAD {
        return Err(Refusal::new("too_large", "the file is larger than 2 GiB; split it"));
    }
    let (mut body, mut line) = (StreamReader::new(body.into_data_stream().map_err(io::Error::other)), Vec::new());
    (&mut body).take(LONGEST_CALL as u64).read_until(b'\n', &mut line).await.map_err(failed)?;
    let Upload { message, name, original } = serde_json::from_slice(&line).map_err(|_| Refusal::malformed())?;

    let scratch = scratch(&device)?;
    let path = scratch.path().join("upload");
    tokio::io::copy_buf(&mut body, &mut File::create(&path).await.map_err(failed)?).await.map_err(failed)?;
    let draft = |caption: String| {
        let attachment = Attachment::new(path).name(name);
        let attachment = if caption.is_empty() { attachment } else { attachment.caption(caption) };
        Draft::file(if original { attachment.original() } else { attachment })
    };
    message.queue(&client, draft).await?;
    Ok(Answer(Value::Null))
}

/// Whatever its sender calls it, a file leaves here as bytes that no browser shows.
pub(super) async fn download(Named(device): Named, Call(wanted): Call<Download>) -> Result<Response, Refusal> {
    let (client, Download { chat, seq, thumbnail }) = (device.client()?, wanted);
    let body = if thumbnail {
        let none = || Refusal::new("not_found", "that file has no preview; save it instead");
        Body::from(client.thumbnail(&chat, seq).await?.ok_or_else(none)?)
    } else {
        // The open file outlives its folder.
        let scratch = scratch(&device)?;
        let path = client.save_file(&chat, seq, scratch.path(), |_| {}).await?;
        Body::from_stream(ReaderStream::with_capacity(File::open(path).await.map_err(failed)?, CHUNK_BYTES))
    };
    let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")];
    Ok((headers, body).into_response())
}

fn scratch(device: &Device) -> Result<TempDir, Refusal> {
    private_folder(&device.transit()).and_then(|()| TempDir::new_in(device.transit())).map_err(failed)
}

fn failed(error: io::Error) -> Refusal {
    Refusal::new("file", format!("the file could not be copied: {error}; check the free space, and try again"))
}
