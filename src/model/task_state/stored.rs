//! The JSON form of a task's state in the store, which has only gained keys since release 0.1.0.

use serde::{Deserialize, Serialize};

use super::{ApprovalGrant, CloseInfo, PastAnswer, PastJob, StageParts, TaskState};
use crate::model::{Digest, Keep, Time, WorkBranch};

/// The store's SQL also reads `delivery`, to find the branches of tasks that have left the files.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct StoredState {
    #[serde(skip_serializing_if = "Option::is_none")]
    closure: Option<CloseInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_job: Option<PastJob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    keep: Option<Keep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delivery: Option<Box<WorkBranch>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    released: Option<Time>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    approved: Vec<ApprovalGrant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requested: Option<Digest>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_close_held: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    answers: Vec<PastAnswer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    closed_steps: Vec<usize>,
}

impl From<StoredState> for TaskState {
    fn from(stored: StoredState) -> Self {
        let parts = StageParts {
            close: stored.closure,
            job: stored.last_job,
            branch: stored.delivery,
        };
        Self {
            stage: parts.into(),
            keep: stored.keep,
            released: stored.released,
            approved: stored.approved,
            requested: stored.requested,
            is_close_held: stored.is_close_held,
            answers: stored.answers,
            closed_steps: stored.closed_steps,
        }
    }
}

impl From<TaskState> for StoredState {
    fn from(state: TaskState) -> Self {
        let parts = StageParts::from(state.stage);
        Self {
            closure: parts.close,
            last_job: parts.job,
            keep: state.keep,
            delivery: parts.branch,
            released: state.released,
            approved: state.approved,
            requested: state.requested,
            is_close_held: state.is_close_held,
            answers: state.answers,
            closed_steps: state.closed_steps,
        }
    }
}
