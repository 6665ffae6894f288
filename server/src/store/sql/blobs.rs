//! Which blobs exist, and who may fetch them.

use async_trait::async_trait;
use heirloom_protocol::{
    BlobId, ConversationId, Hash, MessageId, Micros, blob, message,
    wire::{RefusalCode, Usage},
};

use super::Sql;
use crate::{
    failure::{Outcome, require},
    store::{
        ABANDONED_AFTER, Blobs, Caller, ConversationKey, StoredPart,
        engine::{Db, Found, all, column, many, one, run, values},
    },
};

#[async_trait]
impl Blobs for Sql {
    async fn usage(&self, caller: Caller, quota: u64) -> Outcome<Usage> {
        self.core
            .read(|mut db| async move { usage(&mut db, caller, quota).await })
            .await
    }

    async fn begin_blob(
        &self,
        caller: Caller,
        blob: BlobId,
        size: u64,
        quota: u64,
    ) -> Outcome<Vec<u32>> {
        let beginning = self.core.write(|mut write| async move {
            write.lock_account(caller.key).await?;
            let (db, expires_at) = (&mut write.db, write.now + ABANDONED_AFTER);
            let sql = "SELECT account = ? AND size = ?, COALESCE(expires_at, 1) != 0 FROM blobs
                WHERE id = ? FOR UPDATE";
            if let Some(row) = one(db, sql, values![caller.key, size, blob]).await? {
                require(row.at(0)?, RefusalCode::NotAllowed)?;
                // It is being collected, and can be uploaded again once that is done.
                require(row.at(1)?, RefusalCode::Conflict)?;
                let sql = "UPDATE blobs SET expires_at = ? WHERE id = ? AND expires_at > 0";
                run(db, sql, values![expires_at, blob]).await?;
            } else {
                let usage = usage(db, caller, quota).await?;
                require(usage.used + size <= usage.quota, RefusalCode::OverQuota)?;
                let sql = "INSERT INTO blobs
                        (id, account, size, parts, conversation, seq, expires_at)
                    VALUES (?, ?, ?, ?, NULL, NULL, ?) ON CONFLICT DO NOTHING";
                let added = run(
                    db,
                    sql,
                    values![blob, caller.key, size, blob::part_count(size), expires_at],
                )
                .await?;
                require(added == 1, RefusalCode::NotAllowed)?;
            }
            let stored = column(
                db,
                "SELECT part FROM blob_parts WHERE blob = ? ORDER BY part",
                values![blob],
            )
            .await?;
            write.commit().await.map(|()| stored)
        });
        beginning.await
    }

    async fn uploading(&self, caller: Caller, blob: BlobId) -> Outcome<u64> {
        let sql = "SELECT size FROM blobs WHERE id = ? AND account = ? AND expires_at > 0";
        Ok(self
            .core
            .list(sql, &values![blob, caller.key])
            .await?
            .pop()
            .ok_or(RefusalCode::NotFound)?)
    }

    async fn add_part(&self, blob: BlobId, part: u32, digest: Hash) -> Outcome<()> {
        let adding = self.core.write(|mut write| async move {
            let sql =
                "SELECT id FROM blobs WHERE id = ? AND COALESCE(expires_at, 1) != 0 FOR SHARE";
            one(&mut write.db, sql, values![blob])
                .await?
                .ok_or(RefusalCode::NotFound)?;
            let sql = "INSERT INTO blob_parts (blob, part, digest) VALUES (?, ?, ?)
                ON CONFLICT (blob, part) DO UPDATE SET digest = excluded.digest";
            run(&mut write.db, sql, values![blob, part, digest]).await?;
            write.commit().await
        });
        adding.await
    }

    async fn add_digest(&self, part: StoredPart, digest: Hash) -> Outcome<()> {
        let sql = "UPDATE blob_parts SET digest = ? WHERE blob = ? AND part = ? AND digest IS NULL";
        let values = values![digest, part.blob, part.number];
        self.core.execute(sql, &values).await.map(drop)
    }

    async fn check_reader(&self, reader: Caller, blob: BlobId) -> Outcome<()> {
        let sql = "SELECT b.id FROM blobs b CROSS JOIN spans s
            WHERE b.id = ? AND b.expires_at IS NULL AND s.account = ?
                AND s.conversation = b.conversation
                AND b.seq BETWEEN s.first_seq AND COALESCE(s.last_seq, b.seq)";
        require(
            !self
                .core
                .select(sql, &values![blob, reader.key])
                .await?
                .is_empty(),
            RefusalCode::NotFound,
        )
    }

    async fn doomed_blobs(&self) -> Outcome<Vec<(BlobId, u32)>> {
        let dooming = self.core.write(|mut write| async move {
            let (db, now) = (&mut write.db, write.now);
            let sql = "SELECT id, parts FROM blobs WHERE expires_at <= ? LIMIT 100 FOR UPDATE";
            let doomed = all(db, sql, values![now]).await?;
            let doomed = doomed
                .iter()
                .map(|row| Ok((row.at(0)?, row.at(1)?)))
                .collect::<Outcome<Vec<(BlobId, _)>>>()?;
            // Read second, so that a backup that begins later lists none that were already deleted.
            if one(
                db,
                "SELECT id FROM backups WHERE leased_until > ? LIMIT 1",
                values![now],
            )
            .await?
            .is_some()
            {
                return Ok(Vec::new());
            }
            many(
                db,
                "UPDATE blobs SET expires_at = 0 WHERE id {list}",
                doomed.iter().map(|it| values![it.0]),
            )
            .await?;
            write.commit().await.map(|()| doomed)
        });
        dooming.await
    }

    async fn forget_blob(&self, blob: BlobId) -> Outcome<()> {
        let forgetting = self.core.write(|mut write| async move {
            // Another node may have forgotten it, and its sender begun it again.
            if run(
                &mut write.db,
                "DELETE FROM blobs WHERE id = ? AND expires_at = 0",
                values![blob],
            )
            .await?
                > 0
            {
                run(
                    &mut write.db,
                    "DELETE FROM blob_parts WHERE blob = ?",
                    values![blob],
                )
                .await?;
            }
            write.commit().await
        });
        forgetting.await
    }

    async fn attach_blobs(
        &self,
        caller: Caller,
        conversation: ConversationId,
        id: MessageId,
    ) -> Outcome<()> {
        let attaching = self.core.write(|mut write| async move {
            let db = &mut write.db;
            // Locked, so that a deletion either comes first or finds the blobs.
            let key = column(
                db,
                "SELECT key FROM conversations WHERE id = ? FOR UPDATE",
                values![conversation],
            )
            .await?;
            let key: ConversationKey = *key.first().ok_or(RefusalCode::NotFound)?;
            let sql = "SELECT seq, record FROM messages
                WHERE conversation = ? AND account = ? AND id = ? AND deletion IS NULL";
            let row = one(db, sql, values![key, caller.key, id])
                .await?
                .ok_or(RefusalCode::NotFound)?;
            for blob in message::unverified_header(&row.at(1)?)?.blobs {
                let sql = "UPDATE blobs SET conversation = ?1, seq = ?2, expires_at = NULL
                    WHERE id = ?3 AND account = ?4 AND expires_at > 0
                        AND parts = (SELECT COUNT(*) FROM blob_parts WHERE blob = ?3)";
                run(db, sql, values![key, row.at::<u64>(0)?, blob, caller.key]).await?;
            }
            write.commit().await
        });
        attaching.await
    }

    async fn knows_blob(&self, blob: BlobId) -> Outcome<bool> {
        Ok(!self
            .core
            .select("SELECT id FROM blobs WHERE id = ?", &values![blob])
            .await?
            .is_empty())
    }

    async fn keep_blobs(&self, backup: i64, span: Micros) -> Outcome<()> {
        let sql = "INSERT INTO backups (id, leased_until) VALUES (?, ?) ON CONFLICT (id) DO UPDATE
            SET leased_until = excluded.leased_until";
        self.core
            .execute(sql, &values![backup, self.core.clock.now() + span])
            .await
            .map(drop)
    }

    async fn release_blobs(&self, backup: Option<i64>) -> Outcome<()> {
        self.core
            .execute(
                "DELETE FROM backups WHERE id = COALESCE(?, id)",
                &values![backup],
            )
            .await
            .map(drop)
    }

    async fn parts_after(&self, after: Option<StoredPart>) -> Outcome<Vec<StoredPart>> {
        let sql = "SELECT blob, part, size, digest FROM blob_parts CROSS JOIN blobs
            WHERE (blob, part) > (?, ?) AND id = blob AND COALESCE(expires_at, 1) != 0
            ORDER BY blob, part LIMIT 1000";
        let after = match after {
            Some(part) => values![part.blob, part.number],
            None => values![BlobId::default(), -1],
        };
        let read = |row: &Found| {
            let number = row.at(1)?;
            Ok(StoredPart {
                blob: row.at(0)?,
                number,
                size: blob::part_size(row.at(2)?, number),
                digest: row.at(3)?,
            })
        };
        let rows = self.core.select(sql, &after).await?;
        rows.iter().map(read).collect()
    }
}

/// The bytes that count against the quota of the account `a`, or null if there are none.
macro_rules! used_bytes {
    () => {
        "(SELECT CAST(SUM(size) AS BIGINT) FROM blobs
            WHERE account = a.key AND COALESCE(expires_at, 1) != 0)"
    };
}
pub(super) use used_bytes;

async fn usage(db: &mut Db, caller: Caller, usual_quota: u64) -> Outcome<Usage> {
    let sql = concat!(
        "SELECT a.quota, ",
        used_bytes!(),
        " FROM accounts a WHERE a.key = ?"
    );
    let row = one(db, sql, values![caller.key]).await?;
    let row = row.ok_or(RefusalCode::NotFound)?;
    Ok(Usage {
        quota: row.at::<Option<_>>(0)?.unwrap_or(usual_quota),
        used: row.at::<Option<_>>(1)?.unwrap_or(0),
    })
}
