//! Sets how this account and its groups appear to others, and how others appear to it. A profile, a
//! nickname and the privacy setting hold on this device at once, and go out when they can.

use bytes::Bytes;

use crate::{
    error::Result,
    files::portraits,
    flows::{
        chats::{people, sending},
        core::Core,
        driver,
        publish::records,
        send::flush,
    },
    ledger::{
        outbox::{amending, introductions},
        text::display_names,
        trust::{
            chat_names,
            vault::{self, VaultKey},
        },
    },
    model::{ChatRef, Contact, code_guard},
    platform::tasks::blocking,
    store::Tx,
};

pub(crate) async fn set_display_name(core: &Core, typed: Option<&str>) -> Result<()> {
    let name = typed.map(checked_name).transpose()?;
    publish(core, |tx| {
        introductions::change_profile(tx, |it| it.display_name = name)
    })
    .await
}

pub(crate) async fn set_picture(core: &Core, picture: Option<Vec<u8>>) -> Result<()> {
    let picture = portrait(picture).await?;
    publish(core, |tx| {
        introductions::change_profile(tx, |it| it.picture = picture)
    })
    .await
}

pub(crate) async fn set_hides_activity(core: &Core, hides: bool) -> Result<()> {
    let set = |hides| {
        core.db
            .write(move |tx| vault::set_flag(tx, VaultKey::HideActivity, hides))
    };
    set(hides).await?;
    let outcome = "others go on seeing what you read";
    if hides && let Err(error) = core.session.server().check_is_updated(outcome).await {
        // With the server away, the setting waits as any other does.
        if !error.is_retryable() {
            set(false).await?;
        }
        return Err(error);
    }
    driver::run(core, records::upload_vault).await
}

pub(crate) async fn set_nickname(core: &Core, name: &str, typed: Option<&str>) -> Result<Contact> {
    let nickname = typed.map(checked_name).transpose()?.unwrap_or_default();
    let key = VaultKey::Nickname(people::other_person(core, name).await?.account);
    people::decide(core, name, move |tx| {
        vault::set(tx, key, nickname.as_bytes())
    })
    .await
}

pub(crate) async fn set_group_picture(
    core: &Core,
    chat: ChatRef,
    picture: Option<Vec<u8>>,
) -> Result<()> {
    let picture = portrait(picture).await?;
    let id = core
        .db
        .write(move |tx| amending::add_group_picture(tx, chat_names::existing(tx, &chat)?, picture))
        .await?;
    sending::deliver_one(core, id).await?;
    Ok(())
}

async fn publish(
    core: &Core,
    change: impl FnOnce(&Tx) -> Result<()> + Send + 'static,
) -> Result<()> {
    core.db.write(change).await?;
    driver::run(core, records::upload_vault).await?;
    driver::run(core, flush::send_ready).await
}

fn checked_name(typed: &str) -> Result<String> {
    let name = typed.trim();
    display_names::check(name)?;
    code_guard::check_text("that name", name, code_guard::LEAVE_OUT)?;
    Ok(name.to_owned())
}

async fn portrait(picture: Option<Vec<u8>>) -> Result<Option<Bytes>> {
    let Some(picture) = picture else {
        return Ok(None);
    };
    Ok(Some(
        blocking(move || portraits::make(&picture)).await?.into(),
    ))
}
