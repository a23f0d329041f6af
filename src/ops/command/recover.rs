//! Lets a job that has ended go on from where it stood, so that no finished step is repeated.

use super::{Done, run_task_command};
use crate::{
    flow::Remedy,
    model::{EventKind, Snapshot, Task, TaskIx, UserReply},
    ops::{Invalid, Refused},
    session::{Observed, Result, Session, lifecycle, log_about, store_transition},
};

/// This many bytes are far more than an answer needs, and still fit in any prompt.
const LONGEST_ANSWER: usize = 20_000;

/// Takes the next action for a task's failure, with a fresh budget of attempts.
pub fn recover(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        let remedy = remedy(tx, index, id)?;
        if !remedy.is_recovery() {
            return Err(Refused::NeedsAnswer { id: id.into() }.into());
        }
        log_about(tx, index, EventKind::Command, "asked to recover")?;
        reopen(tx, index, UserReply::default())?;
        Ok(format!(
            "{id} is tried again: autopilot {}",
            remedy.description()
        ))
    })
}

/// Answers a worker's or a judge's question, or lets a failed job go on with advice. The words reach the next
/// prompt unchanged.
pub fn answer(session: &mut Session, id: &str, text: &str, seen: Option<&str>) -> Result<Done> {
    if text.trim().is_empty() || text.len() > LONGEST_ANSWER {
        let most = LONGEST_ANSWER;
        return Err(Invalid::AnswerLength { most }.into());
    }
    run_task_command(session, id, seen, |tx, index, id| {
        if let Some(question) = tx.gate().open_question(index) {
            store_transition(tx, lifecycle(tx).keep_answer(index, None, question, text))?;
            return Ok(format!("{id} may start, with your answer in its prompt"));
        }
        // An answer suits every remedy, so this only refuses a task that needs none.
        remedy(tx, index, id)?;
        let reply = UserReply {
            text: text.trim().to_owned(),
        };
        let task = tx.snapshot().board[index].key;
        let last_job = tx.snapshot().task_state(task).last_job();
        let question = last_job
            .map(|job| job.outcome.cause.clone())
            .unwrap_or_default();
        reopen(tx, index, reply)?;
        let job = tx.store().live_job_of(task)?;
        store_transition(tx, lifecycle(tx).keep_answer(index, job, &question, text))?;
        Ok(format!("{id} goes on, with your answer in its next prompt"))
    })
}

/// What the task's last job needs in order to go on. It refuses a task that has no such job.
fn remedy(session: &Session, index: TaskIx, id: &str) -> Result<Remedy> {
    let remedy = lifecycle(session).remedy(index);
    remedy.ok_or_else(|| Refused::NothingToRecover { id: id.into() }.into())
}

/// Makes the task's last job live again, with the user's reply stored on its last run.
fn reopen(tx: &mut Observed, index: TaskIx, reply: UserReply) -> Result<()> {
    let snapshot = tx.snapshot();
    let entry = &snapshot.board[index];
    let id = entry.task.id.clone();
    require_free_target(snapshot, &entry.task)?;
    let Some(last_run) = tx.store().runs_of_last_job(entry.key)?.pop() else {
        return Err(Refused::JobTooOld { id }.into());
    };
    tx.store().reopen_job(&last_run, &reply, tx.now())?;
    let jobs = tx.store().live_jobs()?;
    let job = jobs.get(&entry.key);
    if let Err(cause) = tx.policy().flow_of(&snapshot.board, entry, job) {
        return Err(Refused::FlowGone { id, cause }.into());
    }
    tx.reload_jobs()?;
    store_transition(tx, lifecycle(tx).resume_job(index))
}

/// Refuses if another task has a job on the same `target:`.
fn require_free_target(snapshot: &Snapshot, task: &Task) -> Result<()> {
    let target = &task.attributes.target;
    if target.is_none() {
        return Ok(());
    }
    let with_jobs = snapshot
        .jobs
        .keys()
        .filter_map(|&key| snapshot.board.get(key));
    for entry in with_jobs {
        if entry.task.attributes.target == *target {
            let other = entry.task.id.clone();
            return Err(Refused::TargetBusy { other }.into());
        }
    }
    Ok(())
}
