//! What an imported message claims about itself. Whether the claim counts is left to
//! `ledger::timeline`.

use std::time::SystemTime;

use heirloom_protocol::{limits, wire::Body};

use crate::timestamp::system_time;

/// Where a message came from, on the word of the account that imported and signed it. Show it as
/// imported, and never as a message from the account of that name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// `whatsapp`, `telegram`, `messenger` or `heirloom`. Later versions add sources.
    pub source: String,
    /// Who wrote it, as the export names them. It can be any text.
    pub author: String,
    /// When it was written. Show this time.
    pub at: SystemTime,
    /// The name of a file that did not come along. It is empty if the export gave none.
    pub lacking_file: Option<String>,
    /// Whose words the author passed on.
    pub forwarded_from: Option<String>,
    /// The reactions that it had there.
    pub reactions: Vec<ImportedReaction>,
}

/// One emoji that an imported message had. Its names are claims too.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImportedReaction {
    /// The emoji.
    pub emoji: String,
    /// Those who chose it, as far as the export named them.
    pub by: Vec<String>,
    /// How many chose it.
    pub count: u32,
}

impl Imported {
    pub(crate) fn of(body: &Body) -> Option<Self> {
        let claim = body.imported.as_ref()?;
        let reactions = claim.reactions.iter().map(|reaction| ImportedReaction {
            emoji: label(&reaction.emoji),
            by: reaction.by.iter().map(|name| label(name)).collect(),
            count: reaction.count,
        });
        Some(Self {
            source: label(&claim.source),
            author: label(&claim.author),
            at: system_time(body.composed_at),
            lacking_file: claim.lacking_file.as_deref().map(label),
            forwarded_from: claim.forwarded_from.as_deref().map(label),
            reactions: reactions.collect(),
        })
    }

    /// Whether a body holds the words of the account that signed it.
    pub(crate) fn is_signers_own(body: &Body) -> bool {
        body.imported.as_ref().is_none_or(|claim| claim.is_own())
    }
}

/// An honest importer writes no longer name than this.
fn label(name: &str) -> String {
    name[..name.floor_char_boundary(limits::LABEL_BYTES)].into()
}
