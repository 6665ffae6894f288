use heirloom_client_core::*;
use heirloom_tests::*;

#[tokio::test]
async fn both_people_see_one_safety_number_and_verification_survives_a_wipe() {
    let (world, [ana, ben, _cai]) = World::with(["ana", "ben", "cai"]).await;
    let number = ben.contact("ana").await.unwrap().safety_number;
    assert_eq!(
        refusal(ana.verify_contact("cai", &number).await),
        ErrorKind::KeyChanged
    );
    assert_eq!(
        refusal(ana.verify_contact("ben", &number[6..]).await),
        ErrorKind::BadInput
    );
    assert!(
        ana.verify_contact("@Ben", &number.replace(' ', "\n"))
            .await
            .unwrap()
            .is_verified
    );
    let contacts = world.restore(&ana.code).await.contacts().await.unwrap();
    assert_eq!(
        contacts
            .iter()
            .map(|it| (it.person.name.as_str(), it.is_verified))
            .collect::<Vec<_>>(),
        [("ben", true), ("cai", false)]
    );
}

#[tokio::test]
async fn the_server_refuses_a_blocked_persons_messages_and_invitations() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "before").await;
    ana.block_contact("ben", true).await.unwrap();
    assert_eq!(
        refusal(ben.send("@ana", "blocked").await),
        ErrorKind::Blocked
    );
    assert_eq!(
        refusal(ben.create_group("Trap", &["ana"]).await),
        ErrorKind::Blocked
    );
    let ana = world.restore(&ana.code).await;
    assert_eq!(refusal(ana.send("@ben", "hm").await), ErrorKind::Blocked);
    ana.block_contact("ben", false).await.unwrap();
    ben.tells("@ana", "after").await;
    assert_eq!(ana.reads("@ben").await, ["before", "after"]);
}

#[tokio::test]
async fn settings_made_on_two_devices_at_once_are_merged() {
    let (world, [ana, _ben, _cai]) = World::with(["ana", "ben", "cai"]).await;
    ana.tells("@ben", "hello").await;
    ana.tells("@cai", "hello").await;
    let laptop = world.link(&ana, "laptop").await;
    let (one, other) = tokio::join!(ana.mute("@ben", true), laptop.mute("@cai", true));
    one.and(other).unwrap();
    assert!(
        world
            .restore(&ana.code)
            .await
            .inbox()
            .await
            .unwrap()
            .iter()
            .all(|chat| chat.is_muted)
    );
}
