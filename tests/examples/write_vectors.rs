//! Prints `docs/vectors.json`, or with the argument `shares` `docs/share-vectors.json`. Sealings
//! are random, so each run gives other vectors that are just as valid.

use heirloom_client_core::hazmat::{EpochKey, HolderKey, PersonKey};
use heirloom_escrow::{ClaimCode, Contents, RecoveryCode, RecoverySeed, SharedSecret};
use heirloom_protocol::{
    ACCOUNT_LINK_VERSION_2, Hash, MessageId, Record, VERSION,
    account::AccountChain,
    conversation::{direct_id, link_hash},
    crypto::Secret,
    labels, message,
    wire::*,
};
use prost::Message;
use serde_json::json;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// `founder` signed the first link of `chain`, which is `first`, and `code` is in it.
fn print_shares(
    first: &Signed,
    mut chain: AccountChain,
    code: &HolderKey,
    founder: &HolderKey,
) -> Outcome {
    let (account, kind) = (chain.id(), HolderKind::Guardians);
    let seed = RecoverySeed::generate();
    let set = HolderKey::new(seed.secret(), kind);
    let dealt = SharedSecret::deal(account, kind, 2, 3, 7 * 86_400)?;
    let link = AccountLink {
        version: ACCOUNT_LINK_VERSION_2,
        position: 1,
        account: Some(account),
        previous: Some(chain.head().hash),
        signer: code.id,
        add: vec![NewHolder {
            enrolment: set.enrolment_with(account, Some(dealt.set.clone())),
            sealed_name: None,
        }],
        ..AccountLink::default()
    };
    let link = link.sign(&code.signing);
    let contents = Contents::new(seed, account, chain.head());
    chain.extend(&link)?;

    let (server_seed, part) = (Secret::random(), Secret::random());
    let context = [account.as_ref(), set.id.as_ref()];
    let sealed_part = server_seed.derive(labels::KEY_SERVER_PART, &[]).seal(
        labels::SEAL_SERVER_PART,
        &context,
        part.expose_secret(),
    );
    let escrow = Escrow {
        account,
        holder: set.id,
        envelope: dealt.secret.wrapping_key(&part).seal(&contents).into(),
        shares: Some(SharesRecord {
            sealed_part: sealed_part.into(),
            boxes: Vec::new(),
        }),
        ..Escrow::default()
    };
    let vectors = json!({
        "about": "Guardians who are two of three sheets, from the shares to the set's seed. Bytes are in hex; see protocol.md. The keys are throwaways.",
        "given": {
            "account_links": [hex::encode(first.encode_to_vec()), hex::encode(link.encode_to_vec())],
            "escrow": hex::encode(escrow.sign(&set.signing).encode_to_vec()),
            "shares": Vec::from_iter(dealt.shares.iter().map(|share| share.expose_secret().to_string())),
            "server_seed": hex::encode(server_seed.expose_secret()),
            "device": founder.id.to_string(),
        },
        "expected": {
            "lookups": Vec::from_iter(dealt.shares.iter().map(|share| share.lookup().to_string())),
            "claim_key": hex::encode(&dealt.set.claim_key),
            "server_part": hex::encode(part.expose_secret()),
            "recovery_seed": hex::encode(contents.seed.secret().expose_secret()),
            "holder_id": set.id.to_string(),
            "link_code": ClaimCode(founder.id).to_string(),
        },
    });
    println!("{vectors:#}");
    Ok(())
}

fn main() -> Outcome {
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
    if std::env::args().nth(1).is_some_and(|it| it == "shares") {
        return print_shares(&account_link, chain, &holder, &device);
    }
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
