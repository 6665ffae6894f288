//! A device whose disk is full, or has damaged its database.

use std::fs;

use heirloom_tests::SmallDisk;

use crate::stage::Stage;

const PAGE: usize = 4096;

#[test]
fn a_damaged_database_is_named_as_that_and_a_restore_brings_everything_back() {
    let stage = Stage::with(&["ana"]);
    stage.run("ana", &["send", "@ana", "keep this"]).one();
    let whole = fs::read(stage.path("ana/device.db")).unwrap();
    let flipped = |pages: std::ops::Range<usize>| {
        let mut bytes = whole.clone();
        bytes
            .chunks_mut(PAGE)
            .take(pages.end)
            .skip(pages.start)
            .for_each(|page| page[PAGE / 2] ^= 1);
        bytes
    };
    let pages = whole.len() / PAGE;
    let damage = [
        flipped(0..1),
        flipped(1..pages),
        flipped(pages / 2..pages),
        whole[..whole.len() / 2].into(),
        Vec::new(),
    ];
    for (nth, bytes) in damage.into_iter().enumerate() {
        stage.file("ana/device.db", bytes);
        let ran = stage.run("ana", &["history", "@ana"]);
        // Nothing tells an emptied file from a new one.
        ran.fails(
            1,
            if nth < 4 {
                "damaged_device"
            } else {
                "no_account"
            },
            "`heirloom restore`",
        );
    }
    stage.restore("new", &["--code-file", "ana.code"]).one();
    assert_eq!(
        stage.run("new", &["history", "@ana"]).texts(),
        ["keep this"]
    );
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_is_named_as_that_and_nothing_is_lost_or_sent_twice() {
    let (stage, disk) = (Stage::with(&["ben"]), SmallDisk::mount());
    let (home, filler) = (disk.0.path().join("ana"), disk.0.path().join("filler"));
    let home = home.to_str().unwrap();
    stage
        .run(home, &["init", "ana", "--server", &stage.url])
        .one();
    let mut texts = Vec::new();
    // From no room at all, to room for part of what a command writes.
    for room in [0, 40_000, 80_000, 160_000] {
        let [bens, anas] =
            ["ben", "ana"].map(|name| format!("{name} {room} {}", "x".repeat(60_000)));
        stage.run("ben", &["send", "@ana", &bens]).one();
        assert!(fs::write(&filler, vec![0; 24 << 20]).is_err());
        let file = fs::File::options().write(true).open(&filler).unwrap();
        file.set_len(file.metadata().unwrap().len() - room).unwrap();
        drop(file);
        let send = ["send", "@ben", &anas, "--once", &anas[..10]];
        stage
            .run(home, &send)
            .fails(1, "storage", "free some disk space");
        fs::remove_file(&filler).unwrap();
        stage.run(home, &send).one();
        texts.extend([bens, anas]);
    }
    assert!(stage.run(home, &["history", "@ben"]).texts() == texts);
    assert!(stage.run("ben", &["history", "@ana"]).texts() == texts);
}
