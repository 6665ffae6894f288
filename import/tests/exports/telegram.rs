//! Telegram's JSON, of one chat and of an account.

use heirloom_import::{Options, Skip};
use serde_json::{Value, json};

use crate::reading::{file, only, options, read, read_with, time};

fn message(id: u64, from: &str, more: Value) -> Value {
    let mut message = json!({
        "id": id, "type": "message", "date": "2023-06-30T12:00:00",
        "date_unixtime": (1_688_119_200 + id).to_string(),
        "from": from, "from_id": format!("user{}", from.len()), "text": "",
    });
    for (key, value) in more.as_object().unwrap() {
        message[key] = value.clone();
    }
    message
}

pub fn one_chat() -> String {
    let pieces = json!(["a ", {"type": "bold", "text": "}\"]"}, " ",
        {"type": "text_link", "text": "site", "href": "https://example.org"}]);
    let reactions =
        json!([{"type": "emoji", "count": 3, "emoji": "👍", "recent": [{"from": "Bo"}]}]);
    let poll = json!({"question": "When?", "answers": [{"text": "Now", "voters": 2}]});
    let messages = [
        message(1, "Ann", json!({"text": pieces, "reactions": reactions})),
        message(2, "Bo", json!({"type": "service", "action": "phone_call"})),
        message(
            3,
            "Bo",
            json!({"text": "yes", "reply_to_message_id": 1, "photo": "photos/1.jpg"}),
        ),
        message(
            4,
            "Bo",
            json!({"file": "(File not included.)", "file_name": "a.pdf"}),
        ),
        message(
            5,
            "Ann",
            json!({"poll": poll, "from": null, "forwarded_from": "News"}),
        ),
        message(
            6,
            "Ann",
            json!({"text": "x", "reply_to_message_id": 1, "reply_to_peer_id": "c"}),
        ),
        message(7, "Ann", json!({"text": "never", "date_unixtime": "soon"})),
    ];
    json!({"name": "Ann", "type": "personal_chat", "id": 3, "messages": messages}).to_string()
}

#[test]
fn a_chat_brings_its_texts_replies_reactions_and_files() {
    let read = only(file("result.json", one_chat()).with("photos/1.jpg", "a"));
    let expected = [
        "2023-06-30 10:00:01 Ann: a }\"] site (https://example.org)",
        "2023-06-30 10:00:03 Bo: yes",
        "2023-06-30 10:00:04 Bo: ",
        "2023-06-30 10:00:05 Deleted account: When?\n- Now (2)",
        "2023-06-30 10:00:06 Ann: x",
    ];
    assert_eq!(read.lines(), expected);
    assert_eq!(read.files(), [("1.jpg", true), ("a.pdf", false)]);
    assert_eq!(read.skipped, [Skip::Notice, Skip::Unreadable]);
    let [first, reply, _, poll, elsewhere] = &read.messages[..] else {
        panic!()
    };
    assert_eq!(
        (reply.reply_to, elsewhere.reply_to),
        (Some(first.key), None)
    );
    assert_eq!((first.is_mine, reply.is_mine), (false, true));
    assert_eq!(
        (first.reactions[0].count, &*first.reactions[0].by[0]),
        (3, "Bo")
    );
    assert_eq!(poll.forwarded_from.as_deref(), Some("News"));
}

#[test]
fn an_old_export_is_read_in_the_given_zone_with_its_fields_in_any_order() {
    let text = r#"{"messages": [{"date": "2019-07-01T12:00:00", "from": "A", "text": "x"}],
        "name": "Late"}"#;
    let options = Options {
        time_zone: Some("America/New_York".into()),
        ..options()
    };
    let chats = read_with(file("old.json", text), &options).unwrap();
    assert_eq!(time(&chats[0].messages[0]), "2019-07-01 16:00:00");
    assert_eq!(chats[0].chat.title, "Late");
}

pub fn account() -> String {
    let said = |text: &str| [message(1, "Ann", json!({ "text": text }))];
    let list = json!([
        {"type": "saved_messages", "id": 1, "messages": said("note")},
        {"name": "Broken", "id": 2, "messages": "none"},
        {"name": "Club", "id": 3, "messages": said("hello")},
    ]);
    let left = json!([{"name": "Old", "id": 4, "messages": said("the very last")}]);
    json!({"personal_information": {"user_id": 3}, "contacts": {"list": [{"name": "x"}]},
        "chats": {"list": list}, "left_chats": {"list": left}})
    .to_string()
}

#[test]
fn an_accounts_damaged_chat_is_named_and_the_others_are_read() {
    // An export that somebody sent as a file is no chat of this one.
    let files = file("result.json", account()).with("chats/chat_1/files/result.json", one_chat());
    let chats = read(files).unwrap();
    let titles = Vec::from_iter(
        chats
            .iter()
            .map(|it| (&*it.chat.title, it.chat.damage.is_some())),
    );
    let expected = [
        ("Saved messages", false),
        ("Broken", true),
        ("Club", false),
        ("Old", false),
    ];
    assert_eq!(titles, expected);
    assert!(chats[2].messages[0].is_mine);

    let whole = account();
    let chats = read(file("result.json", &whole[..whole.find("very").unwrap()])).unwrap();
    assert_eq!(chats[2].texts(), ["hello"]);
    assert_eq!(chats[3].chat.title, "Old");
    assert!(chats[3].damage().contains("breaks off"));
}

#[test]
fn no_cut_of_a_document_passes_for_the_whole() {
    let whole = account();
    for length in 0..whole.len() {
        let chats = read(file("result.json", &whole[..length])).unwrap();
        assert!(
            chats.last().unwrap().damage().contains("breaks off"),
            "{length}"
        );
    }
}
