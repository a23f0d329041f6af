//! Closes a task at a person's request.

use super::{Done, is_closed, run_task_command};
use crate::{
    execute,
    model::{DecidedBy, Finding, JobOutcome, JobOutcomeKind, TaskIx, Verdict},
    ops::{Refused, rows::row},
    session::{Observed, Result, Session},
};

/// Closes a task: on the gate's finding if there is one, else on the user's word.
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
        let verdict = if found.verdict.is_stale() {
            found.verdict
        } else {
            Verdict::Superseded
        };
        let reason = match reason {
            Some(reason) => reason.to_owned(),
            None if found.verdict.is_adverse() => format!("by you: {}", found.reason),
            None => "by you".to_owned(),
        };
        if found.verdict.is_adverse() {
            execute::remember_choice(tx, index, true)?;
        }
        let closed = close_for_user(
            tx,
            index,
            Finding {
                verdict,
                source: DecidedBy::Person,
                reason: reason.into(),
                ..found
            },
        )?;
        Ok(format!("{closed}; `autopilot keep {id}` undoes that"))
    })
}

/// Its job, if it has one, is stopped.
pub(super) fn close_for_user(tx: &Observed, index: TaskIx, finding: Finding) -> Result<String> {
    let key = tx.snapshot().board[index].key;
    tx.store().stop_job(
        key,
        &JobOutcome::new(JobOutcomeKind::Withdrawn, "you closed it"),
    )?;
    execute::close(tx, index, finding)?;
    Ok(format!("{} is closed", tx.snapshot().board[index].task.id))
}
