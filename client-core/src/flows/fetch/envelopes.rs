//! Fetches and opens the envelope of a recovery secret, and makes the envelope of a new one. The
//! cryptography is left to `heirloom-escrow`.
//!
//! None of this needs a device, or a token.

use std::sync::Arc;

use heirloom_escrow::{
    Contents, Login, PASSPHRASE_PROFILE, Passphrase, RecoverySeed, Registration, WrappingKey,
};
use heirloom_protocol::{
    AccountId, Hash, Name, Record,
    wire::{
        BeginPassphrase, Escrow, FindEscrow, FinishPassphrase, Head, HolderKind, PassphraseRecord,
        Recovery, RefusalCode, RegisterPassphrase, Signed,
    },
};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::fetch::{completion::Unsealed, holder_access::HolderAccess},
    keys::HolderKey,
    model::{RecoverySecret, SecretForm},
    platform::tasks::blocking,
    remote::retry,
    remote::server::Server,
};

/// Fetches and opens the envelope.
pub(crate) async fn unseal(server: &Server, secret: &RecoverySecret) -> Result<Unsealed> {
    let outcome = unseal_as_given(server, secret).await;
    if outcome
        .as_ref()
        .is_err_and(|error| error.is(RefusalCode::WrongSecret))
        && let SecretForm::Code {
            as_passphrase: Some(passphrase),
            ..
        } = &*secret.0
    {
        return unseal_as_given(server, passphrase).await;
    }
    outcome
}

/// Verifies the account's chain against an opened envelope. A holder whose delay is over, and that
/// no device has added, first adds itself.
///
/// Returns the escrow too, for the device to store.
pub(crate) async fn enter(
    server: &Server,
    secret: &RecoverySecret,
    unsealed: Unsealed,
) -> Result<(HolderAccess, Signed)> {
    if let Some(entered) = try_to_enter(server, unsealed).await? {
        return Ok(entered);
    }
    retry::until_settled(|| async { try_to_enter(server, unseal(server, secret).await?).await })
        .await
}

/// Returns `None` if the chain has changed, because this holder has added itself or another was
/// faster. The envelope then has to be fetched again.
async fn try_to_enter(
    server: &Server,
    unsealed: Unsealed,
) -> Result<Option<(HolderAccess, Signed)>> {
    let Some(completion) = &unsealed.completion else {
        return Ok(Some((unsealed.verify(server).await?, unsealed.escrow)));
    };
    match unsealed.complete(server, completion).await {
        Err(error) if !error.is(RefusalCode::Conflict) => Err(error),
        _ => Ok(None),
    }
}

/// [`unseal`], and then [`enter`].
pub(crate) async fn open(
    server: &Server,
    secret: &RecoverySecret,
) -> Result<(HolderAccess, Signed)> {
    enter(server, secret, unseal(server, secret).await?).await
}

/// Opens a new method as the server stored it. Until this succeeds, nobody is told that it is set.
pub(crate) async fn prove(
    server: &Server,
    secret: &RecoverySecret,
    account: AccountId,
) -> Result<()> {
    match open(server, secret).await {
        Ok((access, _)) if access.chain.id() == account => Ok(()),
        Err(error) if error.is_retryable() || error.kind() == ErrorKind::OutOfMemory => Err(error),
        _ => Err(Error::tampered(
            "the new recovery method does not open as the server stored it, so do not rely on it",
        )),
    }
}

async fn unseal_as_given(server: &Server, secret: &RecoverySecret) -> Result<Unsealed> {
    let (key, found, name) = match &*secret.0 {
        SecretForm::Code { .. } => {
            let (key, lookup) = stretch_code(secret).await?;
            (key, server.call(&FindEscrow { lookup }, None).await?, None)
        }
        SecretForm::Passphrase { name, passphrase } => {
            let (key, found) = log_in(server, secret, name, passphrase).await?;
            (key, found, Some(name.clone()))
        }
    };
    unseal_found(&key, secret.kind(), name, found)
}

/// Opens the envelope that the server has released to a claim, and verifies the chain against it.
pub(crate) async fn open_released(
    server: &Server,
    key: &WrappingKey,
    kind: HolderKind,
    name: Name,
    found: Recovery,
) -> Result<HolderAccess> {
    unseal_found(key, kind, Some(name), found)?
        .verify(server)
        .await
}

fn unseal_found(
    key: &WrappingKey,
    kind: HolderKind,
    name: Option<Name>,
    found: Recovery,
) -> Result<Unsealed> {
    let escrow = found
        .escrow
        .unverified::<Escrow>()
        .map_err(|invalid| Error::invalid("the envelope", invalid))?;
    let contents = key.open(&escrow.envelope).map_err(|error| match error {
        // The lookup, the exchange or the commitments have shown the secret to be right.
        heirloom_escrow::Error::WrongSecret => {
            Error::tampered("the server sent an envelope that is not this secret's")
        }
        other => other.into(),
    })?;
    Ok(Unsealed {
        account: contents.account,
        head: contents.head,
        holder: Arc::new(HolderKey::new(contents.seed.secret(), kind)),
        name,
        escrow: found.escrow,
        state: found.state,
        completion: found.completion,
    })
}

/// Returns the key of the code's envelope, and the hash by which the server finds it. Argon2id runs
/// off the async threads.
async fn stretch_code(secret: &RecoverySecret) -> Result<(WrappingKey, Hash)> {
    let secret = secret.clone();
    blocking(move || {
        let keys = secret
            .as_code()
            .ok_or(RefusalCode::WrongSecret)?
            .stretch()?;
        Ok((keys.wrapping_key, keys.lookup))
    })
    .await
}

/// The OPAQUE exchange. `name` and `passphrase` are those of `secret`.
async fn log_in(
    server: &Server,
    secret: &RecoverySecret,
    name: &Name,
    passphrase: &Passphrase,
) -> Result<(WrappingKey, Recovery)> {
    let (login, opaque) = Login::start(passphrase)?;
    let begin = BeginPassphrase {
        name: name.to_string(),
        opaque: opaque.into(),
    };
    let advice = "too many wrong passphrases were tried; wait, or use the recovery code, which is \
                  never blocked";
    let challenge = server.call(&begin, None).await.map_err(|error| {
        error.explain(RefusalCode::TooManyTries, ErrorKind::TooManyTries, advice)
    })?;
    let secret = secret.clone();
    let (key, proof) = blocking(move || {
        let passphrase = secret.as_passphrase().ok_or(RefusalCode::WrongSecret)?;
        Ok(login.finish(passphrase, challenge.profile, &challenge.opaque)?)
    })
    .await?;
    let finish = FinishPassphrase {
        state: challenge.state,
        opaque: proof.into(),
    };
    Ok((key, server.call(&finish, None).await?))
}

/// A recovery method that is not in a chain yet.
pub(crate) struct NewMethod {
    pub(crate) holder: HolderKey,
    seed: RecoverySeed,
    key: WrappingKey,
    escrow: Escrow,
}

impl NewMethod {
    pub(crate) async fn make(server: &Server, secret: &RecoverySecret) -> Result<Self> {
        let mut escrow = Escrow::default();
        let key = match &*secret.0 {
            SecretForm::Code { .. } => {
                let (key, lookup) = stretch_code(secret).await?;
                escrow.lookup = Some(lookup);
                key
            }
            SecretForm::Passphrase { name, passphrase } => {
                let (registration, opaque) = Registration::start(passphrase)?;
                let begin = RegisterPassphrase {
                    name: name.to_string(),
                    opaque: opaque.into(),
                };
                let offer = server.call(&begin, None).await?;
                let secret = secret.clone();
                let (key, record) = blocking(move || {
                    let passphrase = secret.as_passphrase().ok_or(RefusalCode::WrongSecret)?;
                    Ok(registration.finish(passphrase, &offer.opaque)?)
                })
                .await?;
                escrow.passphrase = Some(PassphraseRecord {
                    profile: PASSPHRASE_PROFILE,
                    credential: offer.credential,
                    opaque_record: record.into(),
                });
                key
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

    /// Seals the seed into its envelope. The seed is wiped here, and exists nowhere else.
    pub(crate) fn into_escrow(self, account: AccountId, head: Head) -> Signed {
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
