use std::time::Duration;

use heirloom_client_core::*;
use heirloom_tests::*;

#[tokio::test]
async fn what_was_sent_while_ana_had_no_device_comes_back_with_the_code_alone() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "the key is under the mat").await;
    ana.tells("@ana", "a note").await;
    let sheet = ana.is_lost().await;
    ben.tells("@ana", "did you find it?").await;
    let group = ben.founds("Keys", &["ana"]).await;
    ben.tells(group, "in here too").await;
    ben.is_lost().await;

    let ana = world.restore(&sheet).await;
    assert_eq!(
        ana.reads("@ben").await,
        ["the key is under the mat", "did you find it?"]
    );
    assert_eq!(ana.reads("keys").await, ["in here too"]);
    assert_eq!(ana.finds("NOTE").await, ["a note"]);
    let titles: Vec<_> = ana
        .inbox()
        .await
        .unwrap()
        .into_iter()
        .map(|chat| (chat.title, chat.unread))
        .collect();
    assert_eq!(
        titles,
        [("Keys".into(), 1), ("ben".into(), 1), ("ana".into(), 0)]
    );
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restore_cut_halfway_was_usable_and_resumes_with_no_duplicates() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    let mut texts = ana.counts_to("@ben", 6000).await;
    let liar = Liar::before(&world).await;
    let mut ana = world
        .begin_restore(Restore::new(&liar.url, ana.secret()))
        .await
        .unwrap();
    assert!(!liar.behave().contains(&"pages".into()));
    let newest = ana
        .history("@ben", HistoryQuery::newest(20).offline())
        .await
        .unwrap();
    assert!(newest.is_complete && newest.messages[19].text() == Some("5999"));
    assert!(!ana.search("5").await.unwrap().is_complete);
    ana.tells("@ben", "back").await;
    texts.push("back".into());

    liar.cut(Cut::Before(1));
    assert_eq!(
        refusal(ana.finish_restore(|_| {}).await),
        ErrorKind::Unreachable
    );
    liar.behave();
    ana.restart().await;
    let mut last = None;
    assert_eq!(
        ana.finish_restore(|progress| last = Some(progress))
            .await
            .unwrap()
            .messages,
        6001
    );
    assert_eq!(
        last.map(|progress| (progress.done, progress.total)),
        Some((6002, 6002))
    );
    assert_eq!(ana.reads("@ben").await, texts);
    assert!(ana.search("5").await.unwrap().is_complete);
}

#[tokio::test]
async fn scrolling_during_a_restore_fetches_that_part_and_what_could_edit_it() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.counts_to("@ana", 1000).await;
    let ana = world.begin_restore(world.by_code(&ana.code)).await.unwrap();
    assert!(
        !ana.history("@ana", HistoryQuery::newest(2).before(502).offline())
            .await
            .unwrap()
            .is_complete
    );
    let page = ana
        .history("@ana", HistoryQuery::newest(2).before(502))
        .await
        .unwrap();
    assert_eq!(
        page.messages
            .iter()
            .map(|it| it.text().unwrap())
            .collect::<Vec<_>>(),
        ["498", "499"]
    );
    assert_eq!(
        ana.history("@ana", HistoryQuery::all().offline())
            .await
            .unwrap()
            .messages
            .len(),
        601
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn one_damaged_row_of_5000_is_named_and_the_rest_restores() {
    let (world, [ana]) = World::with(["ana"]).await;
    let mut texts = ana.counts_to("@ana", 5000).await;
    let body = world
        .query::<Vec<u8>>("SELECT body FROM messages WHERE seq = 1234", &[])
        .remove(0);
    world.tamper(
        "UPDATE messages SET body = ? WHERE seq = 1234",
        &[&vec![0u8; body.len()]],
    );
    let ana = world.begin_restore(world.by_code(&ana.code)).await.unwrap();
    let report = ana.finish_restore(|_| {}).await.unwrap();
    assert_eq!(report.messages, 4999);
    assert_eq!(
        report
            .damaged
            .iter()
            .map(|it| (it.kind, it.rows.clone()))
            .collect::<Vec<_>>(),
        [(ProblemKind::Altered, Some(1234..=1234))]
    );
    texts[1232] = "<altered>".into();
    assert_eq!(ana.reads("@ana").await, texts);
    assert_eq!(world.audit().await.len(), 1);

    world.tamper("UPDATE messages SET body = ? WHERE seq = 1234", &[&body]);
    ana.sync().await.unwrap();
    assert_eq!(
        (ana.damage().await, ana.finds("1232").await),
        (vec![], vec!["1232".into()])
    );
}

#[tokio::test]
async fn deleted_texts_markers_stars_and_mutes_are_as_before_after_a_restore() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let starred = ben.tells("@ana", "keep this").await;
    ben.counts_to("@ana", 30).await;
    let (mine, everyones) = (
        ben.tells("@ana", "secret one").await,
        ana.tells("@ben", "secret two").await,
    );
    ana.mark_read("@ben", Some(mine - 3)).await.unwrap();
    ana.delete_for_me("@ben", mine).await.unwrap();
    ana.delete_for_everyone("@ben", everyones).await.unwrap();
    ana.star("@ben", starred, true).await.unwrap();
    ana.mute("@ben", true).await.unwrap();
    ben.catch_up().await.unwrap();
    ben.mark_read("@ana", None).await.unwrap();
    let before = (ana.messages("@ben").await, ana.inbox().await.unwrap());

    let ana = world.restore(&ana.is_lost().await).await;
    let (messages, inbox) = (ana.messages("@ben").await, ana.inbox().await.unwrap());
    assert_eq!((&messages, &inbox), (&before.0, &before.1));
    assert!(!format!("{messages:?}{inbox:?}").contains("secret"));
    assert_eq!(
        (
            inbox[0].unread,
            inbox[0].is_muted,
            &inbox[0].last.as_ref().unwrap().content
        ),
        (2, true, &Content::Deleted)
    );
    assert_eq!(ana.finds("secret").await, [""; 0]);
    assert_eq!(ana.starred().await.unwrap()[0].text(), Some("keep this"));
    assert_eq!(ben.finds("secret").await, ["secret one"]);
}

#[tokio::test]
async fn a_sign_up_cut_at_each_step_is_finished_by_the_same_call() {
    let world = World::new().await;
    let liar = Liar::before(&world).await;
    for (number, cut) in Cut::each().enumerate() {
        let (folder, request) = (
            Phone::blank_folder(),
            SignUp::new(&liar.url, &format!("ana{number}")),
        );
        liar.cut(cut);
        let Err(error) = Client::sign_up(folder.options(), request.clone()).await else {
            return;
        };
        assert_eq!(error.kind(), ErrorKind::Unreachable, "{cut:?}");
        liar.behave();
        let code = Client::sign_up(folder.options(), request)
            .await
            .unwrap()
            .unsaved_code()
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            world.restore(&code.expose_secret()).await.name(),
            format!("ana{number}")
        );
    }
    panic!("no sign-up got through");
}

#[tokio::test]
async fn a_restore_cut_at_each_step_is_finished_by_the_same_call_and_adds_one_device() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.tells("@ana", "still here").await;
    let liar = Liar::before(&world).await;
    for (number, cut) in Cut::each().enumerate() {
        let (folder, request) = (Phone::blank_folder(), Restore::new(&liar.url, ana.secret()));
        liar.cut(cut);
        let Err(error) = Client::restore(folder.options(), request.clone()).await else {
            return;
        };
        assert_eq!(error.kind(), ErrorKind::Unreachable, "{cut:?}");
        liar.behave();
        let restored = Client::restore(folder.options(), request).await.unwrap();
        assert_eq!(restored.finish_restore(|_| {}).await.unwrap().messages, 1);
        assert_eq!(restored.devices().await.unwrap().len(), number + 2);
    }
    panic!("no restore got through");
}

#[tokio::test]
async fn a_taken_name_and_a_folder_in_use_are_refused_and_lose_nothing() {
    let (world, [ana]) = World::with(["ana"]).await;
    let folder = Phone::blank_folder();
    assert_eq!(
        refusal(Client::sign_up(folder.options(), SignUp::new(&world.url, " ANA ")).await),
        ErrorKind::NameTaken
    );
    Client::sign_up(folder.options(), SignUp::new(&world.url, "ben"))
        .await
        .unwrap();
    assert_eq!(
        refusal(Client::sign_up(ana.folder.options(), SignUp::new(&world.url, "cai")).await),
        ErrorKind::FolderInUse
    );
    assert_eq!(
        refusal(Client::restore(ana.folder.options(), world.by_code(&ana.code)).await),
        ErrorKind::FolderInUse
    );
    assert_eq!(ana.tells("@ben", "hello").await, 2);
}

#[tokio::test]
async fn passphrases_open_as_people_type_them_and_a_code_is_recognised_in_their_place() {
    let world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase("crème brûlée près de 한글"))
        .await
        .unwrap();
    let decomposed = "cre\u{300}me bru\u{302}le\u{301}e pre\u{300}s de \u{1112}\u{1161}\u{11AB}\u{1100}\u{1173}\u{11AF}\r\n";
    assert_eq!(
        world
            .begin_restore(world.by_passphrase("Ana", decomposed))
            .await
            .unwrap()
            .account(),
        ana.account()
    );
    assert_eq!(
        refusal(
            world
                .begin_restore(world.by_passphrase("ana", "creme brulee pres de 한글"))
                .await
        ),
        ErrorKind::WrongSecret
    );
    assert_eq!(
        world
            .begin_restore(world.by_passphrase("ana", &ana.code.to_lowercase()))
            .await
            .unwrap()
            .account(),
        ana.account()
    );
    assert_eq!(
        refusal(
            world
                .sign_up(SignUp::new(&world.url, "ben").passphrase("password123"))
                .await
        ),
        ErrorKind::WeakPassphrase
    );
}

#[tokio::test]
async fn guesses_are_limited_announced_and_never_block_the_code() {
    let mut world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    for _ in 0..5 {
        assert_eq!(
            refusal(
                world
                    .begin_restore(world.by_passphrase("ana", "a guess"))
                    .await
            ),
            ErrorKind::WrongSecret
        );
    }
    world.stop().await;
    world.start().await;
    let error = world
        .begin_restore(world.by_passphrase("ana", PASSPHRASE))
        .await
        .err()
        .unwrap();
    assert!(
        error.kind() == ErrorKind::TooManyTries
            && error
                .retry_after()
                .is_some_and(|wait| wait <= Duration::from_secs(60))
    );
    ana.catch_up().await.unwrap();
    assert_eq!(ana.is_told().await, [NoticeKind::FailedTries]);
    world.restore(&ana.code).await;
    world.pass(Duration::from_secs(61));
    assert_eq!(
        world
            .begin_restore(world.by_passphrase("ana", PASSPHRASE))
            .await
            .unwrap()
            .name(),
        "ana"
    );
}

#[tokio::test]
async fn without_the_server_key_the_right_passphrase_looks_like_any_wrong_one() {
    let mut world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    world.stop().await;
    std::fs::remove_file(&world.config.storage.server_key).unwrap();
    let refused = heirloom_server::Server::start(world.config.clone())
        .await
        .err()
        .unwrap();
    assert!(refused.to_string().contains("--forget-passphrases"));
    // What a thief of the database can do: serve it under a key of their own.
    world.config.forget_passphrases = true;
    world.start().await;
    assert_eq!(
        refusal(
            world
                .begin_restore(world.by_passphrase("ana", PASSPHRASE))
                .await
        ),
        ErrorKind::WrongSecret
    );
    assert_eq!(world.restore(&ana.code).await.name(), "ana");
}

#[tokio::test]
async fn a_restore_shows_the_most_recent_chats_before_it_fetches_the_inbox() {
    let (world, [ana]) = World::with(["ana"]).await;
    for number in 0..14 {
        let group = ana.founds(&format!("Group {number}"), &[]).await;
        ana.tells(group, &format!("in {number}")).await;
    }
    ana.tells("Group 0", "the latest").await;
    let (sender, shown) = std::sync::mpsc::channel();
    let restore = world
        .by_code(&ana.code)
        .on_first_screen(move |chats| sender.send(chats).unwrap());
    let restored = world.begin_restore(restore).await.unwrap();

    let inbox = restored.inbox().await.unwrap();
    assert_eq!(inbox.len(), 14);
    assert_eq!(inbox[0].last.as_ref().unwrap().text(), Some("the latest"));
    assert_eq!(Vec::from_iter(shown.try_iter()), [&inbox[..12]]);
}
