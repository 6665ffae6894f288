//! Keeps requests away from a server that has restarted, until the device has compared its state
//! with the server's.
//!
//! A restart may be a rollback, and a request that was prepared before it may rest on rows or links
//! that are gone. So time is divided into *rounds*: a new one begins whenever the device meets a
//! later start of the server. Every request carries the [`Pass`] under which it was prepared, and
//! goes out only if that pass is of the current round.
//!
//! An ordinary pass is of the last round that was compared. It is refused from the moment that a
//! restart is met, and stays refused after the comparison, so that the work has to be prepared
//! again.

use std::sync::Mutex;

use heirloom_protocol::Micros;

use crate::{
    error::{Error, Result},
    platform::tasks::lock,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pass {
    round: u64,
    is_for_comparing: bool,
}

impl Pass {
    pub(crate) fn is_for_comparing(self) -> bool {
        self.is_for_comparing
    }
}

/// A comparison that is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DueComparison {
    /// Only requests with this pass go out until the comparison is finished.
    pub(crate) pass: Pass,
    /// When the server started.
    pub(crate) start: Micros,
}

pub(crate) struct Gate(Mutex<Rounds>);

struct Rounds {
    current: u64,
    compared: u64,
    /// The latest start of the server that the device has met.
    start: Option<Micros>,
}

impl Gate {
    /// `compared_start` is the start that an earlier process compared with. Without one, the first
    /// start that is met needs no comparison.
    pub(crate) fn new(compared_start: Option<Micros>) -> Self {
        Self(Mutex::new(Rounds {
            current: 0,
            compared: 0,
            start: compared_start,
        }))
    }

    pub(crate) fn pass(&self) -> Pass {
        Pass {
            round: lock(&self.0).compared,
            is_for_comparing: false,
        }
    }

    pub(crate) fn check(&self, pass: Pass) -> Result<()> {
        if pass.round == lock(&self.0).current {
            Ok(())
        } else {
            Err(Error::server_restarted())
        }
    }

    /// Notes when the server says that it started. A later start than any before begins a round.
    pub(super) fn meet(&self, start: Micros) {
        let mut rounds = lock(&self.0);
        if rounds.start.is_some_and(|known| known < start) {
            rounds.current += 1;
        }
        rounds.start = rounds.start.max(Some(start));
    }

    /// Begins a round although the server has not restarted, because the device has other reason to
    /// compare.
    pub(crate) fn close(&self) {
        let mut rounds = lock(&self.0);
        rounds.current += 1;
        rounds.start.get_or_insert(0);
    }

    pub(crate) fn due_comparison(&self) -> Option<DueComparison> {
        let rounds = lock(&self.0);
        if rounds.compared == rounds.current {
            return None;
        }
        Some(DueComparison {
            pass: Pass {
                round: rounds.current,
                is_for_comparing: true,
            },
            start: rounds.start?,
        })
    }

    /// The gate opens, unless yet another round has begun meanwhile.
    pub(crate) fn finish(&self, comparison: DueComparison) {
        lock(&self.0).compared = comparison.pass.round;
    }

    /// The server's start, if no comparison is due.
    pub(super) fn compared_start(&self) -> Option<Micros> {
        let rounds = lock(&self.0);
        rounds.start.filter(|_| rounds.compared == rounds.current)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_start_and_an_earlier_one_need_no_comparison() {
        let gate = Gate::new(None);
        let pass = gate.pass();
        for start in [20, 20, 10] {
            gate.meet(start);
            assert_eq!(gate.check(pass), Ok(()));
        }
        assert_eq!(gate.due_comparison(), None);
    }

    #[test]
    fn after_a_restart_only_the_comparison_gets_through() {
        let gate = Gate::new(Some(10));
        gate.meet(20);
        let comparison = gate.due_comparison().unwrap();
        assert_eq!(comparison.start, 20);
        assert_eq!(gate.check(gate.pass()), Err(Error::server_restarted()));
        assert_eq!(gate.check(comparison.pass), Ok(()));
        gate.finish(comparison);
        assert_eq!(gate.check(gate.pass()), Ok(()));
    }

    #[test]
    fn work_from_before_a_comparison_stays_refused_after_it() {
        let gate = Gate::new(Some(10));
        let earlier = gate.pass();
        gate.close();
        gate.finish(gate.due_comparison().unwrap());
        assert!(gate.check(earlier).is_err());
    }

    #[test]
    fn a_restart_during_a_comparison_calls_for_another() {
        let gate = Gate::new(Some(10));
        gate.meet(20);
        let first = gate.due_comparison().unwrap();
        gate.meet(30);
        assert!(gate.check(first.pass).is_err());
        gate.finish(first);
        assert!(gate.check(gate.pass()).is_err());
        assert_eq!(gate.due_comparison().unwrap().start, 30);
    }
}
