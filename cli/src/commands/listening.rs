//! `listen`.

use heirloom_client_core::{Cursor, Event, Listen};
use serde_json::{Value, json};

use super::{Context, reading::Names, serving::stop_signal};
use crate::{
    args,
    failure::{Failure, Outcome},
    views::{message_json, message_text},
};

impl Context {
    pub(super) async fn listen(&self, args: args::Listen) -> Outcome {
        let after = args.after.map(|cursor| cursor.parse::<Cursor>()).transpose().map_err(Failure::usage)?;
        let listen = after.into_iter().fold(args.open.iter().fold(Listen::default(), Listen::open), Listen::after);
        let (mut listener, mut stop) = (self.client.listen(listen), Box::pin(stop_signal()?));
        loop {
            tokio::select! {
                () = &mut stop => return Ok(()),
                next = listener.next() => {
                    let (cursor, event) = next?;
                    self.tell(cursor, event).await?;
                }
            }
        }
    }

    async fn tell(&self, cursor: Cursor, event: Event) -> Outcome {
        // Afresh each time: a group may be renamed while this runs.
        let chat = async |id| Names::default().of(self, id).await;
        let (name, fields, text) = match event {
            Event::Ready => ("ready", json!({}), "Listening. Ctrl-C stops.".into()),
            Event::Message { message, alerts, .. } => {
                let text = format!("{}{}", chat(message.conversation).await, message_text(&message, &[]));
                ("message", json!({"message": message_json(&message), "alert": alerts}), text)
            }
            Event::Deleted(message) => {
                let text = format!("{}{}", chat(message.conversation).await, message_text(&message, &[]));
                ("deleted", json!({"message": message_json(&message)}), text)
            }
            Event::Seen { conversation, by, seq, .. } => {
                let text = format!("{}  {} has read up to {seq}", chat(conversation).await, by.name);
                ("seen", json!({"conversation": conversation.to_string(), "by": by.name, "seq": seq}), text)
            }
            Event::Typing { conversation, by, .. } => {
                let text = format!("{}  {} is typing", chat(conversation).await, by.name);
                ("typing", json!({"conversation": conversation.to_string(), "by": by.name}), text)
            }
            Event::Security(notice) => (
                "security",
                json!({"kind": notice.kind.code(), "notice": notice.message}),
                format!("Security: {}", notice.message),
            ),
            Event::Disconnected(error) => {
                self.out.warn(error.kind().code(), format_args!("{error}. Reconnecting"));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let mut object =
            serde_json::Map::from_iter([("event".into(), name.into()), ("cursor".into(), cursor.to_string().into())]);
        object.extend(fields.as_object().cloned().unwrap_or_default());
        self.out.show(Value::Object(object), || text)
    }
}
