//! Names this account's holders for the user, and finds the devices that others added.

use std::collections::BTreeSet;

use heirloom_protocol::{
    HolderId,
    account::{AccountChain, Holder},
    wire::HolderKind,
};

use crate::{
    error::{Error, ErrorKind, Result},
    ledger::trust::keyring,
    store::Tx,
};

pub(crate) fn device_name(tx: &Tx, own: &AccountChain, device: &Holder) -> Result<String> {
    let mut generations = vec![own.generation_at(device.added)];
    let link = &own.links()[device.added as usize];
    if link.origin != link.hash {
        // A lost link added it, so its name is under the key that was current on that branch.
        generations.extend(own.every_generation().rev());
    }
    for generation in generations {
        if let Some(key) = keyring::person_key(tx, generation.id)?
            && let Some(name) = key.open_device_name(device)
        {
            return Ok(name);
        }
    }
    Ok("unnamed".into())
}

/// Words for the middle of a sentence, such as "the recovery code".
pub(crate) fn describe(tx: &Tx, own: &AccountChain, id: HolderId) -> Result<String> {
    Ok(match own.holder(id) {
        Some(holder) if holder.kind == HolderKind::Code => "the recovery code".into(),
        Some(holder) if holder.kind == HolderKind::Passphrase => "the passphrase".into(),
        Some(holder) if holder.kind == HolderKind::Guardians => "the guardians' shares".into(),
        Some(holder) if holder.kind == HolderKind::Heir => "the heir's shares".into(),
        Some(reader) if reader.is_reader() => {
            format!(
                "the heir's reader {:?} ({id:.8})",
                device_name(tx, own, reader)?
            )
        }
        Some(device) => format!("the device {:?} ({id:.8})", device_name(tx, own, device)?),
        None => "an unknown device".into(),
    })
}

/// `devices`, and the devices that they added, directly or not, other than through this one.
pub(crate) fn with_descendants(
    tx: &Tx,
    own: &AccountChain,
    devices: &[HolderId],
) -> BTreeSet<HolderId> {
    own.descendants(devices.iter().copied(), |holder| {
        holder.is_device() && holder.id != tx.me.device.id
    })
}

/// Those of [`with_descendants`] that are no longer active. A thief can link a device, do harm with
/// it, and log it out.
pub(crate) fn with_gone_descendants(
    tx: &Tx,
    own: &AccountChain,
    devices: &[HolderId],
) -> BTreeSet<HolderId> {
    let mut family = with_descendants(tx, own, devices);
    family.retain(|id| !is_active(own, *id));
    family
}

pub(crate) fn is_active(chain: &AccountChain, id: HolderId) -> bool {
    chain.holder(id).is_some_and(Holder::is_active)
}

/// Whether this device is all that holds a living account.
pub(crate) fn is_last_holder(tx: &Tx, own: &AccountChain) -> bool {
    !own.is_deleted()
        && own
            .active_holders()
            .all(|holder| holder.id == tx.me.device.id)
}

/// Refuses on a reader what the server and every member would refuse later.
pub(crate) fn check_is_not_reader(tx: &Tx) -> Result<()> {
    if tx.me.is_reader() {
        return Err(Error::reader());
    }
    Ok(())
}

pub(crate) fn no_such_device() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "the account has no such device; list its devices",
    )
}
