//! What is deleted leaves the disks, and one device cannot delete the whole past.

use std::time::Duration;

use heirloom_client_core::*;
use heirloom_tests::*;

use crate::healing::new_code;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A server whose chores come round quickly.
async fn brisk() -> World {
    World::configured(|config| config.set_patience(Duration::from_secs(1))).await
}

fn holds(folder: &std::path::Path, bytes: &[u8]) -> bool {
    let (needle, entries) = (
        &bytes[bytes.len() - 32..],
        std::fs::read_dir(folder).unwrap(),
    );
    entries
        .map(|entry| entry.unwrap().path())
        .any(|path| match std::fs::read(&path) {
            Ok(stored) => stored.windows(needle.len()).any(|window| window == needle),
            Err(_) => path.is_dir() && holds(&path, bytes),
        })
}

#[tokio::test]
async fn a_deleted_body_and_a_replaced_envelope_leave_a_quiet_servers_files() {
    let (world, [ana]) = World::on_sqlite().await.and(["ana"]).await;
    let seq = ana.tells("@ana", "regretted").await;
    let body = world
        .query::<Vec<u8>>("SELECT body FROM messages WHERE body IS NOT NULL", &[])
        .remove(0);
    let escrow = world.records("SELECT escrow FROM escrows").remove(0);
    let envelope = escrow
        .unverified::<heirloom_protocol::wire::Escrow>()
        .unwrap()
        .envelope;
    assert!(holds(&world.path(""), &body) && holds(&world.path(""), &envelope));

    ana.delete_for_everyone("@ana", seq).await.unwrap();
    new_code(&ana).await;
    eventually(async || !holds(&world.path(""), &body) && !holds(&world.path(""), &envelope)).await;
}

#[tokio::test]
async fn the_server_drops_what_no_living_member_of_a_deleted_account_needs() {
    let (world, [ana, ben]) = brisk().await.and(["ana", "ben"]).await;
    ana.sends_file("@ana", world.file("private.txt", "a note"))
        .await;
    let shared = ana
        .sends_file("@ben", world.file("shared.txt", "a gift"))
        .await;
    ana.star("@ben", shared, true).await.unwrap();
    ana.change_recovery(RecoveryChange::DeleteAccount, Some(&ana.secret()))
        .await
        .unwrap();

    let tables = ["person_boxes", "epoch_boxes", "marks", "vaults", "escrows"];
    let is_dropped = |table: &&str| world.count(&format!("{table} WHERE account = @ana")) == 0;
    eventually(async || tables.iter().all(is_dropped) && world.stored_parts().len() == 1).await;
    assert_eq!(world.count("conversations WHERE last_seq > 0"), 1);
    assert_eq!(
        world
            .restore(&ben.code)
            .await
            .opens("@ana", shared)
            .await
            .unwrap(),
        b"a gift"
    );
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn the_file_of_an_author_who_has_left_stops_counting_once_it_is_deleted() {
    let (world, [ana, ben]) = brisk().await.and(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let seq = ben.sends_file(group, world.file("big.txt", "a file")).await;
    ben.change_group(group, GroupChange::Leave).await.unwrap();
    ben.delete_for_everyone(group, seq).await.unwrap();
    eventually(async || world.count("blobs") == 0 && world.stored_parts().is_empty()).await;
}

#[tokio::test]
async fn past_a_hundred_old_messages_a_day_deleting_for_everyone_takes_the_code() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.counts_to("@ben", 103).await;
    world.pass(2 * DAY);
    for seq in 2..102 {
        ana.delete_for_everyone("@ben", seq).await.unwrap();
    }
    assert_eq!(
        refusal(ana.delete_for_everyone("@ben", 102).await),
        ErrorKind::NeedsProof
    );
    let fresh = ana.tells("@ben", "just sent").await;
    ana.delete_for_everyone("@ben", fresh).await.unwrap();
    ana.delete_for_everyone_with_proof("@ben", 102, &ana.secret())
        .await
        .unwrap();
    assert_eq!(
        refusal(ana.delete_for_everyone("@ben", 103).await),
        ErrorKind::NeedsProof
    );
    world.pass(DAY);
    ana.delete_for_everyone("@ben", 103).await.unwrap();
    assert_eq!(
        ben.reads("@ana")
            .await
            .iter()
            .filter(|text| *text != "<deleted>")
            .collect::<Vec<_>>(),
        ["102"]
    );
}

#[tokio::test]
async fn a_blob_whose_message_never_came_back_is_collected_after_a_month() {
    let (mut world, [ana]) = brisk().await.and(["ana"]).await;
    let kept = ana.sends_file("@ana", world.file("kept.txt", "kept")).await;
    let backup = world.back_up().await;
    ana.sends_file("@ana", world.file("stray.txt", "stray"))
        .await;
    let code = ana.is_lost().await;
    world.pass(Duration::from_secs(5));
    world.lose_database(&backup).await;
    world.restore(&code).await;
    assert_eq!(world.stored_parts().len(), 2);
    world.pass(31 * DAY);
    eventually(async || world.stored_parts().len() == 1).await;
    assert_eq!(
        world
            .restore(&code)
            .await
            .opens("@ana", kept)
            .await
            .unwrap(),
        b"kept"
    );
}

#[tokio::test]
async fn a_kept_row_that_comes_back_deleted_leaves_the_devices_log_file() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "backed up").await;
    let backup = world.back_up().await;
    let seq = ana.tells("@ben", "regretted").await;
    ben.catch_up().await.unwrap();
    ana.delete_for_everyone("@ben", seq).await.unwrap();
    world.go_back_to(&backup).await;
    ana.catch_up().await.unwrap();

    // The log file is encrypted, so what shows that it holds no old page is that it was started
    // afresh.
    let log = ben.folder.directory.path().join("device.db-wal");
    let header = || {
        std::fs::read(&log)
            .unwrap()
            .into_iter()
            .take(32)
            .collect::<Vec<_>>()
    };
    let before = header();
    assert_eq!(ben.reads("@ana").await, ["backed up", "<deleted>"]);
    assert_ne!(header(), before);
}
