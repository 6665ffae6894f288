//! A sender keeps its newest sealed files, so that they come back if the server loses its database
//! and blobs together.

use heirloom_protocol::{
    ConversationId, MessageId, blob,
    wire::{AttachBlobs, Body, RefusalCode},
};

use super::KEPT;
use crate::{Client, ErrorKind, Result, files::blobs_of, store::Tx};

const MOST_BYTES: u64 = 256 << 20;
const MOST_BLOBS: usize = 1000;

impl Tx<'_> {
    /// Keeps the blobs of a message that this device has sent, and lets go of the oldest beyond the
    /// caps.
    pub(crate) fn keep_sent_blobs(
        &self,
        conversation: ConversationId,
        message: MessageId,
        body: &Body,
    ) -> Result<()> {
        let mut blobs = blobs_of(body);
        // One that does not fit would only push out all the others.
        blobs.retain(|blob| blob::sealed_size(blob.size) <= MOST_BYTES);
        if blobs.is_empty() {
            return Ok(());
        }
        for blob in blobs {
            let sql = "INSERT OR IGNORE INTO kept_blobs (blob, size, conversation, message) VALUES (?, ?, ?, ?)";
            self.run(
                sql,
                &[
                    &blob.id,
                    &blob::sealed_size(blob.size),
                    &conversation,
                    &message,
                ],
            )?;
        }
        let sql = "DELETE FROM kept_blobs WHERE number IN (
            SELECT number FROM (
                SELECT number, SUM(size) OVER newer AS bytes, COUNT(*) OVER newer AS blobs FROM kept_blobs
                WINDOW newer AS (ORDER BY number DESC)
            ) WHERE bytes > ? OR blobs > ?)";
        self.run(sql, &[&MOST_BYTES, &MOST_BLOBS]).map(drop)
    }
}

impl Client {
    /// Uploads what the server lacks of each kept file whose message it has again.
    pub(crate) async fn put_back_files(&self) -> Result<()> {
        let sql = "SELECT DISTINCT k.conversation, k.message, m.content
            FROM kept_blobs k CROSS JOIN messages m INDEXED BY messages_by_id
            WHERE k.is_unsent AND m.conversation = k.conversation AND m.id = k.message AND m.author = ? AND m.seq < ?
            AND m.content IS NOT NULL";
        let due = self
            .read(move |tx| {
                tx.all::<(ConversationId, MessageId, Body)>(sql, &[&tx.me.account, &KEPT])
            })
            .await?;
        for (conversation, message, body) in due {
            let mut blobs = blobs_of(&body);
            blobs.retain(|blob| self.spool().has(blob.id));
            let put_back = async {
                self.upload_blobs(&blobs, &mut |_| {}).await?;
                self.call(&AttachBlobs {
                    conversation,
                    message,
                })
                .await
            };
            match put_back.await {
                // The server is still collecting its own copy, or the account has no room just now.
                Err(error)
                    if error.is(RefusalCode::Conflict) || error.kind() == ErrorKind::OverQuota =>
                {
                    continue;
                }
                Err(error) if !error.concerns_one_chat() => return Err(error),
                _ => {}
            }
            let sql = "UPDATE kept_blobs SET is_unsent = 0 WHERE conversation = ? AND message = ?";
            self.write(move |tx| tx.run(sql, &[&conversation, &message]))
                .await?;
        }
        Ok(())
    }
}
