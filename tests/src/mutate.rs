//! Random damage to well-formed input, for the tests of parsers.

use fastrand::Rng;

/// Makes one to three small changes, of the kinds that break parsers.
pub fn mutated(sample: &[u8], random: &mut Rng) -> Vec<u8> {
    const AWKWARD: [&[u8]; 6] = [
        &[0],
        &[0x7f],
        &[0x80],
        &[0xff; 9],
        &[0xff, 0xff, 0xff, 0xff, 0x0f],
        "\u{200b}é".as_bytes(),
    ];
    let mut bytes = sample.to_vec();
    for _ in 0..random.usize(1..=3) {
        let start = random.usize(..=bytes.len());
        let span = start..(start + random.usize(1..=40)).min(bytes.len());
        match random.u8(..8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(span)),
            2 => bytes.extend_from_within(span),
            3 => drop(bytes.splice(
                start..span.end.min(start + 1),
                AWKWARD[random.usize(..AWKWARD.len())].to_vec(),
            )),
            _ => bytes
                .get_mut(start)
                .into_iter()
                .for_each(|byte| *byte ^= 1 << random.u8(..8)),
        }
    }
    bytes
}
