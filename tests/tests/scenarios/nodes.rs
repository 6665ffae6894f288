//! Several nodes on one PostgreSQL, which `.ci/services` starts.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt, future::join_all};
use heirloom_client_core::*;
use heirloom_protocol::wire::{self, ClientFrame, ServerFrame, client_frame, server_frame::What};
use heirloom_server::{Config, Server, Storage};
use heirloom_tests::*;
use prost::Message as _;
use tokio_tungstenite::tungstenite;

use crate::push;

/// Ana uses the first node, and Ben the second.
async fn two_nodes(nats: &Nats) -> (World, Server, [Phone; 2]) {
    let configure = |config: &mut Config| {
        config.metrics = Some(([127, 0, 0, 1], 0).into());
        config
            .use_nats(&nats.url)
            .and(config.allow_push_to("127.0.0.1"))
            .unwrap();
    };
    let (world, [ana, mut ben]) = World::on_postgres(configure)
        .await
        .and(["ana", "ben"])
        .await;
    let second = world.another_node().await;
    // A node serves before it has reached NATS.
    for node in [world.server(), &second] {
        eventually(async || metrics(node).await.contains("nats_connected 1")).await;
    }
    ben.set_server(second.url()).await.unwrap();
    // A ping would catch up by itself.
    ben.restart_with(Default::default(), Duration::from_secs(80))
        .await;
    (world, second, [ana, ben])
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn messages_and_typing_cross_nodes_and_messages_still_do_with_nats_down() {
    let mut nats = Nats::start();
    let (_world, _second, [ana, ben]) = two_nodes(&nats).await;
    ana.tells("@ben", "hello").await;
    ben.catch_up().await.unwrap();
    let mut timeline = ben.watch_timeline("@ana", 20).await.unwrap();
    let mut online = ben.goes_online(Listen::default()).await;
    ana.typing("@ben").await.unwrap();
    while soon(timeline.next()).await.unwrap().typing.is_empty() {}

    ana.tells("@ben", "with NATS").await;
    assert_eq!(next_text(&mut online).await, "with NATS");
    nats.stop();
    let texts = ana.counts_to("@ben", 20).await;
    for text in texts {
        assert_eq!(next_text(&mut online).await, text);
    }
    while !soon(timeline.next()).await.unwrap().typing.is_empty() {}

    nats.resume();
    let types = async {
        loop {
            ana.typing("@ben").await.unwrap();
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    let sees = soon(async { while timeline.next().await.unwrap().typing.is_empty() {} });
    tokio::select! { () = sees => {}, () = types => {} }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn nats_carries_messages_only_sealed_and_a_node_subscribes_only_for_its_own_sockets() {
    use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
    let nats = Nats::start();
    let (_world, _second, [ana, ben]) = two_nodes(&nats).await;
    ana.tells("@ben", "hello").await;
    let _online = ben.goes_online(Listen::default()).await;
    let mut tap = BufReader::new(
        tokio::net::TcpStream::connect(nats.url.rsplit('@').next().unwrap())
            .await
            .unwrap(),
    );
    let hello = r#"CONNECT {"user":"node","pass":"p@ss","verbose":false,"headers":true,"no_responders":true}"#;
    tap.write_all(format!("{hello}\r\nSUB heirloom.> 1\r\nSUB reply 2\r\nPING\r\n").as_bytes())
        .await
        .unwrap();
    let next = async |tap: &mut BufReader<_>, starts: &[&str]| loop {
        let mut line = Vec::new();
        soon(tap.read_until(b'\n', &mut line)).await.unwrap();
        let line = String::from_utf8_lossy(&line).into_owned();
        if starts.iter().any(|start| line.starts_with(start)) {
            break line
                .split_whitespace()
                .map(String::from)
                .collect::<Vec<_>>();
        }
    };
    next(&mut tap, &["PONG"]).await;
    let sent = ana.send("@ben", "between nodes").await.unwrap();
    let mut subjects = std::collections::BTreeSet::new();
    while subjects.len() < 2 {
        let words = next(&mut tap, &["MSG"]).await;
        let mut payload = vec![0; words[3].parse().unwrap()];
        tap.read_exact(&mut payload).await.unwrap();
        // An entry's header names the chat in the clear. A wake-up with no entry is a few bytes.
        let chat = sent.conversation.as_ref();
        assert!(!payload.windows(chat.len()).any(|it| it == chat));
        if payload.len() > 400 {
            subjects.insert(words[1].clone());
        }
    }

    // The server answers by itself where nobody subscribes.
    let (one, other) = subjects.first().zip(subjects.last()).unwrap();
    tap.write_all(
        format!("UNSUB 1\r\nPUB {one} reply 0\r\n\r\nPUB {other} reply 0\r\n\r\nPING\r\n")
            .as_bytes(),
    )
    .await
    .unwrap();
    let mut unheard = 0;
    while next(&mut tap, &["HMSG", "PONG"]).await[0] == "HMSG" {
        unheard += 1;
    }
    assert_eq!(unheard, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn a_message_is_delivered_at_another_node_with_no_read_of_the_database() {
    let nats = Nats::start();
    let (world, _second, [ana, ben]) = two_nodes(&nats).await;
    ana.tells("@ben", "hello").await;
    ben.catch_up().await.unwrap();
    let mut online = ben.goes_online(Listen::default()).await;
    // A node that read the message back would find no body.
    for sql in [
        "CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql
         AS 'BEGIN NEW.body = NULL; RETURN NEW; END'",
        "CREATE TRIGGER spoil BEFORE INSERT ON messages FOR EACH ROW EXECUTE FUNCTION spoil()",
    ] {
        world.operator.execute(sql, &[]);
    }
    ana.send("@ben", "carried").await.unwrap();
    assert_eq!(next_text(&mut online).await, "carried");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn a_device_removed_at_another_node_is_cut_off_with_or_without_nats() {
    for has_nats in [true, false] {
        let mut nats = Nats::start();
        let (world, _second, [ana, ben]) = two_nodes(&nats).await;
        ana.tells("@ben", "before").await;
        let stolen = world.link(&ben, "stolen").await;
        let thief = Thief::of(&world, &stolen).await;
        let mut socket = thief.socket().await;
        let hello = ClientFrame {
            id: 0,
            what: Some(client_frame::What::Hello(wire::Hello::default())),
        };
        socket
            .send(tungstenite::Message::binary(hello.encode_to_vec()))
            .await
            .unwrap();
        let mut next = async || {
            ServerFrame::decode(soon(socket.next()).await.unwrap().unwrap().into_data())
                .unwrap()
                .what
        };
        while !matches!(next().await, Some(What::Ready(_))) {}
        if !has_nats {
            nats.stop();
        }
        ben.remove_device(stolen.device()).await.unwrap();
        // Accepted by the thief's own node, which may not have heard of the removal.
        ana.tells("@ben", "after").await;
        assert_eq!(
            next().await,
            Some(What::Refusal(wire::RefusalCode::DeviceRemoved.into()))
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn passphrases_their_guess_count_and_link_codes_need_no_sticky_node() {
    let world = World::on_postgres(|_| {}).await;
    let second = world.another_node().await;
    let balancer = Liar::before_nodes(vec![world.url.clone(), second.url().into()]).await;
    let ana = world
        .sign_up(SignUp::new(&balancer.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    ana.tells("@ana", "kept").await;
    let restore = async |url: &str, passphrase| {
        world
            .begin_restore(Restore::new(
                url,
                RecoverySecret::passphrase("ana", passphrase).unwrap(),
            ))
            .await
    };
    assert_eq!(
        restore(&balancer.url, PASSPHRASE)
            .await
            .unwrap()
            .reads("@ana")
            .await,
        ["kept"]
    );

    let folder = Phone::blank_folder();
    let link = DeviceLink::start(folder.options(), &balancer.url, "laptop")
        .await
        .unwrap();
    let approval = ana.approval(&link.code()).await.unwrap();
    let (approved, laptop) = tokio::join!(approval.approve(), link.finish());
    assert_eq!(approved.unwrap(), laptop.unwrap().device());

    let guesses = [&world.url, second.url()]
        .repeat(4)
        .into_iter()
        .map(|url| restore(url, "a wrong guess"));
    let refusals: Vec<_> = join_all(guesses).await.into_iter().map(refusal).collect();
    assert_eq!(
        refusals
            .iter()
            .filter(|kind| **kind == ErrorKind::TooManyTries)
            .count(),
        3,
        "{refusals:?}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn a_device_is_woken_unless_it_is_online_at_some_node() {
    let nats = Nats::start();
    let ((world, second, [ana, ben]), (url, mut wake_ups)) =
        (two_nodes(&nats).await, push::push_service().await);
    let offline = world.link(&ben, "offline").await;
    ben.set_push(push::endpoint(&format!("{url}/ben")))
        .await
        .unwrap();
    offline
        .set_push(push::endpoint(&format!("{url}/offline")))
        .await
        .unwrap();
    let _online = ben.goes_online(Listen::default()).await;
    eventually(async || world.count("sessions") == 1).await;
    ana.tells("@ben", "one").await;
    assert_eq!(soon(wake_ups.recv()).await.unwrap().path, "/offline");
    assert!(
        tokio::time::timeout(Duration::from_secs(1), wake_ups.recv())
            .await
            .is_err()
    );

    // The node dies, and leaves its session behind until its lease ends.
    offline.set_push(None).await.unwrap();
    drop(second);
    world.pass(Duration::from_secs(16));
    ana.tells("@ben", "two").await;
    assert_eq!(soon(wake_ups.recv()).await.unwrap().path, "/ben");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_message_whose_fan_out_failed_is_not_acknowledged_and_is_then_delivered_once() {
    let (world, [ana, ben]) = World::on_postgres(|_| {}).await.and(["ana", "ben"]).await;
    ana.tells("@ben", "before").await;
    world.operator.execute(
        "ALTER TABLE log ADD CONSTRAINT broken CHECK (false) NOT VALID",
        &[],
    );
    assert!(
        ana.send("@ben", "left in the outbox")
            .await
            .unwrap_err()
            .is_retryable()
    );
    assert!(ana.flush().await.unwrap_err().is_retryable());
    assert_eq!((world.count("outbox"), world.count("messages")), (1, 3));
    world
        .operator
        .execute("ALTER TABLE log DROP CONSTRAINT broken", &[]);
    eventually(async || world.count("outbox") == 0).await;
    assert_eq!(ben.reads("@ana").await, ["before", "left in the outbox"]);
    ana.flush().await.unwrap();
    assert_eq!(
        (
            world.count("log WHERE kind = 0"),
            ana.outbox().await.unwrap()
        ),
        (4, vec![])
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn nodes_that_start_together_migrate_once_and_only_those_with_one_key_run() {
    let (operator, folder) = (
        Operator::new_postgres(&service("HEIRLOOM_TEST_POSTGRES")),
        tempfile::tempdir().unwrap(),
    );
    let start = |data: &str| {
        let mut config = Config::new(
            Storage::under(folder.path().join(data)),
            ([127, 0, 0, 1], 0).into(),
        );
        config.storage.database = operator.location();
        tokio::spawn(Server::start(config))
    };
    let started = join_all(["a", "b", "a", "b", "a", "b"].map(start)).await;
    let refused: Vec<_> = started
        .into_iter()
        .filter_map(|it| it.unwrap().err())
        .collect();
    assert!(
        refused.len() == 3
            && refused
                .iter()
                .all(|it| matches!(it, heirloom_server::Error::WrongServerKey(_))),
        "{refused:?}"
    );
    for (table, rows) in [("schema_versions", 2), ("server", 1), ("release_keys", 1)] {
        assert_eq!(
            operator.query::<u64>(&format!("SELECT COUNT(*) FROM {table}"), &[]),
            [rows]
        );
    }
    operator.execute("INSERT INTO schema_versions VALUES (99)", &[]);
    assert!(matches!(
        start("a").await.unwrap(),
        Err(heirloom_server::Error::NewerSchema)
    ));
}
