//! How the workspace stands with the upstreams that its list and its records come from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Entry, Note, NoteKind, Snapshot, Status, Task, TaskKey, Time};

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

/// How the fetches of a repository that does not hold the list have gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fetches {
    /// When the last good one began.
    pub fetched: Option<Time>,
    /// Why the last one failed.
    pub trouble: Option<String>,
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

impl Snapshot {
    /// The other dispatcher that has claimed a task, if one has.
    pub fn rival<'a>(&self, entry: &'a Entry) -> Option<&'a str> {
        let ours = self.sharing.as_ref().and_then(|sharing| sharing.claimant.as_deref());
        entry.task.claimant().filter(|&name| Some(name) != ours && self.status(entry) == Status::InProgress)
    }
}

/// What to tell a person of a task that another dispatcher has.
pub fn claimed_by(rival: &str) -> String {
    format!("the dispatcher {rival} has claimed it; if that machine is gone for good, untick the task and push")
}
