//! Asks the system's git about a repository, and shares commits through it. It knows nothing of
//! tasks.

mod background;
mod branches;
mod changes;
mod checkpoint;
mod divergence;
mod hidden_since;
mod ignored;
mod line_age;
mod log;
mod lookup;
mod merge;
mod moves;
mod named_files;
mod own_commits;
mod provenance;
mod reflog;
mod replica;
mod repository;
mod run;
mod share;
mod summary;
mod trace;

pub use background::{BackgroundCall, wait};
pub use branches::{Branches, LocalBranch, Upstream};
pub use checkpoint::{Checkpoint, Lock};
pub use divergence::{Divergence, Ours};
pub use log::{Commit, Hunk, Patch, TASK_TRAILER};
pub use merge::{Committer, MergedTree};
pub use named_files::NamedFiles;
pub use provenance::{Author, Provenance};
pub use repository::Repository;
pub use share::CommitDraft;
pub use summary::{Landed, RepoSummary, SummaryQuery};
pub use trace::TraceQuery;

/// The full hash of a commit or a blob.
pub type Oid = String;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Process(#[from] crate::process::Error),
    #[error("`git {command}` failed: {said}")]
    Failed { command: String, said: String },
    #[error("the repository has no branch `{0}`; correct `branch` under [git]")]
    NoBranch(String),
    #[error("{} is no longer a git repository", .0.display())]
    NoRepository(std::path::PathBuf),
    #[error("merging without a checkout needs git 2.38 or later; upgrade git")]
    TooOld,
    #[error("{branch} is checked out in {}; switch away from it there", folder.display())]
    CheckedOut {
        branch: String,
        folder: std::path::PathBuf,
    },
    #[error("a {0} is under way in the checkout; finish or abort it")]
    UnderWay(&'static str),
    #[error(
        "your uncommitted changes to {} are in the way; commit, stash or remove them",
        .0.join(", ")
    )]
    InTheWay(Vec<String>),
    #[error("cannot make a temporary folder: {0}; check TMPDIR")]
    Scratch(std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
