//! Keeps a list that is shared through git in sync with its upstream, and fetches the commits that
//! are records.

mod additions;
mod commits;
mod list;
mod ownership;
mod pull;
mod push;
mod result;
mod round;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

pub use self::{
    additions::queue_addition,
    ownership::{has_idle_claims, release_ownership, unpushed_count},
    result::{SyncResult, remember_sync},
    round::{SyncDemand, SyncRound, needs_sync, other_dispatcher, sync_round},
};
use crate::{
    git::{self, Repository},
    model::{Addition, Diagnostic, Edit, Note, TaskKey},
    store,
    workspace::{self, Layout, List},
};

#[derive(Debug, thiserror::Error)]
enum SyncFailure {
    #[error(transparent)]
    Git(#[from] git::Error),
    #[error("{0}; commit your edits and run `git pull --rebase`")]
    Unmergeable(#[from] Diagnostic),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
}

/// The list's part of a sync round.
struct ListSync {
    repository: Repository,
    /// The main branch, if the config names it.
    branch: Option<String>,
    /// Absent where we only fetch.
    local: Option<LocalState>,
}

/// What a sync round needs in order to pull and push, copied so that it can run off the loop.
struct LocalState {
    /// The note that marks a task as this dispatcher's. Its text is the dispatcher's name.
    owner_note: Note,
    layout: Layout,
    state_folder: PathBuf,
    /// Each task file as the board has it, with the key of each task.
    lists: Vec<(Arc<List>, Vec<TaskKey>)>,
    /// The edits that have yet to be pushed.
    edits: BTreeMap<TaskKey, Edit>,
    additions: Vec<Addition>,
    demand: SyncDemand,
    /// The results of jobs may be left for a later commit, if no other dispatcher needs them.
    may_postpone: bool,
}
