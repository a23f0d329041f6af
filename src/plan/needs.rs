//! Says whether a task needs a person, and for what. The inbox, the summary, the event log and
//! notices all ask here.

use super::{PendingApproval, Row};
use crate::model::{Action, FailureCode, JobOutcomeKind, Snapshot, Status};

/// What a task needs a person for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Approval(PendingApproval),
    /// The gate holds it on evidence that is not enough to close it.
    Doubt,
    /// The gate speaks against it while it waits with a branch, a question or a failure.
    DoubtAfterJob,
    /// Its worker has asked something.
    Answer,
    /// Its job has failed in a way that only a person's answer can mend.
    Review,
    /// Its job has used up its attempts.
    Failure,
    /// A person has stopped its job.
    Stopped,
    /// Its worker found it pointless, and it was not closed on that word alone.
    FalsePremise,
    /// It is marked as waiting for a person, and no job of ours says for what.
    Marked,
    /// Another dispatcher claimed it long ago, and may be gone.
    OldClaim,
    /// It had ended and is open again, perhaps only through an old buffer or a merge.
    OpenAgain,
}

impl Row {
    /// What the task needs a person for, if anything.
    pub fn need(&self, snapshot: &Snapshot) -> Option<Need> {
        let entry = &snapshot.board[self.task];
        let verdict = self.assessment.finding.verdict;
        let is_held = self.action == Action::Hold;
        if is_held && self.may_be_dead(snapshot) {
            return Some(Need::DoubtAfterJob);
        }
        if let Some(approval) = self.pending_approval {
            return Some(Need::Approval(approval));
        }
        if let Some(need) = self.need_after_job(snapshot) {
            return Some(need);
        }
        // A close that a blocker holds waits only for the files to be mended.
        let is_blocked_close = verdict.is_stale() && !snapshot.blockers.is_empty();
        if !is_held {
            None
        } else if self.is_open_again && !snapshot.untrusted.explains_reopening(entry.key) {
            Some(Need::OpenAgain)
        } else if snapshot.status(entry) == Status::Waiting {
            Some(Need::Marked)
        } else if snapshot.other_owner(entry).is_some() {
            Some(Need::OldClaim)
        } else if verdict.is_adverse() && !is_blocked_close {
            Some(Need::Doubt)
        } else {
            None
        }
    }

    fn need_after_job(&self, snapshot: &Snapshot) -> Option<Need> {
        let entry = &snapshot.board[self.task];
        if !snapshot.awaits_reply(entry) {
            return None;
        }
        let outcome = &snapshot.task_state(entry.key).last_job()?.outcome;
        let needs_review = outcome.code == Some(FailureCode::ManualReview);
        match outcome.kind {
            JobOutcomeKind::NeedsInput => Some(Need::Answer),
            _ if needs_review => Some(Need::Review),
            JobOutcomeKind::Failed => Some(Need::Failure),
            JobOutcomeKind::Cancelled => Some(Need::Stopped),
            JobOutcomeKind::PremiseFalse => Some(Need::FalsePremise),
            _ => None,
        }
    }
}
