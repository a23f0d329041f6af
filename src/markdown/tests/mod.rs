//! Tests that drive the module as its callers do, with text in and tasks, records or edits out.

mod attributes;
mod dialects;
mod edits;
mod files;
mod forms;
mod logs;
mod not_work;
mod order;
mod properties;
mod steps;

use std::sync::Arc;

use chrono::NaiveDate;

use super::*;
use crate::model::{Change, Note, NoteKind, Task};

fn file() -> Arc<str> {
    "tasks.md".into()
}

fn read(text: &str) -> TaskFile {
    read_with(text, &Syntax::default())
}

fn read_with(text: &str, syntax: &Syntax) -> TaskFile {
    parse_tasks(&file(), text, syntax).unwrap()
}

/// The first task of a file that starts with this open task.
fn task(text: &str) -> Task {
    Task::clone(&read(&format!("- [ ] {text}")).tasks[0])
}

/// One fact about each task of a file.
fn each<T>(text: &str, fact: impl Fn(&Task) -> T) -> Vec<T> {
    read(text).tasks.iter().map(|task| fact(task)).collect()
}

/// The titles of the unfinished boxes that are work.
fn work(text: &str) -> Vec<String> {
    titles_of_work(&read(text))
}

fn titles_of_work(list: &TaskFile) -> Vec<String> {
    let tasks = list
        .tasks
        .iter()
        .filter(|task| task.status.is_open() && task.not_work.is_none());
    tasks.map(|task| task.title.clone()).collect()
}

fn day(text: &str) -> Option<NaiveDate> {
    Some(text.parse().unwrap())
}

fn note(kind: NoteKind, text: &str) -> Note {
    Note {
        kind,
        date: "2027-01-02".parse().unwrap(),
        text: text.into(),
    }
}

fn spliced(text: &str, splices: impl IntoIterator<Item = Splice>) -> String {
    Splice::apply_all(&Vec::from_iter(splices), text).unwrap()
}

fn marked(text: &str, index: usize, status: Status) -> String {
    spliced(
        text,
        read(text).mark(text, index, &Change::new(status, None)),
    )
}

fn annotated(text: &str, index: usize, note: Option<&Note>) -> String {
    spliced(text, read(text).annotate(text, index, note))
}
