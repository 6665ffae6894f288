//! Cleans a `moof` box, which describes the next few samples of a movie that is written in
//! fragments (ISO/IEC 14496-12, section 8.8).

use crate::files::cleaning::{
    boxes::{self, Child, Fields, UsedRanges, append, children, needed},
    movie::Tracks,
    stream::{DAMAGED, Outcome, UNKNOWN},
};

// The flags of a track's header in a fragment, `tfhd`.
const HAS_BASE: u32 = 0x1;
const HAS_DESCRIPTION: u32 = 0x2;
const HAS_DEFAULT_DURATION: u32 = 0x8;
const HAS_DEFAULT_SIZE: u32 = 0x10;
const BASE_IS_FRAGMENT: u32 = 0x2_0000;

// The flags of a run of samples, `trun`.
const HAS_OFFSET: u32 = 0x1;
const HAS_FIRST_FLAGS: u32 = 0x4;
const HAS_DURATIONS: u32 = 0x100;
const HAS_SIZES: u32 = 0x200;
const HAS_FLAGS: u32 = 0x400;
const HAS_TIME_OFFSETS: u32 = 0x800;

/// `start` is where the box is in the file.
pub(super) fn clean(
    body: &[u8],
    start: u64,
    tracks: &Tracks,
    used: &mut UsedRanges,
) -> Outcome<Vec<u8>> {
    let mut cleaned = boxes::keep_only(body, &[b"mfhd"])?;
    // A track that does not say where its samples are has them after those of the track before.
    // That place is lost if the track before is left out.
    let mut previous_end = Some(start);
    for track in children(body)?.iter().filter(|part| part.kind == b"traf") {
        let parts = children(track.body)?;
        let mut header = Fields(needed(&parts, b"tfhd")?);
        let flags = header.version()?.flags;
        let Some(&track_sample_size) = tracks.get(&header.number(4)?) else {
            previous_end = None;
            continue;
        };
        let base = if flags & HAS_BASE != 0 {
            header.number(8)?
        } else if flags & BASE_IS_FRAGMENT != 0 {
            start
        } else {
            previous_end.ok_or(UNKNOWN)?
        };
        skip_fields(
            &mut header,
            flags & (HAS_DESCRIPTION | HAS_DEFAULT_DURATION),
        )?;
        let sample_size = if flags & HAS_DEFAULT_SIZE != 0 {
            header.number(4)?
        } else {
            track_sample_size
        };
        previous_end = Some(add_runs(&parts, base, sample_size, used)?);
        let kept = [b"tfhd", b"tfdt", b"trun", b"sdtp", b"sgpd", b"sbgp"];
        append(&mut cleaned, b"traf", &boxes::keep_only(track.body, &kept)?);
    }
    Ok(cleaned)
}

/// Returns where the last run ends.
fn add_runs(
    parts: &[Child<'_>],
    base: u64,
    sample_size: u64,
    used: &mut UsedRanges,
) -> Outcome<u64> {
    let mut position = base;
    for run in parts.iter().filter(|part| part.kind == b"trun") {
        let mut fields = Fields(run.body);
        let flags = fields.version()?.flags;
        let count = fields.number(4)?;
        if flags & HAS_OFFSET != 0 {
            let offset = fields.number(4)? as i32;
            position = base.checked_add_signed(offset.into()).ok_or(DAMAGED)?;
        }
        skip_fields(&mut fields, flags & HAS_FIRST_FLAGS)?;
        let mut length = 0;
        if flags & HAS_SIZES == 0 {
            length = count * sample_size;
        } else {
            for _ in 0..count {
                skip_fields(&mut fields, flags & HAS_DURATIONS)?;
                length += fields.number(4)?;
                skip_fields(&mut fields, flags & (HAS_FLAGS | HAS_TIME_OFFSETS))?;
            }
        }
        used.add(position, length)?;
        position += length;
    }
    Ok(position)
}

/// Skips a field of four bytes for each flag that is set.
fn skip_fields(fields: &mut Fields<'_>, flags: u32) -> Outcome {
    fields.take(4 * u64::from(flags.count_ones())).map(drop)
}
