//! Overrules the gate, and undoes its closes.

use super::{Done, run_command, run_task_command};
use crate::{
    model::text::counted,
    ops::{Refused, rows::row},
    plan::KeepError,
    session::{Result, Session, lifecycle, store_transition},
};

/// Overrules the gate on a task, and reopens it if it has ended.
pub fn keep(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        let finding = row(tx, index).assessment.finding;
        let outcome = lifecycle(tx)
            .keep_by_command(&tx.gate(), index, &finding)
            .map_err(|error| match error {
                KeepError::NotClosedByGate => Refused::NotClosedByGate { id: id.into() },
                KeepError::NothingToOverrule => Refused::NothingToOverrule { id: id.into() },
            })?;

        let state = if outcome.is_reopened {
            "reopened"
        } else {
            "kept"
        };
        let mut message = format!("{id} is {state}");
        if outcome.transition.overrules_evidence() {
            message += "; only new evidence can close it";
        }
        store_transition(tx, outcome.transition)?;
        Ok(message)
    })
}

/// Undoes the latest batch of closes that the gate made.
pub fn keep_batch(session: &mut Session) -> Result<Done> {
    run_command(session, |tx| {
        let batch = lifecycle(tx).latest_batch_of_closes();
        if batch.is_empty() {
            return Err(Refused::NoClosesToUndo.into());
        }
        let gate = tx.gate();
        for &index in &batch {
            store_transition(tx, lifecycle(tx).keep(&gate, index))?;
        }
        Ok((format!("reopened {}", counted(batch.len(), "task")), batch))
    })
}
