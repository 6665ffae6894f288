//! Where a device's key is kept, and what a device password does to it.

use std::fs;

use serde_json::json;

use crate::{app::App, stage::Stage};

const LOCKED: [&str; 2] = ["--device-password-file", "password"];

fn stage_with(names: &[&str]) -> Stage {
    let stage = Stage::with(names);
    stage.file("password", "open sesame\n");
    stage
}

fn with_password<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [args, &LOCKED].concat()
}

#[track_caller]
fn assert_locked(stage: &Stage, home: &str) {
    stage
        .run(home, &["inbox"])
        .fails(2, "usage", "--device-password-file");
    stage.run(home, &with_password(&["inbox"])).lines();
}

#[test]
fn a_device_made_with_a_password_is_locked_from_its_first_byte() {
    let stage = stage_with(&["ben"]);
    stage.init("ana", &LOCKED);
    assert_locked(&stage, "ana");

    // An attempt that fails leaves a key in the clear, which must not become the device's.
    stage
        .run("restored", &["init", "ben", "--server", &stage.url])
        .fails(1, "name_taken", "taken");
    let left_behind = stage.read("restored/device.key");
    stage
        .restore("restored", &with_password(&["--code-file", "ana.code"]))
        .one();
    assert_locked(&stage, "restored");
    stage.file("restored/device.key", left_behind);
    stage
        .run("restored", &["inbox"])
        .fails(1, "wrong_key", "not the key");

    let link = stage.start(
        "linked",
        &with_password(&["device", "link", "--server", &stage.url]),
    );
    link.event("code");
    assert!(stage.read("linked/device.key").starts_with("locked "));

    let app = App::start(&stage, "in-app", &with_password(&["app", "--no-browser"]));
    let sign_up = json!({"server": stage.url, "device_name": "laptop", "name": "cy"});
    assert_eq!(app.call("sign_up", sign_up).result()["name"], "cy");
    assert_locked(&stage, "in-app");
}

#[test]
fn locking_makes_an_earlier_copy_of_the_key_useless_and_waits_for_other_processes() {
    let stage = stage_with(&["ana"]);
    stage
        .run("ana", &["send", "@ana", "the key is under the mat"])
        .one();
    let backed_up = stage.read("ana/device.key");
    let listener = stage.start("ana", &["listen"]);
    listener.event("ready");
    stage.run("ana", &with_password(&["device", "lock"])).fails(
        1,
        "folder_in_use",
        "another process",
    );
    stage.run("ana", &["inbox"]).one();
    drop(listener);

    stage.run("ana", &with_password(&["device", "lock"])).one();
    assert_eq!(
        stage.run("ana", &with_password(&["search", "mat"])).texts(),
        ["the key is under the mat"]
    );
    stage.file("ana/device.key", backed_up);
    let error = stage
        .run("ana", &["inbox"])
        .fails(1, "wrong_key", "not the key");
    assert!(!error["message"].as_str().unwrap().contains("damaged"));
}

#[test]
fn a_lock_that_is_cut_short_leaves_a_device_that_opens() {
    let stage = stage_with(&["ana"]);
    stage.run("ana", &["send", "@ana", "hello"]).one();
    let old_key = stage.read("ana/device.key");
    let old_database = fs::read(stage.path("ana/device.db")).unwrap();
    stage.run("ana", &with_password(&["device", "lock"])).one();
    let go_back_to_before_the_rename = || {
        fs::rename(
            stage.path("ana/device.key"),
            stage.path("ana/device.key.next"),
        )
        .unwrap();
        stage.file("ana/device.key", &old_key);
    };

    go_back_to_before_the_rename();
    assert_locked(&stage, "ana");

    // This time the database had not been rewritten yet.
    go_back_to_before_the_rename();
    stage.file("ana/device.db", old_database);
    assert_eq!(stage.run("ana", &["history", "@ana"]).texts(), ["hello"]);
    assert!(!stage.path("ana/device.key.next").exists());

    for milliseconds in [0, 1, 2, 4, 6, 9, 13, 20] {
        let mut locking = stage.start("ana", &with_password(&["device", "lock"]));
        while !stage.path("ana/device.key.next").exists()
            && !stage.read("ana/device.key").starts_with("locked")
        {
            std::thread::yield_now();
        }
        std::thread::sleep(std::time::Duration::from_millis(milliseconds));
        locking.kill();
        stage
            .run("ana", &with_password(&["device", "lock", "--undo"]))
            .one();
        assert_eq!(stage.run("ana", &["history", "@ana"]).texts(), ["hello"]);
    }
}

#[cfg(target_os = "linux")]
mod key_store {
    use super::*;
    use crate::stage::{BINARY, Ran};

    const KEY_FILE: &str = ".local/share/heirloom/device/device.key";

    /// Runs a shell script in a session bus of its own, with GNOME's key store unlocked in the
    /// stage's folder.
    fn in_a_desktop_session(stage: &Stage, script: &str) -> Ran {
        let start = "printf secret | gnome-keyring-daemon --unlock --components secrets >/dev/null";
        let script =
            format!("set -e; {start}; heirloom() {{ '{BINARY}' --json \"$@\"; }}; {script}");
        let mut session = stage.command("dbus-run-session");
        session
            .env("PATH", "/usr/bin:/bin")
            .env("XDG_RUNTIME_DIR", stage.path(""))
            .env("URL", &stage.url);
        Stage::finish(session.args(["--", "sh", "-c", &script]), b"")
    }

    #[test]
    fn with_no_key_store_the_default_home_keeps_its_key_in_the_file() {
        let stage = stage_with(&[]);
        Stage::finish(
            stage
                .command(BINARY)
                .args(["--json", "init", "ana", "--server", &stage.url]),
            b"",
        )
        .one();
        assert_eq!(stage.read(KEY_FILE).len(), 64);
    }

    #[test]
    #[ignore = "needs gnome-keyring and dbus-run-session"]
    fn the_default_home_keeps_its_key_in_the_key_store_and_a_chosen_one_in_the_file() {
        let stage = stage_with(&[]);
        let script = "heirloom init ana --server $URL; heirloom --home ben init ben --server $URL";
        in_a_desktop_session(&stage, script).lines();
        let first_entry = stage.read(KEY_FILE);
        assert!(first_entry.starts_with("key-store "));
        assert_eq!(stage.read("ben/device.key").len(), 64);

        let outside = Stage::finish(stage.command(BINARY).args(["--json", "inbox"]), b"");
        outside.fails(1, "key_store", "desktop session");
        let script = "heirloom send @ben hello; heirloom device lock --device-password-file password
                      heirloom device lock --undo --device-password-file password; heirloom history @ben";
        assert_eq!(in_a_desktop_session(&stage, script).texts(), ["hello"]);
        let second_entry = stage.read(KEY_FILE);
        assert!(second_entry.starts_with("key-store "));

        // Locking removed the first entry, and logging out removes the second.
        in_a_desktop_session(&stage, "heirloom logout --yes").lines();
        for entry in [first_entry, second_entry] {
            stage.file(KEY_FILE, entry);
            let ran = in_a_desktop_session(&stage, "heirloom inbox");
            assert!(
                ran.exit == 1 && ran.stderr.contains("no longer has"),
                "{}",
                ran.stderr
            );
        }
    }
}
