//! What we and the user have decided about a task, which its file cannot tell.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::model::{
    Change, Digest, Finding, JobOutcome, Keep, RecordNumber, Status, Time, WorkBranch,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskState {
    #[serde(rename = "closure", skip_serializing_if = "Option::is_none")]
    pub close_info: Option<CloseInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_job: Option<PastJob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<Keep>,
    #[serde(rename = "delivery", skip_serializing_if = "Option::is_none")]
    pub work_branch: Option<Box<WorkBranch>>,
    /// When a person last said that it is open on purpose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released: Option<Time>,
    /// The run that an approval allows uses it up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approved: Vec<ApprovalGrant>,
    /// The revision that a person asked to start now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested: Option<Digest>,
    /// The judge would close it along with unusually many others, so only a person may. It stays set once they have.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_close_held: bool,
}

impl TaskState {
    /// The state of a task that nothing has happened to.
    pub const NONE: &Self = &Self {
        close_info: None,
        last_job: None,
        keep: None,
        work_branch: None,
        released: None,
        approved: Vec::new(),
        requested: None,
        is_close_held: false,
    };

    /// Forgets how the task last ended, because a person wants it open.
    pub fn release(&mut self, now: Time) {
        self.close_info = None;
        self.last_job = None;
        self.is_close_held = false;
        self.released = Some(now);
    }

    /// Lets the evidence with this revision count again.
    pub fn stop_overruling(&mut self, revision: Digest) {
        self.keep.iter_mut().for_each(|keep| {
            keep.grounds
                .retain(|evidence| evidence.revision != revision)
        });
    }
}

/// A person's approval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalGrant {
    /// The task's revision in its context, or what names one run of a step.
    pub subject: Digest,
    pub given: Time,
    pub until: Time,
}

/// We closed the task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CloseInfo {
    /// Closes made in one pass share their time, and form a batch.
    pub at: Time,
    pub revision: Digest,
    pub title: String,
    /// See [`super::Entry::new_context`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Digest>,
    pub finding: Finding,
    /// The newest record at the time.
    pub as_of: RecordNumber,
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

/// A change to a task's line that is committed but not yet in the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub change: Change,
    /// The status that the task had when this was decided.
    pub from: Status,
    /// For a close: the revision that was judged, or that its line had when it went missing.
    pub only_revision: Option<Digest>,
}

impl Edit {
    /// Whether the edit still applies to a task that now reads so. A person's later close or rewrite wins over ours.
    pub fn applies_to(&self, status: Status, revision: Digest) -> bool {
        let expected = status.is_open() || status == self.from || status == self.change.status;
        let rewritten =
            status.is_open() && self.only_revision.is_some_and(|judged| judged != revision);
        // Where a list has no marker for cancelled, a close is written as done.
        let half_applied =
            status == Status::Done && self.only_revision.is_some_and(|judged| judged == revision);
        (expected && !rewritten) || half_applied
    }
}
