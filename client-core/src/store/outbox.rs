//! The `outbox` of messages that the server does not have yet, and in `sent` where those went that
//! have left it.

use heirloom_protocol::{
    ConversationId, MessageId, Name,
    wire::{self, Body, Target},
};

use crate::{
    error::{Error, ErrorKind, Result},
    store::{
        amendments::Amends,
        rows::RowPlace,
        sql::{Argument, row_struct},
        tx::Tx,
    },
};

/// Selects the messages that may go now. A file that is still being uploaded holds up its own chat,
/// and no other.
const SENDABLE: &str = "FROM outbox o
    WHERE failure IS NULL
        AND NOT EXISTS (SELECT 1 FROM outbox u WHERE u.needs_upload
        AND u.conversation = o.conversation AND u.number <= o.number AND u.failure IS NULL)";

row_struct! {
    /// A queued message, in the clear. One to a name that has not been looked up yet has a
    /// `recipient` and no `conversation`.
    pub(crate) struct Outgoing {
        id: MessageId,
        conversation: Option<ConversationId>,
        recipient: Option<String>,
        body: Body,
        is_silent: bool,
        deletes: Option<Target>,
        failure: Option<ErrorKind>,
        failure_message: Option<String>,
    }
}

impl Outgoing {
    /// A message that is written now, and has no address yet.
    pub(crate) fn new(tx: &Tx, body: Body) -> Self {
        Self {
            id: MessageId::random(),
            conversation: None,
            recipient: None,
            body: Body {
                composed_at: tx.now,
                ..body
            },
            is_silent: false,
            deletes: None,
            failure: None,
            failure_message: None,
        }
    }

    /// The same for a silent message in a chat that exists.
    pub(crate) fn silent(tx: &Tx, conversation: ConversationId, body: Body) -> Self {
        Self {
            conversation: Some(conversation),
            is_silent: true,
            ..Self::new(tx, body)
        }
    }

    pub(crate) fn is_introduction(&self) -> bool {
        self.amends().is_some_and(|it| it.subject.is_introduction())
    }

    /// What it amends, if it is an amendment.
    pub(crate) fn amends(&self) -> Option<Amends> {
        Amends::of(self.conversation?, &self.body)
    }

    /// Why it cannot be sent, if it has failed.
    pub(crate) fn error(&self) -> Option<Error> {
        Some(Error::new(self.failure?, self.failure_message.clone()?))
    }
}

pub(crate) fn add(tx: &Tx, message: &Outgoing) -> Result<()> {
    let has_file = matches!(message.body.content, Some(wire::body::Content::File(_)));
    let columns: &[(&str, &dyn Argument)] = &[
        ("id", &message.id),
        ("conversation", &message.conversation),
        ("recipient", &message.recipient),
        ("body", &message.body),
        ("is_silent", &message.is_silent),
        ("deletes", &message.deletes),
        ("has_file", &has_file),
        ("needs_upload", &has_file),
    ];
    tx.insert("outbox", columns, "")?;
    Ok(())
}

pub(crate) fn get(tx: &Tx, id: MessageId) -> Result<Option<Outgoing>> {
    let sql = format!("SELECT {} FROM outbox WHERE id = ?1", Outgoing::COLUMNS);
    tx.one(&sql, &[&id])
}

/// Oldest first.
pub(crate) fn all(tx: &Tx) -> Result<Vec<Outgoing>> {
    let sql = format!("SELECT {} FROM outbox ORDER BY number", Outgoing::COLUMNS);
    tx.all(&sql, &[])
}

/// The messages that are not silent, and that wait for a conversation or for a recipient's name.
pub(crate) fn listed_for(
    tx: &Tx,
    conversation: Option<ConversationId>,
    recipient: Option<&str>,
) -> Result<Vec<Outgoing>> {
    let sql = format!(
        "SELECT {} FROM outbox WHERE NOT is_silent AND (conversation = ?1 OR recipient = ?2)
         ORDER BY number",
        Outgoing::COLUMNS
    );
    tx.all(&sql, &[&conversation, &recipient])
}

pub(crate) fn count(tx: &Tx) -> Result<u64> {
    tx.number("SELECT COUNT(*) FROM outbox", &[])
}

row_struct! {
    /// The listed messages that wait for one chat. It is named by `recipient` until it exists.
    pub(crate) struct Backlog {
        conversation: Option<ConversationId>,
        recipient: Option<String>,
        count: u64,
        // The oldest that has failed or, if none has, the newest.
        preview: MessageId,
    }
}

pub(crate) fn backlogs(tx: &Tx) -> Result<Vec<Backlog>> {
    let sql = "SELECT chat AS conversation, name AS recipient, count, id AS preview
               FROM (SELECT c.id AS chat, IIF(c.id IS NULL, recipient, NULL) AS name,
                         COUNT(*) AS count,
                         COALESCE(MIN(number) FILTER (WHERE failure IS NOT NULL), MAX(number))
                             AS number
                     FROM outbox o LEFT JOIN conversations c ON c.id = o.conversation
                     WHERE NOT is_silent GROUP BY chat, name)
               JOIN outbox USING (number) ORDER BY number DESC";
    tx.all(sql, &[])
}

/// The messages whose deletion for everyone waits to be sent.
pub(crate) fn deletion_targets(tx: &Tx, conversation: ConversationId) -> Result<Vec<Target>> {
    let sql = "SELECT deletes FROM outbox
               WHERE conversation = ?1 AND deletes IS NOT NULL AND failure IS NULL";
    tx.all(sql, &[&conversation])
}

/// One conversation's silent messages, oldest first.
pub(crate) fn silent_in(tx: &Tx, conversation: ConversationId) -> Result<Vec<Outgoing>> {
    let sql = format!(
        "SELECT {} FROM outbox WHERE conversation = ?1 AND is_silent ORDER BY number",
        Outgoing::COLUMNS
    );
    tx.all(&sql, &[&conversation])
}

pub(crate) fn has_any(tx: &Tx) -> Result<bool> {
    tx.any("SELECT 1 FROM outbox", &[])
}

pub(crate) fn has_sendable(tx: &Tx) -> Result<bool> {
    tx.any(&format!("SELECT 1 {SENDABLE}"), &[])
}

/// Gives `visit` the oldest messages that may go now, for as long as it returns true.
pub(crate) fn each_sendable(
    tx: &Tx,
    limit: usize,
    visit: impl FnMut(Outgoing) -> Result<bool>,
) -> Result<()> {
    let sql = format!(
        "SELECT {} {SENDABLE} ORDER BY number LIMIT ?1",
        Outgoing::COLUMNS
    );
    tx.each(&sql, &[&limit], visit)
}

/// Returns whether the message was there.
pub(crate) fn remove(tx: &Tx, id: MessageId) -> Result<bool> {
    tx.changes("DELETE FROM outbox WHERE id = ?1", &[&id])
}

/// A message that has failed already keeps its first failure.
pub(crate) fn set_failed(tx: &Tx, id: MessageId, error: &Error) -> Result<()> {
    let sql = "UPDATE outbox
               SET failure = ?2, failure_message = ?3
               WHERE id = ?1 AND failure IS NULL";
    tx.execute(sql, &[&id, &error.kind(), &error.to_string()])
}

/// Returns false if there is no such message, or if its once key was used for another.
pub(crate) fn clear_failure(tx: &Tx, id: MessageId) -> Result<bool> {
    let sql = "UPDATE outbox
               SET failure = NULL, failure_message = NULL, needs_upload = has_file
               WHERE id = ?1 AND failure IS NOT ?2";
    tx.changes(sql, &[&id, &ErrorKind::OnceMismatch])
}

row_struct! {
    /// A message whose recipient was typed with no `@`, and so may be the title of a group.
    pub(crate) struct BareRecipient {
        id: MessageId,
        recipient: String,
        is_once: bool,
    }
}

pub(crate) fn set_bare_recipient(tx: &Tx, id: MessageId, is_once: bool) -> Result<()> {
    tx.execute(
        "UPDATE outbox SET may_be_title = 1, is_once = ?2 WHERE id = ?1",
        &[&id, &is_once],
    )
}

pub(crate) fn bare_recipients(tx: &Tx) -> Result<Vec<BareRecipient>> {
    let sql = "SELECT id, recipient, is_once FROM outbox
               WHERE conversation IS NULL AND may_be_title AND failure IS NULL";
    tx.all(sql, &[])
}

/// The names that have yet to be looked up.
pub(crate) fn unaddressed_names(tx: &Tx) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT recipient FROM outbox
               WHERE conversation IS NULL AND failure IS NULL";
    tx.all(sql, &[])
}

pub(crate) fn unaddressed_to(tx: &Tx, name: &Name) -> Result<Vec<MessageId>> {
    let sql = "SELECT id FROM outbox WHERE conversation IS NULL AND recipient = ?1";
    tx.all(sql, &[&name.as_str()])
}

pub(crate) fn set_conversation(tx: &Tx, id: MessageId, conversation: ConversationId) -> Result<()> {
    tx.execute(
        "UPDATE outbox SET conversation = ?2 WHERE id = ?1",
        &[&id, &conversation],
    )
}

/// The messages of one conversation, or of all, whose file has yet to be uploaded. Oldest first.
pub(crate) fn awaiting_upload(tx: &Tx, only: Option<ConversationId>) -> Result<Vec<MessageId>> {
    let sql = "SELECT id FROM outbox
               WHERE needs_upload AND failure IS NULL AND (?1 IS NULL OR conversation = ?1)
               ORDER BY number";
    tx.all(sql, &[&only])
}

/// The message, if its file has yet to be uploaded.
pub(crate) fn get_awaiting_upload(tx: &Tx, id: MessageId) -> Result<Option<Outgoing>> {
    let sql = format!(
        "SELECT {} FROM outbox WHERE id = ?1 AND needs_upload AND failure IS NULL",
        Outgoing::COLUMNS
    );
    tx.one(&sql, &[&id])
}

/// The first message in the same conversation as `id` whose file has yet to be uploaded.
pub(crate) fn upload_ahead_of(tx: &Tx, id: MessageId) -> Result<Option<MessageId>> {
    let sql = "SELECT u.id FROM outbox o JOIN outbox u ON u.conversation = o.conversation
               WHERE o.id = ?1 AND u.needs_upload AND u.failure IS NULL
               ORDER BY u.number LIMIT 1";
    tx.one(sql, &[&id])
}

pub(crate) fn set_uploaded(tx: &Tx, id: MessageId) -> Result<()> {
    tx.execute("UPDATE outbox SET needs_upload = 0 WHERE id = ?1", &[&id])
}

pub(crate) fn upload_all_again(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE outbox SET needs_upload = has_file", &[])
}

pub(crate) fn bodies_with_files(tx: &Tx) -> Result<Vec<Body>> {
    tx.all("SELECT body FROM outbox WHERE has_file", &[])
}

pub(crate) fn set_sent(tx: &Tx, id: MessageId, conversation: ConversationId) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO sent (id, conversation) VALUES (?1, ?2)";
    tx.execute(sql, &[&id, &conversation])
}

/// The row that a message from this device's outbox became.
pub(crate) fn sent_row(tx: &Tx, id: MessageId) -> Result<Option<RowPlace>> {
    let sql = "SELECT conversation, seq FROM sent
               CROSS JOIN messages INDEXED BY messages_by_id USING (conversation, id)
               WHERE id = ?1 AND author = ?2 ORDER BY seq LIMIT 1";
    tx.one(sql, &[&id, &tx.me.account])
}
