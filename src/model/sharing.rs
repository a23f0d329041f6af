//! How a list that is shared through git stands with its upstream.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Note, NoteKind, Status, Task, TaskKey, Time};

#[derive(Clone, Debug, Default)]
pub struct Sharing {
    /// The name that this dispatcher claims tasks under, if it must claim them.
    pub claimant: Option<String>,
    /// Absent while it has brought news that is not in the files yet.
    pub contact: Option<Contact>,
}

/// The latest exchange with the upstream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    pub began: Time,
    pub ended: Time,
    /// The tasks that it found or made ours, and why others can't be had.
    pub claims: BTreeMap<TaskKey, Result<(), String>>,
}

impl Note {
    /// The dispatcher that this note names as a task's owner. A person who unticks the task has released it.
    pub fn claimant(&self, status: Status) -> Option<&str> {
        (self.kind == NoteKind::Claimed && status == Status::InProgress).then_some(&self.text)
    }
}

impl Task {
    pub fn claimant(&self) -> Option<&str> {
        self.our_note.as_ref()?.claimant(self.status)
    }
}
