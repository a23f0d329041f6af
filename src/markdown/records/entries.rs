//! Makes records of the sections, bullets, table rows and paragraphs of a log or an archive.

use std::{ops::Range, sync::Arc};

use super::{fields::Fields, paged, sections::Section};
use crate::{
    markdown::{
        Syntax,
        syntax::{
            dates, ids,
            inline::without_code,
            line::{Line, LineKind, line_number},
        },
        tasks::{attributes::AttributeReader, context::subject_of, open_close_dates},
    },
    model::{
        Record, RecordKind,
        text::{composed, excerpt},
    },
};

/// Makes the records of one file.
pub struct EntrySource<'a> {
    pub file: &'a Arc<str>,
    pub lines: &'a [Line<'a>],
    pub kind: RecordKind,
}

impl EntrySource<'_> {
    /// A record for each top-level bullet, table row and paragraph in the section's body that is
    /// not `taken`.
    pub fn entries(&self, section: &Section, taken: impl Fn(usize) -> bool) -> Vec<Record> {
        let mut records = Vec::new();
        let mut column_names = Vec::new();
        let mut start = section.body.start;
        while start < section.body.end {
            let line = &self.lines[start];
            let mut end = start + 1;
            if let Some(names) = line.cells()
                && self.lines.get(end).is_some_and(Line::is_table_rule)
            {
                column_names = names.map(|name| excerpt(name, 40)).collect();
                end += 1;
            } else if !taken(start)
                && !matches!(
                    line.kind,
                    LineKind::Blank | LineKind::Rule | LineKind::Comment
                )
            {
                let text = if let Some(cells) = line.cells() {
                    row(&column_names, cells)
                } else {
                    end += (end..section.body.end)
                        .take_while(|&at| !taken(at) && self.continues(start, at))
                        .count();
                    self.text(start..end)
                };
                let text = if line.bullet.is_some() {
                    Line::new(0, &text).content
                } else {
                    &text
                };
                if text.contains(char::is_alphanumeric) {
                    records.extend(self.entry(section, start..end, text));
                }
            }
            start = end;
        }
        records
    }

    /// A record for each heading that is not `taken` and has nothing under it, if it is a sentence
    /// such as "We have left Heroku". "Today" is only a section that is empty for now.
    pub fn lone_headings(
        &self,
        sections: &[Section],
        taken: impl Fn(usize) -> bool,
    ) -> Vec<Record> {
        const FEWEST_WORDS: usize = 3;
        let mut records = Vec::new();
        for (index, section) in sections.iter().enumerate() {
            let Some(heading) = section.heading.filter(|&line| !taken(line)) else {
                continue;
            };
            let has_subsections = sections
                .get(index + 1)
                .is_some_and(|next| next.level > section.level);
            let is_empty = self.lines[section.body.clone()]
                .iter()
                .all(|line| matches!(line.kind, LineKind::Blank | LineKind::Rule));
            let words = composed(self.lines[heading].words());
            let is_a_sentence = || {
                subject_of(&words).is_some_and(|subject| subject.split(' ').count() >= FEWEST_WORDS)
            };
            if is_empty && !has_subsections && is_a_sentence() {
                records.extend(self.entry(section, heading..heading + 1, &words));
            }
        }
        records
    }

    /// Whether the line at `next` continues the entry that starts at `first`.
    fn continues(&self, first: usize, next: usize) -> bool {
        let first = &self.lines[first];
        let above = &self.lines[next - 1];
        let next = &self.lines[next];
        let is_new_block =
            above.kind == LineKind::Blank || next.bullet.is_some() || next.cells().is_some();
        matches!(next.kind, LineKind::Blank | LineKind::Fenced)
            || next.indent > first.indent
            || !is_new_block
    }

    /// Makes the record of one entry, in several parts if it is long. It is named by its id, or
    /// else by its line.
    pub fn entry(&self, section: &Section, lines: Range<usize>, text: &str) -> Vec<Record> {
        let written = ids::of_record(text);
        let id = match written {
            Some(id) if self.kind == RecordKind::Done => id.to_owned(),
            Some(id) => format!("{}#{id}", self.file),
            None => format!("{}#{}", self.file, line_number(lines.start)),
        };
        let mut record = self.record(id, section, lines, text.to_owned());
        let contents = || text.lines().map(|line| Line::new(0, line).content);
        let mut fields = Fields::default();
        for part in contents().flat_map(|line| line.split(" | ")) {
            fields.read(part);
        }
        record.earliest = written.and_then(open_close_dates::date_in_id);
        let mention = dates::leading(text);
        let own_date = mention
            .as_ref()
            .and_then(|mention| mention.date_from(record.earliest.or(section.date)));
        if mention.is_some() && own_date.is_none() {
            // The entry has a date of its own whose year is unknown. Any other may be too early.
            record.date = None;
        } else {
            let closed = open_close_dates::closed(contents(), record.earliest);
            record.date = record.date.max(own_date).max(fields.date).max(closed);
        }
        record.status = fields.status;
        paged(record)
    }

    /// A record of these lines, with the links and the privacy that their words give it.
    pub fn record(
        &self,
        id: String,
        section: &Section,
        lines: Range<usize>,
        text: String,
    ) -> Record {
        let syntax = Syntax::default();
        let mut reader = AttributeReader::new(&syntax, None);
        let own_lines = &self.lines[lines.clone()];
        for line in own_lines {
            if line.kind == LineKind::Comment {
                reader.read_line(&composed(line.content));
            }
        }
        // A comment can make a record private, but it closes nothing.
        reader.attributes.supersedes.clear();
        reader.attributes.closes.clear();
        for line in own_lines {
            if line.kind != LineKind::Comment && !line.is_code() {
                reader.read_line(&without_code(&composed(line.content)));
            }
        }
        Record {
            id,
            kind: self.kind,
            file: self.file.clone(),
            line: line_number(lines.start),
            section: section.path.clone(),
            date: section.date,
            text,
            supersedes: reader.attributes.supersedes,
            closes: reader.attributes.closes,
            private: section.private || reader.attributes.private,
            ..Record::default()
        }
    }

    /// The lines as composed text, without comments.
    pub fn text(&self, range: Range<usize>) -> String {
        let shown = self.lines[range]
            .iter()
            .filter(|line| line.kind != LineKind::Comment);
        let mut lines: Vec<&str> = shown.map(|line| line.raw.trim_end()).collect();
        lines.dedup_by(|next, previous| next.is_empty() && previous.is_empty());
        // Blank lines and rules at the end only separate this text from the next.
        while lines
            .last()
            .is_some_and(|last| last.bytes().all(|byte| byte == b'-'))
        {
            lines.pop();
        }
        composed(lines.join("\n").trim()).into_owned()
    }
}

/// Formats a table row as one line. Each cell is labelled with its column's name, except for an id
/// in the first.
fn row<'a>(header: &[String], cells: impl Iterator<Item = &'a str>) -> String {
    let named = cells
        .enumerate()
        .filter(|(_, cell)| !cell.is_empty())
        .map(|(column, cell)| match header.get(column) {
            Some(name) if !name.is_empty() && (column > 0 || ids::leading(cell).is_none()) => {
                format!("{name}: {cell}")
            }
            _ => cell.to_owned(),
        });
    composed(&named.collect::<Vec<_>>().join(" | ")).into_owned()
}
