//! Says what a judge has made of a box, besides whether it is alive: that it is no task, or that it
//! is too vague to start. A person's word, or work that has begun, overrules both.

use super::{Gate, GatePolicy, verdict::verdict_cache};
use crate::model::{Entry, Snapshot, Status, TaskIx, VerdictCache, Work};

/// The judge's answers about a task that has not begun, and that no person has asked to start.
pub(super) fn answers_before_start<'a>(
    snapshot: &'a Snapshot,
    policy: &GatePolicy,
    entry: &Entry,
) -> Option<&'a VerdictCache> {
    let answers = verdict_cache(snapshot, policy, entry)?;
    let state = snapshot.task_state(entry.key);
    let is_under_way = snapshot.jobs.contains_key(&entry.key)
        || state.last_job().is_some()
        || state.work_branch().is_some()
        || state.requested() == Some(entry.task.revision);
    (!is_under_way).then_some(answers)
}

/// Whether a judge reads the box as a criterion, a summary, a sample or the like.
pub(super) fn is_no_task(snapshot: &Snapshot, policy: &GatePolicy, entry: &Entry) -> bool {
    // Few boxes are, and this is the quickest way to tell.
    let unchecked = snapshot.verdict_caches.get(&entry.key);
    unchecked.is_some_and(|answers| answers.work == Work::NoTask)
        && snapshot.status(entry).is_open()
        && answers_before_start(snapshot, policy, entry).is_some()
}

impl<'a> Gate<'a> {
    /// See [`is_no_task`].
    pub fn is_no_task(&self, entry: &Entry) -> bool {
        is_no_task(self.snapshot, self.policy, entry)
    }

    /// The question that must be answered before the task can start, if it is too vague.
    pub fn open_question(&self, index: TaskIx) -> Option<&'a str> {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[index];
        let unchecked = snapshot.verdict_caches.get(&entry.key)?;
        let question = unchecked.question.as_deref()?;
        let answers = answers_before_start(snapshot, self.policy, entry)?;
        let is_for_an_agent = answers.work.is_for_an_agent()
            && snapshot.status(entry) == Status::Open
            && entry.task.attributes.owner.is_none();
        // The judge is not shown a task's subtasks, which say what is to be done.
        let mut subtasks = snapshot.board.children(index);
        let has_subtasks = subtasks.any(|at| snapshot.board[at].task.not_work.is_none());
        let is_answered = snapshot
            .task_state(entry.key)
            .is_clarified(entry.task.revision);
        (is_for_an_agent && !has_subtasks && !is_answered).then_some(question)
    }
}
