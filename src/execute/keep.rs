//! `keep`: a person overrules the gate on a task, which is reopened if it has ended.

use crate::{
    clock,
    model::{
        DecidedBy, Entry, EventKind, Finding, JobOutcomeKind, Keep, NoteKind, Status, TaskIx,
        WorkBranch,
    },
    session::{Observed, Result, Session, log_about, mark},
    store::Choice,
};

/// Reopens a task if it has ended, and sets aside the evidence that was held against it. False if there was none.
pub fn keep(tx: &Observed, index: TaskIx) -> Result<bool> {
    let Some((finding, keep)) = held_against(tx, index) else {
        return reopen(tx, index, "kept", false).map(|()| false);
    };
    save_keep(tx, index, &finding, keep)?;
    reopen(tx, index, "kept, until new evidence comes", false).map(|()| true)
}

/// Sets aside a finding, and every record that there is now.
pub fn overrule(tx: &Observed, index: TaskIx, finding: &Finding) -> Result<()> {
    save_keep(tx, index, finding, keep_as_it_stands(tx, index))
}

fn keep_as_it_stands(session: &Session, index: TaskIx) -> Keep {
    Keep {
        through: session.snapshot().records.last(),
        ..Keep::of(&session.snapshot().board[index])
    }
}

fn save_keep(tx: &Observed, index: TaskIx, finding: &Finding, mut keep: Keep) -> Result<()> {
    let entry = &tx.snapshot().board[index];
    keep.note_outline(&tx.snapshot().board, entry);
    keep.overrule(
        finding,
        tx.snapshot().keep(entry),
        tx.gate().suspects(entry),
    );
    tx.store()
        .update_task_state(entry.key, |state| state.keep = Some(keep))?;
    if finding.verdict.is_adverse() {
        remember_choice(tx, index, false)
    } else {
        Ok(())
    }
}

/// Only what the user can have seen is overruled. A task that comes back from `[?]`, or that they closed on their
/// own word, is gated afresh. So is other work that was written over a closed task, and one that has been moved.
fn held_against(session: &Session, index: TaskIx) -> Option<(Finding, Keep)> {
    let (snapshot, entry) = (session.snapshot(), &session.snapshot().board[index]);
    let Some(close_info) = &snapshot.task_state(entry.key).close_info else {
        let finding = session.gate().assess(index, 0).finding;
        let was_set_aside = entry
            .task
            .our_note
            .as_ref()
            .is_some_and(|note| note.kind == NoteKind::NeedsYou);
        let is_held = finding.verdict.is_adverse() || finding.source == DecidedBy::Keywords;
        return (is_held && !was_set_aside).then(|| (finding, keep_as_it_stands(session, index)));
    };
    let keep = Keep::of_closed(close_info);
    let is_parent_back = entry
        .parent()
        .is_some_and(|at| !snapshot.status(&snapshot.board[at]).is_closed());
    match close_info.finding.source {
        _ if !keep.is_for(&snapshot.board, entry) => None,
        DecidedBy::Person if close_info.finding.evidence.is_empty() => None,
        DecidedBy::Parent if is_parent_back => None,
        _ => Some((close_info.finding.clone(), keep)),
    }
}

/// The subtasks that were closed along with it come back too, and all of them can fall with it again. One that
/// comes back only `with_parent` is not thereby allowed to repeat its last job.
fn reopen(tx: &Observed, index: TaskIx, account: &str, with_parent: bool) -> Result<()> {
    let (snapshot, entry, now) = (tx.snapshot(), tx.snapshot().board[index].clone(), tx.now());
    let (status, has_job) = (
        snapshot.status(&entry),
        snapshot.jobs.contains_key(&entry.key),
    );
    let request = dropped_work(tx, &entry)
        .filter(|_| !has_job)
        .map(WorkBranch::request);
    tx.store().update_task_state(entry.key, |state| {
        let finished = state
            .last_job
            .take()
            .filter(|_| request.is_some() || with_parent);
        state.release(now);
        state.last_job = finished;
    })?;
    match request {
        Some(request) => mark(
            tx,
            index,
            Status::Waiting,
            Some((NoteKind::NeedsYou, &request)),
        )?,
        // The end of its job decides its marker, but never undoes a close.
        None if has_job && status.is_closed() => mark(tx, index, Status::InProgress, None)?,
        None if has_job => {}
        // The note is a dispatcher's claim, which must stay.
        None if status == Status::InProgress && entry.task.owner().is_some() => {}
        None => mark(
            tx,
            index,
            if status.is_open() {
                status
            } else {
                Status::Open
            },
            None,
        )?,
    }
    log_about(tx, index, EventKind::Kept, account)?;
    for child in tx.snapshot().board.children(index).collect::<Vec<_>>() {
        let key = tx.snapshot().board[child].key;
        let state = tx.snapshot().task_state(key);
        if tx
            .snapshot()
            .is_overruled(&tx.snapshot().board[child], entry.task.revision)
        {
            tx.store()
                .update_task_state(key, |state| state.stop_overruling(entry.task.revision))?;
        }
        if state
            .close_info
            .as_ref()
            .is_some_and(|close_info| close_info.finding.source == DecidedBy::Parent)
        {
            reopen(tx, child, "reopened with its parent", true)?;
        }
    }
    Ok(())
}

/// The finished work that a task was closed with. It goes back to waiting with that, so it is not done twice.
fn dropped_work<'a>(session: &'a Session, entry: &Entry) -> Option<&'a WorkBranch> {
    let state = session.snapshot().task_state(entry.key);
    let is_finished = state
        .last_job
        .as_ref()
        .is_some_and(|job| job.outcome.kind == JobOutcomeKind::Done);
    state
        .work_branch
        .as_deref()
        .filter(|work| state.close_info.is_some() && is_finished && work.holds_work())
}

/// Keeps the user's own verdict on a task, to measure judges by.
pub fn remember_choice(tx: &Observed, index: TaskIx, stale: bool) -> Result<()> {
    let (entry, day) = (&tx.snapshot().board[index], clock::day(tx.now()));
    let (id, title, notes) = (
        entry.task.id.clone(),
        entry.task.title.clone(),
        entry.task.notes.clone(),
    );
    let choice = Choice {
        stale,
        day,
        id,
        title,
        notes,
        section: entry.task.section.to_vec(),
        opened: entry.opened,
    };
    Ok(tx.store().save_choice(entry.key, &choice)?)
}
