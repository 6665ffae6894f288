//! Sets and claims when the server loses its database, its journal or its key.

use std::time::Duration;

use heirloom_client_core::{ErrorKind::*, ShareRole::Guardians, *};
use heirloom_protocol::wire::HolderKind;
use heirloom_tests::*;

use crate::guardians::{family, on_sheets, states};

const DAY: Duration = Duration::from_secs(86_400);

#[tokio::test]
async fn a_set_that_is_newer_than_the_backup_comes_back_with_its_guardians_shares() {
    for keeps_journal in [true, false] {
        let (mut world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
        ana.tells("@ana", "a note").await;
        let backup = world.back_up().await;
        ana.shares_out(family()).await;
        if keeps_journal {
            world.lose_database(&backup).await;
        } else {
            world.go_back_to(&backup).await;
            ana.sync().await.unwrap();
        }
        ana.is_lost().await;

        let mut new = Claimant::with(&world.url, Guardians, &[]).await;
        let link_code = new.gathers().await.link_code;
        ben.approves(&link_code).await;
        cai.approves(&link_code).await;
        new.waits().await;
        world.pass(GUARDIANS_WAIT);
        assert_eq!(new.enters().await.reads("@ana").await, ["a note"]);
        assert_eq!(world.audit().await, [""; 0]);
    }
}

#[tokio::test]
async fn the_journal_keeps_a_cancellation_and_a_replaced_set_out() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let sheets = ana.shares_out(on_sheets(1, 1)).await;
    let mut thief = Claimant::with(&world.url, Guardians, &sheets).await;
    thief.waits().await;
    let backup = world.back_up().await;
    ana.catch_up().await.unwrap();
    ana.cancel_recovery_changes().await.unwrap();
    world.pass(GUARDIANS_WAIT);
    world.lose_database(&backup).await;
    assert_eq!(thief.is_refused().await, ClaimCancelled);

    // The restore has begun a hold.
    world.pass(GUARDIANS_WAIT);
    ana.shares_out(on_sheets(2, 2)).await;
    world.lose_database(&backup).await;
    let mut again = Claimant::with(&world.url, Guardians, &[]).await;
    assert_eq!(
        refusal(again.claim.add_share(&sheets[0]).await),
        WrongSecret
    );
}

#[tokio::test]
async fn without_the_journal_the_hold_puts_off_a_claim_until_the_owner_has_cancelled_it_again() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let sheets = ana.shares_out(on_sheets(1, 1)).await;
    let mut thief = Claimant::with(&world.url, Guardians, &sheets).await;
    let first = thief.waits().await;
    let backup = world.back_up().await;
    ana.catch_up().await.unwrap();
    ana.cancel_recovery_changes().await.unwrap();
    world.pass(GUARDIANS_WAIT);
    world.go_back_to(&backup).await;

    assert!(thief.waits().await > first + 6 * DAY);
    ana.sync().await.unwrap();
    world.pass(GUARDIANS_WAIT);
    assert_eq!(thief.is_refused().await, ClaimCancelled);
}

#[tokio::test]
async fn old_shares_and_an_old_backup_open_nothing_that_was_sent_after_the_set_changed() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "before").await;
    let old = ana.shares_out(on_sheets(2, 2)).await;
    // All that the old shares give with the database and the server key as they are now.
    let old_key = world.open_set_offline(HolderKind::Guardians, &old).unwrap();
    let old_keys = Thief::of(&world, &ana).await.keys;
    let backup = world.back_up().await;

    ana.shares_out(on_sheets(2, 3)).await;
    ben.tells("@ana", "after").await;
    assert!(
        world
            .open_set_offline(HolderKind::Guardians, &old)
            .is_none()
    );
    let mut thief = Thief::with(&world, old_keys);
    thief.keys.device = old_key.into();
    assert_eq!(thief.plunder(&world, None), ["before"]);

    // Nor does putting that backup in the server's place help, if she returns within the wait.
    world.go_back_to(&backup).await;
    let mut claimant = Claimant::with(&world.url, Guardians, &old).await;
    claimant.waits().await;
    ana.sync().await.unwrap();
    ben.sync().await.unwrap();
    world.pass(GUARDIANS_WAIT);
    assert_eq!(claimant.is_refused().await, ClaimCancelled);
    assert_eq!(thief.plunder(&world, None), ["before"]);
}

#[tokio::test]
async fn a_restore_through_guardians_outlives_a_rollback() {
    for keeps_journal in [true, false] {
        let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
        ben.tells("@ana", "before").await;
        let sheets = ana.shares_out(on_sheets(1, 1)).await;
        let backup = world.back_up().await;
        let old_code = ana.is_lost().await;
        let mut new = Claimant::with(&world.url, Guardians, &sheets).await;
        new.waits().await;
        world.pass(GUARDIANS_WAIT);
        let ana = new.enters().await;
        if keeps_journal {
            world.lose_database(&backup).await;
        } else {
            world.go_back_to(&backup).await;
        }
        ana.sync().await.unwrap();
        ana.tells("@ben", "after").await;
        assert_eq!(ben.reads("@ana").await, ["before", "after"]);
        assert_eq!(
            refusal(world.begin_restore(world.by_code(&old_code)).await),
            WrongSecret
        );
        world.restore(&ana.code).await;
        assert_eq!(world.audit().await, [""; 0]);
    }
}

#[tokio::test]
async fn a_refusal_outlives_a_rollback_and_a_receipt_is_given_again() {
    let (mut world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    ana.shares_out(family()).await;
    let backup = world.back_up().await;
    ben.catch_up().await.unwrap();
    cai.decline_shares("ana").await.unwrap();
    world.go_back_to(&backup).await;
    for phone in [&ben, &cai, &ana] {
        phone.sync().await.unwrap();
    }
    assert_eq!(
        states(&ana).await,
        [GuardianState::Holds, GuardianState::Declined]
    );
}

#[tokio::test]
async fn a_set_whose_part_went_with_the_server_key_is_reported_and_starts_no_wait() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let sheets = ana.shares_out(on_sheets(1, 1)).await;
    world.stop().await;
    std::fs::remove_file(&world.config.storage.server_key).unwrap();
    world.config.forget_passphrases = true;
    world.start().await;

    ana.refresh().await.unwrap();
    let status = ana.recovery_status().await.unwrap();
    assert_eq!(
        (status.guardians, status.broken[0].method),
        (None, "guardians")
    );
    assert_eq!(refusal(ana.check_share(&sheets[0]).await), WrongSecret);
    assert_eq!(
        Claimant::with(&world.url, Guardians, &sheets)
            .await
            .is_refused()
            .await,
        NotFound
    );
    let sheets = ana.shares_out(on_sheets(1, 1)).await;
    ana.check_share(&sheets[0]).await.unwrap();
}
