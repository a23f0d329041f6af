//! Why finished work does not fit with the main branch or with other finished work.

use serde::{Deserialize, Serialize};

use crate::model::TaskKey;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Misfit {
    /// The tasks whose work it does not fit with. With none, that is the main branch.
    pub with: Vec<TaskKey>,
    pub cause: MisfitCause,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MisfitCause {
    Conflict {
        files: Vec<String>,
    },
    /// The work merges cleanly, and the result fails the check.
    FailedCheck {
        error: String,
        output: String,
    },
}

/// Why the merge queue has sent finished work back to its worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rework {
    Misfit(Misfit),
    /// It was built on work that has been dropped since.
    DroppedBase,
}

/// The finding that one commit of a task's branch makes the combined work fail its check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blame {
    pub task: TaskKey,
    pub tip: String,
    /// The commit of the other work that it fails with, or else that of the main branch.
    pub against: String,
    pub misfit: Misfit,
}

impl Misfit {
    /// Whether the rework of one of the two is likely to make the other's out of date.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (&self.cause, &other.cause) {
            (MisfitCause::Conflict { files }, MisfitCause::Conflict { files: others }) => {
                files.iter().any(|file| others.contains(file))
            }
            _ => false,
        }
    }
}

impl Rework {
    pub fn misfit(&self) -> Option<&Misfit> {
        match self {
            Self::Misfit(misfit) => Some(misfit),
            Self::DroppedBase => None,
        }
    }
}
