//! Deleting for everyone. It is final, so one device may do it to only so many old messages in a
//! day.

use heirloom_protocol::{
    ConversationId,
    wire::{AllowDeletion, Body, RefusalCode, Target},
};

use crate::{
    ChatRef, Client, ErrorKind, MessageRef, RecoverySecret, Result, error::ensure, send::Outgoing,
    sync::Kind,
};

impl Client {
    /// Deletes one of this account's messages on the server and on every reader's devices, also in
    /// a chat that the account has left or is blocked in.
    ///
    /// Beyond 100 messages a day that are over a day old or were put back, it fails with
    /// [`ErrorKind::NeedsProof`].
    pub async fn delete_for_everyone(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<()> {
        let (conversation, target) = self.locate(chat.into(), message.into()).await?;
        self.delete_target(conversation, target).await
    }

    /// The same, with the recovery code or passphrase as proof in case the day's allowance is used
    /// up.
    pub async fn delete_for_everyone_with_proof(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        proof: &RecoverySecret,
    ) -> Result<()> {
        let (conversation, target) = self.locate(chat.into(), message.into()).await?;
        match self.delete_target(conversation, target).await {
            Err(error) if error.kind() == ErrorKind::NeedsProof => {}
            outcome => return outcome,
        }
        let allowed = self
            .open_own(proof)
            .await?
            .session
            .call(&AllowDeletion {
                device: self.device(),
            })
            .await;
        let advice = "a passphrase has only just enrolled this device, so it cannot allow that; give the recovery code";
        allowed
            .map_err(|error| error.explain(RefusalCode::MustWait, ErrorKind::NeedsProof, advice))?;
        self.delete_target(conversation, target).await
    }

    async fn delete_target(&self, conversation: ConversationId, target: Target) -> Result<()> {
        let queued = self.write(move |tx| {
            let sql = "SELECT kind FROM messages WHERE conversation = ? AND seq = ?";
            let kind = tx.one(
                sql,
                &[&conversation, &tx.current_seq(conversation, target)?],
            )?;
            let advice =
                "only your own messages can be deleted for everyone; delete this one for yourself";
            ensure(
                target.author == tx.me.account && kind != Some(Kind::Link),
                ErrorKind::NotAllowed,
                advice,
            )?;
            if kind == Some(Kind::Deleted) {
                return Ok(None);
            }
            tx.enqueue(Outgoing::control(
                conversation,
                Body::default(),
                Some(target),
            ))
            .map(Some)
        });
        let Some(id) = queued.await? else {
            return Ok(());
        };
        match self.deliver_one(id).await {
            // It has left the outbox as a tombstone, if the account may not write in the chat.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                if self.deliver_tombstone(conversation, target.id).await? {
                    Ok(())
                } else {
                    Err(error)
                }
            }
            outcome => outcome.map(drop),
        }
    }
}
