//! Lets a job that has ended go on from where it stood, so that no finished step is repeated.

use super::{Done, run_task_command};
use crate::{
    flow::Remedy,
    model::{EventKind, JobOutcomeKind, TaskIx, UserReply},
    ops::{Invalid, Refused},
    session::{Observed, Result, Session, lifecycle, log_about, store_transition},
};

/// Far more than an answer needs, and little enough for any prompt.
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
        Ok(format!("{id} goes on: autopilot {}", remedy.description()))
    })
}

/// Answers a worker's question, or lets a failed job go on with advice. The words reach the next prompt unchanged.
pub fn answer(session: &mut Session, id: &str, text: &str, seen: Option<&str>) -> Result<Done> {
    if text.trim().is_empty() || text.len() > LONGEST_ANSWER {
        return Err(Invalid::AnswerLength {
            most: LONGEST_ANSWER,
        }
        .into());
    }
    run_task_command(session, id, seen, |tx, index, id| {
        remedy(tx, index, id)?;
        reopen(
            tx,
            index,
            UserReply {
                text: text.trim().to_owned(),
            },
        )?;
        log_about(tx, index, EventKind::Command, format!("answered: {text}"))?;
        Ok(format!("{id} goes on, with your answer in its next prompt"))
    })
}

/// What the task's last job needs in order to go on.
fn remedy(session: &Session, index: TaskIx, id: &str) -> Result<Remedy> {
    let (snapshot, entry) = (session.snapshot(), &session.snapshot().board[index]);
    let has_ended = !snapshot.jobs.contains_key(&entry.key) && !snapshot.status(entry).is_closed();
    let outcome = snapshot
        .task_state(entry.key)
        .last_job()
        .map(|job| &job.outcome)
        .filter(|_| has_ended);
    match outcome.map(|outcome| (outcome.kind, outcome.code)) {
        Some((JobOutcomeKind::NeedsInput, _)) => Ok(Remedy::AskPerson),
        Some((JobOutcomeKind::Failed | JobOutcomeKind::Cancelled, code)) => {
            Ok(code.map_or(Remedy::Rerun, Remedy::of))
        }
        _ => Err(Refused::NothingToRecover { id: id.into() }.into()),
    }
}

fn reopen(tx: &mut Observed, index: TaskIx, reply: UserReply) -> Result<()> {
    let (snapshot, entry) = (tx.snapshot(), &tx.snapshot().board[index]);
    let task = &entry.task;
    let mut running = snapshot
        .jobs
        .keys()
        .filter_map(|&key| snapshot.board.get(key));
    if let Some(other_owner) = running.find(|other| {
        task.attributes.target.is_some() && other.task.attributes.target == task.attributes.target
    }) {
        return Err(Refused::TargetBusy {
            other: other_owner.task.id.clone(),
        }
        .into());
    }
    let Some(last) = tx.store().runs_of_last_job(entry.key)?.pop() else {
        return Err(Refused::JobTooOld {
            id: task.id.clone(),
        }
        .into());
    };
    tx.store().reopen_job(&last, &reply, tx.now())?;
    if let Err(cause) = tx.policy().flow_of(
        &snapshot.board,
        entry,
        tx.store().live_jobs()?.get(&entry.key),
    ) {
        return Err(Refused::FlowGone {
            id: task.id.clone(),
            cause,
        }
        .into());
    }
    tx.reload_jobs()?;
    store_transition(tx, lifecycle(tx).resume_job(index))
}
