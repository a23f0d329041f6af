//! The shapes in which tasks and runs are reported. Their JSON is public.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use serde::Serialize;

use super::tonight::Tonight;
use crate::{
    flow::Remedy,
    model::{
        Action, Board, Count, Coverage, Diagnostic, Evidence, Failure, FailureCode, JobId, Output,
        Run, RunId, RunKind, RunOutcome, RunProgress, RunReport, RunStatus, StepFinding, Time,
        Usage, Verdict,
        text::{counted, word},
    },
    node::Folder,
    plan::Row,
    session::Session,
};

/// Every open task, with what is happening to it.
#[derive(Debug, Serialize)]
pub struct ScanReport {
    pub tasks: Vec<TaskView>,
    /// What this report cost.
    pub judge: Usage,
    pub diagnostics: Vec<Diagnostic>,
    /// Only `scan` looks ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tonight: Option<Tonight>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TaskView {
    pub id: String,
    pub file: Arc<str>,
    pub line: u32,
    pub title: String,
    pub verdict: Verdict,
    pub action: Action,
    pub reason: Cow<'static, str>,
    pub evidence: Vec<Evidence>,
    pub coverage: Coverage,
    /// It is held only because its finished work waits to be taken.
    pub is_finished: bool,
    /// It is a step or a criterion of another task.
    #[serde(skip)]
    pub is_part: bool,
}

impl TaskView {
    pub(crate) fn of(board: &Board, row: Row) -> Self {
        let task = &board[row.task].task;
        Self {
            is_finished: row.is_finished(),
            is_part: task.is_part,
            id: task.id.clone(),
            file: task.file.clone(),
            line: task.line,
            title: task.title.clone(),
            verdict: row.assessment.finding.verdict,
            action: row.action,
            reason: row.reason,
            evidence: row.assessment.finding.evidence,
            coverage: row.assessment.coverage,
        }
    }
}

/// How many of the rows have each action.
pub(super) fn count_actions(rows: &[Row]) -> BTreeMap<Action, usize> {
    let count = |action| rows.iter().filter(|row| row.action == action).count();
    Action::ALL.map(|action| (action, count(action))).into()
}

/// Describes the counts, as in "9 open tasks: 2 finished, 7 held". The finished tasks are among
/// those whose action is to hold.
pub fn describe_counts(actions: &BTreeMap<Action, usize>, finished: usize) -> String {
    let open = counted(actions.values().sum(), "open task");
    let by_action = actions.iter().map(|(action, &count)| match action {
        Action::Close => (count, "to close"),
        Action::Hold => (count - finished, "held"),
        Action::Dispatch => (count, "ready"),
        Action::Wait => (count, "waiting or running"),
        Action::Skip => (count, "skipped"),
    });
    let parts: Vec<_> = [(finished, "finished")]
        .into_iter()
        .chain(by_action)
        .filter(|&(count, _)| count > 0)
        .map(|(count, label)| format!("{count} {label}"))
        .collect();
    if parts.is_empty() {
        open
    } else {
        format!("{open}: {}", parts.join(", "))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct RunView {
    pub id: RunId,
    #[serde(skip)]
    pub job: JobId,
    pub task: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: RunKind,
    pub step: String,
    pub attempt: u32,
    pub round: u32,
    pub node: String,
    pub status: RunStatus,
    /// It has ended with a question, which is its summary.
    pub has_asked: bool,
    /// The latest progress that a live run has reported.
    pub progress: Option<RunProgress>,
    pub started: Time,
    pub ended: Option<Time>,
    pub exit_code: Option<i32>,
    /// What the worker said of its work.
    pub summary: Option<String>,
    pub error: Option<FailureView>,
    pub outputs: Vec<Output>,
    pub cost_usd: Option<f64>,
    /// What the budgets count for a run that was cut off before it could state its cost.
    pub assumed_usd: Option<f64>,
    /// The id by which an agent's session can be resumed on its node.
    pub session: Option<String>,
    /// A check's or a review's counts, by axis.
    pub counts: BTreeMap<String, Count>,
    pub findings: Vec<StepFinding>,
    /// The approvals that let this run start.
    pub approvals: Vec<ApprovalView>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ApprovalView {
    pub kind: ApprovalKind,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalKind {
    Start,
    Step,
}

impl RunView {
    /// Its status for a person, to whom a run that ends with a question has not "completed".
    pub fn state(&self) -> String {
        if self.has_asked {
            "asked".into()
        } else {
            word(self.status)
        }
    }

    /// The run that says most about how a job stands, of its runs given newest first. That is one
    /// which has not passed and has not been repeated, or else the newest.
    pub fn most_telling<'a>(runs: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        let mut latest = Vec::<&Self>::new();
        for run in runs {
            if latest.iter().all(|newer| newer.step != run.step) {
                latest.push(run);
            }
        }
        let urgency = |run: &&Self| match run.status {
            RunStatus::Queued | RunStatus::Running => 0,
            _ if run.has_asked => 1,
            RunStatus::Failed => 2,
            RunStatus::Completed | RunStatus::Cancelled => 3,
        };
        latest.into_iter().min_by_key(urgency)
    }

    /// As [`Self::most_telling`], but after a check that passed it is the work that people want.
    pub fn worth_reading<'a>(runs: impl IntoIterator<Item = &'a Self> + Clone) -> Option<&'a Self> {
        let telling = Self::most_telling(runs.clone())?;
        if telling.kind != RunKind::Check || telling.status != RunStatus::Completed {
            return Some(telling);
        }
        let work = runs.into_iter().find(|run| run.kind != RunKind::Check);
        Some(work.unwrap_or(telling))
    }

    /// Describes a run, with its latest progress if it is live.
    pub(super) fn current(session: &Session, run: Run) -> Self {
        if run.end.is_some() {
            return run.into();
        }
        let line = Folder::of(&session.paths().runs(), run.id).progress();
        Self {
            progress: line.and_then(|line| RunProgress::parse(&line)),
            ..run.into()
        }
    }
}

impl From<Run> for RunView {
    fn from(run: Run) -> Self {
        let status = run.status();
        let has_asked = run.outcome() == Some(&RunOutcome::NeedsInput);
        let approvals = approvals(&run);
        let ended = run.end.as_ref().map(|end| end.at);
        let exit_code = run.end.as_ref().and_then(|end| end.exit_code);
        let (report, error) = match run.end {
            Some(end) => (end.report, failure_of(end.outcome)),
            None => (RunReport::default(), None),
        };
        Self {
            id: run.id,
            job: run.job,
            has_asked,
            task: run.task_id,
            title: run.title,
            kind: run.kind,
            step: run.step,
            attempt: run.attempt,
            round: run.params.round,
            node: run.node,
            status,
            progress: None,
            started: run.started,
            ended,
            exit_code,
            summary: Some(report.summary_with_denials()).filter(|summary| !summary.is_empty()),
            error: error.map(FailureView::from),
            outputs: report.outputs,
            cost_usd: report.cost_usd,
            assumed_usd: report.assumed_usd,
            session: report.session,
            counts: report.measured.counts,
            findings: report.measured.findings,
            approvals,
        }
    }
}

fn approvals(run: &Run) -> Vec<ApprovalView> {
    let times = [
        (ApprovalKind::Start, run.params.start_approved),
        (ApprovalKind::Step, run.params.step_approved),
    ];
    times
        .into_iter()
        .filter_map(|(kind, at)| Some(ApprovalView { kind, at: at? }))
        .collect()
}

fn failure_of(outcome: RunOutcome) -> Option<Failure> {
    match outcome {
        RunOutcome::Failed(failure) => Some(failure),
        RunOutcome::Interrupted(trouble) => Some(Failure {
            code: FailureCode::NodeTrouble,
            message: trouble.message,
        }),
        _ => None,
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FailureView {
    pub code: FailureCode,
    pub message: String,
    /// Whether the job can go on without a person's answer.
    pub recoverable: bool,
    /// `recover` takes it, or `answer` where the failure is not recoverable.
    pub next_action: Remedy,
}

impl From<Failure> for FailureView {
    fn from(Failure { code, message }: Failure) -> Self {
        let next_action = Remedy::of(code);
        Self {
            code,
            message,
            recoverable: next_action.is_recovery(),
            next_action,
        }
    }
}
