//! The offer by which a new device asks guardians for their shares.
//!
//! The server must not learn the device's keys yet. It could otherwise answer with the share of an
//! account of its own making. So the offer is sealed under the link code, and is filed under keys
//! that the code gives.

use heirloom_protocol::{
    HolderId, Name, Record, Verified,
    account::{check_claim_offer, holder_id},
    crypto::Secret,
    labels,
    wire::{ClaimOffer, HolderKind, Signed},
};
use prost::Message as _;

use crate::keys::holder::HolderKey;

/// The link code spells the device's id.
fn stand_in(device: HolderId, kind: HolderKind) -> HolderKey {
    let seed = Secret::derive_from(device.as_ref(), labels::KEY_CLAIM_CHANNEL, &[]);
    HolderKey::new(&seed, kind)
}

fn sealing_key(device: HolderId) -> Secret {
    Secret::derive_from(device.as_ref(), labels::KEY_CLAIM_OFFER, &[])
}

/// The id under which the server has this device's offer. A holder's id does not depend on its kind.
pub fn channel(device: HolderId) -> HolderId {
    stand_in(device, HolderKind::Device).id
}

pub fn seal(device: &HolderKey, name: &Name) -> Signed {
    let offer_by = |holder: &HolderKey, sealed| {
        let offer = ClaimOffer {
            keys: holder.public.clone(),
            name: name.to_string(),
            sealed,
        };
        offer.sign(&holder.signing)
    };
    let own = offer_by(device, None).encode_to_vec();
    let sealed = sealing_key(device.id).seal(labels::SEAL_CLAIM_OFFER, &[], &own);
    let stand_in = stand_in(device.id, device.public.kind());
    offer_by(&stand_in, Some(sealed.into()))
}

/// The device's own offer, if `filed` holds one that the keys with this id have signed.
pub fn open(filed: &Signed, device: HolderId) -> Option<Verified<ClaimOffer>> {
    let sealed = filed.unverified::<ClaimOffer>().ok()?.sealed?;
    let bytes = sealing_key(device).open(labels::SEAL_CLAIM_OFFER, &[], &sealed)?;
    let offer = check_claim_offer(&Signed::decode(&bytes[..]).ok()?).ok()?;
    (holder_id(&offer.keys) == device).then_some(offer)
}
