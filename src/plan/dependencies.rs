//! What a task must wait for: its `after:` ids, its subtasks, its place in an ordered list, and what
//! a judge has put before it.
//!
//! Finished work satisfies these as soon as it is ready to be built on, though it is not merged.

use foldhash::HashSet;

use super::{RowAction, hold, wait};
use crate::{
    gate::Order,
    model::{Entry, Snapshot, Status, TaskIx, TaskKey, Waiters, text::counted},
};

pub(super) struct Dependencies<'a> {
    order: Order<'a>,
    /// The tasks whose unmerged work may be built on.
    pub ready: HashSet<TaskKey>,
    /// Who waits for whom, among the unfinished tasks.
    pub waiters: Waiters,
    /// Tasks that wait, directly or not, for a circle of tasks that wait for each other.
    deadlocked: HashSet<TaskIx>,
}

fn is_unfinished(snapshot: &Snapshot, ready: &HashSet<TaskKey>, entry: &Entry) -> bool {
    !entry.archived
        && entry.task.is_work_for_someone()
        && snapshot.status(entry).is_unfinished()
        && !ready.contains(&entry.key)
}

/// Whether an id in a task's `after:` names no task, and none that was finished and deleted.
pub(super) fn is_unknown_id(snapshot: &Snapshot, entry: &Entry, id: &str) -> bool {
    let board = &snapshot.board;
    board.resolve(id, &entry.task.file).is_empty()
        && !entry.task.attributes.missing_dependency_is_done
        && !board.finished_and_deleted.contains(id)
}

impl<'a> Dependencies<'a> {
    pub fn new(snapshot: &Snapshot, order: Order<'a>, ready: HashSet<TaskKey>) -> Self {
        let waiters = order.waiters(|at| is_unfinished(snapshot, &ready, &snapshot.board[at]));
        Self {
            order,
            ready,
            deadlocked: waiters.in_circles(),
            waiters,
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
                    _ if self.ready.contains(&board[other].key) || self.order.is_no_task(other) => {
                    }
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
        let is_awaited = |&at: &TaskIx| is_unfinished(snapshot, &self.ready, &board[at]);
        let earlier = || self.order.prerequisites(index).into_iter().find(is_awaited);
        if let Some(other) = awaited.or_else(earlier) {
            let id = &board[other].task.id;
            let is_stated = board.prerequisites(entry).any(|at| at == other);
            if is_stated || !self.order.by_judge(index).contains(&other) {
                return Some(wait(format!("it comes after {id}")));
            }
            return Some(wait(format!(
                "the judge puts it after {id}; `autopilot dispatch {}` starts it anyway",
                entry.task.id
            )));
        }
        let is_subtask = |&at: &TaskIx| self.waiters.of(at).contains(&index);
        let open = board.descendants(index).filter(is_subtask).count();
        (open > 0).then(|| {
            wait(format!(
                "it comes after its {}",
                counted(open, "open subtask")
            ))
        })
    }
}
