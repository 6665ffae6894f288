//! Storing an account's new links, with the holders, boxes and escrows that change with them.

use super::{Write, claims, custody, invites, journal, log::Pointer};
use crate::{
    failure::{Outcome, require},
    store::{
        AccountExtension, AccountKey, ConversationKey,
        engine::{Db, column, many, one, run, values},
        released_name,
    },
};
use heirloom_protocol::{
    account::{AccountChain, Holder},
    wire::{AccountLink, RefusalCode, Signed},
};

pub(super) async fn extend(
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
