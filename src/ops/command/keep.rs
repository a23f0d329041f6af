//! Overrules the gate, and undoes its closes.

use super::{Done, is_closed, run_command, run_task_command};
use crate::{
    model::{DecidedBy, text::counted},
    ops::{Refused, query::verdicts::closed_tasks, rows::row},
    session::{Result, Session, lifecycle, store_transition},
};

/// Overrules the gate on a task, and reopens it if it has ended.
pub fn keep(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        let snapshot = tx.snapshot();
        let entry = &snapshot.board[index];
        let was_closed = is_closed(tx, index);
        let has_our_close =
            snapshot.task_state(entry.key).close_info().is_some() || entry.task.our_note.is_some();
        if was_closed && !has_our_close {
            return Err(Refused::NotClosedByGate { id: id.into() }.into());
        }
        let awaits_reply = snapshot.awaits_reply(entry);
        let finding = row(tx, index).assessment.finding;
        let is_doubted_while_waiting = awaits_reply && finding.verdict.is_adverse();
        let transition = if is_doubted_while_waiting {
            // The task goes on waiting, since reopening it would do its job again.
            lifecycle(tx).keep_waiting(&tx.gate(), index, &finding)
        } else if snapshot.unmerged(entry).is_some() {
            return Err(Refused::NothingToOverrule { id: id.into() }.into());
        } else {
            lifecycle(tx).keep(&tx.gate(), index)
        };

        let is_reopened = was_closed || (awaits_reply && !is_doubted_while_waiting);
        let state = if is_reopened { "reopened" } else { "kept" };
        let mut message = format!("{id} is {state}");
        if transition.overrules_evidence() {
            message += "; only new evidence can close it";
        }
        store_transition(tx, transition)?;
        Ok(message)
    })
}

/// Undoes the latest batch of closes that the gate made.
pub fn keep_batch(session: &mut Session) -> Result<Done> {
    run_command(session, |tx| {
        let mut by_gate = closed_tasks(tx.snapshot());
        by_gate.retain(|(_, close_info)| {
            !matches!(
                close_info.finding.source,
                DecidedBy::Person | DecidedBy::Worker | DecidedBy::Parent
            )
        });
        let Some(latest) = by_gate.first().map(|(_, close_info)| close_info.at) else {
            return Err(Refused::NoClosesToUndo.into());
        };
        let batch: Vec<_> = by_gate
            .iter()
            .filter(|(_, close_info)| close_info.at == latest)
            .map(|&(index, _)| index)
            .collect();
        let gate = tx.gate();
        for &index in &batch {
            store_transition(tx, lifecycle(tx).keep(&gate, index))?;
        }
        Ok((format!("reopened {}", counted(batch.len(), "task")), batch))
    })
}
