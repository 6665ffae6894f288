//! Log entries and inbox rows, gathered during a transaction and written in a few statements at its end.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use heirloom_protocol::{
    AccountId, ConversationId, limits,
    wire::{ConversationRow, Cursor, Entry, Row, entry::What},
};
use prost::Message;

use super::{
    log::Pointer,
    sql::{Columns, Db, many, values},
};
use crate::failure::Outcome;

const PREVIEW_BYTES: usize = 1 << 10;

#[derive(Default)]
pub(super) struct FanOut {
    entries: Vec<(i64, Pointer, Option<ConversationRow>)>,
    inboxes: BTreeMap<(i64, i64), InboxChange>,
    rung: BTreeSet<i64>,
}

#[derive(Default)]
struct InboxChange {
    last_seq: u64,
    preview: Option<(u64, Option<Row>)>,
}

impl FanOut {
    pub(super) fn log(&mut self, account: i64, pointer: Pointer) {
        self.entries.push((account, pointer, None));
    }

    pub(super) fn link(&mut self, account: i64, conversation: i64, seq: u64, chain_from: u32) {
        self.log(account, Pointer::link(conversation, seq, chain_from));
        self.inboxes.entry((account, conversation)).or_default().last_seq = seq;
    }

    pub(super) fn message(&mut self, members: &[i64], (key, id): (i64, ConversationId), row: &Row, is_silent: bool) {
        let is_copied = members.len() <= limits::SMALL_GROUP_MEMBERS && row.encoded_len() <= PREVIEW_BYTES;
        for &account in members {
            let whole = ConversationRow { conversation: id, row: row.clone() };
            self.entries.push((account, Pointer::message(key, row.seq), Some(whole)));
            let inbox = self.inboxes.entry((account, key)).or_default();
            inbox.last_seq = row.seq;
            if !is_silent {
                inbox.preview = Some((row.seq, is_copied.then(|| row.clone())));
            }
        }
    }

    pub(super) fn ring(&mut self, accounts: impl Iterator<Item = i64>) {
        self.rung.extend(accounts);
    }

    /// Returns what to announce after the commit, and whom to wake.
    pub(super) async fn write(self, db: &mut Db) -> Outcome<(Vec<(AccountId, Option<Entry>)>, Vec<AccountId>)> {
        let mut accounts: Vec<_> = self.entries.iter().map(|(account, ..)| *account).collect();
        accounts.sort_unstable();
        accounts.dedup();
        let sql = "SELECT key, id, (SELECT COALESCE(MAX(number), 0) FROM log WHERE account = key)
                   FROM accounts WHERE key IN ({rows})";
        let mut heads = HashMap::<i64, (AccountId, u64)>::new();
        for row in many(db, sql, accounts.into_iter().map(|account| values![account]).collect()).await? {
            heads.insert(row.at(0)?, (row.at(1)?, row.at(2)?));
        }

        let (mut rows, mut appended) = (Vec::new(), Vec::new());
        // A tag only has to differ from the one that a server restored from a backup would give the same number.
        let tag = fastrand::i64(1..1 << 47);
        for (account, pointer, whole) in self.entries {
            let Some((id, number)) = heads.get_mut(&account) else { continue };
            *number += 1;
            let Pointer { kind, conversation, seq, detail } = pointer;
            rows.push(values![account, *number, tag, kind, conversation, seq, detail]);
            let cursor = Cursor { number: *number, tag: tag.unsigned_abs() };
            appended.push((*id, whole.map(|row| Entry { cursor, what: Some(What::Row(row)) })));
        }
        many(db, "INSERT INTO log {rows}", rows).await?;

        let inboxes = self.inboxes.into_iter().map(|((account, conversation), change)| {
            let (preview_seq, preview) = change.preview.unzip();
            values![account, conversation, change.last_seq, preview_seq, preview.flatten().as_ref()]
        });
        let sql = "INSERT INTO inbox {rows} ON CONFLICT DO UPDATE SET last_seq = excluded.last_seq,
                   preview = CASE WHEN excluded.preview_seq IS NULL THEN preview ELSE excluded.preview END,
                   preview_seq = COALESCE(excluded.preview_seq, preview_seq)";
        many(db, sql, inboxes.collect()).await?;
        Ok((appended, self.rung.iter().filter_map(|account| Some(heads.get(account)?.0)).collect()))
    }
}
