//! Reports what could not be read in a task file, so that no task is ignored in silence.

use std::{cell::OnceCell, collections::BTreeMap, ops::Range, sync::Arc};

use foldhash::HashSet;

use super::{
    forms::tables,
    headings,
    layout::ListLayout,
    stages::{self, StageKind},
};
use crate::{
    markdown::syntax::{
        checkbox::{self, Marker},
        ids,
        line::{Line, LineKind, line_number},
    },
    model::{
        Diagnostic, Status, Task,
        text::{counted, excerpt, harmless},
    },
};

const TABLE: &str = "the rows of this table are not read as tasks; it needs a column named Task \
    or Title, and a column named Status with words such as To Do and Done";
const BULLETS: &str =
    "these bullets have no boxes, so they are not read as tasks; start each with `- [ ] `";
const NO_TASKS: &str = "no task was found in this file; write each as `- [ ] text`, as a table row \
    with a status, or as a heading with a status";
const INDENTED: &str =
    "this box is indented so far that Markdown reads it as code; indent it less to make it a task";
const HTML: &str =
    "this box is inside an HTML block; put a blank line above its list to make it a task";
const MALFORMED: &str = "this looks like a task but has no proper checkbox; start it with `- [ ] `";
const HEADING: &str = "this heading has no boxes and no clear status, so it is not read as a task; write it as `## [ ] text`";
const COLOURED: &str = "terminal colour codes hide this box, so it is not read; remove them";
const UNCLOSED: &str =
    "this code fence or comment is never closed, so the boxes after it are not read; close it";

/// Returns the file's diagnostics, in line order.
pub fn find(
    layout: &ListLayout,
    tasks: &[Arc<Task>],
    unread_headings: &[usize],
) -> Vec<Diagnostic> {
    let mut diagnostics = unclear_markers(layout, tasks);
    diagnostics.extend(unread_lines(layout, tasks, unread_headings));
    // A list with nothing but headings is new or has been emptied.
    let has_text = || {
        layout
            .lines
            .iter()
            .any(|line| line.kind == LineKind::Text || line.is_code())
    };
    if tasks.is_empty() && diagnostics.is_empty() && has_text() {
        diagnostics.push(Diagnostic::about(layout.file, NO_TASKS));
    }
    for task in tasks {
        if task.status.is_open()
            && task.not_work.is_none()
            && let Some(problem) = &task.attributes.unreadable
        {
            diagnostics.push(Diagnostic::at(layout.file, task.line, problem));
        }
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.line);
    diagnostics
}

/// Where a problem first occurs, and how often it does.
struct Occurrences {
    first_line: u32,
    count: usize,
}

impl Occurrences {
    fn starting_at(first_line: u32) -> Self {
        Self {
            first_line,
            count: 0,
        }
    }
}

/// Returns one diagnostic for each marker or status word whose meaning is unknown.
fn unclear_markers(layout: &ListLayout, tasks: &[Arc<Task>]) -> Vec<Diagnostic> {
    let mut unclear = BTreeMap::new();
    for (checkbox, task) in layout.boxes.iter().zip(tasks) {
        if task.status != Status::Unclear || checkbox.ranges.kind == Marker::Steps {
            continue;
        }
        let line = &layout.lines[checkbox.line];
        let bytes = &checkbox.ranges.marker;
        let written = excerpt(
            &line.raw[bytes.start - line.offset..bytes.end - line.offset],
            40,
        );
        unclear
            .entry((written, checkbox.character().is_some()))
            .or_insert(Occurrences::starting_at(task.line))
            .count += 1;
    }
    let mut diagnostics = Vec::new();
    for ((written, is_box), Occurrences { first_line, count }) in unclear {
        let (shown, advice) = if is_box {
            let example =
                format!("markers = {{ \"{written}\" = \"cancelled\" }} or \"in_progress\"");
            (
                format!("[{written}]"),
                format!("add a legend, or set `markers` under [files], as in {example}"),
            )
        } else {
            let example = format!("statuses = {{ \"{written}\" = \"open\" }} or \"done\"");
            (
                written,
                format!("set `statuses` under [files], as in {example}"),
            )
        };
        let message = format!(
            "can't tell what `{shown}` means here ({}), so it is neither work nor evidence; {advice}",
            counted(count, "task")
        );
        diagnostics.push(Diagnostic::at(layout.file, first_line, message));
    }
    diagnostics
}

/// Returns one diagnostic for each way in which lines look like tasks without being read as tasks.
fn unread_lines(
    layout: &ListLayout,
    tasks: &[Arc<Task>],
    unread_headings: &[usize],
) -> Vec<Diagnostic> {
    let ListLayout { lines, outline, .. } = layout;
    let is_box = |line: usize| layout.box_on(line).is_some();
    let is_criterion = |line: usize| {
        outline.box_of_line[line]
            .is_some_and(|enclosing_box| outline.placements[enclosing_box].scope.is_criteria())
    };
    let is_task = |line| is_box(line) && !is_criterion(line);
    // A heading in a task's notes, or one that gives the details of a row, is not a task itself.
    let ids = OnceCell::<HashSet<&str>>::new();
    let is_details = |line: usize| {
        let ids = || ids.get_or_init(|| tasks.iter().map(|task| task.id.as_str()).collect());
        matches!(lines[line].kind, LineKind::Heading(_))
            && (outline.box_of_line[line].is_some_and(|it| layout.boxes[it].is_one_job())
                || ids::unmistakable(lines[line].words()).is_some_and(|id| ids().contains(id)))
    };
    let is_unread_table = |rows: &Range<usize>| {
        outline.box_of_line[rows.start - 1].is_none()
            && tables::is_unread_work(lines, rows, &layout.syntax.statuses)
    };
    let unread_tables = tables::tables(lines).into_iter().filter(is_unread_table);
    let problems = (0..lines.len())
        .filter(|&index| !is_box(index) && !is_details(index))
        .filter_map(|index| {
            let is_unread_heading = unread_headings.binary_search(&index).is_ok();
            let problem = why_unread(lines, index, is_task);
            Some((problem.or(is_unread_heading.then_some(HEADING))?, index))
        })
        .chain(unread_tables.map(|rows| (TABLE, rows.start - 2)))
        .chain(unclosed(lines).map(|index| (UNCLOSED, index)));

    let mut found: Vec<(&str, Occurrences)> = Vec::new();
    for (message, index) in problems {
        match found.iter_mut().find(|(known, _)| *known == message) {
            Some((_, occurrences)) => occurrences.count += 1,
            None => found.push((
                message,
                Occurrences {
                    first_line: line_number(index),
                    count: 1,
                },
            )),
        }
    }
    let mut diagnostics = Vec::new();
    for (message, Occurrences { first_line, count }) in found {
        let message = if count == 1 {
            message.to_owned()
        } else {
            format!("{message} (also on {})", counted(count - 1, "later line"))
        };
        diagnostics.push(Diagnostic::at(layout.file, first_line, message));
    }
    diagnostics
}

/// Returns the message for the line at `index`, which has no box, if it looks like a task.
fn why_unread(
    lines: &[Line],
    index: usize,
    is_task: impl Fn(usize) -> bool,
) -> Option<&'static str> {
    let line = &lines[index];
    match line.kind {
        LineKind::Indented => starts_with_box(line).then_some(INDENTED),
        LineKind::Html => starts_with_box(line).then_some(HTML),
        LineKind::Heading(level) => {
            let is_inside = |&below: &usize| !matches!(lines[below].kind, LineKind::Heading(next) if next <= level);
            let under = || (index + 1..lines.len()).take_while(is_inside);
            let is_bullet =
                |below: usize| lines[below].kind == LineKind::Text && lines[below].bullet.is_some();
            let problem = if names_task(line) {
                HEADING
            } else if headings::names_a_list(line.words()) && under().any(is_bullet) {
                BULLETS
            } else {
                return None;
            };
            (!under().any(&is_task)).then_some(problem)
        }
        LineKind::Text if is_coloured_box(line) => Some(COLOURED),
        LineKind::Text if is_lone_row(lines, index) => Some(TABLE),
        LineKind::Text => is_malformed(line).then_some(MALFORMED),
        _ => None,
    }
}

fn starts_with_box(line: &Line) -> bool {
    checkbox::split(line.content)
        .is_some_and(|(marker, _)| !marker.is_alphabetic() || marker == 'x')
}

/// Whether the line starts like a table with an empty box in it, but has no header.
fn is_lone_row(lines: &[Line], index: usize) -> bool {
    let is_row = |line: &Line| line.content.starts_with('|');
    is_row(&lines[index])
        && lines[index].content.contains("| [ ]")
        && !lines[..index].last().is_some_and(is_row)
}

fn is_coloured_box(line: &Line) -> bool {
    let is_bullet = |c: char| c.is_whitespace() || c.is_ascii_digit() || "-*+.)>".contains(c);
    line.content.contains('\x1b')
        && checkbox::split(harmless(line.content).trim_start_matches(is_bullet)).is_some()
}

fn is_malformed(line: &Line) -> bool {
    let text = line.content.trim_start_matches(|c: char| {
        c.is_whitespace() || "-*+•·–—~\\\u{200b}\u{feff}".contains(c)
    });
    [
        "[ ]", "[ \\]", "[] ", "[  ]", "[ x]", "[x ]", "［", "☐", "⬜", "□", "TODO ",
    ]
    .iter()
    .any(|start| text.starts_with(start))
}

/// Whether a heading has an id or a mark as a task does.
fn names_task(heading: &Line) -> bool {
    let text = heading.words();
    let has_id = ids::unmistakable(text).is_some_and(|id| id != text);
    let is_marked = ["TODO ", "TODO: ", "☐", "⬜"]
        .iter()
        .any(|mark| text.starts_with(mark));
    has_id
        || stages::named(text).is_some_and(|stage| stage.kind == StageKind::Task)
        || is_marked && heading.kind != LineKind::Heading(1)
}

/// Returns the first line of a fence or comment that runs to the end of the file and hides a box.
fn unclosed(lines: &[Line]) -> Option<usize> {
    let last = lines.iter().rfind(|line| line.kind != LineKind::Blank)?;
    let is_closed = match last.kind {
        LineKind::Fenced => last.content.starts_with("```") || last.content.starts_with("~~~"),
        LineKind::Comment => last.raw.contains("-->") || last.raw.contains("%%"),
        _ => true,
    };
    let start = lines
        .iter()
        .rposition(|line| ![last.kind, LineKind::Blank].contains(&line.kind))
        .map_or(0, |at| at + 1);
    let start = start
        + lines[start..]
            .iter()
            .take_while(|line| line.kind == LineKind::Blank)
            .count();
    (!is_closed && lines[start..].iter().any(starts_with_box)).then_some(start)
}
