//! Places each box under its headings, labels and parent, and gives every other line to the box that it belongs to.
//!
//! Nesting follows indentation as the eye does: two more columns make a child, even where CommonMark wants three.

use std::rc::Rc;

use super::{
    dialect::Dialect,
    not_work::headings::{self, Role},
    scope::Scope,
};
use crate::markdown::{
    Syntax,
    syntax::{
        checkbox::Checkbox,
        document::{Kind, Line},
        ids::Written,
        privacy,
    },
};

#[derive(Debug)]
pub struct Placed {
    pub parent: Option<usize>,
    pub scope: Rc<Scope>,
}

#[derive(Debug)]
pub struct Outline {
    /// One for each box.
    pub placed: Vec<Placed>,
    /// For each line, the box that it is or belongs to.
    pub holders: Vec<Option<usize>>,
    /// In order, the lines that belong to no box and stand under a label or a bullet that says `#private`.
    pub private_lines: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Heading(u8),
    /// A line such as `**Acceptance**`, which governs the list after it. Counts the items seen.
    Label(usize),
    Item,
}

/// A line that encloses the lines after it.
struct Frame {
    line: usize,
    shape: Shape,
    /// The innermost box at or around it.
    holder: Option<usize>,
    /// Worked out only when a box turns up inside, which for most notes is never.
    scope: Option<Rc<Scope>>,
    /// Known only outside boxes. A box has its own words for this.
    is_private: bool,
}

struct Walk<'a> {
    lines: &'a [Line<'a>],
    ids: &'a [Option<Written<'a>>],
    syntax: &'a Syntax,
    root: Rc<Scope>,
    frames: Vec<Frame>,
    /// The latest outermost task, with its heading's level, while criteria that follow can be its own.
    latest_task: Option<(usize, u8)>,
    outline: Outline,
}

pub fn read(
    lines: &[Line],
    boxes: &[Checkbox],
    ids: &[Option<Written>],
    dialect: &Dialect,
    syntax: &Syntax,
) -> Outline {
    let root = Rc::new(Scope::of_file(lines));
    let outline = Outline {
        placed: Vec::with_capacity(boxes.len()),
        holders: vec![None; lines.len()],
        private_lines: Vec::new(),
    };
    let mut walk = Walk {
        lines,
        ids,
        syntax,
        root,
        frames: Vec::new(),
        latest_task: None,
        outline,
    };
    let mut upcoming = boxes.iter().peekable();
    let mut trailing = None;
    for (index, line) in lines.iter().enumerate() {
        if matches!(line.kind, Kind::Blank | Kind::FrontMatter) {
            continue;
        }
        let checkbox = upcoming.next_if(|checkbox| checkbox.line == index);
        let shape = shape_of(line, checkbox.is_some())
            .filter(|&shape| !walk.introduces_criteria(line, shape));
        walk.leave(index, shape, checkbox.is_some());
        let mut holder = walk.frames.last().and_then(|frame| frame.holder);
        if let Some(checkbox) = checkbox {
            holder = Some(walk.place(checkbox, shape));
            trailing = holder.filter(|_| dialect.has_trailing_notes);
        } else if let Some(shape) =
            shape.filter(|shape| trailing.is_none() || matches!(shape, Shape::Heading(_)))
        {
            let is_private = holder.is_none() && walk.opens_private_text(index);
            walk.frames.push(Frame {
                line: index,
                shape,
                holder,
                scope: None,
                is_private,
            });
        }
        if checkbox.is_none() && matches!(line.kind, Kind::Heading(_) | Kind::Rule) {
            trailing = None;
        }
        walk.outline.holders[index] = holder.or(trailing).filter(|_| line.kind != Kind::Rule);
        if walk.outline.holders[index].is_none() && walk.is_in_private_text() {
            walk.outline.private_lines.push(index);
        }
    }
    walk.outline
}

fn shape_of(line: &Line, is_box: bool) -> Option<Shape> {
    match line.kind {
        Kind::Heading(level) => Some(Shape::Heading(level)),
        Kind::Text if is_box || line.bullet.is_some() => Some(Shape::Item),
        Kind::Text | Kind::Html if is_label(line) => Some(Shape::Label(0)),
        _ => None,
    }
}

fn is_label(line: &Line) -> bool {
    let text = line.words();
    text.trim_end_matches(['*', '_']).ends_with([':', '：'])
        || ["**", "__"]
            .iter()
            .any(|bold| text.ends_with(bold) && text.matches(bold).count() == 2)
        || text.starts_with("[!")
        || text.starts_with('#')
        || line.indent == 0 && privacy::is_on(text)
        || line.content.contains("</summary>")
        || line.indent == 0 && text.len() < 24 && headings::of_heading(text) == Some(Role::Criteria)
}

/// The words of a label that names something, as `**Shop**`, `Staging:` and a `<summary>` do. A sentence names nothing.
fn name_in_label<'a>(line: &Line<'a>) -> Option<&'a str> {
    const MOST_WORDS: usize = 3;
    let text = line.words();
    if let Some(bold) = text
        .strip_prefix("**")
        .and_then(|label| label.strip_suffix("**"))
    {
        return Some(bold);
    }
    let name = if line.kind == Kind::Html {
        text
    } else {
        text.strip_suffix([':', '：'])?
    };
    Some(name.trim_matches(['*', '_']))
        .filter(|name| (1..=MOST_WORDS).contains(&name.split_whitespace().count()))
}

impl Walk<'_> {
    /// Whether the heading, label or bullet on this line, or one around it, says `#private`.
    fn opens_private_text(&self, line: usize) -> bool {
        self.is_in_private_text()
            || privacy::is_on(self.lines[line].content)
            || privacy::covers(&self.lines[line + 1..])
    }

    fn is_in_private_text(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.is_private)
    }

    /// Whether a line that looks like a label is only a sentence between a label of criteria and its list.
    fn introduces_criteria(&self, line: &Line, shape: Shape) -> bool {
        let is_criteria = |label: &Frame| {
            headings::of_label(self.lines[label.line].words()) == Some(Role::Criteria)
        };
        shape == Shape::Label(0)
            && line.content.starts_with(char::is_alphabetic)
            && !privacy::is_on(line.content)
            && self
                .frames
                .last()
                .is_some_and(|frame| frame.shape == shape && is_criteria(frame))
    }

    /// Closes the frames that the line at `index` is outside of.
    fn leave(&mut self, index: usize, shape: Option<Shape>, is_box: bool) {
        let line = &self.lines[index];
        let above = index.checked_sub(1).map(|above| &self.lines[above]);
        if shape.is_none()
            && above.is_some_and(|above| above.kind == line.kind && above.quotes >= line.quotes)
        {
            // A paragraph or a code block goes on, however it is indented.
            return;
        }
        let follows_gap = above.is_some_and(|above| above.kind == Kind::Blank);
        while let Some(frame) = self.frames.last() {
            let opener = &self.lines[frame.line];
            let is_inside = match (frame.shape, shape) {
                (Shape::Heading(outer), Some(Shape::Heading(inner))) => outer < inner,
                (Shape::Heading(_), _) => true,
                (_, Some(Shape::Heading(_))) => false,
                _ if opener.quotes != line.quotes => false,
                (Shape::Item, Some(Shape::Item)) if is_box => line.indent >= opener.indent + 2,
                _ if line.indent != opener.indent => line.indent > opener.indent,
                (Shape::Label(0), None) if line.kind == Kind::Text => true,
                (Shape::Item, _) | (_, Some(Shape::Label(_))) => false,
                (Shape::Label(_), None) => line.kind == Kind::Comment,
                (Shape::Label(items), _) => {
                    !(is_box && self.resumes_tasks(frame, items, follows_gap))
                }
            };
            if is_inside {
                break;
            }
            self.frames.pop();
        }
        if let (
            Some(Frame {
                shape: Shape::Label(items),
                ..
            }),
            Some(Shape::Item),
        ) = (self.frames.last_mut(), shape)
        {
            *items += 1;
        }
        if let Some(Shape::Heading(level)) = shape {
            // Criteria under a heading of their own belong to the task before only within a part of the file.
            let is_criteria = || headings::of_heading(line.words()) == Some(Role::Criteria);
            self.latest_task
                .take_if(|(_, outer)| level < (*outer).max(3) || !is_criteria());
        }
    }

    /// Whether the next box ends a label's list: by an id like the task's, or by a gap after a list that had no gaps.
    fn resumes_tasks(&self, label: &Frame, items: usize, follows_gap: bool) -> bool {
        let initial = |index: usize| {
            self.ids[index]
                .as_ref()
                .and_then(|written| written.id.chars().next())
        };
        let next = initial(self.outline.placed.len());
        let is_like_task = next.is_some()
            && self
                .latest_task
                .is_some_and(|(task, _)| initial(task) == next);
        let first_items = self.lines[label.line + 1..]
            .iter()
            .take(4)
            .skip_while(|line| line.kind == Kind::Blank);
        let is_tight = items > 1 && first_items.take(2).all(|line| line.kind != Kind::Blank);
        let had_no_box = items > 0 && label.scope.is_none();
        let role = || headings::of_label(self.lines[label.line].words());
        (is_like_task && label.holder.is_none() || follows_gap && (is_tight || had_no_box))
            && matches!(role(), Some(Role::Criteria | Role::Legend))
    }

    fn place(&mut self, checkbox: &Checkbox, shape: Option<Shape>) -> usize {
        let index = self.outline.placed.len();
        let scope = self.scope();
        let parent = self.frames.last().and_then(|frame| frame.holder);
        let mut inner = scope.clone();
        if let Some(Shape::Heading(_)) = shape {
            Rc::make_mut(&mut inner).enter_section(&checkbox.text, self.syntax);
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
        self.frames.push(Frame {
            line: checkbox.line,
            shape,
            holder: Some(index),
            scope: Some(inner),
            is_private: false,
        });
        self.outline.placed.push(Placed { parent, scope });
        index
    }

    /// The scope within the innermost frame.
    fn scope(&mut self) -> Rc<Scope> {
        let known = self.frames.iter().rposition(|frame| frame.scope.is_some());
        let mut scope = known
            .and_then(|at| self.frames[at].scope.clone())
            .unwrap_or_else(|| self.root.clone());
        for at in known.map_or(0, |at| at + 1)..self.frames.len() {
            let Frame {
                line,
                shape,
                holder,
                ..
            } = self.frames[at];
            let mut inner = scope.inside(&self.lines[line], &self.lines[line + 1..], self.syntax);
            // A plain bullet with tasks under it serves as their heading.
            if holder.is_none() && shape == Shape::Item || matches!(shape, Shape::Heading(_)) {
                inner.enter_section(self.lines[line].words(), self.syntax);
            }
            if let (Some(label), Shape::Label(_), None, None) =
                (name_in_label(&self.lines[line]), shape, holder, &inner.role)
            {
                // Some lists name their projects so.
                inner.enter_section(label, self.syntax);
            }
            if holder.is_none() && inner.is_criteria() {
                inner.criteria_of = inner.criteria_of.or(self.latest_task.map(|(task, _)| task));
                self.outline.holders[line] = inner.criteria_of;
            }
            scope = Rc::new(inner);
            self.frames[at].scope = Some(scope.clone());
        }
        scope
    }
}
