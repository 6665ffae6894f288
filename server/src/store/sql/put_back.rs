//! Giving lost messages new rows, each under its author. It is rare, so it shares no commit with
//! sends.

use std::collections::HashMap;

use heirloom_protocol::{
    AccountId, BlobId, MessageId, Micros, blob, message,
    wire::{RefusalCode, Row},
};

use super::{
    Write,
    deletions::{Told, spend_one},
    rows::{AFTER_ROW, message_row, row_columns},
};
use crate::{
    failure::{Outcome, require},
    store::{
        AccountKey, Caller, ConversationKey, LostMessages,
        accept::{Tip, spends_allowance},
        engine::{Db, column, many, one, run, values},
    },
};

/// Rows by their author's key and their id.
type Known = HashMap<(AccountKey, MessageId), KnownRow>;

#[derive(Clone, Copy)]
struct KnownRow {
    seq: u64,
    is_deletion: bool,
    spends_allowance: bool,
}

impl KnownRow {
    fn of(row: &Row, now: Micros) -> Self {
        let is_deletion =
            message::unverified_header(&row.record).is_ok_and(|header| header.deletes.is_some());
        Self {
            seq: row.seq,
            is_deletion,
            spends_allowance: spends_allowance(row, now),
        }
    }
}

pub(super) async fn run_in(
    mut write: Write<'_>,
    caller: Caller,
    lost: &LostMessages,
) -> Outcome<()> {
    let db = &mut write.db;
    let sql = "SELECT key, epoch, last_seq, last_at, hash, is_direct FROM conversations
        WHERE id = ? FOR UPDATE";
    let found = one(db, sql, values![lost.conversation])
        .await?
        .ok_or(RefusalCode::NotAMember)?;
    // The same epoch has the same members, so the caller is still one.
    require(lost.epoch == found.at(1)?, RefusalCode::StaleEpoch)?;
    let (key, mut tip): (ConversationKey, _) = (
        found.at(0)?,
        Tip {
            seq: found.at(2)?,
            accepted_at: found.at(3)?,
            hash: found.at(4)?,
        },
    );
    let members: Vec<AccountKey> = column(
        db,
        "SELECT account FROM members WHERE conversation = ?",
        values![key],
    )
    .await?;
    if found.at(5)? {
        let sql = "SELECT account FROM ({rows}) w CROSS JOIN blocks
            WHERE account = w.column1 AND blocked = w.column2";
        let pairs = Vec::from_iter(members.iter().map(|member| values![*member, caller.key]));
        require(many(db, sql, pairs).await?.is_empty(), RefusalCode::Blocked)?;
    }

    let (authors, mut known) = known(db, key, lost, write.now).await?;
    let mut has_put_off_deletions = false;
    let (mut inserts, mut rows, mut deletions) = (Vec::new(), Vec::new(), Vec::new());
    for (verified, it) in &lost.messages {
        let header = verified.header();
        let author = *authors.get(&header.account).ok_or(RefusalCode::NotFound)?;
        if known.contains_key(&(author, header.id)) {
            continue;
        }
        // Its target has another sequence by now, or may never come back.
        let target = header
            .deletes
            .and_then(|target| known.get(&(author, target.id)).copied());
        if let Some(target) = target.filter(|target| !target.is_deletion) {
            // The server cannot tell a lost deletion from one that a thief has just signed, so each
            // counts.
            if target.spends_allowance && !spend_one(db, author, write.now).await? {
                has_put_off_deletions = true;
                continue;
            }
            deletions.push((target.seq, it.header.clone()));
        }
        let row = tip.append(
            it.header.clone(),
            Some(it.body.clone().unwrap_or_default()),
            write.now,
        );
        let row = Row {
            body: it.body.clone(),
            deletion: it.deletion.clone(),
            ..row
        };
        known.insert((author, header.id), KnownRow::of(&row, write.now));
        for (id, size) in header
            .blobs
            .iter()
            .filter_map(|id| lost.blobs.get_key_value(id))
        {
            attach(db, (*id, *size), author, (key, row.seq)).await?;
        }
        let (at, body, deletion) = (row.accepted_at, row.body.as_ref(), row.deletion.as_ref());
        inserts.push(values![
            key,
            row.seq,
            author,
            header.id,
            at,
            row.hash_before,
            &row.record,
            body,
            deletion
        ]);
        rows.push((row, header.silent()));
    }
    let sql = "INSERT INTO messages
            (conversation, seq, account, id, accepted_at, hash_before, record, body, deletion)
        {rows}";
    many(db, sql, inserts).await?;
    let sql = "UPDATE conversations SET last_seq = ?, last_at = ?, hash = ? WHERE key = ?";
    run(db, sql, values![tip.seq, tip.accepted_at, tip.hash, key]).await?;
    write
        .fan_out
        .messages(&members, (key, lost.conversation), caller.key, rows);
    write.erase(key, &deletions, Told::FormerMembers).await?;
    write.commit().await?;
    require(!has_put_off_deletions, RefusalCode::NeedsProof)
}

/// The key of each author, and the stored rows among those that the messages repeat or delete.
async fn known(
    db: &mut Db,
    conversation: ConversationKey,
    lost: &LostMessages,
    now: Micros,
) -> Outcome<(HashMap<AccountId, AccountKey>, Known)> {
    let (mut authors, mut known, mut wanted) = (HashMap::new(), Known::new(), Vec::new());
    let named = Vec::from_iter(
        lost.messages
            .iter()
            .map(|(verified, _)| values![verified.header().account]),
    );
    for row in many(db, "SELECT id, key FROM accounts WHERE id {list}", named).await? {
        authors.insert(row.at(0)?, row.at(1)?);
    }
    for (verified, _) in &lost.messages {
        let header = verified.header();
        let ids = [header.id]
            .into_iter()
            .chain(header.deletes.map(|target| target.id));
        wanted
            .extend(ids.map(|id| values![conversation, authors.get(&header.account).copied(), id]));
    }
    let sql = concat!(
        "SELECT ",
        row_columns!(),
        ", m.account, m.id FROM ({rows}) w CROSS JOIN messages m
         WHERE m.conversation = w.column1 AND m.account = w.column2 AND m.id = w.column3"
    );
    for row in many(db, &sql.replace("m.body", "NULL"), wanted).await? {
        known.insert(
            (row.at(AFTER_ROW)?, row.at(AFTER_ROW + 1)?),
            KnownRow::of(&message_row(&row)?, now),
        );
    }
    Ok((authors, known))
}

/// A blob that the database knows goes only to its uploader's message, and only if no other has it.
async fn attach(
    db: &mut Db,
    (id, size): (BlobId, u64),
    author: AccountKey,
    (key, seq): (ConversationKey, u64),
) -> Outcome<()> {
    let sql = "INSERT INTO blobs (id, account, size, parts, conversation, seq, expires_at)
        VALUES (?, ?, ?, ?, ?, ?, NULL) ON CONFLICT (id) DO UPDATE
        SET conversation = excluded.conversation, seq = excluded.seq, expires_at = NULL
        WHERE blobs.account = excluded.account AND blobs.size = excluded.size
            AND blobs.expires_at > 0";
    if run(
        db,
        sql,
        values![id, author, size, blob::part_count(size), key, seq],
    )
    .await?
        > 0
    {
        let parts = Vec::from_iter((0..blob::part_count(size)).map(|part| values![id, part]));
        many(
            db,
            "INSERT INTO blob_parts (blob, part) {rows} ON CONFLICT DO NOTHING",
            parts,
        )
        .await?;
    }
    Ok(())
}
