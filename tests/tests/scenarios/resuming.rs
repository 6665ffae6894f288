//! What an app needs in order to show chats as the user left them: the first unread message,
//! drafts, and what has not been sent.

use heirloom_client_core::*;
use heirloom_tests::*;

async fn titles(phone: &Phone) -> Vec<String> {
    let inbox = phone.inbox().await.unwrap();
    inbox.into_iter().map(|chat| chat.title).collect()
}

#[tokio::test]
async fn the_first_unread_message_is_found_during_a_restore_and_no_marker_passes_a_gap() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "read").await;
    ana.sync().await.unwrap();
    ana.mark_read("@ben", None).await.unwrap();
    assert_eq!(ana.first_unread("@ben").await.unwrap(), None);
    ana.tells("@ben", "her own").await;
    let unread = ben.counts_to("@ana", 150).await;

    let code = ana.is_lost().await;
    let ana = world.begin_restore(world.by_code(&code)).await.unwrap();
    let newest = ana.chat("@ben").await.unwrap().last.unwrap();
    ana.queue_read("@ben", &newest).await.unwrap();
    let first = ana.first_unread("@ben").await.unwrap().unwrap();
    assert_eq!(first.text(), Some(&*unread[0]));

    ana.queue_read("@ben", &first).await.unwrap();
    ana.sync().await.unwrap();
    assert_eq!(ana.chat("@ben").await.unwrap().unread, 149);
    let mut timeline = ana.watch_timeline("@ben", 1).await.unwrap();
    let second = timeline.next().await.unwrap().first_unread;
    assert_eq!(second, first.seq.map(|seq| seq + 1));
    assert_eq!(ben.seen_by("@ana", &first).await.unwrap(), ["ana"]);
}

#[tokio::test]
async fn a_draft_outlasts_a_restart_and_the_start_of_its_chat_but_never_holds_a_code() {
    let (_world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    ana.save_draft("@ben", " Dear Ben,\n", None).await.unwrap();
    let seq = ben.tells("@ana", "a question").await;
    ana.sync().await.unwrap();
    ana.restart().await;
    let chat = ana.chat("@ben").await.unwrap();
    let saved = async || ana.saved_draft(&chat).await.unwrap();
    assert_eq!(saved().await.unwrap().text, " Dear Ben,\n");

    let question = Some(seq.into());
    ana.save_draft(&chat, "Yes", question).await.unwrap();
    assert_eq!(saved().await.unwrap().reply_to, chat.last);
    ana.delete_for_me(&chat, seq).await.unwrap();
    assert_eq!(saved().await.unwrap().reply_to, None);

    let code = ben.is_lost().await;
    let refused = ana.save_draft(&chat, code, None).await;
    assert_eq!(refusal(refused), ErrorKind::ContainsCode);
    assert_eq!(saved().await, None);
}

#[tokio::test]
async fn the_inbox_shows_what_is_queued_or_has_failed() {
    let (mut world, [ana, ben, cai, _dee]) = World::with(["ana", "ben", "cai", "dee"]).await;
    let regretted = ana.tells("@ben", "regretted").await;
    ana.tells("@cai", "hello").await;
    ben.block_contact("ana", true).await.unwrap();
    ana.queue("@ben", "refused").await.unwrap();
    ana.flush().await.unwrap();
    drop(cai);

    world.stop().await;
    ana.queue("@ben", "waiting").await.unwrap();
    ana.queue("@dee", "first").await.unwrap();
    ana.queue("@dee", "second").await.unwrap();
    let deleting = ana.delete_for_everyone("@ben", regretted).await;
    assert_eq!(refusal(deleting), ErrorKind::Unreachable);

    assert_eq!(titles(&ana).await, ["ben", "cai"]);
    let chat = ana.chat("@ben").await.unwrap();
    assert_eq!(chat.unsent, 2);
    assert_eq!(chat.unsent_preview.unwrap().text(), Some("refused"));
    assert!(chat.last.unwrap().is_being_deleted);
    let newest = ana.outbox().await.unwrap().pop().unwrap();
    assert_eq!(newest.content, Content::Deleted);
    let new = ana.new_chats().await.unwrap();
    assert_eq!((new.len(), &*new[0].name, new[0].unsent), (1, "dee", 2));
    assert_eq!(new[0].unsent_preview.text(), Some("second"));
}

#[tokio::test]
async fn a_chat_falls_back_in_the_inbox_when_its_last_message_is_deleted_for_me() {
    let (world, [ana, _ben, _cai]) = World::with(["ana", "ben", "cai"]).await;
    ana.tells("@ben", "oldest").await;
    ana.tells("@cai", "middle").await;
    let newest = ana.tells("@ben", "newest").await;
    ana.delete_for_me("@ben", newest).await.unwrap();
    assert_eq!(titles(&ana).await, ["cai", "ben"]);
    let restored = world.restore(&ana.is_lost().await).await;
    assert_eq!(titles(&restored).await, ["cai", "ben"]);
}

#[tokio::test]
async fn rows_that_are_lacking_from_before_leaving_a_group_do_not_stop_the_marker() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    ana.counts_to(group, 150).await;
    ben.catch_up().await.unwrap();
    ben.change_group(group, GroupChange::Leave).await.unwrap();
    let adding = GroupChange::Add(vec!["ben".into()]);
    ana.change_group(group, adding).await.unwrap();
    ana.tells(group, "welcome back").await;

    let ben = world.begin_restore(world.by_code(&ben.code)).await.unwrap();
    let first = ben.first_unread(group).await.unwrap().unwrap();
    assert_eq!(first.text(), Some("welcome back"));
    ben.accept(group).await.unwrap();
    ben.queue_read(group, &first).await.unwrap();
    assert_eq!(ben.chat(group).await.unwrap().unread, 0);
}
