//! Secrets and places that the command and the app must not let out, and recovery that they must
//! not lose.

use std::{
    io::{Read, Write},
    net::TcpListener,
    process::Child,
};

use serde_json::json;

use crate::{
    app::App,
    stage::{BINARY, PASSPHRASE, Stage},
};

/// `code` with another symbol at each of `places`.
fn mistyped(code: &str, places: &[usize]) -> String {
    let mut typed = code.as_bytes().to_vec();
    for &place in places {
        typed[place] = if typed[place] == b'7' { b'K' } else { b'7' };
    }
    String::from_utf8(typed).unwrap()
}

/// A command with a person at it. util-linux's `script` gives it the terminal.
struct Terminal(Child);

impl Terminal {
    fn start(stage: &Stage, args: &str) -> Self {
        let command = format!("timeout --foreground 60 '{BINARY}' {args}");
        let mut script = stage.command("script");
        script.env("NO_COLOR", "1").args([
            "--quiet",
            "--return",
            "--command",
            &command,
            "/dev/null",
        ]);
        Self(script.spawn().unwrap())
    }

    /// Returns what was shown up to `words`.
    #[track_caller]
    fn shows(&mut self, words: &str) -> String {
        let mut shown = Vec::new();
        let mut byte = [0];
        while !shown.ends_with(words.as_bytes()) {
            let length = self.0.stdout.as_mut().unwrap().read(&mut byte).unwrap();
            assert!(
                length == 1,
                "no {words:?} in: {}",
                String::from_utf8_lossy(&shown)
            );
            shown.push(byte[0]);
        }
        String::from_utf8(shown).unwrap()
    }

    #[track_caller]
    fn answer(&mut self, question: &str, answer: &str) {
        self.shows(question);
        writeln!(self.0.stdin.as_mut().unwrap(), "{answer}").unwrap();
    }

    fn exit(mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

#[test]
fn a_mistyped_code_costs_no_passphrase_try_in_the_app_at_a_prompt_or_in_a_file() {
    let stage = Stage::with(&[]);
    stage.init(
        "ana",
        &["--passphrase-file", stage.file("passphrase", PASSPHRASE)],
    );
    let repairable = mistyped(&stage.read("ana.code"), &[7]);
    let ruined = mistyped(&stage.read("ana.code"), &[1, 7, 13, 19]);

    let app = App::of(&stage, "ana");
    let checked = app.call("check_recovery", json!({"secret": repairable}));
    assert!(checked.result()["repair"].is_string());
    let refused = app.call(
        "change_recovery",
        json!({"change": "new_code", "proof": ruined}),
    );
    assert!(
        refused.body.contains("more typos than can be repaired"),
        "{}",
        refused.body
    );
    let mut check = Terminal::start(&stage, "--home ana recovery check");
    check.answer("recovery code: ", &ruined);
    check.shows("more typos than can be repaired");
    assert_eq!(check.exit(), Some(6));
    stage
        .run(
            "ana",
            &[
                "recovery",
                "check",
                "--passphrase-file",
                stage.file("typo", repairable),
            ],
        )
        .one();
    assert_eq!(
        stage.run("ana", &["recovery", "status"]).one()["failed_tries"],
        0
    );
}

#[test]
fn at_a_terminal_the_device_forgets_a_new_code_only_once_it_is_given_back() {
    let stage = Stage::with(&[]);
    let mut init = Terminal::start(
        &stage,
        &format!("--home ana init ana --server {}", stage.url),
    );
    init.shows("Your recovery code:");
    let code = init
        .shows("It alone")
        .replace("It alone", "")
        .trim()
        .to_owned();
    init.answer("Type the recovery code: ", "");
    init.shows("still holds");
    assert_eq!(init.exit(), Some(0));

    let mut status = Terminal::start(&stage, "--home ana recovery status");
    status.shows(&code);
    status.answer("Type the recovery code: ", &mistyped(&code, &[7]));
    status.shows("a wrong symbol in group 2");
    status.answer("Type the recovery code: ", &code.to_lowercase());
    status.shows("Your copy is right");
    assert_eq!(status.exit(), Some(0));
    assert!(stage.run("ana", &["recovery", "status"]).one()["recovery_code"].is_null());
}

#[test]
fn removing_the_only_way_to_recover_warns_and_asks() {
    let stage = Stage::with(&[]);
    let passphrase = stage.file("passphrase", PASSPHRASE);
    let remove = [
        "recovery",
        "remove-passphrase",
        "--passphrase-file",
        passphrase,
    ];
    stage.init("ben", &["--passphrase-file", passphrase]);
    assert!(
        !stage
            .run("ben", &remove)
            .warnings()
            .contains(&"no_recovery".into())
    );

    stage
        .run(
            "ana",
            &["init", "ana", "--server", &stage.url, "--no-recovery"],
        )
        .one();
    stage
        .run(
            "ana",
            &[
                "recovery",
                "set-passphrase",
                "--new-passphrase-file",
                passphrase,
            ],
        )
        .one();
    let mut removing = Terminal::start(&stage, &format!("--home ana {}", remove.join(" ")));
    removing.answer("[y/N] ", "n");
    assert_eq!(removing.exit(), Some(1));
    let removed = stage.run("ana", &remove);
    assert_eq!(removed.one()["status"], "done");
    assert!(removed.warnings().contains(&"no_recovery".into()));
}

#[test]
fn a_sheet_needs_force_and_a_video_needs_original() {
    let stage = Stage::with(&[]);
    stage.init("ana", &["--sheet", "sheet.txt"]);
    stage
        .run("ana", &["send", "@ana", "--file", "sheet.txt"])
        .fails(1, "contains_recovery_code", "--force");
    stage
        .run("ana", &["send", "@ana", "--file", "sheet.txt", "--force"])
        .one();
    let video = stage.file("clip.mp4", b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom");
    stage
        .run("ana", &["send", "@ana", "--file", video])
        .fails(1, "cannot_strip", "--original");
    stage
        .run("ana", &["send", "@ana", "--file", video, "--original"])
        .one();
}

/// Connecting to 0.0.0.0 reaches this machine, though it is no loopback address.
#[test]
fn plain_http_beyond_loopback_is_refused_before_any_connection() {
    let stage = Stage::with(&["ana"]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://0.0.0.0:{}", listener.local_addr().unwrap().port());
    for ran in [
        stage.run("new", &["init", "ben", "--server", &url]),
        stage.run(
            "new",
            &["restore", "--server", &url, "--code-file", "ana.code"],
        ),
        stage.run("new", &["device", "link", "--server", &url]),
        stage.run("ana", &["device", "set-server", &url]),
    ] {
        ran.fails(1, "plain_http", "--allow-plain-http");
    }
    assert!(listener.accept().is_err());

    let url = stage.url.replace("127.0.0.1", "0.0.0.0");
    stage
        .run(
            "new",
            &[
                "init",
                "ben",
                "--server",
                &url,
                "--allow-plain-http",
                "--sheet",
                "sheet",
            ],
        )
        .one();
    stage.run("new", &["send", "@ana", "hello"]).one();
    stage.run("new", &["verify"]).one();
    assert!(
        stage
            .read("sheet")
            .contains(&format!("--server {url} --allow-plain-http"))
    );
}

#[test]
fn the_app_passes_a_large_file_both_ways_and_explains_a_refusal_of_one() {
    let stage = Stage::with(&["ana"]);
    let app = App::of(&stage, "ana");
    let content = "a line of a long file\n".repeat(300_000);
    let upload = |name: &str| {
        let first = json!({"message": {"chat": "@ana", "text": "", "force": false}, "name": name, "original": false});
        app.ask("POST /api/1/upload", &[], &format!("{first}\n{content}"))
    };
    assert_eq!(upload("long.mp4").error(), "cannot_strip");
    assert_eq!(upload("long.txt").status, 200);
    // It goes out behind the file, so once it is sent, the file is too.
    stage
        .run("ana", &["send", "@ana", "that was the file"])
        .one();
    let mut message = stage.run("ana", &["history", "@ana"]).one();
    assert!(app.download("@ana", &message).body == content);
    message["id"] = "00".repeat(16).into();
    assert_eq!(app.download("@ana", &message).error(), "not_found");
}

#[test]
fn a_postgresql_setting_that_would_be_ignored_is_refused_by_name_and_no_value_is_shown() {
    let mut stage = Stage::bare();
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = hangs_up.local_addr().unwrap();
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    let serve = |stage: &Stage, query: &str| {
        let url = format!("postgres://ana@{address}/chat?{query}");
        let ran = stage.run(
            "server",
            &[
                "serve",
                "--data",
                "server",
                "--listen",
                "127.0.0.1:0",
                "--startup-wait",
                "0s",
                "--database",
                &url,
            ],
        );
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
        ran
    };
    for (query, name) in [
        ("sslpassword=hunter2", "sslpassword"),
        ("sslmode=require&sslrootcert=hunter2.pem", "sslrootcert"),
        ("ssl-mode=VERIFY-CA", "ssl-mode"),
        ("sslmode=hunter2", "sslmode"),
        ("channel_binding=require", "channel_binding"),
        ("sslcert=hunter2.pem", "sslcert"),
        ("password=one&hunter2", "no value"),
    ] {
        serve(&stage, query).fails(2, "usage", name);
    }
    for (variable, value) in [
        ("PGSSLMODE", "verify_full"),
        ("PGCHANNELBINDING", "require"),
        ("PGSSLROOTCERT", "ca"),
    ] {
        stage.environment = vec![(variable, value.into())];
        serve(&stage, "").fails(2, "usage", variable);
    }
    // These get as far as connecting.
    let accepted = serve(
        &stage,
        "sslmode=verify-full&channel_binding=prefer&password=hunter2",
    );
    accepted.fails(1, "server", "cannot reach the database");
}
