//! Photos are decoded and written afresh, so no metadata survives, whatever form it was in.

use std::io::Cursor;

use image::{
    DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, ImageResult, Limits,
    codecs::{
        jpeg::JpegEncoder,
        png::{PngDecoder, PngEncoder},
        webp::{WebPDecoder, WebPEncoder},
    },
};

use crate::{
    error::{Error, ErrorKind, Result},
    files::{
        media::{self, Media},
        source::OpenSource,
    },
};

/// Enough for a 50-megapixel photo. A file that claims more is refused before anything is
/// allocated.
const MOST_PIXEL_BYTES: u64 = 160 << 20;
const LONGEST_PHOTO: u64 = 64 << 20;
const THUMBNAIL_SIDE: u32 = 320;

pub(super) struct Photo {
    /// `None` if the file goes as it is.
    pub(super) stripped: Option<Vec<u8>>,
    pub(super) size: (u32, u32),
    pub(super) thumbnail: Vec<u8>,
}

/// `None` for a file that goes as it is, with no preview. One that may say where it was taken never
/// goes so unasked.
pub(super) fn prepare(
    file: &mut OpenSource<'_>,
    media: Media,
    is_original: bool,
) -> Result<Option<Photo>> {
    let refuse = |why: &str| {
        if is_original {
            return Ok(None);
        }
        let problem = "this file may say where it was taken, and its metadata cannot be removed";
        let advice = "send it as the original, metadata and all, or save a picture as a smaller \
                      JPEG";
        Err(Error::new(
            ErrorKind::CannotStrip,
            format!("{problem}, because {why}; {advice}"),
        ))
    };
    let format = match media {
        Media::Other => return Ok(None),
        Media::Uncleanable(what) => return refuse(&format!("it is {what}")),
        Media::Photo(format) => Some(format),
        Media::Gif => Some(ImageFormat::Gif),
        Media::Drawing => None,
    };
    if file.size > LONGEST_PHOTO {
        return refuse("it is larger than 64 MiB");
    }
    file.read_start(file.size)?;
    let bytes = file.start.as_slice();

    let Some(format) = format.filter(|format| *format != ImageFormat::Gif) else {
        if !is_original && media::has_metadata(bytes) {
            return refuse("it carries XMP, EXIF or another picture");
        }
        return Ok(format.and_then(|gif| read(bytes, gif, true).ok()));
    };
    if !is_original && is_animated(bytes, format).unwrap_or(false) {
        return refuse("it is animated");
    }
    match read(bytes, format, is_original) {
        Ok(photo) => Ok(Some(photo)),
        Err(image::ImageError::Limits(_)) => refuse("it has too many pixels"),
        Err(_) => refuse("it does not decode"),
    }
}

pub(super) fn thumbnail_of(preview: &[u8]) -> Option<Vec<u8>> {
    let format = image::guess_format(preview).ok()?;
    Some(read(preview, format, true).ok()?.thumbnail)
}

fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MOST_PIXEL_BYTES);
    limits
}

fn is_animated(bytes: &[u8], format: ImageFormat) -> ImageResult<bool> {
    match format {
        ImageFormat::Png => PngDecoder::with_limits(Cursor::new(bytes), limits())?.is_apng(),
        ImageFormat::WebP => Ok(WebPDecoder::new(Cursor::new(bytes))?.has_animation()),
        _ => Ok(false),
    }
}

fn read(bytes: &[u8], format: ImageFormat, keeps_bytes: bool) -> ImageResult<Photo> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits());
    let mut decoder = reader.into_decoder()?;
    limits().reserve(decoder.total_bytes())?;
    // The colour profile stays, or a wide-gamut photo would look washed out. Its header names the
    // colour space.
    let profile = decoder
        .icc_profile()?
        .filter(|profile| profile.get(16..20) == Some(b"RGB "));
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);

    let size = (image.width(), image.height());
    let mut thumbnail = Vec::new();
    let mut stripped = Vec::new();
    let side = THUMBNAIL_SIDE.min(size.0.max(size.1));
    let scaled = image.thumbnail(side, side).into_rgba8();
    // JPEG has no transparency, so that shows as white.
    let mut small =
        image::RgbaImage::from_pixel(scaled.width(), scaled.height(), image::Rgba([255; 4]));
    image::imageops::overlay(&mut small, &scaled, 0, 0);
    DynamicImage::from(small)
        .into_rgb8()
        .write_with_encoder(JpegEncoder::new_with_quality(&mut thumbnail, 70))?;
    match format {
        _ if keeps_bytes => {
            return Ok(Photo {
                stripped: None,
                size,
                thumbnail,
            });
        }
        ImageFormat::Jpeg => write(
            &image,
            JpegEncoder::new_with_quality(&mut stripped, 90),
            profile,
        ),
        ImageFormat::Png => write(&image, PngEncoder::new(&mut stripped), profile),
        _ => write(&image, WebPEncoder::new_lossless(&mut stripped), profile),
    }?;
    Ok(Photo {
        stripped: Some(stripped),
        size,
        thumbnail,
    })
}

fn write(
    image: &DynamicImage,
    mut encoder: impl ImageEncoder,
    profile: Option<Vec<u8>>,
) -> ImageResult<()> {
    profile
        .map_or(Ok(()), |profile| encoder.set_icc_profile(profile))
        .map_err(image::ImageError::Unsupported)?;
    image.write_with_encoder(encoder)
}
