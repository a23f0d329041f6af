//! The events that make up the timeline.

use serde::{Deserialize, Serialize};

use super::{RunId, TaskKey, Time};

/// Something that happened, as the timeline shows it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
    pub at: Time,
    pub kind: EventKind,
    #[serde(skip)]
    pub task: Option<TaskKey>,
    pub task_id: Option<String>,
    pub run: Option<RunId>,
    pub message: String,
}

impl Event {
    pub fn new(at: Time, kind: EventKind, message: impl Into<String>) -> Self {
        Self {
            at,
            kind,
            task: None,
            task_id: None,
            run: None,
            message: message.into(),
        }
    }

    pub fn about(self, task: TaskKey, task_id: &str) -> Self {
        Self {
            task: Some(task),
            task_id: Some(task_id.to_owned()),
            ..self
        }
    }

    pub fn in_run(self, run: RunId) -> Self {
        Self {
            run: Some(run),
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// The daemon started, stopped or loaded its config.
    Daemon,
    /// A person gave a command.
    Command,
    Gate,
    Probe,
    /// Something was fetched from the list's upstream, or pushed to it.
    Sync,
    /// A merge queue has moved a branch, checked a tree or sent work back.
    Merge,
    Closed,
    Kept,
    Started,
    Failed,
    /// A check failed and then passed on the same files.
    Flaky,
    Stopped,
    Done,
    NeedsYou,
    /// Something keeps the daemon from doing its job.
    Trouble,
}
