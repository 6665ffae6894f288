//! What must hold when two nodes do things at the same moment.

use std::collections::HashMap;

use futures_util::future::join_all;
use heirloom_protocol::SECOND;

use super::stage::{Nodes, *};
use crate::store::*;

const ROUNDS: usize = 12;

fn successes<T>(outcomes: &[Outcome<T>]) -> usize {
    outcomes
        .iter()
        .inspect(|it| assert!(!matches!(it, Err(crate::failure::Failure::Broken(_)))))
        .flatten()
        .count()
}

pub(super) async fn many_conversations_feed_one_log_without_a_gap_and_each_in_its_order(
    nodes: Nodes<'_>,
) {
    let members = people(nodes[0], 3).await;
    let ids = [(); 6].map(|()| ConversationId::random());
    for id in ids {
        nodes[0]
            .extend_conversation(members[0], &link(id, 0, &members, &[]))
            .await
            .unwrap();
    }
    let talk = async |nth: usize| {
        let (id, from) = (ids[nth / 2], members[nth % 3]);
        for _ in 0..ROUNDS {
            let seq = send(nodes[nth % 2], from, &[&header(id, from, 0)])
                .await
                .unwrap()[0];
            // Acknowledged, so any node's next read has it.
            let inbox = nodes[1 - nth % 2]
                .inbox(members[0], &GetInbox::default(), &mut Budget::page())
                .await
                .unwrap();
            assert!(
                inbox
                    .entries
                    .iter()
                    .any(|it| it.conversation == id && it.last_seq >= seq)
            );
        }
    };
    join_all((0..2 * ids.len()).map(talk)).await;
    for member in members {
        let mut newest = HashMap::new();
        for (number, entry) in (1..).zip(entries(nodes[1], member).await) {
            assert_eq!(entry.cursor.number, number);
            if let Some(entry::What::Row(it)) = entry.what {
                assert_eq!(
                    newest.insert(it.conversation, it.row.seq).unwrap_or(0) + 1,
                    it.row.seq
                );
            }
        }
        assert_eq!(newest, ids.map(|id| (id, 1 + 2 * ROUNDS as u64)).into());
    }
}

pub(super) async fn of_two_links_for_one_place_one_is_taken(nodes: Nodes<'_>) {
    let (id, members) = (ConversationId::random(), people(nodes[0], 2).await);
    for position in 0..ROUNDS as u32 {
        let link = link(id, position, &members, &[]);
        assert_eq!(
            successes(
                &join_all(nodes.map(|node| node.extend_conversation(members[0], &link))).await
            ),
            1
        );
    }
    let rotation = rotation(nodes[0], members[0]).await;
    assert_eq!(
        successes(&join_all(nodes.map(|node| node.extend_account(&rotation))).await),
        1
    );
}

pub(super) async fn no_conversation_stays_fresh_under_a_person_key_that_changed_as_it_began(
    [store, other]: Nodes<'_>,
) {
    for round in 0..3 * ROUNDS as u64 {
        let (id, members) = (ConversationId::random(), people(store, 2).await);
        let (link, rotation) = (
            link(id, 0, &members, &[]),
            rotation(store, members[1]).await,
        );
        let rotate = async {
            tokio::time::sleep(std::time::Duration::from_micros(250 * round)).await;
            other.extend_account(&rotation).await.unwrap();
        };
        let founded = tokio::join!(store.extend_conversation(members[0], &link), rotate).0;
        let expected = if founded.is_ok() {
            RefusalCode::StaleEpoch
        } else {
            RefusalCode::NotAMember
        };
        assert_eq!(
            send(store, members[0], &[&header(id, members[0], 0)]).await,
            Err(expected)
        );
    }
}

pub(super) async fn a_vault_version_a_ticket_a_link_step_and_the_last_of_a_quota_each_go_to_one(
    nodes: Nodes<'_>,
) {
    let ana = people(nodes[0], 1).await[0];
    let generation = heirloom_protocol::account::link_hash(
        &nodes[0].account_records(ana.account).await.unwrap().links[0],
    );
    for round in 1..=ROUNDS as u64 {
        let vault = SealedVault {
            version: round,
            generation,
            ..Default::default()
        };
        assert_eq!(
            successes(&join_all(nodes.map(|node| node.put_vault(ana, &vault))).await),
            1
        );
        let (nonce, expiry) = (round.to_be_bytes(), Clock::default().now() + 600 * SECOND);
        let fresh = join_all(nodes.map(|node| node.use_ticket(&nonce, expiry))).await;
        assert!(fresh.contains(&Ok(true)) && fresh.contains(&Ok(false)));
        let channel = Hash::random();
        let steps = ["one", "other"].map(|sealed| PutLinkStep {
            channel,
            step: 0,
            sealed: sealed.into(),
        });
        assert_eq!(
            successes(&join_all([0, 1].map(|nth| nodes[nth].put_link_step(&steps[nth]))).await),
            1
        );
        assert_eq!(
            successes(
                &join_all(nodes.map(|node| node.begin_blob(
                    ana,
                    BlobId::random(),
                    100,
                    100 * round
                )))
                .await
            ),
            1
        );
    }
}

pub(super) async fn a_blob_is_claimed_by_one_message_and_collected_once_that_is_deleted(
    nodes: Nodes<'_>,
) {
    let (store, ana) = (nodes[0], people(nodes[0], 1).await[0]);
    let (ids, blob) = ([(); 2].map(|()| ConversationId::random()), BlobId::random());
    for id in ids {
        store
            .extend_conversation(ana, &link(id, 0, &[ana], &[]))
            .await
            .unwrap();
    }
    let headers = ids.map(|id| Header {
        blobs: vec![blob],
        ..header(id, ana, 0)
    });
    store.begin_blob(ana, blob, 100, 100).await.unwrap();
    assert_eq!(
        send(store, ana, &[&headers[0]]).await,
        Err(RefusalCode::NotFound)
    );
    let digest = heirloom_protocol::Hash::random();
    store.add_part(blob, 0, digest).await.unwrap();
    let sent =
        join_all([0, 1].map(async |nth| send(nodes[nth], ana, &[&headers[nth]]).await)).await;
    assert_eq!(
        (
            sent.iter().flatten().count(),
            store.check_reader(ana, blob).await
        ),
        (1, Ok(()))
    );
    let parts = store.parts_after(None).await.unwrap();
    assert_eq!(
        Vec::from_iter(parts.iter().map(|it| (it.blob, it.number, it.digest))),
        [(blob, 0, Some(digest))]
    );
    assert_eq!(store.doomed_blobs().await, Ok(vec![]));

    let winner = &headers[usize::from(sent[1].is_ok())];
    let deletes = Some(Target {
        seq: 2,
        author: ana.account,
        id: winner.id,
    });
    send(
        store,
        ana,
        &[&Header {
            silent: Some(true),
            deletes,
            ..header(winner.conversation, ana, 0)
        }],
    )
    .await
    .unwrap();
    assert_eq!(nodes[1].doomed_blobs().await, Ok(vec![(blob, 1)]));
    nodes[1].forget_blob(blob).await.unwrap();
    assert_eq!(store.begin_blob(ana, blob, 100, 100).await, Ok(vec![]));
}

pub(super) async fn a_session_counts_at_other_nodes_while_its_own_is_alive(
    [store, other]: Nodes<'_>,
) {
    let ana = people(store, 1).await[0];
    let is_seen = async |from| other.is_online_elsewhere(ana, from).await.unwrap();
    assert_eq!(store.renew_node(1, 60 * SECOND).await, Ok(false));
    for is_online in [true, false, true] {
        store
            .set_sessions(1, &[((ana.key, ana.holder), is_online)])
            .await
            .unwrap();
        assert_eq!((is_seen(2).await, is_seen(1).await), (is_online, false));
    }
    assert_eq!(store.renew_node(1, -3600 * SECOND).await, Ok(true));
    assert!(!is_seen(2).await);
    other.sweep().await.unwrap();
    assert_eq!(
        (store.renew_node(1, 60 * SECOND).await, is_seen(2).await),
        (Ok(false), false)
    );
}

pub(super) async fn a_send_is_refused_once_its_account_is_suspended([store, other]: Nodes<'_>) {
    let (id, members) = group(store, 1).await;
    other.suspend(members[0].account, true).await.unwrap();
    assert_eq!(
        store.accept(members[0], Vec::new()).await,
        Err(RefusalCode::Suspended.into())
    );
    other.suspend(members[0].account, false).await.unwrap();
    assert_eq!(
        send(store, members[0], &[&header(id, members[0], 0)]).await,
        Ok(vec![2])
    );
}
