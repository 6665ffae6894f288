//! What every store must do. The cases are generic; the macro at the end only lists them for each store.

use std::sync::Arc;

use futures_util::future::join_all;
use heirloom_protocol::{
    MessageId, Record, VERSION,
    account::{AccountChain, KEM_KEY_BYTES, holder_id},
    crypto::{Secret, SigningKey},
    message,
};

use super::*;
use crate::failure::Failure;

pub(super) fn nobody() -> Arc<dyn Observer> {
    Arc::new(crate::live::Sessions::default())
}

fn founding(name: &str) -> AccountExtension {
    let key = SigningKey::new(&Secret::random());
    let kem_key = bytes::Bytes::from(vec![0; KEM_KEY_BYTES]);
    let signing_key = key.verifying_key().as_bytes().to_vec().into();
    let keys = HolderKeys { kind: HolderKind::Device.into(), signing_key, kem_key: kem_key.clone() };
    let signer = holder_id(&keys);
    let enrolment = Enrolment { keys, account: None, founder: Some(signer) }.sign(&key);
    let link = AccountLink {
        version: VERSION,
        founding: Some(Founding { name: name.into(), server: Hash::default() }),
        signer,
        add: vec![NewHolder { enrolment, sealed_name: None }],
        generation: Some(Generation { kem_key, ..Default::default() }),
        ..Default::default()
    };
    let link = link.sign(&key);
    let chain = AccountChain::start(&link).unwrap();
    AccountExtension { chain, link, boxes: Vec::new(), escrows: Vec::new(), invite: None, request: None }
}

async fn people(store: &dyn Store, count: usize) -> Vec<Caller> {
    let mut callers = Vec::new();
    for number in 0..count {
        let founding = founding(&format!("person{number}"));
        store.extend_account(&founding).await.unwrap();
        let device = founding.chain.links()[0].signer;
        callers.push(store.standing(founding.chain.id(), device).await.unwrap().unwrap().caller);
    }
    callers
}

fn link(conversation: ConversationId, position: u32, members: &[Caller], leaving: &[Caller]) -> ConversationExtension {
    ConversationExtension {
        conversation,
        is_direct: false,
        epoch: Hash::from_bytes([position as u8; 32]),
        position,
        has_key: true,
        link: Signed::default(),
        pins: members.iter().map(|member| (member.account, 0)).collect(),
        leaving: leaving.iter().map(|member| member.account).collect(),
        boxes: members.iter().map(|member| (member.account, Signed::default())).collect(),
    }
}

async fn group(store: &dyn Store, size: usize) -> (ConversationId, Vec<Caller>) {
    let (id, members) = (ConversationId::random(), people(store, size).await);
    store.extend_conversation(members[0], &link(id, 0, &members, &[])).await.unwrap();
    (id, members)
}

fn header(conversation: ConversationId, from: Caller, epoch: u8) -> Header {
    let (account, device, salt) = (from.account, from.holder, vec![0; message::SALT_BYTES].into());
    let (epoch, id, body_hash) = (Hash::from_bytes([epoch; 32]), MessageId::random(), message::body_hash(b"body"));
    Header { version: VERSION, conversation, epoch, account, device, id, salt, body_hash, ..Default::default() }
}

async fn send(store: &dyn Store, from: Caller, headers: &[&Header]) -> Result<Vec<u64>, RefusalCode> {
    let key = SigningKey::new(&Secret::random());
    let messages = headers.iter().map(|header| SealedMessage { header: header.sign(&key), body: "body".into() });
    let batch = accept::Batch::read(from, Batch { messages: messages.collect() }).unwrap();
    let result = store.accept(from, vec![batch]).await.unwrap().remove(0);
    result.refusal.map_or(Ok(result.receipts.iter().map(|receipt| receipt.seq).collect()), |it| Err(it.code()))
}

async fn entries(store: &dyn Store, of: Caller) -> Vec<Entry> {
    store.log(of.account, Cursor::default(), &mut Budget::page()).await.unwrap().entries
}

async fn a_message_to_a_group_of_50_stores_one_row(store: &dyn Store) {
    let (id, members) = group(store, 50).await;
    send(store, members[0], &[&header(id, members[0], 0)]).await.unwrap();
    assert_eq!(store.rows_after(id, 1).await.unwrap().len(), 1);
    for member in members {
        // Its founding, the group's link, and the message.
        assert_eq!(entries(store, member).await.len(), 3);
        let inbox = store.inbox(member.account, &GetInbox::default(), &mut Budget::page()).await.unwrap();
        assert_eq!((inbox.entries[0].last_seq, &inbox.entries[0].preview), (2, &None));
    }
}

async fn a_repeated_message_id_is_stored_once(store: &dyn Store) {
    let (id, members) = group(store, 2).await;
    let message = header(id, members[0], 0);
    let twice = [&message, &message];
    let sent = join_all([send(store, members[0], &twice), send(store, members[0], &twice[1..])]).await;
    assert_eq!(sent, [Ok(vec![2, 2]), Ok(vec![2])]);
    // Ids are scoped to the account, so nobody can squat on another's.
    let same_id = Header { id: message.id, ..header(id, members[1], 0) };
    assert_eq!(send(store, members[1], &[&same_id]).await, Ok(vec![3]));
}

async fn a_batch_is_accepted_whole_or_not_at_all(store: &dyn Store) {
    let (id, members) = group(store, 2).await;
    let (good, stale) = (header(id, members[0], 0), header(id, members[0], 9));
    assert_eq!(send(store, members[0], &[&good, &stale]).await, Err(RefusalCode::StaleEpoch));
    assert_eq!(store.rows_after(id, 1).await.unwrap(), []);
}

async fn concurrent_sends_leave_no_gap_and_reach_each_log_in_order(store: &dyn Store) {
    let (id, members) = group(store, 4).await;
    let sends = members.iter().cycle().take(100).map(async |from| send(store, *from, &[&header(id, *from, 0)]).await);
    assert!(join_all(sends).await.iter().all(Result::is_ok));
    for member in members {
        let rows = entries(store, member).await.into_iter().filter_map(|entry| match entry.what {
            Some(entry::What::Row(it)) => Some((entry.cursor.number, it.row)),
            _ => None,
        });
        let rows: Vec<_> = rows.collect();
        assert!(rows.iter().map(|(number, row)| (*number, row.seq)).eq((2..=102).zip(1..)));
        assert!(rows.windows(2).all(|pair| pair[0].1.hash_after() == pair[1].1.hash_before));
    }
}

async fn a_link_is_a_compare_and_swap_and_bounds_what_members_read(store: &dyn Store) {
    let (id, members) = group(store, 2).await;
    let (ana, ben) = (members[0], members[1]);
    send(store, ana, &[&header(id, ana, 0)]).await.unwrap();
    store.extend_conversation(ana, &link(id, 1, &[ana], &[ben])).await.unwrap();
    assert_eq!(store.extend_conversation(ana, &link(id, 1, &[ana], &[])).await, Err(RefusalCode::Conflict.into()));
    send(store, ana, &[&header(id, ana, 1)]).await.unwrap();
    assert_eq!(send(store, ben, &[&header(id, ben, 1)]).await, Err(RefusalCode::NotAMember));
    let everything = [Range { conversation: id, lowest: 0, highest: u64::MAX }];
    let page = store.pages(ben.account, &everything, &mut Budget::page()).await.unwrap().remove(0);
    assert_eq!(page.rows.iter().map(|row| row.seq).collect::<Vec<_>>(), [3, 2, 1]);
}

async fn a_deletion_leaves_a_tombstone_and_no_inbox_copy(store: &dyn Store) {
    let (id, members) = group(store, 2).await;
    let (ana, ben, message) = (members[0], members[1], header(id, members[0], 0));
    send(store, ana, &[&message]).await.unwrap();
    let preview = async || {
        store.inbox(ben.account, &GetInbox::default(), &mut Budget::page()).await.unwrap().entries.remove(0).preview
    };
    assert!(preview().await.is_some());
    let deletion = |by: Caller| {
        let deletes = Some(Target { seq: 2, author: by.account, id: message.id });
        Header { silent: Some(true), deletes, ..header(id, by, 0) }
    };
    assert_eq!(send(store, ben, &[&deletion(ben)]).await, Err(RefusalCode::NotAllowed));
    assert_eq!(send(store, ana, &[&deletion(ana)]).await, Ok(vec![3]));
    let tombstone = store.rows_after(id, 1).await.unwrap().remove(0);
    assert_eq!((tombstone.body, tombstone.deletion.is_some(), preview().await), (None, true, None));
}

async fn a_cursor_from_another_history_is_unknown(store: &dyn Store) {
    let ana = people(store, 1).await[0];
    let known = entries(store, ana).await[0].cursor;
    for cursor in [Cursor { tag: known.tag + 1, ..known }, Cursor { number: 2, ..known }] {
        let refused = store.log(ana.account, cursor, &mut Budget::page()).await.err();
        assert_eq!(refused, Some(Failure::from(RefusalCode::UnknownCursor)));
    }
}

async fn a_name_and_an_invite_are_each_taken_once(store: &dyn Store) {
    let invited = |name| AccountExtension { invite: Some(Hash::default()), ..founding(name) };
    store.add_invite(Hash::default()).await.unwrap();
    store.extend_account(&founding("ana")).await.unwrap();
    assert_eq!(store.extend_account(&invited("ana")).await, Err(RefusalCode::NameTaken.into()));
    assert_eq!(store.extend_account(&invited("ben")).await, Ok(()));
    assert_eq!(store.extend_account(&invited("cai")).await, Err(RefusalCode::BadInvite.into()));
}

macro_rules! store_suite {
    ($store:ident: $($case:ident),* $(,)?) => {
        mod $store {
            $(#[tokio::test]
            async fn $case() {
                let folder = tempfile::tempdir().unwrap();
                let storage = crate::Storage::under(folder.path());
                super::$case(&*super::open(&storage, Default::default(), super::nobody()).await.unwrap()).await;
            })*
        }
    };
}

store_suite!(sqlite:
    a_message_to_a_group_of_50_stores_one_row,
    a_repeated_message_id_is_stored_once,
    a_batch_is_accepted_whole_or_not_at_all,
    concurrent_sends_leave_no_gap_and_reach_each_log_in_order,
    a_link_is_a_compare_and_swap_and_bounds_what_members_read,
    a_deletion_leaves_a_tombstone_and_no_inbox_copy,
    a_cursor_from_another_history_is_unknown,
    a_name_and_an_invite_are_each_taken_once,
);
