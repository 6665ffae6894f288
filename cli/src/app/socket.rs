//! What a page is told as it happens: the device's standing, the inbox, and the open chat's newest
//! messages.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use heirloom_client_core::{Chat, Client, Timeline, Watch};
use serde_json::{Value, json};

use super::{App, Named, device::Device, guard::SOCKET_PROTOCOL, refusal::Refusal, views};
use crate::views::chat_json;

/// How many of a chat's newest messages are watched. The page asks for the others as it scrolls.
const TAIL: u64 = 50;
/// What the page sends is the name of the chat that it has open, or nothing.
const LONGEST_FRAME: usize = 1024;
/// A flood of changes becomes a few frames.
const FRAME_PAUSE: Duration = Duration::from_millis(10);

pub(super) async fn connect(
    State(app): State<Arc<App>>,
    Named(device): Named,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade
        .protocols([SOCKET_PROTOCOL])
        .max_message_size(LONGEST_FRAME)
        .on_upgrade(async move |socket| {
            Feed {
                app,
                device,
                standing: Value::Null,
                client: None,
                inbox: None,
                timeline: None,
            }
            .run(socket)
            .await;
        })
}

struct Feed {
    app: Arc<App>,
    device: Arc<Device>,
    /// As last told.
    standing: Value,
    client: Option<Client>,
    inbox: Option<Watch<Vec<Chat>>>,
    timeline: Option<(String, Watch<Timeline>)>,
}

impl Feed {
    /// Ends when the page has gone.
    async fn run(mut self, mut socket: WebSocket) -> Option<()> {
        let mut changes = self.app.changes.subscribe();
        changes.mark_changed();
        loop {
            let frame = tokio::select! {
                _ = changes.changed() => self.standing().await,
                heard = socket.recv() => match heard?.ok()? {
                    Message::Text(chat) => self.open(&chat).await,
                    _ => None,
                },
                inbox = next(self.inbox.as_mut()) => {
                    self.inbox.take_if(|_| inbox.is_none());
                    inbox.map(|chats| json!({"inbox": chats.iter().map(chat_json).collect::<Value>()}))
                }
                timeline = next(self.timeline.as_mut().map(|(_, watch)| watch)) => {
                    self.timeline.take_if(|_| timeline.is_none());
                    self.tail(timeline).await
                }
            };
            if let Some(frame) = frame {
                socket.send(frame.to_string().into()).await.ok()?;
                tokio::time::sleep(FRAME_PAUSE).await;
            }
        }
    }

    async fn standing(&mut self) -> Option<Value> {
        let standing = views::standing(&self.app, &self.device).await;
        let client = self.device.client().ok();
        if client.as_ref().map(Client::device) != self.client.as_ref().map(Client::device) {
            (self.inbox, self.timeline) = (client.as_ref().map(Client::watch_inbox), None);
            self.client = client;
        }
        (standing != self.standing).then(|| {
            self.standing = standing;
            json!({"standing": self.standing})
        })
    }

    async fn open(&mut self, chat: &str) -> Option<Value> {
        self.timeline = None;
        match self
            .client
            .as_ref()
            .filter(|_| !chat.is_empty())?
            .watch_timeline(chat, TAIL)
            .await
        {
            Ok(watch) => self.timeline = Some((chat.into(), watch)),
            Err(error) => return Some(json!({"refusal": Refusal::from(error).json()})),
        }
        None
    }

    async fn tail(&mut self, timeline: Option<Timeline>) -> Option<Value> {
        let (
            Timeline {
                messages, typing, ..
            },
            chat,
        ) = (timeline?, self.timeline.as_ref()?.0.clone());
        let is_whole = (messages.iter().filter(|it| it.seq.is_some()).count() as u64) < TAIL;
        let typing: Value = typing.into_iter().map(|person| person.name).collect();
        let messages = views::messages(self.client.as_ref()?, &messages).await;
        Some(
            json!({"tail": {"chat": chat, "messages": messages, "typing": typing, "whole": is_whole}}),
        )
    }
}

/// `None` once the device is closed. With nothing to watch it never returns.
async fn next<T: Clone + PartialEq + Send + 'static>(watch: Option<&mut Watch<T>>) -> Option<T> {
    match watch {
        Some(watch) => watch.next().await.ok(),
        None => std::future::pending().await,
    }
}
