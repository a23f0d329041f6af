//! Finds the date and status that a record states in a field, a heading, a line of its own or its
//! file's name.

use chrono::NaiveDate;

use crate::{
    markdown::syntax::{
        dates,
        inline::{field, has_word, is_one_of, plain},
        line::{Line, LineKind},
    },
    model::text::{composed, excerpt},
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

/// The date and the status that a record states.
#[derive(Default)]
pub struct Fields {
    /// The latest date, because an amended record is as new as its amendment.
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

    fn set(&mut self, name: &str, value: &str) {
        let is_status = is_one_of(name, STATUS_NAMES);
        if is_status && self.status.is_none() && value.contains(char::is_alphanumeric) {
            self.status = Some(excerpt(&value.replace("**", ""), 120));
        }
        if is_status || is_one_of(name, DATE_NAMES) {
            let latest = dates::mentions(value)
                .filter_map(|mention| mention.date())
                .max();
            self.date = self.date.max(latest);
        }
    }
}

/// Returns the date that starts a heading or is set off within it by punctuation.
///
/// Any other date is part of what the heading says. The first day of a period does not count
/// either, because it is too early for most of what happened in the period.
pub fn heading_date(text: &str) -> Option<NaiveDate> {
    let text = &text[..text.floor_char_boundary(400)];
    let dated = dates::mentions(text).filter(|mention| {
        let before = text[..mention.range.start].trim_end();
        let after = text[mention.range.end..].trim_start();
        let is_set_off = before.ends_with(['(', '[', '—', '–', '-', ':', '|', '·', '~']);
        let starts_range = ["~", "–", "-", "to"]
            .iter()
            .filter_map(|sign| after.strip_prefix(sign))
            .any(|end| end.trim_start().starts_with(|c: char| c.is_ascii_digit()));
        let is_period =
            starts_range || after.starts_with("주간") || after == "주" || has_word(text, "week");
        !is_period
            && (is_set_off
                || !before.contains(char::is_alphanumeric)
                || is_one_of(&plain(before), DATE_NAMES))
    });
    dated.map(|mention| mention.date()).max().flatten()
}

/// Reads the fields of one decision from its front matter, text, table rows and headings.
pub fn stated(lines: &[Line]) -> Fields {
    let mut fields = Fields::default();
    // A short heading such as "Status" names a field, whose value is the next line.
    let mut heading = None;
    for line in lines.iter().filter(|line| {
        matches!(
            line.kind,
            LineKind::Text | LineKind::Heading(_) | LineKind::FrontMatter
        )
    }) {
        let text = composed(line.words());
        if let Some(mut cells) = line.cells() {
            if let Some(name) = cells.next()
                && let Some(value) = cells.next()
            {
                fields.set(&plain(name), value);
            }
        } else {
            for part in text.split(['|', '·']) {
                fields.read(part);
            }
        }
        if let LineKind::Heading(_) = line.kind {
            fields.date = fields.date.max(heading_date(&text));
            heading = Some(plain(text.trim_start_matches(|c: char| !c.is_alphabetic())));
        } else if let Some(name) = heading.take() {
            let words: Vec<_> = name.split(' ').collect();
            if let [field] | [field, _] = words[..] {
                fields.set(field, &text);
            }
        }
        if let Some(date) = dates::leading(&text)
            && !text[date.range.end..].contains(char::is_alphabetic)
        {
            fields.date = fields.date.max(date.date());
        }
    }
    fields
}

/// Moves a decision's `date` up to that of its latest dated line, such as `2026-05-12: reversed`.
pub fn amended(date: Option<NaiveDate>, lines: &[Line]) -> Option<NaiveDate> {
    let added = lines
        .iter()
        .filter(|line| line.kind == LineKind::Text)
        .filter_map(|line| dates::leading(line.content)?.date());
    date.map(|date| added.fold(date, NaiveDate::max))
}

/// Returns the date in a file name such as `2026-05-12-title` or `20260512-title`.
pub fn date_in_name(stem: &str) -> Option<NaiveDate> {
    let digits = stem
        .split(|c: char| !c.is_ascii_digit())
        .next()
        .filter(|digits| digits.len() == 8);
    digits
        .and_then(dates::compact)
        .or_else(|| dates::leading(stem)?.date())
}
