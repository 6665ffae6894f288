//! Which account a name means, and what an account or a chat is called.
//!
//! A name is pinned to the first account that is seen under it. Letting the user change a pin is
//! left to `contact_trust`.

use heirloom_protocol::{AccountId, ConversationId, Name, account::AccountChain};

use crate::{
    error::{Error, ErrorKind, Result},
    ledger::{
        text::titles,
        trust::vault::{self, VaultKey},
    },
    model::{NoticeKind, Person, quoted, typed_name},
    store::{self, Tx, conversations::Heading},
};

/// The pinned account, or else the first one seen under that name.
pub(crate) fn account_named(tx: &Tx, name: &str) -> Result<Option<AccountId>> {
    if name == tx.me.name {
        return Ok(Some(tx.me.account));
    }
    match pinned_account(tx, name)? {
        Some(pinned) => Ok(Some(pinned)),
        None => store::accounts::first_named(tx, name),
    }
}

/// Like [`account_named`], for a name that has just been looked up.
pub(crate) fn existing_account(tx: &Tx, name: &Name) -> Result<AccountId> {
    account_named(tx, name.as_str())?.ok_or_else(|| unknown_name(name))
}

/// Whether `typed` has the form in which [`person`] shows a second account under a known name.
pub(crate) fn is_namesake(typed: &str) -> bool {
    typed.contains('~')
}

/// The account that is shown as `typed`: a name, `~` and the start of an id.
pub(crate) fn namesake(tx: &Tx, typed: &str) -> Result<AccountId> {
    let (name, id_start) = typed.trim().split_once('~').unwrap_or((typed, ""));
    let name = typed_name(name)?;
    let id_start = id_start.to_ascii_lowercase();
    let mut fitting = store::accounts::all_named(tx, name.as_str())?;
    fitting.retain(|account| !id_start.is_empty() && account.to_string().starts_with(&id_start));
    let typed = quoted(typed);
    match fitting[..] {
        [only] => Ok(only),
        [] => Err(Error::new(
            ErrorKind::UnknownName,
            format!("nobody in your chats is shown as {typed}; copy the name from the chat"),
        )),
        _ => Err(Error::new(
            ErrorKind::Ambiguous,
            format!("{typed} fits more than one account; give more of the account's id"),
        )),
    }
}

pub(crate) fn unknown_name(name: &Name) -> Error {
    Error::new(
        ErrorKind::UnknownName,
        format!("nobody on this server is called {name}; check the spelling"),
    )
}

/// Whether this is the account that its own name means here, and not a namesake.
pub(crate) fn owns_its_name(tx: &Tx, chain: &AccountChain) -> Result<bool> {
    Ok(account_named(tx, chain.name().as_str())? == Some(chain.id()))
}

/// Any device of the account can write the vault, so a pin counts only if it does not name someone
/// else's account.
fn pinned_account(tx: &Tx, name: &str) -> Result<Option<AccountId>> {
    let value = vault::value(tx, VaultKey::Pin(name))?.unwrap_or_default();
    let Ok(pinned) = AccountId::try_from(&value[..]) else {
        return Ok(None);
    };
    let is_someone_else =
        store::accounts::name(tx, pinned)?.is_some_and(|own_name| own_name != name);
    Ok(if is_someone_else { None } else { Some(pinned) })
}

pub(crate) fn person(tx: &Tx, account: AccountId) -> Result<Person> {
    if let Some(name) = tx.cache.borrow().names.get(&account) {
        return Ok(Person {
            name: name.clone(),
            account,
        });
    }
    let name = match store::accounts::name(tx, account)? {
        Some(name) if account_named(tx, &name)? == Some(account) => name,
        Some(name) => format!("{name}~{account:.8}"),
        None => {
            return Ok(Person {
                name: format!("~{account:.8}"),
                account,
            });
        }
    };
    tx.cache.borrow_mut().names.insert(account, name.clone());
    Ok(Person { name, account })
}

/// A group's title, or the other person's name.
pub(crate) fn chat_title(tx: &Tx, id: ConversationId) -> Result<String> {
    match store::conversations::heading(tx, id)? {
        Some(Heading {
            peer: Some(peer), ..
        }) => Ok(person(tx, peer)?.name),
        Some(Heading {
            title: Some(title), ..
        }) if !titles::is_blank(&title) => Ok(title),
        _ => Ok("untitled".into()),
    }
}

/// Pins someone who wrote first. It does nothing once the vault is getting full, so that strangers
/// cannot fill it.
pub(crate) fn pin_if_room(tx: &Tx, chain: &AccountChain) -> Result<()> {
    if chain.id() != tx.me.account && owns_its_name(tx, chain)? {
        vault::set_default(
            tx,
            VaultKey::Pin(chain.name().as_str()),
            chain.id().as_ref(),
        )?;
    }
    Ok(())
}

/// Pins someone whom the user looks up or writes to. It fails if the pin finds no room.
pub(crate) fn pin_if_new(tx: &Tx, chain: &AccountChain) -> Result<()> {
    let name = chain.name().as_str();
    if chain.id() == tx.me.account
        || pinned_account(tx, name)?.is_some()
        || !owns_its_name(tx, chain)?
    {
        return Ok(());
    }
    if !vault::has_entry(tx, VaultKey::Pin(name))? {
        return vault::add_pin(tx, name, chain.id());
    }
    let message = format!(
        "A device of this account had pinned the name {name} to someone else's account, or to \
         none. That was undone. Compare safety numbers with {name}, and remove any device that is \
         not yours."
    );
    store::notices::add(tx, NoticeKind::KeyChanged, format!("pin {name}"), &message)?;
    vault::set(tx, VaultKey::Pin(name), chain.id().as_ref())
}

/// The server shows `claimant` in a form that differs from what was seen under its name. This stops
/// sending to that name until the user decides.
pub(crate) fn note_changed(tx: &Tx, claimant: &AccountChain) -> Result<()> {
    let name = claimant.name().as_str();
    if name != tx.me.name {
        store::accounts::add_changed_name(tx, name)?;
    }
    let message = format!(
        "The server shows another identity for {name} than the one seen before. Compare safety \
         numbers before you trust it."
    );
    store::notices::add(tx, NoticeKind::KeyChanged, claimant.id(), &message)
}
