//! The only reader of the wall clock and the local time zone.

use chrono::{DateTime, Local, NaiveDate, SubsecRound, Utc};

use crate::model::Time;

/// To the microsecond, as the store keeps it.
pub fn now() -> Time {
    #[cfg(test)]
    if let Some(now) = crate::fakes::with(|fakes| fakes.now) {
        return now;
    }
    Utc::now().trunc_subsecs(6)
}

/// An instant as the user's own clock shows it.
pub fn local(time: Time) -> DateTime<Local> {
    time.with_timezone(&Local)
}

/// The user's calendar day at an instant.
pub fn day(time: Time) -> NaiveDate {
    local(time).date_naive()
}

/// The first instant of the user's next day, give or take a change of offset.
pub fn next_midnight(time: Time) -> Time {
    time + (chrono::TimeDelta::days(1) - (local(time).time() - chrono::NaiveTime::MIN))
}

/// The first instant of the user's day.
pub fn last_midnight(time: Time) -> Time {
    let midnight = local(time).with_time(chrono::NaiveTime::MIN).earliest();
    midnight.map_or_else(
        || next_midnight(time) - chrono::TimeDelta::days(1),
        |midnight| midnight.to_utc(),
    )
}

/// A duration as a difference of times. The config allows no duration that would not fit.
pub fn delta(duration: std::time::Duration) -> chrono::TimeDelta {
    chrono::TimeDelta::from_std(duration).unwrap_or_default()
}
