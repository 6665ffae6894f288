//! What people see: columns, colour, and a word where there is nothing to list.

use unicode_width::UnicodeWidthStr;

use crate::stage::{BINARY, Stage};

/// Each of `words` starts at the same column of a terminal.
#[track_caller]
fn assert_aligned(shown: &str, words: &[&str]) {
    let column = |word: &&str| {
        let found = shown
            .lines()
            .find_map(|line| line.find(word).map(|at| line[..at].width()));
        found.unwrap_or_else(|| panic!("no {word} in:\n{shown}"))
    };
    assert!(
        words.iter().all(|word| column(word) == column(&words[0])),
        "{words:?} in:\n{shown}"
    );
}

#[test]
fn columns_line_up_whatever_the_width_of_names_and_letters() {
    let stage = Stage::with(&["ana", "bartholomew"]);
    let shown = |args: &[&str]| stage.plainly("ana", args, b"").stdout;
    stage
        .run("ana", &["group", "create", "読書会", "bartholomew"])
        .one();
    stage
        .run("ana", &["send", "読書会", &"本".repeat(200)])
        .one();
    stage
        .run("ana", &["send", "@bartholomew", "first\nsecond"])
        .one();
    let seq = stage.run("ana", &["history", "@bartholomew"]).one()["seq"].to_string();
    stage.run("bartholomew", &["sync"]).one();
    stage
        .run(
            "bartholomew",
            &["send", "@ana", "third", "--reply-to", &seq],
        )
        .one();

    assert_aligned(
        &shown(&["history", "@bartholomew"]),
        &["first", "second", "third", "reply to"],
    );
    let inbox = shown(&["inbox"]);
    assert_aligned(&inbox, &["bartholomew: third", "ana: 本"]);
    assert!(
        inbox.contains("本…") && inbox.lines().all(|line| line.width() <= 100),
        "{inbox}"
    );
    assert_aligned(
        &shown(&["doctor"]),
        &["only you", "the connection", "nothing has failed"],
    );
    assert_aligned(&shown(&["recovery", "status"]), &["set on", "none"]);
    stage
        .restore(
            "new",
            &[
                "--code-file",
                "ana.code",
                "--device-name",
                "the old grey laptop",
            ],
        )
        .one();
    assert_aligned(&shown(&["device", "list"]), &["this device", "seen"]);
}

#[test]
fn a_command_with_nothing_to_list_says_so_to_people_only() {
    let stage = Stage::with(&["ana"]);
    let lists: [&[&str]; 6] = [
        &["inbox"],
        &["outbox"],
        &["starred"],
        &["notices"],
        &["search", "x"],
        &["admin", "reports", "--data", "server"],
    ];
    for list in lists {
        assert!(
            stage.plainly("ana", list, b"").stdout.starts_with("No"),
            "{list:?}"
        );
        assert!(stage.run("ana", list).lines().is_empty(), "{list:?}");
    }
}

/// util-linux's `script` gives the command a terminal.
#[cfg(target_os = "linux")]
#[test]
fn colour_is_for_terminals_and_is_never_the_senders() {
    let stage = Stage::with(&["ana"]);
    stage
        .run("ana", &["send", "@ana", "a \u{1b}[5mblinking mat"])
        .one();
    let on_a_terminal = |command: &str, no_color: &str| {
        let mut script = stage.command("script");
        script.args([
            "--quiet",
            "--command",
            &format!("'{BINARY}' --home ana {command}"),
            "/dev/null",
        ]);
        Stage::finish(script.env("TERM", "xterm").env("NO_COLOR", no_color), b"").stdout
    };
    for command in [
        "inbox",
        "history @ana",
        "search mat",
        "device list",
        "doctor",
        "history @nobody",
        "--help",
    ] {
        let (coloured, plain) = (on_a_terminal(command, ""), on_a_terminal(command, "1"));
        assert!(
            coloured.contains("\u{1b}[") && !coloured.contains("\u{1b}[5m"),
            "{command}: {coloured:?}"
        );
        assert!(
            !plain.is_empty() && !plain.contains('\u{1b}'),
            "{command}: {plain:?}"
        );
    }
    let json = on_a_terminal("--json history @ana", "");
    assert!(
        json.contains("blinking") && !json.contains('\u{1b}'),
        "{json:?}"
    );
    let piped = Stage::finish(
        stage
            .command(BINARY)
            .env("TERM", "xterm")
            .args(["--home", "ana", "search", "mat"]),
        b"",
    );
    assert!(
        piped.stdout.contains("a \\u001b[5mblinking «mat»") && !piped.stdout.contains('\u{1b}'),
        "{}",
        piped.stdout
    );
}
