//! Frees a folder of a sign-up, restore or link that was cut short, when the user asks for another.
//! Going on with the same one is left to its own flow.

use heirloom_protocol::wire::{GetAccountState, RefusalCode};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::{core::Core, driver},
    ledger::trust::{chains, escrows},
    store::{self, Tx, state},
};

enum Attempt {
    SignUp {
        is_acknowledged: bool,
    },
    /// A restore or a link, whose account has other holders.
    Enrolment,
}

/// Fails if the folder's device has been usable.
pub(super) async fn check_never_usable(core: &Core) -> Result<()> {
    attempt_of(core).await?;
    Ok(())
}

/// Erases the device if that loses nothing, and fails otherwise.
pub(super) async fn discard(core: &Core) -> Result<()> {
    if let Attempt::SignUp { is_acknowledged } = attempt_of(core).await?
        && (is_acknowledged || !is_unknown_to_server(core).await)
    {
        // This folder has the only keys of that account, and its name cannot be taken again.
        let name = &core.me.name;
        let message = format!(
            "a sign-up as {name} was cut short here, and the server may have made that account; \
             sign up as {name} again to finish it, or discard it and give that name up"
        );
        return Err(Error::new(ErrorKind::UnfinishedSignUp, message));
    }
    core.erase().await
}

async fn attempt_of(core: &Core) -> Result<Attempt> {
    let attempt = core.db.read(stored_attempt).await?;
    attempt.ok_or_else(|| core.folder_in_use())
}

fn stored_attempt(tx: &Tx) -> Result<Option<Attempt>> {
    // Every way of setting up ends by reading the inbox, which gives the device its cursor.
    if tx.is_set(state::CURSOR)? || store::outbox::has_any(tx)? {
        return Ok(None);
    }
    // A rollback takes the cursor away for a while, and leaves the rows.
    if store::rows::has_any(tx)? {
        return Ok(None);
    }
    if tx.is_set(state::FOUNDING)? {
        let is_acknowledged = chains::account_length(tx, tx.me.account)? > 0;
        return Ok(Some(Attempt::SignUp { is_acknowledged }));
    }
    // A take-back may have made a new code, which exists nowhere else.
    if tx.is_set(state::RESTORING)? && escrows::unsaved_code(tx)?.is_none() {
        return Ok(Some(Attempt::Enrolment));
    }
    Ok(None)
}

async fn is_unknown_to_server(core: &Core) -> bool {
    let answer = driver::call(core, &GetAccountState { known: 0 }).await;
    answer.is_err_and(|error| error.is(RefusalCode::NotSignedIn))
}
