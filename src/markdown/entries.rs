//! Makes records of the sections, bullets, table rows and paragraphs of a log or an archive.

use std::{ops::Range, sync::Arc};

use chrono::NaiveDate;

use super::{
    dates,
    document::{Kind, Line, line_number},
    ids,
    inline::{field, has_word, is_one_of, plain, without_code},
    lifetime, privacy,
    records::paged,
    scope::extended,
    words::Reader,
};
use crate::model::{
    Record, RecordKind,
    text::{composed, excerpt},
};

const DATE_NAMES: &[&str] = &[
    "date",
    "decided",
    "decided on",
    "decision date",
    "approval date",
    "rejection date",
    "accepted",
    "updated",
    "last updated",
    "last_updated",
    "amended",
    "revised",
    "modified",
    "timestamp",
    "when",
    "completed",
    "done",
    "날짜",
    "일자",
    "일시",
    "결정일",
    "작성일",
    "수정일",
    "완료일",
    "日付",
    "日期",
];
const STATUS_NAMES: &[&str] = &["status", "state", "상태", "ステータス", "状态"];

/// A heading with the lines below it.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// Absent for the lines before the first heading.
    pub heading: Option<usize>,
    pub level: u8,
    /// Up to the next heading of any level.
    pub body: Range<usize>,
    /// The headings down to its own.
    pub path: Arc<[String]>,
    /// From its own heading, or the nearest above that has one.
    pub date: Option<NaiveDate>,
    pub private: bool,
}

/// The file's sections in order, starting with the lines before the first heading.
pub fn sections(lines: &[Line]) -> Vec<Section> {
    let start = lines.iter().take_while(|line| line.kind == Kind::FrontMatter).count();
    let private = privacy::covers(lines);
    let mut sections = vec![Section { body: start..lines.len(), private, ..Section::default() }];
    let mut open = vec![0];
    for (index, line) in lines.iter().enumerate() {
        let Kind::Heading(level) = line.kind else { continue };
        sections[open[open.len() - 1]].body.end = index;
        open.retain(|&outer| sections[outer].level < level);
        let (outer, text) = (&sections[open[open.len() - 1]], composed(line.words()));

        let section = Section {
            heading: Some(index),
            level,
            body: index + 1..lines.len(),
            path: extended(&outer.path, &text),
            date: heading_date(&text).or(outer.date),
            private: outer.private || privacy::is_on(&text) || privacy::covers(&lines[index + 1..]),
        };
        open.push(sections.len());
        sections.push(section);
    }
    sections
}

/// The date that starts a heading or is set off within it. Any other is part of what the heading says, and the first
/// day of a period is too early for what happened in it.
pub fn heading_date(text: &str) -> Option<NaiveDate> {
    let text = &text[..text.floor_char_boundary(400)];
    let dated = dates::mentions(text).filter(|mention| {
        let (before, after) = (text[..mention.range.start].trim_end(), text[mention.range.end..].trim_start());
        let is_set_off = before.ends_with(['(', '[', '—', '–', '-', ':', '|', '·', '~']);
        let goes_on = ["~", "–", "-", "to"]
            .iter()
            .filter_map(|sign| after.strip_prefix(sign))
            .any(|end| end.trim_start().starts_with(|c: char| c.is_ascii_digit()));
        let is_period = goes_on || after.starts_with("주간") || after == "주" || has_word(text, "week");
        !is_period && (is_set_off || !before.contains(char::is_alphanumeric) || is_one_of(&plain(before), DATE_NAMES))
    });
    dated.map(|mention| mention.date()).max().flatten()
}

/// Makes the records of one file.
pub struct Source<'a> {
    pub file: &'a Arc<str>,
    pub lines: &'a [Line<'a>],
    pub kind: RecordKind,
}

impl Source<'_> {
    /// A record for each top-level bullet, table row and paragraph in the section's body that is not `taken`.
    pub fn entries(&self, section: &Section, taken: impl Fn(usize) -> bool) -> Vec<Record> {
        let (mut records, mut header, mut start) = (Vec::new(), Vec::new(), section.body.start);
        while start < section.body.end {
            let line = &self.lines[start];
            let mut end = start + 1;
            if let Some(names) = line.cells().filter(|_| self.lines.get(end).is_some_and(Line::is_table_rule)) {
                (header, end) = (names.map(|name| excerpt(name, 40)).collect(), end + 1);
            } else if !taken(start) && !matches!(line.kind, Kind::Blank | Kind::Rule | Kind::Comment) {
                let text = if let Some(cells) = line.cells() {
                    row(&header, cells)
                } else {
                    end += (end..section.body.end).take_while(|&at| !taken(at) && self.continues(start, at)).count();
                    self.text(start..end)
                };
                let text = if line.bullet.is_some() { Line::new(0, &text).content } else { &text };
                if text.contains(char::is_alphanumeric) {
                    records.extend(self.entry(section, start..end, text));
                }
            }
            start = end;
        }
        records
    }

    fn continues(&self, first: usize, next: usize) -> bool {
        let (first, above, next) = (&self.lines[first], &self.lines[next - 1], &self.lines[next]);
        let is_new_block = above.kind == Kind::Blank || next.bullet.is_some() || next.cells().is_some();
        matches!(next.kind, Kind::Blank | Kind::Fenced) || next.indent > first.indent || !is_new_block
    }

    /// The record of one entry, named by its id or its line.
    pub fn entry(&self, section: &Section, lines: Range<usize>, text: &str) -> Vec<Record> {
        let written = ids::leading(text).filter(|written| written.is_certain && !written.is_number()).map(|w| w.id);
        let id = match written {
            Some(id) if self.kind == RecordKind::Done => id.to_owned(),
            Some(id) => format!("{}#{id}", self.file),
            None => format!("{}#{}", self.file, line_number(lines.start)),
        };
        let mut record = self.record(id, section, lines, text.to_owned());
        let contents = || text.lines().map(|line| Line::new(0, line).content);
        let mut fields = Fields::default();
        contents().flat_map(|line| line.split(" | ")).for_each(|part| fields.read(part));
        record.earliest = written.and_then(lifetime::date_in_id);
        let own_date = dates::leading(text).map(|mention| mention.date_from(record.earliest.or(section.date)));
        let dates = [record.date, own_date.flatten(), fields.date, lifetime::closed(contents(), record.earliest)];
        // If its own date can't be placed, its heading's may be too early.
        record.date = dates.into_iter().max().flatten().filter(|_| own_date != Some(None));
        record.status = fields.status;
        paged(record)
    }

    /// A record of these lines, with the links and the privacy that their words give it.
    pub fn record(&self, id: String, section: &Section, lines: Range<usize>, text: String) -> Record {
        let mut reader = Reader::new(&[], None);
        let prose = self.lines[lines.clone()].iter().filter(|line| !line.is_code());
        let (comments, prose): (Vec<&Line>, Vec<_>) = prose.partition(|line| line.kind == Kind::Comment);
        comments.iter().for_each(|line| reader.line(&composed(line.content)));
        // A comment can make a record private, but it closes nothing.
        (reader.words.supersedes, reader.words.closes) = Default::default();
        prose.iter().for_each(|line| reader.line(&without_code(&composed(line.content))));
        Record {
            id,
            kind: self.kind,
            file: self.file.clone(),
            line: line_number(lines.start),
            section: section.path.clone(),
            date: section.date,
            text,
            supersedes: reader.words.supersedes,
            closes: reader.words.closes,
            private: section.private || reader.words.private,
            ..Record::default()
        }
    }

    /// The lines as composed text, without comments.
    pub fn text(&self, range: Range<usize>) -> String {
        let shown = self.lines[range].iter().filter(|line| line.kind != Kind::Comment);
        let mut lines: Vec<&str> = shown.map(|line| line.raw.trim_end()).collect();
        lines.dedup_by(|next, previous| next.is_empty() && previous.is_empty());
        while lines.pop_if(|last| last.bytes().all(|byte| byte == b'-')).is_some() {}
        composed(lines.join("\n").trim()).into_owned()
    }
}

/// A row as one line, with each cell named by its column, except a first that is an id.
fn row<'a>(header: &[String], cells: impl Iterator<Item = &'a str>) -> String {
    let named = cells.enumerate().filter(|(_, cell)| !cell.is_empty()).map(|(column, cell)| match header.get(column) {
        Some(name) if !name.is_empty() && (column > 0 || ids::leading(cell).is_none()) => format!("{name}: {cell}"),
        _ => cell.to_owned(),
    });
    composed(&named.collect::<Vec<_>>().join(" | ")).into_owned()
}

/// The date and status that a record states.
#[derive(Default)]
pub struct Fields {
    /// The latest, since a record that was amended is as new as its amendment.
    pub date: Option<NaiveDate>,
    pub status: Option<String>,
}

impl Fields {
    /// Reads a line such as `**Status:** Accepted`.
    pub fn read(&mut self, content: &str) {
        if let Some((name, value)) = field(content) {
            self.set(name, value);
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let is_status = is_one_of(name, STATUS_NAMES);
        if is_status && self.status.is_none() && value.contains(char::is_alphanumeric) {
            self.status = Some(excerpt(&value.replace("**", ""), 120));
        }
        if is_status || is_one_of(name, DATE_NAMES) {
            self.date = self.date.max(dates::mentions(value).filter_map(|mention| mention.date()).max());
        }
    }
}
