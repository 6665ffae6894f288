//! The recovery check-up: what the user should do next, given how the account can be recovered.
//! Broken methods, pending changes and claims speak for themselves, and are not repeated here.

use std::time::{Duration, SystemTime};

use heirloom_protocol::{
    account::{AccountChain, Holder},
    wire::HolderKind,
};

use crate::{
    error::Result,
    ledger::trust::share_sets,
    model::{Advice, GuardianState, RecoveryStatus, ShareRole, ShareSet},
    store::{Tx, state},
    timestamp::system_time,
};

/// After this long a secret is worth trying, and a silent guardian is worth a call.
const HALF_A_YEAR: Duration = Duration::from_secs(183 * 24 * 3600);

struct Findings {
    now: SystemTime,
    all: Vec<Advice>,
}

impl Findings {
    fn urge(&mut self, code: &'static str, message: impl Into<String>) {
        self.all.push(Advice {
            code,
            message: message.into(),
            is_urgent: true,
        });
    }

    fn remind(&mut self, code: &'static str, message: impl Into<String>) {
        self.all.push(Advice {
            code,
            message: message.into(),
            is_urgent: false,
        });
    }

    /// Whether the later of the two is long ago. With neither there is nothing to be overdue.
    fn is_overdue(&self, since: Option<SystemTime>, tried_at: Option<SystemTime>) -> bool {
        since
            .max(tried_at)
            .is_some_and(|time| time + HALF_A_YEAR < self.now)
    }
}

pub(super) fn all(tx: &Tx, own: &AccountChain, status: &RecoveryStatus) -> Result<Vec<Advice>> {
    let mut findings = Findings {
        now: system_time(tx.now),
        all: Vec::new(),
    };
    // Only a code restores an account that has no name, so there is no second way to urge.
    if status.code_since.is_none() || !tx.is_set(state::IS_NAME_RELEASED)? {
        count_ways_back(&mut findings, own, status);
    }
    if !share_sets::unsaved_sheets(tx)?.is_empty() {
        findings.urge(
            "unsaved_sheets",
            "This device still holds share sheets that exist nowhere else. Print or save them.",
        );
    }
    if findings.is_overdue(status.code_since, status.code_tried_at) {
        findings.remind(
            "try_code",
            "You have not checked your recovery sheet for half a year. Find it, and check it.",
        );
    }
    if findings.is_overdue(status.passphrase_since, status.passphrase_tried_at) {
        findings.remind(
            "try_passphrase",
            "You have not checked your passphrase for half a year. See that you still know it.",
        );
    }
    for set in status.guardians.iter().chain(&status.heir) {
        examine_set(&mut findings, set);
    }
    if has_dismissed_heir(own) {
        findings.remind(
            "heir_was_in",
            "Your heir has had a reader, and has seen this set's key. To shut them out for good, \
             remove the heir or make new shares.",
        );
    }
    findings.all.sort_by_key(|advice| !advice.is_urgent);
    Ok(findings.all)
}

fn count_ways_back(findings: &mut Findings, own: &AccountChain, status: &RecoveryStatus) {
    let has_guardians = status.guardians.as_ref().is_some_and(|set| !set.is_short());
    let ways = [
        status.code_since.is_some(),
        status.passphrase_since.is_some(),
        has_guardians,
    ];
    let count = ways.into_iter().filter(|works| *works).count();
    if count == 0 {
        findings.urge(
            "no_way_back",
            "Losing every device would lose all your history. Make a recovery code.",
        );
    } else if were_guardians_used(own) {
        findings.remind(
            "guardians_used",
            "Your guardians' shares worked once, and are used up. Choose guardians again.",
        );
    } else if count == 1 {
        let second = if has_guardians {
            "make a recovery code"
        } else {
            "choose guardians"
        };
        findings.remind(
            "one_way_back",
            format!(
                "You have only one way back. In case that is lost with your devices, {second}."
            ),
        );
    }
}

fn examine_set(findings: &mut Findings, set: &ShareSet) {
    let whose = match set.role {
        ShareRole::Guardians => "your guardians' shares",
        ShareRole::Heir => "your heir's shares",
    };
    if set.is_short() {
        findings.urge(
            "too_few_shares",
            format!("Too few of {whose} are left to be of use. Make a new set."),
        );
    }
    for guardian in &set.guardians {
        let name = &guardian.person.name;
        let state = guardian.state.meaning();
        match guardian.state {
            GuardianState::Holds if findings.is_overdue(None, guardian.answered_at) => findings
                .remind(
                    "guardian_silent",
                    format!(
                        "{name} has not confirmed their share for half a year. Ask after them."
                    ),
                ),
            GuardianState::Holds => {}
            GuardianState::Unconfirmed => findings.remind(
                "guardian_unconfirmed",
                format!("{name} {state}. Ask them to open Heirloom, and to update it if need be."),
            ),
            _ => findings.remind(
                "guardian_lost",
                format!("{name} {state}. To replace them, make {whose} again."),
            ),
        }
    }
    if set.sheets > 0 && findings.is_overdue(Some(set.since), set.tried_at) {
        findings.remind(
            "try_sheet",
            format!("No sheet of {whose} was checked for half a year. Ask if they still exist."),
        );
    }
}

/// Whether the newest guardians ended by letting a device in.
fn were_guardians_used(own: &AccountChain) -> bool {
    let sets = own.holders().filter(|it| it.kind == HolderKind::Guardians);
    sets.max_by_key(|set| set.added).is_some_and(|set| {
        set.removed
            .is_some_and(|position| own.links()[position as usize].signer == set.id)
    })
}

/// Whether the owner has removed a reader, and left the heir who added it in place.
fn has_dismissed_heir(own: &AccountChain) -> bool {
    let is_dismissed = |reader: &Holder| {
        let was_removed = reader
            .removed
            .is_some_and(|position| !own.links()[position as usize].is_logout);
        was_removed
            && own
                .holder(own.sponsor_of(reader))
                .is_some_and(Holder::is_active)
    };
    own.holders().filter(|it| it.is_reader()).any(is_dismissed)
}
