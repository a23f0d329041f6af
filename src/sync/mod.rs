//! Keeps a list that is shared through git in step with its upstream, and fetches the commits that are records.

mod commits;
mod ownership;
mod pull;
mod push;
mod round;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

pub use self::{
    ownership::{release_ownership, unpushed},
    round::{SyncResult, SyncRound, is_out_of_step, remember_sync, sync_round},
};
use crate::{
    git::{self, Repository},
    model::{Diagnostic, Edit, Note, TaskKey},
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

struct ListSync {
    repository: Repository,
    branch: Option<String>,
    /// Absent where we only fetch.
    sync: Option<Syncing>,
}

/// What a dispatcher that syncs has to tell, and where it keeps its files.
struct Syncing {
    /// Its claim, which bears its name.
    claim: Note,
    layout: Layout,
    state: PathBuf,
    /// Each task file as the board has it, with the key of each task.
    lists: Vec<(Arc<List>, Vec<TaskKey>)>,
    edits: BTreeMap<TaskKey, Edit>,
    ownership: Vec<TaskKey>,
}
