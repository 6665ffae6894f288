//! Prints `docs/vectors.json`. Sealings are random, so each run gives other vectors that are just
//! as valid.

use heirloom_client_core::hazmat::{EpochKey, HolderKey, PersonKey};
use heirloom_escrow::{Contents, RecoveryCode, RecoverySeed};
use heirloom_protocol::{
    Hash, MessageId, Record, VERSION,
    account::AccountChain,
    conversation::{direct_id, link_hash},
    crypto::Secret,
    message,
    wire::*,
};
use prost::Message;
use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (code, seed) = (RecoveryCode::generate(), RecoverySeed::generate());
    let (holder, device) = (
        HolderKey::new(seed.secret(), HolderKind::Code),
        HolderKey::new(&Secret::random(), HolderKind::Device),
    );
    let (person, epoch_key) = (
        PersonKey::new(Secret::random()),
        EpochKey::new(Secret::random()),
    );
    let added = |key: &HolderKey| NewHolder {
        enrolment: key.founding_enrolment(device.id),
        sealed_name: None,
    };
    let account_link = AccountLink {
        version: VERSION,
        founding: Some(Founding {
            name: "ana".into(),
            server: Hash::random(),
        }),
        signer: device.id,
        add: vec![added(&device), added(&holder)],
        generation: Some(person.generation(Hash::default(), &[])),
        ..AccountLink::default()
    };
    let account_link = account_link.sign(&device.signing);
    let chain = AccountChain::start(&account_link)?;
    let (account, head) = (chain.id(), chain.head());
    let person_box = person.box_to(
        account,
        head.hash,
        chain.holder(holder.id).ok_or("no holder")?,
        &device,
    );

    let conversation = direct_id(account, account);
    let link = ConversationLink {
        version: VERSION,
        conversation: Some(conversation),
        account,
        device: device.id,
        set: vec![Member {
            account,
            role: Role::Member.into(),
            head,
        }],
        commitment: Some(epoch_key.commitment(Hash::default())),
        ..ConversationLink::default()
    };
    let link = link.sign(&device.signing);
    let (epoch, hash_before) = (
        link_hash(&link),
        message::hash_before_first_row(conversation),
    );
    let first = Row {
        seq: 1,
        accepted_at: 1_800_000_000_000_000,
        hash_before,
        is_link: true,
        record: link,
        ..Row::default()
    };
    let checkpoint = Checkpoint {
        seq: 1,
        hash: first.hash_after(),
        verified_from: 1,
    };
    let header = Header {
        version: VERSION,
        conversation,
        epoch,
        account,
        device: device.id,
        id: MessageId::random(),
        checkpoint,
        ..Header::default()
    };
    let text = "the key is under the mat 🔑";
    let sealed = epoch_key.seal_message(
        header,
        &Body {
            content: Some(body::Content::Text(text.into())),
            ..Body::default()
        },
        &device,
    );
    let message_key = epoch_key.message_key(&sealed.header.unverified()?);
    let (accepted_at, hash_before) = (first.accepted_at + 1, first.hash_after());
    let second = Row {
        seq: 2,
        accepted_at,
        hash_before,
        record: sealed.header,
        body: Some(sealed.body),
        ..Row::default()
    };

    let (keys, seed_hex) = (code.stretch()?, hex::encode(seed.secret().expose_secret()));
    let vectors = json!({
        "about": "One note to self, from the recovery code to its text. Bytes are in hex; see protocol.md. The keys are throwaways.",
        "given": {
            "recovery_code": *code.expose_secret(),
            "envelope": hex::encode(keys.wrapping_key.seal(&Contents::new(seed, account, head))),
            "account_link": hex::encode(account_link.encode_to_vec()),
            "person_box": hex::encode(person_box.encode_to_vec()),
            "epoch_box": hex::encode(epoch_key.box_to((conversation, epoch), &chain, (account, &device)).encode_to_vec()),
            "rows": [hex::encode(first.encode_to_vec()), hex::encode(second.encode_to_vec())],
            "once_scope": "@ana",
            "once_key": "first",
        },
        "expected": {
            "lookup": keys.lookup.to_string(),
            "recovery_seed": seed_hex,
            "holder_id": holder.id.to_string(),
            "account": account.to_string(),
            "person_key": hex::encode(person.secret().expose_secret()),
            "conversation": conversation.to_string(),
            "epoch": epoch.to_string(),
            "epoch_key": hex::encode(epoch_key.secret().expose_secret()),
            "message_key": hex::encode(message_key.expose_secret()),
            "text": text,
            "hash_after_rows": second.hash_after().to_string(),
            "once_id": person.once_id(b"@ana", "first").to_string(),
        },
    });
    println!("{vectors:#}");
    Ok(())
}
