#![no_main]

#[allow(dead_code)] // Only the sessions write responses.
#[path = "../../../rpc/src/wire.rs"]
mod wire;

use serde_json::value::RawValue;
use wire::{Entry, Incoming};

/// A call on each line.
const CALLS: &str = include_str!("../../../cli/tests/command/app-calls.txt");

libfuzzer_sys::fuzz_target!(
    init: heirloom_fuzz::sow("app", CALLS.lines()),
    |input: &[u8]| {
        let entries = match wire::parse(input) {
            Incoming::One(entry) => vec![entry],
            Incoming::Batch(entries) => entries,
            Incoming::NotJson | Incoming::OversizedBatch => Vec::new(),
        };
        let ids = entries.iter().map(|entry| match entry {
            Entry::Request(request) => request.id,
            Entry::Invalid { id } => *id,
        });
        // An id goes into its response as it came, so it has to be one value on one line.
        for id in ids.chain([wire::find_id(input)]).flatten() {
            assert!(serde_json::from_str::<&RawValue>(id.get()).is_ok());
            assert!(!id.get().contains('\n'));
        }
    }
);
