//! Finds the task that a user means.

use super::error::{NotFound, Refused};
use crate::{
    model::{Board, Digest, ProposalId, Run, RunId, Snapshot, TaskIx, text::composed},
    session::{Result, Session, require_every_list},
};

const REVISION_LENGTH: usize = 32;
const MOST_PLACES_SHOWN: usize = 5;

pub(super) enum Lookup {
    Found(TaskIx),
    /// No task has this name, which is given here trimmed and without its revision.
    Unknown(String),
}

/// Finds a task as [`on_board`] does, and refuses an unknown name. While a list that may hold the
/// task can't be read, the error names that list instead.
pub(super) fn task(session: &Session, name: &str) -> Result<TaskIx> {
    let id = match on_board(session.snapshot(), name)? {
        Lookup::Found(index) => return Ok(index),
        Lookup::Unknown(id) => id,
    };
    require_every_list(session)?;
    Err(match run(session, &id)? {
        Some(run) => Refused::IdOfRun {
            id,
            task: run.task_id,
        }
        .into(),
        None if id.parse::<ProposalId>().is_ok() => Refused::IdOfProposal { id }.into(),
        None if id.parse::<RunId>().is_ok() => NotFound::Run { id }.into(),
        None => NotFound::Task { id }.into(),
    })
}

/// Finds a task as [`task`] does, but also takes a run's id to mean that run's task. It is for
/// commands that only read.
pub(super) fn task_or_run(session: &Session, name: &str) -> Result<TaskIx> {
    let error = match task(session, name) {
        Ok(index) => return Ok(index),
        Err(error) => error,
    };
    let run = run(session, name)?.ok_or(error)?;
    let index = session.snapshot().board.index_of(run.task);
    Ok(index.ok_or(NotFound::Task { id: run.task_id })?)
}

pub(super) fn run(session: &Session, id: &str) -> Result<Option<Run>> {
    match id.parse() {
        Ok(run) => Ok(session.store().run(run)?),
        Err(()) => Ok(None),
    }
}

/// Finds the task with this id, or at this `FILE:LINE`. An open task is preferred to a closed one.
///
/// `ID@REVISION` names a task only while it has that revision, so that no one acts on words that
/// they have not seen.
pub(super) fn on_board(snapshot: &Snapshot, name: &str) -> Result<Lookup> {
    let board = &snapshot.board;
    let (name, revision) = match split_revision(name) {
        Some((name, revision)) => (name, Some(revision)),
        None => (name, None),
    };
    let id = composed(name.trim()).into_owned();
    let mut found = board.named(&id).to_vec();
    found.extend(at_place(board, &id));
    if found.is_empty() {
        return Ok(Lookup::Unknown(id));
    }
    if let Some(revision) = revision {
        found.retain(|&index| board[index].task.revision == revision);
        if found.is_empty() {
            return Err(Refused::TaskEdited { id }.into());
        }
    }
    let is_open = |&index: &TaskIx| !snapshot.status(&board[index]).is_closed();
    if found.iter().any(is_open) {
        found.retain(is_open);
    }
    if let [index] = found[..] {
        return Ok(Lookup::Found(index));
    }
    let places: Vec<_> = found
        .iter()
        .take(MOST_PLACES_SHOWN)
        .map(|&index| format!("{}:{}", board[index].task.file, board[index].task.line))
        .collect();
    Err(Refused::AmbiguousId {
        id,
        count: found.len(),
        places: places.join(", "),
    }
    .into())
}

/// Splits `ID@REVISION`, if the name has that form.
fn split_revision(name: &str) -> Option<(&str, Digest)> {
    let (id, revision) = name.rsplit_once('@')?;
    if revision.len() != REVISION_LENGTH {
        return None;
    }
    Some((id, Digest::try_from(revision.to_owned()).ok()?))
}

/// The task at `FILE:LINE`, if the name has that form.
fn at_place(board: &Board, name: &str) -> Option<TaskIx> {
    let (file, line) = name.rsplit_once(':')?;
    let line: u32 = line.parse().ok()?;
    board.indices().find(|&index| {
        let task = &board[index].task;
        *task.file == *file && task.line == line
    })
}
