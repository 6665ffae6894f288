//! Problems with the server's copy, and notices for the account's owner.

use std::{fmt::Display, ops::RangeInclusive};

use heirloom_protocol::{ConversationId, Micros};

use super::{Tx, state};
use crate::{Client, Notice, NoticeKind, Problem, ProblemKind, Result, model::time};

impl Tx<'_> {
    pub(crate) fn add_problem(
        &self,
        conversation: ConversationId,
        rows: RangeInclusive<u64>,
        kind: ProblemKind,
    ) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO problems VALUES (?, ?, ?, ?)";
        if self.run(sql, &[&conversation, rows.start(), &kind, rows.end()])? == 0 || kind == ProblemKind::NoKey {
            return Ok(());
        }
        // One notice for each kind in a chat, however many rows it touches.
        let place = if conversation == ConversationId::default() {
            "this account".into()
        } else {
            format!("the chat {:?}", self.title(conversation)?)
        };
        let message =
            format!("Something in {place} failed verification. {} Verifying history lists the rows.", kind.meaning());
        self.notify(format!("{conversation} {}", kind.code()), NoticeKind::Tampering, message)
    }

    pub(crate) fn add_account_problem(&self, kind: ProblemKind) -> Result<()> {
        // A server that went back is older in every way, and the user has been told so.
        if self.get(state::HEALING)?.is_some() && kind != ProblemKind::DamagedVault {
            return Ok(());
        }
        self.add_problem(ConversationId::default(), 0..=0, kind)
    }

    pub(crate) fn problems(&self) -> Result<Vec<Problem>> {
        let rows =
            self.all::<(ConversationId, u64, u64, _)>("SELECT conversation, seq, through, kind FROM problems", &[])?;
        let problem = |(conversation, seq, through, kind)| Problem {
            kind,
            conversation: Some(conversation).filter(|id| *id != ConversationId::default()),
            rows: (seq > 0).then_some(seq..=through),
        };
        Ok(rows.into_iter().map(problem).collect())
    }

    /// Makes a notice, unless there is one on this `subject` already.
    pub(crate) fn notify(&self, subject: impl Display, kind: NoticeKind, message: String) -> Result<()> {
        let (subject, number) =
            (format!("{} {subject}", kind.code()), self.get(state::CURSOR)?.unwrap_or_default().number);
        let sql = "INSERT OR IGNORE INTO notices (subject, kind, message, at, number) VALUES (?, ?, ?, ?, ?)";
        self.run(sql, &[&subject, &kind, &message, &self.now, &number]).map(drop)
    }

    /// The notices that a listener at log entry `number` has missed, or that nobody has shown, after the one `after`.
    pub(crate) fn notices_after(&self, after: i64, number: u64) -> Result<Vec<(i64, Notice)>> {
        let sql =
            "SELECT id, kind, message, at FROM notices WHERE id > ? AND (NOT is_shown OR number >= ?) ORDER BY id";
        let rows = self.all::<(_, _, _, Micros)>(sql, &[&after, &number])?;
        Ok(rows.into_iter().map(|(id, kind, message, at)| (id, Notice { kind, message, at: time(at) })).collect())
    }
}

impl Client {
    /// Every security notice, oldest first.
    pub async fn notices(&self) -> Result<Vec<Notice>> {
        Ok(self.read(|tx| tx.notices_after(0, 0)).await?.into_iter().map(|(_, notice)| notice).collect())
    }

    /// The security notices that have not been shown. They count as shown from now on.
    pub async fn take_notices(&self) -> Result<Vec<Notice>> {
        Ok(self.show_notices(0, u64::MAX).await?.into_iter().map(|(_, notice)| notice).collect())
    }

    pub(crate) async fn show_notices(&self, after: i64, number: u64) -> Result<Vec<(i64, Notice)>> {
        let notices = self.read(move |tx| tx.notices_after(after, number)).await?;
        if let Some(&(last, _)) = notices.last() {
            self.write(move |tx| tx.run("UPDATE notices SET is_shown = 1 WHERE id <= ? AND NOT is_shown", &[&last]))
                .await?;
        }
        Ok(notices)
    }
}
