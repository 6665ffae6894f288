//! The socket of one device under load.

use std::{collections::VecDeque, time::Duration};

use futures_util::{SinkExt, StreamExt};
use heirloom_protocol::wire::{server_frame::What, *};
use prost::Message as _;
use tokio_tungstenite::tungstenite::Message;

use crate::{Api, Socket};

/// A device's socket, which moves on to the next node whenever it fails. It checks that entries
/// come once and in order.
pub struct Line {
    api: Api,
    nodes: VecDeque<String>,
    socket: Option<Socket>,
    cursor: Cursor,
    /// Messages that have arrived and not been taken.
    arrived: VecDeque<ConversationRow>,
    /// How often a socket failed or a send was refused.
    pub setbacks: u64,
}

impl Line {
    /// Starts at the node of this index, and returns once it has caught up.
    pub async fn open(api: &Api, nodes: &[String], first: usize) -> Self {
        let mut nodes = VecDeque::from(nodes.to_vec());
        nodes.rotate_left(first % nodes.len());
        let (cursor, arrived) = Default::default();
        let mut line = Self {
            api: api.clone(),
            nodes,
            socket: None,
            cursor,
            arrived,
            setbacks: 0,
        };
        line.connect().await;
        line
    }

    async fn connect(&mut self) {
        while self.socket.is_none() {
            self.api.url = self.nodes[0].clone();
            self.socket = self.api.socket().await;
            if self.socket.is_none() && self.api.sign_in_again().await.is_ok() {
                self.socket = self.api.socket().await;
            }
            self.put(client_frame::What::Hello(Hello {
                after: self.cursor,
                open: Vec::new(),
            }))
            .await;
            while !matches!(self.take().await, Some(What::Ready(_)) | None) {}
        }
    }

    async fn put(&mut self, what: client_frame::What) {
        if let Some(socket) = &mut self.socket {
            // A failure shows in the next read.
            let _ = socket
                .send(Message::binary(
                    ClientFrame {
                        id: 1,
                        what: Some(what),
                    }
                    .encode_to_vec(),
                ))
                .await;
        }
    }

    /// The next frame, or `None` once the socket has failed and been dropped.
    async fn take(&mut self) -> Option<What> {
        let message = match &mut self.socket {
            Some(socket) => socket.next().await,
            None => None,
        };
        let frame = match message {
            Some(Ok(Message::Binary(bytes))) => ServerFrame::decode(bytes).unwrap().what,
            _ => None,
        };
        match frame {
            Some(What::Log(log)) => {
                for Entry { cursor, what } in log.entries {
                    assert_eq!(
                        cursor.number,
                        self.cursor.number + 1,
                        "a socket skipped or repeated an entry"
                    );
                    self.cursor = cursor;
                    match what {
                        Some(entry::What::Row(it)) if !it.row.is_link => self.arrived.push_back(it),
                        _ => {}
                    }
                }
                return Some(What::Log(Log::default()));
            }
            Some(What::Refusal(refusal)) => assert_eq!(refusal.code(), RefusalCode::Unavailable),
            Some(other) => return Some(other),
            None => {}
        }
        (self.socket, self.setbacks) = (None, self.setbacks + 1);
        self.nodes.rotate_left(1);
        tokio::time::sleep(Duration::from_millis(100)).await;
        None
    }

    /// Sends again and again until it is acknowledged. Returns each batch's first sequence.
    pub async fn send(&mut self, request: &SendBatches) -> Vec<u64> {
        loop {
            self.connect().await;
            self.put(client_frame::What::Send(request.clone())).await;
            while let Some(frame) = self.take().await {
                if let What::Sent(sent) = frame {
                    // Its own messages come back too, and their order has been checked.
                    self.arrived.clear();
                    return sent
                        .results
                        .iter()
                        .map(|it| it.receipts.first().expect("a batch was refused").seq)
                        .collect();
                }
            }
        }
    }

    /// The next message.
    pub async fn receive(&mut self) -> ConversationRow {
        loop {
            self.connect().await;
            if let Some(row) = self.arrived.pop_front() {
                return row;
            }
            self.take().await;
        }
    }

    /// Whether the socket is still the first one, and answers.
    pub async fn is_alive(&mut self) -> bool {
        self.put(client_frame::What::Ping(Done {})).await;
        while !matches!(self.take().await, Some(What::Pong(_)) | None) {}
        self.setbacks == 0
    }
}
