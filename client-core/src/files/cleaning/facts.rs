//! What is learned about a picture or video while it is cleaned.

use image::metadata::Orientation;

#[derive(Clone, Copy, Default)]
pub(crate) struct Facts {
    /// The width and height as they are stored, before `orientation` is applied.
    pub(super) size: Option<(u32, u32)>,
    pub(crate) orientation: Option<Orientation>,
}

impl Facts {
    /// The width and height as they are shown.
    pub(crate) fn upright_size(&self) -> Option<(u32, u32)> {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        let (width, height) = self
            .size
            .filter(|(width, height)| *width > 0 && *height > 0)?;
        match self.orientation {
            Some(Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) => Some((height, width)),
            _ => Some((width, height)),
        }
    }

    /// Takes the orientation from a block of Exif, and returns a new block that says only that.
    /// Returns `None` if the picture is upright, or an earlier block gave its orientation.
    pub(super) fn reduce_exif(&mut self, exif: &[u8]) -> Option<Vec<u8>> {
        if self.orientation.is_some() {
            return None;
        }
        self.orientation =
            Orientation::from_exif_chunk(exif.strip_prefix(EXIF_PREFIX).unwrap_or(exif));
        let orientation = self
            .orientation
            .filter(|it| *it != Orientation::NoTransforms)?;
        let header = b"MM\0\x2a\0\0\0\x08";
        let entry_count = [0, 1];
        // The tag 0x112, with one value of 16 bits.
        let entry = [0x01, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation.to_exif(), 0, 0];
        let no_next_directory = [0; 4];
        Some([&header[..], &entry_count, &entry, &no_next_directory].concat())
    }
}

/// JPEG has this before its Exif, and some programs write it in other formats too.
pub(super) const EXIF_PREFIX: &[u8] = b"Exif\0\0";
/// Only this much of a block of Exif is searched for the orientation, which is near its start.
pub(super) const SEARCHED_EXIF_BYTES: u64 = 1 << 20;
