//! What a thief, a former member or a lying server can pass off as lost.

use std::time::Duration;

use heirloom_client_core::{
    hazmat::{EpochKey, HolderKey, PersonKey},
    *,
};
use heirloom_protocol::{
    Invalid, Record,
    account::AccountChain,
    conversation::ConversationChain,
    crypto::Secret,
    message,
    wire::{self, GetLog, RefusalCode, ResumeAccount, Signed},
};
use heirloom_tests::*;
use prost::Message as _;

use crate::healing::{members, new_code};

const WEEK: Duration = Duration::from_secs(7 * 86_400);

fn resumed(chain: &AccountChain, lost: &Signed, thief: &Thief) -> Signed {
    chain
        .resume_link(lost, Vec::new())
        .unwrap()
        .sign(&thief.device.signing)
}

fn offer(account: AccountId, link: &Signed) -> ResumeAccount {
    ResumeAccount {
        account,
        links: vec![link.clone()],
        ..Default::default()
    }
}

#[tokio::test]
async fn a_removed_device_cannot_come_back_through_a_resume_link() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let stolen = world.link(&ben, "stolen").await;
    ana.tells("@ben", "before").await;
    let (thief, ghost) = (
        Thief::of(&world, &stolen).await,
        HolderKey::new(&Secret::random(), wire::HolderKind::Device),
    );
    ben.remove_device(stolen.device()).await.unwrap();
    let his = Thief::of(&world, &ben).await;
    // A branch from before the removal, which adds a device and starts a key of the thief's own.
    let (add, key) = (
        vec![wire::NewHolder {
            enrolment: ghost.enrolment(ben.account()),
            sealed_name: None,
        }],
        PersonKey::new(Secret::random()),
    );
    let generation = Some(key.generation(thief.own_chain().head().hash, &[]));
    let fork = wire::AccountLink {
        add,
        generation,
        ..thief.account_link()
    }
    .sign(&thief.device.signing);
    let link = resumed(his.own_chain(), &fork, &thief);

    // An honest server takes it by no route, not even with its word for another link.
    let borrowed = fork.endorsed(
        *world
            .records("SELECT link FROM account_links")
            .remove(0)
            .endorsement
            .unwrap(),
    );
    for lost in [&fork, &borrowed] {
        assert_eq!(
            thief.call(&offer(ben.account(), lost)).await,
            Err(RefusalCode::NotAllowed)
        );
    }
    assert_eq!(
        thief
            .call(&wire::ExtendAccount {
                link: link.clone(),
                ..Default::default()
            })
            .await,
        Err(RefusalCode::NotAllowed)
    );

    // From a lying one, it brings in no holder and no key.
    world.tamper(
        "INSERT INTO account_links VALUES ( @ben, 3, ?)",
        &[&link.encode_to_vec()],
    );
    ana.contact("ben").await.unwrap();
    let seen = Thief::of(&world, &ana).await.accounts[&ben.account()].clone();
    assert_eq!(seen.length(), 4);
    assert!(
        [ghost.id, stolen.device()]
            .iter()
            .all(|id| !seen.holder(*id).unwrap().is_active())
    );
    assert_ne!(seen.current_generation().kem_key, key.kem.public);

    // Nor does it help to show the thief's branch first, and the removal as the one that was lost.
    let removal = world
        .records("SELECT link FROM account_links WHERE account = @ben AND position = 2")
        .remove(0);
    let mut chain = AccountChain::clone(thief.own_chain());
    chain.extend(&fork).unwrap();
    chain.extend(&resumed(&chain, &removal, &thief)).unwrap();
    assert_eq!(
        chain
            .active_holders()
            .filter(|it| it.is_device())
            .map(|it| it.id)
            .collect::<Vec<_>>(),
        [ben.device()]
    );
    assert_ne!(chain.current_generation().kem_key, key.kem.public);
}

#[tokio::test]
async fn a_server_that_feigns_a_loss_and_takes_nothing_back_undoes_no_removal() {
    let (mut world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let (stolen, group) = (
        world.link(&ben, "stolen").await,
        ana.founds("Club", &["cai"]).await,
    );
    ana.tells("@ben", "before").await;
    let (thief, backup) = (Thief::of(&world, &stolen).await, world.back_up().await);
    ben.remove_device(stolen.device()).await.unwrap();
    ana.catch_up().await.unwrap();
    ana.change_group(group, GroupChange::Remove(vec!["cai".into()]))
        .await
        .unwrap();
    let liars = [Liar::to(&world, &ana).await, Liar::to(&world, &ben).await];
    for liar in &liars {
        liar.answer::<ResumeAccount>(wire::Done {});
        liar.answer::<wire::ResumeConversation>(wire::Done {});
    }
    world.go_back_to(&backup).await;
    stolen.tells("@ana", "send money").await;

    assert_eq!(
        (
            refusal(ben.sync().await),
            ben.devices().await.unwrap().len()
        ),
        (ErrorKind::Tampered, 1)
    );
    assert_eq!(
        refusal(ana.send("@ben", "after").await),
        ErrorKind::KeyChanged
    );
    assert_eq!(
        refusal(ana.trust_contact("ben").await),
        ErrorKind::KeyChanged
    );
    assert!(ana.messages("@ben").await[1].is_unconfirmed);
    assert_eq!(
        refusal(ana.send(group, "after").await),
        ErrorKind::UnconfirmedMember
    );
    assert_eq!(
        (thief.plunder(&world, None), cai.reads(group).await),
        (vec!["before".into(), "send money".into()], vec![])
    );
    ana.change_group(group, GroupChange::Remove(vec!["cai".into()]))
        .await
        .unwrap();
    ana.tells(group, "alone").await;
}

#[tokio::test]
async fn a_link_uploaded_again_cannot_skip_the_wait() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let stolen = world.link(&ana, "stolen").await;
    stolen
        .change_recovery(RecoveryChange::DeleteAccount, None)
        .await
        .unwrap();
    let mut thief = Thief::of(&world, &stolen).await;
    world.pass(WEEK);
    let backup = world.back_up().await;
    thief.api.sign_in_again().await.unwrap();
    // The thief has the server's release in hand when the owner cancels.
    let release = Some(thief.call(&wire::ReleaseRequest {}).await.unwrap());
    ana.cancel_recovery_changes().await.unwrap();

    world.go_back_to(&backup).await;
    for (release, refusal) in [
        (None, RefusalCode::NotAllowed),
        (release, RefusalCode::NotReady),
    ] {
        let link = wire::AccountLink {
            deletes_account: Some(true),
            release,
            ..thief.account_link()
        }
        .sign(&thief.device.signing);
        assert_eq!(
            thief.call(&offer(ana.account(), &link)).await,
            Err(RefusalCode::NotAllowed)
        );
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
    // The request is back with the backup, but has to wait again, and the owner's device cancels it
    // again.
    assert!(!stolen.sync().await.unwrap().completed_change);
    ana.catch_up().await.unwrap();
    assert_eq!(
        world
            .restore(&ana.code)
            .await
            .recovery_status()
            .await
            .unwrap()
            .pending,
        []
    );
}

#[tokio::test]
async fn a_change_that_had_waited_its_time_comes_back_at_once() {
    let (mut world, [ana]) = World::with(["ana"]).await;
    let backup = world.back_up().await;
    ana.change_recovery(RecoveryChange::NewCode, None)
        .await
        .unwrap();
    let code = ana.unsaved_code().await.unwrap().unwrap().expose_secret();
    world.pass(WEEK);
    assert!(ana.sync().await.unwrap().completed_change);
    world.go_back_to(&backup).await;
    ana.sync().await.unwrap();
    assert_eq!(world.restore(&code).await.account(), ana.account());
}

#[tokio::test]
async fn a_link_uploaded_again_cannot_spoil_an_envelope() {
    let (mut world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ben.tells("@ana", "before").await;
    let backup = world.back_up().await;
    let code = new_code(&ben).await;
    let (thief, link) = (
        Thief::of(&world, &ana).await,
        world
            .records("SELECT link FROM account_links WHERE position = 1")
            .remove(0),
    );
    let escrow = world
        .records("SELECT escrow FROM escrows WHERE account = @ben")
        .remove(0);
    let boxes = world.records("SELECT box FROM person_boxes WHERE position = 1");
    let garbage = wire::Escrow {
        envelope: vec![0; 200].into(),
        ..escrow.unverified().unwrap()
    };
    let garbage = garbage.sign(&thief.device.signing);

    world.go_back_to(&backup).await;
    for (escrows, boxes) in [
        (vec![], boxes.clone()),
        (vec![garbage.clone()], boxes),
        (vec![escrow], vec![]),
    ] {
        let request = ResumeAccount {
            escrows,
            boxes,
            ..offer(ben.account(), &link)
        };
        assert_eq!(thief.call(&request).await, Err(RefusalCode::NotAllowed));
    }
    ben.is_told().await;
    ana.sync().await.unwrap();
    assert_eq!(world.count("account_links WHERE account = @ben"), 1);
    // Ana has seen the old code go, so she seals nothing to its key until Ben is back.
    assert_eq!(
        refusal(ana.send("@ben", "too early").await),
        ErrorKind::KeyChanged
    );
    ben.sync().await.unwrap();
    ana.tells("@ben", "after").await;
    thief
        .call(&ResumeAccount {
            escrows: vec![garbage],
            ..offer(ben.account(), &link)
        })
        .await
        .unwrap();
    assert_eq!(
        world.restore(&code).await.reads("@ana").await,
        ["before", "after"]
    );
}

#[tokio::test]
async fn a_removed_admin_lets_nobody_in_and_a_plain_member_takes_nobody_out_through_a_resume_link()
{
    let (world, [ana, ben, cai, eve]) = World::with(["ana", "ben", "cai", "eve"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    ana.change_group(group, GroupChange::Promote(vec!["ben".into()]))
        .await
        .unwrap();
    let (admin, member, head) = (
        Thief::of(&world, &ben).await,
        Thief::of(&world, &cai).await,
        Thief::of(&world, &eve).await.own_chain().head(),
    );
    let (key, set) = (
        EpochKey::new(Secret::random()),
        vec![wire::Member {
            account: eve.account(),
            role: wire::Role::Member.into(),
            head,
        }],
    );
    let adding = |by: &Thief| {
        wire::ConversationLink {
            set: set.clone(),
            ..by.conversation_link(group, &key)
        }
        .sign(&by.device.signing)
    };
    // Signed by an admin who stays, and never taken by the server.
    let stale = adding(&Thief::of(&world, &ana).await);
    ana.change_group(group, GroupChange::Add(vec!["eve".into()]))
        .await
        .unwrap();
    ana.change_group(group, GroupChange::Remove(vec!["eve".into()]))
        .await
        .unwrap();
    let late = adding(&Thief::of(&world, &ben).await);
    ana.change_group(group, GroupChange::Remove(vec!["ben".into()]))
        .await
        .unwrap();
    let hers = Thief::of(&world, &ana).await;
    let chain: &ConversationChain = &hers.conversations[&group];
    let resume = |lost: &Signed| chain.resume_link(lost, &hers.accounts, |_| Some(head));

    for lost in [&stale, &late] {
        let request = wire::ResumeConversation {
            conversation: group,
            links: vec![lost.clone()],
        };
        assert_eq!(admin.call(&request).await, Err(RefusalCode::NotAllowed));
        assert_eq!(resume(lost).unwrap().set, []);
    }
    let ousting = wire::ConversationLink {
        remove: vec![ana.account()],
        ..member.conversation_link(group, &key)
    };
    assert_eq!(
        resume(&ousting.sign(&member.device.signing)),
        Err(Invalid::NotAnAdmin)
    );

    // A resume link that says more than its lost link may.
    let link = wire::ConversationLink {
        set,
        ..resume(&late).unwrap()
    };
    let row = wire::Row {
        seq: 6,
        is_link: true,
        record: link.sign(&admin.device.signing),
        ..Default::default()
    };
    let links = wire::ConversationLinks {
        conversation: group,
        first: link.position,
        links: vec![row],
        boxes: vec![],
        shared_boxes: Vec::new(),
    };
    let liar = Liar::to(&world, &ana).await;
    liar.rewrite(move |_: &GetLog, log| {
        log.chains
            .get_or_insert_default()
            .conversations
            .push(links.clone())
    });
    assert_eq!(
        (members(&ana, group).await, ana.damage().await),
        (vec!["ana".into(), "cai".into()], vec![ProblemKind::BadLink])
    );
}

#[tokio::test]
async fn only_a_present_member_puts_back_a_message_and_only_one_that_its_author_signed() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    let former = Thief::of(&world, &ben).await;
    ana.change_group(group, GroupChange::Remove(vec!["ben".into()]))
        .await
        .unwrap();
    let member = Thief::of(&world, &cai).await;
    let carried = |sealed: &wire::SealedMessage, by: &Thief, signer: &Thief| {
        let (header, epoch) = (
            message::header_hash(&sealed.header),
            member.header(group).epoch,
        );
        let carrier = wire::Carrier {
            header,
            epoch,
            account: by.account,
            device: by.device.id,
            first_accepted_at: None,
        };
        let header = sealed.header.endorsed(carrier.sign(&signer.device.signing));
        wire::LostMessage {
            header,
            body: Some(sealed.body.clone()),
            deletion: None,
        }
    };
    let put_back = |message| wire::PutBack {
        conversation: group,
        messages: vec![message],
    };
    let (late, other) = (
        former.seal(former.header(group), "still here"),
        former.seal(former.header(group), "other"),
    );
    let forged = member.seal(
        wire::Header {
            account: ana.account(),
            device: ana.device(),
            ..member.header(group)
        },
        "I resign",
    );
    assert_eq!(
        former
            .call(&put_back(carried(&late, &former, &former)))
            .await,
        Err(RefusalCode::NotAMember)
    );
    assert_eq!(
        member
            .call(&put_back(carried(&forged, &member, &member)))
            .await,
        Err(RefusalCode::InvalidRecord)
    );

    // A lying server shows each: on its author's word, on a forged word, and on a member's word for
    // another message.
    let borrowed = late.header.endorsed(
        *carried(&other, &member, &member)
            .header
            .endorsement
            .unwrap(),
    );
    let headers = [
        carried(&late, &former, &former).header,
        carried(&late, &member, &former).header,
        borrowed,
    ];
    for (seq, header) in (3..).zip(headers) {
        let sql = "INSERT INTO messages (conversation, seq, account, id, accepted_at, hash_before, record, body) \
                   VALUES ( #1, ?, @ben, ?, 0, ?, ?, ?)";
        world.tamper(
            sql,
            &[
                &seq,
                &[seq; 16],
                &[0u8; 32],
                &header.encode_to_vec(),
                &&late.body[..],
            ],
        );
    }
    world.tamper("UPDATE conversations SET last_seq = 5", &[]);
    world.tamper("UPDATE inbox SET last_seq = 5", &[]);
    let restored = world.begin_restore(world.by_code(&ana.code)).await.unwrap();
    assert_eq!(
        restored.reads(group).await,
        ["<misplaced>", "<altered>", "<altered>"]
    );
}
