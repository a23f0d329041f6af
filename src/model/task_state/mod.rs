//! What we and the user have decided about a task, which its file cannot tell.
//!
//! The state changes by a [`StateChange`], which `plan::transition` decides on, or by what a merge
//! check reports about the task's branch.
//!
//! A live job is not part of it: see [`crate::model::Snapshot::jobs`].

mod change;
mod history;
mod keep;
mod stage;
mod stored;
#[cfg(test)]
mod tests;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

pub use self::{
    change::StateChange,
    history::{ApprovalGrant, CloseInfo, PastAnswer, PastJob},
    keep::Keep,
    stage::Stage,
};
use self::{stage::StageParts, stored::StoredState};
use crate::model::{
    BranchEvent, Digest, JobOutcome, JobOutcomeKind, MergeCheckContext, Time, WorkBranch,
};

/// How far a task has come, and what a person has said about it, which holds in every stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredState", into = "StoredState")]
pub struct TaskState {
    stage: Stage,
    keep: Option<Keep>,
    released: Option<Time>,
    approved: Vec<ApprovalGrant>,
    requested: Option<Digest>,
    is_close_held: bool,
    answers: Vec<PastAnswer>,
    closed_steps: Vec<usize>,
}

/// How many of a person's answers about one task are kept for its later jobs.
const MOST_ANSWERS: usize = 8;

impl TaskState {
    /// The state of a task that nothing has happened to.
    pub const NONE: &Self = &Self {
        stage: Stage::Open { branch: None },
        keep: None,
        released: None,
        approved: Vec::new(),
        requested: None,
        is_close_held: false,
        answers: Vec::new(),
        closed_steps: Vec::new(),
    };

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// How we closed the task, if we did.
    pub fn close_info(&self) -> Option<&CloseInfo> {
        match &self.stage {
            Stage::Closed { close, .. } => Some(close),
            _ => None,
        }
    }

    /// The task's most recent job that has ended, unless a person has reopened the task since.
    pub fn last_job(&self) -> Option<&PastJob> {
        match &self.stage {
            Stage::Open { .. } => None,
            Stage::JobEnded { job, .. }
            | Stage::Unmerged { job, .. }
            | Stage::Merged { job, .. } => Some(job),
            Stage::Closed { job, .. } => job.as_ref(),
        }
    }

    /// The branch that a job of the task last left.
    pub fn work_branch(&self) -> Option<&WorkBranch> {
        match &self.stage {
            Stage::Unmerged { branch, .. } | Stage::Merged { branch, .. } => Some(branch),
            Stage::Open { branch }
            | Stage::JobEnded { branch, .. }
            | Stage::Closed { branch, .. } => branch.as_deref(),
        }
    }

    /// The branch, if the last job finished its work. The task may have been closed since.
    pub fn finished_work(&self) -> Option<&WorkBranch> {
        if self.last_job()?.is_done() {
            self.work_branch()
        } else {
            None
        }
    }

    /// A person's last override of the gate. [`crate::model::Snapshot::keep`] says whether it is
    /// still in force.
    pub fn keep(&self) -> Option<&Keep> {
        self.keep.as_ref()
    }

    /// When a person last said that the task is open on purpose.
    pub fn released(&self) -> Option<Time> {
        self.released
    }

    /// The approvals that no run has used up. Some may have expired.
    pub fn approved(&self) -> &[ApprovalGrant] {
        &self.approved
    }

    /// The revision that a person asked to start now.
    pub fn requested(&self) -> Option<Digest> {
        self.requested
    }

    /// Whether only a person may close the task, because the judge would close it along with
    /// unusually many others. It stays true once they have.
    pub fn is_close_held(&self) -> bool {
        self.is_close_held
    }

    /// What a person has said in answer to questions about the task, the oldest first.
    pub fn answers(&self) -> &[PastAnswer] {
        &self.answers
    }

    /// Whether a person has answered a question about this revision of the task.
    pub fn is_clarified(&self, revision: Digest) -> bool {
        self.answers
            .iter()
            .any(|answer| answer.revision == revision)
    }

    /// The positions of those of its steps that were closed when we last changed its marker.
    pub fn closed_steps(&self) -> &[usize] {
        &self.closed_steps
    }

    /// Makes one change. A change to a branch does nothing to a task that has none.
    pub fn apply(&mut self, change: StateChange) {
        let mut parts = StageParts::from(std::mem::take(&mut self.stage));
        match change {
            StateChange::BeginJob => {
                parts.close = None;
                self.requested = None;
            }
            StateChange::EndJob(job) => parts.job = Some(job),
            StateChange::RecordBranch(branch) => parts.branch = Some(branch),
            StateChange::AcceptWork => parts.change_branch(|work| work.awaits_tick = false),
            StateChange::AwaitMergeAgain => parts.change_branch(|work| {
                work.is_undone = false;
                work.is_note_outdated = false;
            }),
            StateChange::SendBack { reason } => parts.change_branch(|work| {
                work.objection = Some(reason);
                work.misfits = 0;
            }),
            StateChange::Rework(rework) => parts.change_branch(|work| {
                work.misfits += u32::from(rework.misfit().is_some());
                work.rework = Some(rework);
            }),
            StateChange::ApproveWork => parts.change_branch(|work| work.is_approved = true),
            StateChange::ReleaseWork => parts.change_branch(|work| work.is_held = false),
            StateChange::AcceptWording(wording) => {
                parts.change_branch(|work| work.made_for = Some(wording));
            }
            StateChange::Close(close) => {
                parts.close = Some(close);
                self.requested = None;
            }
            StateChange::AcceptClose => {
                if let Some(close) = &mut parts.close {
                    close.is_accepted = true;
                }
            }
            StateChange::HoldClose => self.is_close_held = true,
            StateChange::ForgetClose => parts.close = None,
            StateChange::Reopen { at } => {
                parts.close = None;
                self.is_close_held = false;
                self.released = Some(at);
            }
            StateChange::ForgetJob => parts.job = None,
            StateChange::AllowOpen { at } => self.released = Some(at),
            StateChange::Keep(keep) => self.keep = Some(keep),
            StateChange::StopOverruling { revision } => {
                if let Some(keep) = &mut self.keep {
                    keep.grounds
                        .retain(|evidence| evidence.revision != revision);
                }
            }
            StateChange::Approve(grant) => {
                self.approved.retain(|earlier| earlier.until > grant.given);
                self.approved.push(grant);
            }
            StateChange::UseApproval { subject } => {
                self.approved.retain(|grant| grant.subject != subject);
            }
            StateChange::Answer(answer) => {
                self.answers.push(answer);
                self.answers
                    .drain(..self.answers.len().saturating_sub(MOST_ANSWERS));
            }
            StateChange::RememberClosedSteps(steps) => self.closed_steps = steps,
            StateChange::Request { revision } => {
                self.requested = Some(revision);
                parts.change_branch(|work| work.misfits = 0);
            }
        }
        self.stage = parts.into();
    }

    /// Records what a merge check has found out about the task's branch. The stage follows from
    /// that: a merge leads to [`Stage::Merged`], and its undoing leads back.
    pub fn record_branch_event(&mut self, event: &BranchEvent, context: MergeCheckContext) {
        let mut parts = StageParts::from(std::mem::take(&mut self.stage));
        // A later job may have added to the branch since the question was asked.
        if let Some(work) = &mut parts.branch
            && work.branch.head == context.head
        {
            work.record(event, context);
            if let BranchEvent::CommittedByHand(_) = event
                && let Some(job) = &mut parts.job
            {
                let cause = "you committed its work and merged it";
                job.outcome = JobOutcome::new(JobOutcomeKind::Done, cause);
            }
        }
        self.stage = parts.into();
    }

    /// Moves the times that waits count from, after the clock has been set back by `jump`.
    pub fn rewind(&mut self, jump: TimeDelta) {
        if let Some(released) = &mut self.released {
            *released -= jump;
        }
        if let Stage::Closed { close, .. } = &mut self.stage {
            close.at -= jump;
        }
        for grant in &mut self.approved {
            grant.until -= jump;
        }
    }
}
