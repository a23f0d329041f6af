//! What it takes to copy a job's commits between the repository here and one on a node.

use serde::{Deserialize, Serialize};

/// The two repositories, and the commits that a run needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    /// The folder on this machine, as the config gives it.
    pub folder_here: String,
    /// The folder on the node that may have the user's clone.
    pub folder_on_node: String,
    /// The name of our own repository on the node, which is used if there is no clone.
    pub own_repository: String,
    /// The job's branch, which goes there and comes back.
    pub branch: Option<String>,
    /// Without one, git is asked.
    pub main_branch: Option<String>,
    /// The commits that the run needs besides those of the two branches.
    pub commits: Vec<String>,
    /// The remote that finished work is pushed to, from here.
    pub push_remote: Option<String>,
    /// Present once the node has the commits.
    pub sent: Option<SentCommits>,
}

/// What a node was given for a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SentCommits {
    /// The folder on the node that the run starts in.
    pub directory: String,
    pub main_branch: String,
    pub main_commit: String,
    /// Where the job's branch was, unless it was new.
    pub tip: Option<String>,
    /// The ids of [`Transfer::commits`].
    pub commits: Vec<String>,
    /// Where a worktree that could not catch up with the branch was moved to.
    pub set_aside: Option<String>,
}
