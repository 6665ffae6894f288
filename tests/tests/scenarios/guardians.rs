//! Getting an account back through its guardians, with an honest server.

use std::time::Duration;

use heirloom_client_core::{ErrorKind::*, ShareRole::Guardians, *};
use heirloom_protocol::{
    Clock,
    wire::{ApproveClaim, HolderKind},
};
use heirloom_tests::*;

use crate::push;

pub fn on_sheets(needed: usize, count: usize) -> NewShareSet {
    NewShareSet::new(Guardians, needed).sheets(count)
}

/// Two of Ben, Cai and one sheet.
pub fn family() -> NewShareSet {
    on_sheets(2, 1).guardian("ben").guardian("cai")
}

pub async fn states(owner: &Phone) -> Vec<GuardianState> {
    owner.refresh().await.unwrap();
    let set = owner.recovery_status().await.unwrap().guardians.unwrap();
    set.guardians
        .iter()
        .map(|guardian| guardian.state)
        .collect()
}

async fn advice(owner: &Phone) -> Vec<&'static str> {
    let status = owner.recovery_status().await.unwrap();
    status.advice.iter().map(|advice| advice.code).collect()
}

#[track_caller]
fn says<T>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let error = outcome.err().expect("the call was not refused");
    assert!(
        error.kind() == kind && error.to_string().contains(words),
        "{error:?}"
    );
}

#[tokio::test]
async fn with_no_device_and_no_code_a_wiped_guardian_and_one_sheet_give_everything_back() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Family", &["ben", "cai"]).await;
    ben.tells(group, "before").await;
    let sheets = ana.shares_out(family()).await;
    let file = ana
        .sends_file("@ana", world.file("will.txt", "to Ben"))
        .await;
    ben.catch_up().await.unwrap();
    assert!(ben.is_told().await.contains(&NoticeKind::ShareHeld));
    assert_eq!(
        states(&ana).await,
        [GuardianState::Holds, GuardianState::Unconfirmed]
    );

    ben.clear(group).await.unwrap();
    // He loses his phone too, and gets a new key on the way back.
    let code = ben.is_lost().await;
    let ben = world
        .begin_restore(world.by_code(&code).remove_others())
        .await
        .unwrap();
    let old_code = ana.is_lost().await;
    cai.tells(group, "after").await;

    let mut new = Claimant::with(&world.url, Guardians, &sheets).await;
    let gathering = new.gathers().await;
    assert_eq!((gathering.have, gathering.needed), (1, Some(2)));
    ben.approves(&gathering.link_code).await;
    new.waits().await;
    world.pass(GUARDIANS_WAIT);
    let ana = new.enters().await;

    assert_eq!(ana.reads(group).await, ["before", "after"]);
    assert_eq!(ana.opens("@ana", file).await.unwrap(), b"to Ben");
    ana.tells(group, "back").await;
    assert_eq!(cai.reads(group).await, ["before", "after", "back"]);
    assert!(!cai.contact("ana").await.unwrap().is_changed);

    // The shares are used up, and a new code stands in for the lost one.
    assert_eq!(advice(&ana).await, ["guardians_used"]);
    ben.catch_up().await.unwrap();
    assert_eq!(ben.held_shares().await.unwrap(), []);
    says(
        Claimant::with(&world.url, Guardians, &[])
            .await
            .claim
            .add_share(&sheets[0])
            .await,
        WrongSecret,
        "older set",
    );
    assert_eq!(
        refusal(world.begin_restore(world.by_code(&old_code)).await),
        WrongSecret
    );
    assert_eq!(world.restore(&ana.code).await.reads(group).await.len(), 3);
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn enough_shares_get_nothing_before_the_wait_and_every_device_is_told_and_woken() {
    let (world, [ana, _]) = push::world_that_pushes_to_loopback().await;
    let (url, mut wake_ups) = push::push_service().await;
    let laptop = world.link(&ana, "laptop").await;
    let sheets = ana
        .shares_out(on_sheets(2, 3).wait(Duration::from_secs(10 * 86_400)))
        .await;
    ana.set_push(push::endpoint(&format!("{url}/ana")))
        .await
        .unwrap();
    let mut online = laptop.goes_online(Listen::default()).await;

    let mut new = Claimant::with(&world.url, Guardians, &sheets[1..2]).await;
    let link_code = new.gathers().await.link_code;
    assert_eq!(world.count("claims"), 0, "one share alarms nobody");
    new.claim.add_share(&sheets[2]).await.unwrap();
    let ready_at = new.waits().await;

    assert_eq!(soon(wake_ups.recv()).await.unwrap().path, "/ana");
    until(&mut online, |_, event| match event {
        Event::Security(notice) => (notice.kind == NoticeKind::RecoveryClaimed).then_some(()),
        _ => None,
    })
    .await;
    ana.catch_up().await.unwrap();
    assert!(ana.is_told().await.contains(&NoticeKind::RecoveryClaimed));
    let claims = ana.recovery_status().await.unwrap().claims;
    assert_eq!(
        (&claims[0].link_code, claims[0].ready_at),
        (&link_code, ready_at)
    );

    // The set's own wait counts, and not the server's shorter one.
    world.pass(GUARDIANS_WAIT);
    assert_eq!(new.waits().await, ready_at);
    world.pass(Duration::from_secs(3 * 86_400));
    new.enters().await;
    ana.tells("@ana", "the old devices stay").await;
}

#[tokio::test]
async fn any_device_or_the_code_cancels_a_claim_even_once_it_is_ready() {
    let (world, [ana]) = World::with(["ana"]).await;
    let sheets = ana.shares_out(on_sheets(2, 2)).await;
    let mut first = Claimant::with(&world.url, Guardians, &sheets).await;
    first.waits().await;
    world.pass(GUARDIANS_WAIT);
    ana.catch_up().await.unwrap();
    ana.cancel_recovery_changes().await.unwrap();
    assert_eq!(first.is_refused().await, ClaimCancelled);
    assert_eq!(ana.recovery_status().await.unwrap().claims, []);
    // Running the same restore again does not alarm her again unasked.
    let again = Claim::open(
        first.folder.options(),
        ClaimRequest::new(&world.url, "ana", Guardians),
    );
    says(again.await, UnfinishedSignUp, "cancelled");

    let mut second = Claimant::with(&world.url, Guardians, &sheets).await;
    second.waits().await;
    let ana = world.restore(&ana.is_lost().await).await;
    assert!(ana.is_told().await.contains(&NoticeKind::RecoveryClaimed));
    ana.cancel_recovery_changes().await.unwrap();
    world.pass(GUARDIANS_WAIT);
    assert_eq!(second.is_refused().await, ClaimCancelled);

    let mut third = Claimant::with(&world.url, Guardians, &sheets).await;
    third.waits().await;
    ana.change_recovery(RecoveryChange::RemoveShares(Guardians), Some(&ana.secret()))
        .await
        .unwrap();
    world.pass(GUARDIANS_WAIT);
    assert_eq!(third.is_refused().await, ClaimCancelled);
    assert_eq!((world.count("claims"), world.audit().await), (0, vec![]));
}

#[tokio::test]
async fn each_wrong_share_is_named_and_costs_the_owner_nothing() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let older = ana.shares_out(on_sheets(2, 2)).await;
    let sheets = ana.shares_out(on_sheets(2, 3)).await;
    let heirs = ana
        .shares_out(NewShareSet::new(ShareRole::Heir, 2).sheets(2))
        .await;
    let bens = ben.shares_out(on_sheets(2, 2)).await;
    ana.catch_up().await.unwrap();
    let mistyped = |places: &[usize]| {
        let mut bytes = sheets[0].clone().into_bytes();
        for place in places {
            bytes[*place] = if bytes[*place] == b'7' { b'K' } else { b'7' };
        }
        String::from_utf8(bytes).unwrap()
    };

    let mut new = Claimant::with(&world.url, Guardians, &[]).await;
    assert!(
        new.claim
            .add_share(&mistyped(&[3]))
            .await
            .unwrap()
            .repair
            .is_some()
    );
    assert!(new.claim.add_share(&sheets[0]).await.unwrap().is_repeat);
    for (typed, words) in [
        (&older[1], "older set"),
        (&bens[1], "another account"),
        (&heirs[1], "heir"),
        (&mistyped(&[1, 14, 27]), "more typos"),
        (&ana.code, "is a recovery code"),
        (&String::new(), "no share"),
    ] {
        says(new.claim.add_share(typed).await, WrongSecret, words);
    }
    says(RecoverySecret::code(&sheets[0]), WrongSecret, "is a share");
    assert_eq!(new.gathers().await.have, 1);

    assert_eq!(ana.catch_up().await.unwrap().entries, 0);
    let status = ana.recovery_status().await.unwrap();
    assert_eq!((status.failed_tries, status.claims), (0, vec![]));
    new.reopen().await;
    new.claim.add_share(&sheets[2]).await.unwrap();
    new.waits().await;
}

#[tokio::test]
async fn a_guardian_who_sends_garbage_declines_or_has_gone_is_named_and_the_others_suffice() {
    let (world, [ana, ben, cai, dan, eve]) = World::with(["ana", "ben", "cai", "dan", "eve"]).await;
    let sheets = ana
        .shares_out(family().guardian("dan").guardian("eve"))
        .await;
    cai.change_recovery(RecoveryChange::DeleteAccount, Some(&cai.secret()))
        .await
        .unwrap();
    dan.decline_shares("ana").await.unwrap();
    ben.catch_up().await.unwrap();
    use GuardianState::*;
    assert_eq!(states(&ana).await, [Holds, Gone, Declined, Unconfirmed]);
    let told = ana.is_told().await;
    assert_eq!(
        told.iter()
            .filter(|kind| **kind == NoticeKind::GuardianLost)
            .count(),
        2
    );

    let mut new = Claimant::with(&world.url, Guardians, &sheets).await;
    let link_code = new.gathers().await.link_code;
    says(
        dan.claim_approval("ana", &link_code).await,
        NotFound,
        "hold no share",
    );
    let garbage = ApproveClaim {
        device: world.query::<Vec<u8>>("SELECT device FROM claim_offers", &[])[0][..]
            .try_into()
            .unwrap(),
        boxed_share: noise(1168).into(),
    };
    Thief::of(&world, &ben).await.call(&garbage).await.unwrap();
    let problems = new.gathers().await.problems;
    assert_eq!(problems.len(), 3, "{problems:?}");
    for (problem, words) in problems
        .iter()
        .zip(["What ben sent", "cai cannot", "dan cannot"])
    {
        assert!(problem.starts_with(words), "{problem}");
    }
    eve.approves(&link_code).await;
    new.waits().await;
}

#[tokio::test]
async fn the_server_learns_no_key_to_which_it_could_box_a_share_of_its_own() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.shares_out(on_sheets(1, 0).guardian("ben")).await;
    let mut new = Claimant::with(&world.url, Guardians, &[]).await;
    let link_code = new.gathers().await.link_code;
    ben.approves(&link_code).await;
    let sql = "SELECT offer FROM claim_offers UNION ALL SELECT device FROM claim_approvals";
    let known = world.query::<Vec<u8>>(sql, &[]).concat();

    new.waits().await;
    let claim = world.records("SELECT claim FROM claims").remove(0);
    let keys = claim
        .unverified::<heirloom_protocol::wire::Claim>()
        .unwrap()
        .keys;
    let id = heirloom_escrow::ClaimCode::read(&link_code).unwrap().0;
    for part in [&keys.kem_key[..], &keys.signing_key[..], id.as_ref()] {
        assert!(!media::has(&known, part));
    }
}

#[tokio::test]
async fn neither_a_week_away_nor_a_wrong_address_loses_what_was_gathered() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.shares_out(on_sheets(1, 0).guardian("ben")).await;
    let mut new = Claimant::with(&world.url, Guardians, &[]).await;
    ben.approves(&new.gathers().await.link_code).await;

    world.pass(GUARDIANS_WAIT);
    let clock = Clock::new(|| Clock::default().now() + GUARDIANS_WAIT.as_micros() as i64);
    let options = new
        .folder
        .options()
        .with_time(clock, Duration::from_secs(25));
    let request = |url: &str| ClaimRequest::new(url, "ana", Guardians);
    new.claim = Claim::open(options, request(&world.url)).await.unwrap();
    new.waits().await;

    let elsewhere = World::new().await;
    let astray = Claim::open(new.folder.options(), request(&elsewhere.url)).await;
    says(
        astray.unwrap().advance().await,
        NotFound,
        "check its address",
    );
    world.pass(GUARDIANS_WAIT);
    assert_eq!(new.enters().await.name(), "ana");
}

#[tokio::test]
async fn one_guardian_keeps_only_so_many_offers_from_making_way() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.shares_out(on_sheets(2, 1).guardian("ben")).await;
    for _ in 0..17 {
        let mut new = Claimant::with(&world.url, Guardians, &[]).await;
        ben.approves(&new.gathers().await.link_code).await;
    }
    assert_eq!(world.count("claim_approvals"), 16);
}

#[tokio::test]
async fn a_wrong_or_expired_link_code_gets_no_share() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    ana.shares_out(family()).await;
    cai.shares_out(on_sheets(1, 0).guardian("ben")).await;
    let link_code = Claimant::with(&world.url, Guardians, &[])
        .await
        .gathers()
        .await
        .link_code;
    let heirs = Claimant::with(&world.url, ShareRole::Heir, &[])
        .await
        .gathers()
        .await
        .link_code;
    let folder = Phone::blank_folder();
    let for_linking = DeviceLink::start(folder.options(), &world.url, "laptop")
        .await
        .unwrap()
        .code();

    says(
        ben.claim_approval("ana", &link_code[1..]).await,
        BadLinkCode,
        "not a link code",
    );
    says(
        ben.claim_approval("ana", &for_linking).await,
        BadLinkCode,
        "own device",
    );
    says(
        ben.claim_approval("cai", &link_code).await,
        BadLinkCode,
        "asks for ana's account",
    );
    says(
        ben.claim_approval("ana", &heirs).await,
        BadLinkCode,
        "is an heir's",
    );
    world.pass(GUARDIANS_WAIT);
    says(
        ben.claim_approval("ana", &link_code).await,
        BadLinkCode,
        "expired",
    );
    assert_eq!(world.count("claim_approvals"), 0);
}

#[tokio::test]
async fn a_share_is_not_sent_in_a_chat_by_accident_and_is_in_no_row_of_the_database() {
    let (world, [ana, _ben, _cai]) = World::with(["ana", "ben", "cai"]).await;
    let sheet = ana.shares_out(family()).await.remove(0);
    let pasted = format!("is it this? {}", sheet.to_lowercase());
    says(
        ana.send("@ben", pasted.as_str()).await,
        ContainsCode,
        "a share",
    );
    let file = Draft::file(Attachment::new(world.file("sheet.txt", &sheet)));
    says(ana.send("@ben", file).await, ContainsCode, "a share");
    assert_eq!(world.count("messages WHERE body IS NOT NULL"), 0);

    let share = heirloom_escrow::Share::read(&sheet).unwrap().share;
    let bytes = &share.padded().expose_secret()[..20];
    for sql in [
        "SELECT escrow FROM escrows",
        "SELECT link FROM account_links",
        "SELECT box FROM guardianships",
    ] {
        let stored = world.query::<Vec<u8>>(sql, &[]).concat();
        assert!(!stored.windows(20).any(|it| it == bytes), "{sql}");
    }
}

#[tokio::test]
async fn a_set_that_makes_no_sense_changes_nothing() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    for (set, kind, words) in [
        (on_sheets(0, 2), BadInput, "can need 1 to 2"),
        (on_sheets(3, 2), BadInput, "can need 1 to 2"),
        (on_sheets(1, 0), BadInput, "1 to 10 shares"),
        (
            on_sheets(2, usize::MAX).guardian("ben"),
            BadInput,
            "1 to 10 shares",
        ),
        (
            on_sheets(2, 1).guardian("ana"),
            BadInput,
            "your own guardian",
        ),
        (
            on_sheets(2, 0).guardian("ben").guardian("Ben"),
            BadInput,
            "named twice",
        ),
        (on_sheets(2, 1).guardian("nobody"), UnknownName, "nobody"),
        (
            on_sheets(2, 2).wait(Duration::from_secs(60)),
            BadInput,
            "recovery delay",
        ),
        (on_sheets(2, 2).wait(Duration::MAX), BadInput, "a year"),
    ] {
        says(
            ana.change_recovery(RecoveryChange::SetShares(set), Some(&ana.secret()))
                .await,
            kind,
            words,
        );
    }
    assert_eq!(world.chain_of("ana").length(), 1);
    assert!(ana.unsaved_sheets().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_stolen_device_or_a_phished_passphrase_cannot_name_guardians_before_the_wait() {
    let world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    let thief = world
        .begin_restore(world.by_passphrase("ana", PASSPHRASE))
        .await
        .unwrap();
    let passphrase = RecoverySecret::passphrase("ana", PASSPHRASE).unwrap();
    let set = || RecoveryChange::SetShares(on_sheets(1, 1));
    for proof in [None, Some(&passphrase)] {
        assert_ne!(
            thief.change_recovery(set(), proof).await.unwrap(),
            RecoveryOutcome::Done
        );
        let sheet = &thief.saves_sheets().await[0];
        says(
            Claimant::with(&world.url, Guardians, &[])
                .await
                .claim
                .add_share(sheet)
                .await,
            WrongSecret,
            "pending",
        );
        ana.catch_up().await.unwrap();
        assert!(
            ana.recovery_status().await.unwrap().pending[0]
                .what
                .contains("guardians")
        );
        ana.cancel_recovery_changes().await.unwrap();
    }

    // Her own request goes through after the wait.
    ana.change_recovery(set(), None).await.unwrap();
    let sheets = ana.saves_sheets().await;
    assert_eq!(
        world
            .chain_of("ana")
            .recovery_method(HolderKind::Guardians)
            .map(|it| it.id),
        None
    );
    world.pass(GUARDIANS_WAIT);
    let mut ana = ana;
    let ahead = heirloom_protocol::Clock::new(|| {
        heirloom_protocol::Clock::default().now() + GUARDIANS_WAIT.as_micros() as i64
    });
    ana.restart_with(ahead, Duration::from_secs(25)).await;
    ana.catch_up().await.unwrap();
    assert_eq!(ana.check_share(&sheets[0]).await.unwrap().number, 1);
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn guardians_take_the_account_back_from_a_thief_who_has_the_only_device() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "before").await;
    let sheets = ana.shares_out(on_sheets(2, 2)).await;
    let thief = Thief::of(&world, &ana).await;
    let mut new =
        Claimant::new(ClaimRequest::new(&world.url, "ana", Guardians).remove_others()).await;
    for sheet in &sheets {
        new.claim.add_share(sheet).await.unwrap();
    }
    new.waits().await;
    world.pass(GUARDIANS_WAIT);
    let new = new.enters().await;
    ben.tells("@ana", "after").await;
    assert_eq!(refusal(ana.catch_up().await), DeviceRemoved);
    assert_eq!(new.reads("@ben").await, ["before", "after"]);
    assert_eq!(thief.plunder(&world, None), ["before"]);
}

#[tokio::test]
async fn entering_survives_a_break_at_any_request() {
    let (world, [mut ana]) = World::with(["ana"]).await;
    ana.tells("@ana", "a note").await;
    let liar = Liar::before(&world).await;
    for cut in Cut::each() {
        let sheets = ana.shares_out(on_sheets(1, 1)).await;
        let mut new = Claimant::with(&liar.url, Guardians, &sheets).await;
        new.waits().await;
        world.pass(GUARDIANS_WAIT);
        liar.cut(cut);
        let outcome = new.claim.advance().await;
        liar.behave();
        if let Ok(ClaimStep::Restored(client)) = outcome {
            let code = client.unsaved_code().await.unwrap().unwrap();
            assert_eq!(
                world
                    .restore(&code.expose_secret())
                    .await
                    .reads("@ana")
                    .await,
                ["a note"]
            );
            return assert_eq!(world.audit().await, [""; 0]);
        }
        let new = new.enters().await;
        assert_eq!(new.reads("@ana").await, ["a note"], "{cut:?}");
        new.check_recovery(&new.secret()).await.unwrap();
        ana.code = new.code.clone();
        new.logout().await.unwrap();
    }
    panic!("no claim got through");
}

#[tokio::test]
async fn a_code_that_turns_up_during_the_wait_restores_into_the_same_folder() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.tells("@ana", "a note").await;
    let mut new = Claimant::with(
        &world.url,
        Guardians,
        &ana.shares_out(on_sheets(1, 1)).await,
    )
    .await;
    new.waits().await;
    let options = || new.folder.options();
    assert_eq!(Claim::stored(options()).await.unwrap().unwrap().name, "ana");

    let client = Client::restore(options(), world.by_code(&ana.code))
        .await
        .unwrap();
    assert!(Claim::stored(options()).await.unwrap().is_none());
    assert_eq!(client.recovery_status().await.unwrap().claims.len(), 1);
    world.pass(GUARDIANS_WAIT);
    assert_eq!(new.is_refused().await, FolderInUse);
}

#[tokio::test]
async fn the_check_up_asks_for_a_second_way_back_and_for_drills() {
    let (_world, [mut ana, ben, _cai]) = World::with(["ana", "ben", "cai"]).await;
    assert_eq!(advice(&ana).await, ["one_way_back"]);
    ana.change_recovery(RecoveryChange::SetShares(family()), Some(&ana.secret()))
        .await
        .unwrap();
    ben.catch_up().await.unwrap();
    ana.refresh().await.unwrap();
    assert_eq!(
        advice(&ana).await,
        ["unsaved_sheets", "guardian_unconfirmed"]
    );
    let sheets = ana.saves_sheets().await;

    let later = || heirloom_protocol::Clock::default().now() + 200 * heirloom_protocol::DAY;
    ana.restart_with(
        heirloom_protocol::Clock::new(later),
        Duration::from_secs(25),
    )
    .await;
    assert_eq!(
        advice(&ana).await,
        [
            "try_code",
            "guardian_silent",
            "guardian_unconfirmed",
            "try_sheet"
        ]
    );
    ana.check_recovery(&ana.secret()).await.unwrap();
    ana.check_share(&sheets[0]).await.unwrap();
    assert_eq!(
        advice(&ana).await,
        ["guardian_silent", "guardian_unconfirmed"]
    );
    assert_eq!(ana.recovery_status().await.unwrap().claims, []);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_claim_goes_through_when_each_request_reaches_another_node() {
    let (world, [ana, ben, _cai]) = World::on_postgres(|_| {})
        .await
        .and(["ana", "ben", "cai"])
        .await;
    let second = world.another_node().await;
    let front = Liar::before_nodes(vec![world.url.clone(), second.url().into()]).await;
    for phone in [&ana, &ben] {
        phone.set_server(&front.url).await.unwrap();
    }
    ana.tells("@ana", "a note").await;
    let sheets = ana.shares_out(family()).await;
    let mut new = Claimant::with(&front.url, Guardians, &sheets).await;
    ben.approves(&new.gathers().await.link_code).await;
    assert_eq!(new.waits().await, new.waits().await);
    world.pass(GUARDIANS_WAIT);
    assert_eq!(new.enters().await.reads("@ana").await, ["a note"]);
    assert_eq!(world.audit().await, [""; 0]);
}

#[tokio::test]
async fn a_passphrase_goes_on_working_beside_guardians_and_an_heir() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.tells("@ana", "kept").await;
    let change = RecoveryChange::set_passphrase(PASSPHRASE);
    ana.change_recovery(change, Some(&ana.secret()))
        .await
        .unwrap();
    // The server's order of an account's escrows is random, so each new set is another try.
    for role in [Guardians, ShareRole::Heir, Guardians, ShareRole::Heir] {
        ana.shares_out(NewShareSet::new(role, 1).sheets(1)).await;
        let restore = world.by_passphrase("ana", PASSPHRASE);
        let restored = world.begin_restore(restore).await.unwrap();
        assert_eq!(restored.reads("@ana").await, ["kept"]);
    }
}
