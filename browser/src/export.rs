//! The whole history as a zip, with the folders that the command's `export` makes.

use std::{
    collections::HashSet,
    fmt::Display,
    io::{BufWriter, Write},
};

use heirloom_client_core::{Client, Content, ErrorKind, HistoryQuery, Message, safe_file_name};
use heirloom_rpc::{Failure, Result, words::export};
use serde::Serialize;
use zip::{
    ZipWriter,
    write::{SimpleFileOptions, StreamWriter},
};

use crate::pieces::Pieces;

/// A zip that is being sent cannot take a file back. So a file up to this size is checked before it
/// is added, and can be left out. Damage to a larger one fails the export.
const LARGEST_CHECKED_FIRST: u64 = 32 << 20;
const PIECE_BYTES: usize = 256 << 10;

type Zip = ZipWriter<StreamWriter<BufWriter<Pieces>>>;

#[derive(Default, Serialize)]
pub(crate) struct Exported {
    chats: usize,
    messages: usize,
    files: usize,
    files_lacking: usize,
    /// False if older history has yet to reach this device.
    complete: bool,
}

pub(crate) async fn write(client: &Client, output: Pieces) -> Result<Exported> {
    // With the server away, or the device cut off, what the device has is still worth having.
    let is_online = client.catch_up().await.is_ok();
    let mut zip = ZipWriter::new_stream(BufWriter::with_capacity(PIECE_BYTES, output));
    let mut exported = Exported {
        complete: true,
        ..Exported::default()
    };
    for chat in client.inbox().await? {
        let query = if is_online {
            HistoryQuery::all()
        } else {
            HistoryQuery::all().offline()
        };
        let history = client.history(chat.conversation, query).await?;
        let folder = export::folder_name(&chat);
        let mut names = HashSet::new();
        let mut entries = Vec::new();
        for message in &history.messages {
            let mut saved_as = None;
            if let Content::File(file) = &message.content {
                let name = free_name(&mut names, &file.name);
                let path = format!("{folder}/{}/{name}", export::FILES);
                if file.size <= LARGEST_CHECKED_FIRST {
                    if let Some(bytes) = fetch_small(client, message, is_online).await? {
                        add(&mut zip, &path, &bytes)?;
                        saved_as = Some(name);
                    }
                } else if is_online {
                    add(&mut zip, &path, &[])?;
                    zip = client
                        .write_file(chat.conversation, message, zip, |_| {})
                        .await?;
                    saved_as = Some(name);
                }
                match saved_as {
                    Some(_) => exported.files += 1,
                    None => exported.files_lacking += 1,
                }
            }
            entries.push(export::Entry { message, saved_as });
        }
        for (name, text) in export::documents(&chat, &entries) {
            add(&mut zip, &format!("{folder}/{name}"), text.as_bytes())?;
        }
        exported.chats += 1;
        exported.messages += entries.len();
        exported.complete &= history.is_complete;
    }
    zip.finish().map_err(failed)?.flush().map_err(failed)?;
    Ok(exported)
}

/// Returns `None` for a file that is damaged or gone, or that an offline device lacks.
async fn fetch_small(
    client: &Client,
    message: &Message,
    is_online: bool,
) -> Result<Option<Vec<u8>>> {
    let fetched = client.write_file(message.conversation, message, Vec::new(), |_| {});
    match fetched.await {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), ErrorKind::Tampered | ErrorKind::NotFound) => Ok(None),
        Err(_) if !is_online => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// A safe form of `name` that no earlier file has, even where case does not count.
fn free_name(taken: &mut HashSet<String>, name: &str) -> String {
    let safe = safe_file_name(name);
    let mut free = safe.clone();
    let mut number = taken.len();
    while !taken.insert(free.to_lowercase()) {
        number += 1;
        free = safe_file_name(&format!("{number} {safe}"));
    }
    free
}

fn add(zip: &mut Zip, path: &str, bytes: &[u8]) -> Result {
    zip.start_file(path, SimpleFileOptions::default())
        .map_err(failed)?;
    zip.write_all(bytes).map_err(failed)
}

fn failed(error: impl Display) -> Failure {
    let message = format!("the export could not be written: {error}; try again");
    Failure::new(ErrorKind::File.code(), message)
}
