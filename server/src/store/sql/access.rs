//! The server's identity, tickets, passphrase tries and the steps of linking a device.

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, Hash, HolderId, Micros, Name, SECOND,
    crypto::VerifyingKey,
    limits,
    wire::{Escrow, GetLinkStep, LinkStep, PutLinkStep, RefusalCode, Signed},
};

use super::{Sql, Write, allowances::Allowance, journal, log::Pointer};
use crate::{
    failure::{Failure, Outcome, logged, require},
    pending::lock,
    store::{
        Access, AccountKey, Caller, Identity, Standing, State,
        engine::{all, column, one, run, values},
    },
};

const LAST_SEEN_STEP: Micros = 300 * SECOND;
/// Anyone may write a step, so past this many the oldest make way.
const MOST_LINK_STEPS: u64 = 20_000;

#[async_trait]
impl Access for Sql {
    async fn identity(&self) -> Outcome<Identity> {
        let row = self
            .core
            .select(
                "SELECT id, key_check, state, ticket_salt, started_at FROM server",
                &[],
            )
            .await?
            .pop();
        let row = row.ok_or_else(|| Failure::broken("the server has no id"))?;
        let state = State::stored_as(row.at(2)?)?;
        Ok(Identity {
            id: row.at(0)?,
            key_check: row.at(1)?,
            state,
            ticket_salt: row.at(3)?,
            started_at: row.at(4)?,
        })
    }

    async fn note_start(&self, started_at: Micros) -> Outcome<()> {
        self.core
            .execute(
                "UPDATE server SET started_at = ?1 WHERE started_at < ?1",
                &values![started_at],
            )
            .await
            .map(drop)
    }

    fn is_unwell(&self) -> bool {
        self.core.is_unwell()
    }

    async fn adopt_key(
        &self,
        replacing: Option<Hash>,
        check: Hash,
        release: VerifyingKey,
    ) -> Outcome<()> {
        let adopting = self.core.write(|mut write| async move {
            let db = &mut write.db;
            if column::<Option<Hash>>(db, "SELECT key_check FROM server FOR UPDATE", []).await?
                == [replacing]
            {
                run(db, "UPDATE server SET key_check = ?", values![check]).await?;
                let sql = "INSERT INTO release_keys (public_key) VALUES (?) ON CONFLICT DO NOTHING";
                run(db, sql, values![&release.as_bytes()[..]]).await?;
                // A passphrase that waits was set under the old key, and would never work.
                for row in all(
                    db,
                    "SELECT account, device FROM pending_methods WHERE lookup IS NULL",
                    [],
                )
                .await?
                {
                    write.end_request(row.at(0)?, row.at(1)?).await?;
                    journal::owe(&mut write.db, row.at(0)?, write.now).await?;
                }
            }
            write.commit().await
        });
        adopting.await
    }

    async fn use_ticket(&self, nonce: &[u8], expires_at: Micros) -> Outcome<bool> {
        let sql =
            "INSERT INTO used_tickets (nonce, expires_at) VALUES (?, ?) ON CONFLICT DO NOTHING";
        Ok(
            self.core.execute(sql, &values![nonce, expires_at]).await? == 1
                && expires_at >= self.core.clock.now(),
        )
    }

    async fn standing(&self, account: AccountId, holder: HolderId) -> Outcome<Option<Standing>> {
        let sql = "SELECT a.key, h.is_device, h.is_active, h.last_seen, a.is_suspended,
                a.generation_position < 0,
                EXISTS (SELECT 1 FROM limited_holders l WHERE l.account = a.key AND l.id = h.id)
            FROM accounts a CROSS JOIN holders h WHERE a.id = ? AND h.account = a.key AND h.id = ?";
        let Some(row) = self
            .core
            .select(sql, &values![account, holder])
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let (caller, now) = (
            Caller {
                account,
                holder,
                key: row.at(0)?,
                only_fetches: row.at(6)?,
            },
            self.core.clock.now(),
        );
        let standing = Standing {
            caller,
            is_device: row.at(1)?,
            is_active: row.at(2)?,
            is_suspended: row.at(4)?,
            is_deleted: row.at(5)?,
        };
        if standing.is_active && row.at::<Micros>(3)? + LAST_SEEN_STEP < now {
            let sql = "UPDATE holders SET last_seen = ? WHERE account = ? AND id = ?";
            // A server whose disk is full can still be read.
            logged(
                self.core
                    .execute(sql, &values![now, caller.key, holder])
                    .await,
            );
        }
        Ok(Some(standing))
    }

    async fn begin_try(&self, name: &Name, source: Hash) -> Outcome<Option<Signed>> {
        self.core
            .write(|write| begin_try(write, name, source))
            .await
    }

    async fn finish_try(&self, account: AccountId, source: Hash) -> Outcome<()> {
        let finishing = self.core.write(|mut write| async move {
            let db = &mut write.db;
            let sql = "UPDATE accounts SET tries_in_run = 0, tries_ever = tries_ever - 1
                WHERE id = ? AND tries_ever > 0 RETURNING key";
            let Some(key) = column::<AccountKey>(db, sql, values![account]).await?.pop() else {
                return Ok(());
            };
            run(
                db,
                "DELETE FROM passphrase_tries WHERE account = ? AND address = ?",
                values![key, source],
            )
            .await?;
            let left = Allowance::PassphraseTries
                .remainder(db, key, write.now)
                .await?
                .count;
            Allowance::PassphraseTries
                .set_remainder(db, key, left + 1)
                .await?;
            write.commit().await
        });
        finishing.await
    }

    async fn put_link_step(&self, put: &PutLinkStep) -> Outcome<()> {
        let putting = self.core.write(|mut write| async move {
            let (db, now) = (&mut write.db, write.now);
            run(
                db,
                "DELETE FROM link_steps WHERE channel = ? AND expires_at <= ?",
                values![put.channel, now],
            )
            .await?;
            let sql = "SELECT sealed, expires_at FROM link_steps WHERE channel = ? ORDER BY step";
            let steps = all(db, sql, values![put.channel]).await?;
            if let Some(written) = steps.get(put.step as usize) {
                return require(
                    written.at::<bytes::Bytes>(0)? == put.sealed,
                    RefusalCode::Conflict,
                );
            }
            require(steps.len() == put.step as usize, RefusalCode::NotFound)?;
            if put.step == 0 {
                let open = column::<u64>(
                    db,
                    "SELECT COUNT(*) FROM link_steps WHERE expires_at > ?",
                    values![now],
                )
                .await?;
                if open[0] >= MOST_LINK_STEPS {
                    let sql = "DELETE FROM link_steps
                        WHERE expires_at <=
                            (SELECT MIN(expires_at) FROM link_steps WHERE expires_at > ?)";
                    run(db, sql, values![now]).await?;
                }
            }
            let expires_at = steps
                .first()
                .map_or(Ok(now + limits::LINK_CODE_LIFETIME), |first| first.at(1))?;
            let sql = "INSERT INTO link_steps (channel, step, sealed, expires_at)
                VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
            if run(
                db,
                sql,
                values![put.channel, put.step, &put.sealed, expires_at],
            )
            .await?
                == 0
            {
                return Err(Failure::Contended);
            }
            write.commit().await
        });
        putting.await
    }

    async fn link_step(&self, get: &GetLinkStep) -> Outcome<LinkStep> {
        let sql =
            "SELECT sealed FROM link_steps WHERE channel = ? AND expires_at > ? ORDER BY step";
        let steps = self
            .core
            .select(sql, &values![get.channel, self.core.clock.now()])
            .await?;
        require(!steps.is_empty(), RefusalCode::NotFound)?;
        Ok(LinkStep {
            sealed: steps
                .get(get.step as usize)
                .map(|step| step.at(0))
                .transpose()?,
        })
    }

    async fn close(&self) {
        if !lock(&self.core.tail).is_empty() {
            logged(self.core.fold().await);
        }
        self.core.engine.close().await;
    }
}

/// Each source waits for its own failures, so that a stranger's do not shut the owner out. All
/// share a daily ceiling.
async fn begin_try(mut write: Write<'_>, name: &Name, source: Hash) -> Outcome<Option<Signed>> {
    let (db, now) = (&mut write.db, write.now);
    let sql = "SELECT key, length - 1, tries_in_run FROM accounts WHERE name = ? FOR UPDATE";
    let Some(row) = one(db, sql, values![name.as_str()]).await? else {
        return Ok(None);
    };
    let account: AccountKey = row.at(0)?;

    // A passphrase whose wait is over takes the place of the one that it replaces.
    let sql = "SELECT p.escrow FROM pending_methods p CROSS JOIN requests r
        WHERE p.account = ? AND p.lookup IS NULL AND r.account = p.account AND r.device = p.device
            AND r.ready_at <= ?";
    let ready = column(db, sql, values![account, now]).await?.pop();
    // The escrows of guardians and of an heir have no lookup id either.
    let sql = "SELECT escrow FROM escrows WHERE account = ? AND lookup IS NULL";
    let escrows = column::<Signed>(db, sql, values![account]).await?;
    let active = escrows.into_iter().find(|signed| {
        let escrow = signed.reload::<Escrow>();
        escrow.is_ok_and(|escrow| escrow.passphrase.is_some())
    });
    let Some(escrow) = ready.or(active) else {
        return Ok(None);
    };

    let sql =
        "SELECT tries_in_run, tried_at FROM passphrase_tries WHERE account = ? AND address = ?";
    if let Some(tries) = one(db, sql, values![account, source]).await? {
        let wait = wait_after(tries.at(0)?);
        let left = tries.at::<Micros>(1)? + wait - now;
        if wait > 0 && left > 0 {
            return Err(Failure::too_many_tries(left.min(wait)));
        }
    }
    let ceiling = Allowance::PassphraseTries
        .remainder(db, account, now)
        .await?;
    if ceiling.count == 0 {
        return Err(Failure::too_many_tries(ceiling.renews_at - now));
    }

    Allowance::PassphraseTries
        .set_remainder(db, account, ceiling.count - 1)
        .await?;
    let sql = "INSERT INTO passphrase_tries (account, address, tries_in_run, tried_at)
        VALUES (?, ?, 1, ?) ON CONFLICT (account, address) DO UPDATE
        SET tries_in_run = passphrase_tries.tries_in_run + 1, tried_at = excluded.tried_at";
    run(db, sql, values![account, source, now]).await?;
    let sql = "UPDATE accounts
        SET tries_in_run = tries_in_run + 1, tries_ever = tries_ever + 1, tried_at = ?
        WHERE key = ?";
    run(db, sql, values![now, account]).await?;
    // Only the client learns that a try failed. The server knows once another follows it.
    if row.at::<u64>(2)? > 0 {
        write.fan_out.log(account, Pointer::account(row.at(1)?));
    }
    write.commit().await.map(|()| Some(escrow))
}

const FREE_TRIES: u64 = 5;

/// How long after the last of `run` unsuccessful passphrase tries the next may come.
fn wait_after(run: u64) -> Micros {
    run.checked_sub(FREE_TRIES).map_or(0, |over| {
        ((60 * SECOND) << over.min(11)).min(24 * 3600 * SECOND)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_tries_are_free_and_then_the_wait_doubles_up_to_a_day() {
        let waits = [0, 4, 5, 6, 7, 15, 16, u64::MAX].map(|run| wait_after(run) / SECOND);
        assert_eq!(waits, [0, 0, 60, 120, 240, 61_440, 86_400, 86_400]);
    }
}
