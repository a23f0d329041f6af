//! Reads and writes our note on a task's line: ` (autopilot 2027-01-02 closed: TEXT)`.

use std::ops::Range;

use super::inline::without_code;
use crate::model::{
    Note, NoteKind,
    text::{composed, excerpt, is_direction_mark},
};

const OPENING: &str = " (autopilot ";
const KINDS: [(NoteKind, &str); 3] = [
    (NoteKind::Closed, " closed:"),
    (NoteKind::NeedsYou, " needs you:"),
    (NoteKind::Claimed, " claimed:"),
];
const MAX_CHARACTERS: usize = 160;
/// The signs that start a field of Obsidian Tasks, which reads them only at the end of a line.
const FIELD_SIGNS: &str = "🆔⛔🔺⏫🔼🔽⏬📅📆🗓⏳⌛🛫➕✅❌🔁🏁";

/// Formats the note, with its leading space.
pub fn render(note: &Note) -> String {
    let label = KINDS
        .iter()
        .find(|(kind, _)| *kind == note.kind)
        .map_or("", |(_, label)| label);
    format!("{OPENING}{}{label} {})", note.date, sanitize(&note.text))
}

/// Makes `text` one short line that cannot end the note early, open markup, or be taken for a tag
/// or a field by another tool. People copy error messages from it, so a character gets a backslash
/// only where it could do one of those things.
fn sanitize(text: &str) -> String {
    let is_dropped = |c| FIELD_SIGNS.contains(c) || is_direction_mark(c);
    // A backslash does not keep a backtick from ending a code span that the title has begun.
    let text = composed(text).replace(is_dropped, " ").replace('`', "'");
    let text = excerpt(&text, MAX_CHARACTERS);
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    let is_repeated = |part: &str| text.matches(part).nth(1).is_some();
    let has_plain_parentheses =
        closing_parenthesis(&format!("{text})")) == Some(text.len()) && !has(&["](", "::", "\\"]);
    let has_plain_brackets = !has(&["](", "][", "[[", "[^", "::", "[ ]", "[x]"]);

    let mut escaped = String::new();
    let mut previous = ' ';
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let next = characters.peek().copied().unwrap_or(')');
        let is_markup = match character {
            '(' | ')' => !has_plain_parentheses,
            '[' | ']' => !has_plain_brackets,
            '<' => next.is_ascii_alphabetic() || "/!?%".contains(next),
            '!' => previous == '<',
            '|' => true,
            '\\' => next.is_ascii_punctuation(),
            '*' => previous != ' ' || next != ' ',
            '_' => !previous.is_alphanumeric() || !next.is_alphanumeric(),
            '#' => !previous.is_alphanumeric() && next != ' ',
            '$' => is_repeated("$"),
            '~' => is_repeated("~"),
            '=' => next == '=' && is_repeated("=="),
            '%' => next == '%' || previous == '%',
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(character);
        previous = character;
    }
    escaped
}

/// Gives each character with its offset, and whether it is bare. A backslash that escapes one is
/// left out.
fn unescaped(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let mut characters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (at, character) = characters.next()?;
        let escaped =
            characters.next_if(|(_, next)| character == '\\' && next.is_ascii_punctuation());
        Some(escaped.map_or((at, character, true), |(at, next)| (at, next, false)))
    })
}

/// Finds the `)` that closes a parenthesis which was opened before `text`.
fn closing_parenthesis(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, character, is_bare) in unescaped(text) {
        match character {
            // A note that was never closed must not swallow the next one.
            '(' if is_bare && text[at..].starts_with(OPENING.trim_start()) => return None,
            '(' if is_bare => depth += 1,
            ')' if is_bare && depth == 0 => return Some(at),
            ')' if is_bare => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Returns our notes in `line`, each with its byte range. There is more than one only after a
/// merge.
pub fn find(line: &str) -> Vec<(Range<usize>, Note)> {
    if !line.contains(OPENING) {
        return Vec::new();
    }
    let masked = without_code(line);
    masked
        .match_indices(OPENING.trim_end())
        .filter_map(|(start, _)| read_at(line, start))
        .collect()
}

fn read_at(line: &str, start: usize) -> Option<(Range<usize>, Note)> {
    let (date, rest) = line[start..]
        .strip_prefix(OPENING)?
        .split_at_checked("2027-01-02".len())?;
    let (kind, rest) = KINDS
        .iter()
        .find_map(|(kind, label)| Some((*kind, rest.strip_prefix(label)?)))?;
    let length = closing_parenthesis(rest)?;
    let text: String = unescaped(rest[..length].trim()).map(|it| it.1).collect();
    let note = Note {
        kind,
        date: date.parse().ok()?,
        text: composed(&text).into_owned(),
    };
    Some((start..line.len() - rest.len() + length + 1, note))
}

/// Returns the range `within` of `line`, without the `notes` that were found there.
pub fn without(line: &str, within: Range<usize>, notes: &[(Range<usize>, Note)]) -> String {
    let mut kept = String::new();
    let mut from = within.start;
    for (range, _) in notes {
        kept.push_str(&line[from..range.start]);
        from = range.end;
    }
    kept + &line[from..within.end]
}

/// Converts an offset into a line without its `notes` to one into the line with them.
pub fn offset_with(notes: &[(Range<usize>, Note)], offset: usize) -> usize {
    let pass = |at: usize, (note, _): &(Range<usize>, Note)| {
        if note.start <= at {
            at + note.len()
        } else {
            at
        }
    };
    notes.iter().fold(offset, pass)
}

/// Returns where a new note goes: at the end of the line, but before any field or block id that
/// other tools read only there.
pub fn insertion_point(line: &str) -> usize {
    let masked = without_code(line);
    let text = masked.trim_end().trim_end_matches('\\').trim_end();
    let first_word = text.find(char::is_alphanumeric).unwrap_or(text.len());
    let starts_field = |rest: &str| {
        let word = rest.split(' ').next().unwrap_or(rest);
        word.starts_with(|c| FIELD_SIGNS.contains(c))
            || word.starts_with(['[', '(']) && word.contains("::")
            || word.starts_with('^') && word.len() == rest.len()
    };
    let mut spaces = text.match_indices(' ').map(|(at, _)| at);
    spaces
        .find(|&at| at > first_word && starts_field(&text[at + 1..]))
        .unwrap_or(text.len())
}
