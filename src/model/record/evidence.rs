//! What the gate reports about the records: quotes from them, and how many it has checked.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::Digest;

/// A quote from a record, with where to find it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub record: String,
    pub file: Arc<str>,
    pub line: u32,
    pub quote: String,
    /// The revision of the record that was read.
    pub revision: Digest,
}

/// How many records a task has been checked against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub seen: usize,
    pub of: usize,
    /// Private records, which are counted in `of` and never shown to a judge.
    #[serde(skip_serializing_if = "is_zero")]
    pub withheld: usize,
    /// Commits and jobs from before the task was opened, which are counted in `of` and not shown
    /// for it.
    #[serde(skip_serializing_if = "is_zero")]
    pub older: usize,
}

impl Coverage {
    /// Why some records are not shown, as words to follow the count: ", 2 withheld as private".
    pub fn left_out(&self) -> String {
        let reasons = [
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
