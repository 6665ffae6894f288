//! Holds, turns, and what the server's own rules for account links need to know.

use async_trait::async_trait;
use heirloom_protocol::{AccountId, Micros, wire::HolderKind};

use super::tail::Sees;
use super::{Sql, claims, requests};
use crate::{
    failure::Outcome,
    store::{
        AccountKey, Custody, CustodyRecords, Hold,
        engine::{Db, column, one, run, values},
    },
};

/// The tables of what waits, and is put off by a hold.
const WAITING: [&str; 2] = ["requests", "claims"];

#[async_trait]
impl Custody for Sql {
    async fn custody(&self, account: AccountId) -> Outcome<CustodyRecords> {
        self.core
            .snapshot(Sees::NoMessages, |db| records(db, account))
            .await
    }

    async fn give_turn(&self, account: AccountId, kind: HolderKind, until: Micros) -> Outcome<()> {
        let sql = format!(
            "UPDATE custody SET {} = ? WHERE account = (SELECT key FROM accounts WHERE id = ?)",
            turn_of(kind)
        );
        self.core
            .execute(&sql, &values![until, account])
            .await
            .map(drop)
    }

    async fn ask_for_hold(&self) -> Outcome<()> {
        self.core
            .execute("UPDATE hold SET is_due = 1", &[])
            .await
            .map(drop)
    }

    async fn begin_hold_if_due(&self, wait: Micros) -> Outcome<()> {
        if self
            .core
            .select("SELECT id FROM hold WHERE is_due = 1", &[])
            .await?
            .is_empty()
        {
            return Ok(());
        }
        let beginning = self.core.write(|mut write| async move {
            let sql = "UPDATE hold SET is_due = 0, since = ?, has_strays = 1 WHERE is_due = 1";
            if run(&mut write.db, sql, values![write.now]).await? > 0 {
                // One may have been cancelled since the backup, and its owner needs the time to
                // cancel it again.
                for table in WAITING {
                    let sql = format!("UPDATE {table} SET ready_at = ?1 WHERE ready_at < ?1");
                    run(&mut write.db, &sql, values![write.now.saturating_add(wait)]).await?;
                }
            }
            write.commit().await
        });
        beginning.await
    }

    async fn strays_since(&self) -> Outcome<Option<Micros>> {
        Ok(self
            .core
            .list(
                "SELECT since FROM hold WHERE has_strays = 1 AND is_due = 0",
                &[],
            )
            .await?
            .pop())
    }

    async fn note_strays_collected(&self, since: Micros) -> Outcome<()> {
        self.core
            .execute(
                "UPDATE hold SET has_strays = 0 WHERE since = ?",
                &values![since],
            )
            .await
            .map(drop)
    }
}

fn turn_of(kind: HolderKind) -> &'static str {
    if kind == HolderKind::Code {
        "code_turn_until"
    } else {
        "passphrase_turn_until"
    }
}

/// A recovery holder of this kind has written its link.
pub(super) async fn end_turn(db: &mut Db, account: AccountKey, kind: HolderKind) -> Outcome<()> {
    run(
        db,
        &format!("UPDATE custody SET {} = 0 WHERE account = ?", turn_of(kind)),
        values![account],
    )
    .await
    .map(drop)
}

pub(super) async fn begin_account_hold(
    db: &mut Db,
    account: AccountKey,
    hold: Hold,
    now: Micros,
) -> Outcome<()> {
    let sql = "UPDATE custody SET held_since = ? WHERE account = ? AND held_since < ?";
    if run(
        db,
        sql,
        values![now.max(hold.unless_since), account, hold.unless_since],
    )
    .await?
        > 0
    {
        delay_requests(db, account, now.saturating_add(hold.wait)).await?;
    }
    Ok(())
}

pub(super) async fn delay_requests(db: &mut Db, account: AccountKey, until: Micros) -> Outcome<()> {
    for table in WAITING {
        let sql = format!("UPDATE {table} SET ready_at = ?1 WHERE account = ?2 AND ready_at < ?1");
        run(db, &sql, values![until, account]).await?;
    }
    Ok(())
}

async fn records(mut db: Db, account: AccountId) -> Outcome<CustodyRecords> {
    let db = &mut db;
    let sql = "SELECT a.key, h.is_due, h.since, c.held_since, c.code_turn_until,
            c.passphrase_turn_until
        FROM accounts a CROSS JOIN custody c CROSS JOIN hold h
        WHERE a.id = ? AND c.account = a.key";
    let Some(row) = one(db, sql, values![account]).await? else {
        return Ok(CustodyRecords::default());
    };
    let key: AccountKey = row.at(0)?;
    let times = "SELECT accepted_at FROM link_times WHERE account = ? ORDER BY position";
    let escrowed = column(
        db,
        "SELECT holder FROM escrows WHERE account = ?",
        values![key],
    )
    .await?;
    Ok(CustodyRecords {
        accepted_at: column(db, times, values![key]).await?,
        escrowed: escrowed.into_iter().collect(),
        requests: requests::held(db, key).await?,
        claims: claims::held(db, key).await?,
        is_hold_due: row.at(1)?,
        all_held_since: row.at(2)?,
        held_since: row.at(3)?,
        code_turn_until: row.at(4)?,
        passphrase_turn_until: row.at(5)?,
    })
}
