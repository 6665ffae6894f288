use std::{path::PathBuf, time::SystemTime};

use clap::{Args, Subcommand, ValueEnum};

use super::{Proof, account::time, examples};

#[derive(Args)]
#[command(after_help = examples::SEND)]
pub(crate) struct Send {
    /// @name, a group's title, or an id
    #[arg(required_unless_present = "batch")]
    pub(crate) chat: Option<String>,
    /// The message [default: standard input, as it is]
    pub(crate) text: Option<String>,
    /// Send this file, with TEXT as its caption. Repeat it for an album. A picture or video loses its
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
    /// List your chats and requests, most recent first
    Inbox {
        /// List the archived chats instead
        #[arg(long)]
        archived: bool,
    },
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
        /// Begin at this date or time, such as 2026-03-01
        #[arg(long, value_name = "DATE", value_parser = time, conflicts_with = "before")]
        since: Option<SystemTime>,
        /// Every message
        #[arg(long, conflicts_with = "limit")]
        all: bool,
    },
    /// Find messages that contain every word, on this device
    #[command(after_help = examples::SEARCH)]
    Search(Search),
    /// List the photos and files of one chat, or of all, newest first
    Files {
        /// @name, a group's title, or an id
        chat: Option<String>,
        /// Only files of this kind
        #[arg(long, ignore_case = true)]
        kind: Option<Kind>,
    },
    /// Show what an edited message said before
    Versions(OneMessage),
    /// List your starred messages
    Starred,
    /// List every security notice that this device has had
    Notices,
}

#[derive(Args)]
pub(crate) struct Search {
    /// Words or parts of words. Case and accents do not matter
    #[arg(required_unless_present_any = ["from", "after", "before", "files", "kind"])]
    pub(crate) query: Vec<String>,
    /// Only in this chat
    #[arg(long)]
    pub(crate) chat: Option<String>,
    /// Only by this person
    #[arg(long, value_name = "NAME")]
    pub(crate) from: Option<String>,
    /// Only from this date or time on, such as 2026-03-01
    #[arg(long, value_name = "DATE", value_parser = time)]
    pub(crate) after: Option<SystemTime>,
    /// Only earlier than this date or time
    #[arg(long, value_name = "DATE", value_parser = time)]
    pub(crate) before: Option<SystemTime>,
    /// Only photos and files
    #[arg(long)]
    pub(crate) files: bool,
    /// Only files of this kind
    #[arg(long, ignore_case = true)]
    pub(crate) kind: Option<Kind>,
    /// How many of the newest matches
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub(crate) limit: usize,
    /// Every match
    #[arg(long, conflicts_with = "limit")]
    pub(crate) all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Kind {
    /// Pictures and videos
    Media,
    /// Voice notes, and other sound
    Audio,
    /// Any other file
    Document,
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
}

#[derive(Subcommand)]
pub(crate) enum Amending {
    /// Change the text of one of your messages
    #[command(after_help = examples::EDIT)]
    Edit {
        #[command(flatten)]
        message: OneMessage,
        /// The new text or caption [default: standard input, as it is]
        text: Option<String>,
        /// Send even a recovery code
        #[arg(long)]
        force: bool,
    },
    /// React to a message with an emoji
    React {
        #[command(flatten)]
        message: OneMessage,
        /// One emoji. It replaces your earlier one
        #[arg(required_unless_present = "undo")]
        emoji: Option<String>,
        /// Take your reaction back
        #[arg(long, conflicts_with = "emoji")]
        undo: bool,
    },
    /// Send a copy of a message to another chat
    Forward {
        #[command(flatten)]
        message: OneMessage,
        /// The chat that gets the copy
        to_chat: String,
        /// Send a file byte for byte, with any metadata that it has
        #[arg(long)]
        original: bool,
        /// Send even a recovery code
        #[arg(long)]
        force: bool,
    },
}

#[derive(Subcommand)]
pub(crate) enum Tidying {
    /// Accept a stranger's request
    Accept {
        /// @name, a group's title, or an id
        chat: String,
    },
    /// Put a chat away until it has a new message
    Archive {
        /// @name, a group's title, or an id
        chat: String,
        /// Bring it back
        #[arg(long)]
        undo: bool,
    },
    /// Delete all of a chat's messages, on your devices only
    Clear {
        /// @name, a group's title, or an id
        chat: String,
    },
    /// Silence a chat's alerts, but for mentions in a group, on all your devices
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
    Add {
        #[command(flatten)]
        people: People,
        /// Also give them all the earlier messages that you have, for good
        #[arg(long)]
        share_history: bool,
    },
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
    /// Give a group a picture
    Picture {
        /// The group's title or id
        chat: String,
        /// A JPEG, PNG, WebP or GIF. It is cropped to a small square
        #[arg(required_unless_present = "undo")]
        file: Option<PathBuf>,
        /// Remove the picture
        #[arg(long, conflicts_with = "file")]
        undo: bool,
    },
    /// Give a group a new title
    Rename {
        /// The group's title or id
        chat: String,
        /// The new title
        title: String,
    },
}
