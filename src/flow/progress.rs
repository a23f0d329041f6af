//! Where a job stands. It is derived from the job's runs alone, so a restart repeats nothing and grants nothing.

use super::{Flow, Retry};
use crate::model::{Ending, EndingKind, FailureCode, Outcome, Run, RunEnd, RunKind, Time, text::counted};

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Running,
    Next(Next),
    Over(Ending),
}

/// The run that is due.
#[derive(Clone, Debug, PartialEq)]
pub struct Next {
    /// An index into the flow's steps.
    pub step: usize,
    pub kind: RunKind,
    pub attempt: u32,
    pub not_before: Option<Time>,
    /// The node that holds the work so far, where the run must be on it.
    pub node: Option<String>,
}

impl Next {
    pub const FIRST: Self = Self { step: 0, kind: RunKind::Work, attempt: 1, not_before: None, node: None };
}

pub fn progress(flow: &Flow, retry: &Retry, runs: &[Run]) -> Progress {
    if runs.iter().any(|run| run.end.is_none()) {
        return Progress::Running;
    }
    let ended = runs.iter().filter_map(|run| Some((run, run.end.as_ref()?)));
    let mut ended = ended.filter(|(_, end)| !end.outcome.is_void());
    let Some((run, end)) = ended.clone().next_back() else { return Progress::Next(Next::FIRST) };
    // A step that the config no longer has counts as the last.
    let step = flow.steps.iter().position(|step| step.name == run.step);
    let same_node = Some(run.node.clone());
    let over = |kind, end: &RunEnd| Progress::Over(Ending::new(kind, &end.report.summary));
    match &end.outcome {
        Outcome::Done | Outcome::AlreadyDone => match step.map(|step| step + 1).filter(|&next| next < flow.steps.len())
        {
            Some(step) => Progress::Next(Next {
                step,
                kind: RunKind::Check,
                attempt: run.attempt,
                not_before: None,
                node: same_node,
            }),
            None => match ended.rfind(|(run, _)| run.kind != RunKind::Check).map_or(end, |(_, work)| work) {
                work if work.outcome == Outcome::AlreadyDone => over(EndingKind::AlreadyDone, work),
                work => over(EndingKind::Done, work),
            },
        },
        Outcome::PremiseFalse => over(EndingKind::PremiseFalse, end),
        Outcome::NeedsInput => over(EndingKind::NeedsInput, end),
        Outcome::Cancelled | Outcome::NeverStarted | Outcome::Interrupted(_) => {
            Progress::Over(Ending::new(EndingKind::Cancelled, "its run was stopped"))
        }
        Outcome::Failed(failure) if run.attempt >= retry.attempts => {
            let cause = format!("failed after {}; {}", counted(run.attempt as usize, "attempt"), failure.message);
            Progress::Over(Ending::new(EndingKind::Failed, cause))
        }
        Outcome::Failed(failure) => {
            let attempt = run.attempt + 1;
            let found_fault = matches!(failure.code, FailureCode::VerificationFailed | FailureCode::DeadlineExceeded);
            Progress::Next(match step {
                Some(step) if run.kind != RunKind::Check || !found_fault => {
                    let wait = retry.backoff.checked_mul(1 << (run.attempt - 1).min(20)).unwrap_or(retry.max_backoff);
                    let node = same_node.filter(|_| run.kind != RunKind::Work);
                    Next { step, kind: run.kind, attempt, not_before: Some(end.at + wait.min(retry.max_backoff)), node }
                }
                _ => Next { step: 0, kind: RunKind::Rework, attempt, not_before: None, node: same_node },
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::{
        flow::Check,
        model::{Failure, JobId, Report, RunId},
    };

    /// Plays a job whose runs end as given, and returns each run as `kind attempt +wait`, then how the job stands.
    fn play(checked: bool, outcomes: &[Outcome]) -> (Vec<String>, Option<EndingKind>) {
        let flow =
            Flow::standard(checked.then(|| Check { command: vec!["check".into()], timeout: Default::default() }));
        let retry = Retry { attempts: 3, backoff: TimeDelta::seconds(5), max_backoff: TimeDelta::seconds(8) };
        let (mut runs, mut story) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            let Progress::Next(next) = progress(&flow, &retry, &runs) else { panic!("the job ended early: {story:?}") };
            story.push(format!("{:?} {} +{}", next.kind, next.attempt, next.not_before.map_or(0, |at| at.timestamp())));
            let (at, report) = (Time::default(), Report::default());
            runs.push(Run {
                id: RunId(1),
                job: JobId(1),
                task: Default::default(),
                task_id: "T1".into(),
                title: String::new(),
                step: flow.steps[next.step].name.clone(),
                kind: next.kind,
                attempt: next.attempt,
                node: "here".into(),
                started: at,
                queued: false,
                end: Some(RunEnd { at, outcome: outcome.clone(), exit_code: None, report, output_tail: String::new() }),
            });
        }
        let Progress::Over(ending) = progress(&flow, &retry, &runs) else { return (story, None) };
        (story, Some(ending.kind))
    }

    fn failed(code: FailureCode) -> Outcome {
        Outcome::Failed(Failure { code, message: String::new() })
    }

    #[test]
    fn every_kind_of_failure_spends_the_same_budget_with_a_capped_backoff() {
        let outcomes = [FailureCode::WorkerFailed, FailureCode::Lost, FailureCode::DeadlineExceeded].map(failed);
        let (story, ending) = play(false, &outcomes);
        assert_eq!(story, ["Work 1 +0", "Work 2 +5", "Work 3 +8"]);
        assert_eq!(ending, Some(EndingKind::Failed));
    }

    #[test]
    fn a_failed_check_returns_to_the_work_and_a_lost_one_does_not() {
        let outcomes = [
            Outcome::Done,
            failed(FailureCode::VerificationFailed),
            Outcome::Done,
            failed(FailureCode::Lost),
            Outcome::Done,
        ];
        let (story, ending) = play(true, &outcomes);
        assert_eq!(story, ["Work 1 +0", "Check 1 +0", "Rework 2 +0", "Check 2 +0", "Check 3 +8"]);
        assert_eq!(ending, Some(EndingKind::Done));
    }

    #[test]
    fn already_done_is_checked_like_any_other_claim() {
        assert_eq!(play(true, &[Outcome::AlreadyDone]).1, None);
        assert_eq!(play(true, &[Outcome::AlreadyDone, Outcome::Done]).1, Some(EndingKind::AlreadyDone));
    }

    #[test]
    fn a_run_that_never_started_spends_no_attempt() {
        assert_eq!(play(false, &[Outcome::NeverStarted, Outcome::Done]).0, ["Work 1 +0", "Work 1 +0"]);
    }
}
