//! Looks a contact up, and records what the user decides about them: verified, trusted or blocked.

use std::time::Duration;

use crate::{
    error::{ErrorKind, Result, ensure},
    flows::{
        core::Core,
        driver,
        fetch::{chain_updates, lookups},
        ingest::log,
        publish::records,
    },
    ledger::{
        text::folding,
        trust::{
            contact_trust, holders, names,
            vault::{self, VaultKey},
        },
    },
    model::{Contact, Person, typed_name},
    platform::time,
    store::{self, Tx},
    views::contacts,
};

const SAFETY_NUMBER_DIGITS: usize = 60;
/// How long a decision waits for the server, when the device can do without its answer.
const BRIEF_WAIT: Duration = Duration::from_secs(3);

pub(crate) async fn stored_contact(core: &Core, typed: &str) -> Result<Contact> {
    let typed = typed.to_owned();
    core.db.read(move |tx| contacts::shown_as(tx, &typed)).await
}

pub(crate) async fn contact(core: &Core, typed: &str) -> Result<Contact> {
    // The server's answer for the name would say nothing about a namesake.
    if names::is_namesake(typed) {
        return stored_contact(core, typed).await;
    }
    let name = typed_name(typed)?;
    let looked_up = driver::run(core, |cx| lookups::look_up(cx, std::slice::from_ref(&name))).await;
    let stored = core.db.read(move |tx| contacts::named(tx, &name));
    match looked_up {
        Ok(_) => stored.await,
        // With no network, a contact whom the device knows is shown all the same.
        Err(error) if error.is_retryable() => stored.await.map_err(|_| error),
        Err(error) => Err(error),
    }
}

pub(crate) async fn verify(core: &Core, typed: &str, number: &str) -> Result<Contact> {
    let digits = |text: &str| folding::fold(text).replace(|it: char| !it.is_ascii_digit(), "");
    let name = typed_name(typed)?;
    let contact = match stored_contact(core, typed).await {
        Ok(stored) => time::timeout(BRIEF_WAIT, contact(core, typed))
            .await
            .unwrap_or(Ok(stored))?,
        Err(_) => contact(core, typed).await?,
    };
    let number = digits(number);
    let advice = format!(
        "a safety number has {SAFETY_NUMBER_DIGITS} digits, and that has {}; give all 12 groups",
        number.len()
    );
    ensure(
        number.len() == SAFETY_NUMBER_DIGITS,
        ErrorKind::BadInput,
        advice,
    )?;
    let advice = if contact
        .new_safety_number
        .is_some_and(|new| digits(&new) == number)
    {
        "that is the number of the new identity; trust the contact, and then verify again"
    } else {
        "the safety numbers differ; check for a typo. If there is none, someone else may hold \
         that name, so send nothing private"
    };
    ensure(
        digits(&contact.safety_number) == number,
        ErrorKind::KeyChanged,
        advice,
    )?;
    let key = VaultKey::Verified(contact.person.account);
    decide(core, name.as_str(), move |tx| {
        vault::set_flag(tx, key, true)
    })
    .await
}

pub(crate) async fn trust(core: &Core, typed: &str) -> Result<Contact> {
    if names::is_namesake(typed) {
        let account = other_person(core, typed).await?.account;
        let decision = move |tx: &Tx| contact_trust::trust_namesake(tx, account);
        return decide(core, typed, decision).await;
    }
    let name = typed_name(typed)?;
    check_is_other(core, name.as_str())?;
    let shown = driver::run(core, |cx| lookups::look_up(cx, std::slice::from_ref(&name))).await?;
    let account = *shown.last().ok_or_else(|| names::unknown_name(&name))?;
    let mut got = driver::run_unless_lost(core, |cx| {
        chain_updates::account_links_after(cx, account, 0)
    })
    .await?;
    let links = got.accounts.pop().unwrap_or_default().links;
    decide(core, typed, move |tx| {
        contact_trust::trust(tx, &name, account, &links)
    })
    .await
}

pub(crate) async fn block(core: &Core, typed: &str, is_blocked: bool) -> Result<Contact> {
    let account = other_person(core, typed).await?.account;
    decide(core, typed, move |tx| {
        holders::check_is_not_reader(tx)?;
        store::vault::add_unsent_block(tx, account)?;
        vault::set_flag(tx, VaultKey::Block(account), is_blocked)
    })
    .await
}

/// The server is asked only about a name that the device does not know.
pub(super) async fn other_person(core: &Core, typed: &str) -> Result<Person> {
    let person = match stored_contact(core, typed).await {
        Ok(stored) => stored.person,
        Err(_) => contact(core, typed).await?.person,
    };
    check_is_other(core, &person.name)?;
    Ok(person)
}

fn check_is_other(core: &Core, name: &str) -> Result<()> {
    ensure(
        name != core.me.name,
        ErrorKind::BadInput,
        "that is your own name; name a contact",
    )
}

/// Stores a decision, uploads it if the server answers soon, and returns the contact as it is then.
pub(super) async fn decide(
    core: &Core,
    typed: &str,
    decision: impl FnOnce(&Tx) -> Result<()> + Send + 'static,
) -> Result<Contact> {
    let typed = typed.to_owned();
    let contact = core
        .db
        .write(move |tx| {
            decision(tx)?;
            contacts::shown_as(tx, &typed)
        })
        .await?;
    let upload = driver::run(core, |cx| async move {
        records::upload_blocks(cx).await?;
        records::upload_vault(cx).await?;
        log::settle(cx).await
    });
    match time::timeout(BRIEF_WAIT, upload).await {
        Some(Ok(())) => {}
        Some(Err(error)) if !error.is_retryable() => return Err(error),
        // The decision holds here already, and goes out when the device next catches up.
        _ => core.wake_listener(),
    }
    Ok(contact)
}
