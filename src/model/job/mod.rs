//! Jobs and their runs.

pub mod activity;
pub mod measurement;
pub mod output;
pub mod work_branch;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Digest, Measurement, NodeTrouble, Output, RecordNumber, TaskKey, Time};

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

/// One task's passage through a flow, while it lasts. The marker and the attempt budget belong to it.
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

    /// Whether its last run has failed, and nothing but the next attempt is to come.
    pub fn awaits_retry(&self) -> bool {
        self.stop.is_none()
            && self.live_runs().next().is_none()
            && self.runs.last().is_some_and(|run| !run.has_succeeded())
    }

    /// The runs whose worker may have been started.
    pub fn begun_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs
            .iter()
            .filter(|run| run.outcome() != Some(&RunOutcome::NeverStarted))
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

    /// The cause, with whose word it is.
    pub fn account(&self) -> String {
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
    /// Its task was closed, killed by a record or removed. The job itself says nothing about the task.
    Withdrawn,
}

impl JobOutcomeKind {
    /// Whether the job went through its whole flow.
    pub fn has_passed(self) -> bool {
        matches!(self, Self::Done | Self::AlreadyDone)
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

/// What a run was started on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunParams {
    /// Which round of work it belongs to, from 1.
    pub round: u32,
    /// Names its step's contract.
    pub contract: Digest,
    /// Its task's revision, in its context.
    pub revision: Digest,
    /// When a person allowed its task to start, if that was needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_approved: Option<Time>,
    /// When a person allowed this run of its step, if that was needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step_approved: Option<Time>,
    /// The dollars that were set aside for it, at which its agent stops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowance: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UserReply {
    /// What the person said, if anything.
    pub text: String,
}

impl Run {
    pub fn outcome(&self) -> Option<&RunOutcome> {
        self.end.as_ref().map(|end| &end.outcome)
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

/// What a run came to.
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
    /// The id by which an agent's session can be resumed on its node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Measurement::is_empty")]
    pub measured: Measurement,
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
    /// A signal that was not ours reached its processes, as in a shutdown. Its exit status proves nothing.
    Interrupted,
    NeverStarted,
    StartFailed(String),
}
