//! Cleans a `moov` box, which describes a movie's tracks.
//!
//! Only tracks of pictures and of sound stay. Phones and action cameras record their way in tracks
//! of timed metadata, and drones in subtitles.

use std::collections::BTreeMap;

use image::metadata::Orientation;

use crate::files::cleaning::{
    boxes::{self, Child, Fields, UsedRanges, append, children, needed},
    codecs::{self, Medium},
    facts::Facts,
    samples,
    stream::{DAMAGED, Outcome},
};

/// The ids of the tracks that are kept, each with the size that its samples have in a fragment that
/// states none.
pub(super) type Tracks = BTreeMap<u64, u64>;

pub(super) fn clean(
    body: &[u8],
    used: &mut UsedRanges,
    facts: &mut Facts,
) -> Outcome<(Vec<u8>, Tracks)> {
    let parts = children(body)?;
    let mut cleaned = Vec::new();
    let mut tracks = Tracks::new();
    append(
        &mut cleaned,
        b"mvhd",
        &without_times(needed(&parts, b"mvhd")?)?,
    );
    for track in parts.iter().filter(|part| part.kind == b"trak") {
        let track = children(track.body)?;
        let media = children(needed(&track, b"mdia")?)?;
        let medium = match boxes::handler_kind(needed(&media, b"hdlr")?)? {
            // The last two are an animated AVIF's frames and their transparency.
            b"vide" | b"pict" | b"auxv" => Medium::Pictures,
            b"soun" => Medium::Sound,
            _ => continue,
        };
        let header = needed(&track, b"tkhd")?;
        tracks.insert(Fields::at(header, times_end(header)?)?.number(4)?, 0);
        if medium == Medium::Pictures && facts.size.is_none() {
            note_size(header, facts)?;
        }
        append(&mut cleaned, b"trak", &clean_track(&track, medium, used)?);
    }
    if let Some(defaults) = boxes::find(&parts, b"mvex") {
        append(
            &mut cleaned,
            b"mvex",
            &clean_fragment_defaults(defaults, &mut tracks)?,
        );
    }
    Ok((cleaned, tracks))
}

/// A movie's, a track's and a medium's header all start with when it was made and last changed.
fn times_end(header: &[u8]) -> Outcome<usize> {
    Ok(if Fields(header).version()?.number == 0 {
        12
    } else {
        20
    })
}

fn without_times(header: &[u8]) -> Outcome<Vec<u8>> {
    boxes::blanked(header, 4..times_end(header)?)
}

/// A track's header ends with a matrix of nine numbers that turns its pictures, and their size.
fn note_size(header: &[u8], facts: &mut Facts) -> Outcome {
    let mut fields = Fields::at(header, header.len().checked_sub(44).ok_or(DAMAGED)?)?;
    let is_on_its_side = Fields(fields.take(36)?).number(4)? == 0;
    // The lower 16 bits are a fraction.
    let width = fields.number(4)? >> 16;
    let height = fields.number(4)? >> 16;
    facts.size = Some((width as u32, height as u32));
    facts.orientation = is_on_its_side.then_some(Orientation::Rotate90);
    Ok(())
}

fn clean_track(track: &[Child<'_>], medium: Medium, used: &mut UsedRanges) -> Outcome<Vec<u8>> {
    let mut cleaned = Vec::new();
    for &Child { kind, body } in track {
        let body = match kind {
            b"tkhd" => without_times(body)?,
            b"edts" => boxes::keep_only(body, &[b"elst"])?,
            b"tapt" => boxes::keep_only(body, &[b"clef", b"prof", b"enof"])?,
            b"mdia" => clean_media(body, medium, used)?,
            // The other kinds of reference lead to tracks that are left out.
            b"tref" => boxes::keep_only(body, &[b"auxl", b"prem", b"fall", b"sbas", b"vdep"])?,
            _ => continue,
        };
        if !body.is_empty() {
            append(&mut cleaned, kind, &body);
        }
    }
    Ok(cleaned)
}

fn clean_media(media: &[u8], medium: Medium, used: &mut UsedRanges) -> Outcome<Vec<u8>> {
    let mut cleaned = Vec::new();
    for Child { kind, body } in children(media)? {
        let body = match kind {
            b"mdhd" => without_times(body)?,
            b"hdlr" => boxes::nameless_handler(body)?,
            b"minf" => clean_media_information(body, medium, used)?,
            _ => continue,
        };
        append(&mut cleaned, kind, &body);
    }
    Ok(cleaned)
}

fn clean_media_information(
    information: &[u8],
    medium: Medium,
    used: &mut UsedRanges,
) -> Outcome<Vec<u8>> {
    let mut cleaned = Vec::new();
    for Child { kind, body } in children(information)? {
        let body = match kind {
            b"vmhd" | b"smhd" => body.to_vec(),
            b"hdlr" => boxes::nameless_handler(body)?,
            b"dinf" => boxes::clean_data_information(body)?,
            b"stbl" => clean_sample_tables(body, medium, used)?,
            _ => continue,
        };
        append(&mut cleaned, kind, &body);
    }
    Ok(cleaned)
}

fn clean_sample_tables(tables: &[u8], medium: Medium, used: &mut UsedRanges) -> Outcome<Vec<u8>> {
    let tables = children(tables)?;
    let mut cleaned = Vec::new();
    for &Child { kind, body } in &tables {
        match kind {
            b"stsd" => append(
                &mut cleaned,
                kind,
                &codecs::clean_descriptions(body, medium)?,
            ),
            // When each sample is shown, where it lies, and which others it depends on.
            b"stts" | b"ctts" | b"cslg" | b"stsc" | b"stsz" | b"stco" | b"co64" | b"stss"
            | b"stps" | b"sdtp" | b"sgpd" | b"sbgp" => append(&mut cleaned, kind, body),
            _ => {}
        }
    }
    samples::add_ranges(&tables, medium, used)?;
    Ok(cleaned)
}

fn clean_fragment_defaults(defaults: &[u8], tracks: &mut Tracks) -> Outcome<Vec<u8>> {
    let mut cleaned = Vec::new();
    for Child { kind, body } in children(defaults)? {
        match kind {
            b"mehd" => {}
            b"trex" => match tracks.get_mut(&Fields::at(body, 4)?.number(4)?) {
                Some(sample_size) => *sample_size = Fields::at(body, 16)?.number(4)?,
                None => continue,
            },
            _ => continue,
        }
        append(&mut cleaned, kind, body);
    }
    Ok(cleaned)
}
