//! Whom the operator lets in, and how much room each account has.

use std::time::{Duration, SystemTime};

use heirloom_client_core::*;
use heirloom_server::{Error as ServerError, InviteTerms, Registration};
use heirloom_tests::*;

const DAY: Duration = Duration::from_secs(24 * 3600);

async fn closed_world() -> World {
    World::configured(|config| config.registration = Registration::Invite).await
}

async fn join(world: &World, name: &str, invite: &str) -> Result<Phone> {
    world
        .sign_up(SignUp::new(&world.url, name).invite(invite))
        .await
}

#[tokio::test]
async fn an_invite_lasts_fourteen_days_unless_it_is_made_to_last() {
    let world = closed_world().await;
    let admin = world.admin().await;
    let mut lasting = InviteTerms::default();
    lasting.lifetime = None;
    let in_time = admin.invite(InviteTerms::default()).await.unwrap();
    let late = admin.invite(InviteTerms::default()).await.unwrap();
    let lasting = admin.invite(lasting).await.unwrap();

    world.pass(DAY * 13);
    join(&world, "ana", &in_time.code).await.unwrap();
    world.pass(DAY * 2);
    assert_eq!(
        refusal(join(&world, "ben", &late.code).await),
        ErrorKind::BadInvite
    );
    world.pass(DAY * 1000);
    join(&world, "ben", &lasting.code).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn an_invite_makes_as_many_accounts_as_it_has_uses_even_in_a_race() {
    let world = closed_world().await;
    let admin = world.admin().await;
    let mut terms = InviteTerms::default();
    terms.uses = 3.try_into().unwrap();
    terms.label = Some("cousins".into());
    let new = admin.invite(terms).await.unwrap();
    assert!(!format!("{new:?}").contains(&new.code));

    join(&world, "ana", &new.code).await.unwrap();
    assert_eq!(
        refusal(join(&world, "ana", &new.code).await),
        ErrorKind::NameTaken
    );
    let listed = admin.invites().await.unwrap().remove(0);
    assert_eq!(
        (listed.uses_left, listed.label.as_deref()),
        (2, Some("cousins"))
    );

    let racers = ["ben", "cai", "dan", "eve"].map(|name| join(&world, name, &new.code));
    let outcomes = futures_util::future::join_all(racers).await;
    assert_eq!(outcomes.iter().flatten().count(), 2);
    assert_eq!(admin.invites().await.unwrap(), []);
}

#[tokio::test]
async fn a_revoked_invite_lets_nobody_in_and_neither_does_an_invites_id() {
    let world = closed_world().await;
    let admin = world.admin().await;
    let revoked = admin.invite(InviteTerms::default()).await.unwrap();
    let kept = admin.invite(InviteTerms::default()).await.unwrap();
    let typed = format!(" {} ", revoked.invite.id.to_uppercase());
    admin.revoke_invite(&typed).await.unwrap();
    assert!(matches!(
        admin.revoke_invite(&typed).await,
        Err(ServerError::NoSuchInvite)
    ));
    for useless in [&revoked.code, &kept.invite.id] {
        assert_eq!(
            refusal(join(&world, "ana", useless).await),
            ErrorKind::BadInvite
        );
    }
    assert_eq!(admin.invites().await.unwrap(), [kept.invite]);
}

#[tokio::test]
async fn one_accounts_quota_is_seen_by_it_and_by_the_operator_and_binds_no_other() {
    let began = SystemTime::now();
    let world = World::configured(|config| config.quota = 1_000_000).await;
    let (world, [ana, ben]) = world.and(["ana", "ben"]).await;
    let (admin, _tablet) = (world.admin().await, world.link(&ana, "tablet").await);
    let large = || Draft::file(Attachment::new(world.file("large", noise(1_500_000))));
    admin.set_quota(" Ana", Some(2_000_000)).await.unwrap();
    let seq = ana.tells("@ben", large()).await;
    assert_eq!(
        refusal(ana.send("@ben", large()).await),
        ErrorKind::OverQuota
    );
    assert_eq!(
        refusal(ben.send("@ana", large()).await),
        ErrorKind::OverQuota
    );

    let usage = ana.usage().await.unwrap();
    assert!((1_500_000..1_700_000).contains(&usage.used_bytes));
    assert_eq!(usage.quota_bytes, 2_000_000);
    let listed = admin.accounts().await.unwrap();
    assert_eq!(
        Vec::from_iter(listed.iter().map(|it| (
            it.name.as_str(),
            it.devices,
            it.blob_bytes,
            it.quota
        ))),
        [
            ("ana", 2, usage.used_bytes, Some(2_000_000)),
            ("ben", 1, 0, None)
        ]
    );
    assert!(listed[0].created_at >= began && listed[0].last_seen.is_some());

    admin.set_quota("ana", None).await.unwrap();
    assert_eq!(ana.usage().await.unwrap().quota_bytes, 1_000_000);
    assert_eq!(ben.opens("@ana", seq).await.unwrap().len(), 1_500_000);
    ana.delete_for_everyone("@ben", seq).await.unwrap();
    assert_eq!(ana.usage().await.unwrap().used_bytes, 0);
}

#[tokio::test]
async fn unlock_ends_the_wait_after_wrong_passphrases_and_the_owner_is_still_told() {
    let world = World::new().await;
    let request = SignUp::new(&world.url, "ana").passphrase(PASSPHRASE);
    let ana = world.sign_up(request).await.unwrap();
    let restore = async |passphrase| {
        let request = world.by_passphrase("ana", passphrase);
        world.begin_restore(request).await
    };
    for _ in 0..5 {
        assert_eq!(refusal(restore("a guess").await), ErrorKind::WrongSecret);
    }
    assert_eq!(refusal(restore(PASSPHRASE).await), ErrorKind::TooManyTries);
    world.admin().await.unlock("ana").await.unwrap();
    ana.catch_up().await.unwrap();
    assert_eq!(ana.is_told().await, [NoticeKind::FailedTries]);
    assert_eq!(restore(PASSPHRASE).await.unwrap().name(), "ana");
}
