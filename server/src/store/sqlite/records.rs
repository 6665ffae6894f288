//! Everything in the database, for the operator's commands.

use async_trait::async_trait;
use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId, Name,
    crypto::VerifyingKey,
    limits,
    wire::{RefusalCode, Row},
};

use super::{
    Sqlite,
    sql::{Columns, all, column, one, row_columns, run, values},
};
use crate::{
    failure::{Failure, Outcome},
    store::{AccountRecords, ConversationRecords, Records, StoredReport},
};

#[async_trait]
impl Records for Sqlite {
    async fn suspend(&self, name: &Name, is_suspended: bool) -> Outcome<bool> {
        let mut write = self.writer.begin().await?;
        let sql = "UPDATE accounts SET is_suspended = ? WHERE name = ?";
        let found = run(&mut write.db, sql, values![is_suspended, name.as_str()]).await? > 0;
        write.commit().await.map(|()| found)
    }

    async fn reports(&self) -> Outcome<Vec<StoredReport>> {
        let sql = "SELECT a.name, c.id, r.reported_at, r.reason, r.message_key, r.row FROM reports r
                   JOIN accounts a ON a.key = r.reporter JOIN conversations c ON c.key = r.conversation ORDER BY r.reported_at";
        let report = |it: &sqlx::sqlite::SqliteRow| {
            let (reporter, conversation, reported_at) = (it.at(0)?, it.at(1)?, it.at(2)?);
            Ok(StoredReport {
                reporter,
                conversation,
                reported_at,
                reason: it.at(3)?,
                message_key: it.at(4)?,
                row: it.at(5)?,
            })
        };
        all(&mut *self.reader().await?, sql, []).await?.iter().map(report).collect()
    }

    async fn snapshot_to(&self, path: &std::path::Path) -> Outcome<()> {
        let path = path.to_str().ok_or_else(|| Failure::broken("the backup's path is not UTF-8"))?;
        run(&mut *self.reader().await?, "VACUUM INTO ?", values![path]).await.map(drop)
    }

    async fn release_keys(&self) -> Outcome<Vec<VerifyingKey>> {
        let keys: Vec<Bytes> = column(&mut *self.reader().await?, "SELECT public_key FROM release_keys", []).await?;
        Ok(keys.iter().filter_map(|key| VerifyingKey::from_slice(key).ok()).collect())
    }

    async fn all_accounts(&self) -> Outcome<Vec<AccountId>> {
        column(&mut *self.reader().await?, "SELECT id FROM accounts ORDER BY key", []).await
    }

    async fn account_records(&self, account: AccountId) -> Outcome<AccountRecords> {
        let db = &mut *self.snapshot().await?;
        let sql = "SELECT key, name, (SELECT COUNT(*) FROM log WHERE account = key),
                   (SELECT COALESCE(MAX(number), 0) FROM log WHERE account = key) FROM accounts WHERE id = ?";
        let row = one(db, sql, values![account]).await?.ok_or(RefusalCode::NotFound)?;
        let key = values![row.at::<i64>(0)?];
        Ok(AccountRecords {
            name: row.at(1)?,
            links: column(db, "SELECT link FROM account_links WHERE account = ? ORDER BY position", key.clone())
                .await?,
            boxes: column(db, "SELECT box FROM person_boxes WHERE account = ? ORDER BY position", key.clone()).await?,
            escrows: column(db, "SELECT escrow FROM escrows WHERE account = ?", key.clone()).await?,
            marks: column(db, "SELECT mark FROM marks WHERE account = ?", key.clone()).await?,
            active_holders: column(db, "SELECT id FROM holders WHERE account = ? AND is_active ORDER BY id", key)
                .await?,
            log: (row.at(2)?, row.at(3)?),
        })
    }

    async fn all_conversations(&self) -> Outcome<Vec<ConversationId>> {
        column(&mut *self.reader().await?, "SELECT id FROM conversations ORDER BY key", []).await
    }

    async fn conversation_records(&self, conversation: ConversationId) -> Outcome<ConversationRecords> {
        let db = &mut *self.snapshot().await?;
        let row = one(db, "SELECT key, last_seq FROM conversations WHERE id = ?", values![conversation]).await?;
        let row = row.ok_or(RefusalCode::NotFound)?;
        let key = values![row.at::<i64>(0)?];
        let sql = "SELECT id, first_seq, last_seq FROM spans JOIN accounts ON key = account WHERE conversation = ?
                   ORDER BY id, first_seq";
        let spans = all(db, sql, key.clone()).await?;
        let spans = spans
            .iter()
            .map(|span| Ok((span.at(0)?, span.at(1)?..=span.at::<Option<u64>>(2)?.unwrap_or(limits::HIGHEST_NUMBER))));
        let members = "SELECT id FROM members JOIN accounts ON key = account WHERE conversation = ? ORDER BY id";
        Ok(ConversationRecords {
            last_seq: row.at(1)?,
            spans: spans.collect::<Outcome<_>>()?,
            boxes: column(db, "SELECT box FROM epoch_boxes WHERE conversation = ? ORDER BY position", key.clone())
                .await?,
            markers: column(db, "SELECT marker FROM markers WHERE conversation = ?", key.clone()).await?,
            members: column(db, members, key).await?,
        })
    }

    async fn rows_after(&self, conversation: ConversationId, seq: u64) -> Outcome<Vec<Row>> {
        let sql = concat!(
            "SELECT ",
            row_columns!(),
            " FROM messages m WHERE conversation = (SELECT key FROM conversations WHERE id = ?) AND seq > ?
              ORDER BY seq LIMIT 500"
        );
        all(&mut *self.reader().await?, sql, values![conversation, seq])
            .await?
            .iter()
            .map(Columns::message_row)
            .collect()
    }
}
