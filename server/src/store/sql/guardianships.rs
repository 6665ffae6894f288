//! Who holds a share for whom, and what each guardian has answered.
//!
//! The boxes belong to their set's escrow, and come and go with it. So whatever brings an escrow
//! back after a rollback brings the guardians' shares back too.

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, HolderId, Verified, limits,
    wire::{Escrow, HeldShare, RefusalCode, ShareAnswer, ShareReceipt, Signed},
};

use super::{Sql, Write, log::Pointer};
use crate::{
    failure::Outcome,
    store::{
        AccountKey, Caller, Guardianships,
        engine::{Db, Found, all, column, one, run, values},
    },
};

#[async_trait]
impl Guardianships for Sql {
    async fn put_receipt(&self, receipt: &Verified<ShareReceipt>) -> Outcome<()> {
        let putting = self.core.write(|mut write| async move {
            let sql = "UPDATE guardianships SET receipt = ?, is_declined = ?
                WHERE account = (SELECT key FROM accounts WHERE id = ?)
                    AND holder = ? AND guardian = ? AND is_declined = 0
                RETURNING account";
            let values = values![
                receipt.signed(),
                receipt.answer() == ShareAnswer::Declines,
                receipt.account,
                receipt.holder,
                receipt.guardian
            ];
            one(&mut write.db, sql, values)
                .await?
                .ok_or(RefusalCode::NotFound)?;
            write.tell_account(receipt.account).await?;
            write.tell_account(receipt.guardian).await?;
            write.commit().await
        });
        putting.await
    }

    async fn holds_share(
        &self,
        caller: Caller,
        account: AccountId,
        set: HolderId,
    ) -> Outcome<bool> {
        let sql = "SELECT 1 FROM accounts a CROSS JOIN guardianships g
            WHERE a.id = ? AND g.account = a.key AND g.holder = ? AND g.guardian = ?
                AND g.is_declined = 0";
        let values = values![account, set, caller.account];
        Ok(!self.core.select(sql, &values).await?.is_empty())
    }

    async fn absent_guardians(&self, account: AccountId, set: HolderId) -> Outcome<Vec<String>> {
        let sql = "SELECT b.name FROM accounts a CROSS JOIN guardianships g CROSS JOIN accounts b
            WHERE a.id = ? AND g.account = a.key AND g.holder = ? AND b.id = g.guardian
                AND (g.is_declined = 1 OR b.generation_position < 0)
            ORDER BY b.name";
        self.core.list(sql, &values![account, set]).await
    }
}

impl Write<'_> {
    /// Indexes the boxes of an escrow that has just been stored, and tells each guardian.
    pub(super) async fn add_guardianships(
        &mut self,
        account: AccountKey,
        escrow: &Escrow,
    ) -> Outcome<()> {
        for sealed in escrow.shares.iter().flat_map(|shares| &shares.boxes) {
            let sql = "INSERT INTO guardianships (account, holder, guardian, since, box)
                VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
            let values = values![account, escrow.holder, sealed.guardian, self.now, sealed];
            run(&mut self.db, sql, values).await?;
            self.tell_account(sealed.guardian).await?;
        }
        Ok(())
    }

    /// Drops the shares and claims of a set that was removed, and tells each guardian.
    pub(super) async fn end_set(&mut self, account: AccountKey, set: HolderId) -> Outcome<()> {
        let sql = "DELETE FROM claims WHERE account = ? AND holder = ?";
        run(&mut self.db, sql, values![account, set]).await?;
        let sql = "DELETE FROM guardianships WHERE account = ? AND holder = ? RETURNING guardian";
        for guardian in column(&mut self.db, sql, values![account, set]).await? {
            self.tell_account(guardian).await?;
        }
        Ok(())
    }

    /// Has the devices of a living account fetch its state.
    async fn tell_account(&mut self, account: AccountId) -> Outcome<()> {
        let sql = "SELECT key, length - 1 FROM accounts WHERE id = ? AND generation_position >= 0";
        if let Some(row) = one(&mut self.db, sql, values![account]).await? {
            self.fan_out.log(row.at(0)?, Pointer::account(row.at(1)?));
        }
        Ok(())
    }
}

/// What this account's guardians have answered.
pub(super) async fn receipts(db: &mut Db, account: AccountKey) -> Outcome<Vec<Signed>> {
    let sql = "SELECT receipt FROM guardianships WHERE account = ? AND receipt IS NOT NULL";
    column(db, sql, values![account]).await
}

/// The shares that an account holds for people whom it has not blocked. The oldest come first, so
/// that strangers cannot crowd out those of its family.
pub(super) async fn held_shares(
    db: &mut Db,
    guardian: AccountId,
    key: AccountKey,
) -> Outcome<Vec<HeldShare>> {
    let sql = "SELECT a.id, g.holder, g.box, g.receipt FROM guardianships g CROSS JOIN accounts a
        WHERE g.guardian = ? AND g.is_declined = 0 AND a.key = g.account
            AND NOT EXISTS (SELECT 1 FROM blocks b WHERE b.account = ? AND b.blocked = g.account)
        ORDER BY g.since LIMIT ?";
    let read = |row: &Found| {
        Ok(HeldShare {
            account: row.at(0)?,
            holder: row.at(1)?,
            share_box: row.at(2)?,
            receipt: row.at(3)?,
        })
    };
    let rows = all(db, sql, values![guardian, key, limits::HELD_SHARES]).await?;
    rows.iter().map(read).collect()
}
