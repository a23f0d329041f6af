//! What a task takes on from its parent and its section.

use std::sync::Arc;

use crate::model::{Task, Words};

/// Subtasks inherit lists of dependencies and nodes, so a bound on them keeps memory linear.
pub const MAX_INHERITED: usize = 64;

/// As [`inherit`], for tasks that are shared. Each is copied only if it changes.
pub fn pass_down(tasks: &mut [Arc<Task>], outer: &Words) {
    let is_blank = *outer == Words::default();
    for task in tasks.iter_mut().filter(|task| !is_blank || task.words.after.len() + task.words.nodes.len() > 1) {
        let mut words = Words::clone(&task.words);
        inherit(&mut words, outer);
        if words != *task.words {
            Arc::make_mut(task).words = words.into();
        }
    }
}

/// Gives `words` all that restrains the task or section around it.
pub fn inherit(words: &mut Words, outer: &Words) {
    for (own, inherited) in [(&mut words.after, &outer.after), (&mut words.nodes, &outer.nodes)] {
        let mut all = std::mem::take(own).into_iter().chain(inherited.iter().cloned());
        for entry in all.by_ref() {
            if own.len() == MAX_INHERITED {
                words.unreadable =
                    Some(format!("it names more than {MAX_INHERITED} dependencies or nodes; name fewer"));
                break;
            } else if !own.contains(&entry) {
                own.push(entry);
            }
        }
    }
    for (own, inherited) in [
        (&mut words.hold, &outer.hold),
        (&mut words.owner, &outer.owner),
        (&mut words.project, &outer.project),
        (&mut words.unreadable, &outer.unreadable),
    ] {
        if own.is_none() {
            own.clone_from(inherited);
        }
    }
    words.private |= outer.private;
    words.not_before = words.not_before.max(outer.not_before);
    words.priority = words.priority.or(outer.priority);
}
