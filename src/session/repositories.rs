//! Finds the repository on this machine that has the branches of a node's jobs.

use std::path::{Path, PathBuf};

use super::Session;
use crate::{
    config::{self, Config, Project, expand_home},
    git::Repository,
    model::RepositoryHere,
};

/// The folder on this machine whose repository has this node's jobs' branches for this project, if
/// any. For a local node it is the node's own directory. For a remote node it is the project's
/// `path`, or the workspace.
pub fn repository_here(
    session: &Session,
    node: &config::Node,
    project: Option<&Project>,
) -> Option<PathBuf> {
    let (folder, _) = find(session.config(), &session.paths().root, node, project)?;
    Some(folder)
}

/// A project's folder on this machine as the config gives it, or else the workspace.
pub fn folder_here(project: Option<&Project>) -> &str {
    project.map_or(".", |project| &project.path)
}

fn find(
    config: &Config,
    root: &Path,
    node: &config::Node,
    project: Option<&Project>,
) -> Option<(PathBuf, Repository)> {
    let directory = if !node.kind.is_remote() && node.uses_worktrees() {
        node.directory(project, root)
    } else if node.is_sent_commits() && (config.git.enabled || project.is_some()) {
        folder_here(project).into()
    } else {
        return None;
    };
    let folder = root.join(expand_home(&directory)).canonicalize().ok()?;
    let repository = Repository::around(&folder, config.git.timeout)?;
    Some((folder, repository))
}

/// Every node's repository for every project, as far as it has one here.
pub(super) fn repositories_here(session: &Session) -> Vec<RepositoryHere> {
    let config = session.config();
    let mut found = Vec::<RepositoryHere>::new();
    for project in config.projects_or_none() {
        for node in config.nodes() {
            let Some((_, repository)) = find(config, &session.paths().root, node, project) else {
                continue;
            };
            let top = repository.top.to_string_lossy().into_owned();
            let same = found.iter().find(|other| other.top == top);
            found.push(RepositoryHere {
                node: node.name.clone(),
                is_remote: node.kind.is_remote(),
                project: project.map(|project| project.name.clone()),
                stamp: same.map_or_else(|| repository.stamp(None), |same| same.stamp),
                top,
            });
        }
    }
    found
}
