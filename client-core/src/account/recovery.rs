//! Changing the account's recovery methods, and keeping a new code until the user has saved it.

use std::{fmt, time::SystemTime};

use heirloom_escrow::RecoveryCode;
use heirloom_protocol::{
    HolderId,
    account::AccountChain,
    wire::{HolderKind, RecoveryRequest, RefusalCode},
};
use zeroize::Zeroizing;

use super::{
    extending::Change,
    methods::{NewMethod, RecoverySecret},
    setup::Fetched,
};
use crate::{
    Client, ErrorKind, Result,
    error::ensure,
    store::{Sql, state},
};

/// A change that a stolen device must not be able to make at once.
#[derive(Clone)]
#[non_exhaustive]
pub enum RecoveryChange {
    /// Makes a code, in place of any earlier one. It is then [`Client::unsaved_code`].
    NewCode,
    /// Sets a passphrase, in place of any earlier one. [`RecoveryChange::set_passphrase`] makes
    /// this.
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
    /// Until then only the earlier secrets work. From then on a new code or passphrase works, even
    /// with no device left. A removal or a deletion happens only when this device next catches up
    /// after that time.
    #[non_exhaustive]
    Pending {
        /// When the wait ends.
        ready_at: SystemTime,
    },
}

impl Sql<'_> {
    /// Before the server hears of the code, so that a crash cannot leave an account with a code
    /// that nobody saw.
    pub(super) fn keep_unsaved(&self, code: &RecoverySecret, holder: HolderId) -> Result<()> {
        let Some(code) = code.as_code() else {
            return Ok(());
        };
        self.set(state::OWN_CODE, &holder)?;
        self.run(
            "INSERT INTO unsaved_codes VALUES (?, ?)",
            &[&holder, &code.expose_secret()],
        )
        .map(drop)
    }
}

impl Client {
    /// A new recovery code that the user has yet to save. The device keeps it until
    /// [`Client::code_was_saved`].
    pub async fn unsaved_code(&self) -> Result<Option<RecoveryCode>> {
        self.read(|tx| {
            let Some(own) = tx.account(tx.me.account)? else {
                return Ok(None);
            };
            let request = tx
                .get(state::REQUEST)?
                .and_then(|request| request.unverified::<RecoveryRequest>().ok());
            let active = own
                .recovery_method(HolderKind::Code)
                .map(|holder| holder.id);
            for holder in active
                .into_iter()
                .chain(request.into_iter().flat_map(|it| it.change.add))
            {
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
        ensure(
            self.unsaved_code().await?.is_none(),
            ErrorKind::NotAllowed,
            advice,
        )
    }

    /// A drill: succeeds if `secret` would restore this account now. It enrols nothing.
    pub async fn check_recovery(&self, secret: &RecoverySecret) -> Result<()> {
        self.complete_request().await?;
        let server = self.0.session.server();
        let unsealed = secret.unseal(&server).await?;
        self.check_is_own(unsealed.account)?;
        let opens_key = match &unsealed.completion {
            Some(_) => unsealed.would_open_current_key(&server).await?,
            None => unsealed.verify(&server).await?.opens_current_key(),
        };
        let advice = "the secret is right, but its copy of the account's key does not open; make a new recovery code";
        ensure(opens_key, ErrorKind::Tampered, advice)
    }

    pub(crate) async fn open_own(&self, secret: &RecoverySecret) -> Result<Fetched> {
        let server = self.0.session.server();
        let unsealed = secret.unseal(&server).await?;
        self.check_is_own(unsealed.account)?;
        let is_pending = unsealed.completion.is_some();
        let (fetched, _) = secret.enter(&server, unsealed).await?;
        if is_pending {
            self.refresh_account().await?;
        }
        Ok(fetched)
    }

    fn check_is_own(&self, account: heirloom_protocol::AccountId) -> Result<()> {
        let advice = "that secret belongs to another account; use this account's own";
        ensure(account == self.account(), ErrorKind::WrongSecret, advice)
    }

    /// Makes a change: at once with a current secret as `proof`, and otherwise after the server's
    /// waiting period.
    ///
    /// Even with proof it waits during the hold after a rollback, and if a passphrase would
    /// overrule the code from a device that a passphrase has only just enrolled.
    pub async fn change_recovery(
        &self,
        change: RecoveryChange,
        proof: Option<&RecoverySecret>,
    ) -> Result<RecoveryOutcome> {
        self.read_log().await?;
        self.refresh_account().await?;
        self.complete_request().await?;
        if proof.is_none() {
            self.check_has_not_asked().await?;
        }
        if matches!(change, RecoveryChange::NewCode) {
            self.check_code_is_saved().await?;
        }
        let name = self.read(|tx| Ok(tx.own()?.name().clone())).await?;
        let (replaced, secret) = match &change {
            RecoveryChange::NewCode => (Some(HolderKind::Code), Some(RecoverySecret::new_code())),
            RecoveryChange::SetPassphrase(typed) => (
                Some(HolderKind::Passphrase),
                Some(RecoverySecret::new_passphrase(&name, typed)?),
            ),
            RecoveryChange::RemovePassphrase => (Some(HolderKind::Passphrase), None),
            RecoveryChange::DeleteAccount => (None, None),
        };
        let signer = match proof {
            Some(proof) => self.open_own(proof).await?.holder,
            None => self.0.me.device.clone(),
        };

        let own = self.read(|tx| tx.own()).await?;
        let current = move |own: &AccountChain| {
            Vec::from_iter(
                replaced
                    .and_then(|kind| own.recovery_method(kind))
                    .map(|it| it.id),
            )
        };
        let mut link = Change {
            remove: current(&own),
            deletes_account: replaced.is_none(),
            ..Change::default()
        };
        if matches!(change, RecoveryChange::RemovePassphrase) {
            ensure(
                !link.remove.is_empty(),
                ErrorKind::NotFound,
                "the account has no passphrase",
            )?;
        }
        if let Some(secret) = &secret {
            self.add_method(&mut link, secret, &own).await?;
        }
        if proof.is_none() && own.has_recovery() {
            return self.open_request(link).await;
        }

        let planned = link.clone();
        let written = self.extend_account((&signer, &self.0.session), move |_, own| {
            let advice = "another device has just changed the same recovery method; look at the status, and try again";
            ensure(current(own) == planned.remove, ErrorKind::Busy, advice).map(|()| Some(planned.clone()))
        });
        match written.await {
            Err(error) if error.is(RefusalCode::MustWait) => return self.open_request(link).await,
            outcome => outcome?,
        }
        if link.deletes_account {
            return self
                .erase_with_account()
                .await
                .map(|()| RecoveryOutcome::Done);
        }
        if let Some(secret) = secret {
            secret.prove(&self.0.session.server(), own.id()).await?;
        }
        self.settle().await.map(|()| RecoveryOutcome::Done)
    }

    /// Has `link` add a method that `secret` opens. A code is kept on the device first.
    pub(super) async fn add_method(
        &self,
        link: &mut Change,
        secret: &RecoverySecret,
        own: &AccountChain,
    ) -> Result<()> {
        let new = NewMethod::make(&self.0.session.server(), secret).await?;
        let holder = new.holder.id;
        link.add.push((new.holder.enrolment(own.id()), None));
        link.escrows.push(new.into_escrow(own.id(), own.head()));
        let secret = secret.clone();
        self.write(move |tx| tx.keep_unsaved(&secret, holder)).await
    }
}
