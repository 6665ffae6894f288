//! Trying again: at once when others got there first, and after growing pauses when the server is
//! away. Trying again after a restart of the server is left to `flows::driver`.

use std::time::Duration;

use heirloom_protocol::wire::RefusalCode;

use crate::error::{Error, Result};

/// How often a change is tried while others keep getting there first.
pub(crate) const MOST_CONFLICTS: usize = 16;

/// Repeats `attempt` until it gives a value. It gives `None` once it has cleared away what stood in
/// its way.
pub(crate) async fn until_settled<T, F: Future<Output = Result<Option<T>>>>(
    attempt: impl Fn() -> F,
) -> Result<T> {
    for _ in 0..MOST_CONFLICTS {
        if let Some(value) = attempt().await? {
            return Ok(value);
        }
    }
    Err(Error::busy())
}

/// Repeats `attempt` while the server answers that someone else was faster. In between, `catch_up`
/// fetches what they did.
pub(crate) async fn on_conflict<T, A, C>(
    attempt: impl Fn() -> A,
    catch_up: impl Fn() -> C,
) -> Result<T>
where
    A: Future<Output = Result<T>>,
    C: Future<Output = Result<()>>,
{
    until_settled(|| async {
        match attempt().await {
            Err(error) if error.is(RefusalCode::Conflict) => {}
            outcome => return outcome.map(Some),
        }
        catch_up().await?;
        Ok(None)
    })
    .await
}

/// Pauses that double, up to the longest.
#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub(crate) const fn new(first: Duration, longest: Duration) -> Self {
        Self {
            next: first,
            longest,
        }
    }

    /// Each pause is spread out, so that a server's devices do not all come back at once.
    pub(crate) fn next_pause(&mut self) -> Duration {
        let pause = self.next.mul_f64(0.5 + fastrand::f64());
        self.next = self.longest.min(self.next * 2);
        pause
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_change_is_tried_again_after_each_conflict_up_to_the_limit() {
        let with_conflicts = |conflicts: usize| {
            let caught_up = Cell::new(0);
            let attempt = || async {
                if caught_up.get() < conflicts {
                    return Err(RefusalCode::Conflict.into());
                }
                Ok(caught_up.get())
            };
            let catch_up = || async {
                caught_up.set(caught_up.get() + 1);
                Ok(())
            };
            on_conflict(attempt, catch_up).now_or_never().unwrap()
        };
        assert_eq!(with_conflicts(MOST_CONFLICTS - 1), Ok(MOST_CONFLICTS - 1));
        assert_eq!(with_conflicts(MOST_CONFLICTS), Err(Error::busy()));
    }
}
