//! Splits a secret into shares, and joins enough of them again.
//!
//! The scheme is Shamir's over GF(256), from `vsss-rs`. Each share is verifiable by a hash that the
//! account's chain publishes. Feldman's commitments would not do here: they give the secret away to
//! whoever can take a discrete logarithm, and every other key in Heirloom is post-quantum.

use std::collections::BTreeMap;

use getrandom::{SysRng, rand_core::UnwrapErr};
use heirloom_protocol::{
    AccountId,
    account::Holder,
    crypto::{Secret, SigningKey},
    labels, limits,
    wire::{HolderKind, ShareSet},
};
use vsss_rs::Gf256;
use zeroize::Zeroizing;

use crate::{
    Error, WrappingKey,
    share::{SHARE_BYTES, Share, Terms},
};

/// What enough shares give. Alone it only starts the wait: the envelope needs the server's part
/// too.
#[derive(Debug)]
pub struct SharedSecret(Share);

/// A new set.
#[derive(Debug)]
#[non_exhaustive]
pub struct Dealt {
    /// Drop it once the envelope is sealed.
    pub secret: SharedSecret,
    /// In the order of their numbers.
    pub shares: Vec<Share>,
    /// What the account's chain publishes.
    pub set: ShareSet,
}

impl SharedSecret {
    /// Makes a secret, and `count` shares of which any `needed` give it back.
    pub fn deal(
        account: AccountId,
        kind: HolderKind,
        needed: usize,
        count: usize,
        wait_seconds: u64,
    ) -> Result<Dealt, Error> {
        if count > limits::SHARES || !(1..=count).contains(&needed) {
            return Err(Error::BadThreshold);
        }
        let secret = Self(Share::with_bytes(Secret::random().expose_secret()));
        let shares: Vec<Share> = if needed == 1 {
            vec![secret.0.clone(); count]
        } else {
            let points = Gf256::split_bytes(needed, count, secret.0.bytes(), UnwrapErr(SysRng));
            // Each point is its number, from 1 on, and then its value.
            Zeroizing::new(points.map_err(|_| Error::BadThreshold)?)
                .iter()
                .map(|point| Share::with_bytes(&point[1..]))
                .collect()
        };

        let terms = Terms {
            account,
            kind,
            needed: needed as u32,
        };
        let commitments = (1..).zip(&shares);
        let set = ShareSet {
            needed: terms.needed,
            wait_seconds,
            claim_key: secret
                .claim_key()
                .verifying_key()
                .as_bytes()
                .to_vec()
                .into(),
            commitments: commitments
                .map(|(number, share)| share.commit(terms, number))
                .collect(),
        };
        Ok(Dealt {
            secret,
            shares,
            set,
        })
    }

    /// Joins shares of `account`'s set. Any that is not the set's, or is repeated, is passed over.
    pub fn join(account: AccountId, set: &Holder, shares: &[Share]) -> Result<Self, Error> {
        let stated = set.shares.as_ref().ok_or(Error::BrokenSet)?;
        let needed = stated.needed as usize;
        let good: BTreeMap<u8, &Share> = shares
            .iter()
            .filter_map(|share| Some((share.number_in(account, set)?, share)))
            .collect();
        if good.len() < needed {
            return Err(Error::TooFewShares);
        }
        let mut points = Zeroizing::new(Vec::with_capacity(needed));
        for (number, share) in good.into_iter().take(needed) {
            points.push([&[number], share.bytes()].concat());
        }
        let bytes = Zeroizing::new(match &points[..] {
            [only] => only[1..=SHARE_BYTES].to_vec(),
            several => Gf256::combine_bytes(several).map_err(|_| Error::BrokenSet)?,
        });
        let secret = Self(Share::with_bytes(&bytes));
        if stated.claim_key != secret.claim_key().verifying_key().as_bytes()[..] {
            return Err(Error::BrokenSet);
        }
        Ok(secret)
    }

    /// Signs a claim, which shows the server and every device that enough shares have met.
    pub fn claim_key(&self) -> SigningKey {
        SigningKey::new(&Secret::derive_from(
            self.0.bytes(),
            labels::KEY_CLAIM_SIGNING,
            &[],
        ))
    }

    /// The key of the set's envelope.
    pub fn wrapping_key(&self, server_part: &Secret) -> WrappingKey {
        let both = Zeroizing::new([self.0.bytes(), server_part.expose_secret()].concat());
        WrappingKey::new(Secret::derive_from(&both, labels::KEY_SHARES_WRAP, &[]))
    }
}
