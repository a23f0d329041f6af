//! Remembers what keeps each task from workers, so that git can't take it away.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Loss,
    versions::{Pasts, RepoObservation, Version},
};
use crate::{
    clock,
    model::{
        Digest, Entry, Presence, RestrainedTask, Restraint, TaskKey, Time,
        identity::may_be_same_work,
    },
    observe::Result,
    store::{Transaction, setting},
};

type Remembered = BTreeMap<TaskKey, RestrainedTask>;

/// Compares the tasks with their last restraints, and gives those that are gone through no edit. A
/// task that has lost its `#private` or its hold word has it put back, so that nothing else needs
/// to know.
///
/// A hold that comes and goes with someone's branch is not remembered, so `is_branch_only` names
/// that branch's tasks.
pub(super) fn review(
    store: &Transaction,
    pasts: &mut Pasts,
    observed: &RepoObservation,
    entries: &mut [Entry],
    is_branch_only: impl Fn(&[Entry], usize) -> bool,
    now: Time,
) -> Result<Vec<Loss>> {
    let stored = store.get(setting::RESTRAINTS)?;
    let mut departed = stored.clone();
    let mut remembered = Remembered::new();
    let mut earlier: Vec<_> = entries
        .iter()
        .map(|entry| departed.remove(&entry.key))
        .collect();
    for (entry, earlier) in entries.iter().zip(&mut earlier) {
        if earlier.is_none() && entry.untouched_since == now {
            *earlier = take_similar(&mut departed, entry);
        }
    }

    let today = clock::day(now);
    let mut losses = Vec::new();
    for (index, earlier) in earlier.into_iter().enumerate() {
        let entry = &entries[index];
        let task = &entry.task;
        let earlier = earlier
            .map(|earlier| earlier.restraints)
            .unwrap_or_default();
        let is_to_be_kept = |restraint: &Restraint| {
            *restraint == Restraint::Private
                || earlier.iter().any(|(old, _)| old.is_same_kind(restraint))
                || !is_branch_only(entries, index)
        };
        let present = Restraint::all_on(task)
            .filter(|restraint| restraint.matters(task, today))
            .filter(is_to_be_kept);
        let mut restraints: Vec<_> = present
            .map(|restraint| (restraint, Presence::Present))
            .collect();
        for (restraint, was) in earlier {
            if !restraint.matters(task, today) || restraint.is_on(task) {
                continue;
            }

            let is_on = |version: &Version| {
                version
                    .task(index - entry.file_start)
                    .map(|task| restraint.is_on(task))
            };
            let has_it = |version: &Version| is_on(version) == Some(true);
            let lacks_it = |version: &Version| is_on(version) == Some(false);
            if let Some(presence) = pasts.after_loss(observed, &task.file, was, has_it, lacks_it) {
                losses.push(Loss {
                    task: Some(entry.key),
                    place: format!("{}:{} {}", task.file, task.line, task.id),
                    what: format!("its {restraint}"),
                    subject: Digest::of([entry.key.0.to_string(), restraint.to_string()]),
                    presence,
                });
                restraints.push((restraint, presence));
            }
        }
        if !restraints.is_empty() {
            let restrained = RestrainedTask {
                file: task.file.clone(),
                title: task.title.clone(),
                restraints,
            };
            put_back(&mut entries[index], &restrained);
            remembered.insert(entries[index].key, restrained);
        }
    }
    // A task may come back without what held it, for as long as the store would know it again.
    for (key, restrained) in departed {
        if store.last_revision(key)?.is_some() {
            remembered.insert(key, restrained);
        }
    }
    if remembered != stored {
        store.set(setting::RESTRAINTS, &remembered)?;
    }
    Ok(losses)
}

/// Takes out the departed task that this new one may be. A short line that loses a word, or a line
/// in a section that does, can pass for a new task.
fn take_similar(departed: &mut Remembered, entry: &Entry) -> Option<RestrainedTask> {
    let is_alike = |old: &RestrainedTask| {
        let old_title = old
            .restraints
            .iter()
            .fold(old.title.clone(), |title, (restraint, _)| match restraint {
                Restraint::Owner(owner) => title.replace(&format!("@{owner}"), ""),
                _ => title.replace(&restraint.to_string(), ""),
            });
        old.file == entry.task.file && may_be_same_work(&old_title, &entry.task.title)
    };
    let key = *departed.iter().find(|(_, old)| is_alike(old))?.0;
    departed.remove(&key)
}

fn put_back(entry: &mut Entry, restrained: &RestrainedTask) {
    for (restraint, _) in restrained
        .restraints
        .iter()
        .filter(|(_, presence)| *presence != Presence::Present)
    {
        let attributes = Arc::make_mut(&mut Arc::make_mut(&mut entry.task).attributes);
        match restraint {
            Restraint::Private => attributes.private = true,
            Restraint::Hold(word) => attributes.hold = Some(word.clone()),
            // The others say only when it may start, and the planner holds it.
            _ => {}
        }
    }
}

/// Forgets what these tasks have lost.
pub(super) fn accept(store: &Transaction, is_accepted: impl Fn(TaskKey) -> bool) -> Result<()> {
    Ok(store.update(setting::RESTRAINTS, |tasks| {
        for (_, task) in tasks.iter_mut().filter(|(key, _)| is_accepted(**key)) {
            task.restraints
                .retain(|(_, presence)| *presence == Presence::Present);
        }
    })?)
}
