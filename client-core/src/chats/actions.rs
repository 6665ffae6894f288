//! What a person does to a chat or a message. Markers, marks and mutes hold at once, and go out
//! when they can.

use heirloom_protocol::{
    ConversationId, Record, limits, message,
    wire::{GetMarkers, Mark, MarkKind, Report, Signed, Target, Typing},
};

use super::rendering::readers;
use crate::{
    ChatRef, Client, Error, ErrorKind, MessageRef, Result, code_guard,
    error::ensure,
    heal::KEPT,
    sync::{Delivery, Kind},
    trust::vault::Key,
};

impl Client {
    /// Moves this account's read marker forward to `through`, or to the chat's newest message.
    pub async fn mark_read(&self, chat: impl Into<ChatRef>, through: Option<u64>) -> Result<()> {
        let chat = chat.into();
        self.write(move |tx| {
            let conversation = tx.existing(&chat)?;
            let last = tx.last_seq(conversation)?;
            match through {
                // A row that only this device has lies beyond the server's last.
                Some(seq) if seq <= last || (KEPT..2 * KEPT).contains(&seq) => {
                    tx.read_through_row(conversation, seq)
                }
                Some(_) => Err(Error::new(
                    ErrorKind::NotFound,
                    format!("the chat ends at {last}; a marker cannot pass that"),
                )),
                None => tx.read_all(conversation, last),
            }
        })
        .await?;
        self.upload_marks().await
    }

    /// Marks a message as read, and all that is shown before it.
    pub async fn mark_read_through(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<()> {
        let (conversation, target) = self.locate(chat.into(), message.into()).await?;
        self.write(move |tx| {
            tx.read_through_row(conversation, tx.current_seq(conversation, target)?)
        })
        .await?;
        self.upload_marks().await
    }

    /// Who has read a message, its author aside. It asks the server, so it also serves large
    /// groups.
    pub async fn seen_by(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Vec<String>> {
        let (conversation, target) = self.locate(chat.into(), message.into()).await?;
        let mut delivery = Delivery::default();
        delivery.markers = self.call(&GetMarkers { conversation }).await?.markers;
        self.take_in(delivery).await?;
        self.read(move |tx| {
            let markers = tx.markers(&*tx.known_conversation(conversation)?)?;
            let seq = tx.current_seq(conversation, target)?;
            Ok(readers(
                &markers,
                Some(target.author),
                seq,
                tx.first_at(conversation, seq)?,
            ))
        })
        .await
    }

    /// Tells the members who have the chat open that this account is typing. It lasts five seconds.
    pub async fn typing(&self, chat: impl Into<ChatRef>) -> Result<()> {
        let chat = chat.into();
        let typing = self.read(move |tx| {
            let chain = tx.known_conversation(tx.existing(&chat)?)?;
            // Not worth a re-key: the next message brings one.
            Ok(tx.sealing_key(&chain)?.map(|(epoch, key)| {
                key.seal_typing(Typing {
                    conversation: chain.id(),
                    epoch,
                    account: tx.me.account,
                    ..Typing::default()
                })
            }))
        });
        match typing.await? {
            Some(typing) => self.call(&typing).await.map(drop),
            None => Ok(()),
        }
    }

    /// Stars a message on all of this account's devices, or takes the star off.
    pub async fn star(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        is_starred: bool,
    ) -> Result<()> {
        let (conversation, target) = self.locate(chat.into(), message.into()).await?;
        let sql = "SELECT 1 FROM messages WHERE conversation = ? AND seq = ? AND kind = ?";
        let has_content = self
            .read(move |tx| tx.any(sql, &[&conversation, &target.seq, &Kind::Content]))
            .await?;
        ensure(
            has_content || !is_starred,
            ErrorKind::NotAllowed,
            "that has no content to star; choose a message",
        )?;
        self.mark((conversation, target), MarkKind::Starred, is_starred)
            .await
    }

    /// Deletes a message on all of this account's devices. Other members keep it, and so does the
    /// server, sealed.
    pub async fn delete_for_me(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<()> {
        self.mark(
            self.locate(chat.into(), message.into()).await?,
            MarkKind::Deleted,
            true,
        )
        .await
    }

    /// Reports a message. This gives the server's operator the key of that one message: tell the
    /// user first.
    pub async fn report(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        reason: &str,
    ) -> Result<()> {
        let advice = format!(
            "the reason is longer than {} bytes; shorten it",
            limits::REASON_BYTES
        );
        ensure(
            reason.len() <= limits::REASON_BYTES,
            ErrorKind::TooLarge,
            advice,
        )?;
        code_guard::check_text("the reason", reason, code_guard::LEAVE_OUT)?;
        let (conversation, target) = self.locate(chat.into(), message.into()).await?;
        let seq = target.seq;
        let key = self.read(move |tx| {
            // By its id too, so that a rollback just now cannot have another message's key
            // disclosed.
            let sql = "SELECT record FROM messages WHERE conversation = ? AND seq = ? AND id = ? AND kind = ?";
            let header = tx
                .one::<Signed>(sql, &[&conversation, &seq, &target.id, &Kind::Content])?
                .and_then(|it| message::unverified_header(&it).ok());
            let header = header.ok_or_else(|| Error::new(ErrorKind::NotAllowed, "that has no content to report"))?;
            Ok(tx.epoch_key(header.epoch)?.ok_or_else(|| Error::damaged("a key is gone"))?.message_key(&header))
        });
        let message_key = key.await?.expose_secret().to_vec().into();
        self.call(&Report {
            conversation,
            seq,
            message_key,
            reason: reason.to_owned(),
        })
        .await?;
        self.mark((conversation, target), MarkKind::Reported, true)
            .await
    }

    /// Mutes a chat on all of this account's devices, or unmutes it. A muted chat raises no alerts.
    pub async fn mute(&self, chat: impl Into<ChatRef>, is_muted: bool) -> Result<()> {
        let chat = chat.into();
        self.write(move |tx| tx.vault_flag(Key::Mute(tx.existing(&chat)?), is_muted))
            .await?;
        self.save_vault().await
    }

    async fn mark(
        &self,
        (conversation, target): (ConversationId, Target),
        kind: MarkKind,
        set: bool,
    ) -> Result<()> {
        self.write(move |tx| {
            let target = Target {
                seq: tx.current_seq(conversation, target)?,
                ..target
            };
            let (account, device, kind) = (tx.me.account, tx.me.device.id, kind.into());
            let sql = "SELECT counter FROM marks WHERE conversation = ? AND seq = ? AND kind = ?";
            let counter = tx
                .one(sql, &[&conversation, &target.seq, &kind])?
                .map_or(1, |counter: u64| counter + 1);
            let counter = counter
                .max(tx.now.unsigned_abs() / 1000)
                .min(limits::HIGHEST_NUMBER);
            let mark = Mark {
                conversation,
                account,
                device,
                target,
                kind,
                set,
                counter,
                first_by: None,
            };
            tx.keep_mark(&mark, &mark.sign(&tx.me.device.signing), true)
        })
        .await?;
        self.upload_marks().await
    }
}
