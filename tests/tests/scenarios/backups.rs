//! Backups that are brought up to date in place, and damage to them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use heirloom_server::{Admin, Damage, Error, FileCheck, Server, Storage};
use heirloom_tests::*;

async fn check(backup: &Path) -> Result<FileCheck, Error> {
    let admin = Admin::open_backup(backup).await?;
    let found = admin.check_files().await;
    admin.close().await;
    found
}

/// Where a part of the server's is in the backup.
fn in_backup(world: &World, backup: &Path, part: &Path) -> PathBuf {
    backup.join(part.strip_prefix(world.path("")).unwrap())
}

fn flip_a_byte(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(file, bytes).unwrap();
}

fn are_missing(damage: &[Damage]) -> Vec<bool> {
    let mut verdicts = Vec::from_iter(damage.iter().map(|it| it.is_missing));
    verdicts.sort();
    verdicts
}

#[tokio::test]
async fn an_update_copies_only_the_new_blobs_and_drops_the_deleted_ones() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let kept = ana
        .sends_file("@ana", world.file("a", noise(2_500_000)))
        .await;
    let kept_parts = world.stored_parts().len();
    let gone = ana.sends_file("@ana", world.file("b", noise(1000))).await;
    let (backup, admin) = (world.back_up().await, world.admin().await);
    assert_eq!(admin.backup(&backup).await.unwrap().blob_bytes, 0);

    ana.delete_for_everyone("@ana", gone).await.unwrap();
    let new = ana.sends_file("@ana", world.file("c", noise(5000))).await;
    let copied = admin.backup(&backup).await.unwrap();
    assert!((5000..10_000).contains(&copied.blob_bytes), "{copied:?}");
    let folders = fs::read_dir(backup.join("blobs")).unwrap();
    let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    assert_eq!(files.count(), kept_parts + 1);
    if cfg!(target_os = "linux") {
        let checking = Command::new("sha256sum")
            .args(["--check", "--quiet", "SHA256SUMS"])
            .current_dir(&backup)
            .status();
        assert!(checking.unwrap().success());
    }
    admin.close().await;

    world.go_back_to(&backup).await;
    let ana = world.restore(&ana.is_lost().await).await;
    assert!(ana.opens("@ana", kept).await.unwrap() == noise(2_500_000));
    assert_eq!(ana.opens("@ana", new).await.unwrap(), noise(5000));
}

#[tokio::test]
async fn a_changed_or_missing_part_is_named_and_the_rest_is_restored() {
    let (world, [ana]) = World::with(["ana"]).await;
    for size in [1000, 2000, 3000] {
        ana.sends_file("@ana", world.file("file", noise(size)))
            .await;
    }
    let (backup, parts) = (world.back_up().await, world.stored_parts());
    let whole = check(&backup).await.unwrap();
    assert_eq!(whole.damage, []);
    let changed = in_backup(&world, &backup, &parts[0]);
    flip_a_byte(&changed);
    fs::remove_file(in_backup(&world, &backup, &parts[1])).unwrap();

    let found = check(&backup).await.unwrap();
    assert_eq!(are_missing(&found.damage), [false, true]);
    assert!(found.damage.iter().any(|it| changed.ends_with(&it.file)));
    let restored = Admin::restore(&backup, &world.elsewhere().0).await.unwrap();
    assert_eq!(restored.damage, found.damage);
    assert_eq!(restored.blob_bytes, fs::metadata(&parts[2]).unwrap().len());

    // This is what the command advises.
    fs::remove_file(changed).unwrap();
    world.admin().await.backup(&backup).await.unwrap();
    assert_eq!(check(&backup).await.unwrap(), whole);

    flip_a_byte(&backup.join("server.db"));
    assert!(matches!(check(&backup).await, Err(Error::DamagedBackup(_))));
    assert!(matches!(
        Admin::restore(&backup, &world.elsewhere().0).await,
        Err(Error::DamagedBackup(_))
    ));
}

#[tokio::test]
async fn damage_on_the_server_is_found_and_never_replaces_the_backups_good_copy() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.sends_file("@ana", world.file("file", noise(1000)))
        .await;
    let (backup, admin) = (world.back_up().await, world.admin().await);
    flip_a_byte(&world.stored_parts()[0]);
    let found = admin.check_files().await.unwrap();
    assert_eq!(are_missing(&found.damage), [false]);

    admin.backup(&backup).await.unwrap();
    assert_eq!(check(&backup).await.unwrap().damage, []);
    let fresh = admin.backup(&world.path("fresh")).await.unwrap();
    assert_eq!(fresh.damage, found.damage);
}

#[tokio::test]
async fn a_row_that_is_damaged_on_the_server_never_replaces_the_backups_good_copy() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let seq = ana.tells("@ana", "whole").await;
    let (backup, admin) = (world.back_up().await, world.admin().await);
    world.tamper(
        "UPDATE messages SET body = ? WHERE seq = ?",
        &[&noise(100), &seq],
    );
    assert!(matches!(
        admin.backup(&backup).await,
        Err(Error::DamagedSinceBackup(_))
    ));

    // A folder that has the damage already is brought up to date as usual.
    let other = world.path("other");
    admin.backup(&other).await.unwrap();
    admin.backup(&other).await.unwrap();
    admin.close().await;

    world.go_back_to(&backup).await;
    let ana = world.restore(&ana.is_lost().await).await;
    assert_eq!(ana.reads("@ana").await, ["whole"]);
}

#[tokio::test]
async fn a_database_that_has_lost_what_a_restore_needs_never_replaces_the_backup() {
    let losses = [
        "DELETE FROM person_boxes",
        "DELETE FROM epoch_boxes",
        "DELETE FROM escrows",
        "UPDATE escrows SET lookup = (SELECT id FROM accounts WHERE key = account)",
        "DELETE FROM holders",
        "DELETE FROM members",
        "DELETE FROM spans",
        "DELETE FROM blob_parts",
        "DELETE FROM blobs",
        "DELETE FROM conversations",
        "DELETE FROM accounts WHERE name = 'ben'",
    ];
    let mut unnoticed = Vec::new();
    for loss in losses {
        let (mut world, [ana, _ben]) = World::with(["ana", "ben"]).await;
        ana.sends_file("@ana", world.file("file", noise(1000)))
            .await;
        let backup = world.back_up().await;
        world.stop().await;
        world.tamper(loss, &[]);

        let admin = world.admin().await;
        let update = admin.backup(&backup).await;
        admin.close().await;
        if !matches!(update, Err(Error::DamagedSinceBackup(_))) {
            unnoticed.push(loss);
        }
    }
    assert_eq!(unnoticed, [""; 0]);
}

#[tokio::test]
async fn a_server_whose_database_is_gone_does_not_start_as_a_new_one() {
    let (mut world, [_ana]) = World::with(["ana"]).await;
    world.stop().await;
    let mut config = world.config.clone();
    let (empty, _operator) = world.elsewhere();
    config.storage.database = empty.database;

    // A service manager tries again, and by then the empty database exists.
    for _ in 0..2 {
        let started = Server::start(config.clone()).await;
        assert!(matches!(started, Err(Error::LostDatabase(_))));
    }

    // Another server, with a key of its own, may share the blob store.
    let mut other = World::new().await;
    other.stop().await;
    config.storage.server_key = other.config.storage.server_key.clone();
    Server::start(config).await.unwrap();
}

#[tokio::test]
async fn an_update_that_stops_at_any_step_leaves_a_whole_backup() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.sends_file("@ana", world.file("a", noise(1000))).await;
    let earlier = world.back_up().await;
    ana.sends_file("@ana", world.file("b", noise(2000))).await;
    let later = world.back_up().await;
    let [before, after] = [check(&earlier).await, check(&later).await].map(Result::unwrap);
    let copy = |from: PathBuf, to: PathBuf| {
        let copying = Command::new("cp").arg("-R").args([from, to]).status();
        assert!(copying.unwrap().success());
    };

    // Each step adds one file of the later backup, under the name that it has at that point.
    let steps = [
        ("server.db", "next.db"),
        ("blobs/.", "blobs"),
        ("SHA256SUMS", "SHA256SUMS.next"),
    ];
    for done in 1..=steps.len() + 1 {
        let cut = world.path(&format!("cut-{done}"));
        copy(earlier.clone(), cut.clone());
        for (file, name) in steps.iter().take(done) {
            copy(later.join(file), cut.join(name));
        }
        let has_switched = done > steps.len();
        if has_switched {
            fs::rename(cut.join("next.db"), cut.join("server.db")).unwrap();
        }
        let expected = if has_switched { &after } else { &before };
        assert_eq!(&check(&cut).await.unwrap(), expected, "after step {done}");
        world.admin().await.backup(&cut).await.unwrap();
        assert_eq!(check(&cut).await.unwrap(), after);
    }
}

#[tokio::test]
async fn only_a_backup_of_the_same_server_is_overwritten_and_none_is_served_from() {
    let (world, other) = (World::new().await, World::new().await);
    let (backup, admin) = (other.back_up().await, world.admin().await);
    let saved = fs::read(backup.join("server.db")).unwrap();
    assert!(matches!(
        admin.backup(&backup).await,
        Err(Error::OtherServersBackup(_))
    ));
    let letters = world.file("letter.txt", "Dear Ana");
    for in_use in [letters.parent().unwrap(), &other.path("")] {
        assert!(matches!(
            admin.backup(in_use).await,
            Err(Error::InTheWay(_))
        ));
    }

    let mut config = other.config.clone();
    config.storage.database = Storage::under(&backup).database;
    config.listen.set_port(0);
    assert!(matches!(
        heirloom_server::Server::start(config).await,
        Err(Error::IsABackup(_))
    ));
    let reading = Admin::open_backup(&backup).await.unwrap();
    assert!(matches!(
        other.admin().await.backup(&backup).await,
        Err(Error::BackupInUse(_))
    ));
    reading.close().await;
    assert!(fs::read(backup.join("server.db")).unwrap() == saved);
}

#[tokio::test]
async fn a_server_that_went_back_further_does_not_overwrite_the_later_backup() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let earlier = world.back_up().await;
    ana.sends_file("@ana", world.file("file", noise(1000)))
        .await;
    let later = world.back_up().await;
    world.go_back_to(&earlier).await;
    let admin = world.admin().await;
    assert!(matches!(
        admin.backup(&later).await,
        Err(Error::NewerBackup(_))
    ));
    assert!(check(&later).await.unwrap().blob_bytes > 1000);
    admin.backup(&earlier).await.unwrap();
}
