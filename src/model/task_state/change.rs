//! The changes that can be made to a task's state.

use super::history::{ApprovalGrant, CloseInfo, PastAnswer, PastJob};
use crate::model::{Digest, Keep, Rework, Time, Wording, WorkBranch};

/// One change to a task's state.
///
/// A transition gives changes and not a whole new state, because one transaction can make several
/// transitions of a task from the same snapshot, and none may undo another.
#[derive(Clone, Debug, PartialEq)]
pub enum StateChange {
    /// A job begins, which fulfils a request to start and ends any earlier close.
    BeginJob,
    EndJob(PastJob),
    /// The job that is ending has left this branch, or the workspace has moved with it.
    RecordBranch(Box<WorkBranch>),
    /// The task is being ticked for the work on its branch.
    AcceptWork,
    /// The task is being given a note that says what its branch needs now.
    AwaitMergeAgain,
    /// A person wants the work on the branch changed. The next job is told the reason.
    SendBack {
        reason: String,
    },
    /// The merge queue wants the work on the branch changed.
    Rework(Rework),
    /// A person has accepted the work on the branch, though it is not merged.
    ApproveWork,
    /// A person wants work whose merge they undid to be merged with the rest after all.
    ReleaseWork,
    /// A person says that the work on the branch does for the task as it reads now.
    AcceptWording(Wording),
    Close(CloseInfo),
    /// A person agrees with the gate's close.
    AcceptClose,
    /// From now on only a person may make the close that the judge wants.
    HoldClose,
    /// Our close does not stand, because a person has ticked or rewritten the task.
    ForgetClose,
    /// A person wants the task open, so its close, made or held, is forgotten.
    Reopen {
        at: Time,
    },
    /// The last job no longer keeps the task from running again.
    ForgetJob,
    /// A person has accepted a change from git that left a closed task open.
    AllowOpen {
        at: Time,
    },
    Keep(Keep),
    /// The evidence with this revision counts again, although the task was kept against it.
    StopOverruling {
        revision: Digest,
    },
    /// A person gives an approval. Those that have expired are dropped.
    Approve(ApprovalGrant),
    /// A run uses up the approval of this subject.
    UseApproval {
        subject: Digest,
    },
    Answer(PastAnswer),
    /// These steps are closed before we tick the rest, so a reopening leaves them closed.
    RememberClosedSteps(Vec<usize>),
    /// A person asks for this revision of the task to start now.
    Request {
        revision: Digest,
    },
}
