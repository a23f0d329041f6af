//! Everything that waits for a person, in one list.

use std::sync::Arc;

use serde::Serialize;

use super::{finished_work::WorkStanding, merge_command::merge_command};
use crate::{
    flow::{RunHistory, latest_flaky_check},
    model::{
        Branch, Digest, Evidence, Failure, Output, RunId, StepFinding, TaskKey, Time,
        UntrustedChange,
    },
    ops::{FailureView, RunView, token},
    plan::{
        Exclusion, Need, PendingApproval, RedMainNeed, Row, advice_after_cancelled,
        advice_on_dropped, red_main_needs,
    },
    session::{Result, Session},
};

#[derive(Debug, Serialize)]
pub struct Inbox {
    /// What git or a job has changed, which `trust` accepts.
    pub changes: Vec<UntrustedChange>,
    /// The projects whose main branch fails its check.
    pub red_main: Vec<RedMainItem>,
    /// In file order, but doubts and tasks that are only marked as waiting come last, so that they
    /// bury nothing.
    pub items: Vec<InboxItem>,
    /// For `approve --batch`, if closes are held. It changes whenever they do.
    pub batch_token: Option<Digest>,
}

#[derive(Debug, Serialize)]
pub struct RedMainItem {
    pub project: Option<String>,
    pub repository: String,
    pub main: String,
    pub since: Time,
    /// The check's error line.
    pub error: String,
    pub message: String,
    /// The id of the task whose finished work mends it.
    pub repair: Option<String>,
    /// What a person can do about it, in words.
    pub next: String,
}

#[derive(Debug, Serialize)]
pub struct InboxItem {
    /// The task's id.
    pub id: String,
    #[serde(skip)]
    pub key: TaskKey,
    pub file: Arc<str>,
    pub line: u32,
    pub title: String,
    pub notes: String,
    pub revision: Digest,
    pub kind: InboxKind,
    pub message: String,
    /// Changes whenever the item does. A command that is given this token acts only on what was
    /// seen.
    pub token: Digest,
    /// The commands that settle it, the usual one first. Each takes the task's id.
    pub commands: &'static [InboxCommand],
    /// The git command that merges unmerged work on this machine, where there is one.
    pub merge: Option<String>,
    #[serde(flatten)]
    pub standing: WorkStanding,
    /// What settles it besides its commands, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// The step that awaits approval.
    pub step: Option<String>,
    /// The runs whose outputs that step would be given, or that made the unmerged work.
    pub inputs: Vec<RunView>,
    /// What a close rests on.
    pub evidence: Vec<Evidence>,
    /// The run that asked, failed or came last, or whose change awaits review.
    pub run: Option<RunId>,
    pub failure: Option<FailureView>,
    pub findings: Vec<StepFinding>,
    /// How many findings each round had.
    pub trend: Vec<usize>,
    /// Says so if a check of its job failed and then passed on the same files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaky: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InboxKind {
    /// A task that is risky, has a listed word or takes a guarded flow.
    Start,
    Step,
    /// A close that was held.
    Close,
    /// A close that rests on a decision which a flow exported.
    Decision,
    /// Finished work on a branch that is not merged.
    Work,
    Question,
    Failure,
    /// A job that was cancelled, or whose step was rejected.
    Stopped,
    /// A task that the gate holds on evidence that is not enough to close it.
    Doubt,
    /// A task that someone has marked as waiting for a person.
    Waiting,
    /// A task that another dispatcher claimed long ago.
    Claim,
    /// A task that had ended and is open again.
    Reopened,
    /// A task that comes after one that was cancelled.
    Dependency,
}

/// A command that settles an inbox item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&'static str")]
pub enum InboxCommand {
    Answer,
    Approve,
    Close,
    Keep,
    Merge,
    Recover,
    Reject,
    Retry,
}

impl InboxCommand {
    /// The command's name in the terminal, in the API's addresses and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Answer => "answer",
            Self::Approve => "approve",
            Self::Close => "close",
            Self::Keep => "keep",
            Self::Merge => "merge",
            Self::Recover => "recover",
            Self::Reject => "reject",
            Self::Retry => "retry",
        }
    }
}

impl From<InboxCommand> for &'static str {
    fn from(command: InboxCommand) -> Self {
        command.name()
    }
}

impl Inbox {
    pub fn count(&self) -> usize {
        self.changes.len() + self.red_main.len() + self.items.len()
    }
}

impl From<RedMainNeed<'_>> for RedMainItem {
    fn from(need: RedMainNeed) -> Self {
        Self {
            project: need.project.map(String::from),
            repository: need.queue.repository.clone(),
            main: need.queue.main.clone(),
            since: need.red.since,
            error: need.red.error.clone(),
            message: need.message,
            repair: need.repair.map(String::from),
            next: need.advice,
        }
    }
}

impl InboxItem {
    /// The unmerged work that awaits review, with the run whose files hold its diff.
    pub fn change(&self) -> Option<(RunId, &Branch)> {
        let run = self
            .inputs
            .iter()
            .find(|run| self.kind == InboxKind::Work && Some(run.id) == self.run)?;
        Some((run.id, run.outputs.iter().find_map(Output::branch)?))
    }
}

pub fn inbox(session: &mut Session) -> Result<Inbox> {
    session.observe_and_read(inbox_in)
}

/// As [`inbox`], in the snapshot that the session has already.
pub fn inbox_in(session: &Session) -> Result<Inbox> {
    let plan = session.plan_for_views();
    let mut items = Vec::new();
    for row in &plan.rows {
        items.extend(item(session, row)?);
    }
    items.sort_by_key(|item| matches!(item.kind, InboxKind::Doubt | InboxKind::Waiting));
    let batch = held_closes(&plan.rows);
    let batch_token = if batch.is_empty() {
        None
    } else {
        Some(token::of_batch(session, &batch)?)
    };
    let red_main = red_main_needs(session.snapshot(), session.policy(), &plan.finished);
    Ok(Inbox {
        red_main: red_main.into_iter().map(RedMainItem::from).collect(),
        changes: session.snapshot().untrusted.changes.clone(),
        items,
        batch_token,
    })
}

/// The closes that `approve --batch` makes.
pub(crate) fn held_closes(rows: &[Row]) -> Vec<&Row> {
    rows.iter()
        .filter(|row| row.pending_approval == Some(PendingApproval::Close))
        .collect()
}

fn kind_and_commands(need: Need) -> (InboxKind, &'static [InboxCommand]) {
    use InboxCommand::{Answer, Approve, Close, Keep, Recover, Reject, Retry};

    match need {
        Need::Approval(PendingApproval::Start) => (InboxKind::Start, &[Approve, Reject]),
        Need::Approval(PendingApproval::Step { .. }) => (InboxKind::Step, &[Approve, Reject]),
        Need::Approval(PendingApproval::Close) => (InboxKind::Close, &[Approve, Reject]),
        Need::Approval(PendingApproval::Export) => (InboxKind::Decision, &[Approve, Reject]),
        Need::Approval(PendingApproval::Work) => (InboxKind::Work, &[Approve, Reject]),
        Need::Doubt => (InboxKind::Doubt, &[Keep, Close]),
        Need::DoubtAfterJob => (InboxKind::Close, &[Close, Keep]),
        Need::Answer => (InboxKind::Question, &[Answer, Close]),
        Need::Review => (InboxKind::Failure, &[Answer, Retry, Close]),
        Need::Failure => (InboxKind::Failure, &[Recover, Answer, Retry, Close]),
        Need::Stopped => (InboxKind::Stopped, &[Recover, Answer, Retry, Close]),
        Need::FalsePremise => (InboxKind::Close, &[Close, Retry]),
        Need::Marked => (InboxKind::Waiting, &[Retry, Close]),
        Need::OldClaim => (InboxKind::Claim, &[Close]),
        Need::OpenAgain => (InboxKind::Reopened, &[Keep, Close]),
        Need::AfterCancelled(_) => (InboxKind::Dependency, &[Close]),
    }
}

pub(crate) fn item(session: &Session, row: &Row) -> Result<Option<InboxItem>> {
    let snapshot = session.snapshot();
    let Some(need) = row.need(snapshot) else {
        return Ok(None);
    };
    let entry = &snapshot.board[row.task];
    let task = &entry.task;
    let (kind, commands) = kind_and_commands(need);
    let mut item = InboxItem {
        id: task.id.clone(),
        key: entry.key,
        file: task.file.clone(),
        line: task.line,
        title: task.title.clone(),
        notes: task.notes.clone(),
        revision: task.revision,
        kind,
        message: row.reason.to_string(),
        token: token::of(session, row)?,
        commands,
        merge: None,
        standing: WorkStanding::of(session, entry.key)?,
        advice: None,
        step: None,
        inputs: Vec::new(),
        evidence: Vec::new(),
        run: None,
        failure: None,
        findings: Vec::new(),
        trend: Vec::new(),
        flaky: None,
    };
    match need {
        Need::Doubt
        | Need::DoubtAfterJob
        | Need::Approval(PendingApproval::Close | PendingApproval::Export) => {
            item.evidence = row.assessment.finding.evidence.clone();
        }
        Need::Approval(PendingApproval::Step { .. }) => {
            if let Some(assignment) = row.step_to_approve(snapshot, session.policy()) {
                item.inputs = assignment
                    .sources()
                    .map(|(_, run)| run.clone().into())
                    .collect();
                item.step = Some(assignment.step.contract.name.clone());
            }
        }
        Need::Approval(PendingApproval::Work) => add_work(session, row, &mut item)?,
        Need::Answer | Need::Review | Need::Failure | Need::Stopped | Need::FalsePremise => {
            add_job_outcome(session, &mut item)?;
        }
        Need::AfterCancelled(other) => item.advice = Some(advice_after_cancelled(snapshot, other)),
        Need::Approval(PendingApproval::Start)
        | Need::Marked
        | Need::OldClaim
        | Need::OpenAgain => {}
    }
    Ok(Some(item))
}

fn add_work(session: &Session, row: &Row, item: &mut InboxItem) -> Result<()> {
    use InboxCommand::{Approve, Keep, Merge, Reject};

    let Some(work) = session
        .snapshot()
        .unmerged(&session.snapshot().board[row.task])
    else {
        return Ok(());
    };
    let mut runs = session.store().runs_of_last_job(item.key)?;
    item.flaky = latest_flaky_check(&runs);
    runs.retain(|run| run.branch().is_some());
    let maker = runs.iter().rfind(|run| {
        run.branch()
            .is_some_and(|branch| branch.head == work.branch.head)
    });
    // If the commits have been rebased since, no run has that head, but the last run that made a
    // change holds the same one.
    let maker = maker.or_else(|| {
        runs.iter()
            .rfind(|run| run.branch().is_some_and(Branch::has_change))
    });
    item.run = maker.map(|run| run.id);
    item.inputs = runs.into_iter().map(RunView::from).collect();

    let finished = &session.plan_for_views().finished;
    let exclusion = finished.why_left_out(item.key);
    if finished.can_be_merged(item.key) {
        item.commands = &[Merge, Approve, Reject];
    } else if matches!(exclusion, Some(Exclusion::Undone | Exclusion::Reworded(_))) {
        item.commands = &[Keep, Approve, Reject];
    } else if let Some(&Exclusion::OnDropped(dropped)) = exclusion {
        item.advice = advice_on_dropped(session.snapshot(), row.task, dropped);
    }
    // A merge of such a branch would bring in the other work that it holds, or work that a
    // person has set aside.
    let is_set_aside = matches!(exclusion, Some(Exclusion::SetAside(_)));
    if !is_set_aside && !exclusion.is_some_and(Exclusion::is_inherited) {
        item.merge = merge_command(session, work);
    }
    Ok(())
}

fn add_job_outcome(session: &Session, item: &mut InboxItem) -> Result<()> {
    let Some(job) = session.snapshot().task_state(item.key).last_job() else {
        return Ok(());
    };
    let runs = session.store().runs_of_last_job(item.key)?;
    item.run = runs.last().map(|run| run.id);
    item.failure = job.outcome.code.map(|code| {
        Failure {
            code,
            message: job.outcome.cause.clone(),
        }
        .into()
    });
    item.findings = RunHistory(&runs)
        .open_findings()
        .into_iter()
        .cloned()
        .collect();
    item.flaky = latest_flaky_check(&runs);
    item.trend = RunHistory(&runs).trend();
    // The row's reason quotes the note in the list, which is cut short, so the job's own is used.
    if item.kind != InboxKind::Close {
        item.message = job.outcome.cause.clone();
    }
    Ok(())
}
