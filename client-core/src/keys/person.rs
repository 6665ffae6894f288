//! A person key, and all that is sealed or boxed with it. Which generation is current is left to
//! the account's chain.

use std::sync::Arc;

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, Hash, HolderId, MessageId, Record,
    account::{Generation, Holder, holder_id},
    crypto::Secret,
    labels, message,
    wire::{self, HolderKeys, PersonBox, SealedVault, Signed, Vault},
};
use prost::Message;
use zeroize::Zeroizing;

use crate::keys::{boxes::KemKey, holder::HolderKey};

/// One generation of an account's key.
#[derive(Debug)]
pub struct PersonKey {
    secret: Secret,
    pub kem: KemKey,
}

fn box_info(sealed: &PersonBox) -> Vec<u8> {
    labels::BOX_PERSON.with(&[
        sealed.account.as_ref(),
        sealed.generation.as_ref(),
        sealed.recipient.as_ref(),
    ])
}

impl PersonKey {
    pub fn new(secret: Secret) -> Self {
        Self {
            kem: KemKey::new(&secret.derive(labels::KEY_PERSON_KEM, &[])),
            secret,
        }
    }

    pub fn secret(&self) -> &Secret {
        &self.secret
    }

    /// The key, if it is the one that the generation's link published.
    pub fn checked(secret: Secret, generation: &Generation) -> Option<Self> {
        Some(Self::new(secret)).filter(|key| key.kem.public == generation.kem_key)
    }

    /// A holder whose own key is malformed gets an empty box, and spoils nothing for the others.
    pub fn box_to(
        &self,
        account: AccountId,
        generation: Hash,
        recipient: &Holder,
        signer: &HolderKey,
    ) -> Signed {
        let sealed = PersonBox {
            account,
            generation,
            recipient: recipient.id,
            ..PersonBox::default()
        };
        self.fill_box(sealed, &recipient.kem_key, signer)
    }

    /// The same for the new holder of a pending request, which is in no chain yet.
    pub fn box_to_pending(
        &self,
        account: AccountId,
        generation: Hash,
        recipient: &HolderKeys,
        signer: &HolderKey,
    ) -> Signed {
        let sealed = PersonBox {
            account,
            generation,
            recipient: holder_id(recipient),
            ..PersonBox::default()
        };
        self.fill_box(sealed, &recipient.kem_key, signer)
    }

    fn fill_box(&self, mut sealed: PersonBox, kem_key: &[u8], signer: &HolderKey) -> Signed {
        sealed.signer = signer.id;
        sealed.ciphertext =
            KemKey::seal_to(kem_key, &box_info(&sealed), &self.secret).unwrap_or_default();
        sealed.sign(&signer.signing)
    }

    pub fn unbox(sealed: &PersonBox, holder: &HolderKey, generation: &Generation) -> Option<Self> {
        Self::checked(
            holder.kem.open(&box_info(sealed), &sealed.ciphertext)?,
            generation,
        )
    }

    /// What a link publishes to start this generation after the link `previous`.
    pub fn generation(&self, previous: Hash, older: &[(Hash, Arc<PersonKey>)]) -> wire::Generation {
        let parts = older
            .iter()
            .flat_map(|(id, key)| [id.as_ref(), key.secret.expose_secret()]);
        let plaintext = Zeroizing::new(parts.collect::<Vec<_>>().concat());
        let sealed = self.secret.derive(labels::KEY_OLDER, &[]).seal(
            labels::SEAL_OLDER,
            &[previous.as_ref()],
            &plaintext,
        );
        wire::Generation {
            kem_key: self.kem.public.clone(),
            sealed_older: sealed.into(),
        }
    }

    /// The older keys that this one wraps, not yet checked against their links.
    pub(crate) fn older(&self, previous: Hash, sealed: &[u8]) -> Vec<(Hash, Secret)> {
        let plaintext = self.secret.derive(labels::KEY_OLDER, &[]).open(
            labels::SEAL_OLDER,
            &[previous.as_ref()],
            sealed,
        );
        let read = |pair: &[u8]| {
            Some((
                Hash::try_from(&pair[..32]).ok()?,
                Secret::from_slice(&pair[32..])?,
            ))
        };
        plaintext
            .unwrap_or_default()
            .chunks_exact(64)
            .filter_map(read)
            .collect()
    }

    pub fn seal_vault(
        &self,
        account: AccountId,
        generation: Hash,
        version: u64,
        vault: &Vault,
    ) -> SealedVault {
        let context = [
            account.as_ref(),
            generation.as_ref(),
            &version.to_be_bytes(),
        ];
        let key = self.secret.derive(labels::KEY_VAULT, &[]);
        let ciphertext = key
            .seal(
                labels::SEAL_VAULT,
                &context,
                &message::pad(vault.encode_to_vec()),
            )
            .into();
        SealedVault {
            version,
            generation,
            ciphertext,
        }
    }

    pub fn open_vault(&self, account: AccountId, sealed: &SealedVault) -> Option<Vault> {
        let context = [
            account.as_ref(),
            sealed.generation.as_ref(),
            &sealed.version.to_be_bytes(),
        ];
        let padded = self.secret.derive(labels::KEY_VAULT, &[]).open(
            labels::SEAL_VAULT,
            &context,
            &sealed.ciphertext,
        )?;
        Vault::decode(message::unpad(&padded)?).ok()
    }

    pub(crate) fn seal_device_name(&self, device: HolderId, name: &str) -> Bytes {
        let key = self.secret.derive(labels::KEY_DEVICE_NAME, &[]);
        key.seal(
            labels::SEAL_DEVICE_NAME,
            &[device.as_ref()],
            &message::pad(name.into()),
        )
        .into()
    }

    pub(crate) fn open_device_name(&self, device: &Holder) -> Option<String> {
        let key = self.secret.derive(labels::KEY_DEVICE_NAME, &[]);
        let padded = key.open(
            labels::SEAL_DEVICE_NAME,
            &[device.id.as_ref()],
            device.sealed_name.as_ref()?,
        )?;
        String::from_utf8(message::unpad(&padded)?.to_vec()).ok()
    }

    /// The id of the message that is sent once under `key`. `scope` names the chat.
    pub fn once_id(&self, scope: &[u8], key: &str) -> MessageId {
        let context = [&(scope.len() as u32).to_be_bytes(), scope, key.as_bytes()];
        MessageId::from_bytes(
            self.secret
                .derive_public(labels::KEY_ONCE, &context)
                .short(),
        )
    }
}
