//! `docs/refused.json`: for each rule of the two chains, a correctly signed record that breaks it.

mod accounts;
mod conversations;

use bytes::Bytes;
use heirloom_protocol::{
    Invalid,
    account::AccountChain,
    conversation::{Accounts, ConversationChain, link_hash},
    wire::{Row, Signed},
};
use prost::Message;
use serde_json::{Value, json};

use accounts::Person;

fn in_hex(record: &impl Message) -> String {
    hex::encode(record.encode_to_vec())
}

fn case(rule: &str, of: &str, breaks: &str, accepted: &[impl Message], refused: String) -> Value {
    let accepted = Vec::from_iter(accepted.iter().map(in_hex));
    json!({"rule": rule, "of": of, "breaks": breaks, "accepted": accepted, "refused": refused})
}

/// Keys are random, so each call gives other records that are just as good.
pub fn refused_records() -> Value {
    let people = ["ana", "ben", "cai", "dee"].map(Person::found);
    let (rows, conversation_cases) = conversations::cases(&people);
    let links_in_hex = |person: &Person| Vec::from_iter(person.links.iter().map(in_hex));
    json!({
        "about": "Records that must be refused. See the last section of protocol.md. \
            The keys are throwaways.",
        "accounts": Vec::from_iter(people.iter().map(links_in_hex)),
        "rows": Vec::from_iter(rows.iter().map(in_hex)),
        "cases": ([accounts::cases(&people[0]), conversation_cases].concat()),
    })
}

fn decode<M: Message + Default>(value: &Value) -> M {
    M::decode(Bytes::from(hex::decode(value.as_str().unwrap()).unwrap())).unwrap()
}

fn decode_all<M: Message + Default>(list: &Value) -> Vec<M> {
    list.as_array().unwrap().iter().map(decode).collect()
}

/// Why the real chains refuse one case of the file. It panics if they refuse anything before it.
pub fn judge_refused(file: &Value, case: &Value) -> Result<(), Invalid> {
    let chain_of = |links: &[Signed]| {
        let mut chain = AccountChain::start(&links[0]).unwrap();
        links[1..]
            .iter()
            .for_each(|link| chain.extend(link).unwrap());
        chain
    };
    let first_account = || {
        chain_of(
            &[
                decode_all(&file["accounts"][0]),
                decode_all(&case["accepted"]),
            ]
            .concat(),
        )
    };
    let chains = file["accounts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|links| chain_of(&decode_all(links)));
    let accounts: Accounts = chains.map(|chain| (chain.id(), chain.into())).collect();
    let group_with = |accepted: Vec<Row>| {
        let refused: Row = decode(&case["refused"]);
        let mut chain =
            ConversationChain::new(link_hash(&accepted.first().unwrap_or(&refused).record).into());
        for row in &accepted {
            chain.extend(&row.record, row.seq, &accounts).unwrap();
        }
        chain
            .extend(&refused.record, refused.seq, &accounts)
            .map(drop)
    };
    match case["of"].as_str().unwrap() {
        "new account" => AccountChain::start(&decode(&case["refused"])).map(drop),
        "account" => first_account().extend(&decode(&case["refused"])),
        "generation" if case["refused"] == first_account().current_generation().id.to_string() => {
            Ok(())
        }
        "generation" => Err(Invalid::Rule("another generation is current")),
        "new conversation" => group_with(Vec::new()),
        _ => group_with([decode_all(&file["rows"]), decode_all(&case["accepted"])].concat()),
    }
}
