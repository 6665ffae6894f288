//! Recognises pictures and videos, which may say where they were taken. Cleaning them is left to
//! `cleaning`.
//!
//! Content decides first, so that renaming a file hides nothing. The name decides next, because
//! cameras have more formats than any list of signatures.

use std::path::Path;

use infer::MatcherType;

use crate::files::cleaning::format::Format;

pub(super) enum Media {
    Cleanable(Format),
    /// An icon or an SVG drawing. It goes as it is if it has no metadata.
    Drawing,
    /// A picture or video that cannot be cleaned. The text says what it is.
    Uncleanable(String),
    /// Anything else, and bitmaps, which have no room for metadata.
    Other,
}

struct Signature {
    offset: usize,
    bytes: &'static [u8],
    what: &'static str,
}

const RAW: &str = "a camera's RAW file";
const PICTURE: &str = "a picture of a kind that Heirloom cannot clean";
const VIDEO: &str = "a video";

/// The formats that `infer` does not know, or knows in only some of their forms.
const SIGNATURES: &[Signature] = &[
    Signature {
        offset: 0,
        bytes: b"FUJIFILMCCD-RAW",
        what: RAW,
    },
    Signature {
        offset: 0,
        bytes: b"IIU\0",
        what: RAW,
    },
    Signature {
        offset: 0,
        bytes: b"IIRO",
        what: RAW,
    },
    Signature {
        offset: 0,
        bytes: b"IIRS",
        what: RAW,
    },
    Signature {
        offset: 0,
        bytes: b"MMOR",
        what: RAW,
    },
    Signature {
        offset: 0,
        bytes: b"\0MRM",
        what: RAW,
    },
    Signature {
        offset: 0,
        bytes: b"FOVb",
        what: RAW,
    },
    Signature {
        offset: 4,
        bytes: b"ftypcrx ",
        what: RAW,
    },
    Signature {
        offset: 6,
        bytes: b"HEAPCCDR",
        what: RAW,
    },
    Signature {
        offset: 0,
        bytes: b"II+\0",
        what: PICTURE,
    },
    Signature {
        offset: 0,
        bytes: b"MM\0+",
        what: PICTURE,
    },
    Signature {
        offset: 0,
        bytes: b"\0\0\0\x0cjP  ",
        what: PICTURE,
    },
    Signature {
        offset: 0,
        bytes: b"\xff\x4f\xff\x51",
        what: PICTURE,
    },
    Signature {
        offset: 0,
        bytes: b"\x76\x2f\x31\x01",
        what: PICTURE,
    },
    Signature {
        offset: 0,
        bytes: b"gimp xcf ",
        what: PICTURE,
    },
    Signature {
        offset: 0,
        bytes: b"\x8aMNG",
        what: PICTURE,
    },
    Signature {
        offset: 0,
        bytes: b"BPG\xfb",
        what: PICTURE,
    },
    Signature {
        offset: 0,
        bytes: b"\x1a\x45\xdf\xa3",
        what: VIDEO,
    },
    Signature {
        offset: 0,
        bytes: b"\x06\x0e\x2b\x34\x02\x05",
        what: VIDEO,
    },
    Signature {
        offset: 0,
        bytes: b".RMF\0",
        what: VIDEO,
    },
    Signature {
        offset: 28,
        bytes: b"\x80theora",
        what: VIDEO,
    },
];

const PICTURE_ENDINGS: &str = "3fr apng ari arw avif avifs bay bpg cr2 cr3 crw dcr djv djvu dng \
    erf exr fff gif gpr hdp heic heics heif hif iiq insp j2c j2k jfif jp2 jpe jpeg jpf jpg jpm \
    jpx jxl jxr k25 kdc kra mef mng mos mpo mrw nef nrw ora orf ori pef png psb psd raf rw2 rwl \
    sr2 srf srw thm tif tiff wdp webp x3f xcf";
const VIDEO_ENDINGS: &str = "360 3g2 3gp 3gpp asf avi braw crm divx dv f4v flv insv lrf lrv m2t \
    m2ts m2v m4v mj2 mkv mov mp4 mpeg mpg mxf ogv qt r3d rm rmvb tod vob webm wmv";
/// Cameras write these. So do programmers, as in `main.ts` and `go.mod`, and their files are text.
const ENDINGS_SHARED_WITH_TEXT: &str = "mod mts raw ts";

/// What starts a block of metadata, or a picture inside the file that may have its own.
const METADATA_MARKS: &[&[u8]] = &[
    b"xmpmeta",
    b"Exif\0\0",
    b"eXIfMM",
    b"eXIfII",
    b"data:image/",
];

/// What a file is, by its first bytes and by each name that it has.
pub(super) fn recognise(start: &[u8], names: &[&str]) -> Media {
    if let Some(media) = by_content(start) {
        return media;
    }
    names
        .iter()
        .find_map(|name| by_name(name, start))
        .unwrap_or(Media::Other)
}

/// The type of a picture, if its content shows one.
pub(super) fn picture_type(start: &[u8]) -> Option<&'static str> {
    let kind = infer::get(start)
        .filter(|kind| kind.matcher_type() == MatcherType::Image && !is_text(start));
    kind.map(|kind| kind.mime_type())
}

pub(super) fn has_metadata(whole: &[u8]) -> bool {
    METADATA_MARKS
        .iter()
        .any(|mark| memchr::memmem::find(whole, mark).is_some())
}

fn by_content(start: &[u8]) -> Option<Media> {
    // Short signatures also fit prose: "The free" starts as a QuickTime movie does.
    if is_text(start) {
        return None;
    }
    let uncleanable = |what: &str| Some(Media::Uncleanable(what.to_owned()));
    let has = |offset: usize, bytes: &[u8]| {
        start
            .get(offset..)
            .is_some_and(|rest| rest.starts_with(bytes))
    };
    if let Some(signature) = SIGNATURES.iter().find(|it| has(it.offset, it.bytes)) {
        return uncleanable(signature.what);
    }
    // MP4 has hundreds of brands, of which these few are for sound alone.
    if [b"ftypM4A ", b"ftypM4B ", b"ftypM4P "]
        .iter()
        .any(|brand| has(4, *brand))
    {
        return None;
    }
    if let Some(format) = Format::of(start) {
        return Some(Media::Cleanable(format));
    }
    match picture_type(start) {
        Some("image/vnd.microsoft.icon") => return Some(Media::Drawing),
        Some("image/bmp") => return Some(Media::Other),
        Some(other) => return uncleanable(other),
        None => {}
    }
    let is_known_video =
        infer::get(start).is_some_and(|kind| kind.matcher_type() == MatcherType::Video);
    if is_known_video || is_transport_stream(start) {
        uncleanable(VIDEO)
    } else {
        None
    }
}

fn by_name(name: &str, start: &[u8]) -> Option<Media> {
    let ending = Path::new(name.trim())
        .extension()?
        .to_str()?
        .to_ascii_lowercase();
    let is_among = |endings: &str| endings.split_whitespace().any(|it| it == ending);
    if ending == "svg" {
        Some(Media::Drawing)
    } else if is_among(PICTURE_ENDINGS) {
        Some(Media::Uncleanable(
            "named as a picture, and not one that Heirloom can clean".into(),
        ))
    } else if is_among(VIDEO_ENDINGS) || (is_among(ENDINGS_SHARED_WITH_TEXT) && !is_text(start)) {
        Some(Media::Uncleanable(
            "named as a video, or as a camera's file".into(),
        ))
    } else {
        None
    }
}

/// Camcorders write packets of 188 bytes that each start with the same byte, some with 4 bytes of
/// time before it.
fn is_transport_stream(start: &[u8]) -> bool {
    let has_packets = |first: usize, length: usize| {
        (0..4).all(|packet| start.get(first + packet * length) == Some(&0x47))
    };
    has_packets(0, 188) || has_packets(4, 192)
}

/// Every binary format here has a control character near its start, where text in any 8-bit
/// encoding has none.
fn is_text(start: &[u8]) -> bool {
    let is_marked_as_utf16 = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    let is_control =
        |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && *byte != 0x1b;
    is_marked_as_utf16 || !start.iter().take(8 << 10).any(is_control)
}
