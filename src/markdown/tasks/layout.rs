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
            checkbox::{self, Checkbox},
            ids::WrittenId,
            line::{Line, LineKind, line_number},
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

    /// Whether the box at `index` is written as a heading.
    pub fn is_heading(&self, index: usize) -> bool {
        matches!(
            self.lines[self.boxes[index].line].kind,
            LineKind::Heading(_)
        )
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

/// Finds the file's boxes and its legend. Fails if there are too many boxes.
pub fn find_boxes<'a>(
    file: &Arc<str>,
    lines: &[Line<'a>],
    syntax: &Syntax,
) -> Result<(Vec<Checkbox<'a>>, Legend), Diagnostic> {
    let mut boxes: Vec<Checkbox> = checkbox::find(lines).take(MAX_TASKS + 1).collect();
    if let Some(excess) = boxes.get(MAX_TASKS) {
        let message =
            format!("the file is past the limit of {MAX_TASKS} tasks; move some to another file");
        return Err(Diagnostic::at(file, line_number(excess.line), message));
    }
    let legend = Legend::read(lines, &boxes);
    // `[P]` and `[A]` are tags, unless they are defined as markers.
    boxes.retain(|checkbox| {
        let marker = checkbox.marker;
        let looks_like_tag = marker.is_ascii_uppercase() && marker != 'X';
        !looks_like_tag || syntax.markers.contains_key(&marker) || legend.defines(marker)
    });
    Ok((boxes, legend))
}

/// Whether the user seems to write `[-]` for work in progress.
fn is_started_dash(checkbox: &Checkbox, scope: &Scope) -> bool {
    checkbox.marker == '-'
        && checkbox.note.is_none()
        && (scope.is_started() || markers::says_started(&checkbox.text))
}
