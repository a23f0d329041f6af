//! Tells the wrapper which of a repository's paths are the workspace's own, and which a task names. `prepare.sh` reads it.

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
};

/// Each costs the wrapper a look at the disk.
const MOST_NAMED: usize = 64;

/// Lines of `KIND PATH`, with each path given from the top of the repository. `tasks` are a task and its parents.
pub(super) fn repository_paths(
    session: &Session,
    node: &config::Node,
    project: Option<&Project>,
    tasks: &[&Task],
) -> String {
    // Another machine works in a clone of what is here.
    let directory = match project {
        _ if !node.kind.is_remote() => node.directory(project, &session.paths().root),
        Some(project) => project.path.clone(),
        None => String::new(),
    };
    let folder = session.paths().root.join(expand_home(&directory));
    let folder = folder.canonicalize().unwrap_or(folder);
    let top = Repository::around(&folder, session.config().git.timeout)
        .map_or_else(|| folder.clone(), |it| it.top);

    let mut lines = String::new();
    let mut add = |kind: &str, path: &Path| {
        let name = path.strip_prefix(&top).ok().and_then(Path::to_str);
        if let Some(name) = name.filter(|name| !name.is_empty() && !name.contains('\n')) {
            lines.extend([kind, " ", name, "\n"]);
        }
    };
    // Our notes go only to a list with a task that is not closed, and so only such a list is never committed as it is.
    for list in session.observer().lists() {
        let is_in_use = list
            .parsed
            .tasks
            .iter()
            .any(|task| !task.status.is_closed());
        add(if is_in_use { "list" } else { "log" }, &list.path);
    }
    let layout = session.layout();
    for (kind, entries) in [("archive", &layout.archives), ("log", &layout.decisions)] {
        for entry in entries {
            add(kind, &without_dots(&layout.root.join(entry)));
        }
    }
    for path in named_by(session, tasks, &folder, &top) {
        add("named", &path);
        if !path.is_file() {
            continue;
        }
        // A spec beside the list is in no worktree of another repository, where it would be looked for by this name.
        match path.strip_prefix(&session.paths().root) {
            Ok(name) if !path.starts_with(&top) => add("expected", &top.join(name)),
            _ => add("expected", &path),
        }
    }
    lines
}

/// A name is taken from the folder that the work starts in, unless only the list's own folder has such a file.
fn named_by(session: &Session, tasks: &[&Task], folder: &Path, top: &Path) -> Vec<PathBuf> {
    let mut paths = BTreeSet::new();
    for task in tasks.iter().filter(|task| !task.attributes.private) {
        let list = session.paths().root.join(&*task.file);
        let starts = [folder, list.parent().unwrap_or(folder), top];
        for name in named_paths(&format!("{}\n{}", task.text(), task.section.join("\n"))) {
            let places = starts.map(|start| without_dots(&start.join(&name)));
            let is_path = name.contains(['/', '.']);
            // A plain word, such as "docs", is too often meant as a word to stand for a folder.
            let found = places
                .iter()
                .find(|place| place.is_file() || (name.contains('/') && place.is_dir()));
            match found {
                Some(place) => paths.insert((false, place.clone())),
                None if is_path => paths.insert((true, places[0].clone())),
                None => continue,
            };
        }
    }
    let is_gits = |path: &PathBuf| path.components().any(|part| part.as_os_str() == ".git");
    paths
        .into_iter()
        .map(|(_is_missing, path)| path)
        .filter(|path| !is_gits(path))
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
