//! Makes records of what a task file says besides its tasks. People write decisions there too.

use std::sync::Arc;

use super::{
    document::{Kind, Line},
    entries::Source,
    inline::plain,
    outline::Outline,
    roles::Role,
    sections::{Section, sections},
};
use crate::model::{Record, RecordKind, Task};

/// A record for each paragraph, plain bullet and table row that belongs to no task, each open box in a section such
/// as "Out of scope", and each heading that has nothing under it.
pub fn read(file: &Arc<str>, lines: &[Line], outline: &Outline, tasks: &[Arc<Task>]) -> Vec<Record> {
    let is_shelved = |task: usize| {
        matches!(outline.placed[task].scope.role, Some((Role::Shelved, _))) && tasks[task].status.is_open()
    };
    // A label that names the project of the tasks below it is shown with each of them.
    let is_a_section = |line: usize| {
        let next = tasks.get(tasks.partition_point(|task| task.line as usize <= line));
        next.is_some_and(|task| task.section.iter().any(|heading| plain(heading) == plain(lines[line].words())))
    };
    let is_taken = |line: usize| match outline.holders[line] {
        Some(task) => !is_shelved(task),
        None => lines[line].kind == Kind::Text && is_a_section(line),
    };

    let source = Source { file, lines, kind: RecordKind::Note };
    let sections = sections(lines);
    let mut notes = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        notes.extend(source.entries(section, is_taken));
        let has_subsections = sections.get(index + 1).is_some_and(|next| next.level > section.level);
        if let Some(heading) = section.heading.filter(|&line| !has_subsections && !is_taken(line)) {
            notes.extend(lone_heading(&source, section, heading));
        }
    }
    for note in &mut notes {
        let line = note.line as usize - 1;
        let is_in_private_task = outline.holders[line].is_some_and(|task| tasks[task].words.private);
        note.private |= is_in_private_task || outline.private_lines.binary_search(&line).is_ok();
        // The links of a task that has been set aside are set aside with it.
        if outline.holders[line].is_some() {
            note.supersedes.clear();
            note.closes.clear();
        }
    }
    notes
}

/// "## We have left Heroku" says something. "## Today" is only a section that is empty for now.
fn lone_heading(source: &Source, section: &Section, heading: usize) -> Vec<Record> {
    const FEWEST_WORDS: usize = 3;
    let words = source.lines[heading].words();
    let is_empty = source.lines[section.body.clone()].iter().all(|line| matches!(line.kind, Kind::Blank | Kind::Rule));
    let is_a_sentence = super::subject_of(words).is_some_and(|subject| subject.split(' ').count() >= FEWEST_WORDS);
    if !is_empty || !is_a_sentence {
        return Vec::new();
    }
    source.entry(section, heading..heading + 1, &crate::model::text::composed(words))
}
