//! Makes records of closed tasks, and cuts long records into parts that fit a judge's page.

pub mod archive;
pub mod decisions;
mod entries;
mod fields;
mod ignored_files;
pub mod notes;
mod sections;

use crate::model::{NoteKind, Record, RecordKind, Status, Task, estimate_tokens, text::excerpt};

/// The most estimated tokens in one part.
const PART_TOKENS: u64 = 1200;
const TITLE_CHARACTERS: usize = 160;

/// Returns the evidence that a task gives. Only closed work gives any, and not if the gate itself
/// closed it.
pub fn records_of(task: &Task) -> Vec<Record> {
    let is_our_close = task
        .our_note
        .as_ref()
        .is_some_and(|note| note.kind == NoteKind::Closed);
    if !task.status.is_closed() || task.not_work.is_some() || is_our_close {
        return Vec::new();
    }
    paged(Record {
        id: task.id.clone(),
        kind: if task.status == Status::Done {
            RecordKind::Done
        } else {
            RecordKind::Cancelled
        },
        file: task.file.clone(),
        line: task.line,
        section: task.section.clone(),
        date: task.closed,
        earliest: task.opened,
        status: None,
        text: task.text(),
        changed_files: String::new(),
        supersedes: task.attributes.supersedes.clone(),
        closes: task.attributes.closes.clone(),
        private: task.attributes.private,
    })
}

/// Splits a long record into parts, and leaves a short one whole. Each part starts with the title,
/// and only the first carries the links.
pub fn paged(mut record: Record) -> Vec<Record> {
    // No text has more tokens than bytes.
    if record.text.len() as u64 <= PART_TOKENS || estimate_tokens(&record.text) <= PART_TOKENS {
        return vec![record];
    }
    let text = std::mem::take(&mut record.text);
    let title = excerpt(text.lines().next().unwrap_or(""), TITLE_CHARACTERS) + "\n\n";
    let mut parts = Vec::new();
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let heading = if parts.is_empty() { "" } else { title.as_str() };
        let (part, after) = rest.split_at(cut(rest, PART_TOKENS - estimate_tokens(heading)));
        let supersedes = std::mem::take(&mut record.supersedes);
        let closes = std::mem::take(&mut record.closes);
        parts.push(Record {
            text: [heading, part.trim_end()].concat(),
            supersedes,
            closes,
            ..record.clone()
        });
        rest = after.trim_start_matches('\n');
    }
    parts
}

/// Returns where to cut `text` so that the first piece has at most `tokens`. The cut is at the
/// strongest break in the second half of that piece.
fn cut(text: &str, tokens: u64) -> usize {
    let Some(end) = first_offset_past(text, tokens) else {
        return text.len();
    };
    let breaks = ["\n\n", "\n", ". ", " "].into_iter();
    breaks
        .filter_map(|gap| Some(text[..end].rfind(gap)? + gap.len()))
        .find(|&at| at > end / 2)
        .unwrap_or(end)
}

/// Returns the offset of the character at which `text` exceeds `tokens`. Three ASCII characters
/// count as one token, and so does any other character.
fn first_offset_past(text: &str, tokens: u64) -> Option<usize> {
    let mut thirds = 0;
    for (offset, character) in text.char_indices() {
        thirds += if character.is_ascii() { 1 } else { 3 };
        if thirds > tokens * 3 {
            return Some(offset);
        }
    }
    None
}
