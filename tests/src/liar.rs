//! A front for the real server that rewrites its replies or cuts the connection.

use std::{
    any::Any,
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri, header},
    response::IntoResponse,
};
use bytes::Bytes;
use heirloom_protocol::{
    routes::{CONTENT_TYPE, Request},
    wire::{Inbox, Pages},
};
use prost::Message;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use crate::{Phone, World};

type Rewrite = Arc<dyn Fn(&Bytes, Bytes) -> Bytes + Send + Sync>;

/// Where a connection breaks, counting requests from 0. It stays broken.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// The server never sees this request.
    Before(usize),
    /// The server acts on this request, and its reply is lost.
    After(usize),
}

impl Cut {
    /// Every place, in order.
    pub fn each() -> impl Iterator<Item = Self> {
        (0..40).flat_map(|request| [Self::Before(request), Self::After(request)])
    }
}

#[derive(Default)]
struct Script {
    requests: HashMap<&'static str, Rewrite>,
    replies: HashMap<&'static str, Rewrite>,
    answers: HashMap<&'static str, Bytes>,
    holds: HashMap<&'static str, oneshot::Sender<oneshot::Sender<()>>>,
    cut: Option<Cut>,
    delay: Duration,
    calls: Vec<String>,
    downloaded: usize,
}

/// A server that lies: the real one, behind a front that rewrites what passes.
pub struct Liar {
    pub url: String,
    script: Arc<Mutex<Script>>,
    _task: AbortOnDropHandle<()>,
}

impl Liar {
    pub async fn before(world: &World) -> Self {
        Self::before_nodes(vec![world.url.clone()]).await
    }

    /// Passes each request to the next node in turn.
    pub async fn before_nodes(urls: Vec<String>) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, script) = (
            format!("http://{}", listener.local_addr().unwrap()),
            Arc::<Mutex<Script>>::default(),
        );
        let http = crate::http();
        let router = Router::new()
            .fallback(relay)
            .with_state((script.clone(), http, urls));
        Self {
            url,
            script,
            _task: AbortOnDropHandle::new(tokio::spawn(async {
                axum::serve(listener, router).await.unwrap()
            })),
        }
    }

    /// Puts itself between one device and the server.
    pub async fn to(world: &World, phone: &Phone) -> Self {
        let liar = Self::before(world).await;
        phone.set_server(&liar.url).await.unwrap();
        liar.behave();
        liar
    }

    /// Changes each request of one kind before the server sees it.
    pub fn mishear<R: Request>(&self, change: impl Fn(&mut R) + Send + Sync + 'static) {
        let rewrite = move |_: &Bytes, bytes: Bytes| {
            let mut request = R::decode(bytes).unwrap();
            change(&mut request);
            request.encode_to_vec().into()
        };
        self.script
            .lock()
            .unwrap()
            .requests
            .insert(R::PATH, Arc::new(rewrite));
    }

    /// Changes each successful reply of one kind. The rows of its pages come unpacked.
    pub fn rewrite<R: Request>(&self, change: impl Fn(&R, &mut R::Reply) + Send + Sync + 'static) {
        let rewrite = move |request: &Bytes, bytes: Bytes| {
            let mut reply = R::Reply::decode(bytes).unwrap();
            unpack(&mut reply);
            change(&R::decode(request.clone()).unwrap(), &mut reply);
            reply.encode_to_vec().into()
        };
        self.script
            .lock()
            .unwrap()
            .replies
            .insert(R::PATH, Arc::new(rewrite));
    }

    /// Answers each request of one kind by itself.
    pub fn answer<R: Request>(&self, reply: R::Reply) {
        self.script
            .lock()
            .unwrap()
            .answers
            .insert(R::PATH, reply.encode_to_vec().into());
    }

    /// Holds up the next request of one kind. It goes on once what arrives here is dropped.
    pub fn hold<R: Request>(&self) -> oneshot::Receiver<oneshot::Sender<()>> {
        let (arrival, arrived) = oneshot::channel();
        self.script.lock().unwrap().holds.insert(R::PATH, arrival);
        arrived
    }

    /// Adds this much to each request.
    pub fn delay(&self, delay: Duration) {
        self.script.lock().unwrap().delay = delay;
    }

    pub fn cut(&self, cut: Cut) {
        *self.script.lock().unwrap() = Script {
            cut: Some(cut),
            ..Script::default()
        };
    }

    /// The bytes of the replies' bodies since it was last told to behave.
    pub fn downloaded(&self) -> usize {
        self.script.lock().unwrap().downloaded
    }

    /// Stops lying, and returns the paths that were asked for since the last time.
    pub fn behave(&self) -> Vec<String> {
        std::mem::take(&mut *self.script.lock().unwrap()).calls
    }
}

fn unpack(reply: &mut dyn Any) {
    if let Some(reply) = reply.downcast_mut::<Pages>() {
        for page in &mut reply.pages {
            page.unpack().unwrap();
        }
    } else if let Some(inbox) = reply.downcast_mut::<Inbox>() {
        for page in inbox.entries.iter_mut().flat_map(|entry| &mut entry.newest) {
            page.unpack().unwrap();
        }
    }
}

async fn relay(
    State((script, http, nodes)): State<(Arc<Mutex<Script>>, reqwest::Client, Vec<String>)>,
    uri: Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> axum::response::Response {
    let path = uri.path().trim_start_matches('/');
    let (number, cut, mishear, rewrite, answer) = {
        let mut it = script.lock().unwrap();
        it.calls.push(path.trim_start_matches("v1/").into());
        (
            it.calls.len() - 1,
            it.cut,
            it.requests.get(path).cloned(),
            it.replies.get(path).cloned(),
            it.answers.get(path).cloned(),
        )
    };
    let reply = |status: StatusCode, body: Bytes| {
        (status, [(header::CONTENT_TYPE, CONTENT_TYPE)], body).into_response()
    };
    if matches!(cut, Some(Cut::Before(at)) if number >= at)
        || matches!(cut, Some(Cut::After(at)) if number > at)
    {
        return StatusCode::BAD_GATEWAY.into_response();
    }
    if let Some(answer) = answer {
        return reply(StatusCode::OK, answer);
    }
    let hold = script.lock().unwrap().holds.remove(path);
    if let Some(arrival) = hold {
        let (release, released) = oneshot::channel();
        arrival.send(release).unwrap();
        let _ = released.await;
    }
    let delay = script.lock().unwrap().delay;
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    headers.remove(header::CONTENT_LENGTH);
    let server = &nodes[number % nodes.len()];
    let heard = mishear.map_or(body.clone(), |mishear| mishear(&body, body.clone()));
    let Ok(response) = http
        .post(format!("{server}/{path}"))
        .headers(headers)
        .body(heard)
        .send()
        .await
    else {
        return StatusCode::BAD_GATEWAY.into_response();
    };
    let (status, bytes) = (response.status(), response.bytes().await.unwrap());
    script.lock().unwrap().downloaded += bytes.len();
    if matches!(cut, Some(Cut::After(at)) if number == at) {
        return StatusCode::BAD_GATEWAY.into_response();
    }
    reply(
        status,
        rewrite
            .filter(|_| status.is_success())
            .map_or(bytes.clone(), |rewrite| rewrite(&body, bytes)),
    )
}
