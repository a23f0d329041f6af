//! Makes records of what a task file says besides its tasks. People write decisions there too.

use std::sync::Arc;

use super::{entries::EntrySource, sections::sections};
use crate::{
    markdown::{
        syntax::{
            inline::plain,
            line::{Line, LineKind},
        },
        tasks::{headings::Role, outline::Outline},
    },
    model::{Record, RecordKind, Status, Task},
};

/// A record for each paragraph, plain bullet and table row that belongs to no task, each open box
/// in a section such as "Out of scope", each question for a person that has lines under it, and
/// each heading that has nothing under it.
pub fn read(
    file: &Arc<str>,
    lines: &[Line],
    outline: &Outline,
    tasks: &[Arc<Task>],
) -> Vec<Record> {
    let is_note = |index: usize| {
        let task = &tasks[index];
        if task.status.is_closed() {
            return false;
        }
        match outline.placements[index].scope.role {
            Some((Role::Deferred, _)) => true,
            // No judge is asked about a question for a person, and the lines under it are often the
            // answer.
            Some((Role::ForPerson, _)) => !task.notes.is_empty(),
            _ => {
                task.status == Status::Waiting && task.our_note.is_none() && !task.notes.is_empty()
            }
        }
    };
    // A label that names the project of the tasks below it is shown with each of them.
    let is_a_section = |line: usize| {
        let next = tasks.get(tasks.partition_point(|task| task.line as usize <= line));
        next.is_some_and(|task| {
            task.section
                .iter()
                .any(|heading| plain(heading) == plain(lines[line].words()))
        })
    };
    let is_taken = |line: usize| match outline.box_of_line[line] {
        Some(task) => !is_note(task),
        None => lines[line].kind == LineKind::Text && is_a_section(line),
    };

    let source = EntrySource {
        file,
        lines,
        kind: RecordKind::Note,
    };
    let sections = sections(lines);
    let mut notes = Vec::new();
    for section in &sections {
        notes.extend(source.entries(section, is_taken));
    }
    notes.extend(source.lone_headings(&sections, is_taken));
    for note in &mut notes {
        let line = note.line as usize - 1;
        let is_in_private_task =
            outline.box_of_line[line].is_some_and(|task| tasks[task].attributes.private);
        note.private |= is_in_private_task || outline.is_private(line);
        // The links of a task that has been set aside are set aside with it.
        if outline.box_of_line[line].is_some() {
            note.supersedes.clear();
            note.closes.clear();
        }
    }
    notes
}
