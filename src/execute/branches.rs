//! Work on branches: it waits for a merge or a person's word, and is cleared away only once it is merged.

use crate::{
    config,
    model::{Entry, EventKind, NoteKind, Status, TaskIx, text::excerpt},
    session::{Observed, Result, Session, log_about, mark, project_of},
};

/// Ticks a task whose work is on a branch. `how` tells the log why.
pub fn accept_work(tx: &Observed, index: TaskIx, how: &str) -> Result<()> {
    tx.store()
        .update_task_state(tx.snapshot().board[index].key, |state| {
            if let Some(work) = &mut state.work_branch {
                work.awaits_tick = false;
            }
        })?;
    mark(tx, index, Status::Done, None)?;
    log_about(tx, index, EventKind::Done, how)
}

/// Has a task wait with its branch, and says what it waits for now. The merge that ticked it may have been undone.
pub(super) fn await_merge_again(tx: &Observed, index: TaskIx) -> Result<()> {
    let key = tx.snapshot().board[index].key;
    let Some(work) = tx.snapshot().task_state(key).work_branch.as_deref() else {
        return Ok(());
    };
    let request = work.request();
    let message = if work.is_undone {
        format!("its merge was undone; {request}")
    } else {
        request
    };
    tx.store().update_task_state(key, |state| {
        if let Some(work) = &mut state.work_branch {
            work.is_undone = false;
            work.is_note_outdated = false;
        }
    })?;
    mark(
        tx,
        index,
        Status::Waiting,
        Some((NoteKind::NeedsYou, &message)),
    )?;
    log_about(tx, index, EventKind::NeedsYou, message)
}

/// Reopens a task whose work is on a branch. Its next job goes on from there, and is told the reason.
pub fn send_back(tx: &Observed, index: TaskIx, reason: &str) -> Result<()> {
    let now = tx.now();
    tx.store()
        .update_task_state(tx.snapshot().board[index].key, |state| {
            state.release(now);
            state
                .work_branch
                .iter_mut()
                .for_each(|work| work.objection = Some(reason.into()));
        })?;
    mark(tx, index, Status::Open, None)?;
    log_about(
        tx,
        index,
        EventKind::Command,
        format!("sent back: {}", excerpt(reason, 200)),
    )
}

/// What work on `node` is told, if a person has sent the task's earlier work back.
pub(super) fn objection(session: &Session, entry: &Entry, node: &config::Node) -> Option<String> {
    let work = session
        .snapshot()
        .task_state(entry.key)
        .work_branch
        .as_deref()?;
    let (reason, site) = (work.objection.as_ref()?, node.worktree_site());
    let is_here = work.has_branch()
        && work.project.as_ref() == project_of(session, entry).map(|project| &project.name)
        && site.is_some()
        && session
            .config()
            .node(&work.node)
            .is_some_and(|holder| holder.worktree_site() == site);
    let place = if is_here {
        "is on your branch"
    } else {
        "was left elsewhere, so it must be done again here"
    };
    Some(format!(
        "\n## Sent back\n\nThe earlier work on this task {place}. A person sent it back:\n\n{reason}\n"
    ))
}
