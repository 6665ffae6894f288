//! An import from files that the user chose in the page. The page lists them, and then sends each
//! slice that the import asks for, so no copy of the export is made.

use std::{io, ops::Range, sync::Arc};

use axum::{
    extract::{
        WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use heirloom_rpc::{ChosenExport, Failure, Service, objects::ImportedChat};
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use super::{Named, guard::SOCKET_PROTOCOL};

/// The first message lists the files, of which a Facebook download has hundreds of thousands.
const LARGEST_MESSAGE: usize = 64 << 20;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum ToPage {
    /// The page answers with these bytes of the file at this place in its list.
    Read {
        file: usize,
        start: u64,
        end: u64,
    },
    Chats(Vec<ImportedChat>),
    Failure(Failure),
}

struct Wanted {
    request: ToPage,
    answer: oneshot::Sender<Vec<u8>>,
}

pub(super) async fn socket(Named(device): Named, upgrade: WebSocketUpgrade) -> Response {
    upgrade
        .protocols([SOCKET_PROTOCOL])
        .max_message_size(LARGEST_MESSAGE)
        .max_frame_size(LARGEST_MESSAGE)
        .on_upgrade(async |socket| {
            carry(device, socket).await;
        })
}

/// Returns `None` if the page has left, which ends the import.
async fn carry(device: Arc<Service>, mut socket: WebSocket) -> Option<()> {
    let listing = socket.recv().await?.ok()?.into_data();
    let Ok(export) = serde_json::from_slice::<ChosenExport>(&listing) else {
        let failure = Failure::new(
            "malformed",
            "the app did not understand the page; reload it",
        );
        return tell(&mut socket, &ToPage::Failure(failure)).await;
    };
    let (asking, mut asked) = mpsc::channel(1);
    let fetch = move |file, Range { start, end }| {
        let (answer, answered) = oneshot::channel();
        let request = ToPage::Read { file, start, end };
        // If this fails, so does the wait for the answer.
        let _ = asking.blocking_send(Wanted { request, answer });
        answered.blocking_recv().map_err(io::Error::other)
    };
    // The import may go on after its last read, when it has let go of `fetch`.
    let pass_slices = async {
        let mut waiting: Option<oneshot::Sender<Vec<u8>>> = None;
        loop {
            tokio::select! {
                Some(Wanted { request, answer }) = asked.recv(), if waiting.is_none() => {
                    waiting = Some(answer);
                    tell(&mut socket, &request).await?;
                }
                message = socket.recv() => {
                    if let Message::Binary(slice) = message?.ok()? {
                        waiting.take()?.send(slice.into()).ok()?;
                    }
                }
            }
        }
    };
    let outcome = tokio::select! {
        outcome = export.import(&device, fetch) => outcome,
        left = pass_slices => return left,
    };
    tell(
        &mut socket,
        &outcome.map_or_else(ToPage::Failure, ToPage::Chats),
    )
    .await?;
    // Closing first could lose that message, if a slice is still on its way.
    while let Some(Ok(_)) = socket.recv().await {}
    Some(())
}

async fn tell(socket: &mut WebSocket, message: &ToPage) -> Option<()> {
    let text = serde_json::to_string(message).ok()?;
    socket.send(text.into()).await.ok()
}
