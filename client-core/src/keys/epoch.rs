//! An epoch key, and all that is sealed or boxed with it. Whether it may be used is left to
//! `ledger::trust::sealing`.

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, Record,
    account::AccountChain,
    conversation::Epoch,
    crypto::{self, Secret},
    labels, message,
    wire::{Body, EpochBox, Header, SealedMessage, Signed, Typing},
};

use crate::keys::{boxes::KemKey, holder::HolderKey, person::PersonKey};

/// The key of one epoch of a conversation.
#[derive(Debug)]
pub struct EpochKey(Secret);

fn box_info(sealed: &EpochBox) -> Vec<u8> {
    let EpochBox {
        conversation,
        epoch,
        recipient,
        generation,
        ..
    } = sealed;
    labels::BOX_EPOCH.with(&[
        conversation.as_ref(),
        epoch.as_ref(),
        recipient.as_ref(),
        generation.as_ref(),
    ])
}

fn typing_context(typing: &Typing) -> [&[u8]; 3] {
    [
        typing.conversation.as_ref(),
        typing.epoch.as_ref(),
        typing.account.as_ref(),
    ]
}

impl EpochKey {
    pub fn new(secret: Secret) -> Self {
        Self(secret)
    }

    pub fn secret(&self) -> &Secret {
        &self.0
    }

    /// What the link after `previous` publishes, so that every member can tell that they have the
    /// same key.
    pub fn commitment(&self, previous: Hash) -> Hash {
        self.0
            .derive_public(labels::KEY_COMMITMENT, &[previous.as_ref()])
    }

    /// Boxes to the recipient's current generation. One whose key is malformed gets an empty box.
    pub fn box_to(
        &self,
        epoch: (ConversationId, Hash),
        recipient: &AccountChain,
        signer: (AccountId, &HolderKey),
    ) -> Signed {
        self.unsigned_box(epoch, recipient, signer)
            .sign(&signer.1.signing)
    }

    /// The same, where the signer or the recipient has the epoch only through shared history.
    pub fn share_with(
        &self,
        epoch: (ConversationId, Hash),
        recipient: &AccountChain,
        signer: (AccountId, &HolderKey),
    ) -> Signed {
        let mut sealed = self.unsigned_box(epoch, recipient, signer);
        sealed.is_shared = Some(true);
        sealed.sign(&signer.1.signing)
    }

    fn unsigned_box(
        &self,
        (conversation, epoch): (ConversationId, Hash),
        recipient: &AccountChain,
        (signer_account, signer): (AccountId, &HolderKey),
    ) -> EpochBox {
        let current = recipient.current_generation();
        let mut sealed = EpochBox {
            conversation,
            epoch,
            recipient: recipient.id(),
            generation: current.id,
            signer_account,
            signer: signer.id,
            ciphertext: Bytes::new(),
            is_shared: None,
        };
        sealed.ciphertext =
            KemKey::seal_to(&current.kem_key, &box_info(&sealed), &self.0).unwrap_or_default();
        sealed
    }

    /// The key, if it is the one that the link committed to.
    pub fn unbox(sealed: &EpochBox, person: &PersonKey, epoch: &Epoch) -> Option<Self> {
        let key = Self(person.kem.open(&box_info(sealed), &sealed.ciphertext)?);
        (Some(key.commitment(epoch.previous)) == epoch.commitment).then_some(key)
    }

    pub(crate) fn seal_title(&self, previous: Hash, title: &str) -> Bytes {
        let key = self.0.derive(labels::KEY_TITLE, &[]);
        key.seal(
            labels::SEAL_TITLE,
            &[previous.as_ref()],
            &message::pad(title.into()),
        )
        .into()
    }

    pub(crate) fn open_title(&self, epoch: &Epoch) -> Option<String> {
        let key = self.0.derive(labels::KEY_TITLE, &[]);
        let padded = key.open(
            labels::SEAL_TITLE,
            &[epoch.previous.as_ref()],
            epoch.sealed_title.as_ref()?,
        )?;
        String::from_utf8(message::unpad(&padded)?.to_vec()).ok()
    }

    pub(crate) fn seal_typing(&self, mut typing: Typing) -> Typing {
        let key = self.0.derive(labels::KEY_TYPING, &[]);
        typing.sealed = key
            .seal(labels::SEAL_TYPING, &typing_context(&typing), &[])
            .into();
        typing
    }

    pub(crate) fn opens_typing(&self, typing: &Typing) -> bool {
        self.0
            .derive(labels::KEY_TYPING, &[])
            .open(labels::SEAL_TYPING, &typing_context(typing), &typing.sealed)
            .is_some()
    }

    /// Opens one message and no other.
    pub fn message_key(&self, header: &Header) -> Secret {
        self.0.derive(labels::KEY_MESSAGE, &[&header.salt])
    }

    /// Fills in the header's salt and body hash, and signs it.
    pub fn seal_message(
        &self,
        mut header: Header,
        body: &Body,
        device: &HolderKey,
    ) -> SealedMessage {
        header.salt = crypto::random::<{ message::SALT_BYTES }>().to_vec().into();
        let body = message::seal_body(&self.message_key(&header), &header, body);
        header.body_hash = message::body_hash(&body);
        SealedMessage {
            header: header.sign(&device.signing),
            body: body.into(),
        }
    }
}
