use bytes::Bytes;
use prost::Message;

use crate::{
    Invalid,
    crypto::{SigningKey, VerifyingKey},
    invalid::require,
    labels::{self, Label},
    limits,
    wire::{self, Signed},
};

/// A record that travels inside a [`Signed`], under a label of its own.
pub trait Record: Message + Default {
    const LABEL: Label;
    const MAX_BYTES: usize;

    fn sign(&self, key: &SigningKey) -> Signed {
        let payload = self.encode_to_vec();
        let signature = Bytes::copy_from_slice(&key.sign(Self::LABEL, &payload));
        Signed {
            payload: payload.into(),
            signature,
            endorsement: None,
        }
    }
}

macro_rules! records {
    ($($record:ident: $label:ident, $limit:expr;)*) => {
        $(impl Record for wire::$record {
            const LABEL: Label = labels::$label;
            const MAX_BYTES: usize = $limit;
        })*
    };
}

records! {
    AccountLink: SIGN_ACCOUNT_LINK, limits::LINK_BYTES;
    Enrolment: SIGN_ENROLMENT, limits::BOX_BYTES;
    Escrow: SIGN_ESCROW, limits::BOX_BYTES;
    PersonBox: SIGN_PERSON_BOX, limits::BOX_BYTES;
    RecoveryRequest: SIGN_REQUEST, 4 * limits::BOX_BYTES;
    Release: SIGN_RELEASE, limits::BOX_BYTES;
    ConversationLink: SIGN_CONVERSATION_LINK, limits::LINK_BYTES;
    EpochBox: SIGN_EPOCH_BOX, limits::BOX_BYTES;
    Header: SIGN_HEADER, limits::HEADER_BYTES;
    ReadMarker: SIGN_MARKER, limits::HEADER_BYTES;
    Mark: SIGN_MARK, limits::HEADER_BYTES;
    SignInProof: SIGN_SIGN_IN, limits::HEADER_BYTES;
    Acceptance: SIGN_ACCEPTANCE, limits::ENDORSEMENT_BYTES;
    Carrier: SIGN_CARRIER, limits::ENDORSEMENT_BYTES;
    Countersignature: SIGN_COUNTERSIGNATURE, limits::ENDORSEMENT_BYTES;
    Undeletion: SIGN_UNDELETION, limits::ENDORSEMENT_BYTES;
    CustodyState: SIGN_CUSTODY, limits::REQUEST_BYTES;
}

impl Signed {
    /// Decodes without checking the signature: to learn whose key to check it with, or after it was
    /// checked.
    pub fn unverified<R: Record>(&self) -> Result<R, Invalid> {
        require(self.payload.len() <= R::MAX_BYTES, Invalid::TooLarge)?;
        require(self.signature.len() == 64, Invalid::BadSignature)?;
        if let Some(it) = &self.endorsement {
            let fits = it.payload.len() <= limits::ENDORSEMENT_BYTES && it.signature.len() == 64;
            require(fits && it.endorsement.is_none(), Invalid::TooLarge)?;
        }
        R::decode(self.payload.clone()).map_err(|_| Invalid::Malformed)
    }

    /// The same record, with this endorsement in place of any other.
    pub fn endorsed(&self, endorsement: Signed) -> Self {
        Self {
            endorsement: Some(Box::new(endorsement)),
            ..self.clone()
        }
    }

    pub fn check_signature<R: Record>(&self, key: &VerifyingKey) -> Result<(), Invalid> {
        key.verify(R::LABEL, &self.payload, &self.signature)
    }

    pub fn verify<R: Record>(&self, key: &VerifyingKey) -> Result<R, Invalid> {
        self.check_signature::<R>(key)?;
        self.unverified()
    }
}

/// Whether a chain checks a link's signatures, or skips them for a link that it checked before
/// storing it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signatures {
    Check,
    CheckedBefore,
}

impl Signatures {
    pub(crate) fn check<R: Record>(
        self,
        signed: &Signed,
        key: &VerifyingKey,
    ) -> Result<(), Invalid> {
        match self {
            Self::Check => signed.check_signature::<R>(key),
            Self::CheckedBefore => Ok(()),
        }
    }
}
