//! Reconciles the jobs that have begun: stops them, ends them, or takes their next run through the gate.

use chrono::TimeDelta;

use super::{
    Effect, Planner, Row, RowAction, approvals::rests_on_export, hold, locality::must_take_turns,
    wait,
};
use crate::{
    flow::{self, JobProgress, NextRun},
    model::{Action, Entry, FailureCode, Job, JobOutcome, JobOutcomeKind, RunKind, Status, Time},
};

/// A file that is briefly missing or cut short cancels nothing. A task that stays away this long was removed.
const LONGEST_ABSENCE: TimeDelta = TimeDelta::hours(1);

impl Planner<'_> {
    pub(super) fn reconcile(&mut self, entry: &Entry, job: &Job, row: &mut Row) -> RowAction {
        let withdrawn = |cause: String| JobOutcome::new(JobOutcomeKind::Withdrawn, cause);
        let stop = job.stop.clone().or_else(|| {
            match self.snapshot.status(entry) {
                Status::Cancelled => return Some(withdrawn("it was marked as cancelled".into())),
                Status::Done => {
                    return Some(withdrawn("it was ticked before any work began".into()));
                }
                _ => {}
            }
            // What the gate has found so far is enough to stop a run, though not to start one.
            let finding = self.assess(row.task, 0).finding;
            let unsettled = self.is_settling(entry.edited_at.max(self.gate.last_link_edited_at()));
            let is_dead =
                finding.verdict.is_stale() && !rests_on_export(&self.snapshot.records, &finding);
            (is_dead && !unsettled).then(|| withdrawn(finding.reason.into_owned()))
        });
        if stop.is_none() {
            self.gate_again(entry, job, row);
        }
        match self.advance(job, stop) {
            Ok(due) => self.take_up(entry, row, due, Some(job)),
            Err(row_action) => row_action,
        }
    }

    /// Asks for the first runs of a task that nothing holds back.
    pub(super) fn begin(&mut self, entry: &Entry, row: &mut Row) -> RowAction {
        match self
            .policy
            .flow_of(&self.snapshot.board, entry, None)
            .map(|flow| flow::progress(flow, &self.policy.retry, &[]))
        {
            Ok(JobProgress::Next(due)) => self.take_up(entry, row, due, None),
            Ok(_) => hold("its flow has no steps"),
            Err(cause) => hold(cause),
        }
    }

    /// Puts each run that is due in line. The task's reason is that of the one which most needs attention.
    fn take_up(
        &mut self,
        entry: &Entry,
        row: &mut Row,
        due: Vec<NextRun>,
        job: Option<&Job>,
    ) -> RowAction {
        let decisions = due.into_iter().map(|next| {
            let obstacle = job.and_then(|_| self.obstacle(entry, row, &next));
            let obstacle = obstacle.or_else(|| self.unapproved_step(entry, row, next.step));
            let obstacle = obstacle.or_else(|| self.other_steps_turn(job?, &next));
            obstacle.unwrap_or_else(|| self.want_slot(entry, row, next))
        });
        let gravest = decisions.min_by_key(|row_action| {
            (
                row_action.0 != Action::Hold,
                row_action.0 != Action::Dispatch,
            )
        });
        match (gravest, job.filter(|job| job.live_runs().next().is_some())) {
            (Some(row_action), _) if matches!(row_action.0, Action::Hold | Action::Close) => {
                row_action
            }
            (_, Some(job)) => self.running(job),
            (row_action, None) => row_action.unwrap_or_else(|| wait("no run is due")),
        }
    }

    /// Those of the job's runs that are live, or in line already, come first.
    fn other_steps_turn(&self, job: &Job, next: &NextRun) -> Option<RowAction> {
        let in_line = self
            .candidates
            .iter()
            .rev()
            .take_while(|other| other.row == self.plan.rows.len());
        let others = job
            .live_runs()
            .map(|run| run.kind)
            .chain(in_line.map(|other| other.next.kind));
        must_take_turns(job, next.kind, others)
            .then(|| wait("another of its steps has its worktree"))
    }

    fn obstacle(&mut self, entry: &Entry, row: &mut Row, next: &NextRun) -> Option<RowAction> {
        if let Some(time) = next.not_before.filter(|&time| self.is_ahead(time)) {
            if self.may_act_on(entry.key) {
                self.plan.retry_at =
                    Some(self.plan.retry_at.map_or(time, |sooner| sooner.min(time)));
            }
            let NextRun {
                attempt,
                last_attempt,
                ..
            } = next;
            return Some(wait(format!(
                "attempt {attempt} of {last_attempt} follows at {}",
                self.clock_time(time)
            )));
        }
        if let Some((source, since)) = &next.source
            && self
                .policy
                .gate
                .probes
                .iter()
                .any(|probe| probe.name == *source)
            && !self.has_come(source, *since)
        {
            return Some(wait(format!(
                "its source is missing; it goes on when the probe `{source}` says yes"
            )));
        }
        // A check only looks at work that has passed the gate already.
        if next.kind == RunKind::Check {
            None
        } else {
            self.refusal_of_more_work(entry, row)
        }
    }

    /// Whether a probe has said yes since a run missed its source. After one new answer it keeps to its own schedule.
    fn has_come(&mut self, probe: &str, since: Time) -> bool {
        match self
            .snapshot
            .probe_answers
            .get(probe)
            .filter(|answer| answer.asked >= since)
        {
            Some(answer) => answer.answer == Ok(true),
            None => self.has_fresh_probe_answers([probe].into_iter(), Some(since)),
        }
    }

    pub(super) fn refusal_of_more_work(
        &mut self,
        entry: &Entry,
        row: &mut Row,
    ) -> Option<RowAction> {
        let status = self.snapshot.status(entry);
        let refusal = Self::no_longer_ours(entry, status)
            .or_else(|| self.set_aside(entry, status))
            .or_else(|| self.by_gate(entry, row))
            .or_else(|| self.unapproved_task(entry, row))
            // The words that it began with have let it start, or a person has.
            .or_else(|| {
                if self.has_worked_on_these_words(entry) {
                    None
                } else {
                    self.not_yet(entry, Status::Open)
                }
            })
            .or_else(|| self.by_parent(entry))?;
        // Closing puts an exported decision to a person. Any other is about to stop the job.
        let is_stopping = refusal.0 == Action::Close
            && !rests_on_export(&self.snapshot.records, &row.assessment.finding);
        Some(if is_stopping {
            wait(refusal.1)
        } else {
            refusal
        })
    }

    /// Such a job keeps its target, and others wait for it, until a person ends it or puts the task back.
    fn no_longer_ours(entry: &Entry, status: Status) -> Option<RowAction> {
        let why = match Self::not_ours(entry, status) {
            Some(RowAction(_, why)) => why,
            None if entry.archived => "it has been archived".into(),
            None if status == Status::Moved => "it is marked as moved".into(),
            None => return None,
        };
        Some(hold(format!(
            "{why}; `autopilot cancel {}` ends its job",
            entry.task.id
        )))
    }

    pub(super) fn has_worked_on_these_words(&self, entry: &Entry) -> bool {
        let mut runs = self
            .snapshot
            .jobs
            .get(&entry.key)
            .into_iter()
            .flat_map(|job| &job.runs);
        runs.any(|run| {
            run.kind != RunKind::Check && run.params.revision == entry.revision_in_context()
        })
    }

    /// The job's next runs, or why it has none now.
    fn advance(&mut self, job: &Job, stop: Option<JobOutcome>) -> Result<Vec<NextRun>, RowAction> {
        let is_running = job.live_runs().next().is_some();
        let progress = match self.policy.flows.for_job(job) {
            _ if is_running && stop.is_some() => JobProgress::Running,
            Ok(flow) => flow::progress(flow, &self.policy.retry, &job.runs),
            Err(_) if is_running => JobProgress::Running,
            Err(cause) => JobProgress::Over(JobOutcome::failed(
                FailureCode::ManualReview,
                format!("{cause} any more; put it back before you answer, or retry"),
            )),
        };
        let outcome = match (progress, stop) {
            (JobProgress::Next(due), None) => return Ok(due),
            (JobProgress::Running, None) => return Err(self.running(job)),
            (JobProgress::Running, Some(outcome)) => {
                let row_action = wait(format!(
                    "being stopped: {}{}",
                    outcome.cause,
                    self.trouble_of(job)
                ));
                if job.stop.is_none() {
                    self.plan.effects.push(Effect::Stop {
                        task: job.task,
                        outcome,
                    });
                }
                return Err(row_action);
            }
            // Work that was finished before it could be stopped is recorded as finished.
            (JobProgress::Over(outcome), _) if outcome.kind == JobOutcomeKind::Done => outcome,
            (_, Some(outcome)) | (JobProgress::Over(outcome), None) => outcome,
        };
        self.plan.effects.push(Effect::Finish {
            task: job.task,
            outcome,
        });
        Err(wait(
            "its job has ended, and the result is yet to be recorded",
        ))
    }

    pub(super) fn reconcile_jobs_without_a_task(&mut self) {
        for job in self
            .snapshot
            .jobs
            .values()
            .filter(|job| self.snapshot.board.get(job.task).is_none())
        {
            let idle_since = job
                .runs
                .iter()
                .map(|run| run.end.as_ref().map_or(self.now, |end| end.at))
                .max();
            let removed = idle_since.is_none_or(|since| !self.is_ahead(since + LONGEST_ABSENCE));
            let stop = job.stop.clone().or_else(|| {
                removed.then(|| JobOutcome::new(JobOutcomeKind::Withdrawn, "its line was removed"))
            });
            // Without its text nothing can be gated, so a next run waits for the task to come back.
            let _ = self.advance(job, stop);
        }
    }
}
