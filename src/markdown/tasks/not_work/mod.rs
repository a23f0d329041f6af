//! Decides which boxes are not work, and gives the reason for each.

mod conditions;
pub mod parts;
mod summaries;

use std::sync::Arc;

use self::parts::Part;
use super::{headings::Role, layout::ListLayout, markers, scope::Scope, titles};
use crate::{
    markdown::{
        Syntax,
        syntax::checkbox::{BoxRanges, Form, Marker},
    },
    model::{Status, Task},
};

const LEGEND: &str = "part of the legend";
const CONDITION: &str =
    "a condition that other work must meet; to have it worked on, say what to do";

/// Returns why an unfinished box is not work, judging by its own lines alone.
pub fn as_written(task: &Task) -> Option<String> {
    // An id or notes show that a condition is meant as a task.
    if !task.id_is_written && task.notes.is_empty() && conditions::is_condition(&task.title) {
        return Some(CONDITION.into());
    }
    titles::not_now(&task.title)
}

/// Completes each task's `not_work` with the reasons that follow from its place in the file.
pub fn set_reasons(layout: &ListLayout, parts: &[Option<Part>], tasks: &mut [Arc<Task>]) {
    // For each box so far, this holds the reason why the unfinished boxes under it are not work.
    let mut for_children: Vec<Option<String>> = Vec::with_capacity(tasks.len());
    for (index, checkbox) in layout.boxes.iter().enumerate() {
        let task = &tasks[index];
        let scope = &layout.outline.placements[index].scope;
        let inherited = task.parent.and_then(|parent| for_children[parent].clone());
        let not_now = if task.status.is_closed() {
            None
        } else if inherited.is_some() {
            inherited.clone()
        } else if checkbox.optional {
            Some("marked optional with `*`".to_owned())
        } else {
            not_now(task, scope, layout.syntax)
        };

        // The boxes under a condition say how to meet it, so they are work.
        let passed_down = not_now.clone().filter(|reason| reason != CONDITION);
        for_children.push(passed_down.or_else(|| below(task)).or(inherited));

        let reason = if let Some(part) = parts[index] {
            Some(part.reason(&tasks[part.task]))
        } else if layout.legend.samples.contains(&checkbox.line) {
            Some(LEGEND.to_owned())
        } else {
            never(task, scope).or(not_now)
        };
        if reason.is_some() {
            let task = Arc::make_mut(&mut tasks[index]);
            task.not_work = reason;
            task.is_part = parts[index].is_some();
        }
    }
    set_headers_aside(layout, parts, tasks);
    summaries::set_aside(layout, tasks);
}

/// Leaves the tasks without the tag to their owner. They keep their place in the order.
pub fn set_untagged_aside(tag: &str, tasks: &mut [Arc<Task>]) {
    for task in tasks {
        if task.is_to_be_done() && !task.attributes.has_tag {
            let task = Arc::make_mut(task);
            task.not_work = Some(format!(
                "it lacks the tag #{tag}, which `only_tag` asks for"
            ));
            task.lacks_tag = true;
        }
    }
}

/// Gives a reason to each unfinished parent that only names the group of its subtasks.
fn set_headers_aside(layout: &ListLayout, parts: &[Option<Part>], tasks: &mut [Arc<Task>]) {
    for (index, part) in parts.iter().enumerate() {
        if part.is_some() {
            continue;
        }
        let Some(parent_index) = tasks[index].parent else {
            continue;
        };
        let parent = &mut tasks[parent_index];
        let is_header = match layout.boxes[parent_index].ranges {
            BoxRanges {
                kind: Marker::Steps,
                ..
            } => parent.steps.is_empty(),
            BoxRanges {
                form: Form::TaskHeading | Form::File,
                ..
            } => false,
            BoxRanges {
                form: Form::GroupHeading,
                ..
            } => true,
            _ => layout.dialect.parents_are_headers || parent.title.ends_with(':'),
        };
        if is_header && !parent.status.is_closed() && parent.not_work.is_none() {
            Arc::make_mut(parent).not_work = Some("a heading for its subtasks".into());
        }
    }
}

/// Returns why a box is never work. Such a box is not evidence once it is ticked, either.
fn never(task: &Task, scope: &Scope) -> Option<String> {
    match &scope.role {
        Some((Role::Criteria, name)) => return Some(format!("a criterion under \"{name}\"")),
        Some((Role::Template, name)) => return Some(format!("part of a template (\"{name}\")")),
        // Real tasks may follow a legend with no heading between.
        Some((Role::Legend, _))
            if !task.id_is_written && markers::leading_status(&task.title).is_some() =>
        {
            return Some(LEGEND.into());
        }
        _ => {}
    }
    if task.title.is_empty() && task.notes.is_empty() && !task.id_is_written {
        return Some("an empty box".into());
    }
    titles::is_placeholder(&task.title).then(|| "a placeholder".into())
}

/// Returns why an unfinished box is not work, judging by its section or else by [`as_written`].
/// Once it is closed, the same box is still evidence.
fn not_now(task: &Task, scope: &Scope, syntax: &Syntax) -> Option<String> {
    if let Some(phrase) = &scope.skipped_by {
        return Some(format!(
            "in a section that `skip_sections` names (\"{phrase}\")"
        ));
    }
    if !syntax.sections.is_empty() && !scope.is_chosen {
        return Some("in no section that `sections` names".into());
    }
    match &scope.role {
        Some((Role::Deferred, name)) => Some(format!("put off until later, under \"{name}\"")),
        Some((Role::Finished, name)) => Some(format!("listed as finished under \"{name}\"")),
        Some((Role::ForPerson, name)) => Some(format!("for a person, under \"{name}\"")),
        _ => task.not_work.clone(),
    }
}

/// Returns why the boxes under `parent` are not work, if that follows from the parent's status.
fn below(parent: &Task) -> Option<String> {
    match parent.status {
        Status::Done => Some(format!("under a finished task (line {})", parent.line)),
        Status::Moved => Some(format!(
            "under a task that has moved (line {})",
            parent.line
        )),
        _ => None,
    }
}
