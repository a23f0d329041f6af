//! Lists the branches, worktrees and files that no task needs any more, but that only a person may
//! delete.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use super::{commit_check::check_worktree_name, run_spec::branch_stem};
use crate::{
    model::{Branch, Diagnostic, Entry, WorkBranch},
    session::Session,
};

/// Each diagnostic says what is left where, and how a person gets rid of it.
pub fn leftovers(session: &Session) -> Vec<Diagnostic> {
    let mut leftovers = branches_of_finished_tasks(session);
    leftovers.extend(worktrees_without_tasks(session));
    leftovers.extend(kept_files(session));
    leftovers.sort_by(|one, other| one.file.cmp(&other.file));
    leftovers
}

fn branches_of_finished_tasks(session: &Session) -> Vec<Diagnostic> {
    let snapshot = session.snapshot();
    let mut leftovers = Vec::new();
    let is_left = |work: &WorkBranch| !work.removed || work.stays_because.is_some();
    for (task, work) in snapshot.work_branches().filter(|(_, work)| is_left(work)) {
        let entry = snapshot.board.get(task);
        let is_over =
            entry.is_none_or(|entry| entry.archived || snapshot.status(entry).is_closed());
        if is_over && !snapshot.jobs.contains_key(&task) {
            leftovers.extend(left_branch(work, entry));
        }
    }
    leftovers
}

/// The worktrees on this machine that belong to no task's branch and to no live job.
fn worktrees_without_tasks(session: &Session) -> Vec<Diagnostic> {
    let snapshot = session.snapshot();
    let mut known_branches = BTreeSet::new();
    for (_, work) in snapshot.work_branches() {
        let node = session.config().node(&work.node);
        let is_local = node.is_some_and(|node| !node.kind.is_remote());
        if !work.removed && (is_local || work.branch.is_here) {
            known_branches.insert(work.branch.name.as_str());
        }
    }
    let jobs = snapshot.jobs.values();
    let live_stems: Vec<_> = jobs.map(|job| branch_stem(&job.task_id)).collect();

    let check_worktrees = check_worktrees(session);

    let mut leftovers = Vec::new();
    for folder in state_folders(session, "worktrees") {
        if check_worktrees.iter().any(|name| folder.ends_with(name)) {
            continue;
        }
        let branch = branch_of(&folder);
        let is_in_use = known_branches.contains(branch.as_str())
            || live_stems.iter().any(|stem| branch.starts_with(stem));
        if !is_in_use && folder.join(".git").is_file() {
            let advice = how_to_remove(&branch);
            let message = format!("no task has this worktree of {branch}; {advice}");
            leftovers.push(Diagnostic::about(&folder.to_string_lossy().into(), message));
        }
    }
    leftovers
}

/// The names of the worktrees that are kept for checking commits.
fn check_worktrees(session: &Session) -> BTreeSet<String> {
    let config = session.config();
    let mut names = BTreeSet::new();
    for node in config.nodes() {
        let projects = config.projects().map(Some).chain([None]);
        names.extend(projects.map(|project| check_worktree_name(node, project)));
    }
    names
}

/// The folders of files that were moved out of worktrees, and that nothing will delete.
fn kept_files(session: &Session) -> Vec<Diagnostic> {
    // Build output is deleted when the grace period after its merge ends. If the merge has been
    // undone, there is no such period, and the output stays. The caches of a job without commits
    // have a marker file instead, by whose age the merge check deletes them.
    let branches = session.snapshot().work_branches();
    let merged = branches.filter(|(_, work)| work.merge_point.is_some());
    let expiring: BTreeSet<_> = merged.map(|(_, work)| work.branch.name.as_str()).collect();
    let build_output = state_folders(session, "built")
        .filter(|folder| !expiring.contains(branch_of(folder).as_str()))
        .filter(|folder| !Path::new(&format!("{}.expires", folder.display())).exists());
    let message = "a job made these files, which are on no branch; take what you want, and \
                   delete the folder";
    state_folders(session, "kept")
        .chain(build_output)
        .map(|folder| Diagnostic::about(&folder.to_string_lossy().into(), message))
        .collect()
}

fn state_folders(session: &Session, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(session.paths().state.join(name))
        .into_iter()
        .flatten()
        .flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
}

/// A job's folders are named after its branch.
fn branch_of(folder: &Path) -> String {
    format!(
        "{}{}",
        Branch::PREFIX,
        folder.file_name().unwrap_or_default().to_string_lossy()
    )
}

/// Describes a branch whose task is closed or gone, unless the branch is about to be removed.
fn left_branch(work: &WorkBranch, entry: Option<&Entry>) -> Option<Diagnostic> {
    let Branch { name, worktree, .. } = &work.branch;
    let node = match work.copies.first() {
        Some(copy) if work.removed => copy,
        _ => &work.node,
    };
    let whereabouts = work.whereabouts();
    let message = match (&work.stays_because, entry) {
        (Some(cause), _) => format!("the worktree of {name} on {node} can't be removed: {cause}"),
        (None, _) if work.merged || !work.holds_work() => return None,
        (None, Some(entry)) => format!(
            "{} is closed, but {name}{whereabouts} is not merged",
            entry.task.id
        ),
        (None, None) => {
            format!("its task has left the list, but {name}{whereabouts} is not merged")
        }
    };
    let place = if worktree.is_empty() { name } else { worktree };
    Some(Diagnostic::about(
        &place.as_str().into(),
        format!("{message}; {}", how_to_remove(name)),
    ))
}

fn how_to_remove(branch: &str) -> String {
    format!(
        "to drop it, run `git worktree remove --force` on this folder, then \
         `git branch -D {branch}`"
    )
}
