//! Removes another device, and deals with what it left behind: vouching for its messages, or
//! bringing back what it deleted.

use std::{
    collections::BTreeMap,
    time::{SystemTime, UNIX_EPOCH},
};

use heirloom_protocol::{HolderId, limits};

use crate::{
    error::{ErrorKind, Result, ensure},
    flows::{
        core::Core,
        driver,
        ingest::log,
        publish::{
            account_links::{self, Signer},
            records,
        },
        send::uploads,
        sync::catch_up,
    },
    ledger::{
        outbox::queue,
        plans::account_plan::AccountChange,
        timeline::undeletions,
        trust::{contact_trust, holders},
    },
    model::{Message, Removal},
    views::{devices, history},
};

pub(crate) async fn remove_device(core: &Core, id: HolderId) -> Result<Removal> {
    ensure(
        id != core.me.device.id,
        ErrorKind::BadInput,
        "that is this device; log out to remove it",
    )?;
    driver::run(core, log::read).await?;
    driver::run(core, |cx| {
        account_links::extend(cx, Signer::Device, move |_, own| {
            let device = own.holder(id).filter(|holder| !holder.is_method());
            let device = device.ok_or_else(holders::no_such_device)?;
            Ok(device.is_active().then(|| AccountChange {
                remove: vec![id],
                ..AccountChange::default()
            }))
        })
    })
    .await?;
    // It may have started chats until the moment that it was cut off.
    driver::run(core, log::read).await?;
    core.db
        .write(move |tx| contact_trust::withdraw_acceptances_by(tx, id))
        .await?;
    catch_up::catch_up(core).await?;
    // Marks come with their rows, so a device that is still restoring lacks some.
    if !core.db.read(|tx| history::is_complete(tx, None)).await? {
        driver::run(core, log::read_marks).await?;
    }
    core.db.read(move |tx| devices::removal(tx, id)).await
}

pub(crate) async fn vouch(core: &Core, device: HolderId, shown: &[Message]) -> Result<()> {
    // They are oldest first, so each chat is left with its newest.
    let mut newest = BTreeMap::new();
    for message in shown {
        if let Some(seq) = message.seq {
            newest.insert(message.conversation, seq);
        }
    }
    core.db
        .write(move |tx| {
            for (conversation, through) in newest {
                queue::add_vouch(tx, conversation, device, through)?;
            }
            Ok(())
        })
        .await?;
    driver::run(core, uploads::flush_all).await
}

pub(crate) async fn undelete(
    core: &Core,
    device: HolderId,
    since: Option<SystemTime>,
) -> Result<usize> {
    catch_up::catch_up(core).await?;
    driver::run(core, log::read_marks).await?;
    let since = since
        .and_then(|since| since.duration_since(UNIX_EPOCH).ok())
        .unwrap_or_default();
    let since_millis = since.as_millis().min(limits::HIGHEST_NUMBER.into()) as u64;
    let voided = core
        .db
        .write(move |tx| undeletions::make(tx, device, since_millis))
        .await?;
    driver::run(core, records::upload_undeletions).await?;
    catch_up::fetch_and_index(core, &|_| {}).await?;
    Ok(voided)
}
