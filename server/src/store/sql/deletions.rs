//! Erasing messages, and voiding the marks with which a removed device deleted them for its
//! account.

use async_trait::async_trait;
use heirloom_protocol::{
    MessageId, Verified, limits, message,
    wire::{Header, Mark, MarkKind, RefusalCode, Signed, Undeletion},
};

use super::{
    Sql, Write,
    allowances::Allowance,
    log::Pointer,
    purges,
    rows::{message_row, row_columns},
};
use crate::{
    failure::{Outcome, require},
    store::{
        AccountKey, Caller, ConversationKey, Deletions,
        accept::spends_allowance,
        engine::{Db, all, column, many, one, run, values},
    },
};

/// Who learns of a deletion from a tombstone in their log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Told {
    /// The members get the deleting message.
    FormerMembers,
    /// There is no deleting message.
    EveryReader,
}

#[async_trait]
impl Deletions for Sql {
    async fn delete_message(
        &self,
        caller: Caller,
        id: MessageId,
        deletion: &Verified<Header>,
    ) -> Outcome<()> {
        let deleting = self.core.write(|mut write| async move {
            let db = &mut write.db;
            let key = column(
                db,
                "SELECT key FROM conversations WHERE id = ? FOR UPDATE",
                values![deletion.conversation],
            )
            .await?;
            let key: ConversationKey = *key.first().ok_or(RefusalCode::NotFound)?;
            let sql = concat!(
                "SELECT ",
                row_columns!(),
                " FROM messages m WHERE conversation = ? AND account = ? AND id = ?"
            );
            let row = message_row(
                &one(db, sql, values![key, caller.key, id])
                    .await?
                    .ok_or(RefusalCode::NotFound)?,
            )?;
            require(
                message::unverified_header(&row.record)?.deletes.is_none(),
                RefusalCode::NotAllowed,
            )?;
            if row.deletion.is_some() {
                return Ok(());
            }
            if spends_allowance(&row, write.now) {
                require(
                    spend_one(db, caller.key, write.now).await?,
                    RefusalCode::NeedsProof,
                )?;
            }
            write
                .erase(
                    key,
                    &[(row.seq, deletion.signed().clone())],
                    Told::EveryReader,
                )
                .await?;
            write.commit().await
        });
        deleting.await
    }

    async fn allow_one_deletion(&self, caller: Caller) -> Outcome<()> {
        let allowing = self.core.write(|mut write| async move {
            let left = Allowance::OldDeletions
                .remainder(&mut write.db, caller.key, write.now)
                .await?
                .count;
            Allowance::OldDeletions
                .set_remainder(&mut write.db, caller.key, left.max(1))
                .await?;
            write.commit().await
        });
        allowing.await
    }

    async fn undelete(&self, caller: Caller, undeletion: &Verified<Undeletion>) -> Outcome<()> {
        let undeleting = self.core.write(|mut write| async move {
            let position = write.lock_account(caller.key).await?;
            let db = &mut write.db;
            let sql = "INSERT INTO undeletions (account, removed, since, undeletion)
                VALUES (?, ?, ?, ?) ON CONFLICT (account, removed) DO UPDATE
                SET since = excluded.since, undeletion = excluded.undeletion
                WHERE excluded.since < undeletions.since";
            if run(
                db,
                sql,
                values![
                    caller.key,
                    undeletion.removed,
                    undeletion.since,
                    undeletion.signed()
                ],
            )
            .await?
                == 0
            {
                return Ok(());
            }
            let [deleted, cleared] = [MarkKind::Deleted, MarkKind::Cleared].map(i32::from);
            let sql = "SELECT conversation, seq, mark, kind FROM marks
                WHERE account = ? AND kind IN (?, ?)";
            for row in all(db, sql, values![caller.key, deleted, cleared]).await? {
                if row
                    .at::<Signed>(2)?
                    .reload::<Mark>()
                    .is_ok_and(|mark| undeletion.voids(&mark))
                {
                    let sql = "DELETE FROM marks
                        WHERE account = ? AND conversation = ? AND seq = ? AND kind = ?";
                    run(
                        db,
                        sql,
                        values![
                            caller.key,
                            row.at::<ConversationKey>(0)?,
                            row.at::<i64>(1)?,
                            row.at::<i64>(3)?
                        ],
                    )
                    .await?;
                }
            }
            write.fan_out.log(caller.key, Pointer::account(position));
            write.commit().await
        });
        undeleting.await
    }

    async fn purge_some(&self) -> Outcome<bool> {
        let Some(account) = self
            .core
            .list("SELECT account FROM purges LIMIT 1", &[])
            .await?
            .pop()
        else {
            return Ok(false);
        };
        purges::run(&self.core, account).await.map(|()| true)
    }

    async fn empty_log(&self) -> Outcome<()> {
        self.core.empty_log().await
    }
}

/// False if the account has deleted as many old messages as it may today.
pub(super) async fn spend_one(
    db: &mut Db,
    account: AccountKey,
    now: heirloom_protocol::Micros,
) -> Outcome<bool> {
    let left = Allowance::OldDeletions
        .remainder(db, account, now)
        .await?
        .count;
    Allowance::OldDeletions
        .set_remainder(db, account, left.saturating_sub(1))
        .await?;
    Ok(left > 0)
}

/// Whether one of the account's undeletions voids this mark.
pub(super) async fn is_voided(db: &mut Db, account: AccountKey, mark: &Mark) -> Outcome<bool> {
    let makers = [mark.device]
        .into_iter()
        .chain(mark.first_by)
        .map(|device| values![account, device]);
    let sql = "SELECT undeletion FROM ({rows}) w CROSS JOIN undeletions
        WHERE account = w.column1 AND removed = w.column2";
    for row in many(db, sql, Vec::from_iter(makers)).await? {
        if row
            .at::<Signed>(0)?
            .reload::<Undeletion>()
            .is_ok_and(|undeletion| undeletion.voids(mark))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Write<'_> {
    /// Leaves a tombstone at each of these sequences of a conversation, and no blob or inbox copy.
    pub(super) async fn erase(
        &mut self,
        key: ConversationKey,
        deletions: &[(u64, Signed)],
        told: Told,
    ) -> Outcome<()> {
        if deletions.is_empty() {
            return Ok(());
        }
        self.note_erasure();
        let sql =
            "SELECT account, first_seq, COALESCE(last_seq, ?) FROM spans WHERE conversation = ?";
        let mut spans = Vec::new();
        for row in all(&mut self.db, sql, values![limits::HIGHEST_NUMBER, key]).await? {
            spans.push((
                row.at::<AccountKey>(0)?,
                row.at::<u64>(1)?..=row.at::<u64>(2)?,
            ));
        }
        let mut readers: Vec<_> = spans.iter().map(|(account, _)| *account).collect();
        readers.sort_unstable();
        readers.dedup();
        if told == Told::FormerMembers {
            let sql = "SELECT account FROM members WHERE conversation = ? ORDER BY account";
            let members: Vec<AccountKey> = column(&mut self.db, sql, values![key]).await?;
            spans.retain(|(account, _)| members.binary_search(account).is_err());
        }

        for (seq, deletion) in deletions {
            let sql = "UPDATE blobs SET expires_at = 0 WHERE conversation = ? AND seq = ?";
            run(&mut self.db, sql, values![key, *seq]).await?;
            let sql = "UPDATE messages SET body = NULL, deletion = ?
                WHERE conversation = ? AND seq = ? AND deletion IS NULL";
            let is_news = run(&mut self.db, sql, values![deletion, key, *seq]).await? > 0;
            let holders: Vec<_> = spans
                .iter()
                .filter(|(_, span)| span.contains(seq))
                .map(|(account, _)| *account)
                .collect();
            if is_news && !holders.is_empty() {
                self.fan_out.tell(holders, Pointer::tombstone(key, *seq));
            }
        }
        // Former members keep an inbox row too.
        self.fan_out.erase(
            readers,
            key,
            deletions.iter().map(|(seq, _)| *seq).collect(),
        );
        Ok(())
    }
}
