//! The shapes in which tasks and runs are reported. Their JSON is public.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use serde::Serialize;

use crate::{
    flow::Remedy,
    model::{
        Action, Board, Count, Coverage, Diagnostic, Evidence, Failure, FailureCode, Output, Run,
        RunId, RunKind, RunOutcome, RunProgress, RunStatus, StepFinding, Time, Usage, Verdict,
    },
    ops::InboxKind,
    plan::Row,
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
    Action::ALL
        .map(|action| {
            (
                action,
                rows.iter().filter(|row| row.action == action).count(),
            )
        })
        .into()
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
    /// What it last said of how far it has got, while it runs.
    pub progress: Option<RunProgress>,
    pub started: Time,
    pub ended: Option<Time>,
    pub exit_code: Option<i32>,
    /// What the worker said of its work.
    pub summary: Option<String>,
    pub error: Option<FailureView>,
    pub outputs: Vec<Output>,
    pub cost_usd: Option<f64>,
    /// The id by which an agent's session can be resumed on its node.
    pub session: Option<String>,
    /// By axis.
    pub counts: BTreeMap<String, Count>,
    pub findings: Vec<StepFinding>,
    /// Those that let it start.
    pub approvals: Vec<ApprovalView>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ApprovalView {
    /// `start` or `step`.
    pub kind: InboxKind,
    pub at: Time,
}

impl From<Run> for RunView {
    fn from(run: Run) -> Self {
        let (status, end) = (run.status(), run.end);
        let measured = end
            .as_ref()
            .map(|end| end.report.measured.clone())
            .unwrap_or_default();
        let approved = [
            (InboxKind::Start, run.params.start_approved),
            (InboxKind::Step, run.params.step_approved),
        ];
        Self {
            approvals: approved
                .into_iter()
                .filter_map(|(kind, at)| Some(ApprovalView { kind, at: at? }))
                .collect(),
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
            ended: end.as_ref().map(|end| end.at),
            exit_code: end.as_ref().and_then(|end| end.exit_code),
            summary: end
                .as_ref()
                .map(|end| end.report.summary.clone())
                .filter(|summary| !summary.is_empty()),
            counts: measured.counts,
            findings: measured.findings,
            outputs: end
                .as_ref()
                .map(|end| end.report.outputs.clone())
                .unwrap_or_default(),
            cost_usd: end.as_ref().and_then(|end| end.report.cost_usd),
            session: end.as_ref().and_then(|end| end.report.session.clone()),
            error: end.and_then(|end| match end.outcome {
                RunOutcome::Failed(failure) => Some(failure.into()),
                RunOutcome::Interrupted(trouble) => Some(
                    Failure {
                        code: FailureCode::NodeTrouble,
                        message: trouble.message,
                    }
                    .into(),
                ),
                _ => None,
            }),
        }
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
