//! Plans a link of this account's chain, with its boxes. Which change to make is left to the
//! caller.

use std::sync::Arc;

use heirloom_protocol::{
    HolderId, Invalid, Record,
    account::{AccountChain, holder_id, link_hash},
    crypto::Secret,
    limits,
    wire::{
        AccountLink, Countersignature, Enrolment, ExtendAccount, HolderKind, NewHolder, PersonBox,
        RefusalCode, Signed,
    },
};

use crate::{
    error::{Error, ErrorKind, Result},
    keys::{HolderKey, PersonKey},
    ledger::trust::{chains, keyring, requests},
    store::{Tx, state},
};

/// What a link changes. With nothing set, it only starts a generation.
#[derive(Clone, Default)]
pub(crate) struct AccountChange {
    pub(crate) add: Vec<Newcomer>,
    pub(crate) escrows: Vec<Signed>,
    pub(crate) remove: Vec<HolderId>,
    pub(crate) deletes_account: bool,
    /// The server's statement that the request for this change has waited out the recovery delay.
    pub(crate) release: Option<Signed>,
    /// Holders who get a box with no key in it, because the signer doubts them and may not remove
    /// them.
    pub(crate) withholds_key_from: Vec<HolderId>,
}

/// A holder to enrol.
#[derive(Clone)]
pub(crate) struct Newcomer {
    /// Its own signed consent.
    pub(crate) enrolment: Signed,
    /// Only a device has a name.
    pub(crate) name: Option<String>,
}

impl Newcomer {
    pub(crate) fn id(&self) -> HolderId {
        holder_id(
            &self
                .enrolment
                .unverified::<Enrolment>()
                .unwrap_or_default()
                .keys,
        )
    }
}

pub(crate) struct AccountPlan {
    pub(crate) position: u32,
    pub(crate) request: ExtendAccount,
}

pub(crate) fn plan(tx: &Tx, signer: &HolderKey, change: AccountChange) -> Result<AccountPlan> {
    let own = chains::own(tx)?;
    let position = own.length();
    let previous = own.head().hash;
    // A device that leaves by its own hand must not know the next key, so another one makes that.
    let is_logout = !own.is_method(signer.id) && change.remove == [signer.id];
    if tx.me.is_reader() && signer.public.kind() != HolderKind::Heir && !is_logout {
        return Err(Error::reader());
    }
    // A new generation has everyone look at this chain, and see the reader, before they seal more.
    let adds_reader = signer.public.kind() == HolderKind::Heir;
    let starts_generation = !is_logout
        && !change.deletes_account
        && (adds_reader || !change.remove.is_empty() || keyring::needs_generation(tx)?);
    let key = match keyring::person_key(tx, own.current_generation().id)? {
        Some(current) if !starts_generation => current,
        _ => Arc::new(PersonKey::new(Secret::random())),
    };

    let mut link = AccountLink {
        position,
        account: Some(own.id()),
        previous: Some(previous),
        signer: signer.id,
        created_at: tx.now,
        remove: change.remove,
        deletes_account: change.deletes_account.then_some(true),
        release: change.release,
        ..AccountLink::default()
    };
    for newcomer in change.add {
        let sealed_name = newcomer
            .name
            .as_ref()
            .map(|name| key.seal_device_name(newcomer.id(), name));
        link.add.push(NewHolder {
            enrolment: newcomer.enrolment,
            sealed_name,
        });
    }
    if starts_generation {
        link.generation = Some(key.generation(previous, &keyring::root_keys(tx)?));
    }
    link.version = link.due_version();
    let link = link.sign(&signer.signing);
    let mut after = AccountChain::clone(&own);
    after
        .extend(&link)
        .map_err(|invalid| explain(tx, signer, invalid))?;

    let generation = after.current_generation().id;
    let mut request = ExtendAccount {
        link,
        escrows: change.escrows,
        ..ExtendAccount::default()
    };
    for holder in after.active_holders() {
        if change.withholds_key_from.contains(&holder.id) {
            let empty = PersonBox {
                account: own.id(),
                generation,
                recipient: holder.id,
                signer: signer.id,
                ..PersonBox::default()
            };
            request.boxes.push(empty.sign(&signer.signing));
        } else if starts_generation || holder.added == position {
            request
                .boxes
                .push(key.box_to(own.id(), generation, holder, signer));
        }
    }
    if starts_generation {
        // The debt of re-keying every chat is stored before the link is sent, in case the answer is
        // lost.
        tx.set(state::REKEY_AFTER, &position)?;
    }
    // An heir may not replace the box of a pending code. The owner's devices do that.
    if starts_generation && !adds_reader {
        for pending in requests::pending_methods(tx, &after)? {
            request.pending_boxes.push(key.box_to_pending(
                own.id(),
                generation,
                &pending.keys,
                signer,
            ));
        }
    }
    // The server decides whether this device's word lets a passphrase overrule the code.
    let device = &tx.me.device;
    if signer.public.kind() == HolderKind::Passphrase && own.device(device.id).is_ok() {
        let countersignature = Countersignature {
            link: link_hash(&request.link),
            device: device.id,
        };
        request.countersignature = Some(countersignature.sign(&device.signing));
    }
    Ok(AccountPlan { position, request })
}

/// Says why the device's own check refuses the link that it has just made.
fn explain(tx: &Tx, signer: &HolderKey, invalid: Invalid) -> Error {
    match invalid {
        Invalid::TooLarge if signer.public.kind() == HolderKind::Heir => Error::new(
            ErrorKind::TooLarge,
            format!(
                "the account has {} readers, which is the limit; log one of them out",
                limits::READERS
            ),
        ),
        Invalid::TooLarge => too_many_devices(),
        Invalid::RemovedSigner if signer.id == tx.me.device.id => RefusalCode::DeviceRemoved.into(),
        Invalid::RemovedSigner => RefusalCode::WrongSecret.into(),
        _ => Error::new(
            ErrorKind::NotAllowed,
            format!("that change does not fit the account any more, because {invalid}"),
        ),
    }
}

pub(crate) fn too_many_devices() -> Error {
    let advice = "remove one, or restore and remove all others";
    Error::new(
        ErrorKind::TooLarge,
        format!(
            "the account has {} devices, which is the limit; {advice}",
            limits::DEVICES
        ),
    )
}

pub(crate) fn method_just_changed() -> Error {
    Error::new(
        ErrorKind::Busy,
        "another device has just changed the same recovery method; look at the status, and try \
         again",
    )
}
