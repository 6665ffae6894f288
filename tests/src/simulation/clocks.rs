//! Time that moves only when it is read.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use heirloom_protocol::{Clock, SECOND};

use crate::Fuse;

const START: i64 = 1_800_000_000 * SECOND;

#[derive(Default)]
pub(super) struct Time(Arc<AtomicI64>);

impl Time {
    pub(super) fn clock(&self, skew_seconds: i64, fuse: &Fuse) -> Clock {
        let elapsed = self.0.clone();
        fuse.attach_to(Clock::new(move || {
            START + skew_seconds * SECOND + elapsed.fetch_add(SECOND / 1000, Relaxed)
        }))
    }

    pub(super) fn pass(&self, time: Duration) {
        self.0.fetch_add(time.as_micros() as i64, Relaxed);
    }
}
