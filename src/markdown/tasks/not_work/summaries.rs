//! Finds the boxes that only summarise a later section. Dispatching one would do that section's
//! work twice.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{
    markdown::syntax::inline::{is_one_of, plain},
    model::{Task, text::excerpt},
};

const STAGES: &[&str] = &["phase", "stage", "milestone", "sprint", "task", "마일스톤"];
const OVERVIEWS: &[&str] = &["overview", "summary", "contents", "개요", "요약", "목차"];

/// A section that a box above it may summarise.
#[derive(Clone, Copy)]
struct LaterSection {
    /// The index of its first unfinished task, or of its first task if all are finished.
    first_task: usize,
    /// The position of its heading among that task's headings.
    depth: usize,
}

/// The sections below some point in the file, by each name of their headings.
type Headings<'a> = HashMap<&'a str, LaterSection>;

/// Fills in `not_work` for each unfinished, outermost task that names a later section with tasks of
/// its own.
pub fn set_aside(tasks: &mut [Arc<Task>]) {
    for (index, reason) in find(tasks) {
        Arc::make_mut(&mut tasks[index]).not_work = Some(reason);
    }
}

/// Returns the index of each summary, with the reason. The file is walked from its end, so that the
/// later sections are known when a box is reached.
fn find(tasks: &[Arc<Task>]) -> Vec<(usize, String)> {
    let is_open = |index: usize| !tasks[index].status.is_closed();
    let mut later = Headings::default();
    let mut found = Vec::new();
    let mut end = tasks.len();
    let groups = tasks.chunk_by(|one, next| Arc::ptr_eq(&one.section, &next.section));
    for group in groups.rev() {
        let start = end - group.len();
        let section = &group[0].section;
        let work = (start..end).filter(|&index| tasks[index].not_work.is_none());
        end = start;
        let first_open = work.clone().find(|&index| is_open(index));
        let Some(first_task) = first_open.or(work.clone().next()) else {
            continue;
        };
        if !later.is_empty() {
            let is_overview = section.iter().any(|heading| is_overview(heading));
            let candidates = work.filter(|&index| is_open(index) && tasks[index].parent.is_none());
            for index in candidates {
                if let Some(reason) = summary_reason(&tasks[index], is_overview, &later, tasks) {
                    found.push((index, reason));
                }
            }
        }
        for (depth, heading) in section.iter().enumerate() {
            for name in names(heading) {
                let known_has_work = later
                    .get(name)
                    .is_some_and(|known| is_open(known.first_task));
                if is_open(first_task) || !known_has_work {
                    later.insert(name, LaterSection { first_task, depth });
                }
            }
        }
    }
    found
}

/// Returns the reason to set `task` aside, if it summarises one of the `later` sections.
fn summary_reason(
    task: &Task,
    is_overview: bool,
    later: &Headings,
    tasks: &[Arc<Task>],
) -> Option<String> {
    let reason_for = |name: &str| {
        let LaterSection { first_task, depth } = *later.get(name)?;
        let Task { section, line, .. } = &*tasks[first_task];
        // "Tests" under one feature does not summarise the "Tests" of another feature.
        let is_in_reach = task.section.starts_with(&section[..depth]) || is_overview;
        let is_own_section = task.section.starts_with(&section[..=depth]);
        if !is_in_reach || is_own_section {
            return None;
        }
        let heading = excerpt(&section[depth], 60);
        Some(format!(
            "a summary of \"{heading}\", which lists the work (line {line})"
        ))
    };
    let by_title = names(&task.title).find_map(reason_for);
    if by_title.is_some() || !is_overview {
        return by_title;
    }

    // In an overview, it is enough to mention the section in code or brackets, as long as the
    // section has work left that may be the same.
    let has_work_left = |name: &&str| {
        later
            .get(name)
            .is_some_and(|section| !tasks[section.first_task].status.is_closed())
    };
    let mentions = task.title.split(['`', '[', ']']).skip(1).step_by(2);
    mentions
        .map(bare)
        .filter(has_work_left)
        .find_map(reason_for)
}

fn is_overview(heading: &str) -> bool {
    plain(heading)
        .rsplit(' ')
        .next()
        .is_some_and(|last| is_one_of(last, OVERVIEWS))
}

/// Returns the names of a heading or title: its whole text, and the stage that it starts with, such
/// as "Phase 2" or "2단계".
fn names(text: &str) -> impl Iterator<Item = &str> {
    let text = bare(text);
    let head = text
        .split([':', '—', '–', '-', '(', '*', ']'])
        .next()
        .unwrap_or(text)
        .trim_end();
    let number = match head.split_once(' ') {
        Some((word, number)) => is_one_of(word, STAGES).then_some(number),
        None => head.strip_suffix("단계"),
    };
    let is_stage = number.is_some_and(|number| {
        number
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.')
    });
    [text]
        .into_iter()
        .chain(is_stage.then_some(head))
        .filter(|name| !name.is_empty())
}

/// The text without the markup and emoji around it.
fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_alphanumeric())
}
