//! The facts that a task's state records: an approval, a close and the end of a job.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::model::{Digest, Finding, JobId, JobOutcome, JobOutcomeKind, RecordNumber, Time};

/// A person's approval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalGrant {
    /// The task's revision in its context, or what names one run of a step.
    pub subject: Digest,
    pub given: Time,
    pub until: Time,
}

/// How and why we closed a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CloseInfo {
    /// Closes made in one pass share their time, and form a batch.
    pub at: Time,
    pub revision: Digest,
    pub title: String,
    /// See [`crate::model::Entry::new_context`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Digest>,
    pub finding: Finding,
    /// The newest record at the time.
    pub as_of: RecordNumber,
    /// A person has seen the gate's close, and agrees with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_accepted: bool,
}

/// The task's most recent job that has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastJob {
    #[serde(rename = "ending")]
    pub outcome: JobOutcome,
    pub day: NaiveDate,
    /// The task's revision when the job began.
    pub began_with: Digest,
    /// The task's revision when it ended.
    pub ended_with: Digest,
    /// The newest record when it began.
    pub records_before: RecordNumber,
}

impl PastJob {
    /// Whether the job did its task's work, and that passed its checks.
    pub fn is_done(&self) -> bool {
        self.outcome.kind == JobOutcomeKind::Done
    }

    /// Whether the task had this revision when the job began, or when it ended.
    pub fn saw_revision(&self, revision: Digest) -> bool {
        self.began_with == revision || self.ended_with == revision
    }
}

/// A person's answer to a question about a task, which each later job of the task is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastAnswer {
    /// The task's revision at the time.
    pub revision: Digest,
    /// The job that asked, unless a judge did.
    pub job: Option<JobId>,
    pub question: String,
    pub text: String,
}
