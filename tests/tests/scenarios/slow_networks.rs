//! Slow and silent networks. Both sides' waits are shortened, so that a transfer outlasts them.

use std::time::Duration;

use heirloom_client_core::*;
use heirloom_protocol::{Clock, wire::PutBlobPart};
use heirloom_tests::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_file_on_a_slow_uplink_arrives_and_holds_up_only_its_own_chat() {
    let world = World::configured(|it| it.set_patience(Duration::from_millis(500))).await;
    let (world, [ana, ben, cai]) = world.and(["ana", "ben", "cai"]).await;
    ana.tells("@ben", "before").await;
    ana.tells("@cai", "before").await;
    // A part takes ten seconds, which is longer than any of either side's waits.
    let _link = SlowLink::to(&world, &ana, 100_000).await;
    ana.set_patience(Duration::from_secs(5));
    let bytes = noise(1_100_000);
    let file = Draft::file(Attachment::new(world.file("big", &bytes)));
    ana.queue("@ben", file).await.unwrap();
    ana.queue("@ben", "about that file").await.unwrap();

    // This server closes idle connections so soon that a request may meet one that is closing.
    let uploading = soon(async { while ana.flush().await.is_err() {} });
    let texting = async {
        let meanwhile = Draft::text("meanwhile").once("key");
        while ana.send("@cai", meanwhile.clone()).await.is_err() {}
        assert_eq!(ana.outbox().await.unwrap().len(), 2);
    };
    tokio::join!(uploading, soon(texting));
    assert_eq!(cai.reads("@ana").await, ["before", "meanwhile"]);
    assert_eq!(ben.opens("@ana", 3).await.unwrap(), bytes);
    assert_eq!(
        ben.message("@ana", 4).await.unwrap().text(),
        Some("about that file")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn cancelling_a_file_ends_its_upload_and_frees_its_chat() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let liar = Liar::to(&world, &ana).await;
    ana.set_patience(Duration::from_secs(3600));
    let part = liar.hold::<PutBlobPart>();
    let file = Draft::file(Attachment::new(world.file("big", noise(1000))));
    let file = ana.queue("@ben", file).await.unwrap();
    let cancelling = async {
        let held = part.await.unwrap();
        ana.cancel(file).await.unwrap();
        held
    };
    let (sent, _held) = tokio::join!(soon(ana.send("@ben", "never mind")), cancelling);
    sent.unwrap();
    assert_eq!(ben.messages("@ana").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_socket_stays_open_while_a_long_frame_trickles_in() {
    let (world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "short").await;
    ana.catch_up().await.unwrap();
    ana.restart_with(Clock::default(), Duration::from_secs(3))
        .await;
    let _link = SlowLink::to(&world, &ana, 8000).await;
    let mut listener = ana.goes_online(Listen::default()).await;
    ben.tells("@ana", "x".repeat(64_000)).await;
    let event = soon(listener.next()).await.unwrap().1;
    assert!(matches!(event, Event::Message { .. }), "{event:?}");
}

#[tokio::test]
async fn a_long_text_stays_off_the_socket_where_pings_would_wait_behind_it() {
    let (world, [ana]) = World::with(["ana"]).await;
    let cable = Cable::to(&world, Duration::from_secs(60)).await;
    ana.set_server(&cable.url).await.unwrap();
    let _listener = ana.goes_online(Listen::default()).await;
    ana.tells("@ana", "x".repeat(30_000)).await;
    assert!(cable.socket_bytes_up() < 30_000);
}

#[tokio::test]
async fn with_the_server_away_the_device_answers_and_queues_by_itself() {
    let (mut world, [ana, ben, _cai]) = World::with(["ana", "ben", "cai"]).await;
    let seq = ana.tells("@ben", "hello").await;
    ben.catch_up().await.unwrap();
    ben.mark_read("@ana", None).await.unwrap();
    ana.catch_up().await.unwrap();
    world.stop().await;

    let contact = ana.stored_contact("@Ben").await.unwrap();
    assert_eq!(contact.person.account, ben.account());
    assert_eq!(
        refusal(ana.stored_contact("cai").await),
        ErrorKind::UnknownName
    );
    assert_eq!(ana.stored_seen_by("@ben", seq).await.unwrap(), ["ben"]);
    assert_eq!(
        refusal(ana.send("@cai", "a first word").await),
        ErrorKind::Unreachable
    );
    assert_eq!(ana.outbox().await.unwrap().len(), 1);
}
