//! What every store must do with messages, links, cursors and names. Races between two nodes are in
//! `races.rs`.

use futures_util::future::join_all;

use super::stage::{Nodes, *};
use crate::{failure::Failure, store::*};

pub(super) async fn a_message_to_a_group_of_50_stores_one_row([store, _]: Nodes<'_>) {
    let (id, members) = group(store, 50).await;
    send(store, members[0], &[&header(id, members[0], 0)])
        .await
        .unwrap();
    assert_eq!(store.rows_after(id, 1).await.unwrap().len(), 1);
    for member in members {
        // Its founding, the group's link, and the message.
        assert_eq!(entries(store, member).await.len(), 3);
        let inbox = store
            .inbox(member, &GetInbox::default(), &mut Budget::page())
            .await
            .unwrap();
        assert_eq!(
            (inbox.entries[0].last_seq, &inbox.entries[0].preview),
            (2, &None)
        );
    }
}

pub(super) async fn a_repeated_message_id_is_stored_once([store, other]: Nodes<'_>) {
    let (id, members) = group(store, 2).await;
    let message = header(id, members[0], 0);
    let twice = [&message, &message];
    let sent = join_all([
        send(store, members[0], &twice),
        send(other, members[0], &twice[1..]),
    ])
    .await;
    assert_eq!(sent, [Ok(vec![2, 2]), Ok(vec![2])]);
    // Ids are scoped to the account, so nobody can squat on another's.
    let same_id = Header {
        id: message.id,
        ..header(id, members[1], 0)
    };
    assert_eq!(send(store, members[1], &[&same_id]).await, Ok(vec![3]));
}

pub(super) async fn a_batch_is_accepted_whole_or_not_at_all([store, _]: Nodes<'_>) {
    let (id, members) = group(store, 2).await;
    let (good, stale) = (header(id, members[0], 0), header(id, members[0], 9));
    assert_eq!(
        send(store, members[0], &[&good, &stale]).await,
        Err(RefusalCode::StaleEpoch)
    );
    assert_eq!(store.rows_after(id, 1).await.unwrap(), []);
}

pub(super) async fn concurrent_sends_leave_no_gap_and_reach_each_log_in_order(nodes: Nodes<'_>) {
    let store = nodes[0];
    let (id, members) = group(store, 4).await;
    let sends = members.iter().cycle().take(100).enumerate();
    let sends = sends
        .map(async |(nth, from)| send(nodes[nth % 3 % 2], *from, &[&header(id, *from, 0)]).await);
    assert!(join_all(sends).await.iter().all(Result::is_ok));
    for member in members {
        let rows = entries(store, member)
            .await
            .into_iter()
            .filter_map(|entry| match entry.what {
                Some(entry::What::Row(it)) => Some((entry.cursor.number, it.row)),
                _ => None,
            });
        let rows: Vec<_> = rows.collect();
        assert!(
            rows.iter()
                .map(|(number, row)| (*number, row.seq))
                .eq((2..=102).zip(1..))
        );
        assert!(
            rows.windows(2)
                .all(|pair| pair[0].1.hash_after() == pair[1].1.hash_before)
        );
    }
}

pub(super) async fn a_link_is_a_compare_and_swap_and_bounds_what_members_read(
    [store, _]: Nodes<'_>,
) {
    let (id, members) = group(store, 2).await;
    let (ana, ben) = (members[0], members[1]);
    send(store, ana, &[&header(id, ana, 0)]).await.unwrap();
    store
        .extend_conversation(ana, &link(id, 1, &[ana], &[ben]))
        .await
        .unwrap();
    assert_eq!(
        store
            .extend_conversation(ana, &link(id, 1, &[ana], &[]))
            .await,
        Err(RefusalCode::Conflict.into())
    );
    send(store, ana, &[&header(id, ana, 1)]).await.unwrap();
    assert_eq!(
        send(store, ben, &[&header(id, ben, 1)]).await,
        Err(RefusalCode::NotAMember)
    );
    let everything = [Range {
        conversation: id,
        lowest: 0,
        highest: u64::MAX,
    }];
    let page = store
        .pages(ben, &everything, &mut Budget::page())
        .await
        .unwrap()
        .remove(0);
    assert_eq!(
        page.rows.iter().map(|row| row.seq).collect::<Vec<_>>(),
        [3, 2, 1]
    );
}

pub(super) async fn a_deletion_leaves_a_tombstone_and_no_inbox_copy([store, _]: Nodes<'_>) {
    let (id, members) = group(store, 2).await;
    let (ana, ben, message) = (members[0], members[1], header(id, members[0], 0));
    send(store, ana, &[&message]).await.unwrap();
    let preview = async || {
        store
            .inbox(ben, &GetInbox::default(), &mut Budget::page())
            .await
            .unwrap()
            .entries
            .remove(0)
            .preview
    };
    assert!(preview().await.is_some());
    let deletion = |by: Caller| {
        let deletes = Some(Target {
            seq: 2,
            author: by.account,
            id: message.id,
        });
        Header {
            silent: Some(true),
            deletes,
            ..header(id, by, 0)
        }
    };
    assert_eq!(
        send(store, ben, &[&deletion(ben)]).await,
        Err(RefusalCode::NotAllowed)
    );
    assert_eq!(send(store, ana, &[&deletion(ana)]).await, Ok(vec![3]));
    let tombstone = store.rows_after(id, 1).await.unwrap().remove(0);
    assert_eq!(
        (
            tombstone.body,
            tombstone.deletion.is_some(),
            preview().await
        ),
        (None, true, None)
    );
}

pub(super) async fn a_cursor_from_another_history_is_unknown([store, _]: Nodes<'_>) {
    let ana = people(store, 1).await[0];
    let known = entries(store, ana).await[0].cursor;
    for cursor in [
        Cursor {
            tag: known.tag + 1,
            ..known
        },
        Cursor { number: 2, ..known },
    ] {
        let refused = store.log(ana, cursor, &mut Budget::page()).await.err();
        assert_eq!(refused, Some(Failure::from(RefusalCode::UnknownCursor)));
    }
}

pub(super) async fn a_name_and_an_invite_are_each_taken_once([store, _]: Nodes<'_>) {
    let invited = |name| AccountExtension {
        invite: Some(Hash::default()),
        ..founding(name)
    };
    let invite = crate::store::StoredInvite {
        hash: Hash::default(),
        uses_left: 1,
        expires_at: None,
        label: None,
    };
    store.add_invite(&invite).await.unwrap();
    store.extend_account(&founding("ana")).await.unwrap();
    assert_eq!(
        store.extend_account(&invited("ana")).await,
        Err(RefusalCode::NameTaken.into())
    );
    assert_eq!(store.extend_account(&invited("ben")).await, Ok(()));
    assert_eq!(
        store.extend_account(&invited("cai")).await,
        Err(RefusalCode::BadInvite.into())
    );
}

pub(super) async fn each_node_reads_at_once_what_either_has_acknowledged(nodes: Nodes<'_>) {
    let (id, members) = group(nodes[0], 2).await;
    let (ana, ben) = (members[0], members[1]);
    let everything = [Range {
        conversation: id,
        lowest: 1,
        highest: 100,
    }];
    let mut newest = 1;
    // Each read comes straight after a send, since any of them may fold for the others.
    let mut send_one = async || {
        send(nodes[0], ana, &[&header(id, ana, 0)]).await.unwrap();
        newest += 1;
        newest
    };
    for reader in nodes {
        let seq = send_one().await;
        assert_eq!(entries(reader, ben).await.len() as u64, seq + 1);
        let seq = send_one().await;
        let pages = reader.pages(ben, &everything, &mut Budget::page()).await;
        assert_eq!(pages.unwrap()[0].rows[0].seq, seq);
        let seq = send_one().await;
        let (request, mut budget) = (GetInbox::default(), Budget::page());
        let inbox = reader.inbox(ben, &request, &mut budget).await.unwrap();
        assert_eq!(inbox.entries[0].last_seq, seq);
        let seq = send_one().await;
        assert_eq!(reader.whole_chain(id).await.unwrap().1, seq);
    }
}

pub(super) async fn the_most_recent_chats_are_those_with_the_newest_messages_that_are_not_silent(
    [store, _]: Nodes<'_>,
) {
    let members = people(store, 2).await;
    let chats = [(); 4].map(|()| ConversationId::random());
    for id in chats {
        let founding = link(id, 0, &members, &[]);
        store
            .extend_conversation(members[0], &founding)
            .await
            .unwrap();
    }
    for (chat, is_silent) in [(1, false), (3, false), (0, false), (1, true)] {
        let mut message = header(chats[chat], members[0], 0);
        message.silent = Some(is_silent);
        send(store, members[0], &[&message]).await.unwrap();
    }
    let request = GetInbox {
        most_recent: Some(2),
        ..GetInbox::default()
    };
    let inbox = store.inbox(members[1], &request, &mut Budget::page()).await;
    let mut found = Vec::from_iter(inbox.unwrap().entries.iter().map(|it| it.conversation));
    found.sort_by_key(|id| chats.iter().position(|chat| chat == id));
    assert_eq!(found, [chats[0], chats[3]]);
}
