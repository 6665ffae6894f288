//! Runs a flow, and deals with the two answers that concern the whole device: the server has
//! restarted, or the account is deleted.
//!
//! After a restart the driver heals, and runs the flow again from its beginning. So a flow must be
//! safe to repeat, and a call with steps that are not gives each step a run of its own. Runs are
//! never nested.

use std::sync::atomic::Ordering;

use futures_util::future::BoxFuture;
use heirloom_protocol::routes::Request;

use crate::{
    error::{Error, ErrorKind, Result, Signal, ensure},
    flows::{context::Context, core::Core, healing::comparison, upkeep::account_deletion},
};

/// A server that restarts this often within one flow counts as unreachable.
const MOST_RESTARTS: usize = 3;

/// Runs a flow that reads all it needs afresh on each try, so that it is right after a rollback
/// too.
pub(crate) async fn run<'a, T, F: Future<Output = Result<T>>>(
    core: &'a Core,
    flow: impl Fn(Context<'a>) -> F,
) -> Result<T> {
    let mut restarts = 0;
    loop {
        match flow(context(core)).await {
            Ok(output) => return Ok(output),
            Err(error) => recover(core, error, &mut restarts).await?,
        }
    }
}

/// Runs a flow whose arguments may mean something else after a rollback, such as a sequence number.
/// After a restart that lost something it fails, and the user decides again.
pub(crate) async fn run_unless_lost<'a, T, F: Future<Output = Result<T>>>(
    core: &'a Core,
    flow: impl Fn(Context<'a>) -> F,
) -> Result<T> {
    let healed_before = core.healed_rollbacks.load(Ordering::Relaxed);
    let mut restarts = 0;
    loop {
        match flow(context(core)).await {
            Ok(output) => return Ok(output),
            Err(error) => recover(core, error, &mut restarts).await?,
        }
        let advice = "the server went back to an earlier state, and this device has just caught \
                      up with that; try again";
        let has_lost_nothing = core.healed_rollbacks.load(Ordering::Relaxed) == healed_before;
        ensure(has_lost_nothing, ErrorKind::Busy, advice)?;
    }
}

/// Makes one request that is safe to repeat after a restart which lost nothing.
pub(crate) async fn call<R: Request>(core: &Core, request: &R) -> Result<R::Reply> {
    run_unless_lost(core, |cx| cx.call(request)).await
}

/// A context for work that is never tried again, such as one live connection.
pub(crate) fn context(core: &Core) -> Context<'_> {
    Context::new(core, core.session.gate.pass())
}

/// Returns `Ok` if the flow that failed with `error` should be tried again.
///
/// The future is boxed because it holds all of healing, which would otherwise be part of every
/// flow's.
fn recover<'a>(
    core: &'a Core,
    mut error: Error,
    restarts: &'a mut usize,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        if error.signal() == Some(Signal::ServerRestarted) && *restarts < MOST_RESTARTS {
            *restarts += 1;
            match comparison::heal(core).await {
                Ok(()) => return Ok(()),
                Err(failure) => error = failure,
            }
        }
        match error.signal() {
            Some(Signal::OwnAccountDeleted) => Err(account_deletion::confirm(core).await),
            _ => Err(error),
        }
    })
}
