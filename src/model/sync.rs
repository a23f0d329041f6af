//! How the workspace stands with the upstreams that its list and its records come from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Entry, Note, NoteKind, Snapshot, Status, Task, TaskKey, Time};

#[derive(Clone, Debug, Default)]
pub struct SyncState {
    /// The name that this dispatcher claims tasks under, if it must claim them.
    pub owner: Option<String>,
    /// Absent while it has brought news that is not in the files yet.
    pub last_sync: Option<LastSync>,
}

/// The latest sync round with the upstream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LastSync {
    pub began: Time,
    pub ended: Time,
    /// The tasks that it found or made ours, and why others can't be had.
    #[serde(rename = "claims")]
    pub ownership: BTreeMap<TaskKey, Result<(), String>>,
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
    pub fn owner(&self, status: Status) -> Option<&str> {
        (self.kind == NoteKind::Claimed && status == Status::InProgress).then_some(&self.text)
    }
}

impl Task {
    pub fn owner(&self) -> Option<&str> {
        self.our_note.as_ref()?.owner(self.status)
    }
}

impl Snapshot {
    /// The other dispatcher that has claimed a task, if one has.
    pub fn other_owner<'a>(&self, entry: &'a Entry) -> Option<&'a str> {
        let ours = self
            .sync_state
            .as_ref()
            .and_then(|sync_state| sync_state.owner.as_deref());
        entry
            .task
            .owner()
            .filter(|&name| Some(name) != ours && self.status(entry) == Status::InProgress)
    }
}

/// What to tell a person of a task that another dispatcher has.
pub fn owned_by(other_owner: &str) -> String {
    format!(
        "the dispatcher {other_owner} has claimed it; if that machine is gone for good, untick the task and push"
    )
}
