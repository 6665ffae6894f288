//! A network that loses, repeats and delays, and notes from the wire alone whom each message was
//! sealed for.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, MessageId,
    routes::{CONTENT_TYPE, Request},
    wire::{EpochBox, ExtendConversation, Header, SendBatches, Sent},
};
use prost::Message;
use tokio_util::task::AbortOnDropHandle;

use crate::World;

#[derive(Clone)]
struct Packet {
    path: String,
    headers: HeaderMap,
    body: Bytes,
}

#[derive(Default)]
struct Weather {
    storm: Option<fastrand::Rng>,
    faults: usize,
    delayed: Vec<Packet>,
    /// Whom each epoch's link boxed its key to, and the epochs under which the server may have
    /// taken each message.
    members: HashMap<Hash, BTreeSet<AccountId>>,
    epochs: HashMap<MessageId, Vec<Hash>>,
    /// Everyone who was ever boxed a key of each chat.
    boxed_in: BTreeSet<(ConversationId, AccountId)>,
}

struct Wire {
    server: String,
    http: reqwest::Client,
    weather: Mutex<Weather>,
}

pub(super) struct Network {
    pub(super) url: String,
    wire: Arc<Wire>,
    _task: AbortOnDropHandle<()>,
}

impl Network {
    pub(super) async fn before(world: &World) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let wire = Arc::new(Wire {
            server: world.url.clone(),
            http: crate::http(),
            weather: Mutex::default(),
        });
        let router = Router::new().fallback(relay).with_state(wire.clone());
        let task = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self {
            url,
            wire,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub(super) fn storm(&self, random: fastrand::Rng) {
        self.wire.weather.lock().unwrap().storm = Some(random);
    }

    pub(super) fn calm(&self) {
        self.wire.weather.lock().unwrap().storm = None;
    }

    /// The requests whose senders have long given up arrive after all.
    pub(super) async fn deliver_delayed(&self) {
        let delayed = std::mem::take(&mut self.wire.weather.lock().unwrap().delayed);
        for packet in delayed.into_iter().rev() {
            self.wire.carry(packet).await;
        }
    }

    pub(super) fn faults(&self) -> usize {
        self.wire.weather.lock().unwrap().faults
    }

    /// Each epoch under which the server may have taken this message.
    pub(super) fn epochs(&self, id: MessageId) -> Vec<Hash> {
        self.wire
            .weather
            .lock()
            .unwrap()
            .epochs
            .get(&id)
            .into_iter()
            .flatten()
            .copied()
            .collect()
    }

    pub(super) fn was_boxed_in(&self, chat: ConversationId, account: AccountId) -> bool {
        self.wire
            .weather
            .lock()
            .unwrap()
            .boxed_in
            .contains(&(chat, account))
    }

    /// The members of each epoch of this message.
    pub(super) fn audiences(&self, id: MessageId) -> Vec<BTreeSet<AccountId>> {
        self.epochs(id)
            .iter()
            .map(|epoch| self.wire.weather.lock().unwrap().members[epoch].clone())
            .collect()
    }
}

impl Wire {
    async fn carry(
        &self,
        Packet {
            path,
            headers,
            body,
        }: Packet,
    ) -> Option<(StatusCode, Bytes)> {
        if path == ExtendConversation::PATH {
            for signed in ExtendConversation::decode(body.clone()).unwrap().boxes {
                let sealed = signed.unverified::<EpochBox>().unwrap();
                let mut weather = self.weather.lock().unwrap();
                weather
                    .members
                    .entry(sealed.epoch)
                    .or_default()
                    .insert(sealed.recipient);
                weather
                    .boxed_in
                    .insert((sealed.conversation, sealed.recipient));
            }
        }
        let exchange = async {
            let post = self
                .http
                .post(format!("{}/{path}", self.server))
                .headers(headers)
                .body(body.clone());
            let response = post.send().await.ok()?;
            Some((response.status(), response.bytes().await.ok()?))
        };
        let reply = exchange.await;
        if path == SendBatches::PATH
            && reply
                .as_ref()
                .is_none_or(|(status, _)| !status.is_client_error())
        {
            let sent = reply
                .clone()
                .filter(|(status, _)| status.is_success())
                .map(|it| Sent::decode(it.1).unwrap());
            self.note_sent(SendBatches::decode(body).unwrap(), sent);
        }
        reply
    }

    /// With no reply, the server may have taken any of them.
    fn note_sent(&self, request: SendBatches, sent: Option<Sent>) {
        for (batch, messages) in request.batches.into_iter().enumerate() {
            for (place, message) in messages.messages.into_iter().enumerate() {
                let is_new = |sent: &Sent| {
                    sent.results[batch]
                        .receipts
                        .get(place)
                        .is_some_and(|it| it.repeat_of.is_none())
                };
                let header = message.header.unverified::<Header>().unwrap();
                if sent.as_ref().is_none_or(is_new) {
                    self.weather
                        .lock()
                        .unwrap()
                        .epochs
                        .entry(header.id)
                        .or_default()
                        .push(header.epoch);
                }
            }
        }
    }
}

enum Fault {
    LosesRequest,
    LosesReply,
    Repeats,
    DelaysRequest,
    DelaysReply,
}

async fn relay(
    State(wire): State<Arc<Wire>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    use Fault::*;
    let packet = Packet {
        path: uri.path().trim_start_matches('/').into(),
        headers,
        body,
    };
    let fault = {
        let mut weather = wire.weather.lock().unwrap();
        let faults = [
            LosesRequest,
            LosesReply,
            Repeats,
            DelaysRequest,
            DelaysReply,
        ];
        let fault = weather
            .storm
            .as_mut()
            .and_then(|random| faults.into_iter().nth(random.usize(..14)));
        weather.faults += usize::from(fault.is_some());
        fault
    };
    let reply = match fault {
        None => wire.carry(packet).await,
        Some(LosesRequest) => None,
        Some(LosesReply) => wire.carry(packet).await.and(None),
        Some(Repeats) => {
            wire.carry(packet.clone()).await;
            wire.carry(packet).await
        }
        Some(DelaysRequest) => {
            wire.weather.lock().unwrap().delayed.push(packet);
            None
        }
        Some(DelaysReply) => {
            let reply = wire.carry(packet).await;
            // Long enough for the other devices of this step to make it stale.
            tokio::time::sleep(std::time::Duration::from_millis(15)).await;
            reply
        }
    };
    match reply {
        Some((status, body)) => {
            (status, [(header::CONTENT_TYPE, CONTENT_TYPE)], body).into_response()
        }
        None => StatusCode::BAD_GATEWAY.into_response(),
    }
}
