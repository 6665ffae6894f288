//! Looking at the account's recovery methods, and changing them.

use std::{fmt, time::SystemTime};

use heirloom_escrow::RecoveryCode;
use heirloom_protocol::{
    HolderId,
    account::AccountChain,
    wire::{HolderKind, RecoveryRequest},
};
use zeroize::Zeroizing;

use super::{
    PendingChange,
    extending::Change,
    methods::{NewMethod, RecoverySecret},
    setup::Fetched,
};
use crate::{
    Client, ErrorKind, Result,
    error::ensure,
    model::time,
    store::{Sql, state},
};

/// How the account can be recovered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecoveryStatus {
    /// When the recovery code was made, if there is one.
    pub code_since: Option<SystemTime>,
    /// When the passphrase was set, if there is one.
    pub passphrase_since: Option<SystemTime>,
    /// Changes that devices have asked for on their word alone.
    pub pending: Vec<PendingChange>,
    /// Wrong passphrases tried, over the account's life.
    pub failed_tries: u32,
}

/// A change that a stolen device must not be able to make at once.
#[derive(Clone)]
#[non_exhaustive]
pub enum RecoveryChange {
    /// Makes a code, in place of any earlier one. It is then [`Client::unsaved_code`].
    NewCode,
    /// Sets a passphrase, in place of any earlier one. [`RecoveryChange::set_passphrase`] makes this.
    #[non_exhaustive]
    SetPassphrase(Zeroizing<String>),
    /// Removes the passphrase.
    RemovePassphrase,
    /// Ends the account for good. Once that is done, this device's database is deleted too.
    DeleteAccount,
}

impl RecoveryChange {
    /// Sets this passphrase.
    pub fn set_passphrase(passphrase: &str) -> Self {
        Self::SetPassphrase(Zeroizing::new(passphrase.into()))
    }
}

impl fmt::Debug for RecoveryChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RecoveryChange(..)")
    }
}

/// Whether a change holds yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecoveryOutcome {
    /// It holds.
    Done,
    /// A [`Client::sync`] on this device after that time completes it. Until then only the earlier secrets work.
    #[non_exhaustive]
    Pending {
        /// When the wait ends.
        ready_at: SystemTime,
    },
}

impl Sql<'_> {
    /// Before the server hears of the code, so that a crash cannot leave an account with a code that nobody saw.
    pub(super) fn keep_unsaved(&self, code: &RecoverySecret, holder: HolderId) -> Result<()> {
        let Some(code) = code.as_code() else { return Ok(()) };
        self.run("INSERT INTO unsaved_codes VALUES (?, ?)", &[&holder, &code.expose_secret()]).map(drop)
    }
}

impl Client {
    /// A new recovery code that the user has yet to save. The device keeps it until [`Client::code_was_saved`].
    pub async fn unsaved_code(&self) -> Result<Option<RecoveryCode>> {
        self.read(|tx| {
            let Some(own) = tx.account(tx.me.account)? else { return Ok(None) };
            let request = tx.get(state::REQUEST)?.and_then(|request| request.unverified::<RecoveryRequest>().ok());
            let active = own.recovery_method(HolderKind::Code).map(|holder| holder.id);
            for holder in active.into_iter().chain(request.into_iter().flat_map(|it| it.change.add)) {
                let sql = "SELECT code FROM unsaved_codes WHERE holder = ?";
                if let Some(code) = tx.one::<Zeroizing<String>>(sql, &[&holder])? {
                    return Ok(RecoveryCode::find_in(&code));
                }
            }
            Ok(None)
        })
        .await
    }

    /// Erases the code from the device, so that whoever steals the device does not get it.
    pub async fn code_was_saved(&self) -> Result<()> {
        self.write(|tx| {
            tx.erased.set(true);
            tx.clear(state::FOUNDING)?;
            tx.run("DELETE FROM unsaved_codes", &[]).map(drop)
        })
        .await
    }

    pub(super) async fn check_code_is_saved(&self) -> Result<()> {
        let advice = "the newest recovery code has not been saved yet; save that first";
        ensure(self.unsaved_code().await?.is_none(), ErrorKind::NotAllowed, advice)
    }

    /// The account's recovery methods and pending changes, as the device last learned them.
    pub async fn recovery_status(&self) -> Result<RecoveryStatus> {
        self.read(|tx| {
            let own = tx.own()?;
            let since =
                |kind| own.recovery_method(kind).map(|holder| time(own.links()[holder.added as usize].created_at));
            Ok(RecoveryStatus {
                code_since: since(HolderKind::Code),
                passphrase_since: since(HolderKind::Passphrase),
                pending: tx.pending_changes()?,
                failed_tries: tx.get(state::FAILED_TRIES)?.unwrap_or(0),
            })
        })
        .await
    }

    /// Fetches the account's devices, recovery methods and pending changes, even if the log says nothing of them.
    pub async fn refresh(&self) -> Result<()> {
        self.refresh_account().await
    }

    /// A drill: succeeds if `secret` would restore this account now. It enrols nothing.
    pub async fn check_recovery(&self, secret: &RecoverySecret) -> Result<()> {
        let fetched = self.open_own(secret).await?;
        let advice = "the secret is right, but its copy of the account's key does not open; make a new recovery code";
        ensure(fetched.opens_current_key(), ErrorKind::Tampered, advice)
    }

    pub(super) async fn open_own(&self, secret: &RecoverySecret) -> Result<Fetched> {
        let (fetched, _) = secret.open(&self.0.session.server()).await?;
        let advice = "that secret belongs to another account; use this account's own";
        ensure(fetched.chain.id() == self.account(), ErrorKind::WrongSecret, advice).map(|()| fetched)
    }

    /// Makes a change: at once with a current secret as `proof`, and otherwise after the server's waiting period.
    pub async fn change_recovery(
        &self,
        change: RecoveryChange,
        proof: Option<&RecoverySecret>,
    ) -> Result<RecoveryOutcome> {
        self.read_log().await?;
        self.refresh_account().await?;
        let (own, server) = (self.read(|tx| tx.own()).await?, self.0.session.server());
        let has_asked = proof.is_none() && self.read(|tx| tx.get(state::REQUEST)).await?.is_some();
        ensure(
            !has_asked,
            ErrorKind::NotAllowed,
            "this device has a change pending already; complete or cancel that first",
        )?;
        if matches!(change, RecoveryChange::NewCode) {
            self.check_code_is_saved().await?;
        }
        let (replaced, secret) = match &change {
            RecoveryChange::NewCode => (Some(HolderKind::Code), Some(RecoverySecret::new_code())),
            RecoveryChange::SetPassphrase(typed) => {
                (Some(HolderKind::Passphrase), Some(RecoverySecret::new_passphrase(own.name(), typed)?))
            }
            RecoveryChange::RemovePassphrase => {
                ensure(
                    own.recovery_method(HolderKind::Passphrase).is_some(),
                    ErrorKind::NotFound,
                    "the account has no passphrase",
                )?;
                (Some(HolderKind::Passphrase), None)
            }
            RecoveryChange::DeleteAccount => (None, None),
        };
        let signer = match proof {
            Some(proof) => self.open_own(proof).await?.holder,
            None => self.0.me.device.clone(),
        };
        let mut link = Change { deletes_account: replaced.is_none(), ..Change::default() };
        if let Some(secret) = secret.clone() {
            let new = NewMethod::make(&server, &secret).await?;
            let holder = new.holder.id;
            link.add.push((new.holder.enrolment(own.id()), None));
            link.escrows.push(new.into_escrow(own.id(), own.head()));
            if secret.as_code().is_some() {
                self.write(move |tx| tx.keep_unsaved(&secret, holder)).await?;
            }
        }
        let current = move |own: &AccountChain| {
            Vec::from_iter(replaced.and_then(|kind| own.recovery_method(kind)).map(|it| it.id))
        };
        link.remove = current(&own);
        if proof.is_none() && own.has_recovery() {
            return self.open_request(link).await.map(|ready_at| RecoveryOutcome::Pending { ready_at });
        }
        self.extend_account((&signer, &self.0.session), move |_, own| {
            let advice = "another device has just changed the same recovery method; look at the status, and try again";
            ensure(current(own) == link.remove, ErrorKind::Busy, advice).map(|()| Some(link.clone()))
        })
        .await?;
        if replaced.is_none() {
            return self.erase().await.map(|()| RecoveryOutcome::Done);
        }
        if let Some(secret) = secret {
            secret.prove(&server, own.id()).await?;
        }
        self.settle().await.map(|()| RecoveryOutcome::Done)
    }
}
