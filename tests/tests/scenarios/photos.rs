use heirloom_client_core::*;
use heirloom_tests::*;
use image::{
    ImageEncoder, Rgb, RgbImage,
    codecs::{jpeg::JpegEncoder, png::PngEncoder, webp::WebPEncoder},
    imageops,
};

const PLACE: &[u8] = b"WGS-84 at home";

/// A TIFF block with an orientation, and a GPS directory whose map datum is `PLACE`.
fn exif(orientation: u8) -> Vec<u8> {
    let main = [
        0,
        2,
        0x01,
        0x12,
        0,
        3,
        0,
        0,
        0,
        1,
        0,
        orientation,
        0,
        0,
        0x88,
        0x25,
        0,
        4,
        0,
        0,
        0,
        1,
        0,
        0,
        0,
        38,
        0,
        0,
        0,
        0,
    ];
    let gps = [
        0,
        1,
        0,
        0x12,
        0,
        2,
        0,
        0,
        0,
        PLACE.len() as u8,
        0,
        0,
        0,
        56,
        0,
        0,
        0,
        0,
    ];
    [b"MM\0\x2a\0\0\0\x08", &main[..], &gps, PLACE].concat()
}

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

fn has(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[track_caller]
pub fn assert_clean_and_upright(bytes: &[u8], size: (u32, u32)) {
    let image = image::load_from_memory(bytes).unwrap().into_luma8();
    let is_white = [(1, 1), (3, 1), (1, 3), (3, 3)]
        .map(|(x, y)| image[(size.0 * x / 4, size.1 * y / 4)].0[0] > 128);
    assert_eq!(
        (image.dimensions(), is_white),
        (size, [true, false, false, false])
    );
    assert!(!has(bytes, PLACE) && !has(bytes, b"MM\0\x2a"));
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
    let (world, [ana]) = World::with(["ana"]).await;
    let mut vast = photo(1);
    let frame = vast
        .windows(2)
        .position(|marker| marker == [0xff, 0xc0])
        .unwrap();
    vast[frame + 5..frame + 9].fill(0x3f);
    let heif = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic".to_vec();
    for (bytes, why) in [
        (photo(6), None),
        (vast, Some("too many pixels")),
        (photo(1)[..100].to_vec(), Some("does not decode")),
        (heif, Some("image/heif")),
    ] {
        let file = Attachment::new(world.file("photo", &bytes));
        if let Some(why) = why {
            let error = ana
                .send("@ana", Draft::file(file.clone()))
                .await
                .unwrap_err();
            assert!(
                error.kind() == ErrorKind::CannotStrip && error.to_string().contains(why),
                "{error}"
            );
        }
        let seq = ana.tells("@ana", Draft::file(file.original())).await;
        assert!(ana.opens("@ana", seq).await.unwrap() == bytes);
    }
    assert_clean_and_upright(
        &ana.thumbnail("@ana", 2).await.unwrap().unwrap(),
        (320, 240),
    );
}
