//! Waiting, and measuring how long something takes. The time of day comes from the clock in
//! `Options`.

use std::time::Duration;

use tokio::time::{Interval, MissedTickBehavior};

pub(crate) type Instant = std::time::Instant;
pub(crate) async fn sleep(duration: Duration) {
    tokio::time::sleep(duration).await;
}

/// Returns `None` if `work` has not finished within `limit`.
pub(crate) async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    tokio::time::timeout(limit, work).await.ok()
}

/// Ticks once in each period, starting after the first. Missed ticks are not made up for.
pub(crate) struct Ticker(Interval);

impl Ticker {
    pub(crate) fn new(period: Duration) -> Self {
        let mut interval = tokio::time::interval_at(tokio::time::Instant::now() + period, period);
        interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self(interval)
    }

    pub(crate) async fn tick(&mut self) {
        self.0.tick().await;
    }
}
