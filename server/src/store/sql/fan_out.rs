//! Log entries and inbox rows, gathered during a transaction and written in a few statements.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use heirloom_protocol::{
    ConversationId, limits,
    wire::{ConversationRow, Cursor, Row},
};
use prost::Message;

use super::log::{HEADS, Pointer};
use crate::{
    failure::Outcome,
    store::{
        AccountKey, ConversationKey, Observer,
        engine::{Db, many, values},
    },
};

/// The largest sealed body that an inbox shows.
pub(super) const PREVIEW_BYTES: usize = 640;

/// Messages by conversation and sequence, which sockets can be given without reading them back.
pub(super) type Rows = HashMap<(ConversationKey, u64), ConversationRow>;

/// The newest number in each of some logs, known to be current. Numbering entries keeps them so.
pub(super) type Heads = HashMap<AccountKey, u64>;

#[derive(Default)]
pub(super) struct FanOut {
    /// Entries that belong to no conversation's order. A transaction has these or the next, never
    /// both.
    own: Vec<(AccountKey, Pointer)>,
    /// The accounts whose offline devices are woken for those entries.
    rung: BTreeSet<AccountKey>,
    pub(super) conversations: BTreeMap<ConversationKey, Deliveries>,
    pub(super) rows: Rows,
    /// In one file a preview is a seek away, so inboxes need no copy of it.
    is_embedded: bool,
}

/// Stored in the outbox, so its tags are part of the format.
#[derive(Message)]
pub(super) struct Deliveries {
    #[prost(message, repeated, tag = "1")]
    pub(super) all: Vec<Delivery>,
}

/// The same news of one conversation, for some accounts.
#[derive(Message)]
pub(super) struct Delivery {
    #[prost(int64, repeated, tag = "1")]
    accounts: Vec<i64>,
    #[prost(message, repeated, tag = "2")]
    pointers: Vec<Pointer>,
    /// The newest message that is not silent, if there is one, and its sender, if the others are to
    /// be woken.
    #[prost(uint64, optional, tag = "3")]
    preview_seq: Option<u64>,
    #[prost(int64, optional, tag = "4")]
    sender: Option<i64>,
    /// Its `Row`, if inboxes keep a copy.
    #[prost(bytes = "vec", optional, tag = "5")]
    preview: Option<Vec<u8>>,
    /// Deleted messages, of which these accounts may have a copy.
    #[prost(uint64, repeated, tag = "6")]
    erased: Vec<u64>,
}

impl Delivery {
    /// With no news yet.
    fn to(accounts: &[AccountKey]) -> Self {
        Self {
            accounts: accounts.iter().map(|account| account.stored()).collect(),
            ..Self::default()
        }
    }

    fn accounts(&self) -> impl Iterator<Item = AccountKey> {
        self.accounts.iter().copied().map(AccountKey::from_stored)
    }
}

/// What to announce after the commit.
pub(super) struct News {
    pub(super) entries: Vec<(AccountKey, Cursor, Pointer)>,
    /// The tag of all their cursors.
    pub(super) tag: u64,
    rung: BTreeSet<AccountKey>,
}

impl FanOut {
    pub(super) fn new(is_embedded: bool) -> Self {
        Self {
            is_embedded,
            ..Self::default()
        }
    }

    pub(super) fn log(&mut self, account: AccountKey, pointer: Pointer) {
        self.own.push((account, pointer));
    }

    pub(super) fn ring(&mut self, account: AccountKey) {
        self.rung.insert(account);
    }

    /// Makes the commit wait for what the conversation has in the outbox, even if it adds nothing.
    pub(super) fn await_earlier(&mut self, conversation: ConversationKey) -> &mut Vec<Delivery> {
        &mut self.conversations.entry(conversation).or_default().all
    }

    pub(super) fn tell(&mut self, accounts: Vec<AccountKey>, pointer: Pointer) {
        let delivery = Delivery {
            pointers: vec![pointer],
            ..Delivery::to(&accounts)
        };
        self.await_earlier(pointer.conversation()).push(delivery);
    }

    /// Each row comes with whether it is silent.
    pub(super) fn messages(
        &mut self,
        members: &[AccountKey],
        (key, id): (ConversationKey, ConversationId),
        sender: AccountKey,
        rows: Vec<(Row, bool)>,
    ) {
        let pointers = rows
            .iter()
            .map(|(row, _)| Pointer::message(key, row.seq))
            .collect();
        let mut delivery = Delivery {
            pointers,
            ..Delivery::to(members)
        };
        if let Some((row, _)) = rows.iter().rfind(|(_, is_silent)| !is_silent) {
            let is_small =
                members.len() <= limits::SMALL_GROUP_MEMBERS && row.body().len() <= PREVIEW_BYTES;
            delivery.preview_seq = Some(row.seq);
            let is_news = |(row, is_silent): &(Row, bool)| {
                !is_silent && !heirloom_protocol::message::claims_import(&row.record)
            };
            delivery.sender = rows.iter().any(is_news).then(|| sender.stored());
            delivery.preview = (is_small && !self.is_embedded).then(|| row.encode_to_vec());
        }
        self.await_earlier(key)
            .extend((!rows.is_empty()).then_some(delivery));
        for (row, _) in rows {
            self.rows.insert(
                (key, row.seq),
                ConversationRow {
                    conversation: id,
                    row,
                    tells_deletion: None,
                },
            );
        }
    }

    pub(super) fn erase(
        &mut self,
        accounts: Vec<AccountKey>,
        conversation: ConversationKey,
        erased: Vec<u64>,
    ) {
        self.await_earlier(conversation).push(Delivery {
            erased,
            ..Delivery::to(&accounts)
        });
    }

    fn deliveries(&self) -> impl Iterator<Item = &Delivery> {
        self.conversations.values().flat_map(|it| &it.all)
    }

    pub(super) fn count_entries(&self) -> usize {
        let count = |it: &Delivery| it.accounts.len() * it.pointers.len();
        self.own.len() + self.deliveries().map(count).sum::<usize>()
    }

    fn entries(&self) -> Vec<(AccountKey, Pointer)> {
        let mut entries = self.own.clone();
        for delivery in self.deliveries() {
            for account in delivery.accounts() {
                entries.extend(delivery.pointers.iter().map(|pointer| (account, *pointer)));
            }
        }
        entries
    }

    /// Gives each entry its account's next number.
    fn number(&self, entries: Vec<(AccountKey, Pointer)>, heads: &mut Heads) -> News {
        // A tag only has to differ from the one that a server restored from a backup would give the
        // same number.
        let tag = fastrand::u64(1..1 << 47);
        let mut news = News {
            entries: Vec::new(),
            tag,
            rung: self.rung.clone(),
        };
        for (account, pointer) in entries {
            let head = heads.entry(account).or_default();
            *head += 1;
            let cursor = Cursor { number: *head, tag };
            news.entries.push((account, cursor, pointer));
        }
        for delivery in self.deliveries() {
            if let Some(sender) = delivery.sender.map(AccountKey::from_stored) {
                let others = delivery.accounts().filter(|account| *account != sender);
                news.rung.extend(others);
            }
        }
        news
    }

    /// Numbers the entries, and leaves writing them to a fold of the tail.
    pub(super) async fn number_only(&self, db: &mut Db, heads: &mut Heads) -> Outcome<News> {
        let entries = self.entries();
        let accounts = entries.iter().map(|(account, _)| *account);
        let unknown: BTreeSet<_> = accounts.filter(|it| !heads.contains_key(it)).collect();
        let unknown = Vec::from_iter(unknown.into_iter().map(|account| values![account]));
        for head in many(db, HEADS, unknown).await? {
            heads.insert(head.at(0)?, head.at(1)?);
        }
        Ok(self.number(entries, heads))
    }

    pub(super) async fn write(&self, db: &mut Db, heads: &mut Heads) -> Outcome<News> {
        let entries = self.entries();
        reserve_numbers(db, &entries, heads).await?;
        let news = self.number(entries, heads);
        let mut rows = Vec::new();
        for (account, cursor, pointer) in &news.entries {
            rows.push(values![
                *account,
                cursor.number,
                cursor.tag,
                pointer.kind,
                pointer.conversation,
                pointer.seq,
                pointer.detail
            ]);
        }
        let sql = "INSERT INTO log (account, number, tag, kind, conversation, seq, detail) {rows}";
        many(db, sql, rows).await?;
        self.write_inboxes(db).await?;
        Ok(news)
    }

    async fn write_inboxes(&self, db: &mut Db) -> Outcome<()> {
        let mut inboxes = BTreeMap::<_, InboxRow<'_>>::new();
        let mut erased = Vec::new();
        for (&conversation, deliveries) in &self.conversations {
            for delivery in &deliveries.all {
                let last_row = delivery.pointers.iter().rfind(|pointer| pointer.is_row());
                for account in delivery.accounts() {
                    for seq in &delivery.erased {
                        erased.push(values![account, conversation, *seq]);
                    }
                    let Some(last_row) = last_row else { continue };
                    let inbox = inboxes.entry((account, conversation)).or_default();
                    inbox.last_seq = last_row.seq;
                    if delivery.preview_seq.is_some() {
                        inbox.preview_seq = delivery.preview_seq;
                        inbox.preview = delivery.preview.as_deref();
                    }
                }
            }
        }
        let mut rows = Vec::new();
        for ((account, key), it) in inboxes {
            rows.push(values![
                account,
                key,
                it.last_seq,
                it.preview_seq,
                it.preview
            ]);
        }
        let sql = "INSERT INTO inbox (account, conversation, last_seq, preview_seq, preview)
            {rows} ON CONFLICT (account, conversation) DO UPDATE
            SET last_seq = excluded.last_seq,
                preview = CASE WHEN excluded.preview_seq IS NULL THEN inbox.preview
                ELSE excluded.preview END,
                preview_seq = COALESCE(excluded.preview_seq, inbox.preview_seq)";
        many(db, sql, rows).await?;
        let sql = "UPDATE inbox SET preview = NULL FROM ({rows}) w
            WHERE account = w.column1 AND conversation = w.column2 AND preview_seq = w.column3";
        many(db, sql, erased).await?;
        Ok(())
    }
}

#[derive(Default)]
struct InboxRow<'a> {
    last_seq: u64,
    preview_seq: Option<u64>,
    preview: Option<&'a [u8]>,
}

/// Moves the stored heads past the entries, and leaves `heads` just before them. A head stays locked
/// until the commit, so a log has no gaps.
async fn reserve_numbers(
    db: &mut Db,
    entries: &[(AccountKey, Pointer)],
    heads: &mut Heads,
) -> Outcome<()> {
    let mut counts = BTreeMap::<AccountKey, u64>::new();
    for (account, _) in entries {
        *counts.entry(*account).or_default() += 1;
    }
    let (mut known, mut unknown) = (Vec::new(), Vec::new());
    for (account, count) in &counts {
        if heads.contains_key(account) {
            known.push(values![*account, *count]);
        } else {
            unknown.push(values![*account, *count]);
        }
    }
    let sql = "INSERT INTO log_heads (account, number) {rows} ON CONFLICT (account) DO UPDATE
        SET number = log_heads.number + excluded.number";
    many(db, sql, known).await?;
    for head in many(db, &format!("{sql} RETURNING account, number"), unknown).await? {
        let account = head.at(0)?;
        heads.insert(account, head.at::<u64>(1)?.saturating_sub(counts[&account]));
    }
    Ok(())
}

impl News {
    pub(super) fn tell(self, observer: &dyn Observer, at_hand: &Rows) {
        for (account, cursor, pointer) in self.entries {
            let row = at_hand
                .get(&(pointer.conversation(), pointer.seq))
                .filter(|_| pointer.is_row());
            observer.appended(account, cursor, row);
        }
        self.rung
            .into_iter()
            .for_each(|account| observer.rang(account));
    }
}
