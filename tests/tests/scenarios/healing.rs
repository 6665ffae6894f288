//! A server that is restored from an older backup gets back what it lost.

use heirloom_client_core::*;
use heirloom_tests::*;

pub async fn new_code(phone: &Phone) -> String {
    phone
        .change_recovery(RecoveryChange::NewCode, Some(&phone.secret()))
        .await
        .unwrap();
    let code = phone
        .unsaved_code()
        .await
        .unwrap()
        .unwrap()
        .expose_secret()
        .to_string();
    phone.code_was_saved().await.unwrap();
    code
}

pub async fn members(phone: &Phone, group: ConversationId) -> Vec<String> {
    phone.catch_up().await.unwrap();
    phone
        .chat(group)
        .await
        .unwrap()
        .members
        .into_iter()
        .map(|member| member.person.name)
        .collect()
}

async fn writes_until(world: &World, phone: &Phone, entry: u64, word: &str) -> Vec<String> {
    let mut texts = Vec::new();
    while world.count("log WHERE account = @ana") < entry {
        texts.push(format!("{word} {}", texts.len()));
        phone
            .send("@ana", texts.last().unwrap().as_str())
            .await
            .unwrap();
    }
    texts
}

#[tokio::test]
async fn a_device_at_entry_120_returns_to_a_backup_of_100_that_has_grown_to_130() {
    let (mut world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let stolen = world.link(&ana, "stolen").await;
    cai.tells("@ana", "hello").await;
    let backed_up = writes_until(&world, &ben, 100, "backed up").await;
    let (thief, backup) = (Thief::of(&world, &stolen).await, world.back_up().await);
    ana.remove_device(stolen.device()).await.unwrap();
    let code = new_code(&ana).await;
    let lost = writes_until(&world, &ben, 120, "lost").await;
    assert!(
        ana.sync()
            .await
            .unwrap()
            .cursor
            .to_string()
            .starts_with("120-")
            && lost.len() > 5
    );
    let (old_code, bens_code) = (ana.code.clone(), ben.is_lost().await);
    ana.is_told().await;

    world.go_back_to(&backup).await;
    let ben = world.restore(&bens_code).await;
    let new = writes_until(&world, &ben, 130, "new").await;
    ana.sync().await.unwrap();
    ana.tells("@ben", "healed").await;

    let all = [backed_up.clone(), lost, new.clone(), vec!["healed".into()]].concat();
    assert_eq!(
        (ana.reads("@ben").await, ben.reads("@ana").await),
        (all.clone(), all.clone())
    );
    assert_eq!(ana.is_told().await, [NoticeKind::ServerWentBack]);
    assert_eq!(refusal(stolen.sync().await), ErrorKind::DeviceRemoved);
    assert_eq!(
        thief.plunder(&world, None),
        [vec!["hello".into()], backed_up, new].concat()
    );
    assert_eq!(
        refusal(world.begin_restore(world.by_code(&old_code)).await),
        ErrorKind::WrongSecret
    );
    assert_eq!(world.restore(&code).await.reads("@ben").await, all);
    assert_eq!(world.restore(&bens_code).await.reads("@ana").await, all);
    assert_eq!(
        (
            ana.verifies().await,
            ben.damage().await,
            world.audit().await
        ),
        (vec![], vec![], vec![])
    );
}

#[tokio::test]
async fn a_device_that_only_sent_notices_before_it_sends_again() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "one").await;
    let (_, backup) = (ana.sync().await, world.back_up().await);
    ana.send("@ben", "two").await.unwrap();
    world.go_back_to(&backup).await;
    ben.tells("@ana", "in the place of two").await;
    ana.send("@ben", "three").await.unwrap();
    assert_eq!(
        ben.reads("@ana").await,
        ["one", "two", "in the place of two", "three"]
    );
    let mut seen_by_ana = ana.messages("@ben").await;
    for message in &mut seen_by_ana {
        message.is_mine = !message.is_mine;
    }
    assert_eq!(
        (seen_by_ana, ben.damage().await),
        (ben.messages("@ana").await, vec![])
    );
}

#[tokio::test]
async fn a_plain_restart_costs_a_comparison_and_tells_nobody() {
    let (mut world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "one").await;
    ana.sync().await.unwrap();
    let liar = Liar::to(&world, &ana).await;
    world.stop().await;
    world.start().await;
    ana.send("@ben", "two").await.unwrap();
    assert_eq!(
        liar.behave(),
        [
            "send",
            "info",
            "sign-in",
            "account/state",
            "compare",
            "log",
            "compare",
            "send"
        ]
    );
    ana.send("@ben", "three").await.unwrap();
    ana.restart().await;
    ana.send("@ben", "four").await.unwrap();
    assert_eq!(
        (
            liar.behave(),
            ana.is_told().await,
            ben.reads("@ana").await.len()
        ),
        (vec!["send".into(); 2], vec![], 4)
    );
}

#[tokio::test]
async fn marks_markers_deletions_replies_and_settings_come_back() {
    let (mut world, [ana, ben, eve]) = World::with(["ana", "ben", "eve"]).await;
    let old = ana.tells("@ben", "old, and deleted later").await;
    let backup = world.back_up().await;
    ana.delete_for_everyone("@ben", old).await.unwrap();
    let mut seqs = Vec::new();
    for text in ["starred", "hidden", "taken back", "unread"] {
        seqs.push(ben.tells("@ana", text).await);
    }
    ben.delete_for_everyone("@ana", seqs[2]).await.unwrap();
    ben.tells("@ana", Draft::text("an answer").reply_to(seqs[0]))
        .await;
    ana.catch_up().await.unwrap();
    ana.star("@ben", seqs[0], true).await.unwrap();
    ana.delete_for_me("@ben", seqs[1]).await.unwrap();
    ana.mark_read("@ben", Some(seqs[1])).await.unwrap();
    ana.mute("@ben", true).await.unwrap();
    ana.block_contact("eve", true).await.unwrap();

    world.go_back_to(&backup).await;
    world
        .restore(&ana.code)
        .await
        .tells("@ben", "every number moves")
        .await;
    for phone in [&ben, &ana, &ana] {
        phone.sync().await.unwrap();
    }
    let restored = world.restore(&ana.code).await;
    let expected = [
        "<deleted>",
        "starred",
        "<deleted>",
        "unread",
        "an answer",
        "every number moves",
    ];
    assert_eq!(restored.reads("@ben").await, expected);
    let (messages, chat) = (
        restored.messages("@ben").await,
        restored.chat("@ben").await.unwrap(),
    );
    assert_eq!(
        (messages[1].is_starred, messages[4].reply_to),
        (true, messages[1].seq)
    );
    assert_eq!(
        (chat.unread, chat.is_muted, &messages),
        (2, true, &ana.messages("@ben").await)
    );
    assert_eq!(refusal(eve.send("@ana", "hello").await), ErrorKind::Blocked);
    assert_eq!(
        (
            world.count("messages WHERE deletion IS NOT NULL"),
            world.audit().await
        ),
        (2, vec![])
    );
}

#[tokio::test]
async fn a_plain_member_puts_back_an_admins_changes_and_each_reads_only_their_own_part() {
    let (mut world, [ana, ben, cai, dan, eve]) =
        World::with(["ana", "ben", "cai", "dan", "eve"]).await;
    let (group, backup) = (
        ana.founds("Club", &["ben", "cai"]).await,
        world.back_up().await,
    );
    ana.tells(group, "with cai").await;
    ana.change_group(group, GroupChange::Add(vec!["dan".into()]))
        .await
        .unwrap();
    ana.tells(group, "with both").await;
    ana.change_group(group, GroupChange::Remove(vec!["cai".into()]))
        .await
        .unwrap();
    ana.change_group(group, GroupChange::Rename("Circle".into()))
        .await
        .unwrap();
    ana.tells(group, "with dan").await;
    ben.catch_up().await.unwrap();

    world.go_back_to(&backup).await;
    let ana = world.restore(&ana.is_lost().await).await;
    ana.change_group(group, GroupChange::Add(vec!["eve".into()]))
        .await
        .unwrap();
    ben.tells(group, "healed").await;
    assert_eq!(members(&ana, group).await, ["ana", "ben", "dan", "eve"]);
    assert_eq!(
        ana.reads("Circle").await,
        ["with cai", "with both", "with dan", "healed"]
    );
    assert_eq!(cai.reads(group).await, ["with cai", "with both"]);
    assert_eq!(dan.reads(group).await, ["with both", "with dan", "healed"]);
    assert_eq!(
        (eve.reads(group).await, eve.damage().await),
        (vec!["healed".into()], vec![])
    );
    assert_eq!(
        Thief::of(&world, &cai).await.plunder(&world, None),
        ["with cai", "with both"]
    );
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn an_account_with_its_passphrase_and_chats_comes_back_to_a_server_that_wants_invites() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let backup = world.back_up().await;
    let ben = world
        .sign_up(SignUp::new(&world.url, "ben").passphrase(PASSPHRASE))
        .await
        .unwrap();
    let (laptop, group) = (
        world.link(&ben, "laptop").await,
        ben.founds("New", &["ana"]).await,
    );
    ben.tells(group, "in the group").await;
    ben.tells("@ana", "to you").await;
    laptop.catch_up().await.unwrap();
    ben.is_lost().await;

    world.config.registration = heirloom_server::Registration::Invite;
    world.go_back_to(&backup).await;
    laptop.sync().await.unwrap();
    let restored = world
        .begin_restore(world.by_passphrase("ben", PASSPHRASE))
        .await
        .unwrap();
    assert_eq!(
        (restored.reads("New").await, restored.damage().await),
        (vec!["in the group".into()], vec![])
    );
    assert_eq!(
        (ana.reads("@ben").await, world.audit().await),
        (vec!["to you".into()], vec![])
    );
    assert_eq!(restored.devices().await.unwrap()[1].name, "laptop");
}

#[tokio::test]
async fn a_contact_alone_puts_back_a_removal_and_what_the_thief_added_meanwhile_goes_too() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let stolen = world.link(&ben, "stolen").await;
    ana.tells("@ben", "before").await;
    let backup = world.back_up().await;
    ben.remove_device(stolen.device()).await.unwrap();
    ana.catch_up().await.unwrap();
    let code = ben.is_lost().await;

    world.go_back_to(&backup).await;
    let accomplice = world.link(&stolen, "accomplice").await;
    accomplice.tells("@ana", "send money").await;
    let thief = Thief::of(&world, &accomplice).await;
    ana.tells("@ben", "after").await;
    assert!(ana.messages("@ben").await[1].is_unconfirmed);
    assert_eq!(
        [stolen.sync().await, accomplice.sync().await].map(refusal),
        [ErrorKind::DeviceRemoved; 2]
    );
    assert_eq!(thief.plunder(&world, None), ["before", "send money"]);
    ana.is_lost().await;
    assert_eq!(
        world.restore(&code).await.reads("@ana").await,
        ["before", "send money", "after"]
    );
}

#[tokio::test]
async fn the_owner_hears_that_a_device_whose_link_came_back_was_refused() {
    let (mut world, [ben]) = World::with(["ben"]).await;
    let stolen = world.link(&ben, "stolen").await;
    let backup = world.back_up().await;
    let accomplice = world.link(&stolen, "accomplice").await;

    world.go_back_to(&backup).await;
    ben.remove_device(stolen.device()).await.unwrap();
    ben.take_notices().await.unwrap();
    assert!(accomplice.sync().await.is_err());
    ben.sync().await.unwrap();
    let mut notices = ben.take_notices().await.unwrap();
    notices.retain(|notice| notice.message.contains("accomplice"));
    assert_eq!(
        notices.last().map(|notice| notice.kind),
        Some(NoticeKind::DeviceGone)
    );
}

#[tokio::test]
async fn a_new_code_is_requested_although_the_server_goes_back_just_before_the_request() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let backup = world.back_up().await;
    ana.tells("@ana", "lost").await;
    let front = Liar::to(&world, &ana).await;
    let asks = front.hold::<heirloom_protocol::wire::OpenRequest>();
    let go_back = async {
        let _held = asks.await.unwrap();
        world.go_back_to(&backup).await;
    };
    let (outcome, ()) = tokio::join!(ana.change_recovery(RecoveryChange::NewCode, None), go_back);
    assert!(matches!(outcome.unwrap(), RecoveryOutcome::Pending { .. }));
    assert_eq!(ana.reads("@ana").await, ["lost"]);
}

#[tokio::test]
async fn when_each_branch_removes_a_device_neither_of_their_keys_is_used_again() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (one, other, laptop) = (
        world.link(&ben, "one").await,
        world.link(&ben, "other").await,
        world.link(&ben, "laptop").await,
    );
    ana.tells("@ben", "before").await;
    let backup = world.back_up().await;
    ben.remove_device(one.device()).await.unwrap();
    let (knows_the_lost_key, _) = (Thief::of(&world, &other).await, ana.catch_up().await);

    world.go_back_to(&backup).await;
    laptop.remove_device(other.device()).await.unwrap();
    let knows_the_new_key = Thief::of(&world, &one).await;
    ana.tells("@ben", "after").await;
    for thief in [knows_the_lost_key, knows_the_new_key] {
        assert_eq!(thief.plunder(&world, None), ["before"]);
    }
    for phone in [&laptop, &ana, &ben] {
        phone.sync().await.unwrap();
    }
    assert_eq!(
        (
            laptop.reads("@ana").await,
            ben.devices().await.unwrap().len()
        ),
        (vec!["before".into(), "after".into()], 2)
    );
}

#[tokio::test]
async fn a_removed_admin_who_acts_first_is_out_again_with_those_they_brought() {
    let (mut world, [ana, ben, cai, eve]) = World::with(["ana", "ben", "cai", "eve"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    ana.change_group(group, GroupChange::Promote(vec!["ben".into()]))
        .await
        .unwrap();
    let (_, backup) = (ben.catch_up().await, world.back_up().await);
    ana.change_group(group, GroupChange::Remove(vec!["ben".into()]))
        .await
        .unwrap();

    world.go_back_to(&backup).await;
    ben.change_group(group, GroupChange::Add(vec!["eve".into()]))
        .await
        .unwrap();
    ben.change_group(group, GroupChange::Promote(vec!["cai".into()]))
        .await
        .unwrap();
    ana.tells(group, "private").await;
    assert_eq!(
        (members(&cai, group).await, eve.reads(group).await),
        (vec!["ana".into(), "cai".into()], vec![])
    );
    assert_eq!(
        refusal(
            cai.change_group(group, GroupChange::Add(vec!["ben".into()]))
                .await
        ),
        ErrorKind::NotAllowed
    );
}

#[tokio::test]
async fn a_member_who_was_removed_meanwhile_keeps_what_only_their_device_has() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (group, backup) = (ana.founds("Club", &["ben"]).await, world.back_up().await);
    let seq = ben.tells(group, "only here").await;
    world.go_back_to(&backup).await;
    ana.change_group(group, GroupChange::Remove(vec!["ben".into()]))
        .await
        .unwrap();
    assert_eq!(
        (ben.reads(group).await, ben.finds("only").await.len()),
        (vec!["only here".into()], 1)
    );
    let kept = ben
        .messages(group)
        .await
        .into_iter()
        .find(|message| message.text().is_some())
        .unwrap();
    assert!(kept.seq > Some(seq) && ana.reads(group).await.is_empty());
    ana.change_group(group, GroupChange::Add(vec!["ben".into()]))
        .await
        .unwrap();
    ben.sync().await.unwrap();
    assert_eq!(
        (ana.reads(group).await, ben.reads(group).await),
        (vec!["only here".into()], vec!["only here".into()])
    );
}

#[tokio::test]
async fn healing_that_is_cut_at_each_step_or_lost_again_ends_the_same() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let stolen = world.link(&ana, "stolen").await;
    let backup = world.back_up().await;
    ana.tells("@ben", "one").await;
    ana.remove_device(stolen.device()).await.unwrap();
    ana.tells("@ben", "two").await;
    let liar = Liar::to(&world, &ana).await;
    for _ in 0..2 {
        world.go_back_to(&backup).await;
        let mut cuts = Cut::each();
        while {
            liar.cut(cuts.next().unwrap());
            ana.sync().await.is_err()
        } {}
        liar.behave();
        assert_eq!(ana.reads("@ben").await, ["one", "two"]);
    }
    assert_eq!(
        (ben.reads("@ana").await, ben.damage().await),
        (vec!["one".into(), "two".into()], vec![])
    );
    assert_eq!(
        (refusal(stolen.sync().await), world.audit().await),
        (ErrorKind::DeviceRemoved, vec![])
    );
    assert_eq!(ana.is_told().await, [NoticeKind::ServerWentBack; 2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_listener_heals_the_server_says_so_and_goes_on() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (mut listener, backup) = (
        ana.goes_online(Listen::default()).await,
        world.back_up().await,
    );
    let lost = ben.counts_to("@ana", 2500).await;
    while next_text(&mut listener).await != "2499" {}
    let code = ben.is_lost().await;
    world.go_back_to(&backup).await;
    let is_told = |_, event| {
        matches!(event, Event::Security(it) if it.kind == NoticeKind::ServerWentBack).then_some(())
    };
    until(&mut listener, is_told).await;
    let ben = world.restore(&code).await;
    ben.tells("@ana", "still there?").await;
    assert_eq!(
        (
            next_text(&mut listener).await,
            &ben.reads("@ana").await[..2500]
        ),
        ("still there?".into(), &lost[..])
    );
}

#[tokio::test]
async fn a_file_comes_back_if_the_blob_store_still_has_it_and_is_reported_if_not() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (backup, bytes) = (world.back_up().await, noise(3 << 20));
    let seq = ana.sends_file("@ben", world.file("large", &bytes)).await;
    // Her other device has the message, and no copy of the file.
    let ana = world.restore(&ana.is_lost().await).await;
    world.lose_database(&backup).await;
    ana.sync().await.unwrap();
    assert_eq!(
        (
            ben.opens("@ana", seq).await.unwrap(),
            world.count("blob_parts")
        ),
        (bytes, 4)
    );

    // One that was uploaded and not yet sent is still on the device.
    let id = ana
        .queue(
            "@ben",
            Draft::file(Attachment::new(world.file("small", "queued"))),
        )
        .await
        .unwrap();
    ana.upload(id, |_| {}).await.unwrap();
    std::fs::remove_dir_all(ben.folder.directory.path().join("device.cache")).unwrap();
    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    let seqs: Vec<_> = ben
        .messages("@ana")
        .await
        .iter()
        .map(|message| message.seq.unwrap())
        .collect();
    assert_eq!(
        refusal(ben.opens("@ana", seqs[0]).await),
        ErrorKind::Tampered
    );
    assert_eq!(
        (
            ben.opens("@ana", seqs[1]).await.unwrap(),
            ben.damage().await
        ),
        ("queued".into(), vec![ProblemKind::DamagedFile])
    );
}
