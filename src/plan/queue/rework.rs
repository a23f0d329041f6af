//! Decides what becomes of finished work that is not in its stack: it goes back to its worker, or
//! waits with the cause.

use super::{
    exclusion::{Exclusion, name},
    finished::{Fate, fate_of},
};
use crate::{
    model::{
        Action, Entry, Misfit, NEXT_BRANCH, Rework, Snapshot, TaskKey, Time, WorkBranch,
        text::counted,
    },
    plan::{Effect, Planner, RowAction, dependencies::is_unknown_id, hold, wait},
};

/// After going back this often, work that still does not fit waits for a person.
const MOST_REWORKS: u32 = 2;

impl<'a> Planner<'a> {
    /// Gives the rows of finished work what the merge queue has to say about them.
    pub(in crate::plan) fn settle_finished_work(&mut self) {
        let snapshot = self.snapshot;
        let mut being_fitted = self.misfits_being_reworked();
        let tasks: Vec<_> = self.plan.finished.tasks().collect();
        for task in tasks {
            let Some(row) = self.row_of(task) else {
                continue;
            };
            let entry = &snapshot.board[self.plan.rows[row].task];
            let Some(work) = snapshot.unmerged(entry) else {
                continue;
            };
            let row_action = match self.plan.finished.why_left_out(task).cloned() {
                None if work.only_hands_on() => Some(self.await_earlier_work(row, work)),
                None => None,
                Some(exclusion) => self.settle(row, work, &exclusion, &mut being_fitted),
            };
            if let Some(row_action) = row_action {
                self.plan.rows[row].set_action(row_action);
            }
        }
    }

    /// A task that changed nothing is done once the work that it rests on has been accepted.
    fn await_earlier_work(&mut self, row: usize, work: &WorkBranch) -> RowAction {
        let task = self.plan.rows[row].task;
        self.plan.rows[row].pending_approval = None;
        let is_due = is_all_accepted(self.snapshot, work) && self.snapshot.blockers.is_empty();
        if is_due && self.may_act_on(self.snapshot.board[task].key) {
            self.plan.effects.push(Effect::Accept { task });
        }
        wait(
            self.snapshot
                .request_for(&self.snapshot.board[task].task.id, work),
        )
    }

    fn settle(
        &mut self,
        row: usize,
        work: &WorkBranch,
        exclusion: &Exclusion,
        being_fitted: &mut Vec<(TaskKey, Misfit)>,
    ) -> Option<RowAction> {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[self.plan.rows[row].task];
        let id = &entry.task.id;
        let cause = exclusion.describe(snapshot);
        let left_out =
            |advice: &str| hold(format!("{cause}, so it is not on {NEXT_BRANCH}{advice}"));
        if let Some(misfit) = exclusion.misfit() {
            if work.misfits >= MOST_REWORKS {
                let tries = counted(work.misfits as usize, "time");
                return Some(left_out(&format!("; its worker has had it back {tries}")));
            }
            return Some(self.fit(row, work, misfit, &cause, being_fitted));
        }
        Some(match exclusion {
            // The row's reason says so already.
            Exclusion::Doubted | Exclusion::Unmergeable => return None,
            Exclusion::Undone => hold(format!(
                "its merge was undone, so it stays off {NEXT_BRANCH} until `autopilot keep {id}`; \
                 {}",
                snapshot.request_for(id, work)
            )),
            Exclusion::Reworded(_) => left_out(&format!(
                "; `autopilot merge {id}` merges it all the same, and `autopilot retry {id}` has \
                 it done as it reads now"
            )),
            // A box that is skipped needs nothing from a person.
            Exclusion::SetAside(_) if entry.task.not_work.is_some() => {
                RowAction(Action::Skip, left_out("").1)
            }
            Exclusion::OnDropped(other) if snapshot.board.get(*other).is_none() => {
                let first = match unknown_prerequisite(snapshot, entry) {
                    Some(unknown) => format!("remove `after:{unknown}`, and then "),
                    None => String::new(),
                };
                left_out(&format!(
                    "; {first}`autopilot retry {id}` has it done again without that work"
                ))
            }
            Exclusion::OnDropped(_) | Exclusion::OnOutdated(_) => {
                let index = self.plan.rows[row].task;
                match self.dependencies.obstacle(snapshot, index) {
                    Some(RowAction(_, obstacle)) => left_out(&format!("; {obstacle}")),
                    None => self.send_back(row, Rework::DroppedBase, &cause),
                }
            }
            _ => left_out(""),
        })
    }

    /// Work that conflicts in the same files takes turns. Each is then fitted to the ones before
    /// it, where all at once would only conflict with each other again.
    fn fit(
        &mut self,
        row: usize,
        work: &WorkBranch,
        misfit: &Misfit,
        cause: &str,
        being_fitted: &mut Vec<(TaskKey, Misfit)>,
    ) -> RowAction {
        let snapshot = self.snapshot;
        let overlapping = being_fitted
            .iter()
            .find(|(_, other)| other.overlaps(misfit));
        if let Some(&(other, _)) = overlapping {
            let other = name(snapshot, other);
            return hold(format!("{cause}; it goes back to its worker after {other}"));
        }
        let id = snapshot.queue_id_of(work);
        let mut queues = self.plan.queues.iter();
        if !queues.any(|queue| queue.is_current && Some(&queue.request.queue) == id.as_ref()) {
            return hold(format!("{cause}; it goes back to its worker"));
        }
        let task = snapshot.board[self.plan.rows[row].task].key;
        being_fitted.push((task, misfit.clone()));
        self.send_back(row, Rework::Misfit(misfit.clone()), cause)
    }

    fn send_back(&mut self, row: usize, rework: Rework, cause: &str) -> RowAction {
        let task = self.plan.rows[row].task;
        let entry = &self.snapshot.board[task];
        // While dispatch is paused no worker would come, and a person may want to merge it by hand.
        let may_act = self.may_act_on(entry.key)
            && self.snapshot.paused.is_none()
            && self.snapshot.blockers.is_empty();
        match self.settling_delay(self.last_edit_around(entry)) {
            Some(delay) => self.wait_for(delay),
            None if may_act => self.plan.effects.push(Effect::Rework { task, rework }),
            None => {}
        }
        hold(format!("{cause}; it goes back to its worker"))
    }

    /// A marker that was changed by mistake is soon changed back.
    fn last_edit_around(&self, entry: &Entry) -> Option<Time> {
        entry.edited_at.max(self.snapshot.records.last_edited())
    }

    /// The work that has gone back because it did not fit, and has a job or is in line for one.
    fn misfits_being_reworked(&self) -> Vec<(TaskKey, Misfit)> {
        let snapshot = self.snapshot;
        let in_line = self.candidates.iter().map(|candidate| {
            let row = &self.plan.rows[candidate.row];
            snapshot.board[row.task].key
        });
        let misfit_of = |task: TaskKey| {
            let work = snapshot.task_state(task).work_branch()?;
            Some((task, work.rework.as_ref()?.misfit()?.clone()))
        };
        let tasks = snapshot.jobs.keys().copied().chain(in_line);
        tasks.filter_map(misfit_of).collect()
    }
}

/// An id in a task's `after:` that names no task, and so would hold a new job.
fn unknown_prerequisite<'a>(snapshot: &Snapshot, entry: &'a Entry) -> Option<&'a String> {
    let mut after = entry.task.attributes.after.iter();
    after.find(|id| is_unknown_id(snapshot, entry, id))
}

/// Whether all the work that a branch builds on has been merged, or ticked by a person.
fn is_all_accepted(snapshot: &Snapshot, work: &WorkBranch) -> bool {
    work.base.builds_on.iter().all(|earlier| {
        let entry = snapshot.board.get(earlier.task);
        let is_waiting = entry.is_some_and(|entry| snapshot.unmerged(entry).is_some());
        match fate_of(snapshot, earlier) {
            Fate::Delivered => true,
            Fate::Unmerged => !is_waiting,
            Fate::Unfinished | Fate::Dropped | Fate::Outdated => false,
        }
    })
}
