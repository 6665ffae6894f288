//! What format 1 stored opens, whole, and is shown with the same JSON. The fixture is never made
//! again.

use std::{fs, path::Path, process::Command};

use heirloom_tests::{Operator, service};
use serde_json::Value;

use crate::stage::{Ran, Stage};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/format-1");
const UNLOCKED: [&str; 2] = ["--device-password-file", "device-password.txt"];

pub fn copy_of_the_fixture() -> Stage {
    let stage = Stage::bare();
    let copying = Command::new("cp")
        .arg("-R")
        .arg(Path::new(FIXTURE).join("."))
        .arg(stage.path(""))
        .status();
    assert!(copying.unwrap().success());
    stage
}

/// Later releases may add fields, and nothing else.
fn still_says(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then
            .iter()
            .all(|(name, then)| now.get(name).is_some_and(|now| still_says(now, then))),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len()
                && now
                    .iter()
                    .zip(then)
                    .all(|(now, then)| still_says(now, then))
        }
        _ => now == then,
    }
}

fn shows_everything(stage: &Stage, run: impl Fn(&[&str]) -> Ran) {
    let commands: [(_, &[_]); 4] = [
        ("inbox", &["inbox"]),
        ("ben", &["history", "@ben", "--all"]),
        ("club", &["history", "Book club", "--all"]),
        ("contacts", &["contact", "list"]),
    ];
    for (name, command) in commands {
        let then: Value = stage
            .read(&format!("expected/{name}.jsonl"))
            .lines()
            .map(|it| it.parse::<Value>().unwrap())
            .collect();
        let now = Value::from(run(command).lines());
        assert!(
            still_says(&now, &then),
            "{name} was {then:#}, and is {now:#}"
        );
    }
    assert_eq!(run(&["search", "火锅"]).texts(), ["明天一起吃火锅吧 🎂"]);
    assert_eq!(run(&["search", "SERVER"]).texts(), ["Lost by the server"]);
    assert!(run(&["search", "deleted"]).lines().is_empty());
    // Format 1 indexed no file's name.
    assert_eq!(
        run(&["search", "plan.txt"]).one()["file"]["name"],
        "plan.txt"
    );
    assert!(!run(&["history", "bóok club"]).lines().is_empty());
}

fn restores_and_goes_on(mut stage: Stage) {
    assert_eq!(
        stage
            .run("admin", &["admin", "audit", "--data", "server"])
            .lines()
            .pop()
            .unwrap()["problems"],
        0
    );
    stage.serve(&[]);
    let by_passphrase = ["--name", "ana", "--passphrase-file", "passphrase.txt"];
    for (home, secret) in [
        ("by-code", &["--code-file", "code.txt"][..]),
        ("by-passphrase", &by_passphrase),
    ] {
        stage.restore(home, secret).one();
        shows_everything(&stage, |args| stage.run(home, args));
        let file = stage.run(home, &["search", "The plan"]).one()["seq"].to_string();
        stage
            .run(home, &["save", "@ben", &file, "--to", home])
            .one();
        assert_eq!(
            stage.read(&format!("{home}/plan.txt")),
            stage.read("plan.txt")
        );
    }

    let ana = |args: &[&str]| stage.run("ana", &[args, &UNLOCKED].concat());
    ana(&["device", "set-server", &stage.url]).one();
    ana(&["send", "@ana", "A note to self", "--once", "note"]).one();
    ana(&["send", "@ana", "Today"]).one();
    assert_eq!(
        stage.run("by-code", &["history", "@ana"]).texts(),
        ["A note to self", "Still queued", "Today"]
    );
    assert!(
        ana(&["verify"])
            .lines()
            .iter()
            .all(|chat| chat["problems"] == Value::Array(Vec::new()))
    );
}

#[test]
fn a_device_folder_of_format_1_opens_with_no_server() {
    let stage = copy_of_the_fixture();
    shows_everything(&stage, |args| {
        stage.run("ana", &[args, &UNLOCKED, &["--offline"]].concat())
    });
    assert_eq!(
        stage
            .run("ana", &[&["outbox"][..], &UNLOCKED].concat())
            .texts(),
        ["Still queued"]
    );
}

#[test]
fn a_server_of_format_1_restores_by_code_and_by_passphrase() {
    restores_and_goes_on(copy_of_the_fixture());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_postgres_dump_of_format_1_restores_by_code_and_by_passphrase() {
    let (mut stage, url) = (
        copy_of_the_fixture(),
        Operator::new_postgres(&service("HEIRLOOM_TEST_POSTGRES")).url(),
    );
    let loading = Command::new("psql")
        .args([&url, "--set=ON_ERROR_STOP=1", "--file"])
        .arg(stage.path("postgres.dump"))
        .output();
    assert!(loading.unwrap().status.success());
    fs::remove_file(stage.path("server/server.db")).unwrap();
    stage.environment.push(("HEIRLOOM_DATABASE", url.clone()));
    restores_and_goes_on(stage);

    let mut stage = Stage::bare();
    Operator::Postgres(url.clone()).execute("INSERT INTO schema_versions VALUES (99)", &[]);
    stage.environment.push(("HEIRLOOM_DATABASE", url));
    stage
        .run(
            "server",
            &["serve", "--data", "server", "--listen", "127.0.0.1:0"],
        )
        .fails(1, "server", "newer Heirloom");
}

#[test]
fn a_newer_schema_is_refused_and_left_as_it_is() {
    let stage = copy_of_the_fixture();
    stage
        .run(
            "ana",
            &[&["device", "lock", "--undo"][..], &UNLOCKED].concat(),
        )
        .one();
    let key = stage.read("ana/device.key");
    let unlock = format!("PRAGMA key = \"x'{key}'\"; PRAGMA cipher_hmac_algorithm = HMAC_SHA256;");
    for (file, first, command, code) in [
        (
            "server/server.db",
            "",
            &["serve", "--data", "server", "--listen", "127.0.0.1:0"][..],
            "server",
        ),
        (
            "ana/device.db",
            &unlock,
            &["inbox", "--offline"],
            "newer_format",
        ),
    ] {
        let database = rusqlite::Connection::open(stage.path(file)).unwrap();
        database
            .execute_batch(&format!("{first} PRAGMA user_version = 99"))
            .unwrap();
        drop(database);
        let before = fs::read(stage.path(file)).unwrap();
        stage.run("ana", command).fails(1, code, "newer Heirloom");
        assert!(fs::read(stage.path(file)).unwrap() == before);
    }
}
