//! `heirloom import` of one large chat from each source, against a server with its usual limits.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use heirloom_tests::peak_mib;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    devices::texts,
    report::Figures,
    site::{BINARY, Site},
};

const AUTHORS: [&str; 3] = ["Ana Silva", "Ben Okafor", "Mum"];
/// The start of 2015.
const FIRST_SECOND: i64 = 1_420_070_400;
const SECONDS_APART: i64 = 200;

struct Said<'a> {
    second: i64,
    author: &'a str,
    text: &'a str,
}

pub fn each_source(site: &mut Site<'_>, messages: usize, figures: &mut Figures<'_>) {
    site.has_rate_limits = true;
    site.restart();
    let texts = texts(site);
    let said = |number: usize| Said {
        second: FIRST_SECOND + number as i64 * SECONDS_APART,
        author: AUTHORS[number % AUTHORS.len()],
        text: &texts[number % texts.len()],
    };
    let chat: Vec<Said> = (0..messages).map(said).collect();
    for (source, file, write) in [
        ("whatsapp", "_chat.txt", whatsapp as fn(&[Said]) -> String),
        ("telegram", "result.json", telegram),
        ("messenger", "message_1.json", messenger),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::write(folder.join(file), write(&chat)).unwrap();
        run(folder, &["init", source, "--server", &site.urls[0]]);

        let first = run(folder, &["import", file]);
        assert_eq!(first.lines[0]["messages"], messages);
        figures.put(&format!("{source}_s"), first.took.as_secs_f64());
        figures.put(&format!("{source}_peak_mib"), first.peak_mib);
        let again = run(folder, &["import", file]);
        assert_eq!(again.lines[0]["already_there"], messages);
        figures.put(&format!("{source}_again_s"), again.took.as_secs_f64());
        let inbox = run(folder, &["inbox"]);
        assert_eq!(inbox.lines[0]["last_seq"], messages + 1);
    }
}

fn whatsapp(chat: &[Said]) -> String {
    let mut text = String::new();
    for said in chat {
        let time = Timestamp::from_second(said.second).unwrap();
        let time = time.strftime("%d/%m/%Y, %H:%M:%S");
        text += &format!("[{time}] {}: {}\r\n", said.author, said.text);
    }
    text
}

fn telegram(chat: &[Said]) -> String {
    let message = |(id, said): (usize, &Said)| {
        json!({"id": id, "type": "message", "date_unixtime": said.second.to_string(),
            "from": said.author, "text": said.text,
            "text_entities": [{"type": "plain", "text": said.text}]})
        .to_string()
    };
    let messages: Vec<String> = chat.iter().enumerate().map(message).collect();
    format!(
        r#"{{"name": "Family", "id": 1, "messages": [{}]}}"#,
        messages.join(",\n")
    )
}

/// Facebook would split it into files of 10,000. One file is harder, as it has to be turned round.
fn messenger(chat: &[Said]) -> String {
    let message = |said: &Said| {
        json!({"sender_name": said.author, "timestamp_ms": said.second * 1000, "content": said.text})
            .to_string()
    };
    let messages: Vec<String> = chat.iter().rev().map(message).collect();
    format!(
        r#"{{"messages": [{}], "title": "Family"}}"#,
        messages.join(",\n")
    )
}

struct Ran {
    lines: Vec<Value>,
    took: Duration,
    peak_mib: f64,
}

fn run(folder: &Path, args: &[&str]) -> Ran {
    let began = Instant::now();
    let child = Command::new(BINARY)
        .args(["--json", "--home", "home"])
        .args(args)
        .current_dir(folder)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let id = child.id();
    let watching = thread::spawn(move || {
        let mut peak = 0.0;
        while let Some(so_far) = peak_mib(id) {
            peak = so_far;
            thread::sleep(Duration::from_millis(20));
        }
        peak
    });
    let output = child.wait_with_output().unwrap();
    let took = began.elapsed();
    assert!(output.status.success(), "{args:?} failed");
    let lines = String::from_utf8(output.stdout).unwrap();
    Ran {
        lines: lines.lines().map(|line| line.parse().unwrap()).collect(),
        took,
        peak_mib: watching.join().unwrap(),
    }
}
