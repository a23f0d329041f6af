//! A job, which is one task's passage through a flow, and how it ends.

pub mod activity;
pub mod base;
pub mod branch_event;
pub mod measurement;
pub mod output;
mod run;
pub mod transfer;
pub mod wording;
pub mod work_branch;

use serde::{Deserialize, Serialize};

pub use self::run::{
    Exit, Failure, FailureCode, JobId, Run, RunArtifacts, RunEnd, RunId, RunKind, RunOutcome,
    RunParams, RunReport, RunStatus, UserReply,
};
use super::{Branch, Digest, JobBase, RecordNumber, TaskKey};

/// One task's passage through a flow, while it lasts. The marker and the attempt budget belong to
/// it.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: JobId,
    pub task: TaskKey,
    /// The task's id when the job began, for when its line is gone.
    pub task_id: String,
    /// The revision of the task that it began with.
    pub revision: Digest,
    pub flow: String,
    /// The newest record when it began. Later commits and probe answers may be its own doing.
    pub records_before: RecordNumber,
    /// Set once it must end early.
    pub stop: Option<JobOutcome>,
    /// Oldest first.
    pub runs: Vec<Run>,
}

impl Job {
    pub fn live_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| run.end.is_none())
    }

    pub fn is_running(&self) -> bool {
        self.live_runs().next().is_some()
    }

    /// Whether its last run has failed, and nothing but the next attempt is to come.
    pub fn awaits_retry(&self) -> bool {
        self.stop.is_none()
            && !self.is_running()
            && self.runs.last().is_some_and(|run| !run.has_succeeded())
    }

    /// Whether a check of its present work failed without that work too, and is to be repeated.
    pub fn awaits_recheck(&self) -> bool {
        let newest_first = self.runs.iter().rev();
        let mut since_work = newest_first.take_while(|run| !run.kind.is_work());
        since_work.any(|run| run.failing_base().is_some())
    }

    /// The runs whose worker may have been started.
    pub fn begun_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs
            .iter()
            .filter(|run| run.outcome() != Some(&RunOutcome::NeverStarted))
    }

    /// Whether its branch has commits of its own.
    pub fn has_commits(&self) -> bool {
        self.branch()
            .is_some_and(|(_, branch)| !branch.commits.is_empty())
    }

    /// Whether it leaves anything that is not yet in the main branch: commits, what could not be
    /// committed, or the unmerged work that it rests on.
    pub fn has_work_to_accept(&self) -> bool {
        let is_built_on_others = self.base().is_some_and(|base| !base.builds_on.is_empty());
        is_built_on_others || self.branch().is_some_and(|(_, branch)| branch.has_work())
    }

    /// What its branch was last brought up to date with, if any of its runs has done that.
    pub fn base(&self) -> Option<&JobBase> {
        let with_branch = self.runs.iter().filter(|run| run.branch().is_some());
        with_branch.rev().find_map(|run| run.params.base.as_ref())
    }

    /// Its branch as it was last seen, with the node that has it. An empty one never hides one with
    /// commits.
    pub fn branch(&self) -> Option<(&str, &Branch)> {
        // No check has seen what an attempt left on its node, if the step was then done on another.
        let is_redone = |run: &Run| {
            self.runs
                .iter()
                .any(|later| later.step == run.step && later.id > run.id && later.has_succeeded())
        };
        let changes = self
            .runs
            .iter()
            .filter_map(|run| Some((run.end.as_ref()?.at, run, run.branch()?)));
        let changes = changes.filter(|(_, run, _)| !is_redone(run));
        let (_, run, branch) =
            changes.max_by_key(|&(at, _, branch)| (!branch.commits.is_empty(), at))?;
        Some((&run.node, branch))
    }
}

/// How a job ended, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobOutcome {
    pub kind: JobOutcomeKind,
    pub cause: String,
    /// For a job that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<FailureCode>,
}

impl JobOutcome {
    pub fn new(kind: JobOutcomeKind, cause: impl Into<String>) -> Self {
        Self {
            kind,
            cause: cause.into(),
            code: None,
        }
    }

    pub fn failed(code: FailureCode, cause: impl Into<String>) -> Self {
        Self {
            code: Some(code),
            ..Self::new(JobOutcomeKind::Failed, cause)
        }
    }

    /// The cause, worded for a person. Where it is only the worker's word, the text says so.
    pub fn description(&self) -> String {
        let lead = match self.kind {
            JobOutcomeKind::Done => "finished",
            JobOutcomeKind::AlreadyDone => "its worker found it done already",
            JobOutcomeKind::PremiseFalse => "its worker found its premise false",
            JobOutcomeKind::NeedsInput => "its worker asks",
            JobOutcomeKind::Failed | JobOutcomeKind::Cancelled | JobOutcomeKind::Withdrawn => {
                return self.cause.clone();
            }
        };
        if self.cause.is_empty() {
            lead.to_owned()
        } else {
            format!("{lead}: {}", self.cause)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobOutcomeKind {
    Done,
    /// The worker found nothing left to do.
    AlreadyDone,
    /// The worker found that the task rests on something untrue.
    PremiseFalse,
    NeedsInput,
    /// Its attempts ran out.
    Failed,
    /// A person stopped it. The task waits for them.
    Cancelled,
    /// Its task was closed, killed by a record or removed. The job itself says nothing about the
    /// task.
    Withdrawn,
}

impl JobOutcomeKind {
    /// Whether the job went through its whole flow.
    pub fn has_passed(self) -> bool {
        matches!(self, Self::Done | Self::AlreadyDone)
    }
}
