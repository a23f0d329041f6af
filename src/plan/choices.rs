//! The one table of what a person is offered for each thing that waits. The usual choice is first.

use super::{Exclusion, FinishedWork, Need, PendingApproval};
use crate::model::{
    Choice,
    InboxCommand::{Answer, Approve, Close, Keep, Merge, Recover, Reject, Retry},
    ProposalKind, TaskKey,
};

const DROP: Choice = Choice::new(Close, 'd', "Drop");
const CLOSE: Choice = Choice::new(Close, 'c', "Close");
const KEEP: Choice = Choice::new(Keep, 'k', "Keep");
const ANSWER: Choice = Choice::new(Answer, 'a', "Answer").asking("Your answer");
const ADVISE: Choice = Choice::new(Answer, 'a', "Advise").asking("Your advice");
const SEND_BACK: Choice = Choice::new(Reject, 'b', "Send back").asking("What should change");
const MARK_DONE: Choice = Choice::new(Approve, 't', "Tick without merging");
const DISMISS: Choice = Choice::new(Reject, 'n', "Dismiss");
/// `recover` and `answer` repeat no finished step, so they fit wherever a job can go on.
const START_OVER: Choice = Choice::new(Retry, 'o', "Start over").not_offered();

const START: &[Choice] = &[
    Choice::new(Approve, 'y', "Approve"),
    Choice::new(Reject, 'd', "Drop"),
];
const STEP: &[Choice] = &[
    Choice::new(Approve, 'y', "Approve"),
    Choice::new(Reject, 'n', "Stop"),
];
const HELD_CLOSE: &[Choice] = &[
    Choice::new(Approve, 'c', "Close"),
    Choice::new(Reject, 'k', "Keep"),
];
const MERGEABLE_WORK: &[Choice] = &[
    Choice::new(Merge, 'm', "Merge"),
    MARK_DONE.not_offered(),
    SEND_BACK,
    DROP,
];
const WORK_TO_CONFIRM: &[Choice] = &[
    Choice::new(Keep, 'k', "Keep for merging"),
    Choice::new(Retry, 'r', "Do it again"),
    MARK_DONE,
    SEND_BACK,
    DROP,
];
const FAILURE: &[Choice] = &[
    Choice::new(Recover, 'r', "Try again"),
    ADVISE,
    START_OVER,
    DROP,
];
const STOPPED: &[Choice] = &[Choice::new(Recover, 'r', "Go on"), ADVISE, START_OVER, DROP];
const FALSE_PREMISE: &[Choice] = &[CLOSE, Choice::new(Retry, 'r', "Run it anyway")];
const VAGUE: &[Choice] = &[ANSWER, Choice::new(Retry, 'r', "Start it as it is"), DROP];
const MARKED: &[Choice] = &[Choice::new(Retry, 'r', "Start it"), CLOSE];
const OPEN_AGAIN: &[Choice] = &[Choice::new(Keep, 'r', "Run it again"), CLOSE];
const PROPOSED_TASK: &[Choice] = &[Choice::new(Approve, 'y', "Add it"), DISMISS];
const PROPOSED_DECISION: &[Choice] = &[Choice::new(Approve, 'y', "Record it"), DISMISS];

/// For a close that the gate has made already.
pub const CHOICES_AFTER_CLOSE: &[Choice] = &[
    Choice::new(Close, 'y', "Accept"),
    Choice::new(Keep, 'u', "Undo close"),
];

impl Need {
    pub fn choices(self, task: TaskKey, finished: &FinishedWork) -> &'static [Choice] {
        match self {
            Self::Approval(PendingApproval::Start) => START,
            Self::Approval(PendingApproval::Step { .. }) => STEP,
            Self::Approval(PendingApproval::Close | PendingApproval::Export) => HELD_CLOSE,
            Self::Approval(PendingApproval::Work) => choices_for_work(task, finished),
            Self::Doubt => &[KEEP, CLOSE],
            Self::DoubtAfterJob => &[CLOSE, KEEP],
            Self::Answer => &[ANSWER, DROP],
            Self::Clarification => VAGUE,
            Self::Review => &[ANSWER, START_OVER, DROP],
            Self::Failure => FAILURE,
            Self::Stopped => STOPPED,
            Self::FalsePremise => FALSE_PREMISE,
            Self::Marked => MARKED,
            Self::OpenAgain => OPEN_AGAIN,
            Self::OldClaim | Self::AfterCancelled(_) => &[CLOSE],
        }
    }
}

fn choices_for_work(task: TaskKey, finished: &FinishedWork) -> &'static [Choice] {
    match finished.why_left_out(task) {
        _ if finished.can_be_merged(task) => MERGEABLE_WORK,
        Some(Exclusion::Undone | Exclusion::Reworded(_)) => WORK_TO_CONFIRM,
        _ => &[MARK_DONE, SEND_BACK, DROP],
    }
}

pub fn choices_for_proposal(kind: ProposalKind) -> &'static [Choice] {
    match kind {
        ProposalKind::Task => PROPOSED_TASK,
        ProposalKind::Decision => PROPOSED_DECISION,
    }
}
