//! Records whom the user has decided to trust, and withdraws the trust that a removed device may
//! have given in the user's name.

use std::collections::BTreeSet;

use heirloom_protocol::{
    AccountId, ConversationId, HolderId, Name, account::AccountChain, wire::Signed,
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    ledger::trust::{
        chains, holders, names, removals,
        unconfirmed::{self, Addition},
        vault::{self, VaultKey},
    },
    store::{self, Tx},
};

/// Accepts `account` under `name`, with the chain that the server shows, and accepts it in groups
/// where it is unconfirmed.
pub(crate) fn trust(tx: &Tx, name: &Name, account: AccountId, links: &[Signed]) -> Result<()> {
    let shown = AccountChain::verify(account, links)
        .map_err(|invalid| Error::invalid("the contact's chain", invalid))?;
    give_up_lost_links(tx, &shown)?;
    adopt_if_forked(tx, &shown, links)?;
    if let Some(former) = names::account_named(tx, name.as_str())?.filter(|it| *it != account) {
        vault::set_flag(tx, VaultKey::Former(former), true)?;
    }
    vault::set(tx, VaultKey::Pin(name.as_str()), account.as_ref())?;
    store::accounts::remove_changed_name(tx, name.as_str())?;
    accept_in_groups(tx, account)
}

/// Lets keys be sealed to a second account under a known name, and leaves the name's pin as it is.
pub(crate) fn trust_namesake(tx: &Tx, account: AccountId) -> Result<()> {
    vault::set_flag(tx, VaultKey::Namesake(account), true)?;
    accept_in_groups(tx, account)
}

fn accept_in_groups(tx: &Tx, account: AccountId) -> Result<()> {
    for group in store::conversations::groups(tx)? {
        let chain = chains::known_conversation(tx, group)?;
        for addition in unconfirmed::members(tx, &chain)? {
            if addition.member == account {
                vault::set_flag(tx, addition.vault_key(), true)?;
            }
        }
    }
    Ok(())
}

/// Forgets the contact's links that the server has lost, unless a holder that they removed is
/// active in `shown`.
fn give_up_lost_links(tx: &Tx, shown: &AccountChain) -> Result<()> {
    for link in removals::lost_links(tx, shown.id())? {
        let is_undone = link.remove.iter().any(|id| holders::is_active(shown, *id));
        let advice = "the server has lost this contact's removal of a device or secret; wait for \
                      one of their devices to put it back, or ask them to remove it again";
        ensure(!is_undone, ErrorKind::KeyChanged, advice)?;
    }
    store::accounts::remove_lost_links(tx, shown.id())
}

/// Replaces the stored chain with the server's branch of it, unless that undoes a removal.
fn adopt_if_forked(tx: &Tx, shown: &AccountChain, links: &[Signed]) -> Result<()> {
    let Some(seen) = chains::account(tx, shown.id())? else {
        return Ok(());
    };
    if seen.contains(&shown.head()) || shown.contains(&seen.head()) {
        return Ok(());
    }
    if seen
        .holders()
        .any(|holder| !holder.is_active() && holders::is_active(shown, holder.id))
    {
        return Err(Error::tampered(
            "the server's chain for this contact brings back a device or secret that they removed",
        ));
    }
    removals::drop_links_from(tx, shown.id(), 0)?;
    for (position, link) in (0..).zip(links) {
        store::accounts::add_link(tx, shown.id(), position, link)?;
    }
    Ok(())
}

/// The people whom these devices of this account added to groups, and who are still there.
pub(crate) fn members_added_by(
    tx: &Tx,
    devices: &BTreeSet<HolderId>,
) -> Result<Vec<(ConversationId, Addition)>> {
    let mut added = Vec::new();
    for group in store::conversations::groups(tx)? {
        let chain = chains::known_conversation(tx, group)?;
        for (member, seat) in chain.members() {
            let link = &chain.epochs()[seat.since.0 as usize];
            if member != tx.me.account
                && link.account == tx.me.account
                && devices.contains(&link.device)
            {
                added.push((
                    group,
                    Addition {
                        member,
                        link: link.id,
                    },
                ));
            }
        }
    }
    Ok(added)
}

/// A thief could have accepted, in the user's name, the very members that it added.
pub(crate) fn withdraw_acceptances_by(tx: &Tx, device: HolderId) -> Result<()> {
    let own = chains::own(tx)?;
    let added = members_added_by(tx, &holders::with_descendants(tx, &own, &[device]))?;
    for bytes in vault::choices_made_elsewhere(tx)? {
        if let Some(key @ VaultKey::Accept { link, .. }) = VaultKey::parse(&bytes)
            && added.iter().any(|(_, addition)| addition.link == link)
        {
            vault::set_flag(tx, key, false)?;
        }
    }
    Ok(())
}

/// Withdraws every verification and acceptance that was not made on this device. Returns whether
/// there were any.
pub(crate) fn withdraw_all_from_elsewhere(tx: &Tx) -> Result<bool> {
    let mut has_withdrawn = false;
    for bytes in vault::choices_made_elsewhere(tx)? {
        if let Some(
            key @ (VaultKey::Verified(_) | VaultKey::Accept { .. } | VaultKey::Namesake(_)),
        ) = VaultKey::parse(&bytes)
        {
            vault::set_flag(tx, key, false)?;
            has_withdrawn = true;
        }
    }
    Ok(has_withdrawn)
}
