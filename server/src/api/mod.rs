//! The routes. How a handler is mounted shows who may call it.

mod accounts;
mod blobs;
mod chains;
mod conversations;
mod healing;
mod messages;
mod recovery;
mod sign_in;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{self, ConnectInfo, State},
    http::{header, request::Parts},
    response::{IntoResponse, Response},
    routing::{get, post},
};
pub(crate) use chains::log;
use heirloom_protocol::{
    limits,
    routes::{self, Request},
    wire::RefusalCode,
};
pub(crate) use messages::send;
use prost::Message;
pub(crate) use sign_in::{Who, authenticate, spend_request, standing};

use crate::{
    failure::{Failure, Outcome},
    limiter, live, monitoring,
    node::Node,
    store::Caller,
};

const BODY_DEADLINE: Duration = Duration::from_secs(120);

pub(crate) fn router(node: Arc<Node>) -> Router {
    Routes(Router::new())
        .anyone(sign_in::info)
        .anyone(sign_in::sign_in)
        .anyone(accounts::extend)
        .anyone(healing::resume_account)
        .anyone(accounts::put_link_step)
        .anyone(accounts::link_step)
        .anyone(recovery::find_escrow)
        .anyone(recovery::register_passphrase)
        .anyone(recovery::begin_passphrase)
        .anyone(recovery::finish_passphrase)
        .signed_in(Who::AnyHolder, accounts::state)
        .signed_in(Who::AnyHolder, recovery::cancel_requests)
        .signed_in(Who::Device, recovery::open_request)
        .signed_in(Who::Device, recovery::release_request)
        .signed_in(Who::Device, accounts::put_vault)
        .signed_in(Who::Device, accounts::set_block)
        .signed_in(Who::Device, accounts::find_names)
        .signed_in(Who::Device, chains::chains)
        .signed_in(Who::Device, chains::inbox)
        .signed_in(Who::Device, chains::log)
        .signed_in(Who::Device, conversations::stage)
        .signed_in(Who::Device, conversations::extend)
        .signed_in(Who::Device, conversations::supply)
        .signed_in(Who::Device, healing::compare)
        .signed_in(Who::Device, healing::resume_conversation)
        .signed_in(Who::Device, healing::put_back)
        .signed_in(Who::Device, messages::send)
        .signed_in(Who::Device, messages::pages)
        .signed_in(Who::Device, messages::put_marker)
        .signed_in(Who::Device, messages::markers)
        .signed_in(Who::Device, messages::put_mark)
        .signed_in(Who::Device, messages::report)
        .signed_in(Who::Device, messages::typing)
        .signed_in(Who::Device, blobs::begin)
        .signed_in(Who::Device, blobs::put)
        .signed_in(Who::Device, blobs::get)
        .signed_in(Who::Device, accounts::set_push)
        .0
        .route(&format!("/{}", routes::LIVE), get(live::upgrade))
        .route("/health", get(async || "ok\n"))
        .route("/ready", get(monitoring::ready))
        .with_state(node)
}

struct Routes(Router<Arc<Node>>);

impl Routes {
    fn anyone<R: Request, F>(self, handler: fn(Arc<Node>, R) -> F) -> Self
    where
        F: Future<Output = Outcome<R::Reply>> + Send + 'static,
    {
        assert!(!R::SIGNED_IN, "{} needs a token", R::PATH);
        self.mount::<R, _>(move |node, parts, body| async move {
            limit_address(&node, &parts)?;
            let request = read(body).await?;
            finish(&node, handler(node.clone(), request)).await
        })
    }

    fn signed_in<R: Request, F>(self, who: Who, handler: fn(Arc<Node>, Caller, R) -> F) -> Self
    where
        F: Future<Output = Outcome<R::Reply>> + Send + 'static,
    {
        assert!(R::SIGNED_IN, "{} needs no token", R::PATH);
        self.mount::<R, _>(move |node, parts, body| async move {
            // Read first: a body that trickles in must not carry its sender past a removal.
            let request = read(body).await;
            let caller = authenticate(&node, &parts.headers, who).await?;
            finish(&node, handler(node.clone(), caller, request?)).await
        })
    }

    fn mount<R: Request, F>(
        self,
        serve: impl Fn(Arc<Node>, Parts, axum::body::Body) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Outcome<Response>> + Send + 'static,
    {
        let handler = move |State(node): State<Arc<Node>>, request: extract::Request| async move {
            let (parts, body) = request.into_parts();
            let began = std::time::Instant::now();
            let response = serve(node.clone(), parts, body).await.into_response();
            node.metrics.answered(R::PATH, response.status().as_u16(), began.elapsed());
            tracing::debug!(route = R::PATH, status = response.status().as_u16(), "answered");
            response
        };
        Self(self.0.route(&format!("/{}", R::PATH), post(handler)))
    }
}

fn limit_address(node: &Node, parts: &Parts) -> Outcome<()> {
    let Some(ConnectInfo(peer)) = parts.extensions.get::<ConnectInfo<SocketAddr>>().filter(|_| node.config.rate_limits)
    else {
        return Ok(());
    };
    let forwarded_for = parts.headers.get_all("x-forwarded-for").iter().map(|value| value.to_str().unwrap_or(""));
    node.per_address.spend(limiter::client_address(peer.ip(), forwarded_for, &node.config.trusted_proxies), node.now())
}

async fn read<R: Request>(body: axum::body::Body) -> Outcome<R> {
    let bytes = tokio::time::timeout(BODY_DEADLINE, axum::body::to_bytes(body, limits::REQUEST_BYTES)).await;
    let bytes = bytes.map_err(|_| RefusalCode::Unavailable)?.map_err(|_| RefusalCode::TooLarge)?;
    R::decode(bytes).map_err(|_| Failure::from(RefusalCode::Malformed))
}

/// Runs a handler to its end even if the client hangs up, so that a commit is always announced.
async fn finish<M: Message + 'static>(
    node: &Node,
    work: impl Future<Output = Outcome<M>> + Send + 'static,
) -> Outcome<Response> {
    let reply = node.tasks.spawn(work).await??;
    Ok(([(header::CONTENT_TYPE, routes::CONTENT_TYPE)], reply.encode_to_vec()).into_response())
}
