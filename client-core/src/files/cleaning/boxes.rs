//! Reads and writes the boxes of the ISO base media file format (ISO/IEC 14496-12) in memory.
//!
//! A box is a length, a kind of four letters, and a body that may hold more boxes.

use std::ops::Range;

use crate::files::cleaning::stream::{DAMAGED, Outcome, TOO_INTRICATE, require};

pub(super) type Kind = [u8; 4];

pub(super) const HEADER_BYTES: usize = 8;
const MOST_CHILDREN: usize = 1 << 16;
/// Enough for a day of video, in 32 MiB.
const MOST_RANGES: usize = 1 << 21;

#[derive(Clone, Copy)]
pub(super) struct Child<'a> {
    pub(super) kind: &'a Kind,
    pub(super) body: &'a [u8],
}

/// The boxes in `body`. Fewer bytes than a header may be left over, as QuickTime ends some lists
/// with a zero.
pub(super) fn children(body: &[u8]) -> Outcome<Vec<Child<'_>>> {
    let mut fields = Fields(body);
    let mut children = Vec::new();
    while fields.0.len() >= HEADER_BYTES {
        let stated = fields.number(4)?;
        let kind = fields.kind()?;
        let length = match stated {
            0 => Some(fields.0.len() as u64),
            1 => fields.number(8)?.checked_sub(16),
            _ => stated.checked_sub(8),
        };
        let body = fields.take(length.ok_or(DAMAGED)?)?;
        require(children.len() < MOST_CHILDREN, TOO_INTRICATE)?;
        children.push(Child { kind, body });
    }
    Ok(children)
}

pub(super) fn find<'a>(children: &[Child<'a>], kind: &Kind) -> Option<&'a [u8]> {
    let child = children.iter().find(|child| child.kind == kind)?;
    Some(child.body)
}

/// The body of a box that has to be there.
pub(super) fn needed<'a>(children: &[Child<'a>], kind: &Kind) -> Outcome<&'a [u8]> {
    find(children, kind).ok_or(DAMAGED)
}

pub(super) fn append(to: &mut Vec<u8>, kind: &Kind, body: &[u8]) {
    to.extend(((HEADER_BYTES + body.len()) as u32).to_be_bytes());
    to.extend(kind);
    to.extend(body);
}

/// The boxes in `body` that are of one of the `kinds`.
pub(super) fn keep_only(body: &[u8], kinds: &[&Kind]) -> Outcome<Vec<u8>> {
    let mut kept = Vec::new();
    for child in children(body)? {
        if kinds.contains(&child.kind) {
            append(&mut kept, child.kind, child.body);
        }
    }
    Ok(kept)
}

/// A copy of `body` with zeros in `range`.
pub(super) fn blanked(body: &[u8], range: Range<usize>) -> Outcome<Vec<u8>> {
    let mut body = body.to_vec();
    body.get_mut(range).ok_or(DAMAGED)?.fill(0);
    Ok(body)
}

/// The kind of content that a `hdlr` box announces, such as `vide`.
pub(super) fn handler_kind(handler: &[u8]) -> Outcome<&Kind> {
    Fields::at(handler, 8)?.kind()
}

/// A `hdlr` box without the maker and the name that follow its kind.
pub(super) fn nameless_handler(handler: &[u8]) -> Outcome<Vec<u8>> {
    blanked(handler, 12..handler.len())
}

/// Cleans a `dinf` box, which says where the data is. Data in another file is refused.
pub(super) fn clean_data_information(body: &[u8]) -> Outcome<Vec<u8>> {
    const IN_THIS_FILE: u32 = 1;
    let mut fields = Fields(needed(&children(body)?, b"dref")?);
    let mut references = fields.take(8)?.to_vec();
    for reference in children(fields.0)? {
        require(
            Fields(reference.body).version()?.flags & IN_THIS_FILE != 0,
            DAMAGED,
        )?;
        append(
            &mut references,
            reference.kind,
            &blanked(reference.body, 4..reference.body.len())?,
        );
    }
    let mut cleaned = Vec::new();
    append(&mut cleaned, b"dref", &references);
    Ok(cleaned)
}

/// Reads big-endian fields from the front of some bytes.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

/// The first four bytes of most boxes.
pub(super) struct Version {
    pub(super) number: u8,
    pub(super) flags: u32,
}

impl<'a> Fields<'a> {
    pub(super) fn at(bytes: &'a [u8], offset: usize) -> Outcome<Self> {
        bytes.get(offset..).map(Self).ok_or(DAMAGED)
    }

    pub(super) fn take(&mut self, length: u64) -> Outcome<&'a [u8]> {
        let length = usize::try_from(length).map_err(|_| DAMAGED)?;
        self.0.split_off(..length).ok_or(DAMAGED)
    }

    /// A number of up to 8 bytes.
    pub(super) fn number(&mut self, bytes: u64) -> Outcome<u64> {
        let bytes = self.take(bytes)?;
        Ok(bytes
            .iter()
            .fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    pub(super) fn kind(&mut self) -> Outcome<&'a Kind> {
        self.take(4)?.try_into().map_err(|_| DAMAGED)
    }

    pub(super) fn version(&mut self) -> Outcome<Version> {
        Ok(Version {
            number: self.number(1)? as u8,
            flags: self.number(3)? as u32,
        })
    }
}

/// The stretches of a file that hold the pictures and sound which are kept.
#[derive(Default)]
pub(super) struct UsedRanges(Vec<Range<u64>>);

impl UsedRanges {
    pub(super) fn add(&mut self, start: u64, length: u64) -> Outcome {
        let end = start.checked_add(length).ok_or(DAMAGED)?;
        match self.0.last_mut() {
            _ if length == 0 => {}
            Some(last) if last.end == start => last.end = end,
            _ => self.0.push(start..end),
        }
        require(self.0.len() <= MOST_RANGES, TOO_INTRICATE)
    }

    /// In order, with those that touch or overlap joined.
    pub(super) fn into_sorted(mut self) -> Vec<Range<u64>> {
        self.0.sort_unstable_by_key(|range| range.start);
        self.0.dedup_by(|next, earlier| {
            let joins = next.start <= earlier.end;
            if joins {
                earlier.end = earlier.end.max(next.end);
            }
            joins
        });
        self.0
    }
}
