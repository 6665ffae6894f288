//! Cleans a file that is in memory, for tests that try too many files to send each.

use std::io::Cursor;

use crate::files::{
    cleaning::{
        facts::Facts,
        format::Format,
        stream::{Input, Output},
    },
    thumbnail,
};

#[derive(Debug)]
pub struct Cleaned {
    pub bytes: Vec<u8>,
    pub dimensions: Option<(u32, u32)>,
    pub thumbnail: Option<Vec<u8>>,
}

/// Returns `None` for a file that cannot be cleaned.
pub fn clean(file: &[u8]) -> Option<Cleaned> {
    let format = Format::of(file)?;
    let mut reader = Cursor::new(file);
    let mut bytes = Vec::new();
    let mut facts = Facts::default();
    let mut input = Input::new(&mut reader, file.len() as u64).ok()?;
    format
        .clean(&mut input, &mut Output::to(&mut bytes), &mut facts)
        .ok()?;
    Some(Cleaned {
        bytes,
        dimensions: facts.upright_size(),
        thumbnail: thumbnail::make(&mut reader, format, facts),
    })
}
