//! Carries the decisions of flows that have passed into the decision log. One that can't be written yet waits its turn.

use super::write_decision;
use crate::{
    flow::{self, History},
    model::{Diagnostic, Event, EventKind, Export, Job, TaskKey, WaitingExport},
    pass::{Error, Result, Session},
    store::setting,
};

/// The decisions that a job's flow exports.
pub fn of_job(session: &Session, job: &Job) -> Vec<Export> {
    session.policy.flows.for_job(job).map(|flow| flow::exports(flow, History(&job.runs))).unwrap_or_default()
}

/// Exports the decisions of a job that has passed. Those of work on a branch wait until that is accepted.
pub fn export_passed(session: &mut Session, task: TaskKey) -> Result<()> {
    let Some(job) = session.snapshot.jobs.get(&task).filter(|job| !job.has_work_to_accept()) else { return Ok(()) };
    let id = job.task_id.clone();
    let decisions = of_job(session, job);
    export(session, task, &id, decisions)
}

/// Exports the decisions that waited with a task's branch.
pub fn export_accepted(session: &mut Session, index: usize) -> Result<()> {
    let entry = session.snapshot.board[index].clone();
    let decisions = session.snapshot.unmerged(&entry).map(|work| work.decisions.clone()).unwrap_or_default();
    export(session, entry.key, &entry.task.id, decisions)
}

/// It fails only where waiting can't help, as when the config names no log.
fn export(session: &mut Session, task: TaskKey, id: &str, decisions: Vec<Export>) -> Result<()> {
    for export in decisions {
        let mut waiting = WaitingExport { task, task_id: id.into(), export, cause: String::new() };
        match write(session, &waiting) {
            Ok(()) => {}
            Err(error @ (Error::Invalid(_) | Error::Refused(_) | Error::Store(_))) => return Err(error),
            Err(error) => {
                waiting.cause = error.to_string();
                session.store.update(setting::WAITING_EXPORTS, |all| all.push(waiting))?;
            }
        }
    }
    Ok(())
}

/// One that is in the log already is left out.
fn write(session: &mut Session, waiting: &WaitingExport) -> Result<()> {
    let Export { decision, mark } = &waiting.export;
    if session.snapshot.log.records().iter().any(|logged| logged.record.text.contains(mark)) {
        return Ok(());
    }
    // The task may have become private since its work began.
    let is_private = session.snapshot.board.get(waiting.task).is_some_and(|entry| entry.task.words.private);
    let text = format!("{decision}\n{mark}{}", if is_private { " #private" } else { "" });
    let (file, _) = write_decision(session, &text, flow::is_exported)?;
    let event = Event::new(session.now, EventKind::Gate, format!("exported a decision to {file}"));
    session.log(event.about(waiting.task, &waiting.task_id))
}

impl Session {
    /// Writes the exports that have had to wait, and observes again if it did, so that no plan is made without them.
    pub fn write_waiting_exports(&mut self) -> Result<()> {
        let all = self.store.get(setting::WAITING_EXPORTS)?;
        if all.is_empty() || !self.snapshot.blockers.is_empty() {
            return Ok(());
        }
        let count = all.len();
        let mut left = Vec::new();
        for waiting in all {
            if let Err(error) = write(self, &waiting) {
                left.push(WaitingExport { cause: error.to_string(), ..waiting });
            }
        }
        self.store.set(setting::WAITING_EXPORTS, &left)?;
        if left.len() < count { self.observe() } else { Ok(()) }
    }

    /// The exports that still wait, each with its cause.
    pub fn unwritten_exports(&self) -> Result<Vec<Diagnostic>> {
        let describe = |WaitingExport { task_id, cause, .. }: WaitingExport| {
            Diagnostic::about(&task_id.into(), format!("a decision of its flow waits to be written: {cause}"))
        };
        Ok(self.store.get(setting::WAITING_EXPORTS)?.into_iter().map(describe).collect())
    }
}
