//! How long the daemon may sleep after a pass, and whether `--once` is done.

use std::time::{Duration, Instant};

use chrono::TimeDelta;

use super::Daemon;
use crate::{
    clock,
    gate::Watermark,
    model::Time,
    plan::{Effect, Plan},
    session::Writing,
};

/// How long `--once` stays for a job that is waiting out a backoff.
const LONGEST_BACKOFF_AWAITED: TimeDelta = TimeDelta::minutes(1);
/// How long `--once` stays for a task file that others keep writing to. The next run makes the edits.
const QUIET_AWAITED: Duration = Duration::from_secs(3);
/// How often a slow git is looked in on.
const GIT_POLL: Duration = Duration::from_millis(200);

/// What a pass leaves to wait for.
pub(super) struct NextWake {
    pub until: Option<Time>,
    /// Nothing is left that `--once` would stay for.
    pub is_final: bool,
    pub has_started_runs: bool,
}

impl NextWake {
    pub fn until(time: Time) -> Self {
        Self {
            until: Some(time),
            is_final: false,
            has_started_runs: false,
        }
    }
}

impl Daemon<'_> {
    pub(super) fn next_wake(
        &mut self,
        plan: &Plan,
        writing: Writing,
        next_due: Option<Time>,
    ) -> NextWake {
        let (snapshot, now) = (self.session.snapshot(), self.session.now());
        let has_acted = plan
            .effects
            .iter()
            .any(|effect| !matches!(effect, Effect::Probe(_)));
        let again = match writing {
            _ if has_acted => Some(now),
            Writing::Again(wait) => Some(clock::now() + wait),
            Writing::Finished => self
                .session
                .is_reading_history()
                .then(|| clock::now() + GIT_POLL),
        };
        let is_only_writing = !has_acted && writing != Writing::Finished;
        self.only_writing_since =
            is_only_writing.then(|| self.only_writing_since.unwrap_or_else(Instant::now));
        let has_more_to_do = again.is_some()
            && self
                .only_writing_since
                .is_none_or(|it| it.elapsed() < QUIET_AWAITED);
        let is_running = match self.options.only {
            Some(task) => snapshot
                .jobs
                .get(&task)
                .is_some_and(|job| job.live_runs().next().is_some()),
            None => !self.awaited.is_empty(),
        };
        let is_running = is_running
            || plan.awaits_merge_check
            || self.session.config().nodes().any(|node| {
                self.session.contacts().is_making_contact(node) && !self.options.dry_run
            });
        let will_retry = plan
            .retry_at
            .is_some_and(|time| time - now <= LONGEST_BACKOFF_AWAITED)
            && !self.options.dry_run;
        let is_idle = !has_more_to_do
            && !is_running
            && !will_retry
            && self.in_flight.is_empty()
            && !self.sync_scheduler.is_under_way;
        // `--once` leaves every task up to date with what its own jobs did, so that the next run has nothing to ask.
        let is_behind = self.options.once
            && self
                .catch_up
                .is_some_and(|watermark| watermark.through < snapshot.records.last());
        if is_idle && is_behind {
            self.catch_up = Some(Watermark {
                at: now,
                through: snapshot.records.last(),
            });
            return NextWake::until(now);
        }
        let judges_return = snapshot
            .judge_backoffs
            .all
            .iter()
            .chain(snapshot.judge_backoffs.tasks.values())
            .map(|backoff| backoff.until);
        let records_settle = snapshot
            .records
            .last_edited()
            .map(|edited| edited + self.session.policy().gate.settle);
        let timers = judges_return
            .chain(records_settle)
            .chain(self.session.observer().history.retry_at())
            .filter(|&time| time > now);
        let until = timers
            .chain(
                [again, plan.wake_at, next_due, self.next_scheduled]
                    .into_iter()
                    .flatten(),
            )
            .min();
        let has_started_runs = plan
            .effects
            .iter()
            .any(|effect| matches!(effect, Effect::Start { .. }));
        NextWake {
            until,
            is_final: is_idle,
            has_started_runs,
        }
    }
}
