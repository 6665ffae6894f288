//! The server is restored from an older backup.

use std::fs;

use crate::{
    custody::{BY_PASSPHRASE, with_a_passphrase},
    stage::Stage,
};

fn replace_code(stage: &Stage) {
    stage
        .run(
            "ana",
            &[
                "recovery",
                "new-code",
                "--code-file",
                "ana.code",
                "--sheet",
                "second",
            ],
        )
        .one();
}

#[test]
fn a_removed_passphrase_that_comes_back_cannot_leave_the_account_with_no_holder() {
    let mut stage = with_a_passphrase();
    stage.back_up();
    stage
        .run(
            "ana",
            &["recovery", "remove-passphrase", "--code-file", "ana.code"],
        )
        .one();
    stage.roll_back();
    stage
        .restore(
            "thief",
            &[&BY_PASSPHRASE[..], &["--remove-others"]].concat(),
        )
        .one();
    stage.run("ana", &["sync"]);

    stage.restore("new", &["--code-file", "ana.code"]).one();
    assert_eq!(stage.run("new", &["history", "@ana"]).texts(), ["a note"]);
    stage
        .restore("again", &BY_PASSPHRASE)
        .fails(6, "wrong_secret", "");
    stage.run("thief", &["sync"]).fails(1, "device_removed", "");
}

#[test]
fn a_revoked_code_that_comes_back_does_not_keep_the_account() {
    let mut stage = Stage::with(&["ana"]);
    stage.run("ana", &["send", "@ana", "a note"]).one();
    stage.back_up();
    replace_code(&stage);
    stage.roll_back();
    stage
        .restore("thief", &["--code-file", "ana.code", "--remove-others"])
        .one();
    let theirs = stage
        .run(
            "thief",
            &[
                "recovery",
                "new-code",
                "--code-file",
                "ana.code",
                "--sheet",
                "theirs",
            ],
        )
        .one();
    stage.run("ana", &["sync"]);

    stage.restore("new", &["--code-file", "second"]).one();
    assert_eq!(stage.run("new", &["history", "@ana"]).texts(), ["a note"]);
    assert_eq!(theirs["status"], "pending");
    for code in ["ana.code", "theirs"] {
        stage
            .restore("again", &["--code-file", code])
            .fails(6, "wrong_secret", "");
    }
    stage.run("thief", &["sync"]).fails(1, "device_removed", "");
}

#[test]
fn a_new_code_outlives_the_database_and_the_only_device() {
    let mut stage = Stage::with(&["ana"]);
    stage.run("ana", &["send", "@ana", "a note"]).one();
    stage.back_up();
    replace_code(&stage);
    fs::remove_dir_all(stage.path("ana")).unwrap();
    stage.lose_database();
    stage
        .restore("old", &["--code-file", "ana.code"])
        .fails(6, "wrong_secret", "");
    stage.restore("new", &["--code-file", "second"]).one();
    assert_eq!(stage.run("new", &["history", "@ana"]).texts(), ["a note"]);
    stage
        .run("-", &["admin", "audit", "--data", "server"])
        .one();
}

#[test]
fn a_deleted_account_stays_deleted() {
    let mut stage = Stage::with(&["ana"]);
    stage.back_up();
    stage
        .run(
            "ana",
            &["account", "delete", "--code-file", "ana.code", "--yes"],
        )
        .one();
    stage.lose_database();
    stage
        .restore("new", &["--code-file", "ana.code"])
        .fails(6, "wrong_secret", "");
}

#[test]
fn the_operator_starts_a_hold_after_a_restore_with_another_tool() {
    let stage = Stage::with(&["ana"]);
    stage.run("-", &["admin", "hold", "--data", "server"]).one();
    let asked = stage.run(
        "ana",
        &["account", "delete", "--code-file", "ana.code", "--yes"],
    );
    assert_eq!(asked.one()["status"], "pending");
    assert!(asked.warnings().contains(&"must_wait".into()));
}

#[test]
fn a_number_that_has_become_another_messages_still_means_the_one_that_was_shown() {
    let mut stage = Stage::with(&["ana", "ben"]);
    stage.add_device("ana", "laptop");
    stage.run("ana", &["send", "@ben", "backed up"]).one();
    stage.back_up();
    let lost = stage.run("ana", &["send", "@ben", "delete me"]).one()["seq"].to_string();
    stage.roll_back();
    assert_eq!(
        stage.run("laptop", &["send", "@ben", "keep me"]).one()["seq"].to_string(),
        lost
    );
    stage
        .run(
            "ana",
            &["delete", "@ben", &lost, "--for", "everyone", "--yes"],
        )
        .lines();
    assert_eq!(
        stage.run("ben", &["history", "@ana"]).texts(),
        ["backed up", "keep me"]
    );
}

#[test]
fn messages_that_were_put_back_keep_their_times_their_order_and_their_read_state() {
    let mut stage = Stage::with(&["ana", "ben", "cai"]);
    stage.add_device("ben", "laptop");
    stage.run("ben", &["send", "@ana", "backed up"]).one();
    stage.back_up();
    stage.run("ben", &["send", "@ana", "lost and read"]).one();
    stage.run("ana", &["read", "@ben"]).lines();
    stage.run("cai", &["send", "@ana", "in another chat"]).one();
    let before = stage.run("ana", &["history", "@ben"]).lines();
    stage.roll_back();
    stage.run("laptop", &["send", "@ana", "new"]).one();
    stage.run("ana", &["sync"]).one();
    stage.run("cai", &["sync"]).one();
    stage.add_device("ana", "fresh");

    for home in ["ana", "fresh"] {
        let history = stage.run(home, &["history", "@ben"]);
        assert_eq!(
            history.texts(),
            ["backed up", "lost and read", "new"],
            "{home}"
        );
        assert_eq!(history.lines()[1]["accepted_at"], before[1]["accepted_at"]);
        assert!(history.lines()[1]["put_back_at"].is_string());
        let inbox = stage.run(home, &["inbox"]).lines();
        let unread: Vec<_> = inbox
            .iter()
            .map(|chat| (chat["title"].as_str().unwrap(), &chat["unread"]))
            .collect();
        assert_eq!(unread, [("ben", &1.into()), ("cai", &1.into())], "{home}");
    }
    let seen: Vec<_> = stage
        .run("laptop", &["history", "@ana"])
        .lines()
        .iter()
        .map(|it| it["seen_by"].to_string())
        .collect();
    assert_eq!(seen, [r#"["ana"]"#, r#"["ana"]"#, "[]"]);
}

#[test]
fn a_file_comes_back_from_its_sender_when_the_database_and_the_blobs_are_both_lost() {
    let mut stage = Stage::with(&["ana", "ben"]);
    stage.back_up();
    stage
        .run(
            "ana",
            &["send", "@ben", "--file", stage.file("plan.txt", "the plan")],
        )
        .one();
    stage.roll_back();
    stage.run("ana", &["sync"]).one();
    let seq = stage.run("ben", &["history", "@ana"]).one()["seq"].to_string();
    let saved = stage
        .run("ben", &["save", "@ana", &seq, "--to", "saved"])
        .one();
    assert_eq!(
        fs::read_to_string(saved["path"].as_str().unwrap()).unwrap(),
        "the plan"
    );
}
