/// Why a secret was refused. No variant holds any part of one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Nothing in the text has a recovery code's length.
    #[error(
        "that is not a recovery code: it has {symbols} letters and digits, and a code has 40, in 8 groups of 5"
    )]
    NotACode {
        /// How many letters and digits the text has.
        symbols: usize,
    },
    /// The text is long enough, and nothing in it looks like a recovery code.
    #[error(
        "there is no recovery code in this file or text; give the sheet, whose code has 8 groups of 5"
    )]
    NoCode,
    /// The code fails its check, beyond what can be repaired.
    #[error(
        "the recovery code has more typos than can be repaired; compare it with your sheet, group by group"
    )]
    Mistyped,
    /// A share was given in place of a recovery code.
    #[error(
        "that is a share sheet, not a recovery code; it works with other shares, in a restore through guardians or as an heir"
    )]
    ShareForCode,
    /// A recovery code was given in place of a share.
    #[error(
        "that is a recovery code, not a share; it restores the account by itself, with no wait, so use it in an ordinary restore"
    )]
    CodeForShare,
    /// Nothing in the text looks like a share.
    #[error(
        "there is no share in this file or text; give the sheet, whose share has 8 groups of 5"
    )]
    NoShare,
    /// The share fails its check, beyond what can be repaired.
    #[error(
        "the share has more typos than can be repaired; compare it with its sheet, group by group"
    )]
    MistypedShare,
    /// The numbers of shares are not those of any set.
    #[error("a set has 1 to 10 shares, and needs at least one and at most all of them")]
    BadThreshold,
    /// There are fewer different shares of the set than it needs.
    #[error("those are too few shares; add more of the same set")]
    TooFewShares,
    /// Each share is the set's own, and together they do not give its secret.
    #[error("the shares do not fit together, although each is the set's; use another way back")]
    BrokenSet,
    /// The link code of `device link` was given to a guardian.
    #[error(
        "that link code is for linking one's own device; ask for the one that a restore through guardians or as an heir shows"
    )]
    LinkCodeForClaim,
    /// The link code of a restore with shares was given to link a device.
    #[error(
        "that link code is from a restore through guardians or as an heir; approve it as a guardian"
    )]
    ClaimCodeForLink,
    /// The text is not a link code.
    #[error(
        "that is not a link code, or it has a typo; compare it with the 6 groups of 5 that the new \
         device shows"
    )]
    NotALinkCode,
    /// The text is longer than any secret or sheet.
    #[error(
        "that text is too long to be a passphrase or a recovery sheet; check that it is the right file"
    )]
    TooLong,
    /// The passphrase is easy to guess.
    #[error("that passphrase is too easy to guess. {advice}")]
    Weak {
        /// How to make a better one.
        advice: String,
    },
    /// A new passphrase or password has characters that nobody could type again.
    #[error(
        "that passphrase has NUL or other control characters, which nobody could type; its file may be UTF-16 with no byte order mark, so save it as UTF-8"
    )]
    NotTypable,
    /// A recovery code was offered as a new passphrase.
    #[error(
        "that is a recovery code, not a passphrase; keep the code apart and choose four or more unrelated words"
    )]
    IsACode,
    /// The secret does not open what the server holds.
    #[error("that secret does not open this account; check it and try again")]
    WrongSecret,
    /// The secret is right, and the envelope is not as it was sealed.
    #[error(
        "the secret is right, but the server's envelope is damaged; try another recovery method or device"
    )]
    DamagedEnvelope,
    /// The envelope or the cost profile is not one that this version knows.
    #[error(
        "that needs a format or a passphrase cost that this version does not know; update Heirloom"
    )]
    UnknownFormat,
    /// The server's half of the passphrase exchange is malformed.
    #[error("the server's answer in the passphrase exchange is malformed; use the recovery code")]
    BadExchange,
    /// Argon2id could not get its memory.
    #[error(
        "this needs {mebibytes} MiB of free memory; close other programs, or use the recovery code, which needs 19"
    )]
    OutOfMemory {
        /// How much it asked for.
        mebibytes: u32,
    },
}
