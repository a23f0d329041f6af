//! Finds the repository on this machine that has the branches of a node's jobs.

use std::path::PathBuf;

use super::Session;
use crate::{
    config::{self, Project, expand_home},
    git::Repository,
};

/// The folder on this machine whose repository has this node's jobs' branches for this project, if
/// any. For a local node it is the node's own directory. For a remote node it is the project's
/// `path`, or the workspace.
pub fn repository_here(
    session: &Session,
    node: &config::Node,
    project: Option<&Project>,
) -> Option<PathBuf> {
    if !node.uses_worktrees() {
        return None;
    }
    let root = &session.paths().root;
    let directory = if node.kind.is_remote() {
        project.map_or_else(String::new, |project| project.path.clone())
    } else {
        node.directory(project, root)
    };
    let folder = root.join(expand_home(&directory)).canonicalize().ok()?;
    Repository::around(&folder, session.config().git.timeout)?;
    Some(folder)
}
