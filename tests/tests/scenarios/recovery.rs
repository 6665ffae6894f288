//! Changing recovery methods, taking an account back from a thief, and deleting an account.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use heirloom_client_core::{hazmat::HolderKey, *};
use heirloom_protocol::{Record, wire};
use heirloom_tests::*;

const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);
const NEW_PASSPHRASE: &str = "seven purple anchors drift uphill";

async fn take_code(phone: &Phone) -> String {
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

#[tokio::test]
async fn after_a_new_passphrase_the_code_and_the_new_one_work_and_the_old_one_does_not() {
    let world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    ana.tells("@ana", "old").await;
    let ana = world.restore(&ana.is_lost().await).await;
    let outcome = ana
        .change_recovery(
            RecoveryChange::set_passphrase(NEW_PASSPHRASE),
            Some(&ana.secret()),
        )
        .await;
    assert_eq!(outcome, Ok(RecoveryOutcome::Done));
    ana.tells("@ana", "new").await;
    let sheet = ana.is_lost().await;

    assert_eq!(
        world.restore(&sheet).await.reads("@ana").await,
        ["old", "new"]
    );
    let ana = world
        .begin_restore(world.by_passphrase("ana", NEW_PASSPHRASE))
        .await
        .unwrap();
    assert_eq!(ana.reads("@ana").await, ["old", "new"]);
    assert_eq!(
        refusal(
            world
                .begin_restore(world.by_passphrase("ana", PASSPHRASE))
                .await
        ),
        ErrorKind::WrongSecret
    );
    ana.change_recovery(
        RecoveryChange::RemovePassphrase,
        Some(&RecoverySecret::code(&sheet).unwrap()),
    )
    .await
    .unwrap();
    assert_eq!(ana.recovery_status().await.unwrap().passphrase_since, None);
}

#[tokio::test]
async fn a_rotation_cut_at_each_step_leaves_the_old_or_the_new_code_opening_all_history() {
    let (world, [mut ana]) = World::with(["ana"]).await;
    let (liar, mut texts) = (Liar::to(&world, &ana).await, Vec::new());
    for cut in Cut::each() {
        texts.push(format!("{cut:?}"));
        ana.tells("@ana", format!("{cut:?}")).await;
        liar.cut(cut);
        let outcome = ana
            .change_recovery(RecoveryChange::NewCode, Some(&ana.secret()))
            .await;
        liar.behave();
        ana.restart().await;
        ana.sync().await.unwrap();
        if ana.unsaved_code().await.unwrap().is_some() {
            assert_eq!(
                refusal(ana.check_recovery(&ana.secret()).await),
                ErrorKind::WrongSecret,
                "{cut:?}"
            );
            ana.code = take_code(&ana).await;
        }
        let restored = world.restore(&ana.code).await;
        assert_eq!(restored.reads("@ana").await, texts, "{cut:?}");
        restored.logout().await.unwrap();
        if outcome.is_ok() {
            return;
        }
    }
    panic!("no rotation got through");
}

#[tokio::test]
async fn a_passphrase_change_cut_around_its_link_leaves_the_old_or_the_new_one_working() {
    let world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    ana.tells("@ana", "kept").await;
    let liar = Liar::to(&world, &ana).await;
    // It asks for the log, the account, the envelope, the server's id and an OPRF key, and then
    // writes.
    for (cut, works) in [
        (Cut::After(4), PASSPHRASE),
        (Cut::Before(5), PASSPHRASE),
        (Cut::After(5), NEW_PASSPHRASE),
    ] {
        liar.cut(cut);
        let outcome = ana
            .change_recovery(
                RecoveryChange::set_passphrase(NEW_PASSPHRASE),
                Some(&ana.secret()),
            )
            .await;
        assert_eq!(
            (refusal(outcome), &liar.behave()[4]),
            (ErrorKind::Unreachable, &"passphrase/register".into())
        );
        assert_eq!(
            world
                .begin_restore(world.by_passphrase("ana", works))
                .await
                .unwrap()
                .reads("@ana")
                .await,
            ["kept"]
        );
    }
}

#[tokio::test]
async fn a_stale_write_to_the_chain_or_the_vault_is_refused() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    let laptop = world.link(&ana, "laptop").await;
    let stale = Thief::of(&world, &laptop).await;
    ana.tells("@ben", "a pin").await;
    ana.change_recovery(RecoveryChange::NewCode, Some(&ana.secret()))
        .await
        .unwrap();

    let link = wire::AccountLink {
        remove: vec![laptop.device()],
        ..stale.account_link()
    }
    .sign(&stale.device.signing);
    assert_eq!(
        stale
            .call(&wire::ExtendAccount {
                link,
                ..Default::default()
            })
            .await,
        Err(wire::RefusalCode::Conflict)
    );
    let vault = wire::SealedVault {
        version: 3,
        generation: stale.own_chain().current_generation().id,
        ..Default::default()
    };
    assert_eq!(
        stale.call(&wire::PutVault { vault }).await,
        Err(wire::RefusalCode::Conflict)
    );
    assert_eq!(
        refusal(
            laptop
                .change_recovery(RecoveryChange::NewCode, Some(&laptop.secret()))
                .await
        ),
        ErrorKind::WrongSecret
    );
    assert_eq!(
        world
            .restore(&take_code(&ana).await)
            .await
            .reads("@ben")
            .await,
        ["a pin"]
    );
}

#[tokio::test]
async fn an_old_code_opens_nothing_later_even_with_its_envelope_and_the_database() {
    let (world, [ana, ben, eve]) = World::with(["ana", "ben", "eve"]).await;
    ben.tells("@ana", "before").await;
    let escrow = world
        .records("SELECT escrow FROM escrows WHERE account = @ana")
        .remove(0)
        .unverified::<wire::Escrow>()
        .unwrap();
    let contents = RecoveryCode::read(&ana.code)
        .unwrap()
        .code
        .stretch()
        .unwrap()
        .wrapping_key
        .open(&escrow.envelope)
        .unwrap();
    let old = HolderKey::new(contents.seed.secret(), wire::HolderKind::Code);
    ana.change_recovery(RecoveryChange::NewCode, Some(&ana.secret()))
        .await
        .unwrap();
    ben.send("@ana", "after").await.unwrap();
    assert_eq!(
        Thief::of(&world, &eve).await.plunder(&world, Some(&old)),
        ["before"]
    );
    assert_eq!(
        refusal(world.begin_restore(world.by_code(&ana.code)).await),
        ErrorKind::WrongSecret
    );
}

#[tokio::test]
async fn a_change_on_a_devices_word_alone_is_announced_and_waits_a_week() {
    let (world, [ana]) = World::with(["ana"]).await;
    let laptop = world.link(&ana, "laptop").await;
    ana.tells("@ana", "kept").await;
    assert!(matches!(
        ana.change_recovery(RecoveryChange::NewCode, None).await,
        Ok(RecoveryOutcome::Pending { .. })
    ));
    let new = take_code(&ana).await;
    laptop.catch_up().await.unwrap();
    assert_eq!(laptop.is_told().await, [NoticeKind::RecoveryRequested]);
    assert_eq!(
        laptop.recovery_status().await.unwrap().pending[0].what,
        "replace the recovery code"
    );

    world.pass(WEEK - Duration::from_secs(600));
    assert!(!ana.sync().await.unwrap().completed_change);
    assert_eq!(
        refusal(world.begin_restore(world.by_code(&new)).await),
        ErrorKind::WrongSecret
    );
    ana.check_recovery(&ana.secret()).await.unwrap();
    world.pass(Duration::from_secs(600));
    assert!(ana.sync().await.unwrap().completed_change);
    assert_eq!(world.restore(&new).await.reads("@ana").await, ["kept"]);
    assert_eq!(
        refusal(ana.check_recovery(&ana.secret()).await),
        ErrorKind::WrongSecret
    );
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn any_device_cancels_a_request_and_a_thief_cannot_skip_the_wait() {
    let (world, [ana]) = World::with(["ana"]).await;
    let stolen = world.link(&ana, "stolen").await;
    stolen
        .change_recovery(RecoveryChange::DeleteAccount, None)
        .await
        .unwrap();
    let thief = Thief::of(&world, &stolen).await;
    assert_eq!(
        thief.call(&wire::ReleaseRequest {}).await,
        Err(wire::RefusalCode::NotReady)
    );
    let change = wire::GuardedChange {
        account: thief.account,
        device: stolen.device(),
        deletes_account: true,
        ..Default::default()
    };
    let own_release = wire::Release {
        change,
        released_at: 0,
    }
    .sign(&thief.device.signing);
    for (release, refusal) in [
        (None, wire::RefusalCode::NotAllowed),
        (Some(own_release), wire::RefusalCode::InvalidRecord),
    ] {
        let link = wire::AccountLink {
            deletes_account: Some(true),
            release,
            ..thief.account_link()
        }
        .sign(&thief.device.signing);
        assert_eq!(
            thief
                .call(&wire::ExtendAccount {
                    link,
                    ..Default::default()
                })
                .await,
            Err(refusal)
        );
    }
    ana.cancel_recovery_changes().await.unwrap();
    world.pass(WEEK);
    assert!(!stolen.sync().await.unwrap().completed_change);
    assert_eq!(stolen.is_told().await, [NoticeKind::RequestEnded]);
    assert_eq!(ana.recovery_status().await.unwrap().pending, []);
}

#[tokio::test]
async fn an_owner_with_the_code_takes_the_account_back_from_a_thief_in_one_link() {
    let (world, [stolen, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "before").await;
    let accomplice = world.link(&stolen, "accomplice").await;
    accomplice
        .change_recovery(RecoveryChange::NewCode, None)
        .await
        .unwrap();
    let (thief, links) = (
        Thief::of(&world, &accomplice).await,
        world.count("account_links"),
    );

    let ana = world
        .begin_restore(world.by_code(&stolen.code).remove_others())
        .await
        .unwrap();
    assert_eq!(
        (
            world.count("account_links") - links,
            world.count("requests"),
            world.count("conversations WHERE is_stale = 1")
        ),
        (1, 0, 0)
    );
    world.pass(WEEK);
    assert_eq!(
        (
            refusal(accomplice.sync().await),
            refusal(stolen.sync().await)
        ),
        (ErrorKind::DeviceRemoved, ErrorKind::DeviceRemoved)
    );
    ben.tells("@ana", "after").await;
    assert_eq!(
        (ana.reads("@ben").await, thief.plunder(&world, None)),
        (vec!["before".into(), "after".into()], vec!["before".into()])
    );
}

#[tokio::test]
async fn taking_the_account_back_by_passphrase_replaces_the_code_after_the_wait() {
    let world = World::new().await;
    let stolen = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    let ana = world
        .begin_restore(world.by_passphrase("ana", PASSPHRASE).remove_others())
        .await
        .unwrap();
    assert_eq!(refusal(stolen.catch_up().await), ErrorKind::DeviceRemoved);
    let code = take_code(&ana).await;
    // Going on with that restore makes no other code.
    Client::restore(
        ana.folder.options(),
        world.by_passphrase("ana", PASSPHRASE).remove_others(),
    )
    .await
    .unwrap();
    assert!(ana.unsaved_code().await.unwrap().is_none());
    ana.check_recovery(&stolen.secret()).await.unwrap();

    world.pass(WEEK);
    world.restore(&code).await;
    assert_eq!(
        refusal(world.begin_restore(world.by_code(&stolen.code)).await),
        ErrorKind::WrongSecret
    );
}

#[tokio::test]
async fn an_account_with_no_recovery_has_no_envelope_and_gets_a_code_at_once() {
    let world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").without_code())
        .await
        .unwrap();
    ana.tells("@ana", "from before the code").await;
    assert_eq!(world.count("escrows"), 0);
    assert_eq!(
        ana.change_recovery(RecoveryChange::NewCode, None).await,
        Ok(RecoveryOutcome::Done)
    );
    assert_eq!(
        world
            .restore(&take_code(&ana).await)
            .await
            .reads("@ana")
            .await,
        ["from before the code"]
    );
}

#[tokio::test]
async fn a_deleted_account_leaves_every_chat_and_others_history_still_verifies() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    ana.tells(group, "goodbye").await;
    ana.tells("@ben", "goodbye").await;
    let thief = Thief::of(&world, &ana).await;
    assert_eq!(
        refusal(
            ana.change_recovery(RecoveryChange::DeleteAccount, Some(&ben.secret()))
                .await
        ),
        ErrorKind::WrongSecret
    );
    ana.change_recovery(RecoveryChange::DeleteAccount, Some(&ana.secret()))
        .await
        .unwrap();

    ben.tells(group, "she is gone").await;
    assert_eq!(
        refusal(ben.send("@ana", "hello?").await),
        ErrorKind::AccountDeleted
    );
    assert_eq!(cai.reads(group).await, ["goodbye", "she is gone"]);
    assert_eq!(
        (
            cai.chat(group).await.unwrap().members.len(),
            thief.plunder(&world, None).len()
        ),
        (2, 2)
    );
    assert_eq!(
        world.restore(&ben.code).await.reads("@ana").await,
        ["goodbye"]
    );
    assert_eq!(
        refusal(world.begin_restore(world.by_code(&ana.code)).await),
        ErrorKind::WrongSecret
    );
    assert_eq!(
        refusal(world.sign_up(SignUp::new(&world.url, "ana")).await),
        ErrorKind::NameTaken
    );
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn a_code_that_is_unsaved_or_pending_is_never_replaced_unnoticed() {
    let (_world, [ana]) = World::with(["ana"]).await;
    ana.change_recovery(RecoveryChange::NewCode, Some(&ana.secret()))
        .await
        .unwrap();
    assert_eq!(
        refusal(ana.change_recovery(RecoveryChange::NewCode, None).await),
        ErrorKind::NotAllowed
    );
    take_code(&ana).await;
    ana.change_recovery(RecoveryChange::NewCode, None)
        .await
        .unwrap();
    take_code(&ana).await;
    assert_eq!(
        refusal(
            ana.change_recovery(RecoveryChange::set_passphrase(PASSPHRASE), None)
                .await
        ),
        ErrorKind::NotAllowed
    );
}

#[tokio::test]
async fn a_code_whose_link_lands_after_a_second_try_is_still_shown_and_outlasts_a_logout() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.tells("@ana", "kept").await;
    let (liar, (hold, held)) = (Liar::to(&world, &ana).await, std::sync::mpsc::channel());
    liar.mishear(move |request: &mut wire::ExtendAccount| {
        hold.send(std::mem::take(request)).unwrap()
    });
    for _ in 0..2 {
        ana.change_recovery(RecoveryChange::NewCode, Some(&ana.secret()))
            .await
            .unwrap_err();
    }
    liar.behave();
    Api::at(&world.url)
        .call(&held.recv().unwrap())
        .await
        .unwrap();
    assert_eq!(refusal(ana.logout().await), ErrorKind::NotAllowed);
    assert_eq!(
        world
            .restore(&take_code(&ana).await)
            .await
            .reads("@ana")
            .await,
        ["kept"]
    );
}

#[tokio::test]
async fn a_deletion_that_waited_erases_the_device_too() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.change_recovery(RecoveryChange::DeleteAccount, None)
        .await
        .unwrap();
    world.pass(WEEK);
    assert!(ana.sync().await.unwrap().is_account_deleted);
    assert_eq!(
        std::fs::read_dir(ana.folder.directory.path())
            .unwrap()
            .count(),
        0
    );
}

#[tokio::test]
async fn a_device_that_is_cut_short_while_it_deletes_its_account_still_erases_itself() {
    let world = World::new().await;
    for commits in 0.. {
        let request = SignUp::new(&world.url, &format!("ana{commits}"));
        let mut ana = world.sign_up(request).await.unwrap();
        let fuse = Fuse::default();
        let clock = fuse.attach_to(heirloom_protocol::Clock::default());
        ana.restart_with(clock, Duration::from_secs(25)).await;
        ana.change_recovery(RecoveryChange::DeleteAccount, None)
            .await
            .unwrap();
        world.pass(WEEK);

        fuse.light(commits);
        let _may_crash = AssertUnwindSafe(ana.catch_up()).catch_unwind().await;
        let has_crashed = fuse.mend();
        if has_crashed {
            ana.restart().await;
            let _may_find_the_account_deleted = ana.catch_up().await;
        }
        let database = ana.folder.directory.path().join("device.db");
        assert!(!database.exists(), "after {commits} commits");
        if !has_crashed {
            assert!(commits > 0);
            break;
        }
    }
}
