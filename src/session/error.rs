//! What can go wrong in a pass or a command.

use std::{io, path::PathBuf};

use crate::{model::Diagnostic, observe, service, store, workspace};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something is wrong in one of the user's files.
    #[error(transparent)]
    File(#[from] Diagnostic),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
    #[error(transparent)]
    Service(#[from] service::Error),
    #[error("cannot use {}: {source}", .path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("another autopilot daemon is running on this workspace; `autopilot status` shows it")]
    AlreadyRunning,
    #[error("no task or run has the id `{0}`; `autopilot scan --no-judge` lists the open tasks")]
    UnknownId(String),
    #[error("no run has the id `{0}`; `autopilot runs` lists the latest")]
    UnknownRun(String),
    #[error("{0} left no file named `{1}`, or its folder has been cleared away")]
    NoSuchFile(crate::model::RunId, String),
    /// What was asked for is wrong in itself, however things stand.
    #[error("{0}")]
    Invalid(String),
    /// The command does not apply to things as they stand. The text says why, and what to do instead.
    #[error("{0}")]
    Refused(String),
}

impl From<observe::Error> for Error {
    fn from(error: observe::Error) -> Self {
        match error {
            observe::Error::File(problem) => Self::File(problem),
            observe::Error::Store(error) => Self::Store(error),
        }
    }
}

impl Error {
    pub fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io {
            path: path.into(),
            source,
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
