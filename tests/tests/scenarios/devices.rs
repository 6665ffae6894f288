use std::time::Duration;

use heirloom_client_core::{hazmat::PersonKey, *};
use heirloom_protocol::{Record, crypto::Secret, wire};
use heirloom_tests::*;

#[tokio::test]
async fn a_linked_device_reads_all_history_and_is_announced() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "from before").await;
    let laptop = world.link(&ana, "laptop").await;
    let tablet = world.link(&laptop, "tablet").await;
    assert_eq!(tablet.reads("@ben").await, ["from before"]);
    ana.catch_up().await.unwrap();
    let devices = ana
        .devices()
        .await
        .unwrap()
        .into_iter()
        .map(|it| (it.name, it.is_this, it.last_seen.is_some()));
    assert_eq!(
        devices.collect::<Vec<_>>(),
        [
            ("device".into(), true, true),
            ("laptop".into(), false, true),
            ("tablet".into(), false, true)
        ]
    );
    assert_eq!(ana.is_told().await, [NoticeKind::DeviceAdded]);
}

#[tokio::test]
async fn a_link_code_works_once_and_for_ten_minutes() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let folder = Phone::blank_folder();
    let link = DeviceLink::start(folder.options(), &world.url, "late")
        .await
        .unwrap();
    world.pass(Duration::from_secs(601));
    assert_eq!(
        refusal(ana.approval(&link.code()).await),
        ErrorKind::BadLinkCode
    );
    assert_eq!(refusal(link.finish().await), ErrorKind::BadLinkCode);

    let link = DeviceLink::start(folder.options(), &world.url, "laptop")
        .await
        .unwrap();
    let code = link.code().to_lowercase();
    let (hers, his) = (
        ana.approval(&code).await.unwrap(),
        ben.approval(&code).await.unwrap(),
    );
    assert_eq!(
        tokio::join!(hers.approve(), link.finish())
            .1
            .unwrap()
            .name(),
        "ana"
    );
    assert_eq!(
        (
            refusal(his.approve().await),
            refusal(ana.approval(&code).await)
        ),
        (ErrorKind::BadLinkCode, ErrorKind::BadLinkCode)
    );
    assert_eq!(
        refusal(ana.approval("not a code").await),
        ErrorKind::BadLinkCode
    );
}

#[tokio::test]
async fn a_removed_device_is_cut_off_and_opens_nothing_later_even_with_the_database() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let stolen = world.link(&ana, "stolen").await;
    ben.tells("@ana", "before").await;
    let group = stolen.founds("Club", &["ben"]).await;
    let (thief, mut online) = (
        Thief::of(&world, &stolen).await,
        stolen.goes_online(Listen::default()).await,
    );

    let removal = ana.remove_device(stolen.device()).await.unwrap();
    assert_eq!(
        removal
            .added_members
            .iter()
            .map(|it| (it.conversation, it.person.name.as_str()))
            .collect::<Vec<_>>(),
        [(group, "ben")]
    );
    assert_eq!(world.count("conversations WHERE is_stale = 1"), 0);
    let ended = soon(async {
        loop {
            if let Err(error) = online.next().await {
                break error.kind();
            }
        }
    });
    assert_eq!(ended.await, ErrorKind::DeviceRemoved);
    assert_eq!(
        thief.call(&wire::GetLog::default()).await,
        Err(wire::RefusalCode::DeviceRemoved)
    );

    // Ben has not heard of it.
    ben.send("@ana", "after").await.unwrap();
    ana.tells(group, "later").await;
    ana.tells("@ana", "a new chat").await;
    assert_eq!(thief.plunder(&world, None), ["before"]);
    assert_eq!(
        world.restore(&ana.code).await.reads("@ben").await,
        ["before", "after"]
    );
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn a_logout_deletes_the_data_and_the_next_holder_to_appear_changes_the_key() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "before").await;
    let thief = Thief::of(&world, &ana).await;
    ana.logout().await.unwrap();
    assert_eq!(
        std::fs::read_dir(ana.folder.directory.path())
            .unwrap()
            .count(),
        0
    );
    ben.tells("@ana", "meanwhile").await;

    let ana = world.restore(&ana.code).await;
    ben.tells("@ana", "after").await;
    assert_eq!(ana.reads("@ben").await, ["before", "meanwhile", "after"]);
    assert_eq!(thief.plunder(&world, None), ["before", "meanwhile"]);
}

#[tokio::test]
async fn rows_of_a_removed_device_are_unconfirmed_unless_covered_or_vouched_for() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let lost = world.link(&ana, "lost").await;
    lost.tells("@ben", "answered").await;
    ben.tells("@ana", "the answer").await;
    lost.tells("@ben", "send money").await;
    assert_eq!(
        ana.remove_device(lost.device()).await.unwrap().unconfirmed,
        1
    );
    // A checkpoint from after the removal confirms nothing.
    ben.tells("@ana", "was that you?").await;
    let flags = async |phone: &Phone, chat: &str| {
        phone
            .messages(chat)
            .await
            .iter()
            .map(|it| it.is_unconfirmed)
            .collect::<Vec<_>>()
    };
    assert_eq!(flags(&ben, "@ana").await, [false, false, true, false]);

    ana.vouch(
        lost.device(),
        &ana.unconfirmed(lost.device()).await.unwrap(),
    )
    .await
    .unwrap();
    assert_eq!(flags(&ben, "@ana").await, [false; 4]);
    assert_eq!(
        flags(&world.restore(&ana.code).await, "@ben").await,
        [false; 4]
    );
}

#[tokio::test]
async fn nobody_seals_to_a_member_whom_a_removed_device_added_without_the_users_say() {
    let (world, [ana, ben, eve]) = World::with(["ana", "ben", "eve"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let stolen = world.link(&ana, "stolen").await;
    stolen
        .change_group(group, GroupChange::Add(vec!["eve".into()]))
        .await
        .unwrap();
    assert_eq!(
        ana.remove_device(stolen.device())
            .await
            .unwrap()
            .added_members[0]
            .person
            .name,
        "eve"
    );
    ben.catch_up().await.unwrap();
    for phone in [&ana, &ben] {
        assert_eq!(
            refusal(phone.send(group, "private").await),
            ErrorKind::UnconfirmedMember
        );
    }
    ben.trust_contact("eve").await.unwrap();
    ben.tells(group, "I know her").await;
    ana.change_group(group, GroupChange::Remove(vec!["eve".into()]))
        .await
        .unwrap();
    ana.tells(group, "private").await;
    assert_eq!(
        Thief::of(&world, &eve).await.plunder(&world, None),
        ["I know her"]
    );
}

#[tokio::test]
async fn a_garbage_generation_from_a_thief_is_replaced_and_loses_no_earlier_history() {
    for restores in [false, true] {
        let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
        ben.tells("@ana", "before").await;
        let stolen = world.link(&ana, "stolen").await;
        let (thief, published, boxed) = (
            Thief::of(&world, &stolen).await,
            PersonKey::new(Secret::random()),
            PersonKey::new(Secret::random()),
        );
        let generation = Some(published.generation(thief.own_chain().head().hash, &[]));
        let link = wire::AccountLink {
            generation,
            ..thief.account_link()
        }
        .sign(&thief.device.signing);
        let id = heirloom_protocol::account::link_hash(&link);
        let boxes = thief
            .own_chain()
            .holders()
            .map(|holder| boxed.box_to(thief.account, id, holder, &thief.device))
            .collect();
        thief
            .call(&wire::ExtendAccount {
                link,
                boxes,
                ..Default::default()
            })
            .await
            .unwrap();
        assert_eq!(
            refusal(ana.check_recovery(&ana.secret()).await),
            ErrorKind::Tampered
        );

        let owner = if restores {
            world.restore(&ana.code).await
        } else {
            ana
        };
        owner.catch_up().await.unwrap();
        assert!(owner.is_told().await.contains(&NoticeKind::BadKey));
        owner.remove_device(stolen.device()).await.unwrap();
        ben.tells("@ana", "after").await;
        assert_eq!(
            world.restore(&owner.code).await.reads("@ben").await,
            ["before", "after"]
        );
    }
}

#[tokio::test]
async fn a_damaged_vault_is_reported_and_blocks_neither_a_restore_nor_a_removal() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "hello").await;
    let thief = Thief::of(&world, &ana).await;
    let vault = wire::SealedVault {
        version: 2,
        generation: thief.own_chain().current_generation().id,
        ciphertext: vec![7; 99].into(),
    };
    thief.call(&wire::PutVault { vault }).await.unwrap();
    let restored = world
        .begin_restore(world.by_code(&ana.code).remove_others())
        .await
        .unwrap();
    assert_eq!(
        (restored.damage().await, restored.reads("@ben").await),
        (vec![ProblemKind::DamagedVault], vec!["hello".into()])
    );
    assert_eq!(restored.devices().await.unwrap().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_account_has_32_devices_at_once_and_any_number_over_its_life() {
    let (world, [ana]) = World::with(["ana"]).await;
    for _ in 1..32 {
        world.restore(&ana.code).await;
    }
    assert_eq!(
        refusal(world.begin_restore(world.by_code(&ana.code)).await),
        ErrorKind::TooLarge
    );
    let only = world
        .begin_restore(world.by_code(&ana.code).remove_others())
        .await
        .unwrap();
    assert_eq!(
        (
            only.devices().await.unwrap().len(),
            only.removed_devices().await.unwrap().len()
        ),
        (1, 32)
    );
}

#[tokio::test]
async fn a_thiefs_accomplices_confirm_neither_themselves_nor_each_other() {
    let (world, [ana, ben, eve, _mal]) = World::with(["ana", "ben", "eve", "mal"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let stolen = world.link(&ana, "stolen").await;
    let one = |name: &str| vec![name.to_owned()];
    // Taking Ben out and back in must not make Eve look like someone who was there when he joined.
    for change in [
        GroupChange::Add(one("eve")),
        GroupChange::Promote(one("eve")),
        GroupChange::Remove(one("ben")),
        GroupChange::Add(one("ben")),
    ] {
        stolen.change_group(group, change).await.unwrap();
    }
    eve.tells(group, "I have seen all that").await;
    eve.change_group(group, GroupChange::Add(one("mal")))
        .await
        .unwrap();
    ana.remove_device(stolen.device()).await.unwrap();
    ben.catch_up().await.unwrap();
    ben.contact("ana").await.unwrap();
    ana.trust_contact("ben").await.unwrap();
    assert_eq!(
        refusal(ben.send(group, "private").await),
        ErrorKind::UnconfirmedMember
    );
    assert_eq!(
        refusal(
            ana.change_group(group, GroupChange::Remove(one("eve")))
                .await
        ),
        ErrorKind::UnconfirmedMember
    );
    ana.change_group(group, GroupChange::Remove(vec!["eve".into(), "mal".into()]))
        .await
        .unwrap();
    assert_eq!(ben.tells(group, "private").await, 9);
}

#[tokio::test]
async fn someone_who_comes_back_to_a_group_accepts_a_member_who_was_confirmed_while_they_were_away()
{
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let old = world.link(&ana, "old").await;
    old.change_group(group, GroupChange::Remove(vec!["ben".into()]))
        .await
        .unwrap();
    old.change_group(group, GroupChange::Add(vec!["cai".into()]))
        .await
        .unwrap();
    ana.tells(group, "welcome").await;
    ana.remove_device(old.device()).await.unwrap();
    ana.change_group(group, GroupChange::Add(vec!["ben".into()]))
        .await
        .unwrap();
    ben.tells(group, "back again").await;
    assert_eq!(cai.reads(group).await, ["welcome", "back again"]);
}

#[tokio::test]
async fn a_removal_fetches_the_vault_no_more_often_for_having_more_chats_to_rekey() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    let relay = Liar::to(&world, &ana).await;
    let mut fetches = Vec::new();
    for more_chats in [1, 8] {
        for _ in 0..more_chats {
            ana.founds("Club", &["ben"]).await;
        }
        let laptop = world.link(&ana, "laptop").await;
        ana.catch_up().await.unwrap();
        relay.behave();
        ana.remove_device(laptop.device()).await.unwrap();
        let calls = relay.behave();
        fetches.push(calls.iter().filter(|it| *it == "account/state").count());
        assert_eq!(world.count("conversations WHERE is_stale = 1"), 0);
    }
    assert_eq!(fetches[0], fetches[1]);
}

#[tokio::test]
async fn a_second_removal_in_the_middle_of_rekeying_leaves_no_chat_under_a_stale_key() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let clubs = [
        ana.founds("A", &["ben"]).await,
        ana.founds("B", &["ben"]).await,
    ];
    let laptop = world.link(&ana, "laptop").await;
    let (first, second) = (world.link(&ana, "1st").await, world.link(&ana, "2nd").await);
    let relay = Liar::to(&world, &ana).await;
    let rekeying = relay.hold::<wire::ExtendConversation>();
    let meanwhile = async {
        let release = soon(rekeying).await.unwrap();
        laptop.catch_up().await.unwrap();
        laptop.remove_device(second.device()).await.unwrap();
        release.send(()).unwrap();
    };
    let (removal, ()) = tokio::join!(ana.remove_device(first.device()), meanwhile);
    removal.unwrap();
    assert_eq!(world.count("conversations WHERE is_stale = 1"), 0);
    for club in clubs {
        ana.tells(club, "after both").await;
        assert_eq!(ben.reads(club).await, ["after both"]);
    }
}
