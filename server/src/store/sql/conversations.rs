//! Conversation chains, their rosters and their boxes.

use std::collections::BTreeMap;

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, limits,
    wire::{ConversationLinks, EpochBox, RefusalCode, Row, Signed},
};

use super::{
    Sql,
    conversation_links::extend,
    log::Pointer,
    messages::span,
    rows::{LINK_STRIDE, message_row, row_columns},
    tail::Sees,
};
use crate::{
    failure::{Failure, Outcome, require},
    store::{
        AccountKey, Budget, Caller, ConversationExtension, ConversationKey, Conversations,
        LostMessages, SuppliedBox,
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
        let reading = self.core.snapshot(Sees::AllMessages, |mut db| async move {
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
        let reading = self.core.spend(
            Mode::Read,
            Sees::NoMessages,
            budget,
            |mut db, mut budget| async move {
                let mut chains = Vec::new();
                for &(conversation, first) in wanted {
                    if budget.is_spent() {
                        break;
                    }
                    chains.extend(links(&mut db, reader, conversation, first, &mut budget).await?);
                }
                Ok((chains, budget))
            },
        );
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
