//! `HEIRLOOM_SEEDS=100..2100` picks the seeds, and `HEIRLOOM_SEEDS=7` one of them.

use heirloom_tests::{Tally, simulate};

const QUICK: std::ops::Range<u64> = 0..6;

#[tokio::test]
async fn nothing_is_lost_or_leaked_under_faults() {
    let seeds = std::env::var("HEIRLOOM_SEEDS").map_or(QUICK, |seeds| {
        let number = |text: &str| {
            text.parse()
                .expect("HEIRLOOM_SEEDS is one seed, or a range such as 0..100")
        };
        seeds.split_once("..").map_or_else(
            || number(&seeds)..number(&seeds) + 1,
            |(from, to)| number(from)..number(to),
        )
    });
    let (mut total, mut failed) = (Tally::default(), Vec::new());
    for seed in seeds.clone() {
        match simulate(seed).await {
            Ok(tally) => total += tally,
            Err(story) => {
                println!("{story}\nseed {seed} failed\n");
                failed.push(seed);
            }
        }
    }
    println!("seeds {seeds:?}: {total:?}");
    assert_eq!(failed, [0; 0], "run one again with HEIRLOOM_SEEDS");
    let Tally {
        acknowledged,
        amendments,
        put_back,
        resume_links,
        network_faults,
        crashes,
        rollbacks,
        ..
    } = total;
    assert!(
        seeds != QUICK
            || ![
                acknowledged,
                amendments,
                put_back,
                resume_links,
                network_faults,
                crashes,
                rollbacks
            ]
            .contains(&0)
    );
}
