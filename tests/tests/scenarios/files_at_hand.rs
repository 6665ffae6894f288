//! A device keeps sealed copies of the files that it has fetched or sent.

use std::{fs, path::PathBuf};

use heirloom_client_core::*;
use heirloom_protocol::{
    BlobId,
    blob::{self, PART_PLAIN_BYTES as PART},
    crypto::Secret,
    message, wire,
};
use heirloom_tests::{media::has, *};

use crate::photos::photo;

fn copies(phone: &Phone) -> Vec<PathBuf> {
    let folders =
        ["device.cache", "device.spool"].map(|name| phone.folder.directory.path().join(name));
    let entries = folders.iter().flat_map(fs::read_dir).flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

async fn read(phone: &Phone, chat: &str, seq: u64) -> Result<Vec<u8>> {
    phone.write_file(chat, seq, Vec::new(), |_| {}).await
}

#[tokio::test]
async fn what_was_fetched_or_sent_opens_offline_and_lies_on_the_disk_sealed() {
    let (mut world, [ana, mut ben]) = World::with(["ana", "ben"]).await;
    let picture = ana
        .sends_file("@ben", world.file("photo.jpg", photo(6)))
        .await;
    let plan = ana
        .sends_file("@ben", world.file("plan", noise(2 * PART + 1)))
        .await;
    ben.opens("@ana", plan).await.unwrap();
    let thumbnail = ben.thumbnail("@ana", picture).await.unwrap();
    assert!(thumbnail.is_some());
    world.stop().await;
    ben.restart().await;

    for (phone, chat) in [(&ana, "@ben"), (&ben, "@ana")] {
        assert!(phone.thumbnail(chat, picture).await.unwrap() == thumbnail);
        let saved = phone
            .save_file(chat, plan, &world.path("saved"), |_| {})
            .await
            .unwrap();
        assert!(fs::read(saved).unwrap() == noise(2 * PART + 1));
    }
    assert_eq!(
        refusal(read(&ben, "@ana", picture).await),
        ErrorKind::Unreachable
    );
    assert_eq!(copies(&ben).len(), 2);
    for copy in copies(&ben) {
        let bytes = fs::read(copy).unwrap();
        assert!(!has(&bytes, b"JFIF\0\x01") && !has(&bytes, &noise(2 * PART + 1)[..32]));
    }
}

#[tokio::test]
async fn a_damaged_or_forged_copy_is_never_used_and_is_fetched_again() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ana
        .sends_file("@ben", world.file("contract", "pay 100"))
        .await;
    ben.opens("@ana", seq).await.unwrap();
    let (id, key) = key_of_first_file(&world, &ben).await;
    let forged = blob::seal_part(&key, id, 0, format!("{:\0<1024}", "pay 999").as_bytes());

    for bad in [noise(forged.len()), Vec::new(), forged] {
        fs::write(&copies(&ben)[0], bad).unwrap();
        assert_eq!(read(&ben, "@ana", seq).await.unwrap(), b"pay 100");
    }
    assert_eq!(ben.damage().await, []);
    world.stop().await;
    assert_eq!(read(&ben, "@ana", seq).await.unwrap(), b"pay 100");
}

/// The id and the key of the blob of message 2, as a reader of that chat could take them.
pub async fn key_of_first_file(world: &World, reader: &Phone) -> (BlobId, Secret) {
    let header: wire::Header = world.records("SELECT record FROM messages WHERE seq = 2")[0]
        .unverified()
        .unwrap();
    let key = Thief::of(world, reader).await.epoch_keys[&header.epoch].message_key(&header);
    let sealed = world.query::<Vec<u8>>("SELECT body FROM messages WHERE seq = 2", &[]);
    let Some(wire::body::Content::File(file)) = message::open_body(&key, &header, &sealed[0])
        .unwrap()
        .content
    else {
        panic!()
    };
    (file.blob.id, Secret::from_slice(&file.blob.key).unwrap())
}

#[tokio::test]
async fn deleting_wiping_and_logging_out_remove_the_copies() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let tablet = world.restore(&ben.code).await;
    let mut seqs = Vec::new();
    for _ in 0..3 {
        let seq = ana
            .sends_file("@ben", world.file("photo.jpg", photo(1)))
            .await;
        for phone in [&ben, &tablet] {
            phone.opens("@ana", seq).await.unwrap();
            phone.thumbnail("@ana", seq).await.unwrap();
        }
        seqs.push(seq);
    }
    let counts = || [&ana, &ben, &tablet].map(|phone| copies(phone).len());
    assert_eq!(counts(), [6, 6, 6]);

    ana.delete_for_everyone("@ben", seqs[0]).await.unwrap();
    ben.catch_up().await.unwrap();
    assert_eq!(counts(), [4, 4, 6]);

    world.stop().await;
    assert_eq!(
        refusal(ben.delete_for_me("@ana", seqs[1]).await),
        ErrorKind::Unreachable
    );
    assert_eq!(
        refusal(ana.delete_for_me("@ben", seqs[1]).await),
        ErrorKind::Unreachable
    );
    assert_eq!(counts(), [2, 2, 6]);
    world.start().await;
    ben.catch_up().await.unwrap();
    tablet.catch_up().await.unwrap();
    assert_eq!(counts(), [2, 2, 2]);

    tablet.logout().await.unwrap();
    ben.erase().await.unwrap();
    assert_eq!(counts(), [2, 0, 0]);
}

#[tokio::test]
async fn a_deleted_files_copy_that_one_sweep_could_not_remove_goes_with_the_next() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ana
        .sends_file("@ben", world.file("note", "regretted"))
        .await;
    ben.opens("@ana", seq).await.unwrap();
    let in_use = fs::File::open(&copies(&ben)[0]).unwrap();
    in_use.lock().unwrap();
    ana.delete_for_everyone("@ben", seq).await.unwrap();
    ben.catch_up().await.unwrap();
    assert_eq!(copies(&ben).len(), 1);
    drop(in_use);
    ben.catch_up().await.unwrap();
    assert_eq!(copies(&ben).len(), 0);
}
