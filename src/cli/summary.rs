//! `status --since`

use chrono::{NaiveDate, NaiveDateTime};

use super::output::{Out, plain, timestamp};
use crate::{alerts::Summary, clock, model::Time};

/// Reads a span before now, or a date and perhaps a time on the user's clock.
pub fn parse_since(text: &str) -> Result<Time, &'static str> {
    let ago = || {
        clock::now().checked_sub_signed(
            chrono::TimeDelta::from_std(humantime::parse_duration(text).ok()?).ok()?,
        )
    };
    let midnight = || text.parse::<NaiveDate>().ok().map(NaiveDateTime::from);
    let wall = NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M")
        .ok()
        .or_else(midnight);
    let time = wall
        .and_then(|wall| Some(wall.and_local_timezone(chrono::Local).earliest()?.to_utc()))
        .or_else(ago);
    time.filter(|time| (Time::UNIX_EPOCH..=clock::now()).contains(time))
        .ok_or("expected a span such as 12h or 7d, or a past time such as 2026-06-03 or \"2026-06-03 22:00\"")
}

pub fn render(summary: &Summary, out: &mut Out) {
    writeln!(
        out,
        "Since {}: {}.\n{}",
        timestamp(summary.since),
        summary.balance(),
        summary.state()
    );
    for (label, group) in summary.groups() {
        writeln!(out, "\n{label} ({})", group.count);
        for task in &group.tasks {
            writeln!(out, "  {}  {}", plain(&task.id), plain(&task.title));
            task.reason
                .iter()
                .for_each(|reason| writeln!(out, "    {}", console::style(plain(reason)).dim()));
        }
        if group.count > group.tasks.len() {
            writeln!(out, "  {} not listed", group.count - group.tasks.len());
        }
    }
}
