//! Keeps track of the tasks that this dispatcher owns in a shared list, and of its unpushed edits.

use std::collections::BTreeMap;

use crate::{
    clock,
    model::{Edit, Note, NoteKind, TaskKey},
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
pub fn unpushed(session: &Session) -> Result<BTreeMap<TaskKey, Edit>> {
    let mut edits = session.store().get(setting::UNPUSHED)?;
    edits.retain(|&task, _| {
        session.config().git.sync && session.snapshot().board.get(task).is_some()
    });
    Ok(edits)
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
