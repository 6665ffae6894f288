//! Cleans the top level of a HEIC, AVIF, MP4 or MOV file.
//!
//! These files are full of offsets into themselves, so whatever is kept stays where it was:
//!
//! - A box that describes the content is written again with less in it, and padded to its length.
//! - In `mdat`, each byte that no kept picture or track uses becomes zero. That is where Exif items
//!   and the samples of a track of places lie.
//! - Any other box becomes a `free` box of zeros. At the end of the file it is left out.

use std::ops::Range;

use memchr::memmem::Finder;

use crate::files::cleaning::{
    boxes::{self, Fields, HEADER_BYTES, Kind, UsedRanges},
    facts::Facts,
    fragments, heif,
    movie::{self, Tracks},
    stream::{DAMAGED, Fault, Input, Outcome, Output, TOO_INTRICATE, require},
};

/// The describing boxes are held in memory. An hour of video has about 3 MiB of them.
const MOST_DESCRIBING_BYTES: u64 = 32 << 20;
const MOST_BOXES: usize = 1 << 18;
const LONGEST_FILE_TYPE: usize = 256;

/// What starts the record that some camcorders put inside their H.264 frames, which can hold a
/// place. Removing it would mean changing the frames.
const CAMCORDER_RECORD: &[u8] =
    b"\x17\xee\x8c\x60\xf8\x4d\x11\xd9\x8c\xd6\x08\x00\x20\x0c\x9a\x66MDPM";

struct TopBox {
    kind: Kind,
    start: u64,
    body: Range<u64>,
    fate: Fate,
}

enum Fate {
    /// It gets this body, which is as long as the old one.
    Rewritten(Vec<u8>),
    /// It is an `mdat`.
    UsedBytesKept,
    Blanked,
}

/// What the describing boxes have said so far.
#[derive(Default)]
struct Description {
    bytes_read: u64,
    tracks: Option<Tracks>,
    has_picture: bool,
    used: UsedRanges,
}

pub(super) fn clean(input: &mut Input<'_>, output: &mut Output<'_>, facts: &mut Facts) -> Outcome {
    let mut description = Description::default();
    let mut top_boxes = Vec::new();
    while let Some(mut top_box) = read_header(input)? {
        top_box.fate = description.decide(input, &top_box, facts)?;
        input.go_to(top_box.body.end)?;
        require(top_boxes.len() < MOST_BOXES, TOO_INTRICATE)?;
        top_boxes.push(top_box);
    }
    while top_boxes
        .pop_if(|last| matches!(last.fate, Fate::Blanked))
        .is_some()
    {}
    let used = description.used.into_sorted();
    require(!used.is_empty(), DAMAGED)?;

    let mut unwritten = &used[..];
    for TopBox {
        kind,
        start,
        body,
        fate,
    } in top_boxes
    {
        input.go_to(start)?;
        output.copy(input, 4)?;
        input.skip(4)?;
        output.write(if matches!(fate, Fate::Blanked) {
            b"free"
        } else {
            &kind
        })?;
        output.copy(input, body.start - input.position())?;
        match fate {
            Fate::Rewritten(body) => output.write(&body)?,
            Fate::Blanked => output.write_zeros(body.end - body.start)?,
            Fate::UsedBytesKept => {
                let (inside, later) =
                    unwritten.split_at(unwritten.partition_point(|range| range.end <= body.end));
                copy_used(input, output, body, inside)?;
                unwritten = later;
            }
        }
    }
    require(unwritten.is_empty(), DAMAGED)
}

/// Returns `None` where no whole box follows. What is left then is a maker's trailer, or else the
/// file was cut short, and some of its used bytes will be found lacking.
fn read_header(input: &mut Input<'_>) -> Outcome<Option<TopBox>> {
    let start = input.position();
    let available = input.remaining();
    if available < HEADER_BYTES as u64 {
        return Ok(None);
    }
    let stated = u32::from_be_bytes(input.array()?);
    let kind = input.array()?;
    let length = match stated {
        0 => available,
        1 if available >= 16 => u64::from_be_bytes(input.array()?),
        _ => stated.into(),
    };
    if length > available || start + length < input.position() {
        return Ok(None);
    }
    Ok(Some(TopBox {
        kind,
        start,
        body: input.position()..start + length,
        fate: Fate::Blanked,
    }))
}

impl Description {
    /// `input` is at the box's body.
    fn decide(
        &mut self,
        input: &mut Input<'_>,
        top_box: &TopBox,
        facts: &mut Facts,
    ) -> Outcome<Fate> {
        match &top_box.kind {
            b"mdat" => return Ok(Fate::UsedBytesKept),
            b"ftyp" | b"meta" | b"moov" | b"moof" | b"sidx" => {}
            _ => return Ok(Fate::Blanked),
        }
        let length = top_box.body.end - top_box.body.start;
        self.bytes_read += length;
        require(self.bytes_read <= MOST_DESCRIBING_BYTES, TOO_INTRICATE)?;
        let body = input.bytes(length)?;
        let cleaned = match (&top_box.kind, &self.tracks) {
            (b"ftyp", _) if top_box.start == 0 => clean_file_type(body)?,
            (b"meta", _) if heif::describes_pictures(&body) => {
                require(!self.has_picture, DAMAGED)?;
                self.has_picture = true;
                heif::clean(&body, &mut self.used, facts)?
            }
            (b"moov", None) => {
                let (cleaned, tracks) = movie::clean(&body, &mut self.used, facts)?;
                self.tracks = Some(tracks);
                cleaned
            }
            (b"moof", Some(tracks)) => {
                fragments::clean(&body, top_box.start, tracks, &mut self.used)?
            }
            (b"moov" | b"moof", _) => return Err(DAMAGED),
            // An index of one track's fragments.
            (b"sidx", Some(tracks)) if tracks.contains_key(&Fields::at(&body, 4)?.number(4)?) => {
                body
            }
            _ => return Ok(Fate::Blanked),
        };
        Ok(Fate::Rewritten(padded(cleaned, length as usize)?))
    }
}

fn clean_file_type(mut body: Vec<u8>) -> Outcome<Vec<u8>> {
    require(body.len() <= LONGEST_FILE_TYPE, DAMAGED)?;
    // This brand promises a gain map, which is left out. Every HEIF file may claim the other.
    for brand in body.as_chunks_mut().0 {
        if brand == b"tmap" {
            *brand = *b"mif1";
        }
    }
    Ok(body)
}

/// Fills a list of boxes up to `length`, with a `free` box.
fn padded(mut body: Vec<u8>, length: usize) -> Outcome<Vec<u8>> {
    if body.len() != length {
        let zeros = length
            .checked_sub(body.len() + HEADER_BYTES)
            .ok_or(DAMAGED)?;
        boxes::append(&mut body, b"free", &vec![0; zeros]);
    }
    Ok(body)
}

/// Copies the `used` ranges of an `mdat`'s body, with zeros around them.
fn copy_used(
    input: &mut Input<'_>,
    output: &mut Output<'_>,
    body: Range<u64>,
    used: &[Range<u64>],
) -> Outcome {
    let finder = Finder::new(CAMCORDER_RECORD);
    let mut written_until = body.start;
    for range in used {
        output.write_zeros(range.start.checked_sub(written_until).ok_or(DAMAGED)?)?;
        input.go_to(range.start)?;
        // It starts with the end of the piece before, since a record may lie across two pieces.
        let mut searched = Vec::new();
        output.copy_checked(input, range.end - range.start, |piece| {
            searched.drain(..searched.len().saturating_sub(CAMCORDER_RECORD.len()));
            searched.extend_from_slice(piece);
            require(
                finder.find(&searched).is_none(),
                Fault::Uncleanable("its camera wrote metadata inside the frames"),
            )
        })?;
        written_until = range.end;
    }
    output.write_zeros(body.end - written_until)
}
