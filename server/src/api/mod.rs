//! The routes. How a handler is mounted shows who may call it.

mod account_links;
mod accounts;
mod blobs;
mod chains;
mod claims;
mod conversations;
mod deletions;
mod growth;
mod healing;
mod messages;
mod recovery;
mod requests;
mod shares;
mod sign_in;

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

pub(crate) use account_links::take_back;
use axum::{
    Router,
    body::{Body, Bytes, HttpBody},
    extract::{self, ConnectInfo, State},
    http::{header, request::Parts},
    response::{IntoResponse, Response},
    routing::{get, post},
};
pub(crate) use chains::{account_chain, log};
use heirloom_protocol::{
    limits,
    routes::{self, Request},
    wire::RefusalCode,
};
pub(crate) use messages::send;
use prost::Message;
pub(crate) use sign_in::{Who, admit, bearer, holder_of, spend_request, standing};

use crate::{
    connections::Seat, failure::Outcome, limiter, live, node::Node, readiness, store::Caller,
    turns::Turn,
};

pub(crate) fn router(node: Arc<Node>) -> Router {
    Routes(Router::new())
        .anyone(sign_in::info)
        .anyone(sign_in::sign_in)
        .anyone(account_links::extend)
        .anyone(account_links::resume)
        .anyone(accounts::ending)
        .anyone(accounts::put_link_step)
        .anyone(accounts::link_step)
        .anyone(recovery::find_escrow)
        .anyone(recovery::register_passphrase)
        .anyone_by_address(recovery::begin_passphrase)
        .anyone(recovery::finish_passphrase)
        .anyone(shares::find)
        .anyone(claims::offer)
        .anyone(claims::put)
        .signed_in(Who::AnyHolder, accounts::state)
        .signed_in(Who::AnyHolder, requests::cancel)
        .signed_in(Who::RecoveryHolder, deletions::allow)
        .signed_in(Who::Device, deletions::delete)
        .signed_in(Who::Device, deletions::undelete)
        .signed_in(Who::Device, requests::open)
        .signed_in(Who::Device, requests::supply)
        .signed_in(Who::Device, requests::release)
        .signed_in(Who::Device, shares::make_part)
        .signed_in(Who::Device, shares::put_receipt)
        .signed_in(Who::Device, claims::inspect)
        .signed_in(Who::Device, claims::approve)
        .signed_in(Who::Device, accounts::put_vault)
        .signed_in(Who::Device, accounts::set_block)
        .signed_in(Who::Device, accounts::find_names)
        .signed_in(Who::Device, chains::chains)
        .signed_in(Who::Device, chains::inbox)
        .signed_in(Who::Device, chains::log)
        .signed_in(Who::Device, chains::lasting_entries)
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
        .signed_in(Who::Device, messages::marks)
        .signed_in(Who::Device, messages::report)
        .signed_in(Who::Device, messages::typing)
        .signed_in(Who::Device, blobs::usage)
        .signed_in(Who::Device, blobs::begin)
        .signed_in(Who::Device, blobs::put)
        .signed_in(Who::Device, blobs::get)
        .signed_in(Who::Device, blobs::attach)
        .signed_in(Who::Device, accounts::set_push)
        .0
        .route(&format!("/{}", routes::LIVE), get(live::upgrade))
        .route("/health", get(async || "ok\n"))
        .route("/ready", get(readiness::answer))
        .with_state(node)
}

struct Routes(Router<Arc<Node>>);

impl Routes {
    fn anyone<R: Request, F>(self, handler: fn(Arc<Node>, R) -> F) -> Self
    where
        F: Future<Output = Outcome<R::Reply>> + Send + 'static,
    {
        self.anyone_by_address(move |node, _, request| handler(node, request))
    }

    fn anyone_by_address<R: Request, F>(
        self,
        handler: impl Fn(Arc<Node>, IpAddr, R) -> F + Copy + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Outcome<R::Reply>> + Send + 'static,
    {
        assert!(!R::SIGNED_IN, "{} needs a token", R::PATH);
        self.mount::<R, _>(move |node, parts, body| async move {
            let address = address(&node, &parts);
            let (request, turn) = read(&node, strangers_turn(&node, address), body).await?;
            finish(&node, turn, handler(node.clone(), address, request)).await
        })
    }

    fn signed_in<R: Request, F>(self, who: Who, handler: fn(Arc<Node>, Caller, R) -> F) -> Self
    where
        F: Future<Output = Outcome<R::Reply>> + Send + 'static,
    {
        assert!(R::SIGNED_IN, "{} needs no token", R::PATH);
        self.mount::<R, _>(move |node, parts, body| async move {
            let bearer = bearer(&node, &parts.headers);
            if bearer.is_ok() {
                Seat::note_sign_in(&parts);
            }
            let turn = async { Ok(node.holders_turns.wait(bearer.clone()?).await) };
            // Read first: a body that trickles in must not carry its sender past a removal.
            let (request, turn) = read(&node, turn, body).await?;
            let (account, holder) = bearer?;
            let caller = admit(&node, account, holder, who).await?;
            caller.check_may_ask(R::PATH)?;
            finish(&node, turn, handler(node.clone(), caller, request)).await
        })
    }

    fn mount<R: Request, F>(
        self,
        serve: impl Fn(Arc<Node>, Parts, Body) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Outcome<Response>> + Send + 'static,
    {
        let handler = move |State(node): State<Arc<Node>>, request: extract::Request| async move {
            let (parts, body) = request.into_parts();
            let began = std::time::Instant::now();
            let response = serve(node.clone(), parts, body).await.into_response();
            node.metrics
                .answered(R::PATH, response.status().as_u16(), began.elapsed());
            tracing::debug!(
                route = R::PATH,
                status = response.status().as_u16(),
                "answered"
            );
            response
        };
        Self(self.0.route(&format!("/{}", R::PATH), post(handler)))
    }
}

pub(crate) fn address(node: &Node, parts: &Parts) -> IpAddr {
    let peer = parts
        .extensions
        .get::<ConnectInfo<SocketAddr>>()
        .map_or(IpAddr::from([0; 4]), |peer| peer.ip());
    let forwarded_for = parts
        .headers
        .get_all("x-forwarded-for")
        .iter()
        .map(|value| value.to_str().unwrap_or(""));
    limiter::client_address(peer, forwarded_for, &node.config.trusted_proxies)
}

pub(crate) async fn strangers_turn(node: &Node, address: IpAddr) -> Outcome<Turn> {
    if node.config.rate_limits {
        node.per_address.spend(address, node.now())?;
    }
    Ok(node.strangers_turns.wait(address).await)
}

/// Waits for the caller's turn, and then for the body.
async fn read<R: Request>(
    node: &Node,
    turn: impl Future<Output = Outcome<Turn>>,
    body: Body,
) -> Outcome<(R, Turn)> {
    let patience = node.config.patience;
    let turn = tokio::time::timeout(patience.queue(), turn)
        .await
        .map_err(|_| RefusalCode::Unavailable)?;
    let turn = match turn {
        Ok(turn) => turn,
        Err(refusal) => {
            patience.drain(body).await;
            return Err(refusal);
        }
    };
    let expected = body.size_hint().lower().min(limits::REQUEST_BYTES as u64);
    let mut bytes = Vec::with_capacity(expected as usize);
    patience
        .read_body(body, |piece| bytes.extend_from_slice(piece))
        .await?;
    let request = R::decode(Bytes::from(bytes)).map_err(|_| RefusalCode::Malformed)?;
    Ok((request, turn))
}

/// A reply's bytes, which hold their request's turn until they are sent.
struct Reply {
    bytes: Vec<u8>,
    _turn: Turn,
}

impl AsRef<[u8]> for Reply {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Runs a handler to its end even if the client hangs up, so that a commit is always announced.
async fn finish<M: Message + 'static>(
    node: &Node,
    turn: Turn,
    work: impl Future<Output = Outcome<M>> + Send + 'static,
) -> Outcome<Response> {
    let reply = async {
        work.await.map(|reply| Reply {
            bytes: reply.encode_to_vec(),
            _turn: turn,
        })
    };
    let reply = Bytes::from_owner(node.tasks.spawn(reply).await??);
    Ok(([(header::CONTENT_TYPE, routes::CONTENT_TYPE)], reply).into_response())
}
