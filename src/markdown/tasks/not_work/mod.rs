//! Which boxes are not work, and why.

pub mod conditions;
pub mod headings;
pub mod summaries;
pub mod titles;

use self::headings::Role;
use super::{markers, scope::Scope};
use crate::{
    markdown::Syntax,
    model::{Status, Task, text::excerpt},
};

/// How a box belongs to another task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Criterion,
    Step,
}

pub const LEGEND: &str = "part of the legend";
pub const CONDITION: &str =
    "a condition that other work must meet; to have it worked on, say what to do";

pub fn part_of(part: Part, owner: &Task) -> String {
    let name = if owner.id_is_written {
        owner.id.clone()
    } else {
        format!(
            "\"{}\"",
            excerpt(&owner.title[..owner.title.floor_char_boundary(200)], 40)
        )
    };
    match part {
        Part::Criterion => format!("an acceptance criterion of {name}"),
        Part::Step => format!("a step of {name}, which is done as a whole"),
    }
}

/// Why a box is neither work nor, once ticked, evidence.
pub fn never(task: &Task, scope: &Scope) -> Option<String> {
    match &scope.role {
        Some((Role::Criteria, name)) => Some(format!("a criterion under \"{name}\"")),
        Some((Role::Template, name)) => Some(format!("part of a template (\"{name}\")")),
        // Real tasks may follow a legend with no heading between.
        Some((Role::Legend, _))
            if !task.id_is_written && markers::explained(&task.title).is_some() =>
        {
            Some(LEGEND.into())
        }
        _ if task.title.is_empty() && task.notes.is_empty() && !task.id_is_written => {
            Some("an empty box".into())
        }
        _ => titles::is_placeholder(&task.title).then(|| "a placeholder".into()),
    }
}

/// Why an unfinished box is not work, by its own lines alone. An id or notes show that a condition is meant as a task.
pub fn as_written(task: &Task) -> Option<String> {
    if !task.id_is_written && task.notes.is_empty() && conditions::is_condition(&task.title) {
        return Some(CONDITION.into());
    }
    titles::not_now(&task.title)
}

/// Why an unfinished box is not work, by its place or else [`as_written`]. The same box, once closed, is still evidence.
pub fn not_now(task: &Task, scope: &Scope, syntax: &Syntax) -> Option<String> {
    if let Some(phrase) = &scope.skipped_by {
        return Some(format!(
            "in a section that `skip_sections` names (\"{phrase}\")"
        ));
    }
    if !syntax.sections.is_empty() && !scope.is_chosen {
        return Some("in no section that `sections` names".into());
    }
    match &scope.role {
        Some((Role::Shelved, name)) => Some(format!("set aside under \"{name}\"")),
        Some((Role::Finished, name)) => Some(format!("listed as finished under \"{name}\"")),
        Some((Role::Personal, name)) => Some(format!("for a person, under \"{name}\"")),
        _ => task.not_work.clone(),
    }
}

/// Why the boxes under `parent` are not work, if that follows from the parent itself.
pub fn below(parent: &Task) -> Option<String> {
    match parent.status {
        Status::Done => Some(format!("under a finished task (line {})", parent.line)),
        Status::Moved => Some(format!(
            "under a task that has moved (line {})",
            parent.line
        )),
        _ => None,
    }
}
