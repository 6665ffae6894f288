//! The reasons for which a record is refused, and short ways to return one. What to tell the sender
//! or the user is left to the server and the client.

/// Why a record failed its check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Invalid {
    #[error("it is malformed")]
    Malformed,
    #[error("it is in a newer format")]
    NewerFormat,
    #[error("it is larger than the limit")]
    TooLarge,
    #[error("its signature is wrong")]
    BadSignature,
    #[error("it does not follow the link before it")]
    OutOfOrder,
    #[error("it belongs to another account or conversation")]
    WrongPlace,
    #[error("its signer is not a holder of the account")]
    UnknownSigner,
    #[error("its signer had been removed")]
    RemovedSigner,
    #[error("its signer is not a member")]
    NotAMember,
    #[error("only an admin may do that")]
    NotAnAdmin,
    #[error("it changes recovery on a device's word alone")]
    NeedsRelease,
    #[error("it pins a link that the account's chain does not have")]
    UnknownHead,
    #[error("its epoch is unknown or was not current")]
    WrongEpoch,
    #[error("its body is not the one that was signed")]
    WrongBody,
    #[error("it breaks a rule: {0}")]
    Rule(&'static str),
}

pub(crate) fn require(holds: bool, otherwise: Invalid) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(otherwise) }
}

pub(crate) fn rule(holds: bool, rule: &'static str) -> Result<(), Invalid> {
    require(holds, Invalid::Rule(rule))
}

pub(crate) fn known_version(version: u32) -> Result<(), Invalid> {
    require(version <= crate::VERSION, Invalid::NewerFormat)?;
    require(version == crate::VERSION, Invalid::Malformed)
}
