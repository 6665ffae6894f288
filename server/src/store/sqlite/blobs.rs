//! Which blobs exist, and who may fetch them.

use async_trait::async_trait;
use heirloom_protocol::{BlobId, Micros, blob, wire::RefusalCode};

use super::{
    Sqlite,
    sql::{Columns, all, column, one, run, values},
};
use crate::{
    failure::{Outcome, require},
    store::{ABANDONED_AFTER, Blobs, Caller},
};

#[async_trait]
impl Blobs for Sqlite {
    async fn begin_blob(&self, caller: Caller, blob: BlobId, size: u64, quota: u64) -> Outcome<Vec<u32>> {
        let mut write = self.writer.begin().await?;
        let (db, expires_at) = (&mut *write.db, write.now + ABANDONED_AFTER);
        let sql = "SELECT account = ? AND size = ?, expires_at IS NOT 0 FROM blobs WHERE id = ?";
        if let Some(row) = one(db, sql, values![caller.key, size, blob]).await? {
            require(row.at(0)?, RefusalCode::NotAllowed)?;
            // It is being collected, and can be uploaded again once that is done.
            require(row.at(1)?, RefusalCode::Conflict)?;
            run(db, "UPDATE blobs SET expires_at = ? WHERE id = ? AND expires_at > 0", values![expires_at, blob])
                .await?;
        } else {
            let sql = "SELECT COALESCE(SUM(size), 0) FROM blobs WHERE account = ? AND expires_at IS NOT 0";
            require(column::<u64, 1>(db, sql, values![caller.key]).await?[0] + size <= quota, RefusalCode::OverQuota)?;
            let values = values![blob, caller.key, size, blob::part_count(size), expires_at];
            run(db, "INSERT INTO blobs VALUES (?, ?, ?, ?, NULL, NULL, ?)", values).await?;
        }
        let stored = column(db, "SELECT part FROM blob_parts WHERE blob = ?", values![blob]).await?;
        write.commit().await.map(|()| stored)
    }

    async fn uploading(&self, caller: Caller, blob: BlobId) -> Outcome<u64> {
        let sql = "SELECT size FROM blobs WHERE id = ? AND account = ? AND expires_at > 0";
        Ok(column(&mut *self.reader().await?, sql, values![blob, caller.key])
            .await?
            .pop()
            .ok_or(RefusalCode::NotFound)?)
    }

    async fn add_part(&self, blob: BlobId, part: u32) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let sql = "INSERT OR REPLACE INTO blob_parts SELECT id, ? FROM blobs WHERE id = ? AND expires_at IS NOT 0";
        require(run(&mut write.db, sql, values![part, blob]).await? > 0, RefusalCode::NotFound)?;
        write.commit().await
    }

    async fn check_reader(&self, reader: Caller, blob: BlobId) -> Outcome<()> {
        let sql = "SELECT 1 FROM blobs b CROSS JOIN spans s
                   WHERE b.id = ? AND b.expires_at IS NULL AND s.account = ? AND s.conversation = b.conversation
                   AND b.seq BETWEEN s.first_seq AND COALESCE(s.last_seq, b.seq)";
        require(one(&mut *self.reader().await?, sql, values![blob, reader.key]).await?.is_some(), RefusalCode::NotFound)
    }

    async fn doomed_blobs(&self) -> Outcome<Vec<(BlobId, u32)>> {
        let mut write = self.writer.begin().await?;
        let sql = "UPDATE blobs SET expires_at = 0 WHERE id IN
                   (SELECT id FROM blobs WHERE expires_at <= ?1 AND (SELECT backup_until FROM server) <= ?1 LIMIT 100)
                   RETURNING id, parts";
        let doomed = all(&mut write.db, sql, values![write.now]).await?;
        write.commit().await?;
        doomed.iter().map(|row| Ok((row.at(0)?, row.at(1)?))).collect()
    }

    async fn forget_blob(&self, blob: BlobId) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        run(&mut write.db, "DELETE FROM blob_parts WHERE blob = ?", values![blob]).await?;
        run(&mut write.db, "DELETE FROM blobs WHERE id = ?", values![blob]).await?;
        write.commit().await
    }

    async fn keep_blobs(&self, span: Micros) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        run(&mut write.db, "UPDATE server SET backup_until = MAX(backup_until, ?)", values![write.now + span]).await?;
        write.commit().await
    }

    async fn parts_after(&self, after: Option<(BlobId, u32)>) -> Outcome<Vec<(BlobId, u32)>> {
        let sql = "SELECT blob, part FROM blob_parts CROSS JOIN blobs ON id = blob
                   WHERE (blob, part) > (?, ?) AND expires_at IS NOT 0 ORDER BY blob, part LIMIT 64";
        let (blob, part) = after.map_or((BlobId::default(), -1), |(blob, part)| (blob, i64::from(part)));
        all(&mut *self.reader().await?, sql, values![blob, part])
            .await?
            .iter()
            .map(|row| Ok((row.at(0)?, row.at(1)?)))
            .collect()
    }
}
