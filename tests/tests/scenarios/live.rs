use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use heirloom_client_core::*;
use heirloom_protocol::{Clock, wire};
use heirloom_tests::*;
use prost::Message as _;
use tokio_tungstenite::tungstenite::Message as Frame;

/// Three devices a person, all online. The first is the first person's phone.
async fn three_devices_each(world: &World, people: Vec<Phone>) -> Vec<(Phone, Listener)> {
    let mut devices = Vec::new();
    for phone in people {
        let others = [
            world.link(&phone, "laptop").await,
            world.link(&phone, "tab").await,
        ];
        for device in [phone].into_iter().chain(others) {
            let listener = device.goes_online(Listen::default()).await;
            devices.push((device, listener));
        }
    }
    devices
}

/// Sends one message. Returns the message rows and log entries that it made, and how many other
/// devices got it.
async fn cost_of_a_message(
    world: &World,
    devices: &mut [(Phone, Listener)],
    chat: ChatRef,
) -> (u64, u64, usize) {
    let count = || (world.count("messages"), world.count("log WHERE kind = 0"));
    let (before, mut reached) = (count(), 0);
    devices[0].0.send(chat, "counted").await.unwrap();
    for (_, listener) in &mut devices[1..] {
        reached += usize::from(next_text(listener).await == "counted");
    }
    (count().0 - before.0, count().1 - before.1, reached)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_direct_message_is_one_row_and_two_entries_and_reaches_five_other_devices() {
    let (world, people) = World::with(["ana", "ben"]).await;
    people[0].tells("@ben", "hello").await;
    let mut devices = three_devices_each(&world, people.into()).await;
    assert_eq!(
        cost_of_a_message(&world, &mut devices, "@ben".into()).await,
        (1, 2, 5)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_to_six_people_is_one_row_and_reaches_seventeen_other_devices() {
    let (world, people) = World::with(["ana", "ben", "cai", "dee", "eli", "fay"]).await;
    let group = people[0]
        .founds("Six", &["ben", "cai", "dee", "eli", "fay"])
        .await;
    let mut devices = three_devices_each(&world, people.into()).await;
    assert_eq!(
        cost_of_a_message(&world, &mut devices, group.into()).await,
        (1, 6, 17)
    );
}

#[tokio::test]
async fn typing_writes_nothing_reaches_only_open_chats_and_expires() {
    // Only SQLite can tell that nothing at all was committed.
    let (world, [ana, ben]) = World::on_sqlite().await.and(["ana", "ben"]).await;
    ana.tells("@ben", "hello").await;
    let laptop = world.link(&ben, "laptop").await;
    ben.catch_up().await.unwrap();
    let mut timeline = ben.watch_timeline("@ana", 20).await.unwrap();
    let (_open, mut closed) = (
        ben.goes_online(Listen::default()).await,
        laptop.goes_online(Listen::default()).await,
    );
    assert_eq!(timeline.next().await.unwrap().typing, []);

    // An audit folds the server's tail, which would otherwise be a commit at some later moment.
    assert_eq!(world.audit().await, [""; 0]);
    let watcher = rusqlite::Connection::open(world.path("server.db")).unwrap();
    let commits = || {
        watcher
            .query_row("PRAGMA data_version", [], |row| row.get::<_, i64>(0))
            .unwrap()
    };
    let before = commits();
    ana.typing("@ben").await.unwrap();
    assert_eq!(soon(timeline.next()).await.unwrap().typing[0].name, "ana");
    assert_eq!(commits(), before);
    assert_eq!(soon(timeline.next()).await.unwrap().typing, []);
    ana.tells("@ben", "typed").await;
    assert!(matches!(
        soon(closed.next()).await.unwrap().1,
        Event::Message { .. }
    ));
}

#[tokio::test]
async fn a_timeline_echoes_at_once_and_then_shows_the_same_message_as_sent_and_seen() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (mut timeline, mut inbox) = (
        ana.watch_timeline("@ben", 20).await.unwrap(),
        ben.watch_inbox(),
    );
    assert_eq!(
        (
            timeline.next().await.unwrap().messages,
            inbox.next().await.unwrap()
        ),
        (vec![], vec![])
    );
    let id = ana.queue("@ben", "hello").await.unwrap();
    let echo = timeline.next().await.unwrap().messages.remove(0);
    assert_eq!(
        (echo.id, echo.seq, echo.state),
        (id, None, SendState::Queued)
    );

    let _online = (
        ana.goes_online(Listen::default()).await,
        ben.goes_online(Listen::default()).await,
    );
    assert_eq!(soon(inbox.next()).await.unwrap()[0].unread, 1);
    ben.mark_read("@ana", None).await.unwrap();
    loop {
        let messages = soon(timeline.next()).await.unwrap().messages;
        assert_eq!(messages.iter().map(|it| it.id).collect::<Vec<_>>(), [id]);
        if messages[0].seen_by == Some(vec!["ben".into()]) {
            return assert_eq!(
                (messages[0].seq, &messages[0].state),
                (Some(2), &SendState::Sent)
            );
        }
    }
}

#[tokio::test]
async fn a_bot_that_dies_goes_on_from_its_cursor_and_answers_once() {
    let (_world, [ana, mut bot]) = World::with(["ana", "bot"]).await;
    let mut online = bot.goes_online(Listen::default()).await;
    let message = |cursor, event| match event {
        Event::Message { message, .. } if message.from.as_ref()?.name == "ana" => {
            Some((cursor, message))
        }
        _ => None,
    };
    ana.tells("@bot", "5").await;
    let (stored, _) = until(&mut online, message).await;
    ana.tells("@bot", "6").await;
    let (_, six) = until(&mut online, message).await;
    bot.send(
        six.conversation,
        Draft::text("got 6").once(six.id.to_string()),
    )
    .await
    .unwrap();
    bot.restart().await;
    ana.tells("@bot", "7").await;
    ana.tells("@bot", "8").await;

    let mut online = bot.listen(Listen::default().after(stored.to_string().parse().unwrap()));
    for _ in 0..3 {
        let (_, it) = until(&mut online, message).await;
        bot.send(
            it.conversation,
            Draft::text(format!("got {}", it.text().unwrap())).once(it.id.to_string()),
        )
        .await
        .unwrap();
    }
    assert_eq!(
        ana.reads("@bot").await,
        ["5", "6", "got 6", "7", "8", "got 7", "got 8"]
    );
    assert_eq!(
        refusal(
            soon(
                bot.listen(Listen::default().after("3-ff".parse().unwrap()))
                    .next()
            )
            .await
        ),
        ErrorKind::NotFound
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_reader_and_a_restarted_server_cause_no_gap_or_repeat() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (mut online, mut sent) = (ben.goes_online(Listen::default()).await, Vec::new());
    // Far more frames and events than either side queues.
    for _ in 0..40 {
        sent.extend(ana.counts_to("@ben", 50).await);
    }
    world.stop().await;
    world.start().await;
    sent.extend(ana.counts_to("@ben", 3).await);
    for text in sent {
        assert_eq!(next_text(&mut online).await, text);
    }
    ana.tells("@ben", "last").await;
    assert_eq!(next_text(&mut online).await, "last");
}

#[tokio::test]
async fn behind_a_proxy_everything_stays_under_its_path_and_sends_use_the_socket() {
    let world = World::new().await;
    let cable = Cable::to(&world, Duration::from_secs(60)).await;
    let ana = world.sign_up(SignUp::new(&cable.url, "ana")).await.unwrap();
    let ben = world
        .sign_up(SignUp::new(&format!("{}/", cable.url), "ben"))
        .await
        .unwrap();
    let (_hers, mut his) = (
        ana.goes_online(Listen::default()).await,
        ben.goes_online(Listen::default()).await,
    );
    ana.tells("@ben", "x".repeat(5000)).await;
    assert_eq!(next_text(&mut his).await.len(), 5000);
    assert_eq!((cable.strays(), cable.sockets()), (0, 2));
    assert!(cable.socket_bytes_up() > 5000);
}

#[tokio::test(flavor = "multi_thread")]
async fn pings_keep_an_idle_socket_open_and_notice_one_that_went_silent() {
    let (world, [ana, mut ben]) = World::with(["ana", "ben"]).await;
    let cable = Cable::to(&world, Duration::from_secs(3)).await;
    ben.restart_with(Clock::default(), Duration::from_secs(1))
        .await;
    ben.set_server(&cable.url).await.unwrap();
    let mut online = ben.goes_online(Listen::default()).await;
    assert!(
        tokio::time::timeout(Duration::from_secs(4), online.next())
            .await
            .is_err()
    );
    assert_eq!(cable.sockets(), 1);

    cable.go_silent();
    ana.tells("@ben", "not lost").await;
    let (_, event) = soon(online.next()).await.unwrap();
    assert!(matches!(event, Event::Disconnected(error) if error.to_string().contains("ping")));
    assert_eq!(next_text(&mut online).await, "not lost");
}

#[tokio::test]
async fn a_malformed_or_oversized_frame_ends_only_its_own_connection() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (mut online, thief) = (
        ben.goes_online(Listen::default()).await,
        Thief::of(&world, &ben).await,
    );
    let too_large = Frame::binary(vec![0; (1 << 20) + 1]);
    for (frame, code) in [
        (Frame::binary(vec![0xff; 9]), wire::RefusalCode::Malformed),
        (Frame::text("hi"), wire::RefusalCode::Malformed),
        (too_large, wire::RefusalCode::TooLarge),
    ] {
        let (mut sink, mut stream) = thief.socket().await.split();
        // The server may hang up before it has read all of it.
        let (_, reply) = tokio::join!(sink.send(frame), stream.next());
        let what = wire::ServerFrame::decode(reply.unwrap().unwrap().into_data())
            .unwrap()
            .what;
        assert_eq!(what, Some(wire::server_frame::What::Refusal(code.into())));
    }
    ana.tells("@ben", "still here").await;
    assert!(matches!(
        soon(online.next()).await.unwrap().1,
        Event::Message { .. }
    ));
}

#[tokio::test]
async fn the_revision_differs_after_a_write_by_any_process_and_not_after_a_read() {
    let (_world, [ana]) = World::with(["ana"]).await;
    let first = ana.revision().await.unwrap();
    ana.inbox().await.unwrap();
    assert_eq!(ana.revision().await.unwrap(), first);

    ana.queue("@ana", "one").await.unwrap();
    let second = ana.revision().await.unwrap();
    assert_ne!(second, first);

    let extension = Client::open(ana.folder.options()).await.unwrap();
    extension.queue("@ana", "two").await.unwrap();
    assert_ne!(ana.revision().await.unwrap(), second);
}
