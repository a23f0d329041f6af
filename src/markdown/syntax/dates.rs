//! Finds dates in their usual English, Korean and numeric spellings.

use std::ops::{Range, RangeInclusive};

use chrono::{Datelike, NaiveDate};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// A day and month without a year count only within this many days after a task was opened.
/// Anything further off is more likely a fraction, or a day in the past.
const HORIZON_DAYS: i64 = 270;

/// A date as it is written, perhaps without its year.
#[derive(Clone, Debug, PartialEq)]
pub struct DateMention {
    pub range: Range<usize>,
    year: Option<u32>,
    month: u32,
    day: u32,
}

impl DateMention {
    /// The date, if its year is written.
    pub fn date(&self) -> Option<NaiveDate> {
        let year = self.year.filter(|year| (1970..2200).contains(year))?;
        NaiveDate::from_ymd_opt(year as i32, self.month, self.day)
    }

    /// The date, taking a missing year to be the one that puts it soon after `start`.
    pub fn date_from(&self, start: Option<NaiveDate>) -> Option<NaiveDate> {
        if self.year.is_some() {
            return self.date();
        }
        let start = start?;
        (start.year()..=start.year() + 1)
            .filter_map(|year| NaiveDate::from_ymd_opt(year, self.month, self.day))
            .find(|&date| (0..=HORIZON_DAYS).contains(&(date - start).num_days()))
    }
}

/// Returns every date in `text` that is not part of an id, a path or a version. An ambiguous date
/// such as `01/02/2027` is skipped.
pub fn mentions(text: &str) -> impl Iterator<Item = DateMention> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + bytes[at..].iter().position(u8::is_ascii_digit)?;
            at = start + count_digits(&bytes[start..]);
            let is_part_of_word = match bytes[..start] {
                [.., before, b'-' | b'.' | b'/' | b'_'] | [.., before] => {
                    before.is_ascii_alphanumeric()
                }
                [] => false,
            };
            if is_part_of_word {
                continue;
            }
            if let Some(mention) = mention_at(text, start) {
                at = mention.range.end;
                return Some(mention);
            }
        }
    })
}

fn count_digits(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count()
}

/// Returns the text with a space in place of each date.
pub fn without_dates(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut from = 0;
    for mention in mentions(text) {
        kept.push_str(&text[from..mention.range.start.max(from)]);
        kept.push(' ');
        from = mention.range.end;
    }
    kept + &text[from..]
}

/// The date with which `text` starts.
pub fn leading(text: &str) -> Option<DateMention> {
    let head = &text[..text.floor_char_boundary(40)];
    mentions(head)
        .next()
        .filter(|mention| !head[..mention.range.start].contains(char::is_alphanumeric))
}

/// Reads `20260512` or `260512`, as found in ids and file names.
pub fn compact(digits: &str) -> Option<NaiveDate> {
    let century = match digits.len() {
        6 => 2000,
        8 => 0,
        _ => return None,
    };
    let number: u32 = digits.parse().ok()?;
    let mention = DateMention {
        range: 0..0,
        year: Some(century + number / 10_000),
        month: number / 100 % 100,
        day: number % 100,
    };
    mention.date()
}

/// The numbers of a date, before they are checked.
struct Parts {
    year: Option<u32>,
    month: u32,
    day: u32,
}

/// Reads the date whose first digit is at `first_digit`. The name of its month may come earlier.
fn mention_at(text: &str, first_digit: usize) -> Option<DateMention> {
    let mut cursor = Cursor {
        rest: &text[first_digit..],
    };
    let digits_first = cursor
        .attempt(year_month_day)
        .or_else(|| cursor.attempt(east_asian))
        .or_else(|| cursor.attempt(day_and_month_name))
        .or_else(|| cursor.attempt(day_and_month_number));
    let (start, Parts { year, month, day }) = match digits_first {
        Some(parts) => (first_digit, parts),
        None => month_name_and_day(&text[..first_digit], &mut cursor)?,
    };
    let is_part_of_longer_value = matches!(
        cursor.rest.as_bytes(),
        [b'.' | b'/', b'0'..=b'9', ..] | [b'%' | b'a'..=b'z', ..]
    );
    let is_valid = (1..=12).contains(&month) && (1..=31).contains(&day);
    if !is_valid || is_part_of_longer_value {
        return None;
    }
    Some(DateMention {
        range: start..text.len() - cursor.rest.len(),
        year,
        month,
        day,
    })
}

/// Reads `2026-05-12` or `2026. 5. 12`.
fn year_month_day(cursor: &mut Cursor) -> Option<Parts> {
    let year = Some(cursor.number(4..=4)?);
    let separator = cursor.one_of(&["-", "/", ". ", "."])?;
    let month = cursor.number(1..=2)?;
    cursor.one_of(&[separator])?;
    let day = cursor.number(1..=2)?;
    Some(Parts { year, month, day })
}

/// Reads `2026년 5월 12일`, `5월 12일` or `2026年5月12日`.
fn east_asian(cursor: &mut Cursor) -> Option<Parts> {
    let year = cursor.attempt(|cursor| {
        let year = cursor.number(2..=4)?;
        cursor.one_of(&["년 ", "년", "年"])?;
        Some(if year < 100 { year + 2000 } else { year })
    });
    let month = cursor.number(1..=2)?;
    cursor.one_of(&["월 ", "월", "月"])?;
    let day = cursor.number(1..=2)?;
    cursor.one_of(&["일", "日"])?;
    Some(Parts { year, month, day })
}

/// Reads `12 May 2026` or `12th of May`.
fn day_and_month_name(cursor: &mut Cursor) -> Option<Parts> {
    let day = cursor.ordinal()?;
    cursor.one_of(&[" of ", " ", "-"])?;
    let name = cursor.letters();
    // In "5 may fail", the word is a verb.
    if name == "may" {
        return None;
    }
    let month = month_named(name)?;
    let year = cursor.attempt(Cursor::trailing_year);
    Some(Parts { year, month, day })
}

/// Reads `25.12.2026`, `12/25/2026` or `5/12`.
fn day_and_month_number(cursor: &mut Cursor) -> Option<Parts> {
    let first = cursor.number(1..=2)?;
    let separator = cursor.one_of(&["/", ".", "-"])?;
    let second = cursor.number(1..=2)?;
    let year = cursor.attempt(|cursor| {
        cursor.one_of(&[separator])?;
        cursor.number(4..=4)
    });
    let (month, day) = match year {
        None if separator == "/" => (first, second),
        Some(_) if first > 12 => (second, first),
        Some(_) if second > 12 || first == second => (first, second),
        _ => return None,
    };
    Some(Parts { year, month, day })
}

/// Reads `May 12, 2026`, where `before` ends with the month and the cursor is at the day. Also
/// returns where the month's name starts.
fn month_name_and_day(before: &str, cursor: &mut Cursor) -> Option<(usize, Parts)> {
    let before = before.strip_suffix(' ')?.trim_end_matches('.');
    let start = before
        .trim_end_matches(|c: char| c.is_ascii_alphabetic())
        .len();
    let name = &before[start..];
    if !name.starts_with(char::is_uppercase) {
        return None;
    }
    let month = month_named(name)?;
    let day = cursor.ordinal()?;
    let year = cursor.attempt(Cursor::trailing_year);
    Some((start, Parts { year, month, day }))
}

/// Returns the number of the month whose name starts with `name`, which needs three letters.
fn month_named(name: &str) -> Option<u32> {
    if name.len() < 3 {
        return None;
    }
    let index = MONTHS.iter().position(|month| {
        month
            .get(..name.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(name))
    })?;
    Some(index as u32 + 1)
}

/// A position in a text. Each method consumes what it reads.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    /// Runs `read`, and moves on only if it succeeds.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn one_of(&mut self, options: &[&str]) -> Option<&'a str> {
        let found = options
            .iter()
            .find(|option| self.rest.starts_with(**option))?;
        Some(self.take(found.len()))
    }

    fn letters(&mut self) -> &'a str {
        self.take(
            self.rest
                .bytes()
                .take_while(u8::is_ascii_alphabetic)
                .count(),
        )
    }

    /// Reads a number, which must have this many digits.
    fn number(&mut self, digit_count: RangeInclusive<usize>) -> Option<u32> {
        let digits = self.take(count_digits(self.rest.as_bytes()));
        if !digit_count.contains(&digits.len()) {
            return None;
        }
        digits.parse().ok()
    }

    /// Reads a day, with or without an ending such as `th`.
    fn ordinal(&mut self) -> Option<u32> {
        let day = self.number(1..=2)?;
        self.one_of(&["st", "nd", "rd", "th"]);
        Some(day)
    }

    fn trailing_year(&mut self) -> Option<u32> {
        self.one_of(&[", ", " ", "-"])?;
        self.number(4..=4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        let start = NaiveDate::from_ymd_opt(2026, 5, 1);
        mentions(text)
            .next()
            .and_then(|mention| mention.date_from(start))
            .map(|date| date.to_string())
    }

    #[test]
    fn every_usual_spelling_gives_the_same_day() {
        let spellings = "2026-05-13|2026.05.13|2026. 5. 13.|2026/5/13|2026-05-13T09:00:00Z|\
            2026년 5월 13일|26년 5월 13일에|2026年5月13日|5월 13일|5/13|May 13, 2026|May 13th|\
            13 May 2026|13th of May, 2026|13-May-2026|13.05.2026|5/13/2026";
        for spelling in spellings.split('|') {
            assert_eq!(
                read(&format!("끝 ({spelling})")).as_deref(),
                Some("2026-05-13"),
                "{spelling}"
            );
        }
    }

    #[test]
    fn ambiguous_dates_versions_ids_and_paths_are_no_dates() {
        for text in [
            "06/07/2026",
            "v2026.5.13",
            "2.5.13",
            "logs/2026-05-13",
            "T-260513-01",
            "6/7/8",
            "2026-02-30",
            "5 may fail",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn a_missing_year_is_the_one_soon_after_the_start() {
        assert_eq!(read("1/4").as_deref(), Some("2027-01-04"));
        assert_eq!(read("4/20"), None);
    }
}
