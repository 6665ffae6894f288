//! The command line. Doc comments here are the help text.

mod account;
mod admin;
mod chat;
mod examples;
mod import;
mod profile;
mod server;
mod shares;

use std::path::PathBuf;

pub(crate) use account::*;
pub(crate) use admin::*;
pub(crate) use chat::*;
use clap::{Parser, Subcommand};
pub(crate) use import::Import;
pub(crate) use profile::*;
pub(crate) use server::*;
pub(crate) use shares::*;

/// An end-to-end encrypted messenger in which losing every device costs a download, not your
/// history.
#[derive(Parser)]
#[command(
    name = "heirloom",
    version,
    after_help = "Start with `heirloom up`. CHAT is @name, a group's title, or an id."
)]
pub(crate) struct Cli {
    /// The device's folder [default: the platform's data folder]
    #[arg(
        long,
        global = true,
        env = "HEIRLOOM_HOME",
        value_name = "DIR",
        help_heading = "Everywhere"
    )]
    pub(crate) home: Option<PathBuf>,
    /// Print one JSON object a line, and never prompt
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub(crate) json: bool,
    /// Read from the device without catching up first
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub(crate) offline: bool,
    /// Answer yes where a command asks first
    #[arg(long, short, global = true, help_heading = "Everywhere")]
    pub(crate) yes: bool,
    /// A file with the password of a locked device. A new device is locked with it
    #[arg(
        long,
        global = true,
        env = "HEIRLOOM_DEVICE_PASSWORD_FILE",
        value_name = "FILE",
        help_heading = "Everywhere"
    )]
    pub(crate) device_password_file: Option<PathBuf>,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a server on this machine and open the web app, with nothing to configure
    Up(Up),
    /// Open the web app for this device
    App(Browser),
    /// Stay online, and answer JSON-RPC 2.0 on stdin and stdout, one call a line
    #[command(after_help = examples::RPC)]
    Rpc,
    /// Run a server
    Serve(Serve),
    /// Make an account, with this folder as its first device
    Init(Init),
    /// Get an account and its history back with a recovery code, a passphrase or guardians, or read
    /// it as an heir
    Restore(Restore),
    #[command(flatten)]
    OnDevice(OnDevice),
    /// Link, list, remove and lock devices
    #[command(subcommand)]
    Device(Device),
    /// Operate a server's storage
    Admin(Admin),
    /// Check this device, its connection and its recovery
    Doctor,
    /// Print a shell's completion script
    #[command(after_help = examples::COMPLETIONS)]
    Completions {
        /// Which shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command
    Manuals {
        /// The folder, such as ~/.local/share/man/man1
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
    },
}

/// Commands that need an enrolled device.
#[derive(Subcommand)]
pub(crate) enum OnDevice {
    /// Show whose device this is
    Whoami,
    /// Send a message
    Send(Send),
    #[command(flatten)]
    Reading(Reading),
    /// Save a message's file
    Save {
        #[command(flatten)]
        message: OneMessage,
        /// The folder. Nothing in it is overwritten
        #[arg(long, value_name = "DIR", default_value = ".")]
        to: PathBuf,
    },
    /// Write chats as text and JSON, with their files, readable without Heirloom
    Export {
        /// A new or empty folder
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
        /// Only this chat
        #[arg(long)]
        chat: Option<String>,
    },
    /// Bring in chats that WhatsApp, Telegram, Messenger or Heirloom exported
    #[command(after_help = examples::IMPORT)]
    Import(Import),
    /// Catch up, send what is queued, and finish a restore
    Sync,
    /// Stay online and print what happens
    Listen(Listen),
    #[command(flatten)]
    Action(Action),
    #[command(flatten)]
    Amending(Amending),
    #[command(flatten)]
    Tidying(Tidying),
    /// List, retry or cancel messages that have not gone out
    Outbox {
        #[command(subcommand)]
        action: Option<Outbox>,
    },
    /// Create and change groups
    #[command(subcommand)]
    Group(Group),
    /// Show or set your display name, picture and privacy
    #[command(subcommand)]
    Profile(Profile),
    /// Check, trust, nickname and block people
    #[command(subcommand)]
    Contact(Contact),
    /// Check and change the recovery code, passphrase, guardians and heir
    #[command(subcommand)]
    Recovery(Recovery),
    /// Help someone who has made you their guardian
    #[command(subcommand)]
    Guardian(Guardian),
    /// Check the server's copy against signatures, chains and this device
    Verify {
        /// One chat [default: all]
        chat: Option<String>,
    },
    /// Remove this device from its account and delete its data
    Logout,
    /// See the account's space on the server, or delete the account
    #[command(subcommand)]
    Account(Account),
}
