//! One share: 160 bits that are written like a recovery code, and checked against their set.
//! Making shares and joining them is left to `sharing`.

use std::fmt;

use heirloom_protocol::{
    AccountId, Hash,
    account::{Holder, share_locator},
    crypto::{self, Secret},
    labels,
    wire::{HolderKind, ShareCommitment},
};
use zeroize::Zeroizing;

use crate::{
    Error, Repair, base32,
    code::{DATA, SheetKind},
    reading,
};

pub(crate) const SHARE_BYTES: usize = 20;

/// A share. It does not say whose it is, or its number: its set's commitments do. Wiped on drop;
/// `Debug` shows none of it.
pub struct Share(Secret);

/// A share as it was read.
#[derive(Debug)]
#[non_exhaustive]
pub struct ShareReading {
    /// The right share.
    pub share: Share,
    /// What had to be repaired. Tell the user, so that they correct their copy.
    pub repair: Option<Repair>,
}

/// All that a commitment binds a share to, besides its number.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) account: AccountId,
    pub(crate) kind: HolderKind,
    pub(crate) needed: u32,
}

impl Share {
    pub(crate) fn with_bytes(bytes: &[u8]) -> Self {
        Self(Secret::filled(|padded| {
            padded[..SHARE_BYTES].copy_from_slice(&bytes[..SHARE_BYTES]);
        }))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0.expose_secret()[..SHARE_BYTES]
    }

    /// Reads a share as [`crate::RecoveryCode::read`] reads a code, with the same repairs.
    pub fn read(text: &str) -> Result<ShareReading, Error> {
        let (symbols, repair) = reading::read(SheetKind::Share, text)?;
        let share = Self::with_bytes(&base32::to_bytes(&symbols[..DATA]));
        Ok(ShareReading { share, repair })
    }

    /// The share in 8 groups of 5, to print.
    pub fn expose_secret(&self) -> Zeroizing<String> {
        let data = Zeroizing::new(base32::leading_symbols::<DATA>(self.0.expose_secret()));
        let check = SheetKind::Share.check(&data[..]);
        base32::spell(&Zeroizing::new([&data[..], &check].concat()))
    }

    /// The share and then zeros, which is what a box holds.
    pub fn padded(&self) -> &Secret {
        &self.0
    }

    /// The share that a box held.
    pub fn from_padded(padded: &Secret) -> Self {
        Self::with_bytes(padded.expose_secret())
    }

    /// Shows the server that the caller has a share of some set, and gives none of it away.
    pub fn lookup(&self) -> Hash {
        self.derive_public(labels::KEY_SHARE_LOOKUP, &[])
    }

    /// Its number in `account`'s set, counting from 1, if it is one of that set's shares.
    pub fn number_in(&self, account: AccountId, set: &Holder) -> Option<u8> {
        let shares = set.shares.as_ref()?;
        let terms = Terms {
            account,
            kind: set.kind,
            needed: shares.needed,
        };
        let mut numbered = (1..=u8::MAX).zip(&shares.commitments);
        let (number, _) =
            numbered.find(|(number, stated)| self.commit(terms, *number) == **stated)?;
        Some(number)
    }

    pub(crate) fn commit(&self, terms: Terms, number: u8) -> ShareCommitment {
        let context = [
            terms.account.as_ref(),
            &(terms.kind as u32).to_be_bytes(),
            &terms.needed.to_be_bytes(),
            &u32::from(number).to_be_bytes(),
        ];
        ShareCommitment {
            locator: share_locator(self.lookup()).to_vec().into(),
            commitment: self.derive_public(labels::KEY_SHARE_COMMITMENT, &context),
        }
    }

    fn derive_public(&self, label: labels::Label, context: &[&[u8]]) -> Hash {
        Hash::from_bytes(*Secret::derive_from(self.bytes(), label, context).expose_secret())
    }
}

impl Clone for Share {
    fn clone(&self) -> Self {
        Self::with_bytes(self.bytes())
    }
}

impl PartialEq for Share {
    fn eq(&self, other: &Self) -> bool {
        crypto::same(self.bytes(), other.bytes())
    }
}

impl fmt::Debug for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Share(..)")
    }
}
