//! Five-field schedules with the same meaning as in a crontab. This module never reads the clock.

use std::{fmt, str::FromStr};

use chrono::{DateTime, NaiveDateTime, TimeDelta, TimeZone};
use cron::TimeUnitSpec;
use serde::Deserialize;

const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// The furthest that the end of daylight saving time puts a clock back.
const LONGEST_REPEAT: TimeDelta = TimeDelta::hours(3);

/// Why a text is not a schedule.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "`{text}` is not a schedule: {problem}; write minute, hour, day, month and weekday as in a \
    crontab, such as `*/15 * * * *` or `0 9 * * mon-fri`"
)]
pub struct Error {
    text: String,
    problem: String,
}

/// The times at which something is due.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule {
    text: String,
    /// A time is due if any of these matches it.
    alternatives: Vec<cron::Schedule>,
    /// The schedule names its hour and minute, so it is due once even on a day that skips or
    /// repeats that time.
    fixed_time: bool,
}

/// Which instant is meant by a wall-clock time that comes twice, because the clock was put back.
#[derive(Clone, Copy)]
enum Occurrence {
    First,
    Second,
}

impl Schedule {
    /// Returns the first due time later than `after`, by the wall clock of its time zone.
    pub fn next_after<Tz: TimeZone>(&self, after: &DateTime<Tz>) -> Option<DateTime<Tz>> {
        let zone = after.timezone();
        // The `cron` crate is given wall-clock times labelled as UTC, so that its own handling of
        // daylight saving time plays no part.
        let start = after
            .naive_local()
            .checked_sub_signed(LONGEST_REPEAT)?
            .and_utc();
        let occurrences: &[Occurrence] = if self.fixed_time {
            &[Occurrence::First]
        } else {
            &[Occurrence::First, Occurrence::Second]
        };
        let next = |times: &cron::Schedule, occurrence: Occurrence| {
            times
                .after(&start)
                .filter_map(|wall| self.instant(&zone, wall.naive_utc(), occurrence))
                .find(|instant| instant > after)
        };
        let mut candidates = Vec::new();
        for &occurrence in occurrences {
            for times in &self.alternatives {
                candidates.extend(next(times, occurrence));
            }
        }
        candidates.into_iter().min()
    }

    /// Returns the instant at which a wall-clock time is due. If the clock skips that time, a fixed
    /// time is due at the next minute that exists, and any other is not due.
    fn instant<Tz: TimeZone>(
        &self,
        zone: &Tz,
        wall: NaiveDateTime,
        occurrence: Occurrence,
    ) -> Option<DateTime<Tz>> {
        let grace_minutes = if self.fixed_time { 24 * 60 } else { 0 };
        (0..=grace_minutes).find_map(|late| {
            let instants = zone.from_local_datetime(&(wall + TimeDelta::minutes(late)));
            let one = instants.clone().earliest()?;
            let other = instants.latest()?;
            Some(match occurrence {
                Occurrence::First => one.min(other),
                Occurrence::Second => one.max(other),
            })
        })
    }
}

/// Translates a crontab line for the `cron` crate, which needs a field for seconds, counts weekdays
/// from 1, and cannot match a day *or* a weekday.
fn translate(text: &str) -> Result<Schedule, String> {
    let line = match text.trim() {
        "@hourly" => "0 * * * *",
        "@daily" | "@midnight" => "0 0 * * *",
        "@weekly" => "0 0 * * 0",
        "@monthly" => "0 0 1 * *",
        "@yearly" | "@annually" => "0 0 1 1 *",
        word if word.starts_with('@') => {
            return Err(
                "the short forms are @hourly, @daily, @weekly, @monthly and @yearly".into(),
            );
        }
        line => line,
    };
    let fields: Vec<_> = line.split_whitespace().collect();
    let [minute, hour, day, month, weekday] = fields[..] else {
        return Err(format!("it needs 5 fields and has {}", fields.len()));
    };
    let weekdays = weekdays(weekday).ok_or(format!(
        "`{weekday}` is not a weekday (0 to 7, or sun to sat)"
    ))?;
    // Each field is tried alone, so that the message can name the one at fault.
    for (field, meaning, alone) in [
        (minute, "a minute (0 to 59)", format!("0 {minute} * * * *")),
        (hour, "an hour (0 to 23)", format!("0 * {hour} * * *")),
        (day, "a day (1 to 31)", format!("0 * * {day} * *")),
        (
            month,
            "a month (1 to 12, or jan to dec)",
            format!("0 * * * {month} *"),
        ),
    ] {
        if field.contains('?') || cron::Schedule::from_str(&alone).is_err() {
            return Err(format!("`{field}` is not {meaning}"));
        }
    }
    // In a crontab, a day and a weekday are alternatives unless one of them starts with `*`.
    let both_needed = day.starts_with('*') || weekday.starts_with('*');
    let days = if both_needed {
        vec![(day, &*weekdays)]
    } else {
        vec![(day, "*"), ("*", &*weekdays)]
    };
    let alternatives = days
        .iter()
        .map(|(day, weekdays)| format!("0 {minute} {hour} {day} {month} {weekdays}").parse());
    Ok(Schedule {
        text: text.trim().to_owned(),
        alternatives: alternatives
            .collect::<Result<_, cron::error::Error>>()
            .map_err(|error| error.to_string())?,
        fixed_time: !minute.starts_with('*') && !hour.starts_with('*'),
    })
}

/// Expands a crontab's weekday field into a list of names.
fn weekdays(field: &str) -> Option<String> {
    let mut field = field
        .to_lowercase()
        .replace("sun-sun", "0")
        .replace("-sun", "-7")
        .replace('*', "0-7");
    for (number, name) in WEEKDAYS.iter().enumerate() {
        field = field.replace(name, &number.to_string());
    }
    // The seconds field starts at 0, so the crate can expand the lists, ranges and steps there.
    let expanded: cron::Schedule = format!("{field} * * * * *").parse().ok()?;
    let names = expanded
        .seconds()
        .iter()
        .map(|number| (number <= 7).then(|| WEEKDAYS[number as usize % 7]));
    Some(names.collect::<Option<Vec<_>>>()?.join(","))
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |problem| Error {
            text: text.to_owned(),
            problem,
        };
        let schedule = translate(text).map_err(refuse)?;
        let is_ever_due =
            |times: &cron::Schedule| times.after(&DateTime::UNIX_EPOCH).next().is_some();
        if !schedule.alternatives.iter().any(is_ever_due) {
            return Err(refuse("that day never comes".into()));
        }
        Ok(schedule)
    }
}

impl TryFrom<String> for Schedule {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use chrono::{Datelike, Utc};
    use chrono_tz::America::New_York;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// The next three due times in New York, where 2026 skips 02:00 on 8 March and repeats 01:00 on
    /// 1 November.
    fn due(schedule: &str, after: &str) -> String {
        let schedule: Schedule = schedule.parse().unwrap();
        let after = NaiveDateTime::parse_from_str(after, "%F %R")
            .unwrap()
            .and_local_timezone(New_York)
            .unwrap();
        let times = std::iter::successors(Some(after), |time| schedule.next_after(time))
            .skip(1)
            .take(3);
        times
            .map(|time| time.format("%a %m-%d %R %Z").to_string())
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn days(schedule: &str) -> String {
        due(schedule, "2026-06-04 12:00").replace(" 00:00 EDT", "")
    }

    #[test]
    fn weekdays_count_from_sunday_which_is_both_0_and_7() {
        for schedule in ["0 0 * * 0", "0 0 * * 7", "0 0 * * SUN", "@weekly"] {
            assert_eq!(days(schedule), "Sun 06-07, Sun 06-14, Sun 06-21");
        }
        assert_eq!(days("0 0 * * 1-5"), "Fri 06-05, Mon 06-08, Tue 06-09");
        assert_eq!(days("0 0 * * 6-7"), "Sat 06-06, Sun 06-07, Sat 06-13");
        assert_eq!(days("0 0 * * sat-sun"), "Sat 06-06, Sun 06-07, Sat 06-13");
        assert_eq!(days("0 0 * * */2"), "Sat 06-06, Sun 06-07, Tue 06-09");
        assert_eq!(
            days("0 0 * jul mon-fri/2"),
            "Wed 07-01, Fri 07-03, Mon 07-06"
        );
    }

    #[test]
    fn a_day_and_a_weekday_are_alternatives_unless_one_starts_with_a_star() {
        assert_eq!(days("0 0 10 * fri"), "Fri 06-05, Wed 06-10, Fri 06-12");
        assert_eq!(days("0 0 */2 * fri"), "Fri 06-05, Fri 06-19, Fri 07-03");
    }

    #[test]
    fn a_fixed_time_is_due_once_on_days_that_skip_or_repeat_it() {
        let spring = due("30 2 * * *", "2026-03-07 00:00");
        assert_eq!(
            spring,
            "Sat 03-07 02:30 EST, Sun 03-08 03:00 EDT, Mon 03-09 02:30 EDT"
        );
        let autumn = due("30 1 * * *", "2026-10-31 00:00");
        assert_eq!(
            autumn,
            "Sat 10-31 01:30 EDT, Sun 11-01 01:30 EDT, Mon 11-02 01:30 EST"
        );
    }

    #[test]
    fn an_interval_keeps_its_pace_when_the_clock_changes() {
        let spring = due("30 * * * *", "2026-03-08 01:00");
        assert_eq!(
            spring,
            "Sun 03-08 01:30 EST, Sun 03-08 03:30 EDT, Sun 03-08 04:30 EDT"
        );
        let autumn = due("*/40 * * * *", "2026-11-01 00:50");
        assert_eq!(
            autumn,
            "Sun 11-01 01:00 EDT, Sun 11-01 01:40 EDT, Sun 11-01 01:00 EST"
        );
    }

    #[test]
    fn a_bad_schedule_is_refused_with_the_field_at_fault() {
        for (text, problem) in [
            ("0 0 9 * * *", "it needs 5 fields and has 6"),
            ("60 * * * *", "`60` is not a minute (0 to 59)"),
            ("*/0 * * * *", "`*/0` is not a minute (0 to 59)"),
            ("0 아홉 * * *", "`아홉` is not an hour (0 to 23)"),
            ("0 0 ? * 1", "`?` is not a day (1 to 31)"),
            ("0 0 * * 8", "`8` is not a weekday (0 to 7, or sun to sat)"),
            ("0 0 30 2 *", "that day never comes"),
            (
                "@reboot",
                "the short forms are @hourly, @daily, @weekly, @monthly and @yearly",
            ),
        ] {
            assert_eq!(text.parse::<Schedule>().unwrap_err().problem, problem);
        }
    }

    #[test]
    fn a_schedule_is_read_from_a_string_and_shown_as_written() {
        assert_eq!(
            serde_json::from_str::<Schedule>("\"@daily\"")
                .unwrap()
                .to_string(),
            "@daily"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_next_time_is_the_one_found_by_walking_the_calendar(
            (minute, hour, day, month, weekday)
                in (0..60u32, 0..24u32, 1..32u32, 1..13u32, 0..8u32),
            after in 1_700_000_000..1_900_000_000i64,
        ) {
            let after = Utc.timestamp_opt(after, 0).unwrap();
            let text = format!("{minute} {hour} {day} {month}-12 {weekday}");
            let schedule: Schedule = text.parse().unwrap();
            let expected = after.date_naive().iter_days()
                .filter(|date| date.month() >= month)
                .filter(|date| {
                    date.day() == day || date.weekday().num_days_from_sunday() == weekday % 7
                })
                .map(|date| date.and_hms_opt(hour, minute, 0).unwrap().and_utc())
                .find(|time| *time > after);
            prop_assert_eq!(schedule.next_after(&after), expected);
        }
    }
}
