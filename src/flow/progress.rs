//! Works out which of a job's runs are due, or how the job has ended.
//!
//! This is derived from the job's runs alone, so a restart repeats no step and grants no attempt.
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
    /// The source that the step's last run lacked, and when that run ended.
    pub source: Option<(String, Time)>,
    /// The node that holds the work so far, where the run must be on it.
    pub node: Option<String>,
    /// What its step asks of a node. These take the place of the task's `node:` attribute.
    pub tags: Vec<String>,
}

/// The state of one step.
enum State<'a> {
    Passed,
    /// It is running, or waits for another step.
    Pending,
    Due(NextRun),
    /// It is a review that found nothing, and is due once more to confirm that.
    Unconfirmed(NextRun),
    /// It needs another attempt after this failed run, and the job has none left.
    OutOfAttempts(&'a Run, &'a Failure),
    /// It ends the job.
    Over(JobOutcome),
}

/// A step whose work passed, but has findings from the current round.
struct FaultyStep<'a> {
    step: usize,
    /// The run that made the findings.
    objection: &'a Run,
}

struct JobSteps<'a> {
    flow: &'a Flow,
    retry: &'a Retry,
    history: RunHistory<'a>,
    /// The highest attempt so far.
    attempt: u32,
    /// The last attempt that the job may make.
    last_attempt: u32,
    /// The highest round so far.
    round: u32,
}

pub fn progress(flow: &Flow, retry: &Retry, runs: &[Run]) -> JobProgress {
    let history = RunHistory(runs);
    // When a person tells a job to go on, it gets a fresh budget of attempts.
    let replied = history.last_replied().map(|run| run.id);
    let before_reply = history.runs().filter(|run| Some(run.id) <= replied);
    let attempts_before_reply = before_reply.map(|run| run.attempt).max().unwrap_or(0);
    let budget = flow.rounds.unwrap_or(retry.attempts);
    let steps = JobSteps {
        flow,
        retry,
        history,
        attempt: history.runs().map(|run| run.attempt).max().unwrap_or(1),
        last_attempt: attempts_before_reply.saturating_add(budget),
        round: history
            .runs()
            .map(|run| run.params.round)
            .max()
            .unwrap_or(1),
    };
    steps.progress()
}

impl<'a> JobSteps<'a> {
    fn progress(&self) -> JobProgress {
        let (mut states, faulty) = self.states();
        let has_passed =
            faulty.is_empty() && states.iter().all(|state| matches!(state, State::Passed));
        let is_running = self.history.runs().any(|run| run.end.is_none());
        // All of a round's checks run before the next round begins, and no work does meanwhile.
        if !faulty.is_empty() {
            states.retain(|state| match state {
                State::Due(next) => !next.kind.is_work(),
                State::OutOfAttempts(..) | State::Over(_) => true,
                State::Passed | State::Pending | State::Unconfirmed(_) => false,
            });
        }
        if states.is_empty() && !is_running {
            states = self.next_round(&faulty);
        }
        let mut due = Vec::new();
        for state in states {
            match state {
                State::Passed | State::Pending => {}
                State::Due(next) | State::Unconfirmed(next) => due.push(next),
                State::OutOfAttempts(..) | State::Over(_) if is_running => {
                    return JobProgress::Running;
                }
                State::OutOfAttempts(run, failure) => {
                    return JobProgress::Over(self.failure(run, failure));
                }
                State::Over(outcome) => return JobProgress::Over(outcome),
            }
        }
        if !due.is_empty() {
            JobProgress::Next(due)
        } else if is_running {
            JobProgress::Running
        } else if has_passed {
            JobProgress::Over(self.success())
        } else {
            let cause = "no step of its flow owns the open findings";
            JobProgress::Over(JobOutcome::failed(FailureCode::ManualReview, cause))
        }
    }

    /// The state of each step, and the steps that must be reworked in the next round.
    fn states(&self) -> (Vec<State<'a>>, Vec<FaultyStep<'a>>) {
        let mut states = Vec::new();
        let mut faulty = Vec::new();
        for step in 0..self.flow.steps.len() {
            let mut state = self.state(step, &states);
            if matches!(state, State::Passed)
                && let Some(objection) = self.objection_to(step)
            {
                if objection.params.round < self.round {
                    state = self.rework(step, objection);
                } else {
                    faulty.push(FaultyStep { step, objection });
                }
            }
            states.push(state);
        }
        (states, faulty)
    }

    /// Begins the rework of the faulty steps. One that is downstream of another is left out, since
    /// it will run again anyway and be given its findings then.
    fn next_round(&self, faulty: &[FaultyStep<'a>]) -> Vec<State<'a>> {
        let mut states = Vec::new();
        for &FaultyStep { step, objection } in faulty {
            let upstream = &self.flow.steps[step].upstream;
            if !faulty.iter().any(|other| upstream.contains(&other.step)) {
                states.push(self.rework(step, objection));
            }
        }
        states
    }

    fn latest(&self, step: usize) -> Option<&'a Run> {
        self.history.latest(&self.flow.steps[step].contract.name)
    }

    /// `earlier` holds the states of the steps before this one.
    fn state(&self, at: usize, earlier: &[State]) -> State<'a> {
        let step = &self.flow.steps[at];
        let mut prerequisites = step.inputs.iter().chain(&step.guards);
        if !prerequisites.all(|&other| matches!(earlier[other], State::Passed)) {
            return State::Pending;
        }
        if let Some(run) = self.latest(at)
            && let Some(end) = &run.end
            && self.is_up_to_date(at, run)
        {
            self.state_after(at, run, end)
        } else if self.is_in_use(at) {
            State::Pending
        } else {
            State::Due(self.next_run(at))
        }
    }

    /// Whether a run was checked against its step's present contract, and came after its inputs.
    fn is_up_to_date(&self, at: usize, run: &Run) -> bool {
        let step = &self.flow.steps[at];
        let ran_before = |&input: &usize| self.latest(input).is_some_and(|input| input.id < run.id);
        run.params.contract == step.digest
            && was_inspected(run)
            && step.inputs.iter().all(ran_before)
    }

    /// Whether a step is running, or one that uses its outputs is.
    fn is_in_use(&self, at: usize) -> bool {
        let name = &self.flow.steps[at].contract.name;
        let is_running = |step: usize| self.latest(step).is_some_and(|run| run.end.is_none());
        (at..self.flow.steps.len())
            .any(|other| is_running(other) && self.flow.leads_to(name, other))
    }

    fn state_after(&self, step: usize, run: &'a Run, end: &'a RunEnd) -> State<'a> {
        let over = |kind| State::Over(JobOutcome::new(kind, &end.report.summary));
        let last_replied = self.history.last_replied();
        let is_replied = last_replied.is_some_and(|replied| replied.id >= run.id);
        if run.has_succeeded()
            && run.kind == RunKind::Review
            && !self.history.previous_found_nothing_new(run)
        {
            return State::Unconfirmed(self.next_run(step));
        }
        match &end.outcome {
            RunOutcome::Done | RunOutcome::AlreadyDone => State::Passed,
            // It waits for the rework of the steps that own its findings.
            RunOutcome::Failed(_) if !findings(run).is_empty() => State::Pending,
            RunOutcome::Failed(failure) if failure.code != FailureCode::ManualReview => {
                let wait = self.retry.delay_after(run.attempt);
                let source = end.report.measured.source.clone();
                let next = NextRun {
                    not_before: (!is_replied).then(|| end.at + wait),
                    source: source.map(|source| (source, end.at)),
                    ..self.next_run(step)
                };
                self.spend_attempt(run, next)
            }
            // Each of the remaining outcomes ends the job, unless a person has replied to it.
            _ if is_replied => State::Due(self.next_run(step)),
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
        let name = &self.flow.steps[step].contract.name;
        let work = self.latest(step)?;
        let later_steps = self.flow.steps.iter().enumerate().skip(step + 1);
        let current_runs = later_steps.filter_map(|(at, other)| {
            let run = self.latest(at)?;
            (run.params.contract == other.digest && run.id > work.id).then_some(run)
        });
        current_runs
            .filter(|run| findings(run).iter().any(|finding| finding.owner == *name))
            .max_by_key(|run| run.id)
    }

    fn rework(&self, step: usize, objection: &'a Run) -> State<'a> {
        let next = NextRun {
            round: self.round.max(objection.params.round + 1),
            ..self.next_run(step)
        };
        self.spend_attempt(objection, next)
    }

    /// A run that follows from a failed one spends an attempt, if the job has one left.
    fn spend_attempt(&self, failed: &'a Run, next: NextRun) -> State<'a> {
        match failed.outcome() {
            Some(RunOutcome::Failed(failure)) if failed.attempt >= self.last_attempt => {
                State::OutOfAttempts(failed, failure)
            }
            _ => State::Due(NextRun {
                attempt: self.attempt.max(failed.attempt + 1),
                ..next
            }),
        }
    }

    /// A run of a step in the current attempt and round.
    fn next_run(&self, at: usize) -> NextRun {
        let contract = &self.flow.steps[at].contract;
        let successes = || self.history.runs().filter(|run| run.has_succeeded());
        let kind = match contract.kind {
            StepKind::Work if successes().any(|run| run.step == contract.name) => RunKind::Rework,
            StepKind::Work => RunKind::Work,
            StepKind::Check => RunKind::Check,
            StepKind::Review => RunKind::Review,
        };
        let work_so_far =
            successes().rfind(|run| run.kind.is_work() && self.flow.leads_to(&run.step, at));
        NextRun {
            step: at,
            kind,
            attempt: self.attempt,
            last_attempt: self.last_attempt,
            round: self.round,
            not_before: None,
            source: None,
            node: work_so_far.map(|run| run.node.clone()),
            tags: contract.node.clone(),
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
        let kind = if did_nothing {
            JobOutcomeKind::AlreadyDone
        } else {
            JobOutcomeKind::Done
        };
        let summary = ends.last().map_or("", |end| &end.report.summary);
        JobOutcome::new(kind, summary)
    }

    fn failure(&self, run: &Run, failure: &Failure) -> JobOutcome {
        let open = self.history.open_findings();
        let place = if self.flow.is_declared {
            format!(" at `{}`", run.step)
        } else {
            String::new()
        };
        let attempts = counted(self.attempt as usize, "attempt");
        let mut parts = vec![format!("failed{place} after {attempts}")];
        let repeats_a_finding = open
            .iter()
            .any(|finding| failure.message.contains(&finding.text));
        if !repeats_a_finding {
            parts.push(failure.message.clone());
        }
        // The check of the standard flow gives one finding a round, so its trend says nothing.
        if !self.flow.is_declared
            && let [finding] = open[..]
        {
            parts.push(excerpt(&finding.text, 400));
        } else if !open.is_empty() {
            let trend: Vec<_> = self.history.trend().iter().map(usize::to_string).collect();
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
