//! The exhaustive model of account chains across a rollback. `tests/src/custody` says what it
//! covers.

use heirloom_tests::{Bounds, REVOKED_STAYS_OUT, explore_custody};

fn check(links: usize, has_shares: bool) {
    let found = explore_custody(Bounds {
        links,
        has_hold: true,
        has_shares,
    });
    println!("{found:#?}");
    assert!(found.faults.is_empty());
    assert!(found.refusals > 0);
}

#[test]
fn branches_of_two_links_keep_every_promise() {
    check(2, false);
}

#[test]
fn branches_of_one_link_keep_every_promise_with_guardians_or_an_heir() {
    check(1, true);
}

#[test]
#[ignore = "takes a minute unoptimised, so CI runs it once"]
fn branches_of_two_links_keep_every_promise_with_guardians_or_an_heir() {
    check(2, true);
}

#[test]
#[ignore = "takes many minutes, so only .ci/long runs it"]
fn a_deep_search_with_guardians_or_an_heir_keeps_every_promise() {
    check(3, true);
}

#[test]
#[ignore = "takes minutes, so only .ci/long runs it"]
fn branches_of_three_links_keep_every_promise() {
    check(3, false);
}

#[test]
fn without_the_hold_a_revoked_code_keeps_the_account() {
    let found = explore_custody(Bounds {
        links: 1,
        has_hold: false,
        has_shares: false,
    });
    println!("{found:#?}");
    assert!(found.faults.contains_key(REVOKED_STAYS_OUT));
}
