//! Reads and writes our note on a task's line: ` (autopilot 2027-01-02 closed: TEXT)`.

use std::ops::Range;

use super::inline::without_code;
use crate::model::{
    Note, NoteKind,
    text::{composed, excerpt},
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
/// or a field by another tool.
fn sanitize(text: &str) -> String {
    let characters: Vec<char> = excerpt(&composed(text), MAX_CHARACTERS).chars().collect();
    let replaced = characters.iter().enumerate().map(|(index, &character)| {
        let previous = index
            .checked_sub(1)
            .map_or(' ', |before| characters[before]);
        let next = characters.get(index + 1).copied().unwrap_or(' ');
        match character {
            '(' | '[' | '{' | '<' => '‹',
            ')' | ']' | '}' | '>' => '›',
            '`' => '\'',
            '~' => '∼',
            '$' => '＄',
            '|' | '\\' => '/',
            '_' | '#' if previous.is_alphanumeric() && next.is_alphanumeric() => character,
            '%' | '=' if next != character => character,
            '*'
            | '_'
            | '#'
            | '%'
            | '='
            | '^'
            | '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => ' ',
            _ if FIELD_SIGNS.contains(character) => ' ',
            _ => character,
        }
    });
    excerpt(&replaced.collect::<String>(), MAX_CHARACTERS)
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
    let length = rest
        .find(['(', ')'])
        .filter(|&at| rest[at..].starts_with(')'))?;
    let note = Note {
        kind,
        date: date.parse().ok()?,
        text: composed(rest[..length].trim()).into_owned(),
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
