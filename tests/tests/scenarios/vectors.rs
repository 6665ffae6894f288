use std::sync::Arc;

use heirloom_client_core::{
    RecoveryCode,
    hazmat::{EpochKey, HolderKey, PersonKey},
};
use heirloom_protocol::{
    Invalid,
    account::AccountChain,
    conversation::{ConversationChain, direct_id},
    labels, message,
    wire::{HolderKind, Row, Signed, body::Content},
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
            .filter(|rule| rule.starts_with(['A', 'C']))
            .collect();
        specified.sort_by_key(|rule| (rule.starts_with('C'), rule[1..].parse::<u8>().unwrap()));
        assert_eq!(rules, specified);
    }
}
