//! Group commit: the sends that arrive during one commit share the next.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use heirloom_protocol::wire::{BatchResult, RefusalCode};
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::{
    Core, Write,
    allowances::Allowance,
    deletions::Told,
    loading::{self, Loaded, Send},
};
use crate::{
    failure::{Failure, Outcome},
    store::{
        Caller, ConversationKey,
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

pub(super) async fn run(core: Arc<Core>, mut jobs: mpsc::Receiver<Job>) {
    let lanes = Arc::new(Semaphore::new(COMMITS_AT_ONCE));
    while let (Ok(lane), Some(first)) = (lanes.clone().acquire_owned().await, jobs.recv().await) {
        let (mut sends, mut replies, mut messages) = (Vec::new(), Vec::new(), 0);
        let mut next = Some(first);
        while let Some(Job {
            caller,
            batches,
            reply,
        }) = next
        {
            messages += batches
                .iter()
                .map(|batch| batch.messages.len())
                .sum::<usize>();
            sends.push((caller, batches));
            replies.push(reply);
            next = if messages < MESSAGES_PER_COMMIT {
                jobs.try_recv().ok()
            } else {
                None
            };
        }
        let (is_embedded, core) = (core.engine.is_embedded(), core.clone());
        let work = async move {
            let results = core.write(|write| commit(write, &sends)).await;
            let results = results.unwrap_or_else(|failure| vec![Err(failure); replies.len()]);
            replies
                .into_iter()
                .zip(results)
                .for_each(|(reply, result)| drop(reply.send(result)));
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
    let refused = loading::standings(&mut write.db, sends, known).await?;
    let mut uploaded = loading::uploaded_blobs(&mut write.db, sends).await?;
    let mut spare_deletions = loading::spare_deletions(&mut write.db, sends, write.now).await?;
    let (mut results, mut inserts, mut attached) = (Vec::new(), Vec::new(), Vec::new());
    let (mut deletions, mut tips) = (BTreeMap::<ConversationKey, Vec<_>>::new(), BTreeMap::new());
    for (caller, batches) in sends {
        let device = (caller.key, caller.holder);
        if !known.in_good_standing.contains(&device) {
            results.push(Err(refused
                .get(&device)
                .cloned()
                .unwrap_or(RefusalCode::NotSignedIn.into())));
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
            for (header, row) in &rows {
                let (at, body) = (row.accepted_at, row.body.as_ref());
                inserts.push(values![
                    key,
                    row.seq,
                    caller.key,
                    header.id,
                    at,
                    row.hash_before,
                    &row.record,
                    body
                ]);
                attached.extend(header.blobs.iter().map(|blob| values![*blob, key, row.seq]));
                if let Some(target) = header.deletes {
                    deletions
                        .entry(key)
                        .or_default()
                        .push((target.seq, row.record.clone()));
                }
                tips.insert(key, facts.tip);
            }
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

    let db = &mut write.db;
    let sql = "INSERT INTO messages
            (conversation, seq, account, id, accepted_at, hash_before, record, body)
        {rows}";
    many(db, sql, inserts).await?;
    let tips: Vec<_> = tips
        .into_iter()
        .map(|(key, tip)| values![key, tip.seq, tip.accepted_at, tip.hash])
        .collect();
    let sql = "UPDATE conversations
        SET last_seq = t.column2, last_at = t.column3, hash = t.column4 FROM ({rows}) t
        WHERE key = t.column1";
    many(db, sql, tips).await?;
    let sql = "UPDATE blobs SET conversation = t.column2, seq = t.column3, expires_at = NULL
        FROM ({rows}) t WHERE id = t.column1";
    many(db, sql, attached).await?;
    for (account, spare) in spare_deletions {
        Allowance::OldDeletions
            .set_remainder(db, account, spare)
            .await?;
    }
    for (key, deletions) in deletions {
        write.erase(key, &deletions, Told::FormerMembers).await?;
    }
    write.commit_remembering().await.map(|()| results)
}
