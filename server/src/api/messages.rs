//! Sending and reading messages, and what people attach to them.

use std::sync::Arc;

use heirloom_protocol::{crypto::Secret, limits, message, wire::*};

use super::chains::callers_chain;
use crate::{
    failure::{Outcome, require},
    node::Node,
    store::{Budget, Caller, accept::UnverifiedBatch},
};

const TYPING_BYTES: usize = 256;

pub(crate) async fn send(node: Arc<Node>, caller: Caller, request: SendBatches) -> Outcome<Sent> {
    let count: usize = request
        .batches
        .iter()
        .map(|batch| batch.messages.len())
        .sum();
    require(count <= limits::ITEMS_PER_REQUEST, RefusalCode::TooLarge)?;
    let mut messages = request.batches.iter().flat_map(|batch| &batch.messages);
    require(
        messages.all(|message| message.header.endorsement.is_none()),
        RefusalCode::Malformed,
    )?;
    let batches = request
        .batches
        .into_iter()
        .map(|batch| UnverifiedBatch::read(caller, batch))
        .collect::<Outcome<Vec<_>>>()?;
    let batches = super::deletions::check_signatures(&node, caller, batches).await?;
    let results = node.store.accept(caller, batches).await?;
    node.metrics.messages.inc_by(
        results
            .iter()
            .flat_map(|it| &it.receipts)
            .filter(|it| it.repeat_of.is_none())
            .count() as u64,
    );
    Ok(Sent { results })
}

pub(super) async fn pages(node: Arc<Node>, caller: Caller, request: GetPages) -> Outcome<Pages> {
    require(
        request.ranges.len() <= limits::ITEMS_PER_REQUEST,
        RefusalCode::TooLarge,
    )?;
    let mut budget = Budget::page();
    let reading = node.store.pages(caller, &request.ranges, &mut budget);
    let mut pages = reading.await?;
    if request.packed() {
        pages.iter_mut().for_each(Page::pack);
    }
    Ok(Pages { pages })
}

pub(super) async fn put_marker(
    node: Arc<Node>,
    caller: Caller,
    request: PutMarker,
) -> Outcome<Done> {
    let chain = callers_chain(&node, caller).await?;
    let marker = chain.check_marker(&request.marker)?;
    // Others are given this one, and would blame the server if it were forged.
    if let Some(signed) = &marker.last_public {
        let public = chain.check_marker(signed)?;
        let is_earlier =
            public.conversation == marker.conversation && public.rank() <= marker.rank();
        require(
            is_earlier && !public.is_private(),
            RefusalCode::InvalidRecord,
        )?;
    }
    node.store.put_marker(caller, &marker).await?;
    Ok(Done {})
}

pub(super) async fn markers(
    node: Arc<Node>,
    caller: Caller,
    request: GetMarkers,
) -> Outcome<Markers> {
    Ok(Markers {
        markers: node.store.markers(caller, request.conversation).await?,
    })
}

pub(super) async fn put_mark(node: Arc<Node>, caller: Caller, request: PutMark) -> Outcome<Done> {
    let chain = callers_chain(&node, caller).await?;
    let mark = chain.check_mark(&request.mark)?;
    require(mark.kind() != MarkKind::Unknown, RefusalCode::Malformed)?;
    node.store.put_mark(caller, &mark).await.map(|()| Done {})
}

pub(super) async fn marks(node: Arc<Node>, caller: Caller, request: GetMarks) -> Outcome<Marks> {
    let after = request
        .after
        .map_or(Ok(Mark::default()), |signed| signed.unverified())?;
    Ok(Marks {
        marks: node.store.marks_after(caller, &after).await?,
    })
}

pub(super) async fn report(node: Arc<Node>, caller: Caller, request: Report) -> Outcome<Done> {
    require(
        request.reason.len() <= limits::REASON_BYTES,
        RefusalCode::TooLarge,
    )?;
    let range = Range {
        conversation: request.conversation,
        lowest: request.seq,
        highest: request.seq,
    };
    let page = node
        .store
        .pages(caller, &[range], &mut Budget::page())
        .await?
        .pop();
    let row = page
        .and_then(|mut page| page.rows.pop())
        .filter(|row| row.body.is_some())
        .ok_or(RefusalCode::NotFound)?;
    let key = Secret::from_slice(&request.message_key).ok_or(RefusalCode::Malformed)?;
    message::open_body(&key, &message::unverified_header(&row.record)?, row.body())
        .ok_or(RefusalCode::InvalidRecord)?;
    node.store
        .add_report(caller, &request, &row)
        .await
        .map(|()| Done {})
}

/// Passed on and dropped: nothing is written.
pub(super) async fn typing(node: Arc<Node>, caller: Caller, request: Typing) -> Outcome<Done> {
    require(request.sealed.len() <= TYPING_BYTES, RefusalCode::TooLarge)?;
    require(request.account == caller.account, RefusalCode::NotAllowed)?;
    let mut members = node.store.members(request.conversation).await?;
    require(members.contains(&caller.key), RefusalCode::NotAMember)?;
    members.retain(|member| *member != caller.key);
    node.sessions.pass_typing(&members, &request);
    if let Some(relay) = node.relay() {
        relay.pass_typing(&members, &request).await;
    }
    Ok(Done {})
}
