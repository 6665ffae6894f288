//! How things stand with the device, its notices, and what happens to the account.

use std::sync::Arc;

use heirloom_client_core::{Cursor, Listen};
use schemars::JsonSchema;
use serde::Deserialize;

use super::NoParams;
use crate::{
    Id, Result,
    objects::{
        Account, Backfill, Event, Identity, Notice, Standing, Synced, Usage, Verification, list,
    },
    session::Session,
    subscription::Updates,
};

pub(crate) async fn whoami(session: Arc<Session>, _: NoParams) -> Result<Identity> {
    Ok(Identity::from(&session.client()?))
}

pub(crate) async fn usage(session: Arc<Session>, _: NoParams) -> Result<Usage> {
    Ok(session.client()?.usage().await?.into())
}

pub(crate) async fn standing(session: Arc<Session>, _: NoParams) -> Result<Standing> {
    let mut account = None;
    let mut notices = Vec::new();
    // The device may be closed at any moment, and its standing is wanted most of all then.
    if let Ok(client) = session.client() {
        let devices = client.devices().await.unwrap_or_default();
        let status = client.recovery_status().await;
        account = Some(Account {
            restored: devices.iter().any(|it| it.is_this && it.is_restored),
            identity: Identity::from(&client),
            private: client.is_connection_private(),
            unsaved_code: matches!(client.unsaved_code().await, Ok(Some(_))),
            reader: client.is_reader(),
            unsaved_sheets: client.unsaved_sheets().await.is_ok_and(|it| !it.is_empty()),
            advice: status.map(|it| list(&it.advice)).unwrap_or_default(),
        });
        notices = client.open_notices().await.unwrap_or_default();
    }
    let local = session.service.host.local_server();
    let location = session.service.host.location();
    let state = session.service.state();
    Ok(Standing {
        account,
        local,
        location,
        connection: state.connection,
        stopped: state.stopped.clone(),
        backfill: state.backfill.clone(),
        notices: list(&notices),
        wiped: state.was_wiped,
        repair: state.repair.clone(),
        claim: state.claim.clone(),
        first_screen: state.first_screen.clone(),
    })
}

pub(crate) async fn watch_standing(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Standing>,
) -> Result {
    updates
        .poll(|| standing(session.clone(), NoParams {}))
        .await
}

pub(crate) async fn dismiss_backfill(session: Arc<Session>, _: NoParams) -> Result {
    let mut state = session.service.state();
    if !matches!(state.backfill, Some(Backfill::Running { .. })) {
        state.backfill = None;
    }
    Ok(())
}

pub(crate) async fn dismiss_repair(session: Arc<Session>, _: NoParams) -> Result {
    session.service.state().repair = None;
    Ok(())
}

pub(crate) async fn end_tour(session: Arc<Session>, _: NoParams) -> Result {
    session.service.host.end_tour()
}

pub(crate) async fn notices(session: Arc<Session>, _: NoParams) -> Result<Vec<Notice>> {
    Ok(list(&session.client()?.notices().await?))
}

pub(crate) async fn watch_notices(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Vec<Notice>>,
) -> Result {
    updates
        .follow(|| notices(session.clone(), NoParams {}))
        .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DismissNotices {
    ids: Vec<u64>,
}

pub(crate) async fn dismiss_notices(session: Arc<Session>, params: DismissNotices) -> Result {
    let client = session.client()?;
    for id in params.ids {
        client.dismiss_notice(id).await?;
    }
    Ok(())
}

pub(crate) async fn sync(session: Arc<Session>, _: NoParams) -> Result<Synced> {
    let synced = session.client()?.sync().await?;
    if synced.is_account_deleted {
        session.service.forget();
    }
    Ok(Synced::from(&synced))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Verify {
    /// One chat. By default, all of them.
    chat: Option<String>,
}

pub(crate) async fn verify(session: Arc<Session>, params: Verify) -> Result<Vec<Verification>> {
    let chat = params.chat.map(Into::into);
    Ok(list(&session.client()?.verify(chat).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListenParams {
    /// The cursor of the last event that was handled. By default, events start from now.
    after: Option<Id<Cursor>>,
    /// The chats whose typing is wanted.
    #[serde(default)]
    open: Vec<String>,
}

pub(crate) async fn listen(
    session: Arc<Session>,
    params: ListenParams,
    mut updates: Updates<Event>,
) -> Result {
    let mut listen = Listen::default();
    if let Some(cursor) = params.after {
        listen = listen.after(cursor.0);
    }
    for chat in params.open {
        listen = listen.open(chat);
    }
    // A listener of its own has a cursor of its own, so a slow reader misses nothing and holds up
    // nobody else.
    let mut listener = session.client()?.listen(listen);
    loop {
        let (cursor, event) = listener.next().await?;
        if let Some(event) = Event::new(cursor, &event) {
            updates.tell(event).await?;
        }
    }
}
