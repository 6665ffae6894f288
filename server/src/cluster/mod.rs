//! Being one node of several. The database is all that they must share; NATS only makes them
//! quicker.

mod relay;
mod signal;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use heirloom_protocol::{Hash, Micros, SECOND};
pub(crate) use relay::Relay;
use tokio::time::sleep;

use crate::{Error, failure::logged, location::NatsLocation, node::Node, store::Caller};

const TICK: Duration = Duration::from_secs(1);
/// With NATS up, logs are looked at once in this many ticks, for wake-ups that it lost.
const TICKS_PER_LOOK: u32 = 10;
const RENEWAL: Duration = Duration::from_secs(5);
/// How long the sessions of a node that died keep their devices from being woken.
const LEASE: Micros = 15 * SECOND;

pub(crate) struct Cluster {
    /// This run of this node.
    key: i64,
    pub(crate) relay: Option<Relay>,
}

impl Cluster {
    pub(crate) async fn join(server: Hash, nats: Option<&NatsLocation>) -> Result<Self, Error> {
        let relay = match nats {
            Some(location) => Some(Relay::connect(location, server).await?),
            None => None,
        };
        Ok(Self {
            key: fastrand::i64(1..),
            relay,
        })
    }

    pub(crate) fn has_nats(&self) -> bool {
        self.relay.as_ref().is_some_and(Relay::is_connected)
    }
}

/// Whether the device has a socket at any node.
pub(crate) async fn is_online(node: &Node, device: Caller) -> bool {
    let is_here = node.sessions.is_online((device.key, device.holder));
    match &node.cluster {
        Some(cluster) if !is_here => node
            .store
            .is_online_elsewhere(device, cluster.key)
            .await
            .unwrap_or(false),
        _ => is_here,
    }
}

pub(crate) fn start(node: &Arc<Node>) {
    let it = node.clone();
    node.in_background(async move {
        let Some(cluster) = &it.cluster else { return };
        tokio::join!(
            pass_on_growth(&it, cluster),
            look_at_logs(&it, cluster),
            record_sessions(&it, cluster),
            renew(&it, cluster)
        );
    });
}

/// Ends the lease, so that this node's devices are woken from now on.
pub(crate) async fn leave(node: &Node) {
    if let Some(cluster) = &node.cluster {
        let _ = tokio::time::timeout(TICK, node.store.renew_node(cluster.key, -LEASE)).await;
    }
}

async fn pass_on_growth(node: &Node, cluster: &Cluster) {
    loop {
        let grown = node.sessions.grown.next().await;
        if let Some(relay) = &cluster.relay {
            relay.wake(node, grown).await;
        }
    }
}

/// The log is the truth: whatever NATS loses and whichever node dies, this delivers it.
async fn look_at_logs(node: &Node, cluster: &Cluster) {
    let mut ticks_to_wait = 0;
    loop {
        sleep(TICK).await;
        logged(node.store.finish_fan_outs().await);
        if ticks_to_wait > 0 && cluster.has_nats() {
            ticks_to_wait -= 1;
            continue;
        }
        let accounts = BTreeSet::from_iter(
            node.sessions
                .devices()
                .into_iter()
                .map(|(account, _)| account),
        );
        let Some(heads) = logged(node.store.log_heads(&Vec::from_iter(accounts)).await) else {
            continue;
        };
        heads
            .into_iter()
            .for_each(|(account, number)| node.sessions.log_reaches(account, number));
        ticks_to_wait = if cluster.has_nats() {
            TICKS_PER_LOOK - 1
        } else {
            0
        };
    }
}

async fn record_sessions(node: &Node, cluster: &Cluster) {
    loop {
        let moved = node.sessions.moved.next().await;
        let changes: Vec<_> = moved
            .iter()
            .map(|device| (*device, node.sessions.is_online(*device)))
            .collect();
        for some in changes.chunks(256) {
            if logged(node.store.set_sessions(cluster.key, some).await).is_none() {
                node.sessions.moved.add(moved);
                sleep(TICK).await;
                break;
            }
        }
    }
}

async fn renew(node: &Node, cluster: &Cluster) {
    loop {
        if logged(node.store.renew_node(cluster.key, LEASE).await) == Some(false) {
            node.sessions.moved.add(node.sessions.devices());
        }
        sleep(RENEWAL).await;
    }
}
