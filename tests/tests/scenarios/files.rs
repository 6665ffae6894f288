use std::time::Duration;

use heirloom_client_core::*;
use heirloom_protocol::{BlobId, blob::PART_PLAIN_BYTES as PART, wire};
use heirloom_tests::*;

fn count(calls: Vec<String>, path: &str) -> usize {
    calls.iter().filter(|call| *call == path).count()
}

#[tokio::test(flavor = "multi_thread")]
async fn files_of_every_awkward_size_survive_a_wipe_and_the_restore_fetches_no_byte_of_them() {
    let (world, [ana]) = World::with(["ana"]).await;
    let sizes = [0, 1, 65_536, 65_537, PART - 1, PART, PART + 1, 3 * PART];
    for size in sizes {
        ana.tells(
            "@ana",
            Draft::file(Attachment::new(world.file("plan.pdf", noise(size))).caption("the plan")),
        )
        .await;
    }
    // The sender keeps each, sealed, in case the server loses it.
    assert_eq!(
        std::fs::read_dir(ana.folder.directory.path().join("device.spool"))
            .unwrap()
            .count(),
        sizes.len()
    );
    let liar = Liar::before(&world).await;
    let ana = world
        .begin_restore(Restore::new(&liar.url, ana.secret()))
        .await
        .unwrap();
    assert_eq!(
        (
            ana.damage().await,
            ana.finds("plan").await.len(),
            count(liar.behave(), "blob/get")
        ),
        (vec![], 8, 0)
    );
    for (message, size) in ana.messages("@ana").await.into_iter().zip(sizes) {
        let Content::File(file) = message.content else {
            panic!()
        };
        assert_eq!(
            (&file.name[..], file.size, &file.content_type[..]),
            ("plan.pdf", size as u64, "application/pdf")
        );
        assert!(ana.opens("@ana", message.seq.unwrap()).await.unwrap() == noise(size));
    }
    let sample = &noise(PART)[..32];
    assert!(world.stored_parts().iter().all(|part| {
        !std::fs::read(part)
            .unwrap()
            .windows(32)
            .any(|it| it == sample)
    }));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cut_upload_holds_up_only_its_own_chat_and_both_directions_resume() {
    let (world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "before").await;
    let (liar, path) = (
        Liar::to(&world, &ana).await,
        world.file("big", noise(12 * PART - 200_000)),
    );
    let file = ana
        .queue("@ben", Draft::file(Attachment::new(&path)))
        .await
        .unwrap();
    std::fs::remove_file(path).unwrap();
    ana.queue("@ben", "after").await.unwrap();
    liar.cut(Cut::After(7));
    assert_eq!(
        refusal(ana.upload(file, |_| {}).await),
        ErrorKind::Unreachable
    );
    ana.restart().await;
    // Another front, so that parts that were on their way at the cut are not counted.
    let liar = Liar::to(&world, &ana).await;
    ana.tells("@ana", "another chat").await;
    assert_eq!(
        (count(liar.behave(), "blob/put"), ben.reads("@ana").await),
        (0, vec!["before".into()])
    );
    ana.sync().await.unwrap();
    assert!(count(liar.behave(), "blob/put") <= 8);
    assert_eq!(
        ben.messages("@ana")
            .await
            .iter()
            .map(Message::text)
            .collect::<Vec<_>>(),
        [Some("before"), None, Some("after")]
    );

    // Without her own copy, she has to download it.
    std::fs::remove_dir_all(ana.folder.directory.path().join("device.spool")).unwrap();
    let folder = world.path("saved");
    liar.cut(Cut::Before(9));
    assert_eq!(
        refusal(ana.save_file("@ben", 3, &folder, |_| {}).await),
        ErrorKind::Unreachable
    );
    let liar = Liar::to(&world, &ana).await;
    let saved = ana.save_file("@ben", 3, &folder, |_| {}).await.unwrap();
    assert!(
        count(liar.behave(), "blob/get") <= 6
            && std::fs::read(saved).unwrap() == noise(12 * PART - 200_000)
    );
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 1);
}

#[tokio::test]
async fn any_name_is_saved_as_a_separate_usable_file_inside_the_folder() {
    let (world, [ana]) = World::with(["ana"]).await;
    let (long, folder) = (format!("{}.txt", "é".repeat(150)), world.path("saved"));
    let cut = format!("{}.txt", "é".repeat(100));
    let names = [
        ("plan.pdf", "plan.pdf"),
        ("plan.pdf", "plan (2).pdf"),
        ("notes.", "notes"),
        ("../x", "x"),
        ("C:\\a\\b.txt", "b.txt"),
        (&long, &cut),
        ("..", "file"),
        ("", "file (2)"),
        (".bashrc", "bashrc"),
        ("-rf", "rf"),
        ("NUL.txt", "_.txt"),
        ("a\nb\u{202E}gpj.exe", "a_bgpj.exe"),
    ];
    for (number, (sent, saved)) in names.into_iter().enumerate() {
        let seq = ana
            .tells(
                "@ana",
                Draft::file(Attachment::new(world.file("x", number.to_string())).name(sent)),
            )
            .await;
        assert_eq!(
            ana.save_file("@ana", seq, &folder, |_| {}).await.unwrap(),
            folder.join(saved)
        );
    }
    for (number, (_, saved)) in names.into_iter().enumerate() {
        assert_eq!(
            std::fs::read_to_string(folder.join(saved)).unwrap(),
            number.to_string()
        );
    }
}

#[tokio::test]
async fn over_quota_is_refused_before_any_byte_and_deleting_makes_room() {
    let (mut world, [ana]) = World::configured(|config| config.quota = 100_000)
        .await
        .and(["ana"])
        .await;
    let seq = ana
        .sends_file("@ana", world.file("one", noise(60_000)))
        .await;
    let (liar, second) = (
        Liar::to(&world, &ana).await,
        Attachment::new(world.file("two", noise(60_001))),
    );
    assert_eq!(
        refusal(ana.send("@ana", Draft::file(second.clone())).await),
        ErrorKind::OverQuota
    );
    assert_eq!(
        (
            count(liar.behave(), "blob/put"),
            ana.outbox().await.unwrap()
        ),
        (0, vec![])
    );
    ana.delete_for_everyone("@ana", seq).await.unwrap();
    let kept = ana.send("@ana", Draft::file(second)).await.unwrap().seq;

    let abandoned = ana
        .queue(
            "@ana",
            Draft::file(Attachment::new(world.file("three", "x"))),
        )
        .await
        .unwrap();
    ana.upload(abandoned, |_| {}).await.unwrap();
    ana.cancel(abandoned).await.unwrap();
    // The server collects when it starts, and then every minute.
    for (wait, left) in [(0, 2), (8 * 24 * 3600, 1)] {
        world.pass(Duration::from_secs(wait));
        world.stop().await;
        world.start().await;
        eventually(async || world.count("blobs") == left).await;
        assert_eq!(world.stored_parts().len() as u64, left);
    }
    let restored = world.restore(&ana.code).await;
    assert!(restored.opens("@ana", kept).await.unwrap() == noise(60_001));
}

#[tokio::test]
async fn what_cannot_be_sent_as_a_file_is_refused_at_once() {
    let (world, [ana]) = World::with(["ana"]).await;
    let huge = world.file("huge", "");
    std::fs::File::options()
        .write(true)
        .open(&huge)
        .unwrap()
        .set_len((2 << 30) + 1)
        .unwrap();
    for (path, kind) in [
        (huge, ErrorKind::TooLarge),
        (world.path("blobs"), ErrorKind::BadInput),
        (world.path("none"), ErrorKind::File),
    ] {
        assert_eq!(
            refusal(ana.send("@ana", Draft::file(Attachment::new(path))).await),
            kind
        );
    }
    let once = |bytes| Draft::file(Attachment::new(world.file("a", bytes))).once("key");
    assert_eq!(
        ana.send("@ana", once("same")).await.unwrap(),
        ana.send("@ana", once("same")).await.unwrap()
    );
    assert_eq!(
        (
            refusal(ana.send("@ana", once("other")).await),
            world.count("blobs")
        ),
        (ErrorKind::OnceMismatch, 1)
    );
}

#[tokio::test]
async fn only_those_who_may_read_its_message_fetch_a_blob_and_nobody_replaces_or_borrows_it() {
    let (world, [ana, ben, cai, eve]) = World::with(["ana", "ben", "cai", "eve"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let seq = ana.sends_file(group, world.file("a", "for members")).await;
    ana.change_group(group, GroupChange::Add(vec!["cai".into()]))
        .await
        .unwrap();
    ana.change_group(group, GroupChange::Remove(vec!["ben".into()]))
        .await
        .unwrap();
    assert_eq!(ben.opens(group, seq).await.unwrap(), b"for members");

    let blob =
        BlobId::try_from(&world.query::<Vec<u8>>("SELECT id FROM blobs", &[])[0][..]).unwrap();
    for outsider in [&cai, &eve] {
        assert_eq!(
            Thief::of(&world, outsider)
                .await
                .call(&wire::GetBlobPart { blob, part: 0 })
                .await,
            Err(wire::RefusalCode::NotFound)
        );
    }
    let (owner, joiner) = (Thief::of(&world, &ana).await, Thief::of(&world, &cai).await);
    assert_eq!(
        owner
            .call(&wire::PutBlobPart {
                blob,
                part: 0,
                data: vec![0; 1064].into()
            })
            .await,
        Err(wire::RefusalCode::NotFound)
    );
    assert_eq!(
        joiner
            .send(joiner.seal(
                wire::Header {
                    blobs: vec![blob],
                    ..joiner.header(group)
                },
                ""
            ))
            .await,
        Err(wire::RefusalCode::NotFound)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_row_and_a_damaged_blob_are_both_named_and_the_rest_restores() {
    let (world, [ana]) = World::with(["ana"]).await;
    let bad = ana.sends_file("@ana", world.file("bad", noise(5000))).await;
    let part = world.stored_parts().remove(0);
    let good = ana.sends_file("@ana", world.file("good", "whole")).await;
    ana.counts_to("@ana", 4998).await;
    std::fs::write(&part, noise(std::fs::read(&part).unwrap().len())).unwrap();
    world.tamper("UPDATE messages SET body = ? WHERE seq = 99", &[&[0u8]]);

    let ana = world.begin_restore(world.by_code(&ana.code)).await.unwrap();
    assert_eq!(
        (
            ana.finish_restore(|_| {}).await.unwrap().messages,
            ana.verifies().await
        ),
        (4999, vec![ProblemKind::DamagedFile, ProblemKind::Altered])
    );
    let folder = world.path("saved");
    let error = ana
        .save_file("@ana", bad, &folder, |_| {})
        .await
        .unwrap_err();
    assert!(error.kind() == ErrorKind::Tampered && error.to_string().contains("file is damaged"));
    assert_eq!(
        (
            std::fs::read_dir(folder).unwrap().count(),
            ana.opens("@ana", good).await.unwrap()
        ),
        (0, b"whole".into())
    );
    assert_eq!(
        ana.damage().await,
        [ProblemKind::DamagedFile, ProblemKind::Altered]
    );
}

#[tokio::test]
async fn a_member_who_has_a_files_key_cannot_help_the_server_swap_its_bytes() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ana
        .sends_file("@ben", world.file("contract", "pay 100"))
        .await;
    ben.catch_up().await.unwrap();
    let (id, key) = crate::files_at_hand::key_of_first_file(&world, &ben).await;
    std::fs::write(
        &world.stored_parts()[0],
        heirloom_protocol::blob::seal_part(
            &key,
            id,
            0,
            format!("{:\0<1024}", "pay 999").as_bytes(),
        ),
    )
    .unwrap();
    assert_eq!(refusal(ben.opens("@ana", seq).await), ErrorKind::Tampered);
}

#[tokio::test]
async fn a_restart_just_after_a_download_has_failed_its_check_does_not_make_it_pass() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ana
        .sends_file("@ben", world.file("scan", noise(PART + 1)))
        .await;
    ben.catch_up().await.unwrap();
    // An earlier try has left a first part that is not the file's.
    let blob = world.records("SELECT record FROM messages WHERE seq = 2")[0]
        .unverified::<wire::Header>()
        .unwrap()
        .blobs[0];
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join(format!(".heirloom-{blob}.part")),
        vec![0; PART],
    )
    .unwrap();

    // The device reads its log before it calls a file damaged.
    let front = Liar::to(&world, &ben).await;
    let reads_log = front.hold::<wire::GetLog>();
    let restart = async {
        let _held = reads_log.await.unwrap();
        world.stop().await;
        world.start().await;
    };
    let (saved, ()) = tokio::join!(ben.save_file("@ana", seq, folder.path(), |_| {}), restart);
    assert_eq!(refusal(saved), ErrorKind::Tampered);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

/// Queues a file and a text, and holds the file for a moment as another process does that uploads
/// it.
async fn queue_behind_an_upload(world: &World, phone: &Phone, chat: ConversationId, text: &str) {
    phone
        .queue(chat, Draft::file(Attachment::new(world.file("plan", text))))
        .await
        .unwrap();
    phone.queue(chat, text).await.unwrap();
    let mut spool = std::fs::read_dir(phone.folder.directory.path().join("device.spool")).unwrap();
    let held = std::fs::File::open(spool.next().unwrap().unwrap().path()).unwrap();
    held.lock().unwrap();
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_secs(1)).await;
        drop(held);
    });
}

#[tokio::test]
async fn adding_a_member_and_logging_out_both_wait_for_a_file_that_is_on_its_way() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    queue_behind_an_upload(&world, &ana, group, "before Cai").await;
    ana.change_group(group, GroupChange::Add(vec!["cai".into()]))
        .await
        .unwrap();
    assert_eq!(ana.outbox().await.unwrap(), []);
    queue_behind_an_upload(&world, &ana, group, "last words").await;
    ana.logout().await.unwrap();
    for (reader, texts) in [
        (ben, &["before Cai", "last words"][..]),
        (cai, &["last words"]),
    ] {
        assert_eq!(
            Vec::from_iter(
                reader
                    .messages(group)
                    .await
                    .iter()
                    .filter_map(Message::text)
            ),
            texts
        );
    }
}
