use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::{Proof, examples};

#[derive(Args)]
#[command(after_help = examples::SEND)]
pub(crate) struct Send {
    /// @name, a group's title, or an id
    #[arg(required_unless_present = "batch")]
    pub(crate) chat: Option<String>,
    /// The message [default: standard input, as it is]
    pub(crate) text: Option<String>,
    /// Send this file, with TEXT as its caption. Repeat it for more. A picture or video loses its
    /// metadata
    #[arg(long, value_name = "PATH")]
    pub(crate) file: Vec<PathBuf>,
    /// Send the file byte for byte, with a picture's or video's metadata
    #[arg(long, requires = "file")]
    pub(crate) original: bool,
    /// Answer this message
    #[arg(long, value_name = "SEQ")]
    pub(crate) reply_to: Option<u64>,
    /// Send only once for this key in this chat
    #[arg(long, value_name = "KEY")]
    pub(crate) once: Option<String>,
    /// Send even a recovery code, or a caption that is a file's name
    #[arg(long)]
    pub(crate) force: bool,
    /// Send JSON lines of {"chat", "text"}, with "once" optional (- is stdin)
    #[arg(long, value_name = "FILE", conflicts_with_all = ["chat", "file", "reply_to", "once"])]
    pub(crate) batch: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Reading {
    /// List your chats, most recent first
    Inbox,
    /// Show a chat, oldest first
    #[command(after_help = examples::HISTORY)]
    History {
        /// @name, a group's title, or an id
        chat: String,
        /// How many of the newest messages
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: u64,
        /// Only messages before this one
        #[arg(long, value_name = "SEQ")]
        before: Option<u64>,
        /// Every message
        #[arg(long, conflicts_with = "limit")]
        all: bool,
    },
    /// Find messages that contain every word, on this device
    #[command(after_help = examples::SEARCH)]
    Search {
        /// Words or parts of words. Case and accents do not matter
        #[arg(required = true)]
        query: Vec<String>,
        /// Only in this chat
        #[arg(long)]
        chat: Option<String>,
        /// Only by this person
        #[arg(long, value_name = "NAME")]
        from: Option<String>,
        /// How many of the newest matches
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
        /// Every match
        #[arg(long, conflicts_with = "limit")]
        all: bool,
    },
    /// List your starred messages
    Starred,
    /// List every security notice that this device has had
    Notices,
}

#[derive(Args)]
#[command(after_help = examples::LISTEN)]
pub(crate) struct Listen {
    /// Also show who is typing in this chat
    #[arg(long, value_name = "CHAT")]
    pub(crate) open: Vec<String>,
    /// Go on from the cursor of an earlier event
    #[arg(long, value_name = "CURSOR")]
    pub(crate) after: Option<String>,
}

#[derive(Args)]
pub(crate) struct OneMessage {
    /// @name, a group's title, or an id
    pub(crate) chat: String,
    /// The message's number in `history`
    pub(crate) seq: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Whom {
    Me,
    Everyone,
}

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Mark a chat as read, on all your devices
    Read {
        /// @name, a group's title, or an id
        chat: String,
        /// Only up to this message
        #[arg(long, value_name = "SEQ")]
        through: Option<u64>,
    },
    /// Show who has read a message, in a group of any size
    Seen(OneMessage),
    /// Tell those who have a chat open that you are typing
    Typing {
        /// @name, a group's title, or an id
        chat: String,
    },
    /// Delete a message
    #[command(after_help = examples::DELETE)]
    Delete {
        #[command(flatten)]
        message: OneMessage,
        /// For whom
        #[arg(long = "for", ignore_case = true)]
        whom: Whom,
        /// For deleting more than 100 old messages for everyone in a day.
        #[command(flatten)]
        proof: Proof,
    },
    /// Star a message
    Star {
        #[command(flatten)]
        message: OneMessage,
        /// Take the star off
        #[arg(long)]
        undo: bool,
    },
    /// Show one message to the server's operator
    Report {
        #[command(flatten)]
        message: OneMessage,
        /// Why, for the operator
        #[arg(
            long,
            value_name = "TEXT",
            default_value = "",
            hide_default_value = true
        )]
        reason: String,
    },
    /// Silence a chat's alerts, on all your devices
    Mute {
        /// @name, a group's title, or an id
        chat: String,
        /// Unmute it
        #[arg(long)]
        undo: bool,
    },
}

#[derive(Subcommand)]
pub(crate) enum Outbox {
    /// Send a failed message again
    Retry {
        /// Its id, from `outbox`
        id: String,
    },
    /// Take a message out of the outbox
    Cancel {
        /// Its id, from `outbox`
        id: String,
    },
}

#[derive(Args)]
pub(crate) struct People {
    /// The group's title or id
    pub(crate) chat: String,
    /// Whom
    #[arg(required = true, value_name = "NAME")]
    pub(crate) names: Vec<String>,
}

#[derive(Subcommand)]
#[command(after_help = examples::GROUP)]
pub(crate) enum Group {
    /// Create a group, with you as its admin
    Create {
        /// What its members see it as
        title: String,
        /// The other members
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Add people. They read from now on
    Add(People),
    /// Remove members. They keep what they could read
    Remove(People),
    /// Make members admins
    Promote(People),
    /// Make admins plain members
    Demote(People),
    /// Leave a group
    Leave {
        /// The group's title or id
        chat: String,
    },
    /// Give a group a new title
    Rename {
        /// The group's title or id
        chat: String,
        /// The new title
        title: String,
    },
}
