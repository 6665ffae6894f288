//! The model's keys, made once: making one takes longer than judging a link.

use std::collections::HashMap;

use heirloom_client_core::hazmat::HolderKey;
use heirloom_protocol::{
    HolderId,
    crypto::{Secret, SigningKey},
    labels,
    wire::HolderKind,
};

use super::moves::Branch;

pub(super) struct Cast {
    pub(super) server: SigningKey,
    keys: HashMap<HolderId, (String, HolderKey)>,
    ids: HashMap<String, HolderId>,
}

pub(super) const OWN_DEVICE: &str = "own device";
pub(super) const STOLEN_DEVICE: &str = "stolen device";

fn first_name(kind: HolderKind) -> String {
    format!("first {kind:?}").to_lowercase()
}

fn later_name(branch: Branch, link: usize, kind: HolderKind) -> String {
    format!("{branch:?} {kind:?} {}", link + 1).to_lowercase()
}

impl Cast {
    pub(super) fn new(links: usize) -> Self {
        use HolderKind::{Code, Device, Guardians, Heir, Passphrase, Reader};
        let mut parts = vec![(OWN_DEVICE.into(), Device), (STOLEN_DEVICE.into(), Device)];
        parts.extend([Code, Passphrase, Guardians, Heir].map(|kind| (first_name(kind), kind)));
        for branch in [Branch::Lost, Branch::New] {
            for link in 0..links {
                parts.extend(
                    [Device, Code, Passphrase, Guardians, Heir, Reader]
                        .map(|kind| (later_name(branch, link, kind), kind)),
                );
            }
        }

        let server = SigningKey::new(&Secret::random().derive(labels::KEY_SERVER_RELEASE, &[]));
        let mut cast = Self {
            server,
            keys: HashMap::new(),
            ids: HashMap::new(),
        };
        for (name, kind) in parts {
            let key = HolderKey::new(&Secret::random(), kind);
            cast.ids.insert(name.clone(), key.id);
            cast.keys.insert(key.id, (name, key));
        }
        cast
    }

    pub(super) fn key(&self, id: HolderId) -> &HolderKey {
        &self.keys[&id].1
    }

    pub(super) fn name(&self, id: HolderId) -> &str {
        &self.keys[&id].0
    }

    pub(super) fn named(&self, name: &str) -> &HolderKey {
        self.key(self.ids[name])
    }

    /// A recovery method that the backup has.
    pub(super) fn first(&self, kind: HolderKind) -> &HolderKey {
        self.named(&first_name(kind))
    }

    /// The holder of this kind that a branch's link with this index adds.
    pub(super) fn later(&self, branch: Branch, link: usize, kind: HolderKind) -> &HolderKey {
        self.named(&later_name(branch, link, kind))
    }
}
