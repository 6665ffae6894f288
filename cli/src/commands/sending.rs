//! `send`, `outbox` and `sync`.

use std::collections::{HashMap, HashSet};

use heirloom_client_core::{
    ChatRef, ConversationId, Draft, ErrorKind, MessageId, MessageRef, SendState,
};
use heirloom_rpc::{
    objects::{Synced, UnsentMessage},
    words::count,
};

use super::{Context, setup::refuse_damage};
use crate::{
    args::{self, Outbox},
    failure::{Exit, Failure, Outcome},
    input,
    lines::{message_text, name_width},
    objects::Sent,
    text::{BAD, Text, plain, styled},
};

const QUEUED: &str =
    "What was not sent is queued, and goes out with the next `send`, `sync` or `listen`";

impl Context {
    pub(super) async fn send(&self, args: args::Send) -> Outcome {
        let is_to_a_name = args.chat.as_ref().is_some_and(|chat| chat.starts_with('@'));
        let needs_its_chats = args.batch.is_some() || (args.once.is_some() && !is_to_a_name);
        // Before catching up, since after a rollback on the server the number may become another
        // message's.
        let answered = match (&args.chat, args.reply_to) {
            (Some(chat), Some(seq)) => Some(
                self.client
                    .stored_message(chat, seq)
                    .await
                    .map_or(seq.into(), |it| MessageRef::from(&it)),
            ),
            _ => None,
        };
        let (lines, drafts): (Vec<_>, Vec<_>) = match (&args.batch, &args.chat) {
            (Some(file), _) => input::batch(file, args.force)?
                .into_iter()
                .map(|(line, chat, draft)| (Some(line), (chat, draft)))
                .unzip(),
            (None, chat) => {
                let chat = ChatRef::from(chat.as_deref().unwrap_or_default());
                drafts_of(&args, answered)?
                    .into_iter()
                    .map(|draft| (None, (chat.clone(), draft)))
                    .unzip()
            }
        };
        if needs_its_chats {
            self.learn_of_new_chats(&lines, &drafts).await?;
        }
        let typed: HashSet<ChatRef> = drafts.iter().map(|(chat, _)| chat.clone()).collect();
        let ids = self.queue(drafts, answered).await?;
        let mut meant = HashMap::new();
        for chat in typed {
            if let Ok(known) = self.client.chat(chat.clone()).await {
                meant.insert(chat, known.conversation);
            }
        }
        if args.original {
            self.out.warn(
                "original",
                "the file goes as it is; a picture's or video's metadata can tell where and when it was taken",
            );
        }
        if let Err(error) = self.client.catch_up().await {
            if !error.is_retryable() {
                self.take_back(&ids).await;
            }
            return Err(Failure::from(error).if_waiting(QUEUED));
        }
        if let Some(change) = self.change_of_meaning(meant).await
            && self.take_back(&ids).await
        {
            let message = format!("{change}. What was queued is taken back; send it again");
            let code = ErrorKind::Ambiguous.code();
            return Err(Failure::new(Exit::Refused, code, message));
        }
        for id in ids.iter().take(args.file.len()) {
            let upload = self
                .client
                .upload(*id, self.out.bytes_bar("Uploading"))
                .await;
            upload.map_err(|error| Failure::from(error).if_waiting(QUEUED))?;
        }
        let (out, mut shown) = (self.out, Ok(()));
        let (mut waiting, mut first_unsent) = (ids.iter().zip(lines), None);
        let delivery = self.client.deliver(&ids, |receipt| {
            let is_this = |(id, line): &(&MessageId, Option<usize>)| {
                first_unsent = first_unsent.or(line.filter(|_| **id != receipt.id));
                **id == receipt.id
            };
            let line = waiting.find(is_this).and_then(|(_, line)| line);
            let text = match line {
                Some(line) => format!("Line {line}: Sent as message {}.", receipt.seq),
                None => format!("Sent as message {}.", receipt.seq),
            };
            let object = Sent {
                receipt: receipt.into(),
                line,
            };
            if shown.is_ok() {
                shown = out.show(object, || text);
            }
        });
        if let Err(error) = delivery.await {
            let (line, is_final) = (
                first_unsent.or(waiting.next().and_then(|(_, line)| line)),
                !error.is_retryable(),
            );
            let mut failure = at_line(line, error.into()).if_waiting(QUEUED);
            failure.message += if line.is_some() && is_final {
                ". Only the lines that were printed were sent"
            } else {
                ""
            };
            return Err(failure);
        }
        // Files that were queued earlier, in other chats. This command's own work is done either
        // way.
        if let Err(error) = self.client.flush().await {
            self.out.warn(
                error.kind().code(),
                format_args!("{error}. An earlier message is still queued"),
            );
        }
        shown
    }

    /// Queues before it uses the network, so that nothing is lost if the user gives up waiting. It
    /// catches up first only if the device cannot tell which chat or message is meant.
    async fn queue(
        &self,
        drafts: Vec<(ChatRef, Draft)>,
        answered: Option<MessageRef>,
    ) -> Outcome<Vec<MessageId>> {
        match self.client.queue_all(drafts.clone()).await {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Ambiguous) => {
                match self.client.catch_up().await {
                    Err(away) if away.is_retryable() => return Err(error.into()),
                    outcome => outcome?,
                };
            }
            outcome => return Ok(outcome?),
        }
        if let (Some(answered), Some((chat, _))) = (answered, drafts.first()) {
            // A restore may not have come to it yet.
            self.client.message(chat.clone(), answered).await?;
        }
        Ok(self.client.queue_all(drafts).await?)
    }

    /// Says how catching up has changed which chat a typed word means, if it has. A title that
    /// fits no chat any more still means the group that had it.
    async fn change_of_meaning(&self, meant: HashMap<ChatRef, ConversationId>) -> Option<String> {
        for (chat, before) in meant {
            match self.client.chat(chat).await {
                Ok(now) if now.conversation != before => {
                    return Some(format!(
                        "{:?} now means another chat than {before}",
                        now.title
                    ));
                }
                Err(error) if error.kind() == ErrorKind::Ambiguous => {
                    return Some(error.to_string());
                }
                _ => {}
            }
        }
        None
    }

    /// Returns whether any of these messages was still queued.
    async fn take_back(&self, ids: &[MessageId]) -> bool {
        let mut was_any_queued = false;
        for id in ids {
            // The message may have left the outbox already, or the device may be erased.
            was_any_queued |= self.client.cancel(*id).await.is_ok();
        }
        was_any_queued
    }

    /// Asks a server that answers about the chats that the device does not know. A batch is refused
    /// whole for one unknown name, and a once key depends on whether a word is a name or a title.
    async fn learn_of_new_chats(
        &self,
        lines: &[Option<usize>],
        drafts: &[(ChatRef, Draft)],
    ) -> Outcome {
        let chats: HashSet<&ChatRef> = drafts.iter().map(|(chat, _)| chat).collect();
        for chat in chats {
            if self.client.chat(chat.clone()).await.is_err() {
                self.catch_up_or_wait().await?;
                return self.briefly(self.check_batch(lines, drafts)).await;
            }
        }
        Ok(())
    }

    /// Refuses the file at the first line whose chat is unknown, before anything is queued.
    async fn check_batch(&self, lines: &[Option<usize>], drafts: &[(ChatRef, Draft)]) -> Outcome {
        let check = async |chats: Vec<ChatRef>| {
            self.client
                .check_chats(chats)
                .await
                .err()
                .filter(|error| !error.is_retryable())
        };
        if check(drafts.iter().map(|(chat, _)| chat.clone()).collect())
            .await
            .is_none()
        {
            return Ok(());
        }
        let mut seen = HashSet::new();
        for (line, (chat, _)) in lines
            .iter()
            .zip(drafts)
            .filter(|(_, (chat, _))| seen.insert(chat))
        {
            if let Some(error) = check(vec![chat.clone()]).await {
                let failure = at_line(*line, error.into());
                return Err(Failure {
                    message: format!("{}. Nothing was sent", failure.message),
                    ..failure
                });
            }
        }
        Ok(())
    }

    pub(super) async fn outbox(&self, action: Option<Outbox>) -> Outcome {
        let id = |typed: &str| {
            typed.parse::<MessageId>().map_err(|_| {
                Failure::usage("that is not a message's id; `heirloom outbox` lists them")
            })
        };
        match action {
            Some(Outbox::Cancel { id: typed }) => {
                self.client.cancel(id(&typed)?).await?;
                self.out.say("Taken out of the outbox.")
            }
            Some(Outbox::Retry { id: typed }) => {
                self.client.retry(id(&typed)?).await?;
                self.sync().await
            }
            None => {
                let messages = self.client.outbox().await?;
                let objects = messages.iter().map(UnsentMessage::from);
                let width = name_width(&messages);
                let lines = messages.iter().map(|message| {
                    let failure = match &message.state {
                        SendState::Failed(error) => styled(BAD, " failed: ") + plain(error),
                        _ => Text::default(),
                    };
                    plain(message.id) + failure + "\n" + message_text(message, width)
                });
                self.out
                    .show_all(objects, lines, "Nothing waits to be sent.")
            }
        }
    }

    pub(super) async fn warn_of_unsent(&self) {
        let failed = self
            .client
            .outbox()
            .await
            .unwrap_or_default()
            .iter()
            .filter(|it| it.state != SendState::Queued)
            .count();
        if failed > 0 {
            self.out.warn(
                "unsent",
                format_args!(
                    "{} could not be sent; see `heirloom outbox`",
                    count(failed, "queued message")
                ),
            );
        }
    }

    pub(super) async fn sync(&self) -> Outcome {
        let synced = self.client.sync().await?;
        self.out.show(Synced::from(&synced), || {
            format!("Up to date. New log entries: {}.", synced.entries)
        })?;
        if synced.is_account_deleted {
            self.out.warn(
                "account_deleted",
                "the account is now deleted, as this device asked, and so is this device's data",
            );
        } else if synced.completed_change {
            self.out.warn(
                "request_completed",
                "the change of recovery that this device asked for now holds",
            );
        }
        synced
            .restored
            .map_or(Ok(()), |report| refuse_damage(self.out, &report))
    }
}

/// The one text, or each of the files, that `send` was given.
fn drafts_of(args: &args::Send, answered: Option<MessageRef>) -> Outcome<Vec<Draft>> {
    let plain_drafts = if args.file.is_empty() {
        vec![Draft::text(
            args.text
                .clone()
                .map_or_else(input::message_from_stdin, Ok)?,
        )]
    } else {
        input::files(args)?
    };
    let mut drafts = Vec::new();
    for (number, mut draft) in (1..).zip(plain_drafts) {
        // A once key names one message, so each further file gets a key of its own.
        match &args.once {
            Some(key) if number == 1 => draft = draft.once(key),
            Some(key) => draft = draft.once(format!("{key}#{number}")),
            None => {}
        }
        if let Some(answered) = answered {
            draft = draft.reply_to(answered);
        }
        if args.force {
            draft = draft.force();
        }
        draft.check()?;
        drafts.push(draft);
    }
    Ok(drafts)
}

fn at_line(line: Option<usize>, failure: Failure) -> Failure {
    let Some(line) = line else { return failure };
    Failure {
        message: format!("line {line}: {}", failure.message),
        ..failure
    }
}
