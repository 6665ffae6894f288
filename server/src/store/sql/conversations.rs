//! Conversation chains, their rosters and their boxes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, limits, message,
    wire::{ConversationLinks, EpochBox, RefusalCode, Row, Signed},
};

use super::{
    Sql, Write,
    log::Pointer,
    messages::span,
    rows::{LINK_STRIDE, message_row, row_columns},
};
use crate::{
    failure::{Failure, Outcome, require},
    store::{
        AccountKey, Budget, Caller, ConversationExtension, ConversationKey, Conversations,
        LostMessages, SuppliedBox,
        accept::Tip,
        engine::{Db, Mode, all, column, many, one, run, values},
    },
};

const LINKS: &str = concat!(
    "SELECT ",
    row_columns!(),
    " FROM conversation_links l CROSS JOIN messages m
     WHERE l.conversation = ? AND l.position >= ? AND l.position < ? AND l.seq <= ?
         AND m.conversation = l.conversation AND m.seq = l.seq
     ORDER BY l.position"
);
/// Boxes outweigh small links, so the count is capped as well as the bytes.
const MOST_LINKS: usize = limits::ITEMS_PER_REQUEST / 2;

#[async_trait]
impl Conversations for Sql {
    async fn whole_chain(&self, conversation: ConversationId) -> Outcome<(Vec<Row>, u64)> {
        let reading = self.core.read(|mut db| async move {
            let found = one(
                &mut db,
                "SELECT key, last_seq FROM conversations WHERE id = ?",
                values![conversation],
            )
            .await?;
            let Some(found) = found else {
                return Ok((Vec::new(), 0));
            };
            let (key, last_seq): (ConversationKey, u64) = (found.at(0)?, found.at(1)?);
            let links = all(&mut db, LINKS, values![key, 0, u64::MAX, last_seq]).await?;
            Ok((
                links.iter().map(message_row).collect::<Outcome<_>>()?,
                last_seq,
            ))
        });
        reading.await
    }

    async fn conversation_links(
        &self,
        reader: Caller,
        wanted: &[(ConversationId, u32)],
        budget: &mut Budget,
    ) -> Outcome<Vec<ConversationLinks>> {
        let reading = self
            .core
            .spend(Mode::Read, budget, |mut db, mut budget| async move {
                let mut chains = Vec::new();
                for &(conversation, first) in wanted {
                    if budget.is_spent() {
                        break;
                    }
                    chains.extend(links(&mut db, reader, conversation, first, &mut budget).await?);
                }
                Ok((chains, budget))
            });
        reading.await
    }

    async fn stage_boxes(
        &self,
        caller: Caller,
        epoch: Hash,
        boxes: &[(AccountId, Signed)],
    ) -> Outcome<()> {
        let boxes =
            &BTreeMap::from_iter(boxes.iter().map(|(recipient, sealed)| (*recipient, sealed)));
        let staging = self.core.write(|mut write| async move {
            write.lock_account(caller.key).await?;
            let (db, Caller { key, holder, .. }) = (&mut write.db, caller);
            let sql = "DELETE FROM staged_boxes WHERE account = ? AND device = ? AND epoch != ?";
            run(db, sql, values![key, holder, epoch]).await?;
            let sql = "INSERT INTO staged_boxes (account, device, recipient, epoch, box) {rows}
                ON CONFLICT (account, device, recipient) DO UPDATE SET box = excluded.box";
            many(
                db,
                sql,
                boxes
                    .iter()
                    .map(|(to, sealed)| values![key, holder, *to, epoch, *sealed]),
            )
            .await?;
            let sql = "SELECT COUNT(*) FROM staged_boxes WHERE account = ? AND device = ?";
            require(
                column::<usize>(db, sql, values![key, holder]).await?[0] <= limits::MEMBERS,
                RefusalCode::TooLarge,
            )?;
            write.commit().await
        });
        staging.await
    }

    async fn staged_boxes(&self, caller: Caller, epoch: Hash) -> Outcome<Vec<Signed>> {
        let sql = "SELECT box FROM staged_boxes WHERE account = ? AND device = ? AND epoch = ?";
        self.core
            .list(sql, &values![caller.key, caller.holder, epoch])
            .await
    }

    async fn extend_conversation(
        &self,
        caller: Caller,
        extension: &ConversationExtension,
    ) -> Outcome<Row> {
        self.core
            .write(|write| {
                extend(
                    write,
                    caller,
                    extension,
                    self.core.engine.new_key().map(ConversationKey::from_stored),
                )
            })
            .await
    }

    async fn supply_boxes(&self, caller: Caller, boxes: &[SuppliedBox]) -> Outcome<()> {
        let supplying = self.core.write(|mut write| async move {
            let sql = "INSERT INTO epoch_boxes
                    (conversation, account, position, supplier, generation_position, box)
                SELECT c.key, a.key, ?, ?, ?, ? FROM conversations c CROSS JOIN accounts a
                WHERE c.id = ? AND a.id = ? ON CONFLICT DO NOTHING RETURNING conversation, account";
            let mut earliest = BTreeMap::<(ConversationKey, AccountKey), u32>::new();
            for supplied in boxes {
                let values = values![
                    supplied.epoch_position,
                    caller.key,
                    supplied.generation_position,
                    supplied.sealed.signed(),
                    supplied.sealed.conversation,
                    supplied.sealed.recipient
                ];
                if let Some(added) = one(&mut write.db, sql, values).await? {
                    let position = earliest.entry((added.at(0)?, added.at(1)?));
                    let position = position.or_insert(supplied.epoch_position);
                    *position = supplied.epoch_position.min(*position);
                }
            }
            for ((conversation, account), position) in earliest {
                let pointer = Pointer::supplied_box(conversation, position);
                write.fan_out.tell(vec![account], pointer);
            }
            write.commit().await
        });
        supplying.await
    }

    async fn put_back(&self, caller: Caller, lost: &LostMessages) -> Outcome<()> {
        self.core
            .write(|write| super::put_back::run_in(write, caller, lost))
            .await
    }

    async fn members(&self, conversation: ConversationId) -> Outcome<Vec<AccountKey>> {
        let sql = "SELECT account FROM conversations CROSS JOIN members
            WHERE id = ? AND conversation = key";
        self.core.list(sql, &values![conversation]).await
    }
}

async fn links(
    db: &mut Db,
    reader: Caller,
    conversation: ConversationId,
    first: u32,
    budget: &mut Budget,
) -> Outcome<Option<ConversationLinks>> {
    let span = match span(db, reader, conversation, limits::HIGHEST_NUMBER).await {
        Err(Failure::Refused(_)) => return Ok(None),
        span => span?,
    };
    let (mut links, mut end) = (Vec::new(), u64::from(first));
    'reading: loop {
        let found = all(
            db,
            LINKS,
            values![span.conversation, end, end + LINK_STRIDE as u64, span.last],
        )
        .await?;
        for link in &found {
            let link = message_row(link)?;
            budget.spend(&link);
            links.push(link);
            end += 1;
            budget.rows = if links.len() == MOST_LINKS {
                0
            } else {
                budget.rows
            };
            if budget.is_spent() && links.len() > 1 {
                break 'reading;
            }
        }
        if found.len() < LINK_STRIDE {
            break;
        }
    }
    let sql = "SELECT box FROM epoch_boxes
        WHERE conversation = ? AND account = ? AND position >= ? AND position < ?
        ORDER BY supplier != 0, position DESC LIMIT ?";
    let boxes: Vec<Signed> = column(
        db,
        sql,
        values![
            span.conversation,
            reader.key,
            first,
            end,
            limits::ITEMS_PER_REQUEST
        ],
    )
    .await?;
    boxes.iter().for_each(|sealed| budget.spend(sealed));
    let is_shared = |signed: &Signed| signed.reload::<EpochBox>().is_ok_and(|it| it.is_shared());
    let (shared_boxes, boxes) = boxes.into_iter().partition(is_shared);
    Ok(Some(ConversationLinks {
        conversation,
        first,
        links,
        boxes,
        shared_boxes,
    }))
}

async fn extend(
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
