//! Starts, observes, cancels and reads runs. Nothing else sees a pid, and nothing here knows what a run is for.

mod folder;
mod local;
#[cfg(test)]
mod tests;

use std::{path::PathBuf, time::Duration};

pub use folder::{Folder, remove_folders_before};
pub use local::Local;

use crate::model::RunId;

/// Everything that a node needs to start a run.
#[derive(Clone, Debug)]
pub struct Order {
    pub run: RunId,
    pub task_id: String,
    /// The program and its arguments, all from the config.
    pub command: Vec<String>,
    pub directory: PathBuf,
    /// Goes to standard input, the only way that a task's text travels.
    pub prompt: String,
    pub timeout: Duration,
}
