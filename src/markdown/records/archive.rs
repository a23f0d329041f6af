//! Reads an archive of finished work, such as `done.md`.

use std::sync::Arc;

use super::{entries::EntrySource, sections::sections};
use crate::{
    markdown::{
        Syntax,
        syntax::{
            document::{self, Kind},
            ids,
        },
        tasks::{self, TaskFile, outline::Outline},
    },
    model::{Diagnostic, Record, RecordKind, text::composed},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Archive {
    /// Its tasks are the closed boxes.
    pub list: TaskFile,
    /// Everything else that says something: plain bullets, table rows and paragraphs.
    pub entries: Vec<Record>,
}

/// Reads an archive. `text` is the file exactly as it is saved. Fails only past a limit.
pub fn parse_archive(file: &Arc<str>, text: &str, syntax: &Syntax) -> Result<Archive, Diagnostic> {
    let lines = document::read(file, text)?;
    let (
        mut list,
        Outline {
            holders,
            private_lines,
            ..
        },
    ) = tasks::read(file, &lines, syntax, &[])?;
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
        let is_taken = |line: usize| holders[line].is_some();
        // Work is filed under the day on which it was finished.
        for task in section
            .body
            .clone()
            .filter_map(|line| holders[line])
            .filter(|_| section.date.is_some())
        {
            let task = Arc::make_mut(&mut list.tasks[task]);
            task.closed = task
                .closed
                .max(section.date.filter(|&day| Some(day) >= task.opened));
        }
        let titled = section.heading.filter(|&heading| {
            !is_taken(heading) && ids::unmistakable(lines[heading].words()).is_some()
        });
        match titled {
            // A heading with an id is a finished task, and the text below it is its notes.
            Some(heading) => {
                let end = section
                    .body
                    .clone()
                    .find(|&line| is_taken(line))
                    .unwrap_or(section.body.end);
                let text = [
                    &*composed(lines[heading].words()),
                    &source.text(section.body.start..end),
                ]
                .join("\n");
                entries.extend(source.entry(section, heading..end, text.trim_end()));
            }
            None => entries.extend(source.entries(section, |line| {
                is_taken(line) || lines[line].kind == Kind::Html
            })),
        }
    }
    let is_read =
        |line: usize| holders[line].is_some() || ids::unmistakable(lines[line].words()).is_some();
    entries.extend(source.lone_headings(&sections, is_read));
    for entry in &mut entries {
        entry.private |= private_lines
            .binary_search(&(entry.line as usize - 1))
            .is_ok();
    }
    keep_closed(&mut list);
    // Rows and headings are entries here, so only the diagnostics about markers apply.
    list.diagnostics.retain(|diagnostic| {
        diagnostic
            .line
            .is_some_and(|line| holders[line as usize - 1].is_some())
    });
    Ok(Archive { list, entries })
}

fn keep_closed(list: &mut TaskFile) {
    // For each box, the new index of the nearest closed task at or above it.
    let mut nearest: Vec<Option<usize>> = Vec::with_capacity(list.tasks.len());
    for (mut task, place) in std::mem::take(&mut list.tasks)
        .into_iter()
        .zip(std::mem::take(&mut list.places))
    {
        let parent = task.parent.and_then(|parent| nearest[parent]);
        nearest.push(if task.status.is_closed() {
            Some(list.tasks.len())
        } else {
            parent
        });
        if task.status.is_closed() {
            Arc::make_mut(&mut task).parent = parent;
            list.tasks.push(task);
            list.places.push(place);
        }
    }
}
