//! Reads an archive of finished work, such as `done.md`.

use std::sync::Arc;

use super::{
    entries::EntrySource,
    sections::{Section, sections},
};
use crate::{
    markdown::{
        Syntax,
        syntax::{document, ids, line::LineKind},
        tasks::{self, Purpose, TaskFile},
    },
    model::{Diagnostic, Record, RecordKind, text::composed},
};

/// An archive as it was read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Archive {
    /// Its tasks are the closed boxes.
    pub list: TaskFile,
    /// Everything else that says something: plain bullets, table rows and paragraphs.
    pub entries: Vec<Record>,
}

/// Reads an archive. `text` is the file exactly as it is saved. Fails only if it exceeds a limit.
pub fn parse_archive(file: &Arc<str>, text: &str, syntax: &Syntax) -> Result<Archive, Diagnostic> {
    let lines = document::read(file, text)?;
    let (mut list, outline) = tasks::read(file, &lines, syntax, Purpose::Archive, &[])?;
    let box_of_line = &outline.box_of_line;
    // An archive is always read afresh, so its tasks can be changed without being copied.
    list.as_written = Vec::new();
    let source = EntrySource {
        file,
        lines: &lines,
        kind: RecordKind::Done,
    };
    let mut entries = Vec::new();
    let sections = sections(&lines);
    for section in &sections {
        set_closing_dates(&mut list, section, box_of_line);
        entries.extend(entries_of_section(&source, section, box_of_line));
    }
    let is_read = |line: usize| {
        box_of_line[line].is_some() || ids::unmistakable(lines[line].words()).is_some()
    };
    entries.extend(source.lone_headings(&sections, is_read));
    for entry in &mut entries {
        entry.private |= outline.is_private(entry.line as usize - 1);
    }
    keep_closed(&mut list);
    // Rows and headings are entries here, so only the diagnostics about markers apply.
    list.diagnostics.retain(|diagnostic| {
        diagnostic
            .line
            .is_some_and(|line| box_of_line[line as usize - 1].is_some())
    });
    Ok(Archive { list, entries })
}

/// Closes a section's tasks no earlier than the date in its heading, because work is filed under
/// the day on which it was finished.
fn set_closing_dates(list: &mut TaskFile, section: &Section, box_of_line: &[Option<usize>]) {
    if section.date.is_none() {
        return;
    }
    for &index in box_of_line[section.body.clone()].iter().flatten() {
        let task = Arc::make_mut(&mut list.tasks[index]);
        if section.date >= task.opened {
            task.closed = task.closed.max(section.date);
        }
    }
}

/// Makes records of the lines of a section that belong to no box.
fn entries_of_section(
    source: &EntrySource,
    section: &Section,
    box_of_line: &[Option<usize>],
) -> Vec<Record> {
    let lines = source.lines;
    let is_in_task = |line: usize| box_of_line[line].is_some();
    let heading_with_id = section.heading.filter(|&heading| {
        !is_in_task(heading) && ids::unmistakable(lines[heading].words()).is_some()
    });
    let Some(heading) = heading_with_id else {
        return source.entries(section, |line| {
            is_in_task(line) || lines[line].kind == LineKind::Html
        });
    };

    // A heading with an id is a finished task, and the text below it is its notes.
    let end = section
        .body
        .clone()
        .find(|&line| is_in_task(line))
        .unwrap_or(section.body.end);
    let title = composed(lines[heading].words());
    let text = format!("{title}\n{}", source.text(section.body.start..end));
    source.entry(section, heading..end, text.trim_end())
}

/// Drops the tasks that are not closed, and gives each of the others its nearest closed ancestor as
/// its parent.
fn keep_closed(list: &mut TaskFile) {
    // For each box, the new index of the nearest closed task at or above it.
    let mut nearest: Vec<Option<usize>> = Vec::with_capacity(list.tasks.len());
    let tasks = std::mem::take(&mut list.tasks);
    let box_ranges = std::mem::take(&mut list.box_ranges);
    for (mut task, ranges) in tasks.into_iter().zip(box_ranges) {
        let parent = task.parent.and_then(|parent| nearest[parent]);
        if task.status.is_closed() {
            nearest.push(Some(list.tasks.len()));
            Arc::make_mut(&mut task).parent = parent;
            list.tasks.push(task);
            list.box_ranges.push(ranges);
        } else {
            nearest.push(parent);
        }
    }
}
