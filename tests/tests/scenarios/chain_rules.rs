//! Correctly signed records that each break one numbered rule of `docs/protocol.md`.

use heirloom_client_core::{
    GroupChange,
    hazmat::{EpochKey, HolderKey, PersonKey},
};
use heirloom_protocol::{
    AccountId, Hash, Invalid,
    Invalid::*,
    Record,
    account::AccountChain,
    conversation::ConversationChain,
    crypto::Secret,
    message,
    wire::{self, AccountLink, ConversationLink, Header, HolderKind, Member, NewHolder, Role},
};
use heirloom_tests::*;

#[tokio::test]
async fn account_links_that_break_a_rule_are_refused() {
    let (world, [ana]) = World::with(["ana"]).await;
    let (laptop, gone) = (
        world.link(&ana, "laptop").await,
        world.link(&ana, "gone").await,
    );
    let removed = Thief::of(&world, &gone).await;
    ana.remove_device(gone.device()).await.unwrap();
    let keys = Thief::of(&world, &ana).await;
    let (own, code) = (
        keys.own_chain(),
        keys.own_chain()
            .recovery_method(HolderKind::Code)
            .unwrap()
            .id,
    );
    let new = |kind, account| {
        vec![NewHolder {
            enrolment: HolderKey::new(&Secret::random(), kind).enrolment(account),
            sealed_name: None,
        }]
    };
    let generation = Some(PersonKey::new(Secret::random()).generation(own.head().hash, &[]));
    let rotation = AccountLink {
        generation,
        ..keys.account_link()
    };
    let judge = |link: AccountLink, signer: &HolderKey| {
        AccountChain::clone(own).extend(&link.sign(&signer.signing))
    };
    let with = |change: &dyn Fn(&mut AccountLink)| {
        let mut link = rotation.clone();
        change(&mut link);
        judge(link, &keys.device)
    };
    assert_eq!(with(&|_| {}), Ok(()));
    assert_eq!(with(&|it| it.version = 3), Err(NewerFormat));
    assert_eq!(
        with(&|it| it.account = Some(AccountId::random())),
        Err(WrongPlace)
    );
    assert_eq!(
        with(&|it| it.previous = Some(Hash::random())),
        Err(OutOfOrder)
    );
    assert_eq!(with(&|it| it.position += 1), Err(OutOfOrder));
    assert_eq!(
        judge(
            AccountLink {
                signer: gone.device(),
                ..rotation.clone()
            },
            &removed.device
        ),
        Err(RemovedSigner)
    );
    assert_eq!(
        with(&|it| it.add = new(HolderKind::Device, AccountId::random())),
        Err(WrongPlace)
    );
    let again = vec![NewHolder {
        enrolment: removed.device.enrolment(own.id()),
        sealed_name: None,
    }];
    assert_eq!(
        with(&|it| it.add = again.clone()),
        Err(Rule("a holder is added once, ever"))
    );
    assert_eq!(
        with(&|it| it.remove = vec![gone.device()]),
        Err(Rule("only an active holder is removed"))
    );
    assert_eq!(
        with(&|it| it.add = new(HolderKind::Code, own.id())),
        Err(Rule("one recovery method of each kind at most"))
    );
    assert_eq!(
        with(&|it| (it.remove, it.generation) = (vec![laptop.device()], None)),
        Err(Rule("a removal starts a generation"))
    );
    assert_eq!(
        with(&|it| it.remove = vec![ana.device()]),
        Err(Rule("a logout does nothing else"))
    );
    assert_eq!(with(&|it| it.remove = vec![code]), Err(NeedsRelease));
    assert_eq!(
        with(&|it| it.add = new(HolderKind::Passphrase, own.id())),
        Err(NeedsRelease)
    );
}

#[tokio::test]
async fn conversation_links_and_messages_that_break_a_rule_are_refused() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let gone = world.link(&ana, "gone").await;
    let group = ana.founds("Club", &["ben", "cai"]).await;
    let (removed, former) = (
        Thief::of(&world, &gone).await,
        Thief::of(&world, &cai).await,
    );
    ana.remove_device(gone.device()).await.unwrap();
    ana.change_group(group, GroupChange::Remove(vec!["cai".into()]))
        .await
        .unwrap();
    let (keys, key) = (
        Thief::of(&world, &ana).await,
        EpochKey::new(Secret::random()),
    );
    let chain = &keys.conversations[&group];
    let by = |signer: &Thief, change: &dyn Fn(&mut ConversationLink)| {
        let mut link = ConversationLink {
            account: signer.account,
            device: signer.device.id,
            ..keys.conversation_link(group, &key)
        };
        change(&mut link);
        ConversationChain::clone(chain)
            .extend(&link.sign(&signer.device.signing), 9, &keys.accounts)
            .map(drop)
    };
    let member = |account, head| {
        vec![Member {
            account,
            role: Role::Admin.into(),
            head,
        }]
    };
    assert_eq!(by(&keys, &|_| {}), Ok(()));
    assert_eq!(
        by(&keys, &|it| it.previous = Some(Hash::random())),
        Err(OutOfOrder)
    );
    assert_eq!(by(&keys, &|it| it.checkpoint = None), Err(OutOfOrder));
    assert_eq!(by(&removed, &|_| {}), Err(RemovedSigner));
    assert_eq!(by(&former, &|_| {}), Err(NotAMember));
    assert_eq!(
        by(&removed, &|it| it.set =
            member(ana.account(), removed.own_chain().head())),
        Err(Rule("a head only advances"))
    );
    assert_eq!(
        by(&keys, &|it| it.set =
            member(ben.account(), wire::Head::default())),
        Err(UnknownHead)
    );
    assert_eq!(
        by(&keys, &|it| it.remove = vec![cai.account()]),
        Err(Rule("only a member is removed"))
    );
    let alive = vec![wire::DeletedAccount {
        account: ben.account(),
        head: keys.accounts[&ben.account()].head(),
    }];
    assert_eq!(
        by(&keys, &|it| it.deleted = alive.clone()),
        Err(Rule("an account that is not deleted stays"))
    );
    assert_eq!(
        by(&keys, &|it| it.remove = vec![ana.account()]),
        Err(Rule("a leave is from a group, and does nothing else"))
    );
    assert_eq!(
        by(&keys, &|it| it.commitment = None),
        Err(Rule("a link commits to a key"))
    );

    let judge = |signer: &Thief, header: Header, seq| -> Result<(), Invalid> {
        let header = Header {
            account: signer.account,
            device: signer.device.id,
            salt: vec![0; 16].into(),
            ..header
        };
        message::verify(
            &header.sign(&signer.device.signing),
            seq,
            chain,
            &keys.accounts[&signer.account],
        )
        .map(drop)
    };
    assert_eq!(judge(&keys, keys.header(group), 4), Ok(()));
    assert_eq!(judge(&keys, keys.header(group), 3), Err(WrongEpoch));
    assert_eq!(judge(&keys, removed.header(group), 4), Err(WrongEpoch));
    assert_eq!(judge(&former, keys.header(group), 4), Err(NotAMember));
    assert_eq!(judge(&removed, keys.header(group), 4), Err(RemovedSigner));
    let deletes = Some(wire::Target {
        author: ben.account(),
        ..Default::default()
    });
    let foreign = Header {
        deletes,
        silent: Some(true),
        ..keys.header(group)
    };
    assert_eq!(
        judge(&keys, foreign, 4),
        Err(Rule("a deletion is silent, and of one's own message"))
    );
}
