//! What the commands say of a damaged backup, and backups that are killed or were made by format 1.

use std::{fs, thread::sleep, time::Instant};

use crate::{
    formats::copy_of_fixture,
    stage::{Ran, Stage},
};

fn admin(stage: &Stage, command: &str) -> Ran {
    let words = Vec::from_iter(["admin"].into_iter().chain(command.split(' ')));
    stage.run("-", &words)
}

#[test]
fn audit_check_and_restore_each_name_a_changed_or_missing_attachment_and_exit_4() {
    let stage = Stage::with(&["ana"]);
    let file = stage.file("kept", "kept");
    stage.run("ana", &["send", "@ana", "--file", file]).one();
    stage.back_up();
    admin(&stage, "check-backup backup").one();
    let sums = stage.read("backup/SHA256SUMS");
    let (_, part) = sums.lines().next().unwrap().split_once("  blobs/").unwrap();
    let all_name_it = |verdict: &str| {
        for (command, code) in [
            ("audit --data backup", "failed_verification"),
            ("check-backup backup", "damaged"),
            (
                &format!("restore --from backup --data {verdict}"),
                "damaged",
            ),
        ] {
            let ran = admin(&stage, command);
            ran.fails(4, code, "");
            let said = ran.stdout + &ran.stderr;
            let names_it = |line: &str| line.contains(part) && line.contains(verdict);
            assert!(said.lines().any(names_it), "{command}: {said}");
        }
    };

    let path = stage.path("backup/blobs").join(part);
    let mut bytes = fs::read(&path).unwrap();
    bytes[0] ^= 1;
    fs::write(path, bytes).unwrap();
    all_name_it("changed");
    fs::remove_dir_all(stage.path("backup/blobs")).unwrap();
    all_name_it("missing");
}

#[test]
fn an_update_that_is_killed_at_any_moment_leaves_a_whole_backup() {
    let (stage, mut random) = (Stage::with(&["ana"]), fastrand::Rng::with_seed(1));
    let file = stage.file("file", vec![7; 300_000]);
    let began = Instant::now();
    stage.back_up();
    let usual = began.elapsed();
    for _ in 0..12 {
        stage.run("ana", &["send", "@ana", "--file", file]).one();
        let command = ["admin", "backup", "--data", "server", "--to", "backup"];
        let mut update = stage.start("admin", &command);
        sleep(usual.mul_f64(random.f64()));
        update.kill();
        admin(&stage, "check-backup backup").one();
    }
    stage.back_up();
    let whole = admin(&stage, "check-backup backup").one();
    assert!(whole["blob_bytes"].as_u64().unwrap() > 12 * 300_000);
}

#[test]
fn a_backup_of_format_1_is_restored_as_it_is_and_gets_digests_when_it_is_updated() {
    // Format 1's backup is its database and its blobs, beside an empty marker.
    let (stage, earlier) = (copy_of_fixture(1), copy_of_fixture(1));
    fs::rename(earlier.path("server"), stage.path("backup")).unwrap();
    fs::remove_file(stage.path("backup/server.key")).unwrap();
    stage.file("backup/heirloom-backup-1", "");
    let saved = fs::read(stage.path("backup/server.db")).unwrap();

    let checked = admin(&stage, "check-backup backup");
    assert_eq!(checked.warnings(), ["no_digests"]);
    let restored = admin(&stage, "restore --from backup --data restored");
    assert_eq!(restored.one(), checked.one());
    admin(&stage, "audit --data restored").one();
    assert!(fs::read(stage.path("backup/server.db")).unwrap() == saved);

    // With no digest, nothing tells which of two copies is the right one.
    let part = "blobs/93/93db43740a8305fa9f682044443fd8f3-0";
    let good = fs::read(stage.path("server").join(part)).unwrap();
    fs::write(stage.path("server").join(part), vec![0; good.len()]).unwrap();
    admin(&stage, "backup --data server --to backup").fails(4, "damaged", "1 damaged file");
    assert!(fs::read(stage.path("backup").join(part)).unwrap() == good);
    fs::write(stage.path("server").join(part), good).unwrap();

    let updated = admin(&stage, "backup --data server --to backup").one();
    assert_eq!(updated["blob_bytes"], 0);
    let again = admin(&stage, "check-backup backup");
    assert_eq!((again.one(), again.warnings()), (checked.one(), vec![]));
    fs::remove_file(stage.path("backup/SHA256SUMS")).unwrap();
    admin(&stage, "check-backup backup").fails(4, "damaged", "could not be checked");
}
