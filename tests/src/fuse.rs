//! Crashes between commits.
//!
//! A device and the server both read their clock as each transaction begins. A clock that unwinds
//! there, and at every reading after, stops its process between two commits.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::Relaxed},
};

use heirloom_protocol::Clock;

/// What a crash unwinds with.
pub(crate) struct Crash;

/// How many readings of the clock a process has left: none if it is 1, and endless if it is 0. It
/// is -1 after the crash.
#[derive(Clone, Default)]
pub struct Fuse(Arc<AtomicI64>);

impl Fuse {
    /// The same clock, of which each reading burns the fuse.
    pub fn attach_to(&self, clock: Clock) -> Clock {
        let fuse = self.clone();
        Clock::new(move || {
            fuse.burn();
            clock.now()
        })
    }

    pub fn light(&self, readings: u64) {
        self.0.store(readings as i64 + 1, Relaxed);
    }

    /// Returns whether the process had crashed.
    pub fn mend(&self) -> bool {
        self.0.swap(0, Relaxed) < 0
    }

    fn burn(&self) {
        let next = |left: i64| (left > 0).then_some(if left == 1 { -1 } else { left - 1 });
        if matches!(self.0.fetch_update(Relaxed, Relaxed, next), Ok(1) | Err(-1)) {
            std::panic::resume_unwind(Box::new(Crash));
        }
    }
}
