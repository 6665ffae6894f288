//! Pictures and videos go as they are, less their metadata.

use std::io::Cursor;

use heirloom_client_core::*;
use heirloom_tests::{
    media::{
        PLACE,
        containers::{self, FRAME, Layout, SOUND},
        has,
        pictures::{self, exif, flat_jpeg, segment},
    },
    *,
};
use image::{
    AnimationDecoder, DynamicImage, ImageDecoder, ImageEncoder, ImageReader, Rgb, RgbImage,
    codecs::{
        gif::GifDecoder,
        jpeg::JpegEncoder,
        png::{PngDecoder, PngEncoder},
        webp::{WebPDecoder, WebPEncoder},
    },
    imageops,
};
use moxcms::{
    ColorProfile, DataColorSpace, LutDataType, LutStore, LutType, LutWarehouse, Matrix3d,
    ProfileClass,
};

/// Wider than high, and white only in its top left corner.
fn upright() -> RgbImage {
    RgbImage::from_fn(640, 480, |x, y| {
        Rgb([if x < 320 && y < 240 { 255 } else { 0 }; 3])
    })
}

fn write(image: &RgbImage, mut encoder: impl ImageEncoder, orientation: u8) {
    encoder.set_exif_metadata(exif(orientation)).unwrap();
    image.write_with_encoder(encoder).unwrap();
}

/// As a camera held that way stores it, with the place once more after the picture's end.
pub fn photo(orientation: u8) -> Vec<u8> {
    let (it, mut bytes) = (upright(), Vec::new());
    let stored = match orientation {
        1 => it,
        2 => imageops::flip_horizontal(&it),
        3 => imageops::rotate180(&it),
        4 => imageops::flip_vertical(&it),
        5 => RgbImage::from_fn(480, 640, |x, y| it[(y, x)]),
        6 => imageops::rotate270(&it),
        7 => RgbImage::from_fn(480, 640, |x, y| it[(639 - y, 479 - x)]),
        _ => imageops::rotate90(&it),
    };
    write(&stored, JpegEncoder::new(&mut bytes), orientation);
    [&bytes, PLACE].concat()
}

/// As a viewer shows it.
fn shown(bytes: &[u8]) -> DynamicImage {
    let reader = ImageReader::new(Cursor::new(bytes))
        .with_guessed_format()
        .unwrap();
    let mut decoder = reader.into_decoder().unwrap();
    let orientation = decoder.orientation().unwrap();
    let mut image = DynamicImage::from_decoder(decoder).unwrap();
    image.apply_orientation(orientation);
    image
}

pub struct Arrived {
    pub bytes: Vec<u8>,
    pub dimensions: Option<(u32, u32)>,
    pub thumbnail: Option<Vec<u8>>,
}

/// Sends a file as a note, and opens it.
pub async fn arrives(phone: &Phone, file: Attachment) -> Arrived {
    let seq = phone.send("@ana", Draft::file(file)).await.unwrap().seq;
    let Content::File(file) = phone.message("@ana", seq).await.unwrap().content else {
        panic!()
    };
    Arrived {
        bytes: phone
            .write_file("@ana", seq, Vec::new(), |_| {})
            .await
            .unwrap(),
        dimensions: file.dimensions,
        thumbnail: phone.thumbnail("@ana", seq).await.unwrap(),
    }
}

fn seekable(name: &str, bytes: &[u8]) -> Attachment {
    Attachment::from_seekable(name, Cursor::new(bytes.to_vec()))
}

fn stream(name: &str, bytes: &[u8]) -> Attachment {
    Attachment::from_reader(name, bytes.len() as u64, Cursor::new(bytes.to_vec()))
}

#[track_caller]
pub fn assert_clean_and_upright(bytes: &[u8], size: (u32, u32)) {
    let image = shown(bytes).into_luma8();
    let is_white = [(1, 1), (3, 1), (1, 3), (3, 3)]
        .map(|(x, y)| image[(size.0 * x / 4, size.1 * y / 4)].0[0] > 128);
    assert_eq!(
        (image.dimensions(), is_white),
        (size, [true, false, false, false])
    );
    assert!(!has(bytes, PLACE));
}

#[tokio::test]
async fn a_photo_in_any_orientation_arrives_upright_with_no_place_in_it_or_its_thumbnail() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let (mut png, mut webp) = (Vec::new(), Vec::new());
    write(
        &imageops::rotate180(&upright()),
        PngEncoder::new(&mut png),
        3,
    );
    write(
        &imageops::rotate180(&upright()),
        WebPEncoder::new_lossless(&mut webp),
        3,
    );
    for (bytes, content_type) in (1..=8)
        .map(|it| (photo(it), "image/jpeg"))
        .chain([(png, "image/png"), (webp, "image/webp")])
    {
        assert!(has(&bytes, PLACE));
        let seq = ana
            .sends_file("@ben", world.file("misnamed.txt", bytes))
            .await;
        assert_clean_and_upright(&ben.opens("@ana", seq).await.unwrap(), (640, 480));
        assert_clean_and_upright(
            &ben.thumbnail("@ana", seq).await.unwrap().unwrap(),
            (320, 240),
        );
        let Content::File(file) = ben.messages("@ana").await.pop().unwrap().content else {
            panic!()
        };
        assert_eq!(
            (file.dimensions, &file.content_type[..]),
            (Some((640, 480)), content_type)
        );
    }
}

#[tokio::test]
async fn an_original_keeps_its_bytes_and_a_picture_that_cannot_be_stripped_goes_only_as_one() {
    let (_world, [ana]) = World::with(["ana"]).await;
    let camcorder = b"\x17\xee\x8c\x60\xf8\x4d\x11\xd9\x8c\xd6\x08\x00\x20\x0c\x9a\x66MDPM";
    let movie = containers::movie(Layout::IndexFirst, b"avc1", FRAME);
    let mut no_end = photo(1);
    no_end.drain(no_end.len() - PLACE.len() - 2..no_end.len() - PLACE.len());
    for (bytes, why, dimensions) in [
        (no_end, "cut short", Some((640, 480))),
        (
            movie[..movie.len() - 60].to_vec(),
            "cut short",
            Some((48, 64)),
        ),
        (
            b"\0\0\0\x18ftypheic\0\0\0\0mif1heic".to_vec(),
            "damaged",
            None,
        ),
        (
            containers::movie(Layout::IndexLast, b"jpeg", FRAME),
            "does not know",
            Some((48, 64)),
        ),
        (
            containers::movie(Layout::IndexLast, b"avc1", camcorder),
            "inside the frames",
            Some((48, 64)),
        ),
    ] {
        let error = ana
            .send("@ana", Draft::file(stream("file", &bytes)))
            .await
            .unwrap_err();
        assert!(
            error.kind() == ErrorKind::CannotStrip && error.to_string().contains(why),
            "{error}"
        );
        let arrived = arrives(&ana, stream("file", &bytes).original()).await;
        assert!(arrived.bytes == bytes);
        assert_eq!(arrived.dimensions, dimensions);
    }
    let arrived = arrives(&ana, seekable("photo", &photo(6)).original()).await;
    assert!(arrived.bytes == photo(6));
    assert_clean_and_upright(&arrived.thumbnail.unwrap(), (320, 240));
}

#[tokio::test]
async fn every_format_loses_the_place_wherever_it_hides_and_keeps_its_dimensions() {
    let (world, [ana]) = World::with(["ana"]).await;
    for (name, bytes) in media::samples() {
        let arrived = arrives(&ana, Attachment::new(world.file(name, &bytes))).await;
        assert!(
            !has(&arrived.bytes, PLACE) && !has(&arrived.bytes, b"dateDATE"),
            "{name}"
        );
        assert!(arrived.bytes.len() < bytes.len(), "{name}");
        assert_eq!(arrived.dimensions, Some((48, 64)), "{name}");
        if has(&bytes, FRAME) {
            // The file's offsets are right only if its content has not moved.
            for content in [FRAME, SOUND] {
                let place_in =
                    |file: &[u8]| file.windows(content.len()).position(|it| it == content);
                assert_eq!(place_in(&arrived.bytes), place_in(&bytes), "{name}");
            }
        } else {
            let thumbnail = shown(&arrived.thumbnail.unwrap());
            assert_eq!((thumbnail.width(), thumbnail.height()), (48, 64), "{name}");
        }
        for other_source in [seekable("misnamed", &bytes), stream("misnamed", &bytes)] {
            assert!(
                arrives(&ana, other_source).await.bytes == arrived.bytes,
                "{name}"
            );
        }
        let original = arrives(&ana, seekable(name, &bytes).original()).await;
        assert!(
            original.bytes == bytes && original.dimensions == Some((48, 64)),
            "{name}"
        );
    }
}

#[test]
fn a_picture_is_not_encoded_again_and_an_animation_keeps_its_frames() {
    let clean = |bytes: Vec<u8>| Cursor::new(hazmat::clean(&bytes).unwrap().bytes);
    let counts = [
        PngDecoder::new(clean(pictures::animated_png()))
            .unwrap()
            .apng()
            .unwrap()
            .into_frames(),
        WebPDecoder::new(clean(pictures::animated_webp()))
            .unwrap()
            .into_frames(),
        GifDecoder::new(clean(pictures::animated_gif()))
            .unwrap()
            .into_frames(),
    ]
    .map(|frames| frames.collect_frames().unwrap().len());
    assert_eq!(counts, [2; 3]);

    let mut files = [Vec::new(), Vec::new(), Vec::new()];
    let [jpeg, png, webp] = &mut files;
    upright()
        .write_with_encoder(JpegEncoder::new_with_quality(jpeg, 60))
        .unwrap();
    upright().write_with_encoder(PngEncoder::new(png)).unwrap();
    upright()
        .write_with_encoder(WebPEncoder::new_lossless(webp))
        .unwrap();
    for file in files {
        let cleaned = hazmat::clean(&file).unwrap();
        assert!(cleaned.bytes == file && cleaned.dimensions == Some((640, 480)));
    }
}

#[tokio::test]
async fn a_long_video_from_a_stream_is_cleaned_and_only_the_cleaned_one_stays() {
    let (_world, [ana]) = World::with(["ana"]).await;
    let bytes = containers::movie(Layout::IndexLast, b"avc1", &noise(2_500_000));
    ana.queue("@ana", Draft::file(stream("long.mp4", &bytes)))
        .await
        .unwrap();
    let spool = ana.folder.directory.path().join("device.spool");
    assert_eq!(std::fs::read_dir(spool).unwrap().count(), 1);
    ana.flush().await.unwrap();
    assert!(ana.opens("@ana", 2).await.unwrap() == hazmat::clean(&bytes).unwrap().bytes);
}

#[tokio::test]
async fn a_picture_that_cannot_be_decoded_goes_with_the_apps_preview_or_with_none() {
    let (_world, [ana]) = World::with(["ana"]).await;
    let mut vast = photo(1);
    let frame = vast
        .windows(2)
        .position(|marker| marker == [0xff, 0xc0])
        .unwrap();
    vast[frame + 5..frame + 9].fill(0xf0);
    let arrived = arrives(&ana, seekable("vast.jpg", &vast)).await;
    assert_eq!(
        (arrived.dimensions, arrived.thumbnail),
        (Some((0xf0f0, 0xf0f0)), None)
    );

    let heic = || seekable("photo.heic", &containers::heic());
    let arrived = arrives(&ana, heic().thumbnail(photo(6))).await;
    assert_eq!(arrived.dimensions, Some((48, 64)));
    assert_clean_and_upright(&arrived.thumbnail.unwrap(), (320, 240));
    assert_eq!(
        arrives(&ana, heic().thumbnail("no picture"))
            .await
            .thumbnail,
        None
    );

    let own = arrives(
        &ana,
        seekable("photo.jpg", &photo(1)).thumbnail(pictures::jpeg()),
    )
    .await;
    assert_clean_and_upright(&own.thumbnail.unwrap(), (320, 240));
}

fn profile(profile: ColorProfile) -> Vec<u8> {
    segment(
        0xe2,
        &[b"ICC_PROFILE\0\x01\x01", &profile.encode().unwrap()],
    )
}

/// A press that prints full cyan with full yellow as sRGB's (0, 167, 84), and all else as white.
fn press_profile() -> ColorProfile {
    // Each is a colour in Lab, for one choice of inks.
    let mut corners = [[0xffff, 0x8080, 0x8080]; 16];
    corners[0b1010] = [39_390, 19_421, 41_108];
    let mut profile = ColorProfile::default();
    profile.profile_class = ProfileClass::OutputDevice;
    profile.color_space = DataColorSpace::Cmyk;
    profile.pcs = DataColorSpace::Lab;
    let unchanged = [0, u16::MAX];
    profile.lut_a_to_b_perceptual = Some(LutWarehouse::Lut(LutDataType {
        num_input_channels: 4,
        num_output_channels: 3,
        num_clut_grid_points: 2,
        matrix: Matrix3d::IDENTITY,
        num_input_table_entries: 2,
        num_output_table_entries: 2,
        input_table: LutStore::Store16(unchanged.repeat(4)),
        clut_table: LutStore::Store16(corners.concat()),
        output_table: LutStore::Store16(unchanged.repeat(3)),
        lut_type: LutType::Lut16,
    }));
    profile
}

#[test]
fn a_display_p3_or_cmyk_picture_keeps_its_profile_and_its_thumbnail_has_its_colours() {
    let adobe = |transform: u8| segment(0xee, &[b"Adobe\0\x64\0\0\0\0", &[transform]]);
    let press = profile(press_profile());
    // JPEG stores inks inverted. YCCK then takes the inverse of that for RGB, and makes it YCbCr.
    let (green_inks, green_ycck) = ([0, 255, 0, 255], [105, 212, 235, 255]);
    let cases = [
        // As YCbCr, this is (200, 80, 60).
        (
            &[114, 98, 190][..],
            profile(ColorProfile::new_display_p3()),
            [217, 69, 51],
        ),
        (
            &green_inks,
            [adobe(0), press.clone()].concat(),
            [0, 167, 84],
        ),
        (&green_ycck, [adobe(2), press].concat(), [0, 167, 84]),
        (&green_inks, adobe(0), [0, 255, 0]),
    ];
    for (samples, segments, expected) in cases {
        for side in [16, 1400] {
            let file = flat_jpeg(side, side, samples, &segments);
            let cleaned = hazmat::clean(&file).unwrap();
            assert!(cleaned.bytes == file);
            let colour = shown(&cleaned.thumbnail.unwrap()).into_rgb8()[(8, 8)].0;
            let is_close = colour
                .iter()
                .zip(expected)
                .all(|(got, expected)| got.abs_diff(expected) <= 6);
            assert!(is_close, "{colour:?} for {expected:?}");
        }
    }
}

#[test]
fn any_damaged_picture_or_video_is_refused_or_comes_out_well_formed() {
    let mut samples = media::samples();
    let display_p3 = profile(ColorProfile::new_display_p3());
    samples.push(("wide.jpg", flat_jpeg(16, 16, &[114, 98, 190], &display_p3)));
    for (name, sample) in samples {
        let rounds = if has(&sample, FRAME) { 4000 } else { 250 };
        let mut taken = 0;
        for seed in 0..rounds {
            let input = mutated(&sample, &mut fastrand::Rng::with_seed(seed));
            if let Some(cleaned) = hazmat::clean(&input) {
                let again = hazmat::clean(&cleaned.bytes).map(|again| again.bytes);
                assert!(again == Some(cleaned.bytes), "{name}, seed {seed}");
                taken += 1;
            }
        }
        assert!(
            0 < taken && taken < rounds,
            "{taken} of {name} were taken, so one side went untried"
        );
    }
}
