//! What becomes of finished work on a branch: it is accepted, sent back, or waits again.

use super::{Lifecycle, Transition};
use crate::{
    gate::Gate,
    model::{
        Entry, EventKind, Finding, Rework, StateChange, Status, TaskIx, Wording, text::excerpt,
    },
    plan::describe_misfit,
};

impl Lifecycle<'_> {
    /// Ticks a task whose work has been merged.
    pub fn accept_merged_work(&self, index: TaskIx) -> Transition {
        self.accept_work(index, "its work has been merged")
    }

    /// Ticks a task on a person's word, although its work is not merged. That answers the gate's
    /// `finding` and any rewording so far, but no later one.
    pub fn approve_work(&self, gate: &Gate, index: TaskIx, finding: &Finding) -> Transition {
        let mut transition = self.accept_work(index, "you approved its work");
        transition.state_changes.push(StateChange::ApproveWork);
        let entry = &self.snapshot.board[index];
        transition.state_changes.extend(self.accept_wording(entry));
        if finding.verdict.is_adverse() {
            let keep = self.keep_waiting(gate, index, finding);
            transition.state_changes.extend(keep.state_changes);
        }
        transition
    }

    /// Lets a task's finished work stand for its present words, if it was made for others.
    pub(super) fn accept_wording(&self, entry: &Entry) -> Option<StateChange> {
        let work = self.snapshot.queued_work(entry)?;
        work.outdated_title(&entry.task)?;
        Some(StateChange::AcceptWording(Wording::of(&entry.task)))
    }

    fn accept_work(&self, index: TaskIx, message: &str) -> Transition {
        let entry = &self.snapshot.board[index];
        Transition {
            state_changes: vec![StateChange::AcceptWork],
            event: Some(self.event(entry, EventKind::Done, message)),
            ..self.mark(entry, Status::Done)
        }
    }

    /// Has a task wait with its branch, and says what it waits for now. The merge that ticked it
    /// may have been undone.
    pub fn await_merge_again(&self, index: TaskIx) -> Transition {
        let entry = &self.snapshot.board[index];
        let Some(work) = self.snapshot.task_state(entry.key).work_branch() else {
            return Transition::of(entry.key);
        };
        let request = self.snapshot.request_for(&entry.task.id, work);
        let message = if work.is_undone && work.was_merge_empty {
            format!("its merge took none of its work; {request}")
        } else if work.is_undone {
            format!("its merge was undone; {request}")
        } else {
            request
        };
        Transition {
            state_changes: vec![StateChange::AwaitMergeAgain],
            edit: Some(self.waiting_edit(entry, &message)),
            event: Some(self.event(entry, EventKind::NeedsYou, message)),
            ..Transition::of(entry.key)
        }
    }

    /// Reopens a task whose finished work can't go into its stack as it is.
    pub fn rework(&self, index: TaskIx, rework: Rework) -> Transition {
        let entry = &self.snapshot.board[index];
        let cause = match &rework {
            Rework::Misfit(misfit) => describe_misfit(self.snapshot, misfit),
            Rework::DroppedBase => "it was built on work that has been dropped".into(),
        };
        let message = format!("sent back to its worker: {cause}");
        let mut state_changes = self.forget_last_end();
        state_changes.push(StateChange::Rework(rework));
        Transition {
            state_changes,
            event: Some(self.event(entry, EventKind::Merge, message)),
            ..self.mark(entry, Status::Open)
        }
    }

    /// Reopens a task whose work is on a branch. Its next job goes on from there, and is told the
    /// reason.
    pub fn send_back(&self, index: TaskIx, reason: &str) -> Transition {
        let entry = &self.snapshot.board[index];
        let message = format!("sent back: {}", excerpt(reason, 200));
        let mut state_changes = self.forget_last_end();
        state_changes.push(StateChange::SendBack {
            reason: reason.into(),
        });
        Transition {
            state_changes,
            event: Some(self.event(entry, EventKind::Command, message)),
            ..self.mark(entry, Status::Open)
        }
    }
}
