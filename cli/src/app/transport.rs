//! Carries JSON-RPC between the page and a device. What the lines mean is left to `heirloom-rpc`.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{
        WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::{SinkExt, StreamExt, future, stream};
use heirloom_rpc::{LONGEST_CALL, Line, Lines, Service};
use tokio::sync::mpsc;

use super::{Named, guard::SOCKET_PROTOCOL};

/// The socket's messages are pieces of one stream of lines, as a pipe's reads are. So a call of any
/// length can be sent, and refused, in messages that stay below this.
const LARGEST_PIECE: usize = 2 * LONGEST_CALL;

/// The page's connection, which lasts and so can have subscriptions.
pub(super) async fn socket(Named(device): Named, upgrade: WebSocketUpgrade) -> Response {
    upgrade
        .protocols([SOCKET_PROTOCOL])
        .max_message_size(LARGEST_PIECE)
        .max_frame_size(LARGEST_PIECE)
        .on_upgrade(|socket| carry(device, socket))
}

async fn carry(device: Arc<Service>, socket: WebSocket) {
    let (mut to_page, from_page) = socket.split();
    let mut lines = Lines::default();
    let input = from_page
        .take_while(|message| future::ready(message.is_ok()))
        .flat_map(|message| {
            stream::iter(match message {
                Ok(Message::Text(text)) => lines.push(text.as_bytes()),
                Ok(Message::Binary(bytes)) => lines.push(&bytes),
                _ => Vec::new(),
            })
        });
    let (output, mut answers) = mpsc::channel::<String>(1);
    let pass_on = async move {
        while let Some(answer) = answers.recv().await {
            if to_page.send(answer.into()).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(heirloom_rpc::serve(device, input, output), pass_on);
}

/// A connection for one call or batch. A browser tells a page nothing of why a socket was refused,
/// so the page asks here.
pub(super) async fn one_call(Named(device): Named, body: Body) -> Response {
    let call = read_call(body).await;
    let (output, mut answers) = mpsc::channel(1);
    // In a task of its own, the call is finished even if the page stops waiting for it.
    tokio::spawn(heirloom_rpc::serve(device, stream::iter([call]), output));
    match answers.recv().await {
        Some(answer) => ([(header::CONTENT_TYPE, "application/json")], answer).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    }
}

/// Keeps one byte more than a call may have, so that one which is too long is refused as such.
async fn read_call(body: Body) -> Line {
    let mut call = Line::new(Vec::with_capacity(LONGEST_CALL + 1));
    let mut pieces = body.into_data_stream();
    while let Some(Ok(piece)) = pieces.next().await {
        let room = LONGEST_CALL + 1 - call.len();
        call.extend_from_slice(&piece[..piece.len().min(room)]);
    }
    call
}
