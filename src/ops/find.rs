//! Finds the task that a user means.

use crate::{
    model::{Digest, Run, RunId, Snapshot, TaskIx, text::composed},
    session::{Error, Result, Session, require_every_list},
};

/// As [`on_board`], but an id is not called unknown while a list that may hold it can't be read.
pub(super) fn task(session: &Session, name: &str) -> Result<TaskIx> {
    match on_board(session.snapshot(), name) {
        Err(Error::UnknownId(id)) => {
            require_every_list(session)?;
            Err(match run(session, &id)? {
                Some(run) => Error::Refused(format!(
                    "{id} is a run of {}; give the task's id",
                    run.task_id
                )),
                None if id.parse::<RunId>().is_ok() => Error::UnknownRun(id),
                None => Error::UnknownId(id),
            })
        }
        found => found,
    }
}

/// The same, for commands that only look, to which a run's id stands for its task.
pub(super) fn task_or_run(session: &Session, name: &str) -> Result<TaskIx> {
    task(session, name).or_else(|error| match run(session, name)? {
        Some(run) => session
            .snapshot()
            .board
            .index_of(run.task)
            .ok_or(Error::UnknownId(run.task_id)),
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
pub(super) fn on_board(snapshot: &Snapshot, name: &str) -> Result<TaskIx> {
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
            return Err(Error::Refused(format!(
                "{name} has been edited since you saw it; read it again first"
            )));
        }
    }
    if found
        .iter()
        .any(|&at| !snapshot.status(&board[at]).is_closed())
    {
        found.retain(|&at| !snapshot.status(&board[at]).is_closed());
    }
    match found[..] {
        [] => Err(Error::UnknownId(name.into_owned())),
        [index] => Ok(index),
        _ => {
            let places: Vec<_> = found
                .iter()
                .take(5)
                .map(|&at| format!("{}:{}", board[at].task.file, board[at].task.line))
                .collect();
            Err(Error::Refused(format!(
                "{} tasks have the id {name}; name one by its place: {}",
                found.len(),
                places.join(", ")
            )))
        }
    }
}
