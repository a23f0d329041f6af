//! One execution of one step of a job, and how it ended.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::model::{
    Branch, Digest, JobBase, Measurement, NodeTrouble, Output, TaskKey, Time, Wording,
};

/// The store's number for the job that a run belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub i64);

/// Shown as `r12`. A number is never used twice in a workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(into = "String")]
pub struct RunId(pub i64);

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl From<RunId> for String {
    fn from(id: RunId) -> Self {
        id.to_string()
    }
}

impl FromStr for RunId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.strip_prefix('r')
            .and_then(|number| number.parse().ok())
            .map(Self)
            .ok_or(())
    }
}

/// One execution of one step on one node.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub job: JobId,
    pub task: TaskKey,
    pub task_id: String,
    pub title: String,
    pub step: String,
    pub kind: RunKind,
    /// Which of the job's attempts it belongs to, from 1.
    pub attempt: u32,
    pub node: String,
    pub started: Time,
    /// Its node has yet to acknowledge it.
    pub queued: bool,
    pub end: Option<RunEnd>,
    pub params: RunParams,
    /// The job ended after this run, and a person has let it go on.
    pub reply: Option<UserReply>,
}

/// What a run was started with: its place in the flow, its approvals and its money.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunParams {
    /// Which round of work it belongs to, from 1.
    pub round: u32,
    /// Names its step's contract.
    pub contract: Digest,
    /// Its task's revision, in its context.
    pub revision: Digest,
    /// How its task read, if it is a run that does work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wording: Option<Wording>,
    /// When a person allowed its task to start, if that was needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_approved: Option<Time>,
    /// When a person allowed this run of its step, if that was needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step_approved: Option<Time>,
    /// The dollars that were set aside for it. An agent that can be told a limit stops there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowance: Option<f64>,
    /// Present if the job's branch is first brought up to date, with the main branch and this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<JobBase>,
    /// It was let through to mend a main branch that fails its check.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mends_main: bool,
}

/// A person's word that lets an ended job go on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UserReply {
    /// What the person said, if anything.
    pub text: String,
}

impl Run {
    pub fn outcome(&self) -> Option<&RunOutcome> {
        self.end.as_ref().map(|end| &end.outcome)
    }

    pub fn has_succeeded(&self) -> bool {
        self.outcome().is_some_and(RunOutcome::is_success)
    }

    /// The commit without the job's work on which this check fails too, if it does.
    pub fn failing_base(&self) -> Option<&str> {
        self.end.as_ref()?.report.measured.failing_base.as_deref()
    }

    /// Whether it says nothing about its task, so that it spends no attempt and its step is still
    /// due.
    pub fn is_void(&self) -> bool {
        self.outcome().is_some_and(RunOutcome::is_void) || self.failing_base().is_some()
    }

    /// The job's branch, as this run left it.
    pub fn branch(&self) -> Option<&Branch> {
        self.end
            .as_ref()?
            .report
            .outputs
            .iter()
            .find_map(Output::branch)
    }

    pub fn status(&self) -> RunStatus {
        match self.outcome() {
            None if self.queued => RunStatus::Queued,
            None => RunStatus::Running,
            Some(RunOutcome::Failed(_) | RunOutcome::Interrupted(_)) => RunStatus::Failed,
            Some(RunOutcome::Cancelled | RunOutcome::NeverStarted) => RunStatus::Cancelled,
            Some(_) => RunStatus::Completed,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    Work,
    Check,
    /// Work on what a check found.
    Rework,
    /// A judgement of another run's work.
    Review,
}

impl RunKind {
    pub fn is_work(self) -> bool {
        matches!(self, Self::Work | Self::Rework)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunEnd {
    pub at: Time,
    pub outcome: RunOutcome,
    pub exit_code: Option<i32>,
    pub report: RunReport,
    /// The end of its output, kept for the next attempt if it failed.
    pub output_tail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    Done,
    AlreadyDone,
    PremiseFalse,
    NeedsInput,
    Failed(Failure),
    Cancelled,
    /// The intent was committed, but the node has proved that nothing ran. It spends no attempt.
    NeverStarted,
    /// The node could not do the work. It spends no attempt.
    Interrupted(NodeTrouble),
}

impl RunOutcome {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Done | Self::AlreadyDone)
    }

    /// Whether the run says nothing about its task, so that its step is still due.
    pub fn is_void(&self) -> bool {
        matches!(self, Self::NeverStarted | Self::Interrupted(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: FailureCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    WorkerFailed,
    VerificationFailed,
    DeadlineExceeded,
    /// The result file could not be understood.
    BadResult,
    /// It ended without leaving a result, as in a power cut.
    Lost,
    /// The node could not start it.
    StartFailed,
    /// The node was in trouble, such as a usage limit.
    NodeTrouble,
    /// A count is missing, empty or does not add up, so nothing is known of the work.
    MeasurementFailed,
    /// It was given, or looked at, something out of date.
    StaleContext,
    /// Something that it needs is not there yet.
    MissingSource,
    #[serde(rename = "manual.review")]
    ManualReview,
}

/// What a run left besides its outcome: from its result file, its agent's events and its worktree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunReport {
    pub summary: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Output>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// What the budgets count for a run that was cut off before it could state its cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assumed_usd: Option<f64>,
    /// The id by which an agent's session can be resumed on its node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// For a check in a worktree, the id of the git tree that it ran on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_tree: Option<String>,
    /// For a check that passed on a tree on which it had failed, a sentence that says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaky: Option<String>,
    #[serde(skip_serializing_if = "Measurement::is_empty")]
    pub measured: Measurement,
}

impl RunReport {
    /// How the note begins that lists what an agent was refused.
    pub const DENIALS: &str = "It was not allowed:";

    /// The summary for the run's owner. The stored one leaves out what was refused, since that
    /// names paths and commands, and a summary may go into a pull request.
    pub fn summary_with_denials(&self) -> String {
        let denials = self.outputs.iter().find_map(|output| match output {
            Output::Note { text } if text.starts_with(Self::DENIALS) => Some(text),
            _ => None,
        });
        match denials.filter(|_| !self.summary.contains(Self::DENIALS)) {
            Some(denials) => format!("{} {denials}", self.summary).trim().to_owned(),
            None => self.summary.clone(),
        }
    }
}

/// What a node saw of a run that is over. These are facts; `flow` decides what they mean.
#[derive(Clone, Debug, PartialEq)]
pub struct RunArtifacts {
    pub at: Time,
    pub exit: Exit,
    /// The result file, if one was written, or why it can't be read.
    pub result: Option<Result<String, String>>,
    pub output_tail: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    Code(i32),
    TimedOut,
    Cancelled,
    Lost,
    /// A signal that was not ours reached its processes, as in a shutdown. Its exit status proves
    /// nothing.
    Interrupted,
    NeverStarted,
    StartFailed(String),
}
