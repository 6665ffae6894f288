//! The custody rules that rest on the server's clock, its blob store, or several nodes.

use std::time::Duration;

use heirloom_client_core::*;
use heirloom_protocol::{Record, wire};
use heirloom_tests::*;

use crate::{healing::new_code, services::bucket};

const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

async fn ask_for_code(phone: &Phone) -> String {
    let outcome = phone
        .change_recovery(RecoveryChange::NewCode, None)
        .await
        .unwrap();
    assert!(matches!(outcome, RecoveryOutcome::Pending { .. }));
    let code = phone
        .unsaved_code()
        .await
        .unwrap()
        .unwrap()
        .expose_secret()
        .to_string();
    phone.code_was_saved().await.unwrap();
    code
}

async fn is_refused(world: &World, code: &str) -> bool {
    refusal(world.begin_restore(world.by_code(code)).await) == ErrorKind::WrongSecret
}

#[tokio::test]
async fn a_pending_code_opens_what_was_written_under_keys_made_during_its_wait() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (laptop, tablet) = (
        world.link(&ana, "laptop").await,
        world.link(&ana, "tablet").await,
    );
    ana.tells("@ben", "before").await;
    let code = ask_for_code(&ana).await;
    ana.is_lost().await;
    laptop.remove_device(tablet.device()).await.unwrap();
    laptop.tells("@ben", "during").await;
    assert!(
        world
            .begin_restore(world.by_code(&code))
            .await
            .err()
            .unwrap()
            .ready_at()
            .is_some()
    );
    let old = laptop.is_lost().await;

    world.pass(WEEK);
    let ana = world.restore(&code).await;
    ben.tells("@ana", "after").await;
    assert_eq!(ana.reads("@ben").await, ["before", "during", "after"]);
    assert!(is_refused(&world, &old).await);
    assert_eq!((ben.is_told().await, world.audit().await), (vec![], vec![]));
}

#[tokio::test]
async fn removing_the_device_that_asked_ends_its_pending_code() {
    let (world, [ana]) = World::with(["ana"]).await;
    let stolen = world.link(&ana, "stolen").await;
    let theirs = ask_for_code(&stolen).await;
    ana.remove_device(stolen.device()).await.unwrap();
    world.pass(WEEK);
    assert!(is_refused(&world, &theirs).await);
}

/// Each change goes to another node. Then the database is lost, with every device.
async fn the_journal_brings_back_links_requests_and_cancellations(world: World) {
    let (mut world, [ana, ben, cai]) = world.and(["ana", "ben", "cai"]).await;
    ana.tells("@ana", "a note").await;
    let cancelled = ask_for_code(&cai).await;
    let backup = world.back_up().await;

    let other = world.another_node().await;
    ana.set_server(other.url()).await.unwrap();
    let replacement = new_code(&ana).await;
    let pending = ask_for_code(&ben).await;
    cai.cancel_recovery_changes().await.unwrap();
    let late = world
        .sign_up(SignUp::new(other.url(), "dee"))
        .await
        .unwrap()
        .is_lost()
        .await;
    let (revoked, _, kept) = (
        ana.is_lost().await,
        ben.is_lost().await,
        cai.is_lost().await,
    );
    other.stop().await;
    world.lose_database(&backup).await;

    assert!(is_refused(&world, &revoked).await);
    assert_eq!(
        world.restore(&replacement).await.reads("@ana").await,
        ["a note"]
    );
    assert_eq!(world.restore(&late).await.name(), "dee");
    world.pass(2 * WEEK);
    assert_eq!(world.restore(&pending).await.name(), "ben");
    assert!(is_refused(&world, &cancelled).await);
    assert_eq!(world.restore(&kept).await.name(), "cai");
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn the_journal_is_replayed_from_a_folder() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let backup = world.back_up().await;
    let pending = ask_for_code(&ana).await;
    ana.is_lost().await;
    world.lose_database(&backup).await;
    world.pass(2 * WEEK);
    assert_eq!(world.restore(&pending).await.name(), "ana");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn two_nodes_keep_one_journal_in_a_folder() {
    the_journal_brings_back_links_requests_and_cancellations(World::on_postgres(|_| {}).await)
        .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and MinIO"]
async fn two_nodes_keep_one_journal_on_s3() {
    let world = World::on_postgres(|config| config.storage.blobs = bucket()).await;
    the_journal_brings_back_links_requests_and_cancellations(world).await;
}

#[tokio::test]
async fn a_blob_store_that_is_down_blocks_no_removal_and_the_journal_catches_up() {
    let world = World::configured(|config| config.set_patience(Duration::from_secs(1))).await;
    let (mut world, [ana]) = world.and(["ana"]).await;
    let stolen = world.link(&ana, "stolen").await;
    let backup = world.back_up().await;
    // A file in the folder's place makes every write there fail.
    let (journal, aside) = (world.path("blobs/custody"), world.path("aside"));
    std::fs::rename(&journal, &aside).unwrap();
    std::fs::write(&journal, "").unwrap();
    ana.remove_device(stolen.device()).await.unwrap();
    std::fs::remove_file(&journal).unwrap();
    std::fs::rename(&aside, &journal).unwrap();

    eventually(async || world.count("custody WHERE is_journaled = 0") == 0).await;
    ana.is_lost().await;
    world.lose_database(&backup).await;
    assert_eq!(refusal(stolen.catch_up().await), ErrorKind::DeviceRemoved);
}

#[tokio::test]
async fn during_the_hold_a_device_goes_at_once_and_a_code_only_after_the_wait() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let laptop = world.link(&ana, "laptop").await;
    let backup = world.back_up().await;
    world.go_back_to(&backup).await;
    ana.remove_device(laptop.device()).await.unwrap();
    let outcome = ana
        .change_recovery(RecoveryChange::NewCode, Some(&ana.secret()))
        .await
        .unwrap();
    assert!(matches!(outcome, RecoveryOutcome::Pending { .. }));
    ana.check_recovery(&ana.secret()).await.unwrap();
    world.pass(WEEK);
    assert!(ana.catch_up().await.unwrap().completed_change);
    assert!(is_refused(&world, &ana.code).await);
}

#[tokio::test]
async fn a_removal_by_a_revoked_device_during_the_hold_does_not_count_against_the_owner() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let stolen = world.link(&ana, "stolen").await;
    let backup = world.back_up().await;
    ana.remove_device(stolen.device()).await.unwrap();
    world.go_back_to(&backup).await;
    stolen.remove_device(ana.device()).await.unwrap();
    ana.tells("@ana", "still mine").await;
    assert_eq!(refusal(stolen.catch_up().await), ErrorKind::DeviceRemoved);
    assert_eq!(
        world.restore(&ana.code).await.reads("@ana").await,
        ["still mine"]
    );
}

/// To whoever has not seen the lost link, this is what a server and a removed device could forge
/// together.
#[tokio::test]
async fn a_device_that_was_revived_on_the_servers_word_gets_no_key_from_those_who_did_not_see_why()
{
    let (mut world, [revived, ben]) = World::with(["ana", "ben"]).await;
    let (remover, asleep) = (
        world.link(&revived, "remover").await,
        world.link(&revived, "asleep").await,
    );
    let backup = world.back_up().await;
    revived.remove_device(remover.device()).await.unwrap();
    world.go_back_to(&backup).await;
    remover.remove_device(revived.device()).await.unwrap();
    ben.tells("@ana", "after its removal").await;
    revived.catch_up().await.unwrap();

    let _refuses_the_chain = asleep.catch_up().await;
    revived.catch_up().await.unwrap();
    let restored = world.restore(&revived.code).await;
    assert_eq!(restored.reads("@ben").await, ["after its removal"]);
    let _may_be_removed = revived.catch_up().await;
    assert_eq!(
        Thief::with(&world, revived.steal_keys().await.unwrap()).plunder(&world, None),
        [""; 0]
    );
    assert!(
        restored
            .notices()
            .await
            .unwrap()
            .iter()
            .any(|it| it.message.contains("only the server's word"))
    );
}

#[tokio::test]
async fn a_passphrase_overrules_the_code_at_once_only_with_a_device_of_standing() {
    let world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    let passphrase = RecoverySecret::passphrase("ana", PASSPHRASE).unwrap();
    let enrolled = world
        .begin_restore(world.by_passphrase("ana", PASSPHRASE))
        .await
        .unwrap();
    let linked = world.link(&enrolled, "linked").await;
    let deletion = linked
        .change_recovery(RecoveryChange::DeleteAccount, Some(&passphrase))
        .await
        .unwrap();
    assert!(matches!(deletion, RecoveryOutcome::Pending { .. }));
    ana.cancel_recovery_changes().await.unwrap();
    assert_eq!(
        ana.change_recovery(RecoveryChange::NewCode, Some(&passphrase))
            .await,
        Ok(RecoveryOutcome::Done)
    );
    world.pass(WEEK);
    assert_eq!(
        linked
            .change_recovery(RecoveryChange::NewCode, Some(&passphrase))
            .await,
        Ok(RecoveryOutcome::Done)
    );
}

#[tokio::test]
async fn a_device_puts_back_an_envelope_that_the_server_has_lost() {
    let (world, [ana]) = World::with(["ana"]).await;
    world.tamper("DELETE FROM escrows", &[]);
    ana.refresh().await.unwrap();
    assert!(ana.recovery_status().await.unwrap().has_way_back());
    ana.check_recovery(&ana.secret()).await.unwrap();
}

#[tokio::test]
async fn the_server_cannot_wipe_a_device_by_saying_that_its_account_is_deleted() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.tells("@ana", "a note").await;
    // A server that skips the wait for a thief.
    let stolen = world.link(&ana, "stolen").await;
    stolen
        .change_recovery(RecoveryChange::DeleteAccount, None)
        .await
        .unwrap();
    ana.catch_up().await.unwrap();
    world.pass(WEEK);
    assert!(stolen.catch_up().await.unwrap().is_account_deleted);

    assert_eq!(refusal(ana.catch_up().await), ErrorKind::AccountDeleted);
    assert_eq!(ana.finds("note").await, ["a note"]);
    assert!(ana.leaving().await.unwrap().is_last_copy);
}

#[tokio::test]
async fn a_device_that_saw_a_deletion_pending_for_the_whole_wait_erases_itself() {
    let (world, [ana]) = World::with(["ana"]).await;
    let mut laptop = world.link(&ana, "laptop").await;
    ana.change_recovery(RecoveryChange::DeleteAccount, None)
        .await
        .unwrap();
    laptop.catch_up().await.unwrap();
    world.pass(WEEK);
    ana.catch_up().await.unwrap();
    let later = || heirloom_protocol::Clock::default().now() + WEEK.as_micros() as i64;
    laptop
        .restart_with(
            heirloom_protocol::Clock::new(later),
            Duration::from_secs(25),
        )
        .await;
    assert_eq!(refusal(laptop.catch_up().await), ErrorKind::AccountDeleted);
    assert!(!laptop.folder.directory.path().join("device.db").exists());
}

#[tokio::test]
async fn a_thief_who_writes_links_without_pause_cannot_shut_the_code_out() {
    let (world, [ana]) = World::with(["ana"]).await;
    let (liar, spare) = (Liar::before(&world).await, world.link(&ana, "spare").await);

    let held = liar.hold::<wire::ExtendAccount>();
    let restoring = world.begin_restore(Restore::new(&liar.url, ana.secret()).remove_others());
    let racing = async {
        let first_try = held.await.unwrap();
        ana.remove_device(spare.device()).await.unwrap();
        let held = liar.hold::<wire::ExtendAccount>();
        drop(first_try);
        let _second_try = held.await.unwrap();
        let thief = Thief::of(&world, &ana).await;
        let logout = wire::AccountLink {
            remove: vec![ana.device()],
            ..thief.account_link()
        };
        thief
            .call(&wire::ExtendAccount {
                link: logout.sign(&thief.device.signing),
                ..Default::default()
            })
            .await
            .err()
    };
    let (restored, raced) = tokio::join!(restoring, racing);
    assert_eq!(
        (restored.unwrap().devices().await.unwrap().len(), raced),
        (1, Some(wire::RefusalCode::TooManyTries))
    );
}

#[tokio::test]
async fn history_pages_both_ways_in_the_order_in_which_it_is_shown() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.counts_to("@ben", 3).await;
    ben.catch_up().await.unwrap();
    let backup = world.back_up().await;
    ana.counts_to("@ben", 4).await;
    world.go_back_to(&backup).await;
    ben.counts_to("@ana", 3).await;
    let all = ana.messages("@ben").await;
    assert!(!all.is_sorted_by_key(|message| message.seq));

    for limit in 1..4 {
        let page = async |query| ana.history("@ben", query).await.unwrap().messages;
        for (at, message) in all.iter().enumerate() {
            let seq = message.seq.unwrap();
            assert_eq!(
                page(HistoryQuery::newest(limit as u64).before(seq)).await,
                all[at.saturating_sub(limit)..at]
            );
            assert_eq!(
                page(HistoryQuery::after(seq, limit as u64)).await,
                all[at + 1..all.len().min(at + 1 + limit)]
            );
        }
        assert_eq!(
            page(HistoryQuery::after(0, limit as u64)).await,
            all[..limit]
        );
    }
}
