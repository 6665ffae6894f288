//! Time that moves only when it is read, and crashes.
//!
//! A device and the server both read their clock as each transaction begins. A clock that unwinds
//! there, and at every reading after, stops its process between two commits.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use heirloom_protocol::{Clock, SECOND};

const START: i64 = 1_800_000_000 * SECOND;

#[derive(Default)]
pub(super) struct Time(Arc<AtomicI64>);

/// What a crash unwinds with.
pub(super) struct Crash;

/// How many readings of the clock a process has left: none if it is 1, and endless if it is 0. It
/// is -1 after the crash.
#[derive(Clone, Default)]
pub(super) struct Fuse(Arc<AtomicI64>);

impl Time {
    pub(super) fn clock(&self, skew_seconds: i64, fuse: &Fuse) -> Clock {
        let (elapsed, fuse) = (self.0.clone(), fuse.clone());
        Clock::new(move || {
            fuse.burn();
            START + skew_seconds * SECOND + elapsed.fetch_add(SECOND / 1000, Relaxed)
        })
    }

    pub(super) fn pass(&self, time: Duration) {
        self.0.fetch_add(time.as_micros() as i64, Relaxed);
    }
}

impl Fuse {
    pub(super) fn light(&self, readings: u64) {
        self.0.store(readings as i64 + 1, Relaxed);
    }

    /// Returns whether the process had crashed.
    pub(super) fn mend(&self) -> bool {
        self.0.swap(0, Relaxed) < 0
    }

    fn burn(&self) {
        let next = |left: i64| (left > 0).then_some(if left == 1 { -1 } else { left - 1 });
        if matches!(self.0.fetch_update(Relaxed, Relaxed, next), Ok(1) | Err(-1)) {
            std::panic::resume_unwind(Box::new(Crash));
        }
    }
}
