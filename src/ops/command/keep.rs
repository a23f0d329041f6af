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
        let (entry, state) = (
            &tx.snapshot().board[index],
            tx.snapshot().task_state(tx.snapshot().board[index].key),
        );
        if is_closed(tx, index) && state.close_info().is_none() && entry.task.our_note.is_none() {
            return Err(Refused::NotClosedByGate { id: id.into() }.into());
        }
        let awaits_reply = tx.snapshot().awaits_reply(entry);
        let doubt = Some(row(tx, index).assessment.finding)
            .filter(|it| awaits_reply && it.verdict.is_adverse());
        let how = if is_closed(tx, index) || (awaits_reply && doubt.is_none()) {
            "reopened"
        } else {
            "kept"
        };
        let transition = match doubt {
            Some(doubt) => lifecycle(tx).keep_waiting(&tx.gate(), index, &doubt),
            None if tx.snapshot().unmerged(entry).is_some() => {
                return Err(Refused::NothingToOverrule { id: id.into() }.into());
            }
            None => lifecycle(tx).keep(&tx.gate(), index),
        };
        let has_overruled = transition.overrules_evidence();
        store_transition(tx, transition)?;
        Ok(format!(
            "{id} is {how}{}",
            if has_overruled {
                "; only new evidence can close it"
            } else {
                ""
            }
        ))
    })
}

/// Undoes the latest batch of closes that the gate made.
pub fn keep_batch(session: &mut Session) -> Result<Done> {
    run_command(session, |tx| {
        let mut by_gate = closed_tasks(tx.snapshot());
        by_gate.retain(|(_, it)| {
            !matches!(
                it.finding.source,
                DecidedBy::Person | DecidedBy::Worker | DecidedBy::Parent
            )
        });
        let Some(latest) = by_gate.first().map(|(_, close_info)| close_info.at) else {
            return Err(Refused::NoClosesToUndo.into());
        };
        let batch: Vec<_> = by_gate
            .iter()
            .filter(|(_, it)| it.at == latest)
            .map(|&(index, _)| index)
            .collect();
        let gate = tx.gate();
        for &index in &batch {
            store_transition(tx, lifecycle(tx).keep(&gate, index))?;
        }
        Ok((format!("reopened {}", counted(batch.len(), "task")), batch))
    })
}
