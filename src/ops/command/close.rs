//! Closes a task at a person's request.

use super::{Done, is_closed, run_task_command};
use crate::{
    model::{Finding, Verdict},
    ops::{Refused, query::finished_work::effects_of_dropping, rows::row},
    plan::Transition,
    session::{Result, Session, lifecycle, store_transition},
};

/// Closes a task. The close cites the gate's finding against the task, if there is one.
///
/// A ticked task can be closed for as long as its work is not merged, which drops that work. Closing
/// a task that the gate has just closed accepts that.
pub fn close(
    session: &mut Session,
    id: &str,
    reason: Option<&str>,
    seen: Option<&str>,
) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        let key = tx.snapshot().board[index].key;
        let mut found = row(tx, index).assessment.finding;
        if tx.snapshot().is_unreviewed_close(index, tx.now()) {
            store_transition(tx, Transition::accept_close(key))?;
            return Ok(format!("{id} stays closed"));
        }
        if is_closed(tx, index) {
            if !tx.plan_for_views().finished.tasks().any(|task| task == key) {
                return Err(Refused::AlreadyClosed { id: id.into() }.into());
            }
            // Closing it as done would only repeat its tick.
            if found.verdict == Verdict::Done {
                found = Finding::default();
            }
        }
        let effects = effects_of_dropping(tx, key)?;
        store_transition(tx, lifecycle(tx).close_by_command(index, found, reason))?;
        Ok(format!(
            "{id} is closed; `autopilot keep {id}` undoes that{effects}"
        ))
    })
}
