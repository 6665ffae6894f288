//! Group commit: the sends that arrive during one commit share the next.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use heirloom_protocol::{
    ConversationId,
    wire::{BatchResult, RefusalCode},
};
use tokio::sync::{mpsc, oneshot};

use super::{
    Writer,
    sql::{AFTER_ROW, Columns, Db, many, row_columns, run as execute, values},
};
use crate::{
    failure::{Failure, Outcome},
    store::{
        Caller,
        accept::{Batch, Facts, Tip, Uploaded},
    },
};

const MESSAGES_PER_COMMIT: usize = 4000;

pub(super) struct Job {
    pub(super) caller: Caller,
    pub(super) batches: Vec<Batch>,
    pub(super) reply: oneshot::Sender<Outcome<Vec<BatchResult>>>,
}

struct Loaded {
    key: i64,
    members: Vec<i64>,
    facts: Facts,
}

pub(super) async fn run(writer: Arc<Writer>, mut jobs: mpsc::Receiver<Job>) {
    while let Some(first) = jobs.recv().await {
        let (mut sends, mut replies, mut messages) = (Vec::new(), Vec::new(), 0);
        let mut next = Some(first);
        while let Some(Job { caller, batches, reply }) = next {
            messages += batches.iter().map(|batch| batch.messages.len()).sum::<usize>();
            sends.push((caller, batches));
            replies.push(reply);
            next = if messages < MESSAGES_PER_COMMIT { jobs.try_recv().ok() } else { None };
        }
        let mut results = commit(&writer, sends).await.map(Vec::into_iter);
        for reply in replies {
            let result = results.as_mut().map(|results| results.next().unwrap_or_default());
            let _ = reply.send(result.map_err(|failure| failure.clone()));
        }
    }
}

async fn commit(writer: &Writer, sends: Vec<(Caller, Vec<Batch>)>) -> Outcome<Vec<Vec<BatchResult>>> {
    let mut write = writer.begin().await?;
    let mut conversations = load(&mut write.db, &sends).await?;
    let (mut results, mut inserts, mut deletions, mut changed) = (Vec::new(), Vec::new(), Vec::new(), BTreeSet::new());
    let (mut uploaded, mut attached) = (uploaded_blobs(&mut write.db, &sends).await?, Vec::new());
    for (caller, batches) in sends {
        let mut of_send = Vec::new();
        for batch in batches {
            let id = batch.conversation;
            let accepted = conversations.get_mut(&id).ok_or(Failure::from(RefusalCode::NotAMember));
            let accepted =
                accepted.and_then(|loaded| Ok((loaded.facts.accept(batch, &mut uploaded, write.now)?, loaded)));
            let ((receipts, rows), Loaded { key, members, .. }) = match accepted {
                Ok(accepted) => accepted,
                Err(failure) => {
                    of_send.push(BatchResult { receipts: Vec::new(), refusal: Some(failure.into_refusal()) });
                    continue;
                }
            };
            for (header, row) in rows {
                let (body, record) = (row.body.as_ref(), &row.record);
                inserts.push(values![
                    *key,
                    row.seq,
                    caller.key,
                    header.id,
                    row.accepted_at,
                    row.hash_before,
                    record,
                    body
                ]);
                write.fan_out.message(members, (*key, id), &row, header.silent());
                write.fan_out.ring(members.iter().copied().filter(|member| !header.silent() && *member != caller.key));
                attached.extend(header.blobs.iter().map(|blob| values![*blob, *key, row.seq]));
                deletions.extend(header.deletes.map(|target| (*key, target.seq, row.record)));
                changed.insert(id);
            }
            of_send.push(BatchResult { receipts, refusal: None });
        }
        results.push(of_send);
    }

    let db = &mut *write.db;
    let sql = "INSERT INTO messages (conversation, seq, account, id, accepted_at, hash_before, record, body) {rows}";
    many(db, sql, inserts).await?;
    let tips = changed.iter().map(|id| &conversations[id]);
    let tips =
        tips.map(|Loaded { key, facts, .. }| values![*key, facts.tip.seq, facts.tip.accepted_at, facts.tip.hash]);
    let sql = "UPDATE conversations SET last_seq = t.column2, last_at = t.column3, hash = t.column4
               FROM ({rows}) t WHERE key = t.column1";
    many(db, sql, tips.collect()).await?;
    let sql = "UPDATE blobs SET conversation = t.column2, seq = t.column3, expires_at = NULL
               FROM ({rows}) t WHERE id = t.column1";
    many(db, sql, attached).await?;
    for (conversation, seq, deletion) in deletions {
        execute(db, "UPDATE blobs SET expires_at = 0 WHERE conversation = ? AND seq = ?", values![conversation, seq])
            .await?;
        let sql =
            "UPDATE messages SET body = NULL, deletion = ? WHERE conversation = ? AND seq = ? AND deletion IS NULL";
        execute(db, sql, values![&deletion, conversation, seq]).await?;
        // Former members keep an inbox row too, so they are found through the boxes that they were given.
        let sql = "UPDATE inbox SET preview = NULL WHERE conversation = ?1 AND preview_seq = ?2
                   AND account IN (SELECT account FROM epoch_boxes WHERE conversation = ?1)";
        execute(db, sql, values![conversation, seq]).await?;
    }
    write.commit().await?;
    Ok(results)
}

async fn uploaded_blobs(db: &mut Db, sends: &[(Caller, Vec<Batch>)]) -> Outcome<Uploaded> {
    let headers = sends.iter().flat_map(|(_, batches)| batches).flat_map(|batch| &batch.messages);
    let named = headers.flat_map(|(header, _)| &header.blobs).map(|blob| values![*blob]).collect();
    let sql = "SELECT a.id, b.id FROM blobs b CROSS JOIN accounts a ON a.key = b.account
               WHERE b.id IN ({rows}) AND b.expires_at > 0 AND b.parts = (SELECT COUNT(*) FROM blob_parts WHERE blob = b.id)";
    many(db, sql, named).await?.iter().map(|row| Ok((row.at(0)?, row.at(1)?))).collect()
}

async fn load(db: &mut Db, sends: &[(Caller, Vec<Batch>)]) -> Outcome<HashMap<ConversationId, Loaded>> {
    let batches = || sends.iter().flat_map(|(caller, batches)| batches.iter().map(move |batch| (caller, batch)));
    let ids: BTreeSet<_> = batches().map(|(_, batch)| batch.conversation).collect();
    let sql = "SELECT c.id, c.key, c.epoch, c.is_stale, c.last_seq, c.last_at, c.hash, a.key, a.id,
                      c.is_direct AND EXISTS (SELECT 1 FROM members o CROSS JOIN blocks b
                          WHERE o.conversation = c.key AND b.account = o.account AND b.blocked = a.key)
               FROM conversations c LEFT JOIN members m ON m.conversation = c.key
               LEFT JOIN accounts a ON a.key = m.account WHERE c.id IN ({rows})";
    let mut conversations = HashMap::<ConversationId, Loaded>::new();
    for row in many(db, sql, ids.into_iter().map(|id| values![id]).collect()).await? {
        let tip = Tip { seq: row.at(4)?, accepted_at: row.at(5)?, hash: row.at(6)? };
        let (members, stored) = Default::default();
        let facts = Facts { epoch: row.at(2)?, is_stale: row.at(3)?, tip, members, stored };
        let loaded = conversations.entry(row.at(0)?).or_insert(Loaded { key: row.at(1)?, members: Vec::new(), facts });
        if let Some(member) = row.at(7)? {
            loaded.members.push(member);
            loaded.facts.members.insert(row.at(8)?, row.at(9)?);
        }
    }

    let mut wanted = Vec::new();
    for (caller, batch) in batches() {
        let Some(loaded) = conversations.get(&batch.conversation) else { continue };
        for (header, _) in &batch.messages {
            let ids = [header.id].into_iter().chain(header.deletes.map(|target| target.id));
            wanted.extend(ids.map(|id| values![loaded.key, caller.key, id]));
        }
    }
    let sql = concat!(
        "SELECT ",
        row_columns!(),
        ", c.id, a.id, m.id FROM ({rows}) w
         CROSS JOIN messages m ON m.conversation = w.column1 AND m.account = w.column2 AND m.id = w.column3
         CROSS JOIN conversations c ON c.key = m.conversation CROSS JOIN accounts a ON a.key = m.account"
    );
    for row in many(db, &sql.replace("m.body", "NULL"), wanted).await? {
        if let Some(loaded) = conversations.get_mut(&row.at(AFTER_ROW)?) {
            loaded.facts.stored.insert((row.at(AFTER_ROW + 1)?, row.at(AFTER_ROW + 2)?), row.message_row()?);
        }
    }
    Ok(conversations)
}
