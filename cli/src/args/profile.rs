//! The arguments of `profile`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::examples;

#[derive(Subcommand)]
#[command(after_help = examples::PROFILE)]
pub(crate) enum Profile {
    /// Show your profile, or someone else's
    Show {
        /// Their name [default: yours]
        name: Option<String>,
        /// Write the picture to this new file, as a JPEG
        #[arg(long, value_name = "FILE")]
        save_picture: Option<PathBuf>,
    },
    /// Set what the chats that you have accepted see of you
    Set(SetProfile),
}

#[derive(Args)]
#[group(required = true)]
pub(crate) struct SetProfile {
    /// Up to 64 characters, shown beside your account's name
    #[arg(long, value_name = "TEXT")]
    pub(crate) display_name: Option<String>,
    /// Remove the display name
    #[arg(long, conflicts_with = "display_name")]
    pub(crate) no_display_name: bool,
    /// A JPEG, PNG, WebP or GIF. It is cropped to a small square
    #[arg(long, value_name = "FILE")]
    pub(crate) picture: Option<PathBuf>,
    /// Remove the picture
    #[arg(long, conflicts_with = "picture")]
    pub(crate) no_picture: bool,
    /// Keep from others what you have read, and when you are typing
    #[arg(long)]
    pub(crate) hide_activity: bool,
    /// Show those again
    #[arg(long, conflicts_with = "hide_activity")]
    pub(crate) show_activity: bool,
}
