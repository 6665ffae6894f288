//! Each byte of each record is flipped in turn, and the check that a client runs on it must notice.

use heirloom_client_core::{
    RecoveryCode,
    hazmat::{EpochKey, PersonKey},
};
use heirloom_protocol::{
    account::AccountChain,
    conversation::ConversationChain,
    message,
    wire::{Escrow, Signed},
};
use heirloom_tests::*;

#[track_caller]
fn every_byte_matters(bytes: &[u8], passes: impl Fn(Vec<u8>) -> bool) {
    assert!(passes(bytes.to_vec()));
    for at in 0..bytes.len() {
        let mut flipped = bytes.to_vec();
        flipped[at] ^= 1 << (at % 8);
        assert!(!passes(flipped), "byte {at}");
    }
}

#[track_caller]
fn every_signed_byte_matters(signed: &Signed, passes: impl Fn(&Signed) -> bool) {
    every_byte_matters(&signed.payload, |payload| {
        passes(&Signed {
            payload: payload.into(),
            ..signed.clone()
        })
    });
    every_byte_matters(&signed.signature, |signature| {
        passes(&Signed {
            signature: signature.into(),
            ..signed.clone()
        })
    });
}

#[tokio::test]
async fn flipping_any_byte_of_an_envelope_link_box_or_message_is_caught() {
    let (world, [ana]) = World::with(["ana"]).await;
    world.link(&ana, "laptop").await;
    let group = ana.founds("Notes", &[]).await;
    ana.tells(group, "hello").await;
    let keys = Thief::of(&world, &ana).await;
    let (own, chain) = (keys.own_chain(), &keys.conversations[&group]);

    let escrow = world.records("SELECT escrow FROM escrows").remove(0);
    let wrapping_key = RecoveryCode::read(&ana.code)
        .unwrap()
        .code
        .stretch()
        .unwrap()
        .wrapping_key;
    every_byte_matters(
        &escrow.unverified::<Escrow>().unwrap().envelope,
        |envelope| wrapping_key.open(&envelope).is_ok(),
    );
    every_signed_byte_matters(&escrow, |it| own.check_escrow(it).is_ok());

    let links = world.records("SELECT link FROM account_links ORDER BY position");
    every_signed_byte_matters(&links[0], |it| {
        AccountChain::verify(own.id(), std::slice::from_ref(it)).is_ok()
    });
    let first = AccountChain::start(&links[0]).unwrap();
    every_signed_byte_matters(&links[1], |it| first.clone().extend(it).is_ok());
    let rows = world.records("SELECT record FROM messages ORDER BY seq");
    every_signed_byte_matters(&rows[0], |it| {
        ConversationChain::new(group)
            .extend(it, 1, &keys.accounts)
            .is_ok()
    });

    let person_box = world
        .records("SELECT box FROM person_boxes")
        .into_iter()
        .find(|it| {
            it.unverified::<heirloom_protocol::wire::PersonBox>()
                .unwrap()
                .recipient
                == ana.device()
        })
        .unwrap();
    let unbox = |it: &Signed| {
        PersonKey::unbox(
            &*own.check_person_box(it).ok()?,
            &keys.device,
            own.current_generation(),
        )
    };
    every_signed_byte_matters(&person_box, |it| unbox(it).is_some());
    let person = unbox(&person_box).unwrap();
    every_signed_byte_matters(&world.records("SELECT box FROM epoch_boxes")[0], |it| {
        chain
            .check_box(it, &keys.accounts)
            .is_ok_and(|it| EpochKey::unbox(&it, &person, chain.current().unwrap()).is_some())
    });

    every_signed_byte_matters(&rows[1], |it| message::verify(it, 2, chain, own).is_ok());
    let (verified, body) = (
        message::verify(&rows[1], 2, chain, own).unwrap(),
        world.query::<Vec<u8>>("SELECT body FROM messages WHERE seq = 2", &[]),
    );
    every_byte_matters(&body[0], |body| verified.check_body(&body).is_ok());
}
