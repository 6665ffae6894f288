//! Every reader of another messenger's export, and the zip around it.
//!
//! The first byte chooses a start that takes the input past the recognition of its source.

#![no_main]

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use heirloom_import::{DateOrder, Export, InMemory, Item, LONGEST_TEXT, Options, Survey};

const STARTS: [(&str, &str); 8] = [
    ("_chat.txt", ""),
    (
        "_chat.txt",
        "30/06/23, 9:14 pm - A: a.jpg (file attached)\n1/7/23, ",
    ),
    ("_chat.txt", "[1402/4/9, 21:14:05] A: "),
    (
        "result.json",
        r#"{"chats":{"list":[{"messages":[{"date_unixtime":"1","text":"#,
    ),
    (
        "result.json",
        r#"{"messages":[{"date":"2020-01-01T00:00:00","file":"#,
    ),
    (
        "message_1.json",
        r#"{"messages":[{"sender_name":"A","timestamp_ms":1600000000000,"content":"#,
    ),
    (
        "messages.jsonl",
        r#"{"conversation":"c","id":"1","kind":"text","sent_at":"2020-01-01T00:00:00Z","text":"#,
    ),
    ("a.zip", ""),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, rest)) = input.split_first() else {
        return;
    };
    let (name, start) = STARTS[usize::from(choice) % STARTS.len()];
    let files = InMemory::default().with(name, [start.as_bytes(), rest].concat());
    let Ok(export) = Export::open(Arc::new(files)) else {
        return;
    };
    let options = Options {
        date_order: (choice >= 128).then_some(DateOrder::MonthDayYear),
        time_zone: Some("-03:30".into()),
        ..Options::new(UNIX_EPOCH + Duration::from_secs(1_770_000_000))
    };
    let mut survey = Survey::default();
    let mut keys = HashSet::new();
    for item in export.read(&options).unwrap().map_while(Result::ok) {
        match &item {
            Item::Message(message) => {
                assert!(keys.insert(message.key) && message.at >= 0);
                assert!(message.text.len() <= LONGEST_TEXT && !message.author.is_empty());
            }
            Item::Skipped(_) => {}
            Item::End(_) => keys.clear(),
        }
        survey.add(item);
    }
});
