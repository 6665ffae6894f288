//! What must hold whatever bytes reach a parser. `fuzz/` and the seeded tests run the same checks.
//!
//! It uses only `heirloom-protocol` and `heirloom-escrow`, so that the fuzzer builds little.

mod cast;
mod codes;
mod frames;
mod records;

/// A check that panics on a fault, and well-formed inputs to start from.
pub struct Target {
    pub name: &'static str,
    /// Returns whether the parser took the input.
    pub check: fn(&[u8]) -> bool,
    pub samples: fn() -> Vec<Vec<u8>>,
}

pub const RECORDS: Target = Target {
    name: "records",
    check: records::check,
    samples: records::samples,
};
pub const FRAMES: Target = Target {
    name: "frames",
    check: frames::check,
    samples: frames::samples,
};
pub const CODES: Target = Target {
    name: "codes",
    check: codes::check,
    samples: codes::samples,
};

/// An input whose first byte says what the rest is.
fn tagged(kind: u8, rest: impl AsRef<[u8]>) -> Vec<u8> {
    [&[kind], rest.as_ref()].concat()
}
