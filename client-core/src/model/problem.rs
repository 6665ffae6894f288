//! What can be wrong with the server's copy, and the notices that the account's owner gets.

use std::{fmt, ops::RangeInclusive, time::SystemTime};

use heirloom_protocol::ConversationId;

use crate::codes::codes;

codes! {
    /// How the server's copy falls short.
    ProblemKind {
        Missing = "missing": "The server does not have it, or holds it back.",
        Withheld = "withheld": "Its body is gone, and its author did not delete it.",
        Altered = "altered": "It is not what its author signed.",
        Misplaced = "misplaced": "Its author had no right to write it in this place.",
        Garbled = "garbled": "Its author signed something that does not open.",
        NoKey = "no_key": "This account has no good box of its key; another member can supply one.",
        NewerFormat = "newer_format": "A later version of Heirloom wrote it.",
        DamagedFile = "damaged_file": "Its file is gone, or is not what its author signed.",
        Replayed = "replayed": "It repeats an earlier message.",
        Replaced = "replaced": "The server now has another row in its place.",
        BrokenOrder = "broken_order": "It does not follow the row before it.",
        Checkpoint = "checkpoint": "Its author saw other rows before it than the server shows.",
        BadLink = "bad_link": "A change to the chat's members failed its check, and was ignored.",
        ForgedMark = "forged_mark": "A mark or read marker was not its owner's, and was ignored.",
        OmittedChat = "omitted_chat":
            "The account was in this chat, and the server does not list it.",
        OlderChain = "older_chain":
            "The server lacks a change of keys or devices that this device has seen.",
        OlderVault = "older_vault":
            "The server's vault is older than one that this account has used.",
        BrokenRecovery = "broken_recovery":
            "A recovery method of the account does not work; its status says which.",
        DamagedVault = "damaged_vault":
            "The vault does not open; pins, blocks and mutes may be lost.",
    }
}

/// Something damaged or withheld.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// What is wrong.
    pub kind: ProblemKind,
    /// Its chat, unless it concerns the account.
    pub conversation: Option<ConversationId>,
    /// Its rows, unless it concerns the whole.
    pub rows: Option<RangeInclusive<u64>>,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.rows {
            Some(rows) if rows.start() == rows.end() => write!(f, "row {}: ", rows.start())?,
            Some(rows) => write!(f, "rows {} to {}: ", rows.start(), rows.end())?,
            None => {}
        }
        f.write_str(self.kind.meaning())
    }
}

codes! {
    /// What a security notice is about.
    NoticeKind {
        Restored = "restored": "A recovery code or passphrase added a device.",
        DeviceAdded = "device_added": "A device added another.",
        DeviceGone = "device_gone": "A device was removed, or logged out.",
        RecoveryChanged = "recovery_changed": "A recovery method was added or removed.",
        RecoveryRequested = "recovery_requested":
            "A device asked to change recovery, or to delete the account.",
        RecoveryClaimed = "recovery_claimed":
            "Someone has shown enough shares, and is let in after a wait unless that is cancelled.",
        ShareHeld = "share_held": "Someone has made this account one of their guardians.",
        GuardianLost = "guardian_lost": "One of this account's guardians no longer holds a share.",
        ContactHasReader = "contact_has_reader": "An heir now reads a contact's account.",
        RequestEnded = "request_ended": "A request was cancelled, or has otherwise ended.",
        RecoveryBroken = "recovery_broken": "A recovery method no longer works, and has to be set again.",
        TookBack = "took_back": "This device removed all others, and says what they had done.",
        AccountDeleted = "account_deleted":
            "The account was deleted. This device keeps its history, to read and export.",
        FailedTries = "failed_tries": "Someone tried wrong passphrases.",
        KeyChanged = "key_changed":
            "A contact's name or chain is not the one that was seen before.",
        NameReleased = "name_released":
            "The operator has freed a contact's name, or this account's, for a new account.",
        BadKey = "bad_key": "Someone boxed a key that does not open.",
        Tampering = "tampering": "Something from the server failed verification.",
        ServerWentBack = "server_went_back":
            "The server has lost what this device had seen, which the device puts back.",
    }
}

/// Something that the account's owner should know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    /// Names it on this device, for [`crate::Client::dismiss_notice`].
    pub id: u64,
    /// What it is about.
    pub kind: NoticeKind,
    /// What happened and what to do. It may quote a device's name.
    pub message: String,
    /// When this device learned of it.
    pub at: SystemTime,
}
