//! The account's devices, and what a removed one leaves behind: what it wrote, whom it added and
//! trusted, and what it deleted.

use heirloom_protocol::{HolderId, account::Holder};

use crate::{
    error::Result,
    ledger::{
        timeline::undeletions,
        trust::{
            chains, contact_trust, holders, names, unconfirmed,
            vault::{self, VaultKey},
        },
    },
    model::{AddedMember, Device, Message, PendingChange, Removal, TakeBack},
    store::{self, Tx, state},
    timestamp::system_time,
    views::messages,
};

/// Oldest first.
pub(crate) fn matching(tx: &Tx, is_wanted: impl Fn(&Holder) -> bool) -> Result<Vec<Device>> {
    let own = chains::own(tx)?;
    let mut wanted: Vec<_> = own
        .holders()
        .filter(|holder| !holder.is_method() && is_wanted(holder))
        .collect();
    wanted.sort_by_key(|holder| holder.added);
    let mut devices = Vec::new();
    for holder in wanted {
        let sponsor = own.holder(own.sponsor_of(holder));
        devices.push(Device {
            id: holder.id,
            name: holders::device_name(tx, &own, holder)?,
            is_this: holder.id == tx.me.device.id,
            is_restored: sponsor.is_some_and(Holder::is_method),
            is_reader: holder.is_reader(),
            added_at: system_time(own.links()[holder.added as usize].created_at),
            last_seen: store::accounts::last_seen(tx, holder.id)?.map(system_time),
        });
    }
    Ok(devices)
}

/// The messages of one of this account's removed devices that nobody vouches for.
pub(crate) fn unconfirmed_messages(tx: &Tx, device: HolderId) -> Result<Vec<Message>> {
    let mut rows = Vec::new();
    for id in store::conversations::least_active_first(tx)? {
        let chain = chains::known_conversation(tx, id)?;
        let through = unconfirmed::confirmed_through(tx, &chain, tx.me.account, device)?;
        rows.extend(store::pages::by_own_device(tx, id, device, through)?);
    }
    messages::render(tx, rows)
}

pub(crate) fn removal(tx: &Tx, id: HolderId) -> Result<Removal> {
    let own = chains::own(tx)?;
    let family = holders::with_descendants(tx, &own, &[id]);
    let mut added_members = Vec::new();
    for (conversation, addition) in contact_trust::members_added_by(tx, &family)? {
        added_members.push(AddedMember {
            conversation,
            person: names::person(tx, addition.member)?,
        });
    }
    Ok(Removal {
        device: matching(tx, |holder| holder.id == id)?
            .pop()
            .ok_or_else(holders::no_such_device)?,
        added_devices: matching(tx, |holder| {
            holder.is_active() && family.contains(&holder.id)
        })?,
        added_members,
        unconfirmed: unconfirmed_messages(tx, id)?.len(),
        deleted: undeletions::count_deleted_by(tx, &[id])?,
        choices: choices_made_elsewhere(tx)?,
    })
}

pub(crate) fn take_back(tx: &Tx) -> Result<Option<TakeBack>> {
    let Some(from) = tx.get(state::TOOK_BACK_FROM)? else {
        return Ok(None);
    };
    let removed = matching(tx, |device| device.removed >= Some(from))?;
    let ids: Vec<_> = removed.iter().map(|device| device.id).collect();
    Ok(Some(TakeBack {
        deleted: undeletions::count_deleted_by(tx, &ids)?,
        removed,
    }))
}

/// Says in sentences what a take-back removed and found. `ended` are the recovery requests that
/// were pending before it.
pub(crate) fn describe_take_back(
    tx: &Tx,
    take_back: &TakeBack,
    ended: &[PendingChange],
) -> Result<Vec<String>> {
    let own = chains::own(tx)?;
    let from = tx.get(state::TOOK_BACK_FROM)?;
    let mut removed = Vec::new();
    for holder in own.holders() {
        if holder.removed.is_some() && holder.removed >= from {
            removed.push(holders::describe(tx, &own, holder.id)?);
        }
    }
    let mut sentences = vec![if removed.is_empty() {
        "Taking the account back removed nothing, since it had no other device.".into()
    } else {
        format!("Taking the account back removed {}.", removed.join(", "))
    }];
    for request in ended
        .iter()
        .filter(|request| request.device != tx.me.device.id)
    {
        sentences.push(format!("A request to {} was cancelled.", request.what));
    }
    for device in &take_back.removed {
        let deleted = undeletions::count_deleted_by(tx, &[device.id])?;
        if deleted > 0 {
            let who = holders::describe(tx, &own, device.id)?;
            sentences.push(format!(
                "Messages deleted for you by {who}: {deleted}. You can undelete them."
            ));
        }
    }
    sentences.extend(choices_made_elsewhere(tx)?);
    Ok(sentences)
}

/// The vault does not say which device wrote an entry, so this has all that were not chosen on this
/// one.
fn choices_made_elsewhere(tx: &Tx) -> Result<Vec<String>> {
    let name = |account| names::person(tx, account).map(|person| person.name);
    let mut verified = Vec::new();
    let mut accepted = Vec::new();
    let mut trusted = Vec::new();
    let mut blocked = Vec::new();
    let mut muted = Vec::new();
    let mut archived = Vec::new();
    let mut nicknamed = Vec::new();
    let mut changed = Vec::new();
    let title = |chat| names::chat_title(tx, chat).map(|title| format!("{title:?}"));
    for key in vault::choices_made_elsewhere(tx)? {
        match VaultKey::parse(&key) {
            Some(VaultKey::Verified(account)) => verified.push(name(account)?),
            Some(VaultKey::Accept { member, .. }) => accepted.push(name(member)?),
            Some(VaultKey::Pin(name)) => trusted.push(name.to_owned()),
            Some(VaultKey::Namesake(account)) => trusted.push(name(account)?),
            Some(VaultKey::Block(account)) => blocked.push(name(account)?),
            Some(VaultKey::Mute(chat)) => muted.push(title(chat)?),
            Some(VaultKey::Archive(chat)) => archived.push(title(chat)?),
            Some(VaultKey::Nickname(account)) => nicknamed.push(name(account)?),
            Some(VaultKey::Profile) => changed.push("your display name or picture".into()),
            Some(VaultKey::Conversation(_) | VaultKey::HideActivity) | None => {}
            Some(VaultKey::Tried(_) | VaultKey::Declined(_) | VaultKey::Former(_)) => {}
        }
    }
    let mut sentences = Vec::new();
    for (what, subjects) in [
        ("Marked as verified", verified),
        (
            "Accepted as a member whom a removed device had added",
            accepted,
        ),
        ("Trusted with a changed identity", trusted),
        ("Blocked", blocked),
        ("Muted", muted),
        ("Archived", archived),
        ("Given a nickname", nicknamed),
        ("Changed", changed),
    ] {
        if !subjects.is_empty() {
            sentences.push(format!(
                "{what} on another device: {}.",
                subjects.join(", ")
            ));
        }
    }
    Ok(sentences)
}
