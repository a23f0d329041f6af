//! Works out the structure of a task file, before any one task is read.

use std::sync::Arc;

use super::{
    dialect::{self, Dialect},
    headings,
    legend::Legend,
    markers::{self, Markers},
    outline::{self, Outline},
    scope::Scope,
};
use crate::{
    markdown::{
        Syntax,
        syntax::{
            checkbox::{self, Checkbox, Form},
            ids::WrittenId,
            line::{Line, line_number},
        },
    },
    model::Diagnostic,
};

const MAX_TASKS: usize = 200_000;

/// What is known of a file as a whole: its boxes, what their markers mean and how they are nested.
pub struct ListLayout<'a> {
    pub file: &'a Arc<str>,
    pub lines: &'a [Line<'a>],
    pub syntax: &'a Syntax,
    pub boxes: &'a [Checkbox<'a>],
    /// One entry for each box.
    pub ids: &'a [Option<WrittenId<'a>>],
    pub dialect: &'a Dialect,
    pub legend: &'a Legend,
    pub markers: Markers,
    pub outline: Outline,
    /// The headings are the columns of a board, such as "To do" and "In progress".
    is_board: bool,
}

impl<'a> ListLayout<'a> {
    pub fn new(
        file: &'a Arc<str>,
        lines: &'a [Line<'a>],
        syntax: &'a Syntax,
        boxes: &'a [Checkbox<'a>],
        ids: &'a [Option<WrittenId<'a>>],
        legend: &'a Legend,
    ) -> Self {
        let dialect = dialect::recognise(file, lines, boxes, ids);
        let outline = outline::read(lines, boxes, ids, dialect, syntax);
        let scopes = || outline.placements.iter().map(|placement| &placement.scope);

        let configured = syntax
            .markers
            .iter()
            .map(|(marker, status)| (*marker, *status));
        let stated = configured
            .chain(legend.meanings.iter().copied())
            .chain(dialect.markers.iter().copied());
        let mut markers = Markers::new(stated);
        if !markers.is_stated('-')
            && boxes
                .iter()
                .zip(scopes())
                .any(|(checkbox, scope)| is_started_dash(checkbox, scope))
        {
            markers.make_dash_unclear();
        }

        let is_board = scopes().any(|scope| scope.is_started()) && headings::is_board(lines);
        Self {
            file,
            lines,
            syntax,
            boxes,
            ids,
            dialect,
            legend,
            markers,
            outline,
            is_board,
        }
    }

    /// Whether the box at `index` is a heading that only groups the tasks under it.
    pub fn is_group_heading(&self, index: usize) -> bool {
        self.boxes[index].ranges.form == Form::GroupHeading
    }

    /// Whether the box at `index` is in a board's column for work in progress.
    pub fn is_started(&self, index: usize) -> bool {
        self.is_board && self.outline.placements[index].scope.is_started()
    }

    /// Returns the box on this line.
    pub fn box_on(&self, line: usize) -> Option<&Checkbox<'_>> {
        let checkbox = &self.boxes[self.outline.box_of_line[line]?];
        (checkbox.line == line).then_some(checkbox)
    }
}

/// Finds the file's boxes and its legend.
pub fn find_boxes<'a>(lines: &[Line<'a>], syntax: &Syntax) -> (Vec<Checkbox<'a>>, Legend) {
    let mut boxes: Vec<Checkbox> = checkbox::find(lines).collect();
    let legend = Legend::read(lines, &boxes);
    // `[P]` and `[A]` are tags, unless they are defined as markers.
    boxes.retain(|checkbox| {
        let is_defined = |marker| syntax.markers.contains_key(&marker) || legend.defines(marker);
        let marker = checkbox.character();
        marker.is_none_or(|it| !it.is_ascii_uppercase() || it == 'X' || is_defined(it))
    });
    (boxes, legend)
}

pub fn refuse_too_many(file: &Arc<str>, boxes: &[Checkbox]) -> Result<(), Diagnostic> {
    let Some(excess) = boxes.get(MAX_TASKS) else {
        return Ok(());
    };
    let message =
        format!("the file is past the limit of {MAX_TASKS} tasks; move some to another file");
    Err(Diagnostic::at(file, line_number(excess.line), message))
}

/// Whether the user seems to write `[-]` for work in progress.
fn is_started_dash(checkbox: &Checkbox, scope: &Scope) -> bool {
    checkbox.character() == Some('-')
        && checkbox.note.is_none()
        && (scope.is_started() || markers::says_started(&checkbox.text))
}
