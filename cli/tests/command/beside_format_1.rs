//! The command as format 1 released it, in the same chats as today's, on today's server.

use serde_json::Value;

use crate::stage::{Ran, Stage};

/// Runs the released command, which must succeed and complain of nothing.
fn released(stage: &Stage, home: &str, args: &[&str]) -> Ran {
    let binary = std::env::var("HEIRLOOM_FORMAT_1_BIN").expect("run this through .ci/long");
    let mut command = stage.command(&binary);
    let ran = Stage::finish(command.args(["--json", "--home", home]).args(args), b"");
    assert_eq!((ran.exit, ran.stderr.as_str()), (0, ""), "{home} {args:?}");
    ran
}

fn seq(ran: &Ran) -> String {
    ran.one()["seq"].to_string()
}

#[test]
#[ignore = "needs the command of format 1, which the long checks build"]
fn beside_a_format_1_binary_nothing_breaks_and_an_update_shows_what_it_missed() {
    let stage = Stage::with(&["ana", "cai"]);
    for name in ["old", "late"] {
        released(&stage, name, &["init", name, "--server", &stage.url]);
    }
    let ana = |args: &[&str]| stage.run("ana", args).lines();
    let pixel = "47494638396101000100800000000000ffffff2c00000000010001000002024401003b";
    stage.file("pixel.gif", hex::decode(pixel).unwrap());
    ana(&["profile", "set", "--display-name", "Ána Núñez"]);
    ana(&[
        "profile",
        "set",
        "--picture",
        "pixel.gif",
        "--hide-activity",
    ]);
    ana(&["group", "create", "Family", "old"]);
    ana(&["group", "picture", "Family", "pixel.gif"]);
    let typo = seq(&stage.run("ana", &["send", "Family", "helo"]));
    let answer = seq(&released(&stage, "old", &["send", "Family", "hi"]));
    ana(&["edit", "Family", &typo, "hello"]);
    ana(&["react", "Family", &answer, "👍"]);
    let regretted = seq(&stage.run("ana", &["send", "Family", "regretted"]));
    ana(&["edit", "Family", &regretted, "still regretted"]);
    ana(&["delete", "Family", &regretted, "--for", "everyone", "--yes"]);
    ana(&["read", "Family"]);
    ana(&["group", "add", "Family", "cai", "late", "--share-history"]);
    ana(&["forward", "Family", &answer, "Family"]);
    released(&stage, "late", &["send", "Family", "glad to be here"]);

    for (home, texts) in [
        ("old", &["helo", "hi", "hi", "glad to be here"][..]),
        ("late", &["hi", "glad to be here"]),
    ] {
        released(&stage, home, &["sync"]);
        let history = released(&stage, home, &["history", "Family", "--all"]);
        assert_eq!(history.texts(), texts, "{home}");
        released(&stage, home, &["verify"]);
        assert_eq!(
            released(&stage, home, &["notices"]).lines(),
            [Value::Null; 0]
        );
    }

    // Today's command now opens the same folders.
    for home in ["old", "late", "cai"] {
        stage.run(home, &["sync"]).lines();
        let history = stage.run(home, &["history", "Family", "--all"]);
        assert_eq!(
            history.texts(),
            ["hello", "hi", "hi", "glad to be here"],
            "{home}"
        );
        let lines = history.lines();
        let line = |text: &str| lines.iter().find(|line| line["text"] == text).unwrap();
        assert_eq!(line("hello")["from_display_name"], "Ána Núñez", "{home}");
        assert_eq!(line("hi")["reactions"][0]["emoji"], "👍", "{home}");
        assert_eq!(stage.run(home, &["search", "hello"]).texts(), ["hello"]);
        assert_eq!(stage.run(home, &["search", "regretted"]).texts(), [""; 0]);
        stage.run(home, &["verify"]).lines();
    }
}

#[test]
#[ignore = "needs the command of format 1, which the long checks build"]
fn beside_a_format_1_binary_an_import_gets_its_authors_and_times_with_the_update() {
    let stage = Stage::with(&["ana"]);
    released(&stage, "old", &["init", "old", "--server", &stage.url]);
    let import = |days: &[u8]| {
        let line = |day| format!("{day}/06/2021, 10:00 - Mum: day {day}\n");
        let export = stage.file("Family.txt", days.iter().map(line).collect::<String>());
        stage.run("ana", &["import", export]).one();
    };
    import(&[20]);
    stage.run("ana", &["group", "add", "Family", "old"]).one();
    import(&[20, 22]);
    import(&[20, 21, 22]);
    let history = ["history", "Family", "--all"];
    assert_eq!(
        released(&stage, "old", &history).texts(),
        ["day 22", "day 21"]
    );

    let updated = stage.run("old", &history);
    assert_eq!(updated.texts(), ["day 21", "day 22"]);
    assert_eq!(updated.one()["imported"]["author"], "Mum");
    assert_eq!(stage.run("old", &["inbox"]).one()["unread"], 0);
    let found = stage.run("old", &["search", "day", "--before", "2022-01-01"]);
    assert_eq!(found.texts(), ["day 22", "day 21"]);
    stage.run("old", &["verify"]).lines();
}
