//! Signing a record, and the three ways to read one: verified, unverified, or reloaded from the
//! reader's own storage.
//!
//! Whose key may sign which record is left to `account`, `conversation` and `message`.

use std::ops::Deref;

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
    Escrow: SIGN_ESCROW, limits::ESCROW_BYTES;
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
    Claim: SIGN_CLAIM, limits::BOX_BYTES;
    ClaimOffer: SIGN_CLAIM_OFFER, 2 * limits::BOX_BYTES;
    ShareReceipt: SIGN_SHARE_RECEIPT, limits::ENDORSEMENT_BYTES;
}

/// A record whose signature has been checked, with the bytes that were signed.
///
/// [`Signed::verify`] is the only way to make one. A chain's checks, such as
/// [`AccountChain::check_mark`](crate::account::AccountChain::check_mark), find the right key and
/// call it.
///
/// ```
/// use heirloom_protocol::{Invalid, Record, Verified, crypto::*, wire::Mark};
///
/// let key = SigningKey::new(&Secret::random());
/// let signed = Mark::default().sign(&key);
/// let mark: Verified<Mark> = signed.verify(&key.verifying_key())?;
/// assert_eq!(mark.signed(), &signed);
///
/// let stranger = SigningKey::new(&Secret::random()).verifying_key();
/// assert_eq!(signed.verify::<Mark>(&stranger).err(), Some(Invalid::BadSignature));
/// # Ok::<(), Invalid>(())
/// ```
///
/// It cannot be put together from its parts:
///
/// ```compile_fail,E0451
/// # use heirloom_protocol::{Verified, wire::{Mark, Signed}};
/// fn forge(record: Mark, signed: Signed) -> Verified<Mark> {
///     Verified { record, signed }
/// }
/// ```
///
/// It cannot be decoded:
///
/// ```compile_fail,E0277
/// # use heirloom_protocol::{Verified, wire::{Mark, Signed}};
/// fn forge(signed: Signed) -> Option<Verified<Mark>> {
///     prost::Message::decode(signed.payload).ok()
/// }
/// ```
///
/// And it cannot be changed once it is checked:
///
/// ```compile_fail,E0594
/// # use heirloom_protocol::{Verified, wire::Mark};
/// fn forge(mark: &mut Verified<Mark>) {
///     mark.counter = 1;
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Verified<R> {
    record: R,
    signed: Signed,
}

impl<R> Verified<R> {
    /// The record as it is stored and passed on. The signature does not cover an endorsement.
    pub fn signed(&self) -> &Signed {
        &self.signed
    }
}

impl<R> Deref for Verified<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.record
    }
}

impl Signed {
    /// Checks the signature against `key`, and decodes the record.
    pub fn verify<R: Record>(&self, key: &VerifyingKey) -> Result<Verified<R>, Invalid> {
        self.check_signature::<R>(key)?;
        Ok(Verified {
            record: self.unverified()?,
            signed: self.clone(),
        })
    }

    /// Decodes a record from the caller's own storage, which was verified on the way in.
    pub fn reload<R: Record>(&self) -> Result<R, Invalid> {
        self.unverified()
    }

    /// Decodes what the record claims, without checking the signature: for example, to learn whose
    /// key to check it with.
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

    /// For links and headers, whose own checks return a chain or a `message::Verified`.
    pub(crate) fn check_signature<R: Record>(&self, key: &VerifyingKey) -> Result<(), Invalid> {
        key.verify(R::LABEL, &self.payload, &self.signature)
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
