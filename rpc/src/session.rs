//! One caller's connection: runs its calls side by side, answers them, and keeps its subscriptions.
//!
//! The transport only moves lines. Everything runs within the future of [`serve`], and calls are
//! first polled in the order in which they came.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use futures_util::{Stream, StreamExt, future::join_all, stream::FuturesUnordered};
use heirloom_client_core::{Client, DeviceLink, ErrorKind};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    Failure, LONGEST_CALL, Line, Result, Service,
    method::{Error, Kind, Work, to_json},
    methods,
    subscription::{Subscribed, Subscription},
    wire::{self, Code, Entry, Incoming, LARGEST_BATCH, Response},
};

/// While this many lines are being answered, no further one is read. That bounds the memory.
const MOST_RUNNING: usize = 64;
const MOST_SUBSCRIPTIONS: usize = 64;

/// What the calls of one connection share.
pub(crate) struct Session {
    pub(crate) service: Arc<Service>,
    /// Cancelled when the caller has no more to ask. That ends whatever would wait for ever.
    pub(crate) ending: CancellationToken,
    /// Held while a message is queued or a draft is saved. It is fair, so they keep the order of
    /// their calls.
    pub(crate) queueing: tokio::sync::Mutex<()>,
    linking: Mutex<Linking>,
    output: mpsc::Sender<String>,
    subscriptions: Mutex<HashMap<u64, CancellationToken>>,
    last_subscription_id: AtomicU64,
}

/// This connection's attempt to have the device linked to an account.
#[derive(Default)]
pub(crate) struct Linking {
    /// Started, and not yet waited for.
    pub(crate) link: Option<DeviceLink>,
    pub(crate) stop: CancellationToken,
}

/// Answers the lines of `input` on `output`, each answer being one JSON value on one line.
///
/// When `input` ends or `output` is closed, subscriptions stop. Calls that are running are finished
/// first, so that a caller who leaves does not leave half a change behind.
pub async fn serve(
    service: Arc<Service>,
    input: impl Stream<Item = Line>,
    output: mpsc::Sender<String>,
) {
    let session = Arc::new(Session {
        service,
        ending: CancellationToken::new(),
        queueing: tokio::sync::Mutex::default(),
        linking: Mutex::default(),
        output,
        subscriptions: Mutex::default(),
        last_subscription_id: AtomicU64::new(0),
    });
    let mut input = pin!(input.take_until(session.output.closed()));
    let mut running = FuturesUnordered::new();
    let mut subscriptions = FuturesUnordered::new();
    loop {
        let takes_more = !session.ending.is_cancelled() && running.len() < MOST_RUNNING;
        tokio::select! {
            line = input.next(), if takes_more => match line {
                Some(line) => running.push(session.answer_line(line)),
                None => session.ending.cancel(),
            },
            Some(started) = running.next() => {
                subscriptions.extend(started.into_iter().map(Subscription::run));
            }
            Some(()) = subscriptions.next() => {}
            else => return,
        }
    }
}

/// What became of one request.
#[derive(Default)]
struct Answer {
    /// A notification has none.
    response: Option<Response<Failure>>,
    subscription: Option<Subscription>,
}

impl Answer {
    fn new(id: Option<&RawValue>, outcome: Result<Box<RawValue>, Error>) -> Self {
        Self {
            response: Some(Response::new(id.map(RawValue::to_owned), outcome)),
            subscription: None,
        }
    }

    fn refusal(id: Option<&RawValue>, code: Code, failure: Failure) -> Self {
        Self::new(id, Err(Error::new(code, failure)))
    }
}

impl Session {
    /// Returns the subscriptions that the line asked for. They start only now, so that the caller
    /// has a subscription's id before its first update.
    async fn answer_line(self: &Arc<Self>, line: Line) -> Vec<Subscription> {
        let too_large = |id, message| {
            let failure = Failure::of_kind(ErrorKind::TooLarge, message);
            Answer::refusal(id, Code::InvalidRequest, failure)
        };
        if line.len() > LONGEST_CALL {
            let advice = format!("a call has at most {LONGEST_CALL} bytes; shorten it");
            return self.respond(too_large(wire::find_id(&line), advice)).await;
        }
        match wire::parse(&line) {
            Incoming::One(entry) => self.respond(self.answer(entry).await).await,
            Incoming::Batch(entries) => {
                let answers = entries.into_iter().map(|entry| self.answer(entry));
                self.respond_to_batch(join_all(answers).await).await
            }
            Incoming::OversizedBatch => {
                let advice = format!("a batch has at most {LARGEST_BATCH} calls; split it");
                self.respond(too_large(None, advice)).await
            }
            Incoming::NotJson => {
                let advice = "that line is not JSON in UTF-8; write each call on one line";
                let failure = Failure::new("malformed", advice);
                self.respond(Answer::refusal(None, Code::ParseError, failure))
                    .await
            }
        }
    }

    async fn answer(self: &Arc<Self>, entry: Entry<'_>) -> Answer {
        let request = match entry {
            Entry::Request(request) => request,
            Entry::Invalid { id } => {
                let advice = r#"that is no request; give "jsonrpc": "2.0", a "method" and an "id""#;
                let failure = Failure::new("malformed", advice);
                return Answer::refusal(id, Code::InvalidRequest, failure);
            }
        };
        let method = methods::find(&request.method);
        let is_action = matches!(method, Ok(method) if method.kind == Kind::Action);
        let work = method.and_then(|method| (method.prepare)(self.clone(), request.params));
        let outcome = match work {
            Ok(Work::Call(call)) => call.await,
            Ok(Work::Subscription(subscription)) => {
                return match request.id {
                    Some(id) => self.subscribe(id, subscription),
                    // Nobody would learn which updates are this subscription's.
                    None => Answer::default(),
                };
            }
            Err(error) => Err(error),
        };
        if is_action {
            self.service.announce_change();
        }
        match request.id {
            Some(id) => Answer::new(Some(id), outcome),
            None => Answer::default(),
        }
    }

    async fn respond(&self, answer: Answer) -> Vec<Subscription> {
        if let Some(response) = answer.response {
            self.send(&response).await;
        }
        Vec::from_iter(answer.subscription)
    }

    async fn respond_to_batch(&self, answers: Vec<Answer>) -> Vec<Subscription> {
        let mut responses = Vec::new();
        let mut subscriptions = Vec::new();
        for answer in answers {
            responses.extend(answer.response);
            subscriptions.extend(answer.subscription);
        }
        if !responses.is_empty() {
            self.send(&responses).await;
        }
        subscriptions
    }

    /// Waits while the caller is slow to read. If the caller has gone, the message is dropped.
    pub(crate) async fn send(&self, message: &impl Serialize) {
        // An envelope holds only strings, numbers and finished JSON, so it can always be written.
        if let Ok(text) = serde_json::to_string(message) {
            let _ = self.output.send(text).await;
        }
    }

    fn subscribe(&self, request: &RawValue, subscription: Subscription) -> Answer {
        let mut all = lock(&self.subscriptions);
        if all.len() >= MOST_SUBSCRIPTIONS {
            let advice =
                format!("a connection has at most {MOST_SUBSCRIPTIONS} subscriptions; end one");
            let failure = Failure::of_kind(ErrorKind::TooLarge, advice);
            return Answer::refusal(Some(request), Code::Failed, failure);
        }
        all.insert(subscription.id, subscription.stop.clone());
        let subscribed = Subscribed {
            subscription: subscription.id,
        };
        Answer {
            subscription: Some(subscription),
            ..Answer::new(Some(request), to_json(&subscribed))
        }
    }

    /// Returns whether there was such a subscription.
    pub(crate) fn unsubscribe(&self, id: u64) -> bool {
        let stop = lock(&self.subscriptions).remove(&id);
        stop.inspect(CancellationToken::cancel).is_some()
    }

    pub(crate) fn next_subscription_id(&self) -> u64 {
        self.last_subscription_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) fn linking(&self) -> MutexGuard<'_, Linking> {
        lock(&self.linking)
    }

    pub(crate) fn client(&self) -> Result<Client> {
        self.service.client()
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
