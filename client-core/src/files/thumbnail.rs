//! Makes a picture's thumbnail: a small, upright JPEG in sRGB, with no metadata.
//!
//! This is the only place where pictures are decoded. One that does not decode within the limits
//! gets no thumbnail.

use std::io::{BufRead, BufReader, Cursor, Seek, SeekFrom};

use image::{
    DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage, Rgba, RgbaImage,
    codecs::jpeg::JpegEncoder, imageops,
};
use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};
use zune_jpeg::{
    JpegDecoder, JpegScale,
    zune_core::{colorspace::ColorSpace, options::DecoderOptions},
};

use crate::files::cleaning::{
    facts::Facts,
    format::Format,
    stream::{Input, Output, Seekable},
};

const SIDE: u32 = 320;
const QUALITY: u8 = 70;
/// How much memory a picture's pixels may take while it is decoded.
const MOST_PIXEL_BYTES: u64 = 160 << 20;
/// A JPEG is shrunk while it is decoded, so this limits time. Phones take up to 200 megapixels.
const MOST_JPEG_PIXELS: u64 = 256 << 20;

/// A picture that has been shrunk, and still has its own colours and orientation.
struct Shrunk {
    pixels: RgbaImage,
    /// Whether the four channels are CMYK, in which 255 stands for no ink.
    is_cmyk: bool,
    profile: Option<Vec<u8>>,
}

pub(super) fn make(file: &mut dyn Seekable, format: Format, facts: Facts) -> Option<Vec<u8>> {
    // A decoder may hold all of a file's metadata in memory.
    if file.seek(SeekFrom::End(0)).ok()? > MOST_PIXEL_BYTES {
        return None;
    }
    file.rewind().ok()?;
    let file = BufReader::new(file);
    let shrunk = match format {
        Format::Jpeg => decode_jpeg(file),
        Format::Png => decode(file, ImageFormat::Png),
        Format::WebP => decode(file, ImageFormat::WebP),
        Format::Gif => decode(file, ImageFormat::Gif),
        Format::Container => None,
    }?;
    let mut picture = DynamicImage::from(shrunk.into_srgb());
    if let Some(orientation) = facts.orientation {
        picture.apply_orientation(orientation);
    }
    let mut jpeg = Vec::new();
    picture
        .write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, QUALITY))
        .ok()?;
    Some(jpeg)
}

/// The thumbnail of a picture that an app has made as a file's preview.
pub(super) fn of_preview(preview: &[u8]) -> Option<Vec<u8>> {
    let format = Format::of(preview)?;
    let mut file = Cursor::new(preview);
    let mut facts = Facts::default();
    let mut input = Input::new(&mut file, preview.len() as u64).ok()?;
    format
        .clean(&mut input, &mut Output::nowhere(), &mut facts)
        .ok()?;
    make(&mut file, format, facts)
}

fn decode(file: impl BufRead + Seek, format: ImageFormat) -> Option<Shrunk> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MOST_PIXEL_BYTES);
    let mut reader = ImageReader::with_format(file, format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder().ok()?;
    limits.reserve(decoder.total_bytes()).ok()?;
    let profile = decoder.icc_profile().ok().flatten();
    let picture = DynamicImage::from_decoder(decoder).ok()?;
    Some(Shrunk {
        pixels: shrink(&picture)?,
        is_cmyk: false,
        profile,
    })
}

/// This calls the decoder itself, because `image` can neither shrink while it decodes nor give
/// CMYK.
fn decode_jpeg(file: impl BufRead + Seek) -> Option<Shrunk> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(file, options);
    decoder.decode_headers().ok()?;
    let (width, height) = decoder.dimensions()?;
    let pixel_count = width as u64 * height as u64;
    let colours = decoder.input_colorspace()?;
    // A progressive JPEG takes two bytes for each sample, however small the result is.
    let held_bytes = 2 * pixel_count * colours.num_components() as u64;
    if pixel_count > MOST_JPEG_PIXELS
        || (decoder.buffers_all_coefficients()? && held_bytes > MOST_PIXEL_BYTES)
    {
        return None;
    }
    let scale = match width.max(height) / SIDE as usize {
        0..2 => None,
        2..4 => Some(JpegScale::Half),
        4..8 => Some(JpegScale::Quarter),
        _ => Some(JpegScale::Eighth),
    };
    let is_cmyk = matches!(colours, ColorSpace::CMYK | ColorSpace::YCCK);
    let wanted = if is_cmyk {
        ColorSpace::CMYK
    } else {
        ColorSpace::RGB
    };
    decoder.set_options(
        options
            .jpeg_set_out_colorspace(wanted)
            .jpeg_set_scale(scale),
    );
    let samples = decoder.decode().ok()?;
    let (width, height) = decoder.output_dimensions()?;
    let picture = if is_cmyk {
        RgbaImage::from_raw(width as u32, height as u32, samples)?.into()
    } else {
        RgbImage::from_raw(width as u32, height as u32, samples)?.into()
    };
    Some(Shrunk {
        pixels: shrink(&picture)?,
        is_cmyk,
        profile: decoder.icc_profile(),
    })
}

fn shrink(picture: &DynamicImage) -> Option<RgbaImage> {
    if picture.width() == 0 || picture.height() == 0 {
        return None;
    }
    let side = SIDE.min(picture.width().max(picture.height()));
    Some(picture.thumbnail(side, side).into_rgba8())
}

impl Shrunk {
    fn into_srgb(self) -> RgbImage {
        let pixels = self.by_profile().unwrap_or_else(|| self.without_profile());
        // JPEG has no transparency, so that shows as white.
        let mut opaque = RgbaImage::from_pixel(pixels.width(), pixels.height(), Rgba([255; 4]));
        imageops::overlay(&mut opaque, &pixels, 0, 0);
        DynamicImage::from(opaque).into_rgb8()
    }

    /// Returns `None` if the picture has no profile that fits it.
    fn by_profile(&self) -> Option<RgbaImage> {
        let profile = ColorProfile::new_from_slice(self.profile.as_ref()?).ok()?;
        let convert = |samples: &[u8], to: Layout, converted: &mut [u8]| {
            let srgb = ColorProfile::new_srgb();
            let transform =
                profile.create_transform_8bit(Layout::Rgba, &srgb, to, TransformOptions::default());
            transform.ok()?.transform(samples, converted).ok()
        };
        let (width, height) = self.pixels.dimensions();
        match (profile.color_space, self.is_cmyk) {
            (DataColorSpace::Rgb, false) => {
                let mut converted = RgbaImage::new(width, height);
                convert(&self.pixels, Layout::Rgba, &mut converted)?;
                Some(converted)
            }
            (DataColorSpace::Cmyk, true) => {
                let inks: Vec<u8> = self.pixels.iter().map(|sample| 255 - sample).collect();
                let mut converted = RgbImage::new(width, height);
                convert(&inks, Layout::Rgb, &mut converted)?;
                Some(DynamicImage::from(converted).into_rgba8())
            }
            _ => None,
        }
    }

    /// Takes RGB for sRGB, and inks for perfect ones.
    fn without_profile(self) -> RgbaImage {
        let mut pixels = self.pixels;
        if self.is_cmyk {
            for pixel in pixels.pixels_mut() {
                let [cyan, magenta, yellow, black] = pixel.0;
                let darkened = |sample: u8| (u16::from(sample) * u16::from(black) / 255) as u8;
                pixel.0 = [darkened(cyan), darkened(magenta), darkened(yellow), 255];
            }
        }
        pixels
    }
}
