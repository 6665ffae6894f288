//! The client's half of OPAQUE (RFC 9807), whose export key wraps the envelope.
//!
//! The server's half, and the count of tries, are in `heirloom-server`.

use heirloom_protocol::{crypto::Secret, labels};
use opaque_ke::{
    CipherSuite, ClientLogin, ClientLoginFinishParameters, ClientRegistration, CredentialResponse,
    Identifiers, RegistrationResponse, Ristretto255, TripleDh,
    errors::{InternalError, ProtocolError},
    generic_array::{ArrayLength, GenericArray},
    ksf::Ksf,
};
use rand_core_06::OsRng;
use zeroize::Zeroize;

use crate::{Error, Passphrase, WrappingKey, stretch};

/// The number of the only cost profile: Argon2id with 128 MiB, 4 passes and 4 lanes.
pub const PASSPHRASE_PROFILE: u32 = 1;

struct Suite;

impl CipherSuite for Suite {
    type OprfCs = Ristretto255;
    type KeyExchange = TripleDh<Ristretto255, sha2_010::Sha512>;
    type Ksf = ProfileOne;
}

#[derive(Default)]
struct ProfileOne;

impl Ksf for ProfileOne {
    fn hash<L: ArrayLength<u8>>(
        &self,
        mut input: GenericArray<u8, L>,
    ) -> Result<GenericArray<u8, L>, InternalError> {
        let mut output = GenericArray::default();
        // The input is already salted, by the server's OPRF key for this record.
        let outcome =
            stretch::PASSPHRASE.stretch(&input, labels::SALT_PASSPHRASE.as_bytes(), &mut output);
        input.as_mut_slice().zeroize();
        outcome
            .map(|()| output)
            .map_err(|_| InternalError::KsfError)
    }
}

/// Setting a passphrase, between the request and the server's answer.
pub struct Registration(ClientRegistration<Suite>);

impl Registration {
    /// Returns the request for the server.
    pub fn start(passphrase: &Passphrase) -> Result<(Self, Vec<u8>), Error> {
        let started =
            ClientRegistration::start(&mut OsRng, passphrase.expose_secret()).map_err(explain)?;
        Ok((Self(started.state), started.message.serialize().to_vec()))
    }

    /// Runs Argon2id. Returns the wrapping key, and the record for the server to keep.
    pub fn finish(
        self,
        passphrase: &Passphrase,
        answer: &[u8],
    ) -> Result<(WrappingKey, Vec<u8>), Error> {
        let answer = RegistrationResponse::deserialize(answer).map_err(explain)?;
        let finished = self.0.finish(
            &mut OsRng,
            passphrase.expose_secret(),
            answer,
            Default::default(),
        );
        let mut finished = finished.map_err(explain)?;
        Ok((
            wrapping_key(&mut finished.export_key),
            finished.message.serialize().to_vec(),
        ))
    }
}

/// One try of a passphrase, between the request and the server's answer.
pub struct Login(ClientLogin<Suite>);

impl Login {
    /// Returns the request for the server.
    pub fn start(passphrase: &Passphrase) -> Result<(Self, Vec<u8>), Error> {
        let started =
            ClientLogin::start(&mut OsRng, passphrase.expose_secret()).map_err(explain)?;
        Ok((Self(started.state), started.message.serialize().to_vec()))
    }

    /// Runs Argon2id. Returns the wrapping key, and the proof that gets the envelope from the
    /// server.
    ///
    /// The server names a `profile`; it never supplies costs.
    pub fn finish(
        self,
        passphrase: &Passphrase,
        profile: u32,
        answer: &[u8],
    ) -> Result<(WrappingKey, Vec<u8>), Error> {
        if profile != PASSPHRASE_PROFILE {
            return Err(if profile > PASSPHRASE_PROFILE {
                Error::UnknownFormat
            } else {
                Error::BadExchange
            });
        }
        let answer = CredentialResponse::deserialize(answer).map_err(explain)?;
        let parameters = ClientLoginFinishParameters::new(
            Some(labels::OPAQUE_CONTEXT.as_bytes()),
            Identifiers::default(),
            None,
        );
        let mut finished = self
            .0
            .finish(&mut OsRng, passphrase.expose_secret(), answer, parameters)
            .map_err(explain)?;
        finished.session_key.as_mut_slice().zeroize();
        Ok((
            wrapping_key(&mut finished.export_key),
            finished.message.serialize().to_vec(),
        ))
    }
}

fn wrapping_key(export_key: &mut [u8]) -> WrappingKey {
    let key = WrappingKey::new(Secret::derive_from(
        export_key,
        labels::KEY_PASSPHRASE_WRAP,
        &[],
    ));
    export_key.zeroize();
    key
}

fn explain(error: ProtocolError) -> Error {
    match error {
        ProtocolError::InvalidLoginError => Error::WrongSecret,
        ProtocolError::LibraryError(InternalError::KsfError) => stretch::PASSPHRASE.out_of_memory(),
        _ => Error::BadExchange,
    }
}
