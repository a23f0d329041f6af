//! Finds the tasks that share a written id, which are held until a person has changed or removed
//! one.

use foldhash::HashMap;

use super::{RowAction, hold};
use crate::model::{Board, Digest, Status, TaskIx};

/// For each task whose id clashes with that of another, that other.
pub(super) struct IdClashes(HashMap<TaskIx, TaskIx>);

/// Two tasks with one id clash if they also agree on one of these.
#[derive(PartialEq, Eq, Hash)]
enum Scope<'a> {
    /// Ids restart in each file, and bare numbers in each section.
    Place {
        file_start: usize,
        section: Option<&'a [String]>,
        id: String,
    },
    /// Only the same words tie a task to one in an archive.
    Words(Digest),
}

impl IdClashes {
    pub fn find(board: &Board) -> Self {
        let mut clashes = HashMap::default();
        let mut first_in_scope = HashMap::default();
        for (index, entry) in board.iter() {
            let task = &entry.task;
            let is_id_shared = board.with_same_id(index).len() > 1;
            let is_work = task.not_work.is_none() && task.status != Status::Moved;
            if !is_id_shared || !task.id_is_written || !is_work {
                continue;
            }
            let is_bare_number = task.id.starts_with(|c: char| c.is_ascii_digit());
            let place = Scope::Place {
                file_start: entry.file_start,
                section: is_bare_number.then_some(&task.section[..]),
                id: task.id.to_lowercase(),
            };
            for scope in [place, Scope::Words(task.revision)] {
                let can_clash = entry.archived || matches!(scope, Scope::Place { .. });
                let first = *first_in_scope.entry(scope).or_insert(index);
                if first != index && can_clash {
                    clashes.entry(first).or_insert(index);
                    clashes.insert(index, first);
                }
            }
        }
        Self(clashes)
    }

    /// Holds the task at `index`, if its id clashes.
    pub fn hold(&self, board: &Board, index: TaskIx) -> Option<RowAction> {
        let other = &board[*self.0.get(&index)?].task;
        let task = &board[index].task;
        Some(hold(format!(
            "two tasks have the id {}, at {}:{} and {}:{}; change or remove one",
            task.id, task.file, task.line, other.file, other.line
        )))
    }
}
