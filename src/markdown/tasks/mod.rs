//! Turns the boxes of a task file into tasks, in these stages:
//!
//! 1. `layout` studies the file as a whole. `forms` finds the tasks that are not written as boxes,
//!    `dialect`, `legend` and `markers` decide what the markers mean, and `outline` places each box
//!    under its headings and its parent.
//! 2. `as_written` reads each task from its own lines, with `attributes` and `open_close_dates`.
//! 3. `assemble` adds what follows from the lines around it: `steps`, `not_work`, `prerequisites`,
//!    `inheritance` and `order`.
//! 4. `lints` reports what could not be read.

mod as_written;
mod assemble;
pub mod attributes;
pub mod context;
mod dialect;
pub mod forms;
pub mod headings;
mod inheritance;
mod labels;
mod layout;
mod legend;
mod lints;
mod markers;
mod not_work;
pub mod open_close_dates;
mod order;
pub mod outline;
mod prerequisites;
pub mod scope;
mod stages;
mod steps;
mod tail;
pub mod titles;

use std::{collections::BTreeMap, sync::Arc};

use self::{
    as_written::AsWritten, layout::ListLayout, markers::Markers, outline::Outline, tail::Tail,
};
use super::{
    Syntax,
    syntax::{checkbox::BoxRanges, document, ids, line::Line},
};
use crate::model::{Diagnostic, Record, Status, Task};

/// A task file as it was read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskFile {
    pub file: Arc<str>,
    /// Every box, in file order, whether closed or not work.
    pub tasks: Vec<Arc<Task>>,
    /// The text outside its tasks, which may hold decisions.
    pub notes: Vec<Arc<Record>>,
    pub diagnostics: Vec<Diagnostic>,
    /// The line of a merge-conflict marker outside code fences.
    pub conflict: Option<u32>,
    /// Where each task's marker and text are, for edits.
    pub(super) box_ranges: Vec<BoxRanges>,
    pub(super) markers: Markers,
    /// The meanings that the settings give to status words.
    pub(super) statuses: BTreeMap<String, Status>,
    /// The cache for the next reading of this file.
    pub(super) as_written: Vec<AsWritten>,
    pub(super) tail: Tail,
    pub(super) has_title: bool,
}

/// What a file is read as.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    List,
    /// Only its boxes are tasks. Its rows and headings are records, whatever their status.
    Archive,
}

/// Reads everything but the notes, reusing what it can of the `earlier` reading. Also returns the
/// outline, which says which task each line belongs to.
pub fn read(
    file: &Arc<str>,
    lines: &[Line],
    syntax: &Syntax,
    purpose: Purpose,
    earlier: &[AsWritten],
) -> Result<(TaskFile, Outline), Diagnostic> {
    let (mut boxes, legend) = layout::find_boxes(lines, syntax);
    // A file that is past the limit by its boxes alone is refused before any more is read.
    layout::refuse_too_many(file, &boxes)?;
    let unread_headings = match purpose {
        Purpose::List => forms::add_to(&mut boxes, lines, &syntax.statuses),
        Purpose::Archive => Vec::new(),
    };
    layout::refuse_too_many(file, &boxes)?;
    let ids = ids::of_file(boxes.iter().map(|checkbox| &*checkbox.text));
    let layout = ListLayout::new(file, lines, syntax, &boxes, &ids, &legend);
    let (as_written, tasks) = assemble::tasks(&layout, earlier);
    let diagnostics = lints::find(&layout, &tasks, &unread_headings);
    let list = TaskFile {
        file: file.clone(),
        tasks,
        as_written,
        notes: Vec::new(),
        tail: Tail::of(lines, &boxes),
        has_title: context::has_title(lines),
        diagnostics,
        conflict: document::conflict(lines),
        box_ranges: boxes
            .iter()
            .map(|checkbox| checkbox.ranges.clone())
            .collect(),
        markers: layout.markers,
        statuses: syntax.statuses.clone(),
    };
    Ok((list, layout.outline))
}
