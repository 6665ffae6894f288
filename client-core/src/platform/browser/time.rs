//! Waiting, and measuring how long something takes, with a worker's timers.

use std::time::Duration;

use gloo_timers::future::TimeoutFuture;
use send_wrapper::SendWrapper;

pub(crate) type Instant = web_time::Instant;

pub(crate) async fn sleep(duration: Duration) {
    // A browser fires at once a timer that is set for longer than this, about 25 days.
    let milliseconds = duration.as_millis().min(i32::MAX as u128) as u32;
    SendWrapper::new(TimeoutFuture::new(milliseconds)).await;
}

/// Returns `None` if `work` has not finished within `limit`.
pub(crate) async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        output = work => Some(output),
        () = sleep(limit) => None,
    }
}

/// Ticks once in each period, starting after the first. Missed ticks are not made up for.
pub(crate) struct Ticker {
    period: Duration,
    next: Instant,
}

impl Ticker {
    pub(crate) fn new(period: Duration) -> Self {
        Self {
            period,
            next: Instant::now() + period,
        }
    }

    /// Cancelling it does not put the next tick off.
    pub(crate) async fn tick(&mut self) {
        sleep(self.next.saturating_duration_since(Instant::now())).await;
        self.next = Instant::now() + self.period;
    }
}
