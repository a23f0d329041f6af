//! Starts, observes, cancels and reads runs. Nothing else sees a pid, and nothing here knows what a run is for.
//!
//! Wherever a run takes place, what it leaves is in its [`Folder`] on this machine before its remains are delivered.

mod folder;
mod local;
mod output;
#[cfg(test)]
mod tests;

use std::{process::Output, time::Duration};

pub use folder::{Folder, LARGEST_OUTPUTS, MOST_OUTPUTS, remove_folders_before};
use futures_util::future::BoxFuture;
use local::Local;

use crate::{
    config::{self, NodeKind, Paths},
    model::{Remains, RunId},
    process,
};

/// In a word of a command or the value of a variable, this stands for the run's folder on its node.
pub const RUN_DIR: &str = "{run_dir}";

/// Everything that a node needs to start a run.
#[derive(Clone, Debug)]
pub struct Order {
    pub run: RunId,
    /// The name of the node that it is for.
    pub node: String,
    pub task_id: String,
    /// The program and its arguments, all from the config. A leading `~/` is the home folder on the node.
    pub command: Vec<String>,
    /// On the node. It may begin with `~/`. If relative, it is in the workspace, or in a remote node's home folder.
    pub directory: String,
    pub environment: Vec<(String, String)>,
    /// Written into the run's folder before the start, not executable. A name may hold subfolders.
    pub files: Vec<(String, Vec<u8>)>,
    /// Goes to standard input, the only way that a task's text travels.
    pub prompt: String,
    pub timeout: Duration,
}

impl Order {
    fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let own = [("AUTOPILOT_TASK_ID", self.task_id.clone()), ("AUTOPILOT_RUN_ID", self.run.to_string())];
        self.environment.iter().map(|(name, value)| (name.as_str(), value.clone())).chain(own)
    }
}

/// Why a short command gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing is known of the command: it may or may not have run.
    #[error("{0}")]
    Unreachable(String),
    #[error("a pull node runs no commands")]
    Unsupported,
    #[error("the folder {0} does not exist on the node; create it, or correct `path`")]
    NoFolder(String),
    /// The node was reached, and the program is missing, too slow or can't be run.
    #[error(transparent)]
    Program(#[from] process::Error),
}

/// A place to run work. It is cheap to clone, and holds no connection until it needs one.
#[derive(Clone, Debug)]
pub struct Node {
    local: Local,
}

impl Node {
    pub fn new(settings: &config::Node, paths: &Paths) -> Self {
        match settings.kind {
            NodeKind::Local => Self::here(paths),
        }
    }

    /// This machine.
    pub fn here(paths: &Paths) -> Self {
        Self { local: Local::new(paths) }
    }

    /// Starts a run, unless it has been started before. The future gives its remains.
    pub fn start(&self, order: &Order) -> BoxFuture<'static, Remains> {
        Box::pin(self.local.start(order))
    }

    /// Waits for the end of a run, which an earlier daemon may have started.
    pub async fn watch(&self, run: RunId) -> Remains {
        self.local.watch(run).await
    }

    /// Tells a run's whole process tree to stop, and kills it if it does not.
    pub fn cancel(&self, run: RunId) {
        self.local.cancel(run);
    }

    /// Runs a short command on the node, outside any run. `command` and `directory` are read as in an [`Order`].
    pub async fn exec(
        &self,
        command: &[String],
        directory: &str,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Output, Error> {
        self.local.exec(command, directory, input, timeout).await
    }
}
