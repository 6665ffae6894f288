//! Acts on the server's word that the account is deleted. Whether the device erases itself is left
//! to `ledger::trust::ending`.

use heirloom_protocol::wire::GetEnding;

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    flows::core::Core,
    ledger::trust::{chains, ending},
    store::state,
};

/// Checks that the account is deleted, acts on that, and returns what to tell the caller.
pub(crate) async fn confirm(core: &Core) -> Error {
    match check_and_act(core).await {
        _ if core.db.is_closed() => core.db.closed_error(),
        Err(error) if error.is_retryable() => error,
        _ => ending::read_only_error(),
    }
}

async fn check_and_act(core: &Core) -> Result<()> {
    let own = core.db.read(chains::own).await?;
    if !own.is_deleted() {
        // The server issues no token for a deleted account, so this request is signed instead.
        let server = core.session.server();
        let request = GetEnding {
            proof: core.session.sign_challenge(&server).await?,
            known: own.length(),
        };
        let links = server.call(&request, None).await?;
        ensure(
            links.account == own.id(),
            ErrorKind::Tampered,
            "the server sent another account's chain",
        )?;
        core.db
            .write(move |tx| ending::add_last_links(tx, &links))
            .await?;
    }
    if core.db.read(|tx| tx.is_set(state::ERASES_ITSELF)).await? {
        erase_device(core).await?;
    }
    Ok(())
}

/// Erases the device because its account is deleted, and has later calls say so.
pub(crate) async fn erase_device(core: &Core) -> Result<()> {
    if core.db.set_closing_reason(ending::erased_error()) {
        return core.erase().await;
    }
    // Another task has learned of the deletion at the same time, and is erasing.
    core.db.closed().await;
    Ok(())
}
