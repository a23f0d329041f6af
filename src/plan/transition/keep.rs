//! `keep`: a person overrules the gate on a task, which is reopened if it has ended.

use super::{Lifecycle, Transition, UserVerdict};
use crate::{
    gate::Gate,
    model::{
        DecidedBy, Edit, Entry, EventKind, Finding, Keep, NoteKind, Stage, StateChange, Status,
        TaskIx, WorkBranch,
    },
};

const OVERRULED: &str = "kept, until new evidence comes";

/// Why a task is reopened.
#[derive(Clone, Copy, PartialEq)]
enum Reopening {
    /// A person has kept the task itself, so it may run again.
    Kept,
    /// The task was closed along with a parent that a person has kept. That does not allow it to
    /// repeat its last job.
    WithParent,
}

/// What `autopilot keep` does to a task.
#[derive(Debug)]
pub struct KeepOutcome {
    pub transition: Transition,
    /// The task had ended, and may now run again.
    pub is_reopened: bool,
}

/// Why `autopilot keep` does not apply to a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeepError {
    /// The task is closed, but we did not close it.
    NotClosedByGate,
    /// The task waits for a merge, and the gate holds nothing against it.
    NothingToOverrule,
}

impl Transition {
    /// Whether it sets aside evidence that was held against its task.
    pub fn overrules_evidence(&self) -> bool {
        let is_keep = |change: &StateChange| matches!(change, StateChange::Keep(_));
        self.state_changes.iter().any(is_keep)
    }
}

impl<'a> Lifecycle<'a> {
    /// `autopilot keep`. `finding` is the one that the plan shows for the task.
    pub fn keep_by_command(
        &self,
        gate: &Gate,
        index: TaskIx,
        finding: &Finding,
    ) -> Result<KeepOutcome, KeepError> {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[index];
        let is_closed = snapshot.status(entry).is_closed();
        let has_our_close =
            snapshot.task_state(entry.key).close_info().is_some() || entry.task.our_note.is_some();
        let is_approved = snapshot.approved_work(entry).is_some();
        if is_closed && !has_our_close && !is_approved {
            return Err(KeepError::NotClosedByGate);
        }
        let awaits_reply = snapshot.awaits_reply(entry);
        if (awaits_reply || is_approved) && finding.verdict.is_adverse() {
            return Ok(KeepOutcome {
                transition: self.keep_waiting(gate, index, finding),
                is_reopened: false,
            });
        }
        if let Some(work) = snapshot.queued_work(entry) {
            return self.release_work(entry, work);
        }
        Ok(KeepOutcome {
            transition: self.keep(gate, index),
            is_reopened: is_closed || awaits_reply,
        })
    }

    /// Lets work be merged with the rest again, after its merge was undone or its task reworded.
    fn release_work(&self, entry: &Entry, work: &WorkBranch) -> Result<KeepOutcome, KeepError> {
        let mut state_changes = Vec::from_iter(self.accept_wording(entry));
        if work.is_held {
            state_changes.push(StateChange::ReleaseWork);
        }
        if state_changes.is_empty() {
            return Err(KeepError::NothingToOverrule);
        }
        let message = "kept, so its work may be merged again";
        let transition = Transition {
            state_changes,
            event: Some(self.event(entry, EventKind::Kept, message)),
            ..Transition::of(entry.key)
        };
        Ok(KeepOutcome {
            transition,
            is_reopened: false,
        })
    }

    /// The tasks that `autopilot keep --batch` reopens: those that the gate closed in the last pass
    /// in which it closed any. Subtasks are not listed, since they come back with their parents.
    pub fn latest_batch_of_closes(&self) -> Vec<TaskIx> {
        let mut closes = self.snapshot.undoable_closes();
        closes.retain(|(_, close)| {
            !matches!(
                close.finding.source,
                DecidedBy::Person | DecidedBy::Worker | DecidedBy::Parent
            )
        });
        let latest = closes.first().map(|(_, close)| close.at);
        closes.retain(|(_, close)| Some(close.at) == latest);
        closes.into_iter().map(|(index, _)| index).collect()
    }

    /// Reopens a task if it has ended, and sets aside the evidence that was held against it.
    pub fn keep(&self, gate: &Gate, index: TaskIx) -> Transition {
        let Some((finding, keep)) = self.held_against(gate, index) else {
            return self.reopen(index, Reopening::Kept, "kept");
        };
        let mut transition = self.reopen(index, Reopening::Kept, OVERRULED);
        self.add_keep(&mut transition, gate, index, &finding, keep);
        transition
    }

    /// Sets aside a finding against a task that waits for a person, and every record that there is
    /// now. The task goes on waiting, since reopening it would do its job again.
    pub(super) fn keep_waiting(&self, gate: &Gate, index: TaskIx, finding: &Finding) -> Transition {
        let entry = &self.snapshot.board[index];
        let mut transition = Transition {
            event: Some(self.event(entry, EventKind::Kept, OVERRULED)),
            ..Transition::of(entry.key)
        };
        self.add_keep(
            &mut transition,
            gate,
            index,
            finding,
            self.keep_as_of_now(entry),
        );
        transition
    }

    fn keep_as_of_now(&self, entry: &Entry) -> Keep {
        Keep {
            through: self.snapshot.records.last(),
            ..Keep::of(entry)
        }
    }

    fn add_keep(
        &self,
        transition: &mut Transition,
        gate: &Gate,
        index: TaskIx,
        finding: &Finding,
        mut keep: Keep,
    ) {
        let entry = &self.snapshot.board[index];
        keep.note_outline(&self.snapshot.board, entry);
        keep.overrule(finding, self.snapshot.keep(entry), gate.suspects(entry));
        transition.state_changes.push(StateChange::Keep(keep));
        if finding.verdict.is_adverse() {
            transition.user_verdict = Some(UserVerdict::Alive);
        }
    }

    /// The finding that a keep of this task overrules, with a keep that does not cover it yet.
    ///
    /// Only what the user can have seen is overruled. A task that comes back from `[?]`, or that
    /// they closed on their own word, is gated afresh. So is other work that was written over a
    /// closed task, and a task that has been moved.
    fn held_against(&self, gate: &Gate, index: TaskIx) -> Option<(Finding, Keep)> {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[index];
        let Some(close_info) = snapshot.task_state(entry.key).close_info() else {
            let finding = gate.assess(index, 0).finding;
            let note = entry.task.our_note.as_ref();
            let was_waiting = note.is_some_and(|note| note.kind == NoteKind::NeedsYou);
            let is_held = finding.verdict.is_adverse() || finding.source == DecidedBy::Keywords;
            return (is_held && !was_waiting).then(|| (finding, self.keep_as_of_now(entry)));
        };
        let keep = Keep::of_closed(close_info);
        if !keep.is_for(&snapshot.board, entry) {
            return None;
        }
        let is_parent_open = entry
            .parent()
            .is_some_and(|parent| !snapshot.status(&snapshot.board[parent]).is_closed());
        match close_info.finding.source {
            DecidedBy::Person if close_info.finding.evidence.is_empty() => None,
            DecidedBy::Parent if is_parent_open => None,
            _ => Some((close_info.finding.clone(), keep)),
        }
    }

    fn reopen(&self, index: TaskIx, why: Reopening, message: &str) -> Transition {
        let entry = &self.snapshot.board[index];
        let mut state_changes = vec![StateChange::Reopen { at: self.time() }];
        let edit = if let Some(work) = self.work_closed_with(entry) {
            let request = self.snapshot.request_for(&entry.task.id, work);
            Some(self.waiting_edit(entry, &request))
        } else {
            if why == Reopening::Kept {
                state_changes.push(StateChange::ForgetJob);
            }
            self.reopening_edit(entry)
        };
        Transition {
            state_changes,
            edit,
            event: Some(self.event(entry, EventKind::Kept, message)),
            subtasks: self.reopen_subtasks(index),
            ..Transition::of(entry.key)
        }
    }

    /// The finished work that a task was closed with. The task goes back to waiting with that, so
    /// that the work is not done twice.
    fn work_closed_with(&self, entry: &Entry) -> Option<&'a WorkBranch> {
        if self.snapshot.jobs.contains_key(&entry.key) {
            return None;
        }
        match self.snapshot.task_state(entry.key).stage() {
            Stage::Closed {
                job: Some(job),
                branch: Some(work),
                ..
            } if job.is_done() && work.holds_work() => Some(work),
            // It was closed in another clone.
            Stage::Unmerged { branch, .. } if entry.task.status == Status::Cancelled => {
                Some(branch)
            }
            _ => None,
        }
    }

    fn reopening_edit(&self, entry: &Entry) -> Option<Edit> {
        let status = self.snapshot.status(entry);
        if self.snapshot.jobs.contains_key(&entry.key) {
            // The end of its job will decide its marker, but would not undo a close.
            return status
                .is_closed()
                .then(|| self.edit(entry, Status::InProgress, None));
        }
        if status == Status::InProgress && entry.task.owner().is_some() {
            // The note names the dispatcher that owns the task, and must stay.
            return None;
        }
        let status = if status.is_open() {
            status
        } else {
            Status::Open
        };
        Some(self.edit(entry, status, None))
    }

    /// The subtasks that were closed along with a task come back too, and all of its subtasks can
    /// be closed with it again.
    fn reopen_subtasks(&self, parent: TaskIx) -> Vec<Transition> {
        let board = &self.snapshot.board;
        let revision = board[parent].task.revision;
        let mut transitions = Vec::new();
        for index in board.children(parent) {
            let subtask = &board[index];
            if self.snapshot.is_overruled(subtask, revision) {
                transitions.push(Transition {
                    state_changes: vec![StateChange::StopOverruling { revision }],
                    ..Transition::of(subtask.key)
                });
            }
            let close_info = self.snapshot.task_state(subtask.key).close_info();
            if close_info.is_some_and(|close| close.finding.source == DecidedBy::Parent) {
                let message = "reopened with its parent";
                transitions.push(self.reopen(index, Reopening::WithParent, message));
            }
        }
        transitions
    }
}
