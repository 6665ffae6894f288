//! The boxes in which a share and the server's part travel. What they give together is left to
//! `heirloom-escrow`.

use bytes::Bytes;
use heirloom_escrow::Share;
use heirloom_protocol::{
    AccountId, HolderId,
    account::{AccountChain, holder_id},
    crypto::Secret,
    labels,
    wire::{HolderKeys, ShareBox},
};

use crate::keys::{boxes::KemKey, holder::HolderKey, person::PersonKey};

fn share_info(account: AccountId, set: HolderId, sealed: &ShareBox) -> Vec<u8> {
    labels::BOX_SHARE.with(&[
        account.as_ref(),
        set.as_ref(),
        sealed.guardian.as_ref(),
        sealed.generation.as_ref(),
    ])
}

/// Boxes a share to the guardian's current person key. Each later key of theirs opens that one, so
/// the share outlives their devices. `None` if they have no usable key.
pub(crate) fn box_to_guardian(
    share: &Share,
    account: AccountId,
    set: HolderId,
    guardian: &AccountChain,
) -> Option<ShareBox> {
    let generation = guardian.current_generation();
    let mut sealed = ShareBox {
        guardian: guardian.id(),
        generation: generation.id,
        ciphertext: Bytes::new(),
    };
    let info = share_info(account, set, &sealed);
    sealed.ciphertext = KemKey::seal_to(&generation.kem_key, &info, share.padded())?;
    Some(sealed)
}

/// The share in a box, not yet checked against its set.
pub(crate) fn open_as_guardian(
    sealed: &ShareBox,
    account: AccountId,
    set: HolderId,
    key: &PersonKey,
) -> Option<Share> {
    let info = share_info(account, set, sealed);
    Some(Share::from_padded(
        &key.kem.open(&info, &sealed.ciphertext)?,
    ))
}

/// Boxes a share to the new device that a guardian approves.
pub(crate) fn box_approval(share: &Share, device: &HolderKeys) -> Option<Bytes> {
    let info = labels::BOX_APPROVAL.with(&[holder_id(device).as_ref()]);
    KemKey::seal_to(&device.kem_key, &info, share.padded())
}

/// The share in an approval, not yet checked against its set.
pub(crate) fn open_approval(boxed: &[u8], device: &HolderKey) -> Option<Share> {
    let info = labels::BOX_APPROVAL.with(&[device.id.as_ref()]);
    Some(Share::from_padded(&device.kem.open(&info, boxed)?))
}

pub(crate) fn open_server_part(
    boxed: &[u8],
    account: AccountId,
    set: HolderId,
    recipient: &HolderKey,
) -> Option<Secret> {
    let info = labels::BOX_SERVER_PART.with(&[account.as_ref(), set.as_ref()]);
    recipient.kem.open(&info, boxed)
}
