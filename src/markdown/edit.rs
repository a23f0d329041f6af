//! Computes the smallest edits that change a marker, change our note or add a task.

use std::{ops::Range, sync::Arc};

use super::{
    Syntax, checkbox,
    document::{self, Kind, Line},
    note,
    tasks::{TaskFile, parse_tasks},
};
use crate::model::{Diagnostic, Note, Status, Task};

/// Replaces a range of bytes in the file as it is saved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl TaskFile {
    /// Gives `tasks[index]` the marker that means `status` in this file, unless it has it. Where no marker is known to
    /// mean cancelled, that is written as done. `text` is the text that was parsed.
    ///
    /// One byte replaces one, unless the old marker is not ASCII.
    pub fn mark(&self, text: &str, index: usize, status: Status) -> Option<Splice> {
        let (task, range) = (self.tasks.get(index)?, self.places[index].marker.clone());
        let (old, _) = checkbox::split(text.get(range.start - 1..)?)?;
        let reads_so = |marker: char, status| self.markers.read(marker, &task.title, task.our_note.as_ref()) == status;
        let fallback = (status == Status::Cancelled).then_some(Status::Done);
        let (marker, status) = std::iter::once(status).chain(fallback).find_map(|status| {
            let mut markers = std::iter::once(old).chain(self.markers.meaning_of(status));
            markers.find(|&marker| reads_so(marker, status)).map(|marker| (marker, status))
        })?;
        (!reads_so(old, status)).then(|| Splice { range, text: marker.into() })
    }

    /// Adds, replaces or removes our note on `tasks[index]`, unless it already reads so.
    pub fn annotate(&self, text: &str, index: usize, note: Option<&Note>) -> Option<Splice> {
        let rest = self.places.get(index)?.rest.clone();
        let line = text.get(rest.clone())?;
        let old = note::find(line);
        let range = match (old.first(), old.last()) {
            (Some((first, _)), Some((last, _))) => first.start..last.end,
            _ => note::place(line)..note::place(line),
        };
        let new = note.map(note::render).unwrap_or_default() + &note::without(line, range.clone(), &old);
        (line[range.clone()] != new)
            .then(|| Splice { range: rest.start + range.start..rest.start + range.end, text: new })
    }
}

/// The bytes to append to `text` so that `line` becomes an open, top-level task that is work. Further lines become its
/// notes. Where the file ends in a section that would set the task aside or restrain it, a new section is started.
pub fn addition(file: &Arc<str>, text: &str, syntax: &Syntax, line: &str) -> Result<String, Diagnostic> {
    let lines = document::read(file, text)?;
    let first_end = lines.first().and_then(|first| text.get(first.offset_of("")..)).unwrap_or("");
    let line_end = ["\r\n", "\r"].into_iter().find(|end| first_end.starts_with(end)).unwrap_or("\n");
    let bullets = checkbox::find(&lines).map(|checkbox| &lines[checkbox.line]).filter(|line| line.indent == 0);
    let bullet = bullets.filter_map(|line| line.bullet).filter(|bullet| b"-*+".contains(bullet)).last();
    let item = item(char::from(bullet.unwrap_or(b'-')), line);

    let alone = parse_tasks(file, &item, &Syntax { sections: Vec::new(), ..syntax.clone() })?;
    let Some(alone) = alone.tasks.first().filter(|task| task.not_work.is_none()) else {
        return Err(Diagnostic::about(
            file,
            "the new task's text is empty or marks it as not work; say what is to be done",
        ));
    };
    let last = lines.last();
    let finish = if last.is_none() || text.ends_with(['\n', '\r']) { "" } else { "\n" };
    let gap = if last.is_none_or(|last| last.kind == Kind::Blank) { "" } else { "\n" };
    let continues_list = last.is_some_and(|last| last.kind == Kind::Text && (last.bullet.is_some() || last.indent > 0));
    let inbox = syntax.sections.first().map_or("Inbox", String::as_str);
    let leads =
        [if continues_list { "" } else { gap }.into(), format!("{gap}## {inbox}\n\n"), format!("{gap}# {inbox}\n\n")];
    for lead in leads {
        let appended = format!("{finish}{lead}{item}").replace('\n', line_end);
        let list = parse_tasks(file, &format!("{text}{appended}"), syntax)?;
        let Some(index) = list.places.iter().position(|place| place.marker.start >= text.len()) else { continue };
        if is_unrestrained(&list.tasks[index], alone) {
            return Ok(appended);
        }
    }
    let message = match lines.iter().rfind(|line| line.kind != Kind::Blank).map(|line| line.kind) {
        Some(Kind::Fenced | Kind::Comment | Kind::Html) => {
            "the file ends inside a code fence or comment; close it first"
        }
        _ => "a task added to this file would be private or skipped; check its front matter and the section settings",
    };
    Err(Diagnostic::about(file, message))
}

/// The task as a list item. A box in its notes is escaped, so that the item is one task.
fn item(bullet: char, task: &str) -> String {
    let mut lines = task.trim().split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty());
    let mut item = format!("{bullet} [ ] {}\n", lines.next().unwrap_or(""));
    for line in lines {
        let content = Line::new(0, line).content;
        let escape = if checkbox::split(content).is_some() { "\\" } else { "" };
        item.extend(["  ", &line[..line.len() - content.len()], escape, content, "\n"]);
    }
    item
}

/// Whether the task reads in its place as it does `alone`.
fn is_unrestrained(task: &Task, alone: &Task) -> bool {
    let restraints = |task: &Task| {
        let words = task.words.clone();
        (words.private, words.hold, words.owner, words.not_before, words.nodes)
    };
    task.status == Status::Open
        && task.not_work.is_none()
        && task.parent.is_none()
        && restraints(task) == restraints(alone)
}
