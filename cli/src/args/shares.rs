//! The arguments for guardians and heirs.

use std::{path::PathBuf, time::Duration};

use clap::{Args, Subcommand};

use super::{Proof, examples, server::duration};

#[derive(Args)]
#[command(after_help = examples::SET_SHARES)]
pub(crate) struct SetShares {
    /// How many shares start the wait
    #[arg(long, value_name = "K")]
    pub(crate) needed: usize,
    /// The accounts that get a share each
    #[arg(value_name = "NAME", required_unless_present = "sheets")]
    pub(crate) names: Vec<String>,
    /// Also make this many shares to print, for people with no account
    #[arg(long, value_name = "N", requires = "to", value_parser = clap::value_parser!(u8).range(..=10))]
    pub(crate) sheets: Option<u8>,
    /// The folder for those sheets. Nothing in it is overwritten
    #[arg(long, value_name = "DIR", requires = "sheets")]
    pub(crate) to: Option<PathBuf>,
    /// How long your devices have to cancel, such as 14d [default: the server's recovery delay, and
    /// four times that for an heir]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub(crate) wait: Option<Duration>,
    #[command(flatten)]
    pub(crate) proof: Proof,
}

/// The part of `restore` that uses shares.
#[derive(Args)]
pub(crate) struct WithShares {
    /// Get the account back through its guardians. Run it again after the wait
    #[arg(long, group = "role", requires = "name", conflicts_with_all = ["code_file", "passphrase_file"])]
    pub(crate) guardians: bool,
    /// Read and export the account as its heir. Run it again after the wait
    #[arg(long, group = "role", requires = "name", conflicts_with_all = ["code_file", "passphrase_file", "remove_others"])]
    pub(crate) heir: bool,
    /// A file with a share, or its whole sheet (- is stdin). Give it once for each
    #[arg(long, value_name = "FILE", requires = "role")]
    pub(crate) share_file: Vec<PathBuf>,
}

#[derive(Subcommand)]
#[command(after_help = examples::GUARDIAN)]
pub(crate) enum Guardian {
    /// List the people for whom you hold a share
    List,
    /// Give your share to the new device of someone who has lost theirs, or of their heir
    Approve {
        /// Whose share it is
        name: String,
        /// A file with the code that the new device shows (- is stdin)
        #[arg(long, value_name = "FILE")]
        link_code_file: Option<PathBuf>,
    },
    /// Give up the shares that you hold for someone. They are told
    Decline {
        /// Their name
        name: String,
    },
}
