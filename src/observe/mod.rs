//! Reads the files, git and the store into a snapshot, and saves what is new about tasks and
//! records.
//!
//! It is given the store, the config and the paths that it needs. It changes no file, and decides
//! nothing about a task. `Observer::observe` lists the steps, and `sources` lists where records
//! come from.
//!
//! # Caches
//!
//! An observation redoes only what has changed. A *reload* drops the copies of the store. It
//! happens when another process has advanced the store's generation, when the trust review has an
//! open question, and after [`Observer::forget`], which follows a failed transaction, pruning, and
//! acting on a person's edits. A new config drops every cache of the observer but git's summaries.
//!
//! | Cache | Kept in | Key | Dropped when |
//! |---|---|---|---|
//! | Parsed files | `workspace::Reader` | The file's name | Its stamp, then its digest, differs |
//! | The board | `Snapshot` | The reader's `Arc` | That is new; dates are awaited; a reload |
//! | Seen tasks, record numbers | `StoreCache` | The generation | A reload |
//! | Task states, verdicts | `Snapshot` | The row's version | A task returns; a reload |
//! | Decisions, notes, archives | Their sources | The reader's `Arc` | That is new |
//! | A closed task's records | Its source | Task, state, context | One differs; a reload |
//! | Commits as records | Their source | Git's summaries | One is new; a reload |
//! | Git's summaries | `FollowedRepo`, the store | Query, refs' stamp | Either differs |
//! | Numbered records | `Snapshot` | Every source's records | Any have changed; a reload |
//! | What a side branch adds | The store | Commits, file names | Any differs |
//!
//! `daemon/simulation/caches.rs` checks that a snapshot made with these equals a fresh one.

mod archived_privacy;
mod commits;
mod contexts;
mod file_list;
mod found_record;
pub mod nodes;
mod observer;
mod pushed_ticks;
mod record_numbers;
mod sources;
mod stored_state;
mod tasks;
pub mod trust;
pub mod upstream;

pub use self::sources::proposal_record;
pub use self::{
    commits::{CommitUpstream, Commits, GIT_TIMEOUT, SourceCode, release_older_commits},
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
