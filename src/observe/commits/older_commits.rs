//! Keeps the commits that newer ones have pushed out of the history that is read, while a task
//! still needs them.
//!
//! Otherwise a task that is held on a commit would start, unasked, once enough others had landed.

use foldhash::HashSet;

use crate::{
    git::{Landed, RepoSummary},
    observe::Result,
    store::{Store, Transaction, setting},
};

/// A repository's older commits, and those of the `last` and the stored summary, which the next save
/// may add to them.
pub(super) fn kept(
    store: &Store,
    repository: &str,
    last: Option<&RepoSummary>,
) -> Result<Vec<Landed>> {
    let mut kept = store
        .get(setting::OLDER_COMMITS)?
        .remove(repository)
        .unwrap_or_default();
    let stored = store.get(setting::REPOSITORIES)?.remove(repository);
    let stored = stored.and_then(|stored| stored.summary);
    for summary in stored.iter().chain(last) {
        kept.extend_from_slice(&summary.landed);
    }
    Ok(kept)
}

/// Cuts a repository's commits down to the `most` newest, and stores those that have left them by
/// their age. Both lists have the newest first. After a rewrite of history this may store commits
/// that it removed, but the summary names those, and they are no records.
pub(super) fn set_aside(
    store: &Transaction,
    repository: &str,
    before: &[Landed],
    commits: &mut Vec<Landed>,
    most: usize,
) -> Result<()> {
    if most == 0 || commits.len() < most {
        return Ok(());
    }
    let present: HashSet<_> = commits.iter().map(|commit| &commit.short_id).collect();
    let last_present = before
        .iter()
        .rposition(|commit| present.contains(&commit.short_id));
    let older = &before[last_present.map_or(0, |at| at + 1)..];
    let pushed_out: Vec<_> = commits[most..].iter().chain(older).cloned().collect();
    if pushed_out.is_empty() {
        return Ok(());
    }
    store.update(setting::OLDER_COMMITS, |older| {
        let kept = older.entry(repository.to_owned()).or_default();
        kept.splice(..0, pushed_out);
    })?;
    commits.truncate(most);
    Ok(())
}

/// Forgets the older commits for whose short ids `is_needed` is false.
pub fn release_older_commits(store: &Transaction, is_needed: impl Fn(&str) -> bool) -> Result<()> {
    Ok(store.update(setting::OLDER_COMMITS, |older| {
        for commits in older.values_mut() {
            commits.retain(|commit| is_needed(&commit.short_id));
        }
        older.retain(|_, commits| !commits.is_empty());
    })?)
}
