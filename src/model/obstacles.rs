//! Counts the obstacles that a list puts between a task and its start.
//!
//! One number covers every way in which a list can keep a task back. It can be computed for any
//! version of a file, so two versions can be compared.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Board, Status, Task};

/// The count of a task that is not in the list, is closed or is not work.
pub const OUT_OF_PLAY: u8 = u8::MAX;

pub fn is_unfinished_work(task: &Task) -> bool {
    task.not_work.is_none() && task.status.is_unfinished()
}

/// Returns the count for each task of one version of a file. The board supplies the statuses of the
/// tasks in other files.
pub fn count(tasks: &[Arc<Task>], board: &Board) -> Vec<u8> {
    let mut has_open_subtask = vec![false; tasks.len()];
    for task in tasks {
        if is_unfinished_work(task)
            && let Some(parent) = task.parent
        {
            has_open_subtask[parent] = true;
        }
    }
    let mut is_done_by_id = HashMap::default();
    if tasks.iter().any(|task| !task.attributes.after.is_empty()) {
        for task in tasks {
            // An id that several tasks have names none of them.
            let is_done = is_done_by_id.entry(task.id.to_lowercase());
            is_done
                .and_modify(|is_done| *is_done = false)
                .or_insert(task.status == Status::Done);
        }
    }
    let count_of = |(task, has_open_subtask): (&Arc<Task>, bool)| {
        if !is_unfinished_work(task) || task.status == Status::Unclear {
            return OUT_OF_PLAY;
        }
        let is_met = |id: &str| match is_done_by_id.get(&id.to_lowercase()) {
            Some(&is_done) => is_done,
            None => is_met_elsewhere(id, task, board),
        };
        let unmet = task
            .attributes
            .after
            .iter()
            .filter(|id| !is_met(id))
            .count();
        let is_taken = task.status == Status::InProgress && task.our_note.is_none();
        let is_next_in_order = task.follows.iter().all(|&at| !tasks[at].is_to_be_done());
        let others =
            usize::from(is_taken) + usize::from(has_open_subtask) + usize::from(!is_next_in_order);
        (unmet + task.attributes.premises.len() + others).min(usize::from(OUT_OF_PLAY) - 1) as u8
    };
    tasks.iter().zip(has_open_subtask).map(count_of).collect()
}

fn is_met_elsewhere(id: &str, task: &Task, board: &Board) -> bool {
    match board.resolve(id, &task.file) {
        [] => task.attributes.missing_dependency_is_done || board.finished_and_deleted.contains(id),
        &[other] => board[other].task.status == Status::Done,
        _ => false,
    }
}
