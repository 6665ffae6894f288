//! Turns an export of WhatsApp, Telegram, Messenger or Heirloom into plain chats and messages. It
//! knows nothing of keys or of the network.
//!
//! An export is read as a stream, and can be read as often as is needed:
//!
//! ```no_run
//! use std::{sync::Arc, time::SystemTime};
//!
//! use heirloom_import::{Export, Folder, Item, Options};
//!
//! let export = Export::open(Arc::new(Folder::at("WhatsApp Chat - Family.zip")?))?;
//! for item in export.read(&Options::new(SystemTime::now()))? {
//!     match item? {
//!         Item::Message(message) => println!("{}: {}", message.author, message.text),
//!         Item::Skipped(why) => println!("left out: {why:?}"),
//!         Item::End(chat) => println!("that was {}", chat.title),
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `discovery` finds the documents among an export's files. Each source's module reads its
//! documents into `record`s, and `reading` makes messages of those.

#![warn(missing_docs)]

mod archive;
mod discovery;
mod error;
mod files;
mod heirloom;
mod json;
mod lines;
mod messenger;
mod model;
mod reading;
mod record;
mod survey;
mod telegram;
mod tree;
mod whatsapp;

pub use error::{Error, ErrorKind, Result};
pub use files::{Files, Folder, InMemory, Seekable};
pub use model::{
    Attachment, Chat, DateOrder, Item, Key, LONGEST_NAME, LONGEST_TEXT, Message, Options, Reaction,
    Skip, Source,
};
pub use reading::{Export, Reading};
pub use survey::{Summary, Survey};
