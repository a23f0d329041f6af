//! Keeps a task private in an archive, where the heading or the parent that made it so has been
//! left behind.

use std::sync::Arc;

use foldhash::HashSet;

use super::Result;
use crate::{
    model::Entry,
    store::{Transaction, setting},
};

/// Remembers which tasks in the lists are private, and marks those that have since been archived.
pub(super) fn carry_over(store: &Transaction, entries: &mut [Entry]) -> Result<()> {
    let before = store.get(setting::PRIVATE_TASKS)?;
    let mut private = before.clone();
    for entry in entries.iter().filter(|entry| !entry.archived) {
        if entry.task.attributes.private {
            private.insert(entry.key, entry.task.revision);
        } else {
            private.remove(&entry.key);
        }
    }
    if private != before {
        store.set(setting::PRIVATE_TASKS, &private)?;
    }
    // A copy that is made before the task leaves the list has its words, and one that gains a
    // remark has its key.
    let revisions: HashSet<_> = private.values().collect();
    for entry in entries
        .iter_mut()
        .filter(|entry| entry.archived && !entry.task.attributes.private)
    {
        if private.contains_key(&entry.key) || revisions.contains(&entry.task.revision) {
            Arc::make_mut(&mut Arc::make_mut(&mut entry.task).attributes).private = true;
        }
    }
    Ok(())
}
