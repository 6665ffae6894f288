//! Logs lose their old entries, and a device that was away that long loses nothing.

use std::time::Duration;

use heirloom_client_core::*;
use heirloom_tests::*;

async fn brisk() -> World {
    World::configured(|config| config.set_patience(Duration::from_secs(1))).await
}

/// Lets two trims pass, after which each log has only its newest entry.
async fn half_a_year_passes(world: &World) {
    for _ in 0..2 {
        let due: i64 = world.query("SELECT MAX(trim_at) FROM accounts", &[])[0];
        world.pass(Duration::from_secs(91 * 24 * 3600));
        eventually(async || world.count(&format!("accounts WHERE trim_at <= {due}")) == 0).await;
    }
    assert_eq!(world.count("log"), world.count("log_heads"));
}

#[tokio::test]
async fn a_device_that_was_away_for_longer_than_its_log_gets_everything_and_raises_no_alarm() {
    let (mut world, [ana, ben, cai]) = brisk().await.and(["ana", "ben", "cai"]).await;
    let drawer = world.link(&ana, "drawer").await;
    let regretted = ben.tells("@ana", "regretted").await;
    let mistyped = ben.tells("@ana", "mistpyed").await;
    let in_old_group = ben.founds("Old", &["ana"]).await;
    let unsayable = ben.tells(in_old_group, "unsayable").await;
    assert_eq!(drawer.reads("@ben").await, ["regretted", "mistpyed"]);
    assert_eq!(drawer.reads(in_old_group).await, ["unsayable"]);
    drawer.is_told().await;

    ben.delete_for_everyone("@ana", regretted).await.unwrap();
    ben.edit("@ana", mistyped, "mistyped").await.unwrap();
    // Someone who has left can send no row, so this deletion is only an entry in the log.
    ben.change_group(in_old_group, GroupChange::Leave)
        .await
        .unwrap();
    ben.delete_for_everyone(in_old_group, unsayable)
        .await
        .unwrap();
    let later = ben.counts_to("@ana", 120).await;
    let club = cai.founds("Club", &["ana"]).await;
    let in_club = cai.counts_to(club, 60).await;
    ana.catch_up().await.unwrap();
    ana.star("@ben", mistyped, true).await.unwrap();
    half_a_year_passes(&world).await;
    // A restart makes each device compare its cursor with the server's log.
    world.stop().await;
    world.start().await;

    drawer.catch_up().await.unwrap();
    assert_eq!(drawer.finds("regretted").await, [""; 0]);
    assert_eq!(drawer.finds("unsayable").await, [""; 0]);
    assert_eq!(drawer.finds("mistyped").await, ["mistyped"]);
    assert_eq!(drawer.reads("@ben").await[2..], later);
    assert_eq!(drawer.reads(club).await, in_club);
    assert_eq!(drawer.starred().await.unwrap().len(), 1);
    for device in [&drawer, &ben] {
        assert_eq!(device.verifies().await, []);
        assert_eq!(device.is_told().await, []);
    }
    let mut online = drawer.goes_online(Listen::default()).await;
    ben.tells("@ana", "and now").await;
    assert_eq!(next_text(&mut online).await, "and now");
}

#[tokio::test]
async fn a_listener_with_an_old_cursor_is_told_why_and_one_without_just_goes_on() {
    let (world, [ana, ben]) = brisk().await.and(["ana", "ben"]).await;
    let mut listener = ana.goes_online(Listen::default()).await;
    ben.tells("@ana", "long ago").await;
    let cursor = until(&mut listener, |cursor, event| {
        matches!(event, Event::Message { .. }).then_some(cursor)
    })
    .await;
    drop(listener);
    ben.counts_to("@ana", 3).await;
    half_a_year_passes(&world).await;

    let mut listener = ana.listen(Listen::default().after(cursor));
    let error = soon(async {
        loop {
            if let Err(error) = listener.next().await {
                return error;
            }
        }
    });
    assert!(error.await.to_string().contains("older than"));
    let mut listener = ana.goes_online(Listen::default()).await;
    ben.tells("@ana", "today").await;
    assert_eq!(next_text(&mut listener).await, "today");
    assert_eq!(ana.reads("@ben").await.len(), 5);
    assert_eq!(ana.is_told().await, []);
}

#[tokio::test]
async fn a_rollback_is_still_noticed_on_a_trimmed_log() {
    let (mut world, [ana, ben]) = brisk().await.and(["ana", "ben"]).await;
    ana.counts_to("@ben", 3).await;
    half_a_year_passes(&world).await;
    let backup = world.back_up().await;
    ana.tells("@ben", "lost").await;
    world.go_back_to(&backup).await;
    ana.catch_up().await.unwrap();
    assert_eq!(ana.is_told().await, [NoticeKind::ServerWentBack]);
    assert_eq!(ben.reads("@ana").await, ["0", "1", "2", "lost"]);
}

#[tokio::test]
async fn a_star_comes_back_even_if_a_trim_has_hidden_the_rollback_that_lost_it() {
    let (mut world, [ana, ben]) = brisk().await.and(["ana", "ben"]).await;
    let seq = ana.tells("@ben", "worth a star").await;
    ben.catch_up().await.unwrap();
    let backup = world.back_up().await;
    ben.star("@ana", seq, true).await.unwrap();
    ben.sync().await.unwrap();
    world.go_back_to(&backup).await;
    ana.counts_to("@ben", 12).await;
    half_a_year_passes(&world).await;

    ben.sync().await.unwrap();
    let ben = world.restore(&ben.is_lost().await).await;
    assert_eq!(ben.starred().await.unwrap().len(), 1);
}
