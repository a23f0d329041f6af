//! What a run leaves behind, by type.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::counted;

/// Every `path` is relative to the run's `outputs/` folder and has no `..` in it. Every `url` is http or https.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Output {
    Note {
        text: String,
    },
    File {
        path: String,
    },
    /// Read from git after the run. A worker cannot claim one.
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
}

impl Output {
    pub fn branch(&self) -> Option<&Branch> {
        if let Self::Change(branch) = self { Some(branch) } else { None }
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
            Self::Note { text } | Self::Decision { text } => f.write_str(text),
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
    /// The user's checkout on the node.
    pub repository: String,
    /// The branch that it is to be merged into.
    pub main: String,
    pub head: String,
    /// Those that `main` lacks, oldest first. Of very many, the newest.
    pub commits: Vec<BranchCommit>,
    pub files: usize,
    pub insertions: usize,
    pub deletions: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchCommit {
    pub id: String,
    pub subject: String,
}

impl Branch {
    pub const PREFIX: &str = "autopilot/";
    /// The file in the run's `outputs/` folder that holds the diff, or the start of a very large one.
    pub const DIFF: &str = "change.diff";

    /// "2 commits, 3 files, +40 -2".
    pub fn size(&self) -> String {
        let (commits, files) = (counted(self.commits.len(), "commit"), counted(self.files, "file"));
        format!("{commits}, {files}, +{} -{}", self.insertions, self.deletions)
    }
}
