//! Which boxes are not work, and why.

use super::{
    Syntax,
    inline::{has_word, is_one_of, without_code},
    markers,
    roles::{self, Role},
    scope::Scope,
};
use crate::model::{Status, Task, text::excerpt};

/// How a box belongs to another task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Criterion,
    Step,
}

pub const LEGEND: &str = "part of the legend";

pub fn part_of(part: Part, owner: &Task) -> String {
    let name = if owner.id_is_written {
        owner.id.clone()
    } else {
        format!("\"{}\"", excerpt(&owner.title[..owner.title.floor_char_boundary(200)], 40))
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
        Some((Role::Legend, _)) if !task.id_is_written && markers::explained(&task.title).is_some() => {
            Some(LEGEND.into())
        }
        _ if task.title.is_empty() && task.notes.is_empty() && !task.id_is_written => Some("an empty box".into()),
        _ => is_placeholder(&task.title).then(|| "a placeholder".into()),
    }
}

fn is_placeholder(title: &str) -> bool {
    let is_one_blank = [('[', ']'), ('{', '}'), ('<', '>')].into_iter().any(|(open, close)| {
        let inside = title.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
        inside.is_some_and(|inside| !inside.contains([open, close]))
    });
    is_one_blank || is_one_of(title, &["...", "…", "tbd", "none", "(none)", "n/a", "없음", "(없음)"])
}

/// Why an unfinished box is not work, by its place and its own words. The same box, once closed, is still evidence.
pub fn not_now(task: &Task, scope: &Scope, syntax: &Syntax) -> Option<String> {
    if let Some(phrase) = &scope.skipped_by {
        return Some(format!("in a section that `skip_sections` names (\"{phrase}\")"));
    }
    if !syntax.sections.is_empty() && !scope.is_chosen {
        return Some("in no section that `sections` names".into());
    }
    match &scope.role {
        Some((Role::Shelved, name)) => Some(format!("set aside under \"{name}\"")),
        Some((Role::Finished, name)) => Some(format!("listed as finished under \"{name}\"")),
        Some((Role::Personal, name)) => Some(format!("for a person, under \"{name}\"")),
        _ if is_manual_check(&task.title) => Some("a check that a person must make".into()),
        _ => tag(&task.title, Role::Shelved).map(|tag| format!("marked \"{tag}\"")),
    }
}

fn is_manual_check(title: &str) -> bool {
    let title = title.trim_start_matches('*');
    let starts = [
        "Manually test",
        "Manually verify",
        "Manually check",
        "Manually confirm",
        "Manually validate",
        "Manual test",
        "Manual verification",
        "Manual QA",
        "수동 테스트",
        "수동 검증",
        "수동 확인",
    ];
    starts.iter().any(|start| title.starts_with(start)) || has_word(title, "User Manual Verification")
}

/// An aside in the title, such as "(deferred)" or "**blocked**", that gives the task this role.
pub fn tag(title: &str, role: Role) -> Option<String> {
    memchr::memchr3(b'(', b'[', b'*', title.as_bytes())?;
    let title = without_code(title);
    [("(", ")"), ("[", "]"), ("**", "**")].into_iter().find_map(|(open, close)| {
        let asides = title.split(open).skip(1).step_by(if open == close { 2 } else { 1 });
        let asides = asides.filter_map(|rest| if open == close { Some(rest) } else { Some(rest.split_once(close)?.0) });
        let mut heads = asides.filter_map(|aside| aside.split([':', ',', '—']).next()).filter(|head| head.len() < 16);
        heads.find(|head| roles::is_tag(head, role)).map(|head| head.trim().to_owned())
    })
}

/// Why the boxes under `parent` are not work, if that follows from the parent itself.
pub fn below(parent: &Task) -> Option<String> {
    match parent.status {
        Status::Done => Some(format!("under a finished task (line {})", parent.line)),
        Status::Moved => Some(format!("under a task that has moved (line {})", parent.line)),
        _ => None,
    }
}
