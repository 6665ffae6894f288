//! `import`: its lines, its refusals, and the way back from `export`.

use std::fs;

use serde_json::{Value, json};

use crate::stage::{Stage, eventually};

const FAMILY: &str = "30/06/21, 10:00 - Mum created group \"Family\"
30/06/21, 10:01 - Mum: lunch on Sunday?
30/06/21, 10:02 - Ana: recipe.txt (file attached)
I will bring this
01/07/21, 09:00 - Mum: IMG-20210701-WA0001.jpg (file attached)
";

fn counts(line: &Value) -> [&Value; 4] {
    ["messages", "files", "files_lacking", "skipped"].map(|field| &line[field])
}

#[test]
fn a_chat_is_previewed_imported_and_not_imported_twice() {
    let stage = Stage::with(&["ana"]);
    let path = stage.file("WhatsApp Chat with Family.txt", FAMILY);
    stage.file("recipe.txt", "flour");
    let import = [
        "import",
        path,
        "--me",
        "Ana",
        "--time-zone",
        "Europe/Berlin",
    ];

    let preview = stage
        .run("ana", &[&import[..], &["--dry-run"]].concat())
        .one();
    assert_eq!(counts(&preview), [3, 1, 1, 1]);
    assert_eq!(preview["conversation"], Value::Null);
    assert_eq!(preview["authors"], json!(["Mum", "Ana"]));
    assert!(stage.run("ana", &["inbox"]).lines().is_empty());

    let first = stage.run("ana", &import).one();
    assert_eq!(
        (counts(&first), &first["title"]),
        (counts(&preview), &json!("Family"))
    );
    let again = stage.run("ana", &import).one();
    assert_eq!(counts(&again), [0, 0, 0, 1]);
    assert_eq!(again["conversation"], first["conversation"]);

    let history = stage.run("ana", &["history", "Family"]).lines();
    let claim = json!({"source": "whatsapp", "author": "Mum", "at": "2021-06-30T08:01:00.000000Z"});
    assert_eq!(
        (&history[0]["from"], &history[0]["imported"]),
        (&json!("ana"), &claim)
    );
    assert_eq!([&history[0]["mine"], &history[1]["mine"]], [false, true]);
    assert_eq!(
        history[2]["imported"]["lacking_file"],
        "IMG-20210701-WA0001.jpg"
    );
    let shown = stage.plainly("ana", &["history", "Family"], b"").stdout;
    assert!(shown.contains("2021-06-30"), "{shown}");
    assert!(
        shown.contains("\"Mum\" (imported by ana): lunch on Sunday?"),
        "{shown}"
    );
    assert!(
        shown.contains("[file \"IMG-20210701-WA0001.jpg\", lacking]"),
        "{shown}"
    );
}

#[test]
fn what_cannot_be_imported_is_refused_with_the_way_out() {
    let stage = Stage::with(&["ana"]);
    let import = |args: &[&str]| stage.run("ana", &[&["import"], args].concat());
    // The chat that is clear waits too, so that one command imports the whole folder.
    fs::create_dir(stage.path("two")).unwrap();
    let clear = stage.file("two/Clear.txt", FAMILY);
    let unclear = stage.file("two/Unclear.txt", "03/04/21, 10:00 - Mum: when?");
    import(&["two"]).fails(1, "date_order", "--date-order");
    import(&[stage.file("messages.html", "<html>")]).fails(1, "bad_export", "JSON");
    import(&["nowhere"]).fails(1, "file", "check the path");
    import(&[clear, "--me", "Anna"]).fails(1, "bad_input", "dry run");
    import(&[clear, "--time-zone", "Mars"]).fails(1, "bad_input", "Europe/Berlin");
    import(&[clear, "--date-order", "dym"]).fails(2, "usage", "dmy");
    assert!(stage.run("ana", &["inbox"]).lines().is_empty());
    let chat = import(&[unclear, "--date-order", "mdy", "--time-zone", "-03:00"]).one();
    assert_eq!(chat["first_at"], "2021-03-04T13:00:00.000000Z");

    let said = json!([{"id": 1, "date_unixtime": "1600000000", "from": "Bo", "text": "hi"}]);
    let list = json!([{"name": "Broken"}, {"name": "Whole", "messages": said}]);
    let ran = import(&[stage.file("result.json", json!({"chats": {"list": list}}).to_string())]);
    ran.fails(1, "bad_export", "\"Broken\"");
    assert!(ran.stdout.contains("Whole"));
    assert_eq!(stage.run("ana", &["history", "Whole"]).texts(), ["hi"]);
}

/// What an export says, without what belongs to one account's copy: ids, numbers and signers.
fn exported(stage: &Stage, home: &str) -> Vec<Value> {
    let folder = format!("{home}-export");
    stage.run(home, &["export", "--to", &folder]).one();
    let mut chats = Vec::from_iter(fs::read_dir(stage.path(folder)).unwrap().flatten());
    chats.sort_by_key(|chat| chat.file_name());
    let mut history = Vec::new();
    for chat in chats {
        let text = fs::read_to_string(chat.path().join("messages.jsonl")).unwrap();
        let lines: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
        for line in lines.iter().filter(|line| line["kind"] != "event") {
            let claim = &line["imported"];
            let author = if claim.is_null() {
                &line["from"]
            } else {
                &claim["author"]
            };
            let answered = lines.iter().find(|it| it["seq"] == line["reply_to"]);
            let file = line["file"]["path"].as_str();
            let reactions = line["reactions"].as_array().unwrap().iter();
            history.push(json!({
                "author": author, "at": line["sent_at"], "mine": line["mine"], "text": line["text"],
                "source": claim["source"].as_str().unwrap_or("heirloom"),
                "answers": answered.map(|it| &it["text"]), "lacks": claim["lacking_file"],
                "reactions": Vec::from_iter(reactions.map(|it| [&it["emoji"], &it["by"]])),
                "file": file.map(|path| fs::read(chat.path().join(path)).unwrap()),
            }));
        }
    }
    history
}

#[test]
fn export_import_and_export_again_gives_the_same_history() {
    let stage = Stage::with(&["ana", "ben", "cy", "dee"]);
    stage.file("recipe.txt", "flour");
    stage
        .run(
            "ana",
            &["import", stage.file("Family.txt", FAMILY), "--me", "Ana"],
        )
        .one();
    stage
        .run(
            "ana",
            &[
                "send",
                "@ben",
                "two\nlines \u{202e}\u{1b}[2J",
                "--file",
                "recipe.txt",
            ],
        )
        .one();
    stage
        .run("ben", &["send", "@ana", "thanks", "--reply-to", "2"])
        .one();
    stage.run("ben", &["edit", "@ana", "3", "thank you"]).one();
    stage.run("ana", &["react", "@ben", "3", "👍"]).one();

    let original = exported(&stage, "ana");
    assert_eq!(original.len(), 5);
    assert_eq!(original[4]["reactions"], json!([["👍", ["ana"]]]));
    assert_eq!(stage.run("cy", &["import", "ana-export"]).lines().len(), 2);
    assert_eq!(exported(&stage, "cy"), original);
    assert_eq!(stage.run("dee", &["import", "cy-export"]).lines().len(), 2);
    assert_eq!(exported(&stage, "dee"), original);
}

#[test]
fn an_import_that_is_killed_goes_on_where_it_was() {
    let stage = Stage::with(&["ana"]);
    let path = stage.file(
        "Long.txt",
        "30/06/21, 10:01 - Mum: the same again\n".repeat(4500),
    );
    let mut running = stage.start("ana", &["import", path]);
    eventually(|| {
        let inbox = stage.run("ana", &["inbox", "--offline"]).lines();
        inbox
            .first()
            .is_some_and(|chat| chat["last_seq"].as_u64() > Some(1))
    });
    running.kill();
    let rest = stage.run("ana", &["import", path]).one();
    assert!(rest["already_there"].as_u64() > Some(0));
    assert_eq!(stage.run("ana", &["inbox"]).one()["last_seq"], 4501);
}

#[test]
fn a_program_imports_by_path() {
    let stage = Stage::with(&["ana"]);
    let params = json!({"path": stage.file("Family.txt", FAMILY), "date_order": "dmy"});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "import", "params": params});
    let answer = stage
        .pipe("ana", &["rpc"], call.to_string().as_bytes())
        .one();
    assert_eq!(counts(&answer["result"][0]), [3, 0, 2, 1]);
}
