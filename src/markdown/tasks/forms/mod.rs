//! Finds the tasks that are not written as boxes: files with a status in their front matter,
//! headings, and table rows. Each becomes a [`Checkbox`], so the rest of the reading is shared.

mod front_matter;
mod headings;
mod repeats;
pub mod status_words;
pub mod tables;

use std::ops::Range;

use self::status_words::Configured;
use crate::markdown::syntax::{checkbox::Checkbox, line::Line};

/// Adds those tasks to the file's `boxes`, in the order of their lines. Returns the lines of the
/// headings that stand among such tasks and could not be read as one.
pub fn add_to<'a>(
    boxes: &mut Vec<Checkbox<'a>>,
    lines: &[Line<'a>],
    statuses: &Configured,
) -> Vec<usize> {
    if let Some(whole_file) = front_matter::task(lines, boxes, statuses) {
        boxes.insert(0, whole_file);
        return Vec::new();
    }
    let rows = tables::rows(lines, statuses);
    let found = headings::find(lines, boxes, &rows, statuses);
    insert(boxes, found.tasks);
    let rows = repeats::without_repeats(rows, lines, boxes);
    let is_in_a_job = |row: &Checkbox| is_in_any(&found.jobs, row.line);
    insert(boxes, rows.into_iter().filter(|row| !is_in_a_job(row)));
    found.unread
}

/// Adds tasks, unless their line has one already.
fn insert<'a>(boxes: &mut Vec<Checkbox<'a>>, new: impl IntoIterator<Item = Checkbox<'a>>) {
    let count = boxes.len();
    boxes.extend(new);
    if boxes.len() > count {
        boxes.sort_by_key(|checkbox| checkbox.line);
        boxes.dedup_by_key(|checkbox| checkbox.line);
    }
}

/// The `ranges` must be in order and must not overlap.
fn is_in_any(ranges: &[Range<usize>], line: usize) -> bool {
    let next = ranges.partition_point(|range| range.end <= line);
    ranges.get(next).is_some_and(|range| range.contains(&line))
}

/// Returns those of the `boxes` that are on these lines.
fn within<'b, 'a>(boxes: &'b [Checkbox<'a>], lines: &Range<usize>) -> &'b [Checkbox<'a>] {
    let first_from = |line| boxes.partition_point(|checkbox| checkbox.line < line);
    &boxes[first_from(lines.start)..first_from(lines.end)]
}

/// Returns a field's value or a cell without the markup at its start.
fn value_start(text: &str) -> &str {
    text.trim_start_matches([' ', '\t', '*', '_', '`', '"', '\'', '['])
}

/// Returns the text after the colon, if the line is a `Status:` field.
fn status_field<'a>(line: &Line<'a>) -> Option<&'a str> {
    let (name, value) = line.content.split_once([':', '：'])?;
    let name = name.trim_matches(|c: char| !c.is_alphanumeric());
    tables::is_status_name(name).then(|| value_start(value))
}
