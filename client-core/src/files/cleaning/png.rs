//! Cleans a PNG, still or animated (W3C's PNG specification, third edition), which is a run of
//! chunks.

use crate::files::cleaning::{
    facts::{Facts, SEARCHED_EXIF_BYTES},
    stream::{DAMAGED, Input, Outcome, Output, UNKNOWN, require},
};

pub(super) const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const CHECKSUM_BYTES: u64 = 4;

pub(super) fn clean(input: &mut Input<'_>, output: &mut Output<'_>, facts: &mut Facts) -> Outcome {
    output.copy(input, SIGNATURE.len() as u64)?;
    let mut has_pixels = false;
    loop {
        let start = input.position();
        let length = u64::from(u32::from_be_bytes(input.array()?));
        let kind: [u8; 4] = input.array()?;
        let end = input.position() + length + CHECKSUM_BYTES;
        match &kind {
            b"IHDR" => {
                require(length == 13, DAMAGED)?;
                let width = u32::from_be_bytes(input.array()?);
                let height = u32::from_be_bytes(input.array()?);
                facts.size = Some((width, height));
            }
            b"IDAT" => has_pixels = true,
            // Exif counts only ahead of the pixels.
            b"eXIf" if !has_pixels => {
                let exif = input.bytes(length.min(SEARCHED_EXIF_BYTES))?;
                if let Some(reduced) = facts.reduce_exif(&exif) {
                    write_chunk(output, &kind, &reduced)?;
                }
            }
            b"IEND" => {
                require(has_pixels && facts.size.is_some(), DAMAGED)?;
                return write_chunk(output, &kind, &[]);
            }
            _ => {}
        }
        if let Some(longest) = longest_kept(&kind) {
            require(length <= longest, DAMAGED)?;
            input.go_to(start)?;
            output.copy(input, end - start)?;
        } else {
            // A capital first letter means that the picture cannot be shown without the chunk.
            require(!kind[0].is_ascii_uppercase(), UNKNOWN)?;
            input.go_to(end)?;
        }
    }
}

/// How long a chunk of this kind may be, or `None` if the kind is left out.
fn longest_kept(kind: &[u8; 4]) -> Option<u64> {
    match kind {
        b"IDAT" | b"fdAT" | b"iCCP" => Some(u64::MAX),
        b"PLTE" | b"tRNS" => Some(768),
        b"IHDR" | b"acTL" | b"fcTL" | b"pHYs" | b"bKGD" => Some(26),
        b"gAMA" | b"cHRM" | b"sRGB" | b"sBIT" | b"cICP" | b"mDCV" | b"cLLI" => Some(32),
        _ => None,
    }
}

fn write_chunk(output: &mut Output<'_>, kind: &[u8; 4], content: &[u8]) -> Outcome {
    let checked = [kind, content].concat();
    output.write(&(content.len() as u32).to_be_bytes())?;
    output.write(&checked)?;
    output.write(&crc32fast::hash(&checked).to_be_bytes())
}
