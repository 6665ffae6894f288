//! What edits and reactions make of a message, with local echo of those in the outbox.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use heirloom_protocol::{
    AccountId, ConversationId, HolderId, Micros, limits,
    wire::{Body, Target, body::Content},
};

use crate::{
    error::Result,
    ledger::{
        text::emoji,
        timeline::{amendments, targets},
        trust::names,
    },
    model::{self, Reaction, SendState, UnsentEdit, Version},
    store::{
        self, Tx,
        amendments::{MessageKey, Subject},
        outbox::Outgoing,
    },
    timestamp::system_time,
};

/// Where the edit that a message shows came from.
pub(super) enum Edited {
    Sent {
        at: Micros,
        seq: u64,
        device: HolderId,
    },
    Unsent {
        at: Micros,
        edit: UnsentEdit,
    },
}

/// What the amendments of one chat's messages share, so that it is looked up once.
pub(super) struct Amendments {
    are_any_stored: bool,
    /// The newest in the outbox for each subject.
    queued: HashMap<Subject, Outgoing>,
}

impl Amendments {
    pub(super) fn load(tx: &Tx, conversation: ConversationId) -> Result<Self> {
        let mut queued = HashMap::new();
        for message in store::outbox::silent_in(tx, conversation)? {
            if let Some(amends) = message.amends() {
                queued.insert(amends.subject, message);
            }
        }
        Ok(Self {
            are_any_stored: store::amendments::has_any(tx)?,
            queued,
        })
    }

    /// Gives `body` its newest text. `seq` is the message's row.
    pub(super) fn edit(
        &self,
        tx: &Tx,
        message: MessageKey,
        seq: u64,
        body: &mut Body,
    ) -> Result<Option<Edited>> {
        let subject = Subject::Text(message);
        let (edit, edited) = if let Some(queued) = self.queued.get(&subject) {
            let edit = UnsentEdit {
                id: queued.id,
                state: queued.error().map_or(SendState::Queued, SendState::Failed),
            };
            let at = queued.body.composed_at;
            (queued.body.clone(), Edited::Unsent { at, edit })
        } else if self.are_any_stored
            && let Some(sent) = store::amendments::standing(tx, subject, message.author)?
        {
            let edited = Edited::Sent {
                at: sent.shown_at(),
                seq: sent.seq,
                device: sent.device,
            };
            (sent.content, edited)
        } else {
            return Ok(None);
        };
        let Some(row) = store::rows::get(tx, message.conversation, seq)? else {
            return Ok(None);
        };
        Ok(amendments::apply_edit(tx, row.at, body, &edit)?.then_some(edited))
    }

    pub(super) fn reactions(&self, tx: &Tx, message: MessageKey) -> Result<Vec<Reaction>> {
        let subject = Subject::Reaction(message);
        let mut chosen = BTreeMap::<AccountId, Body>::new();
        if self.are_any_stored {
            for standing in store::amendments::all_standing(tx, subject)? {
                chosen.insert(standing.author, standing.content);
            }
        }
        if let Some(queued) = self.queued.get(&subject).filter(|it| it.failure.is_none()) {
            chosen.insert(tx.me.account, queued.body.clone());
        }
        let mut by_emoji = BTreeMap::new();
        for (account, body) in chosen {
            if let Some(Content::Reaction(reaction)) = body.content
                && let Some(emoji) = reaction.emoji
            {
                let entry = by_emoji.entry(emoji::bare(&emoji));
                let reaction = entry.or_insert(Reaction {
                    emoji,
                    by: Vec::new(),
                });
                reaction.by.push(names::person(tx, account)?);
            }
        }
        let mut reactions: Vec<Reaction> = by_emoji.into_values().collect();
        for reaction in &mut reactions {
            reaction.by.sort_by(|one, other| one.name.cmp(&other.name));
        }
        reactions.sort_by_key(|reaction| Reverse(reaction.by.len()));
        Ok(reactions)
    }
}

/// The message as it was sent, and then its edits, oldest first. One with no text has none.
pub(crate) fn versions(
    tx: &Tx,
    conversation: ConversationId,
    target: Target,
) -> Result<Vec<Version>> {
    let seq = targets::current_seq(tx, conversation, target)?;
    let Some(row) = targets::with_content(tx, conversation, Target { seq, ..target })? else {
        return Ok(Vec::new());
    };
    let version = |body: &Body, at| Version {
        text: model::Content::of(body.clone())
            .text()
            .unwrap_or_default()
            .to_owned(),
        at: system_time(at),
    };
    let mut body = store::rows::payload(tx, row.at)?
        .content
        .unwrap_or_default();
    let mut versions = vec![version(&body, row.taken_at())];
    let subject = Subject::Text(MessageKey::of(conversation, target));
    let edits = store::amendments::newest_first(tx, subject, target.author, limits::LISTED_EDITS)?;
    for edit in edits.iter().rev() {
        if amendments::apply_edit(tx, row.at, &mut body, &edit.content)? {
            versions.push(version(&body, edit.shown_at()));
        }
    }
    Ok(versions)
}

/// An amendment by itself, for a user who is asked whether they wrote it.
pub(super) fn describe(
    tx: &Tx,
    conversation: ConversationId,
    body: Body,
) -> Result<model::Content> {
    if let Some(Content::Edit(edit)) = &body.content {
        let seq = targets::current_seq(tx, conversation, edit.target)?;
        let mut edited = Body {
            content: Some(Content::Text(String::new())),
            ..Body::default()
        };
        if let Some(row) = targets::with_content(tx, conversation, Target { seq, ..edit.target })?
            && amendments::apply_edit(tx, row.at, &mut edited, &body)?
        {
            return Ok(model::Content::of(edited));
        }
    }
    let description = match &body.content {
        Some(Content::Reaction(reaction)) => reaction.emoji.as_deref().unwrap_or("(no reaction)"),
        Some(Content::Profile(_)) => "(a display name or picture)",
        Some(Content::GroupPicture(_)) => "(the group's picture)",
        _ => "(an edit)",
    };
    Ok(model::Content::Text(description.into()))
}
