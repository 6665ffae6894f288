//! What an import reports, and what an imported message claims.

use std::collections::BTreeMap;

use heirloom_client_core::{self as sdk, ConversationId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Failure, Id, Time};

/// Where a message came from, on the word of the account that imported and signed it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Imported {
    /// `whatsapp`, `telegram`, `messenger` or `heirloom`. Later versions add sources.
    pub source: String,
    /// Who wrote it, as the export names them. It can be any text, and is no account's name.
    pub author: String,
    /// When it was written. Show this time.
    pub at: Time,
    /// The name of a file that did not come along. It is empty if the export gave none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lacking_file: Option<String>,
    /// Whose words the author passed on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forwarded_from: Option<String>,
}

impl From<&sdk::Imported> for Imported {
    fn from(claim: &sdk::Imported) -> Self {
        Self {
            source: claim.source.clone(),
            author: claim.author.clone(),
            at: Time(claim.at),
            lacking_file: claim.lacking_file.clone(),
            forwarded_from: claim.forwarded_from.clone(),
        }
    }
}

/// What became of one chat of an export.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ImportedChat {
    /// Its group. Null if it is damaged or has no messages, or is new in a dry run.
    pub conversation: Option<Id<ConversationId>>,
    /// Its title in the export.
    pub title: String,
    /// How many messages were added.
    pub messages: u64,
    /// How many files were added, to new messages or to those that lacked theirs.
    pub files: u64,
    /// How many new messages lack their file: the export has none, or it could not be cleaned.
    pub files_lacking: u64,
    /// How many things were left out.
    pub skipped: u64,
    /// The same for each reason.
    pub skipped_because: Vec<Skipped>,
    /// How many messages the group had already.
    pub already_there: u64,
    /// `whatsapp`, `telegram`, `messenger` or `heirloom`.
    pub source: &'static str,
    /// The export's authors, with whoever wrote most first.
    pub authors: Vec<String>,
    /// The one of them who is the user, if that is known.
    pub me: Option<String>,
    /// The time of the export's first message.
    pub first_at: Option<Time>,
    /// The time of its last.
    pub last_at: Option<Time>,
    /// Why nothing of it was imported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<Failure>,
}

/// Things that an import left out for one reason.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Skipped {
    /// `notice`, `deleted`, `empty`, `unreadable` or `contains_recovery_code`.
    pub reason: &'static str,
    /// How many.
    pub count: u64,
}

impl From<&sdk::ImportedChat> for ImportedChat {
    fn from(chat: &sdk::ImportedChat) -> Self {
        Self {
            conversation: chat.conversation.map(Id),
            title: chat.title.clone(),
            messages: chat.messages,
            files: chat.files,
            files_lacking: chat.files_lacking,
            skipped: chat.skipped.values().sum(),
            skipped_because: reasons(&chat.skipped),
            already_there: chat.already_there,
            source: chat.source,
            authors: chat.authors.clone(),
            me: chat.me.clone(),
            first_at: chat.first_at.map(Time),
            last_at: chat.last_at.map(Time),
            damage: chat.damage.clone().map(Failure::from),
        }
    }
}

fn reasons(skipped: &BTreeMap<&'static str, u64>) -> Vec<Skipped> {
    let reasons = skipped.iter();
    reasons
        .map(|(&reason, &count)| Skipped { reason, count })
        .collect()
}

/// How far an import has come, in messages.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct ImportProgress {
    /// So far.
    pub done: u64,
    /// In all. It is 0 while the export is being read for the first time.
    pub total: u64,
}
