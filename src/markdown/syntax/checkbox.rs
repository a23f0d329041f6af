//! Finds the checkboxes among a file's lines.

use std::{borrow::Cow, ops::Range};

use super::{
    document::{Kind, Line},
    note,
};
use crate::model::{Note, text::composed};

/// A box at the start of a list item, a heading or a bare line.
#[derive(Debug)]
pub struct Checkbox<'a> {
    /// An index into the file's lines.
    pub line: usize,
    pub marker: char,
    pub place: Place,
    /// Kiro writes an optional task as `[ ]*`.
    pub optional: bool,
    /// The rest of the line, composed and without our note.
    pub text: Cow<'a, str>,
    pub note: Option<Note>,
}

/// The bytes of a file that an edit to one task may touch.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub marker: Range<usize>,
    /// From after the box to the end of its line.
    pub rest: Range<usize>,
}

pub fn find<'a>(lines: &[Line<'a>]) -> impl Iterator<Item = Checkbox<'a>> {
    lines
        .iter()
        .enumerate()
        .filter_map(|(index, line)| read(index, line))
}

fn read<'a>(index: usize, line: &Line<'a>) -> Option<Checkbox<'a>> {
    let boxed = match line.kind {
        Kind::Text => line.content,
        Kind::Heading(_) => line.content.trim_start_matches('#').trim_start(),
        _ => return None,
    };
    let (marker, after) = split(boxed)?;
    // Without a bullet, `[a] text` is more often a footnote than a task.
    if line.bullet.is_none() && marker.is_alphabetic() && !matches!(marker, 'x' | 'X') {
        return None;
    }
    let starred = after
        .strip_prefix("\\*")
        .or_else(|| after.strip_prefix('*'))
        .filter(|rest| rest.starts_with(' '));
    let rest = starred.unwrap_or(after);
    let mut notes = note::find(rest);
    let text = if notes.is_empty() {
        composed(rest.trim())
    } else {
        Cow::Owned(composed(note::without(rest, 0..rest.len(), &notes).trim()).into_owned())
    };
    let place = Place {
        marker: line.offset_of(boxed) + 1..line.offset_of(after) - 1,
        rest: line.offset_of(rest)..line.offset_of(""),
    };
    Some(Checkbox {
        line: index,
        marker,
        place,
        optional: starred.is_some(),
        text,
        note: notes.pop().map(|n| n.1),
    })
}

/// Splits `[x] text` into its marker and what follows the box. Links and citations are no boxes.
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
    let marker = if marker.is_whitespace() { ' ' } else { marker };
    (!is_word && !after.starts_with(['(', '[', ':'])).then_some((marker, after))
}

/// Reads a list item with a box from one line alone, as a diff shows it. It gives the marker, and
/// the words without our note.
pub fn parse_task_line(text: &str) -> Option<(char, String)> {
    let line = Line::new(0, text.trim_start_matches('\u{feff}'));
    line.bullet?;
    let checkbox = find(&[line]).next()?;
    Some((checkbox.marker, checkbox.text.into_owned()))
}
