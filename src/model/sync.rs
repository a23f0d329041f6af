//! The state of syncing with the upstreams that the list and the records come from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Note, NoteKind, Status, Task, TaskKey, Time};

#[derive(Clone, Debug, Default)]
pub struct SyncState {
    /// The name under which this dispatcher takes ownership of tasks, if it must do so.
    pub owner: Option<String>,
    /// The last sync round, or `None` while it has brought changes that are not in the files yet.
    pub last_sync: Option<LastSync>,
}

/// The latest sync round with the upstream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LastSync {
    pub began: Time,
    pub ended: Time,
    /// The tasks that the round found or made ours, and for others the reason why they are not.
    #[serde(rename = "claims")]
    pub ownership: BTreeMap<TaskKey, Result<(), String>>,
}

/// A task or a decision that a command has added to a file here, for the upstream to get too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Addition {
    /// The file's path from the workspace.
    pub file: String,
    /// A task's words without its box, or else the exact text that was appended to a decision log.
    pub text: String,
    pub is_task: bool,
    /// The upstream has it. It is remembered until the branch here has it too.
    pub is_pushed: bool,
}

impl Addition {
    pub fn task(file: &str, words: String) -> Self {
        Self {
            is_task: true,
            ..Self::decision(file, words)
        }
    }

    pub fn decision(file: &str, text: String) -> Self {
        Self {
            file: file.into(),
            text,
            is_task: false,
            is_pushed: false,
        }
    }
}

/// The outcome of fetching a repository that does not hold the list.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fetches {
    /// When the last successful fetch began.
    pub fetched: Option<Time>,
    /// Why the last one failed.
    pub trouble: Option<String>,
}

impl Note {
    /// The dispatcher that this note names as a task's owner. A person who unticks the task has
    /// released it.
    pub fn owner(&self, status: Status) -> Option<&str> {
        (self.kind == NoteKind::Claimed && status == Status::InProgress).then_some(&self.text)
    }
}

impl Task {
    pub fn owner(&self) -> Option<&str> {
        self.our_note.as_ref()?.owner(self.status)
    }
}

/// Returns the message for a task that another dispatcher owns.
pub fn owned_by(other_owner: &str) -> String {
    format!(
        "the dispatcher {other_owner} has claimed it; if that machine is gone for good, untick \
        the task and push"
    )
}
