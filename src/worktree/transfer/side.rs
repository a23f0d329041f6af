//! Runs the transfer script in a repository, here or on a node.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use tokio::sync::OwnedMutexGuard;

use crate::{
    config::Paths,
    model::Transfer,
    node::{self, Node},
    worktree::{
        protocol::{
            transfer::{Answer, CHUNK_BYTES, Command, Field, sanitize},
            wire_name::WireName,
        },
        scripts::TRANSFER,
    },
};

/// Packing or indexing a whole repository can take this long.
const TIMEOUT: Duration = Duration::from_mins(30);
const STATE_FOLDER_ON_NODE: &str = "~/.autopilot";

/// Why commits were not copied.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The link broke, so another try may succeed.
    #[error("{0}")]
    Unreachable(String),
    /// Any job would meet the same trouble.
    #[error("{0}")]
    Unfit(String),
    /// A person must put something right for this job.
    #[error("{0}")]
    Obstacle(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// One of the two repositories of a transfer.
#[derive(Clone)]
pub(super) struct Side {
    pub node: Node,
    pub directory: String,
    state_folder: String,
    branch: String,
}

impl Side {
    pub fn here(paths: &Paths, transfer: &Transfer) -> Self {
        Self {
            node: Node::here(paths),
            directory: transfer.folder_here.clone(),
            state_folder: paths.state.to_string_lossy().into_owned(),
            branch: transfer.branch.clone().unwrap_or_default(),
        }
    }

    pub fn on(node: &Node, directory: &str, transfer: &Transfer) -> Self {
        Self {
            node: node.clone(),
            directory: directory.into(),
            state_folder: STATE_FOLDER_ON_NODE.into(),
            branch: transfer.branch.clone().unwrap_or_default(),
        }
    }

    /// Keeps other transfers of this process from moving the job's branch, if there is one.
    pub async fn lock_branch(&self) -> Option<OwnedMutexGuard<()>> {
        if self.branch.is_empty() {
            return None;
        }
        let (guard, _) = lock(self.branch.clone()).await;
        Some(guard)
    }

    pub async fn ask(&self, command: Command, arguments: &[&str]) -> Result<Answer> {
        self.send(command, arguments, &[]).await
    }

    /// Runs a command with `input` on its standard input.
    pub async fn send(&self, command: Command, arguments: &[&str], input: &[u8]) -> Result<Answer> {
        let chunk_bytes = CHUNK_BYTES.to_string();
        let start = ["/bin/sh", "-c", &TRANSFER, "sh", command.name()];
        let settings = [&*self.state_folder, &self.branch, &chunk_bytes];
        let words = start.into_iter().chain(settings);
        let words = words.chain(arguments.iter().copied());
        let words: Vec<_> = words.map(String::from).collect();
        let output = match self
            .node
            .exec(&words, &self.directory, input, TIMEOUT)
            .await
        {
            Ok(output) => output,
            Err(node::Error::Unreachable(cause)) => return Err(Error::Unreachable(cause)),
            Err(error) => return Err(Error::Unfit(error.to_string())),
        };
        let answer = Answer::parse(&output.stdout);
        if output.status.success() {
            return Ok(answer);
        }
        if let Some(message) = answer.message(Field::Obstacle) {
            return Err(Error::Obstacle(message));
        }
        let message = answer.message(Field::Unfit).unwrap_or_else(|| {
            let said = sanitize(String::from_utf8_lossy(&output.stderr).trim());
            format!("git failed in {}: {said}", self.directory)
        });
        Err(Error::Unfit(message))
    }
}

/// Waits until no other transfer of this process holds the lock with this name. Also says whether
/// one did.
pub(super) async fn lock(name: String) -> (OwnedMutexGuard<()>, bool) {
    type Lock = tokio::sync::Mutex<()>;
    static LOCKS: Mutex<BTreeMap<String, Weak<Lock>>> = Mutex::new(BTreeMap::new());
    let lock = {
        let mut locks = LOCKS.lock().unwrap_or_else(PoisonError::into_inner);
        locks.retain(|_, lock| lock.strong_count() > 0);
        let entry = locks.entry(name).or_default();
        let lock: Arc<Lock> = entry.upgrade().unwrap_or_default();
        *entry = Arc::downgrade(&lock);
        lock
    };
    match lock.clone().try_lock_owned() {
        Ok(guard) => (guard, false),
        Err(_) => (lock.lock_owned().await, true),
    }
}
