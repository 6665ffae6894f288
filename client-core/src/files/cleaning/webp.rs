//! Cleans a WebP, still or animated (RFC 9649, section 2), which is a RIFF file of chunks.
//!
//! The file and each frame state their length ahead of their content. So each is cleaned twice,
//! first only to measure it.

use crate::files::cleaning::{
    facts::{Facts, SEARCHED_EXIF_BYTES},
    stream::{DAMAGED, Input, Outcome, Output, require},
};

const FIRST_CHUNK: u64 = 12;
const HAS_XMP: u8 = 0x04;
const HAS_EXIF: u8 = 0x08;
/// A frame's place, size, duration and way of blending, which come before its chunks.
const FRAME_HEADER_BYTES: u64 = 16;

struct Chunk {
    kind: [u8; 4],
    start: u64,
    length: u64,
}

pub(super) fn clean(input: &mut Input<'_>, output: &mut Output<'_>, facts: &mut Facts) -> Outcome {
    input.go_to(4)?;
    let end = 8 + u64::from(u32::from_le_bytes(input.array()?));

    let mut measured = Output::nowhere();
    let has_exif = copy_chunks(input, &mut measured, end, facts, false)?;
    write_header(output, b"RIFF", 4 + measured.length())?;
    output.write(b"WEBP")?;
    copy_chunks(input, output, end, &mut Facts::default(), has_exif)?;
    Ok(())
}

/// Returns whether it wrote Exif. The first chunk has to announce that, and does if
/// `announces_exif`.
fn copy_chunks(
    input: &mut Input<'_>,
    output: &mut Output<'_>,
    end: u64,
    facts: &mut Facts,
    announces_exif: bool,
) -> Outcome<bool> {
    let mut is_extended = false;
    let mut has_exif = false;
    let mut has_pixels = false;
    let mut next = FIRST_CHUNK;
    while next < end {
        let chunk = Chunk::read(input, next, end)?;
        next = chunk.end();
        match &chunk.kind {
            b"VP8X" => {
                require(chunk.length == 10, DAMAGED)?;
                let mut header: [u8; 10] = input.array()?;
                header[0] &= !(HAS_XMP | HAS_EXIF);
                if announces_exif {
                    header[0] |= HAS_EXIF;
                }
                let side = |at: usize| {
                    1 + u32::from_le_bytes([header[at], header[at + 1], header[at + 2], 0])
                };
                facts.size = Some((side(4), side(7)));
                is_extended = true;
                write_header(output, &chunk.kind, chunk.length)?;
                output.write(&header)?;
            }
            b"VP8 " | b"VP8L" => {
                if !is_extended {
                    facts.size = Some(bitstream_size(input, &chunk)?);
                }
                has_pixels = true;
                chunk.copy(input, output)?;
            }
            b"ICCP" | b"ALPH" => chunk.copy(input, output)?,
            b"ANIM" => {
                require(chunk.length == 6, DAMAGED)?;
                chunk.copy(input, output)?;
            }
            b"ANMF" => {
                let mut measured = Output::nowhere();
                copy_frame(input, &mut measured, &chunk)?;
                write_header(output, &chunk.kind, measured.length())?;
                copy_frame(input, output, &chunk)?;
                has_pixels = true;
            }
            b"EXIF" if is_extended => {
                let exif = input.bytes(chunk.length.min(SEARCHED_EXIF_BYTES))?;
                if let Some(reduced) = facts.reduce_exif(&exif) {
                    has_exif = true;
                    write_header(output, &chunk.kind, reduced.len() as u64)?;
                    output.write(&reduced)?;
                }
            }
            _ => {}
        }
    }
    require(has_pixels, DAMAGED)?;
    Ok(has_exif)
}

fn copy_frame(input: &mut Input<'_>, output: &mut Output<'_>, frame: &Chunk) -> Outcome {
    require(frame.length >= FRAME_HEADER_BYTES, DAMAGED)?;
    input.go_to(frame.start)?;
    output.copy(input, FRAME_HEADER_BYTES)?;
    let end = frame.start + frame.length;
    let mut next = input.position();
    while next < end {
        let chunk = Chunk::read(input, next, end)?;
        next = chunk.end();
        if matches!(&chunk.kind, b"ALPH" | b"VP8 " | b"VP8L") {
            chunk.copy(input, output)?;
        }
    }
    Ok(())
}

/// Both bitstreams give each side 14 bits.
fn bitstream_size(input: &mut Input<'_>, chunk: &Chunk) -> Outcome<(u32, u32)> {
    const SIDE: u32 = 0x3fff;
    let is_lossless = &chunk.kind == b"VP8L";
    let offset = if is_lossless { 1 } else { 6 };
    require(chunk.length >= offset + 4, DAMAGED)?;
    input.skip(offset)?;
    let bits = u32::from_le_bytes(input.array()?);
    if is_lossless {
        Ok((1 + (bits & SIDE), 1 + (bits >> 14 & SIDE)))
    } else {
        Ok((bits & SIDE, bits >> 16 & SIDE))
    }
}

fn write_header(output: &mut Output<'_>, kind: &[u8; 4], length: u64) -> Outcome {
    output.write(kind)?;
    output.write(&(length as u32).to_le_bytes())
}

impl Chunk {
    /// Reads the header at `position`, of a chunk that must be over by `limit`.
    fn read(input: &mut Input<'_>, position: u64, limit: u64) -> Outcome<Self> {
        input.go_to(position)?;
        let kind = input.array()?;
        let length = u64::from(u32::from_le_bytes(input.array()?));
        let start = input.position();
        require(start + length <= limit, DAMAGED)?;
        Ok(Self {
            kind,
            start,
            length,
        })
    }

    /// A chunk is padded to an even length.
    fn end(&self) -> u64 {
        self.start + self.length.next_multiple_of(2)
    }

    fn copy(&self, input: &mut Input<'_>, output: &mut Output<'_>) -> Outcome {
        input.go_to(self.start)?;
        write_header(output, &self.kind, self.length)?;
        output.copy(input, self.length)?;
        output.write_zeros(self.length % 2)
    }
}
