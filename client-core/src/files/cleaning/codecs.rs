//! Cleans a track's `stsd` box, which names its codec and holds the decoder's settings.
//!
//! A codec that is not listed is refused. It might need a box that would be left out, or carry
//! metadata in its frames, as Motion JPEG does.

use crate::files::cleaning::{
    boxes::{self, Child, Fields, HEADER_BYTES, Kind, append, children},
    stream::{DAMAGED, Outcome, UNKNOWN, require},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Medium {
    Pictures,
    Sound,
}

/// H.264, HEVC, Dolby Vision, AV1, VP8, VP9, MPEG-4, H.263 and ProRes.
const PICTURE_CODECS: &str = "avc1 avc3 hvc1 hev1 dvh1 dvhe dva1 dvav av01 vp08 vp09 mp4v s263 \
    h263 apch apcn apcs apco ap4h ap4x";
const SOUND_CODECS: &str = "mp4a Opus fLaC alac apac ac-3 ec-3 samr sawb .mp3 lpcm ipcm fpcm twos \
    sowt raw in24 in32 fl32 fl64 ulaw alaw ima4";

/// The decoders' settings, and how to show or play what they decode.
const SETTINGS: &str = "avcC hvcC lhvC av1C vpcC esds d263 dvcC dvvC dvwC btrt \
    colr gama chrm clli mdcv amve SmDm CoLL pasp clap fiel ccst auxi st3d sv3d vexu hfov \
    wave chan chnl srat pcmC dOps dfLa alac dapa dac3 dec3 damr SA3D";

/// Where a description names the maker of the camera or program.
const VENDOR: std::ops::Range<usize> = 12..16;
const COMPRESSOR_NAME: std::ops::Range<usize> = 42..74;
const PICTURE_FIELD_BYTES: usize = 78;

fn is_among(kind: &Kind, kinds: &str) -> bool {
    kinds
        .split(' ')
        .any(|it| it.as_bytes() == kind.trim_ascii_end())
}

pub(super) fn clean_descriptions(body: &[u8], medium: Medium) -> Outcome<Vec<u8>> {
    let mut fields = Fields(body);
    let mut cleaned = fields.take(8)?.to_vec();
    for description in children(fields.0)? {
        append(
            &mut cleaned,
            description.kind,
            &clean_description(description, medium)?,
        );
    }
    Ok(cleaned)
}

fn clean_description(Child { kind, body }: Child<'_>, medium: Medium) -> Outcome<Vec<u8>> {
    let (codecs, field_bytes) = match medium {
        Medium::Pictures => (PICTURE_CODECS, PICTURE_FIELD_BYTES),
        Medium::Sound => (SOUND_CODECS, sound_field_bytes(body)?),
    };
    require(is_among(kind, codecs), UNKNOWN)?;
    let (fields, rest) = body.split_at_checked(field_bytes).ok_or(DAMAGED)?;
    let mut cleaned = boxes::blanked(fields, VENDOR)?;
    if medium == Medium::Pictures {
        cleaned[COMPRESSOR_NAME].fill(0);
    }
    let settings = children(rest)?;
    if kind == b"mp4v" {
        require(is_mpeg_video(boxes::needed(&settings, b"esds")?)?, UNKNOWN)?;
    }
    let mut unread = rest.len();
    for setting in settings {
        unread -= HEADER_BYTES + setting.body.len();
        if is_among(setting.kind, SETTINGS) {
            append(&mut cleaned, setting.kind, setting.body);
        }
    }
    // QuickTime ends the settings with a zero of four bytes.
    cleaned.resize(cleaned.len() + unread % HEADER_BYTES, 0);
    Ok(cleaned)
}

/// QuickTime has three versions of a sound's description, each longer than the one before.
fn sound_field_bytes(description: &[u8]) -> Outcome<usize> {
    match sound_version(description)? {
        0 => Ok(28),
        1 => Ok(44),
        2 => Ok(64),
        _ => Err(UNKNOWN),
    }
}

fn sound_version(description: &[u8]) -> Outcome<u64> {
    Fields::at(description, 8)?.number(2)
}

/// Whether the descriptors in an `esds` box (ISO/IEC 14496-1) name MPEG video. They can also name
/// JPEG or PNG.
fn is_mpeg_video(descriptors: &[u8]) -> Outcome<bool> {
    let skip_tag_and_length = |fields: &mut Fields<'_>| -> Outcome {
        fields.take(1)?;
        while fields.number(1)? & 0x80 != 0 {}
        Ok(())
    };
    let mut fields = Fields::at(descriptors, 4)?;
    skip_tag_and_length(&mut fields)?;
    let _stream_id = fields.number(2)?;
    let has_optional_fields = fields.number(1)? & 0xe0 != 0;
    skip_tag_and_length(&mut fields)?;
    Ok(!has_optional_fields && matches!(fields.number(1)?, 0x20 | 0x60..=0x65 | 0x6a))
}

/// So many samples take so many bytes.
pub(super) struct Packing {
    pub(super) samples: u64,
    pub(super) bytes: u64,
}

/// The true size of the samples of a QuickTime sound whose table gives each of them 1 byte.
pub(super) fn sound_packing(descriptions: &[u8]) -> Outcome<Packing> {
    let descriptions = children(Fields::at(descriptions, 8)?.0)?;
    let [Child { kind, body }] = descriptions[..] else {
        return Err(UNKNOWN);
    };
    let field = |offset, bytes| Fields::at(body, offset)?.number(bytes);
    let channels = field(16, 2)?;
    let (samples, bytes) = match (sound_version(body)?, kind) {
        (0, b"raw " | b"twos" | b"sowt") => (1, channels * field(18, 2)? / 8),
        (0, b"ulaw" | b"alaw") => (1, channels),
        (0, b"ima4") => (64, channels * 34),
        (1, _) => (field(28, 4)?, field(36, 4)?),
        (2, _) => (field(60, 4)?, field(56, 4)?),
        _ => return Err(UNKNOWN),
    };
    require(samples > 0 && bytes > 0, UNKNOWN)?;
    Ok(Packing { samples, bytes })
}
