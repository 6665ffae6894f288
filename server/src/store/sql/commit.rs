//! Group commit: the sends that arrive during one commit share the next.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use heirloom_protocol::wire::{BatchResult, ConversationRow, Header, RefusalCode, Row};
use prost::Message;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::{
    Core, Write,
    allowances::Allowance,
    deletions::Told,
    loading::{self, Loaded, Send},
};
use crate::{
    failure::{Failure, Outcome},
    pending::lock,
    store::{
        AccountKey, Caller, ConversationKey,
        accept::{AtHand, Batch},
        engine::{many, values},
    },
};

const MESSAGES_PER_COMMIT: usize = 4000;
/// Where writers can run side by side, a commit that takes longer than this no longer holds up the
/// next.
const SLOW: Duration = Duration::from_secs(1);
const COMMITS_AT_ONCE: usize = 4;

type Results = Outcome<Vec<BatchResult>>;

pub(super) struct Job {
    pub(super) caller: Caller,
    pub(super) batches: Vec<Batch>,
    pub(super) reply: oneshot::Sender<Results>,
}

/// A message that has been given its row, and is yet to be stored.
pub(super) struct Accepted<'a> {
    pub(super) conversation: ConversationKey,
    pub(super) sender: AccountKey,
    pub(super) header: &'a Header,
    pub(super) row: Row,
}

impl Accepted<'_> {
    pub(super) fn logged(&self) -> ConversationRow {
        ConversationRow {
            conversation: self.header.conversation,
            row: self.row.clone(),
            tells_deletion: None,
        }
    }
}

/// Runs until the store is dropped.
pub(super) async fn run(core: Arc<Core>, jobs: mpsc::Receiver<Job>) {
    tokio::select! {
        () = commit_each(&core, jobs) => {}
        never = core.fold_when_due() => match never {},
    }
}

async fn commit_each(core: &Arc<Core>, mut jobs: mpsc::Receiver<Job>) {
    let lanes = Arc::new(Semaphore::new(COMMITS_AT_ONCE));
    while let (Ok(lane), Some(first)) = (lanes.clone().acquire_owned().await, jobs.recv().await) {
        let (mut sends, mut replies, mut messages) = (Vec::new(), Vec::new(), 0);
        let mut next = Some(first);
        while let Some(job) = next {
            let counts = job.batches.iter().map(|batch| batch.messages.len());
            messages += counts.sum::<usize>();
            sends.push((job.caller, job.batches));
            replies.push(job.reply);
            next = if messages < MESSAGES_PER_COMMIT {
                jobs.try_recv().ok()
            } else {
                None
            };
        }
        let (is_embedded, core) = (core.engine.is_embedded(), core.clone());
        let work = async move {
            let attempt = || async { commit(core.begin_beside_tail().await?, &sends).await };
            let results = core.persist(attempt).await;
            let results = results.unwrap_or_else(|failure| vec![Err(failure); replies.len()]);
            for (reply, result) in replies.into_iter().zip(results) {
                let _ = reply.send(result);
            }
            drop(lane);
        };
        if is_embedded {
            work.await;
        } else {
            let _ = tokio::time::timeout(SLOW, tokio::spawn(work)).await;
        }
    }
}

async fn commit(mut write: Write<'_>, sends: &[Send]) -> Outcome<Vec<Results>> {
    let known = &mut write.memory.facts;
    loading::conversations(&mut write.db, sends, known).await?;
    let mut stored = loading::stored(&mut write.db, sends, known).await?;
    if !write.has_folded {
        loading::add_from_tail(&mut stored, sends, known, &lock(&write.core.tail));
    }
    let refused = loading::standings(&mut write.db, sends, known).await?;
    let mut uploaded = loading::uploaded_blobs(&mut write.db, sends).await?;
    let mut spare_deletions = loading::spare_deletions(&mut write.db, sends, write.now).await?;
    let mut results = Vec::new();
    let mut messages = Vec::new();
    for (caller, batches) in sends {
        let device = (caller.key, caller.holder);
        if !known.in_good_standing.contains(&device) {
            let refusal = refused.get(&device).cloned();
            results.push(Err(refusal.unwrap_or(RefusalCode::NotSignedIn.into())));
            continue;
        }
        let mut of_send = Vec::new();
        for batch in batches {
            let loaded = known
                .conversations
                .get_mut(&batch.conversation)
                .ok_or(Failure::from(RefusalCode::NotAMember));
            let accepted = loaded.and_then(|it| {
                let at_hand = AtHand {
                    stored: stored.entry(it.key).or_default(),
                    uploaded: &mut uploaded,
                    spare_deletions: &mut spare_deletions,
                };
                Ok((it.facts.accept(caller.key, batch, at_hand, write.now)?, it))
            });
            let ((receipts, rows), &mut Loaded { key, ref facts }) = match accepted {
                Ok(accepted) => accepted,
                Err(failure) => {
                    of_send.push(BatchResult {
                        receipts: Vec::new(),
                        refusal: Some(failure.into_refusal()),
                    });
                    continue;
                }
            };
            messages.extend(rows.iter().map(|(header, row)| Accepted {
                conversation: key,
                sender: caller.key,
                header,
                row: row.clone(),
            }));
            let rows = rows
                .into_iter()
                .map(|(header, row)| (row, header.silent()))
                .collect();
            write
                .fan_out
                .messages(&facts.members, (key, batch.conversation), caller.key, rows);
            of_send.push(BatchResult {
                receipts,
                refusal: None,
            });
        }
        results.push(Ok(of_send));
    }

    if fits_in_tail(&write, &messages) {
        write.append(messages).await?;
        return Ok(results);
    }
    write.fold().await?;
    store(&mut write, &messages).await?;
    for (account, spare) in spare_deletions {
        Allowance::OldDeletions
            .set_remainder(&mut write.db, account, spare)
            .await?;
    }
    write.commit_remembering().await?;
    Ok(results)
}

/// A deletion or a file changes more than a fold does, so those are stored at once.
fn fits_in_tail(write: &Write<'_>, messages: &[Accepted<'_>]) -> bool {
    let is_plain = |it: &Accepted<'_>| it.header.deletes.is_none() && it.header.blobs.is_empty();
    let bytes = messages.iter().map(|it| it.row.encoded_len()).sum();
    write.db.is_embedded()
        && messages.iter().all(is_plain)
        && lock(&write.core.tail).has_room_for(write.fan_out.count_entries(), bytes)
}

async fn store(write: &mut Write<'_>, messages: &[Accepted<'_>]) -> Outcome<()> {
    let mut inserts = Vec::new();
    let mut newest = BTreeMap::new();
    let mut attached = Vec::new();
    let mut deletions = BTreeMap::<ConversationKey, Vec<_>>::new();
    for message in messages {
        let (key, header, row) = (message.conversation, message.header, &message.row);
        inserts.push(values![
            key,
            row.seq,
            message.sender,
            header.id,
            row.accepted_at,
            row.hash_before,
            &row.record,
            row.body.as_ref()
        ]);
        newest.insert(key, row);
        attached.extend(header.blobs.iter().map(|blob| values![*blob, key, row.seq]));
        if let Some(target) = header.deletes {
            let of_conversation = deletions.entry(key).or_default();
            of_conversation.push((target.seq, row.record.clone()));
        }
    }

    let db = &mut write.db;
    let sql = "INSERT INTO messages
            (conversation, seq, account, id, accepted_at, hash_before, record, body)
        {rows}";
    many(db, sql, inserts).await?;
    let tips: Vec<_> = newest
        .into_iter()
        .map(|(key, row)| values![key, row.seq, row.accepted_at, row.hash_after()])
        .collect();
    let sql = "UPDATE conversations
        SET last_seq = t.column2, last_at = t.column3, hash = t.column4 FROM ({rows}) t
        WHERE key = t.column1";
    many(db, sql, tips).await?;
    let sql = "UPDATE blobs SET conversation = t.column2, seq = t.column3, expires_at = NULL
        FROM ({rows}) t WHERE id = t.column1";
    many(db, sql, attached).await?;
    for (key, deletions) in deletions {
        write.erase(key, &deletions, Told::FormerMembers).await?;
    }
    Ok(())
}
