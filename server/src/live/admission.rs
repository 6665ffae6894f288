//! Who may have a socket. A program gives its token in a header. A browser cannot, so its token is
//! the socket's first frame, and never part of an address that a proxy would log.

use std::sync::Arc;

use axum::{
    body::Bytes,
    extract::{
        State,
        ws::{Message, WebSocket, WebSocketUpgrade},
    },
    http::{header, request::Parts},
    response::Response,
};
use heirloom_protocol::{limits, wire::RefusalCode};
use prost::Message as _;
use tokio::time::timeout;

use super::socket::serve;
use crate::{
    api::{self, Who},
    connections::Seat,
    failure::Outcome,
    node::Node,
    store::Caller,
    turns::Turn,
};

pub(crate) async fn upgrade(
    State(node): State<Arc<Node>>,
    parts: Parts,
    socket: WebSocketUpgrade,
) -> Outcome<Response> {
    let socket = socket
        .max_message_size(limits::REQUEST_BYTES)
        .max_frame_size(limits::REQUEST_BYTES);
    // Small buffers: most sockets are idle.
    let socket = socket.read_buffer_size(2 << 10).write_buffer_size(4 << 10);
    let tasks = node.tasks.clone();

    // Every browser names its page's origin.
    let headers = &parts.headers;
    if headers.contains_key(header::ORIGIN) && !headers.contains_key(header::AUTHORIZATION) {
        // Until its token has come, the socket counts as a stranger's request.
        let turn = api::strangers_turn(&node, api::address(&node, &parts));
        let turn = timeout(node.config.patience.greeting(), turn)
            .await
            .map_err(|_| RefusalCode::Unavailable)??;
        return Ok(socket.on_upgrade(move |socket| {
            tasks.track_future(serve_browser(node, parts, turn, socket))
        }));
    }
    let (account, holder) = api::bearer(&node, headers)?;
    Seat::note_sign_in(&parts);
    let caller = api::admit(&node, account, holder, Who::Device).await?;
    Ok(socket.on_upgrade(move |socket| tasks.track_future(serve(node, caller, socket))))
}

/// Answers the token with an empty frame, or with a refusal that ends the socket.
async fn serve_browser(node: Arc<Node>, parts: Parts, turn: Turn, mut socket: WebSocket) {
    let admitted = admit_by_first_frame(&node, &mut socket).await;
    drop(turn);
    match admitted {
        Ok(caller) => {
            Seat::note_sign_in(&parts);
            drop(parts);
            if socket.send(Message::Binary(Bytes::new())).await.is_ok() {
                serve(node, caller, socket).await;
            }
        }
        Err(failure) => {
            let refusal = failure.into_refusal().encode_to_vec();
            let _ = socket.send(Message::binary(refusal)).await;
        }
    }
}

async fn admit_by_first_frame(node: &Arc<Node>, socket: &mut WebSocket) -> Outcome<Caller> {
    let first = timeout(node.config.patience.greeting(), socket.recv())
        .await
        .map_err(|_| RefusalCode::Unavailable)?;
    let Some(Ok(Message::Text(token))) = first else {
        return Err(RefusalCode::NotSignedIn.into());
    };
    let (account, holder) = api::holder_of(node, &token)?;
    api::admit(node, account, holder, Who::Device).await
}
