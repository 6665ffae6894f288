//! Heirloom's own export. That it comes back whole is tested with the command that writes it.

use heirloom_import::{Skip, Source};

use crate::reading::{file, only};

pub const LINES: &str = r#"{"conversation":"c","seq":1,"id":"1","kind":"event","sent_at":"2025-01-01T00:00:00Z"}
{"conversation":"c","seq":2,"id":"2","kind":"file","from":"ann","from_account":"a","text":"look","sent_at":"2025-01-01T00:01:00Z","file":{"name":"a.txt","path":"files/a.txt"}}
{"conversation":"c","seq":3,"id":"3","kind":"text","from":"ann","from_account":"a","text":"hi","reply_to":2,"sent_at":"2025-01-02T00:00:00Z","imported":{"source":"telegram","author":"Mum","at":"2015-01-01T00:00:00Z"}}
{"conversation":"c","seq":4,"id"
"#;

#[test]
fn a_message_that_was_imported_before_keeps_its_first_claim() {
    let files = file("Us 1/messages.jsonl", LINES)
        .with(
            "Us 1/chat.json",
            r#"{"title": "Us", "last": {"from_account": "a"}}"#,
        )
        .with(
            "Us 1/messages.txt",
            "    2  2025-01-01 00:01 UTC  ann: look",
        )
        .with("Us 1/files/a.txt", "30/06/23, 10:00 - Eve: an attachment");
    let read = only(files);
    assert_eq!(read.chat.title, "Us");
    assert_eq!(
        read.lines(),
        [
            "2025-01-01 00:01:00 ann: look",
            "2015-01-01 00:00:00 Mum: hi"
        ]
    );
    assert_eq!(read.messages[1].source, Source::Telegram);
    assert_eq!(read.messages[1].reply_to, Some(read.messages[0].key));
    assert_eq!(read.files(), [("a.txt", true)]);
    assert_eq!(read.skipped, [Skip::Notice, Skip::Unreadable]);
}
