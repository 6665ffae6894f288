//! Reactions, versions of an edited message, and people's profiles.

use heirloom_client_core::{self as sdk, AccountId, MessageId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Failure, Id, Time};

/// One emoji on a message.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Reaction {
    /// The emoji.
    pub emoji: String,
    /// The names of those who chose it.
    pub by: Vec<String>,
    /// True if it came with an imported message. Its names are then claims, and no accounts'.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<bool>,
    /// If it is imported: how many chose it, who may be more than are named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
}

impl From<&sdk::ImportedReaction> for Reaction {
    fn from(reaction: &sdk::ImportedReaction) -> Self {
        Self {
            emoji: reaction.emoji.clone(),
            by: reaction.by.clone(),
            imported: Some(true),
            count: Some(reaction.count),
        }
    }
}

impl From<&sdk::Reaction> for Reaction {
    fn from(reaction: &sdk::Reaction) -> Self {
        Self {
            emoji: reaction.emoji.clone(),
            by: reaction.by.iter().map(|it| it.name.clone()).collect(),
            imported: None,
            count: None,
        }
    }
}

/// What a message said at one time.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Version {
    /// The text, or a file's caption.
    pub text: String,
    /// When the server took it.
    pub at: Time,
}

impl From<&sdk::Version> for Version {
    fn from(version: &sdk::Version) -> Self {
        Self {
            text: version.text.clone(),
            at: Time(version.at),
        }
    }
}

/// An edit that is still in this device's outbox.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct UnsentEdit {
    /// For `retry` and `cancel`.
    pub id: Id<MessageId>,
    /// Why it was not sent, unless it only waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

impl From<&sdk::UnsentEdit> for UnsentEdit {
    fn from(edit: &sdk::UnsentEdit) -> Self {
        Self {
            id: Id(edit.id),
            failure: match &edit.state {
                sdk::SendState::Failed(error) => Some(error.clone().into()),
                _ => None,
            },
        }
    }
}

/// Someone who has a display name, a nickname or a picture.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Profile {
    /// Their account's name. Show this wherever the user decides whom to trust.
    pub name: String,
    /// Their account.
    pub account: Id<AccountId>,
    /// What they call themselves.
    pub display_name: Option<String>,
    /// What the user calls them.
    pub nickname: Option<String>,
    /// What to call them in a chat. It has their account's name too if someone else goes by it.
    pub label: String,
    /// Null if they have no picture. The number changes when it may have.
    pub picture: Option<u64>,
}

impl From<&sdk::Profile> for Profile {
    fn from(profile: &sdk::Profile) -> Self {
        Self {
            name: profile.person.name.clone(),
            account: Id(profile.person.account),
            display_name: profile.own_name.clone(),
            nickname: profile.nickname.clone(),
            label: profile.person.label.clone(),
            picture: profile.person.picture,
        }
    }
}
