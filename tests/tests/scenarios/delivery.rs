use std::time::Duration;

use heirloom_client_core::*;
use heirloom_protocol::{Clock, SECOND, wire};
use heirloom_tests::*;

#[tokio::test]
async fn a_rekey_and_send_cut_at_each_step_is_readable_or_still_queued() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Trio", &["ben", "cai"]).await;
    let (liar, mut sent) = (Liar::to(&world, &ana).await, Vec::new());
    for cut in Cut::each() {
        cai.catch_up().await.unwrap();
        cai.change_group(group, GroupChange::Leave).await.unwrap();
        sent.push(format!("{cut:?}"));
        liar.cut(cut);
        let outcome = ana.send(group, format!("{cut:?}")).await;
        liar.behave();
        let read = ben.reads(group).await;
        assert!(
            read == sent
                || (read == sent[..sent.len() - 1] && ana.outbox().await.unwrap().len() == 1),
            "{cut:?}"
        );
        ana.sync().await.unwrap();
        assert_eq!(
            (ben.reads(group).await, ana.outbox().await.unwrap()),
            (sent.clone(), vec![])
        );
        assert_eq!(cai.reads(group).await, [""; 0]);
        if outcome.is_ok() {
            return assert!(sent.len() > 8);
        }
        ana.change_group(group, GroupChange::Add(vec!["cai".into()]))
            .await
            .unwrap();
    }
    panic!("no send got through");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_laptop_that_was_off_through_5000_entries_ends_up_like_the_phone() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let (laptop, tablet) = (
        world.link(&ana, "laptop").await,
        world.link(&ana, "tablet").await,
    );
    ben.counts_to("@ana", 2600).await;
    ana.remove_device(tablet.device()).await.unwrap();
    ana.counts_to("@ben", 2600).await;
    let group = cai.founds("New", &["ana"]).await;
    let seq = ana.tells(group, "hello").await;
    ana.star(group, seq, true).await.unwrap();
    ana.mark_read("@ben", Some(2000)).await.unwrap();

    assert!(laptop.sync().await.unwrap().entries > 5200);
    assert_eq!(laptop.messages("@ben").await, ana.messages("@ben").await);
    assert_eq!(laptop.inbox().await.unwrap(), ana.inbox().await.unwrap());
    assert_eq!(laptop.sync().await.unwrap().entries, 0);
}

#[tokio::test]
async fn a_device_36_entries_behind_gets_exactly_those_in_one_request() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let entries = || world.count("log WHERE account = @ana") as usize;
    ben.tells("@ana", "hello").await;
    ana.catch_up().await.unwrap();
    ben.counts_to("@ana", 1204 - entries()).await;
    ana.catch_up().await.unwrap();
    ben.counts_to("@ana", 30).await;
    cai.counts_to("@ana", 5).await;
    assert_eq!(entries(), 1240);
    let liar = Liar::to(&world, &ana).await;
    assert_eq!(ana.catch_up().await.unwrap().entries, 36);
    // The second request stores the new chat's pin, and fetches nothing.
    assert_eq!(liar.behave(), ["log", "vault/put"]);
    assert_eq!(
        ana.history("@cai", HistoryQuery::all().offline())
            .await
            .unwrap()
            .messages
            .len(),
        5
    );
}

#[tokio::test]
async fn what_was_read_on_the_laptop_raises_no_alert_on_the_phone() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let laptop = world.link(&ana, "laptop").await;
    let cursor = ana.sync().await.unwrap().cursor;
    ben.counts_to("@ana", 300).await;
    laptop.catch_up().await.unwrap();
    laptop.mark_read("@ben", Some(299)).await.unwrap();

    let liar = Liar::to(&world, &ana).await;
    liar.mishear(|request: &mut heirloom_protocol::wire::GetLog| request.limit = Some(50));
    ana.catch_up().await.unwrap();
    assert!(liar.behave().len() > 6);
    assert_eq!(ana.chat("@ben").await.unwrap().unread, 2);

    ana.set_server(&world.url).await.unwrap();
    let (mut online, mut alerted) = (ana.listen(Listen::default().after(cursor)), Vec::new());
    for _ in 0..300 {
        let alert = |_, event| {
            if let Event::Message {
                message, alerts, ..
            } = event
            {
                Some(alerts.then_some(message))
            } else {
                None
            }
        };
        alerted.extend(
            until(&mut online, alert)
                .await
                .map(|message| message.text().unwrap().to_owned()),
        );
    }
    assert_eq!(alerted, ["298", "299"]);
}

#[tokio::test]
async fn wrong_clocks_change_nothing_about_order() {
    let (_world, [mut ana, mut ben]) = World::with(["ana", "ben"]).await;
    ana.restart_with(
        Clock::new(|| Clock::default().now() + 86_400 * SECOND),
        Duration::from_secs(25),
    )
    .await;
    ben.restart_with(Clock::new(|| 0), Duration::from_secs(25))
        .await;
    ana.tells("@ben", "one").await;
    ben.tells("@ana", "two").await;
    let seq = ana.tells("@ben", "three").await;
    ben.tells("@ben", "a note").await;
    assert_eq!(
        (ana.reads("@ben").await, ben.reads("@ana").await),
        (
            vec!["one".into(), "two".into(), "three".into()],
            ana.reads("@ben").await
        )
    );
    assert_eq!(ben.finds("e").await, ["a note", "three", "one"]);
    for is_starred in [true, false, true] {
        ben.star("@ana", seq, is_starred).await.unwrap();
        ben.mute("@ana", is_starred).await.unwrap();
        assert_eq!(
            (
                ben.messages("@ana").await[2].is_starred,
                ben.chat("@ana").await.unwrap().is_muted
            ),
            (is_starred, is_starred)
        );
    }
}

#[tokio::test]
async fn messages_queued_offline_survive_a_restart_and_go_first() {
    let (mut world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    world.stop().await;
    for text in ["A", "B"] {
        assert_eq!(
            refusal(ana.send("@ben", text).await),
            ErrorKind::Unreachable
        );
    }
    let unwanted = ana.queue("@ben", "never mind").await.unwrap();
    ana.queue("@nobody", "lost?").await.unwrap();
    ana.restart().await;
    ana.cancel(unwanted).await.unwrap();
    world.start().await;
    ana.tells("@ben", "C").await;
    assert_eq!(ben.reads("@ana").await, ["A", "B", "C"]);

    let failed = ana.outbox().await.unwrap().remove(0);
    assert!(
        matches!(&failed.state, SendState::Failed(error) if error.kind() == ErrorKind::UnknownName)
    );
    let nobody = world
        .sign_up(SignUp::new(&world.url, "nobody"))
        .await
        .unwrap();
    ana.retry(failed.id).await.unwrap();
    ana.sync().await.unwrap();
    assert_eq!(nobody.reads("@ana").await, ["lost?"]);
}

#[tokio::test]
async fn a_lost_reply_leaves_one_row_one_bubble_and_an_empty_outbox() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "first").await;
    let liar = Liar::to(&world, &ana).await;
    for (text, hears_from_the_log_first) in [("resent", false), ("pushed", true)] {
        liar.cut(Cut::After(0));
        assert_eq!(
            refusal(ana.send("@ben", text).await),
            ErrorKind::Unreachable
        );
        liar.behave();
        if hears_from_the_log_first {
            ana.catch_up().await.unwrap();
        } else {
            ana.deliver(&[ana.outbox().await.unwrap()[0].id], |_| {})
                .await
                .unwrap();
        }
        assert_eq!(ana.outbox().await.unwrap(), []);
    }
    assert_eq!(
        ana.watch_timeline("@ben", 20)
            .await
            .unwrap()
            .next()
            .await
            .unwrap()
            .messages
            .len(),
        3
    );
    assert_eq!(
        (ben.reads("@ana").await, world.count("messages")),
        (vec!["first".into(), "resent".into(), "pushed".into()], 4)
    );
}

#[tokio::test]
async fn two_copies_of_a_folder_send_nothing_twice_and_reuse_no_nonce() {
    let (world, [mut ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "before").await;
    ana.queue("@ben", "queued in both").await.unwrap();
    let copy = ana.copy().await;
    ana.tells("@ben", "same text").await;
    copy.send("@ben", "same text").await.unwrap();
    assert_eq!(
        ben.reads("@ana").await,
        ["before", "queued in both", "same text", "same text"]
    );
    assert_eq!(copy.messages("@ben").await, ana.messages("@ben").await);
    assert_eq!(
        world.count(
            "(SELECT DISTINCT SUBSTR(body, 1, 24) FROM messages WHERE body IS NOT NULL) nonces"
        ),
        4
    );
}

#[tokio::test]
async fn a_message_queued_for_a_group_not_yet_heard_of_does_not_go_to_a_stranger_of_that_name() {
    let (_world, [ana, ben, stranger]) = World::with(["ana", "ben", "family"]).await;
    ben.founds("Family", &["ana"]).await;
    ana.send("family", "private news").await.unwrap();
    assert_eq!(
        (
            ben.reads("Family").await,
            stranger.sync().await.unwrap().entries
        ),
        (vec!["private news".into()], 0)
    );
}

#[tokio::test]
async fn when_one_message_of_many_is_refused_exactly_those_that_were_sent_get_a_receipt() {
    let (_world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.block_contact("ana", true).await.unwrap();
    let ids = ana
        .queue_all(
            ["@ana", "@ben", "@ana"]
                .map(|chat| (chat.into(), "hello".into()))
                .into(),
        )
        .await
        .unwrap();
    let mut acknowledged = Vec::new();
    assert_eq!(
        refusal(
            ana.deliver(&ids, |receipt| acknowledged.push(receipt.id))
                .await
        ),
        ErrorKind::Blocked
    );
    assert_eq!(
        (
            acknowledged,
            ana.reads("@ana").await.len(),
            ana.outbox().await.unwrap()
        ),
        (vec![ids[0], ids[2]], 2, vec![])
    );
}

#[tokio::test]
async fn a_message_stays_queued_if_the_server_starts_again_right_after_a_sign_in() {
    let (world, [ana]) = World::with(["ana"]).await;
    let liar = Liar::before(&world).await;
    liar.rewrite(|_: &wire::SignIn, reply| reply.token = "00".into());
    ana.set_server(&liar.url).await.unwrap();
    assert_eq!(
        refusal(ana.send("@ana", "kept").await),
        ErrorKind::Unreachable
    );
    liar.behave();
    ana.flush().await.unwrap();
    assert_eq!(ana.reads("@ana").await, ["kept"]);
}
