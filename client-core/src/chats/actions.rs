//! What a person does to a chat or a message. Markers, marks and mutes hold at once, and go out when they can.

use heirloom_protocol::{
    ConversationId, Record, limits, message,
    wire::{Body, GetMarkers, Mark, MarkKind, Range, Report, Signed, Target, Typing},
};

use super::rendering::readers;
use crate::{
    ChatRef, Client, Error, ErrorKind, Result, code_guard,
    error::ensure,
    heal::KEPT,
    send::Outgoing,
    store::Tx,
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
            // A row that the server has lost is shown after all the others.
            let seq = through.filter(|seq| !(KEPT..2 * KEPT).contains(seq)).unwrap_or(last);
            ensure(seq <= last, ErrorKind::NotFound, format!("the chat ends at {last}; a marker cannot pass that"))?;
            tx.set_marker(conversation, seq)
        })
        .await?;
        self.upload_marks().await
    }

    /// Who has read the message at `seq`, its author aside. It asks the server, so it also serves large groups.
    pub async fn seen_by(&self, chat: impl Into<ChatRef>, seq: u64) -> Result<Vec<String>> {
        let (conversation, target) = self.locate(chat.into(), seq).await?;
        let mut delivery = Delivery::default();
        delivery.markers = self.call(&GetMarkers { conversation }).await?.markers;
        self.take_in(delivery).await?;
        self.read(move |tx| Ok(readers(&tx.markers(&*tx.known_conversation(conversation)?)?, Some(target.author), seq)))
            .await
    }

    /// Tells the members who have the chat open that this account is typing. It lasts five seconds.
    pub async fn typing(&self, chat: impl Into<ChatRef>) -> Result<()> {
        let chat = chat.into();
        let typing = self.read(move |tx| {
            let chain = tx.known_conversation(tx.existing(&chat)?)?;
            // Not worth a re-key: the next message brings one.
            Ok(tx.sealing_key(&chain)?.map(|(epoch, key)| {
                key.seal_typing(Typing { conversation: chain.id(), epoch, account: tx.me.account, ..Typing::default() })
            }))
        });
        match typing.await? {
            Some(typing) => self.call(&typing).await.map(drop),
            None => Ok(()),
        }
    }

    /// Stars a message on all of this account's devices, or takes the star off.
    pub async fn star(&self, chat: impl Into<ChatRef>, seq: u64, is_starred: bool) -> Result<()> {
        let (conversation, target) = self.locate(chat.into(), seq).await?;
        let sql = "SELECT 1 FROM messages WHERE conversation = ? AND seq = ? AND kind = ?";
        let has_content = self.read(move |tx| tx.any(sql, &[&conversation, &seq, &Kind::Content])).await?;
        ensure(has_content || !is_starred, ErrorKind::NotAllowed, "that has no content to star; choose a message")?;
        self.mark((conversation, target), MarkKind::Starred, is_starred).await
    }

    /// Deletes a message on all of this account's devices, for good. Other members keep it.
    pub async fn delete_for_me(&self, chat: impl Into<ChatRef>, seq: u64) -> Result<()> {
        self.mark(self.locate(chat.into(), seq).await?, MarkKind::Deleted, true).await
    }

    /// Deletes one of this account's messages on the server and on every member's devices.
    pub async fn delete_for_everyone(&self, chat: impl Into<ChatRef>, seq: u64) -> Result<()> {
        let (conversation, target) = self.locate(chat.into(), seq).await?;
        let queued = self.write(move |tx| {
            let kind =
                tx.one("SELECT kind FROM messages WHERE conversation = ? AND seq = ?", &[&conversation, &seq])?;
            let advice = "only your own messages can be deleted for everyone; delete this one for yourself";
            ensure(target.author == tx.me.account && kind != Some(Kind::Link), ErrorKind::NotAllowed, advice)?;
            let deletion = Outgoing::control(conversation, Body::default(), Some(target));
            (kind != Some(Kind::Deleted)).then(|| tx.enqueue(deletion)).transpose()
        });
        match queued.await? {
            Some(id) => self.deliver_one(id).await.map(drop),
            None => Ok(()),
        }
    }

    /// Reports a message. This gives the server's operator the key of that one message: tell the user first.
    pub async fn report(&self, chat: impl Into<ChatRef>, seq: u64, reason: &str) -> Result<()> {
        let advice = format!("the reason is longer than {} bytes; shorten it", limits::REASON_BYTES);
        ensure(reason.len() <= limits::REASON_BYTES, ErrorKind::TooLarge, advice)?;
        code_guard::check_text("the reason", reason, code_guard::LEAVE_OUT)?;
        let (conversation, target) = self.locate(chat.into(), seq).await?;
        let key = self.read(move |tx| {
            let sql = "SELECT record FROM messages WHERE conversation = ? AND seq = ? AND kind = ?";
            let header = tx
                .one::<Signed>(sql, &[&conversation, &seq, &Kind::Content])?
                .and_then(|it| message::read_header(&it).ok());
            let header = header.ok_or_else(|| Error::new(ErrorKind::NotAllowed, "that has no content to report"))?;
            Ok(tx.epoch_key(header.epoch)?.ok_or_else(|| Error::damaged("a key is gone"))?.message_key(&header))
        });
        let message_key = key.await?.expose_secret().to_vec().into();
        self.call(&Report { conversation, seq, message_key, reason: reason.to_owned() }).await?;
        self.mark((conversation, target), MarkKind::Reported, true).await
    }

    /// Mutes a chat on all of this account's devices, or unmutes it. A muted chat raises no alerts.
    pub async fn mute(&self, chat: impl Into<ChatRef>, is_muted: bool) -> Result<()> {
        let chat = chat.into();
        self.write(move |tx| tx.vault_flag(Key::Mute(tx.existing(&chat)?), is_muted)).await?;
        self.save_vault().await
    }

    async fn mark(&self, (conversation, target): (ConversationId, Target), kind: MarkKind, set: bool) -> Result<()> {
        self.write(move |tx| {
            let (account, device, kind) = (tx.me.account, tx.me.device.id, kind.into());
            let sql = "SELECT counter FROM marks WHERE conversation = ? AND seq = ? AND kind = ?";
            let counter = tx.one(sql, &[&conversation, &target.seq, &kind])?.map_or(1, |counter: u64| counter + 1);
            let counter = counter.max(tx.now.unsigned_abs() / 1000).min(limits::HIGHEST_NUMBER);
            let mark = Mark { conversation, account, device, target, kind, set, counter };
            tx.keep_mark(&mark, &mark.sign(&tx.me.device.signing), true)
        })
        .await?;
        self.upload_marks().await
    }

    /// Finds a message, fetching it if a restore has not come to it yet.
    pub(crate) async fn locate(&self, chat: ChatRef, seq: u64) -> Result<(ConversationId, Target)> {
        let (conversation, is_lacking) = self
            .read(move |tx| {
                let id = tx.existing(&chat)?;
                Ok((
                    id,
                    tx.any("SELECT 1 FROM gaps WHERE conversation = ? AND ? BETWEEN lowest AND highest", &[&id, &seq])?,
                ))
            })
            .await?;
        if is_lacking {
            self.fetch_rows(vec![Range { conversation, lowest: seq, highest: seq }]).await?;
        }
        self.read(move |tx| Ok((conversation, tx.target(conversation, seq)?))).await
    }
}

impl Tx<'_> {
    pub(crate) fn target(&self, conversation: ConversationId, seq: u64) -> Result<Target> {
        let sql = "SELECT author, id FROM messages WHERE conversation = ? AND seq = ? AND (is_listed OR kind = ?)";
        let missing = || {
            Error::new(ErrorKind::NotFound, format!("that chat has no message {seq}; its history shows the numbers"))
        };
        let (author, id): (Option<_>, _) =
            self.one(sql, &[&conversation, &seq, &Kind::Content])?.ok_or_else(missing)?;
        Ok(Target { seq, author: author.unwrap_or_default(), id })
    }
}
