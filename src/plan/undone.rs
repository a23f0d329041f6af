//! Reopens the tasks whose merge has been undone.

use super::{Effect, Planner};
use crate::model::{EndingKind, Status};

impl Planner<'_> {
    /// The work exists and has passed its check, so such a task waits with its branch and is not run again.
    pub(super) fn reopen_undone_merges(&mut self) {
        let snapshot = self.snapshot;
        if !snapshot.blockers.is_empty() {
            return;
        }
        let undone = snapshot.deliveries().filter(|(_, work)| work.is_undone);
        let mut tasks: Vec<_> = undone.filter_map(|(task, _)| snapshot.board.index_of(task)).collect();
        tasks.sort_unstable();
        for task in tasks {
            let entry = &snapshot.board[task];
            let standing = snapshot.standing(entry.key);
            let is_finished = standing.last_job.as_ref().is_some_and(|job| job.ending.kind == EndingKind::Done);
            // A hard reset also takes our uncommitted tick out of the list.
            let is_wanted = matches!(snapshot.status(entry), Status::Done | Status::Open | Status::Waiting);
            let is_idle = !entry.archived && standing.closure.is_none() && !snapshot.jobs.contains_key(&entry.key);
            if is_finished && is_wanted && is_idle && self.may_act_on(entry.key) {
                self.plan.effects.push(Effect::AwaitMergeAgain { task });
            }
        }
    }
}
