//! What the judges found when they compared a task with the code on its project's main branch.

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Evidence, Time, Verdict};

/// The result of one reading of the code for one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeCheck {
    /// The digest of the prompt's wording.
    pub prompt: Digest,
    /// The state of the main branch that this is known to hold for.
    pub tips: Digest,
    /// The commit that the judges read.
    pub commit: String,
    pub read_at: Time,
    /// When it was last found to hold.
    pub checked_at: Time,
    /// The listings and searches that were made.
    pub lookups: Vec<Lookup>,
    /// The files of which lines were shown.
    pub files: Vec<String>,
    /// The digest of those files and of what those look-ups found. The votes hold for any commit
    /// that gives the same.
    pub fingerprint: Digest,
    /// There are none if the project had no file to show.
    pub votes: Vec<CodeVote>,
}

/// A request to see something of the code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lookup {
    pub op: LookupKind,
    /// A file or a folder. If it is empty, the whole project is meant.
    #[serde(default)]
    pub path: String,
    /// Texts to look for, divided by `|`.
    #[serde(default)]
    pub text: String,
    /// The line to read from, or 0 for the parts that matter most.
    #[serde(default)]
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LookupKind {
    List,
    Search,
    Read,
}

/// One judge's answer. With `fresh`, its quotes show the part of the work that exists already.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeVote {
    pub judge: String,
    /// The judge's model and prompt version.
    pub identity: Digest,
    pub verdict: Verdict,
    pub reason: String,
    pub quotes: Vec<CodeQuote>,
}

/// Words that a judge quoted, and that were found in this file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeQuote {
    pub path: String,
    pub first_line: usize,
    pub last_line: usize,
    pub words: String,
    /// Git shows that one of these lines was written after the task.
    pub is_newer_than_task: bool,
}

impl CodeQuote {
    pub fn evidence(&self, commit: &str) -> Evidence {
        Evidence {
            record: format!("{}:{}", self.path, self.first_line),
            file: self.path.as_str().into(),
            line: self.first_line as u32,
            quote: self.words.clone(),
            revision: Digest::of(["code", &self.path, &self.words]),
            commit: Some(commit.to_owned()),
        }
    }
}
