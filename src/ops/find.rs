//! Finds the task that a user means.

use crate::{
    model::{Snapshot, text::composed},
    pass::{Error, Result},
};

/// The place on the board of the task with this id, or at this `FILE:LINE`. An unfinished task goes before a closed one.
pub(super) fn task(snapshot: &Snapshot, name: &str) -> Result<usize> {
    let (board, name) = (&snapshot.board, composed(name.trim()));
    let mut found: Vec<_> = board.named(&name).collect();
    if let Some((file, Ok(line))) = name.rsplit_once(':').map(|(file, line)| (file, line.parse::<u32>())) {
        found.extend(board.entries().iter().position(|entry| *entry.task.file == *file && entry.task.line == line));
    }
    if found.iter().any(|&at| !snapshot.status(&board[at]).is_closed()) {
        found.retain(|&at| !snapshot.status(&board[at]).is_closed());
    }
    match found[..] {
        [] => Err(Error::UnknownId(name.into_owned())),
        [index] => Ok(index),
        _ => {
            let places: Vec<_> =
                found.iter().take(5).map(|&at| format!("{}:{}", board[at].task.file, board[at].task.line)).collect();
            Err(Error::Refused(format!(
                "{} tasks have the id {name}; name one by its place: {}",
                found.len(),
                places.join(", ")
            )))
        }
    }
}
