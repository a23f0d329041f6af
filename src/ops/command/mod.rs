//! The operations that change a workspace.
//!
//! This file has those by which a person overrules the gate, closes or starts a task, and pauses.

pub mod add;
pub mod approve;
pub mod cancel;
pub mod claim;
pub mod decide;
pub mod recover;
pub mod report;
pub mod token;
pub mod trust;
mod validate;

use serde::Serialize;

use super::{
    find,
    query::{verdicts::closed_tasks, why::row},
};
use crate::{
    execute,
    model::{
        Action, DecidedBy, Event, EventKind, Finding, JobOutcome, JobOutcomeKind, Status, TaskIx,
        TaskKey, Verdict, owned_by, text::counted,
    },
    session::{
        Error, Observed, Result, Session, clear_judge_backoff, flush_edits, log_about, mark,
        recover_files, wake_daemon, withdraw,
    },
    store::setting,
};

/// What a command did.
#[derive(Debug, Serialize)]
pub struct Done {
    pub message: String,
    /// The ids of the tasks that it changed.
    pub tasks: Vec<String>,
    /// False if a busy or unwritable file has yet to show it. The next pass writes it.
    pub written: bool,
    #[serde(skip)]
    pub keys: Vec<TaskKey>,
}

/// Commits a change to some tasks, writes it to their files and wakes the daemon.
pub(super) fn run_command(
    session: &mut Session,
    change: impl FnOnce(&mut Observed) -> Result<(String, Vec<TaskIx>)>,
) -> Result<Done> {
    recover_files(session)?;
    let (message, changed) = session.observe_and_write(change)?;
    let (tasks, keys) = changed
        .iter()
        .map(|&at| &session.snapshot().board[at])
        .map(|entry| (entry.task.id.clone(), entry.key))
        .unzip();
    wake_daemon(session.paths());
    Ok(Done {
        message,
        tasks,
        keys,
        written: flush_edits(session)?,
    })
}

/// The same for one task. The message ends with what is still in its way, since nothing else will say so.
///
/// With `seen`, a token from the inbox or the list of tasks, it refuses if the task has changed since.
pub(super) fn run_task_command(
    session: &mut Session,
    name: &str,
    seen: Option<&str>,
    change: impl FnOnce(&mut Observed, TaskIx, &str) -> Result<String>,
) -> Result<Done> {
    let mut done = run_command(session, |tx| {
        let index = find::task(tx, name)?;
        let entry = tx.snapshot().board[index].clone();
        token::require_unchanged(tx, entry.key, seen)?;
        if entry.archived {
            return refuse(format!(
                "{} is in the archive {}; move it back to a task file first",
                entry.task.id, entry.task.file
            ));
        }
        Ok((change(tx, index, &entry.task.id)?, vec![index]))
    })?;
    done.message.extend(
        session
            .snapshot()
            .board
            .index_of(done.keys[0])
            .and_then(|index| obstacle(session, index)),
    );
    Ok(done)
}

/// Absent if the task has ended, is running, or lacks only a slot or the judge's word.
fn obstacle(session: &Session, index: TaskIx) -> Option<String> {
    let job = session
        .snapshot()
        .jobs
        .get(&session.snapshot().board[index].key);
    if is_closed(session, index)
        || job.is_some_and(|job| job.stop.is_some() || job.live_runs().next().is_some())
    {
        return None;
    }
    let row = row(session, index);
    let state = match row.action {
        _ if row.assessment.awaits_judge && row.reason == row.assessment.finding.reason => {
            return None;
        }
        Action::Dispatch | Action::Close => return None,
        Action::Hold => "is held",
        Action::Wait => "waits",
        Action::Skip => "is skipped",
    };
    Some(format!(". For now it {state}: {}", row.reason))
}

pub(super) fn refuse<T>(why: String) -> Result<T> {
    Err(Error::Refused(why))
}

fn is_closed(session: &Session, index: TaskIx) -> bool {
    session
        .snapshot()
        .status(&session.snapshot().board[index])
        .is_closed()
}

/// Overrules the gate on a task, and reopens it if it has ended.
pub fn keep(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        let (entry, state) = (
            &tx.snapshot().board[index],
            tx.snapshot().task_state(tx.snapshot().board[index].key),
        );
        if is_closed(tx, index) && state.close_info.is_none() && entry.task.our_note.is_none() {
            return refuse(format!(
                "the gate did not close {id}; to have it run again, untick it and then `keep` it"
            ));
        }
        let awaits_reply = tx.snapshot().awaits_reply(entry);
        let doubt = Some(row(tx, index).assessment.finding)
            .filter(|it| awaits_reply && it.verdict.is_adverse());
        let how = if is_closed(tx, index) || (awaits_reply && doubt.is_none()) {
            "reopened"
        } else {
            "kept"
        };
        let has_overruled = match doubt {
            Some(doubt) => overrule_in_place(tx, index, &doubt).map(|()| true)?,
            None if tx.snapshot().unmerged(entry).is_some() => {
                return refuse(format!(
                    "nothing speaks against {id}, whose work waits for you in `autopilot inbox`"
                ));
            }
            None => execute::keep(tx, index)?,
        };
        Ok(format!(
            "{id} is {how}{}",
            if has_overruled {
                "; only new evidence can close it"
            } else {
                ""
            }
        ))
    })
}

/// Leaves the task waiting as it was, since reopening it would do its job again.
fn overrule_in_place(tx: &Observed, index: TaskIx, doubt: &Finding) -> Result<()> {
    execute::overrule(tx, index, doubt)?;
    log_about(tx, index, EventKind::Kept, "kept, until new evidence comes")
}

/// Undoes the latest batch of closes that the gate made.
pub fn keep_batch(session: &mut Session) -> Result<Done> {
    run_command(session, |tx| {
        let mut by_gate = closed_tasks(tx.snapshot());
        by_gate.retain(|(_, it)| {
            !matches!(
                it.finding.source,
                DecidedBy::Person | DecidedBy::Worker | DecidedBy::Parent
            )
        });
        let Some(latest) = by_gate.first().map(|(_, close_info)| close_info.at) else {
            return refuse("the gate has closed no task that is still in a list".into());
        };
        let batch: Vec<_> = by_gate
            .iter()
            .filter(|(_, it)| it.at == latest)
            .map(|&(index, _)| index)
            .collect();
        batch
            .iter()
            .try_for_each(|&index| execute::keep(tx, index).map(drop))?;
        Ok((format!("reopened {}", counted(batch.len(), "task")), batch))
    })
}

/// Closes a task: on the gate's finding if there is one, else on the user's word.
pub fn close(
    session: &mut Session,
    id: &str,
    reason: Option<&str>,
    seen: Option<&str>,
) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        if is_closed(tx, index) {
            return refuse(format!("{id} is closed already"));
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

/// Puts a task first in line with a fresh attempt budget. It still has to pass the gate.
pub fn dispatch(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    run_task_command(session, id, seen, |tx, index, id| {
        let (entry, now) = (&tx.snapshot().board[index], tx.now());
        if is_closed(tx, index) {
            return refuse(format!("{id} is closed; `autopilot keep {id}` reopens it"));
        }
        let job = tx.snapshot().jobs.get(&entry.key);
        if let Some(other_owner) = tx.snapshot().other_owner(entry).filter(|_| job.is_none()) {
            return refuse(format!("{id}: {}", owned_by(other_owner)));
        }
        if let Some(job) = job {
            if job.live_runs().next().is_some() {
                return refuse(format!(
                    "{id} is running already; `autopilot cancel {id}` stops it"
                ));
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

pub fn pause(session: &mut Session) -> Result<Done> {
    set_paused(
        session,
        true,
        "paused: nothing starts until `autopilot resume`; what is running goes on",
    )
}

pub fn resume(session: &mut Session) -> Result<Done> {
    set_paused(session, false, "resumed")
}

/// This reads no task file, so that nothing wrong with one can stand in the way of a pause.
fn set_paused(session: &mut Session, paused: bool, message: &str) -> Result<Done> {
    session.write(|tx| {
        if !paused {
            execute::end_cooldowns(tx, |_| true)?;
        }
        if tx.store().get(setting::PAUSED)?.is_some() != paused {
            tx.store()
                .set(setting::PAUSED, &paused.then_some(tx.now()))?;
            tx.log(Event::new(
                tx.now(),
                EventKind::Command,
                if paused { "paused" } else { "resumed" },
            ))?;
        }
        Ok(())
    })?;
    wake_daemon(session.paths());
    Ok(Done {
        message: message.into(),
        tasks: Vec::new(),
        keys: Vec::new(),
        written: true,
    })
}
