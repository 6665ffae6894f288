//! An import that an app asks for, and what it reports. Reading exports is left to
//! `heirloom-import`, and bringing them in to `flows`.

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc, time::SystemTime};

use heirloom_import::{DateOrder, Files, Summary};
use heirloom_protocol::ConversationId;

use crate::{
    error::{Error, ErrorKind},
    timestamp::system_time,
};

#[derive(Clone)]
pub(crate) enum ExportPlace {
    Path(PathBuf),
    Files(Arc<dyn Files>),
}

/// An export of WhatsApp, Telegram, Messenger or Heirloom, for [`crate::Client::import`].
#[derive(Clone)]
#[must_use]
pub struct Import {
    pub(crate) place: ExportPlace,
    pub(crate) me: Option<String>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) time_zone: Option<String>,
    pub(crate) is_dry_run: bool,
}

impl Import {
    /// The file, folder or zip at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self::at(ExportPlace::Path(path.into()))
    }

    /// Files that have no path, such as those that a browser or a phone's picker hands over.
    pub fn from_files(files: impl Files + 'static) -> Self {
        Self::at(ExportPlace::Files(Arc::new(files)))
    }

    fn at(place: ExportPlace) -> Self {
        Self {
            place,
            me: None,
            date_order: None,
            time_zone: None,
            is_dry_run: false,
        }
    }

    /// Says which of the export's authors is the user.
    pub fn me(self, author: impl Into<String>) -> Self {
        Self {
            me: Some(author.into()),
            ..self
        }
    }

    /// Says how to read dates, after a refusal of the kind [`ErrorKind::DateOrder`].
    pub fn date_order(self, order: DateOrder) -> Self {
        Self {
            date_order: Some(order),
            ..self
        }
    }

    /// Reads times that have no zone in this one, and not in the device's. It is a name such as
    /// `Europe/Berlin`, or an offset such as `+05:30`.
    pub fn time_zone(self, zone: impl Into<String>) -> Self {
        Self {
            time_zone: Some(zone.into()),
            ..self
        }
    }

    /// Only reports what would be added. It does not look into files, so an import may find more of
    /// them lacking.
    pub fn dry_run(self) -> Self {
        Self {
            is_dry_run: true,
            ..self
        }
    }
}

impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import").finish_non_exhaustive()
    }
}

/// What became of one chat of an export.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImportedChat {
    /// Its group. There is none for a chat that is damaged or has no messages, or for a new one in
    /// a dry run.
    pub conversation: Option<ConversationId>,
    /// Its title in the export.
    pub title: String,
    /// `whatsapp`, `telegram`, `messenger` or `heirloom`.
    pub source: &'static str,
    /// How many messages were added.
    pub messages: u64,
    /// How many the group had already.
    pub already_there: u64,
    /// How many files were added, to new messages or to those that lacked theirs.
    pub files: u64,
    /// How many new messages lack their file: the export has none, or it could not be sent as any
    /// other file is, for example because its metadata cannot be removed.
    pub files_lacking: u64,
    /// How many things were left out, for each reason: `notice`, `deleted`, `empty`, `unreadable`
    /// or `contains_recovery_code`.
    pub skipped: BTreeMap<&'static str, u64>,
    /// The export's authors, with whoever wrote most first.
    pub authors: Vec<String>,
    /// The one of them who is the user, if that is known.
    pub me: Option<String>,
    /// The time of the export's first message.
    pub first_at: Option<SystemTime>,
    /// The time of its last.
    pub last_at: Option<SystemTime>,
    /// Why nothing of it was imported.
    pub damage: Option<Error>,
}

impl ImportedChat {
    /// With nothing added yet.
    pub(crate) fn of(summary: &Summary) -> Self {
        let mut authors = Vec::from_iter(&summary.authors);
        authors.sort_by_key(|(_, written)| std::cmp::Reverse(**written));
        let skipped = summary.skipped.iter();
        Self {
            conversation: None,
            title: summary.chat.title.clone(),
            source: summary.chat.source.code(),
            messages: 0,
            already_there: 0,
            files: 0,
            files_lacking: 0,
            skipped: skipped.map(|(why, count)| (why.code(), *count)).collect(),
            authors: authors.into_iter().map(|(name, _)| name.clone()).collect(),
            me: summary.me.clone(),
            first_at: summary.samples.first().map(|it| system_time(it.at)),
            last_at: summary.samples.last().map(|it| system_time(it.at)),
            damage: summary.chat.damage.clone().map(export_error),
        }
    }
}

pub(crate) fn export_error(error: heirloom_import::Error) -> Error {
    use heirloom_import::ErrorKind as Kind;
    let kind = match error.kind {
        Kind::NotAnExport | Kind::Damaged => ErrorKind::BadExport,
        Kind::DateOrder => ErrorKind::DateOrder,
        Kind::TimeZone => ErrorKind::BadInput,
        Kind::TooLarge => ErrorKind::TooLarge,
        Kind::Unreadable => ErrorKind::File,
    };
    Error::new(kind, error.to_string())
}
