//! Prometheus metrics. No label names an account, a device or a conversation.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::State, http::header, routing::get};
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::node::Node;

type Label = [(&'static str, &'static str); 1];

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, String); 2], Counter>,
    durations: Family<Label, Histogram>,
    sessions: Gauge,
    connections: Gauge,
    nats_connected: Gauge,
    pushes: Family<Label, Counter>,
    pub(crate) messages: Counter,
    pub(crate) blobs_collected: Counter,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let (requests, sessions, nats_connected, pushes, messages, blobs_collected) =
            Default::default();
        let durations = Family::<_, _>::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.001, 4.0, 8))
        });
        let mut it = Self {
            registry: Registry::with_prefix("heirloom"),
            requests,
            durations,
            sessions,
            connections: Gauge::default(),
            nats_connected,
            pushes,
            messages,
            blobs_collected,
        };
        it.registry
            .register("requests", "Requests answered", it.requests.clone());
        it.registry.register(
            "request_seconds",
            "Time to answer a request",
            it.durations.clone(),
        );
        it.registry
            .register("sessions", "Open WebSockets", it.sessions.clone());
        it.registry
            .register("connections", "Open connections", it.connections.clone());
        it.registry.register(
            "nats_connected",
            "Whether this node reaches NATS",
            it.nats_connected.clone(),
        );
        it.registry
            .register("pushes", "Tries to wake a device", it.pushes.clone());
        it.registry
            .register("messages", "Messages accepted", it.messages.clone());
        it.registry.register(
            "blobs_collected",
            "Deleted and abandoned blobs removed",
            it.blobs_collected.clone(),
        );
        it
    }

    pub(crate) fn answered(&self, route: &'static str, status: u16, took: Duration) {
        self.requests
            .get_or_create(&[("route", route.into()), ("status", status.to_string())])
            .inc();
        self.durations
            .get_or_create(&[("route", route)])
            .observe(took.as_secs_f64());
    }

    pub(crate) fn pushed(&self, outcome: &'static str) {
        self.pushes.get_or_create(&[("outcome", outcome)]).inc();
    }
}

pub(crate) async fn serve(node: Arc<Node>, listener: tokio::net::TcpListener) {
    let metrics = async |State(node): State<Arc<Node>>| {
        node.metrics.sessions.set(node.sessions.count() as i64);
        let connections = node.connections.count();
        node.metrics.connections.set(connections as i64);
        node.metrics
            .nats_connected
            .set(node.cluster.as_ref().is_some_and(|it| it.has_nats()).into());
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &node.metrics.registry);
        (
            [(
                header::CONTENT_TYPE,
                "application/openmetrics-text; version=1.0.0; charset=utf-8",
            )],
            text,
        )
    };
    let _ = axum::serve(
        listener,
        Router::new()
            .route("/metrics", get(metrics))
            .with_state(node),
    )
    .await;
}
