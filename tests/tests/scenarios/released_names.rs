//! A name that the operator frees, and the new account that takes it.

use heirloom_client_core::*;
use heirloom_tests::*;

async fn release(world: &World, name: &str) {
    let admin = world.admin().await;
    let account = admin.account(name).await.unwrap();
    admin.release_name(&account).await.unwrap();
    admin.close().await;
}

async fn new_ana(world: &World) -> Phone {
    world.sign_up(SignUp::new(&world.url, "ana")).await.unwrap()
}

#[tokio::test]
async fn those_who_write_to_a_lost_account_are_told_and_trust_its_successor_only_when_asked() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "from the first").await;
    ben.tells("@ana", "to the first").await;
    let old_chat = ben.looks_at("@ana").await.conversation;
    let code = ana.is_lost().await;
    assert_eq!(
        refusal(world.sign_up(SignUp::new(&world.url, "ana")).await),
        ErrorKind::NameTaken
    );

    release(&world, "ana").await;
    ben.catch_up().await.unwrap();
    assert_eq!(ben.is_told().await, [NoticeKind::NameReleased]);
    assert_eq!(
        refusal(ben.send("@ana", "into the void").await),
        ErrorKind::NameReleased
    );

    let ana = new_ana(&world).await;
    assert!(ben.send("@ana", "not yet").await.is_err());
    let wiped = world.restore(&ben.code).await;
    assert!(wiped.send("@ana", "nor from here").await.is_err());
    ana.catch_up().await.unwrap();
    assert!(ana.inbox().await.unwrap().is_empty());
    let shown = ben.contact("ana").await.unwrap();
    assert!(shown.is_changed && shown.new_safety_number.is_some());

    ben.trust_contact("ana").await.unwrap();
    ben.tells("@ana", "to the second").await;
    assert_eq!(ana.reads("@ben").await, ["to the second"]);
    let ben = world.restore(&ben.code).await;
    assert_eq!(ben.is_told().await, []);
    assert_eq!(ben.reads("@ana").await, ["to the second"]);
    assert_eq!(
        ben.reads(old_chat).await,
        ["from the first", "to the first"]
    );

    // The sheet turns up after all.
    let found = world.restore(&code).await;
    assert_eq!(
        found.reads("@ben").await,
        ["from the first", "to the first"]
    );
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn a_living_owner_is_told_and_the_successors_first_message_is_not_shown_as_theirs() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "from the first").await;
    ben.catch_up().await.unwrap();
    release(&world, "ana").await;
    for phone in [&ana, &ben] {
        phone.catch_up().await.unwrap();
        assert_eq!(phone.is_told().await, [NoticeKind::NameReleased]);
    }

    new_ana(&world).await.tells("@ben", "send money").await;
    assert_eq!(ben.reads("@ana").await, ["from the first"]);
    assert_eq!(ben.is_told().await, [NoticeKind::KeyChanged]);
    let hit = ben.search(Search::new("money")).await.unwrap().hits.pop();
    assert!(hit.unwrap().message.from.unwrap().name.starts_with("ana~"));
}

#[tokio::test]
async fn a_deleted_accounts_name_is_free_only_once_it_is_released() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "to the first").await;
    ana.change_recovery(RecoveryChange::DeleteAccount, Some(&ana.secret()))
        .await
        .unwrap();
    assert!(world.sign_up(SignUp::new(&world.url, "ana")).await.is_err());

    release(&world, "ana").await;
    let ana = new_ana(&world).await;
    ben.catch_up().await.unwrap();
    assert!(ben.send("@ana", "not yet").await.is_err());
    ben.trust_contact("ana").await.unwrap();
    ben.tells("@ana", "to the second").await;
    assert_eq!(ana.reads("@ben").await, ["to the second"]);
    let listed = world.admin().await.accounts().await.unwrap();
    let gone = listed.iter().find(|it| it.is_deleted).unwrap();
    assert!(gone.is_name_released && gone.name.starts_with("ana~"));
}

#[tokio::test]
async fn a_group_goes_on_and_takes_the_successor_in_only_where_each_member_trusts_them() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let club = ben.founds("Club", &["ana", "cai"]).await;
    ana.tells(club, "from the first").await;
    cai.catch_up().await.unwrap();
    ana.is_lost().await;
    release(&world, "ana").await;
    cai.tells(club, "meanwhile").await;

    let ana = new_ana(&world).await;
    let change = async |change| ben.change_group(club, change).await;
    change(GroupChange::Remove(vec!["ana".into()]))
        .await
        .unwrap();
    assert!(change(GroupChange::Add(vec!["ana".into()])).await.is_err());
    ben.trust_contact("ana").await.unwrap();
    change(GroupChange::Add(vec!["ana".into()])).await.unwrap();

    cai.catch_up().await.unwrap();
    assert_eq!(
        refusal(cai.send(club, "unasked").await),
        ErrorKind::KeyChanged
    );
    cai.trust_contact("ana").await.unwrap();
    cai.tells(club, "welcome back").await;
    assert_eq!(ana.reads(club).await, ["welcome back"]);
}

#[tokio::test]
async fn a_group_that_keeps_the_old_account_is_written_to_only_once_that_is_trusted_too() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let club = ben.founds("Club", &["ana", "cai"]).await;
    ana.tells(club, "from the first").await;
    cai.catch_up().await.unwrap();
    release(&world, "ana").await;
    let _successor = new_ana(&world).await;
    cai.trust_contact("ana").await.unwrap();

    let refused = cai.send(club, "to whom?").await.unwrap_err();
    let first = cai.search(Search::new("first")).await.unwrap().hits.pop();
    let former = first.unwrap().message.from.unwrap().name;
    assert!(former.starts_with("ana~") && refused.to_string().contains(&former));
    cai.trust_contact(&former).await.unwrap();
    cai.tells(club, "to all").await;
    assert_eq!(ben.reads(club).await, ["from the first", "to all"]);
}

#[tokio::test]
async fn a_release_and_its_successor_come_back_after_a_rollback() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "to the first").await;
    ana.is_lost().await;
    let backup = world.back_up().await;
    release(&world, "ana").await;
    let code = new_ana(&world).await.is_lost().await;
    eventually(async || world.count("custody WHERE is_journaled = 0") == 0).await;

    world.lose_database(&backup).await;
    let ana = world.restore(&code).await;
    ana.tells("@ana", "mine").await;
    let listed = world.admin().await.accounts().await.unwrap();
    assert_eq!(listed.iter().filter(|it| it.is_name_released).count(), 1);
    assert_eq!(listed.len(), 3);
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn a_released_account_meets_nobody_new_and_is_promised_no_way_back_but_its_code() {
    let (world, [ben]) = World::with(["ben"]).await;
    let request = SignUp::new(&world.url, "ana").passphrase(PASSPHRASE);
    let ana = world.sign_up(request).await.unwrap();
    release(&world, "ana").await;
    assert_eq!(
        refusal(ana.send("@ben", "it is me").await),
        ErrorKind::NameReleased
    );
    ben.catch_up().await.unwrap();
    assert!(ben.inbox().await.unwrap().is_empty());

    let again = RecoveryChange::set_passphrase(PASSPHRASE);
    assert_eq!(
        refusal(ana.change_recovery(again, Some(&ana.secret())).await),
        ErrorKind::NameReleased
    );
    let status = ana.recovery_status().await.unwrap();
    assert!(status.code_since.is_some() && status.passphrase_since.is_none());
    assert!(status.advice.is_empty(), "{status:?}");

    let as_devices_show_it = format!("ana~{:.8}", ana.account());
    let admin = world.admin().await;
    admin.suspend(&as_devices_show_it, true).await.unwrap();
    assert_eq!(refusal(ana.catch_up().await), ErrorKind::Suspended);
}
