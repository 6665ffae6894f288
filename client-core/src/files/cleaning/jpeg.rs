//! Cleans a JPEG (ITU-T T.81, annex B), which is a run of segments that each start with a marker.
//!
//! The copy stops where the first picture ends. That leaves out the further pictures of an MPF
//! file, a motion photo's video, and makers' trailers.

use crate::files::cleaning::{
    facts::{EXIF_PREFIX, Facts},
    stream::{DAMAGED, Input, Outcome, Output, UNKNOWN, require},
};

const HUFFMAN_TABLES: u8 = 0xc4;
const ARITHMETIC_TABLES: u8 = 0xcc;
const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;
const QUANTISATION_TABLES: u8 = 0xdb;
const LINE_COUNT: u8 = 0xdc;
const RESTART_INTERVAL: u8 = 0xdd;
const APP_JFIF: u8 = 0xe0;
const APP_EXIF: u8 = 0xe1;
const APP_PROFILE: u8 = 0xe2;
const APP_ADOBE: u8 = 0xee;
const COMMENT: u8 = 0xfe;

pub(super) fn clean(input: &mut Input<'_>, output: &mut Output<'_>, facts: &mut Facts) -> Outcome {
    output.copy(input, 2)?;
    let mut has_scan = false;
    let mut marker = next_marker(input, &mut Output::nowhere())?;
    while marker != END_OF_IMAGE {
        // No marker below 0xc0 is in use.
        require(marker >= 0xc0 && marker != START_OF_IMAGE, DAMAGED)?;
        let length = u16::from_be_bytes(input.array()?)
            .checked_sub(2)
            .ok_or(DAMAGED)?;
        let content = input.bytes(length.into())?;
        let kept = match marker {
            HUFFMAN_TABLES | ARITHMETIC_TABLES | QUANTISATION_TABLES | LINE_COUNT
            | RESTART_INTERVAL | START_OF_SCAN => Some(content),
            // The start of a frame, in each of the ways of coding one.
            0xc0..=0xc3 | 0xc9..=0xcb => {
                facts.size = Some(frame_size(&content)?);
                Some(content)
            }
            // Viewers read these only ahead of the picture.
            0xe0..=0xef if !has_scan => reduce_application_segment(marker, content, facts),
            0xe0..=0xef | COMMENT => None,
            _ => return Err(UNKNOWN),
        };
        if let Some(content) = kept {
            output.write(&[0xff, marker])?;
            output.write(&(content.len() as u16 + 2).to_be_bytes())?;
            output.write(&content)?;
        }
        marker = if marker == START_OF_SCAN {
            has_scan = true;
            next_marker(input, output)?
        } else {
            // Decoders skip any bytes between two segments.
            next_marker(input, &mut Output::nowhere())?
        };
    }
    require(has_scan && facts.size.is_some(), DAMAGED)?;
    output.write(&[0xff, END_OF_IMAGE])
}

fn frame_size(frame: &[u8]) -> Outcome<(u32, u32)> {
    let [
        _precision,
        height_high,
        height_low,
        width_high,
        width_low,
        ..,
    ] = *frame
    else {
        return Err(DAMAGED);
    };
    let width = u16::from_be_bytes([width_high, width_low]);
    let height = u16::from_be_bytes([height_high, height_low]);
    Ok((width.into(), height.into()))
}

/// The part of an application's segment that affects how the picture looks, if it has one.
fn reduce_application_segment(marker: u8, content: Vec<u8>, facts: &mut Facts) -> Option<Vec<u8>> {
    match marker {
        APP_JFIF if content.starts_with(b"JFIF\0") && content.len() >= 14 => {
            let no_thumbnail = [0, 0];
            Some([&content[..12], &no_thumbnail].concat())
        }
        APP_EXIF if content.starts_with(EXIF_PREFIX) => {
            Some([EXIF_PREFIX, &facts.reduce_exif(&content)?].concat())
        }
        APP_PROFILE if content.starts_with(b"ICC_PROFILE\0") => Some(content),
        // It says whether the channels are RGB, YCbCr, CMYK or YCCK.
        APP_ADOBE if content.starts_with(b"Adobe") => Some(content.get(..12)?.to_vec()),
        _ => None,
    }
}

/// Reads through the next marker that ends a scan, and copies the bytes before it to `output`.
fn next_marker(input: &mut Input<'_>, output: &mut Output<'_>) -> Outcome<u8> {
    loop {
        let ahead = input.peek()?;
        let Some(plain) = memchr::memchr(0xff, ahead) else {
            let length = ahead.len() as u64;
            output.copy(input, length)?;
            continue;
        };
        output.copy(input, plain as u64)?;
        // A marker may be padded with any number of 0xff.
        let mut code = 0xff;
        while code == 0xff {
            code = input.byte()?;
        }
        match code {
            // An escaped 0xff and the restart markers are part of the scan.
            0 | 0xd0..=0xd7 => output.write(&[0xff, code])?,
            marker => return Ok(marker),
        }
    }
}
