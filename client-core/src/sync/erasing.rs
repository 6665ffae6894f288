//! Taking the text out of stored rows.

use heirloom_protocol::{
    AccountId, ConversationId, MessageId,
    wire::{Header, Signed},
};

use super::Kind;
use crate::{ProblemKind, Result, store::Tx};

impl Tx<'_> {
    /// Whether the verified `deletion` would take a text from this device on the word of a device
    /// that is shut out.
    pub(super) fn is_too_late_to_delete(&self, deletion: &Signed) -> Result<bool> {
        let Header {
            conversation,
            account,
            device,
            deletes,
            ..
        } = deletion.unverified().unwrap_or_default();
        if !self.is_shut_out(account, device)? {
            return Ok(false);
        }
        let sql = "SELECT 1 FROM messages INDEXED BY messages_by_id WHERE id = ? AND conversation = ? AND author = ? AND kind = ?";
        self.any(
            sql,
            &[
                &deletes.unwrap_or_default().id,
                &conversation,
                &account,
                &Kind::Content,
            ],
        )
    }

    /// Deletes for everyone what the verified `deletion` names, and keeps that, so that the
    /// tombstone can be put back.
    pub(crate) fn apply_deletion(&self, deletion: &Signed) -> Result<()> {
        let Header {
            conversation,
            account,
            deletes,
            ..
        } = deletion.unverified().unwrap_or_default();
        let Some(target) = deletes else { return Ok(()) };
        if self.is_too_late_to_delete(deletion)? {
            return Ok(());
        }
        let sql = "INSERT OR IGNORE INTO deletions (conversation, author, id, header) VALUES (?, ?, ?, ?)";
        self.run(sql, &[&conversation, &account, &target.id, deletion])?;
        self.erase(conversation, account, target.id)
    }

    fn erase(&self, conversation: ConversationId, author: AccountId, id: MessageId) -> Result<()> {
        let sql = "SELECT at, seq FROM messages INDEXED BY messages_by_id
                   WHERE id = ? AND conversation = ? AND author = ? AND kind IN (?, ?) AND problem IS NOT 'replayed'";
        let found = self.one::<(i64, u64)>(
            sql,
            &[
                &id,
                &conversation,
                &author,
                &Kind::Content,
                &Kind::Unreadable,
            ],
        )?;
        let Some((at, seq)) = found else {
            return Ok(());
        };
        let sql = "DELETE FROM problems WHERE conversation = ? AND seq = ? AND kind = (SELECT problem FROM messages WHERE at = ?)";
        self.run(sql, &[&conversation, &seq, &at])?;
        self.blank(at, Kind::Deleted, None)
    }

    /// Takes a row's text out of the table, the index and the file.
    pub(super) fn blank(&self, at: i64, kind: Kind, problem: Option<ProblemKind>) -> Result<()> {
        self.unindex(at)?;
        self.erased.set(true);
        let sql = "DELETE FROM kept_blobs WHERE (conversation, message) = (SELECT conversation, id FROM messages WHERE at = ?)";
        self.run(sql, &[&at])?;
        let stays_listed = kind != Kind::Hidden && problem != Some(ProblemKind::Replayed);
        let sql = "UPDATE messages SET kind = ?, problem = ?, is_listed = is_listed AND ?, can_be_unread = 0, content = NULL, body = NULL
                   WHERE at = ?";
        self.run(sql, &[&kind, &problem, &stays_listed, &at])
            .map(drop)
    }

    /// A link at `seq` ended the epoch before `position`, so rows of that epoch after it never
    /// counted.
    pub(crate) fn void_rows_after_link(
        &self,
        conversation: ConversationId,
        position: u32,
        seq: u64,
    ) -> Result<()> {
        let sql = "SELECT at, seq FROM messages WHERE conversation = ? AND seq >= ? AND epoch_position < ?";
        for (at, seq) in self.all::<(i64, u64)>(sql, &[&conversation, &seq, &position])? {
            self.blank(at, Kind::Unreadable, Some(ProblemKind::Misplaced))?;
            self.add_problem(conversation, seq..=seq, ProblemKind::Misplaced)?;
        }
        Ok(())
    }
}
