//! Finds the bytes that a track's samples take, from its tables.
//!
//! Samples lie in chunks. `stco` or `co64` says where each chunk starts, `stsc` how many samples it
//! has, and `stsz` how long each sample is.

use crate::files::cleaning::{
    boxes::{self, Child, Fields, UsedRanges, needed},
    codecs::{self, Medium, Packing},
    stream::Outcome,
};

pub(super) fn add_ranges(tables: &[Child<'_>], medium: Medium, used: &mut UsedRanges) -> Outcome {
    let (offsets, offset_bytes) = match boxes::find(tables, b"co64") {
        Some(offsets) => (offsets, 8),
        None => (needed(tables, b"stco")?, 4),
    };
    let mut offsets = Fields::at(offsets, 4)?;
    let chunk_count = offsets.number(4)?;

    let mut runs = Fields::at(needed(tables, b"stsc")?, 4)?;
    let run_count = runs.number(4)?;
    let mut runs = Fields(runs.take(12 * run_count)?);

    let mut sizes = Fields::at(needed(tables, b"stsz")?, 4)?;
    let packing = match sizes.number(4)? {
        0 => None,
        1 if medium == Medium::Sound => Some(codecs::sound_packing(needed(tables, b"stsd")?)?),
        bytes => Some(Packing { samples: 1, bytes }),
    };
    let mut samples_left = sizes.number(4)?;

    let mut samples_per_chunk = 0;
    for chunk in 1..=chunk_count {
        // A run of chunks is the number of its first, their count of samples, and their codec.
        while !runs.0.is_empty() && Fields(runs.0).number(4)? <= chunk {
            samples_per_chunk = Fields::at(runs.take(12)?, 4)?.number(4)?;
        }
        let samples = samples_per_chunk.min(samples_left);
        samples_left -= samples;
        let length = match &packing {
            Some(packing) => samples.div_ceil(packing.samples) * packing.bytes,
            None => (0..samples)
                .map(|_| sizes.number(4))
                .sum::<Outcome<u64>>()?,
        };
        used.add(offsets.number(offset_bytes)?, length)?;
    }
    Ok(())
}
