//! What the holder of a claim can do: report on it, or renew it.

use crate::{
    clock, execute, flow,
    model::{FailureCode, Run, RunOutcome},
    node::Folder,
    ops::{Done, Invalid, NotFound, Refused, find},
    plan::Effect,
    session::{
        Error, Observed, PlannerState, Result, Session, flush_edits, lifecycle, recover_files,
        store_transition, wake_daemon,
    },
};

/// Ends a claimed run with `result`, which is what a worker would write to its result file.
///
/// A report that comes after the lease has run out is accepted, unless the task has been closed or
/// given out again.
pub fn report_run(
    session: &mut Session,
    id: &str,
    node: Option<&str>,
    result: &str,
) -> Result<Done> {
    recover_files(session)?;
    let run = session.observe_and_write(|tx| {
        let (run, folder) = claimed_run(tx, id, node)?;
        ensure_live(tx, &run)?;
        let artifacts = folder
            .finish_lease(result)
            .map_err(Error::io(folder.path()))?;
        let outcome = flow::interpret(run.kind, artifacts.clone()).outcome;
        if let RunOutcome::Failed(failure) = outcome
            && failure.code == FailureCode::BadResult
        {
            let cause = failure.message;
            return Err(Invalid::BadResult { cause }.into());
        }
        execute::record_end(tx, run.id, &artifacts)?;
        // If this run ends its job, the job is finished now, since there may be no daemon to do it.
        tx.observe()?;
        let mut effects = tx.plan(&PlannerState::default()).effects;
        effects.retain(|effect| matches!(effect, Effect::Finish { task, .. } if *task == run.task));
        execute::commit(tx, &effects)?;
        Ok(run)
    })?;
    let message = format!("the report on {} is recorded", run.task_id);
    done(session, message, run)
}

/// Gives a claim its node's whole `timeout` again, from now.
pub fn renew(session: &mut Session, id: &str, node: Option<&str>) -> Result<Done> {
    let (run, until) = session.observe_and_write(|tx| {
        let (run, folder) = claimed_run(tx, id, node)?;
        ensure_live(tx, &run)?;
        let node = tx.config().node(&run.node);
        let gone = || Refused::NodeGone {
            node: run.node.clone(),
        };
        let until = tx.now() + node.ok_or_else(gone)?.timeout;
        folder
            .extend_lease(until)
            .map_err(Error::io(folder.path()))?;
        Ok((run, until))
    })?;
    let until = clock::local(until).format("%Y-%m-%d %H:%M:%S");
    let message = format!("{} is yours until {until}", run.task_id);
    done(session, message, run)
}

fn done(session: &mut Session, message: String, run: Run) -> Result<Done> {
    wake_daemon(session.paths());
    Ok(Done {
        message,
        tasks: vec![run.task_id],
        keys: vec![run.task],
        written: flush_edits(session)?,
    })
}

/// Finds a run that was claimed, and checks that it was claimed on `node` if that is given.
fn claimed_run(session: &Session, id: &str, node: Option<&str>) -> Result<(Run, Folder)> {
    let id = id.to_owned();
    let Some(run) = find::run(session, &id)? else {
        return Err(NotFound::Run { id }.into());
    };
    let folder = Folder::of(&session.paths().runs(), run.id);
    if folder.lease().is_none() {
        return Err(Refused::NotClaimed { id }.into());
    }
    if let Some(given) = node
        && given != run.node
    {
        let node = run.node;
        let given = given.to_owned();
        return Err(Refused::WrongNode { id, node, given }.into());
    }
    Ok((run, folder))
}

/// Refuses unless the run is live, or its lease has run out and it can be revived.
fn ensure_live(tx: &Observed, claimed: &Run) -> Result<()> {
    let run = claimed.id;
    let task = claimed.task_id.clone();
    let refusal = match claimed.outcome() {
        None => {
            let job = tx.snapshot().jobs.get(&claimed.task);
            let Some(stop) = job.and_then(|job| job.stop.as_ref()) else {
                return Ok(());
            };
            let cause = stop.cause.clone();
            Refused::ClaimStopping { run, task, cause }
        }
        Some(RunOutcome::Failed(failure)) if failure.code == FailureCode::Lost => {
            return revive(tx, claimed);
        }
        Some(RunOutcome::Cancelled) => Refused::ClaimStopped { run, task },
        Some(_) => Refused::AlreadyReported { run, task },
    };
    Err(refusal.into())
}

/// Makes a run whose lease ran out live again, if nothing has happened to its task since.
fn revive(tx: &Observed, expired: &Run) -> Result<()> {
    let run = expired.id;
    let task = expired.task_id.clone();
    let latest = tx.store().recent_runs(Some(expired.task), 1)?.pop();
    if let Some(later) = latest.map(|latest| latest.id)
        && later != run
    {
        return Err(Refused::ClaimReassigned { run, task, later }.into());
    }
    let snapshot = tx.snapshot();
    let entry = snapshot.board.get(expired.task);
    let Some(entry) = entry.filter(|entry| !snapshot.status(entry).is_closed()) else {
        return Err(Refused::ClaimedTaskClosed { run, task }.into());
    };
    tx.store().revive_run(expired)?;
    store_transition(tx, lifecycle(tx).revive_run(entry))
}
