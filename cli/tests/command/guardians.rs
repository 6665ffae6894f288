//! Both stories, as a family would type them.

use std::fs;

use crate::stage::{Ran, Stage, eventually};

fn words(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}

fn family() -> Stage {
    let mut stage = Stage::bare();
    stage.serve(&[
        "--registration",
        "open",
        "--recovery-delay",
        "2s",
        "--no-rate-limits",
    ]);
    stage.init("ana", &[]);
    stage.init("ben", &[]);
    stage.run("ben", &["send", "@ana", "a saying"]).one();
    stage
}

/// Runs a restore until its wait is over.
fn after_the_wait(stage: &Stage, home: &str, flags: &str) -> Ran {
    let mut last = None;
    eventually(|| last.insert(stage.restore(home, &words(flags))).exit != 5);
    last.unwrap()
}

#[test]
fn a_guardian_and_a_sheet_give_the_account_back() {
    let stage = family();
    let set = "recovery set-guardians --needed 2 ben --sheets 2 --to sheets --code-file ana.code";
    let made = stage.run("ana", &words(set)).one();
    let sheet = made["sheets"][0].as_str().unwrap();
    assert!(stage.read(sheet).contains("ana") && stage.read(sheet).contains(&stage.url));
    assert_eq!(stage.run("ben", &["guardian", "list"]).one()["name"], "ana");
    stage
        .run("ana", &["recovery", "check", "--share-file", sheet])
        .one();
    assert!(stage.run("ana", &["doctor"]).stdout.contains("guardians"));
    stage.run("ana", &["send", "@ben", "--file", sheet]).fails(
        1,
        "contains_recovery_code",
        "a share",
    );
    fs::remove_dir_all(stage.path("ana")).unwrap();

    let twice = format!("--name ana --guardians --share-file {sheet} --share-file {sheet}");
    let refused = stage.restore("new", &words(&twice));
    refused.fails(6, "wrong_secret", "1 of the 2");
    assert!(refused.warnings().contains(&"repeated_share".into()));

    let restore = format!("restore --server {} --name ana --guardians", stage.url);
    let waiting = stage.start("new", &words(&restore));
    stage.file("link", waiting.event("code")["link_code"].as_str().unwrap());
    stage
        .run(
            "ben",
            &words("guardian approve ana --link-code-file link --yes"),
        )
        .one();
    waiting.event("waiting");
    drop(waiting);

    let usable = after_the_wait(&stage, "new", "--name ana --guardians").one();
    assert_eq!(stage.run("new", &["history", "@ben"]).texts(), ["a saying"]);
    stage.file("new.code", usable["recovery_code"].as_str().unwrap());
    stage
        .run("new", &words("recovery check --code-file new.code"))
        .one();
    stage.run("-", &words("admin audit --data server")).lines();
}

#[test]
fn an_heir_is_cancelled_once_and_then_exports_everything_and_sends_nothing() {
    let stage = family();
    let set = "recovery set-heir --needed 1 --sheets 1 --to sheets --wait 2s --code-file ana.code";
    let made = stage.run("ana", &words(set)).one();
    let flags = format!(
        "--name ana --heir --share-file {}",
        made["sheets"][0].as_str().unwrap()
    );

    stage
        .restore("early", &words(&flags))
        .fails(5, "waiting", "run the same command");
    assert!(stage.run("ana", &["doctor"]).stdout.contains("heir"));
    assert_eq!(
        stage.run("ana", &["recovery", "status"]).one()["claims"][0]["role"],
        "heir"
    );
    stage.run("ana", &["recovery", "cancel"]).one();
    stage
        .restore("early", &words(&flags))
        .fails(1, "claim_cancelled", "cancel");

    after_the_wait(&stage, "heir", &flags).one();
    assert_eq!(
        stage.run("heir", &["history", "@ben"]).texts(),
        ["a saying"]
    );
    stage.run("heir", &["read", "@ben"]).lines();
    stage.run("heir", &words("export --to exported")).lines();
    let chat = fs::read_dir(stage.path("exported"))
        .unwrap()
        .flatten()
        .find(|it| it.path().is_dir());
    assert!(
        fs::read_to_string(chat.unwrap().path().join("messages.jsonl"))
            .unwrap()
            .contains("a saying")
    );
    stage
        .run("heir", &["send", "@ben", "forged"])
        .fails(1, "not_allowed", "heir");
    stage.run("heir", &["doctor"]).lines();
    // A reader is not told who holds the shares, so it must not say that they are all on paper.
    let status = stage.plainly("heir", &["recovery", "status"], b"").stdout;
    assert!(status.contains("1 of 1 share needed") && !status.contains("on paper"));
    stage.run("-", &words("admin audit --data server")).lines();
    stage.run("heir", &["logout", "--yes"]).lines();
}
