//! Finds the group into which an earlier export of a chat was imported.
//!
//! A title does not tell: two chats can have one, and a chat can be renamed. A wrong match is worse
//! than none, since the group may have been shared. So an export belongs to a group only if, where
//! their times overlap, most of its samples are there.

use std::collections::HashSet;

use heirloom_import::{Message, Source, Summary};
use heirloom_protocol::{
    ConversationId,
    wire::{Body, body::Content},
};

use crate::{
    error::Result,
    ledger::{
        outbox::import_ids::Ids,
        trust::{chains, names},
    },
    store::{self, Tx},
};

/// With this many texts in common, a chat is the same even if its people have other names by now.
const CONVINCING_TEXTS: usize = 5;
/// How many of a group's newest messages show who is in it.
const RECENT_MESSAGES: usize = 50;

/// The groups that this account has founded for imports, and may still write in.
pub(crate) fn own_groups(tx: &Tx) -> Result<Vec<ConversationId>> {
    let me = tx.me.account;
    let mut groups = Vec::new();
    for id in store::conversations::with_links(tx)? {
        let chain = chains::conversation(tx, id)?;
        if chain.is_some_and(|chain| chain.importer() == Some(me) && chain.seat(me).is_some()) {
            groups.push(id);
        }
    }
    Ok(groups)
}

/// The one of `groups` that holds this chat. `title` is the one that a new group would get.
pub(crate) fn find(
    tx: &Tx,
    groups: &[ConversationId],
    summary: &Summary,
    title: &str,
) -> Result<Option<ConversationId>> {
    let mut matches = Vec::new();
    for &group in groups {
        let newest = store::imported::newest(tx, group, 1)?.pop();
        let Some(claim) = newest.and_then(|body| body.imported) else {
            // An import was cut short just after it had founded this one.
            let is_unused = store::conversations::last_seq(tx, group)? == 1;
            if is_unused && names::chat_title(tx, group)? == title {
                matches.push((0, group));
            }
            continue;
        };
        let has_same_key = claim.chat() == summary.chat.key.0;
        // WhatsApp's key comes from a file's name, so its chats are also known by content alone.
        let are_whatsapps =
            summary.chat.source == Source::WhatsApp && claim.source == Source::WhatsApp.code();
        if !has_same_key && !are_whatsapps {
            continue;
        }
        let overlap = Overlap::of(tx, group, &summary.samples)?;
        let is_same = if overlap.found < overlap.missing {
            false
        } else if has_same_key {
            overlap.found > 0 || summary.chat.has_id || has_same_people(tx, group, summary)?
        } else {
            overlap.is_convincing()
        };
        if is_same {
            matches.push((1 + overlap.found, group));
        }
    }
    Ok(matches.into_iter().max().map(|(_, group)| group))
}

/// How an export's samples compare with a group.
#[derive(Default)]
struct Overlap<'a> {
    found: usize,
    /// Those that are not there although the group covers their time, or that say something else.
    missing: usize,
    /// The author of each text that was found.
    authors: Vec<&'a str>,
    has_renamed_author: bool,
}

impl<'a> Overlap<'a> {
    fn of(tx: &Tx, group: ConversationId, samples: &'a [Message]) -> Result<Self> {
        let ids = Ids::of(tx, group)?;
        let times = store::imported::times(tx, group)?;
        let mut overlap = Self::default();
        for sample in samples {
            let Some(row) = ids.row(tx, ids.id(sample.key))? else {
                if times.contains(&(sample.at + i64::from(sample.tie))) {
                    overlap.missing += 1;
                }
                continue;
            };
            match store::rows::payload(tx, row.at)?.content {
                Some(stored) => overlap.compare(sample, &stored),
                None => overlap.found += 1,
            }
        }
        Ok(overlap)
    }

    fn compare(&mut self, sample: &'a Message, stored: &Body) {
        let claim = stored.imported.clone().unwrap_or_default();
        match (&sample.file, &stored.content) {
            (None, Some(Content::Text(text))) if text.starts_with(&sample.text) => {
                self.found += 1;
                self.authors.push(&sample.author);
                self.has_renamed_author |= claim.author != sample.author;
            }
            // A file's name and caption depend on how the export was made.
            (Some(_), Some(Content::File(_))) => self.found += 1,
            (Some(_), _) if claim.lacking_file.is_some() => self.found += 1,
            _ => self.missing += 1,
        }
    }

    /// One person's texts prove nothing, since people send the same greeting to many chats at once.
    fn is_convincing(&self) -> bool {
        let is_exchange = self.authors.iter().any(|author| *author != self.authors[0]);
        is_exchange && (!self.has_renamed_author || self.authors.len() >= CONVINCING_TEXTS)
    }
}

/// For an export that begins after the group ends: whether two people write in both.
fn has_same_people(tx: &Tx, group: ConversationId, summary: &Summary) -> Result<bool> {
    let recent = store::imported::newest(tx, group, RECENT_MESSAGES)?;
    let claims = recent.into_iter().filter_map(|body| body.imported);
    let authors: HashSet<String> = claims.map(|claim| claim.author).collect();
    let shared = authors
        .iter()
        .filter(|it| summary.authors.contains_key(*it));
    Ok(shared.count() >= 2 || (authors.len() == 1 && summary.authors.keys().eq(&authors)))
}
