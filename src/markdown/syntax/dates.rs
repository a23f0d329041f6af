//! Dates in their usual English, Korean and numeric spellings.

use std::ops::Range;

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
/// A day and month further than this from the day a task was opened are more likely a fraction, or in the past.
const HORIZON_DAYS: i64 = 270;

/// A date as it is written, perhaps without its year.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    pub range: Range<usize>,
    year: Option<u32>,
    month: u32,
    day: u32,
}

impl Mention {
    /// The date, if its year is written.
    pub fn date(&self) -> Option<NaiveDate> {
        NaiveDate::from_ymd_opt(
            self.year.filter(|year| (1970..2200).contains(year))? as i32,
            self.month,
            self.day,
        )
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

/// Every date in `text` that is not part of an id, a path or a version. `01/02/2027` is ambiguous, and is none.
pub fn mentions(text: &str) -> impl Iterator<Item = Mention> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            let start = at + bytes[at..].iter().position(u8::is_ascii_digit)?;
            at = start
                + bytes[start..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit())
                    .count();
            let attached = match bytes[..start] {
                [.., before, b'-' | b'.' | b'/' | b'_'] | [.., before] => {
                    before.is_ascii_alphanumeric()
                }
                [] => false,
            };
            if let Some(mention) = (!attached).then(|| mention_at(text, start)).flatten() {
                at = mention.range.end;
                return Some(mention);
            }
        }
    })
}

/// The text with a space in place of each date.
pub fn removed_from(text: &str) -> String {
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
pub fn leading(text: &str) -> Option<Mention> {
    let head = &text[..text.floor_char_boundary(40)];
    mentions(head)
        .next()
        .filter(|mention| !head[..mention.range.start].contains(char::is_alphanumeric))
}

/// `20260512` or `260512`, as in ids and file names.
pub fn compact(digits: &str) -> Option<NaiveDate> {
    let number: u32 = digits
        .parse()
        .ok()
        .filter(|_| matches!(digits.len(), 6 | 8))?;
    let year = number / 10_000 + if digits.len() == 6 { 2000 } else { 0 };
    Mention {
        range: 0..0,
        year: Some(year),
        month: number / 100 % 100,
        day: number % 100,
    }
    .date()
}

type Parts = (Option<u32>, u32, u32);

fn mention_at(text: &str, mut start: usize) -> Option<Mention> {
    let mut rest = Cursor(&text[start..]);
    let (year, month, day) = rest
        .attempt(year_first)
        .or_else(|| rest.attempt(year_last))
        .or_else(|| {
            let before = text[..start].strip_suffix(' ')?.trim_end_matches('.');
            let name = &before[before
                .trim_end_matches(|c: char| c.is_ascii_alphabetic())
                .len()..];
            let month = month_named(name).filter(|_| name.starts_with(char::is_uppercase))?;
            start = before.len() - name.len();
            let day = rest.ordinal()?;
            Some((rest.attempt(Cursor::trailing_year), month, day))
        })?;
    let goes_on = matches!(
        rest.0.as_bytes(),
        [b'.' | b'/', b'0'..=b'9', ..] | [b'%' | b'a'..=b'z', ..]
    );
    let is_valid = (1..=12).contains(&month) && (1..=31).contains(&day);
    (is_valid && !goes_on).then(|| Mention {
        range: start..text.len() - rest.0.len(),
        year,
        month,
        day,
    })
}

/// `2026-05-12`, `2026. 5. 12`, `2026년 5월 12일`, `5월 12일`.
fn year_first(rest: &mut Cursor) -> Option<Parts> {
    let numeric = rest.attempt(|rest| {
        let year = rest.number(4..5)?;
        let sign = rest.any(&["-", "/", ". ", "."])?;
        let month = rest.number(1..3)?;
        rest.any(&[sign])?;
        Some((Some(year), month, rest.number(1..3)?))
    });
    numeric.or_else(|| {
        let year = rest.attempt(|rest| rest.number(2..5).zip(rest.any(&["년 ", "년", "年"])));
        let (month, _) = rest.number(1..3).zip(rest.any(&["월 ", "월", "月"]))?;
        let (day, _) = rest.number(1..3).zip(rest.any(&["일", "日"]))?;
        Some((
            year.map(|(year, _)| if year < 100 { year + 2000 } else { year }),
            month,
            day,
        ))
    })
}

/// `12 May 2026`, `25.12.2026`, `12/25/2026`, `5/12`.
fn year_last(rest: &mut Cursor) -> Option<Parts> {
    let named = rest.attempt(|rest| {
        let (day, _) = rest.ordinal().zip(rest.any(&[" of ", " ", "-"]))?;
        let (name, after) = rest
            .0
            .split_at(rest.0.bytes().take_while(u8::is_ascii_alphabetic).count());
        let month = month_named(name).filter(|_| name != "may")?;
        rest.0 = after;
        Some((rest.attempt(Cursor::trailing_year), month, day))
    });
    named.or_else(|| {
        let (first, sign, second) = (
            rest.number(1..3)?,
            rest.any(&["/", ".", "-"])?,
            rest.number(1..3)?,
        );
        match rest.attempt(|rest| rest.any(&[sign]).and_then(|_| rest.number(4..5))) {
            None => (sign == "/").then_some((None, first, second)),
            year if first > 12 => Some((year, second, first)),
            year => (second > 12 || first == second).then_some((year, first, second)),
        }
    })
}

fn month_named(name: &str) -> Option<u32> {
    let abbreviates = |month: &&str| {
        month
            .get(..name.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(name))
    };
    (name.len() >= 3)
        .then(|| MONTHS.iter().position(abbreviates))
        .flatten()
        .map(|index| index as u32 + 1)
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    /// Runs `read`, and moves on only if it succeeds.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    fn any(&mut self, options: &[&'static str]) -> Option<&'static str> {
        options
            .iter()
            .copied()
            .find(|option| self.0.starts_with(option))
            .inspect(|found| self.0 = &self.0[found.len()..])
    }

    fn number(&mut self, digits: Range<usize>) -> Option<u32> {
        let (number, rest) = self
            .0
            .split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits
            .contains(&number.len())
            .then(|| number.parse().ok())?
    }

    fn ordinal(&mut self) -> Option<u32> {
        self.number(1..3)
            .inspect(|_| _ = self.any(&["st", "nd", "rd", "th"]))
    }

    fn trailing_year(&mut self) -> Option<u32> {
        self.any(&[", ", " ", "-"]).and_then(|_| self.number(4..5))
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
        let spellings = "2026-05-13|2026.05.13|2026. 5. 13.|2026/5/13|2026-05-13T09:00:00Z|2026년 5월 13일|26년 5월 13일에|\
            2026年5月13日|5월 13일|5/13|May 13, 2026|May 13th|13 May 2026|13th of May, 2026|13-May-2026|13.05.2026|5/13/2026";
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
