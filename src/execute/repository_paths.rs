//! Finds the paths in a repository that the run wrapper treats specially: the workspace's own
//! files, and those that a task names.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use crate::{
    config::{self, Project, expand_home},
    flow::named_paths,
    git::Repository,
    model::Task,
    session::Session,
    worktree::{PathKind, RepositoryPath},
};

/// The wrapper looks at the disk for each named path, so their number is limited.
const MOST_NAMED: usize = 64;

/// `tasks` are the run's task and its parents. Paths outside the repository are left out.
pub(super) fn repository_paths(
    session: &Session,
    node: &config::Node,
    project: Option<&Project>,
    tasks: &[&Task],
) -> Vec<RepositoryPath> {
    let root = &session.paths().root;
    // Another machine works in a clone of a repository that is also here, so that one is read.
    let directory = if node.kind.is_remote() {
        project
            .map(|project| project.path.clone())
            .unwrap_or_default()
    } else {
        node.directory(project, root)
    };
    let folder = root.join(expand_home(&directory));
    let folder = folder.canonicalize().unwrap_or(folder);
    let top = Repository::around(&folder, session.config().git.timeout)
        .map_or_else(|| folder.clone(), |repository| repository.top);

    let mut paths = Vec::new();
    let mut add = |kind: PathKind, path: &Path| {
        if let Some(relative) = path.strip_prefix(&top).ok().and_then(Path::to_str) {
            paths.push(RepositoryPath {
                kind,
                path: relative.into(),
            });
        }
    };
    // We write notes only to a list that has a task which is not closed. A job's edit to any other
    // list can't conflict with ours, so that list is treated like a log.
    for list in session.observer().lists() {
        let is_in_use = list
            .parsed
            .tasks
            .iter()
            .any(|task| !task.status.is_closed());
        let kind = if is_in_use {
            PathKind::List
        } else {
            PathKind::Log
        };
        add(kind, &list.path);
    }
    let layout = session.layout();
    for archive in &layout.archives {
        add(PathKind::Archive, &without_dots(&layout.root.join(archive)));
    }
    for log in &layout.decisions {
        add(PathKind::Log, &without_dots(&layout.root.join(log)));
    }
    for path in paths_named_by(session, tasks, &folder, &top) {
        add(PathKind::Named, &path);
        if !path.is_file() {
            continue;
        }
        // A file beside the list may be outside the repository. The worker would then look for it
        // in the worktree, by its path from the workspace.
        match path.strip_prefix(root) {
            Ok(name) if !path.starts_with(&top) => add(PathKind::Expected, &top.join(name)),
            _ => add(PathKind::Expected, &path),
        }
    }
    paths
}

/// Each name is looked for in the folder that the work starts in, then in the list's folder, and
/// then at the top of the repository. Paths that exist come first.
fn paths_named_by(session: &Session, tasks: &[&Task], folder: &Path, top: &Path) -> Vec<PathBuf> {
    let mut existing = BTreeSet::new();
    let mut missing = BTreeSet::new();
    for task in tasks.iter().filter(|task| !task.attributes.private) {
        let list = session.paths().root.join(&*task.file);
        let starts = [folder, list.parent().unwrap_or(folder), top];
        for name in named_paths(&format!("{}\n{}", task.text(), task.section.join("\n"))) {
            let places = starts.map(|start| without_dots(&start.join(&name)));
            // A plain word such as "docs" is seldom meant as a folder, so a folder needs a slash.
            let exists =
                |place: &&PathBuf| place.is_file() || (name.contains('/') && place.is_dir());
            if let Some(place) = places.iter().find(exists) {
                existing.insert(place.clone());
            } else if name.contains(['/', '.']) {
                missing.insert(places[0].clone());
            }
        }
    }
    let is_in_git_folder =
        |path: &PathBuf| path.components().any(|part| part.as_os_str() == ".git");
    let paths = existing.into_iter().chain(missing);
    paths
        .filter(|path| !is_in_git_folder(path))
        .take(MOST_NAMED)
        .collect()
}

/// Resolves `.` and `..` without the disk, since the path may not exist.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
