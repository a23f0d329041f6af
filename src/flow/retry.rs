//! How often a job may try again, and how long it waits first.

use chrono::TimeDelta;

use crate::model::Backoff;

/// A job has one budget of attempts, which crashes and failed checks both spend.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retry {
    pub attempts: u32,
    /// The wait after the first failure. It doubles after each, up to `max_backoff`.
    pub backoff: TimeDelta,
    pub max_backoff: TimeDelta,
}

impl Retry {
    /// How long a job waits after this attempt has failed. Attempts are numbered from 1.
    pub(super) fn delay_after(&self, attempt: u32) -> TimeDelta {
        const MOST_DOUBLINGS: u32 = 20;
        let earlier_failures = attempt.saturating_sub(1).min(MOST_DOUBLINGS);
        Backoff::doubling(self.backoff, self.max_backoff).delay(earlier_failures)
    }
}
