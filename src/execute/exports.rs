//! Carries the decisions of flows that have passed into the decision log. One that can't be written
//! yet waits its turn.

use super::decision_log::write_decision;
use crate::{
    flow,
    model::{Diagnostic, Event, EventKind, Export, TaskIx, TaskKey, WaitingExport},
    session::{Error, Observed, Result, Session, lifecycle},
    store::setting,
};

/// Exports the decisions of a job that has passed. Those of work on a branch wait until that is
/// accepted.
pub fn export_passed(tx: &mut Observed, task: TaskKey) -> Result<()> {
    let Some(job) = tx
        .snapshot()
        .jobs
        .get(&task)
        .filter(|job| !job.has_work_to_accept())
    else {
        return Ok(());
    };
    let id = job.task_id.clone();
    let decisions = lifecycle(tx).exports_of(job);
    export(tx, task, &id, decisions)
}

/// Exports the decisions that waited with a task's branch.
pub fn export_accepted(tx: &mut Observed, index: TaskIx) -> Result<()> {
    let entry = tx.snapshot().board[index].clone();
    let decisions = tx
        .snapshot()
        .unmerged(&entry)
        .map(|work| work.decisions.clone())
        .unwrap_or_default();
    export(tx, entry.key, &entry.task.id, decisions)
}

/// Writes each decision, or has it wait if it can't be written now. It fails only where waiting
/// can't help, as when the config names no log.
fn export(tx: &mut Observed, task: TaskKey, id: &str, decisions: Vec<Export>) -> Result<()> {
    for export in decisions {
        let mut waiting = WaitingExport {
            task,
            task_id: id.into(),
            export,
            cause: String::new(),
        };
        match write(tx, &waiting) {
            Ok(()) => {}
            Err(error @ (Error::Refused(_) | Error::Store(_))) => {
                return Err(error);
            }
            Err(error) => {
                waiting.cause = error.to_string();
                tx.store()
                    .update(setting::WAITING_EXPORTS, |all| all.push(waiting))?;
            }
        }
    }
    Ok(())
}

/// Writes one export, unless it is in the log already.
fn write(tx: &mut Observed, waiting: &WaitingExport) -> Result<()> {
    let Export { decision, mark } = &waiting.export;
    if tx
        .snapshot()
        .records
        .all()
        .iter()
        .any(|numbered| numbered.record.text.contains(mark))
    {
        return Ok(());
    }
    // The task may have become private since its work began.
    let is_private = tx
        .snapshot()
        .board
        .get(waiting.task)
        .is_some_and(|entry| entry.task.attributes.private);
    let text = format!(
        "{decision}\n{mark}{}",
        if is_private { " #private" } else { "" }
    );
    let file = write_decision(tx, &text, flow::is_exported)?.file;
    let event = Event::new(
        tx.now(),
        EventKind::Gate,
        format!("exported a decision to {file}"),
    );
    tx.log(event.about(waiting.task, &waiting.task_id))
}

/// Writes the exports that have had to wait, and observes again if it did, so that no plan is made
/// without them.
pub fn write_waiting_exports(tx: &mut Observed) -> Result<()> {
    let all = tx.store().get(setting::WAITING_EXPORTS)?;
    if all.is_empty() || !tx.snapshot().blockers.is_empty() {
        return Ok(());
    }
    let count = all.len();
    let mut left = Vec::new();
    for waiting in all {
        let written = write(tx, &waiting);
        if let Err(error) = written {
            left.push(WaitingExport {
                cause: error.to_string(),
                ..waiting
            });
        }
    }
    tx.store().set(setting::WAITING_EXPORTS, &left)?;
    if left.len() < count {
        tx.observe()?;
    }
    Ok(())
}

/// The exports that still wait, each with its cause.
pub fn unwritten_exports(session: &Session) -> Result<Vec<Diagnostic>> {
    let describe = |WaitingExport { task_id, cause, .. }: WaitingExport| {
        Diagnostic::about(
            &task_id.into(),
            format!("a decision of its flow waits to be written: {cause}"),
        )
    };
    Ok(session
        .store()
        .get(setting::WAITING_EXPORTS)?
        .into_iter()
        .map(describe)
        .collect())
}
