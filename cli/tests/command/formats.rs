//! What each released format stored opens, whole, and is shown with the same JSON. The fixtures are
//! never made again.

use std::{
    fs,
    io::Write,
    os::unix::process::ExitStatusExt,
    process::{Command, Stdio},
};

use heirloom_tests::{Operator, service};
use serde_json::Value;

use crate::stage::{BINARY, Ran, Stage, eventually};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures");
const FORMATS: [u32; 2] = [1, 2];
const UNLOCKED: [&str; 2] = ["--device-password-file", "device-password.txt"];

pub fn copy_of_fixture(format: u32) -> Stage {
    let stage = Stage::bare();
    let copying = Command::new("cp")
        .arg("-R")
        .arg(format!("{FIXTURES}/format-{format}/."))
        .arg(stage.path(""))
        .status();
    assert!(copying.unwrap().success());
    stage
}

fn is_format_1(stage: &Stage) -> bool {
    !stage.path("backup").exists()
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

/// `inbox` names the file that has the expected inbox.
fn shows_everything(stage: &Stage, inbox: &str, run: impl Fn(&[&str]) -> Ran) {
    let mut commands: Vec<(_, &[_])> = vec![
        (inbox, &["inbox"]),
        ("ben", &["history", "@ben", "--all"]),
        ("club", &["history", "Book club", "--all"]),
        ("contacts", &["contact", "list"]),
    ];
    if !is_format_1(stage) {
        commands.push(("archived", &["inbox", "--archived"]));
        commands.push(("family", &["history", "Family", "--all"]));
        commands.push(("imported", &["history", "Gran", "--all"]));
        commands.push(("profile", &["profile", "show"]));
        commands.push(("shares", &["guardian", "list"]));
    }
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
        shows_everything(&stage, "inbox", |args| stage.run(home, args));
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

fn device_opens_with_no_server(stage: &Stage) {
    let ana = |args: &[&str]| stage.run("ana", &[args, &UNLOCKED, &["--offline"]].concat());
    // Format 1's inbox did not show what is queued.
    let inbox = if is_format_1(stage) {
        "inbox"
    } else {
        "inbox-with-queue"
    };
    shows_everything(stage, inbox, ana);
    assert_eq!(ana(&["outbox"]).texts(), ["Still queued"]);
}

#[test]
fn a_device_folder_of_each_format_opens_with_no_server() {
    for format in FORMATS {
        device_opens_with_no_server(&copy_of_fixture(format));
    }
}

#[test]
fn a_server_of_format_1_restores_by_code_and_by_passphrase() {
    restores_and_goes_on(copy_of_fixture(1));
}

/// That server was killed, and its newest message is still in its tail.
#[test]
fn a_server_of_format_2_restores_by_code_and_by_passphrase() {
    restores_and_goes_on(copy_of_fixture(2));
}

#[test]
fn a_backup_of_format_2_is_whole_and_restores() {
    let stage = copy_of_fixture(2);
    stage.run("-", &["admin", "check-backup", "backup"]).one();
    fs::rename(stage.path("server"), stage.path("lost")).unwrap();
    stage
        .run(
            "-",
            &["admin", "restore", "--from", "backup", "--data", "server"],
        )
        .one();
    fs::copy(
        stage.path("lost/server.key"),
        stage.path("server/server.key"),
    )
    .unwrap();
    restores_and_goes_on(stage);
}

#[test]
fn the_sheets_the_reader_the_invite_and_the_operators_records_of_format_2_still_work() {
    let mut stage = copy_of_fixture(2);
    let family = ["history", "Family", "--all", "--offline"];
    let texts = stage.run("heir", &family).texts();
    assert!(texts.contains(&"Dinner at seven".into()));
    let accounts = stage
        .run("-", &["admin", "accounts", "--data", "server"])
        .lines();
    assert!(
        accounts
            .iter()
            .any(|it| it["name"] == "ben" && it["quota"] == 5_000_000)
    );
    assert!(accounts.iter().any(|it| it["name_released"] == true));

    stage.serve(&["--recovery-delay", "2s"]);
    stage.init("new", &["--invite", stage.read("invite.txt").trim()]);
    for (role, sheet) in [
        ("--heir", "heir-sheet.txt"),
        ("--guardians", "guardian-sheet.txt"),
    ] {
        let home = &format!("by{role}");
        let claim = ["--name", "ana", role, "--share-file", sheet];
        eventually(|| stage.restore(home, &claim).exit != 5);
        assert_eq!(stage.run(home, &family).texts(), texts);
    }
}

/// Runs a command with ever more room for its files, until that is enough. Each write past the limit
/// kills it. Returns how often that happened.
fn kill_at_each_size(stage: &Stage, home: &str, args: &[&str]) -> usize {
    let is_killed = |blocks: &usize| {
        let mut command = stage.limited(&format!("-f {blocks}"), BINARY);
        let output = command.args(["--home", home]).args(args).output().unwrap();
        assert!(
            output.status.success() || output.status.signal().is_some(),
            "{output:?}"
        );
        !output.status.success()
    };
    // The first limit leaves room for SQLite's shared memory, and for a few pages of the log.
    (100..2000).step_by(100).take_while(is_killed).count()
}

#[test]
fn a_migration_from_format_1_that_is_killed_midway_is_finished_at_the_next_start() {
    let stage = copy_of_fixture(1);
    assert!(kill_at_each_size(&stage, "-", &["admin", "accounts", "--data", "server"]) > 1);
    let inbox = [&["inbox", "--offline"][..], &UNLOCKED].concat();
    assert!(kill_at_each_size(&stage, "ana", &inbox) > 1);
    device_opens_with_no_server(&stage);
    restores_and_goes_on(stage);
}

/// The fixture's server, with its database in PostgreSQL. Returns the database's URL too.
fn on_postgres(format: u32) -> (Stage, String) {
    let mut stage = copy_of_fixture(format);
    let url = Operator::new_postgres(&service("HEIRLOOM_TEST_POSTGRES")).url();
    let loading = Command::new("psql")
        .args([&url, "--set=ON_ERROR_STOP=1", "--file"])
        .arg(stage.path("postgres.dump"))
        .output();
    assert!(loading.unwrap().status.success());
    fs::remove_file(stage.path("server/server.db")).unwrap();
    stage.environment.push(("HEIRLOOM_DATABASE", url.clone()));
    (stage, url)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_migration_of_postgres_that_is_killed_midway_is_finished_at_the_next_start() {
    let (stage, url) = on_postgres(1);
    let locks = |condition: &str| {
        let sql = format!(
            "SELECT COUNT(*) FROM pg_locks WHERE relation = 'blob_parts'::regclass AND {condition}"
        );
        Operator::Postgres(url.clone()).query::<u64>(&sql, &[])[0]
    };
    // The migration comes to this table near its end, and waits there.
    let mut psql = Command::new("psql");
    psql.arg(&url).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut locker = psql.spawn().unwrap();
    let mut statements = locker.stdin.take().unwrap();
    writeln!(statements, "BEGIN; LOCK blob_parts;").unwrap();
    eventually(|| locks("granted") > 0);
    let mut server = stage.start(
        "server",
        &["serve", "--data", "server", "--listen", "127.0.0.1:0"],
    );
    eventually(|| locks("NOT granted") > 0);
    server.kill();
    drop(statements);
    locker.wait().unwrap();
    restores_and_goes_on(stage);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_postgres_dump_of_each_format_restores_by_code_and_by_passphrase() {
    for format in FORMATS {
        restores_and_goes_on(on_postgres(format).0);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_schema_in_postgres_is_refused() {
    let (stage, url) = on_postgres(2);
    Operator::Postgres(url).execute("INSERT INTO schema_versions VALUES (99)", &[]);
    stage
        .run(
            "server",
            &["serve", "--data", "server", "--listen", "127.0.0.1:0"],
        )
        .fails(1, "server", "newer Heirloom");
}

#[test]
fn a_newer_schema_is_refused_and_left_as_it_is() {
    let stage = copy_of_fixture(1);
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
