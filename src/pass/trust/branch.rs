//! Finds the tasks and records that only the branch which is checked out has, and that no one wrote in this work tree.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    tracer::Past,
    versions::{Observed, Pasts, Version},
};
use crate::{
    git::{Author, Summary},
    model::{Digest, branch_key},
    pass::Result,
    store::{Store, setting},
};

/// Absent while git has yet to say. Git is asked only when a commit that matters is another.
pub(super) fn review(
    store: &Store,
    pasts: &mut Pasts,
    observed: &Observed,
    summary: &Summary,
) -> Result<Option<BTreeSet<Digest>>> {
    // A branch that is behind the main one holds every task as it is.
    if summary.ahead_of_main_on.is_empty() || !summary.behind_main_on.is_empty() {
        return Ok(Some(BTreeSet::new()));
    }
    let files = files_named(observed, &summary.ahead_of_main_on);
    let commits = summary.branches.head.as_deref().into_iter().chain(summary.branches.main_tips());
    let subject = Digest::of(commits.chain(files.iter().map(|file| &**file)));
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
        for key in past.committed().iter().filter(|key| past.on_main().all(|main| !main.contains(key))) {
            if past.author_in_head(|version| version.contains(key)).is_some_and(|author| author != Author::Git) {
                // It stays a person's own when they switch away and back.
                branch.trusted.insert(*key);
            } else if !branch.trusted.contains(key) {
                branch.untrusted.insert(*key);
            }
        }
    }
    store.set(setting::SIDE_BRANCH, &branch)?;
    Ok(Some(branch.untrusted))
}

/// The observed files that git has one of these names for.
fn files_named(observed: &Observed, names: &[String]) -> BTreeSet<Arc<str>> {
    let task_files = observed.contents.task_files().map(|(list, _)| &list.file);
    let files: BTreeSet<_> = task_files.chain(observed.contents.decisions.iter().map(|record| &record.file)).collect();
    let is_named = |file: &&Arc<str>| {
        let name = observed.work_tree.repository.name_of(&observed.layout.root.join(&***file));
        name.is_some_and(|name| names.contains(&name))
    };
    files.into_iter().filter(is_named).cloned().collect()
}

fn contents(version: &Version) -> BTreeSet<Digest> {
    let tasks = version.list.tasks.iter().map(|task| branch_key(task.revision, task.status.is_closed()));
    tasks.chain(version.records.iter().copied()).collect()
}

pub(super) fn accept(store: &Store) -> Result<()> {
    Ok(store.update(setting::SIDE_BRANCH, |branch| branch.trusted.append(&mut branch.untrusted))?)
}
