use heirloom_client_core::{hazmat::EpochKey, *};
use heirloom_protocol::{crypto::Secret, wire};
use heirloom_tests::*;

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

#[tokio::test]
async fn a_joiner_gets_one_notice_and_nothing_earlier_before_and_after_a_restore() {
    let (world, [ana, _ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    ana.counts_to(group, 10).await;
    ana.change_group(group, GroupChange::Add(names(&["CAI"])))
        .await
        .unwrap();
    for cai in [&cai, &world.restore(&cai.code).await] {
        let messages = cai.messages("club").await;
        assert!(
            matches!(&messages[..], [Message { content: Content::Event(events), .. }] if matches!(&events[..], [GroupEvent::Added(_)]))
        );
        assert_eq!(
            (cai.chat(group).await.unwrap().unread, cai.verifies().await),
            (0, vec![])
        );
    }
    assert_eq!(Thief::of(&world, &cai).await.plunder(&world, None), [""; 0]);
}

#[tokio::test]
async fn a_removed_member_keeps_the_past_and_opens_nothing_later_even_with_the_database() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    ben.tells(group, "before").await;
    cai.catch_up().await.unwrap();
    ana.catch_up().await.unwrap();
    ana.change_group(group, GroupChange::Remove(names(&["cai"])))
        .await
        .unwrap();
    // Ben has not heard of it.
    ben.send(group, "after").await.unwrap();
    assert_eq!(
        refusal(cai.send(group, "let me in").await),
        ErrorKind::NotAMember
    );
    assert_eq!(
        Thief::of(&world, &cai).await.plunder(&world, None),
        ["before"]
    );
    assert_eq!(
        world.restore(&cai.code).await.reads(group).await,
        ["before"]
    );

    ana.change_group(group, GroupChange::Add(names(&["cai"])))
        .await
        .unwrap();
    ben.tells(group, "again").await;
    assert_eq!(cai.reads(group).await, ["before", "again"]);
    assert_eq!(
        world.restore(&cai.code).await.reads(group).await,
        ["before", "again"]
    );
    assert_eq!(
        (cai.verifies().await, world.audit().await),
        (vec![], vec![])
    );
}

#[tokio::test]
async fn only_admins_change_a_group_and_the_longest_standing_member_inherits_it() {
    let (world, [ana, ben, cai, dee]) = World::with(["ana", "ben", "cai", "dee"]).await;
    let group = ana.founds("Club", &["cai", "ben"]).await;
    ben.catch_up().await.unwrap();
    for change in [
        GroupChange::Add(names(&["dee"])),
        GroupChange::Remove(names(&["cai"])),
        GroupChange::Promote(names(&["ben"])),
        GroupChange::Rename("Mine".into()),
    ] {
        assert_eq!(
            refusal(ben.change_group(group, change).await),
            ErrorKind::NotAllowed
        );
    }
    let (thief, key) = (
        Thief::of(&world, &ben).await,
        EpochKey::new(Secret::random()),
    );
    let coup = wire::ConversationLink {
        remove: vec![ana.account()],
        ..thief.conversation_link(group, &key)
    };
    assert_eq!(
        thief.call(&thief.boxed(&coup, |_| &key)).await,
        Err(wire::RefusalCode::NotAllowed)
    );
    let everything = wire::GetPages {
        ranges: vec![wire::Range {
            conversation: group,
            lowest: 1,
            highest: 9,
        }],
        ..Default::default()
    };
    assert_eq!(
        Thief::of(&world, &dee).await.call(&everything).await,
        Err(wire::RefusalCode::NotAMember)
    );

    ana.change_group(group, GroupChange::Promote(names(&["ben"])))
        .await
        .unwrap();
    ben.change_group(group, GroupChange::Rename("Ours".into()))
        .await
        .unwrap();
    ana.change_group(group, GroupChange::Demote(names(&["ben"])))
        .await
        .unwrap();
    assert!(
        !ana.change_group("ours", GroupChange::Leave)
            .await
            .unwrap()
            .is_member
    );
    ben.tells(group, "she left").await;
    let members = ben
        .chat("Ours")
        .await
        .unwrap()
        .members
        .into_iter()
        .map(|it| (it.person.name, it.role));
    assert_eq!(
        members.collect::<Vec<_>>(),
        [("ben".into(), Role::Member), ("cai".into(), Role::Admin)]
    );
    assert_eq!(
        (
            cai.reads(group).await,
            Thief::of(&world, &ana).await.plunder(&world, None)
        ),
        (names(&["she left"]), vec![])
    );
}

#[tokio::test]
async fn a_member_who_is_boxed_a_bad_key_names_the_signer_and_gets_a_good_one() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    let (thief, good, bad) = (
        Thief::of(&world, &cai).await,
        EpochKey::new(Secret::random()),
        EpochKey::new(Secret::random()),
    );
    let request = thief.boxed(&thief.conversation_link(group, &good), |to| {
        if to == ben.account() { &bad } else { &good }
    });
    thief.call(&request).await.unwrap();
    ana.tells(group, "under that key").await;

    assert_eq!(ben.reads(group).await, ["<no_key>"]);
    let notice = ben.take_notices().await.unwrap().remove(0);
    assert!(notice.kind == NoticeKind::BadKey && notice.message.starts_with("cai"));
    ana.catch_up().await.unwrap();
    assert_eq!(
        (
            ben.reads(group).await,
            ben.finds("that").await.len(),
            ben.damage().await
        ),
        (names(&["under that key"]), 1, vec![])
    );
    assert_eq!(
        world.restore(&ben.code).await.reads(group).await,
        ["under that key"]
    );
}

/// Returns the world and the group, with one message that all have read.
async fn group_of(size: usize) -> (World, Vec<Phone>, ConversationId) {
    let (world, mut people) = (World::new().await, Vec::new());
    for number in 0..size {
        let phone = world
            .sign_up(SignUp::new(&world.url, &format!("m{number}")).without_code())
            .await
            .unwrap();
        phone.close().await;
        people.push(phone);
    }
    people[0].restart().await;
    let group = people[0]
        .create_group(
            "All",
            &(1..size)
                .map(|number| format!("m{number}"))
                .collect::<Vec<_>>(),
        )
        .await
        .unwrap();
    people[0].tells(group.conversation, "hello all").await;
    for phone in &mut people[1..] {
        phone.restart().await;
        assert_eq!(phone.reads("all").await, ["hello all"]);
        phone.mark_read("all", None).await.unwrap();
        phone.close().await;
    }
    (world, people, group.conversation)
}

async fn a_large_group_costs_in_proportion(size: usize) {
    let (world, mut people, group) = group_of(size).await;
    assert_eq!(people[0].messages(group).await[1].seen_by, None);
    assert_eq!(people[0].seen_by(group, 2).await.unwrap().len(), size - 1);
    people[0]
        .change_group(group, GroupChange::Remove(names(&["m1"])))
        .await
        .unwrap();
    people[0].tells(group, "re-keyed").await;
    people[size - 1].restart().await;
    assert_eq!(
        people[size - 1].reads(group).await,
        ["hello all", "re-keyed"]
    );
    // Two links and two messages for each member, and each marker for its reader alone.
    assert_eq!(
        world.count("log WHERE conversation > 0") as usize,
        5 * size - 2
    );
    assert_eq!(
        (
            world.count("messages"),
            world.count("inbox WHERE preview IS NOT NULL")
        ),
        (4, 0)
    );
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn above_32_members_markers_are_not_fanned_out() {
    a_large_group_costs_in_proportion(34).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes: 1,024 devices each verify 1,024 chains. CI runs it in a release build"]
async fn a_group_of_1024_is_created_read_by_all_and_rekeyed() {
    a_large_group_costs_in_proportion(1024).await;
}

#[tokio::test]
async fn a_box_that_the_server_lost_is_supplied_by_another_member() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    ana.tells(group, "hello").await;
    world.tamper("DELETE FROM epoch_boxes WHERE account = @ben", &[]);
    ben.sync().await.unwrap();
    ana.sync().await.unwrap();
    assert_eq!(
        (ben.reads(group).await, ben.chat(group).await.unwrap().title),
        (names(&["hello"]), "Club".into())
    );
}
