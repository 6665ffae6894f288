//! Accounts, links and messages with just enough in them for a store, which checks no signature.

use heirloom_protocol::{
    MessageId, Record, VERSION,
    account::{AccountChain, KEM_KEY_BYTES, holder_id},
    crypto::{Secret, SigningKey},
    message,
};

use crate::store::*;

/// Two openings of one database.
pub(super) type Nodes<'a> = [&'a dyn Store; 2];

pub(super) fn founding(name: &str) -> AccountExtension {
    let key = device_key();
    let kem_key = bytes::Bytes::from(vec![0; KEM_KEY_BYTES]);
    let signing_key = key.verifying_key().as_bytes().to_vec().into();
    let keys = HolderKeys {
        kind: HolderKind::Device.into(),
        signing_key,
        kem_key: kem_key.clone(),
    };
    let signer = holder_id(&keys);
    let enrolment = Enrolment {
        shares: None,
        keys,
        account: None,
        founder: Some(signer),
    }
    .sign(&key);
    let link = AccountLink {
        version: VERSION,
        founding: Some(Founding {
            name: name.into(),
            server: Hash::default(),
        }),
        signer,
        created_at: fastrand::i64(..),
        add: vec![NewHolder {
            enrolment,
            sealed_name: None,
        }],
        generation: Some(Generation {
            kem_key,
            ..Default::default()
        }),
        ..Default::default()
    };
    let link = link.sign(&key);
    let chain = AccountChain::start(&link).unwrap();
    AccountExtension::new(chain, vec![link])
}

pub(super) async fn people(store: &dyn Store, count: usize) -> Vec<Caller> {
    let mut callers = Vec::new();
    for _ in 0..count {
        let founding = founding(&format!("person{}", fastrand::u64(..)));
        store.extend_account(&founding).await.unwrap();
        let device = founding.chain.links()[0].signer;
        callers.push(
            store
                .standing(founding.chain.id(), device)
                .await
                .unwrap()
                .unwrap()
                .caller,
        );
    }
    callers
}

pub(super) fn link(
    conversation: ConversationId,
    position: u32,
    members: &[Caller],
    leaving: &[Caller],
) -> ConversationExtension {
    ConversationExtension {
        conversation,
        is_direct: false,
        epoch: Hash::from_bytes([position as u8; 32]),
        position,
        has_key: true,
        is_resumed: false,
        link: Signed::default(),
        pins: members.iter().map(|member| (member.account, 0)).collect(),
        leaving: leaving.iter().map(|member| member.account).collect(),
        boxes: members
            .iter()
            .map(|member| box_for(member.account))
            .collect(),
        widened: Vec::new(),
    }
}

fn box_for(recipient: AccountId) -> Verified<EpochBox> {
    let key = device_key();
    let sealed = EpochBox {
        recipient,
        ..Default::default()
    };
    sealed.sign(&key).verify(&key.verifying_key()).unwrap()
}

pub(super) async fn group(store: &dyn Store, size: usize) -> (ConversationId, Vec<Caller>) {
    let (id, members) = (ConversationId::random(), people(store, size).await);
    store
        .extend_conversation(members[0], &link(id, 0, &members, &[]))
        .await
        .unwrap();
    (id, members)
}

pub(super) fn header(conversation: ConversationId, from: Caller, epoch: u8) -> Header {
    let (account, device, salt) = (
        from.account,
        from.holder,
        vec![0; message::SALT_BYTES].into(),
    );
    let (epoch, id, body_hash) = (
        Hash::from_bytes([epoch; 32]),
        MessageId::random(),
        message::body_hash(b"body"),
    );
    Header {
        version: VERSION,
        conversation,
        epoch,
        account,
        device,
        id,
        salt,
        body_hash,
        ..Default::default()
    }
}

pub(super) async fn send(
    store: &dyn Store,
    from: Caller,
    headers: &[&Header],
) -> Result<Vec<u64>, RefusalCode> {
    let key = device_key();
    let messages = headers.iter().map(|header| SealedMessage {
        header: header.sign(&key),
        body: "body".into(),
    });
    let batch = accept::UnverifiedBatch::read(
        from,
        Batch {
            messages: messages.collect(),
        },
    )
    .unwrap();
    let sender = if batch.has_deletions() {
        Some(chain(store, from).await)
    } else {
        None
    };
    let batch = batch.verify_deletions(sender.as_ref()).unwrap();
    let result = store.accept(from, vec![batch]).await.unwrap().remove(0);
    result.refusal.map_or(
        Ok(result.receipts.iter().map(|receipt| receipt.seq).collect()),
        |it| Err(it.code()),
    )
}

pub(super) async fn entries(store: &dyn Store, of: Caller) -> Vec<Entry> {
    store
        .log(of, Cursor::default(), &mut Budget::page())
        .await
        .unwrap()
        .entries
}

/// Every account's device has it.
fn device_key() -> SigningKey {
    SigningKey::new(&Secret::filled(|bytes| bytes.fill(7)))
}

async fn chain(store: &dyn Store, of: Caller) -> AccountChain {
    AccountChain::reload(&store.account_records(of.account).await.unwrap().links).unwrap()
}

/// The second link of an account, which changes its person key.
pub(super) async fn rotation(store: &dyn Store, of: Caller) -> AccountExtension {
    let mut chain = chain(store, of).await;
    let link = AccountLink {
        version: VERSION,
        position: 1,
        account: Some(of.account),
        previous: Some(chain.head().hash),
        signer: of.holder,
        generation: Some(Generation {
            kem_key: vec![1; KEM_KEY_BYTES].into(),
            ..Default::default()
        }),
        ..Default::default()
    };
    let link = link.sign(&device_key());
    chain.extend(&link).unwrap();
    AccountExtension::new(chain, vec![link])
}
