//! What the merge check, `scripts/merge_check.sh`, is asked about branches, and what it answers.

use std::collections::BTreeMap;

use super::wire_name::{WireName, wire_names};
use crate::{
    model::{Branch, BranchEvent, CommitByHand, TaskKey, WorkBranch},
    worktree::scripts::MERGE_CHECK,
};

/// The names of these branches must fit on a command line. Any more are removed one by one.
const MOST_REMOVED_AT_ONCE: usize = 1_000;

/// Stands for a field of a query line that has no value.
const NO_VALUE: &str = "-";

/// A repository to look for merges in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkout {
    /// Absent for the repository on this machine that other machines' work is copied to.
    pub node: Option<String>,
    pub directory: String,
    /// The remote to fetch first. It is empty if there is none.
    pub remote: String,
    pub main: String,
}

/// What one checkout is asked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MergeQuery {
    /// By the name of the branch.
    pub branches: BTreeMap<String, BranchQuery>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BranchQuery {
    pub task: TaskKey,
    pub head: String,
    /// The commit that the work builds on. Absent if the branch has no commits.
    pub base: Option<String>,
    /// The commit of the main branch in which this checkout was seen to have the work.
    pub merge_point: Option<String>,
    /// The merge point from before the merge was undone. Present once the task is reopened.
    pub lost_merge_point: Option<String>,
    pub action: BranchAction,
    pub worktree: String,
}

wire_names! {
    /// What the merge check is to do with a branch.
    pub enum BranchAction {
        /// Remove the branch and its worktree, if it is merged.
        RemoveIfMerged = "tidy",
        /// Say whether it is merged. Bring it back if its merge has been undone, and keep it fit
        /// to be merged.
        Maintain = "keep",
        /// Remove a node's copy of the branch and its worktree, if the branch is still at the head.
        RemoveCopy = "remove_copy",
        /// Only say whether its commits are merged.
        Inspect = "look",
        /// Bring the branch back, since its merge has been undone in another checkout.
        Restore = "restore",
        /// Say whether a person has committed the work that the job could not, and has merged it.
        AwaitCommit = "await_commit",
        /// Delete the refs and the build output that were kept when it was moved or removed.
        Forget = "forget",
    }
}

wire_names! {
    /// The first word of a line of the answer, which is `PREFIX BRANCH DETAIL`. See
    /// [`BranchEvent`] for the meanings.
    pub enum Prefix {
        /// `seen DIGEST` is about no branch. See [`MergeReport::seen`].
        Seen = "seen",
        /// The detail is `MERGE_POINT`.
        Merged = "merged",
        /// The detail is `COMMIT MERGE_POINT FILES INSERTIONS DELETIONS`.
        CommittedByHand = "committed",
        Undone = "undone",
        /// The detail is `HEAD BASE CAUSE`, where the cause is `revert` or `empty_merge`.
        Reapplied = "reapplied",
        Removed = "removed",
        Restored = "restored",
        NotRemoved = "stays",
        Forgotten = "forgotten",
        /// The detail is the ids of the copies, newest first, and then that of their base.
        Moved = "moved",
        NotMoved = "outdated",
        Mergeable = "mergeable",
        Deleted = "deleted",
        MergedEmpty = "declined",
        FilesKept = "kept",
        BuildOutputKept = "built",
    }
}

/// How the script is started.
pub struct Invocation {
    pub command: Vec<String>,
    pub input: String,
}

/// What a checkout was asked, with its answer.
#[derive(Debug)]
pub struct MergeReport {
    pub checkout: Checkout,
    pub query: MergeQuery,
    /// What the script printed. It is empty if the checkout could not be asked.
    pub(in crate::worktree) answer: String,
}

/// One line of an answer.
pub struct BranchReply<'a> {
    pub branch: &'a str,
    /// What the checkout was asked about that branch.
    pub query: &'a BranchQuery,
    pub event: BranchEvent<'a>,
}

impl MergeQuery {
    /// The tasks whose commits it asks about, and an `earlier` query did not.
    pub fn tasks_new_to(&self, earlier: Option<&Self>) -> impl Iterator<Item = TaskKey> {
        let is_new = move |&(name, query): &(&String, &BranchQuery)| {
            let asked = earlier.and_then(|earlier| earlier.branches.get(name));
            query.base.is_some() && asked.is_none_or(|asked| asked.head != query.head)
        };
        self.branches
            .iter()
            .filter(is_new)
            .map(|(_, query)| query.task)
    }

    /// The script skips the branches that `last` asked the same about, if the checkout is still
    /// as it was `seen` then.
    pub(in crate::worktree) fn invocation(
        &self,
        checkout: &Checkout,
        last: &Self,
        seen: &str,
    ) -> Invocation {
        let (old, new): (Vec<_>, Vec<_>) = self
            .branches
            .iter()
            .partition(|&(name, query)| last.branches.get(name) == Some(query));

        let script = ["/bin/sh", "-c", &MERGE_CHECK, "sh"];
        let arguments = [checkout.remote.as_str(), checkout.main.as_str(), seen];
        let words = script.into_iter().chain(arguments);
        let mut command: Vec<_> = words.map(String::from).collect();
        // Branches without commits need no examination, so they are removed in one go.
        let empty_branches = new
            .iter()
            .filter(|(_, query)| query.action == BranchAction::RemoveIfMerged)
            .filter(|(_, query)| query.base.is_none())
            .take(MOST_REMOVED_AT_ONCE);
        command.extend(empty_branches.map(|(name, _)| format!("refs/heads/{name}")));

        let old_lines = old.iter().map(|(name, query)| query.line(name, "old"));
        let new_lines = new.iter().map(|(name, query)| query.line(name, "new"));
        Invocation {
            command,
            input: old_lines.chain(new_lines).collect(),
        }
    }
}

impl BranchQuery {
    pub fn new(task: TaskKey, branch: &Branch, action: BranchAction) -> Self {
        Self {
            task,
            head: branch.head.clone(),
            base: branch.base(),
            merge_point: None,
            lost_merge_point: None,
            action,
            worktree: branch.worktree.clone(),
        }
    }

    /// `BRANCH HEAD BASE MERGE_POINT ACTION AGE WORKTREE`, for the script's standard input.
    fn line(&self, branch: &str, age: &str) -> String {
        let Self { head, worktree, .. } = self;
        let base = self.base.as_deref().unwrap_or(NO_VALUE);
        let merge_point = match (&self.merge_point, &self.lost_merge_point) {
            (Some(commit), _) => commit.clone(),
            (None, Some(commit)) => format!("lost:{commit}"),
            (None, None) => NO_VALUE.to_owned(),
        };
        let action = self.action.name();
        format!("{branch} {head} {base} {merge_point} {action} {age} {worktree}\n")
    }
}

impl MergeReport {
    /// The lines of the answer that can be understood and are about a branch of the query.
    pub fn replies(&self) -> impl Iterator<Item = BranchReply<'_>> {
        self.lines().filter_map(|(prefix, rest)| {
            let (branch, detail) = rest.split_once(' ').unwrap_or((rest, ""));
            Some(BranchReply {
                branch,
                query: self.query.branches.get(branch)?,
                event: BranchEvent::parse(prefix, detail)?,
            })
        })
    }

    /// A digest of the checkout's branches, which lets the next merge check skip old questions.
    /// It is empty if this one had no old questions.
    pub fn seen(&self) -> &str {
        let line = self.lines().find(|&(prefix, _)| prefix == Prefix::Seen);
        line.map_or("", |(_, digest)| digest)
    }

    fn lines(&self) -> impl Iterator<Item = (Prefix, &str)> {
        self.answer.lines().filter_map(|line| {
            let (prefix, rest) = line.split_once(' ')?;
            Some((Prefix::from_name(prefix)?, rest))
        })
    }
}

impl BranchReply<'_> {
    /// What to log about a reply that says where the files of a removed worktree are.
    pub fn kept_files_message(&self, checkout: &Checkout) -> Option<String> {
        let branch = self.branch;
        let node = checkout.node.as_deref().unwrap_or("this machine");
        let days = WorkBranch::GRACE_PERIOD.num_days();
        match self.event {
            BranchEvent::FilesKept { folder } => Some(format!(
                "what {branch} had besides its commits is kept in {folder} on {node}"
            )),
            BranchEvent::BuildOutputKept { folder } => Some(format!(
                "the build output of {branch} is in {folder} on {node}, and is kept for {days} days"
            )),
            _ => None,
        }
    }
}

impl<'a> BranchEvent<'a> {
    fn parse(prefix: Prefix, detail: &'a str) -> Option<Self> {
        Some(match prefix {
            Prefix::Seen => return None,
            Prefix::Merged => Self::Merged {
                merge_point: detail,
            },
            Prefix::CommittedByHand => Self::CommittedByHand(parse_commit_by_hand(detail)?),
            Prefix::Undone => Self::Undone,
            Prefix::Reapplied => {
                let (head, rest) = detail.split_once(' ')?;
                let (base, cause) = rest.split_once(' ')?;
                Self::Reapplied {
                    head,
                    base,
                    was_merge_empty: cause == "empty_merge",
                }
            }
            Prefix::Removed => Self::Removed,
            Prefix::Restored => Self::Restored,
            Prefix::NotRemoved => Self::NotRemoved { cause: detail },
            Prefix::Forgotten => Self::Forgotten,
            Prefix::Moved => {
                let mut copies: Vec<_> = detail.split_whitespace().collect();
                let base = copies.pop()?;
                Self::Moved { copies, base }
            }
            Prefix::NotMoved => Self::NotMoved { advice: detail },
            Prefix::Mergeable => Self::Mergeable,
            Prefix::Deleted => Self::Deleted,
            Prefix::MergedEmpty => Self::MergedEmpty,
            Prefix::FilesKept => Self::FilesKept { folder: detail },
            Prefix::BuildOutputKept => Self::BuildOutputKept { folder: detail },
        })
    }
}

fn parse_commit_by_hand(detail: &str) -> Option<CommitByHand<'_>> {
    let words: Vec<_> = detail.split(' ').collect();
    let [commit, merge_point, files, insertions, deletions] = words[..] else {
        return None;
    };
    Some(CommitByHand {
        commit,
        merge_point,
        files: files.parse().unwrap_or_default(),
        insertions: insertions.parse().unwrap_or_default(),
        deletions: deletions.parse().unwrap_or_default(),
    })
}
