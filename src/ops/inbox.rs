//! Everything that waits for a person, in one list.

use std::sync::Arc;

use serde::Serialize;

use super::{FailureView, RunView, advice};
use crate::{
    flow::History,
    model::{Action, Digest, EndingKind, Evidence, Failure, FailureCode, Fault, RunId},
    pass::{Result, Session},
    plan::{Approval, Row},
};

#[derive(Debug, Serialize)]
pub struct Inbox {
    /// In file order.
    pub items: Vec<InboxItem>,
    /// How many other tasks are held because something speaks against them.
    pub doubted: usize,
}

#[derive(Debug, Serialize)]
pub struct InboxItem {
    /// The task's id.
    pub id: String,
    pub file: Arc<str>,
    pub line: u32,
    pub title: String,
    pub notes: String,
    pub revision: Digest,
    pub kind: InboxKind,
    pub message: String,
    /// Changes whenever the matter does. Given to `approve`, it makes sure that what is allowed is what was seen.
    pub token: Digest,
    /// The commands that settle it, the usual one first. Each takes the task's id.
    pub commands: &'static [&'static str],
    /// The git command that merges unmerged work on this machine, where there is one.
    pub merge: Option<String>,
    /// The step that awaits approval.
    pub step: Option<String>,
    /// The runs whose outputs that step would be given, or that made the unmerged work.
    pub inputs: Vec<RunView>,
    /// What a close rests on.
    pub evidence: Vec<Evidence>,
    /// The run that asked, failed or came last.
    pub run: Option<RunId>,
    pub failure: Option<FailureView>,
    pub findings: Vec<Fault>,
    /// How many findings each round had.
    pub trend: Vec<usize>,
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
}

pub fn inbox(session: &mut Session) -> Result<Inbox> {
    session.glance(|session| {
        let mut inbox = Inbox { items: Vec::new(), doubted: 0 };
        for row in &session.planned().rows {
            match item(session, row)? {
                Some(item) => inbox.items.push(item),
                None => inbox.doubted += usize::from(advice::is_doubted(row)),
            }
        }
        Ok(inbox)
    })
}

pub(super) fn item(session: &Session, row: &Row) -> Result<Option<InboxItem>> {
    let (snapshot, entry) = (&session.snapshot, &session.snapshot.board[row.task]);
    let task = &entry.task;
    let is_set_aside = snapshot.awaits_reply(entry);
    let may_be_dead = row.action == Action::Hold && row.may_be_dead(snapshot);
    let ending = snapshot.standing(entry.key).last_job.as_ref().map(|job| &job.ending).filter(|_| is_set_aside);
    let (kind, commands): (_, &[_]) = match (row.needs, ending.map(|ending| (ending.kind, ending.code))) {
        _ if may_be_dead => (InboxKind::Close, &["close", "keep"]),
        (Some(Approval::Start), _) => (InboxKind::Start, &["approve", "reject"]),
        (Some(Approval::Step { .. }), _) => (InboxKind::Step, &["approve", "reject"]),
        (Some(Approval::Close), _) => (InboxKind::Close, &["approve", "reject"]),
        (Some(Approval::Export), _) => (InboxKind::Decision, &["approve", "reject"]),
        (Some(Approval::Work), _) => (InboxKind::Work, &["approve", "reject"]),
        (_, Some((EndingKind::NeedsInput, _))) => (InboxKind::Question, &["answer", "close"]),
        (_, Some((_, Some(FailureCode::ManualReview)))) => (InboxKind::Failure, &["answer", "retry", "close"]),
        (_, Some((EndingKind::Failed, _))) => (InboxKind::Failure, &["recover", "answer", "retry", "close"]),
        (_, Some((EndingKind::Cancelled, _))) => (InboxKind::Stopped, &["recover", "answer", "retry", "close"]),
        (_, Some((EndingKind::PremiseFalse, _))) => (InboxKind::Close, &["close", "retry"]),
        _ => return Ok(None),
    };
    let mut item = InboxItem {
        id: task.id.clone(),
        file: task.file.clone(),
        line: task.line,
        title: task.title.clone(),
        notes: task.notes.clone(),
        revision: task.revision,
        kind,
        message: row.reason.to_string(),
        token: row.subject(snapshot).unwrap_or(task.revision),
        commands,
        merge: None,
        step: None,
        inputs: Vec::new(),
        evidence: Vec::new(),
        run: None,
        failure: None,
        findings: Vec::new(),
        trend: Vec::new(),
    };
    match (row.needs, ending) {
        _ if may_be_dead => {
            // A button that was drawn before the doubt must not tick the task.
            item.token = Digest::of([item.token.to_string(), item.message.clone()]);
            item.evidence = row.assessment.finding.evidence.clone();
        }
        (Some(Approval::Step { .. }), _) => {
            if let Some(assignment) = row.assignment(snapshot, &session.policy) {
                item.inputs = assignment.sources().map(|(_, run)| run.clone().into()).collect();
                item.step = Some(assignment.step.contract.name.clone());
            }
        }
        (Some(Approval::Close | Approval::Export), _) => item.evidence = row.assessment.finding.evidence.clone(),
        (Some(Approval::Work), _) => {
            item.merge = snapshot.unmerged(entry).and_then(|work| advice::merge_command(session, work));
            let runs = session.store.runs_of_last_job(entry.key)?.into_iter().map(RunView::from);
            item.inputs = runs.filter(|run| run.outputs.iter().any(|output| output.branch().is_some())).collect();
        }
        (None, Some(ending)) => {
            let runs = session.store.runs_of_last_job(entry.key)?;
            item.run = runs.last().map(|run| run.id);
            item.token = Digest::of(item.run.map(String::from));
            item.failure = ending.code.map(|code| Failure { code, message: ending.cause.clone() }.into());
            (item.findings, item.trend) =
                (History(&runs).open_findings().into_iter().cloned().collect(), History(&runs).trend());
            // The note in the list is cut short.
            if kind != InboxKind::Close {
                item.message = ending.cause.clone();
            }
        }
        _ => {}
    }
    Ok(Some(item))
}
