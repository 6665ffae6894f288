//! Importing another messenger's export. Progress is in messages.

use std::{collections::HashMap, sync::Arc, time::SystemTime};

use crate::{
    client::Client,
    each,
    error::{Failure, HeirloomError, Result},
    runtime::{Cancellation, ProgressListener, telling, unless_cancelled},
    sdk,
};

/// An export of WhatsApp, Telegram, Messenger or Heirloom.
#[derive(uniffi::Record)]
pub struct ImportRequest {
    /// A file, a folder or a zip.
    pub path: String,
    /// Which of the export's authors is the user.
    #[uniffi(default = None)]
    pub me: Option<String>,
    /// `dmy`, `mdy` or `ymd`, after the error `date_order`.
    #[uniffi(default = None)]
    pub date_order: Option<String>,
    /// The zone of times that have none, such as `Europe/Berlin`. By default it is the device's.
    #[uniffi(default = None)]
    pub time_zone: Option<String>,
    /// Only reports what would be added.
    #[uniffi(default = false)]
    pub dry_run: bool,
}

/// What became of one chat of an export.
#[derive(uniffi::Record)]
pub struct ImportedChat {
    /// Its group, unless it is damaged or has no messages, or is new in a dry run.
    pub conversation: Option<String>,
    /// Its title in the export.
    pub title: String,
    /// `whatsapp`, `telegram`, `messenger` or `heirloom`.
    pub source: String,
    /// How many messages were added.
    pub messages: u64,
    /// How many the group had already.
    pub already_there: u64,
    /// How many files were added.
    pub files: u64,
    /// How many new messages lack their file.
    pub files_lacking: u64,
    /// How many things were left out, for each reason, such as `notice`.
    pub skipped: HashMap<String, u64>,
    /// The export's authors, with whoever wrote most first.
    pub authors: Vec<String>,
    /// The one of them who is the user, if that is known.
    pub me: Option<String>,
    /// The time of the export's first message.
    pub first_at: Option<SystemTime>,
    /// The time of its last.
    pub last_at: Option<SystemTime>,
    /// Why nothing of it was imported.
    pub damage: Option<Failure>,
}

impl From<sdk::ImportedChat> for ImportedChat {
    fn from(it: sdk::ImportedChat) -> Self {
        let skipped = it.skipped.into_iter();
        Self {
            conversation: it.conversation.map(|id| id.to_string()),
            title: it.title,
            source: it.source.into(),
            messages: it.messages,
            already_there: it.already_there,
            files: it.files,
            files_lacking: it.files_lacking,
            skipped: skipped.map(|(why, count)| (why.into(), count)).collect(),
            authors: it.authors,
            me: it.me,
            first_at: it.first_at,
            last_at: it.last_at,
            damage: it.damage.map(Into::into),
        }
    }
}

/// Where a message came from, on the word of the account that imported and signed it. Show it as
/// imported, and never as a message from the account of that name.
#[derive(uniffi::Record)]
pub struct Imported {
    /// `whatsapp`, `telegram`, `messenger` or `heirloom`. Later versions add sources.
    pub source: String,
    /// Who wrote it, as the export names them.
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
#[derive(uniffi::Record)]
pub struct ImportedReaction {
    /// The emoji.
    pub emoji: String,
    /// Those who chose it, as far as the export named them.
    pub names: Vec<String>,
    /// How many chose it.
    pub count: u32,
}

impl From<sdk::ImportedReaction> for ImportedReaction {
    fn from(it: sdk::ImportedReaction) -> Self {
        Self {
            emoji: it.emoji,
            names: it.by,
            count: it.count,
        }
    }
}

impl From<sdk::Imported> for Imported {
    fn from(it: sdk::Imported) -> Self {
        Self {
            source: it.source,
            author: it.author,
            at: it.at,
            lacking_file: it.lacking_file,
            forwarded_from: it.forwarded_from,
            reactions: each(it.reactions),
        }
    }
}

#[uniffi::export]
impl Client {
    /// Makes a group of each chat in an export. It adds only what is new, so the same call resumes.
    #[uniffi::method(default(progress = None, cancellation = None))]
    pub async fn import_chats(
        &self,
        request: ImportRequest,
        progress: Option<Arc<dyn ProgressListener>>,
        cancellation: Option<Arc<Cancellation>>,
    ) -> Result<Vec<ImportedChat>> {
        let mut import = sdk::Import::new(request.path);
        if let Some(me) = request.me {
            import = import.me(me);
        }
        if let Some(code) = request.date_order {
            let advice = "that is no order of dates; give dmy, mdy or ymd";
            let unknown = || HeirloomError::new(sdk::ErrorKind::BadInput.code(), advice);
            import = import.date_order(sdk::DateOrder::from_code(&code).ok_or_else(unknown)?);
        }
        if let Some(zone) = request.time_zone {
            import = import.time_zone(zone);
        }
        if request.dry_run {
            import = import.dry_run();
        }
        let work = self.call(async move |client| client.import(import, telling(progress)).await);
        Ok(each(unless_cancelled(cancellation, work).await?))
    }
}
