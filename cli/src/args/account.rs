use std::{path::PathBuf, time::SystemTime};

use clap::{Args, Subcommand};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use super::{SetShares, WithShares, examples};

#[derive(Args)]
pub(crate) struct NewDevice {
    /// The server's address, such as https://chat.example.org
    #[arg(long, value_name = "URL")]
    pub(crate) server: String,
    /// What your other devices call this one
    #[arg(long, value_name = "NAME", default_value = std::env::consts::OS)]
    pub(crate) device_name: String,
    /// Accept an http:// address beyond this machine, though the network then sees this device's
    /// token
    #[arg(long)]
    pub(crate) allow_plain_http: bool,
}

#[derive(Args)]
#[command(after_help = examples::INIT)]
pub(crate) struct Init {
    /// What others call you: 1 to 32 of a-z 0-9 . _ -
    pub(crate) name: String,
    #[command(flatten)]
    pub(crate) device: NewDevice,
    /// An invite from the server's operator
    #[arg(long, value_name = "CODE")]
    pub(crate) invite: Option<String>,
    /// Also set the passphrase in this file (- is stdin)
    #[arg(long, value_name = "FILE")]
    pub(crate) passphrase_file: Option<PathBuf>,
    /// Write a recovery sheet to print
    #[arg(long, value_name = "FILE")]
    pub(crate) sheet: Option<PathBuf>,
    /// Make no recovery code: losing every device then loses all history
    #[arg(long, conflicts_with_all = ["sheet", "passphrase_file"])]
    pub(crate) no_recovery: bool,
}

/// A current recovery secret.
#[derive(Args)]
pub(crate) struct Proof {
    /// A file with the recovery code, or the whole sheet (- is stdin)
    #[arg(long, value_name = "FILE", conflicts_with = "passphrase_file")]
    pub(crate) code_file: Option<PathBuf>,
    /// A file with the passphrase (- is stdin)
    #[arg(long, value_name = "FILE")]
    pub(crate) passphrase_file: Option<PathBuf>,
}

#[derive(Args)]
#[command(after_help = examples::RESTORE)]
pub(crate) struct Restore {
    #[command(flatten)]
    pub(crate) device: NewDevice,
    #[command(flatten)]
    pub(crate) proof: Proof,
    #[command(flatten)]
    pub(crate) shares: WithShares,
    /// The account's name, which a passphrase and shares need
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// Stop once the inbox and the newest messages are here. `sync` fetches the rest
    #[arg(long)]
    pub(crate) shallow: bool,
    /// Take the account back: remove every other device, recovery method and request. With a
    /// passphrase, the old code works until the new one does
    #[arg(long)]
    pub(crate) remove_others: bool,
}

impl Proof {
    pub(crate) fn is_given(&self) -> bool {
        self.code_file.is_some() || self.passphrase_file.is_some()
    }
}

#[derive(Subcommand)]
#[command(after_help = examples::DEVICE)]
pub(crate) enum Device {
    /// On a new device: show a code, and wait for an enrolled device to approve it
    Link(NewDevice),
    /// Give this device a new key, under a device password
    Lock {
        /// Take the password off again
        #[arg(long)]
        undo: bool,
    },
    #[command(flatten)]
    Enrolled(EnrolledDevice),
}

#[derive(Subcommand)]
pub(crate) enum EnrolledDevice {
    /// List the account's devices
    List,
    /// Let a new device in. It will read all history
    Approve {
        /// A file with the code that the new device shows (- is stdin)
        #[arg(long, value_name = "FILE")]
        link_code_file: Option<PathBuf>,
    },
    /// Cut a device off, and change the keys that it knew
    Remove {
        /// Its name, or its id from `device list`
        device: String,
    },
    /// Show a removed device's unconfirmed messages, and stand by them
    Vouch {
        /// Its name or id
        device: String,
    },
    /// Bring back the messages that a removed device deleted for you
    Undelete {
        /// Its name or id
        device: String,
        /// Only what it deleted from this time on, by its own clock: 2026-03-01, or
        /// 2026-03-01T14:30
        #[arg(long, value_name = "TIME", value_parser = time)]
        since: Option<SystemTime>,
    },
    /// Use a new address of the same server
    SetServer {
        /// The address
        url: String,
        /// Accept an http:// address beyond this machine, though the network then sees this
        /// device's token
        #[arg(long)]
        allow_plain_http: bool,
    },
}

#[derive(Subcommand)]
#[command(after_help = examples::RECOVERY)]
pub(crate) enum Recovery {
    /// Show how the account can be recovered, any pending change, and what to do next
    Status,
    /// A drill: check that a secret would restore the account. It enrols nothing
    Check {
        #[command(flatten)]
        proof: Proof,
        /// A file with one of your share sheets (- is stdin). It starts no wait
        #[arg(long, value_name = "FILE", conflicts_with_all = ["code_file", "passphrase_file"])]
        share_file: Option<PathBuf>,
    },
    /// Replace the recovery code. With no proof it waits, by default a week
    NewCode {
        /// Write a recovery sheet to print
        #[arg(long, value_name = "FILE")]
        sheet: Option<PathBuf>,
        #[command(flatten)]
        proof: Proof,
    },
    /// Set or replace the passphrase. With no proof it waits, by default a week
    SetPassphrase {
        /// A file with the new passphrase (- is stdin)
        #[arg(long, value_name = "FILE")]
        new_passphrase_file: Option<PathBuf>,
        #[command(flatten)]
        proof: Proof,
    },
    /// Remove the passphrase. With no proof it waits, by default a week
    RemovePassphrase(Proof),
    /// Choose people who can give you the account back together. With no proof it waits
    SetGuardians(SetShares),
    /// Choose people who can let an heir read the account together. With no proof it waits
    SetHeir(SetShares),
    /// Remove the guardians. With no proof it waits, by default a week
    RemoveGuardians(Proof),
    /// Remove the heir's shares. With no proof it waits, by default a week
    RemoveHeir(Proof),
    /// Write the share sheets that this device still holds, after an interruption
    SaveSheets {
        /// The folder. Nothing in it is overwritten
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
    },
    /// Cancel every pending change, and every restore with shares that waits
    Cancel(Proof),
}

#[derive(Subcommand)]
pub(crate) enum Account {
    /// Show how much room the account's files take on the server, and how much it has
    Usage,
    /// End the account for good. With no proof it waits, by default a week
    Delete(Proof),
}

#[derive(Subcommand)]
#[command(after_help = examples::CONTACT)]
pub(crate) enum Contact {
    /// List the people whose names you have pinned
    List,
    /// Show someone's safety number
    Show {
        /// Their name
        name: String,
    },
    /// Mark someone as verified, with the safety number that they read out
    Verify {
        /// Their name
        name: String,
        /// 60 digits
        #[arg(required = true)]
        number: Vec<String>,
    },
    /// Accept someone's changed identity, or their unconfirmed place in a group
    Trust {
        /// Their name
        name: String,
    },
    /// Give someone a name that only you see
    Nickname {
        /// Their name
        name: String,
        /// Up to 64 characters
        #[arg(required_unless_present = "undo")]
        text: Option<String>,
        /// Remove the nickname
        #[arg(long, conflicts_with = "text")]
        undo: bool,
    },
    /// Refuse someone's direct messages and invitations
    Block {
        /// Their name
        name: String,
        /// Unblock them
        #[arg(long)]
        undo: bool,
    },
}

/// A time without an offset is local, like those that the command prints.
pub(super) fn time(typed: &str) -> Result<SystemTime, String> {
    let typed = typed.trim();
    let local = |_| {
        Ok::<_, jiff::Error>(
            typed
                .parse::<DateTime>()?
                .to_zoned(TimeZone::system())?
                .timestamp(),
        )
    };
    let time = typed.parse::<Timestamp>().or_else(local);
    time.map(SystemTime::from)
        .map_err(|_| "write a date, like 2026-03-01, or a time, like 2026-03-01T14:30".into())
}
