//! The typed outputs that a run leaves behind.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::text::{counted, has_private_tag};

/// One output of a run. Every `path` is relative to the run's `outputs/` folder and has no `..` in
/// it. Every `url` is http or https.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Output {
    Note {
        text: String,
    },
    File {
        path: String,
    },
    /// The job's commits. They are read from git after the run, never from the worker's report.
    Change(Branch),
    Log {
        path: String,
    },
    /// A file for a person to look at, such as a screenshot.
    Preview {
        path: String,
    },
    Url {
        url: String,
    },
    Decision {
        text: String,
    },
    /// Further work that the worker noticed and left alone.
    FollowUp {
        text: String,
    },
}

impl Output {
    pub fn branch(&self) -> Option<&Branch> {
        if let Self::Change(branch) = self {
            Some(branch)
        } else {
            None
        }
    }

    pub fn path(&self) -> Option<&str> {
        match self {
            Self::File { path } | Self::Log { path } | Self::Preview { path } => Some(path),
            _ => None,
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Note { text } | Self::Decision { text } | Self::FollowUp { text } => {
                f.write_str(text)
            }
            Self::File { path } | Self::Log { path } | Self::Preview { path } => f.write_str(path),
            Self::Url { url } => f.write_str(url),
            Self::Change(branch) => write!(f, "{} ({})", branch.name, branch.size()),
        }
    }
}

/// A job's branch, as a run left it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    #[serde(rename = "branch")]
    pub name: String,
    /// The repository on the node.
    pub repository: String,
    /// It was made on another machine, and has been copied to the repository on this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_here: bool,
    /// The branch that it is to be merged into.
    pub main: String,
    pub head: String,
    /// The commit that its own commits build on, if it has any.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub base: String,
    /// The folder on the node that it is checked out in.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub worktree: String,
    /// The commits that `main` lacks, oldest first. If there are very many, only the newest are
    /// kept.
    pub commits: Vec<BranchCommit>,
    pub files: usize,
    pub insertions: usize,
    pub deletions: usize,
    /// What the job made that no commit holds, such as a file that git ignores.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The worker finished, but what it left in the worktree could not be committed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_uncommitted: bool,
    /// Its worktree also had files that the user has not committed, and so had its checks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_given_files: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchCommit {
    pub id: String,
    pub subject: String,
    /// Its message holds `#private`, though the subject may not.
    #[serde(
        default,
        rename = "private",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_private: bool,
}

impl BranchCommit {
    /// Whether it must be kept from judges and other workers. Format 1 stored only the subject.
    pub fn is_private(&self) -> bool {
        self.is_private || has_private_tag(&self.subject)
    }

    /// Whether another commit's `message` repeats this one's subject, as git and forges do in a
    /// copy, a squash, a revert or the log of a merge.
    pub fn is_repeated_in(&self, message: &str) -> bool {
        let shortened = self.subject.strip_suffix(" …");
        let subject = shortened.unwrap_or(&self.subject);
        let first_line = message.lines().next().unwrap_or_default();
        let is_copy = if shortened.is_some() {
            first_line.starts_with(subject)
        } else {
            first_line == subject
        };
        // A subject of one word may occur in any message by chance.
        let may_quote = subject.contains(' ')
            || ["fixup! ", "squash! ", "Revert ", "Reapply ", "Merge "]
                .iter()
                .any(|word| message.starts_with(word));
        !subject.is_empty() && (is_copy || (may_quote && message.contains(subject)))
    }
}

impl Branch {
    pub const PREFIX: &str = "autopilot/";
    /// The file in the run's `outputs/` folder that holds the diff, or the start of a very large
    /// one.
    pub const DIFF: &str = "change.diff";

    /// Whether the job made anything, on the branch or beside it.
    pub fn has_work(&self) -> bool {
        !self.commits.is_empty() || !self.left_out.is_empty()
    }

    /// Whether a merge would change any file. Commits may be empty, or undo each other.
    pub fn has_change(&self) -> bool {
        !self.commits.is_empty() && self.files > 0
    }

    /// Returns a git revision for the commit that the work builds on. Format 1 did not store it, so
    /// there it is the first commit's parent.
    pub fn base(&self) -> Option<String> {
        let first = self.commits.first()?;
        Some(if self.base.is_empty() {
            format!("{}^", first.id)
        } else {
            self.base.clone()
        })
    }

    /// Describes the size of the change, as in "2 commits, 3 files, +40 -2".
    pub fn size(&self) -> String {
        let commits = counted(self.commits.len(), "commit");
        let files = counted(self.files, "file");
        format!(
            "{commits}, {files}, +{} -{}",
            self.insertions, self.deletions
        )
    }
}
