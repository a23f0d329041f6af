//! Keeps track of the tasks that this dispatcher owns in a shared list, and of its unpushed edits.

use std::collections::BTreeMap;

use crate::{
    clock,
    model::{Edit, Entry, Note, NoteKind, TaskKey},
    session::{Result, Session, Tx, lifecycle, store_transition},
    store::setting,
};

/// The note for a task that we have begun.
pub(super) fn owner_note(session: &Session) -> Option<Note> {
    Some(Note {
        kind: NoteKind::Claimed,
        date: clock::day(session.now()),
        text: session.snapshot().owner_name()?.into(),
    })
}

/// The edits that have yet to be pushed. The edit of a missing task waits for the task to return.
pub(super) fn unpushed(session: &Session) -> Result<BTreeMap<TaskKey, Edit>> {
    let mut edits = session.store().get(setting::UNPUSHED)?;
    edits.retain(|&task, _| {
        session.config().git.sync && session.snapshot().board.get(task).is_some()
    });
    Ok(edits)
}

/// How many of our edits and additions the upstream lacks.
pub fn unpushed_count(session: &Session) -> Result<usize> {
    let mut additions = session.store().get(setting::ADDITIONS)?;
    additions.retain(|addition| !addition.is_pushed && session.snapshot().owner_name().is_some());
    Ok(unpushed(session)?.len() + additions.len())
}

/// Whether we own a task that has no job, and are not giving it up already.
pub fn has_idle_claims(session: &Session) -> bool {
    let snapshot = session.snapshot();
    let is_idle = |entry: &Entry| {
        entry.task.owner() == snapshot.owner_name()
            && !snapshot.jobs.contains_key(&entry.key)
            && !snapshot.edits.contains_key(&entry.key)
    };
    snapshot.owner_name().is_some() && snapshot.board.entries().iter().any(is_idle)
}

/// Gives up the tasks of ours that have no job and are not `awaited`, so that others can have them.
pub fn release_ownership(tx: &Tx, awaited: impl Fn(TaskKey) -> bool) -> Result<()> {
    let snapshot = tx.snapshot();
    let Some(name) = snapshot.owner_name() else {
        return Ok(());
    };
    let jobs = tx.store().live_jobs()?;
    let edits = tx.store().edits()?;
    let idle = snapshot.board.entries().iter().filter(|entry| {
        let key = entry.key;
        entry.task.owner() == Some(name)
            && !jobs.contains_key(&key)
            && !edits.contains_key(&key)
            && !awaited(key)
    });
    for entry in idle {
        store_transition(tx, lifecycle(tx).release_ownership(entry))?;
    }
    Ok(())
}
