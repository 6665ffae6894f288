//! Everything in the database, for an audit or a copy.

use std::path::Path;

use async_trait::async_trait;
use bytes::Bytes;
use heirloom_protocol::{
    AccountId, BlobId, ConversationId,
    crypto::VerifyingKey,
    limits,
    wire::{RefusalCode, Row},
};

use super::{
    Sql, copy,
    rows::{STRIDE, message_row, row_columns},
    tail::Sees,
};
use crate::{
    DatabaseLocation, Error,
    failure::{Failure, Outcome},
    store::{
        AccountKey, AccountRecords, AfterCopy, ConversationKey, ConversationRecords, LostRecord,
        Records,
        engine::{Db, Found, all, column, one, values},
    },
};

#[async_trait]
impl Records for Sql {
    async fn snapshot_to(&self, path: &Path) -> Result<(), Error> {
        if !self.core.engine.is_embedded() {
            return self
                .copy_to(&DatabaseLocation::file(path), AfterCopy::GoOn)
                .await;
        }
        let path = path
            .to_str()
            .ok_or_else(|| Failure::broken("the backup's path is not UTF-8"))?;
        Ok(self
            .core
            .select("VACUUM INTO ?", &values![path])
            .await
            .map(drop)?)
    }

    async fn copy_to(&self, to: &DatabaseLocation, after: AfterCopy) -> Result<(), Error> {
        // Only SQLite has a tail, so a copy leaves that table out.
        self.core.fold().await?;
        copy::run(&self.core.engine, to, after).await
    }

    async fn has_accounts(&self) -> Outcome<bool> {
        Ok(!self
            .core
            .select("SELECT key FROM accounts LIMIT 1", &[])
            .await?
            .is_empty())
    }

    async fn release_keys(&self) -> Outcome<Vec<VerifyingKey>> {
        let keys: Vec<Bytes> = self
            .core
            .list("SELECT public_key FROM release_keys", &[])
            .await?;
        Ok(keys
            .iter()
            .filter_map(|key| VerifyingKey::from_slice(key).ok())
            .collect())
    }

    async fn lost_records(&self) -> Outcome<Vec<LostRecord>> {
        self.core.snapshot(Sees::AllMessages, lost_records).await
    }

    async fn all_accounts(&self) -> Outcome<Vec<AccountId>> {
        self.core
            .list("SELECT id FROM accounts ORDER BY key", &[])
            .await
    }

    async fn account_records(&self, account: AccountId) -> Outcome<AccountRecords> {
        self.core
            .snapshot(Sees::AllMessages, |db| account_records(db, account))
            .await
    }

    async fn all_conversations(&self) -> Outcome<Vec<ConversationId>> {
        self.core
            .list("SELECT id FROM conversations ORDER BY key", &[])
            .await
    }

    async fn conversation_records(
        &self,
        conversation: ConversationId,
    ) -> Outcome<ConversationRecords> {
        self.core
            .snapshot(Sees::AllMessages, |db| {
                conversation_records(db, conversation)
            })
            .await
    }

    async fn rows_after(&self, conversation: ConversationId, seq: u64) -> Outcome<Vec<Row>> {
        let key = self
            .core
            .list::<ConversationKey>(
                "SELECT key FROM conversations WHERE id = ?",
                &values![conversation],
            )
            .await?
            .pop();
        let sql = concat!(
            "SELECT ",
            row_columns!(),
            " FROM messages m WHERE conversation = ? AND seq > ? ORDER BY seq LIMIT ?"
        );
        let read = |mut db| async move { all(&mut db, sql, values![key, seq, STRIDE]).await };
        self.core
            .snapshot(Sees::AllMessages, read)
            .await?
            .iter()
            .map(message_row)
            .collect()
    }
}

async fn lost_records(mut db: Db) -> Outcome<Vec<LostRecord>> {
    let mut lost = Vec::new();
    // An id went with its row, so these are named by their keys.
    for (problem, sql) in [
        (
            "a chain is left of an account that is gone",
            "SELECT account FROM account_links l WHERE position = 0
                AND NOT EXISTS (SELECT 1 FROM accounts a WHERE a.key = l.account)",
        ),
        (
            "a chain is left of a conversation that is gone",
            "SELECT conversation FROM conversation_links l WHERE position = 0
                AND NOT EXISTS (SELECT 1 FROM conversations c WHERE c.key = l.conversation)",
        ),
    ] {
        for key in column::<i64>(&mut db, sql, values![]).await? {
            let subject = format!("key {key}");
            lost.push(LostRecord { subject, problem });
        }
    }
    for (problem, sql) in [
        (
            "the database does not list every part of this attachment",
            "SELECT id FROM blobs b WHERE expires_at IS NULL
                AND parts != (SELECT COUNT(*) FROM blob_parts p WHERE p.blob = b.id)",
        ),
        (
            "parts are left of an attachment that is gone",
            "SELECT DISTINCT blob FROM blob_parts p
                WHERE NOT EXISTS (SELECT 1 FROM blobs b WHERE b.id = p.blob)",
        ),
    ] {
        for blob in column::<BlobId>(&mut db, sql, values![]).await? {
            let subject = blob.to_string();
            lost.push(LostRecord { subject, problem });
        }
    }
    Ok(lost)
}

async fn account_records(mut db: Db, account: AccountId) -> Outcome<AccountRecords> {
    let db = &mut db;
    let row = one(
        db,
        "SELECT key, name FROM accounts WHERE id = ?",
        values![account],
    )
    .await?;
    let row = row.ok_or(RefusalCode::NotFound)?;
    let key = &values![row.at::<AccountKey>(0)?][..];
    let log = all(
        db,
        "SELECT COUNT(*), COALESCE(MIN(number), 0), COALESCE(MAX(number), 0) FROM log
         WHERE account = ?",
        key,
    )
    .await?
    .remove(0);
    Ok(AccountRecords {
        name: row.at(1)?,
        links: column(
            db,
            "SELECT link FROM account_links WHERE account = ? ORDER BY position",
            key,
        )
        .await?,
        boxes: column(
            db,
            "SELECT box FROM person_boxes WHERE account = ? ORDER BY position",
            key,
        )
        .await?,
        escrows: column(db, "SELECT escrow FROM escrows WHERE account = ?", key).await?,
        lookups: column(
            db,
            "SELECT lookup FROM escrows WHERE account = ? AND lookup IS NOT NULL ORDER BY lookup",
            key,
        )
        .await?,
        marks: column(db, "SELECT mark FROM marks WHERE account = ?", key).await?,
        active_holders: column(
            db,
            "SELECT id FROM holders WHERE account = ? AND is_active = 1 ORDER BY id",
            key,
        )
        .await?,
        limited_holders: column(
            db,
            "SELECT id FROM limited_holders WHERE account = ? ORDER BY id",
            key,
        )
        .await?,
        log_entries: log.at(0)?,
        log_numbers: log.at(1)?..=log.at(2)?,
    })
}

async fn conversation_records(
    mut db: Db,
    conversation: ConversationId,
) -> Outcome<ConversationRecords> {
    let db = &mut db;
    let row = one(
        db,
        "SELECT key, last_seq FROM conversations WHERE id = ?",
        values![conversation],
    )
    .await?;
    let row = row.ok_or(RefusalCode::NotFound)?;
    let key = &values![row.at::<ConversationKey>(0)?][..];
    let sql = "SELECT id, first_seq, last_seq FROM spans JOIN accounts ON key = account
        WHERE conversation = ? ORDER BY id, first_seq";
    let span = |it: &Found| {
        Ok((
            it.at(0)?,
            it.at(1)?..=it.at::<Option<u64>>(2)?.unwrap_or(limits::HIGHEST_NUMBER),
        ))
    };
    let spans = all(db, sql, key)
        .await?
        .iter()
        .map(span)
        .collect::<Outcome<_>>()?;
    let members =
        "SELECT id FROM members JOIN accounts ON key = account WHERE conversation = ? ORDER BY id";
    Ok(ConversationRecords {
        last_seq: row.at(1)?,
        spans,
        boxes: column(
            db,
            "SELECT box FROM epoch_boxes WHERE conversation = ? ORDER BY position",
            key,
        )
        .await?,
        markers: column(db, "SELECT marker FROM markers WHERE conversation = ?", key).await?,
        members: column(db, members, key).await?,
    })
}
