//! Account chains, escrows, vaults and blocks.

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, HolderId, Micros, Name, SECOND,
    account::{AccountChain, Holder},
    limits,
    wire::{
        AccountLink, AccountLinks, AccountState, LastSeen, RefusalCode, SealedVault, SetBlock,
        Signed,
    },
};

use super::{
    Sql, Write, claims, custody, guardianships, invites, journal, log::Pointer, purges, requests,
    rows::LINK_STRIDE,
};
use crate::{
    failure::{Outcome, logged, require},
    store::{
        AccountExtension, AccountKey, Accounts, Budget, Caller, ConversationKey, EscrowKey,
        engine::{Db, Mode, all, column, many, one, run, values},
        released_name,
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
        let reading = self
            .core
            .spend(Mode::Read, budget, |mut db, mut budget| async move {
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
            });
        reading.await
    }

    async fn account_state(
        &self,
        account: AccountId,
        holder: HolderId,
        first: u32,
    ) -> Outcome<AccountState> {
        self.core
            .snapshot(|db| state(db, account, holder, first, self.core.clock.now()))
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

async fn extend(
    mut write: Write<'_>,
    extension: &AccountExtension,
    new_key: Option<AccountKey>,
) -> Outcome<()> {
    let AccountExtension { chain, links, .. } = extension;
    let first = chain.length() - links.len() as u32;
    if let Some(invite) = extension.invite {
        invites::spend(&mut write.db, invite, write.now).await?;
    }
    let account = advance(&mut write.db, extension, first, new_key).await?;

    let numbered = Vec::from_iter(
        (first..)
            .zip(links)
            .map(|(position, link)| values![account, position, link]),
    );
    many(
        &mut write.db,
        "INSERT INTO account_links (account, position, link) {rows}",
        numbered,
    )
    .await?;
    let times = Vec::from_iter(
        (first..chain.length()).map(|position| values![account, position, write.now]),
    );
    many(
        &mut write.db,
        "INSERT INTO link_times (account, position, accepted_at) {rows}",
        times,
    )
    .await?;

    if let Some(request) = &extension.request {
        let sql = "SELECT device FROM requests WHERE account = ? AND request = ? AND ready_at <= ?";
        let device = column(&mut write.db, sql, values![account, request, write.now])
            .await?
            .pop();
        write
            .end_request(account, device.ok_or(RefusalCode::NotAllowed)?)
            .await?;
    }
    if let Some(device) = extension.claimant {
        claims::complete(&mut write.db, account, device, write.now).await?;
    }
    write.end_requests_overtaken_by(account, chain).await?;
    update_holders(&mut write, account, extension, first).await?;
    let has_new_companions = add_companions(&mut write, account, extension).await?;
    if links.is_empty() && !has_new_companions {
        return Ok(());
    }

    let db = &mut write.db;
    if chain.is_deleted() || chain.current_generation().position >= first {
        let sql = "SELECT conversation FROM spans WHERE account = ? AND last_seq IS NULL
            ORDER BY conversation";
        let conversations = column::<ConversationKey>(db, sql, values![account]).await?;
        let sql = "UPDATE conversations SET is_stale = 1 WHERE key {list}";
        many(db, sql, conversations.into_iter().map(|key| values![key])).await?;
    }
    if chain.is_deleted() {
        run(db, "DELETE FROM vaults WHERE account = ?", values![account]).await?;
        run(
            db,
            "INSERT INTO purges (account) VALUES (?) ON CONFLICT DO NOTHING",
            values![account],
        )
        .await?;
    }
    journal::owe(db, account, write.now).await?;
    if let Some(hold) = extension.hold {
        custody::begin_account_hold(db, account, hold, write.now).await?;
    }
    if let Some(signer) = newest_signer(chain)
        .filter(|signer| signer.is_method() && !signer.kind.has_shares() && !links.is_empty())
    {
        custody::end_turn(db, account, signer.kind).await?;
    }
    write
        .fan_out
        .log(account, Pointer::account(first.min(chain.head().position)));
    write.commit().await
}

fn newest_signer(chain: &AccountChain) -> Option<&Holder> {
    chain.holder(chain.links().last()?.signer)
}

/// Makes the holders that may sign in those of the chain, whose links from `first` on are new.
async fn update_holders(
    write: &mut Write<'_>,
    account: AccountKey,
    extension: &AccountExtension,
    first: u32,
) -> Outcome<()> {
    let stated = extension
        .links
        .iter()
        .flat_map(Signed::reload::<AccountLink>);
    let revived: Vec<_> = stated.flat_map(|link| link.revives).collect();
    for holder in extension.chain.holders() {
        if holder.added >= first {
            let values = values![
                account,
                holder.id,
                !holder.is_method(),
                holder.is_active(),
                write.now
            ];
            run(
                &mut write.db,
                "INSERT INTO holders (account, id, is_device, is_active, last_seen)
                 VALUES (?, ?, ?, ?, ?)",
                values,
            )
            .await?;
            if holder.kind.is_limited() {
                let sql = "INSERT INTO limited_holders (account, id) VALUES (?, ?)";
                run(&mut write.db, sql, values![account, holder.id]).await?;
            }
            // A lost link may let in a device whose claim the rollback had brought back.
            let sql = "DELETE FROM claims WHERE account = ? AND device = ?";
            run(&mut write.db, sql, values![account, holder.id]).await?;
        } else if holder.removed >= Some(first) {
            if holder.kind.has_shares() {
                write.end_set(account, holder.id).await?;
            }
            let links = extension.chain.links();
            let is_logout = holder
                .removed
                .is_some_and(|at| links[at as usize].is_logout);
            // The heir would otherwise be back at once, by a spare claim that has waited too.
            if holder.is_reader() && !is_logout {
                let sql = "UPDATE claims SET is_cancelled = 1 WHERE account = ? AND holder = ?";
                let heir = extension.chain.sponsor_of(holder);
                run(&mut write.db, sql, values![account, heir]).await?;
            }
            for sql in [
                "UPDATE holders SET is_active = 0 WHERE account = ? AND id = ?",
                "DELETE FROM escrows WHERE account = ? AND holder = ?",
                "DELETE FROM push_endpoints WHERE account = ? AND device = ?",
                "DELETE FROM staged_boxes WHERE account = ? AND device = ?",
            ] {
                run(&mut write.db, sql, values![account, holder.id]).await?;
            }
            write.note_erasure();
        } else if revived.contains(&holder.id) {
            let sql = "UPDATE holders SET is_active = 1 WHERE account = ? AND id = ?";
            run(&mut write.db, sql, values![account, holder.id]).await?;
        }
    }
    Ok(())
}

/// Stores boxes and escrows, and replaces none of a holder in the chain. Returns whether any of
/// those was new.
async fn add_companions(
    write: &mut Write<'_>,
    account: AccountKey,
    extension: &AccountExtension,
) -> Outcome<bool> {
    let AccountExtension {
        chain,
        boxes,
        escrows,
        pending_boxes,
        ..
    } = extension;
    let boxes = boxes.iter().map(|sealed| {
        values![
            account,
            sealed.recipient,
            chain.brought(sealed),
            sealed.generation,
            sealed.signed()
        ]
    });
    let sql = "INSERT INTO person_boxes (account, holder, position, generation, box) {rows}
        ON CONFLICT DO NOTHING RETURNING account";
    let mut has_new = !many(&mut write.db, sql, Vec::from_iter(boxes))
        .await?
        .is_empty();

    for escrow in escrows {
        let db = &mut write.db;
        let sql = "SELECT 1 FROM escrows WHERE account = ? AND holder = ?";
        if one(db, sql, values![account, escrow.holder])
            .await?
            .is_some()
        {
            continue;
        }
        let sql = "INSERT INTO escrows (account, holder, lookup, escrow) VALUES (?, ?, ?, ?)
            ON CONFLICT DO NOTHING";
        let added = run(
            db,
            sql,
            values![account, escrow.holder, escrow.lookup, escrow.signed()],
        )
        .await?;
        require(added == 1, RefusalCode::NotAllowed)?;
        has_new = true;
        if escrow.passphrase.is_some() {
            // The wrong guesses were at another passphrase.
            run(
                db,
                "UPDATE accounts SET tries_in_run = 0 WHERE key = ?",
                values![account],
            )
            .await?;
            run(
                db,
                "DELETE FROM passphrase_tries WHERE account = ?",
                values![account],
            )
            .await?;
        }
        write.add_guardianships(account, escrow).await?;
    }
    for sealed in pending_boxes {
        let db = &mut write.db;
        let sql =
            "UPDATE pending_methods SET generation = ?, box = ? WHERE account = ? AND holder = ?";
        run(
            db,
            sql,
            values![
                sealed.generation,
                sealed.signed(),
                account,
                sealed.recipient
            ],
        )
        .await?;
    }
    Ok(has_new)
}

/// The compare-and-swap, which also locks the account. Returns the store's key of it.
async fn advance(
    db: &mut Db,
    extension: &AccountExtension,
    first: u32,
    new_key: Option<AccountKey>,
) -> Outcome<AccountKey> {
    let (chain, generation) = (&extension.chain, extension.chain.current_generation());
    let position = if chain.is_deleted() {
        -1
    } else {
        i64::from(generation.position)
    };
    if first > 0 {
        let sql = "UPDATE accounts SET length = ?1, generation = ?2, generation_position = ?3
            WHERE id = ?4 AND length = ?5 RETURNING key";
        let key = column(
            db,
            sql,
            values![chain.length(), generation.id, position, chain.id(), first],
        )
        .await?
        .pop();
        return Ok(key.ok_or(RefusalCode::Conflict)?);
    }
    let name = if extension.is_name_released {
        released_name(chain.name().as_str(), chain.id())
    } else {
        chain.name().to_string()
    };
    let sql = "INSERT INTO accounts
            (key, id, name, is_name_released, length, generation, generation_position)
        VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING key";
    let values = values![
        new_key,
        chain.id(),
        &*name,
        extension.is_name_released,
        chain.length(),
        generation.id,
        position
    ];
    if let Some(key) = column(db, sql, values).await?.pop() {
        return Ok(key);
    }
    let is_the_same = one(
        db,
        "SELECT 1 FROM accounts WHERE id = ?",
        values![chain.id()],
    )
    .await?
    .is_some();
    Err(if is_the_same {
        RefusalCode::Conflict
    } else {
        RefusalCode::NameTaken
    }
    .into())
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
