//! Servers that say nothing, sign-ups that are cut, pipes that fill, and clocks that are wrong.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::Command,
};

use heirloom_tests::{Cut, Liar, World};

use crate::stage::{BINARY, Stage, eventually};

/// Puts in the server's place a port that accepts connections and never answers.
fn silence(stage: &mut Stage) -> TcpListener {
    stage.server = None;
    TcpListener::bind(stage.url.trim_start_matches("http://")).unwrap()
}

#[test]
fn a_send_to_a_silent_server_is_queued_before_it_connects() {
    let mut stage = Stage::with(&["ana", "ben", "cai", "dev"]);
    stage.run("ana", &["send", "@ben", "hello"]).one();
    let port = silence(&mut stage);
    for chat in ["@ben", "@cai", "dev"] {
        let mut sending = stage.start("ana", &["send", chat, chat]);
        let _connection = port.accept().unwrap();
        sending.kill();
    }
    assert_eq!(
        stage.run("ana", &["outbox"]).texts(),
        ["@ben", "@cai", "dev"]
    );
    drop(port);
    stage.serve(&[]);
    stage.run("ana", &["sync"]).one();
    assert_eq!(stage.run("dev", &["history", "@ana"]).texts(), ["dev"]);
}

#[test]
fn a_send_to_a_title_that_has_passed_to_another_group_is_taken_back() {
    let stage = Stage::with(&["ana", "ben"]);
    stage.run("ana", &["group", "create", "Team", "ben"]).one();
    stage.run("ben", &["sync"]).one();
    stage.run("ana", &["group", "rename", "Team", "Old"]).one();
    stage.run("ana", &["group", "create", "Team", "ben"]).one();
    let send = || stage.run("ben", &["send", "Team", "hello"]);
    send().fails(1, "ambiguous", "taken back");
    assert_eq!(stage.run("ben", &["outbox"]).texts(), [""; 0]);
    send().one();
    let has_it = |chat| {
        stage
            .run("ana", &["history", chat])
            .texts()
            .contains(&"hello".into())
    };
    assert_eq!((has_it("Old"), has_it("Team")), (false, true));
}

#[test]
fn with_a_silent_server_reading_answers_from_the_device() {
    let mut stage = Stage::with(&["ana", "ben"]);
    stage.run("ana", &["send", "@ben", "hello"]).one();
    let _port = silence(&mut stage);
    let commands: [&[&str]; 7] = [
        &["inbox"],
        &["search", "hello"],
        &["history", "@ben"],
        &["seen", "@ben", "2"],
        &["contact", "show", "ben"],
        &["device", "list"],
        &["recovery", "status"],
    ];
    // A command that waited its usual minute would outlast `until`.
    let running = commands.map(|command| stage.start("ana", command));
    for command in running {
        assert!(command.until(|_| true).is_object());
    }
    assert_eq!(
        stage.read("ana.log").matches("it does not answer").count(),
        commands.len()
    );
}

#[test]
fn a_send_that_a_removed_device_is_refused_leaves_nothing_queued() {
    let stage = Stage::with(&["ana"]);
    stage.add_device("ana", "laptop");
    stage
        .run("ana", &["device", "remove", "laptop", "--yes"])
        .one();
    stage
        .run("laptop", &["send", "@ana", "hello"])
        .fails(1, "device_removed", "restore");
    assert_eq!(stage.run("laptop", &["outbox"]).texts(), [""; 0]);
}

#[test]
fn a_listener_whose_output_nobody_reads_ends_on_a_signal() {
    let stage = Stage::with(&["ana", "ben"]);
    let mut command = stage.command(BINARY);
    let mut listener = command
        .args(["--json", "--home", "ana", "listen"])
        .spawn()
        .unwrap();
    let mut output = BufReader::new(listener.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    // JSON spells each of these with six letters, which makes one line that no pipe holds.
    stage.pipe("ben", &["send", "@ana"], &[1; 60_000]).one();
    output.fill_buf().unwrap();

    let kill = format!("kill {}", listener.id());
    Command::new("sh").args(["-c", &kill]).status().unwrap();
    eventually(|| listener.try_wait().unwrap().is_some());
    assert_eq!(listener.wait().unwrap().code(), Some(0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sign_up_whose_answer_was_lost_is_discarded_only_with_the_users_say() {
    let world = World::new().await;
    let liar = Liar::before(&world).await;
    let stage = Stage::bare();
    let init =
        |words: &[&str]| stage.run("phone", &[&["init", "--server", &liar.url], words].concat());
    liar.cut(Cut::After(1));
    init(&["ana"]).fails(3, "unreachable", "");
    liar.behave();
    init(&["anna"]).fails(1, "unfinished_sign_up", "--yes");
    assert_eq!(init(&["anna", "--yes"]).one()["name"], "anna");
    init(&["anne", "--yes"]).fails(1, "folder_in_use", "anna");
}

#[test]
fn an_https_address_of_a_plain_server_is_named_as_that() {
    let stage = Stage::with(&[]);
    let url = stage.url.replace("http://", "https://");
    stage.run("ana", &["init", "ana", "--server", &url]).fails(
        3,
        "unreachable",
        "does not speak TLS",
    );
}

#[test]
#[ignore = "needs faketime"]
fn the_command_works_with_a_clock_that_is_hours_or_years_wrong() {
    let stage = Stage::with(&["ben"]);
    for (name, offset) in [
        ("ana", "+5h"),
        ("cai", "-5h"),
        ("dev", "+10y"),
        ("eli", "-10y"),
    ] {
        let run = |home: &str, args: &[&str]| {
            let mut command = stage.command("faketime");
            command.args(["-f", offset, BINARY, "--json", "--home", home]);
            Stage::finish(command.args(args), b"")
        };
        let made = run(name, &["init", name, "--server", &stage.url]).one();
        run(name, &["send", "@ben", "first"]).one();
        stage.run("ben", &["send", name, "second"]).one();
        run(name, &["send", "@ben", "third"]).one();
        let code = stage.file("code", made["recovery_code"].as_str().unwrap());
        let home = format!("{name}-again");
        run(
            &home,
            &["restore", "--server", &stage.url, "--code-file", code],
        )
        .one();
        assert_eq!(
            run(&home, &["history", "@ben"]).texts(),
            ["first", "second", "third"]
        );
    }
}
