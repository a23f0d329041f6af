//! Finds the tasks and records that only the branch which is checked out has, and that no one wrote
//! in this work tree.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    tracer::Past,
    versions::{Pasts, RepoObservation, Version},
};
use crate::{
    git::RepoSummary,
    markdown::TaskFile,
    model::{Digest, Restraint, branch_key, obstacles::is_unfinished_work},
    observe::Result,
    store::{Transaction, setting},
};

/// The keys of what only this branch says, or `None` while git has yet to say. Git is asked again
/// only when `HEAD`, the main branch, a staged squash or the set of changed files is different.
pub(super) fn review(
    store: &Transaction,
    pasts: &mut Pasts,
    observed: &RepoObservation,
    summary: &RepoSummary,
) -> Result<Option<BTreeSet<Digest>>> {
    // A squash brings someone's branch into this one before there is a commit to show for it.
    let is_on_main = summary.branches.current == summary.branches.main;
    let squashed_at = if is_on_main {
        None
    } else {
        observed.work_tree.repository.squashed_at()
    };
    let may_be_ahead = !summary.ahead_of_main_on.is_empty() || squashed_at.is_some();
    // A branch that is behind the main one holds every task as it is.
    if !may_be_ahead || !summary.behind_main_on.is_empty() {
        return Ok(Some(BTreeSet::new()));
    }
    let files = changed_files(observed, &summary.ahead_of_main_on, squashed_at.is_some());
    let squash = squashed_at.map(|time| time.to_string());
    let commits = summary
        .branches
        .head
        .as_deref()
        .into_iter()
        .chain(summary.branches.main_tips());
    let names = files.iter().map(|file| &**file);
    let subject = Digest::of(commits.chain(squash.as_deref()).chain(names));
    let mut branch = store.get(setting::SIDE_BRANCH)?;
    if branch.examined == subject {
        return Ok(Some(branch.untrusted));
    }
    branch.examined = subject;
    branch.untrusted.clear();
    for file in &files {
        let past = match pasts.of(observed, file) {
            Past::Traced(past) => past.map(contents),
            Past::Untouched => continue,
            Past::Unknown => return Ok(None),
        };
        let squashed = past.staged().iter().filter(|(key, _)| {
            squash.is_some()
                && !past.committed().contains_key(*key)
                && past.is_made_elsewhere(|version| version.contains_key(*key))
        });
        for (key, subject) in past.committed().iter().chain(squashed) {
            if past.on_main().any(|version| version.contains_key(key)) {
                continue;
            }
            let is_own = past.committed().contains_key(key)
                && past.is_committed_on_purpose(|version| version.contains_key(key));
            if is_own {
                // It stays a person's own after the reflog has forgotten that.
                branch.trusted.insert(*key);
            } else if !branch.trusted.contains(key) {
                branch.untrusted.extend([*key, *subject]);
            }
        }
    }
    store.set(setting::SIDE_BRANCH, &branch)?;
    Ok(Some(branch.untrusted))
}

/// The observed files that git has one of these names for, and those that a squash may have
/// written.
fn changed_files(
    observed: &RepoObservation,
    names: &[String],
    is_squashing: bool,
) -> BTreeSet<Arc<str>> {
    let task_files = observed.contents.task_files().map(|(list, _)| &list.file);
    let files: BTreeSet<_> = task_files
        .chain(
            observed
                .contents
                .decisions
                .iter()
                .map(|record| &record.file),
        )
        .collect();
    let repository = &observed.work_tree.repository;
    let is_changed = |file: &&Arc<str>| {
        let path = observed.layout.root.join(&***file);
        let name = repository.name_of(&path);
        name.is_some_and(|name| names.contains(&name))
            || (is_squashing && repository.is_newer_than_head(&path))
    };
    files.into_iter().filter(is_changed).cloned().collect()
}

/// A key for each thing that a version says, with the key of the task or record that it is about.
fn contents(version: &Version) -> BTreeMap<Digest, Digest> {
    let tasks = version
        .list
        .tasks
        .iter()
        .map(|task| branch_key(task.revision, task.status.is_closed()));
    let words = tasks
        .chain(version.records.iter().copied())
        .map(|key| (key, key));
    words.chain(start_conditions(&version.list)).collect()
}

/// For each task that is still to be worked on, a digest of all that decides whether and where it
/// starts, besides its words.
fn start_conditions(list: &TaskFile) -> Vec<(Digest, Digest)> {
    let tasks = &list.tasks;
    let mut subtasks = vec![Vec::new(); tasks.len()];
    for (index, task) in tasks.iter().enumerate() {
        if let Some(parent) = task.parent {
            subtasks[parent].push(index);
        }
    }
    let ids: BTreeSet<_> = tasks.iter().map(|task| task.id.to_lowercase()).collect();
    let mut start_conditions = Vec::new();
    for ((task, context), subtasks) in tasks.iter().zip(list.contexts()).zip(subtasks) {
        if !is_unfinished_work(task) {
            continue;
        }
        let attributes = &task.attributes;
        let mut parts = vec![
            task.revision.to_string(),
            context.digest.to_string(),
            format!("{:?}", task.status),
        ];
        parts.extend(Restraint::all_on(task).map(|restraint| restraint.to_string()));
        parts.extend(attributes.nodes.iter().map(|node| format!("node:{node}")));
        let is_deleted_as_done =
            |id: &str| attributes.missing_dependency_is_done && !ids.contains(&id.to_lowercase());
        parts.extend(
            attributes
                .after
                .iter()
                .filter(|id| !is_deleted_as_done(id))
                .map(|id| format!("after:{id}")),
        );
        let awaited = task
            .follows
            .iter()
            .chain(&subtasks)
            .map(|&at| &tasks[at])
            .filter(|other| is_unfinished_work(other));
        parts.extend(awaited.map(|other| other.revision.to_string()));
        start_conditions.push((Digest::of(parts), branch_key(task.revision, false)));
    }
    start_conditions
}

pub(super) fn accept(store: &Transaction) -> Result<()> {
    Ok(store.update(setting::SIDE_BRANCH, |branch| {
        branch.trusted.append(&mut branch.untrusted)
    })?)
}
