//! Places each box under its headings, labels and parent, and gives every other line to the box that it belongs to.
//!
//! Nesting follows indentation as the eye does: two more columns make a child, even where CommonMark wants three.

use std::{rc::Rc, sync::Arc};

use super::{
    Syntax,
    checkbox::Checkbox,
    dialect::Dialect,
    document::{Kind, Line},
    ids::Written,
    inline::{has_word, plain, without_code},
    roles::{self, Role},
    words::{self, Reader},
};
use crate::model::{
    Words,
    text::{composed, excerpt},
};

/// Headings are repeated for each section below them, so bounds on them keep memory linear.
const MAX_HEADING_CHARACTERS: usize = 200;
const MAX_HEADINGS: usize = 12;

/// What the headings, labels and plain bullets around a box say about it.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub section: Arc<[String]>,
    /// With the words that give it.
    pub role: Option<(Role, String)>,
    pub words: Words,
    /// The settings name one of its headings in `sections`.
    pub is_chosen: bool,
    /// The entry of `skip_sections` that names one of its headings.
    pub skipped_by: Option<String>,
    /// The box whose criteria stand here without being nested under it.
    pub criteria_of: Option<usize>,
}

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
    let mut root = Scope::default();
    root.words.private = words::start_private(lines);
    let outline = Outline { placed: Vec::with_capacity(boxes.len()), holders: vec![None; lines.len()] };
    let mut walk = Walk { lines, ids, syntax, root: Rc::new(root), frames: Vec::new(), latest_task: None, outline };
    let mut upcoming = boxes.iter().peekable();
    let mut trailing = None;
    for (index, line) in lines.iter().enumerate() {
        if matches!(line.kind, Kind::Blank | Kind::FrontMatter) {
            continue;
        }
        let checkbox = upcoming.next_if(|checkbox| checkbox.line == index);
        let shape = shape_of(line, checkbox.is_some()).filter(|&shape| !walk.introduces_criteria(line, shape));
        walk.leave(index, shape, checkbox.is_some());
        let mut holder = walk.frames.last().and_then(|frame| frame.holder);
        if let Some(checkbox) = checkbox {
            holder = Some(walk.place(checkbox, shape));
            trailing = holder.filter(|_| dialect.has_trailing_notes);
        } else if let Some(shape) = shape.filter(|shape| trailing.is_none() || matches!(shape, Shape::Heading(_))) {
            walk.frames.push(Frame { line: index, shape, holder, scope: None });
        }
        if checkbox.is_none() && matches!(line.kind, Kind::Heading(_) | Kind::Rule) {
            trailing = None;
        }
        walk.outline.holders[index] = holder.or(trailing).filter(|_| line.kind != Kind::Rule);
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
        || ["**", "__"].iter().any(|bold| text.ends_with(bold) && text.matches(bold).count() == 2)
        || text.starts_with("[!")
        || text.starts_with('#')
        || line.indent == 0 && words::is_private(text)
        || text.ends_with("</summary>")
        || line.indent == 0 && text.len() < 24 && roles::of_heading(text) == Some(Role::Criteria)
}

impl Walk<'_> {
    /// Whether a line that looks like a label is only a sentence between a label of criteria and its list.
    fn introduces_criteria(&self, line: &Line, shape: Shape) -> bool {
        let is_criteria = |label: &Frame| roles::of_label(self.lines[label.line].words()) == Some(Role::Criteria);
        shape == Shape::Label(0)
            && line.content.starts_with(char::is_alphabetic)
            && !words::is_private(line.content)
            && self.frames.last().is_some_and(|frame| frame.shape == shape && is_criteria(frame))
    }

    /// Closes the frames that the line at `index` is outside of.
    fn leave(&mut self, index: usize, shape: Option<Shape>, is_box: bool) {
        let line = &self.lines[index];
        let above = index.checked_sub(1).map(|above| &self.lines[above]);
        if shape.is_none() && above.is_some_and(|above| above.kind == line.kind && above.quotes >= line.quotes) {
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
                (Shape::Label(items), _) => !(is_box && self.resumes_tasks(frame, items, follows_gap)),
            };
            if is_inside {
                break;
            }
            self.frames.pop();
        }
        if let (Some(Frame { shape: Shape::Label(items), .. }), Some(Shape::Item)) = (self.frames.last_mut(), shape) {
            *items += 1;
        }
        if let Some(Shape::Heading(level)) = shape {
            // Criteria under a heading of their own belong to the task before only within a part of the file.
            let is_criteria = || roles::of_heading(line.words()) == Some(Role::Criteria);
            self.latest_task.take_if(|(_, outer)| level < (*outer).max(3) || !is_criteria());
        }
    }

    /// Whether the next box ends a label's list: by an id like the task's, or by a gap after a list that had no gaps.
    fn resumes_tasks(&self, label: &Frame, items: usize, follows_gap: bool) -> bool {
        let initial = |index: usize| self.ids[index].as_ref().and_then(|written| written.id.chars().next());
        let next = initial(self.outline.placed.len());
        let is_like_task = next.is_some() && self.latest_task.is_some_and(|(task, _)| initial(task) == next);
        let first_items = self.lines[label.line + 1..].iter().take(4).skip_while(|line| line.kind == Kind::Blank);
        let is_tight = items > 1 && first_items.take(2).all(|line| line.kind != Kind::Blank);
        let had_no_box = items > 0 && label.scope.is_none();
        let role = || roles::of_label(self.lines[label.line].words());
        (is_like_task && label.holder.is_none() || follows_gap && (is_tight || had_no_box))
            && matches!(role(), Some(Role::Criteria | Role::Legend))
    }

    fn place(&mut self, checkbox: &Checkbox, shape: Option<Shape>) -> usize {
        let index = self.outline.placed.len();
        let scope = self.scope();
        let parent = self.frames.last().and_then(|frame| frame.holder);
        let mut inner = scope.clone();
        if let Some(Shape::Heading(_)) = shape {
            Rc::make_mut(&mut inner).section = extended(&scope.section, &checkbox.text);
        } else if parent.is_none() && !matches!(scope.role, Some((Role::Criteria, _))) {
            let level = self.frames.iter().rev().find_map(|frame| match frame.shape {
                Shape::Heading(level) => Some(level),
                _ => None,
            });
            self.latest_task = Some((index, level.unwrap_or(0)));
        }
        let shape = shape.unwrap_or(Shape::Item);
        self.frames.push(Frame { line: checkbox.line, shape, holder: Some(index), scope: Some(inner) });
        self.outline.placed.push(Placed { parent, scope });
        index
    }

    /// The scope within the innermost frame.
    fn scope(&mut self) -> Rc<Scope> {
        let known = self.frames.iter().rposition(|frame| frame.scope.is_some());
        let mut scope = known.and_then(|at| self.frames[at].scope.clone()).unwrap_or_else(|| self.root.clone());
        for at in known.map_or(0, |at| at + 1)..self.frames.len() {
            scope = Rc::new(self.narrowed(&scope, &self.frames[at]));
            if let Some(task) = scope.criteria_of {
                self.outline.holders[self.frames[at].line].get_or_insert(task);
            }
            self.frames[at].scope = Some(scope.clone());
        }
        scope
    }

    fn narrowed(&self, outer: &Scope, frame: &Frame) -> Scope {
        let text = composed(self.lines[frame.line].words());
        let prose = without_code(&text);
        let mut reader = Reader::new(&self.syntax.hold_words, None);
        reader.line(&prose);
        let mut scope = Scope { words: reader.words, ..outer.clone() };
        let role = match frame.shape {
            Shape::Heading(1) if roles::has_blank(&prose) => Some(Role::Template),
            Shape::Heading(_) => roles::of_heading(&prose),
            _ => roles::of_label(&prose.replace("summary>", "").replace("details>", "")),
        };
        let name = excerpt(text.trim_matches(['*', '_', ':', ' ']), 60);
        // What is not work stays so, whatever the headings inside it say.
        if let Some(role) = role.filter(|_| matches!(outer.role, None | Some((Role::Started | Role::Blocked, _)))) {
            scope.words.hold = scope.words.hold.or_else(|| (role == Role::Blocked).then(|| name.clone()));
            scope.criteria_of =
                self.latest_task.filter(|_| role == Role::Criteria && frame.holder.is_none()).map(|t| t.0);
            scope.role = Some((role, name));
        }
        scope.words.priority = roles::priority(&prose);
        scope.words.private |= words::start_private(&self.lines[frame.line + 1..]);
        words::inherit(&mut scope.words, &outer.words);
        // A plain bullet with tasks under it serves as their heading.
        if matches!(frame.shape, Shape::Heading(_)) || frame.shape == Shape::Item && frame.holder.is_none() {
            scope.section = extended(&outer.section, &text);
            let heading = plain(&text);
            let names_it = |phrase: &&String| has_word(&heading, &plain(phrase)) || **phrase == text;
            scope.is_chosen |= self.syntax.sections.iter().any(|phrase| names_it(&phrase));
            scope.skipped_by = scope.skipped_by.or_else(|| self.syntax.skip_sections.iter().find(names_it).cloned());
        }
        scope
    }
}

/// `section` with one more heading.
pub fn extended(section: &[String], heading: &str) -> Arc<[String]> {
    section.iter().take(MAX_HEADINGS - 1).cloned().chain([excerpt(heading, MAX_HEADING_CHARACTERS)]).collect()
}
