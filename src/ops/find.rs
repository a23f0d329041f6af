//! Finds the task that a user means.

use super::error::{NotFound, Refused};
use crate::{
    model::{Digest, Run, RunId, Snapshot, TaskIx, text::composed},
    session::{Result, Session, require_every_list},
};

pub(super) enum Lookup {
    Found(TaskIx),
    /// No task has this name, which is given here trimmed and without its revision.
    Unknown(String),
}

/// As [`on_board`], but an id is not called unknown while a list that may hold it can't be read.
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
        None if id.parse::<RunId>().is_ok() => NotFound::Run { id }.into(),
        None => NotFound::Task { id }.into(),
    })
}

/// The same, for commands that only look, to which a run's id stands for its task.
pub(super) fn task_or_run(session: &Session, name: &str) -> Result<TaskIx> {
    task(session, name).or_else(|error| match run(session, name)? {
        Some(run) => session
            .snapshot()
            .board
            .index_of(run.task)
            .ok_or(NotFound::Task { id: run.task_id }.into()),
        None => Err(error),
    })
}

pub(super) fn run(session: &Session, id: &str) -> Result<Option<Run>> {
    Ok(id
        .parse()
        .ok()
        .map(|run| session.store().run(run))
        .transpose()?
        .flatten())
}

/// The place on the board of the task with this id, or at this `FILE:LINE`. An unfinished task goes before a closed one.
///
/// `ID@REVISION` names a task only while it reads as it did then, so that no one rules on words they have not seen.
pub(super) fn on_board(snapshot: &Snapshot, name: &str) -> Result<Lookup> {
    let pinned = name
        .rsplit_once('@')
        .filter(|(_, revision)| revision.len() == 32);
    let pinned = pinned
        .and_then(|(name, revision)| Some((name, Digest::try_from(revision.to_owned()).ok()?)));
    let (board, name) = (
        &snapshot.board,
        composed(pinned.map_or(name, |(name, _)| name).trim()),
    );
    let mut found = board.named(&name).to_vec();
    if let Some((file, Ok(line))) = name
        .rsplit_once(':')
        .map(|(file, line)| (file, line.parse::<u32>()))
    {
        found.extend(
            board
                .entries()
                .iter()
                .position(|entry| *entry.task.file == *file && entry.task.line == line)
                .map(TaskIx),
        );
    }
    if let Some((_, revision)) = pinned.filter(|_| !found.is_empty()) {
        found.retain(|&at| board[at].task.revision == revision);
        if found.is_empty() {
            return Err(Refused::TaskEdited {
                id: name.into_owned(),
            }
            .into());
        }
    }
    if found
        .iter()
        .any(|&at| !snapshot.status(&board[at]).is_closed())
    {
        found.retain(|&at| !snapshot.status(&board[at]).is_closed());
    }
    match found[..] {
        [] => Ok(Lookup::Unknown(name.into_owned())),
        [index] => Ok(Lookup::Found(index)),
        _ => {
            let places: Vec<_> = found
                .iter()
                .take(5)
                .map(|&at| format!("{}:{}", board[at].task.file, board[at].task.line))
                .collect();
            Err(Refused::AmbiguousId {
                id: name.into_owned(),
                count: found.len(),
                places: places.join(", "),
            }
            .into())
        }
    }
}
