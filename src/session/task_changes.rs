//! The changes to a task that more than one module makes: its marker, its events and the end of its job.

use super::{Observed, Result, Session, Tx, project_of};
use crate::{
    clock,
    flow::{self, RunHistory},
    model::{
        Change, Edit, Entry, Event, EventKind, Export, Job, JobOutcome, JobOutcomeKind, Note,
        NoteKind, PastJob, Status, TaskIx, TaskKey, WorkBranch, secrets::redact,
    },
    observe::trust,
    plan::Plan,
    store::setting,
};

/// Commits the intent to change a task's marker, and to replace or remove our note.
pub fn mark(
    tx: &Observed,
    index: TaskIx,
    status: Status,
    note: Option<(NoteKind, &str)>,
) -> Result<()> {
    mark_entry(tx, &tx.snapshot().board[index], status, note)
}

/// As [`mark`], for a task as an earlier transaction observed it.
pub fn mark_entry(
    tx: &Tx,
    entry: &Entry,
    status: Status,
    note: Option<(NoteKind, &str)>,
) -> Result<()> {
    let only_revision = matches!(note, Some((NoteKind::Closed, _))).then_some(entry.task.revision);
    let edit = Edit {
        change: dated_change(tx, status, note),
        from: entry.task.status,
        only_revision,
    };
    Ok(tx.store().save_edit(entry.key, &edit)?)
}

/// A marker with our note, which is dated today.
pub fn dated_change(session: &Session, status: Status, note: Option<(NoteKind, &str)>) -> Change {
    let note = note.map(|(kind, text)| Note {
        kind,
        date: clock::day(session.now()),
        text: redact(text).into_owned(),
    });
    Change { status, note }
}

pub fn log_about(
    tx: &Observed,
    index: TaskIx,
    kind: EventKind,
    message: impl Into<String>,
) -> Result<()> {
    let entry = &tx.snapshot().board[index];
    tx.log(Event::new(tx.now(), kind, message).about(entry.key, &entry.task.id))
}

/// Ends a job that has no live run, and leaves its task's marker as it is. Its branch is remembered.
pub fn withdraw(tx: &Observed, job: &Job, cause: &str) -> Result<()> {
    let outcome = JobOutcome::new(JobOutcomeKind::Withdrawn, cause);
    record_work_branch(tx, job, &outcome)?;
    end_job(tx, job, &outcome)
}

pub fn end_job(tx: &Observed, job: &Job, outcome: &JobOutcome) -> Result<()> {
    let past = PastJob {
        outcome: outcome.clone(),
        day: clock::day(tx.now()),
        began_with: job.revision,
        ended_with: tx.store().last_revision(job.task)?.unwrap_or(job.revision),
        records_before: job.records_before,
    };
    tx.store().end_job(job.id, outcome, tx.now())?;
    Ok(tx
        .store()
        .update_task_state(job.task, |state| state.last_job = Some(past))?)
}

/// Remembers the branch of a job that is ending. If finished work is on it, says what the task now waits for.
pub fn record_work_branch(
    tx: &Observed,
    job: &Job,
    outcome: &JobOutcome,
) -> Result<Option<String>> {
    let Some((node, branch)) = job.branch() else {
        return Ok(None);
    };
    let project = tx
        .snapshot()
        .board
        .get(job.task)
        .and_then(|entry| project_of(tx, entry));
    let is_finished = matches!(
        outcome.kind,
        JobOutcomeKind::Done | JobOutcomeKind::AlreadyDone
    );
    let waits = is_finished && job.has_work_to_accept();
    let decisions = if waits {
        exports_of(tx, job)
    } else {
        Vec::new()
    };
    let earlier = tx
        .snapshot()
        .task_state(job.task)
        .work_branch
        .as_ref()
        .filter(|_| !is_finished);
    let objection = earlier.and_then(|earlier| earlier.objection.clone());
    let (node, project, branch) = (
        node.into(),
        project.map(|project| project.name.clone()),
        branch.clone(),
    );
    let work = WorkBranch {
        node,
        project,
        branch,
        objection,
        decisions,
        ..WorkBranch::default()
    };
    let request = waits.then(|| work.request());
    tx.store()
        .update_task_state(job.task, |state| state.work_branch = Some(work.into()))?;
    Ok(request)
}

/// The decisions that a job's flow exports.
pub fn exports_of(session: &Session, job: &Job) -> Vec<Export> {
    session
        .policy()
        .flows
        .for_job(job)
        .map(|flow| flow::exports(flow, RunHistory(&job.runs)))
        .unwrap_or_default()
}

/// Forgets why the judges last failed on a task, so that they are asked about it again at once.
pub fn clear_judge_backoff(tx: &Tx, task: TaskKey) -> Result<()> {
    Ok(tx
        .store()
        .update(setting::JUDGE_BACKOFFS, |judge_backoffs| {
            _ = judge_backoffs.tasks.remove(&task)
        })?)
}

/// Notes what the gate holds against each task in a plan of the snapshot, so that git can't take that away.
pub fn remember_doubts(tx: &Tx, plan: &Plan) -> Result<()> {
    Ok(trust::remember_doubts(
        tx.store(),
        &tx.observer().history,
        tx.snapshot(),
        plan,
    )?)
}
