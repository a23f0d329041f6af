//! Working hours, on the user's own clock.

use std::str::FromStr;

use chrono::{Datelike, NaiveDateTime, NaiveTime, TimeDelta, Weekday, WeekdaySet};

/// One span that recurs, such as `22:00-07:00` or `Mon-Fri 09:00-18:00`. It belongs to the day on
/// which it begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    days: WeekdaySet,
    opens: NaiveTime,
    length: TimeDelta,
}

impl FromStr for Window {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [span] if span.contains(':') => window(WeekdaySet::ALL, span),
            [only_days] => days(only_days).and_then(|days| window(days, "00:00-24:00")),
            [some_days, span] => days(some_days).and_then(|days| window(days, span)),
            _ => None,
        }
        .ok_or(r#"expected hours such as "22:00-07:00", "Mon-Fri 09:00-18:00" or "Sat,Sun""#)
    }
}

/// Reads a span such as `22:00-07:00`. One that does not end after it begins ends on the next day.
fn window(days: WeekdaySet, span: &str) -> Option<Window> {
    let (opens, closes) = span.split_once('-')?;
    let opens = time_of_day(opens)?;
    let closes = time_of_day(closes)?;
    let mut length = closes - opens;
    if closes <= opens {
        length += TimeDelta::days(1);
    }
    Some(Window {
        days,
        opens,
        length,
    })
}

fn time_of_day(text: &str) -> Option<NaiveTime> {
    if text == "24:00" {
        return Some(NaiveTime::MIN);
    }
    NaiveTime::parse_from_str(text, "%H:%M").ok()
}

/// Reads days such as `Mon-Fri` or `Sat,Sun`.
fn days(text: &str) -> Option<WeekdaySet> {
    text.split(',').try_fold(WeekdaySet::EMPTY, |days, range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let first = first.parse::<Weekday>().ok()?;
        let last = last.parse::<Weekday>().ok()?;
        let range = std::iter::successors(Some(first), |&day| (day != last).then(|| day.succ()));
        Some(days.union(range.collect()))
    })
}

/// When the next of the windows opens, if `now` is in none. No windows at all means always open.
pub(super) fn closed_until(windows: &[Window], now: NaiveDateTime) -> Option<NaiveDateTime> {
    let days = (-1..=7).map(|day| (now + TimeDelta::days(day)).date());
    let spans = days.flat_map(|day| {
        let due = windows
            .iter()
            .filter(move |window| window.days.contains(day.weekday()));
        due.map(move |window| (day.and_time(window.opens), window.length))
    });
    spans
        .filter(|&(opens, length)| opens + length > now)
        .map(|(opens, _)| opens)
        .min()
        .filter(|&opens| opens > now)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The 2nd of January 2026 was a Friday.
    fn opens(window: &str, now: &str) -> Option<String> {
        let now = format!("2026-01-{now}:00").parse().unwrap();
        closed_until(&[window.parse().unwrap()], now)
            .map(|time| time.format("%a %H:%M").to_string())
    }

    #[test]
    fn a_night_belongs_to_the_day_on_which_it_begins_and_its_end_is_outside_it() {
        assert_eq!(
            opens("Mon-Fri 22:00-07:00", "02T21:59").as_deref(),
            Some("Fri 22:00")
        );
        assert_eq!(opens("Mon-Fri 22:00-07:00", "02T22:00"), None);
        assert_eq!(opens("Mon-Fri 22:00-07:00", "03T06:59"), None);
        assert_eq!(
            opens("Mon-Fri 22:00-07:00", "03T07:00").as_deref(),
            Some("Mon 22:00")
        );
        assert_eq!(
            opens("Sat-Mon,Wed", "02T12:00").as_deref(),
            Some("Sat 00:00")
        );
        assert_eq!(
            opens("Fri 09:00-10:00", "02T12:00").as_deref(),
            Some("Fri 09:00")
        );
        assert_eq!(opens("18:00-24:00", "02T23:59"), None);
    }

    #[test]
    fn hours_that_cannot_be_read_are_refused() {
        for text in [
            "",
            "9-5",
            "22:00",
            "25:00-26:00",
            "Mon-Fry 09:00-10:00",
            "Mon 09:00 - 10:00",
        ] {
            assert!(text.parse::<Window>().is_err(), "{text}");
        }
    }
}
