//! What the custody journal lacks. A change and the note that it is owed commit together, so a
//! crash only delays it.

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, Micros,
    wire::{CustodyState, ExtendAccount},
};

use super::tail::Sees;
use super::{Sql, claims, requests};
use crate::{
    failure::Outcome,
    store::{
        AccountKey, CustodyVersion, Journal, JournalBacklog,
        engine::{Db, Found, all, column, one, run, values},
    },
};

/// Notes that the account's custody has changed.
///
/// The version follows the clock, so that after a rollback it passes those that the journal has of
/// the lost time.
pub(super) async fn owe(db: &mut Db, account: AccountKey, now: Micros) -> Outcome<()> {
    let sql = "INSERT INTO custody (account, version) VALUES (?, ?) ON CONFLICT (account)
        DO UPDATE
        SET is_journaled = 0,
            version = CASE WHEN excluded.version > custody.version THEN excluded.version
            ELSE custody.version + 1 END";
    run(db, sql, values![account, now]).await.map(drop)
}

#[async_trait]
impl Journal for Sql {
    async fn custody_versions(&self) -> Outcome<Vec<CustodyVersion>> {
        let sql = "SELECT id, version, journaled_length FROM custody CROSS JOIN accounts
            WHERE key = account";
        let read = |row: &Found| {
            Ok(CustodyVersion {
                account: row.at(0)?,
                version: row.at(1)?,
                journaled_length: row.at(2)?,
            })
        };
        self.core.select(sql, &[]).await?.iter().map(read).collect()
    }

    async fn unjournaled_accounts(&self) -> Outcome<Vec<AccountId>> {
        let sql = "SELECT id FROM custody CROSS JOIN accounts
            WHERE is_journaled = 0 AND key = account LIMIT 100";
        self.core.list(sql, &[]).await
    }

    async fn journal_backlog(&self, account: AccountId) -> Outcome<Option<JournalBacklog>> {
        self.core
            .snapshot(Sees::NoMessages, |db| backlog(db, account))
            .await
    }

    async fn note_journaled(&self, state: &CustodyState) -> Outcome<()> {
        let sql = "UPDATE custody SET is_journaled = 1, journaled_length = ?
            WHERE account = (SELECT key FROM accounts WHERE id = ?) AND version = ?";
        self.core
            .execute(sql, &values![state.length, state.account, state.version])
            .await
            .map(drop)
    }

    async fn journal_again(&self, account: AccountId, version: i64) -> Outcome<()> {
        let sql = "UPDATE custody
            SET is_journaled = 0, journaled_length = 0,
                version = 1 + CASE WHEN version > ?1 THEN version ELSE ?1 END
            WHERE account = (SELECT key FROM accounts WHERE id = ?2)";
        self.core
            .execute(sql, &values![version, account])
            .await
            .map(drop)
    }
}

async fn backlog(mut db: Db, account: AccountId) -> Outcome<Option<JournalBacklog>> {
    let db = &mut db;
    let sql = "SELECT key, length, version, journaled_length, is_name_released
        FROM accounts CROSS JOIN custody WHERE id = ? AND account = key AND is_journaled = 0";
    let Some(row) = one(db, sql, values![account]).await? else {
        return Ok(None);
    };
    let key: AccountKey = row.at(0)?;
    let first: u32 = row.at(3)?;

    let mut links = Vec::new();
    let sql = "SELECT position, link FROM account_links WHERE account = ? AND position >= ?
        ORDER BY position";
    for link in all(db, sql, values![key, first]).await? {
        links.push((
            link.at(0)?,
            ExtendAccount {
                link: link.at(1)?,
                ..ExtendAccount::default()
            },
        ));
    }
    let sql = "SELECT position, box FROM person_boxes WHERE account = ? AND position >= ?";
    for sealed in all(db, sql, values![key, first]).await? {
        if let Some((_, link)) = links.get_mut((sealed.at::<u32>(0)? - first) as usize) {
            link.boxes.push(sealed.at(1)?);
        }
    }

    let mut state = CustodyState {
        account,
        version: row.at(2)?,
        length: row.at(1)?,
        requests: requests::held(db, key).await?,
        claims: claims::held(db, key).await?,
        is_name_released: row.at::<bool>(4)?.then_some(true),
        ..CustodyState::default()
    };
    for escrow in all(
        db,
        "SELECT holder, escrow FROM escrows WHERE account = ?",
        values![key],
    )
    .await?
    {
        let sql = "SELECT box FROM person_boxes WHERE account = ? AND holder = ?
            ORDER BY position DESC LIMIT 1";
        state.boxes.extend(
            column(db, sql, values![key, escrow.at::<Vec<u8>>(0)?])
                .await?
                .pop(),
        );
        state.escrows.push(escrow.at(1)?);
    }
    Ok(Some(JournalBacklog { links, state }))
}
