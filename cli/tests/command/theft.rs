//! What a stolen device or a stranger can do, and what a deletion leaves.

use std::fs;

use crate::stage::{Stage, eventually};

/// Links `home` through the enrolled device `by`.
fn link(stage: &Stage, by: &str, home: &str) {
    let linking = stage.start(
        home,
        &[
            "device",
            "link",
            "--server",
            &stage.url,
            "--device-name",
            home,
        ],
    );
    let code = linking.event("code")["link_code"]
        .as_str()
        .unwrap()
        .to_owned();
    stage
        .pipe(
            by,
            &["device", "approve", "--link-code-file", "-", "--yes"],
            code.as_bytes(),
        )
        .one();
    linking.event("complete");
}

#[test]
fn what_a_thief_deleted_for_the_owner_is_counted_and_comes_back() {
    let stage = Stage::with(&["ana", "ben"]);
    let stolen = stage.run("ana", &["device", "list"]).one()["device"].take();
    for text in ["one", "two"] {
        let seq = stage.run("ben", &["send", "@ana", text]).one()["seq"].to_string();
        stage
            .run("ana", &["delete", "@ben", &seq, "--for", "me", "--yes"])
            .lines();
    }
    let usable = stage
        .restore("new", &["--code-file", "ana.code", "--remove-others"])
        .one();
    assert_eq!(
        (&usable["deleted"], &usable["removed"][0]),
        (&2.into(), &stolen)
    );
    stage.add_device("ana", "laptop");

    let undelete = |flags: &[&str]| {
        stage.run(
            "new",
            &[&["device", "undelete", stolen.as_str().unwrap()], flags].concat(),
        )
    };
    undelete(&["--since", "soon"]).fails(2, "usage", "2026-03-01");
    assert_eq!(undelete(&["--since", "2999-01-01"]).one()["messages"], 0);
    assert_eq!(undelete(&[]).one()["messages"], 2);
    stage.add_device("ana", "later");
    for home in ["new", "laptop", "later"] {
        assert_eq!(
            stage.run(home, &["history", "@ben"]).texts(),
            ["one", "two"],
            "{home}"
        );
    }
    assert_eq!(stage.run("new", &["search", "two"]).texts(), ["two"]);
}

#[test]
fn a_take_back_in_a_folder_that_was_restored_before_removes_devices_that_came_since() {
    let stage = Stage::with(&["ana"]);
    stage
        .restore("owner", &["--code-file", "ana.code", "--shallow"])
        .one();
    let first = stage.run("ana", &["device", "list"]).one()["device"].take();
    link(&stage, "ana", "second");
    stage
        .run(
            "second",
            &["device", "remove", first.as_str().unwrap(), "--yes"],
        )
        .one();
    stage
        .restore("owner", &["--code-file", "ana.code", "--remove-others"])
        .one();
    assert_eq!(stage.run("owner", &["device", "list"]).lines().len(), 1);
}

#[test]
fn removing_a_device_names_those_that_it_added_through_one_that_has_logged_out() {
    let stage = Stage::with(&["ana"]);
    stage.add_device("ana", "first");
    link(&stage, "first", "second");
    link(&stage, "second", "third");
    stage.run("second", &["logout", "--yes"]).lines();
    let removal = stage
        .run("ana", &["device", "remove", "first", "--yes"])
        .one();
    assert_eq!(removal["added_devices"][0]["name"], "third");
    assert_eq!(removal["deleted"], 0);
}

#[test]
fn a_strangers_group_never_takes_or_spoils_a_name_or_a_title() {
    let stage = Stage::with(&["dad", "mum", "zoe"]);
    stage
        .run("dad", &["group", "create", "Family", "mum"])
        .one();
    for title in ["mum", "Family"] {
        stage.run("zoe", &["group", "create", title, "dad"]).one();
    }
    stage
        .run("dad", &["send", "mum", "for mum"])
        .fails(1, "ambiguous", "@mum");
    stage
        .run("dad", &["send", "Family", "for the family"])
        .one();
    stage.run("dad", &["contact", "block", "zoe"]).one();
    stage.run("dad", &["send", "mum", "for mum"]).one();
    assert_eq!(stage.run("mum", &["search", "for"]).lines().len(), 2);
    assert!(stage.run("zoe", &["search", "for"]).lines().is_empty());
}

#[test]
fn deleting_the_account_erases_its_other_devices() {
    let stage = Stage::with(&["ana"]);
    stage.run("ana", &["send", "@ana", "a note"]).one();
    stage.add_device("ana", "laptop");
    stage
        .run(
            "ana",
            &["account", "delete", "--code-file", "ana.code", "--yes"],
        )
        .one();
    stage
        .run("laptop", &["inbox"])
        .fails(1, "account_deleted", "erased");
    assert_eq!(fs::read_dir(stage.path("laptop")).unwrap().count(), 0);
}

#[test]
fn a_device_that_did_not_see_a_deletion_pending_keeps_its_history_to_read_and_export() {
    let mut stage = Stage::bare();
    stage.serve(&["--registration", "open", "--recovery-delay", "1s"]);
    stage.init("ana", &[]);
    stage.run("ana", &["send", "@ana", "a note"]).one();
    stage.add_device("ana", "laptop");
    stage.run("ana", &["account", "delete", "--yes"]).one();
    eventually(|| {
        stage
            .run("ana", &["sync"])
            .warnings()
            .contains(&"account_deleted".into())
    });

    let history = stage.run("laptop", &["history", "@ana"]);
    assert!(
        history.texts() == ["a note"] && history.stderr.contains("heirloom export"),
        "{}",
        history.stderr
    );
    assert_eq!(
        stage.run("laptop", &["export", "--to", "kept"]).one()["messages"],
        1
    );
    stage
        .run("laptop", &["send", "@ana", "more"])
        .fails(1, "account_deleted", "Export");
    stage.run("laptop", &["logout", "--yes"]).lines();
    assert_eq!(fs::read_dir(stage.path("laptop")).unwrap().count(), 0);
}

#[test]
fn an_author_who_has_left_or_is_blocked_still_deletes_for_everyone() {
    let stage = Stage::with(&["ana", "ben"]);
    stage.run("ana", &["group", "create", "Club", "ben"]).one();
    let in_group = stage.run("ben", &["send", "Club", "regretted"]).one()["seq"].to_string();
    let direct = stage.run("ben", &["send", "@ana", "regretted too"]).one()["seq"].to_string();
    stage.run("ben", &["group", "leave", "Club"]).one();
    stage.run("ana", &["contact", "block", "ben"]).one();
    assert_eq!(stage.run("ana", &["search", "regretted"]).lines().len(), 2);

    stage
        .run(
            "ben",
            &["delete", "Club", &in_group, "--for", "everyone", "--yes"],
        )
        .lines();
    stage
        .run(
            "ben",
            &["delete", "@ana", &direct, "--for", "everyone", "--yes"],
        )
        .lines();
    for home in ["ana", "ben"] {
        assert!(
            stage.run(home, &["search", "regretted"]).lines().is_empty(),
            "{home}"
        );
    }
    stage.run("ana", &["verify"]).one();
}

#[test]
fn a_deletion_reaches_someone_who_was_out_of_the_group_at_the_time() {
    let stage = Stage::with(&["ana", "cy"]);
    stage.run("ana", &["group", "create", "Club", "cy"]).one();
    let seq = stage.run("ana", &["send", "Club", "regretted"]).one()["seq"].to_string();
    assert_eq!(stage.run("cy", &["history", "Club"]).texts(), ["regretted"]);
    stage.run("ana", &["group", "remove", "Club", "cy"]).one();
    stage
        .run(
            "ana",
            &["delete", "Club", &seq, "--for", "everyone", "--yes"],
        )
        .lines();
    stage.run("ana", &["group", "add", "Club", "cy"]).one();
    assert!(stage.run("cy", &["history", "Club"]).texts().is_empty());
}
