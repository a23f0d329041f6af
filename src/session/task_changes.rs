//! Stores the transitions of tasks, for the daemon and for commands alike. It decides nothing.

use super::{Observed, Result, Session, Tx};
use crate::{
    clock,
    model::{Event, EventKind, TaskIx, TaskKey},
    observe::trust,
    plan::{JobChange, Lifecycle, Plan, Transition, UserVerdict},
    store::{Choice, setting},
};

/// The rules of a task's life, for the workspace as it was last observed.
pub fn lifecycle(session: &Session) -> Lifecycle<'_> {
    Lifecycle {
        snapshot: session.snapshot(),
        policy: session.policy(),
        now: clock::local(session.now()).fixed_offset(),
    }
}

/// Stores a transition. Its marker and note reach the task's file after the commit.
pub fn store_transition(tx: &Tx, transition: Transition) -> Result<()> {
    let Transition {
        task,
        state_changes,
        edit,
        job_change,
        event,
        user_verdict,
        clears_judge_backoff,
        subtasks,
    } = transition.minding_steps(tx.snapshot());
    let store = tx.store();
    if !state_changes.is_empty() {
        store.update_task_state(task, |state| {
            for change in state_changes {
                state.apply(change);
            }
        })?;
    }
    if let Some(edit) = edit {
        store.save_edit(task, &edit)?;
    }
    match job_change {
        Some(JobChange::Stop(outcome)) => store.stop_job(task, &outcome)?,
        Some(JobChange::End(job, outcome)) => store.end_job(job, &outcome, tx.now())?,
        None => {}
    }
    if let Some(event) = event {
        tx.log(event)?;
    }
    if let Some(verdict) = user_verdict {
        save_user_verdict(tx, task, verdict)?;
    }
    if clears_judge_backoff {
        store.update(setting::JUDGE_BACKOFFS, |backoffs| {
            backoffs.tasks.remove(&task);
        })?;
    }
    for subtask in subtasks {
        store_transition(tx, subtask)?;
    }
    Ok(())
}

/// The verdict is saved with the task as it reads now, so that `eval` can put it to a judge later.
fn save_user_verdict(tx: &Tx, task: TaskKey, verdict: UserVerdict) -> Result<()> {
    let Some(entry) = tx.snapshot().board.get(task) else {
        return Ok(());
    };
    let choice = Choice {
        stale: verdict == UserVerdict::Stale,
        day: clock::day(tx.now()),
        id: entry.task.id.clone(),
        title: entry.task.title.clone(),
        notes: entry.task.notes.clone(),
        section: entry.task.section.to_vec(),
        opened: entry.opened,
    };
    Ok(tx.store().save_choice(task, &choice)?)
}

/// Logs an event about a task that changes nothing else.
pub fn log_about(
    tx: &Observed,
    index: TaskIx,
    kind: EventKind,
    message: impl Into<String>,
) -> Result<()> {
    let entry = &tx.snapshot().board[index];
    tx.log(Event::new(tx.now(), kind, message).about(entry.key, &entry.task.id))
}

/// Notes what the gate holds against each task in a plan of the snapshot, so that git can't take
/// that away.
pub fn remember_doubts(tx: &Tx, plan: &Plan) -> Result<()> {
    Ok(trust::remember_doubts(
        tx.store(),
        tx.observer().history(),
        tx.snapshot(),
        plan,
    )?)
}
