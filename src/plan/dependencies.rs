//! What a task must wait for: its `after:` ids, its subtasks, and its place in an ordered list.
//!
//! Finished work satisfies these as soon as it is ready to be built on, though it is not merged.

use foldhash::{HashMap, HashSet};

use super::{RowAction, hold, wait};
use crate::model::{Entry, Snapshot, Status, TaskIx, TaskKey, text::counted};

pub(super) struct Dependencies {
    /// The tasks whose unmerged work may be built on.
    pub ready: HashSet<TaskKey>,
    /// For each task, its unfinished subtasks.
    subtasks: HashMap<TaskIx, Vec<TaskIx>>,
    /// Tasks that wait, directly or not, for a circle of tasks that wait for each other.
    deadlocked: HashSet<TaskIx>,
}

fn is_unfinished(snapshot: &Snapshot, ready: &HashSet<TaskKey>, entry: &Entry) -> bool {
    let status = snapshot.status(entry);
    !entry.archived
        && entry.task.not_work.is_none()
        && !status.is_closed()
        && status != Status::Moved
        && !ready.contains(&entry.key)
}

/// Whether an id in a task's `after:` names no task, and none that was finished and deleted.
pub(super) fn is_unknown_id(snapshot: &Snapshot, entry: &Entry, id: &str) -> bool {
    let board = &snapshot.board;
    board.resolve(id, &entry.task.file).is_empty()
        && !entry.task.attributes.missing_dependency_is_done
        && !board.finished_and_deleted.contains(id)
}

impl Dependencies {
    pub fn new(snapshot: &Snapshot, ready: HashSet<TaskKey>) -> Self {
        let board = &snapshot.board;
        let mut subtasks = HashMap::<TaskIx, Vec<TaskIx>>::default();
        let mut waiting = HashMap::<TaskIx, Vec<TaskIx>>::default();
        for (index, entry) in board.iter() {
            let task = &entry.task;
            let has_relations = task.parent.is_some()
                || !task.attributes.after.is_empty()
                || !task.follows.is_empty();
            if !has_relations || !is_unfinished(snapshot, &ready, entry) {
                continue;
            }
            if let Some(parent) = entry.parent() {
                subtasks.entry(parent).or_default().push(index);
                waiting.entry(index).or_default().push(parent);
            }
            for awaited in board.prerequisites(entry) {
                if is_unfinished(snapshot, &ready, &board[awaited]) {
                    waiting.entry(awaited).or_default().push(index);
                }
            }
        }
        Self {
            ready,
            subtasks,
            deadlocked: deadlocked(&waiting),
        }
    }

    /// Why the task at `index` can't start yet, if its dependencies are why.
    pub fn obstacle(&self, snapshot: &Snapshot, index: TaskIx) -> Option<RowAction> {
        let board = &snapshot.board;
        let entry = &board[index];
        let mut awaited = None;
        for id in &entry.task.attributes.after {
            match board.resolve(id, &entry.task.file)[..] {
                [] if !is_unknown_id(snapshot, entry, id) => {}
                [] => {
                    return Some(hold(format!(
                        "it comes after {id}, and no task has that id"
                    )));
                }
                [other] => match snapshot.status(&board[other]) {
                    Status::Done => {}
                    Status::Cancelled => {
                        return Some(hold(format!("it comes after {id}, which was cancelled")));
                    }
                    _ if self.ready.contains(&board[other].key) => {}
                    _ => awaited = awaited.or(Some(other)),
                },
                _ => {
                    return Some(hold(format!(
                        "it comes after {id}, and several tasks have that id"
                    )));
                }
            }
        }
        if self.deadlocked.contains(&index) {
            return Some(hold(
                "it waits for tasks that wait for each other; remove one of their dependencies",
            ));
        }
        let mut earlier = entry
            .task
            .follows
            .iter()
            .map(|&place| entry.task_in_file(place));
        let is_awaited = |&at: &TaskIx| is_unfinished(snapshot, &self.ready, &board[at]);
        match awaited.or_else(|| earlier.find(is_awaited)) {
            Some(other) => Some(wait(format!("it comes after {}", board[other].task.id))),
            None => self.subtasks.get(&index).map(|open| {
                wait(format!(
                    "it comes after its {}",
                    counted(open.len(), "open subtask")
                ))
            }),
        }
    }
}

/// The tasks that are still waiting after every task that waits for nothing has finished, again and
/// again. `waiting` has, for each task, those that wait for it.
fn deadlocked(waiting: &HashMap<TaskIx, Vec<TaskIx>>) -> HashSet<TaskIx> {
    let mut awaited_counts = HashMap::<TaskIx, usize>::default();
    for &waiter in waiting.values().flatten() {
        *awaited_counts.entry(waiter).or_default() += 1;
    }
    let awaited = waiting.keys().copied();
    let mut free: Vec<_> = awaited
        .filter(|task| !awaited_counts.contains_key(task))
        .collect();
    while let Some(task) = free.pop() {
        for &waiter in waiting.get(&task).into_iter().flatten() {
            let Some(count) = awaited_counts.get_mut(&waiter) else {
                continue;
            };
            *count -= 1;
            if *count == 0 {
                awaited_counts.remove(&waiter);
                free.push(waiter);
            }
        }
    }
    awaited_counts.into_keys().collect()
}
