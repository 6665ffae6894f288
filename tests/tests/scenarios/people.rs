//! Blocking, who has seen what, leaving, and the titles of groups.

use std::time::Duration;

use heirloom_client_core::*;
use heirloom_protocol::Clock;
use heirloom_tests::*;

#[tokio::test]
async fn nothing_of_a_blocked_person_alerts_counts_or_shows_live() {
    let (_world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    ben.tells("@ana", "hello").await;
    ana.catch_up().await.unwrap();
    ana.block_contact("ben", true).await.unwrap();
    let mut listener = ana.goes_online(Listen::default().open(group)).await;

    ben.tells(group, "from ben").await;
    ben.typing(group).await.unwrap();
    ben.mark_read(group, None).await.unwrap();
    cai.tells(group, "from cai").await;
    cai.typing(group).await.unwrap();
    let first = soon(listener.next()).await.unwrap().1;
    let second = soon(listener.next()).await.unwrap().1;
    for event in [first, second] {
        let person = match event {
            Event::Message {
                message,
                alerts: true,
                ..
            } => message.from.unwrap(),
            Event::Typing { by, .. } => by,
            other => panic!("{other:?}"),
        };
        assert_eq!(person.name, "cai");
    }

    let alerts = ana.notifications(Duration::from_secs(60)).await.unwrap();
    let alerts: Vec<_> = alerts.iter().map(|it| it.message.text()).collect();
    assert_eq!(alerts, [Some("from cai")]);
    assert_eq!(ana.reads(group).await, ["from ben", "from cai"]);
    let (club, direct) = (
        ana.chat(group).await.unwrap(),
        ana.chat("@ben").await.unwrap(),
    );
    assert_eq!((club.unread, club.is_blocked), (1, false));
    // What he wrote before the block is still to be read.
    assert_eq!((direct.unread, direct.is_blocked), (1, true));
}

#[tokio::test]
async fn blocking_a_namesake_blocks_that_account_and_not_the_pinned_one() {
    let (world, [ana, zed]) = World::with(["ana", "zed"]).await;
    ana.tells("@zed", "hello").await;
    world.tamper("UPDATE accounts SET name = 'gone' WHERE name = 'zed'", &[]);
    let second = world.sign_up(SignUp::new(&world.url, "zed")).await.unwrap();
    second.tells("@ana", "it is me").await;
    ana.catch_up().await.unwrap();
    let chat = ana.inbox().await.unwrap().remove(0);

    let blocked = ana.block_contact(&chat.title, true).await.unwrap();
    assert_eq!(
        (blocked.person.account, blocked.is_blocked),
        (second.account(), true)
    );
    assert!(ana.chat(&chat).await.unwrap().is_blocked);
    assert_eq!(
        refusal(second.send("@ana", "again").await),
        ErrorKind::Blocked
    );
    assert!(!ana.stored_contact("zed").await.unwrap().is_blocked);
    zed.tells("@ana", "still here").await;
    for unknown in ["zed~", "zed~nonsense"] {
        assert_eq!(
            refusal(ana.block_contact(unknown, true).await),
            ErrorKind::UnknownName
        );
    }
    assert!(
        !ana.block_contact(&chat.title, false)
            .await
            .unwrap()
            .is_blocked
    );
}

#[tokio::test]
async fn a_message_is_seen_only_by_those_who_could_read_it_even_if_they_have_left() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["cai"]).await;
    let early = ana.tells(group, "before ben").await;
    let adding = GroupChange::Add(vec!["ben".into()]);
    ana.change_group(group, adding).await.unwrap();
    let late = ana.tells(group, "with ben").await;
    for reader in [&ben, &cai] {
        reader.catch_up().await.unwrap();
        reader.mark_read(group, None).await.unwrap();
    }
    cai.change_group(group, GroupChange::Leave).await.unwrap();

    for device in [&world.restore(&ana.code).await, &ana] {
        device.catch_up().await.unwrap();
        let shown = device.message(group, early).await.unwrap();
        assert_eq!(shown.seen_by.unwrap(), ["cai"]);
        assert_eq!(device.seen_by(group, late).await.unwrap(), ["ben", "cai"]);
    }
}

async fn admins(phone: &Phone, group: ConversationId) -> Vec<String> {
    phone.catch_up().await.unwrap();
    let mut members = phone.chat(group).await.unwrap().members;
    members.retain(|member| member.role == Role::Admin);
    members.into_iter().map(|it| it.person.name).collect()
}

async fn deletes_account(phone: &Phone) {
    let proof = phone.secret();
    let deleting = phone.change_recovery(RecoveryChange::DeleteAccount, Some(&proof));
    deleting.await.unwrap();
}

#[tokio::test]
async fn when_the_only_admin_deletes_their_account_a_member_can_administer_at_once() {
    // The server's chores wait, so it tells nobody.
    let world = World::configured(|it| it.set_patience(Duration::from_secs(3600))).await;
    let (_world, [ana, ben, cai]) = world.and(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    ben.catch_up().await.unwrap();
    deletes_account(&ana).await;
    let renaming = GroupChange::Rename("Ours".into());
    ben.change_group(group, renaming.clone()).await.unwrap();
    assert_eq!(admins(&cai, group).await, ["ben"]);
    assert_eq!(
        refusal(cai.change_group(group, renaming).await),
        ErrorKind::NotAllowed
    );
}

#[tokio::test]
async fn members_learn_of_their_new_admin_though_nobody_writes() {
    let world = World::configured(|it| it.set_patience(Duration::from_secs(1))).await;
    let (_world, [ana, _ben, cai]) = world.and(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    assert_eq!(admins(&cai, group).await, ["ana"]);
    deletes_account(&ana).await;
    eventually(async || admins(&cai, group).await == ["ben"]).await;
}

#[tokio::test]
async fn leaving_a_group_leaves_nothing_unread_and_marks_nothing_seen() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let seq = ana.tells(group, "unread").await;
    ben.catch_up().await.unwrap();
    assert_eq!(ben.chat(group).await.unwrap().unread, 1);
    let left = ben.change_group(group, GroupChange::Leave).await.unwrap();
    assert_eq!((left.unread, left.is_member), (0, false));
    ana.catch_up().await.unwrap();
    assert_eq!(ana.seen_by(group, seq).await.unwrap(), [""; 0]);

    let adding = GroupChange::Add(vec!["ben".into()]);
    ana.change_group(group, adding).await.unwrap();
    ana.tells(group, "welcome back").await;
    let restored = world.restore(&ben.code).await;
    assert_eq!(restored.chat(group).await.unwrap().unread, 1);
}

#[tokio::test]
async fn a_title_that_is_blank_or_has_a_hidden_letter_is_refused() {
    let (_world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Family", &["ben"]).await;
    for title in [
        "\u{200B}",
        "\u{3164}",
        "\u{2800}",
        "Family\u{200B}",
        "Fam\u{200D}\u{AD}ily",
        "Семья\u{FEFF}",
    ] {
        let founding = ana.create_group(title, &["ben"]).await;
        let renaming = ana
            .change_group(group, GroupChange::Rename(title.into()))
            .await;
        assert_eq!(
            [refusal(founding), refusal(renaming)],
            [ErrorKind::BadInput; 2],
            "{title:?}"
        );
    }
    for title in [
        "\u{2764}\u{FE0F}",
        "\u{2764}\u{FE0F}\u{200D}🔥 club",
        "می\u{200C}خواهم",
        "1\u{FE0F}\u{20E3}",
    ] {
        let renaming = ana
            .change_group(group, GroupChange::Rename(title.into()))
            .await;
        assert_eq!(renaming.unwrap().title, title);
    }
}

#[tokio::test]
async fn a_title_is_found_as_a_search_would_find_it_and_its_spelling_breaks_a_tie() {
    let (_world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    let party = ana.founds("Mum’s 60th", &["ben"]).await;
    let accented = ana.founds("Café", &["ben"]).await;
    let meant = async |typed: &str| ana.chat(typed).await.map(|chat| chat.conversation);
    assert_eq!(meant("mum's  60th").await, Ok(party));
    assert_eq!(meant("cafe").await, Ok(accented));
    let plain = ana.founds("Cafe", &["ben"]).await;
    assert_eq!(meant("cafe").await, Ok(plain));
    assert_eq!(meant("CAFÉ").await, Ok(accented));
    assert_eq!(refusal(meant("Cafè").await), ErrorKind::Ambiguous);
}

#[tokio::test]
async fn a_device_whose_clock_is_hours_or_years_wrong_keeps_order_and_can_change_settings() {
    const HOUR: i64 = 3_600_000_000;
    const YEAR: i64 = 365 * 24 * HOUR;
    let (world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    let laptop = world.link(&ana, "laptop").await;
    let mut said = Vec::new();
    for error in [5 * HOUR, -5 * HOUR, 10 * YEAR, -10 * YEAR] {
        let clock = Clock::new(move || Clock::default().now() + error);
        ana.restart_with(clock, Duration::from_secs(25)).await;
        said.extend([format!("off by {error}"), format!("answer to {error}")]);
        ana.tells("@ben", format!("off by {error}")).await;
        ben.tells("@ana", format!("answer to {error}")).await;
        assert_eq!(ana.reads("@ben").await, said);

        // The later choice wins, whichever clock is ahead.
        for (chooser, other, is_muted) in [(&ana, &laptop, true), (&laptop, &ana, false)] {
            chooser.catch_up().await.unwrap();
            chooser.mute("@ben", is_muted).await.unwrap();
            other.catch_up().await.unwrap();
            assert_eq!(other.chat("@ben").await.unwrap().is_muted, is_muted);
        }
    }
    assert_eq!(ben.reads("@ana").await, said);
    assert_eq!(ana.verifies().await, []);
}

#[tokio::test]
async fn an_admin_who_leaves_is_never_succeeded_by_a_deleted_account() {
    let world = World::configured(|it| it.set_patience(Duration::from_secs(3600))).await;
    let (_world, [ana, ben, cai]) = world.and(["ana", "ben", "cai"]).await;
    let (club, band) = (
        ana.founds("Club", &["ben", "cai"]).await,
        ana.founds("Band", &["ben", "cai"]).await,
    );
    deletes_account(&ben).await;
    ana.change_group(club, GroupChange::Leave).await.unwrap();
    let next_admin = ana.chat(band).await.unwrap().next_admin.unwrap();
    assert_eq!(
        (next_admin.name, admins(&cai, club).await),
        ("cai".into(), vec!["cai".into()])
    );
}

#[tokio::test]
async fn the_first_unread_message_is_never_one_that_a_block_leaves_out() {
    let (_world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    ana.block_contact("ben", true).await.unwrap();
    ben.tells(group, "from ben").await;
    cai.tells(group, "from cai").await;
    ana.catch_up().await.unwrap();
    let first = ana.first_unread(group).await.unwrap().unwrap();
    assert_eq!(first.text(), Some("from cai"));
}

#[tokio::test]
async fn a_block_holds_at_once_though_the_blocking_devices_clock_is_a_year_ahead() {
    let (world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let laptop = world.link(&ana, "laptop").await;
    ben.tells(group, "before").await;
    let year = 365 * 24 * 3600 * 1_000_000;
    let ahead = Clock::new(move || Clock::default().now() + year);
    ana.restart_with(ahead, Duration::from_secs(25)).await;
    ana.block_contact("ben", true).await.unwrap();
    laptop.catch_up().await.unwrap();
    ben.tells(group, "after").await;
    for device in [&ana, &laptop] {
        device.catch_up().await.unwrap();
        assert_eq!(device.chat(group).await.unwrap().unread, 1);
    }
}

#[tokio::test]
async fn with_a_hung_server_verifying_and_blocking_hold_here_and_reach_it_later() {
    let (world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "hello").await;
    let number = ben.contact("ana").await.unwrap().safety_number;
    let liar = Liar::to(&world, &ana).await;
    liar.delay(Duration::from_secs(3600));
    ana.set_patience(Duration::from_secs(3600));
    let verified = soon(ana.verify_contact("ben", &number)).await.unwrap();
    let blocked = soon(ana.block_contact("ben", true)).await.unwrap();
    assert!(verified.is_verified && blocked.is_blocked);

    liar.behave();
    ana.restart().await;
    ana.catch_up().await.unwrap();
    assert_eq!(refusal(ben.send("@ana", "hi").await), ErrorKind::Blocked);
    let restored = world.restore(&ana.code).await;
    let contact = restored.stored_contact("ben").await.unwrap();
    assert!(contact.is_verified && contact.is_blocked);
}

#[tokio::test]
async fn the_markers_of_people_who_left_before_a_newcomer_came_are_no_damage() {
    let (world, [ana, ben, cai, dee]) = World::with(["ana", "ben", "cai", "dee"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    ana.tells(group, "hello").await;
    for leaver in [&ben, &cai] {
        leaver.catch_up().await.unwrap();
        leaver.mark_read(group, None).await.unwrap();
        leaver
            .change_group(group, GroupChange::Leave)
            .await
            .unwrap();
    }
    deletes_account(&cai).await;
    let adding = GroupChange::Add(vec!["dee".into()]);
    ana.change_group(group, adding).await.unwrap();
    let seq = ana.tells(group, "welcome").await;
    let dee = world.restore(&dee.code).await;
    assert_eq!(dee.seen_by(group, seq).await.unwrap(), [""; 0]);
    assert_eq!(dee.damage().await, []);
}
