//! What judges and probes have said, as it is remembered between passes.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::model::{Digest, RecordNumber, TaskKey, Time, Verdict, Work};

/// How far one task has been checked, and what was found. Its size does not depend on the number of records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VerdictCache {
    /// The revision of the task that was judged, in its context.
    pub revision: Digest,
    /// The opening date that the judge was told, which decided what it was spared.
    pub opened: Option<NaiveDate>,
    /// The judges that swept it, each as its model and prompt version.
    pub swept_by: BTreeSet<Digest>,
    /// Every record up to this number has been read against it.
    pub through: RecordNumber,
    pub work: Work,
    /// Records that may kill it.
    pub against: BTreeSet<Digest>,
    /// Records that support it, or reverse one that would kill it.
    pub backing: BTreeSet<Digest>,
    /// Those of them that are not probes. A judge may have passed over a killer because one of these reverses it.
    pub relies_on: BTreeSet<Digest>,
    /// Open tasks that ask for the same work. Absent until it has been compared with all of them.
    #[serde(rename = "twins")]
    pub duplicates: Option<Vec<Duplicate>>,
    #[serde(rename = "ruling")]
    pub confirmed: Option<Confirmed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Duplicate {
    pub task: TaskKey,
    pub revision: Digest,
}

/// The answers to a confirmation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confirmed {
    /// Names the suspects that were ruled on.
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub record: Digest,
    pub words: String,
}

/// A probe's latest answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeAnswer {
    /// Names the command and description that gave it.
    pub probe: Digest,
    /// Yes, no, or why it could not tell.
    pub answer: Result<bool, String>,
    /// When the probe was started.
    pub asked: Time,
    /// Since when it has given this answer.
    pub since: Time,
}
