//! The `notices` table: what the account's owner should know. Their wording is left to whoever
//! raises them.

use std::fmt;

use heirloom_protocol::Micros;

use crate::{
    error::Result,
    model::{Notice, NoticeKind},
    store::{
        sql::{Arguments, row_struct},
        state,
        tx::Tx,
    },
    timestamp::system_time,
};

row_struct! {
    pub(crate) struct StoredNotice {
        id: u64,
        kind: NoticeKind,
        message: String,
        at: Micros,
    }
}

/// Raises a notice, unless there is one of this kind on this `subject` already.
pub(crate) fn add(
    tx: &Tx,
    kind: NoticeKind,
    subject: impl fmt::Display,
    message: &str,
) -> Result<()> {
    let log_number = tx.get(state::CURSOR)?.unwrap_or_default().number;
    let sql = "INSERT OR IGNORE INTO notices (subject, kind, message, at, number)
               VALUES (?1, ?2, ?3, ?4, ?5)";
    tx.execute(
        sql,
        &[
            &full_subject(kind, subject),
            &kind,
            &message,
            &tx.now,
            &log_number,
        ],
    )
}

/// Turns a notice that is no longer true into a line of history that alarms nobody. Its subject can
/// then come up again.
pub(crate) fn retire(
    tx: &Tx,
    kind: NoticeKind,
    subject: impl fmt::Display,
    past_kind: NoticeKind,
    past_message: &str,
) -> Result<()> {
    let sql = "UPDATE notices
               SET subject = subject || ' ' || id, kind = ?2, message = ?3, number = -1,
                   is_shown = 1, is_dismissed = 1
               WHERE subject = ?1";
    tx.execute(
        sql,
        &[&full_subject(kind, subject), &past_kind, &past_message],
    )
}

fn full_subject(kind: NoticeKind, subject: impl fmt::Display) -> String {
    format!("{} {subject}", kind.code())
}

pub(crate) fn all(tx: &Tx) -> Result<Vec<Notice>> {
    select(tx, "", &[])
}

pub(crate) fn undismissed(tx: &Tx) -> Result<Vec<Notice>> {
    select(tx, "WHERE NOT is_dismissed", &[])
}

/// Of the notices after the one with id `after`, those that nobody has shown, and those that a
/// listener at entry `log_number` has missed.
pub(crate) fn untold(tx: &Tx, after: u64, log_number: u64) -> Result<Vec<Notice>> {
    select(
        tx,
        "WHERE id > ?1 AND (NOT is_shown OR number >= ?2)",
        &[&after, &log_number],
    )
}

fn select(tx: &Tx, condition: &str, arguments: Arguments<'_>) -> Result<Vec<Notice>> {
    let sql = format!("SELECT id, kind, message, at FROM notices {condition} ORDER BY id");
    let mut notices = Vec::new();
    for StoredNotice {
        id,
        kind,
        message,
        at,
    } in tx.all(&sql, arguments)?
    {
        notices.push(Notice {
            id,
            kind,
            message,
            at: system_time(at),
        });
    }
    Ok(notices)
}

pub(crate) fn set_shown_through(tx: &Tx, id: u64) -> Result<()> {
    tx.execute(
        "UPDATE notices SET is_shown = 1 WHERE id <= ?1 AND NOT is_shown",
        &[&id],
    )
}

pub(crate) fn dismiss(tx: &Tx, id: u64) -> Result<()> {
    tx.execute(
        "UPDATE notices SET is_shown = 1, is_dismissed = 1 WHERE id = ?1",
        &[&id],
    )
}

/// Dismisses the notice on one subject, if there is one, and adds `postscript` to it.
pub(crate) fn dismiss_about(
    tx: &Tx,
    kind: NoticeKind,
    subject: impl fmt::Display,
    postscript: &str,
) -> Result<()> {
    let sql = "UPDATE notices SET is_shown = 1, is_dismissed = 1, message = message || ' ' || ?2
               WHERE subject = ?1";
    tx.execute(sql, &[&full_subject(kind, subject), &postscript])
}

/// Forgets at which entry each notice was raised, because that log is gone.
pub(crate) fn forget_log_numbers(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE notices SET number = MIN(number, 0)", &[])
}
