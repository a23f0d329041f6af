//! Takes in the ticks and edits that a person has made by hand, as part of observing them.

use super::{
    Observed, Result,
    task_changes::{lifecycle, store_transition},
};
use crate::{
    model::{TaskIx, TaskKey},
    observe::{Tick, may_be_pushed_by_worker},
    plan::Transition,
};

/// Stores what follows from the new words of these tasks. Returns whether anything did.
pub(super) fn apply_user_edits(tx: &Observed, edited: &[TaskIx]) -> Result<bool> {
    let mut has_changed = false;
    for &index in edited {
        if let Some(transition) = lifecycle(tx).reword(index) {
            store_transition(tx, transition)?;
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// Stores what follows from the ticks that can only be a person's. Returns whether anything did.
pub(super) fn apply_user_ticks(tx: &mut Observed, ticks: &[Tick]) -> Result<bool> {
    let just_ended = std::mem::take(&mut tx.session.just_ended);
    let mut has_changed = false;
    for tick in ticks {
        if let Some(transition) = transition_for(tx, tick, &just_ended)? {
            store_transition(tx, transition)?;
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// `just_ended` has the tasks of the runs that have ended since the last observation.
fn transition_for(
    tx: &Observed,
    tick: &Tick,
    just_ended: &[TaskKey],
) -> Result<Option<Transition>> {
    let entry = &tx.snapshot().board[tick.task];
    let Some(job) = tx.snapshot().jobs.get(&entry.key) else {
        return Ok(lifecycle(tx).tick_without_job(tick.task, tick.was));
    };
    if !job.awaits_retry() {
        return Ok(None);
    }
    // A worker's tick is seen by the time that its run's end is, unless it comes through an
    // upstream.
    let may_be_workers = just_ended.contains(&entry.key)
        || may_be_pushed_by_worker(tx.observer(), entry, tick.task, job);
    if may_be_workers {
        return Ok(None);
    }
    let last_revision = tx.store().last_revision(entry.key)?;
    Ok(Some(lifecycle(tx).tick_between_attempts(
        tick.task,
        job,
        last_revision,
    )))
}
