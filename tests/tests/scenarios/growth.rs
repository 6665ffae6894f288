//! How much one account can make the server and others hold, and that filling its room locks nobody
//! out.

use heirloom_client_core::{
    ConversationId, ErrorKind, GroupChange, RecoveryChange, SignUp,
    hazmat::{EpochKey, PersonKey},
};
use heirloom_protocol::{
    Hash,
    account::{self, AccountChain},
    conversation,
    crypto::Secret,
    limits,
    wire::*,
};
use heirloom_tests::{Api, Phone, Thief, World, refusal};

use crate::limits::signed_at_length;

/// Offers links until `room` is full to the byte. `extend` takes a link's length.
async fn fill(mut room: usize, mut extend: impl AsyncFnMut(usize) -> Result<(), RefusalCode>) {
    assert_eq!(
        extend(limits::LINK_BYTES + 1).await,
        Err(RefusalCode::TooLarge)
    );
    while room > limits::LINK_BYTES {
        extend(limits::LINK_BYTES).await.unwrap();
        room -= limits::LINK_BYTES;
    }
    assert_eq!(
        (extend(room + 1).await, extend(room).await),
        (Err(RefusalCode::TooLarge), Ok(()))
    );
}

async fn fill_a_group(world: &World, phone: &Phone, group: ConversationId) {
    let links = world.records("SELECT record FROM messages WHERE id IS NULL");
    let is_its_own = |signed: &&Signed| {
        signed.unverified::<ConversationLink>().unwrap().device == phone.device()
    };
    let used: usize = links
        .iter()
        .filter(is_its_own)
        .map(|signed| signed.payload.len())
        .sum();
    fill(limits::LINK_BYTES_PER_SIGNER - used, async |length| {
        let (thief, key) = (
            Thief::of(world, phone).await,
            EpochKey::new(Secret::random()),
        );
        let link = signed_at_length(&thief.conversation_link(group, &key), length, &thief);
        let (place, signer) = (
            (group, conversation::link_hash(&link)),
            (thief.account, &*thief.device),
        );
        let boxes = thief
            .accounts
            .values()
            .map(|member| key.box_to(place, member, signer))
            .collect();
        thief
            .call(&ExtendConversation { link, boxes })
            .await
            .map(drop)
    })
    .await;
}

async fn fill_the_account(world: &World, phone: &Phone) {
    let used: usize = world
        .records("SELECT link FROM account_links")
        .iter()
        .map(|link| link.payload.len())
        .sum();
    let thief = Thief::of(world, phone).await;
    let mut chain = AccountChain::clone(thief.own_chain());
    fill(limits::LINK_BYTES_PER_SIGNER - used, async |length| {
        let (key, previous) = (PersonKey::new(Secret::random()), chain.head().hash);
        let (position, generation) = (chain.length(), Some(key.generation(previous, &[])));
        let link = AccountLink {
            position,
            previous: Some(previous),
            generation,
            ..thief.account_link()
        };
        let link = signed_at_length(&link, length, &thief);
        let boxed = |holder| {
            key.box_to(
                thief.account,
                account::link_hash(&link),
                holder,
                &thief.device,
            )
        };
        let boxes = chain.active_holders().map(boxed).collect();
        thief
            .call(&ExtendAccount {
                link: link.clone(),
                boxes,
                ..ExtendAccount::default()
            })
            .await?;
        chain.extend(&link).map_err(|_| RefusalCode::InvalidRecord)
    })
    .await;
}

#[tokio::test]
async fn a_member_who_fills_their_part_of_a_chain_holds_up_nobody_else_and_can_leave() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    fill_a_group(&world, &ben, group).await;
    ana.catch_up().await.unwrap();
    ana.change_group(group, GroupChange::Rename("Full".into()))
        .await
        .unwrap();
    ben.change_group(group, GroupChange::Leave).await.unwrap();
}

#[tokio::test]
async fn the_room_that_a_thief_used_in_a_chat_comes_back_with_a_restore_but_not_for_ever() {
    let (world, [mut ana]) = World::with(["ana"]).await;
    let (group, code) = (ana.founds("Club", &["ana"]).await, ana.code.clone());
    for _ in 0..limits::LINK_BYTES_PER_MEMBER / limits::LINK_BYTES_PER_SIGNER {
        fill_a_group(&world, &ana, group).await;
        ana = world
            .begin_restore(world.by_code(&code).remove_others())
            .await
            .unwrap();
    }
    let error = ana
        .change_group(group, GroupChange::Rename("More".into()))
        .await
        .unwrap_err();
    assert!(error.kind() == ErrorKind::TooLarge && error.to_string().contains("used up its room"));
}

#[tokio::test]
async fn a_thief_who_fills_an_accounts_chain_cannot_keep_out_its_owner() {
    let (world, [ana]) = World::with(["ana"]).await;
    fill_the_account(&world, &ana).await;
    let owner = world
        .begin_restore(world.by_code(&ana.code).remove_others())
        .await
        .unwrap();
    let laptop = world.link(&owner, "laptop").await;
    assert_eq!(laptop.devices().await.unwrap().len(), 2);
}

#[tokio::test]
async fn an_owner_with_no_recovery_can_remove_a_thief_who_filled_the_chain_and_then_make_a_code() {
    let world = World::new().await;
    let ana = world
        .sign_up(SignUp::new(&world.url, "ana").without_code())
        .await
        .unwrap();
    let stolen = world.link(&ana, "laptop").await;
    fill_the_account(&world, &stolen).await;
    ana.remove_device(stolen.device()).await.unwrap();
    ana.change_recovery(RecoveryChange::NewCode, None)
        .await
        .unwrap();
    let code = ana.unsaved_code().await.unwrap().unwrap().expose_secret();
    assert_eq!(
        world
            .begin_restore(world.by_code(&code))
            .await
            .unwrap()
            .devices()
            .await
            .unwrap()
            .len(),
        2
    );
}

#[tokio::test]
async fn one_account_puts_another_into_only_so_many_chats() {
    let (world, [ana, ben, _]) = World::with(["ana", "ben", "cai"]).await;
    ana.founds("First", &["ben"]).await;
    world.tamper(
        "UPDATE additions SET times = times + ?",
        &[&(limits::ADDITIONS - 2)],
    );
    ana.founds("Last", &["ben"]).await;
    assert_eq!(
        refusal(ana.create_group("More", &["ben"]).await),
        ErrorKind::TooLarge
    );
    ana.founds("Others", &["cai"]).await;
    ben.founds("Back", &["ana"]).await;
}

#[tokio::test]
async fn strangers_who_fill_the_places_for_linking_push_out_only_the_oldest() {
    let (world, [ana]) = (World::on_sqlite().await).and(["ana"]).await;
    let step = PutLinkStep {
        channel: Hash::random(),
        ..PutLinkStep::default()
    };
    Api::at(&world.url).call(&step).await.unwrap();
    let sql = "WITH RECURSIVE flood (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM flood WHERE n < 19999)
               INSERT INTO link_steps SELECT RANDOMBLOB(32), 0, sealed, expires_at + n FROM flood, link_steps";
    world.tamper(sql, &[]);
    world.link(&ana, "laptop").await;
    let oldest = Api::at(&world.url)
        .call(&GetLinkStep {
            channel: step.channel,
            step: 0,
        })
        .await;
    assert_eq!(
        (oldest.err(), world.count("link_steps WHERE step = 0")),
        (Some(RefusalCode::NotFound), 20_000)
    );
}
