//! What a merge check can find out about a job's branch, and how that changes what we know of it.

use super::work_branch::{MergeObstacle, MergePoint, WorkBranch};
use crate::model::{BranchCommit, Time};

/// What the merge check found out about a branch, or did to it.
#[derive(Clone, Debug, PartialEq)]
pub enum BranchEvent<'a> {
    /// The main branch has the work at this commit.
    Merged {
        merge_point: &'a str,
    },
    CommittedByHand(CommitByHand<'a>),
    /// The main branch had the work, and no longer does.
    Undone,
    /// The commit `base` left the work out, so the branch now has the same change as a new commit.
    Reapplied {
        head: &'a str,
        base: &'a str,
        /// That commit is no revert, but a merge that took none of the changes.
        was_merge_empty: bool,
    },
    /// The branch and its worktree are gone, as was asked.
    Removed,
    Restored,
    /// It waited on another machine, and has been copied to this one.
    Fetched,
    /// This node no longer has a copy of it.
    CopyRemoved {
        node: &'a str,
    },
    NotRemoved {
        cause: &'a str,
    },
    Forgotten,
    /// The main branch was rewritten, so the job's commits were copied onto it. Newest come first.
    Moved {
        copies: Vec<&'a str>,
        base: &'a str,
    },
    /// The main branch was rewritten, and a person must move the job's commits onto it.
    NotMoved {
        advice: &'a str,
    },
    /// It is not merged, and a plain merge would bring in its work and nothing else.
    Mergeable,
    /// A person has deleted it unmerged.
    Deleted,
    /// A merge took its commits but none of their changes.
    MergedEmpty,
    /// What its worktree had besides commits was moved to this folder.
    FilesKept {
        folder: &'a str,
    },
    /// Its worktree's build output was moved to this folder, for the grace period.
    BuildOutputKept {
        folder: &'a str,
    },
}

/// A person's commit of the work that a job could not commit, which they have also merged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommitByHand<'a> {
    pub commit: &'a str,
    /// The commit of the main branch that has the work.
    pub merge_point: &'a str,
    pub files: usize,
    pub insertions: usize,
    pub deletions: usize,
}

/// The circumstances in which a merge check has reported an event.
#[derive(Clone, Copy, Debug)]
pub struct MergeCheckContext<'a> {
    /// The branch's head when the question was asked.
    pub head: &'a str,
    /// The checkout is that of the node that did the work, and not the user's on this machine.
    pub is_on_node: bool,
    /// The task is waiting for this work to be merged.
    pub awaits_merge: bool,
    pub now: Time,
}

impl WorkBranch {
    /// Records an event. The planner then ticks or reopens the task, or renews its note.
    pub(in crate::model) fn record(&mut self, event: &BranchEvent, context: MergeCheckContext) {
        let now = context.now;
        let old_request = self.request(None);
        match *event {
            BranchEvent::Merged { merge_point } => {
                self.awaits_tick |= context.awaits_merge && !self.merged;
                self.note_merge(merge_point, context.is_on_node, now);
            }
            BranchEvent::CommittedByHand(commit) => self.note_commit_by_hand(commit, context),
            BranchEvent::Undone => self.note_undoing(),
            BranchEvent::Reapplied {
                head,
                base,
                was_merge_empty,
            } => self.note_reapplying(head, base, was_merge_empty),
            BranchEvent::Removed => self.note_removal(context.is_on_node, now),
            BranchEvent::Fetched => {
                self.branch.is_here = true;
                self.note_copy_on_its_node();
            }
            BranchEvent::CopyRemoved { node } => {
                self.copies.retain(|copy| copy != node);
                self.stays_because = None;
            }
            BranchEvent::Restored => self.removed = false,
            BranchEvent::NotRemoved { cause } => self.stays_because = Some(cause.into()),
            BranchEvent::Forgotten => self.merge_point = None,
            BranchEvent::Moved { ref copies, base } => self.note_move(copies, base),
            BranchEvent::NotMoved { advice } => {
                let advice = advice.into();
                self.obstacle = Some(MergeObstacle::MainRewritten { advice });
            }
            BranchEvent::Mergeable => self.obstacle = None,
            BranchEvent::Deleted => self.obstacle = Some(MergeObstacle::BranchDeleted),
            BranchEvent::MergedEmpty => self.obstacle = Some(MergeObstacle::Declined),
            BranchEvent::FilesKept { .. } | BranchEvent::BuildOutputKept { .. } => {}
        }
        self.is_note_outdated |= self.request(None) != old_request;
    }

    /// Records that the branch is merged. `commit` is where the main branch of the checkout that
    /// has the work is.
    fn note_merge(&mut self, commit: &str, is_on_node: bool, now: Time) {
        self.merged = true;
        self.is_undone = false;
        self.is_held = false;
        self.lost_merge_point = None;
        self.obstacle = None;
        if self.branch.commits.is_empty() {
            return;
        }
        let since = self.merge_point.as_ref().map_or(now, |last| last.since);
        self.merge_point = Some(MergePoint {
            commit: commit.into(),
            is_on_node,
            since,
        });
    }

    fn note_copy_on_its_node(&mut self) {
        if !self.copies.contains(&self.node) {
            self.copies.push(self.node.clone());
        }
    }

    fn note_removal(&mut self, is_on_node: bool, now: Time) {
        // Under the first release a person fetched and merged such work by hand.
        if !is_on_node && !self.branch.is_here {
            self.branch.is_here = true;
            self.note_copy_on_its_node();
        }
        self.removed = true;
        self.stays_because = None;
        if let Some(merge_point) = &mut self.merge_point {
            merge_point.since = now;
        }
    }

    fn note_undoing(&mut self) {
        self.is_undone |= self.merged;
        self.is_held = true;
        self.was_merge_empty = false;
        self.merged = false;
        self.awaits_tick = false;
        self.lost_merge_point = self
            .merge_point
            .take()
            .map(|merge_point| merge_point.commit);
        self.stays_because = None;
    }

    /// Its merge was reverted or empty, and the branch now has the same change as one new commit.
    fn note_reapplying(&mut self, head: &str, base: &str, was_merge_empty: bool) {
        self.note_undoing();
        self.was_merge_empty = was_merge_empty;
        // The merge and its revert may both have come before any merge check.
        self.is_undone = true;
        self.lost_merge_point = Some(base.into());
        self.passed_check = None;
        self.obstacle = None;
        self.removed = false;
        let subject = self.reapplied_subject();
        let branch = &mut self.branch;
        let is_private = branch.commits.iter().any(BranchCommit::is_private);
        // The earlier commits stay listed, since the revert repeats their subjects, which may be
        // private.
        branch.commits.push(BranchCommit {
            id: head.into(),
            subject,
            is_private,
        });
        branch.head = head.into();
        branch.base = base.into();
    }

    /// Its commits were copied onto a main branch that had been rewritten. Newest come first.
    fn note_move(&mut self, copies: &[&str], base: &str) {
        let Some(&head) = copies.first() else { return };
        self.obstacle = None;
        self.passed_check = None;
        self.branch.head = head.into();
        self.branch.base = base.into();
        for (commit, &copy) in self.branch.commits.iter_mut().rev().zip(copies) {
            commit.id = copy.into();
        }
    }

    /// A person has committed what the job could not, and merged it.
    fn note_commit_by_hand(&mut self, by_hand: CommitByHand, context: MergeCheckContext) {
        let commit = by_hand.commit;
        let branch = &mut self.branch;
        branch.is_uncommitted = false;
        branch.base = std::mem::replace(&mut branch.head, commit.into());
        branch.commits = vec![BranchCommit {
            id: commit.into(),
            subject: "Committed by hand".into(),
            is_private: false,
        }];
        branch.files = by_hand.files;
        branch.insertions = by_hand.insertions;
        branch.deletions = by_hand.deletions;
        self.awaits_tick = true;
        self.note_merge(by_hand.merge_point, context.is_on_node, context.now);
    }
}
