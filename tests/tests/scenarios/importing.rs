//! Imported chats: their times, later exports, restores and sharing, and what a claim cannot do.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use heirloom_client_core::*;
use heirloom_protocol::{Clock, SECOND, wire};
use heirloom_tests::{media::has, *};

use crate::{
    photos::photo,
    push::{endpoint, push_service, world_that_pushes_to_loopback},
};

/// Noon on a day of June 2021, in UTC.
fn june(day: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_622_462_400 + day * 86_400)
}

/// A WhatsApp line for each of these days, which says its number.
fn days(days: impl IntoIterator<Item = u64>) -> String {
    let line = |day: u64| {
        let author = ["Mum", "ben"][day as usize % 2];
        format!("{day:02}/06/2021, 12:00 - {author}: day {day}\n")
    };
    days.into_iter().map(line).collect()
}

fn texts(days: impl IntoIterator<Item = u64>) -> Vec<String> {
    days.into_iter().map(|day| format!("day {day}")).collect()
}

/// All in one folder, since an export's files lie beside it.
fn save(world: &World, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = world.path(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

async fn imports(phone: &Phone, world: &World, name: &str, text: &str) -> ImportedChat {
    let import = Import::new(save(world, name, text)).time_zone("UTC");
    let import = import.date_order(DateOrder::DayMonthYear);
    phone.import(import, |_| {}).await.unwrap().remove(0)
}

/// The chat read in pages of two, from its end and from its start.
async fn assert_pages_as(phone: &Phone, chat: ConversationId, expected: &[String]) {
    let mut backwards: Vec<Message> = Vec::new();
    loop {
        let mut query = HistoryQuery::newest(2);
        if let Some(oldest) = backwards.first() {
            query = query.before(oldest.seq.unwrap());
        }
        let page = phone.history(chat, query).await.unwrap().messages;
        if page.is_empty() {
            break;
        }
        backwards.splice(..0, page);
    }
    let mut forwards = vec![backwards[0].clone()];
    while forwards.len() < backwards.len() {
        let query = HistoryQuery::after(forwards.last().unwrap().seq.unwrap(), 2);
        let page = phone.history(chat, query).await.unwrap().messages;
        assert!(!page.is_empty());
        forwards.extend(page);
    }
    assert_eq!(forwards, backwards);
    assert_eq!(
        Vec::from_iter(forwards.iter().filter_map(Message::text)),
        expected
    );
}

async fn assert_dated_in_june(phone: &Phone, chat: ConversationId) {
    let found = Search::new("day").after(june(4)).before(june(6));
    let hits = phone.search(found).await.unwrap().hits;
    let found = hits.iter().filter_map(|hit| hit.message.text());
    assert_eq!(Vec::from_iter(found), ["day 5", "day 4"]);
    let first = phone.message_at(chat, june(3)).await.unwrap().unwrap();
    assert_eq!(
        (first.text(), first.accepted_at),
        (Some("day 3"), Some(june(3)))
    );
}

#[tokio::test]
async fn an_imported_chat_keeps_its_times_and_survives_a_wipe() {
    let (world, [ana, _]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "today").await;
    save(&world, "IMG-1.jpg", photo(1));
    save(&world, "cut.jpg", [0xff, 0xd8, 0xff, 0xe0]);
    let files = "01/06/2021, 10:00 - Mum: IMG-1.jpg (file attached)\nthe lake\n\
        01/06/2021, 10:00 - Mum: cut.jpg (file attached)\nunsafe\n";
    let code = format!("01/06/2021, 11:00 - Mum: {}\n", ana.code);
    let export = [files, &code, &days(1..=30)].concat();
    let report = imports(&ana, &world, "Family.txt", &export).await;
    assert_eq!(
        (report.messages, report.files, report.files_lacking),
        (32, 1, 1)
    );
    assert_eq!(report.skipped["contains_recovery_code"], 1);
    let chat = report.conversation.unwrap();
    let before = ana.messages(chat).await;

    let ana = world.restore(&ana.is_lost().await).await;
    assert_eq!(ana.messages(chat).await, before);
    let inbox = ana.inbox().await.unwrap();
    let listed = inbox.iter().map(|chat| (&*chat.title, chat.unread));
    assert_eq!(Vec::from_iter(listed), [("ben", 0), ("Family", 0)]);
    assert_eq!(inbox[1].last.as_ref().unwrap().accepted_at, Some(june(30)));
    assert_dated_in_june(&ana, chat).await;
    let picture = ana.opens(chat, 2).await.unwrap();
    assert!(picture.len() > 1000 && !has(&picture, media::PLACE));
    let lacking = before[1].imported.as_ref().unwrap().lacking_file.as_deref();
    assert_eq!(
        (before[1].text(), lacking),
        (Some("unsafe"), Some("cut.jpg"))
    );
    assert_eq!(ana.verifies().await, []);
}

#[tokio::test]
async fn a_newcomer_reads_it_in_order_and_later_exports_alert_nobody() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let first = imports(&ana, &world, "Family.txt", &days(4..=6)).await;
    let chat = first.conversation.unwrap();
    let share = GroupChange::AddWithHistory(vec!["ben".into()]);
    ana.change_group(chat, share).await.unwrap();
    ben.tells(chat, "I remember").await;
    assert_eq!(ben.reads(chat).await[..3], texts(4..=6));

    // Another device imports an export that reaches further both ways.
    let laptop = world.link(&ana, "laptop").await;
    let mention = "09/06/2021, 13:00 - Mum: @ben\n";
    let later = imports(&laptop, &world, "Family.txt", &(days(1..=9) + mention)).await;
    assert_eq!(
        (later.conversation, later.messages, later.already_there),
        (Some(chat), 7, 3)
    );

    let alerts = ben.notifications(Duration::from_secs(60)).await;
    assert!(alerts.unwrap().is_empty());
    let expected = [texts(1..=9), vec!["@ben".into(), "I remember".into()]].concat();
    let restored = world.restore(&ben.code).await;
    for phone in [&ana, &ben, &restored] {
        assert_eq!(phone.reads(chat).await, expected);
        assert_pages_as(phone, chat, &expected).await;
        assert_dated_in_june(phone, chat).await;
    }
    let seen = ben.chat(chat).await.unwrap();
    assert_eq!((seen.unread, seen.is_mentioned), (0, false));
    assert_eq!(seen.last.unwrap().text(), Some("I remember"));

    // The export names ben, but ana signed it.
    let claimed = ben.messages(chat).await.remove(0);
    assert_eq!(claimed.imported.unwrap().author, "ben");
    assert_eq!(
        (&*claimed.from.unwrap().name, claimed.is_mine),
        ("ana", false)
    );
    let by_ben = ben.search(Search::new("").by("ben")).await.unwrap().hits;
    assert_eq!(by_ben.len(), 1);
    assert!(
        ben.search(Search::new("day").by("ana"))
            .await
            .unwrap()
            .hits
            .is_empty()
    );
    assert_eq!(
        refusal(ana.edit(chat, 2, "other words").await),
        ErrorKind::NotAllowed
    );
}

#[tokio::test]
async fn the_server_wakes_nobody_for_an_import() {
    let (world, [ana, ben]) = world_that_pushes_to_loopback().await;
    let chat = imports(&ana, &world, "A.txt", &days(1..=2))
        .await
        .conversation
        .unwrap();
    let add = GroupChange::Add(vec!["ben".into()]);
    ana.change_group(chat, add).await.unwrap();
    let (url, mut wake_ups) = push_service().await;
    ben.set_push(endpoint(&format!("{url}/ben"))).await.unwrap();
    ana.set_push(endpoint(&format!("{url}/ana"))).await.unwrap();
    imports(&ana, &world, "A.txt", &days(1..=4)).await;
    ben.tells(chat, "news").await;
    assert_eq!(wake_ups.recv().await.unwrap().path, "/ana");
}

#[tokio::test]
async fn a_claim_counts_only_from_the_founder_of_an_imported_chat() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let ordinary = ben.founds("Club", &["ana"]).await;
    ana.tells(ordinary, "first").await;
    let imported = imports(&ana, &world, "A.txt", &days(1..=2))
        .await
        .conversation
        .unwrap();
    let add = GroupChange::Add(vec!["ben".into()]);
    ana.change_group(imported, add).await.unwrap();
    ben.catch_up().await.unwrap();
    let forger = Thief::of(&world, &ben).await;

    for chat in [ordinary, imported] {
        for tells_server in [false, true] {
            let header = wire::Header {
                imported: Some(tells_server),
                ..forger.header(chat)
            };
            let body = wire::Body {
                composed_at: 1_000_000,
                content: Some(wire::body::Content::Text(format!("forged {tells_server}"))),
                imported: Some(wire::Imported {
                    author: "ana".into(),
                    is_late: Some(true),
                    ..Default::default()
                }),
                ..Default::default()
            };
            let key = &forger.epoch_keys[&header.epoch];
            forger
                .send(key.seal_message(header, &body, &forger.device))
                .await
                .unwrap();
        }
        // One is an ordinary message of ben's. The other woke nobody, and is not shown.
        let last = ana.messages(chat).await.pop().unwrap();
        assert_eq!((last.text(), &last.imported), (Some("forged false"), &None));
        assert!(last.accepted_at > Some(june(30)));
        assert!(!ana.reads(chat).await.contains(&"forged true".into()));
        assert_eq!(ana.chat(chat).await.unwrap().unread, 1);
    }
}

#[tokio::test]
async fn a_later_export_finds_its_own_group_and_no_other() {
    let (world, [ana]) = World::with(["ana"]).await;
    let group = async |name: &str, text: &str| {
        let report = imports(&ana, &world, name, text).await;
        (report.conversation.unwrap(), report.messages)
    };
    let (family, _) = group("Family.txt", &days(1..=10)).await;
    let renamed = days(3..=12).replace("Mum", "Mother");
    assert_eq!(group("Kin.txt", &renamed).await, (family, 2));
    assert_eq!(group("Kin.txt", &days(20..=21)).await, (family, 2));

    let other_words = days(1..=10).replace("day", "night");
    assert_ne!(group("Kin.txt", &other_words).await.0, family);
    // One person sent the same greeting to two chats.
    let greeting = "25/12/2021, 09:00 - Ana: Merry Christmas\n";
    assert_ne!(
        group("Bo.txt", greeting).await.0,
        group("Cy.txt", greeting).await.0
    );
}

#[tokio::test]
async fn a_file_that_comes_later_takes_its_place_and_what_was_deleted_stays_so() {
    let (world, [ana]) = World::with(["ana"]).await;
    let export = |file: &str| {
        format!(
            "{}01/06/2021, 12:00 - Mum: {file}\n{}",
            days([1]),
            days(1..=3)
        )
    };
    let chat = imports(&ana, &world, "A.txt", &export("<Media omitted>")).await;
    let chat = chat.conversation.unwrap();
    ana.delete_for_me(chat, 5).await.unwrap();
    ana.delete_for_everyone(chat, 6).await.unwrap();

    save(&world, "plan.txt", "step one");
    let with_file = export("plan.txt (file attached)\nthe plan");
    let later = imports(&ana, &world, "A.txt", &with_file).await;
    assert_eq!((later.messages, later.files), (0, 1));
    assert_eq!(imports(&ana, &world, "A.txt", &with_file).await.files, 0);
    for phone in [&ana, &world.restore(&ana.code).await] {
        assert_eq!(phone.reads(chat).await, ["day 1", "the plan", "day 1"]);
        let seq = phone.messages(chat).await[1].seq.unwrap();
        assert_eq!(phone.opens(chat, seq).await.unwrap(), b"step one");
    }
}

#[tokio::test]
async fn replies_and_reactions_come_along_even_across_exports() {
    let (world, [ana]) = World::with(["ana"]).await;
    let asked = r#"{"id": 1, "date_unixtime": "1600000000", "from": "Bo", "text": "tea?",
        "reactions": [{"emoji": "👍", "count": 3, "recent": [{"from": "ana"}]}]}"#;
    let answer = |id: u64| {
        format!(
            r#"{{"id": {id}, "date_unixtime": "160000000{id}", "from": "Cy", "text": "yes",
            "reply_to_message_id": 1}}"#
        )
    };
    for messages in [
        format!("{asked}, {}", answer(2)),
        format!("{asked}, {}", answer(3)),
    ] {
        let export = format!(r#"{{"name": "Tea", "id": 7, "messages": [{messages}]}}"#);
        imports(&ana, &world, "result.json", &export).await;
    }
    ana.react("Tea", 2, Some("👍")).await.unwrap();
    let messages = ana.messages("Tea").await;
    let answered = messages.iter().map(|message| message.reply_to);
    assert_eq!(Vec::from_iter(answered), [None, Some(2), Some(2)]);
    // The claimed reaction of someone called ana is kept apart from the one that ana signed.
    let claimed = &messages[0].imported.as_ref().unwrap().reactions[0];
    assert_eq!((claimed.count, &claimed.by), (3, &vec!["ana".to_owned()]));
    assert_eq!(messages[0].reactions[0].by.len(), 1);
}

#[tokio::test]
async fn a_rollback_keeps_the_original_times_and_does_not_tell_them_to_the_server() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let backup = world.back_up().await;
    let chat = imports(&ana, &world, "A.txt", &days(3..=6))
        .await
        .conversation
        .unwrap();
    imports(&ana, &world, "A.txt", &days(1..=6)).await;
    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    assert_eq!(
        imports(&ana, &world, "A.txt", &days(1..=7)).await.messages,
        1
    );

    for phone in [&ana, &world.restore(&ana.code).await] {
        assert_pages_as(phone, chat, &texts(1..=7)).await;
        assert_dated_in_june(phone, chat).await;
    }
    let records = world.records("SELECT record FROM messages");
    let carriers = records
        .iter()
        .filter_map(heirloom_protocol::message::unverified_carrier);
    let stated = Vec::from_iter(carriers.map(|carrier| carrier.first_accepted_at.unwrap()));
    assert!(stated.len() == 6 && stated.iter().all(|micros| *micros > 1_700_000_000_000_000));
}

#[tokio::test]
async fn deleting_what_was_imported_counts_as_deleting_the_past() {
    let (world, [ana]) = World::with(["ana"]).await;
    let chat = imports(&ana, &world, "A.txt", &days([1; 101]))
        .await
        .conversation
        .unwrap();
    for seq in 2..102 {
        ana.delete_for_everyone(chat, seq).await.unwrap();
    }
    assert_eq!(
        refusal(ana.delete_for_everyone(chat, 102).await),
        ErrorKind::NeedsProof
    );
}

#[tokio::test]
async fn with_the_server_away_a_dry_run_works_and_an_import_waits() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    imports(&ana, &world, "A.txt", &days(13..=14)).await;
    let import = Import::new(save(&world, "A.txt", days(13..=15))).time_zone("UTC");
    world.stop().await;
    let preview = ana.import(import.clone().dry_run(), |_| {}).await.unwrap();
    assert_eq!((preview[0].messages, preview[0].already_there), (1, 2));
    assert_eq!(
        refusal(ana.import(import.clone(), |_| {}).await),
        ErrorKind::Unreachable
    );
    world.start().await;
    let mut steps = Vec::new();
    ana.import(import, |it| steps.push((it.done, it.total)))
        .await
        .unwrap();
    assert_eq!(steps, [(3, 0), (3, 3)]);
    assert_eq!(ana.reads("A").await, texts(13..=15));
}

#[tokio::test]
async fn an_import_waits_out_the_servers_limit_on_its_rate() {
    let ahead = Arc::new(AtomicI64::new(0));
    let configure = |config: &mut heirloom_server::Config| {
        let ahead = ahead.clone();
        config.rate_limits = true;
        config.set_clock(Clock::new(move || {
            Clock::default().now() + ahead.load(Ordering::Relaxed)
        }));
    };
    let (world, [ana]) = World::configured(configure).await.and(["ana"]).await;
    let import = Import::new(save(&world, "A.txt", days(13..=15)));
    // A burst is worth 30 seconds, so a request from 40 seconds ahead uses it up, and 10 more.
    ahead.store(40 * SECOND, Ordering::Relaxed);
    ana.catch_up().await.unwrap();
    ahead.store(0, Ordering::Relaxed);
    assert_eq!(refusal(ana.catch_up().await), ErrorKind::TooManyTries);
    assert_eq!(ana.import(import, |_| {}).await.unwrap()[0].messages, 3);
}

#[tokio::test]
async fn clearing_a_chat_hides_what_was_imported_and_not_what_is_imported_later() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let chat = imports(&ana, &world, "A.txt", &days(3..=4))
        .await
        .conversation
        .unwrap();
    let share = GroupChange::AddWithHistory(vec!["ben".into()]);
    ana.change_group(chat, share).await.unwrap();
    ben.catch_up().await.unwrap();
    ben.clear(chat).await.unwrap();
    imports(&ana, &world, "A.txt", &days(2..=5)).await;
    for phone in [&ben, &world.restore(&ben.code).await] {
        assert_eq!(phone.reads(chat).await, texts([2, 5]));
    }
}
