//! Files, on their way between the browser and the SDK. They pass through pipes in memory, and
//! never touch the disk.

use std::io;

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use heirloom_client_core::{Attachment, Client};
use heirloom_rpc::{Download, LONGEST_CALL, MessageRef, Upload};
use tokio::io::{AsyncBufReadExt, AsyncReadExt};
use tokio_util::{
    io::{ReaderStream, StreamReader, SyncIoBridge},
    task::AbortOnDropHandle,
};

use super::{
    Named,
    refusal::{Refusal, json_response},
};

/// The SDK refuses a file past 2 GiB exactly. This spares reading one that is far past it.
const LARGEST_UPLOAD: u64 = (2 << 30) + LONGEST_CALL as u64;
const CHUNK_BYTES: usize = 256 << 10;
/// A download is held back until it has this much, so that most failures can still be explained to
/// the page.
const HELD_BACK_BYTES: u64 = 4 << 20;

/// The body's first line is an [`Upload`], and the file's bytes follow it.
pub(super) async fn upload(
    Named(device): Named,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let client = device.client()?;
    let length = headers
        .get(header::CONTENT_LENGTH)
        .and_then(|it| it.to_str().ok()?.parse::<u64>().ok());
    let length = length.ok_or_else(Refusal::malformed)?;
    if length > LARGEST_UPLOAD {
        return Err(Refusal::new(
            "too_large",
            "the file is larger than 2 GiB; split it",
        ));
    }
    let mut body = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
    let mut line = Vec::new();
    (&mut body)
        .take(LONGEST_CALL as u64)
        .read_until(b'\n', &mut line)
        .await
        .map_err(failed)?;
    let Upload {
        message,
        name,
        original,
    } = serde_json::from_slice(&line).map_err(|_| Refusal::malformed())?;

    let size = length
        .checked_sub(line.len() as u64)
        .ok_or_else(Refusal::malformed)?;
    let (mut to_sdk, from_browser) = tokio::io::duplex(CHUNK_BYTES);
    let pass_on = async move {
        // If the browser stops early, the SDK finds the file too short, and says so.
        let _ = tokio::io::copy_buf(&mut body, &mut to_sdk).await;
        drop(to_sdk);
        // If the SDK stops early, the browser reads its refusal only once it has sent everything.
        let _ = tokio::io::copy_buf(&mut body, &mut tokio::io::sink()).await;
    };
    let mut file = Attachment::from_reader(name, size, SyncIoBridge::new(from_browser));
    if original {
        file = file.original();
    }
    let (queued, ()) = tokio::join!(message.queue(&client, Some(file)), pass_on);
    Ok(json_response(StatusCode::OK, &queued?))
}

/// Whatever its sender calls it, a file leaves here as bytes that no browser shows.
pub(super) async fn download(Named(device): Named, request: Bytes) -> Result<Response, Refusal> {
    let client = device.client()?;
    let Download {
        chat,
        message,
        thumbnail,
    } = serde_json::from_slice(&request).map_err(|_| Refusal::malformed())?;
    let body = if thumbnail {
        let none = || Refusal::new("not_found", "that file has no preview; save it instead");
        Body::from(client.thumbnail(&chat, message).await?.ok_or_else(none)?)
    } else {
        stream_file(client, chat, message).await?
    };
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, body).into_response())
}

async fn stream_file(client: Client, chat: String, message: MessageRef) -> Result<Body, Refusal> {
    let (to_browser, mut from_sdk) = tokio::io::duplex(CHUNK_BYTES);
    let fetching = AbortOnDropHandle::new(tokio::spawn(async move {
        // Dropping the writer ends the pipe.
        client
            .write_file(&chat, message, SyncIoBridge::new(to_browser), |_| {})
            .await
            .map(drop)
    }));
    let mut start = Vec::new();
    (&mut from_sdk)
        .take(HELD_BACK_BYTES)
        .read_to_end(&mut start)
        .await
        .map_err(failed)?;
    if (start.len() as u64) < HELD_BACK_BYTES {
        fetching.await.map_err(|error| failed(error.into()))??;
        return Ok(Body::from(start));
    }
    // A later failure breaks the response off, so the page never takes a part of a file for the
    // whole.
    let verdict = stream::once(async move {
        fetching.await?.map_err(io::Error::other)?;
        Ok::<_, io::Error>(Bytes::new())
    });
    let bytes = ReaderStream::with_capacity(io::Cursor::new(start).chain(from_sdk), CHUNK_BYTES);
    Ok(Body::from_stream(bytes.chain(verdict)))
}

fn failed(error: io::Error) -> Refusal {
    Refusal::new(
        "file",
        format!("the file could not be passed on: {error}; try again"),
    )
}
