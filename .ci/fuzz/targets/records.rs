#![no_main]

use heirloom_fuzz::{parsers::RECORDS, sow};

libfuzzer_sys::fuzz_target!(init: sow(RECORDS.name, (RECORDS.samples)()), |input: &[u8]| {
    (RECORDS.check)(input);
});
