//! `logs`: the events, or what a run has printed.

use std::time::Duration;

use console::Style;
use serde_json::json;

use super::output::{Out, plain, timestamp, word};
use crate::{
    model::{Event, EventKind, text::harmless},
    ops,
    session::{Result, Session},
};

const POLL: Duration = Duration::from_millis(100);

pub async fn events(session: &Session, follow: bool, lines: u32, out: &mut Out) -> Result<()> {
    // At least one event is read, so that following begins after the latest.
    let mut events = ops::events(session, 0, Some(lines.max(1)))?;
    let mut seen = events.last().map_or(0, |&(number, _)| number);
    events.truncate(lines as usize);
    loop {
        for (_, event) in &events {
            out.show(event, render_event);
        }
        let has_reader = out.flush();
        if !has_reader || !follow {
            return Ok(());
        }
        tokio::time::sleep(POLL).await;
        events = ops::events(session, seen, None)?;
        seen = events.last().map_or(seen, |&(number, _)| number);
    }
}

pub fn render_event(event: &Event, out: &mut Out) {
    let colour = match event.kind {
        EventKind::Done | EventKind::Started => Style::new().green(),
        EventKind::Closed | EventKind::Failed | EventKind::Trouble => Style::new().red(),
        EventKind::NeedsYou | EventKind::Stopped => Style::new().yellow(),
        EventKind::Merge => Style::new().cyan(),
        _ => Style::new().dim(),
    };
    let about = match (&event.task_id, event.run) {
        (Some(task), Some(run)) => format!("{task} ({run}): "),
        (Some(task), None) => format!("{task}: "),
        (None, _) => String::new(),
    };
    let kind = format!("{:9}", word(event.kind).replace('_', " "));
    writeln!(
        out,
        "{}  {}  {}",
        timestamp(event.at),
        colour.apply_to(kind),
        plain(&format!("{about}{}", event.message))
    );
}

pub async fn output(
    session: &mut Session,
    id: &str,
    follow: bool,
    lines: u32,
    out: &mut Out,
) -> Result<()> {
    let mut output = ops::output(session, id, lines)?;
    loop {
        let (mut text, has_more) = output.read(session)?;
        if !follow {
            text += &output.unfinished_line();
        }
        if !text.is_empty() {
            out.show(&json!({"run": output.run, "output": text}), |_, out| {
                write!(out, "{}", harmless(&text))
            });
        }
        let has_reader = out.flush();
        if !has_reader || !has_more || !follow {
            return Ok(());
        }
        if text.is_empty() {
            tokio::time::sleep(POLL).await;
        }
    }
}
