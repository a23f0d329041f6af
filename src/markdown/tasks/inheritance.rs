//! What a task takes on from its parent and its section.

use std::sync::Arc;

use crate::model::{Attributes, Task};

/// Subtasks inherit lists of dependencies and nodes, so a bound on them keeps memory linear.
pub const MAX_INHERITED: usize = 64;

/// As [`inherit`], for tasks that are shared. Each is copied only if it changes.
pub fn pass_down(tasks: &mut [Arc<Task>], outer: &Attributes) {
    let is_blank = *outer == Attributes::default();
    for task in tasks
        .iter_mut()
        .filter(|task| !is_blank || task.attributes.after.len() + task.attributes.nodes.len() > 1)
    {
        let mut attributes = Attributes::clone(&task.attributes);
        inherit(&mut attributes, outer);
        if attributes != *task.attributes {
            Arc::make_mut(task).attributes = attributes.into();
        }
    }
}

/// Gives `attributes` all that restrains the task or section around it.
pub fn inherit(attributes: &mut Attributes, outer: &Attributes) {
    for (own, inherited) in [
        (&mut attributes.after, &outer.after),
        (&mut attributes.nodes, &outer.nodes),
    ] {
        let mut all = std::mem::take(own)
            .into_iter()
            .chain(inherited.iter().cloned());
        for entry in all.by_ref() {
            if own.len() == MAX_INHERITED {
                attributes.unreadable = Some(format!(
                    "it names more than {MAX_INHERITED} dependencies or nodes; name fewer"
                ));
                break;
            } else if !own.contains(&entry) {
                own.push(entry);
            }
        }
    }
    for (own, inherited) in [
        (&mut attributes.hold, &outer.hold),
        (&mut attributes.owner, &outer.owner),
        (&mut attributes.project, &outer.project),
        (&mut attributes.unreadable, &outer.unreadable),
    ] {
        if own.is_none() {
            own.clone_from(inherited);
        }
    }
    attributes.private |= outer.private;
    attributes.not_before = attributes.not_before.max(outer.not_before);
    attributes.priority = attributes.priority.or(outer.priority);
}
