//! The unmerged work of other tasks that a job's branch is built on.

use serde::{Deserialize, Serialize};

use crate::model::{TaskKey, Time};

/// What a branch holds besides the main branch and its own commits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobBase {
    /// Only the nearest work is listed. That has a list of its own.
    pub builds_on: Vec<BuiltOn>,
    /// How often the branch has been rebuilt to take dropped work out of it.
    pub rebuilds: u32,
}

/// Another task's work, as it was when it was brought into a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltOn {
    pub task: TaskKey,
    /// When that work was finished. A later time on its own branch means that it has been reworked.
    pub finished: Option<Time>,
    /// If its own branch has been rebuilt more often by now, this copy still holds dropped work.
    pub rebuilds: u32,
}

impl JobBase {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn tasks(&self) -> impl Iterator<Item = TaskKey> {
        self.builds_on.iter().map(|earlier| earlier.task)
    }
}
