//! What a commit reads before it decides: a few statements, however many sends share it.

use std::collections::{BTreeSet, HashMap};

use heirloom_protocol::{BlobId, ConversationId, MessageId, Micros};

use super::{
    allowances::Allowance,
    memory::Remembered,
    rows::{AFTER_ROW, message_row, row_columns},
    tail::Tail,
};
use crate::{
    failure::{Failure, Outcome},
    store::{
        AccountKey, Caller, ConversationKey, Device,
        accept::{Batch, Facts, Stored, Tip, Uploaded},
        check_standing,
        engine::{Db, many, values},
    },
};

pub(super) type Send = (Caller, Vec<Batch>);

pub(super) struct Loaded {
    pub(super) key: ConversationKey,
    pub(super) facts: Facts,
}

fn batches(sends: &[Send]) -> Vec<(AccountKey, &Batch)> {
    sends
        .iter()
        .flat_map(|(caller, batches)| batches.iter().map(|batch| (caller.key, batch)))
        .collect()
}

/// Adds those that are not known yet, and locks them.
pub(super) async fn conversations(
    db: &mut Db,
    sends: &[Send],
    known: &mut Remembered,
) -> Outcome<()> {
    let ids = batches(sends)
        .into_iter()
        .map(|(_, batch)| batch.conversation);
    let ids: BTreeSet<_> = ids
        .filter(|id| !known.conversations.contains_key(id))
        .collect();
    let sql = "SELECT id, key, epoch, is_stale, last_seq, last_at, hash FROM conversations
        WHERE id {list} ORDER BY key FOR UPDATE";
    let mut by_key = HashMap::<ConversationKey, (ConversationId, Facts)>::new();
    for row in many(
        db,
        sql,
        Vec::from_iter(ids.into_iter().map(|id| values![id])),
    )
    .await?
    {
        let tip = Tip {
            seq: row.at(4)?,
            accepted_at: row.at(5)?,
            hash: row.at(6)?,
        };
        let facts = Facts {
            epoch: row.at(2)?,
            is_stale: row.at(3)?,
            tip,
            members: Vec::new(),
            blocked: Vec::new(),
            writing_to_lost: Vec::new(),
        };
        by_key.insert(row.at(1)?, (row.at(0)?, facts));
    }

    // Apart from the lock, so that it sees what a link that it waited for has changed.
    let sql = "SELECT m.conversation, m.account, b.blocked IS NOT NULL, a.is_name_released
        FROM conversations c JOIN members m ON m.conversation = c.key
        LEFT JOIN members other ON other.conversation = CASE c.is_direct WHEN 1 THEN c.key END
            AND other.account != m.account
        LEFT JOIN blocks b ON b.account = other.account AND b.blocked = m.account
        LEFT JOIN accounts a ON a.key = other.account
        WHERE c.key {list}";
    for row in many(
        db,
        sql,
        Vec::from_iter(by_key.keys().map(|key| values![*key])),
    )
    .await?
    {
        let (Some((_, facts)), member) = (by_key.get_mut(&row.at(0)?), row.at(1)?) else {
            continue;
        };
        facts.members.push(member);
        facts.blocked.extend(row.at::<bool>(2)?.then_some(member));
        if row.at::<Option<bool>>(3)? == Some(true) {
            facts.writing_to_lost.push(member);
        }
        known.members += 1;
    }
    known.conversations.extend(
        by_key
            .into_iter()
            .map(|(key, (id, facts))| (id, Loaded { key, facts })),
    );
    Ok(())
}

/// The messages that the batches may repeat, and those that they delete.
fn named(sends: &[Send], known: &Remembered) -> Vec<(ConversationKey, AccountKey, MessageId)> {
    let mut named = Vec::new();
    for (sender, batch) in batches(sends) {
        let Some(&Loaded { key, .. }) = known.conversations.get(&batch.conversation) else {
            continue;
        };
        for (header, _) in &batch.messages {
            named.push((key, sender, header.id));
            named.extend(header.deletes.map(|target| (key, sender, target.id)));
        }
    }
    named
}

/// Adds to what [`stored`] has found.
pub(super) fn add_from_tail(
    stored: &mut HashMap<ConversationKey, Stored>,
    sends: &[Send],
    known: &Remembered,
    tail: &Tail,
) {
    for (key, sender, id) in named(sends, known) {
        if let Some(row) = tail.row(key, sender, id) {
            stored.entry(key).or_default().insert((sender, id), row);
        }
    }
}

/// For each conversation, the stored rows among those that the batches repeat or delete.
pub(super) async fn stored(
    db: &mut Db,
    sends: &[Send],
    known: &Remembered,
) -> Outcome<HashMap<ConversationKey, Stored>> {
    let wanted: Vec<_> = named(sends, known)
        .into_iter()
        .map(|(key, sender, id)| values![key, sender, id])
        .collect();
    let sql = concat!(
        "SELECT ",
        row_columns!(),
        ", m.conversation, m.account, m.id FROM ({rows}) w CROSS JOIN messages m
         WHERE m.conversation = w.column1 AND m.account = w.column2 AND m.id = w.column3"
    );
    let mut stored = HashMap::<_, Stored>::new();
    for row in many(db, &sql.replace("m.body", "NULL"), wanted).await? {
        let id = (row.at(AFTER_ROW + 1)?, row.at(AFTER_ROW + 2)?);
        stored
            .entry(row.at(AFTER_ROW)?)
            .or_default()
            .insert(id, message_row(&row)?);
    }
    Ok(stored)
}

/// Notes the senders that may still send, so that a socket's sends need no read of their own.
/// Returns why others may not.
pub(super) async fn standings(
    db: &mut Db,
    sends: &[Send],
    known: &mut Remembered,
) -> Outcome<HashMap<Device, Failure>> {
    let senders = sends.iter().map(|(caller, _)| (caller.key, caller.holder));
    let senders: BTreeSet<_> = senders
        .filter(|device| !known.in_good_standing.contains(device))
        .collect();
    let sql = "SELECT a.key, h.id, a.generation_position < 0, h.is_active, a.is_suspended
        FROM ({rows}) w CROSS JOIN holders h CROSS JOIN accounts a
        WHERE h.account = w.column1 AND h.id = w.column2 AND a.key = w.column1";
    let mut refused = HashMap::new();
    for row in many(
        db,
        sql,
        Vec::from_iter(
            senders
                .into_iter()
                .map(|(key, holder)| values![key, holder]),
        ),
    )
    .await?
    {
        let device = (row.at(0)?, row.at(1)?);
        match check_standing(row.at(2)?, row.at(3)?, row.at(4)?) {
            Ok(()) => known.in_good_standing.extend([device]),
            Err(failure) => refused.extend([(device, failure)]),
        }
    }
    Ok(refused)
}

/// For each sender who deletes something, how many more old messages it may delete today.
pub(super) async fn spare_deletions(
    db: &mut Db,
    sends: &[Send],
    now: Micros,
) -> Outcome<HashMap<AccountKey, u64>> {
    let deletes = |batch: &Batch| {
        batch
            .messages
            .iter()
            .any(|(header, _)| header.deletes.is_some())
    };
    let deleters: BTreeSet<_> = batches(sends)
        .into_iter()
        .filter(|(_, batch)| deletes(batch))
        .map(|(sender, _)| sender)
        .collect();
    let mut spare = HashMap::new();
    for sender in deleters {
        spare.insert(
            sender,
            Allowance::OldDeletions
                .remainder(db, sender, now)
                .await?
                .count,
        );
    }
    Ok(spare)
}

/// Locks them too.
pub(super) async fn uploaded_blobs(db: &mut Db, sends: &[Send]) -> Outcome<Uploaded> {
    let messages = batches(sends)
        .into_iter()
        .flat_map(|(_, batch)| &batch.messages);
    let named: Vec<_> = messages
        .flat_map(|(header, _)| &header.blobs)
        .map(|blob| values![*blob])
        .collect();
    let sql = "SELECT account, id, parts FROM blobs WHERE id {list} AND expires_at > 0
        ORDER BY id FOR UPDATE";
    let blobs = many(db, sql, named.clone()).await?;
    let mut arrived = HashMap::<BlobId, u32>::new();
    for row in many(
        db,
        "SELECT blob, COUNT(*) FROM blob_parts WHERE blob {list} GROUP BY blob",
        named,
    )
    .await?
    {
        arrived.insert(row.at(0)?, row.at(1)?);
    }
    let mut uploaded = Uploaded::new();
    for row in blobs {
        let (account, blob) = (row.at(0)?, row.at(1)?);
        uploaded.extend((arrived.get(&blob) == Some(&row.at(2)?)).then_some((account, blob)));
    }
    Ok(uploaded)
}
