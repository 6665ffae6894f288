//! Losses that meet a device in the middle of something else. The simulation found each of these.

use heirloom_client_core::*;
use heirloom_protocol::wire;
use heirloom_tests::*;

use crate::healing::new_code;

#[tokio::test]
async fn a_message_states_no_lost_row_when_saving_the_vault_finds_the_loss() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "one").await;
    let backup = world.back_up().await;
    ana.tells("@ben", "two").await;
    world.stop().await;
    assert!(ana.mute("@ben", true).await.unwrap_err().is_retryable());
    world.start().await;
    world.go_back_to(&backup).await;
    ana.send("@ben", "three").await.unwrap();
    assert_eq!(
        (ben.reads("@ana").await.len(), ben.damage().await),
        (3, vec![])
    );
}

#[tokio::test]
async fn a_restart_right_after_healing_finds_no_older_vault() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let laptop = world.link(&ana, "laptop").await;
    ana.tells("@ana", "a note").await;
    let backup = world.back_up().await;
    ana.remove_device(laptop.device()).await.unwrap();
    for _ in 0..2 {
        world.go_back_to(&backup).await;
        ana.refresh().await.unwrap();
        world.stop().await;
        world.start().await;
        assert_eq!((ana.refresh().await, ana.damage().await), (Ok(()), vec![]));
    }
}

#[tokio::test]
async fn a_device_that_lost_its_cursor_still_gets_marks_on_old_messages() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let (laptop, texts) = (
        world.link(&ana, "laptop").await,
        ana.counts_to("@ana", 30).await,
    );
    let (_, backup) = (ana.sync().await, world.back_up().await);
    laptop.tells("@ana", "lost").await;
    laptop.sync().await.unwrap();
    world.go_back_to(&backup).await;
    ana.delete_for_me("@ana", 2).await.unwrap();
    assert_eq!(laptop.reads("@ana").await[..29], texts[1..]);
}

#[tokio::test]
async fn a_member_whose_account_heals_late_gets_a_lost_key_even_after_leaving_and_before_others_heal()
 {
    let (mut world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    let backup = world.back_up().await;
    new_code(&ben).await;
    new_code(&cai).await;
    ana.change_group(group, GroupChange::Rename("Lost".into()))
        .await
        .unwrap();
    ana.tells(group, "under a lost key").await;
    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    ana.change_group(group, GroupChange::Remove(vec!["ben".into(), "cai".into()]))
        .await
        .unwrap();
    for phone in [&ben, &ana, &ben] {
        phone.sync().await.unwrap();
    }
    assert_eq!(
        Vec::from_iter(ben.messages(group).await.iter().filter_map(Message::text)),
        ["under a lost key"]
    );
}

#[tokio::test]
async fn a_row_that_was_kept_without_its_key_opens_when_the_key_comes() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (group, laptop) = (
        ana.founds("Club", &["ben"]).await,
        world.link(&ben, "laptop").await,
    );
    let backup = world.back_up().await;
    new_code(&ben).await;
    ana.change_group(group, GroupChange::Rename("Lost".into()))
        .await
        .unwrap();
    ana.tells(group, "under a lost key").await;
    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    laptop.sync().await.unwrap();
    let row = laptop.messages(group).await.pop().unwrap();
    assert_eq!(row.content, Content::Unreadable(ProblemKind::NoKey));

    // So that the next loss leaves only the laptop with the row.
    ana.delete_for_me(group, row.seq.unwrap()).await.unwrap();
    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    ana.change_group(group, GroupChange::Remove(vec!["ben".into()]))
        .await
        .unwrap();
    for phone in [&ben, &ana, &laptop] {
        phone.sync().await.unwrap();
    }
    assert_eq!(laptop.finds("lost key").await, ["under a lost key"]);
}

#[tokio::test]
async fn a_sign_in_that_arrives_twice_costs_no_message() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let (liar, first) = (Liar::before(&world).await, std::sync::OnceLock::new());
    liar.mishear(move |request: &mut wire::SignIn| {
        *request = first.get_or_init(|| request.clone()).clone()
    });
    ana.set_server(&liar.url).await.unwrap();
    world.stop().await;
    world.start().await;
    assert_eq!(
        refusal(ana.send("@ana", "kept").await),
        ErrorKind::Unreachable
    );
    liar.behave();
    ana.flush().await.unwrap();
    assert_eq!(ana.reads("@ana").await, ["kept"]);
}

#[tokio::test]
async fn a_request_that_waited_while_another_task_healed_is_made_afresh() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "one").await;
    let (liar, backup) = (Liar::to(&world, &ana).await, world.back_up().await);
    ana.tells("@ben", "two").await;
    world.go_back_to(&backup).await;
    let held = liar.hold::<wire::SendBatches>();
    let heal = async {
        let release = held.await.unwrap();
        ana.refresh().await.unwrap();
        drop(release);
    };
    tokio::join!(ana.send("@ben", "three"), heal).0.unwrap();
    assert_eq!(
        (ben.reads("@ana").await.len(), ben.damage().await),
        (3, vec![])
    );
}

#[tokio::test]
async fn a_lost_key_is_boxed_again_when_a_second_loss_keeps_its_link_and_takes_its_boxes() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (group, first) = (ben.founds("Club", &["ana"]).await, world.back_up().await);
    ben.change_group(group, GroupChange::Remove(vec!["ana".into()]))
        .await
        .unwrap();
    ben.tells(group, "under the lost key").await;
    ana.catch_up().await.unwrap();
    world.go_back_to(&first).await;
    // She puts the link back, and never had its key.
    ana.sync().await.unwrap();
    let second = world.back_up().await;
    ben.sync().await.unwrap();
    world.go_back_to(&second).await;
    ben.sync().await.unwrap();
    assert_eq!(
        world.restore(&ben.is_lost().await).await.reads(group).await,
        ["under the lost key"]
    );
}

#[tokio::test]
async fn a_sender_who_was_removed_meanwhile_uploads_a_lost_file_once_its_message_is_back() {
    let (mut world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    let backup = world.back_up().await;
    ben.sends_file(group, world.file("minutes", "agreed")).await;
    cai.sync().await.unwrap();

    world.go_back_to(&backup).await;
    ana.change_group(group, GroupChange::Remove(vec!["ben".into()]))
        .await
        .unwrap();
    ben.sync().await.unwrap();
    assert_eq!(world.count("blob_parts"), 0);

    cai.sync().await.unwrap();
    ben.sync().await.unwrap();
    let messages = ana.messages(group).await;
    let file = messages
        .iter()
        .find(|message| matches!(message.content, Content::File(_)))
        .unwrap();
    assert_eq!(
        ana.opens(group, file.seq.unwrap()).await.unwrap(),
        b"agreed"
    );
}

#[tokio::test]
async fn a_member_who_was_out_for_a_while_puts_back_what_was_shared_of_that_time() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let backup = world.back_up().await;
    ana.change_group(group, GroupChange::Remove(vec!["ben".into()]))
        .await
        .unwrap();
    ana.tells(group, "while ben was out").await;
    ana.change_group(group, GroupChange::AddWithHistory(vec!["ben".into()]))
        .await
        .unwrap();
    assert_eq!(ben.reads(group).await, ["while ben was out"]);

    // Only ben's device is left to heal the chat, and it cannot offer that row while he is out.
    ana.close().await;
    world.go_back_to(&backup).await;
    ben.sync().await.unwrap();
    let restored = world.restore(&ben.code).await;
    assert_eq!(restored.reads(group).await, ["while ben was out"]);
}

#[tokio::test]
async fn an_admin_who_shared_lost_history_and_left_gives_its_keys_again() {
    let (mut world, [ana, ben, _cai]) = World::with(["ana", "ben", "cai"]).await;
    let backup = world.back_up().await;
    let group = ana.founds("Club", &["cai"]).await;
    ana.tells(group, "before ben came").await;
    for change in [
        GroupChange::AddWithHistory(vec!["ben".into()]),
        GroupChange::Leave,
    ] {
        ana.change_group(group, change).await.unwrap();
    }

    ben.close().await;
    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    let restored = world.restore(&ben.code).await;
    assert_eq!(restored.reads(group).await, ["before ben came"]);
}

#[tokio::test]
async fn a_removed_devices_reaction_that_lost_its_key_is_not_put_back_as_damage() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let hello = ana.tells(group, "hello").await;
    let laptop = world.link(&ben, "laptop").await;
    let backup = world.back_up().await;
    new_code(&ben).await;
    ana.change_group(group, GroupChange::Rename("Lost".into()))
        .await
        .unwrap();
    ana.react(group, hello, Some("👍")).await.unwrap();
    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    laptop.sync().await.unwrap();
    assert_eq!(laptop.damage().await, [ProblemKind::NoKey]);

    // The reaction's key is now only on the device that is removed.
    world.go_back_to(&backup).await;
    let restored = world.restore(&ana.code).await;
    restored.remove_device(ana.device()).await.unwrap();
    laptop.sync().await.unwrap();
    assert_eq!(restored.reads(group).await, ["hello"]);
    assert_eq!(restored.damage().await, []);
}

#[tokio::test]
async fn a_deletion_that_comes_back_after_its_devices_removal_erases_only_the_servers_copy() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let first = ana.tells(group, "first").await;
    ana.tells(group, "second").await;
    let backup = world.back_up().await;
    ana.delete_for_everyone(group, first).await.unwrap();
    ben.sync().await.unwrap();
    world.go_back_to(&backup).await;
    let restored = world.restore(&ana.code).await;
    restored.remove_device(ana.device()).await.unwrap();
    restored.sync().await.unwrap();

    // Ben could have got this deletion from a thief today, and nothing shows that he has not.
    ben.sync().await.unwrap();
    restored.sync().await.unwrap();
    assert_eq!(restored.finds("first").await, ["first"]);
    let later = world.restore(&ana.code).await;
    assert!(later.finds("first").await.is_empty());
    assert_eq!(later.finds("second").await, ["second"]);
}
