//! Finds a workspace's task list and decisions under the names that people usually give them.

use std::{fs, path::Path};

use crate::model::text::composed;

/// In the order in which they are preferred. One that ends in a slash is a folder of lists.
const LISTS: [&str; 12] = [
    "tasks.md",
    "todo.md",
    "할일.md",
    "할 일.md",
    "plan.md",
    "fix_plan.md",
    "@fix_plan.md",
    "implementation_plan.md",
    "backlog.md",
    "backlog/tasks/",
    "backlog/",
    "docs/plans/",
];
const DECISIONS: [&str; 6] = [
    "decision-log",
    "decisions",
    "decisions.md",
    "docs/decisions",
    "docs/adr",
    "backlog/decisions",
];

/// The entries for `tasks` that match something here, the likeliest first.
pub(super) fn lists(root: &Path) -> Vec<String> {
    let entry_for = |name: &&str| match name.strip_suffix('/') {
        None => find(root, name).filter(|path| root.join(path).is_file()),
        Some(folder) => {
            let folder = find(root, folder)?;
            let has_lists = names_in(&root.join(&folder)).any(|name| name.ends_with(".md"));
            has_lists.then(|| format!("{folder}/*.md"))
        }
    };
    LISTS.iter().filter_map(entry_for).collect()
}

/// The entries for `decisions` that exist here.
pub(super) fn decisions(root: &Path) -> Vec<String> {
    DECISIONS
        .iter()
        .filter_map(|name| find(root, name))
        .collect()
}

/// Returns `path` as it is spelt on the disk, if it is there in any letter case.
fn find(root: &Path, path: &str) -> Option<String> {
    let mut found = Vec::<String>::new();
    for part in path.split('/') {
        let names = names_in(&root.join(found.join("/")));
        let alike = names.filter(|name| composed(name).to_lowercase() == part);
        // Of `TODO.md` and `todo.md`, the same one must be chosen each time.
        found.push(alike.max()?);
    }
    Some(found.join("/"))
}

/// A folder that can't be read offers nothing.
fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}
