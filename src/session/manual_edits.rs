//! Takes in the ticks and edits that a person has made by hand, as part of observing them.

use super::{
    Observed, Result,
    task_changes::{clear_judge_backoff, log_about, withdraw},
};
use crate::{
    model::{EventKind, Job, Status, TaskIx},
    observe::{Tick, may_be_pushed_by_worker},
};

const TICKED: &str = "you ticked it between attempts";

/// Forgets a judge's failure on a task's old words. True if there was any.
pub(super) fn apply_user_edits(tx: &Observed, edited: &[TaskIx]) -> Result<bool> {
    let mut has_changed = false;
    for &index in edited {
        let key = tx.snapshot().board[index].key;
        if tx.snapshot().judge_backoffs.tasks.contains_key(&key) {
            clear_judge_backoff(tx, key)?;
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// Lets the ticks that can only be a person's stand, over a close of ours or a retry. True if there were any.
pub(super) fn apply_user_ticks(tx: &mut Observed, ticks: &[Tick]) -> Result<bool> {
    let (just_ended, mut has_changed) = (std::mem::take(&mut tx.session.just_ended), false);
    for &Tick { task, was } in ticks {
        let (snapshot, entry) = (tx.snapshot(), &tx.snapshot().board[task]);
        let close_info = snapshot.task_state(entry.key).close_info.as_ref();
        let was_cancelled =
            close_info.is_some_and(|it| it.finding.verdict.closing_status() == Status::Cancelled);
        // Where a list has no marker for cancelled, our own close is a tick.
        let may_be_ours = was != Status::Cancelled
            && (snapshot.edits.contains_key(&entry.key) || entry.task.our_note.is_some());
        match snapshot.jobs.get(&entry.key) {
            // A worker's tick is seen by the time that its run's end is, unless it comes through an upstream.
            Some(job)
                if awaits_a_retry(job)
                    && !just_ended.contains(&entry.key)
                    && !may_be_pushed_by_worker(tx.observer(), entry, task, job) =>
            {
                withdraw(tx, job, TICKED)?;
                log_about(tx, task, EventKind::Stopped, TICKED)?;
            }
            None if was_cancelled && !may_be_ours => {
                tx.store()
                    .update_task_state(entry.key, |state| state.close_info = None)?;
            }
            _ => continue,
        }
        has_changed = true;
    }
    Ok(has_changed)
}

fn awaits_a_retry(job: &Job) -> bool {
    job.stop.is_none()
        && job.live_runs().next().is_none()
        && job.runs.last().is_some_and(|run| !run.has_succeeded())
}
