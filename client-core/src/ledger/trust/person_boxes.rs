//! Opens the boxes of this account's person keys, and checks each key against its generation's
//! link. Making boxes is left to `plans`.

use heirloom_protocol::{
    Hash,
    account::AccountChain,
    wire::{PersonBox, Signed},
};

use crate::{
    error::Result,
    keys::{HolderKey, PersonKey},
    ledger::trust::{chains, epoch_boxes, holders, keyring, learned::Learned},
    model::NoticeKind,
    store::{self, Tx},
};

/// Stores the boxes that pass, and opens those that are for `holder`.
pub(crate) fn add(tx: &Tx, boxes: &[Signed], holder: &HolderKey) -> Result<Learned> {
    let own = chains::own(tx)?;
    let mut has_new_key = false;
    // The newest key usually wraps all the others, whose boxes then need no opening.
    for signed in boxes.iter().rev() {
        has_new_key |= add_one(tx, &own, signed, holder)?;
    }
    if has_new_key {
        epoch_boxes::open_waiting(tx)
    } else {
        Ok(Learned::default())
    }
}

/// Returns whether it gave the device a new key.
fn add_one(tx: &Tx, own: &AccountChain, signed: &Signed, holder: &HolderKey) -> Result<bool> {
    let claimed = signed.unverified::<PersonBox>().unwrap_or_default();
    if store::keys::has_person_box(tx, claimed.generation, claimed.recipient)? {
        return Ok(false);
    }
    let (Ok(sealed), Some(generation)) = (
        own.check_person_box(signed),
        own.generation(claimed.generation),
    ) else {
        let message = "The server sent a box of this account's key that no holder signed. It was \
                       ignored.";
        store::notices::add(tx, NoticeKind::Tampering, own.length(), message)?;
        return Ok(false);
    };
    store::keys::add_person_box(tx, &sealed)?;
    if sealed.recipient != holder.id || keyring::person_key(tx, generation.id)?.is_some() {
        return Ok(false);
    }
    let Some(key) = PersonKey::unbox(&sealed, holder, generation) else {
        let signer = holders::describe(tx, own, sealed.signer)?;
        let message = format!(
            "A key from {signer} does not open, and is being replaced. Remove it unless you trust \
             it."
        );
        store::notices::add(tx, NoticeKind::BadKey, generation.id, &message)?;
        return Ok(false);
    };
    add_with_older_keys(tx, own, generation.id, key)?;
    Ok(true)
}

/// Stores a key, and every older key that it wraps, directly or not.
fn add_with_older_keys(tx: &Tx, own: &AccountChain, newest: Hash, key: PersonKey) -> Result<()> {
    let mut unstored = vec![(newest, key)];
    while let Some((id, key)) = unstored.pop() {
        let is_wrapped = id != newest;
        store::keys::add_person_key(tx, id, key.secret(), is_wrapped)?;
        let Some(generation) = own.generation(id) else {
            continue;
        };
        for (older_id, secret) in key.older(generation.previous, &generation.sealed_older) {
            let Some(older) = own
                .generation(older_id)
                .filter(|older| older.position < generation.position)
            else {
                continue;
            };
            let Some(older_key) = PersonKey::checked(secret, older) else {
                continue;
            };
            let was_stored = store::keys::set_wrapped(tx, older_id)?;
            if !was_stored {
                unstored.push((older_id, older_key));
            }
        }
    }
    Ok(())
}
