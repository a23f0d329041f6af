//! This dispatcher's claims on the tasks of a shared list, and the edits that it has yet to push.

use std::collections::BTreeMap;

use crate::{
    clock,
    model::{Edit, Note, NoteKind, Status, TaskKey},
    session::{Result, Session, Tx, lifecycle, store_transition},
    store::setting,
};

/// The note for a task that we have begun.
pub(super) fn owner_note(session: &Session) -> Option<Note> {
    Some(Note {
        kind: NoteKind::Claimed,
        date: clock::day(session.now()),
        text: session.snapshot().claimant()?.into(),
    })
}

/// The edits that are due upstream. That of a missing task waits for it to come back.
pub fn unpushed(session: &Session) -> Result<BTreeMap<TaskKey, Edit>> {
    let mut edits = session.store().get(setting::UNPUSHED)?;
    edits.retain(|&task, _| {
        session.config().git.sync && session.snapshot().board.get(task).is_some()
    });
    Ok(edits)
}

/// Gives up our claims on tasks that have no job and are not `awaited`, so that others can have them.
pub fn release_ownership(tx: &Tx, awaited: impl Fn(TaskKey) -> bool) -> Result<()> {
    let (snapshot, Some(name)) = (tx.snapshot(), tx.snapshot().claimant()) else {
        return Ok(());
    };
    let (jobs, edits) = (tx.store().live_jobs()?, tx.store().edits()?);
    let mut idle = snapshot.board.entries().iter().filter(|entry| {
        let key = entry.key;
        entry.task.owner() == Some(name)
            && !jobs.contains_key(&key)
            && !edits.contains_key(&key)
            && !awaited(key)
    });
    idle.try_for_each(|entry| store_transition(tx, lifecycle(tx).mark(entry, Status::Open)))
}
