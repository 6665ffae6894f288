//! JPEG, PNG, WebP and GIF files, put together part by part.

use image::{
    ImageEncoder, Rgb, RgbImage,
    codecs::{jpeg::JpegEncoder, png::PngEncoder, webp::WebPEncoder},
};

use super::PLACE;

/// A TIFF block with an orientation, and a GPS directory whose map datum is `PLACE`.
pub fn exif(orientation: u8) -> Vec<u8> {
    let header = b"MM\0\x2a\0\0\0\x08";
    let orientation = [0x01, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation, 0, 0];
    let gps_at_38 = [0x88, 0x25, 0, 4, 0, 0, 0, 1, 0, 0, 0, 38];
    let datum_at_56 = [0, 0x12, 0, 2, 0, 0, 0, PLACE.len() as u8, 0, 0, 0, 56];
    let main = [&[0, 2][..], &orientation, &gps_at_38, &[0; 4]].concat();
    let gps = [&[0, 1][..], &datum_at_56, &[0; 4]].concat();
    [&header[..], &main, &gps, PLACE].concat()
}

/// Writes a gradient that is 64 wide and 48 high.
fn encode(encoder: impl ImageEncoder) {
    let picture = RgbImage::from_fn(64, 48, |x, y| Rgb([4 * x as u8, 5 * y as u8, 99]));
    picture.write_with_encoder(encoder).unwrap();
}

pub fn segment(marker: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    [
        &[0xff, marker][..],
        &(content.len() as u16 + 2).to_be_bytes(),
        &content,
    ]
    .concat()
}

pub fn jpeg() -> Vec<u8> {
    let mut plain = Vec::new();
    encode(JpegEncoder::new_with_quality(&mut plain, 60));
    let (start, rest) = plain.split_at(2);
    let (picture, end) = rest.split_at(rest.len() - 2);
    let second_picture = [start, &segment(0xe1, &[b"Exif\0\0", &exif(1)]), rest].concat();
    [
        start,
        &segment(
            0xe0,
            &[b"JFIF\0\x01\x02\0\0\x01\0\x01\x05\x01", PLACE, b"!"],
        ),
        &segment(0xe0, &[b"JFXX\0\x10", &second_picture]),
        &segment(0xe1, &[b"Exif\0\0", &exif(6)]),
        &segment(0xe1, &[b"http://ns.adobe.com/xap/1.0/\0", PLACE]),
        &segment(0xe2, &[b"MPF\0", PLACE]),
        &segment(0xed, &[b"Photoshop 3.0\0", PLACE]),
        &segment(0xee, &[b"Adobe\0\x64\0\0\0\0\x01", PLACE]),
        PLACE,
        picture,
        &segment(0xfe, &[PLACE]),
        end,
        &second_picture,
        PLACE,
    ]
    .concat()
}

/// A JPEG of one colour, with a channel for each of `samples`. It is quick to make at any size.
pub fn flat_jpeg(width: u16, height: u16, samples: &[u8], segments: &[u8]) -> Vec<u8> {
    let channels = 1..=samples.len() as u8;
    let mut frame = [
        &[8][..],
        &height.to_be_bytes(),
        &width.to_be_bytes(),
        &[samples.len() as u8],
    ]
    .concat();
    frame.extend(channels.clone().flat_map(|id| [id, 0x11, 0]));
    let mut scan = vec![samples.len() as u8];
    scan.extend(channels.flat_map(|id| [id, 0]));
    scan.extend([0, 63, 0]);

    // A block is four bits for the length of its difference from the one before, that difference,
    // and one bit for its end. After the first blocks, every bit is zero.
    let mut bits = String::new();
    for sample in samples {
        let difference = i32::from(*sample) - 128;
        let length = (32 - difference.unsigned_abs().leading_zeros()) as usize;
        let coded = if difference < 0 {
            difference - 1
        } else {
            difference
        };
        bits += &format!("{length:04b}{}0", &format!("{coded:032b}")[32 - length..]);
    }
    let blocks = usize::from(width.div_ceil(8)) * usize::from(height.div_ceil(8));
    let length = (bits.len() + 5 * (blocks - 1) * samples.len()).div_ceil(8);
    let first_bytes = bits.as_bytes().chunks(8).map(|byte| {
        let byte = format!("{:0<8}", str::from_utf8(byte).unwrap());
        u8::from_str_radix(&byte, 2).unwrap()
    });
    let mut data = Vec::new();
    for byte in first_bytes {
        data.push(byte);
        if byte == 0xff {
            data.push(0);
        }
    }
    data.resize(data.len() + length - bits.len().div_ceil(8), 0);
    [
        &b"\xff\xd8"[..],
        segments,
        &segment(0xdb, &[&[0], &[8; 64]]),
        &segment(0xc0, &[&frame]),
        &segment(
            0xc4,
            &[&[0, 0, 0, 0, 9], &[0; 12], &[0, 1, 2, 3, 4, 5, 6, 7, 8]],
        ),
        &segment(0xc4, &[&[0x10, 1], &[0; 15], &[0]]),
        &segment(0xda, &[&scan]),
        &data,
        b"\xff\xd9",
    ]
    .concat()
}

fn png_chunk(kind: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let checked = [&kind[..], &parts.concat()].concat();
    let length = checked.len() as u32 - 4;
    [
        &length.to_be_bytes()[..],
        &checked,
        &crc32fast::hash(&checked).to_be_bytes(),
    ]
    .concat()
}

pub fn animated_png() -> Vec<u8> {
    let mut plain = Vec::new();
    encode(PngEncoder::new(&mut plain));
    let (header, rest) = plain.split_at(33);
    let (pixel_chunk, end) = rest.split_at(rest.len() - 12);
    let control = |number: u8| {
        png_chunk(
            b"fcTL",
            &[
                &[0, 0, 0, number],
                &header[16..24],
                &[0; 8],
                &[0, 1, 0, 9, 0, 0],
            ],
        )
    };
    [
        header,
        &png_chunk(b"acTL", &[&[0, 0, 0, 2, 0, 0, 0, 0]]),
        &png_chunk(b"eXIf", &[&exif(6)]),
        &png_chunk(b"tEXt", &[b"Comment\0", PLACE]),
        &control(0),
        pixel_chunk,
        &control(1),
        &png_chunk(
            b"fdAT",
            &[&[0, 0, 0, 2], &pixel_chunk[8..pixel_chunk.len() - 4]],
        ),
        &png_chunk(b"iTXt", &[b"XML:com.adobe.xmp\0\0\0\0\0", PLACE]),
        &png_chunk(b"prVt", &[PLACE]),
        end,
        PLACE,
    ]
    .concat()
}

fn riff_chunk(kind: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let padding = vec![0; content.len() % 2];
    [
        &kind[..],
        &(content.len() as u32).to_le_bytes(),
        &content,
        &padding,
    ]
    .concat()
}

pub fn animated_webp() -> Vec<u8> {
    let mut plain = Vec::new();
    encode(WebPEncoder::new_lossless(&mut plain));
    let size_less_one = [63, 0, 0, 47, 0, 0];
    let unknown = riff_chunk(b"note", &[PLACE, b"!"]);
    let frame = riff_chunk(
        b"ANMF",
        &[
            &[0; 6],
            &size_less_one,
            &[100, 0, 0, 2],
            &plain[12..],
            &unknown,
        ],
    );
    let chunks: [&[u8]; 8] = [
        b"WEBP",
        &riff_chunk(b"VP8X", &[&[0x0e, 0, 0, 0], &size_less_one]),
        &riff_chunk(b"ANIM", &[&[0; 6]]),
        &frame,
        &frame,
        &riff_chunk(b"EXIF", &[&exif(6)]),
        &riff_chunk(b"XMP ", &[PLACE]),
        &unknown,
    ];
    [&riff_chunk(b"RIFF", &chunks), PLACE].concat()
}

pub fn animated_gif() -> Vec<u8> {
    let place = [&[PLACE.len() as u8], PLACE, &[0]].concat();
    let frame = b"!\xf9\x04\0\x09\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0";
    [
        &b"GIF89a\x30\0\x40\0\x80\0\0\0\0\0\xff\xff\xff"[..],
        b"!\xff\x0bNETSCAPE2.0\x03\x01\0\0\0",
        b"!\xfe",
        &place,
        frame,
        b"!\xff\x0bXMP DataXMP",
        &place,
        frame,
        b";",
        PLACE,
    ]
    .concat()
}
