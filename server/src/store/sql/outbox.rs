//! What a conversation has accepted and not yet fanned out: one row for each, which a fan-out
//! deletes as it commits.
//!
//! That makes it exactly once. It is in order because a conversation's next delivery waits for the
//! row's lock.

use std::collections::BTreeMap;

use heirloom_protocol::Micros;
use prost::Message;

use super::{
    Core,
    fan_out::{Deliveries, FanOut, Rows},
};
use crate::{
    failure::{Failure, Outcome},
    store::{
        ConversationKey,
        engine::{Db, Mode, many, values},
    },
};

pub(super) async fn put(
    db: &mut Db,
    conversations: &BTreeMap<ConversationKey, Deliveries>,
    now: Micros,
) -> Outcome<()> {
    let due = conversations
        .iter()
        .filter(|(_, deliveries)| !deliveries.all.is_empty());
    let sql = "INSERT INTO outbox (conversation, since, deliveries) {rows}
        ON CONFLICT (conversation) DO UPDATE
        SET deliveries = outbox.deliveries || excluded.deliveries";
    many(
        db,
        sql,
        due.map(|(key, deliveries)| values![*key, now, deliveries.encode_to_vec()]),
    )
    .await
    .map(drop)
}

async fn take(db: &mut Db, conversations: &[ConversationKey]) -> Outcome<FanOut> {
    let sql = "DELETE FROM outbox WHERE conversation {list} RETURNING conversation, deliveries";
    let mut fan_out = FanOut::default();
    for row in many(db, sql, conversations.iter().map(|key| values![*key])).await? {
        let deliveries = Deliveries::decode(row.at::<bytes::Bytes>(1)?).map_err(Failure::broken)?;
        fan_out.conversations.insert(row.at(0)?, deliveries);
    }
    Ok(fan_out)
}

impl Core {
    /// Fans out all that these conversations have in the outbox, or waits for the node that is
    /// doing so.
    pub(super) async fn drain(
        &self,
        conversations: &[ConversationKey],
        at_hand: &Rows,
    ) -> Outcome<()> {
        let news = self.persist(|| async {
            let mut db = self.engine.begin(Mode::Write).await?;
            let news = take(&mut db, conversations)
                .await?
                .write(&mut db, &mut Default::default())
                .await?;
            db.commit().await.map(|()| news)
        });
        news.await?.tell(&*self.observer, at_hand);
        Ok(())
    }

    /// Drains some of what a node left when it died. Returns for how many conversations.
    pub(super) async fn drain_older_than(&self, moment: Micros) -> Outcome<usize> {
        let sql = "SELECT conversation FROM outbox WHERE since < ? ORDER BY conversation LIMIT 256";
        let left = self.list(sql, &values![moment]).await?;
        if !left.is_empty() {
            self.drain(&left, &Rows::new()).await?;
        }
        Ok(left.len())
    }
}
