//! A server that lies about what was said. The client shows what it can verify, and reports the
//! rest.

use heirloom_client_core::{ProblemKind::*, *};
use heirloom_protocol::{Record, wire};
use heirloom_tests::*;
use prost::Message as _;

/// Rows 2 to 5 of the first conversation, each written after seeing the one before.
async fn four_messages() -> (World, Phone, Phone) {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    for (author, chat, text) in [
        (&ana, "@ben", "one"),
        (&ben, "@ana", "two"),
        (&ana, "@ben", "three"),
        (&ben, "@ana", "four"),
    ] {
        author.tells(chat, text).await;
    }
    ana.catch_up().await.unwrap();
    (world, ana, ben)
}

/// What a wiped Ana reads, and is told is damaged.
async fn after_a_restore(world: &World, ana: &Phone) -> (Vec<String>, Vec<ProblemKind>) {
    let restored = world.begin_restore(world.by_code(&ana.code)).await.unwrap();
    let damage = restored.damage().await;
    assert_eq!(
        restored.is_told().await.contains(&NoticeKind::Tampering),
        !damage.is_empty()
    );
    (restored.reads("@ben").await, damage)
}

/// Numbers and hashes the first conversation's rows afresh, as a careful liar would.
fn cover_tracks(world: &World) {
    let column =
        |name: &str| format!("SELECT {name} FROM messages WHERE conversation = #1 ORDER BY seq");
    let (seqs, times) = (
        world.query::<i64>(&column("seq"), &[]),
        world.query::<i64>(&column("accepted_at"), &[]),
    );
    let mut hash_before = world.query::<Vec<u8>>(&column("hash_before"), &[])[0][..]
        .try_into()
        .unwrap();
    for (at, record) in world.records(&column("record")).into_iter().enumerate() {
        let (seq, accepted_at) = (at as u64 + 1, times[at]);
        let row = wire::Row {
            seq,
            accepted_at,
            hash_before,
            is_link: at == 0,
            record,
            ..Default::default()
        };
        let sql =
            "UPDATE messages SET seq = ?, hash_before = ? WHERE conversation = #1 AND seq = ?";
        world.tamper(sql, &[&seq, &hash_before.as_ref(), &seqs[at]]);
        hash_before = row.hash_after();
    }
    world.tamper(
        "UPDATE conversations SET last_seq = ?, hash = ? WHERE key = #1",
        &[&seqs.len(), &hash_before.as_ref()],
    );
    world.tamper(
        "UPDATE inbox SET last_seq = ? WHERE conversation = #1",
        &[&seqs.len()],
    );
}

#[tokio::test]
async fn the_server_drops_a_message() {
    let (world, ana, _ben) = four_messages().await;
    world.tamper("DELETE FROM messages WHERE seq = 3", &[]);
    assert_eq!(
        after_a_restore(&world, &ana).await,
        (
            vec!["one".into(), "three".into(), "four".into()],
            vec![Missing]
        )
    );
    let report = ana.verify(Some("@ben".into())).await.unwrap().remove(0);
    assert_eq!(
        (report.verified_through, &report.problems[0].rows),
        (2, &Some(3..=3))
    );

    cover_tracks(&world);
    assert_eq!(
        after_a_restore(&world, &ana).await.1,
        [Checkpoint, Checkpoint]
    );
    assert!(ana.verifies().await.contains(&Replaced) && !world.audit().await.is_empty());
}

#[tokio::test]
async fn the_server_holds_back_the_newest_message() {
    let (world, ana, _ben) = four_messages().await;
    world.tamper("DELETE FROM messages WHERE seq = 5", &[]);
    cover_tracks(&world);
    // A wiped device cannot know. One that saw the row can.
    assert_eq!(
        (after_a_restore(&world, &ana).await.1, ana.verifies().await),
        (vec![], vec![Missing])
    );
}

#[tokio::test]
async fn the_server_reorders_messages() {
    let (world, ana, _ben) = four_messages().await;
    for (from, to) in [(2, 99), (3, 2), (99, 3)] {
        world.tamper("UPDATE messages SET seq = ? WHERE seq = ?", &[&to, &from]);
    }
    assert!(after_a_restore(&world, &ana).await.1.contains(&BrokenOrder));
    cover_tracks(&world);
    let (texts, damage) = after_a_restore(&world, &ana).await;
    assert_eq!((texts.len(), damage), (4, vec![Checkpoint; 3]));
}

#[tokio::test]
async fn the_server_replays_a_message() {
    let (world, ana, _ben) = four_messages().await;
    world.tamper("INSERT INTO messages SELECT #1, 6, account, hash_before, accepted_at, hash_before, record, body, NULL FROM messages WHERE seq = 3", &[]);
    cover_tracks(&world);
    assert_eq!(
        after_a_restore(&world, &ana).await,
        (ana.reads("@ben").await, vec![Replayed])
    );
}

#[tokio::test]
async fn the_server_replays_a_message_that_a_restore_has_not_reached_yet() {
    let (world, ana, _ben) = four_messages().await;
    ana.counts_to("@ben", 30).await;
    world.tamper("INSERT INTO messages SELECT #1, 36, account, hash_before, accepted_at, hash_before, record, body, NULL FROM messages WHERE seq = 3", &[]);
    cover_tracks(&world);
    assert_eq!(
        after_a_restore(&world, &ana).await,
        (ana.reads("@ben").await, vec![Replayed])
    );
}

#[tokio::test]
async fn the_server_moves_a_message_to_another_chat() {
    let (world, ana, ben) = four_messages().await;
    let group = ben.founds("Other", &["ana"]).await;
    ben.tells(group, "yes").await;
    world.tamper("INSERT INTO messages SELECT #1, 6, account, id, accepted_at, hash_before, record, body, NULL FROM messages WHERE conversation = #2 AND seq = 2", &[]);
    cover_tracks(&world);
    let (texts, damage) = after_a_restore(&world, &ana).await;
    assert_eq!((&texts[4][..], damage), ("<misplaced>", vec![Misplaced]));
}

#[tokio::test]
async fn the_server_takes_a_message_from_a_removed_device() {
    let (world, ana, ben) = four_messages().await;
    let stolen = world.link(&ben, "stolen").await;
    let (thief, conversation) = (
        Thief::of(&world, &stolen).await,
        ana.chat("@ben").await.unwrap().conversation,
    );
    ben.remove_device(stolen.device()).await.unwrap();
    let sealed = thief.seal(thief.header(conversation), "send money");
    let sql = "INSERT INTO messages VALUES ( #1, 7, @ben, ?, 0, ?, ?, ?, NULL)";
    world.tamper(
        sql,
        &[
            &[0u8; 16],
            &[0u8; 32],
            &sealed.header.encode_to_vec(),
            &&sealed.body[..],
        ],
    );
    world.tamper("UPDATE conversations SET last_seq = 7", &[]);
    world.tamper("UPDATE inbox SET last_seq = 7", &[]);
    let (texts, damage) = after_a_restore(&world, &ana).await;
    assert_eq!((&texts[4][..], damage), ("<misplaced>", vec![Misplaced]));
}

#[tokio::test]
async fn the_server_forges_a_deletion() {
    let (world, ana, ben) = four_messages().await;
    let (his, one) = (
        Thief::of(&world, &ben).await,
        ana.messages("@ben").await.remove(0),
    );
    let deletion = |account, device| {
        let deletes = Some(wire::Target {
            seq: 2,
            author: account,
            id: one.id,
        });
        Some(
            his.seal(
                wire::Header {
                    account,
                    device,
                    deletes,
                    silent: Some(true),
                    ..his.header(one.conversation)
                },
                "",
            )
            .header
            .encode_to_vec(),
        )
    };
    ana.delete_for_everyone("@ben", 4).await.unwrap();
    let of_another_message = world
        .query("SELECT deletion FROM messages WHERE seq = 4", &[])
        .pop();
    // With none, in Ana's name, by another member, and with her real one for another message.
    for deletion in [
        None,
        deletion(ana.account(), ana.device()),
        deletion(ben.account(), ben.device()),
        of_another_message,
    ] {
        world.tamper(
            "UPDATE messages SET body = NULL, deletion = ? WHERE seq = 2",
            &[&deletion],
        );
        let (texts, damage) = after_a_restore(&world, &ana).await;
        assert_eq!((&texts[0][..], damage), ("<withheld>", vec![Withheld]));
    }
    assert_eq!(
        (ana.verifies().await, &ana.reads("@ben").await[0][..]),
        (vec![Withheld], "one")
    );
}

#[tokio::test]
async fn the_server_forges_a_mark() {
    let (world, ana, ben) = four_messages().await;
    let (his, one) = (
        Thief::of(&world, &ben).await,
        ana.messages("@ben").await.remove(0),
    );
    let (conversation, target) = (
        one.conversation,
        wire::Target {
            seq: 2,
            author: ana.account(),
            id: one.id,
        },
    );
    for claimed in [&ana, &ben] {
        let (account, device, kind) = (
            claimed.account(),
            claimed.device(),
            wire::MarkKind::Deleted.into(),
        );
        let mark = wire::Mark {
            until: None,
            conversation,
            account,
            device,
            target,
            kind,
            set: true,
            counter: 1,
            first_by: None,
        }
        .sign(&his.device.signing);
        world.operator.execute("DELETE FROM marks", &[]);
        world.tamper(
            "INSERT INTO marks VALUES ( @ana, #1, 2, 1, 1, ?)",
            &[&mark.encode_to_vec()],
        );
        assert_eq!(
            after_a_restore(&world, &ana).await,
            (ana.reads("@ben").await, vec![ForgedMark])
        );
    }
}

#[tokio::test]
async fn the_server_forges_a_read_marker() {
    let (world, ana, ben) = four_messages().await;
    ben.mark_read("@ana", Some(2)).await.unwrap();
    let real = world.records("SELECT marker FROM markers").remove(0);
    let mut marker = real.unverified::<wire::ReadMarker>().unwrap();
    marker.through.seq = 5;
    world.tamper(
        "UPDATE markers SET marker = ?",
        &[&wire::Signed {
            payload: marker.encode_to_vec().into(),
            ..real
        }
        .encode_to_vec()],
    );
    assert!(
        ana.messages("@ben")
            .await
            .iter()
            .all(|message| message.seen_by == Some(vec![]))
    );
    assert_eq!(ana.damage().await, [ForgedMark]);
}

#[tokio::test]
async fn the_server_omits_a_conversation() {
    let (world, ana, _ben) = four_messages().await;
    ana.tells("@ana", "a note").await;
    world.tamper("DELETE FROM inbox WHERE conversation = #2", &[]);
    assert_eq!(
        (after_a_restore(&world, &ana).await.1, ana.verifies().await),
        (vec![OmittedChat], vec![OmittedChat])
    );
}

#[tokio::test]
async fn the_server_skips_a_log_entry() {
    let (world, ana, ben) = four_messages().await;
    ben.counts_to("@ana", 3).await;
    let liar = Liar::to(&world, &ana).await;
    liar.rewrite(|_: &wire::GetLog, log| drop(log.entries.remove(1)));
    assert_eq!(refusal(ana.catch_up().await), ErrorKind::Tampered);
    // Emptied in place, it leaves a gap in the chat, which is then fetched.
    liar.rewrite(|_: &wire::GetLog, log| {
        log.entries
            .iter_mut()
            .skip(1)
            .take(1)
            .for_each(|entry| entry.what = None)
    });
    assert_eq!(ana.reads("@ben").await[4..], ["0", "1", "2"]);
}

#[tokio::test]
async fn the_server_acknowledges_a_message_in_a_place_where_it_does_not_count() {
    let (world, ana, _ben) = four_messages().await;
    let liar = Liar::to(&world, &ana).await;
    for seq in [0, 1, 3] {
        let receipts = vec![wire::Receipt {
            seq,
            ..Default::default()
        }];
        liar.answer::<wire::SendBatches>(wire::Sent {
            results: vec![wire::BatchResult {
                receipts,
                refusal: None,
            }],
        });
        assert_eq!(refusal(ana.send("@ben", "lost").await), ErrorKind::Tampered);
    }
    assert_eq!(ana.reads("@ben").await, ["one", "two", "three", "four"]);
}

#[tokio::test]
async fn the_server_claims_endless_rows() {
    let (world, ana, _ben) = four_messages().await;
    let liar = Liar::before(&world).await;
    liar.rewrite(|_: &wire::GetInbox, inbox| inbox.entries[0].last_seq = u64::MAX);
    let restored = world
        .begin_restore(Restore::new(&liar.url, ana.secret()))
        .await
        .unwrap();
    assert_eq!(
        soon(restored.history("@ben", HistoryQuery::newest(20)))
            .await
            .unwrap()
            .messages
            .len(),
        4
    );
    assert!(
        soon(restored.damage())
            .await
            .iter()
            .all(|problem| *problem == Missing)
    );
    assert!(liar.behave().len() < 100 && restored.reads("@ben").await.len() == 4);
}

#[tokio::test]
async fn the_server_shows_a_message_that_names_another_chat_and_this_ones_epoch() {
    let (world, ana, ben) = four_messages().await;
    let (thief, here) = (
        Thief::of(&world, &ben).await,
        ben.chat("@ana").await.unwrap().conversation,
    );
    thief
        .send(thief.seal(thief.header(here), "honest"))
        .await
        .unwrap();
    let astray = thief.seal(
        wire::Header {
            conversation: ConversationId::random(),
            ..thief.header(here)
        },
        "astray",
    );
    let stored: [&dyn rusqlite::ToSql; 2] = [&astray.header.encode_to_vec(), &astray.body.to_vec()];
    world.tamper(
        "UPDATE messages SET record = ?, body = ? WHERE seq = 6",
        &stored,
    );
    let (texts, damage) = after_a_restore(&world, &ana).await;
    assert_eq!((&texts[4][..], damage), ("<misplaced>", vec![Misplaced]));
}

#[tokio::test]
async fn the_server_showed_a_member_other_rows() {
    let (world, ana, ben) = four_messages().await;
    ben.counts_to("@ana", 30).await;
    let (thief, here) = (
        Thief::of(&world, &ben).await,
        ben.chat("@ana").await.unwrap().conversation,
    );
    let checkpoint = wire::Checkpoint {
        seq: 2,
        hash: heirloom_protocol::Hash::random(),
        verified_from: 1,
    };
    thief
        .send(thief.seal(
            wire::Header {
                checkpoint,
                ..thief.header(here)
            },
            "I saw otherwise",
        ))
        .await
        .unwrap();
    // She has row 2 already, and her restore gets it only after the checkpoint.
    ana.catch_up().await.unwrap();
    assert_eq!(
        (ana.damage().await, after_a_restore(&world, &ana).await.1),
        (vec![Checkpoint], vec![Checkpoint])
    );
}

#[tokio::test]
async fn the_server_numbers_a_row_as_one_that_the_device_has_set_aside() {
    let (world, ana, ben) = four_messages().await;
    let liar = Liar::to(&world, &ana).await;
    ben.tells("@ana", "five").await;
    liar.rewrite(|_: &wire::GetLog, log| {
        for entry in &mut log.entries {
            if let Some(wire::entry::What::Row(it)) = &mut entry.what {
                it.row.seq += 1 << 52;
            }
        }
    });
    ana.catch_up().await.unwrap();
    assert_eq!(ana.chat("@ben").await.unwrap().last_seq, 5);
}
