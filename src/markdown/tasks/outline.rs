//! Places each box under its headings, labels and parent, and gives every other line to the box
//! that it belongs to.
//!
//! Nesting follows the indentation as a reader sees it: two more columns make a child, even where
//! CommonMark wants three.

use std::rc::Rc;

use super::{
    dialect::Dialect,
    headings::{self, Role},
    labels::{is_bold_bullet, is_label, name_in_label},
    scope::Scope,
};
use crate::markdown::{
    Syntax,
    syntax::{
        checkbox::{Checkbox, Form},
        ids::WrittenId,
        line::{Line, LineKind},
        privacy,
    },
};
use crate::model::text::{composed, excerpt};

/// Where one box is in the outline.
#[derive(Debug)]
pub struct Placement {
    pub parent: Option<usize>,
    /// The plain bullets between its parent and it.
    pub subsection: Vec<String>,
    pub scope: Rc<Scope>,
}

#[derive(Debug)]
pub struct Outline {
    /// The placement of each box.
    pub placements: Vec<Placement>,
    /// For each line, the index of the box that is on it or that it belongs to.
    pub box_of_line: Vec<Option<usize>>,
    /// In order, the lines that belong to no box and stand under a label or a bullet that says
    /// `#private`.
    private_lines: Vec<usize>,
}

impl Outline {
    /// Whether this line, which belongs to no box, is under a label or a bullet that says
    /// `#private`.
    pub fn is_private(&self, line: usize) -> bool {
        self.private_lines.binary_search(&line).is_ok()
    }
}

/// The kind of a line that can enclose others.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Heading(u8),
    /// A line such as `**Acceptance**`, which applies to the list after it.
    Label {
        /// How many items of that list have been seen.
        items: usize,
    },
    Item,
}

/// A line that encloses the lines after it.
struct Frame {
    line: usize,
    shape: Shape,
    /// The innermost box at or around it.
    enclosing_box: Option<usize>,
    /// The scope inside it. It is computed only when a box is found there, which for most notes is
    /// never.
    scope: Option<Rc<Scope>>,
    /// It encloses private text. This is tracked only outside boxes, since a task has its own
    /// attribute.
    is_private: bool,
}

struct OutlineBuilder<'a> {
    lines: &'a [Line<'a>],
    ids: &'a [Option<WrittenId<'a>>],
    syntax: &'a Syntax,
    root: Rc<Scope>,
    /// The lines that enclose the current one, outermost first.
    frames: Vec<Frame>,
    /// The latest top-level task and its heading's level, for as long as criteria that follow can
    /// belong to it.
    latest_task: Option<(usize, u8)>,
    /// A box that is indented less than the bold bullet before it, by line, and that bullet's
    /// indentation.
    outdented_box: Option<(usize, u16)>,
    outline: Outline,
}

pub fn read(
    lines: &[Line],
    boxes: &[Checkbox],
    ids: &[Option<WrittenId>],
    dialect: &Dialect,
    syntax: &Syntax,
) -> Outline {
    let whole_file = boxes.first().filter(|it| it.ranges.form == Form::File);
    let root = Rc::new(Scope::of_file(lines, whole_file.is_some()));
    let outline = Outline {
        placements: Vec::with_capacity(boxes.len()),
        box_of_line: vec![None; lines.len()],
        private_lines: Vec::new(),
    };
    let mut builder = OutlineBuilder {
        lines,
        ids,
        syntax,
        root,
        frames: Vec::new(),
        latest_task: None,
        outdented_box: None,
        outline,
    };
    let mut upcoming = boxes.iter().peekable();
    if let Some(checkbox) = upcoming.next_if(|_| whole_file.is_some()) {
        // It encloses everything, as a heading above all others would.
        let task = builder.place_box(checkbox, Some(Shape::Heading(0)));
        builder.outline.box_of_line[checkbox.line] = Some(task);
    }
    // In a dialect with trailing notes, this is the box that unindented text belongs to.
    let mut trailing = None;
    for (index, line) in lines.iter().enumerate() {
        if matches!(line.kind, LineKind::Blank | LineKind::FrontMatter) {
            continue;
        }
        let checkbox = upcoming.next_if(|checkbox| checkbox.line == index);
        let shape = shape_of(line, checkbox.is_some())
            .filter(|&shape| !builder.introduces_criteria(line, shape));
        builder.close_frames(index, shape, checkbox.is_some());
        let mut enclosing_box = builder.frames.last().and_then(|frame| frame.enclosing_box);
        if let Some(checkbox) = checkbox {
            enclosing_box = Some(builder.place_box(checkbox, shape));
            if dialect.has_trailing_notes {
                trailing = enclosing_box.filter(|_| !checkbox.is_one_job());
            }
        } else if let Some(shape) = shape
            && (trailing.is_none() || matches!(shape, Shape::Heading(_)))
        {
            let is_private = enclosing_box.is_none() && builder.opens_private_text(index);
            builder.frames.push(Frame {
                line: index,
                shape,
                enclosing_box,
                scope: None,
                is_private,
            });
        }
        if checkbox.is_none() && matches!(line.kind, LineKind::Heading(_) | LineKind::Rule) {
            trailing = None;
        }
        if line.kind == LineKind::Rule && index > 0 && lines[index - 1].kind == LineKind::Blank {
            builder.end_role_at_rule();
        }
        if line.kind != LineKind::Rule {
            builder.outline.box_of_line[index] = enclosing_box.or(trailing);
        }
        if builder.outline.box_of_line[index].is_none() && builder.is_in_private_text() {
            builder.outline.private_lines.push(index);
        }
    }
    builder.outline
}

fn shape_of(line: &Line, is_box: bool) -> Option<Shape> {
    match line.kind {
        LineKind::Heading(level) => Some(Shape::Heading(level)),
        LineKind::Text if is_box || line.bullet.is_some() => Some(Shape::Item),
        LineKind::Text | LineKind::Html if is_label(line) => Some(Shape::Label { items: 0 }),
        _ => None,
    }
}

impl OutlineBuilder<'_> {
    /// Whether the heading, label or bullet on this line, or one around it, says `#private`.
    fn opens_private_text(&self, line: usize) -> bool {
        self.is_in_private_text()
            || privacy::is_on(self.lines[line].content)
            || privacy::covers(&self.lines[line + 1..])
    }

    fn is_in_private_text(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.is_private)
    }

    /// A rule ends a list of criteria or a legend, though its heading's section goes on. A rule
    /// above the list only underlines the heading.
    fn end_role_at_rule(&mut self) {
        let Some(scope) = self
            .frames
            .last_mut()
            .and_then(|frame| frame.scope.as_mut())
        else {
            return;
        };
        let roles = [Role::Criteria, Role::Legend];
        if scope
            .role
            .as_ref()
            .is_some_and(|(role, _)| roles.contains(role))
        {
            Rc::make_mut(scope).end_role(&roles);
        }
    }

    /// Whether a line that looks like a label is only a sentence between a label of criteria and
    /// its list.
    fn introduces_criteria(&self, line: &Line, shape: Shape) -> bool {
        let is_criteria = |label: &Frame| {
            headings::of_label(self.lines[label.line].words()) == Some(Role::Criteria)
        };
        shape == Shape::Label { items: 0 }
            && line.content.starts_with(char::is_alphabetic)
            && !privacy::is_on(line.content)
            && self
                .frames
                .last()
                .is_some_and(|frame| frame.shape == shape && is_criteria(frame))
    }

    /// Closes the frames that the line at `index` is outside of.
    fn close_frames(&mut self, index: usize, shape: Option<Shape>, is_box: bool) {
        let line = &self.lines[index];
        let above = index.checked_sub(1).map(|above| &self.lines[above]);
        if shape.is_none()
            && above.is_some_and(|above| above.kind == line.kind && above.quotes >= line.quotes)
        {
            // A paragraph or a code block goes on, however it is indented.
            return;
        }
        let mut last_closed = None;
        while self
            .frames
            .last()
            .is_some_and(|frame| !self.encloses(frame, index, shape, is_box))
        {
            last_closed = self.frames.pop();
        }
        if let Some(before) = last_closed.map(|frame| &self.lines[frame.line])
            && is_box
            && is_bold_bullet(before)
            && before.indent > line.indent
            && !privacy::is_on(line.content)
        {
            self.outdented_box = Some((index, before.indent));
        }
        if shape == Some(Shape::Item)
            && let Some(frame) = self.frames.last_mut()
            && let Shape::Label { items } = &mut frame.shape
        {
            *items += 1;
        }
        if let Some(Shape::Heading(level)) = shape
            && let Some((_, task_level)) = self.latest_task
        {
            // Criteria under a heading of their own belong to the task before them only if that
            // heading is a minor one, and no higher than the task's.
            let continues_task = level >= task_level.max(3)
                && headings::of_heading(line.words()) == Some(Role::Criteria);
            if !continues_task {
                self.latest_task = None;
            }
        }
    }

    /// Whether the line at `index`, which has this `shape`, is inside `frame`.
    fn encloses(&self, frame: &Frame, index: usize, shape: Option<Shape>, is_box: bool) -> bool {
        match (frame.shape, shape) {
            (Shape::Heading(outer), Some(Shape::Heading(inner))) => return outer < inner,
            (Shape::Heading(_), _) => return true,
            (_, Some(Shape::Heading(_))) => return false,
            _ => {}
        }
        let line = &self.lines[index];
        let opener = &self.lines[frame.line];
        if opener.quotes != line.quotes {
            return false;
        }
        // A row of bold bullets goes on after one box that was indented too little by mistake.
        if self.outdented_box == Some((frame.line, line.indent)) && is_bold_bullet(line) {
            return false;
        }
        if is_box && frame.shape == Shape::Item && shape == Some(Shape::Item) {
            return line.indent >= opener.indent + 2;
        }
        if line.indent != opener.indent {
            return line.indent > opener.indent;
        }

        // At the same indentation, only a label encloses anything.
        let Shape::Label { items } = frame.shape else {
            return false;
        };
        match shape {
            Some(Shape::Label { .. }) => false,
            Some(_) => {
                let follows_gap = self.lines[index - 1].kind == LineKind::Blank;
                !(is_box && self.resumes_tasks(frame, items, follows_gap))
            }
            None => line.kind == LineKind::Comment || items == 0 && line.kind == LineKind::Text,
        }
    }

    /// Whether the next box ends the list of criteria or the legend under `label`. It does if its
    /// id resembles that of the task above, or if it follows a gap in a list that had no gaps or no
    /// boxes.
    fn resumes_tasks(&self, label: &Frame, items: usize, follows_gap: bool) -> bool {
        let initial = |index: usize| {
            self.ids[index]
                .as_ref()
                .and_then(|written| written.id.chars().next())
        };
        let next = initial(self.outline.placements.len());
        let is_like_task = next.is_some()
            && self
                .latest_task
                .is_some_and(|(task, _)| initial(task) == next);
        let first_items = self.lines[label.line + 1..]
            .iter()
            .take(4)
            .skip_while(|line| line.kind == LineKind::Blank);
        let is_tight = items > 1 && first_items.take(2).all(|line| line.kind != LineKind::Blank);
        let had_no_box = items > 0 && label.scope.is_none();
        let role = || headings::of_label(self.lines[label.line].words());
        (is_like_task && label.enclosing_box.is_none() || follows_gap && (is_tight || had_no_box))
            && matches!(role(), Some(Role::Criteria | Role::Legend))
    }

    /// Adds a box to the outline, and returns its index.
    fn place_box(&mut self, checkbox: &Checkbox, shape: Option<Shape>) -> usize {
        let index = self.outline.placements.len();
        let mut scope = self.scope();
        let parent = self.frames.last().and_then(|frame| frame.enclosing_box);
        let mut inner = scope.clone();
        if let Some(Shape::Heading(level)) = shape {
            Rc::make_mut(&mut inner).enter_section(&checkbox.text, self.syntax);
            if checkbox.is_one_job() {
                // What would be said of its section is said of the task itself.
                let own = Rc::make_mut(&mut scope);
                own.is_chosen = inner.is_chosen;
                own.skipped_by.clone_from(&inner.skipped_by);
                self.latest_task = Some((index, level));
            }
        } else if parent.is_none() && !scope.is_criteria() {
            let level = self
                .frames
                .iter()
                .rev()
                .find_map(|frame| match frame.shape {
                    Shape::Heading(level) => Some(level),
                    _ => None,
                });
            self.latest_task = Some((index, level.unwrap_or(0)));
        }
        let shape = shape.unwrap_or(Shape::Item);
        let subsection = self.bullets_within(parent);
        self.frames.push(Frame {
            line: checkbox.line,
            shape,
            enclosing_box: Some(index),
            scope: Some(inner),
            is_private: false,
        });
        self.outline.placements.push(Placement {
            parent,
            subsection,
            scope,
        });
        index
    }

    /// The words of the open plain bullets that are inside this box, outermost first.
    fn bullets_within(&self, parent: Option<usize>) -> Vec<String> {
        const MOST_BULLETS: usize = 4;
        if parent.is_none() {
            return Vec::new();
        }
        // The first frame with this box is the box's own.
        let frames = self.frames.iter();
        let inside = frames.filter(|frame| frame.enclosing_box == parent).skip(1);
        inside
            .filter(|frame| frame.shape == Shape::Item)
            .take(MOST_BULLETS)
            .map(|frame| excerpt(&composed(self.lines[frame.line].words()), 120))
            .collect()
    }

    /// Returns the scope inside the innermost frame, and computes any missing scopes on the way to
    /// it.
    fn scope(&mut self) -> Rc<Scope> {
        let known = self.frames.iter().rposition(|frame| frame.scope.is_some());
        let mut scope = known
            .and_then(|at| self.frames[at].scope.clone())
            .unwrap_or_else(|| self.root.clone());
        for at in known.map_or(0, |at| at + 1)..self.frames.len() {
            let Frame {
                line,
                shape,
                enclosing_box,
                ..
            } = self.frames[at];
            let mut inner = scope.inside(&self.lines[line], &self.lines[line + 1..], self.syntax);
            // A plain bullet with tasks under it serves as their heading.
            if enclosing_box.is_none() && shape == Shape::Item || matches!(shape, Shape::Heading(_))
            {
                inner.enter_section(self.lines[line].words(), self.syntax);
            }
            if matches!(shape, Shape::Label { .. })
                && enclosing_box.is_none()
                && inner.role.is_none()
                && let Some(label) = name_in_label(&self.lines[line])
            {
                // Some lists name their projects with labels instead of headings.
                inner.enter_section(label, self.syntax);
            }
            if enclosing_box.is_none() && inner.is_criteria() {
                inner.criteria_of = inner.criteria_of.or(self.latest_task.map(|(task, _)| task));
                self.outline.box_of_line[line] = inner.criteria_of;
            }
            scope = Rc::new(inner);
            self.frames[at].scope = Some(scope.clone());
        }
        scope
    }
}
