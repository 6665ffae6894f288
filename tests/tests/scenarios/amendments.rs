//! Edits and reactions between honest devices: what shows, in whichever order rows arrive, and
//! what is left after a deletion, a wipe or a rollback.

use heirloom_client_core::*;
use heirloom_tests::*;

async fn versions(phone: &Phone, chat: impl Into<ChatRef>, seq: u64) -> Vec<String> {
    let versions = phone.versions(chat, seq).await.unwrap();
    versions.into_iter().map(|version| version.text).collect()
}

#[tokio::test]
async fn the_newest_text_shows_everywhere_and_raises_no_badge() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ana.tells("@ben", "meet at the quay").await;
    ben.catch_up().await.unwrap();
    ben.mark_read("@ana", None).await.unwrap();
    assert_eq!(ben.finds("quay").await.len(), 1);
    let mut listener = ben.goes_online(Listen::default()).await;

    ana.edit("@ben", seq, "meet at the pier").await.unwrap();
    let edited = until(&mut listener, |_, event| match event {
        Event::Edited { message, .. } => Some(message),
        Event::Message { .. } | Event::Silent { .. } => panic!("an edit came as a message"),
        _ => None,
    });
    assert_eq!(edited.await.text(), Some("meet at the pier"));
    ana.edit("@ben", seq, "meet at the inn").await.unwrap();
    ana.react("@ben", seq, Some("🍺")).await.unwrap();

    for phone in [&ben, &world.restore(&ben.code).await] {
        let chat = phone.looks_at("@ana").await;
        let last = chat.last.unwrap();
        assert_eq!((chat.unread, last.text()), (0, Some("meet at the inn")));
        assert!(last.edited_at.is_some());
        assert_eq!(phone.reads("@ana").await, ["meet at the inn"]);
        assert_eq!(phone.finds("inn").await, ["meet at the inn"]);
        assert_eq!(phone.finds("quay").await, [""; 0]);
        assert_eq!(phone.finds("pier").await, [""; 0]);
        assert_eq!(
            versions(phone, "@ana", seq).await,
            ["meet at the quay", "meet at the pier", "meet at the inn"]
        );
    }
}

#[tokio::test]
async fn a_caption_can_be_edited_and_taken_away() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let file = Attachment::new(world.file("list.txt", "eggs")).caption("shoping");
    let seq = ana.tells("@ben", Draft::file(file)).await;
    ana.edit("@ben", seq, "shopping").await.unwrap();
    assert_eq!(ben.reads("@ana").await, ["shopping"]);
    ana.edit("@ben", seq, "").await.unwrap();
    let Content::File(file) = &ben.messages("@ana").await[0].content else {
        panic!("it is no longer a file");
    };
    assert_eq!(file.caption, None);
    assert_eq!(ben.opens("@ana", seq).await.unwrap(), b"eggs");
}

#[tokio::test]
async fn each_person_has_one_reaction_on_a_message() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    let seq = ana.tells(group, "lunch?").await;
    for (phone, emoji) in [(&ana, "👎"), (&ben, "❤"), (&cai, "😀"), (&cai, "❤\u{FE0F}")] {
        phone.catch_up().await.unwrap();
        phone.react(group, seq, Some(emoji)).await.unwrap();
    }
    let without_selectors = async |phone: &Phone| {
        let lines = phone.sees_reactions(group, seq).await;
        lines.join(", ").replace('\u{FE0F}', "")
    };
    assert_eq!(without_selectors(&ana).await, "❤ ben cai, 👎 ana");

    let laptop = world.link(&ana, "laptop").await;
    laptop.react(group, seq, None).await.unwrap();
    for phone in [&ana, &ben, &world.restore(&cai.code).await] {
        assert_eq!(without_selectors(phone).await, "❤ ben cai");
    }
    assert_eq!(ana.looks_at(group).await.unread, 0);
}

#[tokio::test]
async fn an_edit_that_arrives_before_its_message_applies_and_one_yet_to_fetch_is_owned_up_to() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let early = ana.tells("@ben", "frist").await;
    ana.counts_to("@ben", 150).await;
    ana.edit("@ben", early, "first").await.unwrap();
    ana.counts_to("@ben", 150).await;
    ana.react("@ben", early, Some("🎉")).await.unwrap();

    // It has the reaction, and neither the edit nor the message.
    let restored = world.begin_restore(world.by_code(&ben.code)).await.unwrap();
    restored.message("@ana", early).await.unwrap();
    let oldest = HistoryQuery::after(0, 1);
    let page = restored.history("@ana", oldest.offline()).await.unwrap();
    assert!(!page.is_complete);

    let page = restored.history("@ana", oldest).await.unwrap();
    let message = &page.messages[0];
    assert_eq!((message.text(), page.is_complete), (Some("first"), true));
    assert_eq!(message.reactions[0].emoji, "🎉");

    let newest_first = world.restore(&ben.code).await;
    assert_eq!(newest_first.finds("first").await, ["first"]);
    assert_eq!(newest_first.finds("frist").await, [""; 0]);
}

#[tokio::test]
async fn a_queued_edit_shows_at_once_and_goes_out_after_a_restart() {
    let (mut world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ana.tells("@ben", "teh").await;
    world.stop().await;
    assert!(
        ana.edit("@ben", seq, "the")
            .await
            .unwrap_err()
            .is_retryable()
    );
    let shown = ana.stored_message("@ben", seq).await.unwrap();
    assert_eq!(shown.text(), Some("the"));
    assert_eq!(shown.unsent_edit.unwrap().state, SendState::Queued);

    ana.restart().await;
    world.start().await;
    ana.sync().await.unwrap();
    assert_eq!(ben.reads("@ana").await, ["the"]);
    let shown = ana.stored_message("@ben", seq).await.unwrap();
    assert_eq!(shown.unsent_edit, None);
}

#[tokio::test]
async fn deleting_a_message_deletes_its_edits_even_those_that_the_device_meets_later() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ana.tells("@ben", "the code is 1234").await;
    let laptop = world.link(&ana, "laptop").await;
    ana.edit("@ben", seq, "the code is 2345").await.unwrap();
    assert_eq!(ben.reads("@ana").await, ["the code is 2345"]);
    // The laptop's edit is written before the deletion, and reaches the server after it.
    let late = laptop.queue_edit("@ben", seq, "the code is 3456").await;
    late.unwrap();
    ana.delete_for_everyone("@ben", seq).await.unwrap();
    for phone in [&laptop, &ana, &laptop] {
        phone.sync().await.unwrap();
    }

    // Only the deletions themselves are left with a body.
    let kept = world.records("SELECT record FROM messages WHERE body IS NOT NULL");
    for record in kept {
        let header: heirloom_protocol::wire::Header = record.unverified().unwrap();
        assert!(header.deletes.is_some());
    }
    for phone in [&ben, &world.restore(&ben.code).await] {
        assert_eq!(phone.reads("@ana").await, ["<deleted>"]);
        assert_eq!(versions(phone, "@ana", seq).await, [""; 0]);
        assert_eq!(phone.finds("code").await, [""; 0]);
    }
}

#[tokio::test]
async fn a_deletion_says_so_if_the_days_allowance_leaves_edits_and_the_code_removes_them() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    let seq = ana.tells("@ben", "draft").await;
    for number in 0..102 {
        let text = format!("draft {number}");
        ana.queue_edit("@ben", seq, text).await.unwrap();
    }
    ana.sync().await.unwrap();
    world.pass(std::time::Duration::from_secs(2 * 24 * 3600));
    let deleted = ana.delete_for_everyone("@ben", seq).await;
    assert_eq!(refusal(deleted), ErrorKind::NeedsProof);
    let proof = ana.secret();
    let deleted = ana
        .delete_for_everyone_with_proof("@ben", seq, &proof)
        .await;
    deleted.unwrap();
    assert_eq!(world.count("messages WHERE deletion IS NOT NULL"), 103);
}

#[tokio::test]
async fn a_report_shows_the_operator_what_was_edited_away() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ana.tells("@ben", "pay me").await;
    for text in ["or else", "please"] {
        ana.edit("@ben", seq, text).await.unwrap();
    }
    ben.catch_up().await.unwrap();
    ben.report("@ana", seq, "threats").await.unwrap();
    let admin = heirloom_server::Admin::open(&world.config.storage).await;
    let reports = admin.unwrap().reports().await.unwrap();
    let texts = Vec::from_iter(reports.iter().map(|it| it.text.as_deref().unwrap()));
    assert_eq!(texts, ["pay me", "or else", "please"]);
}

#[tokio::test]
async fn a_newcomer_learns_nothing_of_the_past_from_an_edit() {
    let (world, [ana, _ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let seq = ana.tells(group, "cai snores").await;
    let adding = GroupChange::Add(vec!["cai".into()]);
    ana.change_group(group, adding).await.unwrap();
    ana.edit(group, seq, "cai snores loudly").await.unwrap();
    assert_eq!(cai.reads(group).await, [""; 0]);
    assert_eq!(cai.finds("snores").await, [""; 0]);

    // Not even with a client of their own, which opens the edit's row.
    let thief = Thief::of(&world, &cai).await;
    let last = "FROM messages ORDER BY seq DESC";
    let header = world.records(&format!("SELECT record {last}"))[0].unverified();
    let header: heirloom_protocol::wire::Header = header.unwrap();
    let sealed = &world.query::<Option<Vec<u8>>>(&format!("SELECT body {last}"), &[])[0];
    let key = thief.epoch_keys[&header.epoch].message_key(&header);
    let body = heirloom_protocol::message::open_body(&key, &header, sealed.as_ref().unwrap());
    let bytes = prost::Message::encode_to_vec(&body.unwrap());
    assert!(!media::has(&bytes, b"snores"));
}

#[tokio::test]
async fn edits_and_reactions_come_back_after_a_rollback() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let kept = ana.tells("@ben", "kept").await;
    let backup = world.back_up().await;
    let lost = ana.tells("@ben", "lost").await;
    ben.catch_up().await.unwrap();
    for (seq, text) in [(kept, "kept, edited"), (lost, "lost, edited")] {
        ana.edit("@ben", seq, text).await.unwrap();
        ben.react("@ana", seq, Some("👍")).await.unwrap();
    }
    ben.catch_up().await.unwrap();
    let code = ana.is_lost().await;

    world.go_back_to(&backup).await;
    ben.sync().await.unwrap();
    for (phone, chat) in [(&ben, "@ana"), (&world.restore(&code).await, "@ben")] {
        assert_eq!(phone.reads(chat).await, ["kept, edited", "lost, edited"]);
        assert_eq!(phone.finds("edited").await.len(), 2);
        for message in phone.messages(chat).await {
            assert_eq!(message.reactions[0].by[0].name, "ben");
        }
    }
}

#[tokio::test]
async fn what_cannot_be_edited_or_be_a_reaction_is_refused_and_nothing_is_sent() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let (event, own) = (1, ana.tells(group, "mine").await);
    let others = ben.tells(group, "ben's").await;
    let deleted = ana.tells(group, "gone").await;
    ana.delete_for_everyone(group, deleted).await.unwrap();
    let rows = world.count("messages");

    for seq in [others, deleted, event] {
        let edited = ana.edit(group, seq, "new").await;
        assert_eq!(refusal(edited), ErrorKind::NotAllowed, "{seq}");
    }
    for seq in [deleted, event] {
        let reacted = ana.react(group, seq, Some("👍")).await;
        assert_eq!(refusal(reacted), ErrorKind::NotAllowed, "{seq}");
    }
    for text in ["", "ok", "👍👍", "1"] {
        let reacted = ana.react(group, own, Some(text)).await;
        assert_eq!(refusal(reacted), ErrorKind::BadInput, "{text}");
    }
    assert_eq!(refusal(ana.edit(group, own, "").await), ErrorKind::BadInput);
    let endless = "x".repeat(64 * 1024 + 1);
    let edited = ana.edit(group, own, endless).await;
    assert_eq!(refusal(edited), ErrorKind::TooLarge);

    ana.sync().await.unwrap();
    assert_eq!(world.count("messages"), rows);
    assert_eq!(ben.reads(group).await, ["mine", "ben's", "<deleted>"]);
}
