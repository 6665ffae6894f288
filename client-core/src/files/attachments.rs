//! Reads an attachment, checks and cleans it, and seals it into the spool.
//!
//! This happens when its message is queued, so that the file can go out later whatever becomes of
//! the original.

use std::io::Write;

use heirloom_protocol::wire;

use crate::{
    error::{Error, ErrorKind, OrStorage, Result, ensure},
    files::{
        cleaning::{
            facts::Facts,
            stream::{Fault, Input, Outcome, Output, Seekable},
        },
        media::{self, Media},
        sealed::BlobWriter,
        source::{self, Whole},
        spool::{Spool, SpooledBlob},
        thumbnail,
    },
    model::{Attachment, code_guard},
};

/// A drawing is searched for metadata in memory.
const LONGEST_DRAWING: u64 = 64 << 20;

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
    let file = source::open(&attachment.source)?;
    if !is_forced {
        code_guard::check_bytes("the file", &file.start, code_guard::FORCE)?;
    }

    let named_type = mime_guess::from_path(&name).first_raw();
    let content_type = media::picture_type(&file.start)
        .or(named_type)
        .unwrap_or("application/octet-stream");
    let media = media::recognise(&file.start, &[&name, &own_name]);
    if let Media::Uncleanable(what) = &media
        && !attachment.is_original
    {
        return Err(cannot_clean(&format!("it is {what}")));
    }

    let size = file.size;
    let mut whole = file.into_whole(spool)?;
    let explain = |fault| match fault {
        Fault::Unreadable(error) => source::unreadable(&attachment.source, error),
        Fault::Unwritable(error) => Error::storage(error),
        Fault::Uncleanable(why) => cannot_clean(why),
    };
    let mut facts = Facts::default();
    let mut cleaned = None;
    let mut thumbnail = None;
    match media {
        Media::Cleanable(format) => {
            let mut reader = whole.reader()?;
            let mut input = Input::new(&mut reader, size).map_err(explain)?;
            if attachment.is_original {
                // An original goes whatever is wrong with it, with the facts that could be found.
                let _ = format.clean(&mut input, &mut Output::nowhere(), &mut facts);
            } else {
                let mut output = Output::to(cleaned.insert(spool.writer()?));
                format
                    .clean(&mut input, &mut output, &mut facts)
                    .map_err(explain)?;
            }
            thumbnail = thumbnail::make(&mut reader, format, facts);
        }
        Media::Drawing if !attachment.is_original => {
            check_drawing(&mut whole.reader()?, size).map_err(explain)?
        }
        _ => {}
    }
    let main = seal_main(whole, cleaned, size, spool, explain)?;

    let (width, height) = facts.upright_size().unzip();
    let mut description = wire::File {
        blob: main.key.clone(),
        name,
        content_type: content_type.into(),
        caption: attachment.caption.clone(),
        width,
        height,
        album: attachment.album,
        voice_ms: attachment.voice_ms,
        ..wire::File::default()
    };
    let mut blobs = Vec::new();
    if let Some(thumbnail) =
        thumbnail.or_else(|| thumbnail::of_preview(attachment.preview.as_ref()?))
    {
        let mut writer = spool.writer()?;
        writer.write_all(&thumbnail).or_storage()?;
        let thumbnail = spool.finish(writer)?;
        description.thumbnail = Some(thumbnail.key.clone());
        blobs.push(thumbnail);
    }
    // This lock goes last, so that an uploader who gets it finds the thumbnail unlocked too.
    blobs.push(main);
    Ok(SealedFile { description, blobs })
}

/// The blob that is sent: the cleaned file if there is one, and otherwise the file as it is.
fn seal_main(
    whole: Whole,
    cleaned: Option<BlobWriter>,
    size: u64,
    spool: &Spool,
    explain: impl Fn(Fault) -> Error,
) -> Result<SpooledBlob> {
    match (whole, cleaned) {
        (Whole::Seekable(_), Some(cleaned)) => spool.finish(cleaned),
        (Whole::Spooled(uncleaned), Some(cleaned)) => {
            spool.discard(uncleaned);
            spool.finish(cleaned)
        }
        (Whole::Spooled(blob), None) => Ok(blob),
        (Whole::Seekable(mut reader), None) => {
            let mut writer = spool.writer()?;
            let mut input = Input::new(&mut reader, size).map_err(&explain)?;
            Output::to(&mut writer)
                .copy(&mut input, size)
                .map_err(&explain)?;
            spool.finish(writer)
        }
    }
}

fn check_drawing(file: &mut dyn Seekable, size: u64) -> Outcome {
    if size > LONGEST_DRAWING {
        return Err(Fault::Uncleanable("it is a drawing of more than 64 MiB"));
    }
    if media::has_metadata(&Input::new(file, size)?.bytes(size)?) {
        return Err(Fault::Uncleanable(
            "it carries XMP, EXIF or another picture",
        ));
    }
    Ok(())
}

fn cannot_clean(why: &str) -> Error {
    let problem = "this file may say where it was taken, and its metadata cannot be removed";
    let advice = "send it as the original, metadata and all, or save it as a JPEG or an MP4";
    Error::new(
        ErrorKind::CannotStrip,
        format!("{problem}, because {why}; {advice}"),
    )
}
