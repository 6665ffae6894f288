//! What raises an alert, and what others learn of one's reading and typing: requests, mentions and
//! the privacy setting.

use heirloom_client_core::*;
use heirloom_protocol::{
    Record,
    wire::{GetInfo, GetMarkers, PutMarker, ReadMarker},
};
use heirloom_tests::*;

/// Whether the next message raises an alert.
async fn alerts(listener: &mut Listener) -> bool {
    until(listener, |_, event| match event {
        Event::Message {
            message, alerts, ..
        } if message.text().is_some() => Some(alerts),
        _ => None,
    })
    .await
}

/// Whether `phone` tells the server that it is typing.
async fn shows_typing(world: &World, phone: &Phone, chat: &str) -> bool {
    let liar = Liar::to(world, phone).await;
    phone.typing(chat).await.unwrap();
    let calls = liar.behave();
    phone.set_server(&world.url).await.unwrap();
    calls.contains(&"typing".into())
}

#[tokio::test]
async fn a_stranger_gets_no_alert_seen_or_profile_until_accepted() {
    let (world, [ana, eve]) = World::with(["ana", "eve"]).await;
    ana.set_display_name(Some("Ána Núñez")).await.unwrap();
    let mut listener = ana.goes_online(Listen::default()).await;
    let seq = eve.tells("@ana", "hello @ana").await;
    assert!(!alerts(&mut listener).await);
    drop(listener);

    // An app reports what is on screen, which is not yet a decision.
    ana.queue_read("@eve", seq).await.unwrap();
    ana.sync().await.unwrap();
    let chat = ana.chat("@eve").await.unwrap();
    assert!(chat.is_request && chat.invited_by.unwrap().name == "eve");

    assert_eq!(eve.seen_by("@ana", seq).await.unwrap(), [""; 0]);
    eve.catch_up().await.unwrap();
    assert_eq!(eve.profiles().await.unwrap(), []);
    assert!(
        world
            .restore(&ana.code)
            .await
            .looks_at("@eve")
            .await
            .is_request
    );

    ana.accept("@eve").await.unwrap();
    eve.catch_up().await.unwrap();
    assert_eq!(eve.profiles().await.unwrap()[0].person.label, "Ána Núñez");
    assert!(shows_typing(&world, &ana, "@eve").await);
    let restored = world.restore(&ana.code).await;
    assert!(!restored.looks_at("@eve").await.is_request);
    let mut listener = restored.goes_online(Listen::default()).await;
    eve.tells("@ana", "thanks").await;
    assert!(alerts(&mut listener).await);
}

#[tokio::test]
async fn a_group_is_a_request_unless_someone_known_added_one() {
    let (_world, [ana, ben, eve]) = World::with(["ana", "ben", "eve"]).await;
    ana.tells("@ben", "hello").await;
    let family = ben.founds("Family", &["ana", "eve"]).await;
    assert!(!ana.looks_at(family).await.is_request);

    // Being in one group does not make Eve known, and neither does her writing first.
    ana.tells(family, "hello all").await;
    eve.tells("@ana", "psst").await;
    let spam = eve.founds("Prizes", &["ana"]).await;
    assert!(ana.looks_at(spam).await.is_request);

    ana.change_group(spam, GroupChange::Leave).await.unwrap();
    ana.clear(spam).await.unwrap();
    let inbox = ana.inbox().await.unwrap();
    assert!(inbox.iter().all(|chat| chat.conversation != spam));
}

#[tokio::test]
async fn a_stranger_who_adds_one_again_has_to_ask_again() {
    let (world, [ana, eve]) = World::with(["ana", "eve"]).await;
    let group = eve.founds("Prizes", &["ana"]).await;
    ana.catch_up().await.unwrap();
    ana.accept(group).await.unwrap();
    ana.tells(group, "stop this").await;
    ana.mark_read(group, None).await.unwrap();
    ana.change_group(group, GroupChange::Leave).await.unwrap();
    ana.set_display_name(Some("Ána Núñez")).await.unwrap();

    eve.catch_up().await.unwrap();
    let adding = GroupChange::Add(vec!["ana".into()]);
    eve.change_group(group, adding).await.unwrap();
    for phone in [&ana, &world.restore(&ana.code).await] {
        phone.sync().await.unwrap();
        assert!(phone.chat(group).await.unwrap().is_request);
    }
    eve.catch_up().await.unwrap();
    assert_eq!(eve.profiles().await.unwrap(), []);
    ana.accept(group).await.unwrap();
    assert!(
        !world
            .restore(&ana.code)
            .await
            .looks_at(group)
            .await
            .is_request
    );
}

#[tokio::test]
async fn a_private_marker_cannot_carry_a_forged_public_one() {
    let (world, [ana, eve]) = World::with(["ana", "eve"]).await;
    let seq = ana.tells("@eve", "hello").await;
    let thief = Thief::of(&world, &eve).await;
    let own = ReadMarker {
        conversation: eve.chat("@ana").await.unwrap().conversation,
        account: thief.account,
        device: thief.device.id,
        through: thief.aims_at(&world, seq).0,
        ..ReadMarker::default()
    };
    let put = async |last_public: ReadMarker| {
        let private = ReadMarker {
            is_private: Some(true),
            last_public: Some(last_public.sign(&thief.device.signing)),
            ..own.clone()
        };
        let marker = private.sign(&thief.device.signing);
        thief.call(&PutMarker { marker }).await.is_ok()
    };
    let forged = ReadMarker {
        account: ana.account(),
        ..own.clone()
    };
    assert_eq!((put(forged).await, put(own.clone()).await), (false, true));
}

#[tokio::test]
async fn a_server_of_format_1_is_trusted_with_nothing_that_it_would_ignore() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &[]).await;
    let liar = Liar::to(&world, &ana).await;
    liar.rewrite::<GetInfo>(|_, info| info.format = None);
    let sharing = GroupChange::AddWithHistory(vec!["ben".into()]);
    let refusals = [
        refusal(ana.change_group(group, sharing).await),
        refusal(ana.set_hides_activity(true).await),
        refusal(ana.clear(group).await),
    ];
    assert_eq!(refusals, [ErrorKind::NotAllowed; 3]);
    assert_eq!(ana.chat(group).await.unwrap().members.len(), 1);
    assert!(!ana.hides_activity().await.unwrap());
}

#[tokio::test]
async fn a_mention_alerts_in_a_muted_group_and_nothing_else_does() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    ana.mute(group, true).await.unwrap();
    let mut listener = ana.goes_online(Listen::default()).await;
    let plain = ben.tells(group, "write to ben@ana.example").await;
    assert!(!alerts(&mut listener).await);
    assert!(!ana.chat(group).await.unwrap().is_mentioned);

    let mention = ben.tells(group, "are you in, @Ana?").await;
    assert!(alerts(&mut listener).await);
    assert!(ana.chat(group).await.unwrap().is_mentioned);
    assert!(ana.message(group, mention).await.unwrap().mentions_me);
    ana.mark_read(group, None).await.unwrap();

    ben.edit(group, plain, "@ana").await.unwrap();
    ben.forward(group, mention, group).await.unwrap();
    assert!(!alerts(&mut listener).await);
    assert!(!ana.chat(group).await.unwrap().is_mentioned);
}

#[tokio::test]
async fn hidden_activity_reaches_ones_own_devices_and_nobody_else() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let first = ben.tells("@ana", "one").await;
    let laptop = world.link(&ana, "laptop").await;
    ana.catch_up().await.unwrap();
    ana.mark_read("@ben", None).await.unwrap();
    laptop.set_hides_activity(true).await.unwrap();
    let second = ben.tells("@ana", "two").await;
    ana.catch_up().await.unwrap();
    ana.mark_read("@ben", None).await.unwrap();

    assert!(!shows_typing(&world, &ana, "@ben").await);
    for phone in [&laptop, &world.restore(&ana.code).await] {
        assert_eq!(phone.looks_at("@ben").await.unread, 0);
        assert!(phone.hides_activity().await.unwrap());
    }
    for phone in [&ben, &world.restore(&ben.code).await] {
        phone.catch_up().await.unwrap();
        assert_eq!(phone.seen_by("@ana", first).await.unwrap(), ["ana"]);
        assert_eq!(phone.seen_by("@ana", second).await.unwrap(), [""; 0]);
    }
    // A client of Ben's own making is given no more.
    let conversation = ben.chat("@ana").await.unwrap().conversation;
    let thief = Thief::of(&world, &ben).await;
    let given = thief.call(&GetMarkers { conversation }).await.unwrap();
    let through = |signed: &heirloom_protocol::wire::Signed| {
        signed.unverified::<ReadMarker>().unwrap().through.seq
    };
    assert_eq!(Vec::from_iter(given.markers.iter().map(through)), [first]);
}
