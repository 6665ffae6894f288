#![no_main]

#[allow(dead_code)] // Only the SDK words a fault.
#[path = "../../../client-core/src/files"]
mod files {
    pub(crate) mod cleaning;
}
#[allow(dead_code)] // The scenarios use the rest.
#[path = "../../../tests/src/media/mod.rs"]
mod media;

use std::io::Cursor;

use files::cleaning::{
    facts::Facts,
    format::Format,
    stream::{Input, Output},
};

fn clean(file: &[u8]) -> Option<Vec<u8>> {
    let mut reader = Cursor::new(file);
    let mut input = Input::new(&mut reader, file.len() as u64).ok()?;
    let mut cleaned = Vec::new();
    let outcome = Format::of(file)?.clean(
        &mut input,
        &mut Output::to(&mut cleaned),
        &mut Facts::default(),
    );
    outcome.ok().map(|()| cleaned)
}

libfuzzer_sys::fuzz_target!(
    init: heirloom_fuzz::sow("media", media::samples().into_iter().map(|(_, file)| file)),
    |input: &[u8]| {
        // Whatever is left has to be well-formed, with nothing more to remove.
        if let Some(cleaned) = clean(input) {
            assert!(clean(&cleaned) == Some(cleaned));
        }
    }
);
