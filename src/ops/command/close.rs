//! Closes a task at a person's request.

use super::{Done, is_closed, run_task_command};
use crate::{
    ops::{Refused, query::finished_work::effects_of_dropping, rows::row},
    session::{Result, Session, lifecycle, store_transition},
};

/// Closes a task. The close cites the gate's finding against the task, if there is one.
pub fn close(
    session: &mut Session,
    id: &str,
    reason: Option<&str>,
    seen: Option<&str>,
) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        if is_closed(tx, index) {
            return Err(Refused::AlreadyClosed { id: id.into() }.into());
        }
        let found = row(tx, index).assessment.finding;
        let effects = effects_of_dropping(tx, tx.snapshot().board[index].key)?;
        store_transition(tx, lifecycle(tx).close_by_command(index, found, reason))?;
        Ok(format!(
            "{id} is closed; `autopilot keep {id}` undoes that{effects}"
        ))
    })
}
