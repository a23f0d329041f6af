//! How a task is closed, and when a close does not stand.

use super::{JobChange, Lifecycle, Transition, UserVerdict};
use crate::model::{
    CloseInfo, DecidedBy, Edit, EventKind, Finding, JobOutcome, JobOutcomeKind, NoteKind,
    StateChange, TaskIx, TaskKey, Verdict,
};

impl Lifecycle<'_> {
    /// Closes a task on a stale finding, with a note that names the evidence.
    pub fn close(&self, index: TaskIx, finding: Finding) -> Transition {
        let entry = &self.snapshot.board[index];
        let summary = summary_of(&finding);
        let status = finding.verdict.closing_status();
        let close_info = CloseInfo {
            at: self.time(),
            revision: entry.task.revision,
            title: entry.task.title.clone(),
            context: entry.new_context,
            finding,
            as_of: self.snapshot.records.last(),
            is_accepted: false,
        };
        Transition {
            state_changes: vec![StateChange::Close(close_info)],
            edit: Some(self.edit(entry, status, Some((NoteKind::Closed, &summary)))),
            event: Some(self.event(entry, EventKind::Closed, summary)),
            ..Transition::of(entry.key)
        }
    }

    /// Closes a task because a person has agreed to this finding. Its job, if any, is stopped.
    pub fn close_for_user(&self, index: TaskIx, finding: Finding) -> Transition {
        let outcome = JobOutcome::new(JobOutcomeKind::Withdrawn, "you closed it");
        let mut transition = self.close(index, finding);
        transition.job_change = Some(JobChange::Stop(outcome));
        transition.state_changes.push(StateChange::AcceptClose);
        transition
    }

    /// `autopilot close`: closes a task on a person's word, with whatever evidence the gate
    /// `found`.
    pub fn close_by_command(
        &self,
        index: TaskIx,
        found: Finding,
        reason: Option<&str>,
    ) -> Transition {
        let is_doubted = found.verdict.is_adverse();
        let verdict = if found.verdict.is_stale() {
            found.verdict
        } else {
            Verdict::Superseded
        };
        let reason = match reason {
            Some(reason) => reason.to_owned(),
            None if is_doubted => format!("by you: {}", found.reason),
            None => "by you".to_owned(),
        };
        let finding = Finding {
            verdict,
            source: DecidedBy::Person,
            reason: reason.into(),
            evidence: found.evidence,
        };
        Transition {
            user_verdict: is_doubted.then_some(UserVerdict::Stale),
            ..self.close_for_user(index, finding)
        }
    }
}

impl Transition {
    /// A person has looked at a close that the gate made, and agrees with it.
    pub fn accept_close(task: TaskKey) -> Self {
        Self {
            state_changes: vec![StateChange::AcceptClose],
            ..Self::of(task)
        }
    }

    /// Remembers that this close was held as one of unusually many. It then needs a person's
    /// approval, even after the others have been dealt with.
    pub fn hold_close(task: TaskKey) -> Self {
        Self {
            state_changes: vec![StateChange::HoldClose],
            ..Self::of(task)
        }
    }

    /// A person changed the task's line before our edit reached it. If the edit was a close, that
    /// close never happened.
    pub fn edit_overtaken(task: TaskKey, edit: &Edit) -> Option<Self> {
        edit.only_revision
            .is_some()
            .then(|| Self::forget_close(task))
    }

    pub(super) fn forget_close(task: TaskKey) -> Self {
        Self {
            state_changes: vec![StateChange::ForgetClose],
            ..Self::of(task)
        }
    }
}

/// The words of a close's note. For a judge's finding, they are the verified quote and not the
/// judge's own reason.
fn summary_of(finding: &Finding) -> String {
    let (DecidedBy::Judge, Some(evidence)) = (finding.source, finding.evidence.first()) else {
        return finding.reason.to_string();
    };
    let how = match finding.verdict {
        Verdict::Done => "done in",
        Verdict::PremiseFalse => "disproved by",
        _ => "superseded by",
    };
    format!("{how} {}", evidence.citation(70))
}
