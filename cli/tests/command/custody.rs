//! What the command says about recovery is true when it is needed.

use std::fs;

use crate::stage::{PASSPHRASE, Stage, eventually};

fn with_a_short_wait() -> Stage {
    let mut stage = Stage::bare();
    stage.serve(&["--registration", "open", "--recovery-delay", "2s"]);
    stage.init("ana", &[]);
    stage.run("ana", &["send", "@ana", "a note"]).one();
    stage
}

pub fn with_a_passphrase() -> Stage {
    let stage = Stage::with(&[]);
    stage.init(
        "ana",
        &["--passphrase-file", stage.file("passphrase", PASSPHRASE)],
    );
    stage.run("ana", &["send", "@ana", "a note"]).one();
    stage
}

pub const BY_PASSPHRASE: [&str; 4] = ["--name", "ana", "--passphrase-file", "passphrase"];

#[test]
fn a_sheet_that_has_waited_restores_although_its_device_never_came_back() {
    let stage = with_a_short_wait();
    assert_eq!(
        stage
            .run("ana", &["recovery", "new-code", "--sheet", "new.txt"])
            .one()["status"],
        "pending"
    );
    fs::remove_dir_all(stage.path("ana")).unwrap();
    eventually(|| stage.restore("new", &["--code-file", "new.txt"]).exit == 0);
    assert_eq!(stage.run("new", &["history", "@ana"]).texts(), ["a note"]);
    stage
        .restore("old", &["--code-file", "ana.code"])
        .fails(6, "wrong_secret", "");
}

#[test]
fn any_command_that_catches_up_completes_a_request() {
    let stage = with_a_short_wait();
    stage
        .run("ana", &["recovery", "new-code", "--sheet", "new.txt"])
        .one();
    stage.add_device("ana", "laptop");
    eventually(|| {
        stage.run("ana", &["inbox"]).one();
        stage
            .run("laptop", &["recovery", "check", "--code-file", "ana.code"])
            .exit
            == 6
    });
    stage
        .run("laptop", &["recovery", "check", "--code-file", "new.txt"])
        .one();
}

#[test]
fn a_pending_code_says_until_when_wherever_it_is_met_and_holds_up_a_logout() {
    let stage = Stage::with(&["ana"]);
    let asked = stage
        .run("ana", &["recovery", "new-code", "--sheet", "new.txt"])
        .one();
    let day = &asked["ready_at"].as_str().unwrap()[..7];
    assert!(
        stage
            .read("new.txt")
            .contains(&format!("PENDING: this code works only from {day}"))
    );
    let early = stage
        .restore("new", &["--code-file", "new.txt"])
        .fails(6, "wrong_secret", "");
    assert_eq!(early["ready_at"], asked["ready_at"]);
    assert_eq!(stage.run("ana", &["inbox"]).warnings(), ["pending"]);
    assert!(
        stage
            .run("ana", &["doctor"])
            .stdout
            .contains("has asked to replace the recovery code; until")
    );

    stage
        .run("ana", &["logout", "--yes"])
        .fails(1, "not_allowed", "cancel it first");
    stage.run("ana", &["recovery", "cancel"]).one();
    stage.run("ana", &["logout", "--yes"]).lines();
}

#[test]
fn a_pending_deletion_says_that_it_needs_its_device_and_holds_up_a_logout() {
    let stage = Stage::with(&["ana"]);
    let asked = stage.plainly("ana", &["account", "delete", "--yes"], b"");
    stage
        .run("ana", &["logout", "--yes"])
        .fails(1, "not_allowed", "delete the account");
    assert!(
        asked.stdout.contains("only if you keep this device"),
        "{}",
        asked.stdout
    );
}

#[test]
fn a_phished_passphrase_leaves_the_paper_code_in_charge() {
    let stage = with_a_passphrase();
    let taken = stage
        .restore(
            "thief",
            &[&BY_PASSPHRASE[..], &["--remove-others"]].concat(),
        )
        .one();
    stage
        .restore("owner", &["--code-file", "ana.code", "--remove-others"])
        .one();
    assert!(
        taken["ready_at"].is_string(),
        "its new code is shown as pending"
    );
    assert_eq!(stage.run("owner", &["history", "@ana"]).texts(), ["a note"]);
    assert_eq!(
        stage.run("owner", &["recovery", "status"]).one()["pending"],
        serde_json::json!([])
    );
    stage.file("thief.code", taken["recovery_code"].as_str().unwrap());
    stage
        .restore("again", &["--code-file", "thief.code"])
        .fails(6, "wrong_secret", "");
    stage
        .restore("again", &BY_PASSPHRASE)
        .fails(6, "wrong_secret", "");
}

#[test]
fn a_passphrase_that_the_server_has_forgotten_is_not_vouched_for() {
    let mut stage = with_a_passphrase();
    stage.server = None;
    fs::remove_file(stage.path("server/server.key")).unwrap();
    stage.serve(&["--forget-passphrases"]);
    let status = stage.run("ana", &["recovery", "status"]).one();
    assert!(
        status["passphrase"] == false && status["code"] == true,
        "{status}"
    );
    assert_eq!(status["broken"][0]["method"], "passphrase");
    let doctor = stage.run("ana", &["doctor"]);
    assert!(doctor.exit == 1 && doctor.stdout.contains("The passphrase does not work"));
    let verified = stage.run("ana", &["verify"]);
    assert!(verified.exit == 4 && verified.stdout.contains("broken_recovery"));

    let again = [
        "recovery",
        "set-passphrase",
        "--new-passphrase-file",
        "passphrase",
        "--code-file",
        "ana.code",
    ];
    stage.run("ana", &again).one();
    stage.run("ana", &["doctor"]).one();
    stage.run("ana", &["verify"]).one();
}

#[test]
fn a_logout_names_what_is_lost_although_a_wiped_device_still_counts() {
    let stage = Stage::with(&["ana"]);
    fs::remove_dir_all(stage.path("ana")).unwrap();
    stage.add_device("ana", "new");
    let asked = stage.plainly("new", &["logout"], b"n\n");
    assert!(
        asked.stderr.contains("a wiped or lost one still counts"),
        "{}",
        asked.stderr
    );
    assert!(asked.stderr.contains("heirloom recovery check"));
}

#[test]
fn a_logout_names_unsent_messages() {
    let mut stage = Stage::with(&["ana"]);
    stage.server = None;
    assert_eq!(stage.run("ana", &["send", "@ana", "queued"]).exit, 3);
    assert_eq!(
        stage.run("ana", &["logout"]).warnings(),
        ["last_device", "unsent"]
    );
}

#[test]
fn the_device_that_asked_is_told_that_its_new_sheet_is_void() {
    let stage = Stage::with(&["ana"]);
    stage.add_device("ana", "laptop");
    stage.run("ana", &["recovery", "new-code"]).one();
    stage.run("laptop", &["recovery", "cancel"]).one();
    let told = stage.run("ana", &["inbox"]);
    assert!(
        told.warnings().contains(&"request_ended".into()) && told.stderr.contains("void"),
        "{}",
        told.stderr
    );
}

#[test]
fn a_take_back_says_what_it_removed_and_raises_no_alarm_about_a_request_that_is_gone() {
    let stage = Stage::with(&["ana"]);
    stage.run("ana", &["account", "delete", "--yes"]).one();
    let taken = stage.restore("new", &["--code-file", "ana.code", "--remove-others"]);
    assert!(
        !taken.warnings().contains(&"recovery_requested".into()),
        "{}",
        taken.stderr
    );
    assert!(
        taken.stderr.contains("Taking the account back removed")
            && taken.stderr.contains("was cancelled")
    );
}
