//! Finds the checkboxes among a file's lines.

use std::{borrow::Cow, ops::Range};

use super::{
    line::{Line, LineKind},
    note,
};
use crate::model::{Note, Status, text::composed};

/// A box at the start of a list item, a heading or a bare line. A table row, a heading or a file
/// that is a task counts as a box too, with another kind of [`Marker`].
#[derive(Debug)]
pub struct Checkbox<'a> {
    /// An index into the file's lines.
    pub line: usize,
    pub ranges: BoxRanges,
    /// Kiro writes an optional task as `[ ]*`.
    pub optional: bool,
    /// The rest of the line, in composed Unicode and without our note.
    pub text: Cow<'a, str>,
    /// A row's other cells, or a file's other properties, each as `name: value`.
    pub fields: Vec<String>,
    pub note: Option<Note>,
}

/// How a task is written, and the bytes of the file that an edit to it may touch.
#[derive(Clone, Debug, PartialEq)]
pub struct BoxRanges {
    pub form: Form,
    pub kind: Marker,
    pub marker: Range<usize>,
    /// The bytes among which our note stands.
    pub rest: Range<usize>,
}

/// The piece of Markdown that a task is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// A list item or a bare line.
    Item,
    /// A heading that only groups the tasks under it.
    GroupHeading,
    /// A heading that is one job. The boxes under it are its steps.
    TaskHeading,
    Row,
    /// A whole file, with its status in the front matter.
    File,
}

/// What says how far a task has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    /// The character inside a box.
    Character(char),
    /// Words or a sign, such as "In progress" or `✅`, with their meaning.
    Word(Status),
    /// The task has no marker of its own, so those of its steps count.
    Steps,
}

impl<'a> Checkbox<'a> {
    /// A task whose `title`, which may have our note in it, is found by the caller.
    pub fn new(line: usize, title: &'a str, ranges: BoxRanges) -> Self {
        let mut notes = note::find(title);
        let text = if notes.is_empty() {
            composed(title.trim())
        } else {
            let without_notes = note::without(title, 0..title.len(), &notes);
            Cow::Owned(composed(without_notes.trim()).into_owned())
        };
        Self {
            line,
            ranges,
            optional: false,
            text,
            fields: Vec::new(),
            note: notes.pop().map(|(_, note)| note),
        }
    }

    /// The character inside the box, if it is written as one.
    pub fn character(&self) -> Option<char> {
        match self.ranges.kind {
            Marker::Character(character) => Some(character),
            Marker::Word(_) | Marker::Steps => None,
        }
    }

    /// Whether the boxes under it are done together with it.
    pub fn is_one_job(&self) -> bool {
        matches!(self.ranges.form, Form::TaskHeading | Form::File)
    }
}

/// Returns the boxes on these lines, in file order.
pub fn find<'a>(lines: &[Line<'a>]) -> impl Iterator<Item = Checkbox<'a>> {
    lines
        .iter()
        .enumerate()
        .filter_map(|(index, line)| read(index, line))
}

fn read<'a>(index: usize, line: &Line<'a>) -> Option<Checkbox<'a>> {
    let (form, boxed) = match line.kind {
        LineKind::Text => (Form::Item, line.content),
        LineKind::Heading(_) => (Form::GroupHeading, line.after_heading_marks()),
        _ => return None,
    };
    let (marker, after) = split(boxed)?;
    // Without a bullet, `[a] text` is more often a footnote than a task.
    if line.bullet.is_none() && marker.is_alphabetic() && !matches!(marker, 'x' | 'X') {
        return None;
    }
    let after_star = after
        .strip_prefix("\\*")
        .or_else(|| after.strip_prefix('*'))
        .filter(|rest| rest.starts_with(' '));
    let rest = after_star.unwrap_or(after);
    let ranges = BoxRanges {
        form,
        kind: Marker::Character(marker),
        marker: line.offset_of(boxed) + 1..line.offset_of(after) - 1,
        rest: line.offset_of(rest)..line.offset_of(""),
    };
    Some(Checkbox {
        optional: after_star.is_some(),
        ..Checkbox::new(index, rest, ranges)
    })
}

/// Splits `[x] text` into its marker and the text after the box. Returns `None` for a link or a
/// citation.
pub fn split(text: &str) -> Option<(char, &str)> {
    let mut characters = text.strip_prefix('[')?.chars();
    let marker = characters
        .next()
        .filter(|marker| !marker.is_numeric() && !matches!(marker, '[' | ']'))?;
    let after = characters
        .as_str()
        .trim_start_matches('\u{fe0f}')
        .strip_prefix(']')?;
    let is_word = marker.is_alphabetic() && !marker.is_ascii();
    let is_link = after.starts_with(['(', '[', ':']);
    if is_word || is_link {
        return None;
    }
    let marker = if marker.is_whitespace() { ' ' } else { marker };
    Some((marker, after))
}

/// Reads a list item with a box from one line alone, as a diff shows it. It gives the marker, and
/// the words without our note.
pub fn parse_task_line(text: &str) -> Option<(char, String)> {
    let line = Line::new(0, text.trim_start_matches('\u{feff}'));
    line.bullet?;
    let checkbox = find(&[line]).next()?;
    Some((checkbox.character()?, checkbox.text.into_owned()))
}
