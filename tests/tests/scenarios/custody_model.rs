//! The exhaustive model of account chains across a rollback. `tests/src/custody` says what it
//! covers.

use heirloom_tests::{Bounds, REVOKED_STAYS_OUT, explore_custody};

fn check(links: usize) {
    let found = explore_custody(Bounds {
        links,
        has_hold: true,
    });
    println!("{found:#?}");
    assert!(found.faults.is_empty());
    assert!(found.refusals > 0);
}

#[test]
fn branches_of_two_links_keep_every_promise() {
    check(2);
}

#[test]
#[ignore = "takes minutes, so CI runs it once"]
fn branches_of_three_links_keep_every_promise() {
    check(3);
}

#[test]
fn without_the_hold_a_revoked_code_keeps_the_account() {
    let found = explore_custody(Bounds {
        links: 1,
        has_hold: false,
    });
    println!("{found:#?}");
    assert!(found.faults.contains_key(REVOKED_STAYS_OUT));
}
