//! How long the daemon may sleep after a pass, and whether `--once` is done.

use std::time::{Duration, Instant};

use chrono::TimeDelta;

use super::Daemon;
use crate::{
    clock,
    model::Time,
    plan::{Effect, Plan},
    session::{Session, Writing},
};

/// How long `--once` stays for a job that is waiting out a backoff.
const LONGEST_BACKOFF_AWAITED: TimeDelta = TimeDelta::minutes(1);
/// How long `--once` stays for a task file that others keep writing to. If it gives up, the next
/// daemon makes the edits.
const BUSY_FILE_TIMEOUT: Duration = Duration::from_secs(3);
/// How often the daemon looks whether a slow git has answered.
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
    /// `next_work` is when the driver next has background work to start.
    pub(super) fn next_wake(
        &mut self,
        plan: &Plan,
        writing: Writing,
        next_work: Option<Time>,
    ) -> NextWake {
        let has_acted = plan
            .effects
            .iter()
            .any(|effect| !matches!(effect, Effect::Probe(_)));
        let follow_up = self.follow_up_pass(has_acted, writing);
        if has_acted || writing == Writing::Finished {
            self.only_writing_since = None;
        } else {
            self.only_writing_since.get_or_insert_with(Instant::now);
        }
        let has_given_up_writing = self
            .only_writing_since
            .is_some_and(|since| since.elapsed() >= BUSY_FILE_TIMEOUT);
        let has_more_to_do = follow_up.is_some() && !has_given_up_writing;
        let is_idle = !has_more_to_do && !self.is_waiting_for_work(plan);

        // `--once` leaves every task checked against what its own jobs did, so that the next
        // daemon has nothing to ask.
        if is_idle && self.options.once && self.driver.is_catch_up_outdated(self.session) {
            self.driver.extend_catch_up(self.session);
            return NextWake::until(self.session.now());
        }

        let timers = [
            follow_up,
            plan.wake_at,
            next_work,
            self.next_catch_up,
            next_timer_in_snapshot(self.session),
        ];
        NextWake {
            until: timers.into_iter().flatten().min(),
            is_final: is_idle,
            has_started_runs: plan
                .effects
                .iter()
                .any(|effect| matches!(effect, Effect::Start { .. })),
        }
    }

    /// When another pass must follow this one, even if nothing else happens.
    fn follow_up_pass(&self, has_acted: bool, writing: Writing) -> Option<Time> {
        if has_acted {
            return Some(self.session.now());
        }
        match writing {
            Writing::Again(wait) => Some(clock::now() + wait),
            Writing::Finished if self.session.is_reading() => Some(clock::now() + GIT_POLL),
            Writing::Finished => None,
        }
    }

    /// Whether a run, an answer or a retry is still to come that `--once` should stay for.
    fn is_waiting_for_work(&self, plan: &Plan) -> bool {
        let session = &*self.session;
        let background = &self.driver.background;
        let is_running = match self.options.only {
            Some(task) => {
                let job = session.snapshot().jobs.get(&task);
                job.is_some_and(|job| job.is_running()) || background.is_merging()
            }
            None => !background.is_idle(),
        };
        if is_running || plan.awaits_merge_check || background.awaits_answers() {
            return true;
        }
        if self.options.dry_run {
            return false;
        }
        let is_making_contact = session
            .config()
            .nodes()
            .any(|node| session.contacts().is_making_contact(node));
        let will_retry_soon = plan
            .retry_at
            .is_some_and(|time| time - session.now() <= LONGEST_BACKOFF_AWAITED);
        is_making_contact || will_retry_soon
    }
}

/// The first time at which a judge's backoff ends, a new record has settled, or a source is due.
fn next_timer_in_snapshot(session: &Session) -> Option<Time> {
    let snapshot = session.snapshot();
    let backoffs = &snapshot.judge_backoffs;
    let backoffs_end = backoffs
        .all
        .iter()
        .chain(&backoffs.backlog)
        .chain(backoffs.tasks.values())
        .map(|backoff| backoff.until);
    let settle = session.policy().gate.settle;
    let records_settle = snapshot.records.last_edited().map(|edited| edited + settle);
    let source_refresh = session.observer().next_refresh();
    backoffs_end
        .chain(records_settle)
        .chain(source_refresh)
        .filter(|&time| time > session.now())
        .min()
}
