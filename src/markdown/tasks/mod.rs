//! Reads a task file, stage by stage.
//!
//! `dialect`, `legend` and `markers` settle what the boxes mean, `outline` places them under headings and one another,
//! and `assemble` puts the result together. `not_work` says which boxes are not work.

mod assemble;
pub mod attributes;
pub mod context;
mod dialect;
mod inheritance;
mod legend;
mod lints;
mod markers;
pub mod not_work;
pub mod open_close_dates;
mod order;
pub mod outline;
pub mod scope;

use std::{collections::BTreeMap, sync::Arc};

use self::{
    assemble::{AsWritten, Assembler},
    legend::Legend,
    markers::Markers,
    not_work::headings,
    outline::Outline,
    scope::Scope,
};
use super::{
    Syntax,
    edit::append::Tail,
    records::notes,
    syntax::{
        checkbox::{self, Checkbox, Place},
        document::{self, Line, line_number},
        ids,
    },
};
use crate::model::{Diagnostic, Record, Status, Task, text::counted};

const MAX_TASKS: usize = 200_000;

/// A task file as it was read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskFile {
    pub file: Arc<str>,
    /// Every box, in file order, whether closed or not work.
    pub tasks: Vec<Arc<Task>>,
    /// What it says besides its tasks.
    pub notes: Vec<Arc<Record>>,
    pub diagnostics: Vec<Diagnostic>,
    /// The line of a merge-conflict marker outside code fences.
    pub conflict: Option<u32>,
    /// One for each task.
    pub(super) places: Vec<Place>,
    pub(super) markers: Markers,
    pub(super) as_written: Vec<AsWritten>,
    pub(super) tail: Tail,
    pub(super) has_title: bool,
}

impl TaskFile {
    /// As [`parse_tasks`], for a later `text` of this file under the same `syntax`. Unchanged tasks are not read again.
    pub fn reread(&self, text: &str, syntax: &Syntax) -> Result<Self, Diagnostic> {
        let lines = document::read(&self.file, text)?;
        let (list, outline) = read(&self.file, &lines, syntax, &self.as_written)?;
        let notes = notes::read(&self.file, &lines, &outline, &list.tasks);
        Ok(Self {
            notes: notes.into_iter().map(Arc::new).collect(),
            ..list
        })
    }
}

/// Reads a task file. `text` is the file exactly as it is saved. Fails only past a limit.
pub fn parse_tasks(file: &Arc<str>, text: &str, syntax: &Syntax) -> Result<TaskFile, Diagnostic> {
    TaskFile {
        file: file.clone(),
        ..TaskFile::default()
    }
    .reread(text, syntax)
}

/// Reads all but the notes. The outline says which task each line belongs to.
pub fn read(
    file: &Arc<str>,
    lines: &[Line],
    syntax: &Syntax,
    earlier: &[AsWritten],
) -> Result<(TaskFile, Outline), Diagnostic> {
    let mut boxes: Vec<Checkbox> = checkbox::find(lines).take(MAX_TASKS + 1).collect();
    if let Some(excess) = boxes.get(MAX_TASKS) {
        let message =
            format!("the file is past the limit of {MAX_TASKS} tasks; move some to another file");
        return Err(Diagnostic::at(file, line_number(excess.line), message));
    }
    let legend = Legend::read(lines, &boxes);
    let stated = || {
        syntax
            .markers
            .iter()
            .map(|(marker, status)| (*marker, *status))
            .chain(legend.meanings.clone())
    };
    // `[P]` and `[A]` are tags, unless they are defined as markers.
    boxes.retain(|b| {
        !b.marker.is_ascii_uppercase()
            || b.marker == 'X'
            || stated().any(|(marker, _)| marker == b.marker)
    });
    let ids = ids::of_file(boxes.iter().map(|checkbox| &*checkbox.text));
    let dialect = dialect::recognise(file, lines, &boxes, &ids);
    let outline = outline::read(lines, &boxes, &ids, dialect, syntax);
    let mut markers = Markers::new(stated().chain(dialect.markers.iter().copied()));
    if !markers.is_stated('-')
        && boxes
            .iter()
            .zip(&outline.placed)
            .any(|(b, placed)| is_started_dash(b, &placed.scope))
    {
        markers.doubt_dash();
    }
    let is_board = outline
        .placed
        .iter()
        .any(|placed| placed.scope.is_started())
        && headings::is_board(lines);
    let assembler = Assembler {
        is_board,
        file,
        lines,
        syntax,
        boxes: &boxes,
        ids: &ids,
        dialect,
        legend: &legend,
        markers,
        outline,
    };
    let (as_written, tasks) = assembler.tasks(earlier);
    let mut diagnostics = unclear_markers(file, &boxes, &tasks);
    let is_criterion = |line: usize| {
        assembler.outline.holders[line]
            .is_some_and(|at| assembler.outline.placed[at].scope.is_criteria())
    };
    diagnostics.extend(lints::find(
        file,
        lines,
        |line| assembler.box_on(line).is_some(),
        is_criterion,
    ));
    let open = tasks
        .iter()
        .filter(|task| task.status.is_open() && task.not_work.is_none());
    diagnostics.extend(open.filter_map(|task| {
        Some(Diagnostic::at(
            file,
            task.line,
            task.attributes.unreadable.as_ref()?,
        ))
    }));
    diagnostics.sort_by_key(|diagnostic| diagnostic.line);
    let list = TaskFile {
        file: file.clone(),
        tasks,
        as_written,
        notes: Vec::new(),
        tail: Tail::of(lines, &boxes),
        has_title: context::has_title(lines),
        diagnostics,
        conflict: document::conflict(lines),
        places: boxes
            .iter()
            .map(|checkbox| checkbox.place.clone())
            .collect(),
        markers: assembler.markers,
    };
    Ok((list, assembler.outline))
}

/// Whether the user seems to write `[-]` for work in progress.
fn is_started_dash(checkbox: &Checkbox, scope: &Scope) -> bool {
    checkbox.marker == '-'
        && checkbox.note.is_none()
        && (scope.is_started() || markers::says_started(&checkbox.text))
}

fn unclear_markers(file: &Arc<str>, boxes: &[Checkbox], tasks: &[Arc<Task>]) -> Vec<Diagnostic> {
    let mut unclear: BTreeMap<char, (u32, usize)> = BTreeMap::new();
    for (checkbox, task) in boxes
        .iter()
        .zip(tasks)
        .filter(|(_, task)| task.status == Status::Unclear)
    {
        unclear.entry(checkbox.marker).or_insert((task.line, 0)).1 += 1;
    }
    let diagnostics = unclear.into_iter().map(|(marker, (line, count))| {
        let message = format!(
            "can't tell what `[{marker}]` means here ({}), so it is neither work nor evidence; add a legend, or set \
             `markers` under [files], as in markers = {{ \"{marker}\" = \"cancelled\" }} or \"in_progress\"",
            counted(count, "task")
        );
        Diagnostic::at(file, line, message)
    });
    diagnostics.collect()
}
