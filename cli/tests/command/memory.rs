//! Input without end, and requests without number, under a cap on memory.

use std::io::Write;

use heirloom_protocol::{
    routes::Request,
    wire::{Batch, GetPages, Range, SendBatches},
};
use heirloom_tests::{Api, load::Puppet, peak_mib};
use prost::Message;

use crate::stage::{BINARY, Stage};

#[test]
fn input_without_end_is_refused_in_little_memory() {
    let stage = Stage::with(&["ana"]);
    let restore = format!("--home new restore --server {}", stage.url);
    for (words, exit, code) in [
        ("--home ana send @ana", 1, "too_large"),
        ("--home ana send --batch /dev/zero", 1, "too_large"),
        ("--home ana send @ana --file /dev/zero", 1, "bad_input"),
        (
            &format!("{restore} --code-file /dev/zero"),
            6,
            "wrong_secret",
        ),
        (
            &format!("{restore} --name ana --passphrase-file /dev/zero"),
            6,
            "wrong_secret",
        ),
    ] {
        let script = format!("ulimit -d 262144; exec \"$0\" --json {words} </dev/zero");
        Stage::finish(stage.command("sh").args(["-c", &script, BINARY]), b"").fails(exit, code, "");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn one_device_with_any_number_of_requests_takes_bounded_memory() {
    let mut stage = Stage::bare();
    stage.serve(&["--registration", "open", "--no-rate-limits"]);
    let api = Api::at(&stage.url);
    let (hoarder, other) = (Puppet::sign_up(&api).await, Puppet::sign_up(&api).await);
    let room = hoarder.meet(&other).await;
    let messages = (0..1000).map(|_| hoarder.seal(&room)).collect();
    hoarder
        .api
        .call(&SendBatches {
            batches: vec![Batch { messages }],
        })
        .await
        .unwrap();

    // Each asks for 4 MiB and reads none of it, which would come to 400 MiB.
    let body = GetPages {
        ranges: vec![
            Range {
                conversation: room.id,
                lowest: 0,
                highest: 2000
            };
            5
        ],
        ..Default::default()
    }
    .encode_to_vec();
    let (path, token, length) = (GetPages::PATH, &hoarder.api.token, body.len());
    let head = format!(
        "POST /{path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
    );
    let ask = |_| {
        let mut stream =
            std::net::TcpStream::connect(stage.url.trim_start_matches("http://")).unwrap();
        stream
            .write_all(&[head.as_bytes(), &body].concat())
            .map(|()| stream)
            .unwrap()
    };
    let _unread: Vec<_> = (0..100).map(ask).collect();
    for _ in 0..10 {
        let mut logged = 0;
        other.logged(|_| logged += 1).await;
        assert_eq!(logged, 1000);
    }
    let peak = peak_mib(stage.server.as_ref().unwrap().id()).unwrap();
    assert!(peak < 250.0, "{peak} MiB");
}
