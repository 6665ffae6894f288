//! `listen`.

use heirloom_client_core::{ConversationId, Cursor, Event, Listen};
use serde_json::{Value, json};

use super::{Context, reading::Names, serving::stop_signal};
use crate::{
    args,
    failure::{Failure, Outcome},
    lines::message_text,
    output::inline,
    text::{FAINT, NOTABLE, STRONG, Text, plain, styled},
    views::message_json,
};

/// Who will write is not known, so this is room for most names.
const NAME_WIDTH: usize = 8;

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
        let name = event.code();
        let (fields, text) = match event {
            Event::Ready => (json!({}), plain("Listening. Ctrl-C stops.")),
            Event::Message {
                message, alerts, ..
            } => {
                let text = under(message.conversation, message_text(&message, NAME_WIDTH)).await;
                (
                    json!({"message": message_json(&message), "alert": alerts}),
                    text,
                )
            }
            Event::Deleted { message, .. } => {
                let text = under(message.conversation, message_text(&message, NAME_WIDTH)).await;
                (json!({"message": message_json(&message)}), text)
            }
            Event::Seen {
                conversation,
                by,
                seq,
                ..
            } => {
                let text = under(
                    conversation,
                    aside(format!("{} has read up to {seq}", by.name)),
                )
                .await;
                (
                    json!({"conversation": conversation.to_string(), "by": by.name, "seq": seq}),
                    text,
                )
            }
            Event::Typing {
                conversation, by, ..
            } => {
                let text = under(conversation, aside(format!("{} is typing", by.name))).await;
                (
                    json!({"conversation": conversation.to_string(), "by": by.name}),
                    text,
                )
            }
            Event::Security(notice) => (
                json!({"kind": notice.kind.code(), "notice": notice.message}),
                styled(NOTABLE, "Security:") + " " + plain(inline(&notice.message)),
            ),
            Event::Disconnected(error) => {
                self.out
                    .warn(error.kind().code(), format_args!("{error}. Reconnecting"));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let mut object = serde_json::Map::from_iter([
            ("event".into(), name.into()),
            ("cursor".into(), cursor.to_string().into()),
        ]);
        object.extend(fields.as_object().cloned().unwrap_or_default());
        self.out.show_styled(Value::Object(object), || text)
    }
}
