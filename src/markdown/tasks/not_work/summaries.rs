//! Boxes that only sum up a later section. Dispatching one would do that section's work twice.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{
    markdown::syntax::inline::{is_one_of, plain},
    model::{Task, text::excerpt},
};

const STAGES: &[&str] = &["phase", "stage", "milestone", "sprint", "task", "마일스톤"];
const OVERVIEWS: &[&str] = &["overview", "summary", "contents", "개요", "요약", "목차"];

/// For each name of a heading, the first task under such a heading, unfinished if any is, and the heading's depth.
type Headings<'a> = HashMap<&'a str, (usize, usize)>;

/// Fills in `not_work` for each unfinished, outermost task that names a later section with tasks of its own.
pub fn set_aside(tasks: &mut [Arc<Task>]) {
    for (index, reason) in find(tasks) {
        Arc::make_mut(&mut tasks[index]).not_work = Some(reason);
    }
}

fn find(tasks: &[Arc<Task>]) -> Vec<(usize, String)> {
    let (mut later, mut found, mut end) = (Headings::default(), Vec::new(), tasks.len());
    for neighbours in tasks
        .chunk_by(|one, next| Arc::ptr_eq(&one.section, &next.section))
        .rev()
    {
        let (start, section) = (end - neighbours.len(), &neighbours[0].section);
        let work = (start..end).filter(|&index| tasks[index].not_work.is_none());
        end = start;
        let is_open = |index: usize| !tasks[index].status.is_closed();
        let Some(first) = work
            .clone()
            .find(|&index| is_open(index))
            .or(work.clone().next())
        else {
            continue;
        };
        if !later.is_empty() {
            let is_overview = section.iter().any(|heading| is_overview(heading));
            let candidates = work.filter(|&index| is_open(index) && tasks[index].parent.is_none());
            found.extend(
                candidates.filter_map(|at| {
                    Some((at, summed_up(&tasks[at], is_overview, &later, tasks)?))
                }),
            );
        }
        for (depth, heading) in section.iter().enumerate() {
            for name in names(heading) {
                if is_open(first) || later.get(name).is_none_or(|&(known, _)| !is_open(known)) {
                    later.insert(name, (first, depth));
                }
            }
        }
    }
    found
}

fn summed_up(
    task: &Task,
    is_overview: bool,
    later: &Headings,
    tasks: &[Arc<Task>],
) -> Option<String> {
    // Only in an overview is a mention enough, and only while the section has work left that may be the same.
    let has_work_left = |name: &&str| {
        later
            .get(name)
            .is_some_and(|&(first, _)| !tasks[first].status.is_closed())
    };
    let spans = is_overview.then(|| task.title.split(['`', '[', ']']).skip(1).step_by(2));
    names(&task.title)
        .chain(spans.into_iter().flatten().map(bare).filter(has_work_left))
        .find_map(|name| {
            let &(first, depth) = later.get(name)?;
            let Task { section, line, .. } = &*tasks[first];
            // "Tests" under one feature does not sum up the "Tests" of another, and no task sums up its own section.
            let is_in_reach = task.section.starts_with(&section[..depth]) || is_overview;
            (is_in_reach && !task.section.starts_with(&section[..=depth])).then(|| {
                format!(
                    "a summary of \"{}\", which lists the work (line {line})",
                    excerpt(&section[depth], 60)
                )
            })
        })
}

fn is_overview(heading: &str) -> bool {
    plain(heading)
        .rsplit(' ')
        .next()
        .is_some_and(|last| is_one_of(last, OVERVIEWS))
}

/// The whole of a heading or title, and the stage that it starts with, such as "Phase 2" or "2단계".
fn names(text: &str) -> impl Iterator<Item = &str> {
    let text = bare(text);
    let head = text
        .split([':', '—', '–', '-', '(', '*', ']'])
        .next()
        .unwrap_or(text)
        .trim_end();
    let number = match head.split_once(' ') {
        Some((word, number)) => Some(number).filter(|_| is_one_of(word, STAGES)),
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
