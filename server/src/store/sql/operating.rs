//! What the operator decides about accounts and reports, and which backups they have made.

use async_trait::async_trait;
use heirloom_protocol::{AccountId, wire::RefusalCode};

use super::{Sql, Write, allowances::Allowance, blobs::used_bytes, journal, log::Pointer};
use crate::{
    failure::Outcome,
    store::{
        AccountKey, Operating, StoredAccount, StoredReport,
        engine::{Found, column, one, run, values},
        released_name,
    },
};

#[async_trait]
impl Operating for Sql {
    async fn add_snapshot(&self, id: i64) -> Outcome<()> {
        let sql = "INSERT INTO snapshots (id) VALUES (?)";
        self.core.execute(sql, &values![id]).await.map(drop)
    }

    async fn has_snapshot(&self, id: i64) -> Outcome<bool> {
        let sql = "SELECT id FROM snapshots WHERE id = ?";
        Ok(!self.core.select(sql, &values![id]).await?.is_empty())
    }

    async fn accounts(&self, name: Option<&str>) -> Outcome<Vec<StoredAccount>> {
        let sql = concat!(
            "SELECT a.id, a.name,
                (SELECT link FROM account_links WHERE account = a.key AND position = 0),
                (SELECT MAX(last_seen) FROM holders WHERE account = a.key),
                (SELECT COUNT(*) FROM holders
                    WHERE account = a.key AND is_device = 1 AND is_active = 1), ",
            used_bytes!(),
            ", a.quota, a.is_suspended, a.generation_position < 0, a.is_name_released
            FROM accounts a WHERE a.name = COALESCE(?, a.name) ORDER BY a.name"
        );
        let read = |row: &Found| {
            Ok(StoredAccount {
                id: row.at(0)?,
                name: row.at(1)?,
                first_link: row.at::<Option<_>>(2)?.unwrap_or_default(),
                last_seen: row.at::<Option<_>>(3)?.unwrap_or(0),
                devices: row.at(4)?,
                blob_bytes: row.at::<Option<_>>(5)?.unwrap_or(0),
                quota: row.at(6)?,
                is_suspended: row.at(7)?,
                is_deleted: row.at(8)?,
                is_name_released: row.at(9)?,
            })
        };
        let rows = self.core.select(sql, &values![name]).await?;
        rows.iter().map(read).collect()
    }

    async fn suspend(&self, account: AccountId, is_suspended: bool) -> Outcome<()> {
        let sql = "UPDATE accounts SET is_suspended = ? WHERE id = ?";
        let values = values![is_suspended, account];
        self.core.execute(sql, &values).await.map(drop)
    }

    async fn set_quota(&self, account: AccountId, quota: Option<u64>) -> Outcome<()> {
        let sql = "UPDATE accounts SET quota = ? WHERE id = ?";
        let values = values![quota, account];
        self.core.execute(sql, &values).await.map(drop)
    }

    async fn unlock(&self, account: AccountId) -> Outcome<()> {
        self.core.write(|write| unlock(write, account)).await
    }

    async fn release_name(&self, account: AccountId) -> Outcome<()> {
        self.core.write(|write| release_name(write, account)).await
    }

    async fn reports(&self) -> Outcome<Vec<StoredReport>> {
        let sql = "SELECT a.name, c.id, r.reported_at, r.reason, r.message_key, r.row
            FROM reports r JOIN accounts a ON a.key = r.reporter
            JOIN conversations c ON c.key = r.conversation ORDER BY r.reported_at";
        let read = |row: &Found| {
            Ok(StoredReport {
                reporter: row.at(0)?,
                conversation: row.at(1)?,
                reported_at: row.at(2)?,
                reason: row.at(3)?,
                message_key: row.at(4)?,
                row: row.at(5)?,
            })
        };
        self.core.select(sql, &[]).await?.iter().map(read).collect()
    }

    async fn remove_report(&self, report: &StoredReport) -> Outcome<()> {
        let sql = "DELETE FROM reports WHERE reporter = (SELECT key FROM accounts WHERE name = ?)
            AND conversation = (SELECT key FROM conversations WHERE id = ?) AND seq = ?";
        let removing = self.core.write(|mut write| async move {
            let values = values![&*report.reporter, report.conversation, report.row.seq];
            run(&mut write.db, sql, values).await?;
            write.note_erasure();
            write.commit().await
        });
        removing.await
    }
}

/// The count of all wrong tries stays, so that the owner is still told of them.
async fn unlock(mut write: Write<'_>, account: AccountId) -> Outcome<()> {
    let db = &mut write.db;
    let sql = "SELECT key FROM accounts WHERE id = ? FOR UPDATE";
    let keys: Vec<AccountKey> = column(db, sql, values![account]).await?;
    let key = *keys.first().ok_or(RefusalCode::NotFound)?;
    let sql = "DELETE FROM passphrase_tries WHERE account = ?";
    run(db, sql, values![key]).await?;
    Allowance::PassphraseTries.renew(db, key).await?;
    write.commit().await
}

async fn release_name(mut write: Write<'_>, account: AccountId) -> Outcome<()> {
    let db = &mut write.db;
    let sql = "SELECT key, name FROM accounts WHERE id = ? AND is_name_released = 0 FOR UPDATE";
    let Some(row) = one(db, sql, values![account]).await? else {
        return Ok(());
    };
    let key: AccountKey = row.at(0)?;
    let name = released_name(&row.at::<String>(1)?, account);
    let sql = "UPDATE accounts SET name = ?, is_name_released = 1 WHERE key = ?";
    run(db, sql, values![&*name, key]).await?;
    // After a rollback, the name's next owner comes back only if the name is free again.
    journal::owe(db, key, write.now).await?;

    let sql = "SELECT m.account FROM spans s CROSS JOIN members m CROSS JOIN accounts a
        WHERE s.account = ?1 AND s.last_seq IS NULL AND m.conversation = s.conversation
            AND a.key = m.account AND a.generation_position >= 0
        UNION SELECT key FROM accounts WHERE key = ?1 AND generation_position >= 0";
    for told in column(db, sql, values![key]).await? {
        write.fan_out.log(told, Pointer::name_released(key));
    }
    write.commit().await
}
