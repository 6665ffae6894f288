//! Conversation chains, their rosters and their boxes.

use std::{
    collections::{BTreeSet, HashMap},
    ops::ControlFlow,
};

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, limits, message,
    wire::{ConversationLinks, EpochBox, RefusalCode, Row, Signed},
};

use super::{
    Sqlite,
    log::Pointer,
    sql::{Columns, Db, all, column, each, many, one, row_columns, run, values},
};
use crate::{
    failure::{Outcome, require},
    store::{Budget, Caller, ConversationExtension, Conversations, accept::Tip},
};

const LINKS: &str = concat!(
    "SELECT ",
    row_columns!(),
    " FROM conversation_links l CROSS JOIN messages m ON m.conversation = l.conversation AND m.seq = l.seq
      WHERE l.conversation = ? AND l.position >= ? AND l.seq <= ? ORDER BY l.position"
);

#[async_trait]
impl Conversations for Sqlite {
    async fn whole_chain(&self, conversation: ConversationId) -> Outcome<(Vec<Row>, u64)> {
        let db = &mut *self.snapshot().await?;
        let found = one(db, "SELECT key, last_seq FROM conversations WHERE id = ?", values![conversation]).await?;
        let Some(found) = found else { return Ok((Vec::new(), 0)) };
        let links = all(db, LINKS, values![found.at::<i64>(0)?, 0, u64::MAX]).await?;
        Ok((links.iter().map(Columns::message_row).collect::<Outcome<_>>()?, found.at(1)?))
    }

    async fn conversation_links(
        &self,
        reader: AccountId,
        wanted: &[(ConversationId, u32)],
        budget: &mut Budget,
    ) -> Outcome<Vec<ConversationLinks>> {
        let (db, mut chains) = (&mut *self.snapshot().await?, Vec::new());
        for &(conversation, first) in wanted {
            if budget.is_spent() {
                break;
            }
            let sql = "SELECT c.key, a.key, i.last_seq FROM accounts a CROSS JOIN conversations c CROSS JOIN inbox i
                       WHERE a.id = ? AND c.id = ? AND i.account = a.key AND i.conversation = c.key";
            let Some(found) = one(db, sql, values![reader, conversation]).await? else { continue };
            let (key, account, last_seq): (i64, i64, u64) = (found.at(0)?, found.at(1)?, found.at(2)?);
            let mut links = Vec::new();
            each(db, LINKS, values![key, first, last_seq], |row| {
                let link = row.message_row()?;
                budget.spend(&link);
                links.push(link);
                // Boxes outweigh small links, so the count is capped too.
                let is_full = links.len() == limits::ITEMS_PER_REQUEST / 2 || (budget.is_spent() && links.len() > 1);
                Ok(if is_full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })
            .await?;
            if links.len() == limits::ITEMS_PER_REQUEST / 2 {
                budget.rows = 0;
            }
            let sql =
                "SELECT box FROM epoch_boxes WHERE conversation = ? AND account = ? AND position >= ? AND position < ?
                       ORDER BY supplier != 0, position DESC LIMIT ?";
            let end = u64::from(first) + links.len() as u64;
            let boxes: Vec<Signed> =
                column(db, sql, values![key, account, first, end, limits::ITEMS_PER_REQUEST]).await?;
            boxes.iter().for_each(|sealed| budget.spend(sealed));
            chains.push(ConversationLinks { conversation, first, links, boxes });
        }
        Ok(chains)
    }

    async fn stage_boxes(&self, caller: Caller, epoch: Hash, boxes: &[(AccountId, Signed)]) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let (db, Caller { key, holder, .. }) = (&mut *write.db, caller);
        run(
            db,
            "DELETE FROM staged_boxes WHERE account = ? AND device = ? AND epoch != ?",
            values![key, holder, epoch],
        )
        .await?;
        let rows = boxes.iter().map(|(recipient, sealed)| values![key, holder, *recipient, epoch, sealed]);
        many(db, "INSERT OR REPLACE INTO staged_boxes {rows}", rows.collect()).await?;
        let sql = "SELECT COUNT(*) FROM staged_boxes WHERE account = ? AND device = ?";
        require(column::<usize, 2>(db, sql, values![key, holder]).await?[0] <= limits::MEMBERS, RefusalCode::TooLarge)?;
        write.commit().await
    }

    async fn staged_boxes(&self, caller: Caller, epoch: Hash) -> Outcome<Vec<Signed>> {
        let sql = "SELECT box FROM staged_boxes WHERE account = ? AND device = ? AND epoch = ?";
        column(&mut *self.reader().await?, sql, values![caller.key, caller.holder, epoch]).await
    }

    async fn extend_conversation(&self, caller: Caller, extension: &ConversationExtension) -> Outcome<Row> {
        let mut write = self.writer.begin().await?;
        let (db, position) = (&mut *write.db, extension.position);
        let (key, mut tip) = tip(db, extension).await?;
        let row = tip.append(extension.link.clone(), None, write.now);
        let sql = "INSERT INTO messages (conversation, seq, account, accepted_at, hash_before, record) VALUES (?, ?, ?, ?, ?, ?)";
        run(db, sql, values![key, row.seq, caller.key, row.accepted_at, row.hash_before, &row.record]).await?;
        run(db, "INSERT INTO conversation_links VALUES (?, ?, ?)", values![key, position, row.seq]).await?;

        let Roster { before, joining, keys } = change_roster(db, caller, key, row.seq, extension).await?;
        let boxes = extension.boxes.iter().map(|(to, sealed)| values![key, keys.get(to).copied(), position, 0, sealed]);
        many(db, "INSERT INTO epoch_boxes {rows}", boxes.collect()).await?;
        let sql = "DELETE FROM staged_boxes WHERE account = ? AND device = ? AND epoch = ?";
        run(db, sql, values![caller.key, caller.holder, extension.epoch]).await?;

        let sql =
            "UPDATE conversations SET length = ?, epoch = ?, is_stale = ?, member_count = ?, last_seq = ?, last_at = ?,
                   hash = ? WHERE key = ?";
        let (count, is_stale) = (before.len() + joining.len() - extension.leaving.len(), !extension.has_key);
        run(db, sql, values![position + 1, extension.epoch, is_stale, count, tip.seq, tip.accepted_at, tip.hash, key])
            .await?;
        before.into_iter().for_each(|account| write.fan_out.link(account, key, row.seq, position));
        joining.into_iter().for_each(|account| write.fan_out.link(account, key, row.seq, 0));
        write.commit().await?;
        Ok(row)
    }

    async fn supply_box(&self, caller: Caller, sealed: &EpochBox, position: u32, signed: &Signed) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let sql = "INSERT OR IGNORE INTO epoch_boxes SELECT c.key, a.key, ?, ?, ? FROM conversations c, accounts a
                   WHERE c.id = ? AND a.id = ? RETURNING conversation, account";
        let values = values![position, caller.key, signed, sealed.conversation, sealed.recipient];
        if let Some(added) = one(&mut write.db, sql, values).await? {
            write.fan_out.log(added.at(1)?, Pointer::supplied_box(added.at(0)?, position));
        }
        write.commit().await
    }

    async fn members(&self, conversation: ConversationId) -> Outcome<Vec<AccountId>> {
        let sql = "SELECT a.id FROM conversations c CROSS JOIN members m CROSS JOIN accounts a
                   WHERE c.id = ? AND m.conversation = c.key AND a.key = m.account";
        column(&mut *self.reader().await?, sql, values![conversation]).await
    }
}

/// The compare-and-swap. Returns the store's key of the conversation, and the end of its rows.
async fn tip(db: &mut Db, extension: &ConversationExtension) -> Outcome<(i64, Tip)> {
    let ConversationExtension { conversation, is_direct, epoch, position, .. } = *extension;
    if position == 0 {
        let sql = "INSERT OR IGNORE INTO conversations VALUES (NULL, ?, ?, 0, ?, 0, 0, 0, 0, ?)";
        run(db, sql, values![conversation, is_direct, epoch, message::hash_before_first_row(conversation)]).await?;
    }
    let sql = "SELECT key, last_seq, last_at, hash FROM conversations WHERE id = ? AND length = ?";
    let row = one(db, sql, values![conversation, position]).await?.ok_or(RefusalCode::Conflict)?;
    Ok((row.at(0)?, Tip { seq: row.at(1)?, accepted_at: row.at(2)?, hash: row.at(3)? }))
}

struct Roster {
    before: BTreeSet<i64>,
    joining: Vec<i64>,
    keys: HashMap<AccountId, i64>,
}

async fn change_roster(
    db: &mut Db,
    caller: Caller,
    key: i64,
    seq: u64,
    link: &ConversationExtension,
) -> Outcome<Roster> {
    let named = link.boxes.iter().map(|(account, _)| account).chain(&link.leaving).map(|account| values![*account]);
    let mut keys = HashMap::<AccountId, i64>::new();
    for row in many(db, "SELECT id, key FROM accounts WHERE id IN ({rows})", named.collect()).await? {
        keys.insert(row.at(0)?, row.at(1)?);
    }
    let before = column(db, "SELECT account FROM members WHERE conversation = ?", values![key]).await?;
    let before = BTreeSet::from_iter(before);
    let pinned = || link.pins.iter().filter_map(|(account, generation)| Some((*keys.get(account)?, *generation)));
    let joining: Vec<_> = pinned().map(|(account, _)| account).filter(|account| !before.contains(account)).collect();

    let reached = joining.iter().chain(before.iter().filter(|_| link.is_direct));
    let sql = "SELECT 1 FROM ({rows}) w CROSS JOIN blocks WHERE account = w.column1 AND blocked = w.column2";
    let blocks = many(db, sql, reached.map(|account| values![*account, caller.key]).collect()).await?;
    require(blocks.is_empty(), RefusalCode::Blocked)?;

    let pins = pinned().map(|(account, generation)| values![key, account, generation]);
    many(db, "INSERT OR REPLACE INTO members {rows}", pins.collect()).await?;
    let spans = joining.iter().map(|account| values![*account, key, seq, None::<i64>]);
    many(db, "INSERT INTO spans {rows}", spans.collect()).await?;
    for account in link.leaving.iter().filter_map(|account| keys.get(account).copied()) {
        run(db, "DELETE FROM members WHERE conversation = ? AND account = ?", values![key, account]).await?;
        let sql = "UPDATE spans SET last_seq = ? WHERE account = ? AND conversation = ? AND last_seq IS NULL";
        run(db, sql, values![seq, account, key]).await?;
    }
    let sql = "SELECT 1 FROM members m CROSS JOIN accounts a
               WHERE m.conversation = ? AND a.key = m.account AND a.generation_position != m.generation_position LIMIT 1";
    require(!link.has_key || one(db, sql, values![key]).await?.is_none(), RefusalCode::StaleEpoch)?;
    Ok(Roster { before, joining, keys })
}
