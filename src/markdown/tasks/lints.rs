//! Reports what could not be read in a task file, so that no task is ignored in silence.

use std::{collections::BTreeMap, sync::Arc};

use super::layout::ListLayout;
use crate::{
    markdown::syntax::{
        checkbox, ids,
        inline::{is_one_of, plain},
        line::{Line, LineKind, line_number},
    },
    model::{
        Diagnostic, Status, Task,
        text::{counted, harmless},
    },
};

const TABLE: &str = "tasks in a table are not read; write each as a list item, `- [ ] text`";
const INDENTED: &str =
    "this box is indented so far that Markdown reads it as code; indent it less to make it a task";
const HTML: &str =
    "this box is inside an HTML block; put a blank line above its list to make it a task";
const MALFORMED: &str = "this looks like a task but has no proper checkbox; start it with `- [ ] `";
const HEADING: &str =
    "a task kept as a heading is not read without a box; write it as `## [ ] text`";
const COLOURED: &str = "terminal colour codes hide this box, so it is not read; remove them";
const UNCLOSED: &str =
    "this code fence or comment is never closed, so the boxes after it are not read; close it";

/// Returns the file's diagnostics, in line order.
pub fn find(layout: &ListLayout, tasks: &[Arc<Task>]) -> Vec<Diagnostic> {
    let mut diagnostics = unclear_markers(layout, tasks);
    diagnostics.extend(unread_lines(layout));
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

/// Returns one diagnostic for each marker whose meaning is unknown.
fn unclear_markers(layout: &ListLayout, tasks: &[Arc<Task>]) -> Vec<Diagnostic> {
    let mut unclear = BTreeMap::new();
    for (checkbox, task) in layout.boxes.iter().zip(tasks) {
        if task.status == Status::Unclear {
            unclear
                .entry(checkbox.marker)
                .or_insert(Occurrences::starting_at(task.line))
                .count += 1;
        }
    }
    let mut diagnostics = Vec::new();
    for (marker, Occurrences { first_line, count }) in unclear {
        let message = format!(
            "can't tell what `[{marker}]` means here ({}), so it is neither work nor evidence; \
             add a legend, or set `markers` under [files], as in \
             markers = {{ \"{marker}\" = \"cancelled\" }} or \"in_progress\"",
            counted(count, "task")
        );
        diagnostics.push(Diagnostic::at(layout.file, first_line, message));
    }
    diagnostics
}

/// Returns one diagnostic for each way in which lines look like tasks without being read as tasks.
fn unread_lines(layout: &ListLayout) -> Vec<Diagnostic> {
    let ListLayout { lines, outline, .. } = layout;
    let is_box = |line: usize| layout.box_on(line).is_some();
    let is_criterion = |line: usize| {
        outline.box_of_line[line]
            .is_some_and(|enclosing_box| outline.placements[enclosing_box].scope.is_criteria())
    };
    let is_task = |line| is_box(line) && !is_criterion(line);
    let problems = (0..lines.len())
        .filter(|&index| !is_box(index))
        .filter_map(|index| Some((why_unread(lines, index, is_task)?, index)))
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
            let has_tasks = || (index + 1..lines.len()).take_while(is_inside).any(&is_task);
            (names_task(line) && !has_tasks()).then_some(HEADING)
        }
        LineKind::Text if is_coloured_box(line) => Some(COLOURED),
        LineKind::Text if line.content.contains('|') => {
            is_task_row(line, lines.get(index + 1)).then_some(TABLE)
        }
        LineKind::Text => is_malformed(line).then_some(MALFORMED),
        _ => None,
    }
}

fn starts_with_box(line: &Line) -> bool {
    checkbox::split(line.content)
        .is_some_and(|(marker, _)| !marker.is_alphabetic() || marker == 'x')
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

const STATUS_COLUMNS: &[&str] = &["status", "state", "done", "상태"];
const TASK_COLUMNS: &[&str] = &[
    "task",
    "tasks",
    "todo",
    "item",
    "id",
    "title",
    "작업",
    "할 일",
    "태스크",
    "항목",
];

/// Whether the line is a table row with an empty box, or the header of a table of tasks and their
/// statuses.
fn is_task_row(line: &Line, next: Option<&Line>) -> bool {
    let cells = || {
        line.content
            .split('|')
            .map(|cell| cell.trim().trim_start_matches("- "))
    };
    let has_column = |names: &[&str]| cells().any(|cell| is_one_of(&plain(cell), names));
    let is_empty_box = |cell: &str| {
        ["[ ]", "☐", "⬜"]
            .iter()
            .any(|empty| cell.starts_with(empty))
    };
    let is_header = next.is_some_and(Line::is_table_rule);
    cells().any(is_empty_box) || is_header && has_column(STATUS_COLUMNS) && has_column(TASK_COLUMNS)
}

/// Whether a heading has an id or a mark as a task does.
fn names_task(heading: &Line) -> bool {
    let text = heading.words();
    let has_id = ids::unmistakable(text).is_some_and(|id| id != text);
    let mut numbers = ["Task ", "Story ", "작업 "]
        .into_iter()
        .filter_map(|word| text.strip_prefix(word));
    let is_marked = ["TODO ", "TODO: ", "☐", "⬜"]
        .iter()
        .any(|mark| text.starts_with(mark));
    has_id
        || numbers.any(|number| ids::split(number).is_some())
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
