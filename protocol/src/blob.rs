//! How a blob is padded, cut into sealed chunks, and grouped into the parts that travel.

use crate::{
    BlobId,
    crypto::{SEAL_OVERHEAD, Secret},
    labels, limits,
};

pub const CHUNK_BYTES: usize = 64 << 10;
/// As many as fit in a request.
const CHUNKS_PER_PART: usize = 15;
/// The plaintext in every part but the last.
pub const PART_PLAIN_BYTES: usize = CHUNKS_PER_PART * CHUNK_BYTES;
pub const PART_BYTES: usize = CHUNKS_PER_PART * (CHUNK_BYTES + SEAL_OVERHEAD);

/// A multiple of 1,024 or, if that is more, of a sixty-fourth of the size's power of two.
pub fn padded_size(size: u64) -> u64 {
    let size = size.clamp(1, limits::ATTACHMENT_BYTES);
    size.next_multiple_of((1 << size.ilog2() >> 6).max(1024))
}

/// What the server stores for a plaintext of `size` bytes.
pub fn sealed_size(size: u64) -> u64 {
    padded_size(size) + padded_size(size).div_ceil(CHUNK_BYTES as u64) * SEAL_OVERHEAD as u64
}

pub fn part_count(sealed_size: u64) -> u32 {
    sealed_size.div_ceil(PART_BYTES as u64) as u32
}

/// 0 past the last part.
pub fn part_size(sealed_size: u64, part: u32) -> usize {
    sealed_size
        .saturating_sub(u64::from(part) * PART_BYTES as u64)
        .min(PART_BYTES as u64) as usize
}

/// Each chunk is bound to its blob and its place. The size in the message bounds the whole, so none
/// can be cut off.
pub fn seal_part(key: &Secret, id: BlobId, part: u32, plaintext: &[u8]) -> Vec<u8> {
    let chunks = (part * CHUNKS_PER_PART as u32..).zip(plaintext.chunks(CHUNK_BYTES));
    chunks
        .map(|(index, chunk)| {
            key.seal(
                labels::SEAL_CHUNK,
                &[id.as_ref(), &index.to_be_bytes()],
                chunk,
            )
        })
        .collect::<Vec<_>>()
        .concat()
}

pub fn open_part(key: &Secret, id: BlobId, part: u32, sealed: &[u8]) -> Option<Vec<u8>> {
    let mut plaintext = Vec::with_capacity(sealed.len());
    for (index, chunk) in (part.saturating_mul(CHUNKS_PER_PART as u32)..=u32::MAX)
        .zip(sealed.chunks(CHUNK_BYTES + SEAL_OVERHEAD))
    {
        plaintext.extend_from_slice(&key.open(
            labels::SEAL_CHUNK,
            &[id.as_ref(), &index.to_be_bytes()],
            chunk,
        )?);
    }
    Some(plaintext)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_past_any_files_end_does_not_open() {
        assert_eq!(
            open_part(&Secret::random(), BlobId::random(), u32::MAX, &[1; 64]),
            None
        );
    }

    #[test]
    fn sizes_are_padded_by_under_two_percent_and_a_part_fits_a_request() {
        assert_eq!(
            [0, 1, 1025, (1 << 30) + 1, 2 << 30].map(padded_size),
            [1024, 1024, 2048, (1 << 30) + (1 << 24), 2 << 30]
        );
        let largest = sealed_size(limits::ATTACHMENT_BYTES);
        assert_eq!(
            (0..=part_count(largest))
                .map(|part| part_size(largest, part) as u64)
                .sum::<u64>(),
            largest
        );
        assert!(part_size(largest, 0) + 100 < limits::REQUEST_BYTES);
    }

    #[test]
    fn a_part_opens_only_in_its_own_blob_and_place() {
        let (key, id, plaintext) = (Secret::random(), BlobId::random(), vec![7; 2 * CHUNK_BYTES]);
        let mut sealed = seal_part(&key, id, 1, &plaintext);
        assert_eq!(open_part(&key, id, 1, &sealed), Some(plaintext));
        assert_eq!(
            (
                open_part(&key, id, 0, &sealed),
                open_part(&key, BlobId::random(), 1, &sealed)
            ),
            (None, None)
        );
        sealed.rotate_left(CHUNK_BYTES + SEAL_OVERHEAD);
        assert_eq!(open_part(&key, id, 1, &sealed), None);
    }
}
