//! Names the lines that look like tasks but are not read as tasks, so that none is ignored in silence.

use std::sync::Arc;

use crate::{
    markdown::syntax::{
        checkbox,
        document::{Kind, Line, line_number},
        ids,
        inline::{is_one_of, plain},
    },
    model::{
        Diagnostic,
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

/// One diagnostic for each kind of stray line, at its first occurrence. `is_read` tells the lines that are boxes.
pub fn find(
    file: &Arc<str>,
    lines: &[Line],
    is_read: impl Fn(usize) -> bool,
    is_criterion: impl Fn(usize) -> bool,
) -> Vec<Diagnostic> {
    let mut found: Vec<(&str, usize, usize)> = Vec::new();
    let is_task = |index| is_read(index) && !is_criterion(index);
    let strays = (0..lines.len())
        .filter(|&index| !is_read(index))
        .filter_map(|index| Some((stray(lines, index, is_task)?, index)));
    for (message, index) in strays.chain(unclosed(lines).map(|index| (UNCLOSED, index))) {
        match found.iter_mut().find(|(known, ..)| *known == message) {
            Some((.., more)) => *more += 1,
            None => found.push((message, index, 0)),
        }
    }
    let diagnostics = found.into_iter().map(|(message, index, more)| {
        let others = if more == 0 {
            String::new()
        } else {
            format!(" (also on {})", counted(more, "later line"))
        };
        Diagnostic::at(file, line_number(index), format!("{message}{others}"))
    });
    diagnostics.collect()
}

fn stray(lines: &[Line], index: usize, is_task: impl Fn(usize) -> bool) -> Option<&'static str> {
    let line = &lines[index];
    match line.kind {
        Kind::Indented => starts_with_box(line).then_some(INDENTED),
        Kind::Html => starts_with_box(line).then_some(HTML),
        Kind::Heading(level) => {
            let is_inside =
                |&below: &usize| !matches!(lines[below].kind, Kind::Heading(next) if next <= level);
            (names_task(line) && !(index + 1..lines.len()).take_while(is_inside).any(is_task))
                .then_some(HEADING)
        }
        Kind::Text if is_coloured_box(line) => Some(COLOURED),
        Kind::Text if line.content.contains('|') => {
            is_task_row(line, lines.get(index + 1)).then_some(TABLE)
        }
        Kind::Text => is_malformed(line).then_some(MALFORMED),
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

/// A row with an empty box in a cell, or the header of a table of tasks and their statuses.
fn is_task_row(line: &Line, next: Option<&Line>) -> bool {
    let cells = || {
        line.content
            .split('|')
            .map(|cell| cell.trim().trim_start_matches("- "))
    };
    let has_column = |names: &[&str]| cells().any(|cell| is_one_of(&plain(cell), names));
    cells().any(|cell| {
        ["[ ]", "☐", "⬜"]
            .iter()
            .any(|empty| cell.starts_with(empty))
    }) || next.is_some_and(Line::is_table_rule)
        && has_column(&["status", "state", "done", "상태"])
        && has_column(&[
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
        ])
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
        || is_marked && heading.kind != Kind::Heading(1)
}

/// The start of a fence or comment that runs to the end of the file and swallows an open box.
fn unclosed(lines: &[Line]) -> Option<usize> {
    let last = lines.iter().rfind(|line| line.kind != Kind::Blank)?;
    let is_closed = match last.kind {
        Kind::Fenced => last.content.starts_with("```") || last.content.starts_with("~~~"),
        Kind::Comment => last.raw.contains("-->") || last.raw.contains("%%"),
        _ => true,
    };
    let start = lines
        .iter()
        .rposition(|line| ![last.kind, Kind::Blank].contains(&line.kind))
        .map_or(0, |at| at + 1);
    let start = start
        + lines[start..]
            .iter()
            .take_while(|line| line.kind == Kind::Blank)
            .count();
    (!is_closed && lines[start..].iter().any(starts_with_box)).then_some(start)
}
