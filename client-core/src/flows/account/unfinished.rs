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
    /// A restore or a link. A recovery method can always make another device, and a device may be
    /// lost, so this one `may_be_last_key` if it is active and the account has no such method.
    Enrolment {
        may_be_last_key: bool,
    },
}

/// Fails if the folder's device has been usable.
pub(super) async fn check_never_usable(core: &Core) -> Result<()> {
    attempt_of(core).await?;
    Ok(())
}

/// Erases an unfinished device if that loses nothing or the user has agreed, and fails otherwise.
pub(super) async fn discard(core: &Core) -> Result<()> {
    if !core.options.discards_unfinished
        && let Some(warning) = what_is_at_stake(core).await?
    {
        return Err(Error::new(ErrorKind::UnfinishedSignUp, warning));
    }
    // This comes last, since another process may finish the device while the server is asked.
    check_never_usable(core).await?;
    core.erase().await
}

async fn what_is_at_stake(core: &Core) -> Result<Option<String>> {
    let name = &core.me.name;
    Ok(match attempt_of(core).await? {
        // This folder has the only keys of that account, and its name cannot be taken again.
        Attempt::SignUp { is_acknowledged } => {
            let may_exist = is_acknowledged || !is_unknown_to_server(core).await;
            may_exist.then(|| {
                format!(
                    "a sign-up as {name} was cut short here, and the server may have made that \
                 account; sign up as {name} again to finish it, or discard it and give that name up"
                )
            })
        }
        Attempt::Enrolment { may_be_last_key } => may_be_last_key.then(|| {
            format!(
                "an approved link to {name} was cut short here, and that account has no recovery \
             method, so this may be its last key; sync this device to finish it, or discard it \
             if another device has the account"
            )
        }),
    })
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
        let may_be_last_key = chains::account(tx, tx.me.account)?.is_some_and(|own| {
            own.active_holders().any(|it| it.id == tx.me.device.id)
                && own.active_holders().all(|it| it.is_device())
        });
        return Ok(Some(Attempt::Enrolment { may_be_last_key }));
    }
    Ok(None)
}

async fn is_unknown_to_server(core: &Core) -> bool {
    let answer = driver::call(core, &GetAccountState { known: 0 }).await;
    answer.is_err_and(|error| error.is(RefusalCode::NotSignedIn))
}
