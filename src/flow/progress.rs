//! Where a job stands. It is derived from the job's runs alone, so a restart repeats nothing and grants nothing.
//!
//! A step's result holds while its contract is unchanged and none of its inputs has run since.

use super::{
    Flow, Retry, RunHistory, StepKind,
    history::{findings, was_inspected},
};
use crate::model::{
    Failure, FailureCode, JobOutcome, JobOutcomeKind, Run, RunEnd, RunKind, RunOutcome, Time,
    text::{counted, excerpt},
};

#[derive(Clone, Debug, PartialEq)]
pub enum JobProgress {
    /// Nothing is due until a run ends.
    Running,
    /// One run or more is due. They may run at once, and beside any that are live.
    Next(Vec<NextRun>),
    Over(JobOutcome),
}

/// A run that is due.
#[derive(Clone, Debug, PartialEq)]
pub struct NextRun {
    /// An index into the flow's steps.
    pub step: usize,
    pub kind: RunKind,
    /// A crash and a new round each spend an attempt.
    pub attempt: u32,
    /// The last attempt that the job may make.
    pub last_attempt: u32,
    pub round: u32,
    pub not_before: Option<Time>,
    /// What its last run lacked, and when.
    pub source: Option<(String, Time)>,
    /// The node that holds the work so far, where the run must be on it.
    pub node: Option<String>,
    /// What its step asks of a node. These take the place of the task's `node:` words.
    pub tags: Vec<String>,
}

enum State<'a> {
    Passed,
    /// It is running, or waits for another step.
    Pending,
    Due(NextRun),
    /// Due, to confirm a review that found nothing.
    Unconfirmed(NextRun),
    /// It needs an attempt that the job does not have.
    Spent(&'a Run, &'a Failure),
    Over(JobOutcome),
}

struct JobSteps<'a> {
    flow: &'a Flow,
    retry: &'a Retry,
    history: RunHistory<'a>,
    attempt: u32,
    last_attempt: u32,
    round: u32,
}

pub fn progress(flow: &Flow, retry: &Retry, runs: &[Run]) -> JobProgress {
    let history = RunHistory(runs);
    let reached = |of: fn(&Run) -> u32| history.runs().map(of).max().unwrap_or(1);
    // A person's word to go on grants a fresh budget.
    let replied = history.last_replied().map(|run| run.id);
    let spent = history
        .runs()
        .filter(|run| Some(run.id) <= replied)
        .map(|run| run.attempt)
        .max()
        .unwrap_or(0);
    let last_attempt = spent.saturating_add(flow.rounds.unwrap_or(retry.attempts));
    let (attempt, round) = (reached(|run| run.attempt), reached(|run| run.params.round));
    JobSteps {
        flow,
        retry,
        history,
        attempt,
        last_attempt,
        round,
    }
    .progress()
}

impl<'a> JobSteps<'a> {
    fn progress(&self) -> JobProgress {
        let (mut states, mut faulted) = (Vec::new(), Vec::new());
        for step in 0..self.flow.steps.len() {
            let mut state = self.state(step, &states);
            if let (State::Passed, Some(objection)) = (&state, self.objection_to(step)) {
                // A round's checks all have their say before the next round begins.
                match objection.params.round < self.round {
                    true => state = self.rework(step, objection),
                    false => faulted.push((step, objection)),
                }
            }
            states.push(state);
        }
        let has_passed =
            faulted.is_empty() && states.iter().all(|state| matches!(state, State::Passed));
        let is_running = self.history.runs().any(|run| run.end.is_none());
        if !faulted.is_empty() {
            states.retain(|state| match state {
                State::Due(next) => !next.kind.is_work(),
                state => matches!(state, State::Spent(..) | State::Over(_)),
            });
        }
        if states.is_empty() && !is_running {
            // A step below another that is reworked will run again anyway, and be given its findings then.
            let is_topmost = |step: usize| {
                !faulted
                    .iter()
                    .any(|(other, _)| self.flow.steps[step].upstream.contains(other))
            };
            let topmost = faulted.iter().filter(|(step, _)| is_topmost(*step));
            states.extend(topmost.map(|&(step, objection)| self.rework(step, objection)));
        }
        let mut due = Vec::new();
        for state in states {
            match state {
                State::Passed | State::Pending => {}
                State::Due(next) | State::Unconfirmed(next) => due.push(next),
                _ if is_running => return JobProgress::Running,
                State::Spent(run, failure) => return JobProgress::Over(self.failure(run, failure)),
                State::Over(outcome) => return JobProgress::Over(outcome),
            }
        }
        match () {
            () if !due.is_empty() => JobProgress::Next(due),
            () if is_running => JobProgress::Running,
            () if has_passed => JobProgress::Over(self.success()),
            () => JobProgress::Over(JobOutcome::failed(
                FailureCode::ManualReview,
                "no step of its flow owns the open findings",
            )),
        }
    }

    fn latest(&self, step: usize) -> Option<&'a Run> {
        self.history.latest(&self.flow.steps[step].contract.name)
    }

    /// `earlier` holds the states of the steps before this one.
    fn state(&self, at: usize, earlier: &[State]) -> State<'a> {
        let (step, latest) = (&self.flow.steps[at], self.latest(at));
        let is_live = |at: usize| self.latest(at).is_some_and(|run| run.end.is_none());
        let is_in_use = (at..self.flow.steps.len())
            .any(|other| is_live(other) && self.flow.leads_to(&step.contract.name, other));
        let is_ready = step
            .inputs
            .iter()
            .chain(&step.guards)
            .all(|&other| matches!(earlier[other], State::Passed));
        let holds = |run: &&Run| {
            run.params.contract == step.digest
                && was_inspected(run)
                && step
                    .inputs
                    .iter()
                    .all(|&input| self.latest(input).is_some_and(|input| input.id < run.id))
        };
        match latest
            .filter(holds)
            .and_then(|run| Some((run, run.end.as_ref()?)))
        {
            _ if !is_ready => State::Pending,
            Some((run, end)) => self.state_after(at, run, end),
            None if is_in_use => State::Pending,
            None => State::Due(self.next(at)),
        }
    }

    fn state_after(&self, step: usize, run: &'a Run, end: &'a RunEnd) -> State<'a> {
        let over = |kind| State::Over(JobOutcome::new(kind, &end.report.summary));
        let is_replied = self
            .history
            .last_replied()
            .is_some_and(|replied| replied.id >= run.id);
        match &end.outcome {
            _ if run.has_succeeded()
                && run.kind == RunKind::Review
                && !self.history.was_quiet_before(run) =>
            {
                State::Unconfirmed(self.next(step))
            }
            RunOutcome::Done | RunOutcome::AlreadyDone => State::Passed,
            RunOutcome::Failed(_) if !findings(run).is_empty() => State::Pending,
            RunOutcome::Failed(failure) if failure.code != FailureCode::ManualReview => {
                let wait = self.retry.delay_after(run.attempt);
                let source = end
                    .report
                    .measured
                    .source
                    .clone()
                    .map(|source| (source, end.at));
                let not_before = (!is_replied).then(|| end.at + wait);
                self.after(
                    run,
                    NextRun {
                        not_before,
                        source,
                        ..self.next(step)
                    },
                )
            }
            _ if is_replied => State::Due(self.next(step)),
            RunOutcome::Failed(failure) => {
                State::Over(JobOutcome::failed(failure.code, &failure.message))
            }
            RunOutcome::PremiseFalse => over(JobOutcomeKind::PremiseFalse),
            RunOutcome::NeedsInput => over(JobOutcomeKind::NeedsInput),
            RunOutcome::Cancelled | RunOutcome::NeverStarted | RunOutcome::Interrupted(_) => {
                State::Over(JobOutcome::new(
                    JobOutcomeKind::Cancelled,
                    "its run was stopped",
                ))
            }
        }
    }

    /// The latest run that found fault with a step's present work.
    fn objection_to(&self, step: usize) -> Option<&'a Run> {
        let (name, work) = (&self.flow.steps[step].contract.name, self.latest(step)?);
        let below = self.flow.steps.iter().enumerate().skip(step + 1);
        below
            .filter_map(|(at, other)| {
                self.latest(at)
                    .filter(|run| run.params.contract == other.digest)
            })
            .filter(|run| {
                run.id > work.id && findings(run).iter().any(|finding| finding.owner == *name)
            })
            .max_by_key(|run| run.id)
    }

    fn rework(&self, step: usize, objection: &'a Run) -> State<'a> {
        self.after(
            objection,
            NextRun {
                round: self.round.max(objection.params.round + 1),
                ..self.next(step)
            },
        )
    }

    /// A run that follows from a failed one spends an attempt.
    fn after(&self, failed: &'a Run, next: NextRun) -> State<'a> {
        match failed.outcome() {
            Some(RunOutcome::Failed(failure)) if failed.attempt >= self.last_attempt => {
                State::Spent(failed, failure)
            }
            _ => State::Due(NextRun {
                attempt: self.attempt.max(failed.attempt + 1),
                ..next
            }),
        }
    }

    fn next(&self, at: usize) -> NextRun {
        let (step, done) = (
            &self.flow.steps[at],
            self.history.runs().filter(|run| run.has_succeeded()),
        );
        let kind = match step.contract.kind {
            StepKind::Work if done.clone().any(|run| run.step == step.contract.name) => {
                RunKind::Rework
            }
            StepKind::Work => RunKind::Work,
            StepKind::Check => RunKind::Check,
            StepKind::Review => RunKind::Review,
        };
        let is_its_work = |run: &&Run| run.kind.is_work() && self.flow.leads_to(&run.step, at);
        NextRun {
            step: at,
            kind,
            attempt: self.attempt,
            last_attempt: self.last_attempt,
            round: self.round,
            not_before: None,
            source: None,
            node: done.clone().rfind(is_its_work).map(|run| run.node.clone()),
            tags: step.contract.node.clone(),
        }
    }

    fn success(&self) -> JobOutcome {
        let work = (0..self.flow.steps.len())
            .filter_map(|step| self.latest(step))
            .filter(|run| run.kind.is_work());
        let ends: Vec<_> = work.filter_map(|run| run.end.as_ref()).collect();
        let did_nothing = ends
            .iter()
            .all(|end| end.outcome == RunOutcome::AlreadyDone);
        let summary = ends.last().map_or("", |end| &end.report.summary);
        JobOutcome::new(
            if did_nothing {
                JobOutcomeKind::AlreadyDone
            } else {
                JobOutcomeKind::Done
            },
            summary,
        )
    }

    fn failure(&self, run: &Run, failure: &Failure) -> JobOutcome {
        let (open, trend) = (self.history.open_findings(), self.history.trend());
        let place = if self.flow.is_declared {
            format!(" at `{}`", run.step)
        } else {
            String::new()
        };
        let mut parts = vec![format!(
            "failed{place} after {}",
            counted(self.attempt as usize, "attempt")
        )];
        if !open
            .iter()
            .any(|finding| failure.message.contains(&finding.text))
        {
            parts.push(failure.message.clone());
        }
        // A plain check gives one finding a round, which is no trend.
        if let ([finding], true) = (&open[..], !self.flow.is_declared) {
            parts.push(excerpt(&finding.text, 400));
        } else if !open.is_empty() {
            let trend: Vec<_> = trend.iter().map(usize::to_string).collect();
            let open: Vec<_> = open.iter().map(|finding| finding.text.as_str()).collect();
            parts.push(format!(
                "findings by round: {}; open: {}",
                trend.join(", "),
                excerpt(&open.join("; "), 400)
            ));
        }
        JobOutcome::failed(failure.code, parts.join("; "))
    }
}
