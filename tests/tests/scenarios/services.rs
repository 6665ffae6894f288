//! With real programs, which `.ci/services` starts on loopback and names in the environment.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use heirloom_server::BlobLocation;
use heirloom_tests::*;

use crate::{operating, photos, push};

/// A prefix of its own in the bucket.
pub fn bucket() -> BlobLocation {
    BlobLocation::parse(
        &service("HEIRLOOM_TEST_S3").replace('?', &format!("/{}?", fastrand::u64(..))),
    )
    .unwrap()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MinIO"]
async fn on_s3_a_photo_survives_a_wipe_and_is_collected_once_deleted() {
    let (mut world, [ana]) = World::configured(|config| config.storage.blobs = bucket())
        .await
        .and(["ana"])
        .await;
    let seq = ana
        .sends_file("@ana", world.file("photo.jpg", photos::photo(6)))
        .await;
    let ana = world.restore(&ana.is_lost().await).await;
    photos::assert_clean_and_upright(&ana.opens("@ana", seq).await.unwrap(), (640, 480));
    ana.delete_for_everyone("@ana", seq).await.unwrap();
    world.stop().await;
    world.start().await;
    eventually(async || world.count("blobs") == 0).await;
    assert!(!world.path("blobs").exists());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MinIO"]
async fn on_s3_a_backup_taken_under_load_restores() {
    let (world, people) = World::configured(|config| config.storage.blobs = bucket())
        .await
        .and(["ana", "ben"])
        .await;
    let elsewhere = |world: &World| {
        let mut storage = world.elsewhere().0;
        storage.blobs = bucket();
        storage
    };
    operating::back_up_under_load_and_restore(world, people, elsewhere).await;
}

#[tokio::test]
#[ignore = "needs ntfy"]
async fn an_offline_device_is_woken_through_ntfy_and_reads_the_message() {
    let (_world, [ana, ben]) = push::world_that_pushes_to_loopback().await;
    // A stranger's message would raise no notification.
    ben.tells("@ana", "write to me").await;
    let topic = format!(
        "{}/up{:012}",
        service("HEIRLOOM_TEST_NTFY"),
        fastrand::u32(..)
    );
    let mut distributor = http().get(format!("{topic}/json")).send().await.unwrap();
    ben.set_push(push::endpoint(&format!("{topic}?up=1")))
        .await
        .unwrap();
    ana.tells("@ben", "wake up").await;
    let message = loop {
        let event: serde_json::Value =
            serde_json::from_slice(&soon(distributor.chunk()).await.unwrap().unwrap()).unwrap();
        if event["event"] == "message" {
            break STANDARD.decode(event["message"].as_str().unwrap()).unwrap();
        }
    };
    assert_eq!(push::decrypt(message), b"wake");
    assert_eq!(
        ben.notifications(Duration::from_secs(30)).await.unwrap()[0]
            .message
            .text(),
        Some("wake up")
    );
}
