//! Cleans the `meta` box of a HEIC or AVIF file (ISO/IEC 23008-12), which lists its items.
//!
//! The primary picture stays, with the tiles that it is made of and its transparency. The other
//! items are left out: Exif, XMP, thumbnails, maps of depth and of gain, and further pictures.

use std::collections::{BTreeMap, BTreeSet};

use crate::files::cleaning::{
    boxes::{self, Child, Fields, Kind, UsedRanges, append, children, needed},
    facts::Facts,
    heif_properties::{ItemId, Properties},
    stream::{DAMAGED, Outcome, TOO_INTRICATE, UNKNOWN, require},
};

/// A photo's takes a few kilobytes. The limit bounds the lists that are made from it.
const LONGEST_META: usize = 1 << 20;

// The kinds of reference that a picture needs.
const IS_MADE_OF: &Kind = b"dimg";
const IS_AUXILIARY_TO: &Kind = b"auxl";
const IS_MULTIPLIED_BY: &Kind = b"prem";

struct Reference<'a> {
    entry: Child<'a>,
    from: ItemId,
    to: Vec<ItemId>,
}

/// A movie can have a `meta` box too, which holds only metadata.
pub(super) fn describes_pictures(meta: &[u8]) -> bool {
    meta.get(8..12) == Some(b"hdlr") && meta.get(20..24) == Some(b"pict")
}

pub(super) fn clean(meta: &[u8], used: &mut UsedRanges, facts: &mut Facts) -> Outcome<Vec<u8>> {
    require(meta.len() <= LONGEST_META, TOO_INTRICATE)?;
    let mut fields = Fields(meta);
    let mut cleaned = fields.take(4)?.to_vec();
    let parts = children(fields.0)?;
    let mut primary = Fields(needed(&parts, b"pitm")?);
    let id_bytes = narrow_or_wide(primary.version()?.number == 0);
    let primary = primary.number(id_bytes)?;
    let properties = Properties::read(needed(&parts, b"iprp")?)?;
    properties.note_size(primary, facts)?;
    let references = match boxes::find(&parts, b"iref") {
        Some(body) => read_references(body)?,
        None => Vec::new(),
    };
    let kept = needed_items(primary, &references, &properties);
    let mut used_inline = UsedRanges::default();
    let locations = clean_locations(needed(&parts, b"iloc")?, &kept, used, &mut used_inline)?;

    let mut seen = BTreeSet::new();
    for Child { kind, body } in parts {
        let is_first_of_its_kind = seen.insert(kind);
        let body = match kind {
            _ if !is_first_of_its_kind => continue,
            b"hdlr" => boxes::nameless_handler(body)?,
            b"dinf" => boxes::clean_data_information(body)?,
            b"pitm" => body.to_vec(),
            b"iinf" => clean_item_list(body, &kept)?,
            b"iref" => clean_references(body, &references, &kept)?,
            b"iprp" => properties.clean(&kept)?,
            b"iloc" => locations.clone(),
            b"idat" => clean_inline_data(body, std::mem::take(&mut used_inline))?,
            _ => continue,
        };
        append(&mut cleaned, kind, &body);
    }
    Ok(cleaned)
}

/// Ids and counts take two bytes in a box's early versions, and four in its later ones.
fn narrow_or_wide(is_narrow: bool) -> u64 {
    if is_narrow { 2 } else { 4 }
}

fn append_number(to: &mut Vec<u8>, number: u64, bytes: u64) {
    to.extend(&number.to_be_bytes()[8 - bytes as usize..]);
}

fn read_references(body: &[u8]) -> Outcome<Vec<Reference<'_>>> {
    let mut fields = Fields(body);
    let id_bytes = narrow_or_wide(fields.version()?.number == 0);
    let mut references = Vec::new();
    for entry in children(fields.0)? {
        let mut fields = Fields(entry.body);
        let from = fields.number(id_bytes)?;
        let count = fields.number(2)?;
        let to = (0..count)
            .map(|_| fields.number(id_bytes))
            .collect::<Outcome<_>>()?;
        references.push(Reference { entry, from, to });
    }
    Ok(references)
}

fn needed_items(
    primary: ItemId,
    references: &[Reference<'_>],
    properties: &Properties<'_>,
) -> BTreeSet<ItemId> {
    let transparencies = properties.transparencies();
    let mut needs = BTreeMap::<ItemId, Vec<ItemId>>::new();
    for Reference { entry, from, to } in references {
        if entry.kind == IS_MADE_OF {
            needs.entry(*from).or_default().extend(to);
        } else if entry.kind == IS_AUXILIARY_TO && transparencies.contains(from) {
            for picture in to {
                needs.entry(*picture).or_default().push(*from);
            }
        }
    }
    let mut kept = BTreeSet::new();
    let mut waiting = vec![primary];
    while let Some(item) = waiting.pop() {
        kept.insert(item);
        waiting.extend(needs.remove(&item).unwrap_or_default());
    }
    kept
}

fn clean_references(
    body: &[u8],
    references: &[Reference<'_>],
    kept: &BTreeSet<ItemId>,
) -> Outcome<Vec<u8>> {
    let mut cleaned = Fields(body).take(4)?.to_vec();
    let id_bytes = narrow_or_wide(cleaned[0] == 0);
    for Reference { entry, from, to } in references {
        let to: Vec<_> = to.iter().filter(|item| kept.contains(item)).collect();
        let is_needed = [IS_MADE_OF, IS_AUXILIARY_TO, IS_MULTIPLIED_BY].contains(&entry.kind);
        if is_needed && kept.contains(from) && !to.is_empty() {
            let mut body = Vec::new();
            append_number(&mut body, *from, id_bytes);
            append_number(&mut body, to.len() as u64, 2);
            for item in to {
                append_number(&mut body, *item, id_bytes);
            }
            append(&mut cleaned, entry.kind, &body);
        }
    }
    Ok(cleaned)
}

fn clean_item_list(body: &[u8], kept: &BTreeSet<ItemId>) -> Outcome<Vec<u8>> {
    let mut fields = Fields(body);
    let count_bytes = narrow_or_wide(fields.version()?.number == 0);
    fields.take(count_bytes)?;
    let mut entries = Vec::new();
    let mut count = 0;
    for entry in children(fields.0)? {
        let mut fields = Fields(entry.body);
        let version = fields.version()?.number;
        if entry.kind != b"infe" || !kept.contains(&fields.number(narrow_or_wide(version < 3))?) {
            continue;
        }
        let is_encrypted = fields.number(2)? != 0;
        // Three codecs, and three ways to make a picture from others. A JPEG could have its own
        // Exif.
        let is_known = matches!(
            fields.kind()?,
            b"hvc1" | b"av01" | b"avc1" | b"grid" | b"iovl" | b"iden"
        );
        require(version >= 2 && is_known && !is_encrypted, UNKNOWN)?;
        let name = entry.body.len() - fields.0.len()..entry.body.len();
        append(&mut entries, entry.kind, &boxes::blanked(entry.body, name)?);
        count += 1;
    }
    require(count == kept.len(), DAMAGED)?;
    let mut cleaned = body[..4].to_vec();
    append_number(&mut cleaned, count as u64, count_bytes);
    cleaned.extend(entries);
    Ok(cleaned)
}

/// Cleans the `iloc` box, and notes the bytes that the kept items take in the file and in `idat`.
fn clean_locations(
    body: &[u8],
    kept: &BTreeSet<ItemId>,
    used: &mut UsedRanges,
    used_inline: &mut UsedRanges,
) -> Outcome<Vec<u8>> {
    let mut fields = Fields(body);
    let version = fields.version()?.number;
    let widths = fields.number(2)?;
    let offset_bytes = widths >> 12;
    let length_bytes = widths >> 8 & 15;
    let base_bytes = widths >> 4 & 15;
    let index_bytes = if version == 0 { 0 } else { widths & 15 };
    let id_bytes = narrow_or_wide(version < 2);
    let mut entries = Vec::new();
    let mut count = 0;
    for _ in 0..fields.number(id_bytes)? {
        let entry = fields.0;
        let item = fields.number(id_bytes)?;
        let method = if version == 0 {
            0
        } else {
            fields.number(2)? & 15
        };
        let _data_reference = fields.number(2)?;
        let base = fields.number(base_bytes)?;
        let extent_count = fields.number(2)?;
        let mut extents =
            Fields(fields.take(extent_count * (index_bytes + offset_bytes + length_bytes))?);
        if !kept.contains(&item) {
            continue;
        }
        let used = match method {
            0 => &mut *used,
            1 => &mut *used_inline,
            _ => return Err(UNKNOWN),
        };
        for _ in 0..extent_count {
            extents.take(index_bytes)?;
            let start = base
                .checked_add(extents.number(offset_bytes)?)
                .ok_or(DAMAGED)?;
            let length = extents.number(length_bytes)?;
            // A length of zero means the whole file, metadata and all.
            require(length > 0, UNKNOWN)?;
            used.add(start, length)?;
        }
        entries.extend(&entry[..entry.len() - fields.0.len()]);
        count += 1;
    }
    let mut cleaned = body[..6].to_vec();
    append_number(&mut cleaned, count, id_bytes);
    cleaned.extend::<Vec<u8>>(entries);
    Ok(cleaned)
}

fn clean_inline_data(body: &[u8], used: UsedRanges) -> Outcome<Vec<u8>> {
    let mut cleaned = vec![0; body.len()];
    for range in used.into_sorted() {
        require(range.end <= body.len() as u64, DAMAGED)?;
        let range = range.start as usize..range.end as usize;
        cleaned[range.clone()].copy_from_slice(&body[range]);
    }
    Ok(cleaned)
}
