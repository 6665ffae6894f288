//! `kill -9` at seeded moments. Each runs a few times in every test run, and a hundred times in
//! CI's release build.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use heirloom_tests::{
    eventually,
    load::{Pair, converse},
    soon,
};
use serde_json::json;

use crate::stage::{BINARY, Ran, Stage};

const OPEN: [&str; 3] = ["--registration", "open", "--no-rate-limits"];

async fn the_server_is_killed_under_load(kills: usize) {
    let (mut stage, mut random) = (Stage::bare(), fastrand::Rng::with_seed(1));
    stage.serve(&OPEN);
    let mut pairs = Pair::many(std::slice::from_ref(&stage.url), 16).await;
    let state = Arc::new((AtomicUsize::new(0), AtomicBool::new(false)));
    let (shared, (begun, is_over)) = (state.clone(), &*state);
    let load = tokio::spawn(async move {
        converse(&mut pairs, |_| {
            shared.0.fetch_add(1, Relaxed) < 1_000_000 && !shared.1.load(Relaxed)
        })
        .await;
        pairs
    });
    for _ in 0..kills {
        let goal = begun.load(Relaxed) + random.usize(20..500);
        eventually(async || load.is_finished() || begun.load(Relaxed) > goal).await;
        stage.server = None;
        stage.serve(&OPEN);
    }
    is_over.store(true, Relaxed);
    let mut pairs = soon(load).await.unwrap();
    for pair in &mut pairs {
        pair.check(&stage.url).await;
    }
    assert!(
        pairs
            .iter()
            .flat_map(|pair| &pair.lines)
            .map(|line| line.setbacks)
            .sum::<u64>()
            >= kills as u64
    );
    assert_eq!(
        stage
            .run("admin", &["admin", "audit", "--data", "server"])
            .lines()
            .pop()
            .unwrap()["problems"],
        0
    );
    println!(
        "{kills} kills, {} messages",
        pairs.iter().map(Pair::count).sum::<usize>()
    );
}

/// Kills commands at any moment of the time that one takes when left alone.
struct Killer {
    random: fastrand::Rng,
    usual: Duration,
    kills: usize,
}

impl Killer {
    fn timing(command: impl FnOnce() -> Ran) -> Self {
        let began = Instant::now();
        command().one();
        Self {
            random: fastrand::Rng::with_seed(2),
            usual: began.elapsed(),
            kills: 0,
        }
    }

    /// Whether it was killed before it had finished.
    fn cuts(&mut self, stage: &Stage, home: &str, args: &[&str]) -> bool {
        let mut child = stage
            .command(BINARY)
            .args(["--json", "--home", home])
            .args(args)
            .spawn()
            .unwrap();
        std::thread::sleep(self.usual.mul_f64(self.random.f64()));
        let is_cut = child.kill().and(child.wait()).unwrap().code().is_none();
        self.kills += usize::from(is_cut);
        // The machine may have been busier when it was timed.
        self.usual = self.usual.mul_f64(if is_cut { 1.0 } else { 0.97 });
        is_cut
    }
}

fn two_people() -> Stage {
    let mut stage = Stage::bare();
    stage.serve(&OPEN);
    ["ana", "ben"].iter().for_each(|name| stage.init(name, &[]));
    stage
}

fn a_restore_is_killed(kills: usize, messages: usize) {
    let (stage, texts) = (
        two_people(),
        Vec::from_iter((0..messages).map(|number| format!("note {number}"))),
    );
    let lines: String = texts
        .iter()
        .map(|text| format!("{}\n", json!({"chat": "@ana", "text": text})))
        .collect();
    stage
        .run("ben", &["send", "--batch", stage.file("batch", lines)])
        .one();
    let restore = ["restore", "--server", &stage.url, "--code-file", "ana.code"];
    let mut killer = Killer::timing(|| stage.run("first", &restore));
    for home in (0..).map(|number| format!("new{number}")) {
        while killer.kills < kills
            && killer.cuts(&stage, &home, &restore)
            && !killer.kills.is_multiple_of(4)
        {}
        let last = stage.run(&home, &restore);
        assert!(
            last.exit == 0 || last.stderr.contains("folder_in_use"),
            "{}",
            last.stderr
        );
        assert!(
            stage
                .run(&home, &["history", "@ben", "--all", "--offline"])
                .texts()
                == texts
        );
        assert_eq!(
            stage
                .run(&home, &["search", "note", "--all", "--offline"])
                .lines()
                .len(),
            messages
        );
        assert_eq!(stage.run(&home, &["device", "list"]).lines().len(), 3);
        stage.run(&home, &["logout", "--yes"]).lines();
        if killer.kills >= kills {
            break;
        }
    }
}

fn a_send_is_killed(kills: usize) {
    let stage = two_people();
    stage.run("ana", &["send", "@ben", "0"]).one();
    let mut killer = Killer::timing(|| stage.run("ana", &["send", "@ben", "1"]));
    let mut promised = vec![0, 1];
    for number in 2.. {
        let text = number.to_string();
        // With a once key it is sent again, as a script would. Without, it may or may not have been
        // queued.
        if number % 2 == 0 {
            let send = ["send", "@ben", &text, "--once", &text];
            killer.cuts(&stage, "ana", &send);
            stage.run("ana", &send).one();
            promised.push(number);
        } else if !killer.cuts(&stage, "ana", &["send", "@ben", &text]) {
            promised.push(number);
        }
        if killer.kills >= kills {
            break;
        }
    }
    stage.run("ana", &["sync"]).one();
    let texts = stage.run("ben", &["history", "@ana", "--all"]).texts();
    let numbers: Vec<usize> = texts.iter().map(|text| text.parse().unwrap()).collect();
    assert!(
        numbers.is_sorted_by(|one, next| one < next)
            && promised.iter().all(|it| numbers.contains(it)),
        "{numbers:?}"
    );
    assert_eq!(
        stage.run("ana", &["history", "@ben", "--all"]).texts(),
        texts
    );
    assert!(stage.run("ana", &["outbox"]).lines().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_server_loses_nothing_that_it_acknowledged() {
    the_server_is_killed_under_load(3).await;
}

#[test]
fn a_killed_restore_goes_on_and_adds_one_device() {
    a_restore_is_killed(4, 300);
}

#[test]
fn a_killed_send_arrives_once_or_was_never_promised() {
    a_send_is_killed(8);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes, even in a release build"]
async fn a_hundred_kills_each_of_the_server_a_restore_and_a_send() {
    the_server_is_killed_under_load(100).await;
    a_restore_is_killed(100, 5000);
    a_send_is_killed(100);
}
