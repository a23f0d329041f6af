//! Passes attributes down from a section or a parent to its tasks.

use std::sync::Arc;

use crate::model::{Attributes, Task};

/// Subtasks inherit lists of dependencies and nodes, so a bound on them keeps memory linear.
pub const MAX_INHERITED: usize = 64;

/// Applies [`inherit`] to shared tasks, and copies only those that change.
pub fn pass_down(tasks: &mut [Arc<Task>], outer: &Attributes) {
    let has_nothing_to_inherit = *outer == Attributes::default();
    for task in tasks {
        // Even then, a list of several entries must lose its repeats and be checked for length.
        let own = &task.attributes;
        let entries = own.after.len() + own.after_if_listed.len() + own.nodes.len();
        if has_nothing_to_inherit && entries <= 1 {
            continue;
        }
        let mut attributes = Attributes::clone(&task.attributes);
        inherit(&mut attributes, outer);
        if attributes != *task.attributes {
            Arc::make_mut(task).attributes = attributes.into();
        }
    }
}

/// Adds to `attributes` the restrictions and the priority of the enclosing task or section.
pub fn inherit(attributes: &mut Attributes, outer: &Attributes) {
    for (own, inherited) in [
        (&mut attributes.after, &outer.after),
        (&mut attributes.after_if_listed, &outer.after_if_listed),
        (&mut attributes.nodes, &outer.nodes),
    ] {
        let all = std::mem::take(own)
            .into_iter()
            .chain(inherited.iter().cloned());
        for entry in all {
            if own.len() == MAX_INHERITED {
                attributes.unreadable = Some(format!(
                    "it names more than {MAX_INHERITED} dependencies or nodes; name fewer"
                ));
                break;
            }
            if !own.contains(&entry) {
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
    attributes.has_tag |= outer.has_tag;
    attributes.ignores_order |= outer.ignores_order;
    attributes.not_before = attributes.not_before.max(outer.not_before);
    attributes.priority = attributes.priority.or(outer.priority);
}
