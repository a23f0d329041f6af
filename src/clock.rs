//! The only reader of the wall clock and the local time zone.

use chrono::{DateTime, Local, NaiveDate, Utc};

use crate::model::Time;

pub fn now() -> Time {
    Utc::now()
}

/// An instant as the user's own clock shows it.
pub fn local(time: Time) -> DateTime<Local> {
    time.with_timezone(&Local)
}

/// The user's calendar day at an instant.
pub fn day(time: Time) -> NaiveDate {
    local(time).date_naive()
}
