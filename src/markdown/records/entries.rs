//! Makes records of the sections, bullets, table rows and paragraphs of a log or an archive.

use std::{ops::Range, sync::Arc};

use super::{fields::Fields, paged, sections::Section};
use crate::{
    markdown::{
        syntax::{
            dates,
            document::{Kind, Line, line_number},
            ids,
            inline::without_code,
        },
        tasks::{attributes::Reader, context::subject_of, open_close_dates},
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
    /// A record for each top-level bullet, table row and paragraph in the section's body that is not `taken`.
    pub fn entries(&self, section: &Section, taken: impl Fn(usize) -> bool) -> Vec<Record> {
        let (mut records, mut header, mut start) = (Vec::new(), Vec::new(), section.body.start);
        while start < section.body.end {
            let line = &self.lines[start];
            let mut end = start + 1;
            if let Some(names) = line
                .cells()
                .filter(|_| self.lines.get(end).is_some_and(Line::is_table_rule))
            {
                (header, end) = (names.map(|name| excerpt(name, 40)).collect(), end + 1);
            } else if !taken(start)
                && !matches!(line.kind, Kind::Blank | Kind::Rule | Kind::Comment)
            {
                let text = if let Some(cells) = line.cells() {
                    row(&header, cells)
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

    /// A record for each heading that is not `taken` and has nothing under it, if it is a sentence such as "We have left
    /// Heroku". "Today" is only a section that is empty for now.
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
                .all(|line| matches!(line.kind, Kind::Blank | Kind::Rule));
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

    fn continues(&self, first: usize, next: usize) -> bool {
        let (first, above, next) = (&self.lines[first], &self.lines[next - 1], &self.lines[next]);
        let is_new_block =
            above.kind == Kind::Blank || next.bullet.is_some() || next.cells().is_some();
        matches!(next.kind, Kind::Blank | Kind::Fenced)
            || next.indent > first.indent
            || !is_new_block
    }

    /// The record of one entry, named by its id or its line.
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
        contents()
            .flat_map(|line| line.split(" | "))
            .for_each(|part| fields.read(part));
        record.earliest = written.and_then(open_close_dates::date_in_id);
        let own_date =
            dates::leading(text).map(|mention| mention.date_from(record.earliest.or(section.date)));
        let dates = [
            record.date,
            own_date.flatten(),
            fields.date,
            open_close_dates::closed(contents(), record.earliest),
        ];
        // If its own date can't be placed, its heading's may be too early.
        record.date = dates
            .into_iter()
            .max()
            .flatten()
            .filter(|_| own_date != Some(None));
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
        let mut reader = Reader::new(&[], None);
        let prose = self.lines[lines.clone()]
            .iter()
            .filter(|line| !line.is_code());
        let (comments, prose): (Vec<&Line>, Vec<_>) =
            prose.partition(|line| line.kind == Kind::Comment);
        comments
            .iter()
            .for_each(|line| reader.line(&composed(line.content)));
        // A comment can make a record private, but it closes nothing.
        (reader.attributes.supersedes, reader.attributes.closes) = Default::default();
        prose
            .iter()
            .for_each(|line| reader.line(&without_code(&composed(line.content))));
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
            .filter(|line| line.kind != Kind::Comment);
        let mut lines: Vec<&str> = shown.map(|line| line.raw.trim_end()).collect();
        lines.dedup_by(|next, previous| next.is_empty() && previous.is_empty());
        while lines
            .pop_if(|last| last.bytes().all(|byte| byte == b'-'))
            .is_some()
        {}
        composed(lines.join("\n").trim()).into_owned()
    }
}

/// A row as one line, with each cell named by its column, except a first that is an id.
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
