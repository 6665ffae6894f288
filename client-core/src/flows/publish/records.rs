//! Uploads the records that hold on this device at once, and go out when they can: the vault,
//! blocks, markers, marks, undeletions and tombstones.

use heirloom_protocol::{
    ConversationId, MessageId, limits,
    wire::{
        DeleteMessage, Header, PutMark, PutMarker, PutVault, RefusalCode, SetBlock, Signed,
        Undelete,
    },
};

use crate::{
    error::{Error, ErrorKind, OrStorage, Result, ensure},
    flows::{
        context::{Context, tolerate},
        fetch::own_state,
    },
    ledger::{
        timeline::effects,
        trust::{vault, vault_merge},
    },
    remote::retry,
    store,
};

/// Uploads the vault if it changed, merging with what other devices stored meanwhile.
pub(crate) async fn upload_vault(cx: Context<'_>) -> Result<()> {
    // A reader's settings stay on its device.
    if cx.me.is_reader() {
        return Ok(());
    }
    let attempt = || async {
        let Some(upload) = cx.db.read(vault_merge::next_upload).await? else {
            return Ok(());
        };
        let advice = "the vault is full; the change holds on this device only";
        ensure(
            upload.sealed.ciphertext.len() <= limits::VAULT_BYTES,
            ErrorKind::TooLarge,
            advice,
        )?;
        let vault = upload.sealed.clone();
        cx.call(&PutVault { vault }).await?;
        cx.db
            .write(move |tx| vault_merge::note_uploaded(tx, &upload))
            .await
    };
    retry::on_conflict(attempt, || own_state::refresh(cx)).await
}

/// Tells the server whom the user has blocked or unblocked here. A lasting refusal is returned
/// once, and that block then holds on the account's devices only.
pub(crate) async fn upload_blocks(cx: Context<'_>) -> Result<()> {
    for account in cx.db.read(store::vault::unsent_blocks).await? {
        let blocked = cx.db.read(move |tx| vault::is_blocked(tx, account)).await?;
        let answer = cx.call(&SetBlock { account, blocked }).await;
        if answer
            .as_ref()
            .err()
            .is_none_or(|error| error.concerns_one_chat())
        {
            cx.db
                .write(move |tx| {
                    // The user may have decided otherwise while the request was under way.
                    if vault::is_blocked(tx, account)? == blocked {
                        store::vault::remove_unsent_block(tx, account)
                    } else {
                        store::vault::add_unsent_block(tx, account)
                    }
                })
                .await?;
        }
        answer?;
    }
    Ok(())
}

/// Uploads read markers as well as marks.
pub(crate) async fn upload_marks(cx: Context<'_>) -> Result<()> {
    let (markers, marks) = cx
        .db
        .read(|tx| Ok((store::markers::unsent(tx)?, store::marks::unsent(tx)?)))
        .await?;
    for marker in markers {
        let request = PutMarker { marker };
        tolerate(cx.call(&request).await)?;
        cx.db
            .write(move |tx| store::markers::set_sent(tx, &request.marker))
            .await?;
    }
    for mark in marks {
        let request = PutMark { mark };
        tolerate(cx.call(&request).await)?;
        cx.db
            .write(move |tx| store::marks::set_sent(tx, &request.mark))
            .await?;
    }
    Ok(())
}

pub(crate) async fn upload_undeletions(cx: Context<'_>) -> Result<()> {
    for undeletion in cx.db.read(store::marks::unsent_undeletions).await? {
        let request = Undelete { undeletion };
        tolerate(cx.call(&request).await)?;
        cx.db
            .write(move |tx| store::marks::set_undeletion_sent(tx, &request.undeletion))
            .await?;
    }
    Ok(())
}

/// Offers each tombstone that the server lacks. One that it refuses is offered again later.
pub(crate) async fn upload_tombstones(cx: Context<'_>) -> Result<()> {
    for header in cx.db.read(store::deletions::tombstones_on_offer).await? {
        tolerate(upload_tombstone(cx, header).await)?;
    }
    Ok(())
}

/// As [`upload_tombstones`] for one chat, while the user waits. It stops where the day's allowance
/// ends, and says so.
pub(crate) async fn deliver_tombstones_of_edits(
    cx: Context<'_>,
    conversation: ConversationId,
) -> Result<()> {
    let advice = "the message is deleted, but the server has some of its edits still, since \
                  today's allowance is used up; give the recovery code, or sync another day";
    for header in cx.db.read(store::deletions::tombstones_on_offer).await? {
        if header.reload::<Header>().or_storage()?.conversation != conversation {
            continue;
        }
        match upload_tombstone(cx, header).await {
            Err(error) if error.kind() == ErrorKind::NeedsProof => {
                return Err(Error::new(ErrorKind::NeedsProof, advice));
            }
            outcome => tolerate(outcome)?,
        }
    }
    Ok(())
}

/// Uploads the tombstone of one message while the user waits, and drops it if it is refused.
/// Returns false if there is none.
pub(crate) async fn deliver_tombstone(
    cx: Context<'_>,
    conversation: ConversationId,
    id: MessageId,
) -> Result<bool> {
    let Some(header) = cx
        .db
        .read(move |tx| store::deletions::tombstone(tx, conversation, id))
        .await?
    else {
        return Ok(false);
    };
    if let Err(error) = upload_tombstone(cx, header).await {
        if error.concerns_one_chat() {
            cx.db
                .write(move |tx| store::deletions::remove_tombstone(tx, conversation, id))
                .await?;
        }
        return Err(error);
    }
    Ok(true)
}

async fn upload_tombstone(cx: Context<'_>, deletion: Signed) -> Result<()> {
    let request = DeleteMessage { deletion };
    let is_stored = match cx.call(&request).await {
        Ok(_) => true,
        // The server has lost the message, and a member may yet put it back.
        Err(error) if error.is(RefusalCode::NotFound) => false,
        Err(error) => return Err(error),
    };
    cx.db
        .write(move |tx| {
            if is_stored {
                store::deletions::stop_offering_tombstone(tx, &request.deletion)?;
            }
            effects::apply_deletion(tx, &request.deletion)
        })
        .await
}
