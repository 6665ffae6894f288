//! Account chains, escrows, requests, vaults and blocks.

use std::ops::ControlFlow;

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, HolderId, Micros, Name, SECOND, limits,
    wire::{AccountLinks, AccountState, LastSeen, PendingRequest, RefusalCode, SealedVault, SetBlock, Signed},
};

use super::{
    Sqlite, Write,
    log::Pointer,
    sql::{Columns, Db, all, column, each, many, one, run, values},
};
use crate::{
    failure::{Outcome, require},
    store::{AccountExtension, Accounts, Budget, Caller, EscrowKey},
};

/// A try this recent may still succeed, so it is not yet counted as failed.
const TRY_IN_FLIGHT: Micros = 60 * SECOND;

#[async_trait]
impl Accounts for Sqlite {
    async fn extend_account(&self, extension: &AccountExtension) -> Outcome<()> {
        let AccountExtension { chain, link, boxes, escrows, .. } = extension;
        let mut write = self.writer.begin().await?;
        let (db, position) = (&mut *write.db, chain.head().position);
        let account = advance(db, extension).await?;
        run(db, "INSERT INTO account_links VALUES (?, ?, ?)", values![account, position, link]).await?;
        if let Some(request) = &extension.request {
            let done =
                run(db, "DELETE FROM requests WHERE account = ? AND request = ?", values![account, request]).await?;
            require(done == 1, RefusalCode::NotAllowed)?;
        }
        for holder in chain.holders() {
            if holder.added == position {
                let values = values![account, holder.id, holder.is_device(), write.now];
                run(db, "INSERT INTO holders VALUES (?, ?, ?, 1, ?)", values).await?;
            } else if holder.removed == Some(position) {
                for sql in [
                    "UPDATE holders SET is_active = 0 WHERE account = ? AND id = ?",
                    "DELETE FROM escrows WHERE account = ? AND holder = ?",
                    "DELETE FROM requests WHERE account = ? AND device = ?",
                    "DELETE FROM push_endpoints WHERE account = ? AND device = ?",
                    "DELETE FROM staged_boxes WHERE account = ? AND device = ?",
                ] {
                    run(db, sql, values![account, holder.id]).await?;
                }
            }
        }
        let boxes = boxes.iter().map(|(it, signed)| values![account, it.recipient, position, it.generation, signed]);
        many(db, "INSERT INTO person_boxes {rows}", boxes.collect()).await?;
        for (escrow, signed) in escrows {
            let sql = "INSERT OR IGNORE INTO escrows VALUES (?, ?, ?, ?)";
            let added = run(db, sql, values![account, escrow.holder, escrow.lookup, signed]).await?;
            require(added == 1, RefusalCode::NotAllowed)?;
            if escrow.passphrase.is_some() {
                run(db, "UPDATE accounts SET tries_in_run = 0 WHERE key = ?", values![account]).await?;
            }
        }
        if chain.is_deleted() || chain.current_generation().position == position {
            let sql = "UPDATE conversations SET is_stale = 1
                       WHERE key IN (SELECT conversation FROM spans WHERE account = ? AND last_seq IS NULL)";
            run(db, sql, values![account]).await?;
        }
        if chain.is_deleted() {
            run(db, "DELETE FROM vaults WHERE account = ?", values![account]).await?;
        }
        write.fan_out.log(account, Pointer::account(position));
        write.commit().await
    }

    async fn find_names(&self, names: &[Name]) -> Outcome<Vec<AccountId>> {
        let names = names.iter().map(|name| values![name.as_str()]).collect();
        let rows = many(&mut *self.reader().await?, "SELECT id FROM accounts WHERE name IN ({rows})", names).await?;
        rows.iter().map(|row| row.at(0)).collect()
    }

    async fn account_links(&self, wanted: &[(AccountId, u32)], budget: &mut Budget) -> Outcome<Vec<AccountLinks>> {
        let (db, mut chains) = (&mut *self.snapshot().await?, Vec::new());
        for &(account, first) in wanted {
            if budget.is_spent() {
                break;
            }
            chains.extend(Some(links(db, account, first, budget).await?).filter(|chain| !chain.links.is_empty()));
        }
        Ok(chains)
    }

    async fn account_state(&self, account: AccountId, holder: HolderId, first: u32) -> Outcome<AccountState> {
        let db = &mut *self.snapshot().await?;
        let sql = "SELECT key, length, tries_ever - (tries_in_run > 0 AND tried_at > ?), vault
                   FROM accounts LEFT JOIN vaults ON account = key WHERE id = ?";
        let row = one(db, sql, values![self.writer.clock.now() - TRY_IN_FLIGHT, account]).await?;
        let row = row.ok_or(RefusalCode::NotFound)?;
        let key: i64 = row.at(0)?;
        // A link brings a holder about its own size in boxes, so both fit in a page.
        let links = links(db, account, first, &mut Budget::bytes(limits::PAGE_BYTES / 8)).await?;
        let end = first.saturating_add(links.links.len() as u32);
        let sql = "SELECT box FROM person_boxes WHERE account = ? AND holder = ? AND position >= ? AND position < ?";
        let boxes = column(db, sql, values![key, holder, first, end]).await?;
        let requests = all(db, "SELECT request, ready_at FROM requests WHERE account = ?", values![key]).await?;
        let sql = "SELECT id, last_seen FROM holders WHERE account = ? AND is_device AND is_active";
        let devices = all(db, sql, values![key]).await?;
        let last_seen = devices.iter().map(|row| Ok(LastSeen { device: row.at(0)?, at: row.at(1)? }));
        Ok(AccountState {
            links,
            boxes,
            vault: row.at(3)?,
            requests: requests.iter().map(pending_request).collect::<Outcome<_>>()?,
            failed_tries: row.at(2).unwrap_or(0),
            last_seen: last_seen.collect::<Outcome<_>>()?,
            more: end < row.at(1)?,
        })
    }

    async fn escrow(&self, by: EscrowKey) -> Outcome<Option<Signed>> {
        let db = &mut *self.reader().await?;
        let mut found = match by {
            EscrowKey::Lookup(lookup) => {
                column(db, "SELECT escrow FROM escrows WHERE lookup = ?", values![lookup]).await?
            }
            EscrowKey::Holder(account, holder) => {
                let sql = "SELECT escrow FROM escrows JOIN accounts ON key = account WHERE id = ? AND holder = ?";
                column(db, sql, values![account, holder]).await?
            }
        };
        Ok(found.pop())
    }

    async fn open_request(&self, caller: Caller, pending: &PendingRequest) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        // Checked again here, so that a request cannot slip in behind its device's removal.
        let sql = "INSERT OR REPLACE INTO requests
                   SELECT account, id, ?, ? FROM holders WHERE account = ? AND id = ? AND is_active";
        let added =
            run(&mut write.db, sql, values![&pending.request, pending.ready_at, caller.key, caller.holder]).await?;
        require(added == 1, RefusalCode::DeviceRemoved)?;
        announce(write, caller).await
    }

    async fn request(&self, account: AccountId, device: HolderId) -> Outcome<Option<PendingRequest>> {
        let sql = "SELECT request, ready_at FROM requests JOIN accounts ON key = account WHERE id = ? AND device = ?";
        one(&mut *self.reader().await?, sql, values![account, device]).await?.as_ref().map(pending_request).transpose()
    }

    async fn cancel_requests(&self, caller: Caller) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let cancelled = run(&mut write.db, "DELETE FROM requests WHERE account = ?", values![caller.key]).await?;
        require(cancelled > 0, RefusalCode::NotFound)?;
        announce(write, caller).await
    }

    async fn put_vault(&self, caller: Caller, vault: &SealedVault) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let sql = "INSERT OR REPLACE INTO vaults SELECT key, ?1, ?2 FROM accounts WHERE key = ?3 AND generation = ?4
                   AND ?1 = 1 + COALESCE((SELECT version FROM vaults WHERE account = ?3), 0)";
        let stored = run(&mut write.db, sql, values![vault.version, vault, caller.key, vault.generation]).await?;
        require(stored == 1, RefusalCode::Conflict)?;
        announce(write, caller).await
    }

    async fn set_block(&self, caller: Caller, block: &SetBlock) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let sql = if block.blocked {
            "INSERT OR IGNORE INTO blocks SELECT ?1, key FROM accounts WHERE id = ?2 AND key != ?1"
        } else {
            "DELETE FROM blocks WHERE account = ?1 AND blocked = (SELECT key FROM accounts WHERE id = ?2)"
        };
        run(&mut write.db, sql, values![caller.key, block.account]).await?;
        write.commit().await
    }
}

/// The compare-and-swap. Returns the store's key of the account.
async fn advance(db: &mut Db, AccountExtension { chain, invite, .. }: &AccountExtension) -> Outcome<i64> {
    let generation = chain.current_generation();
    if chain.length() > 1 {
        let sql = "UPDATE accounts SET length = ?1, generation = ?2, generation_position = ?3
                   WHERE id = ?4 AND length = ?1 - 1 RETURNING key";
        let position = if chain.is_deleted() { -1 } else { i64::from(generation.position) };
        let key = column(db, sql, values![chain.length(), generation.id, position, chain.id()]).await?.pop();
        return Ok(key.ok_or(RefusalCode::Conflict)?);
    }
    if let Some(invite) = invite {
        require(run(db, "DELETE FROM invites WHERE hash = ?", values![*invite]).await? == 1, RefusalCode::BadInvite)?;
    }
    let sql = "INSERT OR IGNORE INTO accounts (id, name, length, generation, generation_position)
               VALUES (?, ?, 1, ?, 0) RETURNING key";
    let key = column(db, sql, values![chain.id(), chain.name().as_str(), generation.id]).await?.pop();
    Ok(key.ok_or(RefusalCode::NameTaken)?)
}

async fn links(db: &mut Db, account: AccountId, first: u32, budget: &mut Budget) -> Outcome<AccountLinks> {
    let mut chain = AccountLinks { account, first, links: Vec::new() };
    let sql = "SELECT link FROM account_links WHERE account = (SELECT key FROM accounts WHERE id = ?) AND position >= ?
               ORDER BY position";
    each(db, sql, values![account, first], |row| {
        let link: Signed = row.at(0)?;
        budget.spend(&link);
        chain.links.push(link);
        // The first link is one that the reader has, so at least a second goes with it.
        Ok(if budget.is_spent() && chain.links.len() > 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })
    .await?;
    Ok(chain)
}

fn pending_request(row: &sqlx::sqlite::SqliteRow) -> Outcome<PendingRequest> {
    Ok(PendingRequest { request: row.at(0)?, ready_at: row.at(1)? })
}

/// Commits, telling the account's devices.
async fn announce(mut write: Write<'_>, caller: Caller) -> Outcome<()> {
    let position = column(&mut write.db, "SELECT length - 1 FROM accounts WHERE key = ?", values![caller.key]).await?;
    position.into_iter().for_each(|position| write.fan_out.log(caller.key, Pointer::account(position)));
    write.commit().await
}
