//! One try of a flow, which is the only way to make a request as this device.
//!
//! A context carries the gate's pass from when the try began. Once the server has restarted, all
//! its requests fail, and trying again is left to `driver`.

use std::ops::Deref;

use heirloom_protocol::{
    routes::{self, Request},
    wire::{RefusalCode, SendBatches, Sent},
};

use crate::{
    error::{Error, Result, Signal},
    flows::core::Core,
    platform::websocket::WebSocket,
    remote::gate::Pass,
    store::state,
};

/// Where a flow reports progress or results as it goes.
pub(crate) type Callback<'a, T> = &'a (dyn Fn(T) + Sync);

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    core: &'a Core,
    pass: Pass,
}

impl<'a> Context<'a> {
    pub(super) fn new(core: &'a Core, pass: Pass) -> Self {
        Self { core, pass }
    }

    /// Whether this try is the comparison with a restarted server.
    pub(crate) fn is_healing(self) -> bool {
        self.pass.is_for_comparing()
    }

    pub(crate) async fn call<R: Request>(self, request: &R) -> Result<R::Reply> {
        if R::SIGNED_IN && self.me.is_reader() && !routes::is_open_to_readers(R::PATH) {
            return Err(Error::reader());
        }
        let reply = self
            .session
            .call(self.pass, request)
            .await
            .map_err(flag_deletion);
        self.save_token().await?;
        reply
    }

    /// Sends on the socket if there is one. If that breaks first, the same request goes by HTTP,
    /// since a repeat is harmless.
    pub(crate) async fn send(self, batches: &SendBatches) -> Result<Sent> {
        self.session.gate.check(self.pass)?;
        match self.socket.send(batches).await {
            Some(Ok(sent)) => Ok(sent),
            Some(Err(error)) if !error.is_retryable() => Err(error),
            _ => self.call(batches).await,
        }
    }

    pub(crate) async fn open_socket(self) -> Result<WebSocket> {
        self.session.open_socket(self.pass).await
    }

    async fn save_token(self) -> Result<()> {
        let Some(saved) = self.session.take_unsaved_token() else {
            return Ok(());
        };
        self.db
            .write(move |tx| {
                tx.set(state::TOKEN, &saved.token)?;
                tx.raise(state::SERVER_START, &saved.start)
            })
            .await
    }
}

impl Deref for Context<'_> {
    type Target = Core;

    fn deref(&self) -> &Core {
        self.core
    }
}

fn flag_deletion(error: Error) -> Error {
    if error.is(RefusalCode::AccountDeleted) {
        error.with_signal(Signal::OwnAccountDeleted)
    } else {
        error
    }
}

/// Ignores a lasting refusal that concerns one chat, so that one piece of background work cannot
/// fail every later catch-up.
pub(crate) fn tolerate<T>(outcome: Result<T>) -> Result<()> {
    match outcome {
        Err(error) if !error.concerns_one_chat() => Err(error),
        _ => Ok(()),
    }
}
