//! Cleans a GIF (CompuServe's GIF89a specification), which is a run of frames and extensions.

use crate::files::cleaning::{
    facts::Facts,
    stream::{DAMAGED, Input, Outcome, Output, require},
};

const EXTENSION: u8 = 0x21;
const FRAME: u8 = 0x2c;
const TRAILER: u8 = 0x3b;
/// The extension with a frame's delay and transparency.
const GRAPHIC_CONTROL: u8 = 0xf9;
const APPLICATION: u8 = 0xff;

pub(super) fn clean(input: &mut Input<'_>, output: &mut Output<'_>, facts: &mut Facts) -> Outcome {
    let header: [u8; 13] = input.array()?;
    let side = |at: usize| u32::from(u16::from_le_bytes([header[at], header[at + 1]]));
    facts.size = Some((side(6), side(8)));
    output.write(&header)?;
    output.copy(input, palette_bytes(header[10]))?;

    let mut has_frame = false;
    // Some programs write no trailer, and every viewer forgives that.
    while input.remaining() > 0 {
        match input.byte()? {
            FRAME => {
                let descriptor: [u8; 9] = input.array()?;
                output.write(&[FRAME])?;
                output.write(&descriptor)?;
                // One byte after the palette gives the size of the compression's codes.
                output.copy(input, palette_bytes(descriptor[8]) + 1)?;
                copy_blocks(input, output)?;
                has_frame = true;
            }
            EXTENSION => copy_extension(input, output)?,
            TRAILER => {
                output.write(&[TRAILER])?;
                break;
            }
            _ => return Err(DAMAGED),
        }
    }
    require(has_frame, DAMAGED)
}

fn palette_bytes(flags: u8) -> u64 {
    let has_palette = flags & 0x80 != 0;
    if has_palette {
        3 << ((flags & 7) + 1)
    } else {
        0
    }
}

fn copy_extension(input: &mut Input<'_>, output: &mut Output<'_>) -> Outcome {
    let label = input.byte()?;
    let length = input.byte()?;
    if length == 0 {
        return Ok(());
    }
    let first_block = input.bytes(length.into())?;
    let is_kept = match label {
        GRAPHIC_CONTROL => length == 4,
        // The first two say how often an animation repeats, and the third is a colour profile.
        APPLICATION => matches!(
            &first_block[..],
            b"NETSCAPE2.0" | b"ANIMEXTS1.0" | b"ICCRGBG1012"
        ),
        _ => false,
    };
    if !is_kept {
        return copy_blocks(input, &mut Output::nowhere());
    }
    output.write(&[EXTENSION, label, length])?;
    output.write(&first_block)?;
    copy_blocks(input, output)
}

/// Copies blocks that each start with their length, through the empty one that ends them.
fn copy_blocks(input: &mut Input<'_>, output: &mut Output<'_>) -> Outcome {
    loop {
        let length = input.byte()?;
        output.write(&[length])?;
        if length == 0 {
            return Ok(());
        }
        output.copy(input, length.into())?;
    }
}
