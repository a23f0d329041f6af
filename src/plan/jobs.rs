//! Tends the jobs that have begun: stops them, ends them, or takes their next run through the gate.

use chrono::TimeDelta;

use super::{Decision, Effect, Planner, Row, wait};
use crate::{
    flow::{self, Next, Progress},
    model::{Action, Ending, EndingKind, Entry, Job, RunKind, Status},
};

/// A file that is briefly missing or cut short cancels nothing. A task that stays away this long was removed.
const LONGEST_ABSENCE: TimeDelta = TimeDelta::hours(1);

impl Planner<'_> {
    pub(super) fn tend(&mut self, entry: &Entry, job: &Job, row: &mut Row) -> Decision {
        let withdrawn = |cause: String| Ending::new(EndingKind::Withdrawn, cause);
        let stop = job.stop.clone().or_else(|| {
            if self.snapshot.status(entry) == Status::Cancelled {
                return Some(withdrawn("it was marked as cancelled".into()));
            }
            // What the gate has found so far is enough to stop a run, though not to start one.
            let finding = self.gate.assess(row.task, 0).finding;
            let unsettled = self.is_settling(entry.typed.max(self.gate.last_link_typed()));
            (finding.verdict.is_stale() && !unsettled).then(|| withdrawn(finding.reason.into_owned()))
        });
        let next = match self.advance(job, stop) {
            Ok(next) => next,
            Err(decision) => return decision,
        };
        if let Some(time) = next.not_before.filter(|&time| self.is_ahead(time)) {
            if self.may_act_on(entry.key) {
                self.plan.retry_at = Some(self.plan.retry_at.map_or(time, |sooner| sooner.min(time)));
            }
            return wait(format!(
                "attempt {} of {} follows at {}",
                next.attempt,
                self.policy.retry.attempts,
                self.clock_time(time)
            ));
        }
        // A check only looks at work that has passed the gate already.
        let refusal = if next.kind == RunKind::Check { None } else { self.refusal_of_more_work(entry, row) };
        refusal.unwrap_or_else(|| self.want_slot(entry, row, next))
    }

    fn refusal_of_more_work(&mut self, entry: &Entry, row: &mut Row) -> Option<Decision> {
        let status = self.snapshot.status(entry);
        let refusal = Self::not_ours(entry, status)
            .or_else(|| self.set_aside(entry, status))
            .or_else(|| entry.archived.then(|| wait("it has been archived")))
            .or_else(|| self.by_gate(entry, row))?;
        Some(if refusal.0 == Action::Close { wait(refusal.1) } else { refusal })
    }

    /// The job's next run, or why it has none now.
    fn advance(&mut self, job: &Job, stop: Option<Ending>) -> Result<Next, Decision> {
        let ending = match (flow::progress(&self.policy.flow, &self.policy.retry, &job.runs), stop) {
            (Progress::Next(next), None) => return Ok(next),
            (Progress::Running, None) => {
                let runs: Vec<_> = job.live_runs().map(|run| format!("{} on {}", run.id, run.node)).collect();
                return Err(wait(format!("running as {}", runs.join(", "))));
            }
            (Progress::Running, Some(ending)) => {
                let decision = wait(format!("being stopped: {}", ending.cause));
                if job.stop.is_none() {
                    self.plan.effects.push(Effect::Stop { task: job.task, ending });
                }
                return Err(decision);
            }
            // Work that was finished before it could be stopped is recorded as finished.
            (Progress::Over(ending), _) if ending.kind == EndingKind::Done => ending,
            (_, Some(ending)) | (Progress::Over(ending), None) => ending,
        };
        self.plan.effects.push(Effect::Finish { task: job.task, ending });
        Err(wait("its job has ended, and the result is yet to be recorded"))
    }

    pub(super) fn tend_jobs_without_a_task(&mut self) {
        for job in self.snapshot.jobs.values().filter(|job| self.snapshot.board.get(job.task).is_none()) {
            let idle_since = job.runs.iter().map(|run| run.end.as_ref().map_or(self.now, |end| end.at)).max();
            let removed = idle_since.is_none_or(|since| !self.is_ahead(since + LONGEST_ABSENCE));
            let stop = job
                .stop
                .clone()
                .or_else(|| removed.then(|| Ending::new(EndingKind::Withdrawn, "its line was removed")));
            // Without its text nothing can be gated, so a next run waits for the task to come back.
            let _ = self.advance(job, stop);
        }
    }
}
