//! `runs` and `timeline`, and the table of runs that other commands print too.

use console::{Alignment, Style, pad_str, truncate_str};
use serde_json::json;

use super::output::{Out, plain, span, timestamp, widest, word};
use crate::{
    clock,
    model::{RunStatus, Time},
    ops::{self, RunView, TimelineItem, TimelineQuery},
    session::{Result, Session},
};

pub fn timeline(session: &Session, words: &[String], limit: u32, out: &mut Out) -> Result<()> {
    let query = TimelineQuery {
        q: words.join(" "),
        limit: Some(limit),
        ..TimelineQuery::default()
    };
    out.show(&ops::timeline(session, &query)?, |timeline, out| {
        for item in &timeline.runs {
            let line = timeline_line(item);
            writeln!(out, "{}", truncate_str(&line, out.width, "…"));
        }
        let shown = timeline.runs.len();
        writeln!(out, "That is {shown} of {}.", timeline.total);
    });
    Ok(())
}

fn timeline_line(item: &TimelineItem) -> String {
    let line = |id: &str, started: Time, kind: String, status: String, title: &str| {
        let started = timestamp(started);
        format!("{id:7} {started}  {kind:6}  {status:9}  {}", plain(title))
    };
    match item {
        TimelineItem::Run(run) => {
            let id = run.id.to_string();
            let title = format!("{} {}", run.task, run.title);
            line(&id, run.started, word(run.kind), run.state(), &title)
        }
        TimelineItem::Activity(activity) => line(
            &activity.id,
            activity.started,
            word(activity.kind),
            word(activity.status),
            &activity.title,
        ),
    }
}

pub fn runs(session: &mut Session, task: Option<&str>, most: u32, out: &mut Out) -> Result<()> {
    // One more is fetched, to learn whether there are earlier runs.
    let found = ops::runs(session, task, most.saturating_add(1))?;
    let (earlier, runs) = found.split_at(found.len().saturating_sub(most as usize));
    out.show(&json!({"runs": runs}), |_, out| {
        render(runs, out);
        if found.is_empty() {
            writeln!(out, "Nothing has run yet.");
        } else if !earlier.is_empty() {
            writeln!(out, "These are the newest {most}; -n shows more.");
        }
    });
    Ok(())
}

const COLUMNS: usize = 7;

pub fn render(runs: &[RunView], out: &mut Out) {
    let rows: Vec<_> = runs.iter().map(cells).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| widest(rows.iter().map(|row| &row[column])));
    for (run, row) in runs.iter().zip(&rows) {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &pad_str(cell, width + 2, Alignment::Left, None);
        }
        line += &plain(&detail(run));
        let colour = if run.status == RunStatus::Failed {
            Style::new().red()
        } else {
            Style::new()
        };
        let line = truncate_str(&line, out.width, "…");
        writeln!(out, "{}", colour.apply_to(line));
    }
}

fn cells(run: &RunView) -> [String; COLUMNS] {
    [
        run.id.to_string(),
        timestamp(run.started).to_string(),
        plain(&run.task),
        format!("{} {}", run.step, run.attempt),
        run.node.clone(),
        run.state(),
        span(run.started, run.ended.unwrap_or_else(clock::now)),
    ]
}

/// The most useful thing that is known about a run, for the end of its line.
fn detail(run: &RunView) -> String {
    if let Some(error) = &run.error {
        return error.message.clone();
    }
    if let Some(progress) = &run.progress {
        return format!("{}/{} {}", progress.current, progress.total, progress.label);
    }
    if !run.counts.is_empty() {
        let counts: Vec<_> = run
            .counts
            .iter()
            .map(|(axis, count)| format!("{axis}: {count}"))
            .collect();
        return counts.join("; ");
    }
    run.summary.as_ref().unwrap_or(&run.title).clone()
}
