//! Problems with the server's copy, and notices for the account's owner.

use std::{fmt::Display, ops::RangeInclusive};

use heirloom_protocol::{ConversationId, Micros};

use super::{Arguments, Tx, state};
use crate::{Client, Notice, NoticeKind, Problem, ProblemKind, Result, model::time};

fn notice_subject(kind: NoticeKind, subject: impl Display) -> String {
    format!("{} {subject}", kind.code())
}

impl Tx<'_> {
    pub(crate) fn add_problem(
        &self,
        conversation: ConversationId,
        rows: RangeInclusive<u64>,
        kind: ProblemKind,
    ) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO problems VALUES (?, ?, ?, ?)";
        if self.run(sql, &[&conversation, rows.start(), &kind, rows.end()])? == 0
            || kind == ProblemKind::NoKey
        {
            return Ok(());
        }
        // One notice for each kind in a chat, however many rows it touches.
        let place = if conversation == ConversationId::default() {
            "this account".into()
        } else {
            format!("the chat {:?}", self.title(conversation)?)
        };
        let message = format!(
            "Something in {place} failed verification. {} Verifying history lists the rows.",
            kind.meaning()
        );
        self.notify(
            format!("{conversation} {}", kind.code()),
            NoticeKind::Tampering,
            message,
        )
    }

    pub(crate) fn add_account_problem(&self, kind: ProblemKind) -> Result<()> {
        // A server that went back is older in every way, and the user has been told so.
        if self.get(state::HEALING)?.is_some() && kind != ProblemKind::DamagedVault {
            return Ok(());
        }
        self.add_problem(ConversationId::default(), 0..=0, kind)
    }

    pub(crate) fn problems(&self) -> Result<Vec<Problem>> {
        let rows = self.all::<(ConversationId, u64, u64, _)>(
            "SELECT conversation, seq, through, kind FROM problems",
            &[],
        )?;
        let problem = |(conversation, seq, through, kind)| Problem {
            kind,
            conversation: Some(conversation).filter(|id| *id != ConversationId::default()),
            rows: (seq > 0).then_some(seq..=through),
        };
        Ok(rows.into_iter().map(problem).collect())
    }

    /// Makes a notice, unless there is one on this `subject` already.
    pub(crate) fn notify(
        &self,
        subject: impl Display,
        kind: NoticeKind,
        message: String,
    ) -> Result<()> {
        let subject = notice_subject(kind, subject);
        let number = self.get(state::CURSOR)?.unwrap_or_default().number;
        let sql = "INSERT OR IGNORE INTO notices (subject, kind, message, at, number) VALUES (?, ?, ?, ?, ?)";
        self.run(sql, &[&subject, &kind, &message, &self.now, &number])
            .map(drop)
    }

    /// Turns a notice that is no longer true into a line of history that alarms nobody. The subject
    /// can come up again.
    pub(crate) fn retire_notice(
        &self,
        subject: impl Display,
        kind: NoticeKind,
        (past_kind, past): (NoticeKind, String),
    ) -> Result<()> {
        let sql =
            "UPDATE notices SET subject = subject || ' ' || id, kind = ?, message = ?, number = -1,
            is_shown = 1, is_dismissed = 1 WHERE subject = ?";
        self.run(sql, &[&past_kind, &past, &notice_subject(kind, subject)])
            .map(drop)
    }

    /// `condition` selects among the columns of `notices`.
    fn notices_where(&self, condition: &str, arguments: Arguments<'_>) -> Result<Vec<Notice>> {
        let sql =
            format!("SELECT id, kind, message, at FROM notices WHERE {condition} ORDER BY id");
        let rows = self.all::<(_, _, _, Micros)>(&sql, arguments)?;
        Ok(rows
            .into_iter()
            .map(|(id, kind, message, at)| Notice {
                id,
                kind,
                message,
                at: time(at),
            })
            .collect())
    }

    /// The notices that a listener at log entry `number` has missed, or that nobody has shown,
    /// after the one `after`.
    fn notices_after(&self, after: u64, number: u64) -> Result<Vec<Notice>> {
        self.notices_where(
            "id > ? AND (NOT is_shown OR number >= ?)",
            &[&after, &number],
        )
    }
}

impl Client {
    /// Every security notice, oldest first.
    pub async fn notices(&self) -> Result<Vec<Notice>> {
        self.read(|tx| tx.notices_where("TRUE", &[])).await
    }

    /// The security notices that are still true and that the user has not dismissed, oldest first.
    pub async fn open_notices(&self) -> Result<Vec<Notice>> {
        self.read(|tx| tx.notices_where("NOT is_dismissed", &[]))
            .await
    }

    /// Takes a notice out of [`Client::open_notices`], by its [`Notice::id`].
    pub async fn dismiss_notice(&self, id: u64) -> Result<()> {
        let sql = "UPDATE notices SET is_shown = 1, is_dismissed = 1 WHERE id = ?";
        self.write(move |tx| tx.run(sql, &[&id]).map(drop)).await
    }

    /// The security notices that have not been shown. They count as shown from now on.
    pub async fn take_notices(&self) -> Result<Vec<Notice>> {
        self.show_notices(0, u64::MAX).await
    }

    pub(crate) async fn show_notices(&self, after: u64, number: u64) -> Result<Vec<Notice>> {
        let notices = self.read(move |tx| tx.notices_after(after, number)).await?;
        if let Some(last) = notices.last().map(|notice| notice.id) {
            self.write(move |tx| {
                tx.run(
                    "UPDATE notices SET is_shown = 1 WHERE id <= ? AND NOT is_shown",
                    &[&last],
                )
            })
            .await?;
        }
        Ok(notices)
    }
}
