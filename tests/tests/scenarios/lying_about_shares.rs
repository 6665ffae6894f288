//! A server that wants a share for itself, and shares that want more than they are given.

use heirloom_client_core::{
    ErrorKind, GuardianState, RecoveryChange,
    ShareRole::Guardians,
    hazmat::{HolderKey, PersonKey},
};
use heirloom_escrow::{Share, SharedSecret};
use heirloom_protocol::{
    ACCOUNT_LINK_VERSION_2, Record, account::link_hash, crypto::Secret, wire::*,
};
use heirloom_tests::*;

use crate::guardians::{family, on_sheets, states};

fn new_key(kind: HolderKind) -> HolderKey {
    HolderKey::new(&Secret::random(), kind)
}

#[tokio::test]
async fn the_database_and_the_server_key_open_nothing_with_one_share_too_few() {
    let (world, [ana, dan]) = World::with(["ana", "dan"]).await;
    ana.tells("@ana", "a note").await;
    let sheets = ana.shares_out(on_sheets(3, 5)).await;
    let operator = Thief::of(&world, &dan).await;
    let opens = |sheets| {
        let key = world.open_set_offline(HolderKind::Guardians, sheets);
        operator.plunder(&world, key.as_ref())
    };
    assert_eq!(opens(&sheets[3..]), [""; 0]);
    // The stated cost: enough shares and the operator together need no wait.
    assert_eq!(opens(&sheets[2..]), ["a note"]);
}

#[tokio::test]
async fn the_server_cannot_put_its_own_key_in_a_guardians_place() {
    let (world, [ana, _ben, _cai, spy]) = World::with(["ana", "ben", "cai", "spy"]).await;
    ana.tells("@ben", "hello").await;
    let liar = Liar::to(&world, &ana).await;
    let spy = spy.account();
    // Ben is pinned, so the name is not asked for again. Cai's chain has to bear Cai's name.
    liar.rewrite::<FindNames>(move |_, reply| reply.accounts.fill(spy));
    let outcome = ana
        .change_recovery(RecoveryChange::SetShares(family()), Some(&ana.secret()))
        .await;
    assert!(outcome.is_err());
    assert_eq!(world.count("guardianships"), 0);

    ana.shares_out(on_sheets(2, 1).guardian("ben")).await;
    assert_eq!(
        world.count("guardianships WHERE guardian IN (SELECT id FROM accounts WHERE name = 'ben')"),
        1
    );
}

#[tokio::test]
async fn the_server_cannot_add_a_guardian_answer_for_one_or_raise_a_false_alarm() {
    let (world, [ana, ben, _cai, spy]) = World::with(["ana", "ben", "cai", "spy"]).await;
    ana.shares_out(family()).await;
    ben.catch_up().await.unwrap();
    let (spy, chain) = (Thief::of(&world, &spy).await, world.chain_of("ana"));
    let (account, set) = (
        chain.id(),
        chain.recovery_method(HolderKind::Guardians).unwrap().id,
    );
    let receipt = |guardian| {
        let answer = ShareAnswer::Holds.into();
        ShareReceipt {
            account,
            holder: set,
            guardian,
            device: spy.device.id,
            answer,
            created_at: 0,
        }
        .sign(&spy.device.signing)
    };
    let receipts = [receipt(spy.account), receipt(world.chain_of("cai").id())];
    let claim = Claim {
        account,
        holder: set,
        keys: spy.device.public.clone(),
    }
    .sign(&spy.device.signing);
    let (spys_account, spys_key) = (spy.account, spy.device.clone());

    let liar = Liar::to(&world, &ana).await;
    liar.rewrite::<GetAccountState>(move |_, state| {
        state.receipts.extend(receipts.clone());
        state.claims.push(HeldClaim {
            claim: claim.clone(),
            ready_at: 0,
            is_cancelled: false,
        });
    });
    assert_eq!(
        states(&ana).await,
        [GuardianState::Holds, GuardianState::Unconfirmed]
    );
    assert_eq!(ana.recovery_status().await.unwrap().claims, []);

    liar.rewrite::<GetAccountState>(move |_, state| {
        for signed in &mut state.escrows {
            let mut escrow = signed.unverified::<Escrow>().unwrap();
            if let Some(shares) = &mut escrow.shares {
                shares.boxes[1].guardian = spys_account;
                *signed = escrow.sign(&spys_key.signing);
            }
        }
    });
    let _may_be_reported = ana.refresh().await;
    let shown = ana.recovery_status().await.unwrap().guardians;
    assert!(
        shown
            .iter()
            .flat_map(|set| &set.guardians)
            .all(|it| it.person.name != "spy")
    );
}

#[tokio::test]
async fn the_server_cannot_swap_the_device_that_a_guardian_approves() {
    let (world, [ana, ben, _cai]) = World::with(["ana", "ben", "cai"]).await;
    ana.shares_out(family()).await;
    let link_code = Claimant::with(&world.url, Guardians, &[])
        .await
        .gathers()
        .await
        .link_code;
    let liar = Liar::to(&world, &ben).await;
    let own = new_key(HolderKind::Device);
    liar.answer::<GetClaimOffer>(
        ClaimOffer {
            sealed: None,
            keys: own.public.clone(),
            name: "ana".into(),
        }
        .sign(&own.signing),
    );
    assert_eq!(
        refusal(ben.claim_approval("ana", &link_code).await),
        ErrorKind::Tampered
    );
    assert_eq!(world.count("claim_approvals"), 0);
}

#[tokio::test]
async fn the_server_cannot_lead_a_share_to_another_account() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let sheets = ana.shares_out(on_sheets(1, 1)).await;
    let bens = ben.shares_out(on_sheets(1, 1)).await;
    let liar = Liar::before(&world).await;
    let lookup = Share::read(&bens[0]).unwrap().share.lookup();
    liar.mishear::<FindShareSet>(move |request| {
        *request = FindShareSet {
            name: "ben".into(),
            lookup,
        }
    });
    let mut new = Claimant::with(&liar.url, Guardians, &[]).await;
    for sheet in [&sheets[0], &bens[0]] {
        assert_eq!(
            refusal(new.claim.add_share(sheet).await),
            ErrorKind::Tampered
        );
    }
}

/// Someone who has had the envelope before, as an heir has after the first time.
#[tokio::test]
async fn a_sets_own_key_is_good_only_for_the_device_whose_claim_has_waited() {
    let (world, [ana]) = World::with(["ana"]).await;
    let set = heirloom_client_core::NewShareSet::new(heirloom_client_core::ShareRole::Heir, 1);
    let sheets = ana.shares_out(set.sheets(1)).await;
    let heir = world.open_set_offline(HolderKind::Heir, &sheets).unwrap();
    let (api, chain) = (Api::at(&world.url), world.chain_of("ana"));
    let account = chain.id();
    let shares = [Share::read(&sheets[0]).unwrap().share];
    let secret = SharedSecret::join(account, chain.holder(heir.id).unwrap(), &shares).unwrap();

    let claim_for = |key: &HolderKey| PutClaim {
        claim: Claim {
            account,
            holder: heir.id,
            keys: key.public.clone(),
        }
        .sign(&secret.claim_key()),
    };
    let link_for = |reader: &HolderKey| {
        let (person, previous) = (PersonKey::new(Secret::random()), chain.head().hash);
        let link = AccountLink {
            version: ACCOUNT_LINK_VERSION_2,
            position: chain.length(),
            account: Some(account),
            previous: Some(previous),
            signer: heir.id,
            add: vec![NewHolder {
                enrolment: reader.enrolment(account),
                sealed_name: None,
            }],
            generation: Some(person.generation(previous, &[])),
            ..AccountLink::default()
        }
        .sign(&heir.signing);
        let mut after = chain.clone();
        after.extend(&link).unwrap();
        let boxes = after
            .active_holders()
            .map(|holder| person.box_to(account, link_hash(&link), holder, &heir))
            .collect();
        ExtendAccount {
            link,
            boxes,
            ..ExtendAccount::default()
        }
    };
    let signs_in = async || {
        let Info {
            server, challenge, ..
        } = api.call(&GetInfo {}).await.unwrap();
        let proof = SignInProof {
            server,
            account,
            holder: heir.id,
            challenge,
        }
        .sign(&heir.signing);
        api.call(&SignIn { proof }).await.is_ok()
    };
    let (reader, other) = (new_key(HolderKind::Reader), new_key(HolderKind::Reader));
    let adds = async |key| api.call(&link_for(key)).await.map(drop);

    let as_device = api.call(&claim_for(&new_key(HolderKind::Device))).await;
    assert_eq!(as_device.err(), Some(RefusalCode::InvalidRecord));
    assert_eq!(adds(&reader).await, Err(RefusalCode::NotAllowed));
    let state = api.call(&claim_for(&reader)).await.unwrap();
    assert_eq!((state.recovery, state.boxed_part), (None, None));
    assert_eq!(
        (adds(&reader).await, signs_in().await),
        (Err(RefusalCode::NotAllowed), false)
    );

    world.pass(HEIRS_WAIT);
    assert_eq!(
        (adds(&other).await, signs_in().await),
        (Err(RefusalCode::NotAllowed), true)
    );
    assert_eq!(adds(&reader).await, Ok(()));
}

#[tokio::test]
async fn the_audit_finds_a_reader_that_the_database_has_promoted() {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.shares_out(on_sheets(1, 1)).await;
    assert_eq!(world.audit().await, [""; 0]);
    world.tamper("DELETE FROM limited_holders", &[]);
    assert_eq!(
        world.audit().await,
        ["the holders that may only fetch are not the chain's"]
    );
}
