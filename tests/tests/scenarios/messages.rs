use heirloom_client_core::*;
use heirloom_protocol::{Record, wire};
use heirloom_tests::*;

#[tokio::test]
async fn text_arrives_exactly_as_sent_up_to_the_limit() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let texts = [
        " two\r\nlines \n".to_owned(),
        "e\u{301} \0 \u{1b}[31m".into(),
        "x".repeat(LONGEST_TEXT),
    ];
    for text in &texts {
        ana.tells("@ben", text.as_str()).await;
    }
    assert_eq!(
        refusal(ana.send("@ben", "x".repeat(LONGEST_TEXT + 1)).await),
        ErrorKind::TooLarge
    );
    assert_eq!(refusal(ana.send("@ben", "").await), ErrorKind::BadInput);
    assert_eq!(
        refusal(ana.send("@nobody", "hello").await),
        ErrorKind::UnknownName
    );
    assert_eq!(
        (ben.reads("@ana").await, ana.outbox().await.unwrap()),
        (texts.to_vec(), vec![])
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn many_of_the_longest_texts_fit_the_limits_on_requests_and_pages() {
    let (world, [ana]) = World::with(["ana"]).await;
    let text = "é".repeat(LONGEST_TEXT / 2);
    let ids = ana
        .queue_all(vec![("@ana".into(), Draft::text(&text).force()); 150])
        .await
        .unwrap();
    ana.deliver(&ids, |_| {}).await.unwrap();
    assert_eq!(
        world.restore(&ana.code).await.reads("@ana").await,
        vec![text; 150]
    );
}

#[tokio::test]
async fn two_people_who_write_at_once_get_one_chat() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (hers, his) = tokio::join!(ana.send("@ben", "hi ben"), ben.send("@ana", "hi ana"));
    assert_eq!(hers.unwrap().conversation, his.unwrap().conversation);
    assert_eq!(ana.reads("@ben").await, ben.reads("@ana").await);
    assert_eq!(ana.reads("@ben").await.len(), 2);
}

#[tokio::test]
async fn a_word_that_fits_two_chats_is_refused_and_a_chat_wins_over_a_stranger() {
    let (_world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Cai", &["ben"]).await;
    assert_eq!(
        ana.send(" CAI ", "to the group")
            .await
            .unwrap()
            .conversation,
        group
    );
    let direct = ana
        .send("@cai", "to the person")
        .await
        .unwrap()
        .conversation;
    let error = ana.send("cai", "to whom?").await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Ambiguous
            && error.to_string().contains("@cai")
            && error.to_string().contains(&group.to_string())
    );
    ben.founds("@cai", &["ana"]).await;
    ana.catch_up().await.unwrap();
    assert_eq!(
        ana.send("@cai", "again").await.unwrap().conversation,
        direct
    );
    assert_eq!(cai.reads("ana").await, ["to the person", "again"]);
}

#[tokio::test]
async fn a_once_key_sends_once_to_a_group_that_the_device_had_not_heard_of() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ben.founds("family", &["ana"]).await;
    for _ in 0..3 {
        let _ = ana
            .send("family", Draft::text("paid").once("invoice"))
            .await;
    }
    assert_eq!(
        ben.messages(group)
            .await
            .iter()
            .filter_map(Message::text)
            .count(),
        1
    );
}

#[tokio::test]
async fn a_code_typed_in_place_of_a_name_is_not_quoted_back() {
    let (_world, [ana]) = World::with(["ana"]).await;
    let (group, code) = (ana.founds("Club", &["ana"]).await, &ana.code);
    for error in [
        ana.send(code, "hello").await.unwrap_err(),
        ana.contact(code).await.unwrap_err(),
        ana.change_group(group, GroupChange::Remove(vec![code.clone()]))
            .await
            .unwrap_err(),
    ] {
        assert!(!error.to_string().contains(&code[..5]), "{error}");
    }
}

#[tokio::test]
async fn one_marker_shows_seen_to_others_and_clears_the_badge_everywhere() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let laptop = world.link(&ben, "laptop").await;
    let (first, second) = (
        ana.tells("@ben", "one").await,
        ana.tells("@ben", "two").await,
    );
    laptop.catch_up().await.unwrap();
    laptop.mark_read("@ana", Some(first)).await.unwrap();
    let seen = async || {
        ana.messages("@ben")
            .await
            .into_iter()
            .map(|it| it.seen_by.unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(seen().await, [vec!["ben"], vec![]]);
    ben.catch_up().await.unwrap();
    assert_eq!(ben.chat("@ana").await.unwrap().unread, 1);
    ben.mark_read("@ana", None).await.unwrap();
    laptop.mark_read("@ana", Some(first)).await.unwrap();
    assert_eq!(seen().await, [["ben"], ["ben"]]);

    assert_eq!(
        refusal(ben.mark_read("@ana", Some(second + 1)).await),
        ErrorKind::NotFound
    );
    let thief = Thief::of(&world, &ben).await;
    let (conversation, through) = (
        ben.chat("@ana").await.unwrap().conversation,
        wire::Target {
            seq: 99,
            ..Default::default()
        },
    );
    let marker = wire::ReadMarker {
        conversation,
        account: ben.account(),
        device: ben.device(),
        through,
        ..Default::default()
    }
    .sign(&thief.device.signing);
    assert_eq!(
        thief.call(&wire::PutMarker { marker }).await,
        Err(wire::RefusalCode::NotFound)
    );
}

#[tokio::test]
async fn only_its_author_deletes_a_message_for_everyone_and_it_keeps_its_place() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ana.tells("@ben", "oops").await;
    ben.tells("@ana", Draft::text("what?").reply_to(seq)).await;
    assert_eq!(
        refusal(ben.delete_for_everyone("@ana", seq).await),
        ErrorKind::NotAllowed
    );
    let (thief, oops) = (
        Thief::of(&world, &ben).await,
        ben.messages("@ana").await.remove(0),
    );
    let deletes = Some(wire::Target {
        seq,
        author: ben.account(),
        id: oops.id,
    });
    let forged = thief.seal(
        wire::Header {
            deletes,
            silent: Some(true),
            ..thief.header(oops.conversation)
        },
        "",
    );
    assert_eq!(thief.send(forged).await, Err(wire::RefusalCode::NotAllowed));

    ana.delete_for_everyone("@ben", seq).await.unwrap();
    assert_eq!(ben.reads("@ana").await, ["<deleted>", "what?"]);
    assert_eq!(ben.messages("@ana").await[1].reply_to, Some(seq));
    assert_eq!(
        world.count("messages WHERE seq = 2 AND body IS NULL")
            + world.count("inbox WHERE preview_seq = 2 AND preview IS NOT NULL"),
        1
    );
    assert_eq!(
        (ben.verifies().await, world.audit().await),
        (vec![], vec![])
    );
}

#[tokio::test]
async fn a_once_key_sends_once_from_any_device_and_refuses_other_text() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (laptop, tablet) = (
        world.link(&ana, "laptop").await,
        world.link(&ana, "tablet").await,
    );
    let first = ana
        .send("@ben", Draft::text("paid").once("invoice-7"))
        .await
        .unwrap();
    assert_eq!(
        ana.send("ben", Draft::text("paid").once("invoice-7"))
            .await
            .unwrap(),
        first
    );
    // Neither has caught up, so only the server can tell them.
    assert_eq!(
        laptop
            .send("@ben", Draft::text("paid").once("invoice-7"))
            .await
            .unwrap(),
        first
    );
    assert_eq!(
        refusal(
            tablet
                .send("@ben", Draft::text("unpaid").once("invoice-7"))
                .await
        ),
        ErrorKind::OnceMismatch
    );
    assert_eq!(
        refusal(
            ana.send("@ben", Draft::text("unpaid").once("invoice-7"))
                .await
        ),
        ErrorKind::OnceMismatch
    );
    assert_ne!(
        ana.send("@ana", Draft::text("paid").once("invoice-7"))
            .await
            .unwrap()
            .id,
        first.id
    );
    assert_eq!(
        (ben.reads("@ana").await, tablet.outbox().await.unwrap()),
        (vec!["paid".into()], vec![])
    );
}

#[tokio::test]
async fn a_recovery_code_is_not_sent_in_a_chat_unless_forced() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let text = format!(
        "here you go: {} ok?",
        ana.code.to_lowercase().replace('-', " ")
    );
    assert_eq!(
        refusal(ana.send("@ben", text.as_str()).await),
        ErrorKind::ContainsCode
    );
    let cut_short = format!("is this it? {}", &ana.code[..ana.code.len() - 1]);
    assert_eq!(
        refusal(ana.send("@ben", cut_short.as_str()).await),
        ErrorKind::ContainsCode
    );
    ana.tells("@ben", Draft::text(&text).force()).await;
    assert_eq!(ben.reads("@ana").await, [text]);
}

#[tokio::test]
async fn custom_messages_show_their_fallback_and_silent_ones_reach_only_listeners() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let mut online = ben.goes_online(Listen::default()).await;
    ana.tells("@ben", Draft::custom("poll", [1, 2], Some("a poll".into())))
        .await;
    ana.tells(
        "@ben",
        Draft::custom("vote", [1], Some("a vote".into())).silent(),
    )
    .await;
    let silent = until(&mut online, |_, event| {
        if let Event::Silent { message, .. } = event {
            Some(message)
        } else {
            None
        }
    })
    .await;
    assert!(
        matches!(silent.content, Content::Custom { kind, data, .. } if kind == "vote" && data == [1])
    );
    let chat = ben.chat("@ana").await.unwrap();
    assert_eq!(
        (chat.unread, chat.last.unwrap().text()),
        (1, Some("a poll"))
    );
    assert_eq!(ben.finds("a").await, ["a poll"]);
    assert_eq!(
        ben.history("@ana", HistoryQuery::all().with_silent())
            .await
            .unwrap()
            .messages
            .len(),
        2
    );
}

#[tokio::test]
async fn a_report_discloses_one_message_and_no_other() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ben.tells("@ana", "rude").await;
    ben.tells("@ana", "private").await;
    ana.catch_up().await.unwrap();
    ana.report("@ben", seq, "spam").await.unwrap();
    let key = heirloom_protocol::crypto::Secret::from_slice(
        &world.query::<Vec<u8>>("SELECT message_key FROM reports", &[])[0],
    )
    .unwrap();
    let headers = world.records("SELECT record FROM messages WHERE seq > 1 ORDER BY seq");
    let bodies =
        world.query::<Vec<u8>>("SELECT body FROM messages WHERE seq > 1 ORDER BY seq", &[]);
    let opens = |at: usize| {
        heirloom_protocol::message::open_body(&key, &headers[at].unverified().unwrap(), &bodies[at])
            .is_some()
    };
    assert_eq!((opens(0), opens(1)), (true, false));
}

#[tokio::test]
async fn a_closed_client_has_released_its_database_and_refuses_calls() {
    let (_world, [ana]) = World::with(["ana"]).await;
    let mut online = ana.goes_online(Listen::default()).await;
    ana.close().await;
    assert!(!ana.folder.directory.path().join("device.db-wal").exists());
    assert_eq!(
        (refusal(ana.inbox().await), refusal(online.next().await)),
        (ErrorKind::Closed, ErrorKind::Closed)
    );
    let wrong_key = Options::new(ana.folder.directory.path(), DatabaseKey::generate());
    assert_eq!(refusal(Client::open(wrong_key).await), ErrorKind::WrongKey);
}
