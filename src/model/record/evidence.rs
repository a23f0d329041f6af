//! What the gate reports about the records: quotes from them, and how many it has checked.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Digest, text::excerpt};

/// A quote from a record or from the source code, with where to find it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub record: String,
    pub file: Arc<str>,
    pub line: u32,
    pub quote: String,
    /// The revision of the record that was read.
    pub revision: Digest,
    /// For a quote from the source code, the commit that it was found in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

impl Evidence {
    /// Names the record and quotes at most `most` characters, for a note or a notice. Those may
    /// leave the machine, so of source code it gives only the place.
    pub fn citation(&self, most: usize) -> String {
        match &self.commit {
            Some(commit) => format!("{} at {commit:.8}", self.record),
            None => format!("{}: \"{}\"", self.record, excerpt(&self.quote, most)),
        }
    }
}

/// How many records a task has been checked against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub seen: usize,
    pub of: usize,
    /// Private records, which are counted in `of` and never shown to a judge.
    #[serde(skip_serializing_if = "is_zero")]
    pub withheld: usize,
    /// Commits and jobs from before the task was opened, which are counted in `of`. They count
    /// against it only if they state a standing rule.
    #[serde(skip_serializing_if = "is_zero")]
    pub older: usize,
    #[serde(flatten)]
    pub abridged: Abridged,
}

/// Counts the other records from before a task that a judge did not read in full for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Abridged {
    /// The judge read the standing rule that each of these states.
    #[serde(skip_serializing_if = "is_zero")]
    pub as_rules: usize,
    /// The judge read nothing of these.
    #[serde(skip_serializing_if = "is_zero")]
    pub skipped: usize,
}

impl Abridged {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Coverage {
    /// Takes the records that were not read in full out of those that count as seen.
    pub fn without(self, abridged: Abridged) -> Self {
        // Some of them may have been removed since. That makes `seen` too low, never too high.
        let as_rules = abridged.as_rules.min(self.seen);
        let skipped = abridged.skipped.min(self.seen - as_rules);
        Self {
            seen: self.seen - as_rules - skipped,
            abridged: Abridged { as_rules, skipped },
            ..self
        }
    }

    /// Why some records are not shown, as words to follow the count: ", 2 withheld as private".
    pub fn left_out(&self) -> String {
        let reasons = [
            (self.abridged.as_rules, "read only as standing rules"),
            (
                self.abridged.skipped,
                "skipped as older, with no rule noted",
            ),
            (self.withheld, "withheld as private"),
            (self.older, "left out as history from before the task"),
        ];
        reasons
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, reason)| format!(", {count} {reason}"))
            .collect()
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
