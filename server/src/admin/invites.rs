//! Making, listing and revoking invites. The server has only the hash of each.

use std::{
    num::NonZeroU32,
    time::{Duration, SystemTime},
};

use heirloom_protocol::{Clock, Hash, Micros, crypto, labels};

use super::{Admin, system_time};
use crate::{Error, store::StoredInvite};

/// A later expiry could not be written as a date everywhere, and is as good as none.
const LONGEST_LIFETIME: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// What a new invite allows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InviteTerms {
    /// How long it works, or `None` for ever. Fourteen days, unless changed.
    pub lifetime: Option<Duration>,
    /// How many accounts it makes. One, unless changed.
    pub uses: NonZeroU32,
    /// The operator's own note.
    pub label: Option<String>,
}

impl Default for InviteTerms {
    fn default() -> Self {
        Self {
            lifetime: Some(Duration::from_secs(14 * 24 * 3600)),
            uses: NonZeroU32::MIN,
            label: None,
        }
    }
}

/// An invite that still works.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invite {
    /// Names it to the operator, and lets nobody in.
    pub id: String,
    /// How many more accounts it makes.
    pub uses_left: u32,
    /// When it stops working.
    pub expires_at: Option<SystemTime>,
    /// The operator's own note.
    pub label: Option<String>,
}

/// An invite with its code, which cannot be shown again. `Debug` leaves the code out.
#[non_exhaustive]
pub struct NewInvite {
    /// What the invited person types.
    pub code: String,
    /// What the operator can list.
    pub invite: Invite,
}

impl std::fmt::Debug for NewInvite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.invite.fmt(f)
    }
}

impl Admin {
    /// Makes an invite.
    pub async fn invite(&self, terms: InviteTerms) -> Result<NewInvite, Error> {
        let groups = Vec::from_iter(crypto::random::<16>().chunks(4).map(hex::encode));
        let code = groups.join("-");
        let expiry = |lifetime: Duration| {
            Clock::default().now() + lifetime.min(LONGEST_LIFETIME).as_micros() as Micros
        };
        let stored = StoredInvite {
            hash: invite_hash(&code),
            uses_left: terms.uses.get(),
            expires_at: terms.lifetime.map(expiry),
            label: terms.label,
        };
        self.store.add_invite(&stored).await?;
        Ok(NewInvite {
            code,
            invite: describe(stored),
        })
    }

    /// The invites that still work.
    pub async fn invites(&self) -> Result<Vec<Invite>, Error> {
        let stored = self.store.invites().await?;
        Ok(stored.into_iter().map(describe).collect())
    }

    /// Ends the invite with this id, or with this code. The accounts that it made stay.
    pub async fn revoke_invite(&self, typed: &str) -> Result<Invite, Error> {
        let is_meant = |invite: &StoredInvite| {
            id_of(invite.hash).eq_ignore_ascii_case(typed.trim())
                || invite.hash == invite_hash(typed)
        };
        let stored = self.store.invites().await?.into_iter().find(is_meant);
        let stored = stored.ok_or(Error::NoSuchInvite)?;
        self.store.remove_invite(stored.hash).await?;
        Ok(describe(stored))
    }
}

fn id_of(hash: Hash) -> String {
    format!("{hash:.12}")
}

fn describe(stored: StoredInvite) -> Invite {
    Invite {
        id: id_of(stored.hash),
        uses_left: stored.uses_left,
        expires_at: stored.expires_at.map(system_time),
        label: stored.label,
    }
}

/// Case, spaces and dashes do not matter.
pub(crate) fn invite_hash(typed: &str) -> Hash {
    let symbols: Vec<_> = typed
        .bytes()
        .filter(u8::is_ascii_alphanumeric)
        .map(|it| it.to_ascii_lowercase())
        .collect();
    crypto::hash(labels::HASH_INVITE, &[&symbols])
}
