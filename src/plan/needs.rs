//! Says whether a task or a project needs a person, and for what. The inbox, the summary, the event log and
//! notices all ask here.

use super::{FinishedWork, PendingApproval, Policy, Row, red_projects};
use crate::model::{
    Action, FailureCode, JobOutcomeKind, ProposalId, QueueId, RecordKind, RedMain, Snapshot,
    Status, TaskIx, TaskKey,
};

/// What a task needs a person for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Approval(PendingApproval),
    /// The gate holds it on evidence that is not enough to close it.
    Doubt,
    /// The gate speaks against it while it waits with a branch, a question or a failure, or its
    /// approved work has been taken out of the merge queue.
    DoubtAfterJob,
    /// Its worker has asked something.
    Answer,
    /// A judge finds it too vague to start, and has a question.
    Clarification,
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
    /// It comes after this task, which was cancelled.
    AfterCancelled(TaskIx),
}

/// A project that needs a person, because its main branch fails its check.
pub struct RedMainNeed<'a> {
    /// Absent where no project is configured.
    pub project: Option<&'a str>,
    pub queue: &'a QueueId,
    pub red: &'a RedMain,
    /// The id of the task whose finished work mends it.
    pub repair: Option<&'a str>,
    pub message: String,
    /// What a person can do about it.
    pub advice: String,
}

/// One for each such project, even if it has several checkouts.
pub fn red_main_needs<'a>(
    snapshot: &'a Snapshot,
    policy: &'a Policy,
    finished: &FinishedWork,
) -> Vec<RedMainNeed<'a>> {
    let mut needs = Vec::<RedMainNeed>::new();
    for red in red_projects(snapshot, policy) {
        let project = red.check.project.as_deref();
        if needs.iter().any(|need| need.project == project) {
            continue;
        }
        let repair = red.repair.filter(|&task| finished.can_be_merged(task));
        let repair = repair.and_then(|task| snapshot.board.get(task));
        let repair = repair.map(|entry| entry.task.id.as_str());
        let advice = match repair {
            Some(id) => format!("the work of {id} mends it, so run `autopilot merge {id}`"),
            None => format!(
                "mend {}, and its tasks go on by themselves; or `autopilot dispatch ID` lets the \
                 task that mends it run; or `autopilot resume` checks it again now. If the check \
                 passes by hand, run `autopilot doctor --run`",
                red.queue.id.main
            ),
        };
        needs.push(RedMainNeed {
            project,
            queue: &red.queue.id,
            red: red.red,
            repair,
            message: red.describe(),
            advice,
        });
    }
    needs
}

/// What a person can do for a task that comes after a cancelled one, besides closing it.
pub fn advice_after_cancelled(snapshot: &Snapshot, cancelled: TaskIx) -> String {
    let entry = &snapshot.board[cancelled];
    let id = &entry.task.id;
    let bring_back = match snapshot.task_state(entry.key).close_info() {
        Some(_) => format!("`autopilot keep {id}` brings {id} back"),
        None => format!("reopen {id}"),
    };
    format!("take {id} out of its `after:` to let it run; or {bring_back}")
}

/// What a person can do for finished work that builds on the work of a cancelled task.
pub fn advice_on_dropped(snapshot: &Snapshot, task: TaskIx, dropped: TaskKey) -> Option<String> {
    let board = &snapshot.board;
    let dropped = board.index_of(dropped)?;
    let task = &board[task].task;
    let mut after = task.attributes.after.iter();
    let is_named = after.any(|id| board.resolve(id, &task.file).contains(&dropped));
    is_named.then(|| advice_after_cancelled(snapshot, dropped))
}

impl Row {
    /// What the task needs a person for, if anything.
    pub fn need(&self, snapshot: &Snapshot) -> Option<Need> {
        let entry = &snapshot.board[self.task];
        let verdict = self.assessment.finding.verdict;
        let is_held = self.action == Action::Hold;
        // The proposal is what waits for a person, however many tasks it holds.
        if self.holding_proposal(snapshot).is_some() {
            return None;
        }
        let is_approved = snapshot.approved_work(entry).is_some();
        if is_held && (is_approved || self.may_be_dead(snapshot)) {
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
        } else if self.assessment.question.is_some() && !verdict.is_adverse() {
            Some(Need::Clarification)
        } else {
            self.cancelled_prerequisite(snapshot)
                .map(Need::AfterCancelled)
        }
    }

    /// The proposed decision that speaks against the task, if nothing stronger does.
    pub fn holding_proposal(&self, snapshot: &Snapshot) -> Option<ProposalId> {
        let finding = &self.assessment.finding;
        let evidence = finding.evidence.first()?;
        let record = &snapshot.records.get(evidence.revision)?.record;
        if !finding.verdict.is_adverse() || record.kind != RecordKind::Proposal {
            return None;
        }
        record.id.parse().ok()
    }

    /// A task that is on hold or about to be closed would not run in any case.
    fn cancelled_prerequisite(&self, snapshot: &Snapshot) -> Option<TaskIx> {
        let board = &snapshot.board;
        let entry = &board[self.task];
        let task = &entry.task;
        let is_set_aside =
            task.attributes.hold.is_some() || self.assessment.finding.verdict.is_adverse();
        if is_set_aside || snapshot.jobs.contains_key(&entry.key) {
            return None;
        }
        let mut after = task.attributes.after.iter();
        after.find_map(|id| match board.resolve(id, &task.file)[..] {
            [other] if snapshot.status(&board[other]) == Status::Cancelled => Some(other),
            _ => None,
        })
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
