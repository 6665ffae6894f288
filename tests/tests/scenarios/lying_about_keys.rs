//! A server that lies about who is who. The client refuses or reports, and seals nothing to the
//! wrong key.

use heirloom_client_core::{
    hazmat::{EpochKey, HolderKey},
    *,
};
use heirloom_protocol::{
    Record,
    conversation::link_hash,
    crypto::Secret,
    wire::{self, AccountLink, FindEscrow, GetAccountState, GetChains, GetLog, Release},
};
use heirloom_tests::*;
use prost::Message as _;

/// Has the server's log and chains show `link` as the conversation's next, in row `seq`.
fn show_link(liar: &Liar, conversation: ConversationId, link: wire::ExtendConversation, seq: u64) {
    let first = link
        .link
        .unverified::<wire::ConversationLink>()
        .unwrap()
        .position;
    let row = wire::Row {
        seq,
        is_link: true,
        record: link.link,
        ..Default::default()
    };
    let links = wire::ConversationLinks {
        conversation,
        first,
        links: vec![row],
        boxes: link.boxes,
        shared_boxes: Vec::new(),
    };
    liar.rewrite(move |_: &GetLog, log| {
        log.chains
            .get_or_insert_default()
            .conversations
            .push(links.clone())
    });
}

/// Makes the name "ben" lead to a new account, as only an operator can.
async fn impostor_of_ben(world: &World) -> Phone {
    world.tamper(
        "UPDATE accounts SET name = 'the real one' WHERE name = 'ben'",
        &[],
    );
    world.sign_up(SignUp::new(&world.url, "ben")).await.unwrap()
}

#[tokio::test]
async fn the_server_adds_a_member() {
    let (world, [ana, ben, eve]) = World::with(["ana", "ben", "eve"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    let (member, outsider) = (Thief::of(&world, &ben).await, Thief::of(&world, &eve).await);
    let (liar, key) = (
        Liar::to(&world, &ana).await,
        EpochKey::new(Secret::random()),
    );
    let set = vec![wire::Member {
        account: eve.account(),
        role: wire::Role::Admin.into(),
        head: outsider.own_chain().head(),
    }];
    let link = wire::ConversationLink {
        set,
        sealed_title: Some(vec![0].into()),
        ..member.conversation_link(group, &key)
    };
    // In the admin's name, in the outsider's own, and with a plain member's help.
    let forgeries = [(&ana, &outsider), (&eve, &outsider), (&ben, &member)];
    for (claimed, signer) in forgeries {
        let link = wire::ConversationLink {
            account: claimed.account(),
            device: claimed.device(),
            ..link.clone()
        }
        .sign(&signer.device.signing);
        show_link(
            &liar,
            group,
            wire::ExtendConversation {
                link,
                boxes: vec![],
            },
            2,
        );
        ana.catch_up().await.unwrap();
        assert_eq!(ana.chat(group).await.unwrap().members.len(), 2);
    }
    assert_eq!(
        (ana.is_told().await, ana.damage().await),
        (vec![NoticeKind::Tampering], vec![ProblemKind::BadLink])
    );
    world.tamper("INSERT INTO members VALUES ( #1, @eve, 0)", &[]);
    ana.tells(group, "private").await;
    assert_eq!(
        (outsider.plunder(&world, None), world.audit().await.len()),
        (vec![], 1)
    );
}

#[tokio::test]
async fn the_server_gives_a_direct_chat_a_third_member() {
    let (world, [ana, ben, eve]) = World::with(["ana", "ben", "eve"]).await;
    let direct = ana.send("@ben", "hello").await.unwrap().conversation;
    // Not even with Ben's own key.
    let (member, outsider, key) = (
        Thief::of(&world, &ben).await,
        Thief::of(&world, &eve).await,
        EpochKey::new(Secret::random()),
    );
    let set = vec![wire::Member {
        account: eve.account(),
        role: wire::Role::Member.into(),
        head: outsider.own_chain().head(),
    }];
    let link = wire::ConversationLink {
        set,
        sealed_title: Some(vec![0].into()),
        ..member.conversation_link(direct, &key)
    };
    let liar = Liar::to(&world, &ana).await;
    show_link(&liar, direct, member.boxed(&link, |_| &key), 3);
    ana.tells("@ben", "private").await;
    assert_eq!(
        (
            ana.chat("@ben").await.unwrap().members.len(),
            ana.damage().await
        ),
        (2, vec![ProblemKind::BadLink])
    );
    assert_eq!(outsider.plunder(&world, None), [""; 0]);
}

#[tokio::test]
async fn the_server_adds_a_device() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "hello").await;
    let (his, ghost) = (
        Thief::of(&world, &ben).await,
        HolderKey::new(&Secret::random(), wire::HolderKind::Device),
    );
    let add = vec![wire::NewHolder {
        enrolment: ghost.enrolment(ben.account()),
        sealed_name: None,
    }];
    for signer in [ghost.id, ben.device()] {
        let link = wire::AccountLink {
            add: add.clone(),
            signer,
            ..his.account_link()
        }
        .sign(&ghost.signing);
        world.tamper("INSERT INTO account_links VALUES ( @ben, 1, ?) ON CONFLICT (account, position) DO UPDATE SET link = excluded.link", &[&link.encode_to_vec()]);
        assert_eq!(refusal(ben.refresh().await), ErrorKind::Tampered);
        assert_eq!(
            refusal(world.begin_restore(world.by_code(&ben.code)).await),
            ErrorKind::Tampered
        );
        ana.contact("ben").await.unwrap();
    }
    assert_eq!(
        (ana.is_told().await, ben.devices().await.unwrap().len()),
        (vec![NoticeKind::Tampering], 1)
    );
    assert_eq!(
        Thief::of(&world, &ana).await.accounts[&ben.account()].length(),
        1
    );
    assert!(!world.audit().await.is_empty());
}

#[tokio::test]
async fn the_server_swaps_a_contact() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "hello").await;
    let impostor = impostor_of_ben(&world).await;
    assert_eq!(
        refusal(ana.create_group("Plans", &["ben"]).await),
        ErrorKind::KeyChanged
    );
    assert_eq!(
        refusal(ana.send("@ben", "private").await),
        ErrorKind::KeyChanged
    );
    impostor.tells("@ana", "it is me").await;
    ana.catch_up().await.unwrap();
    let chat = ana.inbox().await.unwrap().remove(0);
    assert!(chat.title.starts_with("ben~") && chat.last.unwrap().from.unwrap().name == chat.title);
    assert_eq!(
        refusal(ana.send(chat.conversation, "private").await),
        ErrorKind::KeyChanged
    );
    assert_eq!(ana.is_told().await, [NoticeKind::KeyChanged]);
    assert_eq!(
        Thief::of(&world, &impostor).await.plunder(&world, None),
        ["it is me"]
    );

    let contact = ana.contact("ben").await.unwrap();
    assert_eq!(
        (contact.person.account, contact.new_safety_number),
        (
            ben.account(),
            Some(impostor.contact("ana").await.unwrap().safety_number)
        )
    );
    ana.trust_contact("ben").await.unwrap();
    ana.tells("@ben", "so be it").await;
    assert_eq!(impostor.reads("@ana").await, ["it is me", "so be it"]);
}

#[tokio::test]
async fn the_server_swaps_a_contact_right_after_a_restore() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    // Only a pin: there is no chat that could give the real one away.
    ana.contact("ben").await.unwrap();
    ana.sync().await.unwrap();
    let (sheet, impostor) = (ana.is_lost().await, impostor_of_ben(&world).await);
    let ana = world.restore(&sheet).await;
    assert_eq!(
        refusal(ana.send("@ben", "private").await),
        ErrorKind::KeyChanged
    );
    assert_eq!(
        (
            impostor.sync().await.unwrap().entries,
            world.count("epoch_boxes")
        ),
        (0, 0)
    );
}

#[tokio::test]
async fn the_server_answers_a_name_with_another_names_account() {
    let (world, [ana, _ben, eve]) = World::with(["ana", "ben", "eve"]).await;
    let liar = Liar::to(&world, &ana).await;
    liar.answer::<wire::FindNames>(wire::FoundNames {
        accounts: vec![eve.account()],
    });
    assert_eq!(
        refusal(ana.send("@ben", "private").await),
        ErrorKind::UnknownName
    );
    assert_eq!(world.count("epoch_boxes"), 0);
}

#[tokio::test]
async fn the_server_serves_another_accounts_chain_or_envelope() {
    let (world, [ana, eve]) = World::with(["ana", "eve"]).await;
    let lookup = RecoveryCode::read(&eve.code)
        .unwrap()
        .code
        .stretch()
        .unwrap()
        .lookup;
    let hers = Thief::of(&world, &eve)
        .await
        .call(&FindEscrow { lookup })
        .await
        .unwrap();
    let liar = Liar::before(&world).await;
    for (swaps_envelope, swaps_chain) in [(true, false), (false, true), (true, true)] {
        let hers = hers.clone();
        liar.rewrite(move |_: &FindEscrow, reply| {
            swaps_envelope.then(|| reply.escrow = hers.escrow.clone());
            swaps_chain.then(|| reply.state = hers.state.clone());
        });
        assert_eq!(
            refusal(
                world
                    .begin_restore(Restore::new(&liar.url, ana.secret()))
                    .await
            ),
            ErrorKind::Tampered
        );
    }
    assert_eq!(world.count("account_links"), 2);
}

#[tokio::test]
async fn the_server_serves_an_older_chain() {
    let (world, [ana]) = World::with(["ana"]).await;
    let stolen = world.link(&ana, "stolen").await;
    ana.remove_device(stolen.device()).await.unwrap();
    let liar = Liar::to(&world, &ana).await;
    liar.rewrite(|_: &GetAccountState, state| state.links.links.clear());
    assert_eq!(
        (
            refusal(ana.refresh().await),
            ana.devices().await.unwrap().len()
        ),
        (ErrorKind::Tampered, 1)
    );
    liar.behave();

    ana.change_recovery(RecoveryChange::NewCode, Some(&ana.secret()))
        .await
        .unwrap();
    let code =
        RecoverySecret::code(&ana.unsaved_code().await.unwrap().unwrap().expose_secret()).unwrap();
    liar.rewrite(|_: &FindEscrow, reply| reply.state.links.links.truncate(2));
    assert_eq!(
        refusal(world.begin_restore(Restore::new(&liar.url, code)).await),
        ErrorKind::Tampered
    );
}

#[tokio::test]
async fn the_server_serves_an_older_vault() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ana", "one").await;
    let old = world
        .query::<Vec<u8>>("SELECT vault FROM vaults", &[])
        .remove(0);
    ana.tells("@ben", "two").await;
    world.tamper("UPDATE vaults SET version = 1, vault = ?", &[&old]);
    let restored = world.begin_restore(world.by_code(&ana.code)).await.unwrap();
    assert_eq!(restored.damage().await, [ProblemKind::OlderVault]);
    ana.refresh().await.unwrap();
    assert_eq!(ana.damage().await, [ProblemKind::OlderVault]);
}

#[tokio::test]
async fn the_server_offers_cheaper_argon2_costs() {
    let world = World::new().await;
    world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    let liar = Liar::before(&world).await;
    liar.rewrite(|_: &wire::BeginPassphrase, challenge| challenge.profile = 0);
    let request = Restore::new(
        &liar.url,
        RecoverySecret::passphrase("ana", PASSPHRASE).unwrap(),
    );
    assert_eq!(
        refusal(world.begin_restore(request).await),
        ErrorKind::Tampered
    );
    assert_eq!(liar.behave(), ["passphrase/begin"]);
}

#[tokio::test]
async fn the_server_hides_a_removal_that_the_client_has_seen() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let stolen = world.link(&ben, "stolen").await;
    ana.tells("@ben", "before").await;
    let thief = Thief::of(&world, &stolen).await;
    // Ben's removal is written, and his re-key is lost. Ana sees the removal.
    let to_ben = Liar::to(&world, &ben).await;
    to_ben.answer::<wire::ExtendConversation>(wire::Row::default());
    assert_eq!(
        refusal(ben.remove_device(stolen.device()).await),
        ErrorKind::Tampered
    );
    ana.contact("ben").await.unwrap();

    world.tamper("UPDATE conversations SET is_stale = 0", &[]);
    let to_ana = Liar::to(&world, &ana).await;
    to_ana.rewrite(|_: &GetChains, chains| chains.accounts.clear());
    ana.tells("@ben", "after").await;
    assert_eq!(thief.plunder(&world, None), ["before"]);
}

#[tokio::test]
async fn the_server_shows_a_branch_that_undoes_a_removal() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let stolen = world.link(&ben, "stolen").await;
    ana.tells("@ben", "before").await;
    let (thief, ghost) = (
        Thief::of(&world, &stolen).await,
        HolderKey::new(&Secret::random(), wire::HolderKind::Device),
    );
    ben.remove_device(stolen.device()).await.unwrap();
    ana.catch_up().await.unwrap();
    let add = vec![wire::NewHolder {
        enrolment: ghost.enrolment(ben.account()),
        sealed_name: None,
    }];
    let fork = wire::AccountLink {
        add,
        ..thief.account_link()
    }
    .sign(&thief.device.signing);
    world.tamper(
        "UPDATE account_links SET link = ? WHERE account = @ben AND position = 2",
        &[&fork.encode_to_vec()],
    );

    assert!(ana.contact("ben").await.unwrap().is_changed);
    assert_eq!(
        refusal(ana.send("@ben", "after").await),
        ErrorKind::KeyChanged
    );
    assert_eq!(refusal(ana.trust_contact("ben").await), ErrorKind::Tampered);
}

#[tokio::test]
async fn the_server_swaps_an_epoch_key() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let direct = ben.send("@ana", "hello").await.unwrap().conversation;
    let (his, known) = (
        Thief::of(&world, &ben).await,
        EpochKey::new(Secret::random()),
    );
    let epoch = link_hash(&world.records("SELECT record FROM messages WHERE seq = 1")[0]);
    let forger = HolderKey {
        id: ben.device(),
        ..HolderKey::new(&Secret::random(), wire::HolderKind::Device)
    };
    let forged = known.box_to(
        (direct, epoch),
        &his.accounts[&ana.account()],
        (ben.account(), &forger),
    );
    world.tamper(
        "UPDATE epoch_boxes SET box = ? WHERE account = @ana",
        &[&forged.encode_to_vec()],
    );
    assert_eq!(ana.reads("@ben").await, ["<no_key>"]);
    ana.tells("@ben", "under a key of my own").await;
    assert_eq!(
        (ana.is_told().await, world.count("conversation_links")),
        (vec![NoticeKind::Tampering], 2)
    );
}

#[tokio::test]
async fn the_server_swaps_keys_during_device_linking() {
    let (world, [ana]) = World::with(["ana"]).await;
    let (liar, folder, its_folder) = (
        Liar::to(&world, &ana).await,
        Phone::blank_folder(),
        Phone::blank_folder(),
    );
    let _its_own = DeviceLink::start(its_folder.options(), &world.url, "laptop")
        .await
        .unwrap();
    let its_offer = world
        .query::<Vec<u8>>("SELECT sealed FROM link_steps", &[])
        .remove(0);
    let link = DeviceLink::start(folder.options(), &liar.url, "laptop")
        .await
        .unwrap();
    let offer = its_offer.clone();
    liar.rewrite(move |_: &wire::GetLinkStep, step| step.sealed = Some(offer.clone().into()));
    assert_eq!(
        refusal(ana.approval(&link.code()).await),
        ErrorKind::Tampered
    );
    // The other way: it cannot grant the newcomer an account of its own.
    assert_eq!(refusal(link.finish().await), ErrorKind::Tampered);
    assert_eq!(
        (world.count("account_links"), world.count("person_boxes")),
        (1, 2)
    );
}

#[tokio::test]
async fn the_server_does_not_store_a_new_envelope() {
    let world = World::new().await;
    let liar = Liar::before(&world).await;
    liar.rewrite(|_: &FindEscrow, reply| reply.escrow = wire::Signed::default());
    assert_eq!(
        refusal(world.sign_up(SignUp::new(&liar.url, "ana")).await),
        ErrorKind::Tampered
    );
}

#[tokio::test]
async fn the_server_moves_a_code_to_a_branch_from_before_a_removal() {
    let (world, [ana]) = World::with(["ana"]).await;
    let stolen = world.link(&ana, "stolen").await;
    let thief = Thief::of(&world, &stolen).await;
    ana.remove_device(stolen.device()).await.unwrap();
    ana.change_recovery(RecoveryChange::NewCode, Some(&ana.secret()))
        .await
        .unwrap();
    let code =
        RecoverySecret::code(&ana.unsaved_code().await.unwrap().unwrap().expose_secret()).unwrap();

    let real = world.records("SELECT link FROM account_links WHERE position = 3")[0]
        .unverified()
        .unwrap();
    let AccountLink {
        add,
        remove,
        generation,
        ..
    } = real;
    let mut link = AccountLink {
        add,
        remove,
        generation,
        ..thief.account_link()
    };
    let change = heirloom_protocol::account::guarded_change(thief.own_chain(), &link)
        .unwrap()
        .unwrap();
    link.release = Some(
        Release {
            change,
            released_at: 0,
        }
        .sign(&thief.device.signing),
    );
    let (liar, forged) = (Liar::before(&world).await, link.sign(&thief.device.signing));
    liar.rewrite(move |_: &FindEscrow, reply| {
        drop(reply.state.links.links.splice(2.., [forged.clone()]))
    });
    let refused = world
        .begin_restore(Restore::new(&liar.url, code))
        .await
        .err()
        .unwrap();
    assert!(refused.to_string().contains("older chain"), "{refused}");
}
