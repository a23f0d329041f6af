//! What a task waits with after its job has ended: a branch, a question or a failure.

use super::Snapshot;
use crate::model::{BranchCommit, Entry, JobOutcomeKind, Status, TaskKey, WorkBranch};

impl Snapshot {
    /// Each task's branch, in no order.
    pub fn work_branches(&self) -> impl Iterator<Item = (TaskKey, &WorkBranch)> {
        self.task_states
            .iter()
            .filter_map(|(&task, state)| Some((task, state.work_branch()?)))
    }

    /// The commits of jobs that no judge may learn of. Those of a task that has become private
    /// carry its title.
    pub fn private_commits(&self) -> Vec<&BranchCommit> {
        let mut private = Vec::new();
        for (task, work) in self.work_branches() {
            let is_task_private = self
                .board
                .get(task)
                .is_some_and(|entry| entry.task.attributes.private);
            private.extend(
                work.branch
                    .commits
                    .iter()
                    .filter(|commit| is_task_private || commit.is_private()),
            );
        }
        private
    }

    /// Whether a task waits for a person, to take up what its last job left: a branch, a question
    /// or a failure.
    pub fn awaits_reply(&self, entry: &Entry) -> bool {
        self.task_state(entry.key).last_job().is_some()
            && self.status(entry) == Status::Waiting
            && !self.jobs.contains_key(&entry.key)
    }

    /// Whether a task that its last job left waiting reads as open, with our note gone too.
    ///
    /// That is how `git stash`, `git checkout` or an editor's old buffer leaves it, so it still
    /// waits. The marker is not written again, since git would then refuse the `stash pop` or the
    /// rebase that the list was cleaned for.
    pub fn has_lost_waiting_marker(&self, entry: &Entry) -> bool {
        let state = self.task_state(entry.key);
        let Some(job) = state.last_job() else {
            return false;
        };
        let task = &entry.task;
        let reads_as_open = task.status.is_open() && task.our_note.is_none();
        let is_idle = state.close_info().is_none()
            && self.edit(entry).is_none()
            && !self.jobs.contains_key(&entry.key);
        if !reads_as_open || !is_idle {
            return false;
        }
        match job.outcome.kind {
            JobOutcomeKind::Done => state.work_branch().is_some_and(|work| work.is_unaccepted()),
            JobOutcomeKind::AlreadyDone | JobOutcomeKind::Withdrawn => false,
            // New words may mend a failure, and a person who has closed the task since has answered
            // it.
            JobOutcomeKind::NeedsInput
            | JobOutcomeKind::Failed
            | JobOutcomeKind::Cancelled
            | JobOutcomeKind::PremiseFalse => {
                job.saw_revision(task.revision) && entry.was_closed <= state.released()
            }
        }
    }

    /// The finished work that a task waits with, for a merge or a person's word.
    pub fn unmerged(&self, entry: &Entry) -> Option<&WorkBranch> {
        let work = self.task_state(entry.key).finished_work()?;
        (work.has_work() && self.awaits_reply(entry)).then_some(work)
    }

    /// The work of a task that `approve` has ticked, for as long as it is still to be merged.
    pub fn approved_work(&self, entry: &Entry) -> Option<&WorkBranch> {
        let state = self.task_state(entry.key);
        let work = state.finished_work().filter(|work| work.is_approved)?;
        let is_ticked = self.status(entry) == Status::Done
            && state.close_info().is_none()
            && !self.jobs.contains_key(&entry.key);
        let is_to_be_merged =
            work.is_mergeable() && work.holds_work() && !work.merged && !work.is_held;
        (is_ticked && is_to_be_merged).then_some(work)
    }

    /// The work that a task waits with, or that has been approved and is still to be merged.
    pub fn queued_work(&self, entry: &Entry) -> Option<&WorkBranch> {
        self.unmerged(entry).or_else(|| self.approved_work(entry))
    }
}
