//! Reads from an agent's prose when its usage limit ends.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, FixedOffset, Month, NaiveDate, NaiveTime, TimeDelta};
use regex::Regex;

use crate::model::Time;

static CLOCK_TIME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) (?:resets|resets\ at|try\ again\ at)\s
        (?: (?<month>[a-z]{3,9})\ (?<day>[0-9]{1,2}) (?:st|nd|rd|th)? ,? (?:\ (?<year>[0-9]{4}))? (?:\ at)? \s )?
        (?<hour>[0-9]{1,2}) (?::(?<minute>[0-9]{2}))? \s? (?<half>am|pm)";
    Regex::new(pattern).expect("the pattern is a valid constant")
});

/// Reads "resets 9:10am", "resets Apr 23 at 4pm", "try again at Jan 5th, 2026 3:45 PM" or "limit
/// reached|SECONDS". Agents state these in their machine's zone, which `now` must have.
pub fn stated_reset(message: &str, now: DateTime<FixedOffset>) -> Option<Time> {
    let message = message.to_lowercase();
    if let Some((_, seconds)) = message.split_once("limit reached|") {
        return DateTime::from_timestamp(seconds.trim().parse().ok()?, 0);
    }
    let found = CLOCK_TIME.captures(&message)?;
    let number = |name| {
        found
            .name(name)
            .and_then(|digits| digits.as_str().parse::<u32>().ok())
    };
    let hour = number("hour")? % 12 + if &found["half"] == "pm" { 12 } else { 0 };
    let time = NaiveTime::from_hms_opt(hour, number("minute").unwrap_or(0), 0)?;
    // Without a date or a year, the reset is the first such time that is still to come.
    let days = match found.name("month") {
        None => [Some(now.date_naive()), now.date_naive().succ_opt()],
        Some(month) => {
            let month = month.as_str().parse::<Month>().ok()?.number_from_month();
            let day = number("day")?;
            let years =
                number("year").map_or([now.year(), now.year() + 1], |year| [year.cast_signed(); 2]);
            years.map(|year| NaiveDate::from_ymd_opt(year, month, day))
        }
    };
    let starts = days.into_iter().filter_map(|day| {
        day?.and_time(time)
            .and_local_timezone(now.timezone())
            .single()
    });
    // The seconds are not shown, so the limit may last to the end of that minute.
    starts
        .map(|start| start.to_utc() + TimeDelta::minutes(1))
        .find(|&reset| reset > now)
}
