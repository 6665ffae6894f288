//! Account chains, escrows, vaults and blocks.

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, HolderId, Micros, Name, SECOND,
    account::Holder,
    limits,
    wire::{AccountLinks, AccountState, LastSeen, RefusalCode, SealedVault, SetBlock, Signed},
};

use super::{
    Sql, account_links::extend, claims, guardianships, log::Pointer, purges, requests,
    rows::LINK_STRIDE, tail::Sees,
};
use crate::{
    failure::{Outcome, logged, require},
    store::{
        AccountExtension, AccountKey, Accounts, Budget, Caller, EscrowKey,
        engine::{Db, Mode, all, column, one, run, values},
    },
};

/// A try this recent may still succeed, so it is not yet counted as failed.
const TRY_IN_FLIGHT: Micros = 60 * SECOND;

#[async_trait]
impl Accounts for Sql {
    async fn extend_account(&self, extension: &AccountExtension) -> Outcome<()> {
        self.core
            .write(|write| {
                extend(
                    write,
                    extension,
                    self.core.engine.new_key().map(AccountKey::from_stored),
                )
            })
            .await?;
        let newest = extension.chain.head().position;
        let adds_reader = |holder: &Holder| holder.is_reader() && holder.added == newest;
        if extension.claimant.is_some() && extension.chain.holders().any(adds_reader) {
            // A member who misses this still learns of the reader before sealing anything more.
            logged(purges::tell_every_chat(&self.core, extension.chain.id()).await);
        }
        Ok(())
    }

    async fn find_names(&self, names: &[Name]) -> Outcome<Vec<AccountId>> {
        let names = names.iter().map(|name| values![name.as_str()]).collect();
        let rows = self
            .core
            .select_among("SELECT id FROM accounts WHERE name {list}", names)
            .await?;
        rows.iter().map(|row| row.at(0)).collect()
    }

    async fn account_links(
        &self,
        wanted: &[(AccountId, u32)],
        budget: &mut Budget,
    ) -> Outcome<Vec<AccountLinks>> {
        let reading = self.core.spend(
            Mode::Read,
            Sees::NoMessages,
            budget,
            |mut db, mut budget| async move {
                let mut chains = Vec::new();
                for &(account, first) in wanted {
                    if budget.is_spent() {
                        break;
                    }
                    chains.extend(
                        Some(links(&mut db, account, first, &mut budget).await?)
                            .filter(|it| !it.links.is_empty()),
                    );
                }
                Ok((chains, budget))
            },
        );
        reading.await
    }

    async fn account_state(
        &self,
        account: AccountId,
        holder: HolderId,
        first: u32,
    ) -> Outcome<AccountState> {
        self.core
            .snapshot(Sees::NoMessages, |db| {
                state(db, account, holder, first, self.core.clock.now())
            })
            .await
    }

    async fn recovery_boxes(&self, accounts: &[AccountId]) -> Outcome<Vec<Signed>> {
        let sql = "SELECT b.box FROM accounts a CROSS JOIN holders h CROSS JOIN person_boxes b
            WHERE a.id {list} AND a.generation_position > 0 AND h.account = a.key
                AND h.is_device = 0 AND h.is_active = 1 AND b.account = a.key AND b.holder = h.id
                AND b.position >= a.generation_position";
        let rows = self
            .core
            .select_among(sql, accounts.iter().map(|id| values![*id]).collect())
            .await?;
        rows.iter().map(|row| row.at(0)).collect()
    }

    async fn escrow(&self, by: EscrowKey) -> Outcome<Option<Signed>> {
        let mut found = match by {
            EscrowKey::Lookup(lookup) => {
                self.core
                    .list(
                        "SELECT escrow FROM escrows WHERE lookup = ?",
                        &values![lookup],
                    )
                    .await?
            }
            EscrowKey::Holder(account, holder) => {
                let sql = "SELECT escrow FROM accounts CROSS JOIN escrows
                    WHERE id = ? AND account = key AND holder = ?";
                self.core.list(sql, &values![account, holder]).await?
            }
        };
        Ok(found.pop())
    }

    async fn put_vault(&self, caller: Caller, vault: &SealedVault) -> Outcome<()> {
        let sql = "INSERT INTO vaults (account, version, vault) SELECT key, ?1, ?2 FROM accounts
            WHERE key = ?3 AND generation = ?4
                AND ?1 = 1 + COALESCE((SELECT version FROM vaults WHERE account = ?3), 0)
            ON CONFLICT (account) DO UPDATE SET version = excluded.version, vault = excluded.vault";
        let putting = self.core.write(|mut write| async move {
            let position = write.lock_account(caller.key).await?;
            let changed = run(
                &mut write.db,
                sql,
                values![vault.version, vault, caller.key, vault.generation],
            )
            .await?;
            require(changed > 0, RefusalCode::Conflict)?;
            write.fan_out.log(caller.key, Pointer::account(position));
            write.commit().await
        });
        putting.await
    }

    async fn set_block(&self, caller: Caller, block: &SetBlock) -> Outcome<()> {
        let sql = if block.blocked {
            "INSERT INTO blocks (account, blocked) SELECT ?1, key FROM accounts
             WHERE id = ?2 AND key != ?1 ON CONFLICT DO NOTHING"
        } else {
            "DELETE FROM blocks
             WHERE account = ?1 AND blocked = (SELECT key FROM accounts WHERE id = ?2)"
        };
        self.core
            .execute(sql, &values![caller.key, block.account])
            .await
            .map(drop)
    }
}

async fn state(
    mut db: Db,
    account: AccountId,
    holder: HolderId,
    first: u32,
    now: Micros,
) -> Outcome<AccountState> {
    let db = &mut db;
    let sql = "SELECT key, length, tries_ever, tries_in_run > 0 AND tried_at > ?, vault,
            is_name_released
        FROM accounts LEFT JOIN vaults ON account = key WHERE id = ?";
    let row = one(db, sql, values![now - TRY_IN_FLIGHT, account])
        .await?
        .ok_or(RefusalCode::NotFound)?;
    let key: AccountKey = row.at(0)?;
    // A link brings a holder about its own size in boxes, so all fit in a page.
    let links = links(
        db,
        account,
        first,
        &mut Budget::bytes(limits::PAGE_BYTES / 8),
    )
    .await?;
    let end = first.saturating_add(links.links.len() as u32);
    let sql = "SELECT box FROM holders h CROSS JOIN person_boxes b
        WHERE h.account = ? AND (h.id = ? OR (h.is_device = 0 AND h.is_active = 1))
            AND b.account = h.account AND b.holder = h.id AND position >= ? AND position < ?
        ORDER BY position";
    let boxes = column(db, sql, values![key, holder, first, end]).await?;

    let sql =
        "SELECT id, last_seen FROM holders WHERE account = ? AND is_device = 1 AND is_active = 1";
    let devices = all(db, sql, values![key]).await?;
    let last_seen = devices.iter().map(|row| {
        Ok(LastSeen {
            device: row.at(0)?,
            at: row.at(1)?,
        })
    });
    let mut claims = claims::held(db, key).await?;
    claims.retain(|held| !held.is_cancelled);
    Ok(AccountState {
        links,
        boxes,
        claims,
        receipts: guardianships::receipts(db, key).await?,
        held_shares: guardianships::held_shares(db, account, key).await?,
        forgotten_sets: Vec::new(),
        vault: row.at(4)?,
        requests: requests::pending(db, key).await?,
        failed_tries: row.at::<u32>(2)?.saturating_sub(row.at(3)?),
        last_seen: last_seen.collect::<Outcome<_>>()?,
        escrows: column(
            db,
            "SELECT escrow FROM escrows WHERE account = ?",
            values![key],
        )
        .await?,
        more: end < row.at(1)?,
        is_passphrase_forgotten: None,
        is_name_released: row.at::<bool>(5)?.then_some(true),
        undeletions: column(
            db,
            "SELECT undeletion FROM undeletions WHERE account = ?",
            values![key],
        )
        .await?,
    })
}

async fn links(
    db: &mut Db,
    account: AccountId,
    first: u32,
    budget: &mut Budget,
) -> Outcome<AccountLinks> {
    let mut chain = AccountLinks {
        account,
        first,
        links: Vec::new(),
    };
    let sql = "SELECT link FROM accounts CROSS JOIN account_links
        WHERE id = ? AND account = key AND position >= ? ORDER BY position LIMIT ?";
    loop {
        let next = u64::from(first) + chain.links.len() as u64;
        let links: Vec<Signed> = column(db, sql, values![account, next, LINK_STRIDE]).await?;
        let is_last = links.len() < LINK_STRIDE;
        for link in links {
            budget.spend(&link);
            chain.links.push(link);
            // The first link is one that the reader has, so at least a second goes with it.
            if budget.is_spent() && chain.links.len() > 1 {
                return Ok(chain);
            }
        }
        if is_last {
            return Ok(chain);
        }
    }
}
