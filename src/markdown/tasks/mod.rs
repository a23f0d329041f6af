//! Turns the boxes of a task file into tasks, in these stages:
//!
//! 1. `layout` studies the file as a whole. `dialect`, `legend` and `markers` decide what the
//!    markers mean, and `outline` places each box under its headings and its parent.
//! 2. `as_written` reads each task from its own lines, with `attributes` and `open_close_dates`.
//! 3. `assemble` adds what follows from the lines around it: `not_work`, `order` and `inheritance`.
//! 4. `lints` reports what could not be read.

mod as_written;
mod assemble;
pub mod attributes;
pub mod context;
mod dialect;
pub mod headings;
mod inheritance;
mod layout;
mod legend;
mod lints;
mod markers;
mod not_work;
pub mod open_close_dates;
mod order;
pub mod outline;
pub mod scope;
mod tail;
pub mod titles;

use std::sync::Arc;

use self::{
    as_written::AsWritten, layout::ListLayout, markers::Markers, outline::Outline, tail::Tail,
};
use super::{
    Syntax,
    syntax::{checkbox::BoxRanges, document, ids, line::Line},
};
use crate::model::{Diagnostic, Record, Task};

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
    /// The cache for the next reading of this file.
    pub(super) as_written: Vec<AsWritten>,
    pub(super) tail: Tail,
    pub(super) has_title: bool,
}

/// Reads everything but the notes, reusing what it can of the `earlier` reading. Also returns the
/// outline, which says which task each line belongs to.
pub fn read(
    file: &Arc<str>,
    lines: &[Line],
    syntax: &Syntax,
    earlier: &[AsWritten],
) -> Result<(TaskFile, Outline), Diagnostic> {
    let (boxes, legend) = layout::find_boxes(file, lines, syntax)?;
    let ids = ids::of_file(boxes.iter().map(|checkbox| &*checkbox.text));
    let layout = ListLayout::new(file, lines, syntax, &boxes, &ids, &legend);
    let (as_written, tasks) = assemble::tasks(&layout, earlier);
    let diagnostics = lints::find(&layout, &tasks);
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
    };
    Ok((list, layout.outline))
}
