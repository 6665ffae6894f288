use serde_json::{Value, json};

use crate::stage::Stage;

fn fields(object: &Value) -> Vec<&str> {
    object
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}

#[test]
fn messages_and_chats_have_the_documented_fields() {
    let stage = Stage::with(&["ana", "ben"]);
    let group = stage
        .run("ana", &["group", "create", "Book club", "ben"])
        .one();
    assert_eq!(
        fields(&group),
        [
            "conversation",
            "title",
            "members",
            "last_seq",
            "unread",
            "last",
            "group",
            "member",
            "muted",
            "blocked",
            "unsent",
            "unsent_preview",
            "next_admin",
            "request",
            "archived",
            "invited_by",
            "picture",
            "mentioned"
        ]
    );
    let sent = stage
        .pipe("ana", &["send", "book CLUB"], b"from stdin\n")
        .one();
    assert_eq!(fields(&sent), ["conversation", "seq", "id"]);
    stage
        .run(
            "ben",
            &[
                "send",
                "Book club",
                "--reply-to",
                "2",
                "--",
                "--json is text here",
            ],
        )
        .one();
    stage.run("ben", &["read", "Book club"]).lines();
    stage.run("ana", &["star", "Book club", "2"]).lines();

    let history = stage
        .run("ana", &["history", group["conversation"].as_str().unwrap()])
        .lines();
    let names = "conversation seq id kind from from_account text sent_at accepted_at put_back_at reply_to starred seen_by unconfirmed \
                 mine edited_at reactions from_display_name mentions_me forwarded imported";
    assert_eq!(fields(&history[1]).join(" "), names);
    assert_eq!(
        (
            &history[0]["kind"],
            &history[1]["text"],
            &history[1]["seen_by"]
        ),
        (&json!("event"), &json!("from stdin\n"), &json!(["ben"]))
    );
    assert_eq!(
        (&history[2]["reply_to"], &history[2]["text"]),
        (&json!(2), &json!("--json is text here"))
    );
    assert!(
        history[1]["sent_at"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .is_ok()
    );
    assert_eq!(
        stage
            .run(
                "ana",
                &["history", "book club", "--limit", "1", "--before", "3"]
            )
            .texts(),
        stage.run("ana", &["starred"]).texts()
    );
    assert_eq!(stage.run("ana", &["inbox"]).one()["unread"], 1);
    stage
        .run("ben", &["group", "rename", "book club", "Mine"])
        .fails(1, "not_allowed", "admin");
    stage
        .run(
            "ben",
            &["delete", "book club", "2", "--for", "everyone", "--yes"],
        )
        .fails(1, "not_allowed", "for yourself");
    stage
        .run("ana", &["delete", "book club", "2", "--for", "everyone"])
        .fails(2, "usage", "--yes");
    stage.run("ana", &["history"]).fails(2, "usage", "CHAT");
}

#[test]
fn bad_messages_are_refused_with_what_to_do() {
    let stage = Stage::with(&["ana"]);
    stage
        .run("ana", &["send", "@nobody", "hi"])
        .fails(1, "unknown_name", "check the spelling");
    stage
        .run("ana", &["send", "No such group", "hi"])
        .fails(1, "not_found", "inbox");
    stage
        .pipe("ana", &["send", "@ana"], &[b'x'; 65_537])
        .fails(1, "too_large", "in parts");
    stage
        .pipe("ana", &["send", "@ana"], b"caf\xe9")
        .fails(1, "file", "UTF-8");
    stage
        .run("ana", &["send", "@ana", &stage.read("ana.code")])
        .fails(1, "contains_recovery_code", "--force");
    stage
        .run("ana", &["send", "@ana", "one", "--once", "k"])
        .one();
    stage
        .run("ana", &["send", "@ana", "two", "--once", "k"])
        .fails(1, "once_mismatch", "new key");
    stage
        .run("ana", &["send", "@ana", "hm", "--reply-to", "9"])
        .fails(1, "not_found", "history");
    assert_eq!(
        (
            stage.run("ana", &["outbox"]).lines().len(),
            stage.run("ana", &["history", "@ana"]).texts()
        ),
        (0, vec!["one".into()])
    );
}

#[test]
fn a_batch_forgives_how_it_was_saved_and_a_bad_line_refuses_all_of_it() {
    let stage = Stage::with(&["ana", "ben"]);
    let good = r#"{"chat": "@ben", "text": "one", "once": "a"}"#;
    for (bad, code, advice) in [
        (
            r#"{"chat": "@ben", "text": "two""#,
            "bad_batch",
            "line 3: EOF",
        ),
        (
            r#"{"chat": "@ben", "txt": "two"}"#,
            "bad_batch",
            "line 3: unknown field `txt`",
        ),
        (
            r#"{"chat": "@ben", "text": ""}"#,
            "bad_input",
            "line 3: the message is empty",
        ),
        (
            r#"{"chat": "@nobody", "text": "two"}"#,
            "unknown_name",
            "line 3: nobody",
        ),
    ] {
        stage
            .run(
                "ana",
                &[
                    "send",
                    "--batch",
                    stage.file("batch", format!("{good}\n\n{bad}\n")),
                ],
            )
            .fails(1, code, advice);
    }
    assert_eq!(stage.run("ben", &["inbox"]).lines().len(), 0);
    let saved =
        format!("\u{FEFF}{good}\r\n \r\n{{\"chat\": \" @ANA\", \"text\": \"two\"}}\r\n{good}");
    let sent = stage
        .pipe("ana", &["send", "--batch", "-"], saved.as_bytes())
        .lines();
    assert!(
        sent.len() == 3
            && sent[0]["id"] == sent[2]["id"]
            && sent[2]["line"] == 4
            && sent[0]["conversation"] != sent[1]["conversation"]
    );
}

#[test]
fn with_the_server_down_a_send_is_queued_and_reads_answer_from_the_device() {
    let mut stage = Stage::with(&["ana", "ben"]);
    stage.run("ana", &["send", "@ben", "A"]).one();
    assert_eq!(stage.server.take().unwrap().terminate(), Some(0));
    stage
        .run("ana", &["send", "@ben", "B"])
        .fails(3, "unreachable", "queued");
    stage
        .run("ana", &["sync"])
        .fails(3, "unreachable", "check the network");
    let history = stage.run("ana", &["history", "@ben"]);
    assert_eq!(
        (history.texts(), history.warnings()),
        (vec!["A".into()], vec!["unreachable".into()])
    );
    assert_eq!(stage.run("ana", &["outbox"]).texts(), ["B"]);
    stage.serve(&[]);
    stage.run("ana", &["send", "@ben", "C"]).one();
    assert_eq!(
        stage.run("ben", &["history", "@ana"]).texts(),
        ["A", "B", "C"]
    );
}

#[test]
fn other_peoples_text_cannot_command_the_terminal_or_pose_as_another_line() {
    let stage = Stage::with(&["ana", "eve"]);
    let nasty = "\u{1b}[2J\u{9b}31m\r\u{202E}\n    9  2026-01-01 00:00  ana: forged";
    let group = stage.run("eve", &["group", "create", nasty, "ana"]).one();
    let id = group["conversation"].as_str().unwrap();
    stage.run("eve", &["send", id, nasty]).one();
    for command in [&["inbox"][..], &["history", id], &["search", "forged"]] {
        let shown = stage.plainly("ana", command, b"").stdout;
        assert!(
            !shown.contains(['\u{1b}', '\u{9b}', '\r', '\u{202E}'])
                && !shown.contains("\n    9  2026"),
            "{shown}"
        );
    }
    let history = stage.run("ana", &["history", id]);
    assert!(history.texts() == [nasty] && !history.stdout.contains('\u{9b}'));
}

#[test]
fn ten_sends_beside_a_listener_on_one_folder_are_each_delivered_once() {
    let stage = Stage::with(&["ana", "ben"]);
    let (own, theirs) = (
        stage.start("ana", &["listen"]),
        stage.start("ben", &["listen", "--open", "@ana"]),
    );
    let ready = [&own, &theirs].map(|listener| listener.event("ready"));
    let texts: Vec<_> = (0..10).map(|number| number.to_string()).collect();
    std::thread::scope(|scope| {
        for text in &texts {
            scope.spawn(|| stage.run("ana", &["send", "@ben", text]).one());
        }
    });
    let again = stage.start(
        "ben",
        &["listen", "--after", ready[1]["cursor"].as_str().unwrap()],
    );
    let mut stored = stage.run("ben", &["history", "@ana"]).texts();
    for listener in [&own, &theirs, &again] {
        stored
            .iter()
            .for_each(|text| assert_eq!(listener.event("message")["message"]["text"], **text));
    }
    stored.sort();
    assert_eq!(stored, texts);

    stage.run("ana", &["typing", "@ben"]).lines();
    assert_eq!(theirs.event("typing")["by"], "ana");
    stage.run("ben", &["read", "@ana"]).lines();
    assert_eq!(own.until(|_| true)["event"], "seen");
    stage
        .run(
            "ana",
            &["delete", "@ben", "2", "--for", "everyone", "--yes"],
        )
        .lines();
    assert_eq!(theirs.event("deleted")["message"]["seq"], 2);
    stage.restore("thief", &["--code-file", "ben.code"]).one();
    assert_eq!(theirs.event("security")["kind"], "restored");
    assert_eq!(own.terminate(), Some(0));
}

#[test]
fn the_inbox_says_who_is_blocked() {
    let stage = Stage::with(&["ana", "ben"]);
    stage.run("ben", &["send", "@ana", "hello"]).one();
    stage.run("ana", &["contact", "block", "ben"]).one();
    assert_eq!(stage.run("ana", &["inbox"]).one()["blocked"], true);
    assert!(
        stage
            .plainly("ana", &["inbox"], b"")
            .stdout
            .contains("blocked")
    );
}

#[test]
fn an_export_names_the_zone_of_each_time() {
    let mut stage = Stage::with(&["ana"]);
    stage.run("ana", &["send", "@ana", "hello"]).one();
    stage
        .environment
        .push(("TZ", "CET-1CEST,M3.5.0,M10.5.0/3".into()));
    stage.run("ana", &["export", "--to", "out"]).one();
    let chat = std::fs::read_dir(stage.path("out"))
        .unwrap()
        .next()
        .unwrap();
    let text = std::fs::read_to_string(chat.unwrap().path().join("messages.txt")).unwrap();
    assert!(
        text.contains(" CET  ana: hello") || text.contains(" CEST  ana: hello"),
        "{text}"
    );
}
