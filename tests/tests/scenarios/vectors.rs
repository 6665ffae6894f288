use std::sync::Arc;

use heirloom_client_core::{
    RecoveryCode,
    hazmat::{EpochKey, HolderKey, PersonKey},
};
use heirloom_escrow::{ClaimCode, Share, SharedSecret};
use heirloom_protocol::{
    Invalid,
    account::AccountChain,
    conversation::{ConversationChain, direct_id},
    crypto::Secret,
    labels, message,
    wire::{Escrow, HolderKind, Row, Signed, body::Content},
};
use heirloom_tests::{judge_refused, refused_records};
use prost::Message;
use serde_json::{Value, json};

/// Also the known-answer test of the X-Wing boxes, whose suite is still a draft.
#[test]
fn the_committed_vectors_open_to_the_committed_values() {
    let vectors: Value = serde_json::from_str(include_str!("../../../docs/vectors.json")).unwrap();
    let given = &vectors["given"];
    let bytes = |value: &Value| bytes::Bytes::from(hex::decode(value.as_str().unwrap()).unwrap());
    let signed = |name: &str| Signed::decode(bytes(&given[name])).unwrap();
    let keys = RecoveryCode::read(given["recovery_code"].as_str().unwrap())
        .unwrap()
        .code
        .stretch()
        .unwrap();
    let contents = keys.wrapping_key.open(&bytes(&given["envelope"])).unwrap();
    let holder = HolderKey::new(contents.seed.secret(), HolderKind::Code);
    let own = Arc::new(AccountChain::verify(contents.account, &[signed("account_link")]).unwrap());
    let person = PersonKey::unbox(
        &own.check_person_box(&signed("person_box")).unwrap(),
        &holder,
        own.current_generation(),
    )
    .unwrap();

    let rows = [0, 1].map(|at| Row::decode(bytes(&given["rows"][at])).unwrap());
    let (mut chain, accounts) = (
        ConversationChain::new(direct_id(own.id(), own.id())),
        [(own.id(), own.clone())].into(),
    );
    let epoch = chain.extend(&rows[0].record, 1, &accounts).unwrap().clone();
    let key = EpochKey::unbox(
        &chain.check_box(&signed("epoch_box"), &accounts).unwrap(),
        &person,
        &epoch,
    )
    .unwrap();
    let header = message::verify(&rows[1].record, 2, &chain, &own)
        .unwrap()
        .header()
        .clone();
    let Some(Content::Text(text)) =
        message::open_body(&key.message_key(&header), &header, rows[1].body())
            .unwrap()
            .content
    else {
        panic!()
    };
    let computed = json!({
        "lookup": keys.lookup.to_string(),
        "recovery_seed": hex::encode(contents.seed.secret().expose_secret()),
        "holder_id": holder.id.to_string(),
        "account": own.id().to_string(),
        "person_key": hex::encode(person.secret().expose_secret()),
        "conversation": chain.id().to_string(),
        "epoch": epoch.id.to_string(),
        "epoch_key": hex::encode(key.secret().expose_secret()),
        "message_key": hex::encode(key.message_key(&header).expose_secret()),
        "text": text,
        "hash_after_rows": rows[1].hash_after().to_string(),
        "once_id": person.once_id(given["once_scope"].as_str().unwrap().as_bytes(), given["once_key"].as_str().unwrap()).to_string(),
    });
    assert_eq!(computed, vectors["expected"]);
}

#[test]
fn any_two_of_the_committed_shares_open_to_the_committed_values() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/share-vectors.json");
    let vectors: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let given = &vectors["given"];
    let bytes = |value: &Value| hex::decode(value.as_str().unwrap()).unwrap();
    let signed = |value: &Value| Signed::decode(&bytes(value)[..]).unwrap();
    let mut chain = AccountChain::start(&signed(&given["account_links"][0])).unwrap();
    chain.extend(&signed(&given["account_links"][1])).unwrap();
    let set = chain.recovery_method(HolderKind::Guardians).unwrap();
    let escrow = signed(&given["escrow"]).unverified::<Escrow>().unwrap();
    let shares = [0, 1, 2].map(|at| {
        Share::read(given["shares"][at].as_str().unwrap())
            .unwrap()
            .share
    });

    let context = [escrow.account.as_ref(), escrow.holder.as_ref()];
    let sealed_part = &escrow.shares.as_ref().unwrap().sealed_part;
    let server_seed = Secret::from_slice(&bytes(&given["server_seed"])).unwrap();
    let part = server_seed
        .derive(labels::KEY_SERVER_PART, &[])
        .open(labels::SEAL_SERVER_PART, &context, sealed_part)
        .unwrap();
    let part = Secret::from_slice(&part).unwrap();
    for pair in [[0, 1], [0, 2], [2, 1]] {
        let secret =
            SharedSecret::join(chain.id(), set, &pair.map(|at| shares[at].clone())).unwrap();
        let seed = secret
            .wrapping_key(&part)
            .open(&escrow.envelope)
            .unwrap()
            .seed;
        let computed = json!({
            "lookups": shares.each_ref().map(|share| share.lookup().to_string()),
            "claim_key": hex::encode(secret.claim_key().verifying_key().as_bytes()),
            "server_part": hex::encode(part.expose_secret()),
            "recovery_seed": hex::encode(seed.secret().expose_secret()),
            "holder_id": HolderKey::new(seed.secret(), set.kind).id.to_string(),
            "link_code": ClaimCode(given["device"].as_str().unwrap().parse().unwrap()).to_string(),
        });
        assert_eq!(computed, vectors["expected"]);
    }
}

#[test]
fn the_specification_names_every_route_and_label_that_a_client_uses() {
    let specification = include_str!("../../../docs/protocol.md");
    let for_one_machine = [
        "invite",
        "device-key",
        "challenge",
        "token",
        "passphrase-state",
        "server-check",
        "server-ticket",
        "server-release",
        "server-push",
        "server-address",
        "wake-up",
    ];
    for (path, _) in heirloom_protocol::routes::ALL {
        assert!(
            specification.contains(&format!("| `{}` |", path.trim_start_matches("v1/"))),
            "{path}"
        );
    }
    for label in labels::ALL {
        let purpose = str::from_utf8(label.as_bytes())
            .unwrap()
            .trim_end_matches('\0')
            .rsplit('/')
            .next()
            .unwrap();
        assert!(
            specification.contains(purpose) || for_one_machine.contains(&purpose),
            "{purpose}"
        );
    }
}

#[test]
fn each_chain_rule_has_a_committed_record_that_is_refused() {
    for file in [
        serde_json::from_str(include_str!("../../../docs/refused.json")).unwrap(),
        refused_records(),
    ] {
        let mut rules = Vec::new();
        for case in file["cases"].as_array().unwrap() {
            let verdict = judge_refused(&file, case);
            println!("{} {}: {verdict:?}", case["rule"], case["breaks"]);
            assert!(
                verdict.is_err_and(|invalid| invalid != Invalid::BadSignature),
                "{}",
                case["breaks"]
            );
            rules.push(case["rule"].as_str().unwrap().to_owned());
        }
        rules.dedup();
        let specified = include_str!("../../../docs/protocol.md")
            .lines()
            .filter_map(|line| line.strip_prefix("- **")?.split_once(".**"));
        let mut specified: Vec<_> = specified
            .map(|(rule, _)| rule)
            // C14 makes no link invalid, so there is no record to refuse.
            .filter(|rule| rule.starts_with(['A', 'C']) && *rule != "C14")
            .collect();
        specified.sort_by_key(|rule| (rule.starts_with('C'), rule[1..].parse::<u8>().unwrap()));
        assert_eq!(rules, specified);
    }
}
