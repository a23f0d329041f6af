//! Finds the days on which a task was opened and closed.
//!
//! A record that predates a task cannot close it, so an opening date that is too late, or a closing
//! date that is too early, hides evidence. A date therefore counts only where the words beside it
//! say what it is.

use chrono::NaiveDate;

use crate::markdown::syntax::{dates, inline::is_one_of};

const OPENING: &[&str] = &[
    "created",
    "opened",
    "added",
    "filed",
    "등록",
    "등록일",
    "생성일",
    "작성일",
    "추가",
];
const CLOSING: &[&str] = &[
    "done",
    "completed",
    "completion",
    "finished",
    "closed",
    "cancelled",
    "canceled",
    "dropped",
    "decided",
    "resolved",
    "fixed",
    "shipped",
    "merged",
    "완료",
    "완료일",
    "끝",
    "취소",
    "폐기",
    "결정",
    "확정",
    "종료",
    "해결",
];
/// After a date, these words show that it is a plan or a fraction.
const NOT_A_CLOSING: &[&str] = &[
    "까지", "예정", "마감", "목표", "부터", "시작", "due", "deadline", "planned", "started", "of",
    "tests", "pass", "passed", "passing", "items", "steps", "files", "개", "건", "통과", "성공",
];

/// The date in an id such as `T-260603-30`.
pub fn date_in_id(id: &str) -> Option<NaiveDate> {
    let mut parts = id.split('-');
    let digits = parts.nth(1)?;
    // Without a serial number after them, the digits are themselves the serial number.
    parts.next()?;
    dates::compact(digits)
}

/// The earliest date on these lines that is given as the day of opening.
pub fn opened<'a>(lines: impl Iterator<Item = &'a str>) -> Option<NaiveDate> {
    let dates = lines.flat_map(|line| {
        dates::mentions(line).filter_map(|mention| {
            let date = mention.date()?;
            let before = line[..mention.range.start].trim_end();
            let after = &line[mention.range.end..];
            // In a sentence, "added 2026-05-12" may be about anything. As a field or in brackets,
            // it is about the task.
            let is_aside =
                after.starts_with([')', ']']) || before.trim_end_matches('*').ends_with(':');
            let is_named = is_aside && is_one_of(last_word(before), OPENING)
                || before.ends_with('(') && is_one_of(first_word(after), OPENING);
            (is_named || before.ends_with('➕')).then_some(date)
        })
    });
    dates.min()
}

/// The latest date that is given as the day of closing. The first line is the title; the others
/// have no bullets.
pub fn closed<'a>(
    lines: impl Iterator<Item = &'a str>,
    opened: Option<NaiveDate>,
) -> Option<NaiveDate> {
    let mut latest = None;
    for (index, line) in lines.enumerate() {
        for mention in dates::mentions(line) {
            let before = line[..mention.range.start].trim_end();
            let after = &line[mention.range.end..];
            let is_note = index > 0;
            if says_closed(before, after, is_note, opened.is_some()) {
                // A closing date whose year is unknown may be the latest, so no other date is safe.
                let date = mention
                    .date_from(opened)
                    .filter(|&date| Some(date) >= opened)?;
                latest = latest.max(Some(date));
            }
        }
    }
    latest
}

/// Whether the text `before` and `after` a date shows that it is a closing date.
fn says_closed(before: &str, after: &str, is_note: bool, is_dated_task: bool) -> bool {
    if is_one_of(first_word(after), NOT_A_CLOSING) || after.trim_start().starts_with("완료 예정")
    {
        return false;
    }
    let ends_with = |signs: &[&str]| signs.iter().any(|sign| before.ends_with(sign));
    let starts_sentence =
        before.trim_end_matches(['*', '_', '[', '(']).is_empty() || before.ends_with('.');
    let word_before = last_word(before.strip_suffix(" on").unwrap_or(before));
    let word_after = first_word(after);
    ends_with(&["✅", "❌", "→", "->", "⇒"])
        || is_note && starts_sentence
        || is_dated_task && ends_with(&["—", "–", "--"])
|| is_one_of(word_before, CLOSING)
// Korean puts the word after the date.
|| !word_after.is_ascii() && is_one_of(word_after, CLOSING)
}

fn last_word(text: &str) -> &str {
    let text = text.trim_end_matches([' ', ':', '*', '_', '(']);
    &text[text.trim_end_matches(char::is_alphabetic).len()..]
}

fn first_word(text: &str) -> &str {
    let text = text.trim_start();
    &text[..text.len() - text.trim_start_matches(char::is_alphabetic).len()]
}
