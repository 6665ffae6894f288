//! Checks and stores the links of any account's chain. A chain is never shortened here, so a
//! removal that was seen stays seen.
//!
//! What this account's own links bring with them is left to `own_account`.

use std::sync::Arc;

use heirloom_protocol::{
    AccountId, Invalid,
    account::{AccountChain, link_hash},
    wire::{AccountLink, AccountLinks, PersonBox, Signed},
};

use crate::{
    error::Result,
    ledger::trust::{
        chains, names, removals,
        vault::{self, VaultKey},
    },
    model::NoticeKind,
    store::{self, Tx},
};

/// Whether all the links passed. Those before the first that failed are stored either way, so this
/// is no error of the transaction.
pub(crate) type LinkVerdict = Result<(), Invalid>;

pub(crate) fn add_links(tx: &Tx, got: &AccountLinks) -> Result<LinkVerdict> {
    let before = chains::account(tx, got.account)?;
    let known = before.as_ref().map_or(0, |chain| chain.length());
    if got.first > known {
        return Ok(Ok(()));
    }
    let mut chain = before.clone();
    let mut verdict = Ok(());
    for (position, link) in (got.first..).zip(&got.links) {
        verdict = match &mut chain {
            None => first_link(tx, got.account, link).map(|first| chain = Some(Arc::new(first))),
            Some(seen) if position < known => {
                if seen.links()[position as usize].hash == link_hash(link) {
                    continue;
                }
                Err(Invalid::OutOfOrder)
            }
            Some(seen) if is_doubtful_own_link(tx, before.as_deref(), seen, link)? => Err(
                Invalid::Rule("it brings back a removed holder, on the server's word alone"),
            ),
            Some(seen) => Arc::make_mut(seen).extend(link),
        };
        if verdict.is_err() {
            break;
        }
        store::accounts::add_link(tx, got.account, position, link)?;
    }

    if let Some(chain) = chain {
        tx.cache
            .borrow_mut()
            .accounts
            .insert(got.account, chain.clone());
        if let Some(before) = before
            && chain.length() > known
        {
            note_growth(tx, &before, &chain)?;
        }
        let is_namesake = register(tx, &chain)?;
        if chain.length() > known && chain.id() != tx.me.account {
            report_readers(tx, &chain)?;
        }
        let has_forked = verdict == Err(Invalid::OutOfOrder) && got.account != tx.me.account;
        if is_namesake || has_forked {
            names::note_changed(tx, &chain)?;
        }
    }
    if let Err(invalid) = verdict {
        report(tx, got.account, known, invalid)?;
    }
    Ok(verdict)
}

/// Stores what the server sent of other people's chains, and their recovery methods' boxes. This
/// account's own chain is left out, because it has to come with its boxes.
pub(crate) fn add_others(
    tx: &Tx,
    accounts: &[AccountLinks],
    recovery_boxes: &[Signed],
) -> Result<()> {
    for got in accounts.iter().filter(|got| got.account != tx.me.account) {
        // The user is told of a link that fails, and the other accounts go on.
        let _ = add_links(tx, got)?;
    }
    for signed in recovery_boxes {
        add_contacts_box(tx, signed)?;
    }
    Ok(())
}

fn first_link(tx: &Tx, account: AccountId, link: &Signed) -> Result<AccountChain, Invalid> {
    let chain = AccountChain::verify(account, std::slice::from_ref(link))?;
    if chain.server() == tx.me.server {
        Ok(chain)
    } else {
        Err(Invalid::WrongPlace)
    }
}

/// A contact's doubtful link only stops sending until the user decides. One of this account's is
/// refused, because the holder that it revives would get the account's keys.
fn is_doubtful_own_link(
    tx: &Tx,
    before: Option<&AccountChain>,
    chain: &AccountChain,
    link: &Signed,
) -> Result<bool> {
    let Some(before) = before.filter(|before| before.id() == tx.me.account) else {
        return Ok(false);
    };
    if !link
        .unverified::<AccountLink>()
        .is_ok_and(|link| !link.revives.is_empty())
    {
        return Ok(false);
    }
    let mut extended = chain.clone();
    Ok(extended.extend(link).is_ok() && removals::overrules_seen_removal(tx, before, &extended)?)
}

fn note_growth(tx: &Tx, before: &AccountChain, chain: &AccountChain) -> Result<()> {
    if removals::overrules_seen_removal(tx, before, chain)? {
        names::note_changed(tx, chain)?;
    }
    for link in store::accounts::lost_links(tx, chain.id())? {
        if chain.knows_link(&link) {
            store::accounts::remove_lost_link(tx, chain.id(), &link)?;
            // What waited for the devices in that link can be put back now.
            store::chores::add_put_back_where_needed(tx)?;
        }
    }
    Ok(())
}

/// Tells the user, once for each reader, that someone else reads what is sent to a contact.
fn report_readers(tx: &Tx, chain: &AccountChain) -> Result<()> {
    for reader in chain.active_holders().filter(|holder| holder.is_reader()) {
        let name = names::person(tx, chain.id())?.name;
        let message = format!(
            "An heir of {name} can now read {name}'s chats, with whatever is sent there from now \
             on. The heir cannot write as {name}."
        );
        store::notices::add(tx, NoticeKind::ContactHasReader, reader.id, &message)?;
    }
    Ok(())
}

/// Stores the account's name. Returns whether the account is new, and its name already means
/// another without the user having decided about it.
fn register(tx: &Tx, chain: &AccountChain) -> Result<bool> {
    if !store::accounts::add(tx, chain.id(), chain.name().as_str())? {
        return Ok(false);
    }
    // A pin may only now turn out to name another person's account.
    tx.cache.borrow_mut().names.clear();
    let is_known = vault::is_set(tx, VaultKey::Former(chain.id()))?
        || vault::is_set(tx, VaultKey::Namesake(chain.id()))?;
    Ok(!is_known && !names::owns_its_name(tx, chain)?)
}

fn report(tx: &Tx, account: AccountId, known: u32, invalid: Invalid) -> Result<()> {
    let name = names::person(tx, account)?.name;
    let message = match invalid {
        Invalid::NewerFormat => {
            format!("{name}'s account has changed in a newer format. Update Heirloom.")
        }
        _ => format!(
            "The server's copy of {name}'s devices failed its check, because {invalid}. It was \
             ignored."
        ),
    };
    store::notices::add(
        tx,
        NoticeKind::Tampering,
        format!("{account} {known}"),
        &message,
    )
}

/// The device cannot open this box. It stores it in order to put it back if the server loses it.
fn add_contacts_box(tx: &Tx, signed: &Signed) -> Result<()> {
    let claimed = signed.unverified::<PersonBox>().unwrap_or_default();
    if claimed.account == tx.me.account
        || store::keys::has_person_box(tx, claimed.generation, claimed.recipient)?
    {
        return Ok(());
    }
    if let Some(chain) = chains::account(tx, claimed.account)?
        && let Ok(sealed) = chain.check_person_box(signed)
    {
        store::keys::add_person_box(tx, &sealed)?;
    }
    Ok(())
}
