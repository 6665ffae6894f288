//! `listen`.

use std::{process, thread, time::Duration};

use heirloom_client_core::{ConversationId, Cursor, Event, Listen};
use heirloom_rpc::objects;

use super::{Context, reading::Names, serving::stop_signal};
use crate::{
    args,
    failure::{Failure, Outcome},
    lines::message_text,
    output::inline,
    text::{FAINT, NOTABLE, STRONG, Text, plain, styled},
};

/// Who will write is not known, so this is room for most names.
const NAME_WIDTH: usize = 8;
/// How long after a signal the command has to end by itself.
const GRACE: Duration = Duration::from_secs(2);

/// Ends the process soon after a signal, from a thread of its own. The command's thread cannot act
/// on one while it writes to a pipe that nobody reads.
fn exit_after_signal() -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .map_err(|error| Failure::refused("system", format!("cannot start: {error}")))?;
    let stop = stop_signal()?;
    thread::spawn(move || {
        runtime.block_on(stop);
        thread::sleep(GRACE);
        process::exit(0);
    });
    Ok(())
}

impl Context {
    pub(super) async fn listen(&self, args: args::Listen) -> Outcome {
        let after = args
            .after
            .map(|cursor| cursor.parse::<Cursor>())
            .transpose()
            .map_err(Failure::usage)?;
        let listen = after.into_iter().fold(
            args.open.iter().fold(Listen::default(), Listen::open),
            Listen::after,
        );
        let (mut listener, mut stop) = (self.client.listen(listen), Box::pin(stop_signal()?));
        exit_after_signal()?;
        let mut last_chat = None;
        loop {
            tokio::select! {
                () = &mut stop => return Ok(()),
                next = listener.next() => {
                    let (cursor, event) = next?;
                    self.tell(cursor, event, &mut last_chat).await?;
                }
            }
        }
    }

    async fn tell(
        &self,
        cursor: Cursor,
        event: Event,
        last_chat: &mut Option<ConversationId>,
    ) -> Outcome {
        // Afresh each time: a group may be renamed while this runs.
        let mut under = async |chat, line: Text| {
            let name = styled(STRONG, Names::default().of(self, chat).await) + "\n";
            if last_chat.replace(chat) == Some(chat) {
                line
            } else {
                name + line
            }
        };
        let aside = |what: String| styled(FAINT, format_args!("       {what}"));
        let text = match &event {
            Event::Ready => plain("Listening. Ctrl-C stops."),
            Event::Message { message, .. }
            | Event::Deleted { message, .. }
            | Event::Edited { message, .. } => {
                under(message.conversation, message_text(message, NAME_WIDTH)).await
            }
            Event::Reacted {
                message, by, emoji, ..
            } => {
                let seq = message.seq.unwrap_or_default();
                let what = match emoji {
                    Some(emoji) => format!("{} reacted to {seq} with {emoji}", by.name),
                    None => format!("{} took back their reaction to {seq}", by.name),
                };
                under(message.conversation, aside(what)).await
            }
            Event::Seen {
                conversation,
                by,
                seq,
                ..
            } => {
                let line = aside(format!("{} has read up to {seq}", by.name));
                under(*conversation, line).await
            }
            Event::Typing {
                conversation, by, ..
            } => under(*conversation, aside(format!("{} is typing", by.name))).await,
            Event::Security(notice) => {
                styled(NOTABLE, "Security:") + " " + plain(inline(&notice.message))
            }
            Event::Disconnected(error) => {
                self.out
                    .warn(error.kind().code(), format_args!("{error}. Reconnecting"));
                return Ok(());
            }
            _ => return Ok(()),
        };
        match objects::Event::new(cursor, &event) {
            Some(object) => self.out.show_styled(object, || text),
            None => Ok(()),
        }
    }
}
