//! `status --since`, which sums up what has happened.

use chrono::{NaiveDate, NaiveDateTime};

use super::output::{Out, plain, timestamp};
use crate::{alerts::Summary, clock, model::Time};

/// Reads a span before now, or a date and perhaps a time on the user's clock.
pub fn parse_since(text: &str) -> Result<Time, &'static str> {
    let expected = "expected a span such as 12h or 7d, or a past time such as 2026-06-03 or \
        \"2026-06-03 22:00\"";
    let time = parse_local_time(text).or_else(|| parse_span_ago(text));
    time.filter(|time| (Time::UNIX_EPOCH..=clock::now()).contains(time))
        .ok_or(expected)
}

/// A date alone stands for its midnight.
fn parse_local_time(text: &str) -> Option<Time> {
    let local = NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M")
        .or_else(|_| text.parse::<NaiveDate>().map(NaiveDateTime::from))
        .ok()?;
    Some(local.and_local_timezone(chrono::Local).earliest()?.to_utc())
}

fn parse_span_ago(text: &str) -> Option<Time> {
    let span = humantime::parse_duration(text).ok()?;
    clock::now().checked_sub_signed(chrono::TimeDelta::from_std(span).ok()?)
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
            if let Some(reason) = &task.reason {
                writeln!(out, "    {}", console::style(plain(reason)).dim());
            }
        }
        if group.count > group.tasks.len() {
            writeln!(out, "  {} not listed", group.count - group.tasks.len());
        }
    }
}
