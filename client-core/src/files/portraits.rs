//! Makes a person's or a group's picture: a small, square JPEG with no metadata.

use heirloom_protocol::limits;
use image::{ImageFormat, codecs::jpeg::JpegEncoder, imageops::FilterType};

use crate::{
    error::{Error, ErrorKind, Result},
    files::thumbnail,
};

/// At this size and quality even noise stays within [`limits::PICTURE_BYTES`].
const SIDE: u32 = 160;
const QUALITY: u8 = 75;

/// Crops to the middle. It blocks.
pub(crate) fn make(picture: &[u8]) -> Result<Vec<u8>> {
    let portrait = || {
        let upright = thumbnail::of_preview(picture)?;
        let upright = image::load_from_memory_with_format(&upright, ImageFormat::Jpeg).ok()?;
        let mut jpeg = Vec::new();
        upright
            .resize_to_fill(SIDE, SIDE, FilterType::Triangle)
            .write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, QUALITY))
            .ok()?;
        (jpeg.len() <= limits::PICTURE_BYTES).then_some(jpeg)
    };
    portrait().ok_or_else(|| {
        let advice = "that is no picture that Heirloom can read; give a JPEG, PNG, WebP or GIF";
        Error::new(ErrorKind::BadInput, advice)
    })
}
