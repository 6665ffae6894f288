//! Waking offline devices through Web Push. It runs beside the commits, so it never delays a send.

mod addresses;
mod request;
mod vapid;

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex},
    time::Duration,
};

use heirloom_protocol::wire::PushEndpoint;
pub(crate) use request::Subscription;
use request::Verdict;
use tokio::sync::{OnceCell, Semaphore};
pub(crate) use vapid::Vapid;

use crate::{
    cluster,
    failure::logged,
    node::Node,
    pending::lock,
    store::{Caller, Device},
};

/// Messages within this time of a wake-up share the next one.
const QUIET: Duration = Duration::from_secs(2);
const GATHER: Duration = Duration::from_millis(50);
const TRIES: u32 = 6;
const REQUESTS_AT_ONCE: usize = 64;

struct Pusher {
    node: Arc<Node>,
    /// Made at first use: many servers never push.
    http: OnceCell<Option<reqwest::Client>>,
    /// The devices that have a task, and whether each is due another wake-up.
    busy: Mutex<HashMap<Device, bool>>,
    requests: Semaphore,
}

pub(crate) async fn wake_for_ever(node: Arc<Node>) {
    let pusher = Arc::new(Pusher {
        node: node.clone(),
        http: OnceCell::new(),
        busy: Mutex::default(),
        requests: Semaphore::new(REQUESTS_AT_ONCE),
    });
    loop {
        // Gathering for a moment spares the database a read for each commit.
        tokio::time::sleep(GATHER).await;
        let accounts = Vec::from_iter(node.sessions.rung.next().await);
        let endpoints = logged(node.store.endpoints(&accounts).await).unwrap_or_default();
        for (device, _) in endpoints
            .into_iter()
            .filter(|(device, _)| !node.sessions.is_online((device.key, device.holder)))
        {
            if lock(&pusher.busy)
                .insert((device.key, device.holder), true)
                .is_none()
            {
                node.in_background(pusher.clone().wake_while_due(device));
            }
        }
    }
}

impl Pusher {
    /// Takes the device's turn, or ends its task.
    fn take_due(&self, device: Caller) -> bool {
        let mut busy = lock(&self.busy);
        let Entry::Occupied(mut due) = busy.entry((device.key, device.holder)) else {
            return false;
        };
        due.insert(false) || due.remove()
    }

    async fn wake_while_due(self: Arc<Self>, device: Caller) {
        while self.take_due(device) {
            for attempt in 0..TRIES {
                let Some(wait) = self.wake(device).await else {
                    break;
                };
                tokio::time::sleep(wait.unwrap_or(Duration::from_secs(1 << attempt))).await;
            }
            tokio::time::sleep(QUIET).await;
        }
    }

    /// Returns `Some` to be tried again, with the wait that the push service asked for.
    async fn wake(&self, device: Caller) -> Option<Option<Duration>> {
        let node = &self.node;
        // Read afresh: the device may have been removed, or have moved, during a wait.
        let endpoints = node.store.endpoints(&[device.key]).await.ok()?;
        let (_, endpoint) = endpoints.into_iter().find(|(it, _)| *it == device)?;
        if cluster::is_online(node, device).await {
            return None;
        }
        let verdict = self.post(&endpoint).await;
        node.metrics.pushed(verdict.name());
        match verdict {
            Verdict::Gone => node
                .store
                .drop_endpoint(device, &endpoint)
                .await
                .ok()
                .and(None),
            Verdict::Later(wait) => Some(wait),
            Verdict::Taken | Verdict::Refused => None,
        }
    }

    async fn post(&self, endpoint: &PushEndpoint) -> Verdict {
        let (_permit, allowed) = (
            self.requests.acquire().await,
            &self.node.config.push_networks,
        );
        let http = self
            .http
            .get_or_init(|| async { request::client(allowed.clone()) })
            .await;
        match http.as_ref().zip(Subscription::read(endpoint, allowed)) {
            Some((http, subscription)) => subscription.wake(http, &self.node).await,
            None => Verdict::Refused,
        }
    }
}
