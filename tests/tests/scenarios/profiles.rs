//! Display names, nicknames and pictures: who gets them, and how people are told apart.

use heirloom_client_core::*;
use heirloom_tests::{media::pictures, *};

/// How `phone` shows a member of a chat.
async fn member(phone: &Phone, chat: impl Into<ChatRef>, name: &str) -> Person {
    let members = phone.looks_at(chat).await.members;
    let mut people = members.into_iter().map(|member| member.person);
    people.find(|person| person.name == name).unwrap()
}

#[tokio::test]
async fn a_profile_is_sealed_reaches_every_device_and_is_back_after_a_wipe() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "hello").await;
    ana.set_display_name(Some("Ána Núñez")).await.unwrap();
    ana.set_picture(Some(pictures::jpeg())).await.unwrap();
    ben.catch_up().await.unwrap();
    ben.set_nickname("ana", Some("Mum")).await.unwrap();

    let code = ana.is_lost().await;
    let (ana, ben) = (world.restore(&code).await, world.restore(&ben.code).await);
    assert_eq!(member(&ana, "@ben", "ana").await.label, "Ána Núñez");
    assert_eq!(member(&ben, "@ana", "ana").await.label, "Mum");
    let picture = ben.picture("ana").await.unwrap().unwrap();
    assert_eq!(ana.picture("ana").await.unwrap().unwrap(), picture);
    assert!(!media::has(&picture, media::PLACE));
    assert_eq!(ben.reads("@ana").await, ["hello"]);
    for column in ["body FROM messages", "vault FROM vaults"] {
        for stored in world.query::<Option<Vec<u8>>>(&format!("SELECT {column}"), &[]) {
            let stored = stored.unwrap_or_default();
            assert!(!media::has(&stored, "Núñez".as_bytes()) && !media::has(&stored, b"Mum"));
        }
    }

    ben.set_nickname("ana", None).await.unwrap();
    assert_eq!(member(&ben, "@ana", "ana").await.label, "Ána Núñez");
    ana.set_display_name(None).await.unwrap();
    ana.set_picture(None).await.unwrap();
    let plain = member(&ben, "@ana", "ana").await;
    assert_eq!((plain.label.as_str(), plain.picture), ("ana", None));
}

#[tokio::test]
async fn people_with_one_name_are_told_apart() {
    let (_world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    for (phone, name) in [(&ben, "Sam"), (&cai, "sam ")] {
        phone.catch_up().await.unwrap();
        phone.accept(group).await.unwrap();
        phone.set_display_name(Some(name)).await.unwrap();
    }
    assert_eq!(member(&ana, group, "ben").await.label, "Sam (@ben)");
    assert_eq!(member(&ana, group, "cai").await.label, "sam (@cai)");

    // Nor does a display name pass for another's account name.
    cai.set_display_name(Some("Ana")).await.unwrap();
    assert_eq!(member(&ben, group, "cai").await.label, "Ana (@cai)");
    assert_eq!(member(&ana, group, "ben").await.label, "Sam");
}

#[tokio::test]
async fn a_newcomer_gets_profiles_and_the_picture_once_from_however_many_devices() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    ben.tells(group, "hello").await;
    ben.set_display_name(Some("Benjamin")).await.unwrap();
    let laptop = world.link(&ben, "laptop").await;
    let picture = Some(pictures::jpeg());
    let by_a_member = ben.set_group_picture(group, picture.clone()).await;
    assert_eq!(refusal(by_a_member), ErrorKind::NotAllowed);
    ana.set_group_picture(group, picture).await.unwrap();

    let before = world.count("messages WHERE id IS NOT NULL");
    let adding = GroupChange::Add(vec!["cai".into()]);
    ana.change_group(group, adding).await.unwrap();
    for phone in [&ana, &ben, &laptop, &ben] {
        phone.sync().await.unwrap();
    }
    assert_eq!(world.count("messages WHERE id IS NOT NULL"), before + 2);
    assert_eq!(member(&cai, group, "ben").await.label, "Benjamin");
    let shown = cai.group_picture(group).await.unwrap();
    assert!(shown.is_some() && shown == ana.group_picture(group).await.unwrap());

    ana.set_group_picture(group, None).await.unwrap();
    assert_eq!(cai.looks_at(group).await.picture, None);
}

#[tokio::test]
async fn a_profile_comes_back_after_a_rollback() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "hello").await;
    ben.tells("@ana", "hello").await;
    let backup = world.back_up().await;
    ana.set_display_name(Some("Ána Núñez")).await.unwrap();

    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    for (code, chat) in [(&ana.code, "@ben"), (&ben.code, "@ana")] {
        let restored = world.restore(code).await;
        assert_eq!(member(&restored, chat, "ana").await.label, "Ána Núñez");
    }
}

#[tokio::test]
async fn a_bad_name_or_picture_is_refused_and_the_old_one_stays() {
    let (_world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "hello").await;
    ana.set_display_name(Some("Ána Núñez")).await.unwrap();
    let long = "é".repeat(65);
    for (name, kind) in [
        ("", ErrorKind::BadInput),
        (" \u{3164}", ErrorKind::BadInput),
        ("Ana\nben: hello", ErrorKind::BadInput),
        ("Ana\u{1b}[2J", ErrorKind::BadInput),
        ("Ben (@ben)", ErrorKind::BadInput),
        (&long, ErrorKind::TooLarge),
    ] {
        assert_eq!(refusal(ana.set_display_name(Some(name)).await), kind);
        assert_eq!(refusal(ana.set_nickname("ben", Some(name)).await), kind);
    }
    let text = Some(b"not a picture".to_vec());
    assert_eq!(refusal(ana.set_picture(text).await), ErrorKind::BadInput);
    assert_eq!(member(&ana, "@ben", "ana").await.label, "Ána Núñez");
}
