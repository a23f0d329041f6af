//! Work that a job left on a branch.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::model::{Branch, Digest, JobBase, Rework, Task, TaskKey, Time, Wording};

/// A job's branch, with what has become of it. It is remembered until the branch is gone, so that
/// later jobs of the task, and tasks that follow it, find it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkBranch {
    pub node: String,
    pub project: Option<String>,
    pub branch: Branch,
    /// Its commits are in the main branch of some checkout.
    pub merged: bool,
    /// The branch has been tidied up.
    pub removed: bool,
    /// The nodes on other machines that may have a copy of it, with a worktree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<String>,
    /// Why a person sent it back.
    pub objection: Option<String>,
    /// What its flow exports, which is written to the decision log once the work is accepted.
    pub decisions: Vec<Export>,
    /// Where it was merged. This is present for as long as its merge is watched.
    #[serde(rename = "landing", default, skip_serializing_if = "Option::is_none")]
    pub merge_point: Option<MergePoint>,
    /// Where the main branch was before its merge was undone, or the revert. A later commit may
    /// bring the work back.
    #[serde(
        rename = "lost_landing",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub lost_merge_point: Option<String>,
    /// Its merge has been undone, and its task has yet to be reopened.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_undone: bool,
    /// What counts as the undoing was a merge that took none of its changes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_merge_empty: bool,
    /// It was merged while its task waited, and that has yet to be ticked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_tick: bool,
    /// Why its worktree could not be removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stays_because: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<MergeObstacle>,
    /// What it asks of a person has changed since the note on its task was written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_note_outdated: bool,
    #[serde(default, skip_serializing_if = "JobBase::is_empty")]
    pub base: JobBase,
    /// When its job ended, which gives its place in the merge queue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<Time>,
    /// The project's check that exactly its last commit has passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed_check: Option<Digest>,
    /// A person has ticked its task with `approve`, and so still wants the work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_approved: bool,
    /// A person has undone its merge, so it is merged again only if they ask for it by name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_held: bool,
    /// How its task read when it was last worked on, or when a person last accepted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_for: Option<Wording>,
    /// Why the merge queue sent it back. This stands until a job has passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rework: Option<Rework>,
    /// How often it has gone back because it did not fit, since a person last asked for it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub misfits: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// Why a plain merge of a branch would not deliver its work, or would deliver more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergeObstacle {
    BranchDeleted,
    /// The main branch has its commits but none of their changes, and those conflict with it.
    Declined,
    /// It has commits that the main branch has dropped, and could not be moved off them.
    MainRewritten {
        advice: String,
    },
}

/// Where a branch was seen to be merged. Only that checkout can say that it no longer is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergePoint {
    /// The commit that the main branch was at.
    pub commit: String,
    /// In the checkout of the node that did the work. Otherwise the work was copied to this machine.
    pub is_on_node: bool,
    /// When the grace period began.
    pub since: Time,
}

/// A decision on its way from a run to the decision log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Export {
    /// The decision is one line, so that it can't become a second record without the mark.
    pub decision: String,
    /// Names the run that made it. No other decision has the same mark.
    pub mark: String,
}

/// An export that is committed, but not yet in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitingExport {
    pub task: TaskKey,
    pub task_id: String,
    pub export: Export,
    /// Why it was last not written.
    pub cause: String,
}

impl WorkBranch {
    /// For this long after a merged branch is removed, a ref keeps its commits and an undoing of
    /// the merge reopens its task.
    pub const GRACE_PERIOD: TimeDelta = TimeDelta::days(14);

    /// What a person must do for its task to be ticked. `id` is the task's, if `autopilot merge`
    /// can reach the branch.
    pub(in crate::model) fn request(&self, id: Option<&str>) -> String {
        let Branch {
            worktree,
            commits,
            left_out,
            ..
        } = &self.branch;
        let node = &self.node;
        let left_out = left_out.join(", ");
        if self.only_hands_on() {
            return "it changed nothing, and is ticked with the work that it builds on".into();
        }
        if commits.is_empty() {
            return format!(
                "its work is on no branch: {left_out}; look in {worktree} on {node}, then \
                 approve it"
            );
        }
        let request = if self.branch.has_change() {
            self.merge_request(id)
        } else {
            format!(
                "its commits add up to no change; look in {worktree} on {node}, then approve it"
            )
        };
        if left_out.is_empty() {
            request
        } else {
            format!("{request}; not on the branch: {left_out}")
        }
    }

    fn merge_request(&self, id: Option<&str>) -> String {
        let Branch {
            name, main, head, ..
        } = &self.branch;
        let place = self.whereabouts();
        let comma = if place.is_empty() { "" } else { "," };
        let size = self.branch.size();
        match &self.obstacle {
            // A merge of the branch by hand would pass no gate, and could bring in dropped work.
            None => match id {
                Some(id) => format!("run autopilot merge {id} ({size})"),
                None => format!("merge {name}{place} ({size})"),
            },
            Some(MergeObstacle::BranchDeleted) => format!(
                "its branch was deleted unmerged; `git branch {name} {head:.12}`{place} brings \
                 it back"
            ),
            Some(MergeObstacle::Declined) => format!(
                "the merge of {name}{place} took none of its work; approve, reject or close it"
            ),
            Some(MergeObstacle::MainRewritten { advice }) => format!(
                "{main} was rewritten, and a merge would bring its old commits back;{place}{comma} \
                 first {advice}"
            ),
        }
    }

    /// Whether it was made on another machine, and its merge is looked for on this one.
    pub fn is_merged_here(&self) -> bool {
        let merge_point = self.merge_point.as_ref();
        merge_point.map_or(self.branch.is_here, |merge_point| !merge_point.is_on_node)
    }

    /// Says where a person finds the branch, in words that follow its name.
    pub fn whereabouts(&self) -> String {
        if self.branch.is_here {
            String::new()
        } else {
            format!(" on {}", self.node)
        }
    }

    /// Whether it has anything that the main branch may lack, be that its own or other tasks' work.
    pub fn has_work(&self) -> bool {
        self.branch.has_work() || !self.base.builds_on.is_empty()
    }

    /// Whether its job made nothing, on top of other tasks' unmerged work.
    pub fn only_hands_on(&self) -> bool {
        self.has_work() && !self.branch.has_work()
    }

    /// The title that it was made for, if its task now asks for something else.
    pub fn outdated_title(&self, task: &Task) -> Option<&str> {
        let made_for = self.made_for.as_ref()?;
        (!made_for.still_describes(task)).then_some(&made_for.title)
    }

    pub fn is_past_grace(&self, now: Time) -> bool {
        self.removed
            && self
                .merge_point
                .as_ref()
                .is_some_and(|merge_point| now - merge_point.since > Self::GRACE_PERIOD)
    }

    /// Whether it is finished work that no merge has yet ticked its task for.
    pub fn is_unaccepted(&self) -> bool {
        self.awaits_tick || (self.has_work() && !self.removed && !self.merged)
    }

    /// Whether a merge of its branch is to be offered.
    pub fn is_mergeable(&self) -> bool {
        self.branch.has_change() && self.obstacle.is_none()
    }

    /// The subject of the commit that repeats its work after a revert.
    pub(super) fn reapplied_subject(&self) -> String {
        format!("Reapply {}", self.branch.name)
    }

    /// Whether its branch only repeats work that the main branch's history has. Such a branch is
    /// removed unmerged once its task is closed.
    pub fn is_only_reapplied(&self) -> bool {
        let last_commit = self.branch.commits.last();
        self.lost_merge_point.is_some()
            && last_commit.is_some_and(|commit| commit.subject == self.reapplied_subject())
    }

    /// Whether its branch still exists.
    pub fn has_branch(&self) -> bool {
        !self.removed && self.obstacle != Some(MergeObstacle::BranchDeleted)
    }

    /// Whether its branch exists and has commits of its own.
    pub fn holds_work(&self) -> bool {
        !self.removed && !self.branch.commits.is_empty()
    }
}
