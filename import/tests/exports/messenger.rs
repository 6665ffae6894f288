//! Both of Messenger's downloads.

use heirloom_import::Skip;
use serde_json::{Value, json};

use crate::reading::{entry, file, only, read, zip};

/// As Facebook writes it.
fn garbled(text: &str) -> String {
    text.bytes().map(char::from).collect()
}

fn said(second: u64, text: &str) -> Value {
    json!({"sender_name": garbled("Zoë"), "timestamp_ms": 1_600_000_000_000 + second * 1000,
        "content": garbled(text)})
}

fn part(messages: &[Value]) -> String {
    json!({"participants": [], "messages": messages, "title": garbled("Café"),
        "thread_path": "inbox/cafe_1"})
    .to_string()
}

pub fn newest_part() -> String {
    let mut album = said(4, "two");
    album["photos"] = json!([{"uri": "top/inbox/cafe_1/photos/a.jpg"}, {"uri": "top/b.jpg"}]);
    album["reactions"] = json!([{"reaction": garbled("❤"), "actor": "A"},
        {"reaction": garbled("❤"), "actor": "B"}]);
    let mut unsent = said(5, "oops");
    unsent["is_unsent"] = true.into();
    part(&[unsent, album, said(3, "later"), said(3, "earlier")])
}

#[test]
fn the_parts_of_a_chat_are_joined_oldest_first_across_zips() {
    let first = zip(&[
        entry("top/inbox/cafe_1/message_1.json", newest_part()),
        entry(
            "top/inbox/cafe_1/message_10.json",
            part(&[said(1, "привет 😀")]),
        ),
        entry("top/ads/interests.json", r#"{"topics": []}"#),
    ]);
    let second = zip(&[
        entry(
            "top/inbox/cafe_1/message_2.json",
            part(&[said(2, "middle")]),
        ),
        entry("top/inbox/cafe_1/photos/a.jpg", "a"),
    ]);
    let read = only(file("facebook-1.zip", first).with("facebook-2.zip", second));
    assert_eq!(read.chat.title, "Café");
    assert_eq!(read.lines()[0], "2020-09-13 12:26:41 Zoë: привет 😀");
    assert_eq!(read.texts()[1..], ["middle", "earlier", "later", "two", ""]);
    assert_eq!(read.files(), [("a.jpg", true), ("b.jpg", false)]);
    assert_eq!(read.messages[4].reactions[0].by, ["A", "B"]);
    assert_eq!(read.skipped, [Skip::Deleted]);
}

#[test]
fn a_chats_own_folder_is_enough() {
    let read = only(file("message_1.json", newest_part()).with("photos/a.jpg", "a"));
    assert_eq!(read.files()[0], ("a.jpg", true));
}

#[test]
fn encrypted_chats_are_repaired_only_where_they_are_garbled() {
    let texts = [
        "café".into(),
        garbled("café"),
        "Ã is a letter".into(),
        "é 😀".into(),
    ];
    let messages = texts.map(|text: String| {
        json!({"senderName": "A", "timestamp": 1_600_000_000_000_u64, "text": text,
            "media": [{"uri": "./media/p.jpg"}]})
    });
    let text = json!({"participants": ["A"], "threadName": "A", "messages": messages});
    let read = only(file("m/a_1.json", text.to_string()).with("m/media/p.jpg", "a"));
    assert_eq!(read.texts(), ["café", "café", "Ã is a letter", "é 😀"]);
    assert_eq!(read.files()[0], ("p.jpg", true));
}

#[test]
fn a_file_too_large_to_hold_is_still_turned_round() {
    let filler = "x".repeat(60_000);
    let messages = Vec::from_iter((0..150).rev().map(|n| said(n, &format!("{n:03}{filler}"))));
    let read = only(file("message_1.json", part(&messages)));
    let numbers = Vec::from_iter(
        read.texts()
            .iter()
            .map(|it| it[..3].parse::<u64>().unwrap()),
    );
    assert_eq!(numbers, Vec::from_iter(0..150));
}

#[test]
fn a_damaged_chat_is_named_by_its_folder() {
    let files = file("inbox/ann_1/message_1.json", "\0\0\0")
        .with("inbox/cafe_1/message_1.json", newest_part());
    let chats = read(files).unwrap();
    assert_eq!(chats[0].chat.title, "ann_1");
    assert!(chats[0].damage().contains("inbox/ann_1/message_1.json"));
    assert_eq!(chats[1].messages.len(), 4);
}

#[test]
fn a_time_in_seconds_is_not_taken_for_one_in_1970() {
    let mut wrong = said(2, "when?");
    wrong["timestamp_ms"] = 1_600_000_000.into();
    let read = only(file("message_1.json", part(&[wrong, said(1, "now")])));
    assert_eq!(
        (read.texts(), &*read.skipped),
        (vec!["now"], &[Skip::Unreadable][..])
    );
}
