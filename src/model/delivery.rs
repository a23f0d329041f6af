//! Work that a job left on a branch.

use serde::{Deserialize, Serialize};

use super::{Branch, EndingKind, Entry, Job, Outcome, Output, Run, Snapshot, Status};

/// It is remembered until the branch is gone, so that later jobs of the task, and tasks that follow it, find it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub node: String,
    pub project: Option<String>,
    pub branch: Branch,
    /// Its commits are in the main branch of some checkout.
    pub merged: bool,
    /// Its node no longer has the branch.
    pub removed: bool,
    /// Why a person sent it back.
    pub objection: Option<String>,
    /// What its flow exports, which is written to the decision log once the work is accepted.
    pub decisions: Vec<Export>,
}

/// A decision on its way from a run to the decision log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Export {
    /// One line, so that it can't become a second record without the mark.
    pub decision: String,
    /// Names the run that made it, and is the same for no other decision.
    pub mark: String,
}

impl Delivery {
    /// What a person must do for its task to be ticked.
    pub fn request(&self) -> String {
        format!("merge {} on {}, or approve it: {}", self.branch.name, self.node, self.branch.size())
    }

    /// Whether its node holds commits that another node may lack.
    pub fn holds_work(&self) -> bool {
        !self.removed && !self.branch.commits.is_empty()
    }
}

impl Run {
    pub fn has_succeeded(&self) -> bool {
        self.outcome().is_some_and(Outcome::is_success)
    }

    /// The job's branch, as this run left it.
    pub fn branch(&self) -> Option<&Branch> {
        self.end.as_ref()?.report.outputs.iter().find_map(Output::branch)
    }
}

impl Job {
    /// Whether it has work that must be merged or approved.
    pub fn has_commits(&self) -> bool {
        self.branch().is_some_and(|(_, branch)| !branch.commits.is_empty())
    }

    /// Its branch as it was last seen, with the node that has it. An empty one never hides one with commits.
    pub fn branch(&self) -> Option<(&str, &Branch)> {
        // No check has seen what an attempt left on its node, if the step was then done on another.
        let is_redone =
            |run: &Run| self.runs.iter().any(|it| it.step == run.step && it.id > run.id && it.has_succeeded());
        let changes = self.runs.iter().filter_map(|run| Some((run.end.as_ref()?.at, run, run.branch()?)));
        let changes = changes.filter(|(_, run, _)| !is_redone(run));
        let (_, run, branch) = changes.max_by_key(|&(at, _, branch)| (!branch.commits.is_empty(), at))?;
        Some((&run.node, branch))
    }
}

impl Snapshot {
    /// Whether a task waits for a person, to take up what its last job left: a branch, a question or a failure.
    pub fn awaits_reply(&self, entry: &Entry) -> bool {
        self.standing(entry.key).last_job.is_some()
            && self.status(entry) == Status::Waiting
            && !self.jobs.contains_key(&entry.key)
    }

    /// The finished work that a task waits with, for a merge or a person's word.
    pub fn unmerged(&self, entry: &Entry) -> Option<&Delivery> {
        let standing = self.standing(entry.key);
        let is_finished = standing.last_job.as_ref().is_some_and(|job| job.ending.kind == EndingKind::Done);
        let is_waiting = self.awaits_reply(entry);
        standing.delivery.as_deref().filter(|delivery| is_finished && is_waiting && !delivery.branch.commits.is_empty())
    }
}
