//! SQLite's tail: messages that are acknowledged, and not yet *folded* into the other tables.
//!
//! Storing a message touches a page of its own in two logs and two indexes. Appending it to the
//! tail touches only that table's last page, and a fold shares those other pages among thousands.
//!
//! Every other write folds first, so nothing that a message was accepted under changes while it is
//! in the tail. A process also folds what another one has appended before it appends or reads. It
//! reads logs from its own tail in memory, and folds for any other read that the tail bears on.

use std::{
    collections::HashMap,
    convert::Infallible,
    time::{Duration, Instant},
};

use bytes::Bytes;
use heirloom_protocol::{
    MessageId,
    wire::{ConversationRow, Cursor, Entry, Row, entry::What},
};
use prost::Message;

use super::{Core, Write, commit::Accepted, fan_out::News};
use crate::{
    failure::{Failure, Outcome, logged},
    pending::lock,
    store::{
        AccountKey, ConversationKey,
        engine::{Db, Mode, column, many, run, values},
    },
};

/// A fold holds up every send, for some tens of milliseconds at these sizes.
const MOST_ENTRIES: usize = 8000;
const MOST_BYTES: usize = 8 << 20;
const LONGEST_STAY: Duration = Duration::from_secs(4);

/// Which of the tail's messages a read must find in the tables.
#[derive(Clone, Copy)]
pub(super) enum Sees {
    /// None, because it reads no message, log or inbox.
    NoMessages,
    /// Those that other processes have appended. It takes the rest from [`Tail::entries_of`].
    OtherProcesses,
    MessagesOf(AccountKey),
    AllMessages,
}

/// What this process has appended since it last folded. Each message is an encoded
/// `ConversationRow`, since the row as it arrived would keep its whole request in memory.
#[derive(Default)]
pub(super) struct Tail {
    logs: HashMap<AccountKey, Vec<(Cursor, Bytes)>>,
    by_id: HashMap<(ConversationKey, AccountKey, MessageId), Bytes>,
    entries: usize,
    bytes: usize,
    /// When the first of them was appended.
    since: Option<Instant>,
}

impl Tail {
    pub(super) fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub(super) fn has_room_for(&self, entries: usize, bytes: usize) -> bool {
        self.entries + entries <= MOST_ENTRIES && self.bytes + bytes <= MOST_BYTES
    }

    pub(super) fn row(
        &self,
        conversation: ConversationKey,
        sender: AccountKey,
        id: MessageId,
    ) -> Option<Row> {
        let encoded = self.by_id.get(&(conversation, sender, id))?;
        Some(decode(encoded).row)
    }

    /// An account's entry with this number, if it is here, and up to `count` of those after it.
    pub(super) fn entries_of(&self, account: AccountKey, number: u64, count: usize) -> Vec<Entry> {
        let log = self.logs.get(&account).into_iter().flatten();
        log.filter(|(cursor, _)| cursor.number >= number)
            .take(count.saturating_add(1))
            .map(|(cursor, encoded)| Entry {
                cursor: *cursor,
                what: Some(What::Row(decode(encoded))),
            })
            .collect()
    }

    fn add(&mut self, messages: &[Accepted<'_>], news: &News) {
        let mut by_seq = HashMap::new();
        for message in messages {
            let encoded = Bytes::from(message.logged().encode_to_vec());
            self.bytes += encoded.len();
            self.since.get_or_insert_with(Instant::now);
            let id = (message.conversation, message.sender, message.header.id);
            self.by_id.insert(id, encoded.clone());
            by_seq.insert((message.conversation, message.row.seq), encoded);
        }
        for (account, cursor, pointer) in &news.entries {
            let encoded = by_seq[&(pointer.conversation(), pointer.seq)].clone();
            let log = self.logs.entry(*account).or_default();
            log.push((*cursor, encoded));
        }
        self.entries += news.entries.len();
    }
}

fn decode(encoded: &Bytes) -> ConversationRow {
    ConversationRow::decode(encoded.clone()).expect("this process encoded it")
}

/// The process whose messages are in the tail, if any are.
async fn appender(db: &mut Db) -> Outcome<Option<i64>> {
    let sql = "SELECT process FROM tail LIMIT 1";
    Ok(column(db, sql, []).await?.pop())
}

async fn fold_in(db: &mut Db) -> Outcome<()> {
    if appender(db).await?.is_some() {
        run(db, include_str!("fold.sql"), []).await?;
    }
    Ok(())
}

impl Write<'_> {
    pub(super) async fn fold(&mut self) -> Outcome<()> {
        if !self.db.is_embedded() || self.has_folded {
            return Ok(());
        }
        if !self.memory.knows_tail || !lock(&self.core.tail).is_empty() {
            fold_in(&mut self.db).await?;
        }
        self.memory.knows_tail = true;
        self.has_folded = true;
        Ok(())
    }

    /// Commits a transaction that has written nothing, and whose fan-out has just these messages.
    pub(super) async fn append(mut self, mut messages: Vec<Accepted<'_>>) -> Outcome<()> {
        let heads = &mut self.memory.heads;
        let news = self.fan_out.number_only(&mut self.db, heads).await?;
        // A fold numbers entries by their place in the tail, and the fan-out did so in this order.
        messages.sort_by_key(|message| message.conversation);
        let mut rows = Vec::new();
        for message in &messages {
            rows.push(values![
                self.core.process,
                news.tag,
                message.header.silent(),
                message.conversation,
                message.row.seq,
                message.sender,
                message.header.id,
                message.row.accepted_at,
                message.row.hash_before,
                message.row.hash_after(),
                &message.row.record,
                message.row.body(),
            ]);
        }
        let sql = "INSERT INTO tail (process, tag, is_silent, conversation, seq, account, id,
                accepted_at, hash_before, hash_after, record, body)
            {rows}";
        many(&mut self.db, sql, rows).await?;
        self.commit_and_tell(news, |tail, news| tail.add(&messages, news))
            .await
    }
}

impl Core {
    /// Does nothing on other engines.
    pub(super) async fn fold(&self) -> Outcome<()> {
        if !self.engine.is_embedded() {
            return Ok(());
        }
        self.write(Write::commit_remembering).await
    }

    pub(super) async fn fold_when_due(&self) -> Infallible {
        loop {
            let stay = lock(&self.tail).since.map(|since| since.elapsed());
            let rest = LONGEST_STAY.saturating_sub(stay.unwrap_or_default());
            if !rest.is_zero() {
                tokio::time::sleep(rest).await;
            } else if logged(self.fold().await).is_none() {
                tokio::time::sleep(LONGEST_STAY).await;
            }
        }
    }

    pub(super) async fn begin_read(&self, mode: Mode, sees: Sees) -> Outcome<Db> {
        if !self.engine.is_embedded() {
            return self.engine.begin(mode).await;
        }
        let needs_own_tail = match sees {
            Sees::NoMessages => return self.engine.begin(mode).await,
            Sees::OtherProcesses => false,
            Sees::MessagesOf(account) => lock(&self.tail).logs.contains_key(&account),
            Sees::AllMessages => !lock(&self.tail).is_empty(),
        };
        if !needs_own_tail {
            let mut db = self.engine.begin(mode).await?;
            let appender = appender(&mut db).await?;
            if appender.is_none_or(|process| process == self.process) {
                return Ok(db);
            }
        }
        match self.fold().await {
            Ok(()) => self.engine.begin(mode).await,
            // A server whose disk is full can still be read, from a fold that is then rolled back.
            Err(Failure::Unwritable(_)) => {
                let mut db = self.engine.begin(Mode::Write).await?;
                fold_in(&mut db).await?;
                Ok(db)
            }
            Err(failure) => Err(failure),
        }
    }
}
