//! Reopens the tasks whose merge has been undone, and keeps those that come after them from
//! starting first.

use super::{Effect, Planner, RowAction, wait};
use crate::model::{Entry, Status, TaskIx};

impl Planner<'_> {
    /// The work exists and has passed its check, so such a task waits with its branch and is not
    /// run again. A task that is waiting already gets a new note, if what it waits for has changed.
    pub(super) fn reopen_undone_merges(&mut self) {
        let snapshot = self.snapshot;
        if !snapshot.blockers.is_empty() {
            return;
        }
        let changed = snapshot
            .work_branches()
            .filter(|(_, work)| work.is_undone || work.is_note_outdated);
        let mut tasks: Vec<_> = changed
            .filter_map(|(task, _)| snapshot.board.index_of(task))
            .collect();
        tasks.sort_unstable();
        for task in tasks {
            let entry = &snapshot.board[task];
            let is_waiting =
                !entry.archived && snapshot.unmerged(entry).is_some_and(|work| !work.merged);
            if (is_waiting || self.is_to_be_reopened(entry)) && self.may_act_on(entry.key) {
                self.plan.effects.push(Effect::AwaitMergeAgain { task });
            }
        }
    }

    fn is_to_be_reopened(&self, entry: &Entry) -> bool {
        let snapshot = self.snapshot;
        let state = snapshot.task_state(entry.key);
        if !state.finished_work().is_some_and(|work| work.is_undone) {
            return false;
        }
        // A hard reset also takes our uncommitted tick out of the list.
        let is_wanted = matches!(
            snapshot.status(entry),
            Status::Done | Status::Open | Status::Waiting
        );
        let is_idle = !entry.archived
            && state.close_info().is_none()
            && !snapshot.jobs.contains_key(&entry.key);
        is_wanted && is_idle
    }

    /// Why the task at `index` can't rely on the tick of a task that it comes after, if it can't.
    pub(super) fn doubt_about_earlier_work(&mut self, index: TaskIx) -> Option<RowAction> {
        let board = &self.snapshot.board;
        for earlier in self.gate.order().predecessors(index).map(|at| &board[at]) {
            let id = &earlier.task.id;
            if self.is_to_be_reopened(earlier) {
                return Some(wait(format!(
                    "it comes after {id}, whose merge has been undone"
                )));
            }
            if self.context.awaiting_merge_check.contains(&earlier.key) {
                self.plan.awaits_merge_check |= self.may_act_on(board[index].key);
                return Some(wait(format!(
                    "it comes after {id}, whose work is being looked for in the main branch"
                )));
            }
        }
        None
    }
}
