//! What an account may do only so often in a day.

use heirloom_protocol::{DAY, Micros, limits};

use crate::{
    failure::{Failure, Outcome},
    store::{
        AccountKey,
        engine::{Db, one, run, values},
    },
};

/// The numbers are stored.
#[derive(Clone, Copy)]
pub(super) enum Allowance {
    /// Wrong passphrases, from all addresses together.
    PassphraseTries = 0,
    /// Old messages that are deleted for everyone.
    OldDeletions = 1,
}

/// What is left of an allowance.
pub(super) struct Remainder {
    pub(super) count: u64,
    pub(super) renews_at: Micros,
}

impl Allowance {
    fn limit(self) -> u64 {
        match self {
            // One address gets 16 tries on its first day, and one on each day after.
            Self::PassphraseTries => 64,
            Self::OldDeletions => limits::OLD_DELETIONS,
        }
    }

    /// Also locks it. A day begins with the first use after the last one ended.
    pub(super) async fn remainder(
        self,
        db: &mut Db,
        account: AccountKey,
        now: Micros,
    ) -> Outcome<Remainder> {
        let sql = "INSERT INTO allowances (account, kind, since, used) VALUES (?1, ?2, ?3, 0)
            ON CONFLICT (account, kind) DO UPDATE
            SET used = CASE WHEN allowances.since > ?4 THEN allowances.used ELSE 0 END,
                since = CASE WHEN allowances.since > ?4 AND allowances.used > 0
                    THEN allowances.since ELSE excluded.since END
            RETURNING used, since";
        let row = one(db, sql, values![account, self as i64, now, now - DAY]).await?;
        let row = row.ok_or_else(|| Failure::broken("an allowance is missing"))?;
        Ok(Remainder {
            count: self.limit().saturating_sub(row.at(0)?),
            renews_at: row.at::<Micros>(1)? + DAY,
        })
    }

    pub(super) async fn renew(self, db: &mut Db, account: AccountKey) -> Outcome<()> {
        self.set_remainder(db, account, self.limit()).await
    }

    pub(super) async fn set_remainder(
        self,
        db: &mut Db,
        account: AccountKey,
        count: u64,
    ) -> Outcome<()> {
        let sql = "UPDATE allowances SET used = ? WHERE account = ? AND kind = ?";
        run(
            db,
            sql,
            values![self.limit().saturating_sub(count), account, self as i64],
        )
        .await
        .map(drop)
    }
}
