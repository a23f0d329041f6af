//! Finds the boxes that only summarise another section, or describe the plan. Dispatching one would
//! do that section's work twice.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{
    markdown::{
        syntax::inline::{is_one_of, plain},
        tasks::{
            layout::ListLayout,
            stages::{self, Stage, StageKind},
        },
    },
    model::{Task, text::excerpt},
};

const OVERVIEWS: &[&str] = &["overview", "summary", "contents", "개요", "요약", "목차"];
const BACKGROUNDS: &[&str] = &["context", "background", "배경"];
/// A file may have a "Task 1" in each phase. A bound on how many are compared keeps time linear.
const MOST_NAMESAKES: usize = 16;

/// A numbered heading that has work.
struct StageHeading<'a> {
    text: &'a str,
    /// The headings above it.
    above: &'a [String],
    /// The line of its first task.
    line: u32,
}

type StageHeadings<'a> = HashMap<Stage, Vec<StageHeading<'a>>>;

/// A section that a box above it may summarise.
#[derive(Clone, Copy)]
struct LaterSection {
    /// The index of its first unfinished task, or of its first task if all are finished.
    first_task: usize,
    /// The position of its heading among that task's headings.
    depth: usize,
}

/// The sections below some point in the file, by the text of their headings.
type Headings<'a> = HashMap<&'a str, LaterSection>;

/// Fills in `not_work` for each unfinished, outermost task that names a section with tasks of its
/// own, or that stands in the introduction of a plan.
pub fn set_aside(layout: &ListLayout, tasks: &mut [Arc<Task>]) {
    let mut found = find(tasks);
    found.extend(find_by_stage(layout, tasks));
    for (index, reason) in found {
        Arc::make_mut(&mut tasks[index])
            .not_work
            .get_or_insert(reason);
    }
}

/// Finds the boxes that repeat a numbered heading, above or below it, and the remarks of a plan
/// whose work is under such headings.
fn find_by_stage(layout: &ListLayout, tasks: &[Arc<Task>]) -> Vec<(usize, String)> {
    let headings = stage_headings(layout, tasks);
    if headings.is_empty() {
        return Vec::new();
    }
    let reason_of = |(index, task): (usize, &Arc<Task>)| {
        if !task.is_to_be_done() || task.parent.is_some() || layout.boxes[index].is_one_job() {
            return None;
        }
        let reason = repeated_stage(task, &headings).or_else(|| remark(task))?;
        Some((index, reason))
    };
    tasks.iter().enumerate().filter_map(reason_of).collect()
}

fn stage_headings<'a>(layout: &ListLayout, tasks: &'a [Arc<Task>]) -> StageHeadings<'a> {
    let mut headings = StageHeadings::default();
    let mut add = |text: &'a str, above: &'a [String], line| {
        if let Some(stage) = stages::named(text) {
            let known = headings.entry(stage).or_default();
            if known.len() < MOST_NAMESAKES && known.iter().all(|it| it.text != text) {
                known.push(StageHeading { text, above, line });
            }
        }
    };
    let mut previous_section = None;
    for (task, checkbox) in tasks.iter().zip(layout.boxes) {
        if task.not_work.is_some() {
            continue;
        }
        if checkbox.is_one_job() {
            add(&task.title, &task.section, task.line);
        }
        if previous_section.replace(&task.section) != Some(&task.section) {
            for (depth, heading) in task.section.iter().enumerate() {
                add(heading, &task.section[..depth], task.line);
            }
        }
    }
    headings
}

/// Says so if the task has the number of a heading, and either its words or a place beside it.
fn repeated_stage(task: &Task, headings: &StageHeadings) -> Option<String> {
    // "Phase 1 kickoff" is a task of its own.
    let (stage, _) = stages::split(&task.title).filter(|(_, rest)| {
        bare(rest).is_empty() || rest.contains('*') || stages::is_set_off(rest)
    })?;
    let first_word = |text: &str| {
        let words = plain(stages::split(text)?.1);
        words.split_whitespace().next().map(String::from)
    };
    let own_word = first_word(&task.title);
    let heading = headings.get(&stage)?.iter().find(|heading| {
        let is_beside = task.section.starts_with(heading.above) && stage.kind != StageKind::Step
            || task.section.iter().any(|it| is_overview(it));
        let is_alike = own_word.is_none() || own_word == first_word(heading.text);
        (is_beside || is_alike) && task.section.iter().all(|it| it != heading.text)
    })?;
    Some(summary_of(heading.text, heading.line))
}

/// Says so if the task is under a heading such as "Overview", and in no stage.
fn remark(task: &Task) -> Option<String> {
    let is_in_stage = task.section.iter().any(|it| stages::named(it).is_some());
    let is_introduction = |heading: &&String| {
        let name = plain(heading.split('(').next().unwrap_or(heading));
        let name = name.trim_start_matches(|c: char| !c.is_alphabetic());
        is_one_of(name, OVERVIEWS) || is_one_of(name, BACKGROUNDS)
    };
    let heading = task.section.last().filter(is_introduction)?;
    (!is_in_stage && !task.id_is_written).then(|| {
        format!(
            "a remark under \"{}\", in a plan of numbered stages",
            excerpt(heading, 60)
        )
    })
}

fn summary_of(heading: &str, line: u32) -> String {
    let heading = excerpt(heading, 60);
    format!("a summary of \"{heading}\", which lists the work (line {line})")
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
            let name = bare(heading);
            let known_has_work = later
                .get(name)
                .is_some_and(|known| is_open(known.first_task));
            if !name.is_empty() && (is_open(first_task) || !known_has_work) {
                later.insert(name, LaterSection { first_task, depth });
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
        Some(summary_of(&section[depth], *line))
    };
    let by_title = reason_for(bare(&task.title));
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

/// The text without the markup and emoji around it.
fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_alphanumeric())
}
