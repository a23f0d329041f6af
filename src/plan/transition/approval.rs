//! What follows when a person approves or rejects what a task is waiting for.

use super::{Lifecycle, Transition};
use crate::{
    gate::Gate,
    model::{
        ApprovalGrant, DecidedBy, Digest, EventKind, Finding, JobOutcome, JobOutcomeKind,
        StateChange, TaskIx, Time, Verdict,
    },
    plan::PendingApproval,
};

/// What a rejection does to its task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// Its live job was to run a step, and is stopped.
    JobStopped,
    /// It was to start, and is closed.
    Closed,
    /// Its finished work goes back to a worker.
    SentBack,
    /// It was to be closed, and is kept.
    Kept,
}

impl Lifecycle<'_> {
    /// `autopilot approve`: allows one start, or one run of a step, until the given time.
    pub fn approve(&self, index: TaskIx, subject: Digest, until: Time) -> Transition {
        let entry = &self.snapshot.board[index];
        let grant = ApprovalGrant {
            subject,
            given: self.time(),
            until,
        };
        Transition {
            state_changes: vec![StateChange::Approve(grant)],
            event: Some(self.event(entry, EventKind::Command, "approved")),
            ..Transition::of(entry.key)
        }
    }

    /// `autopilot reject`. Returns `None` for finished work if no reason is given, since its worker
    /// would not know what to change.
    pub fn reject(
        &self,
        gate: &Gate,
        index: TaskIx,
        pending: PendingApproval,
        reason: Option<&str>,
    ) -> Option<(Rejection, Transition)> {
        let entry = &self.snapshot.board[index];
        let cause = match reason {
            Some(reason) => format!("you rejected it: {reason}"),
            None => "you rejected it".to_owned(),
        };
        match pending {
            PendingApproval::Step { .. } if self.snapshot.jobs.contains_key(&entry.key) => {
                let outcome = JobOutcome::new(JobOutcomeKind::Cancelled, &cause);
                let transition = Transition {
                    event: Some(self.event(entry, EventKind::Command, cause)),
                    ..Transition::stop_job(entry.key, outcome)
                };
                Some((Rejection::JobStopped, transition))
            }
            PendingApproval::Start | PendingApproval::Step { .. } => {
                let finding = Finding::new(Verdict::Superseded, DecidedBy::Person, cause);
                Some((Rejection::Closed, self.close_for_user(index, finding)))
            }
            PendingApproval::Work => {
                let objection = reason.filter(|reason| !reason.trim().is_empty())?;
                Some((Rejection::SentBack, self.send_back(index, objection)))
            }
            PendingApproval::Close | PendingApproval::Export => {
                Some((Rejection::Kept, self.keep(gate, index)))
            }
        }
    }
}
