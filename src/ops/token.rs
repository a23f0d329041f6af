//! Tokens, by which a command is refused when its task is no longer as the person saw it.

use super::{error::Refused, rows::row};
use crate::{
    alerts::approval_id,
    execute,
    model::{Digest, TaskKey},
    plan::Row,
    session::{Result, Session},
};

/// A digest of all that a person considers before acting on a task. It leaves out what changes by
/// itself and decides nothing, such as the task's line, its place in the queue or the progress of
/// its job.
pub(super) fn of(session: &Session, row: &Row) -> Result<Digest> {
    let snapshot = session.snapshot();
    let entry = &snapshot.board[row.task];
    let state = snapshot.task_state(entry.key);
    let status = snapshot.status(entry);
    let live_job = snapshot.jobs.get(&entry.key).map(|job| job.id);
    // A second question or failure may read just like the first, but it comes from another run.
    let last_run = if live_job.is_none() && state.last_job().is_some() {
        session
            .store()
            .recent_runs(Some(entry.key), 1)?
            .pop()
            .map(|run| run.id)
    } else {
        None
    };
    let finding = &row.assessment.finding;
    let doubt = (finding.verdict.is_adverse() && !status.is_closed()).then(|| {
        let cited: Vec<_> = finding
            .evidence
            .iter()
            .map(|evidence| evidence.revision.to_string())
            .collect();
        (finding.verdict, cited)
    });
    let closed_at = state.close_info().map(|close_info| close_info.at);
    Ok(Digest::of([
        format!("{:?} {} {status:?}", entry.key, entry.revision_in_context()),
        format!("{live_job:?} {last_run:?} {doubt:?}"),
        format!(
            "{closed_at:?} {:?} {}",
            state.released(),
            state.requested().is_some()
        ),
        approval_id(snapshot, session.policy(), row)
            .map(String::from)
            .unwrap_or_default(),
        tip_by_hand(session, entry.key).unwrap_or_default(),
    ]))
}

/// Where a task's unmerged branch is, if someone has moved it since its job left it.
pub(super) fn tip_by_hand(session: &Session, task: TaskKey) -> Option<String> {
    let snapshot = session.snapshot();
    let work = snapshot.queued_work(snapshot.board.get(task)?)?;
    let repository = execute::repository_of(session, &snapshot.queue_id_of(work)?).ok()?;
    let tip = repository.recent_tip(&work.branch.name)?;
    (tip != work.branch.head).then_some(tip)
}

/// One token for several tasks, which changes if any of them does, or if one joins or leaves.
pub(super) fn of_batch(session: &Session, rows: &[&Row]) -> Result<Digest> {
    let tokens = rows
        .iter()
        .map(|row| of(session, row))
        .collect::<Result<Vec<_>>>()?;
    Ok(Digest::of(tokens.into_iter().map(Digest::to_bytes)))
}

/// Refuses if a token is given and the task no longer has it.
pub(super) fn require_unchanged(
    session: &Session,
    task: TaskKey,
    seen: Option<&str>,
) -> Result<()> {
    let Some(seen) = seen else { return Ok(()) };
    let Some(index) = session.snapshot().board.index_of(task) else {
        return Err(Refused::TaskGone.into());
    };
    let id = &session.snapshot().board[index].task.id;
    require_same(id, of(session, &row(session, index))?, seen)
}

pub(super) fn require_same(what: &str, current: Digest, seen: &str) -> Result<()> {
    if current.to_string() != seen {
        return Err(Refused::StaleToken { what: what.into() }.into());
    }
    Ok(())
}
