//! Stops a job, or gives up a run whose node can't be reached.

use super::run_command;
use crate::{
    execute,
    model::{Event, EventKind, Exit, Job},
    node::Folder,
    ops::{Done, Refused, find, token},
    plan::Transition,
    session::{Result, Session, store_transition, wake_daemon},
    store::setting,
};

/// Stops the job of the task or run with this id. The task then waits for a person.
pub fn cancel(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    let mut stopped = None;
    let mut done = run_command(session, |tx| {
        let job = find_job(tx, id)?.clone();
        token::require_unchanged(tx, job.task, seen)?;
        store_transition(tx, Transition::cancel_job(job.task))?;
        tx.log(
            Event::new(tx.now(), EventKind::Command, "asked to stop").about(job.task, &job.task_id),
        )?;
        let message = format!("{} is being stopped", job.task_id);
        stopped = Some(job);
        Ok((message, Vec::new()))
    })?;
    // The job names its task even when that has no place on the board.
    if let Some(job) = stopped {
        done.tasks = vec![job.task_id];
        done.keys = vec![job.task];
    }
    Ok(done)
}

/// Finds the live job that has a run with this id, or whose task has it.
fn find_job<'a>(session: &'a Session, id: &str) -> Result<&'a Job> {
    let snapshot = session.snapshot();
    let has_run = |job: &&Job| job.runs.iter().any(|run| run.id.to_string() == id);
    if let Some(job) = snapshot.jobs.values().find(has_run) {
        return Ok(job);
    }
    match find::task(session, id) {
        Ok(index) => {
            let entry = &snapshot.board[index];
            if let Some(job) = snapshot.jobs.get(&entry.key) {
                return Ok(job);
            }
            let next_step = if entry.archived || snapshot.status(entry).is_closed() {
                format!("it is closed, and `autopilot why {id}` says how it ended")
            } else {
                format!("`autopilot close {id}` drops a task")
            };
            let id = id.to_owned();
            Err(Refused::NotRunning { id, next_step }.into())
        }
        // A job can be stopped also when its task has left the list, or the list can't be read.
        Err(error) => {
            let has_task_id = |job: &&Job| job.task_id.eq_ignore_ascii_case(id);
            snapshot.jobs.values().find(has_task_id).ok_or(error)
        }
    }
}

/// Takes a person's word that a run on another machine is over. Its task then waits for them.
pub fn abandon(session: &mut Session, id: &str) -> Result<Done> {
    let run = session.write(|tx| {
        let run = find::run(tx, id)?;
        let not_live = || Refused::RunNotLive { id: id.into() };
        let run = run.filter(|run| run.end.is_none()).ok_or_else(not_live)?;
        let contact = tx.store().get(setting::CONTACTS)?.remove(&run.node);
        if contact.is_none_or(|contact| contact.is_reachable()) {
            return Err(Refused::NodeReachable {
                node: run.node,
                id: id.into(),
            }
            .into());
        }
        store_transition(tx, Transition::abandon_run(&run, id))?;
        let artifacts = Folder::of(&tx.paths().runs(), run.id).give_up(Exit::Cancelled);
        execute::record_end(tx, run.id, &artifacts)?;
        Ok(run)
    })?;
    wake_daemon(session.paths());
    // The caller looks for the job in the snapshot, so that is brought up to date.
    session.observe_and_write(|_| Ok(()))?;
    Ok(Done {
        message: format!("{id} is given up"),
        tasks: vec![run.task_id],
        keys: vec![run.task],
        written: true,
    })
}
