//! Starts a task ahead of the others.

use super::{Done, is_closed, run_task_command};
use crate::{
    model::{EventKind, Status, owned_by},
    ops::Refused,
    session::{Result, Session, clear_judge_backoff, log_about, mark, withdraw},
};

/// Puts a task first in line with a fresh attempt budget. It still has to pass the gate.
pub fn dispatch(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        let (entry, now) = (&tx.snapshot().board[index], tx.now());
        if is_closed(tx, index) {
            return Err(Refused::TaskClosed { id: id.into() }.into());
        }
        let job = tx.snapshot().jobs.get(&entry.key);
        if let Some(other_owner) = tx.snapshot().other_owner(entry).filter(|_| job.is_none()) {
            return Err(Refused::OwnedElsewhere {
                id: id.into(),
                reason: owned_by(other_owner),
            }
            .into());
        }
        if let Some(job) = job {
            if job.live_runs().next().is_some() {
                return Err(Refused::AlreadyRunning { id: id.into() }.into());
            }
            withdraw(tx, job, "you started it afresh")?;
        }
        tx.store().update_task_state(entry.key, |state| {
            state.release(now);
            state.requested = Some(entry.task.revision);
        })?;
        clear_judge_backoff(tx, entry.key)?;
        // Our own `[~]` would pass for someone else's once its job is gone.
        let status =
            Some(tx.snapshot().status(entry)).filter(|status| status.is_open() && job.is_none());
        mark(tx, index, status.unwrap_or(Status::Open), None)?;
        log_about(tx, index, EventKind::Command, "asked to start now")?;
        Ok(format!("{id} is first in line"))
    })
}
