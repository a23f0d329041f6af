//! Decides how long a task waits before the judges are asked again, after they failed to answer.

use chrono::TimeDelta;

use crate::model::{Backoff, JudgeBackoff, Time};

/// A question that failed in less than this is asked once more at once.
const QUICK_FAILURE: TimeDelta = TimeDelta::seconds(3);
const BACKOFF: Backoff = Backoff {
    first: TimeDelta::minutes(1),
    factor: 4,
    cap: TimeDelta::hours(6),
};

/// A question that left a task without a usable answer.
#[derive(Clone, Debug)]
pub struct FailedQuestion {
    pub cause: String,
    pub asked_at: Time,
    /// When the judge may be asked again, if the fault lies with the judge and not the question.
    pub outage_until: Option<Time>,
    /// The same reply did answer for other tasks.
    pub has_other_answers: bool,
    /// No judge at all can be asked now.
    pub is_panel_down: bool,
}

impl FailedQuestion {
    /// The task's next backoff, given how many questions about it had failed in a row before.
    ///
    /// There is none while the whole panel is down, since that outage already holds every task.
    pub fn backoff(self, earlier_failures: u32, now: Time) -> Option<JudgeBackoff> {
        // If the clock has been set back since, the outage would last for as long as the jump.
        let is_clock_set_back = self.asked_at > now;
        if let Some(until) = self.outage_until
            && !is_clock_set_back
        {
            if self.is_panel_down {
                return None;
            }
            // An outage is not the task's fault, so it does not lengthen the task's next wait.
            return Some(JudgeBackoff {
                cause: self.cause,
                count: earlier_failures,
                until,
            });
        }
        let is_cheap_to_retry = self.has_other_answers || now - self.asked_at < QUICK_FAILURE;
        let wait = if earlier_failures == 0 && is_cheap_to_retry {
            TimeDelta::zero()
        } else {
            BACKOFF.delay(earlier_failures.saturating_sub(1))
        };
        Some(JudgeBackoff {
            cause: self.cause,
            count: earlier_failures + 1,
            until: now + wait,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Time = Time::UNIX_EPOCH;

    fn failed_after(seconds: i64) -> FailedQuestion {
        FailedQuestion {
            cause: "no JSON".into(),
            asked_at: NOW - TimeDelta::seconds(seconds),
            outage_until: None,
            has_other_answers: false,
            is_panel_down: false,
        }
    }

    /// The new count of failures, and the wait in minutes.
    fn outcome(question: FailedQuestion, earlier_failures: u32) -> Option<(u32, i64)> {
        let backoff = question.backoff(earlier_failures, NOW)?;
        Some((backoff.count, (backoff.until - NOW).num_minutes()))
    }

    #[test]
    fn a_quick_failure_is_retried_at_once_and_then_ever_later() {
        let waits =
            [0, 1, 2, 3, 4, 5, 6, 99].map(|earlier| outcome(failed_after(1), earlier).unwrap().1);
        assert_eq!(waits, [0, 1, 4, 16, 64, 256, 360, 360]);
    }

    #[test]
    fn a_slow_failure_is_retried_at_once_only_if_other_tasks_were_answered() {
        assert_eq!(outcome(failed_after(3), 0), Some((1, 1)));
        let partial = FailedQuestion {
            has_other_answers: true,
            ..failed_after(3)
        };
        assert_eq!(outcome(partial, 0), Some((1, 0)));
    }

    #[test]
    fn an_outage_is_waited_out_and_does_not_count_against_the_task() {
        let outage = FailedQuestion {
            outage_until: Some(NOW + TimeDelta::minutes(7)),
            ..failed_after(1)
        };
        assert_eq!(outcome(outage.clone(), 2), Some((2, 7)));

        let total = FailedQuestion {
            is_panel_down: true,
            ..outage.clone()
        };
        assert_eq!(outcome(total, 2), None);

        let from_before_a_clock_jump = FailedQuestion {
            asked_at: NOW + TimeDelta::days(1),
            ..outage
        };
        assert_eq!(outcome(from_before_a_clock_jump, 2), Some((3, 4)));
    }
}
