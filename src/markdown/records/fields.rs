//! The date and status that a record states, in a field, a heading, a line of its own or its file's name.

use chrono::NaiveDate;

use crate::{
    markdown::syntax::{
        dates,
        document::{Kind, Line},
        inline::{field, has_word, is_one_of, plain},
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

    fn set(&mut self, name: &str, value: &str) {
        let is_status = is_one_of(name, STATUS_NAMES);
        if is_status && self.status.is_none() && value.contains(char::is_alphanumeric) {
            self.status = Some(excerpt(&value.replace("**", ""), 120));
        }
        if is_status || is_one_of(name, DATE_NAMES) {
            self.date = self.date.max(
                dates::mentions(value)
                    .filter_map(|mention| mention.date())
                    .max(),
            );
        }
    }
}

/// The date that starts a heading or is set off within it. Any other is part of what the heading says, and the first
/// day of a period is too early for what happened in it.
pub fn heading_date(text: &str) -> Option<NaiveDate> {
    let text = &text[..text.floor_char_boundary(400)];
    let dated = dates::mentions(text).filter(|mention| {
        let (before, after) = (
            text[..mention.range.start].trim_end(),
            text[mention.range.end..].trim_start(),
        );
        let is_set_off = before.ends_with(['(', '[', '—', '–', '-', ':', '|', '·', '~']);
        let goes_on = ["~", "–", "-", "to"]
            .iter()
            .filter_map(|sign| after.strip_prefix(sign))
            .any(|end| end.trim_start().starts_with(|c: char| c.is_ascii_digit()));
        let is_period =
            goes_on || after.starts_with("주간") || after == "주" || has_word(text, "week");
        !is_period
            && (is_set_off
                || !before.contains(char::is_alphanumeric)
                || is_one_of(&plain(before), DATE_NAMES))
    });
    dated.map(|mention| mention.date()).max().flatten()
}

/// What the lines of one decision state, in front matter, fields, table rows, headings or a line of its own.
pub fn stated(lines: &[Line]) -> Fields {
    let (mut fields, mut heading) = (Fields::default(), None);
    for line in lines
        .iter()
        .filter(|line| matches!(line.kind, Kind::Text | Kind::Heading(_) | Kind::FrontMatter))
    {
        let text = composed(line.words());
        if let Some(mut cells) = line.cells() {
            cells
                .next()
                .zip(cells.next())
                .into_iter()
                .for_each(|(name, value)| fields.set(&plain(name), value));
        } else {
            text.split(['|', '·']).for_each(|part| fields.read(part));
        }
        if let Kind::Heading(_) = line.kind {
            fields.date = fields.date.max(heading_date(&text));
            heading = Some(plain(text.trim_start_matches(|c: char| !c.is_alphabetic())));
        } else if let Some(name) = heading.take() {
            fields.set(
                name.split(' ')
                    .next()
                    .filter(|_| name.split(' ').count() <= 2)
                    .unwrap_or(""),
                &text,
            );
        }
        if let Some(date) = dates::leading(&text)
            .filter(|date| !text[date.range.end..].contains(char::is_alphabetic))
        {
            fields.date = fields.date.max(date.date());
        }
    }
    fields
}

/// A decision is as new as the latest line that was added to it under a date, such as `2026-05-12: reversed`.
pub fn amended(date: Option<NaiveDate>, lines: &[Line]) -> Option<NaiveDate> {
    let added = lines
        .iter()
        .filter(|line| line.kind == Kind::Text)
        .filter_map(|line| dates::leading(line.content)?.date());
    date.map(|date| added.fold(date, NaiveDate::max))
}

/// `2026-05-12-title` or `20260512-title`.
pub fn date_in_name(stem: &str) -> Option<NaiveDate> {
    let digits = stem
        .split(|c: char| !c.is_ascii_digit())
        .next()
        .filter(|digits| digits.len() == 8);
    digits
        .and_then(dates::compact)
        .or_else(|| dates::leading(stem)?.date())
}
