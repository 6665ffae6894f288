//! The fuzzer's checks, on a few thousand seeded changes to well-formed inputs.

use heirloom_tests::{
    mutated,
    parsers::{CODES, FRAMES, RECORDS, Target},
};

fn run(target: Target, rounds: u64) {
    let (samples, mut taken) = ((target.samples)(), 0);
    for (index, sample) in samples.iter().enumerate() {
        assert!(
            (target.check)(sample),
            "sample {index} of {} is not well-formed",
            target.name
        );
    }
    for seed in 0..rounds {
        let sample = &samples[seed as usize % samples.len()];
        let input = [
            &sample[..1],
            &mutated(&sample[1..], &mut fastrand::Rng::with_seed(seed)),
        ]
        .concat();
        let outcome = std::panic::catch_unwind(|| (target.check)(&input));
        taken +=
            u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}: {}", hex::encode(&input))));
    }
    assert!(
        0 < taken && taken < rounds,
        "{taken} of {rounds} were taken, so one side went untried"
    );
}

#[test]
fn any_signed_bytes_are_refused_or_taken_whole() {
    run(RECORDS, 8000);
}

#[test]
fn any_frame_is_refused_or_survives_being_passed_on() {
    run(FRAMES, 4000);
}

#[test]
fn any_typed_text_is_refused_or_reads_the_same_again() {
    run(CODES, 240);
}
