//! Putting a conversation's lost links and messages back, in the order that they had.

use std::collections::HashSet;

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, MessageId, Micros, Record,
    conversation::link_hash,
    limits,
    message::{self, Claim},
    wire::{
        Carrier, ConversationLink, LostMessage, PutBack, RefusalCode, ResumeConversation, Signed,
    },
};
use prost::Message;

use super::{KEPT, layers};
use crate::{
    Client, Error, Result,
    store::{Tx, row_struct},
    sync::{Chore, MOST_CONFLICTS, tolerate},
};

/// How much goes in one request before the item that fills it.
const ROOM: usize = limits::REQUEST_BYTES / 2;

row_struct! {
    struct KeptRow {
        seq: u64,
        author: AccountId,
        id: MessageId,
        record: Signed,
        body: Option<Bytes>,
        first_at: Option<Micros>,
    }
}

fn with_inner_links(links: &[(u64, Signed)]) -> Vec<Signed> {
    let inside = |link: &Signed| link.unverified::<ConversationLink>().ok()?.resumes;
    links
        .iter()
        .flat_map(|(_, link)| layers(link.clone(), inside))
        .collect()
}

impl Client {
    /// What cannot go back yet, or ever, stays on the device.
    pub(crate) async fn put_back_all(&self) -> Result<()> {
        let sql = "SELECT conversation FROM chores WHERE kind = ?";
        for id in self
            .read(move |tx| tx.all::<ConversationId>(sql, &[&(Chore::PutBack as i64)]))
            .await?
        {
            self.put_back(id).await?;
        }
        Ok(())
    }

    async fn put_back(&self, id: ConversationId) -> Result<()> {
        // What another device has put back makes way as it arrives, and is not uploaded twice.
        self.read_log().await?;
        self.fetch_conversations([id].into()).await?;
        tolerate(self.backfill(Some(id), |_| {}).await)?;
        // What is left of an earlier loss may rest on links of a later one.
        let mut has_put_off = false;
        while self.put_back_in_order(id, &mut has_put_off).await? {}
        self.read_log().await?;
        self.write(move |tx| {
            tx.mark_read_again(id)?;
            if has_put_off {
                return Ok(());
            }
            tx.run(
                "DELETE FROM chores WHERE conversation = ? AND kind = ?",
                &[&id, &(Chore::PutBack as i64)],
            )
            .map(drop)
        })
        .await
    }

    /// Returns whether some links are back now, and some are not. `has_put_off` is set if some
    /// deletions must wait a day.
    async fn put_back_in_order(&self, id: ConversationId, has_put_off: &mut bool) -> Result<bool> {
        let count = move |tx: &Tx<'_>| {
            tx.one::<u64>(
                "SELECT COUNT(*) FROM lost_links WHERE conversation = ?",
                &[&id],
            )
        };
        let (before, boxed, mut after) = (self.read(count).await?, self.boxed_epochs(id).await?, 0);
        loop {
            let links = self.read(move |tx| tx.next_lost_links(id, after)).await?;
            *has_put_off |= self
                .put_back_rows(
                    id,
                    after,
                    links.first().map_or(u64::MAX, |(place, _)| *place),
                )
                .await?;
            let Some(&(last, _)) = links.last() else {
                break;
            };
            after = last;
            self.put_back_links(id, links, &boxed).await?;
        }
        let left = self.read(count).await?;
        Ok(left > Some(0) && left < before)
    }

    async fn put_back_links(
        &self,
        id: ConversationId,
        lost: Vec<(u64, Signed)>,
        boxed: &HashSet<Hash>,
    ) -> Result<()> {
        let links = with_inner_links(&lost);
        let request = |links| ResumeConversation {
            conversation: id,
            links,
        };
        if !self.offer(&request(links.clone())).await? && links.len() > 1 {
            for link in &links {
                self.offer(&request(vec![link.clone()])).await?;
            }
        }
        self.fetch_conversations([id].into()).await?;
        let Some(chain) = self.read(move |tx| tx.conversation(id)).await? else {
            return Ok(());
        };
        for epoch in links.iter().map(link_hash) {
            self.supply_lost_epoch(&chain, epoch, boxed.contains(&epoch))
                .await?;
        }
        self.write(move |tx| {
            for (place, _) in lost
                .iter()
                .filter(|(_, link)| chain.known_epoch(link_hash(link)).is_some())
            {
                tx.run(
                    "DELETE FROM lost_links WHERE conversation = ? AND place = ?",
                    &[&id, place],
                )?;
            }
            Ok(())
        })
        .await
    }

    /// The kept rows between two places, both left out. Returns whether the server put off
    /// deletions of old messages.
    async fn put_back_rows(&self, id: ConversationId, mut after: u64, before: u64) -> Result<bool> {
        let mut conflicts = 0..MOST_CONFLICTS;
        let mut has_put_off = false;
        while let Some((messages, last)) = self
            .read(move |tx| tx.next_lost_rows(id, after, before))
            .await?
        {
            let request = PutBack {
                conversation: id,
                messages,
            };
            match if request.messages.is_empty() {
                Ok(true)
            } else {
                self.offer(&request).await
            } {
                Err(error) if error.is(RefusalCode::StaleEpoch) => {
                    conflicts.next().ok_or_else(Error::busy)?;
                    self.fetch_conversations([id].into()).await?;
                }
                Err(error) if error.is(RefusalCode::NeedsProof) => {
                    has_put_off = true;
                    after = last;
                }
                outcome => after = outcome.map(|_| last)?,
            }
        }
        Ok(has_put_off)
    }
}

impl Tx<'_> {
    /// The first lost link after a place, and those that follow it with no kept row between them.
    fn next_lost_links(&self, id: ConversationId, after: u64) -> Result<Vec<(u64, Signed)>> {
        let (mut links, mut room) = (Vec::<(u64, Signed)>::new(), ROOM / 2);
        let sql = "SELECT place, link FROM lost_links WHERE conversation = ? AND place > ? ORDER BY place LIMIT ?";
        self.each(
            sql,
            &[&id, &after, &limits::SHORT_LIST],
            |(place, link): (u64, Signed)| {
                let sql = "SELECT 1 FROM messages WHERE conversation = ? AND seq > ? AND seq < ?";
                if self.any(
                    sql,
                    &[&id, &links.last().map_or(place, |last| last.0), &place],
                )? {
                    return Ok(false);
                }
                room = room.saturating_sub(link.encoded_len());
                links.push((place, link));
                Ok(room > 0)
            },
        )?;
        Ok(links)
    }

    /// Those of a request's worth of kept rows that count on the server's branch, and the place of
    /// the last one looked at.
    fn next_lost_rows(
        &self,
        id: ConversationId,
        after: u64,
        before: u64,
    ) -> Result<Option<(Vec<LostMessage>, u64)>> {
        let (account, device) = (self.me.account, self.me.device.id);
        let Some(chain) = self
            .conversation(id)?
            .filter(|chain| chain.seat(account).is_some())
        else {
            return Ok(None);
        };
        let (epoch, mut lost, mut room, mut last) = (
            chain.current().map(|it| it.id).unwrap_or_default(),
            Vec::new(),
            ROOM,
            None,
        );
        let sql = format!(
            "SELECT {} FROM messages WHERE conversation = ? AND seq > ? AND seq < ? ORDER BY seq",
            KeptRow::COLUMNS
        );
        self.each(&sql, &[&id, &after.max(KEPT), &before], |row: KeptRow| {
            last = Some(row.seq);
            let sql =
                "SELECT header FROM deletions WHERE conversation = ? AND author = ? AND id = ?";
            let deletion = self
                .one::<Signed>(sql, &[&id, &row.author, &row.id])?
                .filter(|_| row.body.is_none());
            let carrier = Carrier {
                header: message::header_hash(&row.record),
                epoch,
                account,
                device,
                first_accepted_at: row.first_at,
            };
            let header = row.record.endorsed(carrier.sign(&self.me.device.signing));
            let message = LostMessage {
                header,
                body: row.body,
                deletion,
            };
            room = room.saturating_sub(message.encoded_len());
            lost.extend(self.account(row.author)?.map(|author| (message, author)));
            Ok(room > 0 && lost.len() < limits::ITEMS_PER_REQUEST)
        })?;

        let own = self.own()?;
        let claims = Vec::from_iter(lost.iter().map(|(it, author)| Claim {
            signed: &it.header,
            seq: KEPT,
            conversation: &chain,
            author,
            carrier: Some(&own),
        }));
        let verdicts = message::verify_all(&claims);
        let counts = |(it, author): &(LostMessage, _), verified: message::Verified| match (
            &it.body,
            &it.deletion,
        ) {
            (Some(body), _) => verified.check_body(body).is_ok(),
            (None, Some(deletion)) => verified
                .check_deletion(deletion, &chain, std::sync::Arc::as_ref(author))
                .is_ok(),
            (None, None) => false,
        };
        let messages = lost
            .into_iter()
            .zip(verdicts)
            .filter_map(|(it, verdict)| counts(&it, verdict.ok()?).then_some(it.0));
        Ok(last.map(|last| (messages.collect(), last)))
    }
}
