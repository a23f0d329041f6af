//! Delays that grow with each failure, up to a cap.

use std::time::Duration;

use chrono::TimeDelta;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Backoff {
    /// The delay after the first failure.
    pub first: TimeDelta,
    /// Each delay is this many times the one before it.
    pub factor: i32,
    /// No delay is longer than this.
    pub cap: TimeDelta,
}

impl Backoff {
    pub const fn doubling(first: TimeDelta, cap: TimeDelta) -> Self {
        Self {
            first,
            factor: 2,
            cap,
        }
    }

    /// The delay after a failure that follows `earlier_failures` others in a row.
    pub fn delay(self, earlier_failures: u32) -> TimeDelta {
        // Even a nanosecond has passed every possible cap once it has been doubled this often.
        const MOST_DOUBLINGS: u32 = 128;

        let mut delay = self.first;
        for _ in 0..earlier_failures.min(MOST_DOUBLINGS) {
            match delay.checked_mul(self.factor) {
                Some(longer) if longer < self.cap => delay = longer,
                _ => return self.cap,
            }
        }
        delay.min(self.cap)
    }

    /// The same as [`Self::delay`], in the type that timers take.
    pub fn duration(self, earlier_failures: u32) -> Duration {
        self.delay(earlier_failures).to_std().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_delays_in_seconds(backoff: Backoff) -> [i64; 5] {
        [0, 1, 2, 3, 4].map(|earlier| backoff.delay(earlier).num_seconds())
    }

    #[test]
    fn delays_grow_by_the_factor_up_to_the_cap() {
        let doubling = Backoff::doubling(TimeDelta::seconds(5), TimeDelta::seconds(60));
        assert_eq!(first_delays_in_seconds(doubling), [5, 10, 20, 40, 60]);
        assert_eq!(doubling.duration(1), Duration::from_secs(10));

        let tripling = Backoff {
            factor: 3,
            ..doubling
        };
        assert_eq!(first_delays_in_seconds(tripling), [5, 15, 45, 60, 60]);
    }

    #[test]
    fn the_cap_also_limits_the_first_delay() {
        let backoff = Backoff::doubling(TimeDelta::seconds(9), TimeDelta::seconds(4));
        assert_eq!(first_delays_in_seconds(backoff), [4; 5]);
    }

    #[test]
    fn no_number_of_failures_overflows() {
        let uncapped = Backoff::doubling(TimeDelta::nanoseconds(1), TimeDelta::MAX);
        assert_eq!(uncapped.delay(u32::MAX), TimeDelta::MAX);

        let immediate = Backoff::doubling(TimeDelta::zero(), TimeDelta::hours(1));
        assert_eq!(immediate.delay(u32::MAX), TimeDelta::zero());
    }
}
