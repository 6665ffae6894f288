use std::{num::NonZeroU32, path::PathBuf, time::Duration};

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use url::Url;

use super::{Storage, examples, server::duration};

#[derive(Args)]
#[command(after_help = examples::ADMIN)]
pub(crate) struct Admin {
    #[command(flatten)]
    pub(crate) storage: Storage,
    #[command(subcommand)]
    pub(crate) task: AdminTask,
}

#[derive(Subcommand)]
pub(crate) enum AdminTask {
    /// Make an invite
    Invite(Invite),
    /// List the invites that still work
    Invites,
    /// End an invite. The accounts that it made stay
    RevokeInvite {
        /// Its id, or the invite itself
        id: String,
    },
    /// List the accounts, with the space that their files take
    Accounts,
    /// Give one account another quota than the server's
    Quota {
        /// The account's name
        name: String,
        /// Such as 50GiB, or `default` for the server's
        #[arg(value_parser = quota)]
        size: Quota,
    },
    /// End the waits that wrong passphrases have caused for an account
    Unlock {
        /// The account's name
        name: String,
    },
    /// Free the name of an account that is deleted, or whose owner has lost everything
    ReleaseName {
        /// The account's name
        name: String,
    },
    /// Check every signature, chain, sequence and attachment, and list who was granted which key.
    /// It needs no secret
    Audit {
        /// Check only the database
        #[arg(long)]
        no_attachments: bool,
    },
    /// Copy the database and attachments, while serving. The server key is left out
    Backup {
        /// A new or empty folder, or an earlier backup to bring up to date
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
    },
    /// Read every byte of a backup, and compare it with its digests
    CheckBackup {
        /// A folder that `backup` made
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Fill an empty storage from a backup, while the server is stopped
    Restore {
        /// A folder that `backup` made
        #[arg(long, value_name = "DIR")]
        from: PathBuf,
    },
    /// After a restore with another tool, before serving: make removals of recovery methods and
    /// accounts wait
    Hold,
    /// Move what is under --data to --database and --blobs, and update the schema, while the server
    /// is stopped
    Migrate {
        /// The SQLite file to move [default: DIR/server.db]
        #[arg(long, value_name = "FILE")]
        from_database: Option<PathBuf>,
        /// The attachments to move, written as for --blobs [default: DIR/blobs]
        #[arg(
            long,
            env = "HEIRLOOM_FROM_BLOBS",
            value_name = "URL",
            hide_env_values = true
        )]
        from_blobs: Option<String>,
    },
    /// List reported messages, each checked against its author's signature
    Reports,
    /// Erase a report, with its copy of the message
    CloseReport {
        /// Its id
        id: String,
    },
    /// Refuse every request of an account's
    Suspend {
        /// The account's name
        name: String,
        /// Take them again
        #[arg(long)]
        undo: bool,
    },
}

#[derive(Args)]
pub(crate) struct Invite {
    /// How long it works, such as 2d or `never` [default: 14d]
    #[arg(long, value_name = "DURATION", value_parser = lifetime)]
    pub(crate) expires: Option<Lifetime>,
    /// How many accounts it makes
    #[arg(long, value_name = "N", default_value = "1")]
    pub(crate) uses: NonZeroU32,
    /// A note for yourself, which `admin invites` shows
    #[arg(long, value_name = "TEXT")]
    pub(crate) label: Option<String>,
    /// Where the browser app is. With this, the invite is a link and a QR code
    #[arg(long, env = "HEIRLOOM_APP_URL", value_name = "URL", value_parser = web_address)]
    pub(crate) app_url: Option<Url>,
    /// The server's address for the link, if it is not the app's
    #[arg(
        long,
        env = "HEIRLOOM_PUBLIC_URL",
        value_name = "URL",
        value_parser = web_address,
        requires = "app_url"
    )]
    pub(crate) public_url: Option<Url>,
    /// Make the database if there is none, ahead of the server's first start
    #[arg(long)]
    pub(crate) create: bool,
}

/// `None` is for ever.
#[derive(Clone)]
pub(crate) struct Lifetime(pub(crate) Option<Duration>);

/// In bytes. `None` is the server's.
#[derive(Clone)]
pub(crate) struct Quota(pub(crate) Option<u64>);

fn lifetime(typed: &str) -> Result<Lifetime, &'static str> {
    match duration(typed) {
        Ok(lifetime) if !lifetime.is_zero() => Ok(Lifetime(Some(lifetime))),
        _ if typed.trim().eq_ignore_ascii_case("never") => Ok(Lifetime(None)),
        _ => Err("write a time that is more than 0, like 12h or 7d, or `never`"),
    }
}

fn quota(typed: &str) -> Result<Quota, &'static str> {
    match typed.trim().parse::<ByteSize>() {
        Ok(size) => Ok(Quota(Some(size.as_u64()))),
        _ if typed.trim().eq_ignore_ascii_case("default") => Ok(Quota(None)),
        _ => Err("write a size like 500MB or 50GiB, or `default`"),
    }
}

fn web_address(typed: &str) -> Result<Url, &'static str> {
    Url::parse(typed.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("write it like https://chat.example.org")
}
