//! What the holder of a claim can do: report on it, or renew it.

use crate::{
    clock, execute, flow,
    model::{FailureCode, Run, RunOutcome, Status},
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
/// A report that comes after the lease has run out is accepted, unless the task has been closed or given out again.
pub fn report_run(
    session: &mut Session,
    id: &str,
    node: Option<&str>,
    result: &str,
) -> Result<Done> {
    recover_files(session)?;
    let run = session.observe_and_write(|tx| {
        let (run, folder) = claimed(tx, id, node)?;
        hold(tx, &run)?;
        let artifacts = folder
            .finish_lease(result)
            .map_err(Error::io(folder.path()))?;
        match flow::interpret(run.kind, artifacts.clone()).outcome {
            RunOutcome::Failed(failure) if failure.code == FailureCode::BadResult => {
                return Err(Invalid::BadResult {
                    cause: failure.message,
                }
                .into());
            }
            _ => execute::record_end(tx, run.id, &artifacts)?,
        }
        tx.observe()?;
        let mut effects = tx.plan(&PlannerState::default()).effects;
        effects.retain(|effect| matches!(effect, Effect::Finish { task, .. } if *task == run.task));
        execute::commit(tx, &effects).map(|_| run)
    })?;
    done(
        session,
        format!("the report on {} is recorded", run.task_id),
        run,
    )
}

/// Gives a claim its node's whole `timeout` again, from now.
pub fn renew(session: &mut Session, id: &str, node: Option<&str>) -> Result<Done> {
    let (run, until) = session.observe_and_write(|tx| {
        let (run, folder) = claimed(tx, id, node)?;
        hold(tx, &run)?;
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
    done(
        session,
        format!(
            "{} is yours until {}",
            run.task_id,
            clock::local(until).format("%Y-%m-%d %H:%M:%S")
        ),
        run,
    )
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

fn claimed(session: &Session, id: &str, node: Option<&str>) -> Result<(Run, Folder)> {
    let run = find::run(session, id)?.ok_or_else(|| NotFound::Run { id: id.into() })?;
    let folder = Folder::of(&session.paths().runs(), run.id);
    match node {
        _ if folder.lease().is_none() => Err(Refused::NotClaimed {
            id: id.into(),
            node: run.node,
        }
        .into()),
        Some(node) if node != run.node => Err(Refused::WrongNode {
            id: id.into(),
            node: run.node,
            given: node.into(),
        }
        .into()),
        _ => Ok((run, folder)),
    }
}

/// Sees to it that the run is live, reviving one whose lease ran out if nothing has happened to its task since.
fn hold(tx: &Observed, run: &Run) -> Result<()> {
    let snapshot = tx.snapshot();
    match (
        run.outcome(),
        snapshot
            .jobs
            .get(&run.task)
            .and_then(|job| job.stop.as_ref()),
    ) {
        (None, None) => return Ok(()),
        (None, Some(stop)) => {
            return Err(Refused::ClaimStopping {
                run: run.id,
                task: run.task_id.clone(),
                cause: stop.cause.clone(),
            }
            .into());
        }
        (Some(RunOutcome::Failed(failure)), _) if failure.code == FailureCode::Lost => {}
        (Some(RunOutcome::Cancelled), _) => {
            return Err(Refused::ClaimStopped {
                run: run.id,
                task: run.task_id.clone(),
            }
            .into());
        }
        (Some(_), _) => {
            return Err(Refused::AlreadyReported {
                run: run.id,
                task: run.task_id.clone(),
            }
            .into());
        }
    }
    if let Some(later) = tx
        .store()
        .recent_runs(Some(run.task), 1)?
        .pop()
        .filter(|later| later.id != run.id)
    {
        return Err(Refused::ClaimReassigned {
            run: run.id,
            task: run.task_id.clone(),
            later: later.id,
        }
        .into());
    }
    let open = snapshot
        .board
        .index_of(run.task)
        .filter(|&at| !snapshot.status(&snapshot.board[at]).is_closed());
    let Some(index) = open else {
        return Err(Refused::ClaimedTaskClosed {
            run: run.id,
            task: run.task_id.clone(),
        }
        .into());
    };
    tx.store().revive_run(run)?;
    store_transition(
        tx,
        lifecycle(tx).mark(&snapshot.board[index], Status::InProgress),
    )
}
