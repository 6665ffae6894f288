use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::stage::{BINARY, PASSPHRASE, Stage};

#[test]
fn the_whole_sheet_restores_even_with_a_typo_and_windows_line_ends() {
    let stage = Stage::with(&["ben"]);
    stage.init("ana", &["--sheet", "sheet.txt"]);
    stage.run("ana", &["send", "@ben", "under the mat"]).one();
    for private in ["sheet.txt", "ana/device.key"] {
        assert_eq!(
            fs::metadata(stage.path(private))
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }
    let code = stage.read("ana.code");
    let mistyped = format!(
        "{}{}",
        if code.starts_with('7') { '8' } else { '7' },
        &code[1..]
    );
    let sheet = format!(
        "\u{FEFF}{}",
        stage
            .read("sheet.txt")
            .replace(&code, &mistyped)
            .replace('\n', "\r\n")
    );
    let restore = stage.pipe(
        "new",
        &["restore", "--server", &stage.url, "--code-file", "-"],
        sheet.as_bytes(),
    );
    assert_eq!(restore.warnings(), ["code_repaired"]);
    assert_eq!(
        (&restore.lines()[0]["conversations"], &restore.lines()[1]),
        (
            &json!(1),
            &json!({"event": "complete", "messages": 1, "damaged": []})
        )
    );
    assert_eq!(
        stage.run("new", &["search", "MAT", "--offline"]).texts(),
        ["under the mat"]
    );
    assert_eq!(stage.run("ana", &["inbox"]).warnings(), ["restored"]);
}

#[test]
fn a_bad_secret_exits_6_and_leaves_the_folder_usable() {
    let stage = Stage::with(&["ana"]);
    let other = Stage::with(&["ana"]).read("ana.code");
    stage
        .restore("new", &["--code-file", stage.file("a", "hello")])
        .fails(6, "wrong_secret", "8 groups of 5");
    stage
        .restore("new", &["--code-file", stage.file("b", other)])
        .fails(6, "wrong_secret", "check the server's address");
    stage
        .restore(
            "new",
            &[
                "--code-file",
                stage.file("c", heirloom_tests::media::pictures::jpeg()),
            ],
        )
        .fails(6, "wrong_secret", "no recovery code in this file");
    stage
        .restore("new", &["--code-file", "/dev/zero"])
        .fails(6, "wrong_secret", "too long");
    stage
        .restore("new", &["--code-file", "missing"])
        .fails(1, "file", "check the path");
    stage
        .restore("new", &["--passphrase-file", "a"])
        .fails(2, "usage", "--name");
    stage.restore("new", &[]).fails(2, "usage", "--code-file");
    stage
        .run("new", &["inbox"])
        .fails(1, "no_account", "heirloom restore");
    assert_eq!(
        stage
            .restore("new", &["--code-file", "ana.code"])
            .lines()
            .len(),
        2
    );
}

#[test]
fn init_refuses_bad_input_and_loses_nothing() {
    let stage = Stage::with(&["ana"]);
    let init = |home, name, flags: &[&str]| {
        stage.run(
            home,
            &[&["init", name, "--server", &stage.url], flags].concat(),
        )
    };
    init("new", "Ana", &["--sheet", "sheet"]).fails(1, "name_taken", "choose another");
    init("new", "no spaces", &[]).fails(1, "bad_input", "1 to 32");
    init("new", "ben", &["--sheet", "ana.code"]).fails(1, "file", "choose another name");
    init(
        "new",
        "ben",
        &["--passphrase-file", stage.file("weak", "letmein\n")],
    )
    .fails(1, "weak_passphrase", "unrelated words");
    init("ana", "ben", &[]).fails(1, "folder_in_use", "--home");
    stage
        .restore("ana", &["--code-file", "ana.code"])
        .fails(1, "folder_in_use", "ana");
    stage
        .run("new", &["init", "ben", "--server", "chat.example.org"])
        .fails(1, "bad_input", "https://");
    stage
        .run(
            "new",
            &[
                "init",
                "ben",
                "--server",
                &format!("{}/elsewhere", stage.url),
            ],
        )
        .fails(1, "wrong_server", "check the address");
    assert!(!stage.path("sheet").exists());
    let made = init("new", "ben", &["--no-recovery"]);
    assert_eq!(
        (&made.one()["recovery_code"], made.warnings()),
        (&json!(null), vec!["no_recovery".into()])
    );
    stage.run("ana", &["send", "@ben", "still me"]).one();
}

#[test]
fn a_passphrase_restores_and_too_many_wrong_ones_exit_5() {
    let stage = Stage::with(&[]);
    stage.init(
        "ana",
        &[
            "--passphrase-file",
            stage.file("right", format!("{PASSPHRASE}\n")),
        ],
    );
    let by = |home, file| {
        stage.restore(
            home,
            &["--name", "ANA", "--passphrase-file", file, "--shallow"],
        )
    };
    assert_eq!(
        by(
            "new",
            stage.file("curly", PASSPHRASE.replace('\'', "\u{2019}"))
        )
        .lines()
        .len(),
        1
    );
    for _ in 0..5 {
        by("other", stage.file("wrong", "a guess")).fails(6, "wrong_secret", "try again");
    }
    assert!(
        by("other", "right").fails(5, "too_many_tries", "recovery code")["retry_after"]
            .as_u64()
            .is_some_and(|wait| wait <= 60)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn too_little_memory_for_the_passphrase_says_so_and_the_code_still_works() {
    let stage = Stage::with(&[]);
    stage.init(
        "ana",
        &["--passphrase-file", stage.file("passphrase", PASSPHRASE)],
    );
    let restore = |flags: &[&str]| {
        let words = [
            "-c",
            "ulimit -d 100000; exec \"$@\"",
            "sh",
            BINARY,
            "--json",
            "--home",
            "new",
            "restore",
            "--server",
            &stage.url,
        ];
        Stage::finish(stage.command("/bin/sh").args(words).args(flags), b"")
    };
    restore(&["--name", "ana", "--passphrase-file", "passphrase"]).fails(
        1,
        "out_of_memory",
        "128 MiB",
    );
    assert_eq!(restore(&["--code-file", "ana.code"]).lines().len(), 2);
}

#[test]
fn a_killed_restore_is_resumed_by_sync_or_by_the_same_command() {
    let stage = Stage::with(&["ana"]);
    let lines: String = (0..3000)
        .map(|number| {
            format!(
                "{}\n",
                json!({"chat": "@ana", "text": format!("note {number}")})
            )
        })
        .collect();
    assert_eq!(
        stage
            .run("ana", &["send", "--batch", stage.file("batch", lines)])
            .lines()
            .len(),
        3000
    );
    stage
        .start(
            "one",
            &["restore", "--server", &stage.url, "--code-file", "ana.code"],
        )
        .event("usable");
    assert_eq!(
        stage.restore("one", &["--code-file", "ana.code"]).lines()[1]["messages"],
        3000
    );

    stage
        .restore("two", &["--code-file", "ana.code", "--shallow"])
        .one();
    assert_eq!(
        stage.run("two", &["search", "note"]).warnings(),
        ["incomplete"]
    );
    stage.run("two", &["sync"]).one();
    assert_eq!(
        stage.run("two", &["search", "note", "--all"]).lines().len(),
        3000
    );
}

#[test]
fn damage_exits_4_with_the_rest_restored() {
    let stage = Stage::with(&["ana"]);
    for text in ["one", "two"] {
        stage.run("ana", &["send", "@ana", text]).one();
    }
    assert_eq!(stage.run("ana", &["verify"]).one()["verified_through"], 3);
    let audit = stage
        .run("-", &["admin", "audit", "--data", "server"])
        .lines();
    assert_eq!(
        (
            audit.iter().filter(|line| line["event"] == "grant").count(),
            &audit[3]["problems"]
        ),
        (3, &json!(0))
    );

    let operator = heirloom_tests::Operator::Sqlite(stage.path("server/server.db"));
    operator.execute("UPDATE messages SET body = x'00' WHERE seq = 2", &[]);
    let restore = stage.restore("new", &["--code-file", "ana.code"]);
    restore.fails(4, "damaged", "the rest is restored");
    assert!(
        restore.stdout.contains(r#""problem":"altered""#) && !restore.stderr.contains("secret")
    );
    let history = stage.run("new", &["history", "@ana"]).lines();
    assert_eq!(
        (
            &history[0]["kind"],
            &history[0]["reason"],
            &history[1]["text"]
        ),
        (&json!("unreadable"), &json!("altered"), &json!("two"))
    );
    stage
        .run("ana", &["verify", "@ana"])
        .fails(4, "failed_verification", "operator");
    stage
        .run("-", &["admin", "audit", "--data", "server"])
        .fails(4, "failed_verification", "backup");
}

#[test]
fn a_device_is_linked_listed_and_removed() {
    let stage = Stage::with(&["ana"]);
    stage.run("ana", &["send", "@ana", "a note"]).one();
    let link = stage.start(
        "laptop",
        &[
            "device",
            "link",
            "--server",
            &stage.url,
            "--device-name",
            "My Laptop",
        ],
    );
    let approve = [
        "device",
        "approve",
        "--link-code-file",
        stage.file("link", link.event("code")["link_code"].as_str().unwrap()),
    ];
    stage.run("ana", &approve).fails(
        2,
        "usage",
        "\"My Laptop\" asks to join. It will read all your history",
    );
    stage
        .plainly("ana", &approve, b" Y\r\n")
        .stdout
        .contains("Approved")
        .then_some(())
        .unwrap();
    assert_eq!(link.event("complete")["messages"], 1);
    stage
        .run("ana", &[&approve[..], &["--yes"]].concat())
        .fails(1, "bad_link_code", "start again");

    let devices = stage.run("laptop", &["device", "list"]).lines();
    assert_eq!(
        (
            &devices[0]["this"],
            &devices[1]["this"],
            &devices[1]["name"]
        ),
        (&json!(false), &json!(true), &json!("My Laptop"))
    );
    assert_eq!(
        stage
            .plainly("ana", &["device", "remove", "my laptop"], b"\n")
            .exit,
        1
    );
    stage
        .run("ana", &["device", "remove", "my laptop", "--yes"])
        .one();
    stage
        .run("laptop", &["inbox"])
        .fails(1, "device_removed", "--offline");
    assert_eq!(
        stage
            .run("laptop", &["history", "@ana", "--offline"])
            .texts(),
        ["a note"]
    );
}

#[test]
fn logging_out_of_the_last_device_warns_and_offers_the_check() {
    let stage = Stage::with(&["ana"]);
    let refused = stage.run("ana", &["logout"]);
    refused.fails(2, "usage", "--yes");
    assert!(
        refused.warnings() == ["last_device"] && refused.stderr.contains("heirloom recovery check")
    );
    assert_eq!(
        stage
            .run("ana", &["recovery", "check", "--code-file", "ana.code"])
            .one()["status"],
        "ok"
    );
    assert_eq!(
        stage.run("ana", &["logout", "--yes"]).warnings(),
        ["last_device"]
    );
    assert_eq!(fs::read_dir(stage.path("ana")).unwrap().count(), 0);
    stage.restore("ana", &["--code-file", "ana.code"]).one();
}

#[test]
fn a_new_code_holds_at_once_with_proof_and_after_the_delay_without() {
    let mut stage = Stage::bare();
    stage.serve(&["--registration", "open", "--recovery-delay", "0s"]);
    stage.init("ana", &[]);
    let pending = stage.run("ana", &["recovery", "new-code"]).one();
    assert!(pending["status"] == "pending" && pending["ready_at"].is_string());
    stage.file("second", pending["recovery_code"].as_str().unwrap());
    assert_eq!(
        stage.run("ana", &["recovery", "status", "--offline"]).one()["pending"][0]["change"],
        "replace the recovery code"
    );
    assert_eq!(
        stage.run("ana", &["sync"]).warnings(),
        ["request_completed"]
    );

    assert_eq!(
        stage
            .run(
                "ana",
                &[
                    "recovery",
                    "new-code",
                    "--code-file",
                    "second",
                    "--sheet",
                    "third"
                ]
            )
            .one()["status"],
        "done"
    );
    stage
        .run("ana", &["recovery", "cancel"])
        .fails(1, "not_found", "pending");
    assert_eq!(
        stage
            .run(
                "ana",
                &["account", "delete", "--code-file", "third", "--yes"]
            )
            .one()["status"],
        "done"
    );
    stage
        .run("ana", &["inbox"])
        .fails(1, "no_account", "heirloom init");
}

#[test]
fn a_locked_device_needs_its_password() {
    let stage = Stage::with(&["ana"]);
    let (key, right) = (
        stage.read("ana/device.key"),
        [
            "--device-password-file",
            stage.file("right", "open sesame\n"),
        ],
    );
    stage
        .run("ana", &[&["device", "lock"], &right[..]].concat())
        .one();
    assert!(!stage.read("ana/device.key").contains(&key));
    stage
        .run("ana", &["inbox"])
        .fails(2, "usage", "--device-password-file");
    stage
        .run(
            "ana",
            &[
                "inbox",
                "--device-password-file",
                stage.file("wrong", "sesame"),
            ],
        )
        .fails(6, "wrong_secret", "device password");
    stage
        .run("ana", &[&["device", "lock", "--undo"], &right[..]].concat())
        .one();
    stage.run("ana", &["inbox"]).lines();
}

#[test]
fn a_setup_that_fails_does_not_spoil_one_that_waits_in_the_same_folder() {
    let stage = Stage::with(&["ana"]);
    let link = stage.start("new", &["device", "link", "--server", &stage.url]);
    let code = stage.file("link", link.event("code")["link_code"].as_str().unwrap());
    stage
        .run("new", &["init", "ana", "--server", "no address"])
        .fails(1, "bad_input", "address");
    stage
        .run(
            "ana",
            &["device", "approve", "--link-code-file", code, "--yes"],
        )
        .one();
    link.event("complete");
    assert_eq!(stage.run("new", &["device", "list"]).lines().len(), 2);
}
