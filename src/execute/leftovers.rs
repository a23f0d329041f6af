//! Names the branches, worktrees and files that no task waits with and that we will not delete.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use super::run_spec::branch_stem;
use crate::{
    model::{Branch, Diagnostic, Entry, WorkBranch},
    session::Session,
};

/// Each says what is left where, and how a person gets rid of it.
pub fn leftovers(session: &Session) -> Vec<Diagnostic> {
    let snapshot = session.snapshot();
    let mut leftovers = Vec::new();
    let mut accounted_for = BTreeSet::new();
    for (task, work) in snapshot.work_branches().filter(|(_, work)| !work.removed) {
        if session
            .config()
            .node(&work.node)
            .is_some_and(|node| !node.kind.is_remote())
        {
            accounted_for.insert(work.branch.name.as_str());
        }
        let entry = snapshot.board.get(task);
        let is_over =
            entry.is_none_or(|entry| entry.archived || snapshot.status(entry).is_closed());
        if is_over && !snapshot.jobs.contains_key(&task) {
            leftovers.extend(left_branch(work, entry));
        }
    }

    let live_stems: Vec<_> = snapshot
        .jobs
        .values()
        .map(|job| branch_stem(&job.task_id))
        .collect();
    for folder in state_folders(session, "worktrees").filter(|folder| folder.join(".git").is_file())
    {
        let branch = branch_of(&folder);
        if !accounted_for.contains(branch.as_str())
            && !live_stems.iter().any(|stem| branch.starts_with(stem))
        {
            let message = format!(
                "no task has this worktree of {branch}; {}",
                how_to_remove(&branch)
            );
            leftovers.push(Diagnostic::about(&folder.to_string_lossy().into(), message));
        }
    }
    // Build output is deleted when the grace period of its merge ends, which an undone merge no longer has.
    let watched = snapshot
        .work_branches()
        .filter(|(_, work)| work.merge_point.is_some());
    let expiring: BTreeSet<_> = watched.map(|(_, work)| work.branch.name.as_str()).collect();
    let unexpiring = state_folders(session, "built")
        .filter(|folder| !expiring.contains(branch_of(folder).as_str()));
    for folder in state_folders(session, "kept").chain(unexpiring) {
        let message = "a job made these files, which are on no branch; take what you want, and delete the folder";
        leftovers.push(Diagnostic::about(&folder.to_string_lossy().into(), message));
    }
    leftovers.sort_by(|one, other| one.file.cmp(&other.file));
    leftovers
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

/// Absent for a branch that is about to be removed.
fn left_branch(work: &WorkBranch, entry: Option<&Entry>) -> Option<Diagnostic> {
    let Branch { name, worktree, .. } = &work.branch;
    let node = &work.node;
    let message = match (&work.stays_because, entry) {
        (Some(cause), _) => format!("the worktree of {name} on {node} can't be removed: {cause}"),
        (None, _) if work.merged || !work.holds_work() => return None,
        (None, Some(entry)) => format!(
            "{} is closed, but {name} on {node} is not merged",
            entry.task.id
        ),
        (None, None) => format!("its task has left the list, but {name} on {node} is not merged"),
    };
    let place = if worktree.is_empty() { name } else { worktree };
    Some(Diagnostic::about(
        &place.as_str().into(),
        format!("{message}; {}", how_to_remove(name)),
    ))
}

fn how_to_remove(branch: &str) -> String {
    format!(
        "to drop it, run `git worktree remove --force` on this folder, then `git branch -D {branch}`"
    )
}
