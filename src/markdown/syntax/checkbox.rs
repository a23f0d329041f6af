//! Finds the checkboxes among a file's lines.

use std::{borrow::Cow, ops::Range};

use super::{
    line::{Line, LineKind},
    note,
};
use crate::model::{Note, text::composed};

/// A box at the start of a list item, a heading or a bare line.
#[derive(Debug)]
pub struct Checkbox<'a> {
    /// An index into the file's lines.
    pub line: usize,
    pub marker: char,
    pub ranges: BoxRanges,
    /// Kiro writes an optional task as `[ ]*`.
    pub optional: bool,
    /// The rest of the line, in composed Unicode and without our note.
    pub text: Cow<'a, str>,
    pub note: Option<Note>,
}

/// The bytes of a file that an edit to one task may touch.
#[derive(Clone, Debug, PartialEq)]
pub struct BoxRanges {
    pub marker: Range<usize>,
    /// The bytes from the end of the box to the end of its line.
    pub rest: Range<usize>,
}

/// Returns the boxes on these lines, in file order.
pub fn find<'a>(lines: &[Line<'a>]) -> impl Iterator<Item = Checkbox<'a>> {
    lines
        .iter()
        .enumerate()
        .filter_map(|(index, line)| read(index, line))
}

fn read<'a>(index: usize, line: &Line<'a>) -> Option<Checkbox<'a>> {
    let boxed = match line.kind {
        LineKind::Text => line.content,
        LineKind::Heading(_) => line.content.trim_start_matches('#').trim_start(),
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
    let mut notes = note::find(rest);
    let text = if notes.is_empty() {
        composed(rest.trim())
    } else {
        let without_notes = note::without(rest, 0..rest.len(), &notes);
        Cow::Owned(composed(without_notes.trim()).into_owned())
    };
    let ranges = BoxRanges {
        marker: line.offset_of(boxed) + 1..line.offset_of(after) - 1,
        rest: line.offset_of(rest)..line.offset_of(""),
    };
    Some(Checkbox {
        line: index,
        marker,
        ranges,
        optional: after_star.is_some(),
        text,
        note: notes.pop().map(|(_, note)| note),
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
    Some((checkbox.marker, checkbox.text.into_owned()))
}
