//! Deleting one's own message in a chat where one may no longer write: the server takes a
//! tombstone, and adds no row.

use heirloom_protocol::{
    ConversationId, DAY, MessageId, Micros, Record, VERSION, crypto, message,
    wire::{DeleteMessage, Header, RefusalCode, Signed, Target},
};

use crate::{Client, Error, ErrorKind, Result, store::Tx};

/// How long a tombstone is offered for a message that the server has lost, and that a member may
/// yet put back.
const PATIENCE: Micros = 30 * DAY;

/// Whether this error keeps a deleting message out of its chat, and would not keep out a tombstone.
pub(super) fn bars_writing(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind(),
        NotAMember | Blocked | AccountDeleted | KeyChanged | UnconfirmedMember | TooLarge
    )
}

impl Tx<'_> {
    /// Signs the tombstone of one of this account's messages, to be uploaded.
    pub(super) fn queue_tombstone(
        &self,
        conversation: ConversationId,
        target: Target,
    ) -> Result<()> {
        let sql = "SELECT record FROM messages INDEXED BY messages_by_id WHERE id = ? AND conversation = ? AND author = ?";
        let Some(record) = self.one::<Signed>(sql, &[&target.id, &conversation, &target.author])?
        else {
            return Ok(());
        };
        let header = Header {
            version: VERSION,
            conversation,
            // The account was a member when it wrote the message, whatever it is now.
            epoch: record.unverified::<Header>().unwrap_or_default().epoch,
            account: self.me.account,
            device: self.me.device.id,
            id: MessageId::random(),
            salt: crypto::random::<{ message::SALT_BYTES }>().to_vec().into(),
            silent: Some(true),
            deletes: Some(target),
            ..Header::default()
        };
        let sql = "INSERT OR REPLACE INTO tombstones (conversation, id, header, offered_until) VALUES (?, ?, ?, ?)";
        self.run(
            sql,
            &[
                &conversation,
                &target.id,
                &header.sign(&self.me.device.signing),
                &(self.now + PATIENCE),
            ],
        )
        .map(drop)
    }

    pub(crate) fn offer_tombstones_again(&self) -> Result<()> {
        self.run(
            "UPDATE tombstones SET offered_until = ?",
            &[&(self.now + PATIENCE)],
        )
        .map(drop)
    }
}

impl Client {
    /// Offers each tombstone that the server lacks. One that it refuses is offered again later.
    pub(crate) async fn upload_tombstones(&self) -> Result<()> {
        let sql = "SELECT header FROM tombstones WHERE offered_until > ?";
        for header in self
            .read(move |tx| tx.all::<Signed>(sql, &[&tx.now]))
            .await?
        {
            crate::sync::tolerate(self.upload_tombstone(header).await)?;
        }
        Ok(())
    }

    /// Uploads the tombstone of one message while the user waits. False if there is none. One that
    /// is refused is dropped.
    pub(crate) async fn deliver_tombstone(
        &self,
        conversation: ConversationId,
        id: MessageId,
    ) -> Result<bool> {
        let sql = "SELECT header FROM tombstones WHERE conversation = ? AND id = ?";
        let Some(header) = self
            .read(move |tx| tx.one::<Signed>(sql, &[&conversation, &id]))
            .await?
        else {
            return Ok(false);
        };
        let outcome = self.upload_tombstone(header).await;
        if outcome.as_ref().is_err_and(Error::concerns_one_chat) {
            let sql = "DELETE FROM tombstones WHERE conversation = ? AND id = ?";
            self.write(move |tx| tx.run(sql, &[&conversation, &id]))
                .await?;
        }
        outcome.map(|()| true)
    }

    async fn upload_tombstone(&self, header: Signed) -> Result<()> {
        let is_stored = match self
            .call(&DeleteMessage {
                deletion: header.clone(),
            })
            .await
        {
            Err(error) if error.is(RefusalCode::NotFound) => false,
            outcome => outcome.map(|_| true)?,
        };
        self.write(move |tx| {
            tx.run(
                "UPDATE tombstones SET offered_until = NULL WHERE header = ? AND ?",
                &[&header, &is_stored],
            )?;
            tx.apply_deletion(&header)
        })
        .await
    }
}
