//! The answers of judges and probes, as they are cached between passes.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::model::{Abridged, CodeCheck, Digest, RecordNumber, TaskKey, Time, Verdict, Work};

/// How far one task has been checked, and what was found. Its size does not depend on the number of
/// records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VerdictCache {
    /// The revision of the task that was judged, in its context.
    pub revision: Digest,
    /// The opening date that the judge was told, which decided which older records it was not
    /// shown.
    pub opened: Option<NaiveDate>,
    /// The judges that swept it, each as the digest of its model and prompt version.
    pub swept_by: BTreeSet<Digest>,
    /// It has been checked against every record up to this number.
    pub through: RecordNumber,
    /// How many of those are older than the task and were not read in full.
    #[serde(default, skip_serializing_if = "Abridged::is_empty")]
    pub abridged: Abridged,
    pub work: Work,
    /// What its author must say before it can start, if it is too vague.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The tasks that a judge would have done before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<TaskKey>,
    /// The records that may make it stale.
    pub against: BTreeSet<Digest>,
    /// The records that support it, or that reverse one which would make it stale.
    pub backing: BTreeSet<Digest>,
    /// Those of `backing` that are not probes. A judge may have ignored a suspect because one of
    /// these reverses it, so the cache is valid only while they exist.
    pub relies_on: BTreeSet<Digest>,
    /// The open tasks that ask for the same work, or `None` until it has been compared with the
    /// likely ones.
    #[serde(rename = "twins")]
    pub duplicates: Option<Vec<Duplicate>>,
    #[serde(rename = "ruling")]
    pub confirmed: Option<Confirmed>,
    /// What the judges found in the project's code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Box<CodeCheck>>,
}

impl VerdictCache {
    /// Whether no judge has read the task beside any record or other task. One may have had a first
    /// look at it alone.
    pub fn is_unswept(&self) -> bool {
        self.through == 0 && self.duplicates.is_none()
    }
}

/// Another open task that asks for the same work, at the revision that the judge saw.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Duplicate {
    pub task: TaskKey,
    pub revision: Digest,
}

/// The answers to a confirmation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confirmed {
    /// The digest of the records that the sweep had named.
    pub case: Digest,
    /// Other records that were shown with them.
    pub background: Vec<Digest>,
    /// The newest record at the time.
    pub as_of: RecordNumber,
    pub votes: Vec<Vote>,
}

/// One judge's answer, after its quotes have been checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    pub judge: String,
    /// The judge's model and prompt version.
    pub identity: Digest,
    pub verdict: Verdict,
    pub reason: String,
    pub quotes: Vec<Quote>,
}

/// Words that a judge quoted, and that were found in the record with this digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub record: Digest,
    pub words: String,
}

/// A probe's latest answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeAnswer {
    /// The digest of the command and description that gave the answer.
    pub probe: Digest,
    /// Yes, no, or why it could not tell.
    pub answer: Result<bool, String>,
    /// When the probe was started.
    pub asked: Time,
    /// Since when it has given this answer.
    pub since: Time,
}
