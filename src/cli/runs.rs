//! `runs` and `timeline`

use console::{Style, measure_text_width, pad_str, truncate_str};
use serde_json::json;

use super::output::{Out, plain, span, timestamp, word};
use crate::{
    clock,
    model::RunStatus,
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
        for entry in &timeline.runs {
            let (id, started, kind, status, title) = match entry {
                TimelineItem::Run(run) => (
                    run.id.to_string(),
                    run.started,
                    word(run.kind),
                    run.status,
                    &format!("{} {}", run.task, run.title),
                ),
                TimelineItem::Activity(activity) => (
                    activity.id.clone(),
                    activity.started,
                    word(activity.kind),
                    activity.status,
                    &activity.title,
                ),
            };
            let line = format!(
                "{id:7} {}  {kind:6}  {:9}  {}",
                timestamp(started),
                word(status),
                plain(title)
            );
            writeln!(out, "{}", truncate_str(&line, out.width, "…"));
        }
        writeln!(
            out,
            "That is {} of {}.",
            timeline.runs.len(),
            timeline.total
        );
    });
    Ok(())
}

pub fn runs(session: &mut Session, task: Option<&str>, most: u32, out: &mut Out) -> Result<()> {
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

pub fn render(runs: &[RunView], out: &mut Out) {
    let cells = |run: &RunView| {
        let took = span(run.started, run.ended.unwrap_or_else(clock::now));
        let step = format!("{} {}", run.step, run.attempt);
        [
            run.id.to_string(),
            timestamp(run.started).to_string(),
            plain(&run.task),
            step,
            run.node.clone(),
            word(run.status),
            took,
        ]
    };
    let rows: Vec<_> = runs.iter().map(cells).collect();
    let widths: [usize; 7] = std::array::from_fn(|at| {
        rows.iter()
            .map(|row| measure_text_width(&row[at]))
            .max()
            .unwrap_or(0)
    });
    for (run, row) in runs.iter().zip(&rows) {
        let line: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| pad_str(cell, width + 2, console::Alignment::Left, None))
            .collect();
        let counts = run
            .counts
            .iter()
            .map(|(axis, count)| format!("{axis}: {count}"))
            .reduce(|a, b| a + "; " + &b);
        let progress = run
            .progress
            .as_ref()
            .map(|said| format!("{}/{} {}", said.current, said.total, said.label));
        let said = progress
            .as_ref()
            .or(counts.as_ref())
            .or(run.summary.as_ref());
        let detail = run
            .error
            .as_ref()
            .map(|error| &error.message)
            .or(said)
            .unwrap_or(&run.title);
        let colour = if run.status == RunStatus::Failed {
            Style::new().red()
        } else {
            Style::new()
        };
        writeln!(
            out,
            "{}",
            colour.apply_to(truncate_str(
                &format!("{line}{}", plain(detail)),
                out.width,
                "…"
            ))
        );
    }
}
