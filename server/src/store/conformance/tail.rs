//! SQLite's tail makes no difference that a caller could see, and keeps no message for long.

use std::{path::Path, sync::Arc, time::Duration};

use futures_util::future::join_all;
use sqlx::{Connection, SqliteConnection, sqlite::SqliteConnectOptions};

use super::stage::*;
use crate::{DatabaseLocation, live::Sessions, store::*};

async fn open_at(path: &Path) -> Box<dyn Store> {
    let (location, sessions) = (DatabaseLocation::file(path), Arc::new(Sessions::default()));
    let opening = open(&location, Sharing::Shared, Default::default(), sessions);
    opening.await.unwrap()
}

async fn unfolded(path: &Path) -> i64 {
    let options = SqliteConnectOptions::new().filename(path).read_only(true);
    let mut db = SqliteConnection::connect_with(&options).await.unwrap();
    let counting = sqlx::query_scalar("SELECT COUNT(*) FROM tail").fetch_one(&mut db);
    counting.await.unwrap()
}

#[tokio::test]
async fn a_fold_writes_the_very_entries_that_were_read_from_memory_before_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = &*open_at(&folder.path().join("db")).await;
    let members = people(store, 3).await;
    let chats = [(); 3].map(|()| ConversationId::random());
    for id in chats {
        let founding = link(id, 0, &members, &[]);
        store
            .extend_conversation(members[0], &founding)
            .await
            .unwrap();
    }
    // These share commits, and come in another order than that of their chats' keys.
    let sends = (0..60).map(async |nth| {
        let from = members[nth % 2];
        send(store, from, &[&header(chats[2 - nth % 3], from, 0)]).await
    });
    assert!(join_all(sends).await.iter().all(Result::is_ok));
    let from_memory = entries(store, members[2]).await;
    assert_eq!(from_memory.len(), 64);

    for cursor_at in [3, 4, 30, 63] {
        let mut budget = Budget::page();
        budget.rows = 10;
        let after = from_memory[cursor_at].cursor;
        let page = store.log(members[2], after, &mut budget).await.unwrap();
        let rest = from_memory[cursor_at + 1..].iter().take(10);
        assert_eq!(page.entries, Vec::from_iter(rest.cloned()));
        let forged = Cursor { tag: 0, ..after };
        assert!(store.log(members[2], forged, &mut budget).await.is_err());
    }

    store.sweep().await.unwrap();
    assert_eq!(unfolded(&folder.path().join("db")).await, 0);
    assert_eq!(entries(store, members[2]).await, from_memory);
}

#[tokio::test]
async fn a_message_is_recognised_as_a_repeat_while_it_is_in_the_tail() {
    let folder = tempfile::tempdir().unwrap();
    let store = &*open_at(&folder.path().join("db")).await;
    let (id, members) = group(store, 2).await;
    let message = header(id, members[0], 0);
    for _ in 0..2 {
        assert_eq!(send(store, members[0], &[&message]).await, Ok(vec![2]));
    }
    assert_eq!(store.rows_after(id, 1).await.unwrap().len(), 1);
}

#[tokio::test]
async fn the_tail_is_folded_at_a_start_after_a_crash_at_shutdown_and_by_itself() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("db");
    let store = open_at(path).await;
    let (id, members) = group(&*store, 2).await;
    let send_one = async |store: &dyn Store| {
        let message = header(id, members[0], 0);
        send(store, members[0], &[&message]).await.unwrap()
    };
    send_one(&*store).await;
    drop(store);
    assert_eq!(unfolded(path).await, 1);

    let store = open_at(path).await;
    assert_eq!(unfolded(path).await, 0);
    send_one(&*store).await;
    store.close().await;
    assert_eq!(unfolded(path).await, 0);

    let store = open_at(path).await;
    assert_eq!(send_one(&*store).await, [4]);
    let folded = async {
        while unfolded(path).await > 0 {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), folded)
        .await
        .unwrap();
}
