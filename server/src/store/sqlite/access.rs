//! The server's identity, invites, tickets, passphrase tries and the steps of linking a device.

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, Hash, HolderId, Micros, Name, SECOND,
    crypto::VerifyingKey,
    limits,
    wire::{GetLinkStep, LinkStep, PutLinkStep, RefusalCode, Signed},
};

use super::{
    Sqlite,
    log::Pointer,
    sql::{Columns, all, column, one, run, values},
};
use crate::{
    failure::{Failure, Outcome, require},
    store::{Access, Caller, Standing, wait_after},
};

const LAST_SEEN_STEP: Micros = 300 * SECOND;
/// Anyone may write a step, so their number is capped.
const MOST_LINK_STEPS: u64 = 20_000;

#[async_trait]
impl Access for Sqlite {
    async fn identity(&self) -> Outcome<(Hash, Option<Hash>)> {
        let row = one(&mut *self.reader().await?, "SELECT id, key_check FROM server", []).await?;
        let row = row.ok_or_else(|| Failure::broken("the server has no id"))?;
        Ok((row.at(0)?, row.at(1)?))
    }

    async fn adopt_key(&self, check: Hash, release: VerifyingKey) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        run(&mut write.db, "UPDATE server SET key_check = ?", values![check]).await?;
        run(&mut write.db, "INSERT OR IGNORE INTO release_keys VALUES (?)", values![&release.as_bytes()[..]]).await?;
        write.commit().await
    }

    async fn add_invite(&self, hash: Hash) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        run(&mut write.db, "INSERT INTO invites VALUES (?)", values![hash]).await?;
        write.commit().await
    }

    async fn use_ticket(&self, nonce: &[u8], expires_at: Micros) -> Outcome<bool> {
        let mut write = self.writer.begin().await?;
        run(&mut write.db, "DELETE FROM used_tickets WHERE expires_at < ?", values![write.now]).await?;
        let added =
            run(&mut write.db, "INSERT OR IGNORE INTO used_tickets VALUES (?, ?)", values![expires_at, nonce]).await?;
        let is_fresh = added == 1 && expires_at >= write.now;
        write.commit().await?;
        Ok(is_fresh)
    }

    async fn standing(&self, account: AccountId, holder: HolderId) -> Outcome<Option<Standing>> {
        let sql = "SELECT a.key, h.is_device, h.is_active, h.last_seen, a.is_suspended
                   FROM accounts a CROSS JOIN holders h WHERE a.id = ? AND h.account = a.key AND h.id = ?";
        let Some(row) = one(&mut *self.reader().await?, sql, values![account, holder]).await? else { return Ok(None) };
        let caller = Caller { account, holder, key: row.at(0)? };
        let standing = Standing { caller, is_device: row.at(1)?, is_active: row.at(2)?, is_suspended: row.at(4)? };
        if standing.is_active && row.at::<Micros>(3)? + LAST_SEEN_STEP < self.writer.clock.now() {
            let mut write = self.writer.begin().await?;
            let sql = "UPDATE holders SET last_seen = ? WHERE account = ? AND id = ?";
            run(&mut write.db, sql, values![write.now, caller.key, holder]).await?;
            write.commit().await?;
        }
        Ok(Some(standing))
    }

    async fn begin_try(&self, name: &Name) -> Outcome<Option<Signed>> {
        let mut write = self.writer.begin().await?;
        let sql =
            "SELECT a.key, a.length - 1, a.tries_in_run, a.tried_at, e.escrow FROM accounts a CROSS JOIN escrows e
                   WHERE a.name = ? AND e.account = a.key AND e.lookup IS NULL";
        let Some(row) = one(&mut write.db, sql, values![name.as_str()]).await? else { return Ok(None) };
        let (account, run_length): (i64, u64) = (row.at(0)?, row.at(2)?);
        let wait = wait_after(run_length);
        let left = row.at::<Micros>(3)? + wait - write.now;
        if wait > 0 && left > 0 {
            return Err(Failure::too_many_tries(left.min(wait)));
        }
        let sql = "UPDATE accounts SET tries_in_run = tries_in_run + 1, tries_ever = tries_ever + 1, tried_at = ?
                   WHERE key = ?";
        run(&mut write.db, sql, values![write.now, account]).await?;
        // Only the client learns that a try failed. The server knows once another follows it.
        if run_length > 0 {
            write.fan_out.log(account, Pointer::account(row.at(1)?));
        }
        write.commit().await?;
        row.at(4)
    }

    async fn finish_try(&self, account: AccountId) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let sql = "UPDATE accounts SET tries_in_run = 0, tries_ever = MAX(tries_ever - 1, 0) WHERE id = ?";
        run(&mut write.db, sql, values![account]).await?;
        write.commit().await
    }

    async fn put_link_step(&self, put: &PutLinkStep) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let (db, now) = (&mut *write.db, write.now);
        run(db, "DELETE FROM link_steps WHERE expires_at <= ?", values![now]).await?;
        let sql = "SELECT sealed, expires_at FROM link_steps WHERE channel = ? ORDER BY step";
        let steps = all(db, sql, values![put.channel]).await?;
        if let Some(written) = steps.get(put.step as usize) {
            return require(written.at::<bytes::Bytes>(0)? == put.sealed, RefusalCode::Conflict);
        }
        require(steps.len() == put.step as usize, RefusalCode::NotFound)?;
        let count = column::<u64, 0>(db, "SELECT COUNT(*) FROM link_steps", []).await?[0];
        require(put.step > 0 || count < MOST_LINK_STEPS, RefusalCode::Unavailable)?;
        let expires_at = steps.first().map_or(Ok(now + limits::LINK_CODE_LIFETIME), |first| first.at(1))?;
        run(db, "INSERT INTO link_steps VALUES (?, ?, ?, ?)", values![put.channel, put.step, &put.sealed, expires_at])
            .await?;
        write.commit().await
    }

    async fn link_step(&self, get: &GetLinkStep) -> Outcome<LinkStep> {
        let sql = "SELECT sealed FROM link_steps WHERE channel = ? AND expires_at > ? ORDER BY step";
        let steps = column(&mut *self.reader().await?, sql, values![get.channel, self.writer.clock.now()]).await?;
        require(!steps.is_empty(), RefusalCode::NotFound)?;
        Ok(LinkStep { sealed: steps.into_iter().nth(get.step as usize) })
    }

    async fn close(&self) {
        self.readers.close().await;
        self.writer.pool.close().await;
    }
}
