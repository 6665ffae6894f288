use heirloom_protocol::{
    ConversationId, Micros,
    wire::{MarkKind, Range},
};

use crate::{ChatRef, Client, Message, Result, store::Tx, sync::Kind};

/// The fewest rows that scrolling into a gap fetches.
const LEAST_FETCHED: u64 = 100;

/// Which part of a chat to read.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct HistoryQuery {
    limit: u64,
    before: u64,
    after: Option<u64>,
    is_offline: bool,
    has_silent: bool,
}

impl HistoryQuery {
    /// The newest `limit` messages.
    pub fn newest(limit: u64) -> Self {
        Self {
            limit,
            before: u64::MAX,
            after: None,
            is_offline: false,
            has_silent: false,
        }
    }

    /// The first `limit` messages that are shown after the one at `seq`. With 0 they are the chat's
    /// first.
    pub fn after(seq: u64, limit: u64) -> Self {
        Self {
            after: Some(seq),
            ..Self::newest(limit)
        }
    }

    /// Every message.
    pub fn all() -> Self {
        Self::newest(u64::MAX)
    }

    /// Only those that are shown before the message at `seq`. To page back, give that of a page's
    /// first message.
    pub fn before(self, seq: u64) -> Self {
        Self {
            before: seq,
            after: None,
            ..self
        }
    }

    /// Only what the device has, with no fetching.
    pub fn offline(self) -> Self {
        Self {
            is_offline: true,
            ..self
        }
    }

    /// Silent messages too.
    pub fn with_silent(self) -> Self {
        Self {
            has_silent: true,
            ..self
        }
    }
}

/// A part of a chat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct History {
    /// Oldest first. A message that was put back after a rollback is in its old place, with a
    /// higher sequence.
    pub messages: Vec<Message>,
    /// False if some of this part has not been fetched yet.
    pub is_complete: bool,
}

impl Client {
    /// Reads a chat. During a restore it fetches the part that is asked for, if the server can be
    /// reached.
    pub async fn history(&self, chat: impl Into<ChatRef>, query: HistoryQuery) -> Result<History> {
        let chat = chat.into();
        let conversation = self.read(move |tx| tx.existing(&chat)).await?;
        let mut rows = query.limit.max(LEAST_FETCHED);
        loop {
            let (messages, gap) = self.read(move |tx| tx.history(conversation, query)).await?;
            let gap = gap.map(|gap| match query.after {
                Some(_) => Range {
                    highest: gap.highest.min(gap.lowest.saturating_add(rows)),
                    ..gap
                },
                None => Range {
                    lowest: gap.lowest.max(gap.highest.saturating_sub(rows)),
                    ..gap
                },
            });
            // Growing, so that a long run with nothing to show, real or claimed, takes few
            // requests.
            rows = rows.saturating_mul(8);
            match gap {
                Some(gap) if !query.is_offline => match self.fetch_rows(vec![gap]).await {
                    Err(error) if error.is_retryable() => {}
                    outcome => {
                        outcome?;
                        continue;
                    }
                },
                _ => {}
            }
            return Ok(History {
                messages,
                is_complete: gap.is_none(),
            });
        }
    }

    /// False while a restore is still fetching. Until then unread counts and starred messages may
    /// fall short.
    pub async fn has_all_history(&self) -> Result<bool> {
        self.read(|tx| {
            Ok(!tx.any("SELECT 1 FROM gaps", &[])?
                && tx.get(crate::store::state::CURSOR)?.is_some())
        })
        .await
    }

    /// This account's starred messages, newest first.
    pub async fn starred(&self) -> Result<Vec<Message>> {
        let rest =
            "WHERE (conversation, seq, id) IN (SELECT conversation, seq, id FROM marks WHERE kind = ? AND is_set)
                    AND kind = ? ORDER BY at DESC";
        self.read(move |tx| tx.messages(rest, &[&i32::from(MarkKind::Starred), &Kind::Content]))
            .await
    }
}

/// The end of a part of a chat, which is not in that part.
struct End {
    /// For rows that were never put back.
    seq: u64,
    /// For those that were: a first time, and the sequence that decides among rows with that very
    /// time.
    displaced: (Micros, u64),
}

impl Tx<'_> {
    /// The messages, and the newest gap if some are lacking among them.
    pub(crate) fn history(
        &self,
        conversation: ConversationId,
        query: HistoryQuery,
    ) -> Result<(Vec<Message>, Option<Range>)> {
        if let Some(after) = query.after {
            return self.history_after(conversation, after, query);
        }
        let HistoryQuery {
            limit,
            before,
            has_silent,
            ..
        } = query;
        let end = self.end_before(conversation, before)?;
        // One more than the page holds, to learn where the page's part of the chat begins.
        let rest = "WHERE conversation = ? AND seq < ? AND first_at IS NULL AND (is_listed OR (? AND kind = ?))
            ORDER BY seq DESC LIMIT ?";
        let in_place = self.messages(
            rest,
            &[
                &conversation,
                &end.seq,
                &has_silent,
                &Kind::Content,
                &limit.saturating_add(1),
            ],
        )?;
        let rest = "INDEXED BY displaced_messages
            WHERE conversation = ? AND first_at IS NOT NULL AND (first_at, seq) < (?, ?) AND (is_listed OR (? AND kind = ?))
            ORDER BY first_at DESC, seq DESC LIMIT ?";
        let (time, tie) = end.displaced;
        let displaced = self.messages(
            rest,
            &[
                &conversation,
                &time,
                &tie,
                &has_silent,
                &Kind::Content,
                &limit,
            ],
        )?;

        // Rows in their place keep the order of their sequences, whatever times the server gave
        // them.
        let mut in_place = in_place.into_iter().peekable();
        let mut displaced = displaced.into_iter().peekable();
        let mut messages = Vec::new();
        let mut begins_at = Some(end.seq);
        while (messages.len() as u64) < limit {
            let next_time = in_place.peek().and_then(|message| message.accepted_at);
            if let Some(message) = displaced.next_if(|message| message.accepted_at >= next_time) {
                // A row in its place that is lacking may be newer than this one, unless an older
                // one is here.
                begins_at = in_place.peek().and_then(|older| older.seq);
                messages.push(message);
            } else if let Some(message) = in_place.next() {
                begins_at = message.seq;
                messages.push(message);
            } else {
                begins_at = None;
                break;
            }
        }
        messages.reverse();

        let sql =
            "SELECT lowest, MIN(highest, ?2 - 1) FROM gaps WHERE conversation = ?1 AND lowest < ?2 AND highest > ?3
            ORDER BY lowest DESC LIMIT 1";
        let gap =
            self.one::<(u64, u64)>(sql, &[&conversation, &before, &begins_at.unwrap_or(0)])?;
        Ok((
            messages,
            gap.map(|(lowest, highest)| Range {
                conversation,
                lowest,
                highest,
            }),
        ))
    }

    /// The same order, read forwards. The gap is the oldest among the messages.
    fn history_after(
        &self,
        conversation: ConversationId,
        after: u64,
        query: HistoryQuery,
    ) -> Result<(Vec<Message>, Option<Range>)> {
        let HistoryQuery {
            limit, has_silent, ..
        } = query;
        let (start, time, tie) = match self.first_at(conversation, after)? {
            Some(first_at) => (
                self.last_in_place_by(conversation, first_at, after)?,
                first_at,
                after,
            ),
            None => {
                let sql = "SELECT accepted_at FROM messages WHERE conversation = ? AND seq <= ? AND first_at IS NULL
                    ORDER BY seq DESC LIMIT 1";
                (
                    after,
                    self.one(sql, &[&conversation, &after])?
                        .unwrap_or(Micros::MIN),
                    0,
                )
            }
        };
        let rest = "WHERE conversation = ? AND seq > ? AND first_at IS NULL AND (is_listed OR (? AND kind = ?))
            ORDER BY seq LIMIT ?";
        let in_place = self.messages(
            rest,
            &[
                &conversation,
                &start,
                &has_silent,
                &Kind::Content,
                &limit.saturating_add(1),
            ],
        )?;
        let rest = "INDEXED BY displaced_messages
            WHERE conversation = ? AND first_at IS NOT NULL AND (first_at, seq) > (?, ?) AND (is_listed OR (? AND kind = ?))
            ORDER BY first_at, seq LIMIT ?";
        let displaced = self.messages(
            rest,
            &[
                &conversation,
                &time,
                &tie,
                &has_silent,
                &Kind::Content,
                &limit,
            ],
        )?;

        let mut in_place = in_place.into_iter().peekable();
        let mut displaced = displaced.into_iter().peekable();
        let mut messages = Vec::new();
        while (messages.len() as u64) < limit {
            let next_time = in_place.peek().and_then(|message| message.accepted_at);
            let earlier =
                displaced.next_if(|message| next_time.is_none() || message.accepted_at < next_time);
            let Some(message) = earlier.or_else(|| in_place.next()) else {
                break;
            };
            messages.push(message);
        }

        let ends_at = in_place
            .peek()
            .and_then(|next| next.seq)
            .unwrap_or(u64::MAX);
        let sql =
            "SELECT MAX(lowest, ?2 + 1), highest FROM gaps WHERE conversation = ?1 AND highest > ?2 AND lowest < ?3
            ORDER BY lowest LIMIT 1";
        let gap = self.one::<(u64, u64)>(sql, &[&conversation, &start, &ends_at])?;
        Ok((
            messages,
            gap.map(|(lowest, highest)| Range {
                conversation,
                lowest,
                highest,
            }),
        ))
    }

    /// Where the part of a chat ends that is shown before the row at `seq`.
    fn end_before(&self, conversation: ConversationId, seq: u64) -> Result<End> {
        if let Some(first_at) = self.first_at(conversation, seq)? {
            return Ok(End {
                seq: self.last_in_place_by(conversation, first_at, seq)? + 1,
                displaced: (first_at, seq),
            });
        }
        let sql = "SELECT accepted_at FROM messages WHERE conversation = ? AND seq >= ? AND first_at IS NULL ORDER BY seq LIMIT 1";
        let time = self
            .one(sql, &[&conversation, &seq])?
            .unwrap_or(Micros::MAX);
        Ok(End {
            seq,
            displaced: (time, 0),
        })
    }

    /// The newest row below `seq` that was never put back, and that the server took by this time. 0
    /// if there is none.
    pub(crate) fn last_in_place_by(
        &self,
        conversation: ConversationId,
        time: Micros,
        seq: u64,
    ) -> Result<u64> {
        let sql =
            "SELECT seq FROM messages WHERE conversation = ? AND seq < ? AND first_at IS NULL AND accepted_at <= ?
            ORDER BY seq DESC LIMIT 1";
        Ok(self.one(sql, &[&conversation, &seq, &time])?.unwrap_or(0))
    }

    /// The time at which the chat's last listed row is shown.
    pub(crate) fn last_listed_at(&self, conversation: ConversationId) -> Result<Option<Micros>> {
        let sql = "SELECT accepted_at FROM messages WHERE conversation = ? AND first_at IS NULL AND is_listed ORDER BY seq DESC LIMIT 1";
        let in_place = self.one::<Micros>(sql, &[&conversation])?;
        let sql = "SELECT first_at FROM messages INDEXED BY displaced_messages
            WHERE conversation = ? AND first_at IS NOT NULL AND is_listed ORDER BY first_at DESC LIMIT 1";
        Ok(in_place.max(self.one(sql, &[&conversation])?))
    }
}
