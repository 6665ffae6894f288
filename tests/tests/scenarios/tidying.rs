//! Archiving and clearing chats, on every device and after a wipe or a rollback.

use heirloom_client_core::*;
use heirloom_protocol::{Record, wire};
use heirloom_tests::*;

#[tokio::test]
async fn an_archived_chat_returns_with_a_message_unless_it_is_muted_or_left() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ben.founds("Club", &["ana"]).await;
    let seq = ana.tells(group, "hello").await;
    let laptop = world.link(&ana, "laptop").await;
    let is_archived = async || {
        let here = ana.looks_at(group).await.is_archived;
        assert_eq!(laptop.looks_at(group).await.is_archived, here);
        here
    };

    ana.archive(group, true).await.unwrap();
    ben.catch_up().await.unwrap();
    ben.react(group, seq, Some("👋")).await.unwrap();
    assert!(is_archived().await);
    ben.tells(group, "news").await;
    assert!(!is_archived().await);

    // Muting does not put it away again.
    ana.mute(group, true).await.unwrap();
    assert!(!is_archived().await);
    ana.archive(group, true).await.unwrap();
    ben.tells(group, "more news").await;
    assert!(is_archived().await);
    ana.mute(group, false).await.unwrap();
    ana.change_group(group, GroupChange::Leave).await.unwrap();
    assert!(is_archived().await);
    assert!(
        world
            .restore(&ana.code)
            .await
            .looks_at(group)
            .await
            .is_archived
    );
    laptop.archive(group, false).await.unwrap();
    assert!(!is_archived().await);
}

#[tokio::test]
async fn clearing_takes_one_mark_covers_what_the_device_lacks_and_spares_what_follows() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.set_display_name(Some("Benjamin")).await.unwrap();
    let old = ben.tells("@ana", "old secret").await;
    ben.counts_to("@ana", 150).await;
    ana.sync().await.unwrap();
    ana.star("@ben", old, true).await.unwrap();
    let partial = world.begin_restore(world.by_code(&ana.code)).await.unwrap();
    partial.clear("@ben").await.unwrap();
    assert_eq!(world.count("marks"), 2);
    assert_eq!(partial.inbox().await.unwrap(), []);

    ben.edit("@ana", old, "old secret, edited").await.unwrap();
    ben.tells("@ana", "new").await;
    for phone in [&ana, &partial, &world.restore(&ana.code).await] {
        phone.sync().await.unwrap();
        assert_eq!(phone.reads("@ben").await, ["new"]);
        assert_eq!(phone.chat("@ben").await.unwrap().unread, 1);
        assert_eq!(phone.finds("secret").await, [""; 0]);
        assert_eq!(phone.starred().await.unwrap(), []);
        assert_eq!(phone.profiles().await.unwrap()[0].person.label, "Benjamin");
    }
    assert_eq!(ben.reads("@ana").await.len(), 152);
}

#[tokio::test]
async fn a_restore_keeps_a_clearing_that_a_removed_device_made_long_before() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "old").await;
    let lost = world.link(&ana, "lost").await;
    lost.clear("@ben").await.unwrap();
    let later = ben.counts_to("@ana", 30).await;
    ana.remove_device(lost.device()).await.unwrap();

    let restored = world.begin_restore(world.by_code(&ana.code)).await.unwrap();
    restored.catch_up().await.unwrap();
    assert_eq!(restored.reads("@ben").await, later);
}

#[tokio::test]
async fn a_clearing_outlasts_a_rollback_and_hides_no_message_that_reuses_a_number() {
    let (mut world, [ana, mut ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "before the backup").await;
    let backup = world.back_up().await;
    ben.counts_to("@ana", 3).await;
    ana.catch_up().await.unwrap();
    ana.clear("@ben").await.unwrap();

    ben.close().await;

    world.go_back_to(&backup).await;
    // This device never saw the lost rows, so its message takes one of their numbers.
    world.restore(&ben.code).await.tells("@ana", "new").await;
    ana.sync().await.unwrap();
    ben.restart().await;
    ben.sync().await.unwrap();
    for phone in [&ana, &world.restore(&ana.code).await] {
        phone.sync().await.unwrap();
        assert_eq!(phone.reads("@ben").await, ["new"]);
    }
}

#[tokio::test]
async fn a_clearing_outlasts_a_rollback_that_lost_the_whole_chat() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let backup = world.back_up().await;
    let group = ben.founds("Club", &["ana"]).await;
    ben.tells(group, "secret").await;
    let renaming = GroupChange::Rename("Circle".into());
    ben.change_group(group, renaming).await.unwrap();
    ana.catch_up().await.unwrap();
    ana.clear(group).await.unwrap();

    world.go_back_to(&backup).await;
    for phone in [&ana, &ben, &ana] {
        phone.sync().await.unwrap();
    }
    ben.tells(group, "new").await;
    for phone in [&ana, &world.restore(&ana.code).await] {
        assert_eq!(phone.reads(group).await, ["new"]);
    }
}

#[tokio::test]
async fn a_removed_devices_clearing_erases_nothing_whatever_row_it_names() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "precious").await;
    let stolen = world.link(&ana, "stolen").await;
    let thief = Thief::of(&world, &stolen).await;
    ana.remove_device(stolen.device()).await.unwrap();
    ana.sync().await.unwrap();

    let clearing = wire::Mark {
        conversation: ana.chat("@ben").await.unwrap().conversation,
        account: thief.account,
        device: thief.device.id,
        target: wire::Target {
            seq: 1 << 40,
            ..wire::Target::default()
        },
        kind: wire::MarkKind::Cleared.into(),
        set: true,
        until: Some(i64::MAX),
        ..wire::Mark::default()
    };
    let signed = clearing.sign(&thief.device.signing);
    // The server gives it out in place of a star.
    ana.star("@ben", 2, true).await.unwrap();
    let bytes = prost::Message::encode_to_vec(&signed);
    world.tamper("UPDATE marks SET mark = ?", &[&bytes]);
    ben.tells("@ana", "memories").await;
    assert_eq!(ana.reads("@ben").await, ["precious", "memories"]);
}

#[tokio::test]
async fn a_thiefs_clearing_is_undone_with_its_other_deletions() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let seq = ben.tells("@ana", "precius").await;
    ben.edit("@ana", seq, "precious").await.unwrap();
    ben.tells("@ana", "memories").await;
    let stolen = world.link(&ana, "stolen").await;
    stolen.clear("@ben").await.unwrap();
    assert_eq!(ana.reads("@ben").await, [""; 0]);

    ana.remove_device(stolen.device()).await.unwrap();
    assert!(ana.undelete(stolen.device(), None).await.unwrap() > 0);
    for phone in [&ana, &world.restore(&ana.code).await] {
        assert_eq!(phone.reads("@ben").await, ["precious", "memories"]);
        assert_eq!(phone.finds("precious").await, ["precious"]);
    }
}
