#![no_main]

use heirloom_fuzz::{parsers::FRAMES, sow};

libfuzzer_sys::fuzz_target!(init: sow(FRAMES.name, (FRAMES.samples)()), |input: &[u8]| {
    (FRAMES.check)(input);
});
