//! What the gate says about a task, and what is done about it.

pub mod cache;
pub mod prompt;

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Digest, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Fresh,
    Superseded,
    Done,
    PremiseFalse,
    Duplicate,
    Unsure,
    #[default]
    Unchecked,
}

impl Verdict {
    /// Whether this verdict closes a task.
    pub fn is_stale(self) -> bool {
        matches!(self, Self::Superseded | Self::Done | Self::PremiseFalse)
    }

    /// Whether something speaks against the task, with or without proof.
    pub fn is_adverse(self) -> bool {
        !matches!(self, Self::Fresh | Self::Unchecked)
    }

    /// The status that closing on this verdict writes.
    pub fn closing_status(self) -> Status {
        if self == Self::Done {
            Status::Done
        } else {
            Status::Cancelled
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Fresh => "fresh",
            Self::Superseded => "superseded",
            Self::Done => "done",
            Self::PremiseFalse => "premise_false",
            Self::Duplicate => "duplicate",
            Self::Unsure => "unsure",
            Self::Unchecked => "unchecked",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Close,
    /// Needs a person or a judge.
    Hold,
    /// Starts when a node has room.
    Dispatch,
    /// For a time, a dependency, an owner or its own run.
    Wait,
    /// Not work, or a person's.
    Skip,
}

impl Action {
    pub const ALL: [Self; 5] = [
        Self::Close,
        Self::Hold,
        Self::Dispatch,
        Self::Wait,
        Self::Skip,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Close => "close",
            Self::Hold => "hold",
            Self::Dispatch => "dispatch",
            Self::Wait => "wait",
            Self::Skip => "skip",
        }
    }
}

/// Whose work a task is. It changes the action, never the verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    #[default]
    Worker,
    /// Destroys data, spends money or publishes.
    Risky,
    /// An errand that no worker can do.
    Person,
}

/// Words that code has found in a record.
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
    /// Commits and jobs from before the task was opened, which are counted in `of` and not shown for it.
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

/// Which part of the gate gave a verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecidedBy {
    #[default]
    Nothing,
    Rule,
    Parent,
    Probe,
    Judge,
    Keywords,
    Worker,
    Person,
}

/// A verdict with its grounds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub source: DecidedBy,
    pub reason: Cow<'static, str>,
    pub evidence: Vec<Evidence>,
}

impl Finding {
    pub fn new(verdict: Verdict, source: DecidedBy, reason: impl Into<Cow<'static, str>>) -> Self {
        Self {
            verdict,
            source,
            reason: reason.into(),
            evidence: Vec::new(),
        }
    }

    pub fn citing(mut self, evidence: Evidence) -> Self {
        self.evidence.push(evidence);
        self
    }
}
