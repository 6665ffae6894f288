//! What a commit reads before it decides: a few statements, however many sends share it.

use std::collections::{BTreeSet, HashMap};

use heirloom_protocol::{BlobId, ConversationId, HolderId};

use super::rows::{AFTER_ROW, message_row, row_columns};
use crate::{
    failure::Outcome,
    store::{
        Caller,
        accept::{Batch, Facts, Tip, Uploaded},
        check_standing,
        engine::{Db, many, values},
    },
};

pub(super) type Send = (Caller, Vec<Batch>);

pub(super) struct Loaded {
    pub(super) key: i64,
    pub(super) facts: Facts,
}

fn batches(sends: &[Send]) -> Vec<(i64, &Batch)> {
    sends.iter().flat_map(|(caller, batches)| batches.iter().map(|batch| (caller.key, batch))).collect()
}

/// Locks them too.
pub(super) async fn conversations(db: &mut Db, sends: &[Send]) -> Outcome<HashMap<ConversationId, Loaded>> {
    let batches = batches(sends);
    let ids: BTreeSet<_> = batches.iter().map(|(_, batch)| batch.conversation).collect();
    let sql = "SELECT id, key, epoch, is_stale, last_seq, last_at, hash, is_direct FROM conversations
               WHERE id {list} ORDER BY key FOR UPDATE";
    let (mut keys, mut by_key, mut direct) = (HashMap::new(), HashMap::new(), BTreeSet::new());
    for row in many(db, sql, Vec::from_iter(ids.into_iter().map(|id| values![id]))).await? {
        let (key, tip): (i64, _) = (row.at(1)?, Tip { seq: row.at(4)?, accepted_at: row.at(5)?, hash: row.at(6)? });
        let (members, blocked, stored) = Default::default();
        keys.insert(row.at::<ConversationId>(0)?, key);
        by_key.insert(key, Facts { epoch: row.at(2)?, is_stale: row.at(3)?, tip, members, blocked, stored });
        direct.extend(row.at::<bool>(7)?.then_some(key));
    }

    let sql = "SELECT conversation, account FROM members WHERE conversation {list}";
    for row in many(db, sql, Vec::from_iter(by_key.keys().map(|key| values![*key]))).await? {
        let member = row.at(1)?;
        by_key.entry(row.at(0)?).and_modify(|facts| facts.members.push(member));
    }

    let (mut pairs, mut wanted) = (BTreeSet::new(), Vec::new());
    for (sender, batch) in batches {
        let Some(&key) = keys.get(&batch.conversation) else { continue };
        if direct.contains(&key) {
            pairs.extend(by_key[&key].members.iter().filter(|it| **it != sender).map(|other| (key, *other, sender)));
        }
        for (header, _) in &batch.messages {
            let ids = [header.id].into_iter().chain(header.deletes.map(|target| target.id));
            wanted.extend(ids.map(|id| values![key, sender, id]));
        }
    }
    let sql =
        "SELECT w.column1, blocked FROM ({rows}) w CROSS JOIN blocks WHERE account = w.column2 AND blocked = w.column3";
    for row in many(db, sql, Vec::from_iter(pairs.into_iter().map(|(key, by, whom)| values![key, by, whom]))).await? {
        let blocked = row.at(1)?;
        by_key.entry(row.at(0)?).and_modify(|facts| facts.blocked.push(blocked));
    }
    let sql = concat!(
        "SELECT ",
        row_columns!(),
        ", m.conversation, m.account, m.id FROM ({rows}) w CROSS JOIN messages m
         WHERE m.conversation = w.column1 AND m.account = w.column2 AND m.id = w.column3"
    );
    for row in many(db, &sql.replace("m.body", "NULL"), wanted).await? {
        let (id, stored) = ((row.at(AFTER_ROW + 1)?, row.at(AFTER_ROW + 2)?), message_row(&row)?);
        by_key.entry(row.at(AFTER_ROW)?).and_modify(|facts| drop(facts.stored.insert(id, stored)));
    }
    Ok(keys.into_iter().filter_map(|(id, key)| Some((id, Loaded { key, facts: by_key.remove(&key)? }))).collect())
}

/// Whether each sender may still send, so that a socket's sends need no read of their own.
pub(super) async fn standings(db: &mut Db, sends: &[Send]) -> Outcome<HashMap<(i64, HolderId), Outcome<()>>> {
    let senders: BTreeSet<_> = sends.iter().map(|(caller, _)| (caller.key, caller.holder)).collect();
    let sql =
        "SELECT a.key, h.id, h.is_active, a.is_suspended FROM ({rows}) w CROSS JOIN holders h CROSS JOIN accounts a
               WHERE h.account = w.column1 AND h.id = w.column2 AND a.key = w.column1";
    let rows = many(db, sql, Vec::from_iter(senders.into_iter().map(|(key, holder)| values![key, holder]))).await?;
    rows.iter().map(|row| Ok(((row.at(0)?, row.at(1)?), check_standing(row.at(2)?, row.at(3)?)))).collect()
}

/// Locks them too.
pub(super) async fn uploaded_blobs(db: &mut Db, sends: &[Send]) -> Outcome<Uploaded> {
    let messages = batches(sends).into_iter().flat_map(|(_, batch)| &batch.messages);
    let named: Vec<_> = messages.flat_map(|(header, _)| &header.blobs).map(|blob| values![*blob]).collect();
    let sql = "SELECT account, id, parts FROM blobs WHERE id {list} AND expires_at > 0 ORDER BY id FOR UPDATE";
    let blobs = many(db, sql, named.clone()).await?;
    let mut arrived = HashMap::<BlobId, u32>::new();
    for row in many(db, "SELECT blob, COUNT(*) FROM blob_parts WHERE blob {list} GROUP BY blob", named).await? {
        arrived.insert(row.at(0)?, row.at(1)?);
    }
    let mut uploaded = Uploaded::new();
    for row in blobs {
        let (account, blob) = (row.at(0)?, row.at(1)?);
        uploaded.extend((arrived.get(&blob) == Some(&row.at(2)?)).then_some((account, blob)));
    }
    Ok(uploaded)
}
