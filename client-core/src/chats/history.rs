use heirloom_protocol::{
    ConversationId,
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
    is_offline: bool,
    has_silent: bool,
}

impl HistoryQuery {
    /// The newest `limit` messages.
    pub fn newest(limit: u64) -> Self {
        Self { limit, before: u64::MAX, is_offline: false, has_silent: false }
    }

    /// Every message.
    pub fn all() -> Self {
        Self::newest(u64::MAX)
    }

    /// Only those before `seq`.
    pub fn before(self, seq: u64) -> Self {
        Self { before: seq, ..self }
    }

    /// Only what the device has, with no fetching.
    pub fn offline(self) -> Self {
        Self { is_offline: true, ..self }
    }

    /// Silent messages too.
    pub fn with_silent(self) -> Self {
        Self { has_silent: true, ..self }
    }
}

/// A part of a chat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct History {
    /// Oldest first.
    pub messages: Vec<Message>,
    /// False if some of this part has not been fetched yet.
    pub is_complete: bool,
}

impl Client {
    /// Reads a chat. During a restore it fetches the part that is asked for, if the server can be reached.
    pub async fn history(&self, chat: impl Into<ChatRef>, query: HistoryQuery) -> Result<History> {
        let chat = chat.into();
        let conversation = self.read(move |tx| tx.existing(&chat)).await?;
        let mut rows = query.limit.max(LEAST_FETCHED);
        loop {
            let (messages, gap) = self.read(move |tx| tx.history(conversation, query)).await?;
            let gap = gap.map(|gap| Range { lowest: gap.lowest.max(gap.highest.saturating_sub(rows)), ..gap });
            // Growing, so that a long run with nothing to show, real or claimed, takes few requests.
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
            return Ok(History { messages, is_complete: gap.is_none() });
        }
    }

    /// False while a restore is still fetching. Until then unread counts and starred messages may fall short.
    pub async fn has_all_history(&self) -> Result<bool> {
        self.read(|tx| Ok(!tx.any("SELECT 1 FROM gaps", &[])? && tx.get(crate::store::state::CURSOR)?.is_some())).await
    }

    /// This account's starred messages, newest first.
    pub async fn starred(&self) -> Result<Vec<Message>> {
        let rest =
            "WHERE (conversation, seq, id) IN (SELECT conversation, seq, id FROM marks WHERE kind = ? AND is_set)
                    AND kind = ? ORDER BY at DESC";
        self.read(move |tx| tx.messages(rest, &[&i32::from(MarkKind::Starred), &Kind::Content])).await
    }
}

impl Tx<'_> {
    /// The messages, and the newest gap if some are lacking among them.
    pub(crate) fn history(
        &self,
        conversation: ConversationId,
        query: HistoryQuery,
    ) -> Result<(Vec<Message>, Option<Range>)> {
        let HistoryQuery { limit, before, has_silent, .. } = query;
        let rest = "WHERE conversation = ? AND seq < ? AND (is_listed OR (? AND kind = ?)) ORDER BY seq DESC LIMIT ?";
        let mut messages = self.messages(rest, &[&conversation, &before, &has_silent, &Kind::Content, &limit])?;
        messages.reverse();
        let oldest =
            if messages.len() as u64 == limit { messages.first().map_or(Some(before), |it| it.seq) } else { None };
        let sql =
            "SELECT lowest, MIN(highest, ?2 - 1) FROM gaps WHERE conversation = ?1 AND lowest < ?2 AND highest > ?3
                   ORDER BY lowest DESC LIMIT 1";
        let gap = self.one::<(u64, u64)>(sql, &[&conversation, &before, &oldest.unwrap_or(0)])?;
        Ok((messages, gap.map(|(lowest, highest)| Range { conversation, lowest, highest })))
    }
}
