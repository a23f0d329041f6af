//! The shapes in which tasks and runs are reported. Their JSON is public.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use serde::Serialize;

use crate::{
    flow::Remedy,
    model::{
        Action, Board, Count, Coverage, Diagnostic, Evidence, Failure, FailureCode, Output, Run,
        RunId, RunKind, RunOutcome, RunProgress, RunReport, RunStatus, StepFinding, Time, Usage,
        Verdict,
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
}

impl TaskView {
    pub(crate) fn of(board: &Board, row: Row) -> Self {
        let task = &board[row.task].task;
        Self {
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

#[derive(Clone, Debug, Serialize)]
pub struct RunView {
    pub id: RunId,
    pub task: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: RunKind,
    pub step: String,
    pub attempt: u32,
    pub round: u32,
    pub node: String,
    pub status: RunStatus,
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
        let approvals = approvals(&run);
        let ended = run.end.as_ref().map(|end| end.at);
        let exit_code = run.end.as_ref().and_then(|end| end.exit_code);
        let (report, error) = match run.end {
            Some(end) => (end.report, failure_of(end.outcome)),
            None => (RunReport::default(), None),
        };
        Self {
            id: run.id,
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
