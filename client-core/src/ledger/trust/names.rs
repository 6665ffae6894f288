//! Which account a name means, and what an account or a chat is called.
//!
//! A name is pinned to the first account that is seen under it. Letting the user change a pin is
//! left to `contact_trust`.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use heirloom_protocol::{AccountId, ConversationId, Name, account::AccountChain};

use crate::{
    error::{Error, ErrorKind, Result},
    ledger::{
        text::titles,
        trust::{
            profiles,
            vault::{self, VaultKey},
        },
    },
    model::{NoticeKind, Person, Profile, quoted, typed_name},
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
    match with_profiles(tx)?.get(&account) {
        Some(profile) => Ok(profile.person.clone()),
        None => Ok(Person::named(account_name(tx, account)?, account)),
    }
}

/// The `name` of [`person`], for which nobody's profile has to be read.
pub(crate) fn account_name(tx: &Tx, account: AccountId) -> Result<String> {
    if let Some(name) = tx.cache.borrow().names.of_accounts.get(&account) {
        return Ok(name.clone());
    }
    let name = match store::accounts::name(tx, account)? {
        Some(name) if account_named(tx, &name)? == Some(account) => name,
        Some(name) => format!("{name}~{account:.8}"),
        None => return Ok(format!("~{account:.8}")),
    };
    let names = &mut tx.cache.borrow_mut().names;
    names.of_accounts.insert(account, name.clone());
    Ok(name)
}

/// Everyone who has a display name, a nickname or a picture.
pub(crate) fn with_profiles(tx: &Tx) -> Result<Arc<HashMap<AccountId, Profile>>> {
    if let Some(all) = &tx.cache.borrow().names.profiles {
        return Ok(all.clone());
    }
    let mut sent = profiles::all(tx)?;
    let mut nicknames = profiles::nicknames(tx)?;
    let accounts: BTreeSet<AccountId> = sent.keys().chain(nicknames.keys()).copied().collect();
    let mut all = HashMap::new();
    for account in accounts {
        let sent = sent.remove(&account).unwrap_or_default();
        let nickname = nicknames.remove(&account);
        let mut person = Person::named(account_name(tx, account)?, account);
        person.display_name = nickname.clone().or(sent.display_name.clone());
        person.picture = sent.picture.map(|_| sent.revision);
        if person.display_name.is_some() || person.picture.is_some() {
            let own_name = sent.display_name;
            all.insert(
                account,
                Profile {
                    person,
                    own_name,
                    nickname,
                },
            );
        }
    }
    label(tx, all.values_mut().map(|it| &mut it.person).collect())?;
    let all = Arc::new(all);
    tx.cache.borrow_mut().names.profiles = Some(all.clone());
    Ok(all)
}

/// Labels people with their display names. One that reads like another person's display name, or
/// like another account's name, is followed by the name of its own account.
fn label(tx: &Tx, people: Vec<&mut Person>) -> Result<()> {
    let mut bearers = HashMap::<String, usize>::new();
    for name in people.iter().filter_map(|it| it.display_name.as_ref()) {
        *bearers.entry(titles::fold(name)).or_default() += 1;
    }
    for person in people {
        let Some(display_name) = &person.display_name else {
            continue;
        };
        let folded = titles::fold(display_name);
        let is_anothers = account_named(tx, &folded)?.is_some_and(|it| it != person.account);
        person.label = if is_anothers || bearers[&folded] > 1 {
            format!("{display_name} (@{})", person.name)
        } else {
            display_name.clone()
        };
    }
    Ok(())
}

/// A group's title, or the other person's name.
pub(crate) fn chat_title(tx: &Tx, id: ConversationId) -> Result<String> {
    match store::conversations::heading(tx, id)? {
        Some(Heading {
            peer: Some(peer), ..
        }) => account_name(tx, peer),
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

/// The server's word that a name is free changes no pin, so all that it does is tell the user.
pub(crate) fn note_released(tx: &Tx, account: AccountId) -> Result<()> {
    let Some(name) = store::accounts::name(tx, account)? else {
        return Ok(());
    };
    let message = if account == tx.me.account {
        format!(
            "The server's operator has given up this account as lost, and has freed the name \
             {name}. Nobody can write to you directly, and only the recovery code restores the \
             account. Export what you want to keep. If you did not ask for this, tell your \
             contacts not to trust a new {name}."
        )
    } else {
        format!(
            "The server's operator has freed the name {name}, because that account is deleted or \
             lost. Compare safety numbers with the next {name} before you trust them. An admin \
             should first remove the old account from each group."
        )
    };
    store::notices::add(tx, NoticeKind::NameReleased, account, &message)
}
