//! Connections that stop at each step. The server's waits are shortened, and `soon` fails one that
//! never ends.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use heirloom_protocol::{routes::Request, wire::*};
use heirloom_tests::{Thief, World, soon};
use prost::Message;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};
use tokio_tungstenite::tungstenite::Message as Frame;

async fn impatient() -> World {
    World::configured(|it| it.set_patience(Duration::from_millis(300))).await
}

/// Sends these bytes and no more. The receive buffer is small, so that what is not read stays with
/// the server.
async fn stall_after(world: &World, bytes: &[u8]) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut stream = socket.connect(world.config.listen).await.unwrap();
    stream.write_all(bytes).await.unwrap();
    stream
}

fn head(path: &str, token: &str, length: usize) -> Vec<u8> {
    format!("POST /{path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n")
        .into()
}

/// All that the server sends until it hangs up.
async fn until_cut(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    let _ = soon(stream.read_to_end(&mut bytes)).await;
    bytes.iter().map(|byte| char::from(byte & 0x7f)).collect()
}

#[tokio::test]
async fn a_connection_that_says_nothing_half_a_request_or_nothing_more_is_cut() {
    let world = impatient().await;
    let cut = async |bytes: &[u8]| until_cut(stall_after(&world, bytes).await).await;
    let (whole, no_body) = (head(GetInfo::PATH, "", 0), head(GetInfo::PATH, "", 100));
    let (silent, half, idle, bodiless) =
        tokio::join!(cut(b""), cut(&whole[..30]), cut(&whole), cut(&no_body));
    assert_eq!((&*silent, &*half), ("", ""));
    assert!(
        idle.starts_with("HTTP/1.1 200") && bodiless.starts_with("HTTP/1.1 503"),
        "{idle} {bodiless}"
    );
}

#[tokio::test]
async fn a_head_that_trickles_in_or_never_ends_is_cut() {
    let world = impatient().await;
    for (piece, pause) in [(1, 100), (4096, 0)] {
        let mut stream = stall_after(&world, b"POST /v1/info HTTP/1.1\r\nX-Slow: ").await;
        let mut sent = 0;
        while soon(stream.write_all(&vec![b'x'; piece])).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            sent += 1;
            assert!(
                sent * pause < 60_000 && sent < 10_000,
                "the server reads on for ever"
            );
        }
    }
}

#[tokio::test]
async fn a_body_that_trickles_in_is_cut_and_so_is_a_refused_one_that_keeps_coming() {
    let world = impatient().await;
    let is_cut = async |path, piece, pieces| {
        let mut stream = stall_after(&world, &head(path, "", 1_000_000)).await;
        for _ in 0..pieces {
            if soon(stream.write_all(&vec![0; piece])).await.is_err() {
                return true;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        false
    };
    let (trickling, refused) = tokio::join!(
        is_cut(GetInfo::PATH, 1, 200),
        is_cut(GetLog::PATH, 4000, 200)
    );
    assert_eq!((trickling, refused), (true, true));
}

#[tokio::test]
async fn a_socket_that_never_greets_or_goes_quiet_is_cut() {
    let (world, [ana]) = impatient().await.and(["ana"]).await;
    let ana = Thief::of(&world, &ana).await;
    let (shy, mut quiet) = (ana.socket().await, ana.socket().await);
    let hello = ClientFrame {
        id: 1,
        what: Some(client_frame::What::Hello(Hello::default())),
    };
    quiet
        .send(Frame::binary(hello.encode_to_vec()))
        .await
        .unwrap();
    let frames = |socket: heirloom_tests::Socket| {
        soon(
            socket
                .take_while(|it| std::future::ready(it.is_ok()))
                .count(),
        )
    };
    let (shy, quiet) = tokio::join!(frames(shy), frames(quiet));
    assert!(shy == 0 && quiet > 0);
}

#[tokio::test]
async fn replies_that_are_not_read_hold_only_their_own_devices_turns_and_only_for_a_while() {
    let (world, [ana, ben]) = impatient().await.and(["ana", "ben"]).await;
    ana.tells("@ana", "x".repeat(60_000)).await;
    let conversation = ana.messages("@ana").await[0].conversation;
    let thief = Thief::of(&world, &ana).await;
    let page = GetPages {
        ranges: vec![
            Range {
                conversation,
                lowest: 2,
                highest: 2
            };
            200
        ],
        ..Default::default()
    }
    .encode_to_vec();
    let request = [head(GetPages::PATH, &thief.api.token, page.len()), page].concat();
    let mut hoarded = Vec::new();
    for _ in 0..8 {
        hoarded.push(stall_after(&world, &request).await);
    }
    for stream in &hoarded {
        soon(stream.readable()).await.unwrap();
    }
    ben.tells("@ben", "not held up").await;

    // The ninth is served only once the server has given up on one of the eight.
    soon(async { while thief.call(&GetLog::default()).await.is_err() {} }).await;
    let lengths = futures_util::future::join_all(
        hoarded
            .into_iter()
            .map(async |it| until_cut(it).await.len()),
    )
    .await;
    assert!(
        lengths
            .iter()
            .any(|length| *length < heirloom_protocol::limits::PAGE_BYTES),
        "{lengths:?}"
    );
}
