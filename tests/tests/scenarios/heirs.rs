//! An heir reads everything, and can do nothing else.

use heirloom_client_core::{ErrorKind::*, ShareRole::Heir, *};
use heirloom_protocol::{Record, wire};
use heirloom_tests::*;

pub fn heir_on_sheets() -> NewShareSet {
    NewShareSet::new(Heir, 2).sheets(2)
}

#[tokio::test]
async fn an_heir_reads_everything_after_four_weeks_and_everyone_is_told() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    let seq = ben.tells(group, "a saying").await;
    ana.catch_up().await.unwrap();
    ana.star(group, seq, true).await.unwrap();
    let file = ana
        .sends_file("@ben", world.file("photo.txt", "the lake"))
        .await;
    let sheets = ana
        .shares_out(NewShareSet::new(Heir, 2).guardian("ben").sheets(1))
        .await;
    ana.remove_device(world.link(&ana, "laptop").await.device())
        .await
        .unwrap();
    cai.catch_up().await.unwrap();

    let mut heir = Claimant::with(&world.url, Heir, &sheets).await;
    ben.approves(&heir.gathers().await.link_code).await;
    heir.waits().await;
    world.pass(GUARDIANS_WAIT);
    heir.waits().await;
    world.pass(HEIRS_WAIT);
    let mut heir = heir.enters().await;
    heir.restart().await;
    assert!(heir.is_reader() && heir.code.is_empty());

    cai.tells(group, "rest well").await;
    assert!(cai.is_told().await.contains(&NoticeKind::ContactHasReader));
    assert!(cai.contact("ana").await.unwrap().has_reader);
    assert_eq!(heir.reads(group).await, ["a saying", "rest well"]);
    assert_eq!(heir.opens("@ben", file).await.unwrap(), b"the lake");
    assert_eq!(
        (
            heir.finds("saying").await.len(),
            heir.starred().await.unwrap().len()
        ),
        (1, 1)
    );
    assert_eq!(heir.verifies().await, []);
    assert!(!heir.contact("ben").await.unwrap().is_changed);
    let mut online = heir.goes_online(Listen::default()).await;
    ben.tells("@ana", "live").await;
    assert_eq!(next_text(&mut online).await, "live");
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn every_call_of_a_reader_that_would_write_fails_or_stays_on_its_device() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let seq = ben.tells(group, "hello").await;
    let own = ana.tells(group, "hers").await;
    ana.set_display_name(Some("Ana")).await.unwrap();
    cai.shares_out(NewShareSet::new(ShareRole::Guardians, 1).guardian("ana"))
        .await;
    let heir = world.inherit(&ana.shares_out(heir_on_sheets()).await).await;
    for phone in [&ana, &ben] {
        phone.sync().await.unwrap();
    }
    let entries = world.count("log");

    let export = world.file("chat.txt", "24/06/2021, 12:00 - Ben: forged\n");
    let outcomes = [
        heir.send(group, "forged").await.map(drop),
        heir.send("@cai", "forged").await.map(drop),
        heir.create_group("Mine", &["ben"]).await.map(drop),
        heir.change_group(group, GroupChange::Leave).await.map(drop),
        heir.delete_for_everyone(group, own).await,
        heir.delete_for_me(group, seq).await,
        heir.report(group, seq, "spam").await,
        heir.block_contact("ben", true).await.map(drop),
        heir.remove_device(ana.device()).await.map(drop),
        heir.change_recovery(RecoveryChange::NewCode, None)
            .await
            .map(drop),
        heir.change_recovery(RecoveryChange::DeleteAccount, None)
            .await
            .map(drop),
        heir.cancel_recovery_changes().await,
        heir.decline_shares("cai").await,
        heir.edit(group, own, "forged").await.map(drop),
        heir.react(group, seq, Some("👍")).await.map(drop),
        heir.set_display_name(Some("Forged")).await,
        heir.clear(group).await,
        heir.import(Import::new(export), |_| {}).await.map(drop),
    ];
    for (nth, outcome) in outcomes.into_iter().enumerate() {
        assert_eq!(
            outcome.map_err(|error| error.kind()),
            Err(NotAllowed),
            "call {nth}"
        );
    }
    heir.mark_read(group, None).await.unwrap();
    heir.mute(group, true).await.unwrap();
    heir.star(group, seq, true).await.unwrap();
    heir.sync().await.unwrap();
    assert_eq!(heir.held_shares().await.unwrap(), []);
    assert_eq!(heir.outbox().await.unwrap().len(), 0);
    assert_eq!(heir.reads(group).await, ["hello", "hers"]);
    assert_eq!((world.count("log"), world.count("reports")), (entries, 0));

    heir.logout().await.unwrap();
    ana.tells(group, "still here").await;
    assert!(!world.chain_of("ana").has_reader());
}

#[tokio::test]
async fn members_show_nothing_that_a_reader_signs_even_if_the_server_takes_it() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let heir = world.inherit(&ana.shares_out(heir_on_sheets()).await).await;
    ben.tells(group, "hello").await;
    let reader = Thief::of(&world, &heir).await;
    let forged = reader.seal(reader.header(group), "forged");
    assert_eq!(
        reader.send(forged.clone()).await,
        Err(wire::RefusalCode::NotAllowed)
    );

    // The server would have to store it by hand, so it shows it in the place of another row.
    let seq = ana.tells(group, "real").await;
    let liar = Liar::to(&world, &ben).await;
    liar.rewrite::<wire::GetLog>({
        let forged = forged.clone();
        move |_, log| {
            for entry in &mut log.entries {
                if let Some(wire::entry::What::Row(it)) = &mut entry.what
                    && it.row.seq == seq
                {
                    (it.row.record, it.row.body) =
                        (forged.header.clone(), Some(forged.body.clone()));
                }
            }
        }
    });
    let shown = ben.reads(group).await;
    assert!(shown.len() == 2 && shown[1].starts_with('<'), "{shown:?}");

    // The same check refuses every other record of a device's.
    let (chain, account, device) = (reader.own_chain(), reader.account, reader.device.id);
    let undeletion = wire::Undeletion {
        account,
        device,
        removed: device,
        since: 0,
    }
    .sign(&reader.device.signing);
    assert!(
        chain
            .check_device::<wire::Undeletion>(&undeletion, account, device)
            .is_err()
    );
}

#[tokio::test]
async fn a_living_owner_cancels_a_claim_and_shuts_a_reader_out_at_once() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let sheets = ana.shares_out(heir_on_sheets()).await;
    let mut early = Claimant::with(&world.url, Heir, &sheets).await;
    early.waits().await;
    ana.catch_up().await.unwrap();
    assert_eq!(ana.recovery_status().await.unwrap().claims[0].role, Heir);
    ana.cancel_recovery_changes().await.unwrap();
    assert_eq!(early.is_refused().await, ClaimCancelled);

    ben.tells("@ana", "before").await;
    let mut spare = Claimant::with(&world.url, Heir, &sheets).await;
    spare.waits().await;
    let heir = world.inherit(&sheets).await;
    let reader = Thief::of(&world, &heir).await;
    ana.catch_up().await.unwrap();
    assert!(
        ana.devices()
            .await
            .unwrap()
            .iter()
            .any(|device| device.is_reader)
    );
    ana.remove_device(heir.device()).await.unwrap();
    ben.tells("@ana", "after").await;
    assert_eq!(refusal(heir.catch_up().await), DeviceRemoved);
    assert_eq!(spare.is_refused().await, ClaimCancelled);
    assert_eq!(reader.plunder(&world, None), ["before"]);
    assert_eq!(ana.reads("@ben").await, ["before", "after"]);
    let advice = ana.recovery_status().await.unwrap().advice;
    assert!(advice.iter().any(|advice| advice.code == "heir_was_in"));
}

#[tokio::test]
async fn an_heir_leaves_the_box_of_a_pending_code_alone() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.tells("@ana", "a note").await;
    let sheets = ana.shares_out(heir_on_sheets()).await;
    ana.change_recovery(RecoveryChange::NewCode, None)
        .await
        .unwrap();
    let code = ana.unsaved_code().await.unwrap().unwrap().expose_secret();
    ana.is_lost().await;
    let boxes = || world.records("SELECT box FROM pending_methods");
    let before = boxes();

    world.inherit(&sheets).await;
    assert_eq!(boxes(), before);
    assert_eq!(world.restore(&code).await.reads("@ana").await, ["a note"]);
}

#[tokio::test]
async fn the_code_still_restores_after_an_heir_has_been_in_and_a_reader_outlives_a_rollback() {
    for keeps_journal in [true, false] {
        let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
        ben.tells("@ana", "before").await;
        let sheets = ana.shares_out(heir_on_sheets()).await;
        let code = ana.is_lost().await;
        let backup = world.back_up().await;
        let heir = world.inherit(&sheets).await;
        if keeps_journal {
            world.lose_database(&backup).await;
        } else {
            world.go_back_to(&backup).await;
        }
        heir.sync().await.unwrap();
        ben.sync().await.unwrap();
        ben.tells("@ana", "after").await;
        assert_eq!(heir.reads("@ben").await, ["before", "after"]);
        assert_eq!(
            world.inherit(&sheets).await.reads("@ben").await,
            ["before", "after"]
        );
        assert_eq!(
            world.restore(&code).await.reads("@ben").await,
            ["before", "after"]
        );
        assert_eq!(world.audit().await, [""; 0]);
    }
}

#[tokio::test]
async fn a_reader_that_comes_back_after_a_rollback_gets_the_key_that_was_made_meanwhile() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let laptop = world.link(&ana, "laptop").await;
    let sheets = ana.shares_out(heir_on_sheets()).await;
    let backup = world.back_up().await;
    let mut claimant = Claimant::with(&world.url, Heir, &sheets).await;
    claimant.waits().await;
    world.pass(HEIRS_WAIT);
    let heir = claimant.enters().await;

    // Ana never saw the reader, so her new person key leaves it out.
    world.go_back_to(&backup).await;
    ana.remove_device(laptop.device()).await.unwrap();
    ana.tells("@ana", "meanwhile").await;
    heir.sync().await.unwrap();
    ana.sync().await.unwrap();
    heir.sync().await.unwrap();
    assert_eq!(heir.reads("@ana").await, ["meanwhile"]);
}
