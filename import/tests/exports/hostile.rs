//! Exports that are of the wrong kind, too large, or that reach for other files.

use heirloom_import::{ErrorKind, Folder};
use serde_json::json;

use crate::reading::{ZipEntry, entry, file, only, read, zip};

const CHAT: &str = "30/06/23, 10:00 - Ann: hello";

#[test]
fn html_is_refused_with_the_way_to_json() {
    let page = "<!DOCTYPE html>\n<html></html>";
    for files in [
        file("messages.html", page),
        file("messages.html", page).with("css/style.css", ""),
        file(
            "fb.zip",
            zip(&[entry("inbox/a_1/message_1.html", page), entry("a.jpg", "")]),
        ),
    ] {
        let refusal = read(files).unwrap_err();
        assert!(
            refusal.to_string().contains("Machine-readable JSON"),
            "{refusal}"
        );
    }
    let refusal = read(file("notes.txt", "buy milk")).unwrap_err();
    assert!(refusal.to_string().starts_with("no chat was found"));
}

fn naming(paths: &[&str]) -> String {
    let message = |path| json!({"date_unixtime": "1688119200", "from": "A", "file": path});
    json!({"messages": Vec::from_iter(paths.iter().map(message))}).to_string()
}

#[cfg(unix)]
#[test]
fn no_path_or_link_reaches_outside_a_folder() {
    use std::{fs, os::unix::fs::symlink};

    let outside = tempfile::tempdir().unwrap();
    let secret = outside.path().join("secret");
    let export = outside.path().join("export");
    fs::create_dir_all(export.join("files")).unwrap();
    fs::write(&secret, "secret").unwrap();
    fs::write(outside.path().join("chat.txt"), CHAT).unwrap();
    fs::write(export.join("files/own"), "own").unwrap();
    fs::write(export.join(".hidden"), "hidden").unwrap();
    symlink(&secret, export.join("files/link")).unwrap();
    symlink(outside.path(), export.join("up")).unwrap();
    symlink(outside.path().join("chat.txt"), export.join("chat.txt")).unwrap();
    let paths = [
        "files/own",
        "../secret",
        "files/../../secret",
        secret.to_str().unwrap(),
        "files/link",
        "up/secret",
        ".hidden",
        "files",
    ];
    fs::write(export.join("result.json"), naming(&paths)).unwrap();
    for chosen in [export.join("result.json"), export] {
        let read = only(Folder::at(chosen).unwrap());
        let found = Vec::from_iter(read.files().into_iter().filter(|(_, is_there)| *is_there));
        assert_eq!(
            (read.messages.len(), found),
            (paths.len(), vec![("own", true)])
        );
    }
}

#[test]
fn no_path_or_link_reaches_outside_a_zip() {
    let link = ZipEntry {
        mode: 0o120_777,
        ..entry("link", "../secret")
    };
    let document = entry("result.json", naming(&["link", "../secret", "secret"]));
    let archive = zip(&[document, link, entry("../secret", "x")]);
    let read = only(file("a.zip", archive).with("secret", "secret"));
    assert_eq!(
        read.files(),
        [("link", false), ("secret", false), ("secret", false)]
    );
}

#[test]
fn a_zip_is_held_to_the_limit_by_what_it_states_and_to_what_it_states() {
    let stating = |size| {
        let chat = ZipEntry {
            size,
            ..entry("_chat.txt", CHAT)
        };
        read(file("a.zip", zip(&[chat])))
    };
    assert_eq!(
        stating((512 << 20) + 1).unwrap_err().kind,
        ErrorKind::TooLarge
    );
    for wrong in [512 << 20, 10] {
        assert!(
            stating(wrong).unwrap()[0]
                .damage()
                .contains("the zip is damaged")
        );
    }
    let mut flipped = entry("_chat.txt", CHAT);
    flipped.crc ^= 1;
    assert!(
        read(file("a.zip", zip(&[flipped]))).unwrap()[0]
            .chat
            .damage
            .is_some()
    );
}

#[test]
fn one_broken_zip_among_several_is_named() {
    let good = zip(&[entry("_chat.txt", CHAT)]);
    let chats = read(file("Cut.zip", &good[..40]).with("Good.zip", &good)).unwrap();
    assert!(chats[0].damage().contains("Cut.zip"));
    assert_eq!(
        (&*chats[1].chat.title, chats[1].texts()),
        ("Good", vec!["hello"])
    );
}

#[test]
fn an_endless_message_and_endless_nesting_are_not_followed() {
    let chats = read(file("chat.txt", CHAT.to_owned() + &"a".repeat(16 << 20))).unwrap();
    assert!(chats[0].damage().contains("longer than 16 MiB"));
    let nested = "[".repeat(100_000) + &"]".repeat(100_000);
    let text = format!(r#"{{"messages": [{{"date_unixtime": "1", "text": {nested}}}]}}"#);
    assert!(
        read(file("result.json", text)).unwrap()[0]
            .damage()
            .contains("none of the")
    );
}

#[test]
fn a_name_is_one_short_line() {
    let from = format!("Ann\n\u{202e}\u{1b}[2J{}", "é".repeat(500));
    let text = json!({"messages": [{"date_unixtime": "1", "from": from, "text": "x"}]});
    let author = &only(file("result.json", text.to_string())).messages[0].author;
    assert!(author.starts_with("Ann  [2Jé") && author.len() <= 256);
}
