//! Making a recovery method, and opening one.

use std::sync::Arc;

use heirloom_escrow::{
    Contents, Login, PASSPHRASE_PROFILE, Passphrase, Reading, RecoveryCode, RecoverySeed,
    Registration, WrappingKey,
};
use heirloom_protocol::{
    AccountId, Hash, Name, Record,
    wire::{
        BeginPassphrase, Escrow, FindEscrow, FinishPassphrase, Head, HolderKind, PassphraseRecord,
        Recovery, RefusalCode, RegisterPassphrase, Signed,
    },
};

use super::{completion::Unsealed, setup::Fetched};
use crate::{
    Error, ErrorKind, Result, chats::typed_name, error::ensure, keys::HolderKey, net::Server,
    sync::MOST_CONFLICTS, threads::blocking,
};

/// A recovery code, or a name and a passphrase. Wiped on drop; `Debug` shows none of it.
#[derive(Clone, Debug)]
pub struct RecoverySecret(Arc<Secret>);

#[derive(Debug)]
enum Secret {
    Code {
        code: RecoveryCode,
        repair: Option<String>,
        /// The same text as a passphrase, if it was given as one and needed repair to be a code.
        as_passphrase: Option<RecoverySecret>,
    },
    Passphrase {
        name: Name,
        passphrase: Passphrase,
    },
}

impl RecoverySecret {
    /// Reads a code as typed or pasted, a whole sheet included, and repairs small typos with no
    /// network.
    pub fn code(typed: &str) -> Result<Self> {
        Ok(Self::from_reading(RecoveryCode::read(typed)?, None))
    }

    /// The passphrase of the account called `name`, whatever its shape.
    ///
    /// A recovery code given in its place is taken as a code, and repaired as
    /// [`RecoverySecret::code`] repairs it.
    pub fn passphrase(name: &str, typed: &str) -> Result<Self> {
        let Ok(reading) = RecoveryCode::read(typed) else {
            return Self::only_passphrase(name, typed);
        };
        // Format 1 let a code with a typo be set as a passphrase, and that passphrase must go on
        // working.
        let as_passphrase = match reading.repair {
            Some(_) => Self::only_passphrase(name, typed).ok(),
            None => None,
        };
        Ok(Self::from_reading(reading, as_passphrase))
    }

    /// For one field that takes either a code or the passphrase of the account called `name`.
    ///
    /// Text that is shaped like a code is never tried as a passphrase, where it would count as a
    /// wrong guess.
    pub fn code_or_passphrase(name: &str, typed: &str) -> Result<Self> {
        match RecoveryCode::read(typed) {
            Ok(reading) => Ok(Self::from_reading(reading, None)),
            Err(error) if RecoveryCode::is_resembled_by(typed) => Err(error.into()),
            Err(_) => Self::only_passphrase(name, typed),
        }
    }

    fn from_reading(reading: Reading, as_passphrase: Option<Self>) -> Self {
        let repair = reading.repair.map(|repair| repair.to_string());
        Self(Arc::new(Secret::Code {
            code: reading.code,
            repair,
            as_passphrase,
        }))
    }

    fn only_passphrase(name: &str, typed: &str) -> Result<Self> {
        ensure(
            !typed.trim().is_empty(),
            ErrorKind::WrongSecret,
            "the passphrase is empty; type it, or use the recovery code",
        )?;
        Ok(Self(Arc::new(Secret::Passphrase {
            name: typed_name(name)?,
            passphrase: Passphrase::new(typed)?,
        })))
    }

    /// The typo that was repaired, such as "a wrong symbol in group 3". Tell the user, so that they
    /// correct their copy.
    pub fn repair(&self) -> Option<&str> {
        if let Secret::Code { repair, .. } = &*self.0 {
            repair.as_deref()
        } else {
            None
        }
    }

    pub(super) fn new_code() -> Self {
        Self(Arc::new(Secret::Code {
            code: RecoveryCode::generate(),
            repair: None,
            as_passphrase: None,
        }))
    }

    pub(super) fn new_passphrase(name: &Name, typed: &str) -> Result<Self> {
        let passphrase = Passphrase::new(typed)
            .map_err(|error| Error::new(ErrorKind::TooLarge, error.to_string()))?;
        passphrase.check_strength(name.as_str())?;
        Ok(Self(Arc::new(Secret::Passphrase {
            name: name.clone(),
            passphrase,
        })))
    }

    pub(super) fn as_code(&self) -> Option<&RecoveryCode> {
        if let Secret::Code { code, .. } = &*self.0 {
            Some(code)
        } else {
            None
        }
    }

    pub(super) fn kind(&self) -> HolderKind {
        if self.as_code().is_some() {
            HolderKind::Code
        } else {
            HolderKind::Passphrase
        }
    }

    /// Runs Argon2id off the async threads.
    async fn stretch<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Secret) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let secret = self.0.clone();
        blocking(move || work(&secret)).await
    }

    async fn code_keys(&self) -> Result<(WrappingKey, Hash)> {
        let keys = self.stretch(|secret| match secret {
            Secret::Code { code, .. } => Ok(code.stretch()?),
            Secret::Passphrase { .. } => Err(RefusalCode::WrongSecret.into()),
        });
        keys.await.map(|keys| (keys.wrapping_key, keys.lookup))
    }

    /// Fetches and opens the envelope, and verifies the account's chain against it.
    pub(super) async fn open(&self, server: &Server) -> Result<(Fetched, Signed)> {
        self.enter(server, self.unseal(server).await?).await
    }

    /// Verifies the chain, having first added the holder to it if its wait is over and no device
    /// has done so.
    pub(super) async fn enter(
        &self,
        server: &Server,
        mut unsealed: Unsealed,
    ) -> Result<(Fetched, Signed)> {
        for _ in 0..MOST_CONFLICTS {
            let Some(completion) = &unsealed.completion else {
                return Ok((unsealed.verify(server).await?, unsealed.escrow));
            };
            match unsealed.complete(server, completion).await {
                Err(error) if !error.is(RefusalCode::Conflict) => return Err(error),
                _ => unsealed = self.unseal(server).await?,
            }
        }
        Err(Error::busy())
    }

    /// Fetches and opens the envelope.
    pub(super) async fn unseal(&self, server: &Server) -> Result<Unsealed> {
        let (
            key,
            Recovery {
                escrow,
                state,
                completion,
            },
        ) = match &*self.0 {
            Secret::Code { as_passphrase, .. } => {
                let (key, lookup) = self.code_keys().await?;
                match (
                    server.call(&FindEscrow { lookup }, None).await,
                    as_passphrase,
                ) {
                    (Err(error), Some(passphrase)) if error.is(RefusalCode::WrongSecret) => {
                        return Box::pin(passphrase.unseal(server)).await;
                    }
                    (found, _) => (key, found?),
                }
            }
            Secret::Passphrase { name, passphrase } => {
                self.log_in(server, name, passphrase).await?
            }
        };
        let envelope = escrow
            .unverified::<Escrow>()
            .map_err(|invalid| Error::invalid("the envelope", invalid))?
            .envelope;
        let contents = key.open(&envelope).map_err(|error| match error {
            // The lookup or the exchange has shown the secret to be right.
            heirloom_escrow::Error::WrongSecret => {
                Error::tampered("the server sent an envelope that is not this secret's")
            }
            other => other.into(),
        })?;
        let holder = Arc::new(HolderKey::new(contents.seed.secret(), self.kind()));
        let name = match &*self.0 {
            Secret::Passphrase { name, .. } => Some(name.clone()),
            Secret::Code { .. } => None,
        };
        Ok(Unsealed {
            account: contents.account,
            head: contents.head,
            holder,
            name,
            escrow,
            state,
            completion,
        })
    }

    async fn log_in(
        &self,
        server: &Server,
        name: &Name,
        passphrase: &Passphrase,
    ) -> Result<(WrappingKey, Recovery)> {
        let (login, opaque) = Login::start(passphrase)?;
        let challenge = server
            .call(
                &BeginPassphrase {
                    name: name.to_string(),
                    opaque: opaque.into(),
                },
                None,
            )
            .await;
        let advice = "too many wrong passphrases were tried; wait, or use the recovery code, which is never blocked";
        let challenge = challenge.map_err(|error| {
            error.explain(RefusalCode::TooManyTries, ErrorKind::TooManyTries, advice)
        })?;
        let state = challenge.state.clone();
        let finish = self.stretch(move |secret| match secret {
            Secret::Passphrase { passphrase, .. } => {
                Ok(login.finish(passphrase, challenge.profile, &challenge.opaque)?)
            }
            Secret::Code { .. } => Err(RefusalCode::WrongSecret.into()),
        });
        let (key, proof) = finish.await?;
        Ok((
            key,
            server
                .call(
                    &FinishPassphrase {
                        state,
                        opaque: proof.into(),
                    },
                    None,
                )
                .await?,
        ))
    }

    /// Opens the method as the server stored it. Until this succeeds, nobody is told that it is
    /// set.
    pub(super) async fn prove(&self, server: &Server, account: AccountId) -> Result<()> {
        let unproven = || {
            Error::tampered(
                "the new recovery method does not open as the server stored it, so do not rely on it",
            )
        };
        match self.open(server).await {
            Ok((fetched, _)) if fetched.chain.id() == account => Ok(()),
            Err(error) if error.is_retryable() || error.kind() == ErrorKind::OutOfMemory => {
                Err(error)
            }
            _ => Err(unproven()),
        }
    }
}

/// A recovery method that is not in a chain yet.
pub(super) struct NewMethod {
    pub(super) holder: HolderKey,
    seed: RecoverySeed,
    key: WrappingKey,
    escrow: Escrow,
}

impl NewMethod {
    pub(super) async fn make(server: &Server, secret: &RecoverySecret) -> Result<Self> {
        let (key, escrow) = match &*secret.0 {
            Secret::Code { .. } => {
                let (key, lookup) = secret.code_keys().await?;
                (
                    key,
                    Escrow {
                        lookup: Some(lookup),
                        ..Escrow::default()
                    },
                )
            }
            Secret::Passphrase { name, passphrase } => {
                let (registration, opaque) = Registration::start(passphrase)?;
                let offer = server
                    .call(
                        &RegisterPassphrase {
                            name: name.to_string(),
                            opaque: opaque.into(),
                        },
                        None,
                    )
                    .await?;
                let credential = offer.credential;
                let finish = secret.stretch(move |secret| match secret {
                    Secret::Passphrase { passphrase, .. } => {
                        Ok(registration.finish(passphrase, &offer.opaque)?)
                    }
                    Secret::Code { .. } => Err(RefusalCode::WrongSecret.into()),
                });
                let (key, record) = finish.await?;
                let record = PassphraseRecord {
                    profile: PASSPHRASE_PROFILE,
                    credential,
                    opaque_record: record.into(),
                };
                (
                    key,
                    Escrow {
                        passphrase: Some(record),
                        ..Escrow::default()
                    },
                )
            }
        };
        let seed = RecoverySeed::generate();
        Ok(Self {
            holder: HolderKey::new(seed.secret(), secret.kind()),
            seed,
            key,
            escrow,
        })
    }

    /// Seals the seed into its envelope. It is wiped here, and exists nowhere else.
    pub(super) fn into_escrow(self, account: AccountId, head: Head) -> Signed {
        let envelope = self
            .key
            .seal(&Contents::new(self.seed, account, head))
            .into();
        Escrow {
            account,
            holder: self.holder.id,
            envelope,
            ..self.escrow
        }
        .sign(&self.holder.signing)
    }
}
