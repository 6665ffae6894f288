use std::fs;

use serde_json::{Value, json};

use crate::stage::{PASSPHRASE, Stage};

#[test]
fn a_file_is_sent_with_a_caption_and_saved_twice() {
    let stage = Stage::with(&["ana", "ben"]);
    let sent = stage.run(
        "ana",
        &[
            "send",
            "@ben",
            "the plan",
            "--file",
            stage.file("plan.pdf", "step one"),
            "--original",
        ],
    );
    assert_eq!(
        (&sent.one()["seq"], sent.warnings()),
        (&json!(2), vec!["original".into()])
    );
    let message = stage.run("ben", &["history", "@ana"]).one();
    let file = json!({"name": "plan.pdf", "size": 8, "content_type": "application/pdf", "width": null,
        "height": null, "album": null, "voice_ms": null});
    assert_eq!(
        (&message["kind"], &message["text"], &message["file"]),
        (&json!("file"), &json!("the plan"), &file)
    );
    for name in ["plan.pdf", "plan (2).pdf"] {
        let path = stage
            .run("ben", &["save", "@ana", "2", "--to", "new/folder"])
            .one()["path"]
            .as_str()
            .unwrap()
            .to_owned();
        assert!(path.ends_with(name) && fs::read(path).unwrap() == b"step one");
    }
    stage
        .run("ana", &["send", "@ben", "--file", "missing"])
        .fails(1, "file", "check the path");
    stage
        .run("ana", &["send", "@nobody", "--file", "plan.pdf"])
        .fails(1, "unknown_name", "spelling");
    stage
        .run(
            "ana",
            &[
                "send",
                "@ben",
                "--file",
                stage.file("cut.jpg", [0xff, 0xd8, 0xff, 0xe0]),
            ],
        )
        .fails(1, "cannot_strip", "--original");
    stage.run("ana", &["send", "@ben", "only text"]).one();
    stage
        .run("ben", &["save", "@ana", "3"])
        .fails(1, "not_found", "has no file");
    assert_eq!(
        fs::read_dir(stage.path("ana/device.spool"))
            .unwrap()
            .count(),
        1,
        "it keeps the sealed file"
    );
}

#[test]
fn a_file_queued_with_the_server_down_goes_out_with_the_next_send() {
    let mut stage = Stage::with(&["ana", "ben"]);
    stage.server = None;
    stage
        .run("ana", &["send", "@ben", "--file", stage.file("empty", "")])
        .fails(3, "unreachable", "queued");
    stage.serve(&[]);
    stage.run("ana", &["send", "@ana", "another chat"]).one();
    assert_eq!(
        stage.run("ben", &["history", "@ana"]).one()["file"]["size"],
        0
    );
}

#[test]
fn an_export_has_text_json_and_files_and_nothing_that_was_deleted() {
    let stage = Stage::with(&["ana"]);
    let id = stage.run("ana", &["group", "create", "../Trip"]).one()["conversation"]
        .as_str()
        .unwrap()
        .to_owned();
    for text in ["kept", "secret one", "secret two"] {
        stage.run("ana", &["send", &id, text]).one();
    }
    stage
        .run(
            "ana",
            &["send", &id, "--file", stage.file("map.txt", "north")],
        )
        .one();
    for (seq, whom) in [("3", "me"), ("4", "everyone")] {
        stage
            .run("ana", &["delete", &id, seq, "--for", whom, "--yes"])
            .lines();
    }
    stage
        .restore("new", &["--code-file", "ana.code", "--shallow"])
        .one();
    assert_eq!(
        stage.run("new", &["export", "--to", "out"]).one(),
        json!({"path": "out", "chats": 1, "messages": 4, "files": 1, "files_lacking": 0})
    );
    let read = |name: &str| stage.read(&format!("out/_Trip {}/{name}", &id[..8]));
    let (text, lines) = (read("messages.txt"), read("messages.jsonl"));
    assert!(
        text.contains("ana: kept")
            && text.contains("files/map.txt")
            && !(text + &lines).contains("secret")
    );
    let last: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    assert_eq!(read(last["file"]["path"].as_str().unwrap()), "north");
    stage
        .run("new", &["export", "--to", "out"])
        .fails(1, "file", "not empty");

    // The store is there, and has lost the file.
    fs::remove_dir_all(stage.path("server/blobs")).unwrap();
    fs::create_dir(stage.path("server/blobs")).unwrap();
    fs::remove_dir_all(stage.path("new/device.cache")).unwrap();
    stage.run("new", &["export", "--to", "damaged"]).fails(
        4,
        "damaged",
        "1 file lacking, and the rest is written",
    );
    assert_eq!(
        stage
            .run("new", &["export", "--to", "offline", "--offline"])
            .warnings(),
        ["incomplete"]
    );
}

#[test]
fn each_file_is_sent_and_one_that_a_glob_made_the_caption_is_refused() {
    let stage = Stage::with(&["ana"]);
    let (a, b) = (stage.file("a.txt", "one"), stage.file("b.txt", "two"));
    stage
        .run("ana", &["send", "@ana", "--file", a, b])
        .fails(1, "bad_input", "--file before each");
    stage
        .run("ana", &["send", "@ana", "--file", a, "--file", "missing"])
        .fails(1, "file", "missing");

    let both = [
        "send", "@ana", "both", "--file", a, "--file", b, "--once", "key",
    ];
    let receipts = stage.run("ana", &both).lines();
    assert_eq!(receipts.len(), 2);
    assert_eq!(stage.run("ana", &both).lines(), receipts);
    stage
        .run("ana", &["send", "@ana", "--file", a, b, "--force"])
        .one();
    let history = stage.run("ana", &["history", "@ana"]).lines();
    let sent = history
        .iter()
        .map(|message| json!([message["file"]["name"], message["text"]]));
    assert_eq!(
        Value::from_iter(sent),
        json!([[a, "both"], [b, null], [a, b]])
    );
}

fn utf16(text: &str, unit_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit_bytes).collect()
}

#[test]
fn a_sheet_a_passphrase_and_a_batch_read_the_same_from_marked_utf16() {
    let stage = Stage::with(&[]);
    stage.init(
        "ana",
        &[
            "--sheet",
            "sheet",
            "--passphrase-file",
            stage.file("phrase", PASSPHRASE),
        ],
    );
    for unit_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let saved =
            |text: &str| stage.file("saved", utf16(&format!("\u{FEFF}{text}\r\n"), unit_bytes));
        stage
            .run(
                "ana",
                &[
                    "recovery",
                    "check",
                    "--code-file",
                    saved(&stage.read("sheet")),
                ],
            )
            .one();
        stage
            .run(
                "ana",
                &["recovery", "check", "--passphrase-file", saved(PASSPHRASE)],
            )
            .one();
        let batch = saved(r#"{"chat": "@ana", "text": "crème 上 🙂"}"#);
        stage.run("ana", &["send", "--batch", batch]).one();
    }
    assert_eq!(
        stage.run("ana", &["history", "@ana"]).texts(),
        ["crème 上 🙂"; 2]
    );

    let unmarked = utf16(r#"{"chat": "@ana", "text": "hi"}"#, u16::to_le_bytes);
    stage
        .run("ana", &["send", "--batch", stage.file("batch", unmarked)])
        .fails(1, "bad_batch", "UTF-8");
    let prose =
        "Dear Ana, the parcel with the winter coats should reach you by Thursday at the latest.";
    stage
        .run(
            "ana",
            &[
                "recovery",
                "check",
                "--code-file",
                stage.file("letter", prose),
            ],
        )
        .fails(6, "wrong_secret", "no recovery code in this file");
}

#[test]
fn a_new_passphrase_or_password_from_unmarked_utf16_is_refused() {
    let stage = Stage::with(&["ana"]);
    let file = stage.file("unmarked", utf16(PASSPHRASE, u16::to_le_bytes));
    for ran in [
        stage.run(
            "ben",
            &[
                "init",
                "ben",
                "--server",
                &stage.url,
                "--passphrase-file",
                file,
            ],
        ),
        stage.run("ana", &["device", "lock", "--device-password-file", file]),
    ] {
        ran.fails(1, "bad_input", "UTF-16");
    }
}
