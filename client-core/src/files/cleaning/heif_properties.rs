//! Cleans the `iprp` box of a HEIC or AVIF file. It has a list of properties, `ipco`, and tables,
//! `ipma`, that give each item its properties by their places in that list.

use std::collections::BTreeSet;

use image::metadata::Orientation;

use crate::files::cleaning::{
    boxes::{Child, Fields, Kind, append, children, needed},
    facts::Facts,
    stream::{DAMAGED, Outcome, UNKNOWN, require},
};

pub(super) type ItemId = u64;

/// The decoders' settings, and a picture's size, orientation and colours.
const KEPT: &[&Kind] = &[
    b"hvcC", b"av1C", b"avcC", b"a1op", b"a1lx", b"lsel", b"ispe", b"pasp", b"clap", b"rloc",
    b"irot", b"imir", b"pixi", b"auxC", b"colr", b"clli", b"mdcv", b"cclv", b"amve",
];

/// How an `auxC` property says that its picture is another's transparency.
const TRANSPARENCY: [&[u8]; 2] = [
    b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0",
    b"urn:mpeg:hevc:2015:auxid:1\0",
];

pub(super) struct Properties<'a> {
    list: Vec<Child<'a>>,
    tables: Vec<Table<'a>>,
}

struct Table<'a> {
    version_and_flags: &'a [u8],
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    item: ItemId,
    /// The item's id and its count of properties, as they were written.
    head: &'a [u8],
    links: Vec<Link<'a>>,
}

/// Gives an item one property.
struct Link<'a> {
    written: &'a [u8],
    /// It counts from 1, and 0 means no property.
    place: usize,
    is_essential: bool,
}

impl<'a> Properties<'a> {
    pub(super) fn read(body: &'a [u8]) -> Outcome<Self> {
        let parts = children(body)?;
        let tables = parts.iter().filter(|part| part.kind == b"ipma");
        Ok(Self {
            list: children(needed(&parts, b"ipco")?)?,
            tables: tables
                .map(|table| Table::read(table.body))
                .collect::<Outcome<_>>()?,
        })
    }

    fn entries(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.tables.iter().flat_map(|table| &table.entries)
    }

    fn property(&self, link: &Link<'_>) -> Option<&Child<'a>> {
        self.list.get(link.place.checked_sub(1)?)
    }

    fn of(&self, entry: &Entry<'a>) -> impl Iterator<Item = &Child<'a>> {
        entry.links.iter().filter_map(|link| self.property(link))
    }

    /// The items that are another's transparency.
    pub(super) fn transparencies(&self) -> BTreeSet<ItemId> {
        let says_so = |property: &Child<'_>| {
            let name = property.body.get(4..).unwrap_or_default();
            property.kind == b"auxC" && TRANSPARENCY.iter().any(|it| name.starts_with(it))
        };
        let entries = self.entries().filter(|entry| self.of(entry).any(says_so));
        entries.map(|entry| entry.item).collect()
    }

    pub(super) fn note_size(&self, item: ItemId, facts: &mut Facts) -> Outcome {
        let entries = self.entries().filter(|entry| entry.item == item);
        let mut cropped = None;
        for property in entries.flat_map(|entry| self.of(entry)) {
            let mut fields = Fields(property.body);
            match property.kind {
                b"ispe" => {
                    fields.version()?;
                    facts.size = Some((fields.number(4)? as u32, fields.number(4)? as u32));
                }
                b"clap" => {
                    let mut fraction = || {
                        fields
                            .number(4)?
                            .checked_div(fields.number(4)?)
                            .ok_or(DAMAGED)
                    };
                    cropped = Some((fraction()? as u32, fraction()? as u32));
                }
                b"irot" => {
                    let quarter_turns = fields.number(1)?;
                    facts.orientation = (quarter_turns % 2 == 1).then_some(Orientation::Rotate90);
                }
                _ => {}
            }
        }
        facts.size = cropped.or(facts.size);
        Ok(())
    }

    /// The new body. A property that is left out becomes a `free` box, so that the others keep
    /// their places.
    pub(super) fn clean(&self, kept_items: &BTreeSet<ItemId>) -> Outcome<Vec<u8>> {
        let mut list = Vec::new();
        for Child { kind, body } in &self.list {
            if KEPT.contains(kind) {
                append(&mut list, kind, body);
            } else {
                append(&mut list, b"free", &vec![0; body.len()]);
            }
        }
        let mut cleaned = Vec::new();
        append(&mut cleaned, b"ipco", &list);
        for table in &self.tables {
            append(&mut cleaned, b"ipma", &self.clean_table(table, kept_items)?);
        }
        Ok(cleaned)
    }

    fn clean_table(&self, table: &Table<'_>, kept_items: &BTreeSet<ItemId>) -> Outcome<Vec<u8>> {
        let entries: Vec<_> = table
            .entries
            .iter()
            .filter(|entry| kept_items.contains(&entry.item))
            .collect();
        let mut cleaned = table.version_and_flags.to_vec();
        cleaned.extend((entries.len() as u32).to_be_bytes());
        for entry in entries {
            cleaned.extend(entry.head);
            for link in &entry.links {
                if self
                    .property(link)
                    .is_some_and(|property| KEPT.contains(&property.kind))
                {
                    cleaned.extend(link.written);
                } else {
                    require(!link.is_essential, UNKNOWN)?;
                    cleaned.resize(cleaned.len() + link.written.len(), 0);
                }
            }
        }
        Ok(cleaned)
    }
}

impl<'a> Table<'a> {
    fn read(body: &'a [u8]) -> Outcome<Self> {
        let mut fields = Fields(body);
        let version = fields.version()?;
        let id_bytes = if version.number == 0 { 2 } else { 4 };
        let link_bytes = if version.flags & 1 == 0 { 1 } else { 2 };
        let essential_bit = 1 << (8 * link_bytes - 1);
        let mut entries = Vec::new();
        for _ in 0..fields.number(4)? {
            let head = fields.take(id_bytes + 1)?;
            let mut head_fields = Fields(head);
            let item = head_fields.number(id_bytes)?;
            let mut links = Vec::new();
            for _ in 0..head_fields.number(1)? {
                let written = fields.take(link_bytes)?;
                let bits = Fields(written).number(link_bytes)?;
                links.push(Link {
                    written,
                    place: (bits & !essential_bit) as usize,
                    is_essential: bits & essential_bit != 0,
                });
            }
            entries.push(Entry { item, head, links });
        }
        Ok(Self {
            version_and_flags: &body[..4],
            entries,
        })
    }
}
