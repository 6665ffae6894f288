//! Storing a conversation's new link, with the roster, spans and boxes that change with it.

use super::{Write, log::Pointer};
use crate::{
    failure::{Outcome, require},
    store::{
        AccountKey, Caller, ConversationExtension, ConversationKey,
        accept::Tip,
        engine::{Db, column, many, one, run, values},
    },
};
use heirloom_protocol::{
    AccountId, limits, message,
    wire::{RefusalCode, Row},
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(super) async fn extend(
    mut write: Write<'_>,
    caller: Caller,
    link: &ConversationExtension,
    new_key: Option<ConversationKey>,
) -> Outcome<Row> {
    let (db, position) = (&mut write.db, link.position);
    // Locked, so that a change of person key either comes first, or finds this conversation and
    // marks it stale.
    let named = link
        .boxes
        .iter()
        .map(|sealed| sealed.recipient)
        .chain(link.pins.iter().map(|it| it.0))
        .chain(link.leaving.iter().copied())
        .chain(link.widened.iter().map(|(account, _)| *account));
    let named = BTreeSet::from_iter(named)
        .into_iter()
        .map(|account| values![account]);
    let mut keys = HashMap::<AccountId, AccountKey>::new();
    for row in many(
        db,
        "SELECT id, key FROM accounts WHERE id {list} ORDER BY key FOR SHARE",
        named,
    )
    .await?
    {
        keys.insert(row.at(0)?, row.at(1)?);
    }
    let (key, mut tip) = tip(db, link, new_key).await?;
    let row = tip.append(link.link.clone(), None, write.now);
    let sql = "INSERT INTO messages (conversation, seq, account, accepted_at, hash_before, record)
        VALUES (?, ?, ?, ?, ?, ?)";
    run(
        db,
        sql,
        values![
            key,
            row.seq,
            caller.key,
            row.accepted_at,
            row.hash_before,
            &row.record
        ],
    )
    .await?;
    run(
        db,
        "INSERT INTO conversation_links (conversation, position, seq) VALUES (?, ?, ?)",
        values![key, position, row.seq],
    )
    .await?;

    let (before, joining) = change_roster(db, caller, (key, row.seq), link, &keys).await?;
    widen_spans(db, key, link, &keys).await?;
    let boxes = link.boxes.iter().map(|sealed| {
        let recipient = keys.get(&sealed.recipient).copied();
        values![key, recipient, position, 0, 0, sealed.signed()]
    });
    many(
        db,
        "INSERT INTO epoch_boxes
             (conversation, account, position, supplier, generation_position, box)
         {rows}",
        boxes,
    )
    .await?;
    let sql = "DELETE FROM staged_boxes WHERE account = ? AND device = ? AND epoch = ?";
    run(db, sql, values![caller.key, caller.holder, link.epoch]).await?;

    let sql = "UPDATE conversations
        SET length = ?, epoch = ?, is_stale = ?, member_count = ?, last_seq = ?, last_at = ?,
            hash = ?
        WHERE key = ?";
    let count = (before.len() + joining.len()).saturating_sub(link.leaving.len());
    run(
        db,
        sql,
        values![
            position + 1,
            link.epoch,
            !link.has_key,
            count,
            tip.seq,
            tip.accepted_at,
            tip.hash,
            key
        ],
    )
    .await?;
    write.fan_out.tell(
        before.into_iter().collect(),
        Pointer::link(key, row.seq, position),
    );
    write.fan_out.tell(joining, Pointer::link(key, row.seq, 0));
    write.commit().await.map(|()| row)
}

/// The compare-and-swap, which also locks the conversation. Returns the store's key of it, and the
/// end of its rows.
async fn tip(
    db: &mut Db,
    link: &ConversationExtension,
    new_key: Option<ConversationKey>,
) -> Outcome<(ConversationKey, Tip)> {
    let ConversationExtension {
        conversation,
        is_direct,
        epoch,
        position,
        ..
    } = *link;
    if position == 0 {
        let sql = "INSERT INTO conversations
                (key, id, is_direct, length, epoch, is_stale, member_count, last_seq, last_at,
                hash)
            VALUES (?, ?, ?, 0, ?, 0, 0, 0, 0, ?) ON CONFLICT DO NOTHING";
        let first_hash = message::hash_before_first_row(conversation);
        run(
            db,
            sql,
            values![new_key, conversation, is_direct, epoch, first_hash],
        )
        .await?;
    }
    let sql = "SELECT key, last_seq, last_at, hash FROM conversations
        WHERE id = ? AND length = ? FOR UPDATE";
    let row = one(db, sql, values![conversation, position])
        .await?
        .ok_or(RefusalCode::Conflict)?;
    Ok((
        row.at(0)?,
        Tip {
            seq: row.at(1)?,
            accepted_at: row.at(2)?,
            hash: row.at(3)?,
        },
    ))
}

/// Replaces the spans of those with whom the link shares history.
async fn widen_spans(
    db: &mut Db,
    key: ConversationKey,
    link: &ConversationExtension,
    keys: &HashMap<AccountId, AccountKey>,
) -> Outcome<()> {
    for (account, spans) in &link.widened {
        let account = keys.get(account).copied();
        let sql = "DELETE FROM spans WHERE account = ? AND conversation = ?";
        run(db, sql, values![account, key]).await?;
        let mut rows = Vec::new();
        for span in spans {
            let last_seq = Some(*span.end()).filter(|seq| *seq < limits::HIGHEST_NUMBER);
            rows.push(values![account, key, *span.start(), last_seq]);
        }
        let sql = "INSERT INTO spans (account, conversation, first_seq, last_seq) {rows}";
        many(db, sql, rows).await?;
    }
    Ok(())
}

/// Returns the members before the link, and those who join with it.
async fn change_roster(
    db: &mut Db,
    caller: Caller,
    (key, seq): (ConversationKey, u64),
    link: &ConversationExtension,
    keys: &HashMap<AccountId, AccountKey>,
) -> Outcome<(BTreeSet<AccountKey>, Vec<AccountKey>)> {
    let before = column(
        db,
        "SELECT account FROM members WHERE conversation = ?",
        values![key],
    )
    .await?;
    let before = BTreeSet::from_iter(before);
    let pins: BTreeMap<_, _> = link
        .pins
        .iter()
        .filter_map(|(account, at)| Some((*keys.get(account)?, *at)))
        .collect();
    let joining: Vec<_> = pins
        .keys()
        .copied()
        .filter(|account| !before.contains(account))
        .collect();

    let reached = joining
        .iter()
        .chain(before.iter().filter(|_| link.is_direct));
    let sql = "SELECT account FROM ({rows}) w CROSS JOIN blocks
        WHERE account = w.column1 AND blocked = w.column2";
    let blocks = many(
        db,
        sql,
        reached.map(|account| values![*account, caller.key]),
    )
    .await?;
    require(blocks.is_empty() || link.is_resumed, RefusalCode::Blocked)?;

    let added = joining
        .iter()
        .filter(|account| **account != caller.key && !link.is_resumed);
    let sql = "SELECT key FROM accounts WHERE key {list} AND is_name_released = 1";
    // Whoever holds a lost account's device must not meet new people under its old name either.
    let meeting = added.clone().flat_map(|account| [*account, caller.key]);
    let meeting = BTreeSet::from_iter(meeting).into_iter();
    let lost = many(
        db,
        sql,
        Vec::from_iter(meeting.map(|account| values![account])),
    )
    .await?;
    require(lost.is_empty(), RefusalCode::NameReleased)?;

    let sql = "INSERT INTO additions (account, adder, times) {rows} ON CONFLICT (account, adder)
        DO UPDATE SET times = additions.times + 1 RETURNING times";
    for row in many(
        db,
        sql,
        Vec::from_iter(added.map(|account| values![*account, caller.key, 1])),
    )
    .await?
    {
        require(
            row.at::<u64>(0)? <= limits::ADDITIONS,
            RefusalCode::TooLarge,
        )?;
    }

    let sql = "INSERT INTO members (conversation, account, generation_position) {rows}
        ON CONFLICT (conversation, account) DO UPDATE
        SET generation_position = excluded.generation_position";
    many(
        db,
        sql,
        pins.into_iter()
            .map(|(account, generation)| values![key, account, generation]),
    )
    .await?;
    many(
        db,
        "INSERT INTO spans (account, conversation, first_seq, last_seq) {rows}",
        joining
            .iter()
            .map(|account| values![*account, key, seq, None::<i64>]),
    )
    .await?;
    for account in &link.leaving {
        let account = keys.get(account).copied();
        run(
            db,
            "DELETE FROM members WHERE conversation = ? AND account = ?",
            values![key, account],
        )
        .await?;
        let sql = "UPDATE spans SET last_seq = ?
            WHERE account = ? AND conversation = ? AND last_seq IS NULL";
        run(db, sql, values![seq, account, key]).await?;
    }
    let sql = "SELECT a.key FROM members m CROSS JOIN accounts a
        WHERE m.conversation = ? AND a.key = m.account
            AND a.generation_position != m.generation_position LIMIT 1";
    require(
        !link.has_key || one(db, sql, values![key]).await?.is_none(),
        RefusalCode::StaleEpoch,
    )?;
    Ok((before, joining))
}
