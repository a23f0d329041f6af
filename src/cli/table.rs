//! The table of tasks that several commands print.

use console::{Alignment, Style, measure_text_width, pad_str, style, truncate_str};
use foldhash::HashMap;

use super::output::{Out, plain};
use crate::{
    model::{Action, Diagnostic, Evidence, Usage, text::counted},
    ops::TaskView,
};

/// This many tasks with the same reason are listed under it, instead of each repeating it.
const GROUP: usize = 3;
const MOST_DIAGNOSTICS: usize = 20;

pub const SETTLE_A_DOUBT: &str =
    "`autopilot keep ID` overrules a doubt, and `autopilot close ID` accepts it.";

pub fn colour(action: Action) -> Style {
    match action {
        Action::Close => Style::new().red(),
        Action::Hold => Style::new().yellow(),
        Action::Dispatch => Style::new().green(),
        Action::Wait => Style::new().blue(),
        Action::Skip => Style::new().dim(),
    }
}

/// Tasks under their actions, each with its reason and evidence.
pub fn tasks(tasks: &[TaskView], out: &mut Out) {
    first_tasks(tasks, tasks.len(), out);
}

/// The same for the first `most` of them, under headings that count them all.
pub fn first_tasks(all: &[TaskView], most: usize, out: &mut Out) {
    let tasks = &all[..all.len().min(most)];
    let id_width = tasks
        .iter()
        .map(|task| measure_text_width(&task.id))
        .max()
        .unwrap_or(0)
        .min(24);
    let verdict_width = tasks
        .iter()
        .map(|task| task.verdict.label().len())
        .max()
        .unwrap_or(0);
    let row = |task: &TaskView, out: &mut Out| {
        let (id, title) = (plain(&task.id), plain(&task.title));
        let room = out.width.saturating_sub(id_width + verdict_width + 7);
        // No character is wider than it is long, and measuring is slow.
        let title = if title.len() <= room {
            title.as_str().into()
        } else {
            truncate_str(&title, room, "…")
        };
        let verdict = pad_str(task.verdict.label(), verdict_width, Alignment::Left, None);
        writeln!(
            out,
            "  {}  {}  {title}",
            pad_str(&id, id_width, Alignment::Left, None),
            colour(task.action).apply_to(verdict)
        );
    };
    for action in Action::ALL {
        let tasks: Vec<_> = tasks.iter().filter(|task| task.action == action).collect();
        if tasks.is_empty() {
            continue;
        }
        let count = all.iter().filter(|task| task.action == action).count();
        writeln!(
            out,
            "{} ({count})",
            colour(action)
                .bold()
                .apply_to(action.label().to_uppercase())
        );
        let mut alike = HashMap::<&str, Vec<&TaskView>>::default();
        tasks
            .iter()
            .filter(|task| task.evidence.is_empty())
            .for_each(|task| alike.entry(&task.reason).or_default().push(task));
        alike.retain(|_, group| group.len() >= GROUP);
        for task in tasks
            .iter()
            .filter(|task| !task.evidence.is_empty() || !alike.contains_key(&*task.reason))
        {
            row(task, out);
            writeln!(
                out,
                "  {:id_width$}  {}",
                "",
                style(plain(&task.reason)).dim()
            );
            task.evidence
                .iter()
                .for_each(|evidence| writeln!(out, "  {:id_width$}  {}", "", quotation(evidence)));
        }
        for group in tasks.iter().filter_map(|task| alike.remove(&*task.reason)) {
            writeln!(
                out,
                "  {}",
                style(format!(
                    "These {}: {}",
                    group.len(),
                    plain(&group[0].reason)
                ))
                .dim()
            );
            group.iter().for_each(|task| row(task, out));
        }
        writeln!(out);
    }
}

pub fn quotation(evidence: &Evidence) -> String {
    let Evidence {
        record,
        file,
        line,
        quote,
        ..
    } = evidence;
    let place = if file.is_empty() || record.starts_with(&**file) {
        String::new()
    } else {
        format!(" ({file}:{line})")
    };
    plain(&format!("{record}{place}: \"{quote}\""))
}

pub fn diagnostics(diagnostics: &[Diagnostic], out: &mut Out) {
    for diagnostic in diagnostics.iter().take(MOST_DIAGNOSTICS) {
        writeln!(
            out,
            "{} {}",
            style("warning:").yellow().bold(),
            plain(&diagnostic.to_string())
        );
    }
    if diagnostics.len() > MOST_DIAGNOSTICS {
        writeln!(
            out,
            "and {} more; --json lists them all",
            diagnostics.len() - MOST_DIAGNOSTICS
        );
    }
}

/// "9 open tasks: 2 close, 7 hold".
pub fn tally(counts: impl Iterator<Item = (Action, usize)> + Clone) -> String {
    let parts: Vec<_> = counts
        .clone()
        .filter(|&(_, count)| count > 0)
        .map(|(action, count)| format!("{count} {}", action.label()))
        .collect();
    let open = counted(counts.map(|(_, count)| count).sum(), "open task");
    if parts.is_empty() {
        open
    } else {
        format!("{open}: {}", parts.join(", "))
    }
}

pub fn usage(usage: &Usage) -> String {
    let cost = if usage.cost_usd > 0.0 {
        format!(", ${:.4}", usage.cost_usd)
    } else {
        String::new()
    };
    format!(
        "{}, {} tokens in, {} out{cost}",
        counted(usage.calls as usize, "call"),
        usage.input_tokens,
        usage.output_tokens
    )
}
