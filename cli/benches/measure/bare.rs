//! The floor: SQLite alone, with the server's schema and settings, writing the rows that the server
//! wrote.

use std::{collections::HashMap, path::Path, time::Instant};

use rusqlite::{Connection, params};

struct Message {
    conversation: i64,
    seq: i64,
    account: i64,
    id: Vec<u8>,
    accepted_at: i64,
    hash: Vec<u8>,
    record: Vec<u8>,
    body: Vec<u8>,
}

/// `copy` is the database from before the messages. Returns messages a second.
pub fn write_the_same_rows(served: &Path, copy: &Path, per_commit: usize) -> f64 {
    let served = Connection::open(served).unwrap();
    let mut read = served
        .prepare("SELECT * FROM messages WHERE id IS NOT NULL ORDER BY rowid")
        .unwrap();
    let message = |it: &rusqlite::Row<'_>| {
        let (conversation, seq, account, id) = (it.get(0)?, it.get(1)?, it.get(2)?, it.get(3)?);
        Ok(Message {
            conversation,
            seq,
            account,
            id,
            accepted_at: it.get(4)?,
            hash: it.get(5)?,
            record: it.get(6)?,
            body: it.get(7)?,
        })
    };
    let messages: Vec<_> = read
        .query_map([], message)
        .unwrap()
        .map(Result::unwrap)
        .collect();

    let mut db = Connection::open(copy).unwrap();
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536;
         PRAGMA wal_autocheckpoint = 8000; PRAGMA secure_delete = ON",
    )
    .unwrap();
    let pairs = |sql| {
        db.prepare(sql)
            .unwrap()
            .query_map([], |it| Ok((it.get(0)?, it.get(1)?)))
            .unwrap()
            .map(Result::unwrap)
            .collect()
    };
    let (roster, heads): (Vec<(i64, i64)>, Vec<_>) = (
        pairs("SELECT conversation, account FROM members"),
        pairs("SELECT * FROM log_heads"),
    );
    let (mut members, mut heads) = (
        HashMap::<_, Vec<_>>::new(),
        HashMap::<_, _>::from_iter(heads),
    );
    roster
        .into_iter()
        .for_each(|(conversation, account)| members.entry(conversation).or_default().push(account));

    let began = Instant::now();
    for some in messages.chunks(per_commit) {
        let transaction = db.transaction().unwrap();
        let prepare = |sql| transaction.prepare_cached(sql).unwrap();
        let mut insert = prepare("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)");
        let mut tip =
            prepare("UPDATE conversations SET last_seq = ?, last_at = ?, hash = ? WHERE key = ?");
        let mut log = prepare("INSERT INTO log VALUES (?, ?, 99999999999999, 0, ?, ?, 0)");
        let mut inbox = prepare(
            "UPDATE inbox SET last_seq = ?1, preview_seq = ?1 WHERE account = ?2 AND conversation = ?3",
        );
        let mut head = prepare("UPDATE log_heads SET number = ? WHERE account = ?");
        for Message {
            conversation,
            seq,
            account,
            id,
            accepted_at,
            hash,
            record,
            body,
        } in some
        {
            insert
                .execute(params![
                    conversation,
                    seq,
                    account,
                    id,
                    accepted_at,
                    hash,
                    record,
                    body
                ])
                .unwrap();
            tip.execute(params![seq, accepted_at, hash, conversation])
                .unwrap();
            for member in &members[conversation] {
                let number = heads
                    .entry(*member)
                    .and_modify(|number| *number += 1)
                    .or_default();
                log.execute(params![member, *number, conversation, seq])
                    .unwrap();
                assert_eq!(inbox.execute(params![seq, member, conversation]), Ok(1));
            }
        }
        heads
            .iter()
            .for_each(|(account, number)| _ = head.execute([number, account]).unwrap());
        drop((insert, tip, log, inbox, head));
        transaction.commit().unwrap();
    }
    messages.len() as f64 / began.elapsed().as_secs_f64()
}
