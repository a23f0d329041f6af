//! The stages of a task's life, each with the facts that it can have.

use super::history::{CloseInfo, PastJob};
use crate::model::WorkBranch;

/// How a task last ended, if it has. A task keeps its stage while a new job of it is live.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// The task has never ended, or a person has reopened it. Its next job goes on from the branch
    /// of an earlier one.
    Open { branch: Option<Box<WorkBranch>> },
    /// A job ended and left nothing to merge: it failed, asked a question or was stopped, or it
    /// finished with no work on a branch.
    JobEnded {
        job: PastJob,
        branch: Option<Box<WorkBranch>>,
    },
    /// A job finished, and the main branch lacks its work. The task waits, unless a person has
    /// approved the work or ticked the task.
    Unmerged {
        job: PastJob,
        branch: Box<WorkBranch>,
    },
    /// A job finished, and its work is in the main branch.
    Merged {
        job: PastJob,
        branch: Box<WorkBranch>,
    },
    /// We closed the task, on evidence or on a person's word. It still has the job and the branch
    /// of the stage before, so that undoing the close does not repeat finished work.
    Closed {
        close: CloseInfo,
        job: Option<PastJob>,
        branch: Option<Box<WorkBranch>>,
    },
}

impl Default for Stage {
    fn default() -> Self {
        Self::Open { branch: None }
    }
}

/// A stage taken apart, to be changed or stored. Every combination is exactly one stage.
#[derive(Default)]
pub(super) struct StageParts {
    pub close: Option<CloseInfo>,
    pub job: Option<PastJob>,
    pub branch: Option<Box<WorkBranch>>,
}

impl StageParts {
    /// Changes the branch, if there is one.
    pub fn change_branch(&mut self, change: impl FnOnce(&mut WorkBranch)) {
        if let Some(branch) = &mut self.branch {
            change(branch);
        }
    }
}

impl From<StageParts> for Stage {
    fn from(StageParts { close, job, branch }: StageParts) -> Self {
        if let Some(close) = close {
            return Self::Closed { close, job, branch };
        }
        let Some(job) = job else {
            return Self::Open { branch };
        };
        match branch {
            Some(branch) if job.is_done() && branch.merged => Self::Merged { job, branch },
            Some(branch) if job.is_done() && branch.has_work() => Self::Unmerged { job, branch },
            branch => Self::JobEnded { job, branch },
        }
    }
}

impl From<Stage> for StageParts {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Open { branch } => Self {
                branch,
                ..Self::default()
            },
            Stage::JobEnded { job, branch } => Self {
                close: None,
                job: Some(job),
                branch,
            },
            Stage::Unmerged { job, branch } | Stage::Merged { job, branch } => Self {
                close: None,
                job: Some(job),
                branch: Some(branch),
            },
            Stage::Closed { close, job, branch } => Self {
                close: Some(close),
                job,
                branch,
            },
        }
    }
}
