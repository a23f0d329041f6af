//! Reads the files, git and the store into a snapshot, and saves what is new about tasks and records.
//!
//! It is given the store, the config and the paths that it needs. It changes no file, and decides nothing about a task.

mod archived_privacy;
mod commits;
mod contexts;
pub mod nodes;
mod observer;
mod pushed_ticks;
mod record_numbers;
mod records;
mod tasks;
pub mod trust;
pub mod upstream;

pub use self::{
    commits::{CommitUpstream, Commits, GIT_TIMEOUT, release_older_commits},
    observer::Observer,
    pushed_ticks::may_be_pushed_by_worker,
    tasks::{Tick, UserEdits},
};
use crate::{model::Diagnostic, store};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something is wrong in one of the user's files.
    #[error(transparent)]
    File(#[from] Diagnostic),
    #[error(transparent)]
    Store(#[from] store::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
