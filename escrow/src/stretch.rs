//! Argon2id, at costs that are compiled in and never taken from a server.

use argon2::{Algorithm, Argon2, Block, Params, Version};
use heirloom_protocol::crypto::Secret;
use zeroize::Zeroizing;

use crate::Error;

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    mebibytes: u32,
    passes: u32,
    lanes: u32,
}

/// A code has 160 random bits, so its cost is only a margin, and low enough for any device.
pub(crate) const CODE: Cost = Cost {
    mebibytes: 19,
    passes: 2,
    lanes: 1,
};
pub(crate) const PASSPHRASE: Cost = Cost {
    mebibytes: 128,
    passes: 4,
    lanes: 4,
};

impl Cost {
    pub(crate) fn key(self, secret: &[u8], salt: &[u8]) -> Result<Secret, Error> {
        let mut outcome = Ok(());
        let key = Secret::filled(|key| outcome = self.stretch(secret, salt, key));
        outcome.map(|()| key)
    }

    pub(crate) fn stretch(
        self,
        secret: &[u8],
        salt: &[u8],
        output: &mut [u8],
    ) -> Result<(), Error> {
        let params = Params::new(self.mebibytes << 10, self.passes, self.lanes, None)
            .expect("the costs are valid");
        // Reserved here, so that too little memory is an error and not an abort.
        let mut memory = Zeroizing::new(Vec::new());
        memory
            .try_reserve_exact(params.block_count())
            .map_err(|_| self.out_of_memory())?;
        memory.resize(params.block_count(), Block::default());
        Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
            .hash_password_into_with_memory(secret, salt, output, &mut memory[..])
            .map_err(|_| Error::TooLong)
    }

    pub(crate) fn out_of_memory(self) -> Error {
        Error::OutOfMemory {
            mebibytes: self.mebibytes,
        }
    }
}
