//! A message, alone and with what a screen or a search adds to it.

use heirloom_client_core::{self as sdk, AccountId, Content, ConversationId, MessageId};
use linkify::{LinkFinder, LinkKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Imported, Reaction, UnsentEdit, list};
use crate::{Failure, Id, Time};

/// One line of a chat.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Message {
    /// Its chat.
    pub conversation: Id<ConversationId>,
    /// Its number in the chat, or null until the server has it. A rollback can change it.
    pub seq: Option<u64>,
    /// With `from_account`, this names the message for good.
    pub id: Id<MessageId>,
    /// `text`, `file`, `custom`, `event`, `deleted` or `unreadable`. Later versions add kinds.
    pub kind: &'static str,
    /// Its author's name, or null if its signature does not hold.
    pub from: Option<String>,
    /// Its author's account.
    pub from_account: Option<Id<AccountId>>,
    /// Its text or a file's caption, after its newest edit, or a custom message's fallback.
    pub text: Option<String>,
    /// When it was written, by the sender's clock.
    pub sent_at: Time,
    /// When the server took it, by the server's clock.
    pub accepted_at: Option<Time>,
    /// When it was put back, if the server had lost it.
    pub put_back_at: Option<Time>,
    /// The `seq` of the message that it answers.
    pub reply_to: Option<u64>,
    /// Whether this account starred it.
    pub starred: bool,
    /// The other members who have read it, or null in a large group.
    pub seen_by: Option<Vec<String>>,
    /// Whether its device was later removed, and nobody vouches for it.
    pub unconfirmed: bool,
    /// For the kind `file`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<File>,
    /// For the kind `event`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<GroupEvent>>,
    /// For the kind `unreadable`: a problem's code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    /// For the kind `custom`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom: Option<Custom>,
    /// Whether this account wrote it.
    pub mine: bool,
    /// When it was last edited.
    pub edited_at: Option<Time>,
    /// The most chosen comes first.
    pub reactions: Vec<Reaction>,
    /// This account's nickname for its author, or else what they call themselves.
    pub from_display_name: Option<String>,
    /// Whether it is someone else's, and has `@` and this account's name in its text.
    pub mentions_me: bool,
    /// Whether its sender passed it on from elsewhere.
    pub forwarded: bool,
    /// Set if `from` imported it. `sent_at` and `accepted_at` are then its original time.
    pub imported: Option<Imported>,
}

impl From<&sdk::Message> for Message {
    fn from(message: &sdk::Message) -> Self {
        let mut object = Self {
            conversation: Id(message.conversation),
            seq: message.seq,
            id: Id(message.id),
            kind: message.content.code(),
            from: message.from.as_ref().map(|from| from.name.clone()),
            from_account: message.from.as_ref().map(|from| Id(from.account)),
            text: message.text().map(String::from),
            sent_at: Time(message.sent_at),
            accepted_at: message.accepted_at.map(Time),
            put_back_at: message.put_back_at.map(Time),
            reply_to: message.reply_to,
            starred: message.is_starred,
            seen_by: message.seen_by.clone(),
            unconfirmed: message.is_unconfirmed,
            file: None,
            changes: None,
            reason: None,
            custom: None,
            mine: message.is_mine,
            edited_at: message.edited_at.map(Time),
            reactions: list(&message.reactions),
            from_display_name: message.from.as_ref().and_then(|it| it.display_name.clone()),
            mentions_me: message.mentions_me,
            forwarded: message.is_forwarded,
            imported: message.imported.as_ref().map(Imported::from),
        };
        let claimed = message.imported.iter().flat_map(|it| &it.reactions);
        object.reactions.extend(claimed.map(Reaction::from));
        match &message.content {
            Content::File(file) => object.file = Some(file.into()),
            Content::Event(events) => object.changes = Some(list(events)),
            Content::Unreadable(problem) => object.reason = Some(problem.code()),
            Content::Custom { kind, data, .. } => {
                object.custom = Some(Custom {
                    r#type: kind.clone(),
                    hex: hex::encode(data),
                });
            }
            _ => {}
        }
        object
    }
}

/// A file in a message, as its sender describes it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct File {
    /// Exactly as sent, so it is not safe as a path.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// Such as `image/jpeg`.
    pub content_type: String,
    /// A picture's width.
    pub width: Option<u32>,
    /// A picture's height.
    pub height: Option<u32>,
    /// Only in an export: where the file is in the chat's folder, or null if it was not fetched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Option<String>>,
    /// Files that one author sent in a row under one number are an album.
    pub album: Option<u32>,
    /// How many milliseconds it lasts, if it is a voice note.
    pub voice_ms: Option<u64>,
}

impl From<&sdk::File> for File {
    fn from(file: &sdk::File) -> Self {
        let (width, height) = file.dimensions.unzip();
        Self {
            name: file.name.clone(),
            size: file.size,
            content_type: file.content_type.clone(),
            width,
            height,
            path: None,
            album: file.album,
            voice_ms: file.voice_length.map(|length| length.as_millis() as u64),
        }
    }
}

/// One change to a group.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GroupEvent {
    /// `created`, `added`, `removed`, `left`, `account_deleted`, `promoted`, `demoted`,
    /// `renamed` or `shared_history`.
    pub change: &'static str,
    /// Whom it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The new title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

impl From<&sdk::GroupEvent> for GroupEvent {
    fn from(event: &sdk::GroupEvent) -> Self {
        Self {
            change: event.code(),
            name: event.person().map(|person| person.name.clone()),
            title: match event {
                sdk::GroupEvent::Renamed(title) => Some(title.clone()),
                _ => None,
            },
        }
    }
}

/// An app's own content.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Custom {
    /// The app's name for it.
    pub r#type: String,
    /// Its bytes.
    pub hex: String,
}

/// A message, with what a screen needs to draw it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ShownMessage {
    /// The message.
    #[serde(flatten)]
    pub message: Message,
    /// The message that it answers, if that is on this device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<Message>,
    /// Why it was not sent. It stays in the outbox until it is retried or cancelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// Why it is unreadable, as a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meaning: Option<&'static str>,
    /// Whether its file has a preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_thumbnail: Option<bool>,
    /// A name under which its file can be saved on any system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safe_file_name: Option<String>,
    /// Where each web address starts and ends, in bytes of the text's UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links: Option<Vec<[usize; 2]>>,
    /// Whether its deletion for everyone waits in the outbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub being_deleted: Option<bool>,
    /// Set if `text` is that of an edit which the server does not have yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsent_edit: Option<UnsentEdit>,
}

impl ShownMessage {
    pub(crate) fn new(message: &sdk::Message, quote: Option<&sdk::Message>) -> Self {
        let mut shown = Self {
            message: message.into(),
            quote: quote.map(Message::from),
            failure: None,
            meaning: None,
            has_thumbnail: None,
            safe_file_name: None,
            links: message.text().map(web_addresses),
            being_deleted: message.is_being_deleted.then_some(true),
            unsent_edit: message.unsent_edit.as_ref().map(UnsentEdit::from),
        };
        if let sdk::SendState::Failed(error) = &message.state {
            shown.failure = Some(error.clone().into());
        }
        match &message.content {
            Content::File(file) => {
                shown.has_thumbnail = Some(file.has_thumbnail);
                shown.safe_file_name = Some(sdk::safe_file_name(&file.name));
            }
            Content::Unreadable(problem) => shown.meaning = Some(problem.meaning()),
            _ => {}
        }
        shown
    }
}

/// Other schemes are left out, since a link to one may start a program.
fn web_addresses(text: &str) -> Vec<[usize; 2]> {
    let mut ranges = Vec::new();
    for link in LinkFinder::new().kinds(&[LinkKind::Url]).links(text) {
        let scheme = link.as_str().split(':').next().unwrap_or_default();
        if scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("http") {
            ranges.push([link.start(), link.end()]);
        }
    }
    ranges
}

/// A message in the outbox.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct UnsentMessage {
    /// The message.
    #[serde(flatten)]
    pub message: Message,
    /// Why it failed, or null while it only waits.
    pub failure: Option<String>,
}

impl From<&sdk::Message> for UnsentMessage {
    fn from(message: &sdk::Message) -> Self {
        Self {
            message: message.into(),
            failure: match &message.state {
                sdk::SendState::Failed(error) => Some(error.to_string()),
                _ => None,
            },
        }
    }
}

/// A message that a search found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Hit {
    /// The message.
    #[serde(flatten)]
    pub message: Message,
    /// Where each match starts and ends, in bytes of the text's UTF-8.
    pub highlights: Vec<[usize; 2]>,
    /// Whether its file has a preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_thumbnail: Option<bool>,
    /// A name under which its file can be saved on any system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safe_file_name: Option<String>,
}

impl From<&sdk::Hit> for Hit {
    fn from(hit: &sdk::Hit) -> Self {
        let ranges = hit.highlights.iter();
        let file = match &hit.message.content {
            Content::File(file) => Some(file),
            _ => None,
        };
        Self {
            message: (&hit.message).into(),
            highlights: ranges.map(|range| [range.start, range.end]).collect(),
            has_thumbnail: file.map(|file| file.has_thumbnail),
            safe_file_name: file.map(|file| sdk::safe_file_name(&file.name)),
        }
    }
}

/// The server has a message, durably.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Receipt {
    /// Its chat.
    pub conversation: Id<ConversationId>,
    /// Its number there.
    pub seq: u64,
    /// Its id.
    pub id: Id<MessageId>,
}

impl From<sdk::Receipt> for Receipt {
    fn from(receipt: sdk::Receipt) -> Self {
        Self {
            conversation: Id(receipt.conversation),
            seq: receipt.seq,
            id: Id(receipt.id),
        }
    }
}

/// The device has a message, durably, and sends it when it can.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Queued {
    /// The message's id.
    pub id: Id<MessageId>,
}
