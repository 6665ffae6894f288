//! Reads an attachment, checks and cleans it, and seals it into the spool.
//!
//! This happens when its message is queued, so that the file can go out later whatever becomes of
//! the original.

use heirloom_protocol::wire;

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    files::{
        media, photo, source,
        spool::{Spool, SpooledBlob},
    },
    model::{Attachment, code_guard},
};

/// How much of a file is searched for a recovery code, and for the signs of a picture or video.
const INSPECTED_BYTES: u64 = 256 << 10;

/// Longer than any file system allows, so that no real name is refused.
const LONGEST_NAME: usize = 1024;

pub(crate) struct SealedFile {
    /// What the message says about the file.
    pub(crate) description: wire::File,
    /// The blobs are safe from a sweep of the spool for as long as these are held.
    pub(crate) blobs: Vec<SpooledBlob>,
}

/// `is_forced` lets a file through that holds a recovery code.
pub(crate) fn seal(attachment: &Attachment, spool: &Spool, is_forced: bool) -> Result<SealedFile> {
    let own_name = source::own_name(&attachment.source).unwrap_or_default();
    let name = attachment.name.clone().unwrap_or_else(|| own_name.clone());
    let advice = format!("the file's name is longer than {LONGEST_NAME} bytes; shorten it");
    ensure(name.len() <= LONGEST_NAME, ErrorKind::TooLarge, advice)?;
    if !is_forced {
        code_guard::check_text("the file's name", &name, code_guard::FORCE)?;
    }
    let mut file = source::open(&attachment.source)?;
    file.read_start(INSPECTED_BYTES)?;
    if !is_forced {
        code_guard::check_bytes("the file", &file.start, code_guard::FORCE)?;
    }

    let named_type = mime_guess::from_path(&name).first_raw();
    let content_type = media::picture_type(&file.start)
        .or(named_type)
        .unwrap_or("application/octet-stream");
    let media = media::recognise(&file.start, &[&name, &own_name]);
    let photo = photo::prepare(&mut file, media, attachment.is_original)?;

    let seal_bytes = |bytes: &[u8]| spool.seal(bytes, bytes.len() as u64, Error::storage);
    let size = file.size;
    let main = match photo.as_ref().and_then(|photo| photo.stripped.as_deref()) {
        Some(stripped) => seal_bytes(stripped)?,
        None => spool.seal(file.whole(), size, |error| {
            source::unreadable(&attachment.source, error)
        })?,
    };
    file.finish()?;

    let mut description = wire::File {
        blob: main.key.clone(),
        name,
        content_type: content_type.into(),
        caption: attachment.caption.clone(),
        ..wire::File::default()
    };
    let mut blobs = vec![main];
    (description.width, description.height) = photo.as_ref().map(|photo| photo.size).unzip();
    let from_preview = || photo::thumbnail_of(attachment.preview.as_deref()?);
    if let Some(thumbnail) = photo.map(|photo| photo.thumbnail).or_else(from_preview) {
        let thumbnail = seal_bytes(&thumbnail)?;
        description.thumbnail = Some(thumbnail.key.clone());
        blobs.push(thumbnail);
    }
    Ok(SealedFile { description, blobs })
}
