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

/// The evidence that a task gives. There is none unless it is closed work, and none if the gate itself closed it.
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
        supersedes: task.attributes.supersedes.clone(),
        closes: task.attributes.closes.clone(),
        private: task.attributes.private,
    })
}

/// The record, or its parts if it is long. Each part starts with the title; only the first carries the links.
pub fn paged(mut record: Record) -> Vec<Record> {
    // No text has more tokens than bytes.
    if record.text.len() as u64 <= PART_TOKENS || estimate_tokens(&record.text) <= PART_TOKENS {
        return vec![record];
    }
    let text = std::mem::take(&mut record.text);
    let title = excerpt(text.lines().next().unwrap_or(""), TITLE_CHARACTERS) + "\n\n";
    let (mut parts, mut rest) = (Vec::new(), text.as_str());
    while !rest.is_empty() {
        let heading = if parts.is_empty() { "" } else { title.as_str() };
        let (part, after) = rest.split_at(cut(rest, PART_TOKENS - estimate_tokens(heading)));
        let (supersedes, closes) = (
            std::mem::take(&mut record.supersedes),
            std::mem::take(&mut record.closes),
        );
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

/// The length of a start of `text` within `tokens`, which ends at the largest break in its second half.
fn cut(text: &str, tokens: u64) -> usize {
    let mut thirds = 0;
    let over = text.char_indices().find(|(_, character)| {
        thirds += if character.is_ascii() { 1 } else { 3 };
        thirds > tokens * 3
    });
    let Some((end, _)) = over else {
        return text.len();
    };
    let breaks = ["\n\n", "\n", ". ", " "].into_iter();
    breaks
        .filter_map(|gap| Some(text[..end].rfind(gap)? + gap.len()))
        .find(|&at| at > end / 2)
        .unwrap_or(end)
}
