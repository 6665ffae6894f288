#![no_main]

use heirloom_fuzz::{parsers::CODES, sow};

libfuzzer_sys::fuzz_target!(init: sow(CODES.name, (CODES.samples)()), |input: &[u8]| {
    (CODES.check)(input);
});
