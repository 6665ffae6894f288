//! HEIC and MP4 files, put together box by box. Their frames are no real pictures.

use super::PLACE;

pub const FRAME: &[u8] = b"the one frame";
pub const SOUND: &[u8] = b"its sounds..";

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    IndexFirst,
    IndexLast,
    Fragments,
}

fn boxed(kind: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&numbers(&[body.len() + 8])[..], kind, &body].concat()
}

/// A box of numbers of four bytes.
fn table(kind: &[u8; 4], values: &[usize]) -> Vec<u8> {
    boxed(kind, &[&numbers(values)])
}

fn numbers(values: &[usize]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| (*value as u32).to_be_bytes())
        .collect()
}

fn handler(kind: &[u8; 4]) -> Vec<u8> {
    boxed(b"hdlr", &[&[0; 8], kind, &[0; 12], PLACE, b"\0"])
}

/// The primary picture is item 1, a grid whose one tile is item 2. Items 3 to 5 are Exif, XMP and a
/// thumbnail. Item 4 lies in `idat`, as the grid does.
pub fn heic() -> Vec<u8> {
    let file_type = boxed(b"ftyp", &[b"heic\0\0\0\0mif1heic"]);
    let item =
        |id: u8, kind: &[u8; 4]| boxed(b"infe", &[&[2, 0, 0, 0, 0, id, 0, 0], kind, PLACE, b"\0"]);
    let reference = |kind, from: u8, to: u8| boxed(kind, &[&[0, from, 0, 1, 0, to]]);
    let location = |id: u8, method: u8, start, length| {
        [
            &[0, id, 0, method, 0, 0, 0, 1][..],
            &numbers(&[start, length]),
        ]
        .concat()
    };
    let items = [
        item(1, b"grid"),
        item(2, b"hvc1"),
        item(3, b"Exif"),
        item(4, b"mime"),
        item(5, b"hvc1"),
    ];
    let references = [
        reference(b"dimg", 1, 2),
        reference(b"cdsc", 3, 1),
        reference(b"thmb", 5, 1),
    ];
    let properties = [
        table(b"ispe", &[0, 64, 48]),
        boxed(b"udes", &[PLACE]),
        boxed(b"irot", &[&[3]]),
    ];
    let links = boxed(
        b"ipma",
        &[&numbers(&[0, 2]), &[0, 1, 3, 1, 2, 0x83], &[0, 5, 1, 1]],
    );
    let meta = |data: usize| {
        let locations = [
            location(1, 1, 0, 8),
            location(2, 0, data + PLACE.len(), FRAME.len()),
            location(3, 0, data, PLACE.len()),
            location(4, 1, 8, PLACE.len()),
            location(5, 0, data + PLACE.len() + FRAME.len(), PLACE.len()),
        ];
        let parts = [
            handler(b"pict"),
            boxed(b"pitm", &[&[0, 0, 0, 0, 0, 1]]),
            boxed(b"iinf", &[&[0, 0, 0, 0, 0, 5], &items.concat()]),
            boxed(b"iref", &[&[0; 4], &references.concat()]),
            boxed(b"iprp", &[&boxed(b"ipco", &[&properties.concat()]), &links]),
            boxed(b"idat", &[&[0, 0, 0, 0, 0, 64, 0, 48], PLACE]),
            boxed(
                b"iloc",
                &[&[1, 0, 0, 0, 0x44, 0, 0, 5], &locations.concat()],
            ),
            boxed(b"xml ", &[PLACE]),
        ];
        boxed(b"meta", &[&[0; 4], &parts.concat()])
    };
    let meta = meta(file_type.len() + meta(0).len() + 8);
    [
        file_type,
        meta,
        boxed(b"mdat", &[PLACE, FRAME, PLACE]),
        boxed(b"mpvd", &[PLACE]),
    ]
    .concat()
}

struct Track<'a> {
    id: usize,
    handler: &'a [u8; 4],
    description: Vec<u8>,
    /// Where its one chunk is within `mdat`.
    offset: usize,
    length: usize,
}

/// A movie that was filmed on its side, with sound, a track of places, and stale bytes.
pub fn movie(layout: Layout, codec: &[u8; 4], frame: &[u8]) -> Vec<u8> {
    let data = boxed(b"mdat", &[PLACE, frame, PLACE, SOUND, PLACE]);
    let picture_fields = [&[0; 43], PLACE, &[0; 21]].concat();
    let stereo_of_16_bits = [&[0; 16][..], &[0, 2, 0, 16], &[0; 8]].concat();
    let tracks = [
        Track {
            id: 1,
            handler: b"vide",
            description: boxed(
                codec,
                &[&picture_fields, &boxed(b"uuid", &[PLACE]), &[0; 4]],
            ),
            offset: 8 + PLACE.len(),
            length: frame.len(),
        },
        Track {
            id: 2,
            handler: b"meta",
            description: boxed(b"gpmd", &[PLACE]),
            offset: 8 + PLACE.len() + frame.len(),
            length: PLACE.len(),
        },
        Track {
            id: 3,
            handler: b"soun",
            description: boxed(b"sowt", &[&stereo_of_16_bits]),
            offset: 8 + 2 * PLACE.len() + frame.len(),
            length: SOUND.len(),
        },
    ];
    let start = [
        boxed(b"ftyp", &[b"isom\0\0\0\0isom"]),
        boxed(b"free", &[PLACE]),
        boxed(b"uuid", &[PLACE]),
    ]
    .concat();
    let middle = match layout {
        Layout::IndexFirst => [
            index(&tracks, Some(start.len() + index(&tracks, Some(0)).len())),
            data,
        ]
        .concat(),
        Layout::IndexLast => [data, index(&tracks, Some(start.len()))].concat(),
        Layout::Fragments => {
            let fragment = fragment(&tracks, fragment(&tracks, 0).len());
            [index(&tracks, None), fragment, data].concat()
        }
    };
    [&start, &middle, &boxed(b"meta", &[PLACE]), PLACE].concat()
}

/// `data` is where `mdat` starts, unless the movie is in fragments.
fn index(tracks: &[Track<'_>], data: Option<usize>) -> Vec<u8> {
    let mut parts = vec![boxed(b"mvhd", &[&[0; 4], b"dateDATE", &[0; 88]])];
    parts.extend(tracks.iter().map(|track| track_box(track, data)));
    if data.is_none() {
        let defaults = tracks
            .iter()
            .flat_map(|track| table(b"trex", &[0, track.id, 1, 0, 0, 0]));
        parts.push(boxed(b"mvex", &[&Vec::from_iter(defaults)]));
    }
    parts.push(boxed(b"udta", &[&boxed(b"\xa9xyz", &[PLACE])]));
    parts.push(boxed(b"meta", &[PLACE]));
    boxed(b"moov", &[&parts.concat()])
}

fn track_box(track: &Track<'_>, data: Option<usize>) -> Vec<u8> {
    let tables = match data {
        None => [
            table(b"stsc", &[0, 0]),
            table(b"stsz", &[0, 0, 0]),
            table(b"stco", &[0, 0]),
        ],
        // QuickTime counts a sound's samples, and calls each 1 byte long.
        Some(data) if track.handler == b"soun" => [
            table(b"stsc", &[0, 1, 1, track.length / 4, 1]),
            table(b"stsz", &[0, 1, track.length / 4]),
            table(b"co64", &[0, 1, 0, data + track.offset]),
        ],
        Some(data) => [
            table(b"stsc", &[0, 1, 1, 1, 1]),
            table(b"stsz", &[0, 0, 1, track.length]),
            table(b"stco", &[0, 1, data + track.offset]),
        ],
    };
    let descriptions = boxed(b"stsd", &[&numbers(&[0, 1]), &track.description]);
    let information = boxed(
        b"minf",
        &[&boxed(b"stbl", &[&descriptions, &tables.concat()])],
    );
    let turn_and_size = numbers(&[
        0,
        1 << 16,
        0,
        0xffff << 16,
        0,
        0,
        0,
        0,
        1 << 30,
        64 << 16,
        48 << 16,
    ]);
    let header = boxed(
        b"tkhd",
        &[
            &[0; 4],
            b"dateDATE",
            &numbers(&[track.id]),
            &[0; 24],
            &turn_and_size,
        ],
    );
    let media = boxed(b"mdia", &[&handler(track.handler), &information]);
    boxed(b"trak", &[&header, &media, &boxed(b"udta", &[PLACE])])
}

/// `data` is how far `mdat` is from the start of the fragment.
fn fragment(tracks: &[Track<'_>], data: usize) -> Vec<u8> {
    let mut parts = vec![table(b"mfhd", &[0, 1])];
    for track in tracks {
        let header = table(b"tfhd", &[0x2_0000, track.id]);
        let run = table(b"trun", &[0x201, 1, data + track.offset, track.length]);
        parts.push(boxed(b"traf", &[&header, &run, &boxed(b"uuid", &[PLACE])]));
    }
    boxed(b"moof", &[&parts.concat()])
}
