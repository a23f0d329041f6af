//! Reconciles the jobs that have begun: stops them, ends them, or takes their next run through the
//! gate.

use chrono::TimeDelta;

use super::{
    Effect, Planner, Row, RowAction,
    approvals::rests_on_export,
    clearance::{Delay, needs_clearance},
    hold,
    locality::must_take_turns,
    wait,
};
use crate::{
    flow::{self, JobProgress, NextRun},
    model::{
        Action, Entry, FailureCode, Job, JobOutcome, JobOutcomeKind, Run, RunKind, Status, Time,
    },
};

/// A file that is briefly missing or cut short cancels nothing. A task that stays away this long
/// was removed.
const LONGEST_ABSENCE: TimeDelta = TimeDelta::hours(1);

/// What a job does in this pass.
enum JobAction {
    Due(Vec<NextRun>),
    /// No run is due, for this reason.
    Waits(RowAction),
}

fn withdrawn(cause: impl Into<String>) -> JobOutcome {
    JobOutcome::new(JobOutcomeKind::Withdrawn, cause)
}

impl<'a> Planner<'a> {
    /// Decides the row of a task that has a live job.
    pub(super) fn reconcile(&mut self, entry: &Entry, job: &'a Job, row: &mut Row) -> RowAction {
        let stop = job.stop.clone().or_else(|| self.reason_to_stop(entry, row));
        if stop.is_none() {
            self.clear_queued_runs(entry, job, row);
            if let Some(row_action) = self.by_failing_base(entry, job) {
                return row_action;
            }
        }
        match self.advance(job, stop) {
            JobAction::Due(due) => self.queue_runs(entry, row, due, Some(job)),
            JobAction::Waits(row_action) => row_action,
        }
    }

    /// Asks for the first runs of a task that nothing holds back.
    pub(super) fn begin(&mut self, entry: &Entry, row: &mut Row) -> RowAction {
        let flow = match self.policy.flow_of(&self.snapshot.board, entry, None) {
            Ok(flow) => flow,
            Err(cause) => return hold(cause),
        };
        match flow::progress(flow, &self.policy.retry, &[]) {
            JobProgress::Next(due) => self.queue_runs(entry, row, due, None),
            _ => hold("its flow has no steps"),
        }
    }

    /// A job is stopped when its task has been closed by hand, or is found to be dead.
    fn reason_to_stop(&mut self, entry: &Entry, row: &Row) -> Option<JobOutcome> {
        match self.snapshot.status(entry) {
            Status::Cancelled => return Some(withdrawn("it was marked as cancelled")),
            Status::Done => return Some(withdrawn("it was ticked before any work began")),
            _ => {}
        }
        if let Some(delay) = self.settling_delay(entry.edited_at) {
            self.wait_for(delay);
            return None;
        }
        // What the gate has found so far is enough to stop a run, though not to start one.
        let finding = self.assess(row.task, 0).finding;
        let is_dead =
            finding.verdict.is_stale() && !rests_on_export(&self.snapshot.records, &finding);
        is_dead.then(|| withdrawn(finding.reason))
    }

    /// Puts each run that is due in line. The task's reason is that of the run which most needs
    /// attention.
    fn queue_runs(
        &mut self,
        entry: &Entry,
        row: &mut Row,
        due: Vec<NextRun>,
        job: Option<&Job>,
    ) -> RowAction {
        let mut row_actions = Vec::new();
        for next in due {
            row_actions.push(self.queue_run(entry, row, next, job));
        }
        let most_urgent = row_actions
            .into_iter()
            .min_by_key(|row_action| match row_action.0 {
                Action::Hold => 0,
                Action::Dispatch => 1,
                _ => 2,
            });
        let row_action = most_urgent.unwrap_or_else(|| wait("no run is due"));
        if let Some(job) = job
            && job.is_running()
            && !matches!(row_action.0, Action::Hold | Action::Close)
        {
            return self.running(job);
        }
        row_action
    }

    fn queue_run(
        &mut self,
        entry: &Entry,
        row: &mut Row,
        next: NextRun,
        job: Option<&Job>,
    ) -> RowAction {
        // Triage has made these checks already for a task that has no job.
        let obstacle = match job {
            Some(_) => self.obstacle_to_next_run(entry, row, &next),
            None => None,
        };
        obstacle
            .or_else(|| self.unapproved_step(entry, row, next.step))
            .or_else(|| self.other_steps_turn(job?, &next))
            .unwrap_or_else(|| self.want_slot(entry, row, next))
    }

    /// Has a run wait for the job's worktree, if the job's live or queued runs need it first.
    fn other_steps_turn(&self, job: &Job, next: &NextRun) -> Option<RowAction> {
        let this_row = self.plan.rows.len();
        let newest_first = self.candidates.iter().rev();
        let in_line = newest_first.take_while(|other| other.row == this_row);
        let live_kinds = job.live_runs().map(|run| run.kind);
        let others = live_kinds.chain(in_line.map(|other| other.next.kind));
        must_take_turns(job, next.kind, others)
            .then(|| wait("another of its steps has its worktree"))
    }

    fn obstacle_to_next_run(
        &mut self,
        entry: &Entry,
        row: &mut Row,
        next: &NextRun,
    ) -> Option<RowAction> {
        if let Some(time) = next.not_before.filter(|&time| time > self.now) {
            return Some(self.wait_out_backoff(entry, next, time));
        }
        if let Some(missing_source) = self.wait_for_source(next) {
            return Some(missing_source);
        }
        if needs_clearance(next.kind)
            && let Some(refusal) = self.refusal_of_more_work(entry, row)
        {
            return Some(refusal);
        }
        if !self.catches_up(entry.key, next.kind) {
            return None;
        }
        self.obstacle_in_base(row.task)
    }

    fn wait_out_backoff(&mut self, entry: &Entry, next: &NextRun, until: Time) -> RowAction {
        self.wake_at(until);
        if self.may_act_on(entry.key) {
            self.plan.retry_at = Some(self.plan.retry_at.map_or(until, |sooner| sooner.min(until)));
        }
        wait(format!(
            "attempt {} of {} follows at {}",
            next.attempt,
            next.last_attempt,
            self.clock_time(until)
        ))
    }

    /// A run that lacked a source waits until the probe of that name says yes. The probe is asked
    /// immediately, and after that on its own schedule.
    fn wait_for_source(&mut self, next: &NextRun) -> Option<RowAction> {
        let (source, missed_at) = next.source.as_ref()?;
        let probes = &self.policy.gate.probes;
        if !probes.iter().any(|probe| probe.name == *source) {
            return None;
        }
        let answer = self.snapshot.probe_answers.get(source);
        match answer.filter(|answer| answer.asked >= *missed_at) {
            Some(answer) if answer.answer == Ok(true) => return None,
            Some(_) => {}
            None => self.wait_for(Delay::Probes(vec![source.clone()])),
        }
        Some(wait(format!(
            "its source is missing; it goes on when the probe `{source}` says yes"
        )))
    }

    /// Why a job that has begun may do no more work now. These are the checks of triage that still
    /// apply to it.
    pub(super) fn refusal_of_more_work(
        &mut self,
        entry: &Entry,
        row: &mut Row,
    ) -> Option<RowAction> {
        let status = self.snapshot.status(entry);
        let refusal = Self::no_longer_ours(entry, status)
            .or_else(|| self.by_marker(entry, status))
            .or_else(|| self.by_gate(entry, row))
            .or_else(|| self.unapproved_task(entry, row))
            .or_else(|| {
                // These words passed the checks when the job began, or a person allowed them.
                if self.has_worked_on_these_words(entry) {
                    None
                } else {
                    self.not_yet(entry, Status::Open)
                }
            })
            .or_else(|| self.by_parent(entry))?;
        // A close on an exported decision is put to a person. Any other stale finding is about to
        // stop the job.
        let is_stopping = refusal.0 == Action::Close
            && !rests_on_export(&self.snapshot.records, &row.assessment.finding);
        if is_stopping {
            return Some(wait(refusal.1));
        }
        Some(refusal)
    }

    /// The job of such a task keeps its target, and others wait for it, until a person ends the job
    /// or puts the task back.
    fn no_longer_ours(entry: &Entry, status: Status) -> Option<RowAction> {
        let why = match Self::not_ours(entry, status) {
            Some(RowAction(_, why)) => why,
            None if entry.archived => "it has been archived".into(),
            None if status == Status::Moved => "it is marked as moved".into(),
            None => return None,
        };
        let id = &entry.task.id;
        Some(hold(format!("{why}; `autopilot cancel {id}` ends its job")))
    }

    pub(super) fn has_worked_on_these_words(&self, entry: &Entry) -> bool {
        let Some(job) = self.snapshot.jobs.get(&entry.key) else {
            return false;
        };
        job.runs.iter().any(|run| {
            run.kind != RunKind::Check && run.params.revision == entry.revision_in_context()
        })
    }

    /// Finds the job's next runs, or plans its stop or its end. `stop` is the outcome with which it
    /// is to end early.
    fn advance(&mut self, job: &Job, stop: Option<JobOutcome>) -> JobAction {
        let is_running = job.is_running();
        let progress = if is_running && stop.is_some() {
            JobProgress::Running
        } else {
            self.progress_of(job)
        };
        let task = job.task;
        let outcome = match (progress, stop) {
            (JobProgress::Next(due), None) => return JobAction::Due(due),
            (JobProgress::Running, None) => return JobAction::Waits(self.running(job)),
            (JobProgress::Running, Some(outcome)) => {
                let reason = format!("being stopped: {}{}", outcome.cause, self.trouble_of(job));
                if job.stop.is_none() {
                    self.plan.effects.push(Effect::Stop { task, outcome });
                }
                return JobAction::Waits(wait(reason));
            }
            // Work that was finished before it could be stopped is recorded as finished.
            (JobProgress::Over(outcome), _) if outcome.kind == JobOutcomeKind::Done => outcome,
            (_, Some(outcome)) | (JobProgress::Over(outcome), None) => outcome,
        };
        self.plan.effects.push(Effect::Finish { task, outcome });
        JobAction::Waits(wait(
            "its job has ended, and the result is yet to be recorded",
        ))
    }

    /// A job whose flow has left the config fails, once its live runs have ended.
    fn progress_of(&self, job: &Job) -> JobProgress {
        match self.policy.flows.for_job(job) {
            Ok(flow) => flow::progress(flow, &self.policy.retry, &job.runs),
            Err(_) if job.is_running() => JobProgress::Running,
            Err(cause) => JobProgress::Over(JobOutcome::failed(
                FailureCode::ManualReview,
                format!("{cause} any more; put it back before you answer, or retry"),
            )),
        }
    }

    pub(super) fn reconcile_jobs_without_a_task(&mut self) {
        let snapshot = self.snapshot;
        for job in snapshot.jobs.values() {
            if snapshot.board.get(job.task).is_some() {
                continue;
            }
            let active_until = |run: &Run| run.end.as_ref().map_or(self.now, |end| end.at);
            let idle_since = job.runs.iter().map(active_until).max();
            let mut stop = job.stop.clone();
            match idle_since.map(|since| since + LONGEST_ABSENCE) {
                Some(given_up_at) if given_up_at > self.now => self.wake_at(given_up_at),
                _ => stop = stop.or_else(|| Some(withdrawn("its line was removed"))),
            }
            // Without its text nothing can be gated, so a run that is due waits for the task to
            // come back.
            self.advance(job, stop);
        }
    }

    /// The reason of a job that has live runs. A run is called running only once its node has
    /// acknowledged it.
    fn running(&self, job: &Job) -> RowAction {
        let describe = |Run {
                            id, node, queued, ..
                        }: &Run| {
            if *queued {
                format!("sent to {node} as {id}, which has yet to acknowledge it")
            } else {
                format!("running as {id} on {node}")
            }
        };
        let runs: Vec<_> = job.live_runs().map(describe).collect();
        wait(runs.join(", ") + &self.trouble_of(job))
    }

    /// What is wrong with the node of a live run, to be added to a reason.
    fn trouble_of(&self, job: &Job) -> String {
        let mut runs = job.live_runs();
        match runs.find_map(|run| self.context.node_trouble.get(&run.node)) {
            Some(trouble) => format!("; {trouble}"),
            None => String::new(),
        }
    }
}
