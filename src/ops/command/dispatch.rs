//! Starts a task ahead of the others.

use super::{Done, is_closed, run_task_command};
use crate::{
    model::owned_by,
    ops::Refused,
    session::{Result, Session, lifecycle, store_transition},
};

/// Puts a task first in line with a fresh attempt budget. It still has to pass the gate.
pub fn dispatch(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        let entry = &tx.snapshot().board[index];
        if is_closed(tx, index) {
            return Err(Refused::TaskClosed { id: id.into() }.into());
        }
        let job = tx.snapshot().jobs.get(&entry.key);
        if job.is_none()
            && let Some(owner) = tx.snapshot().other_owner(entry)
        {
            let id = id.to_owned();
            let reason = owned_by(owner);
            return Err(Refused::OwnedElsewhere { id, reason }.into());
        }
        if job.is_some_and(|job| job.is_running()) {
            return Err(Refused::AlreadyRunning { id: id.into() }.into());
        }
        let last_revision = tx.store().last_revision(entry.key)?;
        store_transition(tx, lifecycle(tx).dispatch(index, last_revision))?;
        Ok(format!("{id} is first in line"))
    })
}
