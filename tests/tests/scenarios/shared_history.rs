//! An admin lets a newcomer read the past. Nobody else can, the server least of all.

use std::time::Instant;

use heirloom_client_core::{hazmat::EpochKey, *};
use heirloom_protocol::{crypto::Secret, wire};
use heirloom_tests::*;

fn names(name: &str) -> Vec<String> {
    vec![name.into()]
}

async fn adds_with_history(admin: &Phone, group: ConversationId, name: &str) {
    admin.catch_up().await.unwrap();
    let change = GroupChange::AddWithHistory(names(name));
    admin.change_group(group, change).await.unwrap();
}

async fn changes(admin: &Phone, group: ConversationId, change: GroupChange) {
    admin.catch_up().await.unwrap();
    admin.change_group(group, change).await.unwrap();
}

/// With whom history was shared, as `phone` is told.
async fn sees_shared(phone: &Phone, group: ConversationId) -> Vec<String> {
    let mut names = Vec::new();
    for message in phone.messages(group).await {
        if let Content::Event(events) = message.content {
            for event in events {
                if let GroupEvent::SharedHistory(person) = event {
                    names.push(person.name);
                }
            }
        }
    }
    names
}

#[tokio::test]
async fn a_newcomer_reads_verifies_and_restores_what_was_shared_and_everyone_is_told() {
    let (world, [ana, ben, cai, dee]) = World::with(["ana", "ben", "cai", "dee"]).await;
    let group = ana.founds("Family", &["ben"]).await;
    let typo = ben.tells(group, "grandma's recipy").await;
    ben.edit(group, typo, "grandma's recipe").await.unwrap();
    let file = ana.sends_file(group, world.file("soup.txt", "leeks")).await;
    changes(&ana, group, GroupChange::Add(names("dee"))).await;
    let regretted = dee.tells(group, "regretted").await;
    dee.delete_for_everyone(group, regretted).await.unwrap();
    adds_with_history(&ana, group, "cai").await;
    ana.tells(group, "welcome").await;

    let all = ana.reads(group).await;
    cai.sync().await.unwrap();
    for phone in [&cai, &world.restore(&cai.code).await] {
        assert_eq!(phone.reads(group).await, all);
        assert_eq!(phone.finds("recipe").await, ["grandma's recipe"]);
        assert_eq!(phone.opens(group, file).await.unwrap(), b"leeks");
        assert_eq!(phone.chat(group).await.unwrap().unread, 1);
        assert_eq!(
            (phone.damage().await, phone.verifies().await),
            (vec![], vec![])
        );
    }
    for phone in [&ben, &cai, &dee] {
        assert_eq!(sees_shared(phone, group).await, ["cai"]);
    }
    // It is never the default.
    assert_eq!(dee.reads(group).await, ["<deleted>", "welcome"]);
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn an_admin_shares_no_more_than_they_may_read_and_that_includes_what_they_were_given() {
    let (world, [ana, ben, cai, dee]) = World::with(["ana", "ben", "cai", "dee"]).await;
    let group = ana.founds("Club", &[]).await;
    ana.tells(group, "before ben").await;
    changes(&ana, group, GroupChange::Add(names("ben"))).await;
    ana.tells(group, "since ben").await;
    ben.catch_up().await.unwrap();
    let by_a_member = GroupChange::AddWithHistory(names("cai"));
    let refused = ben.change_group(group, by_a_member).await;
    assert_eq!(refusal(refused), ErrorKind::NotAllowed);

    changes(&ana, group, GroupChange::Promote(names("ben"))).await;
    adds_with_history(&ben, group, "cai").await;
    changes(&ben, group, GroupChange::Promote(names("cai"))).await;
    cai.sync().await.unwrap();
    adds_with_history(&cai, group, "dee").await;
    for phone in [&cai, &dee] {
        phone.sync().await.unwrap();
        assert_eq!(phone.reads(group).await, ["since ben"]);
        let thief = Thief::of(&world, phone).await;
        assert_eq!(thief.plunder(&world, None), ["since ben"]);
    }
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn a_plain_members_link_shares_nothing() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    ana.tells(group, "before cai").await;
    changes(&ana, group, GroupChange::Add(names("cai"))).await;

    let (thief, key) = (
        Thief::of(&world, &ben).await,
        EpochKey::new(Secret::random()),
    );
    let link = wire::ConversationLink {
        shares_with: vec![cai.account()],
        ..thief.conversation_link(group, &key)
    };
    thief.call(&thief.boxed(&link, |_| &key)).await.unwrap();
    let first = thief.conversations[&group].epochs()[0].id;
    let signer = (thief.account, &*thief.device);
    let recipient = &thief.accounts[&cai.account()];
    let boxes = vec![thief.epoch_keys[&first].share_with((group, first), recipient, signer)];
    assert!(thief.call(&wire::SupplyBoxes { boxes }).await.is_err());

    cai.sync().await.unwrap();
    assert_eq!(cai.reads(group).await, [""; 0]);
    assert_eq!(sees_shared(&ana, group).await, [""; 0]);
}

#[tokio::test]
async fn the_server_cannot_share_history() {
    let (world, [ana, _ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    ana.tells(group, "before cai").await;
    changes(&ana, group, GroupChange::Add(names("cai"))).await;

    // It hands Cai every row, and Cai's own client asks the members for the first epoch's key.
    world.tamper("UPDATE spans SET first_seq = 1 WHERE account = @cai", &[]);
    let (thief, key) = (
        Thief::of(&world, &cai).await,
        EpochKey::new(Secret::random()),
    );
    let link = wire::ConversationLink {
        wanted: vec![thief.conversations[&group].epochs()[0].id],
        ..thief.conversation_link(group, &key)
    };
    thief.call(&thief.boxed(&link, |_| &key)).await.unwrap();
    let liar = Liar::to(&world, &ana).await;
    ana.sync().await.unwrap();
    assert!(!liar.behave().contains(&"conversation/supply".into()));
    assert!(!world.audit().await.is_empty());

    // It writes the sharing into the link that added Cai.
    let mut signed = world
        .records("SELECT record FROM messages WHERE seq = 3")
        .remove(0);
    let link = wire::ConversationLink {
        shares_with: vec![cai.account()],
        ..signed.unverified().unwrap()
    };
    signed.payload = prost::Message::encode_to_vec(&link).into();
    let record = prost::Message::encode_to_vec(&signed);
    world.tamper("UPDATE messages SET record = ? WHERE seq = 3", &[&record]);
    let admin = world.begin_restore(world.by_code(&ana.code)).await.unwrap();
    assert!(admin.damage().await.contains(&ProblemKind::BadLink));
    admin.sync().await.unwrap();

    assert_eq!(cai.reads(group).await, [""; 0]);
    assert_eq!(thief.plunder(&world, None), [""; 0]);
}

#[tokio::test]
async fn sharing_that_is_cut_off_anywhere_is_finished_by_any_of_the_admins_devices() {
    for cut in Cut::each() {
        let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
        let group = ana.founds("Club", &[]).await;
        ana.tells(group, "the past").await;
        ana.contact("ben").await.unwrap();
        let liar = Liar::to(&world, &ana).await;
        ana.catch_up().await.unwrap();
        liar.cut(cut);
        let change = GroupChange::AddWithHistory(names("ben"));
        let is_done = ana.change_group(group, change).await.is_ok();
        if world.count("members WHERE account = @ben") == 0 {
            continue;
        }
        let code = ana.is_lost().await;
        ben.sync().await.unwrap();
        world.restore(&code).await.sync().await.unwrap();
        ben.sync().await.unwrap();
        assert_eq!(ben.reads(group).await, ["the past"], "{cut:?}");
        assert_eq!(ben.damage().await, [], "{cut:?}");
        assert!(
            !ben.is_told().await.contains(&NoticeKind::Tampering),
            "{cut:?}"
        );
        if is_done {
            return;
        }
    }
    panic!("it never finished");
}

#[tokio::test]
async fn shared_history_outlasts_a_rollback_that_lost_the_sharing() {
    let (mut world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    ben.tells(group, "kept").await;
    let backup = world.back_up().await;
    ben.tells(group, "lost").await;
    adds_with_history(&ana, group, "cai").await;
    cai.sync().await.unwrap();
    ben.sync().await.unwrap();

    world.go_back_to(&backup).await;
    for phone in [&ben, &ana, &cai, &ana] {
        phone.sync().await.unwrap();
    }
    for phone in [&cai, &world.restore(&cai.code).await] {
        assert_eq!(phone.reads(group).await, ["kept", "lost"]);
        assert_eq!(sees_shared(phone, group).await, ["cai"]);
    }
    assert_eq!(world.audit().await, [""; 0]);
}

/// Returns how many requests the admin and the newcomer make to share so many epochs.
async fn requests_to_share(epochs: usize) -> (usize, usize) {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &[]).await;
    for number in 1..epochs {
        ana.send(group, number.to_string()).await.unwrap();
        let renaming = GroupChange::Rename(format!("Club {number}"));
        ana.change_group(group, renaming).await.unwrap();
    }
    let (to_ana, to_ben) = (Liar::to(&world, &ana).await, Liar::to(&world, &ben).await);
    let began = Instant::now();
    adds_with_history(&ana, group, "ben").await;
    println!("{epochs} epochs: shared in {:?}", began.elapsed());
    let began = Instant::now();
    ben.sync().await.unwrap();
    println!("{epochs} epochs: fetched in {:?}", began.elapsed());
    let requests = (to_ana.behave().len(), to_ben.behave().len());
    assert_eq!(ben.reads(group).await, ana.reads(group).await);
    assert_eq!(
        world.count("epoch_boxes WHERE account = @ben"),
        epochs as u64 + 1
    );
    requests
}

#[tokio::test(flavor = "multi_thread")]
async fn more_epochs_go_in_the_same_few_requests() {
    assert_eq!(requests_to_share(3).await, requests_to_share(30).await);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes a minute, so the long checks run it in a release build"]
async fn sharing_1000_epochs_costs_in_proportion() {
    let (few, many) = (requests_to_share(100).await, requests_to_share(1000).await);
    assert!(
        many.0 <= few.0 + 10 && many.1 <= few.1 + 10,
        "{few:?} {many:?}"
    );
}

#[tokio::test]
async fn history_is_shared_again_if_a_rollback_keeps_the_link_and_loses_its_boxes() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let club = ana.founds("Club", &[]).await;
    ana.tells(club, "before").await;
    let relay = Liar::to(&world, &ana).await;
    let supplying = relay.hold::<heirloom_protocol::wire::SupplyBoxes>();
    let back_up = async {
        let release = soon(supplying).await.unwrap();
        let backup = world.back_up().await;
        release.send(()).unwrap();
        backup
    };
    let adding = ana.change_group(club, GroupChange::AddWithHistory(vec!["ben".into()]));
    let (added, backup) = tokio::join!(adding, back_up);
    added.unwrap();
    ana.tells(club, "after").await;

    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    let ben = world.restore(&ben.is_lost().await).await;
    assert_eq!(ben.reads(club).await, ["before", "after"]);
}
