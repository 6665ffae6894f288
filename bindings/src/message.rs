//! A message, and what it can hold.

use std::time::{Duration, SystemTime};

use crate::{contacts::Person, each, error::Failure, import::Imported, sdk};

/// One line of a chat.
#[derive(uniffi::Record)]
pub struct Message {
    /// Its chat.
    pub conversation: String,
    /// Its place in the chat, once the server has it.
    pub seq: Option<u64>,
    /// The same on every device, from the moment that it is queued.
    pub id: String,
    /// Its author, unless the signature failed.
    pub sender: Option<Person>,
    /// `text`, `file`, `custom`, `deleted`, `event` or `unreadable`. For any other, show `text` if
    /// there is one.
    pub kind: String,
    /// Its text, a file's caption, or a custom message's fallback.
    pub text: Option<String>,
    /// With the kind `file`.
    pub file: Option<FileInfo>,
    /// With the kind `custom`.
    pub custom: Option<CustomContent>,
    /// With the kind `event`.
    pub changes: Vec<GroupEvent>,
    /// With the kind `unreadable`: a problem's code.
    pub reason: Option<String>,
    /// When it was written, by the sender's clock.
    pub sent_at: SystemTime,
    /// When the server took it, by the server's clock.
    pub accepted_at: Option<SystemTime>,
    /// The sequence of the message that it answers.
    pub reply_to: Option<u64>,
    /// Whether this account starred it.
    pub is_starred: bool,
    /// Members other than its author who have read it. In a large group there is no list: ask
    /// `seen_by`.
    pub seen_by: Option<Vec<String>>,
    /// Its device was later removed, and nobody vouches that it came before that.
    pub is_unconfirmed: bool,
    /// Its deletion for everyone waits in this device's outbox.
    pub is_being_deleted: bool,
    /// `queued`, `failed` or `sent`. Later versions may add more.
    pub state: String,
    /// With the state `failed`. The message waits for `retry` or `cancel`.
    pub failure: Option<Failure>,
    /// Whether this account wrote it.
    #[uniffi(default = false)]
    pub is_mine: bool,
    /// When it was last edited. `text` is then that of the edit.
    #[uniffi(default = None)]
    pub edited_at: Option<SystemTime>,
    /// The id, in the outbox, of the edit that `text` shows, if the server does not have it yet.
    #[uniffi(default = None)]
    pub unsent_edit: Option<String>,
    /// The most chosen comes first.
    #[uniffi(default = [])]
    pub reactions: Vec<Reaction>,
    /// Whether it is someone else's, and has `@` and this account's name in its text.
    #[uniffi(default = false)]
    pub mentions_me: bool,
    /// Whether its sender passed it on from elsewhere.
    #[uniffi(default = false)]
    pub is_forwarded: bool,
    /// Set if `sender` imported it. `sent_at` and `accepted_at` are then its original time.
    #[uniffi(default = None)]
    pub imported: Option<Imported>,
}

/// One emoji on a message.
#[derive(uniffi::Record)]
pub struct Reaction {
    /// The emoji.
    pub emoji: String,
    /// Who chose it.
    pub people: Vec<Person>,
}

impl From<sdk::Reaction> for Reaction {
    fn from(it: sdk::Reaction) -> Self {
        Self {
            emoji: it.emoji,
            people: each(it.by),
        }
    }
}

impl From<sdk::Message> for Message {
    fn from(it: sdk::Message) -> Self {
        let text = it.text().map(String::from);
        let (mut file, mut custom, mut changes, mut reason) = (None, None, Vec::new(), None);
        let kind = it.content.code().into();
        match it.content {
            sdk::Content::File(facts) => file = Some(facts.into()),
            sdk::Content::Custom { kind, data, .. } => custom = Some(CustomContent { kind, data }),
            sdk::Content::Event(events) => changes = each(events),
            sdk::Content::Unreadable(problem) => reason = Some(problem.code().into()),
            _ => {}
        }
        Self {
            conversation: it.conversation.to_string(),
            seq: it.seq,
            id: it.id.to_string(),
            sender: it.from.map(Into::into),
            kind,
            text,
            file,
            custom,
            changes,
            reason,
            sent_at: it.sent_at,
            accepted_at: it.accepted_at,
            reply_to: it.reply_to,
            is_starred: it.is_starred,
            seen_by: it.seen_by,
            is_unconfirmed: it.is_unconfirmed,
            is_being_deleted: it.is_being_deleted,
            is_mine: it.is_mine,
            edited_at: it.edited_at,
            unsent_edit: it.unsent_edit.map(|edit| edit.id.to_string()),
            reactions: each(it.reactions),
            mentions_me: it.mentions_me,
            is_forwarded: it.is_forwarded,
            imported: it.imported.map(Into::into),
            state: it.state.code().into(),
            failure: if let sdk::SendState::Failed(error) = it.state {
                Some(error.into())
            } else {
                None
            },
        }
    }
}

/// A file in a message, as its sender describes it.
#[derive(uniffi::Record)]
pub struct FileInfo {
    /// Exactly as sent, so never use it as a path. `save_file` makes it safe.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// Such as `image/jpeg`.
    pub content_type: String,
    /// Of a picture, upright.
    pub width: Option<u32>,
    /// Of a picture, upright.
    pub height: Option<u32>,
    /// Whether `thumbnail` has a preview of it.
    pub has_thumbnail: bool,
    /// Files that one author sent in a row under one number are an album.
    #[uniffi(default = None)]
    pub album: Option<u32>,
    /// How long it lasts, if it is a voice note.
    #[uniffi(default = None)]
    pub voice_length: Option<Duration>,
}

impl From<sdk::File> for FileInfo {
    fn from(it: sdk::File) -> Self {
        let sdk::File {
            name,
            size,
            content_type,
            has_thumbnail,
            ..
        } = it;
        let (width, height) = it.dimensions.unzip();
        Self {
            name,
            size,
            content_type,
            width,
            height,
            has_thumbnail,
            album: it.album,
            voice_length: it.voice_length,
        }
    }
}

/// An app's own content. Any member can send any bytes under any kind, so parse them with care.
#[derive(uniffi::Record)]
pub struct CustomContent {
    /// The app's name for it. It is empty for content from a later version of Heirloom.
    pub kind: String,
    /// The app's bytes.
    pub data: Vec<u8>,
}

/// A change to a group that people see.
#[derive(uniffi::Record)]
pub struct GroupEvent {
    /// `created`, `added`, `removed`, `left`, `account_deleted`, `promoted`, `demoted`,
    /// `renamed` or `shared_history`, so far.
    pub kind: String,
    /// Whom it concerns.
    pub person: Option<Person>,
    /// With the kind `renamed`.
    pub title: Option<String>,
}

impl From<sdk::GroupEvent> for GroupEvent {
    fn from(it: sdk::GroupEvent) -> Self {
        let (kind, person) = (it.code().into(), it.person().cloned().map(Into::into));
        Self {
            kind,
            person,
            title: if let sdk::GroupEvent::Renamed(title) = it {
                Some(title)
            } else {
                None
            },
        }
    }
}
