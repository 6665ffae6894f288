//! A recovery code or passphrase as the user typed it. Opening an envelope with it is left to
//! `flows::fetch::envelopes`.

use std::sync::Arc;

use heirloom_escrow::{Passphrase, Reading, RecoveryCode};
use heirloom_protocol::{Name, wire::HolderKind};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    model::references::typed_name,
};

/// A recovery code, or a name and a passphrase. Wiped on drop; `Debug` shows none of it.
#[derive(Clone, Debug)]
pub struct RecoverySecret(pub(crate) Arc<SecretForm>);

#[derive(Debug)]
pub(crate) enum SecretForm {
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

    /// The typo that was repaired, such as "a wrong symbol in group 3". Tell the user, so that they
    /// correct their copy.
    pub fn repair(&self) -> Option<&str> {
        match &*self.0 {
            SecretForm::Code { repair, .. } => repair.as_deref(),
            SecretForm::Passphrase { .. } => None,
        }
    }

    fn from_reading(reading: Reading, as_passphrase: Option<Self>) -> Self {
        let repair = reading.repair.map(|repair| repair.to_string());
        Self(Arc::new(SecretForm::Code {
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
        Ok(Self(Arc::new(SecretForm::Passphrase {
            name: typed_name(name)?,
            passphrase: Passphrase::new(typed)?,
        })))
    }

    pub(crate) fn new_code() -> Self {
        Self(Arc::new(SecretForm::Code {
            code: RecoveryCode::generate(),
            repair: None,
            as_passphrase: None,
        }))
    }

    /// A passphrase that is about to be set, and so has to be strong.
    pub(crate) fn new_passphrase(name: &Name, typed: &str) -> Result<Self> {
        let passphrase = Passphrase::new(typed)
            .map_err(|error| Error::new(ErrorKind::TooLarge, error.to_string()))?;
        passphrase.check_strength(name.as_str())?;
        Ok(Self(Arc::new(SecretForm::Passphrase {
            name: name.clone(),
            passphrase,
        })))
    }

    pub(crate) fn as_code(&self) -> Option<&RecoveryCode> {
        match &*self.0 {
            SecretForm::Code { code, .. } => Some(code),
            SecretForm::Passphrase { .. } => None,
        }
    }

    pub(crate) fn as_passphrase(&self) -> Option<&Passphrase> {
        match &*self.0 {
            SecretForm::Code { .. } => None,
            SecretForm::Passphrase { passphrase, .. } => Some(passphrase),
        }
    }

    pub(crate) fn kind(&self) -> HolderKind {
        match &*self.0 {
            SecretForm::Code { .. } => HolderKind::Code,
            SecretForm::Passphrase { .. } => HolderKind::Passphrase,
        }
    }
}
