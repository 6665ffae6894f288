#![no_main]

use heirloom_fuzz::{parsers::CODES, sow};

libfuzzer_sys::fuzz_target!(init: sow(CODES.name, (CODES.samples)()), |input: &[u8]| {
    // Repairing a code and rating a passphrase are slow enough to starve the rest, so few inputs go
    // there.
    let is_slow = input.first().is_some_and(|kind| matches!(kind % 8, 0 | 2));
    if !is_slow || input.iter().fold(0, |sum: u8, byte| sum.wrapping_add(*byte)) % 64 == 0 {
        (CODES.check)(input);
    }
});
