//! Allows or refuses what a task is waiting for.

use super::{proposal, run_command, run_task_command};
use crate::{
    execute::export_accepted,
    model::{Digest, TaskIx, text::counted},
    ops::{
        Done, Refused,
        query::{finished_work::effects_of_dropping, inbox},
        rows::row,
        token,
    },
    plan::{PendingApproval, Rejection, Row},
    session::{Observed, PlannerState, Result, Session, lifecycle, store_transition},
};

/// Allows what a task is waiting for: its start, one run of a step, or its close. It also accepts
/// a proposal.
///
/// With `seen`, the token of an inbox item, it refuses if that item has changed since.
pub fn approve(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    if let Ok(id) = id.parse() {
        return proposal::accept(session, id, seen);
    }
    run_task_command(session, id, seen, |tx, index, id| {
        let row = row(tx, index);
        match row.pending_approval {
            Some(PendingApproval::Start) => {
                grant(tx, index, tx.snapshot().board[index].revision_in_context())?;
                Ok(format!("{id} is approved, and may start"))
            }
            Some(PendingApproval::Step { subject, .. }) => {
                grant(tx, index, subject)?;
                Ok(format!("the step of {id} is approved, and may run once"))
            }
            Some(PendingApproval::Work) => {
                let work = tx.snapshot().unmerged(&tx.snapshot().board[index]);
                let keeps_branch =
                    work.is_some_and(|work| work.has_branch() && work.branch.has_change());
                let is_only_reapplied = work.is_some_and(|work| work.is_only_reapplied());
                let key = tx.snapshot().board[index].key;
                let can_be_merged = tx.plan_for_views().finished.can_be_merged(key);
                export_accepted(tx, index)?;
                let finding = &row.assessment.finding;
                store_transition(tx, lifecycle(tx).approve_work(&tx.gate(), index, finding))?;
                if is_only_reapplied {
                    Ok(format!(
                        "{id} is done; its work stays out of the main branch, and its branch will be removed"
                    ))
                } else if keeps_branch && can_be_merged {
                    Ok(format!(
                        "{id} is ticked, but its work is NOT merged; `autopilot merge {id}` merges it"
                    ))
                } else if keeps_branch {
                    Ok(format!(
                        "{id} is ticked, but its work is NOT merged; its branch stays until it is"
                    ))
                } else {
                    Ok(format!("{id} is done"))
                }
            }
            Some(PendingApproval::Close | PendingApproval::Export) => {
                let finding = row.assessment.finding;
                store_transition(tx, lifecycle(tx).close_for_user(index, finding))?;
                Ok(format!("{id} is closed"))
            }
            None => refuse_not_waiting(tx, &row, id),
        }
    })
}

fn refuse_not_waiting(session: &Session, row: &Row, id: &str) -> Result<String> {
    let id = id.to_owned();
    let reason = row.reason.to_string();
    let refusal = match inbox::item(session, row)? {
        Some(item) => Refused::NeedsOtherCommand {
            id,
            reason,
            next_steps: item.next_steps(),
        },
        None => Refused::NothingToApprove { id, reason },
    };
    Err(refusal.into())
}

fn grant(tx: &Observed, index: TaskIx, subject: Digest) -> Result<()> {
    let until = tx.now() + tx.config().approval.expires;
    store_transition(tx, lifecycle(tx).approve(index, subject, until))
}

/// Refuses what a task is waiting for. One that was to start is closed, a job that was to run a
/// step is stopped, and a task that was to be closed is kept. `seen` is as for [`approve`].
pub fn reject(
    session: &mut Session,
    id: &str,
    reason: Option<&str>,
    seen: Option<&str>,
) -> Result<Done> {
    if let Ok(id) = id.parse() {
        return proposal::dismiss(session, id, seen);
    }
    run_task_command(session, id, seen, |tx, index, id| {
        let row = row(tx, index);
        let approved = tx.snapshot().approved_work(&tx.snapshot().board[index]);
        let approved = approved.map(|_| PendingApproval::Work);
        let Some(pending) = row.pending_approval.or(approved) else {
            return refuse_not_waiting(tx, &row, id);
        };
        let (rejection, transition) = lifecycle(tx)
            .reject(&tx.gate(), index, pending, reason)
            .ok_or_else(|| Refused::NoObjection { id: id.into() })?;
        let effects = effects_of_dropping(tx, tx.snapshot().board[index].key)?;
        store_transition(tx, transition)?;
        Ok(match rejection {
            Rejection::JobStopped => format!(
                "{id} is being stopped; `autopilot recover {id}` goes on from where it stands"
            ),
            Rejection::Closed => format!("{id} is closed{effects}"),
            Rejection::SentBack => format!("{id} goes back to its worker{effects}"),
            Rejection::Kept => format!("{id} is kept"),
        })
    })
}

/// Makes all the closes that were held, except those that rest on an exported decision.
///
/// With `seen`, the inbox's batch token, it refuses unless they are exactly those that the inbox
/// listed.
pub fn approve_batch(session: &mut Session, seen: Option<&str>) -> Result<Done> {
    run_command(session, |tx| {
        let rows = tx.plan(&PlannerState::default()).rows;
        let batch = inbox::held_closes(&rows);
        if batch.is_empty() {
            return Err(Refused::NoHeldCloses.into());
        }
        if let Some(seen) = seen {
            token::require_same("the batch", token::of_batch(tx, &batch)?, seen)?;
        }
        for row in &batch {
            let finding = row.assessment.finding.clone();
            store_transition(tx, lifecycle(tx).close(row.task, finding))?;
        }
        let message = format!(
            "closed {}; `autopilot keep --batch` undoes that",
            counted(batch.len(), "task")
        );
        Ok((message, batch.iter().map(|row| row.task).collect()))
    })
}
