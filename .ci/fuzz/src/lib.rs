//! What the targets share. `docs/faults.md` says how to run them.

#[path = "../../../tests/src/parsers/mod.rs"]
pub mod parsers;

use std::{fs, path::Path};

/// Puts well-formed inputs in the target's corpus, before the fuzzer reads it.
pub fn sow(name: &str, samples: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(name);
    fs::create_dir_all(&corpus).unwrap();
    for (number, sample) in samples.into_iter().enumerate() {
        fs::write(corpus.join(format!("sample-{number}")), sample).unwrap();
    }
}
