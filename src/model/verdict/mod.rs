//! What the gate says about a task, and what is done about it.

pub mod cache;
pub mod code;
pub mod prompt;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Evidence, Status};

/// Whether a task is still alive, and if not, why.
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
            Self::Unchecked => "not judged",
        }
    }
}

/// What the planner does with a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Close,
    /// The task needs a person or a judge.
    Hold,
    /// The task starts when a node has room.
    Dispatch,
    /// The task waits for a time, a dependency, an owner or its own run.
    Wait,
    /// The task is not work, or is for a person.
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
    /// The task destroys data, spends money or publishes something.
    Risky,
    /// Only a person can do the task.
    Person,
    /// The box asks for no work: it is a criterion, a summary, a sample or the like.
    #[serde(rename = "none")]
    NoTask,
}

impl Work {
    pub fn is_for_an_agent(self) -> bool {
        matches!(self, Self::Worker | Self::Risky)
    }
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
