//! What the device keeps of a lost branch until the server has it again.

use std::sync::Arc;

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId,
    conversation::{Accounts, ConversationChain, link_hash},
    message,
    wire::{ConversationLink, Header, Mark, Signed, Target, body::Content},
};

use crate::{ProblemKind, Result, store::Tx, sync::Kind};

/// A lost row is kept at a sequence from here on, so it is still shown and found until it is back.
pub(crate) const KEPT: u64 = 1 << 52;

impl Tx<'_> {
    pub(crate) fn keeps_rows(&self, conversation: ConversationId) -> Result<bool> {
        self.any(
            "SELECT 1 FROM messages WHERE conversation = ? AND seq >= ?",
            &[&conversation, &KEPT],
        )
    }

    /// A kept row is back at `seq`. It makes way, and its marks move there.
    pub(crate) fn reclaim(
        &self,
        conversation: ConversationId,
        (at, kept): (i64, u64),
        seq: u64,
    ) -> Result<()> {
        self.unindex(at)?;
        // It may come back deleted, and then its text must leave the write-ahead log too.
        self.erased.set(true);
        self.run("DELETE FROM messages WHERE at = ?", &[&at])?;
        self.run(
            "UPDATE OR REPLACE read_rows SET seq = ? WHERE conversation = ? AND seq = ?",
            &[&seq, &conversation, &kept],
        )?;
        let sql = "DELETE FROM marks WHERE conversation = ? AND seq = ? RETURNING mark";
        for mark in self
            .all::<Signed>(sql, &[&conversation, &kept])?
            .iter()
            .flat_map(Signed::unverified::<Mark>)
        {
            // Whoever made it stays named, so that a thief's deletion can still be undone.
            let first_by = mark.first_by.or(Some(mark.device));
            let mark = Mark {
                device: self.me.device.id,
                first_by,
                target: Target { seq, ..mark.target },
                ..mark
            };
            self.keep_mark(
                &mark,
                &heirloom_protocol::Record::sign(&mark, &self.me.device.signing),
                true,
            )?;
        }
        Ok(())
    }

    /// Tries the kept rows again that lacked a key. Their headers and sealed bodies were verified
    /// when they came.
    pub(crate) fn open_kept_rows(&self, conversation: ConversationId) -> Result<()> {
        let sql = "SELECT at, record, body FROM messages
                   WHERE conversation = ? AND seq >= ? AND problem = ? AND is_listed";
        for (at, record, body) in
            self.all::<(i64, Signed, Bytes)>(sql, &[&conversation, &KEPT, &ProblemKind::NoKey])?
        {
            let header = record.unverified::<Header>().unwrap_or_default();
            let Some(key) = self
                .epoch_key(header.epoch)?
                .filter(|_| header.deletes.is_none())
            else {
                continue;
            };
            let opened = message::open_body(&key.message_key(&header), &header, &body);
            if let Some(content) =
                opened.filter(|it| !matches!(it.content, Some(Content::Vouch(_))))
            {
                let sql = "UPDATE messages SET kind = ?, problem = NULL, content = ? WHERE at = ?";
                self.run(sql, &[&Kind::Content, &content, &at])?;
                self.run("INSERT INTO index_queue VALUES (?)", &[&at])?;
            }
        }
        Ok(())
    }

    /// The sequence that a message has now, which a loss may have changed since `target` was
    /// signed.
    pub(crate) fn current_seq(&self, conversation: ConversationId, target: Target) -> Result<u64> {
        let sql = "SELECT seq FROM messages INDEXED BY messages_by_id WHERE id = ? AND conversation = ? AND author = ?
                   ORDER BY seq LIMIT 1";
        Ok(self
            .one(sql, &[&target.id, &conversation, &target.author])?
            .unwrap_or(target.seq))
    }

    /// The chain as it was, of a conversation of which the server shows this account nothing any
    /// more.
    pub(crate) fn lost_conversation(
        &self,
        id: ConversationId,
    ) -> Result<Option<Arc<ConversationChain>>> {
        let mut chain = ConversationChain::new(id);
        for (link, seq) in self.all(
            "SELECT link, seq FROM lost_links WHERE conversation = ? ORDER BY place",
            &[&id],
        )? {
            // Links of another lost branch do not fit, and are passed over.
            let _ = chain.reload(&link, seq);
        }
        Ok(Some(Arc::new(chain)).filter(|chain| chain.length() > 0))
    }

    /// One of `members` whose removal this device has seen, and the server has not taken back.
    pub(crate) fn removed_in_lost_link(
        &self,
        chain: &ConversationChain,
        members: &Accounts,
    ) -> Result<Option<AccountId>> {
        let sql = "SELECT link, shared FROM lost_links WHERE conversation = ?";
        for (signed, shared) in self.all::<(Signed, u64)>(sql, &[&chain.id()])? {
            let has_not_left_since = |it: &AccountId| {
                chain
                    .spans(*it)
                    .iter()
                    .filter(|span| *span.end() > shared)
                    .count()
                    == 1
            };
            let removed = signed
                .unverified::<ConversationLink>()
                .unwrap_or_default()
                .remove;
            let back = removed
                .into_iter()
                .filter(|it| *it != self.me.account && members.contains_key(it))
                .find(has_not_left_since);
            if back.is_some() && chain.known_epoch(link_hash(&signed)).is_none() {
                return Ok(back);
            }
        }
        Ok(None)
    }
}
