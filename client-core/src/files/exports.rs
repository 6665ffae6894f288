//! Reads another messenger's export in batches, off the async threads, and seals its files.

use std::sync::Arc;

use heirloom_import::{Export, Files, Folder, Item, Message, Options, Reading};

use crate::{
    error::{Error, ErrorKind, Result},
    files::{
        attachments::{self, SealedFile},
        spool::Spool,
    },
    model::{Attachment, ExportPlace, export_error},
    platform::tasks::blocking,
};

/// A batch ends at the first of these limits. They bound the memory that an import takes, and the
/// sealed files that wait on the disk.
const BATCH_ITEMS: usize = 2000;
const BATCH_TEXT_BYTES: usize = 2 << 20;
const BATCH_FILES: usize = 16;

pub(crate) async fn open(place: ExportPlace) -> Result<Export> {
    blocking(move || {
        let files: Arc<dyn Files> = match place {
            ExportPlace::Files(files) => files,
            ExportPlace::Path(path) => {
                Arc::new(Folder::at(&path).map_err(|error| Error::file(&path, error))?)
            }
        };
        Export::open(files).map_err(export_error)
    })
    .await
}

/// One reading of an export.
pub(crate) struct Batches(Option<Reading>);

impl Batches {
    pub(crate) fn of(export: &Export, options: &Options) -> Result<Self> {
        Ok(Self(Some(export.read(options).map_err(export_error)?)))
    }

    /// The next items of one chat, of which only the last can be its end. There are none once the
    /// export has ended.
    pub(crate) async fn next(&mut self) -> Result<Vec<Item>> {
        let Some(mut reading) = self.0.take() else {
            return Ok(Vec::new());
        };
        let (items, reading) = blocking(move || Ok((batch(&mut reading)?, reading))).await?;
        self.0 = Some(reading);
        Ok(items)
    }
}

fn batch(reading: &mut Reading) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    let mut text_bytes = 0;
    let mut files = 0;
    for item in reading {
        let item = item.map_err(export_error)?;
        if let Item::Message(message) = &item {
            text_bytes += message.text.len();
            files += usize::from(path_of(message).is_some());
        }
        let ends_chat = matches!(item, Item::End(_));
        items.push(item);
        let is_full =
            items.len() == BATCH_ITEMS || text_bytes >= BATCH_TEXT_BYTES || files == BATCH_FILES;
        if ends_chat || is_full {
            break;
        }
    }
    Ok(items)
}

/// Where the export has a message's file, if it does.
pub(crate) fn path_of(message: &Message) -> Option<&str> {
    message.file.as_ref()?.path.as_deref()
}

/// Cleans and seals a message's file as any other is. Returns `None` if there is no file that could
/// be sent, since one such file must not stop an import.
pub(crate) fn seal(
    export: &Export,
    message: &Message,
    spool: &Spool,
) -> Result<Option<SealedFile>> {
    let (Some(file), Some(path)) = (&message.file, path_of(message)) else {
        return Ok(None);
    };
    let Ok((size, reader)) = export.open_file(path) else {
        return Ok(None);
    };
    let mut attachment = Attachment::from_reader(&file.name, size, reader);
    if !message.text.is_empty() {
        attachment = attachment.caption(&message.text);
    }
    use ErrorKind::{CannotStrip, ContainsCode, File, TooLarge};
    match attachments::seal(&attachment, spool, false) {
        Err(error) if matches!(error.kind(), CannotStrip | ContainsCode | File | TooLarge) => {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}
