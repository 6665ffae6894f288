//! Guardians and heirs, as the account's owner and a guardian see them. Using shares is in `claim`.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use heirloom_protocol::wire::HolderKind;
use zeroize::Zeroizing;

use crate::model::contact::Person;

/// What a set of shares is for. An account has at most one set of each role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ShareRole {
    /// Enough of them give the account back to its owner.
    Guardians,
    /// Enough of them let someone read and export the account's history, and never write.
    Heir,
}

impl ShareRole {
    /// `guardians` or `heir`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Guardians => "guardians",
            Self::Heir => "heir",
        }
    }

    pub(crate) fn kind(self) -> HolderKind {
        match self {
            Self::Guardians => HolderKind::Guardians,
            Self::Heir => HolderKind::Heir,
        }
    }

    /// The role of a set, or of the set that lets this kind of holder in.
    pub(crate) fn of(kind: HolderKind) -> Self {
        match kind {
            HolderKind::Heir | HolderKind::Reader => Self::Heir,
            _ => Self::Guardians,
        }
    }
}

/// A set to make. It has a share for each guardian and for each sheet, and ten at most.
#[derive(Clone, Debug)]
#[must_use]
pub struct NewShareSet {
    pub(crate) role: ShareRole,
    pub(crate) needed: usize,
    pub(crate) guardians: Vec<String>,
    pub(crate) sheets: usize,
    pub(crate) wait: Option<Duration>,
}

impl NewShareSet {
    /// A set of which any `needed` shares start the wait. With 1, warn the user that one person
    /// alone can.
    pub fn new(role: ShareRole, needed: usize) -> Self {
        Self {
            role,
            needed,
            guardians: Vec::new(),
            sheets: 0,
            wait: None,
        }
    }

    /// With a share for the account of this name.
    pub fn guardian(mut self, name: &str) -> Self {
        self.guardians.push(name.into());
        self
    }

    /// With this many shares to print. They are then [`Client::unsaved_sheets`].
    pub fn sheets(self, sheets: usize) -> Self {
        Self { sheets, ..self }
    }

    /// With a wait of its own, from the server's recovery delay up to a year. By default guardians
    /// wait for that delay, and an heir four times as long.
    pub fn wait(self, wait: Duration) -> Self {
        Self {
            wait: Some(wait),
            ..self
        }
    }
}

/// One of this account's sets.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShareSet {
    /// What it is for.
    pub role: ShareRole,
    /// When it was made.
    pub since: SystemTime,
    /// How many shares start the wait.
    pub needed: usize,
    /// The accounts that were given a share.
    pub guardians: Vec<Guardian>,
    /// How many shares were printed. Nobody can tell whether those still exist. An heir's reader is
    /// not told of the guardians, so there this counts their shares too.
    pub sheets: usize,
    /// How long a claim waits.
    pub wait: Duration,
    /// When one of its sheets last passed [`Client::check_share`].
    pub tried_at: Option<SystemTime>,
}

impl ShareSet {
    /// Whether enough shares are on sheets, or with guardians who have confirmed them.
    pub fn has_enough(&self) -> bool {
        let holding = self.guardians.iter();
        self.sheets
            + holding
                .filter(|it| it.state == GuardianState::Holds)
                .count()
            >= self.needed
    }

    /// Whether too few are left even if every guardian who has yet to confirm does.
    pub fn is_short(&self) -> bool {
        let possible = self.guardians.iter().filter(|it| !it.state.is_lost());
        self.sheets + possible.count() < self.needed
    }
}

/// An account that was given one of this account's shares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Guardian {
    /// Who.
    pub person: Person,
    /// Whether they hold it.
    pub state: GuardianState,
    /// When one of their devices last said so. A device that is in use repeats it every month.
    pub answered_at: Option<SystemTime>,
}

/// Whether a guardian holds their share. Each answer is signed by one of the guardian's devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GuardianState {
    /// One of their devices has opened and checked it.
    Holds,
    /// None of their devices has answered yet.
    Unconfirmed,
    /// They do not want to be a guardian.
    Declined,
    /// Their device cannot open it.
    CannotOpen,
    /// They have deleted their account, or an heir reads it.
    Gone,
}

impl GuardianState {
    /// A name that never changes.
    pub fn code(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Unconfirmed => "unconfirmed",
            Self::Declined => "declined",
            Self::CannotOpen => "cannot_open",
            Self::Gone => "gone",
        }
    }

    /// Words that follow the guardian's name.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Holds => "holds their share",
            Self::Unconfirmed => "has not confirmed their share yet",
            Self::Declined => "has declined",
            Self::CannotOpen => "cannot open their share",
            Self::Gone => "has deleted their account, or left it to an heir",
        }
    }

    pub(crate) fn is_lost(self) -> bool {
        !matches!(self, Self::Holds | Self::Unconfirmed)
    }
}

/// A share to print. `Debug` shows none of it.
#[derive(Clone)]
#[non_exhaustive]
pub struct ShareSheet {
    /// What its set is for.
    pub role: ShareRole,
    /// The share, in 8 groups of 5.
    pub share: Zeroizing<String>,
    /// Its number, from 1.
    pub number: usize,
    /// How many shares the set has, the guardians' included.
    pub count: usize,
    /// How many of them start the wait.
    pub needed: usize,
    /// How long a claim waits.
    pub wait: Duration,
    /// When the set was made, by which a newer sheet is told from an older one.
    pub since: SystemTime,
    /// When the set can be completed, if it is pending.
    pub pending_until: Option<SystemTime>,
}

impl fmt::Debug for ShareSheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ShareSheet(..)")
    }
}

/// A share that this account holds for someone else.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeldShare {
    /// Whose it is.
    pub owner: Person,
    /// What its set is for.
    pub role: ShareRole,
    /// When the set was made.
    pub since: SystemTime,
    /// How many shares start the wait.
    pub needed: usize,
    /// How many shares the set has.
    pub count: usize,
    /// Whether it opens on this device. If not, its owner is told to make a new set.
    pub opens: bool,
}
